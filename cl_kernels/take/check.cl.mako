## Sets `flag`, which starts as 0, if any index lies outside -extent <= index < extent.
## Or, if `finds_repeats`, sets it if any of them, all in range, names a place twice. Then `flag` is
## followed by a bit for each place, all 0.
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
    int is_found = 0;
    <%walk:each_element rank="${rank}" operands="${['indices']}"
        run="${run}" group_size="${group_size}">
% if finds_repeats:
        ${walk.slot()}
        const uint bit = 1u << (slot & 31);
        global uint *seen = (global uint *)(flag_buffer + flag_offset) + 1;
        is_found |= (atomic_or(seen + (slot >> 5), bit) & bit) != 0;
% elif t.kind == "u":
        is_found |= (ulong)indices[indices_at] >= (ulong)extent;
% else:
        const long index = indices[indices_at];
        is_found |= index < -extent || index >= extent;
% endif
    </%walk:each_element>
    if (is_found) atomic_or((global int *)(flag_buffer + flag_offset), 1);
}
