## Bodies of the orthogonal polynomials of degree a, by their recurrences. The last operand is the
## point, and any others are parameters. special/_composed.py has checked that the degree is
## whole and within its limit, which bounds the loops.
<%namespace file="series.cl.mako" import="number"/>
## Returns the polynomial of degree a. `step` gives that of degree k + 1 from `now` and `before`.
<%def name="recurrence(t, first, step)">
    if (a <= 0) return a == 0 ? 1 : 0;
    ${t} before = 1, now = ${first};
    for (${t} k = 1; k < a; k += 1) {
        const ${t} next = ${step};
        before = now;
        now = next;
    }
    return now;
</%def>

<%def name="chebyshev(t, _)">${recurrence(t, "b", "2 * b * now - before")}</%def>
<%def name="hermite(t, *_)">${recurrence(t, "b * c", "b * (c * now - k * before)")}</%def>

## The recurrence of the differences, which keeps a small point from being rounded away.
<%def name="laguerre(t, *_)">
    ${t} now = a < 0 ? 0 : 1, change = now;
    for (${t} k = 0; k < a; k += 1) {
        change = ((k + b) * change - c * now) / (k + 1);
        now = k == 0 ? (1 + b) - c : now + change;
    }
    return now;
</%def>

<%def name="gegenbauer(t, *_)">
    ${recurrence(t, "2 * b * c", "(2 * (k + b) * c * now - (k - 1 + 2 * b) * before) / (k + 1)")}
</%def>

<%def name="jacobi(t, *_)">
<%
    s = "(2 * k + (b + c))"
    step = (
        f"(({s} + 1) * ({s} * ({s} + 2) * d + (b - c) * (b + c)) * now"
        f" - 2 * (k + b) * (k + c) * ({s} + 2) * before) / (2 * (k + 1) * (k + 1 + b + c) * {s})"
    )
%>
    ${recurrence(t, "0.5f * ((b - c) + (b + c + 2) * d)", step)}
</%def>

## The spherical harmonic of degree a and order b, at the polar angle c and an azimuth of zero.
<%def name="spherical_legendre(t, *_)">
    const ${t} m = fabs(b), sine = fabs(sin(c)), cosine = cos(c);
    if (m > a) return 0;
    ## The value is now * 2^exponent, because sine^m may underflow long before the result does.
    ${t} before = 0, now = ${number(t, 0.5 / math.sqrt(math.pi))}, last = 0;
    int exponent = 0;
    for (${t} k = 1; k <= a; k += 1) {
        if (k <= m) {
            now *= (b < 0 ? sine : -sine) * sqrt(1 + 0.5f / k);
        } else {
            const ${t} link = sqrt((k - m) * (k + m) / (4 * k * k - 1));
            const ${t} next = (cosine * now - last * before) / link;
            before = now;
            now = next;
            last = link;
        }
        const int shift = fabs(now) > 0x1p30f ? -30 : k <= m && fabs(now) < 0x1p-30f ? 30 : 0;
        if (shift) {
            now = ldexp(now, shift);
            before = ldexp(before, shift);
            exponent -= shift;
        }
    }
    return ldexp(now, exponent);
</%def>
