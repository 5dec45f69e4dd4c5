## A filter of poles alone and of any order, in place: for t from `first` up to `end`, in turn,
## sums[t + 1 + k] += sums[t] * taps[k]. The items share the taps.
##
##   dtype, group_size
##
## Launch a group for each line.
<%
    t = lib.type(dtype)
    spread, mad = lib.helper("memory", "spread", t), lib.op("multiply_add", t, t, t)
%>
KERNEL(${group_size}) feedback(
    ${memory.parameter("sums", "", "restrict")}, ${memory.parameter("taps", "const", "restrict")},
    index_t first, index_t end, index_t order, index_t pitch)
{
    ${memory.pointers(sums=t, taps=t)}
    sums += (index_t)get_group_id(0) * pitch;
    for (index_t now = first; now < end; now++) {
        const ${t} y = ${spread}(sums[now]);
        global ${t.stored} *later = sums + now + 1;
        for (index_t k = get_local_id(0); k < order; k += ${group_size})
            ${lib.helper("memory", "store", t)}(
                later + k, 1, 1, ${mad}(${spread}(taps[k]), y, ${spread}(later[k])));
% if group_size > 1:
        barrier(CLK_GLOBAL_MEM_FENCE);
% endif
    }
}
