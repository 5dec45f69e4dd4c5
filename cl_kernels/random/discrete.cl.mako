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
## Declares `count`, and closes the lanes of small means by inversion. It takes the logarithm of the
## chance of 0 and the ratio of the chance of k to that of k - 1. Small uniform values are finely
## spaced, so they give the counts above 0.
<%def name="by_inversion(log_of_none, ratio)">
    Whole count = 0;
    const Mask is_small = is_open && mean < ${LEAST_REJECTED_MEAN};
    if (ANY(is_small)) {
        real u = open_uniform(words_for(source, is_small).x), chance = exp(${log_of_none});
        Mask goes_on = is_small && u < -expm1(${log_of_none});
        for (int k = 1; k < ${MOST_STEPS} && ANY(goes_on); k++) {
            chance *= ${ratio};
            u -= chance;
            count = goes_on ? (Whole)k : count;
            goes_on = goes_on && u > 0;
        }
        ## Rounding may have left a little over.
        if (ANY(goes_on)) count = goes_on ? WHOLE(mean) : count;
    }
    is_open ^= is_small;
    if (!ANY(is_open)) return count;
</%def>

## Returns `count`, with each open lane from `least` to `most` by the ratio of uniforms, under
## Stadlober's hat ("The ratio of uniforms approach for generating discrete random variates", 1990).
## The mean is `whole + part`.
##
## The chance of k is in proportion to a product of Poisson chances, one for each of `cells`: a
## count in which # stands for k, its mean, and the sign with which k enters it.
<%def name="by_rejection(t, cells, variance, mode, least, most)">
<%
    def log_weight(k, each):
        return " + ".join(
            f"log_poisson_{each}({count.replace('#', k)}, {mean}, {sign}(REAL({k} - whole) - part))"
            for count, mean, sign in cells
        )

    rough = t if t.lanes > 1 else t.of(numpy.dtype("f4"))
    slope, intercept = 2 * math.sqrt(2 / math.e), 3 - 2 * math.sqrt(3 / math.e)
%>
    const real hat = ${number(t, slope)} * sqrt(${variance} + 0.5f) + ${number(t, intercept)};
    const Whole grain = ${"grain_of(hat)" if t.bits == 32 else "1"}, mode = ${mode};
    const real width = hat + REAL(2 * (grain - 1));
    const ${rough} peak = ${log_weight("mode", rough)};
    for (int attempt = 0; attempt < ${1 if is_resumed else "MOST_ATTEMPTS"}; attempt++) {
        const Words words = words_for(source, is_open);
        const real u = open_uniform(words.x);
        const real x = part + 0.5f + width * (open_uniform(words.y) - 0.5f) / u;
        Mask fits = is_open && fabs(x) <= 64 * width;
        const Whole offset = with_fresh_bits(fits ? floor(x) : (real)0, grain, WHOLE(words.z));
        fits = fits && offset >= ${least} - whole && offset <= ${most} - whole;
        if (!ANY(fits)) continue;
        const Whole k = whole + (fits ? offset : (Whole)0);
        const ${rough} room = ${"2 * exponential(words.x)" if rough == t else "-2 * log((float)u)"};
        const ${rough} margin = room - (peak - (${log_weight("k", rough)}));
        fits = fits && margin >= 0;
% if rough != t:
        ## Single precision is off by less than this, and so decides all but a few attempts.
        if (fabs(margin) < 1e-5f * (room - peak + 1))
            fits = 2 * exponential(words.x) >= (${log_weight("mode", t)}) - (${log_weight("k", t)});
% endif
        count = fits ? k : count;
        is_open ^= fits;
        if (!ANY(is_open)) return count;
    }
    source->is_rejected = true;
    return is_open ? mode : count;
</%def>

## Declares `whole` and `part`, whose sum is `mean + rest`.
<%def name="split_mean(t, rest)">
    const real fraction = (mean - floor(mean)) + ${rest}, part = fraction - floor(fraction);
    const Whole whole = add_sat(convert_long${t.suffix}_sat(mean), WHOLE(floor(fraction)));
</%def>

<%def name="poisson_count(t)">
## The steps in which a `real` of about this size can be trusted to be evenly spread.
INLINE Whole grain_of(real size)
{
    <% digits = 13 if t.bits == 32 else 39 %>
    if (!ANY(size >= 0x1p${digits + 1}f)) return (Whole)1;
    return (Whole)1 << (clamp(WHOLE(ilogb(size)), (Whole)${digits}, (Whole)62) - ${digits});
}

INLINE Whole with_fresh_bits(real value, Whole grain, Whole bits)
{
    return (convert_long${t.suffix}_sat(value) & -grain) | (bits & (grain - 1));
}

## Stirling's formula, in terms of gap = count - mean, so that nothing cancels.
% for each in dict.fromkeys((t, t if t.lanes > 1 else t.of(numpy.dtype("f4")))):
static ${each} log_poisson_${each}(Whole count, ${each} mean, ${each} gap)
{
    const ${each} x = convert_${each}(count), w = 1 / x;
    return count == 0 ? -mean : -${lib.helper("special", "deviance", each)}(x, mean, gap)
        - w * ${lib.helper("series", "fitted", each, "stirling")}(w)
        - 0.5f * log(x * ${number(each, 2 * math.pi)});
}
% endfor

## Lanes that are not open give 0.
static Whole poisson_count(Source *source, real mean, Mask is_open)
{
    ${by_inversion("-mean", "mean / k")}
    ${split_mean(t, "0")}
    ${by_rejection(t, [("#", "mean", "")], "mean", "whole", "0", "LONG_MAX")}
}
</%def>

<%def name="poisson(t)">
INLINE Whole draw(Source *source, real mean) { return poisson_count(source, mean, mean > 0); }
</%def>

<%def name="negative_binomial(t)">
INLINE Whole draw(Source *source, real n, real odds)
{
    const real mean = odds == 0 ? (real)0 : odds * standard_gamma(source, n);
    const Whole count = poisson_count(source, mean, mean < 0x1p63f);
    return mean < 0x1p63f ? count : (Whole)LONG_MAX;
}
</%def>

<%def name="binomial(t)">
## For p up to 1/2.
INLINE Whole successes(Source *source, Whole n, real p)
{
    const real size = REAL(n), mean = size * p, odds = p / (1 - p);
    Mask is_open = mean > 0;
    ${by_inversion("size * log1p(-p)", "(size - (k - 1)) * odds / k")}
    const real rest = ${lib.helper("compensated", "product_error", t)}(size, p)
        + REAL(n - convert_long${t.suffix}_sat(size)) * p;
    ${split_mean(t, "rest")}
    <% cells = [("#", "mean", ""), ("n - #", "size - mean", "-")] %>
    ${by_rejection(t, cells, "mean * (1 - p)", "whole + WHOLE(floor(part + p))", "0", "n")}
}

INLINE Whole draw(Source *source, Whole n, real p)
{
    const Whole count = successes(source, n, p > 0.5f ? 1 - p : p);
    return p > 0.5f ? n - count : count;
}
</%def>

## The cells are those of the table of good and bad against taken and left. Products fit in a long.
<%def name="hypergeometric(t)">
INLINE Whole draw(Source *source, Whole good, Whole bad, Whole taken)
{
    const Whole total = max(good + bad, (Whole)1), left = total - taken;
    const Whole least = max(taken - bad, (Whole)0), most = min(taken, good);
    Whole count = most;
    Mask is_open = least < most;
    const Whole whole = good * taken / total;
    const real share = 1 / REAL(total), part = REAL(good * taken - whole * total) * share;
    <%
        cells = [
            ("#", "REAL(good * taken) * share", ""),
            ("taken - #", "REAL(bad * taken) * share", "-"),
            ("good - #", "REAL(good * left) * share", "-"),
            ("bad - taken + #", "REAL(bad * left) * share", ""),
        ]
        variance = f"({cells[0][1]}) * ({cells[3][1]}) / REAL(total - 1)"
    %>
    if (!ANY(is_open)) return count;
    ${by_rejection(t, cells, variance, "(good + 1) * (taken + 1) / (total + 2)", "least", "most")}
}
</%def>

## The first success, where each trial fails with the chance exp(-rate).
<%def name="trials()">
INLINE Whole trials(Words words, real rate)
{
    const real failures = exponential(words.x) / rate;
    const Whole bits = WHOLE(words.y | words.z << 32);
    const Whole exact = with_fresh_bits(failures, grain_of(1 / rate), bits);
    return failures >= 0x1p63f ? (Whole)LONG_MAX : add_sat(exact, (Whole)1);
}
</%def>

<%def name="geometric(t)">
${trials()}
INLINE Whole draw(Source *source, real rate) { return trials(next_words(source), rate); }
</%def>

## A geometric count whose chance of success is (1 - p)^u (Kemp, 1981).
<%def name="logseries(t)">
${trials()}
INLINE Whole draw(Source *source, real log_q)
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
            return with_fresh_bits(x, grain_of(x), words.z | words.w << 32);
    }
    return 1;
}
</%def>
