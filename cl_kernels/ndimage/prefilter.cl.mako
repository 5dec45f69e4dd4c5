## The coefficients of the spline through the samples, along the middle of three contiguous axes.
## For each pole, the inverse of the spline's stencil is a sum that decays to both sides. An item
## starts each recursion `halo` samples away from its `run`, where it has decayed below rounding.
##
##   source, real: the dtypes of `image` and `out`; see reals.cl.mako
##   poles:        pairs of a pole and its gain
##   halo, run, group_size
##
## `out` has `padding` more elements on each side, for which `pads_with` extends the image; then
## `boundary` extends that. Launch an item for each run.
<%namespace name="reals" file="reals.cl.mako"/>
<%
    t, extended = lib.type(source), lib.helper("boundaries", "extended", lib.type(index_dtype))
    numbers = range(len(poles))
    pole, gain = ([capture(reals.literal, real, pair[side]) for pair in poles] for side in (0, 1))
%>
${reals.arithmetic(real, source)}

static real_t edge_sample(
    global const ${t.stored} *line, index_t at, index_t inner, index_t length,
    int padding, int pads_with, int boundary, real_t cval)
{
    at = ${extended}(${extended}(at, length + 2 * padding, boundary) - padding, length, pads_with);
    return at < 0 ? cval : real_of(line[at * inner]);
}

<%def name="filtered(sample, unroll)">
    real_t samples[${run}], sums[${run}];
    real_t ${", ".join(f"before{number} = 0, after{number} = 0" for number in numbers)};
    #pragma unroll${unroll}
    for (int away = ${halo}; away > 0; away--) {
        const real_t early = ${sample("-away")}, late = ${sample(f"{run - 1} + away")};
% for number in numbers:
        before${number} = plus_product(early, before${number}, ${pole[number]});
        after${number} = plus_product(late, after${number}, ${pole[number]});
% endfor
    }
    #pragma unroll${unroll}
    for (int k = 0; k < ${run}; k++) {
        samples[k] = ${sample("k")}, sums[k] = 0;
% for number in numbers:
        before${number} = plus_product(samples[k], before${number}, ${pole[number]});
        sums[k] = plus_product(sums[k], before${number}, ${gain[number]});
% endfor
    }
    #pragma unroll${unroll}
    for (int k = ${run - 1}; k >= 0; k--) {
% for number in numbers:
        after${number} *= ${pole[number]};
        sums[k] = plus_product(sums[k], after${number}, ${gain[number]});
        after${number} += samples[k];
% endfor
        if (first + k < padded) out[k * inner] = sums[k];
    }
</%def>

KERNEL(${group_size}) prefilter(
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("image", "const", "restrict")},
    real_t cval, index_t items, index_t length, index_t inner, index_t runs,
    int padding, int pads_with, int boundary)
{
    ${memory.pointers(out=real, image=t)}
    const index_t item = get_global_id(0), padded = length + 2 * padding;
    if (item >= items) return;
    const index_t outer = item / inner / runs, first = item / inner % runs * ${run};
    image += outer * length * inner + item % inner;
    out += (outer * padded + first) * inner + item % inner;
    if (first - padding >= ${halo} && first - padding + ${run + halo} <= length) {
        image += (first - padding) * inner;
        ${filtered(lambda at: f"real_of(image[({at}) * inner])", "")}
    } else {
        <% edge = "inner, length, padding, pads_with, boundary, cval" %>
        ${filtered(lambda at: f"edge_sample(image, first + {at}, {edge})", " 1")}
    }
}
