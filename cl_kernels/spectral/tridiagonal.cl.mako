## Steps `first` to `last` of the Householder reduction of Hermitian lines to a real tridiagonal
## matrix; see lines.cl.mako. Line k becomes reflector k, whose pivot is k + 1.
##
## A step makes one pass over the trailing lines. It applies the previous step's update
## A -= v w^H + w v^H, and multiplies by the new reflector. Every group works out w and the
## reflector for itself, in three lines of `scratch`, so that a step needs no second launch.
##
## Launch `groups` per matrix: at most `most_groups`, and no more than at the step before. With
## more than one, a launch can take only one step. `products` has two lines per matrix, and `bands`
## the diagonal and then the elements below it.
<%namespace name="lines" file="lines.cl.mako"/>
<% t = lib.type(team.dtype) %>
${lines.vocabulary(team)}
${lines.reflectors(team)}
KERNEL(GROUP) tridiagonal(
    ${memory.parameter("lines", "")}, ${memory.parameter("taus", "")},
    ${memory.parameter("bands", "")}, ${memory.parameter("products", "")},
    ${memory.parameter("scratch", "")},
    int first, int last, int n, int pitch, int groups, int most_groups)
{
    ${memory.pointers(lines=t, taus=t, bands=t.real, products=t, scratch=t)}
    PARTIAL_SUMS(partial);
    const long matrix = get_group_id(0) / groups;
    const int group = get_group_id(0) - matrix * groups;
    lines += matrix * n * pitch;
    taus += matrix * n;
    bands += matrix * 2 * n;
    products += matrix * 2 * pitch;
    scratch += (matrix * most_groups + group) * 3 * pitch;
    global stored *w = scratch + 2 * pitch;
    if (first == 0) {
        for (int at = ITEM; at < pitch; at += GROUP) put(scratch + pitch + at, ZERO);
    }
    SYNC();
    for (int step = first; step < last; step++) {
        global stored *v = scratch + step % 2 * pitch, *old_v = scratch + (step + 1) % 2 * pitch;
        global stored *product = products + step % 2 * pitch;
        global const stored *old_product = products + (step + 1) % 2 * pitch,
            *column = lines + (long)step * pitch;
        const scalar old_tau = step > 0 ? get(taus + step - 1) : ZERO;
        for (int at = ITEM; at < pitch; at += GROUP)
            put(w + at,
                step > 0 && at >= step && at < n ? times(old_tau, get(old_product + at)) : ZERO);
        SYNC();
        const scalar excess = scaled(times(old_tau, inner(w, old_v, step, pitch, partial)), 0.5f);
        const scalar v_here = get(old_v + step),
            w_here = minus(get(w + step), times(excess, v_here));
        SYNC();
        for (int at = ITEM; at < pitch; at += GROUP) {
            const scalar v_at = get(old_v + at), w_at = minus(get(w + at), times(excess, v_at));
            const scalar updated = minus(
                minus(get(column + at), times(v_at, conjugate(w_here))),
                times(w_at, conjugate(v_here)));
            put(w + at, w_at);
            put(v + at, at > step ? updated : ZERO);
            if (group == 0 && at == step) bands[step] = RE(updated);
            ## A step late, as other groups were still reading that line.
            if (group == 0 && step > 0) put(lines + ((long)(step - 1) * pitch + at), v_at);
        }
        SYNC();
        if (step == n - 1) break;
        const scalar alpha = get(v + step + 1);
        SYNC();
        if (ITEM == 0) put(v + step + 1, ZERO);
        SYNC();
        real beta;
        const scalar tau = make_reflector(v, alpha, step + 1, pitch, &beta, partial);
        if (group == 0 && ITEM == 0) {
            put(taus + step, tau);
            bands[n + step] = beta;
        }
        for (int next = step + 1 + group * CREWS; next < n; next += groups * CREWS) {
            const int own = min(next + OWN_CREW, n - 1);
            const bool has_line = next + OWN_CREW < n;
            global stored *restrict line = lines + (long)own * pitch;
            const wide by_v = spread(scaled(conjugate(get(w + own)), -1)),
                by_w = spread(scaled(conjugate(get(old_v + own)), -1));
            wide sum = spread(ZERO);
            #pragma unroll 4
            ALONG(at, step + 1, has_line ? pitch : 0) {
                const wide a = wide_multiply_add(by_w, get_wide(w + at),
                    wide_multiply_add(by_v, get_wide(old_v + at), get_wide(line + at)));
                sum = wide_multiply_add(wide_conjugate(a), get_wide(v + at), sum);
                put_wide(line + at, a);
            }
            const scalar element = crew_sum(total(sum), partial);
            if (has_line && ITEM % CREW == 0) put(product + own, element);
        }
        SYNC();
    }
}
