## Sets `flag` if any two indices name the same place. The indices are in range. `flag` starts as
## 0, and is followed by a bit for each of the `extent` places, all 0.
##
##   dtype: the indices' integer type
##   rank, run, group_size: see walk.cl.mako
##
## Launch any number of groups.
<%namespace name="walk" file="walk.cl.mako"/>
KERNEL(${group_size}) find_repeats(
    ${memory.parameter("flag", "")}, ${memory.parameter("indices")},
    ${walk.parameters(["indices"])}, long extent)
{
    ${memory.pointers(indices=dtype)}
    global uint *seen = (global uint *)(flag_buffer + flag_offset) + 1;
    int is_found = 0;
    <%walk:each_element operands="${['indices']}">
        ${walk.slot()}
        const uint bit = 1u << (slot & 31);
        is_found |= (atomic_or(seen + (slot >> 5), bit) & bit) != 0;
    </%walk:each_element>
    if (is_found) atomic_or((global int *)(flag_buffer + flag_offset), 1);
}
