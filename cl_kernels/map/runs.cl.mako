## An element-wise expression, CPU form: a work item walks whole tiles in explicit vectors.
##
## Every element goes through the same vector code, also in tails and at odd strides, so a value
## never depends on where it lies. "Transposed" arguments are first copied, a tile at a time,
## into an array that stays in the cache.
##
##   expression, outputs, arguments: what to compute, and its operands
##   rank:  axes of the nest `tile`; the last two count tiles down and across
##   lanes: elements in a vector
##   edge:  a tile's side, if there are transposed arguments
##
## Launch any number of groups of one: they stride over the tiles, `tiles_per_item` at a time.
<%
    operands = outputs + arguments
    walked = [x.name for x in operands if x.role != "scalar"]
    staged = [x for x in arguments if x.access == "transposed"]
    # With few operands, the loop's further tests would cost more than its tails do.
    overlaps = len(walked) > 4 and not any(x.is_table for x in arguments)

    def offset(x):
        return f"{x.name}_tile + row * {x.name}_row_stride + column * {x.fixed_stride or stride(x)}"

    def stride(x):
        return x.name + "_lane_stride"

    inputs = [
        lib.helper("memory", "load", lib.type(x.dtype, lanes), "unaligned", "private")
        + f"({x.name}_staged[row] + column, 1, valid)"
        if x in staged else capture(io.read, x, lanes, offset(x), stride(x), "valid")
        for x in arguments
    ]
%>
KERNEL(1) map_runs(
    ${io.parameters(operands)}
    ${loops.parameters("tile", rank, walked)}
    ${" ".join(f"index_t {name}_row_stride, index_t {name}_lane_stride," for name in walked)}
    index_t rows, index_t columns, int tile_height, int tile_width,
    index_t tiles, int tiles_per_item)
{
    ${io.pointers(operands)}
% for x in staged:
    ${lib.type(x.dtype).stored} ${x.name}_staged[${edge}][${edge}];
% endfor
    const size_t tiles_per_round = get_num_groups(0) * tiles_per_item;
    for (long first = get_group_id(0) * tiles_per_item; first < tiles; first += tiles_per_round)
    for (index_t tile = first; tile < min((long)tiles, first + tiles_per_item); tile++) {
        ${loops.locate("tile", rank, walked, "tile")}
        const int tile_rows = min((index_t)tile_height, rows - tile_at${rank - 2} * tile_height);
        const index_t columns_left = columns - tile_at${rank - 1} * tile_width;
        const int tile_columns = min((index_t)tile_width, columns_left);
% for x in staged:
        for (int column = 0; column < tile_columns; column++)
            for (int row = 0; row < tile_rows; row++)
                ${x.name}_staged[row][column] = ${x.name}[${offset(x)}];
% endfor
        for (int row = 0; row < tile_rows; row++)
        for (int next = 0; next < tile_columns; next += ${lanes}) {
% if not overlaps:
            const int column = next;
% else:
            ## A row's last vector moves back to be a whole one, as a part is loaded lane by lane.
            ## Its first lanes, which the vector before it has done, are not stored.
            const int column = max(min(next, tile_columns - ${lanes}), 0);
% endif
            const int valid = min(${lanes}, tile_columns - column);
            ${io.compute(expression, lanes, inputs, outputs, offset, stride, "valid",
                         "next - column" * overlaps)}
        }
    }
}
