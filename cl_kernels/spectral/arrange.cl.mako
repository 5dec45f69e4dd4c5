## Puts n keys in ascending order, or descending with `sign` -1, into `values`, and undoes their
## matrix's scaling. With `has_lines`, each key's line of `source` goes to the same place in
## `target`. With `measures`, it only writes the length of each line of `source` to `keys`.
##
##   source_dtype: the team's, or its real twin
##
## Keys are finite. A unit of work is a line.
<%namespace name="lines" file="lines.cl.mako"/>
<%
    t, source_t = lib.type(team.dtype), lib.type(source_dtype)
    element = "get(line + at)" if source_t == t else "MAKE(line[at], 0)"
%>
${lines.vocabulary(team)}
KERNEL(GROUP) arrange(
    ${memory.parameter("values", "")}, ${memory.parameter("target", "")},
    ${memory.parameter("keys", "")},
    ${memory.parameter("source")}, ${memory.parameter("exponents")},
    int n, int source_pitch, int pitch, int sign, int has_lines, int measures, long units)
{
    ${memory.pointers(values=t.real, target=t, keys=t.real, source=source_t, exponents="int")}
    EACH_UNIT(unit, units) {
        global const ${source_t.stored} *restrict line = source + unit * source_pitch;
        if (measures) {
            real squares = 0;
            for (int at = 0; at < n; at++) squares += SQUARED(${element});
            keys[unit] = sqrt(squares);
            continue;
        }
        const long matrix = unit / n;
        const real key = sign * keys[unit];
        long place = matrix * n;
        #pragma unroll 4
        for (long other = matrix * n; other < (matrix + 1) * n; other++)
            place += (sign * keys[other] < key) | ((sign * keys[other] == key) & (other < unit));
        values[place] = unscaled(keys[unit], exponents[matrix]);
        if (!has_lines) continue;
        global stored *restrict to = target + place * pitch;
        #pragma unroll 4
        for (int at = 0; at < pitch; at++) put(to + at, at < n ? ${element} : ZERO);
    }
}
