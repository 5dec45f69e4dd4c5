## Sorts each tile of each row, CPU form; see order.cl.mako. A work item merges back and forth
## between two arrays that stay in the cache.
##
##   tile: elements in a tile
##
## Launch a group of one for every `tiles_per_item` tiles.
<%namespace name="order" file="order.cl.mako"/>
<%namespace name="serial" file="serial.cl.mako"/>
${order.order(dtype)}
KERNEL(1) sort_tiles(${order.parameters(positions)}, int tiles_per_item)
{
    ${order.pointers(positions)}
    value_t values[2][${tile}];
% if positions:
    ushort places[2][${tile}];
% endif
    const index_t first = get_group_id(0) * tiles_per_item;
    for (index_t number = first; number < min(first + tiles_per_item, rows * tiles_per_row);
         number++) {
        const index_t row = number / tiles_per_row,
            column = (number - row * tiles_per_row) * ${tile};
        const index_t start = row * length + column;
        const int count = min((index_t)${tile}, length - column);
        for (int k = 0; k < count; k++) {
            values[0][k] = source[start + k];
% if positions:
            places[0][k] = k;
% endif
        }
        int side = 0;
        for (int width = 1; width < count; width *= 2, side = 1 - side)
            for (int pair = 0; pair < count; pair += 2 * width) {
                int a = pair, a_end = min(a + width, count),
                    b = a_end, b_end = min(b + width, count);
                <%serial:merge values="values[side]" whole="int" first="pair">
                    values[1 - side][place] = values[side][taken];
% if positions:
                    places[1 - side][place] = places[side][taken];
% endif
                </%serial:merge>
            }
        for (int k = 0; k < count; k++) {
            ${order.write(positions, "start + k", "values[side][k]", "column + places[side][k]")}
        }
    }
}
