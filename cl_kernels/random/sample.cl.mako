## Draws `count` values of a distribution into the contiguous `out`. Each element has a sequence of
## blocks to itself, so its value depends on its place in the stream and on its parameters alone.
##
##   law:   a def of continuous.cl.mako or discrete.cl.mako
##   dtype: the float type that it computes in
##   kinds: the dtype of each parameter, which is that or int64
##   is_resumed: whether `draw` makes one attempt, and is called again if that is rejected. An item
##          then goes on to its next element, without waiting for the unluckiest of its warp
##   out_dtype, group_size
##
## A parameter is a contiguous tensor that repeats with its period, or its scalar if that is 0.
## Launch any number of groups: they stride over `turns`, which must cover every element.
<%namespace name="philox" file="philox.cl.mako"/>
<%namespace name="converters" file="converters.cl.mako"/>
<%namespace name="continuous" file="continuous.cl.mako"/>
<%namespace name="discrete" file="discrete.cl.mako"/>
<%
    t, out_t = lib.type(dtype), lib.type(out_dtype)
    types = list(map(lib.type, kinds))
%>
typedef ${t} real;
typedef ${t.unsigned} Word;
typedef ${t.unsigned}4 Words;
typedef struct { ulong key0, key1, block; uint attempt; int is_rejected; } Source;
## No method here rejects over 80% of its attempts, so they all fail with a chance below 1e-24.
#define MOST_ATTEMPTS 256

INLINE uint4 next_block(Source *source)
{
    const ulong key0 = source->key0, key1 = source->key1, block = source->block;
    ${philox.philox4x32(lib.type(numpy.dtype("u4")), "source->attempt++")}
    return (uint4)(w0, w1, w2, w3);
}

## The compiler drops a block whose words go unused.
INLINE Words next_words(Source *source)
{
    const uint4 first = next_block(source);
% if t.bits == 32:
    return first;
% else:
    const uint4 second = next_block(source);
    return (Words)(upsample(first.odd, first.even), upsample(second.odd, second.even));
% endif
}

${converters.normal(t)}
${continuous.gamma_parts(t)}
${discrete.poisson_count(t)}
${getattr(discrete if out_t.kind == "i" else continuous, law)(t)}

KERNEL(${group_size}) random_sample(
    ${memory.parameter("out", "")},
    ${" ".join(capture(memory.parameter, f"tensor{k}") + "," for k in range(len(types)))}
    ulong key0, ulong key1, ulong position,
    ${" ".join(f"{each} scalar{k}," for k, each in enumerate(types))}
    ${" ".join(f"index_t period{k}," for k in range(len(types)))}
    index_t count, index_t turns, index_t units_per_item)
{
    ${memory.pointers(out=out_t, **{f"tensor{k}": each for k, each in enumerate(types)})}
    uint attempt = 0;
    for (uindex_t turn = get_group_id(0); turn < turns; turn += get_num_groups(0))
    #pragma unroll 1
    for (int step = 0; step < units_per_item; step += attempt == 0) {
        const index_t at = (turn * units_per_item + step) * ${group_size} + get_local_id(0);
        if (at >= count) break;
% for k, each in enumerate(types):
        ${each} given${k} = scalar${k};
        if (period${k}) given${k} = tensor${k}[at < period${k} ? at : at % period${k}];
% endfor
        Source source = {key0, key1, position + at, attempt, false};
        const ${out_t} value = draw(&source${"".join(f", given{k}" for k in range(len(types)))});
% if is_resumed:
        const bool may_retry = source.attempt < MOST_ATTEMPTS * ${t.bits // 32};
        attempt = source.is_rejected && may_retry ? source.attempt : 0;
% endif
        if (attempt == 0) out[at] = value;
    }
}
