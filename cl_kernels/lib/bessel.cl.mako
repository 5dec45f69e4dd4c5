## Bodies of the Bessel functions of orders 0 and 1 on a. All take vectors too.
##
## Near zero they are their power series, and further out the curves of series.cl.mako.
<%namespace file="series.cl.mako" import="number, polynomial"/>
<%!
    import itertools
    def terms(t, order, edge):
        """Of the series in x^2 / 4 of the first kind, as far as they count up to x = `edge`."""
        least = numpy.finfo(t.dtype).eps / 8
        for k in itertools.count():
            term = 1 / (math.factorial(k) * math.factorial(k + order))
            if term * (edge / 2) ** (2 * k) < least:
                return
            yield term

    def digamma(n):
        return math.fsum([-numpy.euler_gamma, *(1 / k for k in range(1, n))])
%>
## Declares `first`: I(x), or J(x) if `sign` is "-".
<%def name="first_kind(t, order, sign, edge)">
    const ${t} quarter = ${sign}0.25f * x * x, power = ${"0.5f * x" if order else "1"};
    const ${t} first = power * (${polynomial(t, "quarter", list(terms(t, order, edge)))});
</%def>

## Declares `second`: what K(x), or Y(x) if `sign` is "-", has beside any pole.
<%def name="second_kind(t, order, sign, edge)">
<%
    series = [
        term * (digamma(k + 1) + digamma(k + 1 + order)) / 2
        for k, term in enumerate(terms(t, order, edge))
    ]
%>
    ${first_kind(t, order, sign, edge)}
    const ${t} second = log(0.5f * x) * first - power * (${polynomial(t, "quarter", series)});
</%def>

<%def name="growing(t, order, is_scaled)">
    const ${t} x = fabs(a);
    ${first_kind(t, order, "", 8)}
    const ${t} far = ${lib.helper("series", "fitted", t, f"i{order}")}(8 / x) / sqrt(x);
% if is_scaled:
    const ${t} size = x > 8 ? far : first * exp(-x);
% else:
    ## exp(x) would overflow before the result does.
    const ${t} root = exp(0.5f * x), size = x > 8 ? far * root * root : first;
% endif
    return ${"copysign(size, a)" if order else "size"};
</%def>

<%def name="decaying(t, order, is_scaled)">
    const ${t} x = a, w = 1 / sqrt(x);
    ${second_kind(t, order, "", 1)}
    const ${t} near = x == 0 ? (${t})INFINITY : ${"1 / x + second" if order else "-second"};
    const ${t} far = ${lib.helper("series", "fitted", t, f"k{order}")}(w) * w;
    return x > 1 ? ${"far : near * exp(x)" if is_scaled else "far * exp(-x) : near"};
</%def>

## Declares `j` and `y` for x > 3. Taking pi / 4 from a large x would lose the phase.
<%def name="waves(t, order)">
    const ${t} sine = ${lib.op("sin", t)}(x), cosine = ${lib.op("cos", t)}(x);
    const ${t} along = ${"sine - cosine" if order else "sine + cosine"};
    const ${t} across = ${"-sine - cosine" if order else "sine - cosine"};
    const ${t} p = ${lib.helper("series", "fitted", t, f"p{order}")}(3 / x);
    const ${t} q = ${lib.helper("series", "fitted", t, f"q{order}")}(3 / x) / x;
    const ${t} j = (p * along - q * across) / sqrt(x), y = (p * across + q * along) / sqrt(x);
</%def>

<%def name="regular_wave(t, order)">
    const ${t} x = fabs(a);
    ${first_kind(t, order, "-", 3)}
    ${waves(t, order)}
    return (x > 3 ? j : first)${f" * copysign(({t})1, a)" * order};
</%def>

<%def name="singular_wave(t, order)">
    const ${t} x = a;
    ${second_kind(t, order, "-", 3)}
    ${waves(t, order)}
    const ${t} near = (second${" - 1 / x" * order}) * ${number(t, 2 / math.pi)};
    return x > 3 ? y : x == 0 ? (${t})(-INFINITY) : near;
</%def>

<%def name="i0(t)">${growing(t, 0, False)}</%def>
<%def name="i1(t)">${growing(t, 1, False)}</%def>
<%def name="i0e(t)">${growing(t, 0, True)}</%def>
<%def name="i1e(t)">${growing(t, 1, True)}</%def>
<%def name="k0(t)">${decaying(t, 0, False)}</%def>
<%def name="k1(t)">${decaying(t, 1, False)}</%def>
<%def name="k0e(t)">${decaying(t, 0, True)}</%def>
<%def name="k1e(t)">${decaying(t, 1, True)}</%def>
<%def name="j0(t)">${regular_wave(t, 0)}</%def>
<%def name="j1(t)">${regular_wave(t, 1)}</%def>
<%def name="y0(t)">${singular_wave(t, 0)}</%def>
<%def name="y1(t)">${singular_wave(t, 1)}</%def>
