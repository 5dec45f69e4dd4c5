## Finds the real roots of piecewise polynomials, with one work item for each piece of each of them.
##
## `coefficients` is (degree + 1, pieces, width) with the highest power first, and `breakpoints` has
## pieces + 1. `out` is (width, pieces, degree + 2), and gets each piece's roots in the direction of
## the breakpoints and then infinities. A piece that is zero throughout gives its start and a NaN.
## All are contiguous.
##
## A polynomial is monotonic between the roots of its derivative. So the roots of each derivative,
## from the highest down, are found by bisection between those of the one before.
##
##   degree, dtype, group_size
<%namespace file="/lib/series.cl.mako" import="number"/>
<%
    t, limits = lib.type(dtype), numpy.finfo(dtype)
%>
## The polynomial of `count` coefficients. With `snaps` it is 0 if rounding could explain its value.
static ${t} value_at(const ${t} *c, int count, ${t} x, bool snaps)
{
    ${t} value = 0, size = 0;
    for (int n = 0; n < count; n++) {
        value = value * x + c[n];
        size = size * fabs(x) + fabs(c[n]);
    }
    return snaps && fabs(value) < size * count * ${number(t, limits.eps)} ? 0 : value;
}

static ${t} bisected(const ${t} *c, int count, ${t} low, ${t} high)
{
    const bool rises = value_at(c, count, low, false) < 0;
    for (int step = 0; step < ${2 * limits.maxexp + limits.nmant}; step++) {
        const ${t} middle = 0.5f * low + 0.5f * high, value = value_at(c, count, middle, false);
        if (value == 0 || middle <= low || middle >= high) return middle;
        if ((value < 0) == rises) low = middle;
        else high = middle;
    }
    return low;
}

KERNEL(${group_size}) roots(
    ${memory.parameter("out", "")}, ${memory.parameter("coefficients")},
    ${memory.parameter("breakpoints")}, index_t pieces, index_t width, int extrapolates, int jumps)
{
    ${memory.pointers(out=t, coefficients=t, breakpoints=t)}
    const index_t item = get_global_id(0), piece = item % pieces, column = item / pieces;
    if (column >= width) return;
    out += item * ${degree + 2};
    coefficients += piece * width + column;
    const ${t} start = breakpoints[piece], stop = breakpoints[piece + 1];
    const ${t} direction = breakpoints[pieces] < breakpoints[0] ? -1 : 1;
    ${t} c[${degree + 1}], derived[${degree + 1}], marks[${degree + 2}];
    int written = 0;
    for (int n = 0; n < ${degree + 2}; n++) out[n] = INFINITY;
    if (jumps && piece > 0) {
        for (int n = 0; n <= ${degree}; n++) c[n] = coefficients[n * pieces * width - width];
        const ${t} before = value_at(c, ${degree + 1}, start - breakpoints[piece - 1], true);
        const ${t} after = coefficients[${degree} * pieces * width];
        if ((before < 0 && after > 0) || (before > 0 && after < 0)) out[written++] = start;
    }
    ## From here on the variable is the distance from `start`. Cauchy's `reach` bounds the roots.
    ${t} leading = 0, reach = 0;
    for (int n = 0; n <= ${degree}; n++) {
        c[n] = coefficients[n * pieces * width] * ((${degree} - n) % 2 ? direction : 1);
        if (!isfinite(c[n])) return;
        if (leading == 0) leading = c[n];
        else reach = fmax(reach, fabs(c[n] / leading));
    }
    if (leading == 0) {
        if (start != stop) {
            out[0] = start;
            out[1] = NAN;
        }
        return;
    }
    const ${t} length = (stop - start) * direction;
    reach = fmin(2 * (1 + reach), ${number(t, limits.max / 2)});
    const ${t} low = extrapolates && piece == 0 ? -reach : 0;
    const ${t} high = extrapolates && piece == pieces - 1 ? reach : length;
    int known = 0;
    for (int count = 2; count <= ${degree + 1}; count++) {
        ## The derivative that has `count` coefficients, over a factorial.
        ${t} factor = 1;
        for (int power = 0; power < count; power++) {
            derived[count - 1 - power] = c[count - 1 - power] * factor;
            factor = factor * (${degree + 2} - count + power) / (power + 1);
        }
        ${t} edges[${degree + 2}], last = low, last_value = 0;
        edges[0] = low;
        for (int n = 0; n < known; n++) edges[n + 1] = marks[n];
        edges[known + 1] = high;
        int found = 0;
        for (int n = 0; n <= known + 1 && found < count - 1; n++) {
            if (n > 0 && edges[n] == last) continue;
            const ${t} value = value_at(derived, count, edges[n], true);
            if (value == 0) marks[found++] = edges[n];
            else if (last_value != 0 && (value < 0) != (last_value < 0))
                marks[found++] = bisected(derived, count, last, edges[n]);
            last = edges[n];
            last_value = value;
        }
        known = found;
    }
    for (int n = 0; n < known; n++)
        out[written++] = marks[n] == length ? stop : start + direction * marks[n];
}
