## The continuous distributions of sample.cl.mako. Each law defines `draw`.
##
## A NaN among the parameters gives NaN, and ends any loop at once.
<%namespace file="/lib/series.cl.mako" import="number"/>

<%def name="gamma_parts(t)">
INLINE real one_normal(Words words)
{
    real first, second;
    normal(words.x, words.y, &first, &second);
    return first;
}

## A gamma value of shape a is the result times exp(-*fall / a). That factor is only for a < 1, and
## is kept apart since it may underflow. The method is Marsaglia and Tsang's ("A simple method for
## generating gamma variables", 2000).
static real gamma_parts(Source *source, real a, real *fall)
{
    const real d = (a < 1 ? a + 1 : a) - (real)1 / 3, c = rsqrt(d) * ${number(t, 1 / 3)};
    real y = 0;
    *fall = 0;
    Mask is_open = isfinite(d);
    for (int attempt = 0; attempt < MOST_ATTEMPTS && ANY(is_open); attempt++) {
        const Words words = words_for(source, is_open);
        const real x = one_normal(words), square = x * x, u = open_uniform(words.z);
        y = is_open ? c * x : y;
        if (ANY(a < 1)) *fall = is_open && a < 1 ? exponential(words.w) : *fall;
        ## Their test, rearranged so that nothing cancels when d is large.
        Mask fails = is_open && u > 1 - 0.0332f * square * square;
        if (ANY(fails)) {
            const real excess = ${lib.helper("special", "log1p_excess", t)}(y);
            fails = fails && exponential(words.z) < d * (y * y * y - 3 * excess) - square / 6;
        }
        is_open = fails || y <= -1;
    }
    const real core = y < -0.25f ? d * (1 + y) * (1 + y) * (1 + y) : d + d * y * (3 + y * (3 + y));
    return isfinite(d) ? core : d;
}

INLINE real standard_gamma(Source *source, real a)
{
    real fall;
    const real core = gamma_parts(source, a, &fall);
    return ANY(a < 1) ? (a < 1 ? core * exp(-fall / a) : core) : core;
}

## The nearest shape that a gamma value can be divided by.
INLINE real tamed(real a)
{
    const real least = ${"FLT_MIN" if t.bits == 32 else "DBL_MIN"} * 64;
    return a < least ? least : a > 1 / least ? 1 / least : a;
}
</%def>

## Defines `draw` from its body, in which `words` are the first four.
<%def name="closed_form(parameters)">
INLINE real draw(Source *source${"".join(f", real {name}" for name in parameters.split())})
{
    const Words words = next_words(source);
    ${caller.body()}
}
</%def>

<%def name="cauchy(t)"><%self:closed_form parameters="">
    real first, second;
    normal(words.x, words.y, &first, &second);
    return first / second;
</%self:closed_form></%def>

## Made this way, the small exponential values, which give the long tail, are finely spaced.
<%def name="gumbel(t)"><%self:closed_form parameters="loc scale">
    return loc - scale * log(-log1p(-open_uniform(words.x)));
</%self:closed_form></%def>

<%def name="laplace(t)"><%self:closed_form parameters="loc scale">
    return loc + ((words.y & 1) == 1 ? scale : -scale) * exponential(words.x);
</%self:closed_form></%def>

<%def name="logistic(t)"><%self:closed_form parameters="loc scale">
    const real u = open_uniform(words.x);
    return loc + ((words.y & 1) == 1 ? scale : -scale) * log1p(2 * (1 - u) / u);
</%self:closed_form></%def>

<%def name="lognormal(t)"><%self:closed_form parameters="mean sigma">
    return exp(mean + sigma * one_normal(words));
</%self:closed_form></%def>

<%def name="pareto(t)"><%self:closed_form parameters="a">
    return expm1(exponential(words.x) / a);
</%self:closed_form></%def>

<%def name="power(t)"><%self:closed_form parameters="a">
    return exp(-exponential(words.x) / a);
</%self:closed_form></%def>

<%def name="rayleigh(t)"><%self:closed_form parameters="scale">
    return scale * sqrt(2 * exponential(words.x));
</%self:closed_form></%def>

<%def name="weibull(t)"><%self:closed_form parameters="a">
    return a == 0 ? (real)0 : exp(log(exponential(words.x)) / a);
</%self:closed_form></%def>

## `rise` is the share of the width that lies left of the mode.
<%def name="triangular(t)"><%self:closed_form parameters="left right rise">
    const real u = open_uniform(words.x), width = right - left;
    const real x = u < rise ? left + width * sqrt(u * rise)
        : right - width * sqrt((1 - u) * (1 - rise));
    return x < left ? left : x > right ? right : x;
</%self:closed_form></%def>

## Michael, Schucany and Haas (1976): one of two roots, which are the mean times and over `factor`.
<%def name="wald(t)"><%self:closed_form parameters="mean scale">
    const real x = one_normal(words), y = 0.5f * x * x * (mean / scale);
    const real factor = 1 + y + sqrt(y) * sqrt(y + 2);
    return isinf(factor) ? scale / (x * x)
        : open_uniform(words.z) * (1 + factor) < 1 ? mean * factor : mean / factor;
</%self:closed_form></%def>

<%def name="gamma(t)">
INLINE real draw(Source *source, real a, real scale) { return scale * standard_gamma(source, a); }
</%def>

## `ratio` is a / b, which still counts where both have underflowed.
<%def name="beta(t)">
INLINE real draw(Source *source, real a, real b, real ratio)
{
    real fall_a, fall_b;
    const real core_a = gamma_parts(source, a, &fall_a), core_b = gamma_parts(source, b, &fall_b);
    real odds = core_b / core_a;
    const real fall = fall_a - (b < 1 ? fall_b * ratio : (real)0);
    if (ANY(a < 1 || b < 1)) odds = a < 1 || b < 1 ? odds * exp(fall / tamed(a)) : odds;
    return odds < 1 ? 1 - odds / (1 + odds) : 1 / (1 + odds);
}
</%def>

## log(gamma / max(top, 1)) * min(top, 1), which is finite and finely spaced for a near `top`.
## `share` is a / top.
<%def name="log_gamma(t)">
INLINE real draw(Source *source, real a, real top, real share)
{
    real fall;
    const real logarithm = log(gamma_parts(source, a, &fall) / max(top, (real)1));
    return top < 1 ? top * logarithm - fall / share : logarithm - (a < 1 ? fall / a : (real)0);
}
</%def>

<%def name="student(t)">
INLINE real draw(Source *source, real df)
{
    real fall;
    const real x = one_normal(next_words(source)), a = tamed(0.5f * df);
    const real value = x * sqrt(a / gamma_parts(source, a, &fall));
    return a < 1 ? value * exp(0.5f * fall / a) : value;
}
</%def>

## A noncentral chi-squared value is a central one with a Poisson number of further degrees.
<%def name="mixed_shape()">
INLINE real mixed_shape(Source *source, real df, real nonc)
{
    const real mean = 0.5f * nonc;
    const Mask is_huge = mean >= 0x1p60f || isnan(mean);
    const real shape = 0.5f * df + REAL(poisson_count(source, mean, mean > 0 && mean < 0x1p60f));
    if (!ANY(is_huge)) return shape;
    const real x = one_normal(words_for(source, is_huge));
    return is_huge ? shape + sqrt(mean) * (sqrt(mean) + x) : shape;
}
</%def>

<%def name="noncentral_chisquare(t)">
${mixed_shape()}
INLINE real draw(Source *source, real df, real nonc)
{
    return 2 * standard_gamma(source, mixed_shape(source, df, nonc));
}
</%def>

<%def name="variance_ratio(shape)">
    real fall_a, fall_b;
    const real a = tamed(${shape}), b = tamed(0.5f * dfden);
    const real above = gamma_parts(source, a, &fall_a) / tamed(0.5f * dfnum);
    const real below = gamma_parts(source, b, &fall_b) / b;
    const Mask falls = a < 1 || b < 1;
    if (!ANY(falls)) return above / below;
    return falls ? exp(log(above) - log(below) + (fall_b / b - fall_a / a)) : above / below;
</%def>

<%def name="f(t)">
INLINE real draw(Source *source, real dfnum, real dfden) { ${variance_ratio("0.5f * dfnum")} }
</%def>

<%def name="noncentral_f(t)">
${mixed_shape()}
INLINE real draw(Source *source, real dfnum, real dfden, real nonc)
{
    ${variance_ratio("mixed_shape(source, dfnum, nonc)")}
}
</%def>

## Best and Fisher's rejection from a wrapped Cauchy distribution (1979). In terms of the tangent of
## half the angle, it is accurate for every kappa from 0 on.
<%def name="vonmises(t)">
INLINE real draw(Source *source, real mu, real kappa)
{
    const real k = tamed(kappa), least = 0.5f + 0.5f / (hypot((real)1, 2 * k) + 2 * k);
    const real width = sqrt(least / (least + 2 * k));
    real tangent;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        const Words words = next_words(source);
        tangent = width * tanpi(0.5f * open_uniform(words.x)) * (words.y & 1 ? 1 : -1);
        const real c = least + 2 * k * (tangent * tangent / (1 + tangent * tangent));
        if (!(open_uniform(words.y) > c * exp(1 - c))) break;
    }
    const real angle = mu + 2 * atan(tangent), turn = ${number(t, 2 * math.pi)};
    return fabs(angle) <= 0.5f * turn ? angle : remainder(angle, turn);
}
</%def>
