## Bodies of the zeta functions on a and b. All branch.
<%namespace file="series.cl.mako" import="number"/>
<%!
    from fractions import Fraction

    def bernoulli_terms(count):
        """B(2k) / (2k)! for k from 1 to `count`."""
        terms = [Fraction(1)]
        for n in range(1, 2 * count + 1):
            terms.append(-sum(term / math.factorial(n + 1 - k) for k, term in enumerate(terms)))
        return terms[2::2]
%>
## The sum of (q + k)^-x over k >= 0, for q > 0, by Euler and Maclaurin's formula. The caller knows
## `excess`, which is x - 1, best.
<%def name="power_sum(name, t)">
<% is_single = t.word == "float" %>
static ${t} ${name}(${t} x, ${t} excess, ${t} q)
{
    ## The formula needs a start that is large beside x. For a large x, the terms die out before.
    const ${t} start = ${"4 + 0.7f * x" if is_single else "9 + 0.9f * x"};
    ${t} total = 0, w = q;
    for (int k = 0; k < 100; k++) {
        ## The power would magnify the rounding error of q + k by x.
        w = q + k;
        const ${t} lost = q > k ? k - (w - q) : q - (w - k), power = pow(w, -x);
        if (w >= start) break;
        total += power * (1 - (isinf(x) ? 0 : x * lost / w));
        if (power <= total * ${number(t, numpy.finfo(t.dtype).eps / 16)}) return total;
    }
    const ${t} step = 1 / w / w;
    ${t} rest = 0;
% for k, term in reversed(list(enumerate(bernoulli_terms(5 if is_single else 11)))):
    rest = ${number(t, term)} + rest * ((x + ${2 * k + 1}) * step * (x + ${2 * k + 2}));
% endfor
    return total + pow(w, -excess) * (1 / excess + (0.5f + rest * x / w) / w);
}
</%def>

<%def name="hurwitz_zeta(t, _)">
<% total = lib.helper("zeta", "power_sum", t) %>
    if (!(a > 1) || isnan(b)) return a == 1 ? INFINITY : NAN;
    if (b > 0) return isinf(b) ? 0 : ${total}(a, a - 1, b);
    if (b == floor(b)) return INFINITY;
    if (a != floor(a)) return NAN;
    ## The terms below zero are a difference of two more such sums.
    const ${t} sign = 0.5f * a == floor(0.5f * a) ? 1 : -1;
    const ${t} both = ${total}(a, a - 1, b - floor(b)) + sign * ${total}(a, a - 1, ceil(b) - b);
    return both - sign * ${total}(a, a - 1, 1 - b);
</%def>

<%def name="riemann_zeta(t)">
<% total = lib.helper("zeta", "power_sum", t) %>
    if (!isfinite(a)) return a > 0 ? 1 : NAN;
    if (fabs(a) < 1e-18f) return -0.5f;
    if (a > 0) return ${total}(a, a - 1, 1);
    ## Riemann's reflection, with Stirling's formula for gamma(1 - a).
    const ${t} y = -a, sine = ${lib.helper("gamma", "sine_of_pi", t)}(0.5f * a, 0);
    if (sine == 0) return 0;
    const ${t} root = pow(y * ${number(t, 1 / (2 * math.pi * math.e))}, 0.5f * y);
    const ${t} rest = exp(${lib.helper("gamma", "stirling_rest", t)}(y));
    return sine * ${total}(1 + y, y, 1) * sqrt(y * ${number(t, 2 / math.pi)}) * rest * root * root;
</%def>
