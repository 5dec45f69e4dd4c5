## Bodies of the regularised incomplete gamma and beta functions, and of the distribution functions
## that come from them, on a, b and c. All branch.
##
## Each finds the tail that lies away from the mean, and takes the other as its complement. Small
## and moderate parameters take a series or a continued fraction, and large ones a quadrature, so
## that no argument needs more than a few hundred steps.
<%namespace file="series.cl.mako" import="number"/>
<%!
    MOST_STEPS = 300
    # The quadrature runs until the density has fallen by exp(-REACH / 2). That stays inside the
    # domain for parameters from LARGE on.
    LARGE = {"float": 80, "double": 200}
    REACH = {"float": 56, "double": 130}
    NODES = {"float": 16, "double": 32}
%>
<%def name="negligible(t, term, total)" filter="trim">
fabs(${term}) <= fabs(${total}) * ${number(t, numpy.finfo(t.dtype).eps / 8)}
</%def>

## Adds to `fraction` the continued fraction whose m-th level is numerator / denominator, by Steed's
## method. The caller's body declares those two.
<%def name="continued(t)">
        ${t} reciprocal = 0, change = 0;
        for (int m = 1; m < ${MOST_STEPS}; m++) {
            ${caller.body()}
            const ${t} carried = numerator * reciprocal;
            reciprocal = 1 / (denominator + carried);
            change = (m == 1 ? numerator : -carried * change) * reciprocal;
            fraction += change;
            if (${negligible(t, "change", "fraction")}) break;
        }
</%def>

## The integral over s > 0 of (1 - ps)^(a - 1) (1 + qs)^(b - 1), with `slope` for ap - bq, by Gauss
## and Legendre's rule. With b = q = 0, any other slope gives the gamma density's exponential.
<%def name="tail_integral(name, t, has_b)">
<%
    nodes, weights = numpy.polynomial.legendre.leggauss(NODES[t.word])
    excess = lib.helper("special", "log1p_excess", t)
%>
constant ${t} ${name}_rule[][2] = {
% for node, weight in zip(nodes, weights):
    {${number(t, (1 + node) / 2)}, ${number(t, weight / 2)}},
% endfor
};
static ${t} ${name}(${t} slope, ${t} a, ${t} p${f", {t} b, {t} q" * has_b})
{
    const ${t} bend = sqrt(a * p * p${" + b * q * q" * has_b}), reach = ${REACH[t.word]};
    const ${t} length = reach / (hypot(slope, bend * sqrt(reach)) + slope);
    ${t} sum = 0;
    #pragma unroll 1
    for (int k = 0; k < ${len(nodes)}; k++) {
        const ${t} s = length * ${name}_rule[k][0];
        const ${t} exponent = a * ${excess}(-p * s)${f" + b * {excess}(q * s)" * has_b} - slope * s;
        sum += ${name}_rule[k][1] * exp(exponent) / ((1 - p * s)${" * (1 + q * s)" * has_b});
    }
    return sum * length;
}
</%def>

## For a < 1/2, where the lower tail may be all but 1, its logarithm gives both tails. The lower is
## exp(leading) times 1 + a sum(term_k / (a + k)), in which each term is `ratio` times the last.
<%def name="near_pole(t, leading, ratio)">
        ${t} term = 1, sum = 0;
        for (int k = 1; k < ${MOST_STEPS}; k++) {
            term *= ${ratio} / k;
            sum += term / (a + k);
            if (${negligible(t, "term", "sum")}) break;
        }
        const ${t} logarithm = ${leading} + log1p(a * sum);
        return is_upper ? -expm1(logarithm) : exp(logarithm);
</%def>

<%def name="gamma_tail(name, t)">
<% rising = lib.helper("gamma", "log_rising", t) %>
static ${t} ${name}(${t} a, ${t} x, bool is_upper)
{
    if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || isinf(a)))) return NAN;
    if (a == 0 || isinf(x)) return !is_upper;
    if (x == 0 || isinf(a)) return is_upper;
    if (a < 0.5f && x <= 1) {
        ${near_pole(t, f"a * log(x) - {rising}(1, a, 1)", "-x")}
    }
    ## x^a exp(-x) / gamma(a)
    const ${t} exponent = ${lib.helper("special", "deviance", t)}(a, x, a - x)
        + ${lib.helper("gamma", "stirling_rest", t)}(a);
    const ${t} root = exp(-0.5f * exponent), scale = sqrt(a * ${number(t, 0.5 / math.pi)});
    const bool finds_upper = x > max(a, (${t})1);
    ${t} ratio = 0;
    if (root == 0) {
    } else if (a >= ${LARGE[t.word]}) {
        ratio = ${lib.helper("incomplete", "tail_integral", t, False)}(
            fabs(a - x), a, finds_upper ? -1 : 1);
    } else if (finds_upper) {
        ## Legendre's fraction
        ${t} fraction = x - a + 1;
        <%self:continued t="${t}">
            const ${t} numerator = m * (a - m), denominator = x - a + (2 * m + 1);
        </%self:continued>
        ratio = 1 / fraction;
    } else {
        ${t} term = ratio = 1 / a;
        for (int k = 1; k < ${MOST_STEPS} && !(${negligible(t, "term", "ratio")}); k++)
            ratio += term *= x / (a + k);
    }
    const ${t} tail = scale * ratio * root * root;
    return finds_upper == is_upper ? tail : 1 - tail;
}
</%def>

## For finite a, b > 0. The caller knows y = 1 - x and gap = ay - bx best.
<%def name="beta_tail(name, t)">
<%
    rising, rest = (lib.helper("gamma", each, t) for each in ("log_rising", "stirling_rest"))
    deviance = lib.helper("special", "deviance", t)
%>
static ${t} ${name}(${t} a, ${t} b, ${t} x, ${t} y, ${t} gap, bool is_upper)
{
    if (x == 0 || y == 0) return (x == 0) == is_upper;
    if (gap < x - y) {
        const ${t} old_a = a, old_x = x;
        a = b, b = old_a, x = y, y = old_x, gap = -gap, is_upper = !is_upper;
    }
    if (a < 0.5f) {
        ${near_pole(t, f"{rising}(b, a, x) - {rising}(1, a, 1)", "(k - b) * x")}
    }
    ## x^a y^b / beta(a, b)
    const ${t} n = a + b, rests = ${rest}(a) + ${rest}(b) - ${rest}(n);
    const ${t} exponent = ${deviance}(a, n * x, gap) + ${deviance}(b, n * y, -gap) + rests;
    const ${t} root = exp(-0.5f * exponent);
    const ${t} scale = sqrt(min(a, b) * (max(a, b) / n) * ${number(t, 0.5 / math.pi)});
    ${t} ratio = 0;
    if (root == 0) {
    } else if (min(a, b) >= ${LARGE[t.word]}) {
        ratio = ${lib.helper("incomplete", "tail_integral", t, True)}(gap, a, y, b, x);
    } else {
        ## The even part of Gauss's fraction, in terms of the gap, so that nothing cancels near
        ## x = 1 (DiDonato and Morris, "Significant digit computation of the incomplete beta
        ## function ratios", 1992).
        ${t} above = 1 / (a + 1), fraction = a * above * (gap + 1);
        <%self:continued t="${t}">
            const ${t} below = above, shared = m * ((b - m) * x);
            above = 1 / (a + (2 * m + 1));
            const ${t} numerator = (a + (m - 1)) * below * ((n + (m - 1)) * x * below) * shared;
            const ${t} denominator = m + shared * below + (a + m) * above * (gap + 1 + m * (1 + y));
        </%self:continued>
        ratio = 1 / fraction;
    }
    const ${t} tail = scale * ratio * root * root;
    return is_upper ? 1 - tail : tail;
}
</%def>

<%def name="of_gamma(t, scale, is_upper)">
    return ${lib.helper("incomplete", "gamma_tail", t)}(${scale} * a, ${scale} * b, ${is_upper});
</%def>

<%def name="of_beta(t, is_upper)">
<% error_of = lib.helper("compensated", "product_error", t) %>
    if (!(a >= 0 && b >= 0 && c >= 0 && c <= 1) || (a == b && (a == 0 || isinf(a)))) return NAN;
    if (c > 0 && c < 1 && (a == 0 || isinf(b))) return !${is_upper};
    if (c > 0 && c < 1 && (b == 0 || isinf(a))) return ${is_upper};
    ## Large parameters would magnify the rounding of y and of the products.
    const ${t} y = 1 - c, lost = ${error_of}(a, y) - ${error_of}(b, c) + a * ((1 - y) - c);
    const ${t} gap = (a * y - b * c) + lost;
    return ${lib.helper("incomplete", "beta_tail", t)}(a, b, c, y, gap, ${is_upper});
</%def>

<%def name="of_variance_ratio(t, is_upper)">
    if (!(a > 0 && b > 0 && c >= 0)) return NAN;
    if (isinf(c)) return !${is_upper};
    if (isinf(a) || isinf(b)) return NAN;
    if (c == 0) return ${is_upper};
    const ${t} odds = a / b * c, y = 1 / (1 + odds), x = isinf(odds) ? 1 : odds * y;
    const ${t} gap = 0.5f * a * y * (1 - c);
    return ${lib.helper("incomplete", "beta_tail", t)}(0.5f * a, 0.5f * b, x, y, gap, ${is_upper});
</%def>

<%def name="gammainc(t, _)">${of_gamma(t, "1", "false")}</%def>
<%def name="gammaincc(t, _)">${of_gamma(t, "1", "true")}</%def>
<%def name="chdtr(t, _)">${of_gamma(t, "0.5f", "false")}</%def>
<%def name="chdtrc(t, _)">${of_gamma(t, "0.5f", "true")}</%def>
<%def name="betainc(t, *_)">${of_beta(t, "false")}</%def>
<%def name="betaincc(t, *_)">${of_beta(t, "true")}</%def>
<%def name="fdtr(t, *_)">${of_variance_ratio(t, "false")}</%def>
<%def name="fdtrc(t, *_)">${of_variance_ratio(t, "true")}</%def>

<%def name="stdtr(t, _)">
    if (!(a > 0) || isnan(b)) return NAN;
    if (isinf(a)) return ${lib.op("ndtr", t)}(b);
    ## Far out, where the square could overflow, the tail falls as a power.
    const ${t} root = sqrt(a), far = root * 0x1p40f, size = min(fabs(b), far);
    const ${t} odds = (size / root) * (size / root), x = 1 / (1 + odds), y = odds * x;
    const ${t} gap = 0.5f * x * (size - 1) * (size + 1);
    ${t} tail = ${lib.helper("incomplete", "beta_tail", t)}(0.5f * a, 0.5f, x, y, gap, false);
    tail *= fabs(b) > far ? 0.5f * pow(far / fabs(b), a) : 0.5f;
    return b < 0 ? tail : 1 - tail;
</%def>
