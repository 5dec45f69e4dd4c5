## Repeats the row swaps of the panel [start, stop) in the other columns of a column-major matrix.
##
##   dtype, group_size
##   members: the items that share a column: one, or the whole group. They make that many swaps at
##       once: each traces its swap's two rows back to where their new values lie
##
## Launch `members` items for each of `columns` columns from `first_column` on, not counting the
## panel's own, for each matrix: `lines` columns in all.
<%namespace name="common" file="common.cl.mako"/>
<%
    t = lib.type(dtype)
    sync = "barrier(CLK_GLOBAL_MEM_FENCE);" * (members > 1)
%>
KERNEL(${group_size}) factor_swap_rows(
    ${memory.parameter("x", "")}, ${memory.parameter("pivots")},
    index_t x_batch_stride, index_t pitch, index_t order, int start, int stop,
    index_t first_column, index_t columns, index_t lines)
{
% if members > 1:
    const index_t line = get_group_id(0);
% else:
    if (get_global_id(0) >= lines) return;
    const index_t line = get_global_id(0);
% endif
    const index_t matrix = line / columns, column = first_column + line % columns;
    ${common.matrix("x", t)}
    global const int *pivots = (global const int *)(pivots_buffer + pivots_offset) + matrix * order;
    x += (column < start ? column : column + stop - start) * pitch;
    for (int first = start; first < stop; first += ${members}) {
        const int end = min(first + ${members}, stop),
            own = first + (int)(get_local_id(0) % ${members}), row = min(own, end - 1);
        const int other = pivots[row];
        int to_row = row, to_other = other;
        bool is_last_to_other = other >= end;
        #pragma unroll 8
        for (int swap = end - 1; swap >= first; swap--) {
            const int pivot = pivots[swap];
% for name in ("to_row", "to_other"):
            ${name} = ${name} == swap ? pivot : ${name} == pivot ? swap : ${name};
% endfor
            is_last_to_other &= swap <= row || pivot != other;
        }
        const ${t.stored} for_row = x[to_row], for_other = x[to_other];
        ${sync}
        if (own == row) x[row] = for_row;
        if (own == row && is_last_to_other) x[other] = for_other;
        ${sync}
    }
}
