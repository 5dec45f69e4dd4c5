## Copies every window of an image into columns; see window.cl.mako. Padding reads as zero bits.
##
##   dtype: any type of the element's size
##   axes:  spatial axes
##   run:   positions along the last axis in a unit of work: 1 on GPUs, where neighbouring items
##          write neighbouring elements, and a whole stretch of a row on CPUs
##   lanes: elements that a run copies at once
##   unrolled: the taps per axis, if they are few enough to have all their loads in flight at once
##   group_size, units_per_item
##
## The nest `unit` is (N, C, *positions), with the last axis in runs. Launch any number of groups.
<%namespace name="window" file="window.cl.mako"/>
<%
    t, wide = lib.type(dtype), lib.type(dtype, lanes)
    last = axes - 1
    taps = unrolled or [f"taps{axis}" for axis in range(axes)]
    within_columns = " + ".join(f"tap{axis} * tap_stride{axis}" for axis in range(axes))
    within_image = " + ".join(f"pixel{axis} * pixel_stride{axis}" for axis in range(axes))
    bounds = [f"(uindex_t)pixel{axis} < (uindex_t)pixels{axis}" for axis in range(axes - (run > 1))]
%>
KERNEL(${group_size}) im2col(
    ${memory.parameter("columns", "", "restrict")},
    ${memory.parameter("image", "const", "restrict")},
    ${loops.parameters("unit", 2 + axes, ["columns", "image"])}
    ${window.parameters(axes)})
{
    ${memory.pointers(columns=t, image=t)}
    ${window.each_unit(group_size, units_per_item)} {
        ${loops.locate("unit", 2 + axes, ["columns", "image"], "unit")}
% for axis in range(axes):
        ${"#pragma unroll" if unrolled else ""}
        for (int tap${axis} = 0; tap${axis} < ${taps[axis]}; tap${axis}++) {
            <% position = f"unit_at{2 + axis} * {run if axis == last else 1}" %>
            const index_t pixel${axis} =
                ${position} * step${axis} - padding${axis} + tap${axis} * dilation${axis};
% endfor
            global ${t.stored} *to = columns + (columns_unit + ${within_columns});
            const index_t from = image_unit + ${within_image};
            const bool inside = ${" && ".join(["true", *bounds])};
% if run == 1:
            *to = inside ? image[from] : (${t.stored})0;
% else:
            ## The run is padding up to `begin`, pixels up to `finish`, then padding again.
            const int length = min((index_t)${run}, positions${last} - unit_at${2 + last} * ${run});
            const index_t stride = step${last} * pixel_stride${last};
            int begin = 0, finish = inside ? length : 0;
            while (begin < finish && pixel${last} + begin * step${last} < 0) begin++;
            while (finish > begin && pixel${last} + (finish - 1) * step${last} >= pixels${last})
                finish--;
            for (int at = 0; at < begin; at++) to[at * position_stride${last}] = 0;
            if (finish - begin < ${lanes}) {
                for (int at = begin; at < finish; at++)
                    to[at * position_stride${last}] = image[from + at * stride];
            } else {
                for (int next = begin; next < finish; next += ${lanes}) {
                    ## The last vector overlaps the one before it.
                    const int at = min(next, finish - ${lanes});
                    <%
                        store = lib.helper("memory", "store", wide)
                        load = lib.helper("memory", "load", wide)
                    %>
                    ${store}(to + at * position_stride${last}, position_stride${last}, ${lanes},
                        ${load}(image + (from + at * stride), stride, ${lanes}));
                }
            }
            for (int at = finish; at < length; at++) to[at * position_stride${last}] = 0;
% endif
        ${"}" * axes}
    }
}
