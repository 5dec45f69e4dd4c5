## Moves each element to its place by one digit, CPU form; see radix.cl.mako.
##
##   tile: elements in a tile
##
## Launch a group of one per tile.
<%namespace name="order" file="order.cl.mako"/>
<%namespace name="radix" file="radix.cl.mako"/>
${radix.definitions()}
${radix.scatter(tile)}
    index_t next[256];
    for (int digit = 0; digit < 256; digit++) next[digit] = ${radix.destination()};
    for (int k = 0; k < count; k++) {
        const value_t value = source[start + k];
        const index_t place = next[${radix.digit("value")}]++;
        <% position = "is_first ? column + k : source_positions[start + k]" %>
        ${order.write(positions, "place", "value", position)}
    }
}
