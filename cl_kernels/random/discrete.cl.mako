## The discrete distributions of sample.cl.mako. Each law defines `draw`.
##
## A count may have more digits than `real`. So a value is a whole number near the mean plus an
## offset, whose last bits are drawn on their own. `real` is float32 only in `poisson_count`, which
## the noncentral laws use.
<%namespace file="/lib/series.cl.mako" import="number"/>
<%!
    # A smaller mean takes fewer steps by inversion. Beyond the last step lies less than 1e-28.
    LEAST_REJECTED_MEAN, MOST_STEPS = 16, 80
%>
## Returns a count by inversion, from the logarithm of the chance of 0 and the ratio of the chance
## of k to that of k - 1. Small uniform values are finely spaced, so they give the counts above 0.
<%def name="by_inversion(log_of_none, ratio)">
    if (mean < ${LEAST_REJECTED_MEAN}) {
        real u = open_uniform(next_words(source).x), chance = exp(${log_of_none});
        if (u >= -expm1(${log_of_none})) return 0;
        for (int k = 1; k < ${MOST_STEPS}; k++) {
            chance *= ${ratio};
            u -= chance;
            if (u <= 0) return k;
        }
        ## Rounding has left a little over.
        return (long)mean;
    }
</%def>

## Returns a count from `least` to `most` by the ratio of uniforms, under Stadlober's hat ("The
## ratio of uniforms approach for generating discrete random variates", 1990). The mean is
## `whole + part`.
##
## The chance of k is in proportion to a product of Poisson chances, one for each of `cells`: a
## count in which # stands for k, its mean, and the sign with which k enters it.
<%def name="by_rejection(t, cells, variance, mode, least, most)">
<%
    def log_weight(k, word):
        return " + ".join(
            f"log_poisson_{word}({count.replace('#', k)}, {mean}, {sign}(({k} - whole) - part))"
            for count, mean, sign in cells
        )

    slope, intercept = 2 * math.sqrt(2 / math.e), 3 - 2 * math.sqrt(3 / math.e)
%>
    const real hat = ${number(t, slope)} * sqrt(${variance} + 0.5f) + ${number(t, intercept)};
    const long grain = ${"grain_of(hat)" if t.bits == 32 else "1"}, mode = ${mode};
    const real width = hat + 2 * (grain - 1);
    const float peak = ${log_weight("mode", "float")};
    for (int attempt = 0; attempt < ${1 if is_resumed else "MOST_ATTEMPTS"}; attempt++) {
        const Words words = next_words(source);
        const real u = open_uniform(words.x);
        const real x = part + 0.5f + width * (open_uniform(words.y) - 0.5f) / u;
        if (fabs(x) > 64 * width) continue;
        const long offset = with_fresh_bits((long)floor(x), grain, words.z);
        if (offset < ${least} - whole || offset > ${most} - whole) continue;
        const long k = whole + offset;
        const float room = ${"2 * exponential(words.x)" if t.bits == 32 else "-2 * log((float)u)"};
        const float margin = room - (peak - (${log_weight("k", "float")}));
% if t.bits == 64:
        ## Single precision is off by less than this, and so decides all but a few attempts.
        if (fabs(margin) < 1e-5f * (room - peak + 1)) {
            const real fall = (${log_weight("mode", t.word)}) - (${log_weight("k", t.word)});
            if (2 * exponential(words.x) >= fall) return k;
            continue;
        }
% endif
        if (margin >= 0) return k;
    }
    source->is_rejected = true;
    return mode;
</%def>

## Declares `whole` and `part`, whose sum is `mean + rest`.
<%def name="split_mean(rest)">
    const real fraction = (mean - floor(mean)) + ${rest}, part = fraction - floor(fraction);
    const long whole = add_sat(convert_long_sat(mean), (long)floor(fraction));
</%def>

<%def name="poisson_count(t)">
## The steps in which a `real` of about this size can be trusted to be evenly spread.
INLINE long grain_of(real size)
{
% if t.bits == 32:
    return size < 0x1p14f ? 1 : 1L << (min(ilogb(size), 62) - 13);
% else:
    return size < 0x1p40f ? 1 : 1L << (min(ilogb(size), 62) - 39);
% endif
}

INLINE long with_fresh_bits(long value, long grain, ulong bits)
{
    return (value & -grain) | (bits & (grain - 1));
}

## Stirling's formula, in terms of gap = count - mean, so that nothing cancels.
% for each in dict.fromkeys((t, lib.type(numpy.dtype("f4")))):
static ${each} log_poisson_${each}(long count, ${each} mean, ${each} gap)
{
    if (count == 0) return -mean;
    const ${each} x = count, w = 1 / x;
    return -${lib.helper("special", "deviance", each)}(x, mean, gap)
        - w * ${lib.helper("series", "fitted", each, "stirling")}(w)
        - 0.5f * log(x * ${number(each, 2 * math.pi)});
}
% endfor

static long poisson_count(Source *source, real mean)
{
    ${by_inversion("-mean", "mean / k")}
    ${split_mean("0")}
    ${by_rejection(t, [("#", "mean", "")], "mean", "whole", "0", "LONG_MAX")}
}
</%def>

<%def name="poisson(t)">
INLINE long draw(Source *source, real mean) { return poisson_count(source, mean); }
</%def>

<%def name="negative_binomial(t)">
INLINE long draw(Source *source, real n, real odds)
{
    const real mean = odds == 0 ? 0 : odds * standard_gamma(source, n);
    return mean < 0x1p63f ? poisson_count(source, mean) : LONG_MAX;
}
</%def>

<%def name="binomial(t)">
## For p up to 1/2.
INLINE long successes(Source *source, long n, real p)
{
    const real size = n, mean = size * p, odds = p / (1 - p);
    ${by_inversion("size * log1p(-p)", "(size - (k - 1)) * odds / k")}
    const real rest = ${lib.helper("compensated", "product_error", t)}(size, p)
        + (n - convert_long_sat(size)) * p;
    ${split_mean("rest")}
    <% cells = [("#", "mean", ""), ("n - #", "size - mean", "-")] %>
    ${by_rejection(t, cells, "mean * (1 - p)", "whole + (part + p >= 1)", "0", "n")}
}

INLINE long draw(Source *source, long n, real p)
{
    const bool flips = p > 0.5f;
    const long count = successes(source, n, flips ? 1 - p : p);
    return flips ? n - count : count;
}
</%def>

## The cells are those of the table of good and bad against taken and left. Products fit in a long.
<%def name="hypergeometric(t)">
INLINE long draw(Source *source, long good, long bad, long taken)
{
    const long total = good + bad, left = total - taken;
    const long least = max(taken - bad, 0L), most = min(taken, good);
    if (least >= most) return most;
    const long whole = good * taken / total;
    const real share = 1 / (real)total, part = (good * taken - whole * total) * share;
    <%
        cells = [
            ("#", "good * taken * share", ""),
            ("taken - #", "bad * taken * share", "-"),
            ("good - #", "good * left * share", "-"),
            ("bad - taken + #", "bad * left * share", ""),
        ]
        variance = "(good * taken * share) * (bad * left * share) / (total - 1)"
    %>
    ${by_rejection(t, cells, variance, "(good + 1) * (taken + 1) / (total + 2)", "least", "most")}
}
</%def>

## The first success, where each trial fails with the chance exp(-rate).
<%def name="trials()">
INLINE long trials(Words words, real rate)
{
    const long failures = convert_long_sat(exponential(words.x) / rate);
    if (failures == LONG_MAX) return failures;
    const ulong bits = words.y | (ulong)words.z << 32;
    return add_sat(with_fresh_bits(failures, grain_of(1 / rate), bits), 1L);
}
</%def>

<%def name="geometric(t)">
${trials()}
INLINE long draw(Source *source, real rate) { return trials(next_words(source), rate); }
</%def>

## A geometric count whose chance of success is (1 - p)^u (Kemp, 1981).
<%def name="logseries(t)">
${trials()}
INLINE long draw(Source *source, real log_q)
{
    const Words words = next_words(source);
    const real x = log_q * open_uniform(words.w);
    return trials(words, x < -1 ? -log1p(-exp(x)) : -log(-expm1(x)));
}
</%def>

## Rejection from the whole part of a Pareto value (Devroye, "Non-uniform random variate
## generation", 1986). As in NumPy, the distribution is cut off at the greatest int64.
<%def name="zipf(t)">
INLINE long draw(Source *source, real excess)
{
    const real limit = excess * ${number(t, 63 * math.log(2))};
    const real most = -expm1(excess * ${number(t, -math.log(2))});
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const Words words = next_words(source);
        const real e = limit > 1 ? exponential(words.x)
            : -log1p(open_uniform(words.x) * expm1(-limit));
        const real x = floor(exp(e / excess));
        if (!(x < 0x1p63f)) continue;
        if (x == 1 || open_uniform(words.y) * x * -expm1(-excess * log1p(1 / x)) <= most)
            return with_fresh_bits((long)x, grain_of(x), words.z | (ulong)words.w << 32);
    }
    return 1;
}
</%def>
