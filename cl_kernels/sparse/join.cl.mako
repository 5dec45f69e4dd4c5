## Finishes the rows that cross tiles: see path.cl.mako. The tile that holds such a row's mark adds
## the earlier tiles' carries to it. Only one row reaches into a group's tiles from before them, and
## it may be very long, so the whole group sums those carries.
##
##   dtype:    of `out` and `carries`
##   position: the dtype of `indptr`
##   group_size: a power of two
##
## Launch a group for each `group_size` tiles and each column.
<%
    t = lib.type(dtype)
    load, store = lib.helper("memory", "load", t), lib.helper("memory", "store", t)
    add, zero = lib.op("add", t, t), lib.helper("values", "zero", t)
%>
KERNEL(${group_size}) join_rows(
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("carries")},
    ${memory.parameter("starts")}, ${memory.parameter("indptr")},
    index_t width, index_t tiles, index_t tile_size)
{
    ${memory.pointers(out=t, carries=t, indptr=position, starts="long")}
    const index_t group = get_group_id(0), column = group % width;
    const index_t base = group / width * ${group_size}, entering = starts[base];
    const int item = get_local_id(0);
    carries += column;

    ${t} sum = ${zero}();
    if (starts[min(base + ${group_size}, tiles)] > entering) {
        const index_t origin = (indptr[entering] + entering) / tile_size;
        for (index_t tile = origin + item; tile < base; tile += ${group_size})
            sum = ${add}(sum, ${load}(carries + tile * width, 1, 1));
    }
% if group_size > 1:
    local ${t} sums[${group_size}];
    sums[item] = sum;
    % for step in [group_size >> level for level in range(1, group_size.bit_length())]:
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < ${step}) sums[item] = ${add}(sums[item], sums[item + ${step}]);
    % endfor
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = sums[0];
% endif

    const index_t own = base + item;
    if (own >= tiles || starts[own + 1] == starts[own]) return;
    const index_t row = starts[own], origin = (indptr[row] + row) / tile_size;
    if (row != entering) sum = ${zero}();
    for (index_t tile = max(origin, base); tile < own; tile++)
        sum = ${add}(sum, ${load}(carries + tile * width, 1, 1));
    out += row * width + column;
    ${store}(out, 1, 1, ${add}(sum, ${load}(out, 1, 1)));
}
