## Repeats the row swaps of the panel [start, stop) in the other columns of a column-major matrix.
##
##   dtype, group_size
##
## Launch an item for each of `columns` columns from `first_column` on, not counting the panel's
## own, for each matrix: `items` in all.
<%namespace name="common" file="common.cl.mako"/>
<%namespace name="memory" file="/lib/memory.cl.mako"/>
<% t = lib.type(dtype) %>
KERNEL(${group_size}) factor_swap_rows(
    ${memory.parameter("x", "")}, ${memory.parameter("pivots")},
    index_t x_batch_stride, index_t pitch, index_t order, int start, int stop,
    index_t first_column, index_t columns, index_t items)
{
    if (get_global_id(0) >= items) return;
    const index_t item = get_global_id(0), matrix = item / columns,
        column = first_column + item % columns;
    ${common.matrix("x", t)}
    global const int *pivots = (global const int *)(pivots_buffer + pivots_offset) + matrix * order;
    x += (column < start ? column : column + stop - start) * pitch;
    for (int row = start; row < stop; row++) {
        const int other = pivots[row];
        const ${t.stored} moved = x[other];
        x[other] = x[row];
        x[row] = moved;
    }
}
