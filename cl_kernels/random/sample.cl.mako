## Draws `count` values of a distribution into the contiguous `out`. Each element has a sequence of
## blocks to itself, so its value depends on its place in the stream and on its parameters alone.
##
##   law:   a def of continuous.cl.mako or discrete.cl.mako
##   dtype: the float type that it computes in
##   kinds: the dtype of each parameter, which is that or int64
##   is_resumed: whether `draw` makes one attempt, and is called again if that is rejected. An item
##          then goes on to its next element, without waiting for the unluckiest of its warp
##   lanes: elements in a unit of work, one in each lane of a vector. A rejection loop runs until
##          no lane is open, and only the open lanes use up blocks
##   out_dtype, group_size
##
## A parameter is a contiguous tensor that repeats with its period, or its scalar if that is 0.
## Launch any number of groups: they stride over `turns`, which must cover every element.
<%namespace name="philox" file="philox.cl.mako"/>
<%namespace name="converters" file="converters.cl.mako"/>
<%namespace name="continuous" file="continuous.cl.mako"/>
<%namespace name="discrete" file="discrete.cl.mako"/>
<%
    t, out_t, *types = (lib.type(each, lanes) for each in (dtype, out_dtype, *kinds))
    narrow = t.of(numpy.dtype("u4"))
    pointers = {f"tensor{k}": lib.type(kind) for k, kind in enumerate(kinds)}
%>
typedef ${t} real;
typedef long${t.suffix} Whole;
typedef ${t.mask if lanes > 1 else "int"} Mask;
typedef struct { ${t.unsigned} x, y, z, w; } Words;
typedef struct { ulong key0, key1, block; ${narrow} attempt; int is_rejected; } Source;
## Oclgrind gets `!` of a vector's mask wrong, so the laws do without it.
#define ANY(mask) ${"any" * (lanes > 1)}(mask)
#define REAL convert_${t}
#define WHOLE convert_long${t.suffix}
## No method here rejects over 80% of its attempts, so they all fail with a chance below 1e-24.
#define MOST_ATTEMPTS 256

## The compiler drops a block whose words go unused.
INLINE Words words_for(Source *source, Mask is_open)
{
    const ulong key0 = source->key0, key1 = source->key1, block = source->block;
    ${narrow} parts[${t.bits // 8}];
% for k in range(t.bits // 32):
    {
        ${philox.philox4x32(narrow, f"source->attempt + {k}")}
        ${" ".join(f"parts[{4 * k + j}] = w{j};" for j in range(4))}
    }
% endfor
    source->attempt += (convert_${narrow}(is_open) & 1) * ${t.bits // 32};
    <% word = "parts[{0}]" if t.bits == 32 else "upsample(parts[2 * {0} + 1], parts[2 * {0}])" %>
    const Words words = {${", ".join(map(word.format, range(4)))}};
    return words;
}
#define next_words(source) words_for(source, (Mask)1)

${converters.normal(t)}
${continuous.gamma_parts(t)}
% if t.bits == 64 or lanes == 1:
${discrete.poisson_count(t)}
% endif
${getattr(discrete if out_t.kind == "i" else continuous, law)(t)}

KERNEL(${group_size}) random_sample(
    ${memory.parameter("out", "")},
    ${" ".join(capture(memory.parameter, f"tensor{k}") + "," for k in range(len(types)))}
    ulong key0, ulong key1, ulong position,
    ${" ".join(f"{each.word} scalar{k}," for k, each in enumerate(types))}
    ${" ".join(f"index_t period{k}," for k in range(len(types)))}
    index_t count, index_t turns, index_t units_per_item)
{
    ${memory.pointers(out=lib.type(out_dtype), **pointers)}
    uint attempt = 0;
    for (uindex_t turn = get_group_id(0); turn < turns; turn += get_num_groups(0))
    #pragma unroll 1
    for (int step = 0; step < units_per_item; step += attempt == 0) {
        const index_t unit = (turn * units_per_item + step) * ${group_size} + get_local_id(0);
        const index_t at = unit * ${lanes};
        if (at >= count) break;
% for k, each in enumerate(types):
        ${each} given${k} = scalar${k};
        <% read = f"tensor{k}[at + # < period{k} ? at + # : (at + #) % period{k}]" %>
        if (period${k})
            given${k} = (${each})(${", ".join(read.replace("#", str(j)) for j in range(lanes))});
% endfor
        Source source = {key0, key1, position + at, (${narrow})attempt, false};
        const ${out_t} value = draw(&source${"".join(f", given{k}" for k in range(len(types)))});
% if is_resumed:
        const bool may_retry = source.attempt < MOST_ATTEMPTS * ${t.bits // 32};
        attempt = source.is_rejected && may_retry ? source.attempt : 0;
% endif
% if lanes == 1:
        if (attempt == 0) out[at] = value;
% else:
        ${out_t.word} by_lane[${lanes}];
        vstore${lanes}(value, 0, by_lane);
        if (count - at >= ${lanes}) vstore${lanes}(value, 0, out + at);
        else for (int lane = 0; lane < count - at; lane++) out[at + lane] = by_lane[lane];
% endif
    }
}
