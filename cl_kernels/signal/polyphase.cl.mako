## Filters lines whose rate is raised by `up`, and keeps every `down`th result. With
## shift + m * down = i * up + phase, out[m] is the sum of taps[phase, j] * x[i - (depth - 1) + j],
## over the j below `depth` for which the line has a sample.
##
## A task sums `packs` outputs that lie `gap` apart. That is a multiple of `up`, so they share their
## taps, and their samples lie `x_gap` apart.
##
##   dtype: of all three tensors
##   group_size, packs
##   lanes: the taps in a vector; with more than one, `tap_step` is 1
##   turns: the tasks of an item
##
## Launch an item for each `turns` of the `tasks`, of which each line has `line_tasks`.
<%
    t, one = lib.type(dtype, lanes), lib.type(dtype)
    load, spread = lib.helper("memory", "load", t), lib.helper("memory", "spread", one)
    mad, mad_one = (lib.op("multiply_add", each, each, each) for each in (t, one))
    store = lib.helper("memory", "store", one)
%>
INLINE ${one} across(${t} sum${lanes})
{
% for width in [lanes >> halvings for halvings in range(1, lanes.bit_length())]:
    <%
        half = lib.type(dtype, width)
        whole = half.with_lanes(2 * width)
        low, high = (capture(values.part, whole, f"sum{2 * width}", end) for end in ("lo", "hi"))
    %>
    const ${half} sum${width} = ${lib.op("add", half, half)}(${low}, ${high});
% endfor
    return sum1;
}

KERNEL(${group_size}) polyphase(
    ${memory.parameter("out", "")}, ${memory.parameter("x")}, ${memory.parameter("taps")},
    index_t tasks, index_t line_tasks, index_t outputs, index_t length, index_t x_pitch,
    index_t up, index_t down, index_t shift, index_t gap, index_t x_gap,
    index_t depth, index_t phase_step, index_t tap_step)
{
    ${memory.pointers(out=one, x=one, taps=one)}
    const index_t first_task = (index_t)get_global_id(0) * ${turns};
    for (index_t task = first_task; task < min(tasks, first_task + ${turns}); task++) {
        const index_t line = task / line_tasks, number = task - line * line_tasks,
            block = number / gap, place = number - block * gap,
            time = shift + place * down, newest = time / up,
            m = block * ${packs} * gap + place,
            start = block * ${packs} * x_gap + newest - (depth - 1);
        global const ${one.stored} *own = taps + (time - newest * up) * phase_step,
            *samples = x + line * x_pitch;
        global ${one.stored} *results = out + line * outputs;
        if (start < 0 || start + ${packs - 1} * x_gap + depth > length
            || m + ${packs - 1} * gap >= outputs) {
            for (int pack = 0; pack < ${packs} && m + pack * gap < outputs; pack++) {
                const index_t at = start + pack * x_gap;
                ${one} sum = ${lib.helper("values", "zero", one)}();
                for (index_t j = max((index_t)0, -at); j < min(depth, length - at); j++)
                    sum = ${mad_one}(${spread}(samples[at + j]), ${spread}(own[j * tap_step]), sum);
                ${store}(results + m + pack * gap, 1, 1, sum);
            }
            continue;
        }
% for pack in range(packs):
        global const ${one.stored} *window${pack} = samples + (start + ${pack} * x_gap);
        ${t} sums${pack} = ${lib.helper("values", "zero", t)}();
% endfor
        index_t j = 0;
        for (; j + ${lanes} <= depth; j += ${lanes}) {
            const ${t} tap = ${load}(own + j * tap_step, 1, ${lanes});
% for pack in range(packs):
            sums${pack} = ${mad}(${load}(window${pack} + j, 1, ${lanes}), tap, sums${pack});
% endfor
        }
% for pack in range(packs):
        ${one} sum${pack} = across(sums${pack});
% endfor
% if lanes > 1:
        #pragma unroll 1
        for (; j < depth; j++) {
    % for pack in range(packs):
            sum${pack} = ${mad_one}(${spread}(window${pack}[j]), ${spread}(own[j]), sum${pack});
    % endfor
        }
% endif
% for pack in range(packs):
        ${store}(results + m + ${pack} * gap, 1, 1, sum${pack});
% endfor
    }
}
