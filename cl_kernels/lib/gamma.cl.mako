## Bodies of the gamma and beta functions on a and b. Those without branches take vectors too.
##
## They rest on Stirling's formula and its remainder, which is small and so never cancels.
<%namespace file="series.cl.mako" import="number"/>
<%!
    # The positive zero of digamma is the first of these plus the second.
    ZERO, ZERO_REST = 1.4616321449683622, 9.549995429965697e-17
%>
## log(gamma(x)) - (x - 1/2) log(x) + x - log(2 pi) / 2, for x > 0.
<%def name="stirling_rest(name, t)">
INLINE ${t} ${name}(${t} x)
{
    const ${t} w = 1 / (x < 1 ? x + 1 : x);
    const ${t} rest = w * ${lib.helper("series", "fitted", t, "stirling")}(w);
    return x < 1 ? rest + ((x + 0.5f) * -log(x * w) - 1) : rest;
}
</%def>

## log(gamma(b + a) / gamma(b) * x^a), with an error in proportion to a, however small that is.
<%def name="log_rising(name, t)">
INLINE ${t} ${name}(${t} b, ${t} a, ${t} x)
{
    const ${t} lowered = b < 1 ? log1p(a / b) : 0, base = b < 1 ? b + 1 : b;
    const ${t} w = 1 / base, other = 1 / (base + a);
    const ${t} rest = w * other * ${lib.helper("series", "chord", t, "stirling")}(w, other);
    const ${t} excess = base * ${lib.helper("special", "log1p_excess", t)}(a * w);
    return a * (log((base + a) * x) - rest) + (excess - 0.5f * log1p(a * w)) - lowered;
}
</%def>

## sin(pi (x + rest)), accurate beside the whole numbers, which not every driver's sinpi is.
<%def name="sine_of_pi(name, t)">
INLINE ${t} ${name}(${t} x, ${t} rest)
{
    const ${t} whole = rint(x), sine = sinpi((x - whole) + rest);
    return 0.5f * whole == rint(0.5f * whole) ? sine : -sine;
}
</%def>

## Some drivers' tgamma is exp(lgamma), which loses a digit or three.
<%def name="gamma(t)">
    if (a == floor(a) && a < 24) {
        ${t} factorial = 1;
        for (int k = 2; k < a; k++) factorial *= k;
        return a > 0 ? factorial : a == 0 ? 1 / a : NAN;
    }
    ## Beyond this the result is out of range, and the steps to it would give NaN.
    const ${t} size = fabs(a), most = ${48 if t.word == "float" else 200};
    const ${t} x = size < 1 ? size + 1 : size > most ? most : size;
    ## gamma(x) is root * others, which may overflow where its reflection is in range.
    const ${t} root = pow(x, 0.5f * x - 0.25f) * exp(-0.5f * x);
    const ${t} rest = exp(${lib.helper("gamma", "stirling_rest", t)}(x));
    const ${t} others = root * rest * ${number(t, math.sqrt(2 * math.pi))};
    if (a > 0) return root * (a < 1 ? others / a : others);
    const ${t} sine = ${lib.helper("gamma", "sine_of_pi", t)}(a, 0);
    return ${number(t, math.pi)} / (sine * (size < 1 ? 1 : size)) / root / others;
</%def>

<%def name="digamma(t)">
<% zero = float(t.dtype.type(ZERO)) %>
    ## From digamma(1 + |a|) for a below 1.
    const ${t} size = fabs(a), x = a < 1 ? size + 1 : a;
    const ${t} distance = a < 1 ? size - ${number(t, zero - 1)} : a - ${number(t, zero)};
    const ${t} gap = distance - ${number(t, ZERO - zero + ZERO_REST)};
    const ${t} curve = ${lib.helper("series", "fitted", t, "digamma")}(1 / x);
    const ${t} value = log1p(gap * ${number(t, 1 / ZERO)}) + gap / x * curve;
    const ${t} turn = a - rint(a), cotangent = cospi(turn) / sinpi(turn);
    return a < 0 ? (turn == 0 ? (${t})NAN : value - ${number(t, math.pi)} * cotangent)
        : a < 1 ? value - 1 / a
        : isinf(a) ? a : value;
</%def>

## log(beta(a, b)) for positive a and b.
<%def name="log_beta(name, t)">
<% rest = lib.helper("gamma", "stirling_rest", t) %>
INLINE ${t} ${name}(${t} a, ${t} b)
{
    const ${t} small = a < b ? a : b, large = a < b ? b : a, ratio = small / large;
    if (isinf(large)) return isfinite(small) ? -INFINITY : NAN;
    const ${t} growth = log1p(ratio), rests = ${rest}(a) + ${rest}(b) - ${rest}(a + b);
    const ${t} log_ratio = ratio < 1e-30f ? log(small) - log(large) : log(ratio);
    ## The last term is large * growth, also where the ratio underflows.
    return rests + ${number(t, math.log(2 * math.pi) / 2)} - 0.5f * log(small)
        + small * log_ratio - (small - 0.5f) * growth - (ratio < 1e-30f ? small : large * growth);
}
</%def>

## Declares `factor` and `logarithm`, where beta(a, b) = factor * exp(logarithm). Reflections make
## the arguments positive.
<%def name="reflected_beta(t)">
<% sine = lib.helper("gamma", "sine_of_pi", t) %>
    ${t} low = a < b ? a : b, high = a < b ? b : a, factor = 1, power = 1;
    const ${t} sum = a + b, pi = ${number(t, math.pi)};
    if (isnan(a) || isnan(b)) return NAN;
    if (low <= 0) {
        const bool is_pole = low == floor(low);
        if (high <= 0 && high == floor(high)) return INFINITY;
        if (is_pole && (high != floor(high) || sum > 0 || isinf(low))) return INFINITY;
        ## The sum's rounding would count for much beside a whole number.
        const ${t} of_sum = ${sine}(sum, (low - sum) + high), of_low = ${sine}(low, 0);
        const ${t} reflected = 1 - low;
        if (high < 0) {
            factor = pi * of_sum / of_low / ${sine}(high, 0) / (1 - sum), power = -1;
            high = 1 - high, low = reflected;
        } else if (sum > 0) {
            factor = pi / of_low / (isinf(high) ? 1 : high), power = -1;
            high = sum, low = reflected;
        } else {
            factor = is_pole ? ${sine}(high, 0.5f) : of_sum / of_low;
            low = 1 - sum;
        }
    }
    ## beta(1, x) is 1 / x, so that the logarithm at (1, 1) is exactly 0.
    const ${t} logarithm = power * (low == 1 ? -log(high) : high == 1 ? -log(low)
        : ${lib.helper("gamma", "log_beta", t)}(low, high));
</%def>

<%def name="beta(t, _)">
    ${reflected_beta(t)}
    const ${t} root = exp(0.5f * logarithm);
    return factor == 0 ? 0 : factor * root * root;
</%def>

<%def name="betaln(t, _)">
    ${reflected_beta(t)}
    return log(fabs(factor)) + logarithm;
</%def>

<%def name="binom(t, _)">
<% sine, beta = lib.helper("gamma", "sine_of_pi", t), lib.op("beta", t, t) %>
    const bool is_whole = a == floor(a);
    if (isnan(a) || isnan(b) || (is_whole && a < 0)) return NAN;
    const ${t} count = is_whole && 2 * b > a ? a - b : b;
    if (b == floor(b) && count < 64) {
        ## For a whole a, each step is a binomial coefficient, which is exact if the dtype holds it.
        ${t} product = count < 0 ? 0 : 1;
        for (int k = 0; k < count; k++) {
            const ${t} next = product * (a - k);
            product = isinf(next) ? product / (k + 1) * (a - k) : next / (k + 1);
        }
        return product;
    }
    ## Outside 0 <= b <= a, reflections keep the fractions that a - b would round away.
    const ${t} over_pi = ${number(t, 1 / math.pi)}, whole = rint(a), nearest = rint(b);
    if (b < 0) return ${sine}(-b, 0) * over_pi * ${beta}(a + 1, -b);
    if (b <= a) return 1 / (a + 1) / ${beta}(1 + (a - b), 1 + b);
    const ${t} turns = (nearest - 2 * floor(0.5f * nearest)) - (whole - 2 * floor(0.5f * whole));
    const ${t} swing = ${sine}(turns, (b - nearest) - (a - whole));
    if (a < -1) return swing / ${sine}(-a, 0) / b / ${beta}(-a, b);
    return swing * over_pi * ${beta}(a + 1, b - a);
</%def>
