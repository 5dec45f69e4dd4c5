## Copies each of `values` to the element of `target` that its index names on one axis: see
## walk.cl.mako for `rank`, `run` and `group_size`.
##
##   dtype:      the indices' integer type
##   word:       the type in which elements move, unless they are combined
##   is_claimed: whether only the last of equal indices writes, as claim.cl.mako has found it
##   combining:  None, or a scalar operation, the target's dtype and that of the values, to combine
##       the old value with the new
##   is_windowed: whether walk number n writes only to the nth `window` positions of the axis
##
## Walks may have any number of groups if equal indices are claimed, or have equal values and
## nothing is combined. Otherwise each is one work item, which takes them in order. Or its
## `sharers` are single work items, and each has a copy of the target, `copy_stride` after the last.
<%namespace name="walk" file="walk.cl.mako"/>
<%
    operands = ["values", "target", "indices", "turn"]
    t, given = map(lib.type, combining[1:]) if combining else (None, None)
    is_own = "(uindex_t)(slot - first_slot) < (uindex_t)window" if is_windowed else "true"
    claim = "((global const int *)(claims_buffer + claims_offset))[slot]"
    has_won = claim + " == {}" if is_claimed else "true"
    # A CPU would mispredict half of the window's tests, so it lists its writes without a branch.
    listed = 64 if is_windowed and run > 1 and not (combining or is_claimed) else 0
%>
<%def name="write_listed()">
            for (int n = 0; n < count; n++) target[places[n]] = words[n];
</%def>
<%def name="combine(element, value)" filter="trim">
<%
    old = f"{lib.helper('memory', 'load', t)}({element}, 0, 1)"
    new = f"{lib.helper('memory', 'load', given)}({value}, 0, 1)"
    new = new if given == t else f"{lib.op('cast', given, result=t)}({new})"
%>
${lib.helper("memory", "store", t)}(${element}, 0, 1, ${lib.op(combining[0], t, t)}(${old}, ${new}))
</%def>
## A CPU's quicker loops for the usual layouts: a row at one index, or a vector of indices.
<%def name="combine_run()">
        global ${t.stored} *line = target + target_unit;
        global const ${given.stored} *terms = values + values_unit;
        if (values_lane_stride == 1 && indices_lane_stride == 0 && target_lane_stride == 1) {
            const index_t indices_at = indices_unit;
            ${walk.slot()}
            if (!(${is_own})) continue;
            line += slot * axis_stride;
            for (; lane < length; lane++) ${combine("line + lane", "terms + lane")};
        } else if (values_lane_stride == 1 && indices_lane_stride == 1 && !target_lane_stride
                && axis_stride == 1) {
            for (index_t indices_at = indices_unit; lane < length; lane++, indices_at++) {
                ${walk.slot()}
                if (${is_own}) ${combine("line + slot", "terms + lane")};
            }
        }
</%def>
<%def name="copy_run()">
        if (values_lane_stride == 1 && target_lane_stride == 1
                && indices_lane_stride == 0 && turn_lane_stride == 0) {
            const index_t indices_at = indices_unit;
            ${walk.slot()}
            if (!(${is_own} && ${has_won.format("turn_unit")})) continue;
            global ${word} *line = target + target_unit + slot * axis_stride;
            for (; lane < length; lane++) line[lane] = values[values_unit + lane];
        }
</%def>
KERNEL(${group_size}) scatter(
    ${memory.parameter("target", "", "restrict")}, ${memory.parameter("values")},
    ${memory.parameter("indices")},
% if is_claimed:
    ${memory.parameter("claims")},
% endif
    ${walk.parameters(operands)}, index_t extent, index_t axis_stride, index_t window,
    index_t copy_stride)
{
% if combining:
    ${memory.pointers(target=t, values=given)}
    target += (uint)get_group_id(0) % sharers * copy_stride;
% else:
    global ${word} *target = (global ${word} *)(target_buffer + target_offset);
    global const ${word} *values = (global const ${word} *)(values_buffer + values_offset);
% endif
    ${memory.pointers(indices=dtype)}
    const index_t first_slot = (index_t)((uint)get_group_id(0) / sharers) * window;
% if listed:
    index_t places[${listed}];
    ${word} words[${listed}];
    int count = 0;
% endif
    <% ahead = capture(combine_run if combining else copy_run) if run > 1 and not listed else "" %>
    <%walk:each_element operands="${operands}" ahead="${ahead}">
        ${walk.slot()}
        const index_t at = target_at + slot * axis_stride;
% if combining:
        if (${is_own}) ${combine("target + at", "values + values_at")};
% elif listed:
        places[count] = at, words[count] = values[values_at];
        if ((count += ${is_own}) == ${listed}) {
            ${write_listed()}
            count = 0;
        }
% else:
        if (${is_own} && ${has_won.format("turn_at")}) target[at] = values[values_at];
% endif
    </%walk:each_element>
    ${write_listed() if listed else ""}
}
