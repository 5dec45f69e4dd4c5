## Adds columns back into an image; see window.cl.mako. Each pixel gathers its own terms in a fixed
## order, so there are no atomics and the result is the same from run to run.
##
##   dtype, sum_dtype
##   axes:      spatial axes
##   run:       pixels along the last axis in a unit of work: 1 on GPUs, more on CPUs
##   unit_step: whether every step is 1, which saves the divisions
##   group_size, units_per_item
##
## The nest `unit` is (N, C, *spatial), with the last axis in runs. Launch any number of groups.
<%namespace name="window" file="window.cl.mako"/>
<%
    t, sum_t = lib.type(dtype), lib.type(sum_dtype)
    last = axes - 1
    steps = ["1" if unit_step else f"step{axis}" for axis in range(axes)]
    length = 1 if run == 1 else f"min((index_t){run}, pixels{last} - unit_at{2 + last} * {run})"
    within_columns = " + ".join(
        f"tap{axis} * tap_stride{axis} + position{axis} * position_stride{axis}"
        for axis in range(axes)
    )
%>
KERNEL(${group_size}) col2im(
    ${memory.parameter("image", "")}, ${memory.parameter("columns")},
    ${loops.parameters("unit", 2 + axes, ["columns", "image"])}
    ${window.parameters(axes)})
{
    ${memory.pointers(image=t, columns=t)}
    ${window.each_unit(group_size, units_per_item)} {
        ${loops.locate("unit", 2 + axes, ["columns", "image"], "unit")}
        const int length = ${length};
        ${sum_t} sums[${run}];
        for (int at = 0; at < length; at++) sums[at] = ${lib.helper("values", "zero", sum_t)}();
% for axis in range(axes):
        for (int tap${axis} = 0; tap${axis} < taps${axis}; tap${axis}++) {
            const index_t reach${axis} = unit_at${2 + axis} * ${run if axis == last else 1}
                + padding${axis} - tap${axis} * dilation${axis};
    % if axis < last or run == 1:
            const index_t position${axis} = reach${axis} / ${steps[axis]};
            if (reach${axis} < 0 || position${axis} * ${steps[axis]} != reach${axis}
                || position${axis} >= positions${axis}) continue;
    % else:
            ## The first position whose tap lands in this run.
            const index_t position${axis} =
                (max(reach${axis}, (index_t)0) + ${steps[axis]} - 1) / ${steps[axis]};
    % endif
% endfor
            const index_t from = columns_unit + ${within_columns};
<% add, load = lib.op("add", sum_t, sum_t), lib.helper("memory", "load", t) %>
% if run == 1:
            sums[0] = ${add}(sums[0], ${load}(columns + from, 0, 1));
% else:
            index_t at = position${last} * ${steps[last]} - reach${last};
            <% element = f"{load}(columns + (from + ahead * position_stride{last}), 0, 1)" %>
            for (index_t ahead = 0; at < length && position${last} + ahead < positions${last};
                 ahead++, at += ${steps[last]})
                sums[at] = ${add}(sums[at], ${element});
% endif
        ${"}" * axes}
        <% store = lib.helper("memory", "store", t) %>
        for (int at = 0; at < length; at++)
            ${store}(image + (image_unit + at * pixel_stride${last}), 0, 1, sums[at]);
    }
}
