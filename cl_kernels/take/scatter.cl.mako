## Copies each of `values` to the element of `target` that its index names on one axis: the reverse
## of gather.cl.mako, with its parameters and
##
##   is_claimed: whether only the last of equal indices writes, as claim.cl.mako has found it
##   combining:  None, or a scalar operation and its dtype, to combine the old value with the new
##
## Launch any number of groups if equal indices are claimed, or have equal values and nothing is
## combined. Otherwise launch one work item, which takes them in order.
<%namespace name="memory" file="/lib/memory.cl.mako"/>
<%namespace name="walk" file="walk.cl.mako"/>
<%
    operands = ["values", "target", "indices", "turn"]
    t = lib.type(combining[1]) if combining else None
    moved = t.stored if combining else word
%>
KERNEL(${group_size}) scatter(
    ${memory.parameter("target", "", "restrict")}, ${memory.parameter("values")},
    ${memory.parameter("indices")},
% if is_claimed:
    ${memory.parameter("claims")},
% endif
    ${walk.parameters(rank, operands)}, index_t extent, index_t axis_stride)
{
    global ${moved} *target = (global ${moved} *)(target_buffer + target_offset);
    global const ${moved} *values = (global const ${moved} *)(values_buffer + values_offset);
    ${memory.pointer("indices", lib.type(dtype))}
    <%walk:each_element rank="${rank}" operands="${operands}"
        run="${run}" group_size="${group_size}">
        ${walk.slot()}
        global ${moved} *place = target + target_at + slot * axis_stride;
% if combining:
        <%
            load, store = lib.helper("memory", "load", t), lib.helper("memory", "store", t)
            combine = lib.op(combining[0], t, t)
        %>
        ${store}(place, 0, 1, ${combine}(${load}(place, 0, 1), ${load}(values + values_at, 0, 1)));
% elif is_claimed:
        if (((global const int *)(claims_buffer + claims_offset))[slot] == turn_at)
            *place = values[values_at];
% else:
        *place = values[values_at];
% endif
    </%walk:each_element>
}
