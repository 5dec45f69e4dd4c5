## Bodies of the Bessel functions of any real order a at b. All branch.
##
## Debye's expansions serve wherever the order v or the argument x is large, unless J and Y are near
## their turning point v = x. Elsewhere the functions start from two lower orders and take the
## recurrence upwards. Temme's series and continued fraction give the orders from -1/2 to 3/2.
## The helpers take v >= 0 and 0 < x < infinity, and return two real functions as a complex number.
<%namespace file="series.cl.mako" import="number, polynomial"/>
<%namespace file="special.cl.mako" import="atanh_rest"/>
<%!
    from numpy.polynomial import Polynomial

    # From this size of their large parameter on, so many of Debye's terms reach the last bit.
    REACH = {"float": 12, "double": 28}
    TERMS = {"float": 8, "double": 17}
    # The recurrence across the turning point takes about 30 cbrt(x) steps, so it needs a limit.
    MOST_TURNING = {"float": 2**23, "double": 10**8}
    # The Taylor series of 1 / gamma(1 + x).
    RECIPROCAL_GAMMA = (
        1.0, 0.5772156649015329, -0.6558780715202539, -0.04200263503409524, 0.16653861138229148,
        -0.04219773455554433, -0.009621971527876973, 0.0072189432466631, -0.0011651675918590652,
        -0.00021524167411495098, 0.0001280502823881162, -2.013485478078824e-05,
        -1.2504934821426706e-06, 1.133027231981696e-06, -2.056338416977607e-07,
        6.116095104481416e-09, 5.002007644469223e-09, -1.18127457048702e-09, 1.0434267116911005e-10,
        7.782263439905071e-12, -3.696805618642206e-12, 5.100370287454476e-13,
    )

    def pair_of(lib, t):
        return lib.type(numpy.result_type(t.dtype, numpy.complex64))

    def debye_polynomials(count):
        """Debye's U_k(p) / p^k, as coefficients of p^2 (DLMF 10.41.9)."""
        p, u = Polynomial([0, 1]), Polynomial([1])
        for k in range(count):
            yield u.coef[k::2]
            u = p**2 * (1 - p**2) * u.deriv() / 2 + ((1 - 5 * p**2) * u).integ() / 8
%>
## The even and the odd terms of the sum of U_k(p) / (p s)^k. With `sign` -1, each alternates.
<%def name="debye_sums(name, t)">
<% pair = pair_of(lib, t) %>
static ${pair} ${name}(${t} s, ${t} p_squared, ${t} sign)
{
    const ${t} step = sign / s / s;
    ${t} even = 0, odd = 0;
% for k, coefficients in reversed(list(enumerate(debye_polynomials(TERMS[t.word])))):
    <% total = "odd" if k % 2 else "even" %>
    ${total} = ${total} * step + (${polynomial(t, "p_squared", coefficients)});
% endfor
    return make_${pair}(even, odd / s);
}
</%def>

## `amplitude` times sqrt(2 / (pi s)) exp(i (x + pi turns)). Adding to a large x would round it.
<%def name="hankel_wave(name, t)">
<% pair = pair_of(lib, t); times = lib.op("multiply", pair, pair) %>
static ${pair} ${name}(${pair} amplitude, ${t} s, ${t} x, ${t} turns)
{
    const ${t} height = ${number(t, math.sqrt(2 / math.pi))} / sqrt(s);
    const ${pair} turned = ${times}(amplitude, make_${pair}(cospi(turns), sinpi(turns)));
    return ${times}(turned, make_${pair}(height * cos(x), height * sin(x)));
}
</%def>

## J and Y, away from the turning point (DLMF 10.19.3 and 10.19.6).
<%def name="debye_jy(name, t)">
<% pair = pair_of(lib, t) %>
static ${pair} ${name}(${t} v, ${t} x)
{
    const ${t} s = sqrt(fabs(x - v)) * sqrt(0.5f * x + 0.5f * v) * ${number(t, math.sqrt(2))};
    const ${t} p = v / s, sign = x > v ? -1 : 1;
    const ${pair} sums = ${lib.helper("bessel_orders", "debye_sums", t)}(s, sign * p * p, sign);
    ## Near the turning point, the phase and the exponent are small differences, found by a series.
    const bool is_near = p > 3;
    const ${t} square = sign / (p * p), near = 0.5f * s * fabs(square) * ${atanh_rest(t)};
    if (x > v) {
        const ${t} shift = v * (atan(p) - v / (x + s)) * ${number(t, 1 / math.pi)};
        const ${t} turns = is_near ? -0.25f : shift - (0.5f * v - 2 * rint(0.25f * v)) - 0.25f;
        return ${lib.helper("bessel_orders", "hankel_wave", t)}(
            make_${pair}(sums.re, -sums.im), s, is_near ? near : x, turns);
    }
    const ${t} root = exp(0.5f * (is_near ? near : v * log((v + s) / x) - s));
    const ${t} height = ${number(t, 1 / math.sqrt(2 * math.pi))} / sqrt(s);
    return make_${pair}(height * (sums.re + sums.im) / root / root,
                        -2 * height * (sums.re - sums.im) * root * root);
}
</%def>

## J, or I if `sign` is 1, by the power series.
<%def name="ascending(name, t)">
static ${t} ${name}(${t} v, ${t} x, ${t} sign)
{
    const ${t} quarter = 0.25f * sign * x * x;
    ${t} term = 1, total = 1;
    const ${t} negligible = ${number(t, numpy.finfo(t.dtype).eps / 8)};
    for (int k = 1; k < 80 && fabs(term) > total * negligible; k++) {
        term *= quarter / (k * (k + v));
        total += term;
    }
    const ${t} factorial = ${lib.op("gamma", t)}(v < 1 ? v + 1 : v) * (v < 1 ? 1 : v);
    return total * pow(0.5f * x, v) / factorial;
}
</%def>

## K, or Y if `sign` is -1, of the orders mu and mu + 1, for |mu| <= 1/2 and x <= 2.
<%def name="temme_series(name, t)">
<% pair, known = pair_of(lib, t), RECIPROCAL_GAMMA[:12 if t.word == "float" else None] %>
static ${pair} ${name}(${t} mu, ${t} x, ${t} sign)
{
    const ${t} square = mu * mu, angle = ${number(t, math.pi)} * mu;
    const ${t} even = ${polynomial(t, "square", known[::2])};
    const ${t} odd = ${polynomial(t, "square", known[1::2])};
    const ${t} depth = ${number(t, math.log(2))} - log(x), power = pow(0.5f * x, -mu);
    const bool is_whole = fabs(mu) < 1e-20f;
    const ${t} swing = fabs(mu * depth) < 1 ? sinh(mu * depth) : 0.5f * (power - 1 / power);
    const ${t} sine = sin(0.5f * angle), mix = sign > 0 || is_whole ? 0 : 2 * sine * sine / mu;
    ${t} f = (is_whole ? depth : even * swing / mu) - 0.5f * odd * (power + 1 / power);
    f *= is_whole ? 1 : angle / sin(angle);
    ${t} p = 0.5f * power / (even + mu * odd), q = 0.5f / power / (even - mu * odd);
    ${t} weight = 1, lower = f + mix * q, upper = p;
    for (int k = 1; k < ${9 if t.word == "float" else 14}; k++) {
        const ${t} shared = 1 / (k * (k * k - square));
        f = (k * f + p + q) * k * shared;
        p *= k * (k + mu) * shared;
        q *= k * (k - mu) * shared;
        weight *= 0.25f * sign * x * x / k;
        lower += weight * (f + mix * q);
        upper += weight * (p - k * (f + mix * q));
    }
    const ${t} scale = sign > 0 ? 1 : ${number(t, -2 / math.pi)};
    return make_${pair}(scale * lower, scale * upper * 2 / x);
}
</%def>

## Declares `first` and `second`: sqrt(2z / pi) exp(z) K(z) of the order mu, and z times that of the
## order mu + 1. Here z = re + i im, and |z| = x >= 2.
<%def name="temme_fraction(t, re, im, reach)">
<% pair = pair_of(lib, t); times = lib.op("multiply", pair, pair) %>
        ${pair} tail = make_${pair}(0, 0), total = make_${pair}(1, 0);
        for (int k = (int)(${reach // 5 if t.word == "float" else reach} / x) + 12; k > 0; k--) {
            const ${t} re = 2 * (k + ${re}) - tail.re, im = 2 * ${im} - tail.im;
            const ${t} scale = (k - 0.5f - mu) * (k - 0.5f + mu) / (k * (re * re + im * im));
            total = ${times}(total, make_${pair}(scale * re, -scale * im));
            total.re += 1;
            tail = make_${pair}(k * scale * re, -k * scale * im);
        }
        const ${pair} first = ${lib.op("reciprocal", pair)}(total);
        const ${pair} second =
            ${times}(first, make_${pair}(mu + 0.5f + ${re} - tail.re, ${im} - tail.im));
</%def>

<%def name="bessel_jy(name, t)">
<%
    pair, reach = pair_of(lib, t), REACH[t.word]
    debye, wave = (lib.helper("bessel_orders", each, t) for each in ("debye_jy", "hankel_wave"))
%>
static ${pair} ${name}(${t} v, ${t} x)
{
    const ${t} s = sqrt(fabs(x - v)) * sqrt(x + v), p = v / s;
    if (s >= ${reach} * (1 + 3 * p * p)) return ${debye}(v, x);
    if (x > ${MOST_TURNING[t.word]}) return make_${pair}(NAN, NAN);
    const ${t} width = ${number(t, 0.6 * (3 * reach) ** (2 / 3))} * cbrt(x);
    const int steps = (int)(x > 150 ? v - x + width + 2 : rint(v));
    const ${t} mu = v - steps, rate = 2 / x;
    ${pair} lower, upper;
    if (x > 150) {
        lower = ${debye}(mu, x);
        upper = ${debye}(mu + 1, x);
    } else if (x > 2) {
        ${temme_fraction(t, "0", "-x", 300)}
        lower = ${wave}(first, x, x, -0.5f * mu - 0.25f);
        upper = ${wave}(make_${pair}(second.re / x, second.im / x), x, x, -0.5f * mu - 0.25f);
    } else {
        const ${pair} y = ${lib.helper("bessel_orders", "temme_series", t)}(mu, x, -1);
        lower = make_${pair}(0, y.re);
        upper = make_${pair}(0, y.im);
    }
    for (int k = 1; k <= steps; k++) {
        const ${t} factor = (mu + k) * rate;
        const ${t} y = isinf(upper.im) ? upper.im : factor * upper.im - lower.im;
        const ${pair} next = make_${pair}(factor * upper.re - lower.re, y);
        lower = upper;
        upper = next;
    }
    if (x <= 2) {
        lower.re = ${lib.helper("bessel_orders", "ascending", t)}(v, x, -1);
    } else if (v > x) {
        ## The recurrence loses J where it falls. The Wronskian gives it from J(v + 1) / J(v).
        ${t} ratio = 0;
        for (int k = (int)(0.7f * width) + 8; k > 0; k--) ratio = 1 / ((v + k) * rate - ratio);
        const ${t} j = rate * ${number(t, 1 / math.pi)} / (ratio * lower.im - upper.im);
        lower.re = isinf(upper.im) ? 0 : j;
    }
    return lower;
}
</%def>

## I(x) exp((growth - 1) x), or if `kind` is "k", K(x) exp((1 - growth) x). So a `growth` of 1 gives
## the plain function, and 0 the scaled one. Debye's expansions are DLMF 10.41.3 and 10.41.4.
<%def name="bessel_ik(name, t, kind)">
<% pair, is_i = pair_of(lib, t), kind == "i" %>
static ${t} ${name}(${t} v, ${t} x, int growth)
{
    const ${t} s = hypot(v, x);
    if (s >= ${REACH[t.word]}) {
        const ${pair} sums = ${lib.helper("bessel_orders", "debye_sums", t)}(s, v / s * (v / s), 1);
        const ${t} scaled = v * (v / (s + x) - asinh(v / x)), whole = growth * x + scaled;
        ## The exponential would magnify that sum's rounding error.
        const ${t} lost = fabs(whole) < 1000 ? (growth * x - whole) + scaled : 0;
        const ${t} root = exp(${"0.5f" if is_i else "-0.5f"} * whole);
        const ${t} height = sqrt(${number(t, 0.5 / math.pi if is_i else math.pi / 2)} / s);
        <% sign = "+" if is_i else "-" %>
        return height * (sums.re ${sign} sums.im) * (1 ${sign} lost) * root * root;
    }
% if is_i:
    return ${lib.helper("bessel_orders", "ascending", t)}(v, x, 1) * exp((growth - 1) * x);
% else:
    const int steps = (int)rint(v);
    const ${t} mu = v - steps, rate = 2 / x;
    ${t} lower, upper, scale;
    if (x > 1) {
        ${temme_fraction(t, "x", "0", 160)}
        lower = first.re;
        upper = second.re / x;
        scale = sqrt(${number(t, math.pi / 2)} / x) * exp(-growth * x);
    } else {
        const ${pair} both = ${lib.helper("bessel_orders", "temme_series", t)}(mu, x, 1);
        lower = both.re;
        upper = both.im;
        scale = exp((1 - growth) * x);
    }
    for (int k = 1; k <= steps; k++) {
        const ${t} next = (mu + k) * rate * upper + lower;
        lower = upper;
        upper = next;
    }
    return lower * scale;
% endif
}
</%def>

## Declares v and x, which are not negative, and the sine and cosine of pi v, with exact zeros.
<%def name="reflection(t)">
<% sine_of_pi = lib.helper("gamma", "sine_of_pi", t) %>
    const ${t} v = fabs(a), x = fabs(b), turn = fabs(v - 2 * rint(0.5f * v));
    const ${t} sine = ${sine_of_pi}(v, 0), cosine = ${sine_of_pi}(0.5f - turn, 0);
    if (!isfinite(a) || isnan(b) || (b < 0 && sine != 0)) return NAN;
</%def>

<%def name="jv(t, _)">
<% pair = pair_of(lib, t) %>
    ${reflection(t)}
    if (isinf(x)) return NAN;
    const ${t} sign = (a < 0) != (b < 0) ? cosine : 1;
    const bool needs_y = a < 0 && sine != 0;
    if (x == 0) return needs_y ? sine * INFINITY : v == 0 ? 1 : 0;
    if (x <= 2 && !needs_y) return sign * ${lib.helper("bessel_orders", "ascending", t)}(v, x, -1);
    const ${pair} both = ${lib.helper("bessel_orders", "bessel_jy", t)}(v, x);
    return sign * both.re - (needs_y ? sine * both.im : 0);
</%def>

<%def name="yv(t, _)">
<% pair = pair_of(lib, t) %>
    ${reflection(t)}
    if (b < 0 || isinf(x)) return NAN;
    ${pair} both = make_${pair}(0, -INFINITY);
    if (x > 0) both = ${lib.helper("bessel_orders", "bessel_jy", t)}(v, x);
    return a >= 0 ? both.im : sine * both.re + (cosine == 0 ? 0 : cosine * both.im);
</%def>

<%def name="growing(t, is_scaled)">
    ${reflection(t)}
    const bool needs_k = a < 0 && sine != 0;
    const ${t} sign = b < 0 ? cosine : 1;
    if (isinf(x)) return ${"NAN" if is_scaled else "sign * x"};
    if (x == 0) return needs_k ? sine * INFINITY : v == 0 ? 1 : 0;
    const ${t} i = ${lib.helper("bessel_orders", "bessel_ik", t, "i")}(v, x, ${1 - is_scaled});
    if (!needs_k) return sign * i;
    const ${t} k = ${lib.helper("bessel_orders", "bessel_ik", t, "k")}(v, x, ${1 + is_scaled});
    return i + ${number(t, 2 / math.pi)} * sine * k;
</%def>

<%def name="decaying(t, is_scaled)">
    if (!isfinite(a) || !(b >= 0)) return NAN;
    if (b == 0 || isinf(b)) return b == 0 ? INFINITY : 0;
    return ${lib.helper("bessel_orders", "bessel_ik", t, "k")}(fabs(a), b, ${1 - is_scaled});
</%def>

<%def name="iv(t, _)">${growing(t, False)}</%def>
<%def name="ive(t, _)">${growing(t, True)}</%def>
<%def name="kv(t, _)">${decaying(t, False)}</%def>
<%def name="kve(t, _)">${decaying(t, True)}</%def>
