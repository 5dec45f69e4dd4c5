## Leaves in `claims`, at each index that occurs, the last turn in which it does. The launch with
## `is_first` writes any of its turns, so the rest of `claims` needs no clearing.
##
##   dtype: the indices' integer type. Each lies in -extent <= index < extent
##   rank, run, group_size: see walk.cl.mako
##
## Launch any number of groups.
<%namespace name="walk" file="walk.cl.mako"/>
<% operands = ["indices", "turn"] %>
KERNEL(${group_size}) claim(
    ${memory.parameter("claims", "")}, ${memory.parameter("indices")},
    ${walk.parameters(operands)}, index_t extent, int is_first)
{
    ${memory.pointers(claims="int", indices=dtype)}
    <%walk:each_element operands="${operands}">
        ${walk.slot()}
        global int *claim = claims + slot;
        if (is_first) atomic_xchg(claim, (int)turn_at);
        else atomic_max(claim, (int)turn_at);
    </%walk:each_element>
}
