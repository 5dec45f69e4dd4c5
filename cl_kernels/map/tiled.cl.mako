## An element-wise expression whose operands disagree on the fastest axis, GPU form.
##
## A group takes a square tile. The "transposed" arguments are read down its columns into local
## memory; then everything is computed and written along its rows. Both are coalesced.
##
##   expression, outputs, arguments: what to compute, and its operands
##   rank: axes of the nest `tile`; the last two count tiles down and across
##   edge: a tile's side, at most group_size
##
## Launch any number of groups: they stride over the tiles.
<%
    operands = outputs + arguments
    walked = [x.name for x in operands if x.role != "scalar"]
    staged = [x for x in arguments if x.access == "transposed"]
    lines = min(group_size // edge, edge)

    def offset(x):
        return f"{x.name}_tile + row * {x.name}_row_stride + column * {x.name}_lane_stride"
%>
KERNEL(${lines * edge}) map_tiled(
    ${io.parameters(operands)}
    ${loops.parameters("tile", rank, walked)}
    ${" ".join(f"index_t {name}_row_stride, index_t {name}_lane_stride," for name in walked)}
    index_t rows, index_t columns, index_t tiles)
{
    ${io.pointers(operands)}
% for x in staged:
    ## The odd pitch spreads a column over the memory banks.
    local ${lib.type(x.dtype).stored} ${x.name}_staged[${edge}][${edge + 1}];
% endfor
    const int along = get_local_id(0) % ${edge}, across = get_local_id(0) / ${edge};
    for (uindex_t tile = get_group_id(0); tile < tiles; tile += get_num_groups(0)) {
        ${loops.locate("tile", rank, walked, "tile")}
        const int tile_rows = min((index_t)${edge}, rows - tile_at${rank - 2} * ${edge});
        const int tile_columns = min((index_t)${edge}, columns - tile_at${rank - 1} * ${edge});
        ## Clamped, not guarded, so that all the loads are in flight at once.
        #pragma unroll
        for (int line = 0; line < ${edge}; line += ${lines}) {
            const int row = min(along, tile_rows - 1);
            const int column = min(line + across, tile_columns - 1);
% for x in staged:
            ${x.name}_staged[line + across][along] = ${x.name}[${offset(x)}];
% endfor
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        #pragma unroll 4
        for (int line = 0; line < ${edge}; line += ${lines}) {
            const int row = line + across, column = along;
            if (row < tile_rows && column < tile_columns) {
<%
    inputs = [
        lib.helper("memory", "spread", lib.type(x.dtype)) + f"({x.name}_staged[column][row])"
        if x in staged else capture(io.read, x, 1, offset(x), "0", "1")
        for x in arguments
    ]
%>
                ${io.compute(expression, 1, inputs, outputs, offset, lambda x: "0", "1")}
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
