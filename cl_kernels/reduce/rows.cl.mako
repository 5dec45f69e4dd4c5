## An element-wise stage of stages.cl.mako. Each group takes the rows that a reduction gives it.
##
##   head: how the function's declaration starts
##   expression, outputs, arguments: what to compute, and its operands
##   kept_rank, reduced_rank: axes of the nest `kept`, which counts units of rows, and of the nest
##       `reduced`, which counts the steps along them
##   along: the nest that the vectors of `lanes` elements follow
##   group_size: this is 1 in the CPU's form
##
## In the GPU's form, the last axis of the nest `along` counts whole vectors. In the CPU's form a
## line has `columns` elements, which the nest `reduced` leaves out, or of which each unit of the
## nest `kept` has `columns_per_unit`.

<%def name="element_wise(head, expression, outputs, arguments, kept_rank, reduced_rank, along,
    lanes, group_size)">
<%
    walked = [x.name for x in outputs + arguments if x.role != "scalar"]

    def stride(x):
        return x.name + "_lane_stride"

    def offset(x):
        further = f" + column * {x.fixed_stride or stride(x)}" * (group_size == 1)
        return f"{x.name}_kept + {x.name}_reduced{further}"

    valid = "valid" if group_size == 1 else lanes
    inputs = [capture(io.read, x, lanes, offset(x), stride(x), valid) for x in arguments]
%>
${head}
    ${io.parameters(outputs + arguments)}
    ${loops.parameters("kept", kept_rank, walked)}
    ${loops.parameters("reduced", reduced_rank, walked)}
    ${" ".join(f"index_t {name}_lane_stride," for name in walked)}
% if group_size == 1:
    index_t columns, int columns_per_unit, index_t units_per_line,
% endif
    index_t units, int units_per_group, index_t steps)
{
    ${io.pointers(outputs + arguments)}
    const index_t first_unit = (index_t)get_group_id(0) * units_per_group;
% if group_size > 1:
    const int item = get_local_id(0), members = ${group_size} / units_per_group;
    % if along == "reduced":
    const int member = item & (members - 1), unit = item / members;
    % else:
    const int member = item / units_per_group, unit = item & (units_per_group - 1);
    % endif
    if (first_unit + unit < units) {
        ${loops.locate("kept", kept_rank, walked, "first_unit + unit")}
        for (index_t step = member; step < steps; step += members) {
            ${loops.locate("reduced", reduced_rank, walked, "step")}
            ${io.compute(expression, lanes, inputs, outputs, offset, stride, valid)}
        }
    }
% else:
    const index_t end = min(units, first_unit + units_per_group);
    for (index_t unit = first_unit; unit < end;) {
        ${loops.locate("kept", kept_rank, walked, "unit")}
    % if along == "kept":
        <% at = f"kept_at{kept_rank - 1}" %>
        const index_t taken = min(end - unit, units_per_line - ${at});
        const index_t width = min(taken * columns_per_unit, columns - ${at} * columns_per_unit);
    % else:
        const index_t taken = 1, width = columns;
    % endif
        for (index_t step = 0; step < steps; step++) {
            ${loops.locate("reduced", reduced_rank, walked, "step")}
            for (index_t column = 0; column < width; column += ${lanes}) {
                const int valid = min((index_t)${lanes}, width - column);
                ${io.compute(expression, lanes, inputs, outputs, offset, stride, valid)}
            }
        }
        unit += taken;
    }
% endif
}
</%def>
