## Sets `flag`, which starts as 0, if any index lies outside -extent <= index < extent.
##
##   dtype: the indices' integer type
##   rank, run, group_size: see walk.cl.mako
##
## Launch any number of groups.
<%namespace name="memory" file="/lib/memory.cl.mako"/>
<%namespace name="walk" file="walk.cl.mako"/>
<% t = lib.type(dtype) %>
KERNEL(${group_size}) check_indices(
    ${memory.parameter("flag", "")}, ${memory.parameter("indices")},
    ${walk.parameters(rank, ["indices"])}, long extent)
{
    ${memory.pointer("indices", t)}
    int is_outside = 0;
    <%walk:each_element rank="${rank}" operands="${['indices']}"
        run="${run}" group_size="${group_size}">
% if t.kind == "u":
        is_outside |= (ulong)indices[indices_at] >= (ulong)extent;
% else:
        const long index = indices[indices_at];
        is_outside |= index < -extent || index >= extent;
% endif
    </%walk:each_element>
    if (is_outside) atomic_or((global int *)(flag_buffer + flag_offset), 1);
}
