## The eigenvalues of tridiagonal matrices in ascending order, by Sturm counts; see
## tridiagonal.cl.mako for `bands`. It bisects the bits of a number, so it takes one step per bit.
##
## The team's dtype is real. A unit of work is LANES eigenvalues; a matrix has `runs` of them.
<%namespace name="lines" file="lines.cl.mako"/>
<%
    t, wide = lib.type(team.dtype), lib.type(team.dtype, team.lanes)
    bits, top = wide.unsigned, f"(({t.unsigned})1 << {t.bits - 1})"
    ranks = [f"(real)(first + {lane})" for lane in range(team.lanes)]
%>
${lines.vocabulary(team)}
## The number that has place `key` among all numbers.
INLINE wide from_key(${bits} key) { return as_${wide}(key >= ${top} ? key ^ ${top} : ~key); }

KERNEL(GROUP) bisect(
    ${memory.parameter("values", "")}, ${memory.parameter("bands")},
    ${memory.parameter("exponents")},
    int n, int runs, long units)
{
    ${memory.pointers(values=t, bands=t, exponents="int")}
    EACH_UNIT(unit, units) {
        const long matrix = unit / runs;
        const int first = (unit - matrix * runs) * LANES;
        global const real *diagonal = bands + matrix * 2 * n, *below = diagonal + n;
        const wide wanted = (wide)(${", ".join(ranks)});
        const wide least = TINY / EPSILON;
        ## Ends as the greatest number that has no more than `wanted` eigenvalues below it.
        ${bits} key = 0;
        for (${t.unsigned} bit = ${top}; bit; bit >>= 1) {
            const wide x = from_key(key | bit);
            wide pivot = 1, count = 0;
            for (int at = 0; at < n; at++) {
                const real coupling = at ? below[at - 1] : 0;
                pivot = diagonal[at] - x - coupling * coupling / pivot;
                pivot = fabs(pivot) < least ? least : pivot;
                count += pivot < 0 ? (wide)1 : (wide)0;
            }
            key = count <= wanted ? key | bit : key;
        }
        real found[LANES];
        <% store = lib.helper("memory", "store", wide, "unaligned", "private") %>
        ${store}(found, 1, LANES, from_key(key));
        for (int lane = 0; lane < min(LANES, n - first); lane++)
            values[matrix * n + first + lane] = unscaled(
                fabs(found[lane]) <= 2 * TINY / EPSILON ? 0 : found[lane], exponents[matrix]);
    }
}
