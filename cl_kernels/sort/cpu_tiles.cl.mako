## Sorts each tile of each row, CPU form; see order.cl.mako. A work item sorts short runs by
## counting, and then merges those back and forth between two arrays that stay in the cache.
##
##   tile: elements in a tile, which is a multiple of 16
##
## Launch a group of one for every `tiles_per_item` tiles.
<%namespace name="order" file="order.cl.mako"/>
<%namespace name="serial" file="serial.cl.mako"/>
## Complex numbers have no keys, and so are only merged.
<% run, word = 1 if dtype.kind == "c" else 128, "long" if dtype.itemsize == 8 else "int" %>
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
% if run > 1:
        ## Each earlier key adds -1, a vector's true. Oclgrind is wrong with `-=` or `?:` here.
        u${word} keys[${tile}], ranks[${tile}];
        for (int k = 0; k < count; k++) keys[k] = key_of(source[start + k], descending);
        for (int k = 0; k < count; k += 16) {
            int j = k / ${run} * ${run}, end = min(j + ${run}, count);
            const u${word}16 own = vload16(0, keys + k);
            ${word}16 rank = -j, at = k + (${word}16)${tuple(range(16))};
            for (; j < k; j++) rank += keys[j] <= own;
            for (; j < min(k + 16, end); j++)
                rank += (keys[j] < own) | ((keys[j] == own) & (j < at));
            for (; j < end; j++) rank += keys[j] < own;
            vstore16(as_u${word}16(-rank), 0, ranks + k);
        }
% endif
        for (int k = 0; k < count; k++) {
            values[0][${"ranks[k]" if run > 1 else "k"}] = source[start + k];
% if positions:
            places[0][${"ranks[k]" if run > 1 else "k"}] = k;
% endif
        }
        int side = 0;
        for (int width = ${run}; width < count; width *= 2, side = 1 - side)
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
