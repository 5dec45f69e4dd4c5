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

## erfinv(a), given also `rest`, which is 1 - |a| with all its digits. It takes the three rational
## functions of Wichura's algorithm AS 241 for the normal quantile.
<%def name="inverse_error(name, t)">
<%
    tables = (
        [3.3871328727963665, 133.14166789178438, 1971.5909503065513, 13731.69376550946,
         45921.95393154987, 67265.7709270087, 33430.57558358813, 2509.0809287301227],
        [1, 42.31333070160091, 687.1870074920579, 5394.196021424751, 21213.794301586597,
         39307.89580009271, 28729.085735721943, 5226.495278852854],
        [1.4234371107496835, 4.630337846156546, 5.769497221460691, 3.6478483247632045,
         1.2704582524523684, 0.2417807251774506, 0.022723844989269184, 0.0007745450142783414],
        [1, 2.053191626637759, 1.6763848301838038, 0.6897673349851, 0.14810397642748008,
         0.015198666563616457, 0.0005475938084995345, 1.0507500716444169e-09],
        [6.657904643501103, 5.463784911164114, 1.7848265399172913, 0.29656057182850487,
         0.026532189526576124, 0.0012426609473880784, 2.7115555687434876e-05,
         2.0103343992922881e-07],
        [1, 0.599832206555888, 0.1369298809227358, 0.014875361290850615, 0.0007868691311456133,
         1.8463183175100548e-05, 1.421511758316446e-07, 2.0442631033899397e-15],
    )
%>
<%def name="ratio(n, scale)" filter="trim">
(${polynomial(t, "r", [x * scale for x in tables[2 * n]])})
    / (${polynomial(t, "r", tables[2 * n + 1])})
</%def>
static ${t} ${name}(${t} a, ${t} rest)
{
    ${t} r = ${number(t, 0.180625)} - 0.25f * a * a;
    if (r >= 0) return a * (${ratio(0, ROOT_HALF / 2)});
    if (rest == 0) return copysign((${t})INFINITY, a);
    const ${t} depth = sqrt(${number(t, math.log(2))} - log(rest));
    r = depth - (depth <= 5 ? ${number(t, 1.6)} : 5);
    return copysign(depth <= 5 ? ${ratio(1, ROOT_HALF)} : ${ratio(2, ROOT_HALF)}, a);
}
</%def>

<%def name="erfinv(t)">return ${lib.helper("special", "inverse_error", t)}(a, 1 - fabs(a));</%def>

<%def name="erfcinv(t)">
    return ${lib.helper("special", "inverse_error", t)}(1 - a, a < 1 ? a : 2 - a);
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
    if (${"all" * (t.lanes > 1)}(square < 0.111f)) return near;
    const ${t} ratio = a / b, least = ${"FLT_MIN" if t.word == "float" else "DBL_MIN"};
    const ${t} far = a * (ratio >= least && !isinf(ratio) ? log(ratio) : log(a) - log(b)) - gap;
    return square < 0.111f ? near : far;
}
</%def>

<%def name="kl_div(t, _)">
    const ${t} edge = isnan(a) || isnan(b) ? (${t})NAN : a == 0 && b >= 0 ? b : (${t})INFINITY;
    return a > 0 && b > 0 ? ${lib.helper("special", "deviance", t)}(a, b, a - b) : edge;
</%def>
