## Householder QR of the lines `first` to `last`, to which all earlier reflectors have been
## applied; see lines.cl.mako. Each line becomes its reflector, and its column of R goes to
## `triangle`, whose lines hold the `chunks` triangles of a matrix end to end.
##
## Launch one group per chunk. A chunk has `count` lines and `steps` reflectors.
<%namespace name="lines" file="lines.cl.mako"/>
<% t = lib.type(team.dtype) %>
${lines.vocabulary(team)}
${lines.reflectors(team)}
KERNEL(GROUP) panel(
    ${memory.parameter("lines", "")}, ${memory.parameter("taus", "")},
    ${memory.parameter("triangle", "")},
    int first, int last, int count, int pitch, int steps, int chunks)
{
    ${memory.pointers(lines=t, taus=t, triangle=t)}
    PARTIAL_SUMS(partial);
    const long chunk = get_group_id(0);
    lines += chunk * count * pitch;
    triangle += (chunk / chunks * count * chunks + chunk % chunks) * steps;
    for (int step = first; step < last; step++) {
        global stored *v = lines + (long)step * pitch,
            *column = triangle + (long)step * chunks * steps;
        const scalar alpha = get(v + step);
        SYNC();
        for (int at = ITEM; at < steps; at += GROUP) {
            put(column + at, at < step ? get(v + at) : ZERO);
            if (at <= step) put(v + at, ZERO);
        }
        SYNC();
        real beta;
        const scalar own_tau = make_reflector(v, alpha, step, pitch, &beta, partial);
        if (ITEM == 0) {
            put(column + step, MAKE(beta, 0));
            put(taus + (chunk * steps + step), own_tau);
        }
        for (int next = step + 1; next < last; next += CREWS) {
            global stored *line = lines + (long)(next + OWN_CREW) * pitch;
            const int length = next + OWN_CREW < last ? pitch : 0;
            <%lines:reflect_line team="${team}" line="line" length="length" earliest="step">
            const int pivot = step;
            const scalar tau = conjugate(own_tau);
            </%lines:reflect_line>
        }
        SYNC();
    }
}
