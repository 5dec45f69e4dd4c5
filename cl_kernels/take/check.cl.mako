## Finds how far the indices reach below 0 and above 0. `extremes` has two int32, which start as 0
## and get those two magnitudes. INT_MAX stands for any greater one too.
##
##   dtype: the indices' integer type
##   rank, run, group_size: see walk.cl.mako
##
## Launch any number of groups.
<%namespace name="walk" file="walk.cl.mako"/>
<% t = lib.type(dtype) %>
<%def name="by_vectors()">
        if (indices_lane_stride == 1 && length >= 8) {
            ${t}8 lows = least, highs = most;
            for (; lane + 8 <= length; lane += 8) {
                const ${t}8 some = vload8(0, indices + indices_unit + lane);
                lows = min(lows, some), highs = max(highs, some);
            }
% for n in range(8):
            least = min(least, lows.s${n}), most = max(most, highs.s${n});
% endfor
        }
</%def>
KERNEL(${group_size}) check_indices(
    ${memory.parameter("extremes", "")}, ${memory.parameter("indices")},
    ${walk.parameters(["indices"])})
{
    ${memory.pointers(indices=t, extremes="int")}
    ${t} least = 0, most = 0;
    <%walk:each_element operands="${['indices']}" ahead="${capture(by_vectors) if run > 1 else ''}">
        least = min(least, indices[indices_at]), most = max(most, indices[indices_at]);
    </%walk:each_element>
    const ${t.unsigned} depth = (${t.unsigned})0 - as_${t.unsigned}(least);
    const int below = min((ulong)depth, (ulong)INT_MAX);
    const int above = min((ulong)as_${t.unsigned}(most), (ulong)INT_MAX);
% if group_size == 1:
    atomic_max(extremes, below), atomic_max(extremes + 1, above);
% else:
    ## All items would queue at the two global words, so a group first agrees within itself.
    local int agreed[2];
    if (get_local_id(0) == 0) agreed[0] = agreed[1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (below) atomic_max(agreed, below);
    atomic_max(agreed + 1, above);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) atomic_max(extremes, agreed[0]), atomic_max(extremes + 1, agreed[1]);
% endif
}
