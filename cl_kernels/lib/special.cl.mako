## Bodies of the special functions on a and b. Those without branches take vectors too.
<%namespace file="series.cl.mako" import="number, polynomial"/>
<%!
    # 1 / sqrt(2) is the first of these plus the second.
    ROOT_HALF, ROOT_HALF_REST = math.sqrt(0.5), -4.833646656726457e-17
%>
<%def name="erf(t)">return erf(a);</%def>

<%def name="erfc(t)">
% if lib.quirks.loose_erfc_tail and t.word == "float":
    const ${t} lost = ${lib.helper("compensated", "product_error", t)}(a, a);
    const ${t} tail = ${lib.op("erfcx", t)}(a) * exp(-a * a) * (1 - lost);
    return a > 6 && a < 10 ? tail : erfc(a);
% else:
    return erfc(a);
% endif
</%def>

## Mesa's lgamma underflows just below zero.
<%def name="gammaln(t)">return isinf(a) ? a : fabs(a) < 1e-17f ? -log(fabs(a)) : lgamma(a);</%def>

<%def name="erfcx(t)">
    ## The exponential would magnify the square's rounding error.
    const ${t} square = a * a, lost = ${lib.helper("compensated", "product_error", t)}(a, a);
    const ${t} near = exp(square) * erfc(a) * (1 + (square < 1000 ? lost : (${t})0));
    ## From here on, nine terms of the asymptotic series are exact to the last bit.
    const ${t} small = 1 / square;
    <%
        series = [
            math.prod(range(1, 2 * n, 2)) * (-0.5) ** n / math.sqrt(math.pi) for n in range(9)
        ]
    %>
    const ${t} far = (${polynomial(t, "small", series)}) / a;
    return a > ${6 if t.word == "float" else 20} ? far : near;
</%def>

<%def name="ndtr(t)">
    <%
        rounded = float(numpy.dtype(t.dtype).type(ROOT_HALF))
        rest = ROOT_HALF - rounded + ROOT_HALF_REST
        error_of = lib.helper("compensated", "product_error", t)
    %>
    ## In the tail, erfc would magnify the rounding error of z by 2 z^2.
    const ${t} z = -a * ${number(t, rounded)};
    const ${t} lost = ${error_of}(-a, ${number(t, rounded)}) - a * ${number(t, rest)};
    return ${lib.op("erfc", t)}(z) * (0.5f - (z > 1 && z < 30 ? z * lost : (${t})0));
</%def>

<%def name="log_ndtr(t)">
    const ${t} scaled = ${lib.op("erfcx", t)}(-a * ${number(t, ROOT_HALF)});
    const ${t} tail = log(0.5f * scaled) - 0.5f * a * a;
    return a < -1 ? tail : log1p(-${lib.op("ndtr", t)}(-a));
</%def>

## Halley's method triples the digits. Both starts have over three.
<%def name="refinements(t)" filter="trim">
    #pragma unroll
    for (int step = 0; step < ${1 if t.word == "float" else 2}; step++)
</%def>

## erfinv for |a| <= 1/2, from the start of its series.
<%def name="central_inverse(name, t)">
static ${t} ${name}(${t} a)
{
    const ${t} half_root_pi = ${number(t, math.sqrt(math.pi) / 2)};
    const ${t} w = a * half_root_pi, square = w * w;
    ${t} z = w * (${polynomial(t, "square", [1, 1 / 3, 7 / 30, 127 / 630])});
    ${refinements(t)} {
        const ${t} newton = (erf(z) - a) * half_root_pi * exp(z * z);
        z -= newton / (1 + z * newton);
    }
    return copysign(z, a);
}
</%def>

## erfcinv for a <= 1/2, by solving for the logarithm. The start is Hastings' (Abramowitz and
## Stegun, 26.2.23).
<%def name="tail_inverse(name, t)">
static ${t} ${name}(${t} a)
{
    if (a == 0) return INFINITY;
    const ${t} logarithm = log(a), s = sqrt(${number(t, math.log(4))} - 2 * logarithm);
    const ${t} numerator = ${polynomial(t, "s", [2.515517, 0.802853, 0.010328])};
    const ${t} denominator = ${polynomial(t, "s", [1, 1.432788, 0.189269, 0.001308])};
    ${t} z = (s - numerator / denominator) * ${number(t, ROOT_HALF)};
    ${refinements(t)} {
        const ${t} scaled = ${lib.op("erfcx", t)}(z);
        const ${t} slope = ${number(t, 2 / math.sqrt(math.pi))} / scaled;
        const ${t} newton = (log(scaled) - (z * z + logarithm)) / slope;
        z += newton / (1 + newton * (0.5f * slope - z));
    }
    return z;
}
</%def>

<%def name="erfinv(t)">
    if (fabs(a) <= 0.5f) return ${lib.helper("special", "central_inverse", t)}(a);
    return copysign(${lib.helper("special", "tail_inverse", t)}(1 - fabs(a)), a);
</%def>

<%def name="erfcinv(t)">
    if (fabs(1 - a) < 0.5f) return ${lib.helper("special", "central_inverse", t)}(1 - a);
    return copysign(${lib.helper("special", "tail_inverse", t)}(a < 1 ? a : 2 - a), 1 - a);
</%def>

<%def name="ndtri(t)">
    return a == 0.5f ? 0 : ${lib.op("erfcinv", t)}(2 * a) * ${number(t, -math.sqrt(2))};
</%def>

<%def name="expit(t)">
    const ${t} small = exp(-fabs(a));
    return (a < 0 ? small : (${t})1) / (1 + small);
</%def>

<%def name="log_expit(t)">return (a < 0 ? a : (${t})0) - log1p(exp(-fabs(a)));</%def>

## Near a half, the odds are near one.
<%def name="logit(t)">return a < 0.25f ? log(a / (1 - a)) : log1p((2 * a - 1) / (1 - a));</%def>

<%def name="times_logarithm(t, logarithm)">
    const ${t} product = ${lib.op("multiply", t, t)}(a, ${lib.op(logarithm, t)}(b));
% if t.kind == "c":
    return a.re == 0 && a.im == 0 && !isnan(b.re) && !isnan(b.im) ? make_${t}(0, 0) : product;
% else:
    return a == 0 && !isnan(b) ? (${t})0 : product;
% endif
</%def>

<%def name="xlogy(t, _)">${times_logarithm(t, "log")}</%def>
<%def name="xlog1py(t, _)">${times_logarithm(t, "log1p")}</%def>
<%def name="entr(t)">return a < 0 ? (${t})(-INFINITY) : a == 0 ? (${t})0 : -a * log(a);</%def>

<%def name="rel_entr(t, _)">
    const ${t} ratio = a / b, least = ${"FLT_MIN" if t.word == "float" else "DBL_MIN"};
    const ${t} logarithm = ratio > 0.5f && ratio < 2 ? log1p((a - b) / b)
        : ratio >= least && !isinf(ratio) ? log(ratio)
        : log(a) - log(b);
    const ${t} edge = isnan(a) || isnan(b) ? (${t})NAN
        : a == 0 && b >= 0 ? (${t})0
        : (${t})INFINITY;
    return a > 0 && b > 0 ? a * logarithm : edge;
</%def>

## (2 atanh(s) - 2s) / s^3 for |s| <= 1/3, from `square`, which is s^2.
<%def name="atanh_rest(t)" filter="trim">
(${polynomial(t, "square", [2 / (2 * k + 3) for k in range(7 if t.word == "float" else 16)])})
</%def>

## log1p(u) - u, without the cancellation. It is 2 atanh(s) - u, where u - 2s = su.
<%def name="log1p_excess(name, t)">
INLINE ${t} ${name}(${t} u)
{
    const ${t} s = u / (2 + u), square = s * s;
    return u < -0.5f || u > 1 ? log1p(u) - u : s * (square * ${atanh_rest(t)} - u);
}
</%def>

## a log(a / b) - gap, for positive a and b. The caller knows gap = a - b best.
<%def name="deviance(name, t)">
INLINE ${t} ${name}(${t} a, ${t} b, ${t} gap)
{
    const ${t} s = 0.5f * gap / (0.5f * a + 0.5f * b), square = s * s;
    const ${t} near = s * (gap + a * square * ${atanh_rest(t)});
% if t.lanes == 1:
    if (square < 0.111f) return near;
% endif
    const ${t} ratio = a / b, least = ${"FLT_MIN" if t.word == "float" else "DBL_MIN"};
    const ${t} far = a * (ratio >= least && !isinf(ratio) ? log(ratio) : log(a) - log(b)) - gap;
    return square < 0.111f ? near : far;
}
</%def>

<%def name="kl_div(t, _)">
    const ${t} edge = isnan(a) || isnan(b) ? (${t})NAN : a == 0 && b >= 0 ? b : (${t})INFINITY;
    return a > 0 && b > 0 ? ${lib.helper("special", "deviance", t)}(a, b, a - b) : edge;
</%def>
