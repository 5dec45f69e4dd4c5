## out[i] = the sum of signal[start + i + j] * taps[j], over the j for which the signal has an
## element. Nothing is multiplied by a padding, so infinite taps give what NumPy's do.
## With several `rows` of taps, each row adds its sums of the signal that starts `pitch` further on.
##
##   dtype: of all three tensors, which are contiguous
##   group_size, packs, lanes: each item sums `packs` vectors of `lanes` outputs
##
## Launch a group for each group_size * packs * lanes outputs.
<%
    t, gap = lib.type(dtype, lanes), group_size * lanes
    load, zero = lib.helper("memory", "load", t), lib.helper("values", "zero", t)
    one, block = lib.helper("memory", "spread", t.scalar), 128
%>
## Sums by blocks, so that rounding errors grow slowly.
static ${t.scalar} sum_of(
    global const ${t.stored} *signal, global const ${t.stored} *taps,
    index_t at, index_t first, index_t end)
{
    ${t.scalar} total = ${lib.helper("values", "zero", t.scalar)}();
    for (; first < end; first += ${block}) {
        ${t.scalar} sum = ${lib.helper("values", "zero", t.scalar)}();
        <% multiply_add_one = lib.op("multiply_add", t.scalar, t.scalar, t.scalar) %>
        for (index_t j = first; j < min(end, first + ${block}); j++)
            sum = ${multiply_add_one}(${one}(signal[at + j]), ${one}(taps[j]), sum);
        total = ${lib.op("add", t.scalar, t.scalar)}(total, sum);
    }
    return total;
}

KERNEL(${group_size}) correlate(
    ${memory.parameter("out", "")}, ${memory.parameter("signal")}, ${memory.parameter("taps")},
    index_t outputs, index_t length, index_t tap_count, index_t start,
    index_t rows, index_t pitch)
{
    ${memory.pointers(out=t, signal=t, taps=t)}
    const index_t tile = (index_t)get_group_id(0) * ${gap * packs},
        own = tile + get_local_id(0) * ${lanes};
    ## The taps that find an element for every output of the tile
    const index_t first = clamp(-(start + tile), (index_t)0, tap_count);
    const index_t end = clamp(length - (start + tile + ${gap * packs - 1}), first, tap_count);
    ${t} ${", ".join(f"total{pack} = {zero}()" for pack in range(packs))};
    for (index_t row = 0; row < rows; row++)
        for (index_t from = first; from < end; from += ${block}) {
            ${t} ${", ".join(f"sum{pack} = {zero}()" for pack in range(packs))};
            for (index_t j = from; j < min(end, from + ${block}); j++) {
                const ${t} tap = ${lib.helper("memory", "spread", t)}(taps[row * tap_count + j]);
                global const ${t.stored} *window = signal + (row * pitch + start + own + j);
                <% multiply_add = lib.op("multiply_add", t, t, t) %>
% for pack in range(packs):
                <% samples = f"{load}(window + {pack * gap}, 1, {lanes})" %>
                sum${pack} = ${multiply_add}(${samples}, tap, sum${pack});
% endfor
            }
% for pack in range(packs):
            total${pack} = ${lib.op("add", t, t)}(total${pack}, sum${pack});
% endfor
        }
% for pack in range(packs):
    <% valid = f"min((index_t){lanes}, outputs - own - {pack * gap})" %>
    if (own + ${pack * gap} < outputs)
        ${lib.helper("memory", "store", t)}(out + own + ${pack * gap}, 1, ${valid}, total${pack});
% endfor
    if (first == 0 && end == tap_count) return;
    for (int number = 0; number < ${packs * lanes}; number++) {
        const index_t i = own + number / ${lanes} * ${gap} + number % ${lanes}, at = start + i;
        if (i >= outputs) return;
        const index_t least = max((index_t)0, -at), most = min(tap_count, length - at);
        <% add = lib.op("add", t.scalar, t.scalar) %>
        ${t.scalar} total = ${one}(out[i]);
        for (index_t row = 0; row < rows; row++) {
            global const ${t.stored} *line = signal + row * pitch, *its = taps + row * tap_count;
            total = ${add}(total, ${add}(
                sum_of(line, its, at, least, min(first, most)),
                sum_of(line, its, at, max(end, least), most)));
        }
        ${lib.helper("memory", "store", t.scalar)}(out + i, 1, 1, total);
    }
}
