## Moves between strided matrices and lines; see lines.cl.mako.
##
##   direction: "measure" raises `exponents`, zero at first, to those of the matrix's elements;
##              "load" fills lines, padding included, and gives lines past `columns` unit vectors;
##              "store" fills the matrix, with NaN where its exponent is SPOILT
##
## A matrix's rows are dealt evenly into `chunks`, each with lines of its own. There is an exponent
## per matrix, or with `line_step` 1 per line. A SPOILT matrix loads as zeros, which no iteration
## can stall on; a SPOILT line loads as it is. With `is_hermitian` only the lower triangle is read.
## A unit of work is `run` elements of a line.
<%namespace name="lines" file="lines.cl.mako"/>
<% t = lib.type(team.dtype) %>
${lines.vocabulary(team)}
KERNEL(GROUP) transfer(
    ${memory.parameter("lines", "")}, ${memory.parameter("matrix", "")},
    ${memory.parameter("exponents", "")},
    long matrix_stride, long row_stride, long column_stride, long rows, int columns, int chunks,
    int count, int pitch, int run, int runs, int has_exponents, int line_step, int rescales,
    int conjugates, int is_hermitian, long units)
{
    ${memory.pointers(lines=t, matrix=t, exponents="int")}
    EACH_UNIT(unit, units) {
        const long piece = unit / count, chunk = piece / runs, number = chunk / chunks;
        const int column = unit - piece * count, first = (piece - chunk * runs) * run;
        const long top = (chunk - number * chunks) * rows / chunks;
        const int height = (chunk - number * chunks + 1) * rows / chunks - top;
        const int last = min(first + run, height);
        global stored *restrict line = lines + (chunk * count + column) * pitch;
        global stored *restrict own =
            matrix + (number * matrix_stride + top * row_stride + column * column_stride);
        global int *exponent = exponents + (line_step ? number * count + column : number);
% if direction == "measure":
        real largest = 0;
        int spoilt = 0;
        #pragma unroll 4
        for (int at = is_hermitian ? max(first, column) : first; at < last; at++) {
            const scalar a = get(own + at * row_stride);
            const real re = fabs(RE(a)), im = is_hermitian && at == column ? 0 : fabs(IM(a));
            largest = max(largest, max(re, im));
            spoilt |= !isfinite(re) | !isfinite(im);
        }
        if (largest != 0 || spoilt != 0)
            atomic_max(exponent, spoilt != 0 ? SPOILT : ilogb(largest) + BIAS);
% else:
        const int code = has_exponents ? *exponent : 0;
        <% shift = "BIAS - code" if direction == "load" else "code - BIAS" %>
        const int power = rescales && code != 0 && code != SPOILT ? ${shift} : 0;
        ## In two steps, as the whole power of two may be out of range.
        const real lower = ldexp((real)1, power / 2), upper = ldexp((real)1, power - power / 2);
    % if direction == "load":
        int at = first;
        if (column < columns && (code != SPOILT || line_step)) {
            if (is_hermitian) {
                for (; at < min(last, column + 1); at++) {
                    scalar a = get(matrix
                        + (number * matrix_stride + column * row_stride + at * column_stride));
                    a = MAKE(RE(a), at == column ? 0 : conjugates ? IM(a) : -IM(a));
                    put(line + at, scaled(scaled(a, lower), upper));
                }
            }
            #pragma unroll 4
            for (; at < last; at++) {
                const scalar a = scaled(scaled(get(own + at * row_stride), lower), upper);
                put(line + at, conjugates ? conjugate(a) : a);
            }
        }
        for (; at < min(first + run, pitch); at++)
            put(line + at, MAKE(column >= columns && at == column, 0));
    % else:
        const real factor = code == SPOILT ? (real)NAN : upper;
        #pragma unroll 4
        for (int at = first; at < last; at++) {
            const scalar a = scaled(scaled(get(line + at), lower), factor);
            put(own + at * row_stride, conjugates ? conjugate(a) : a);
        }
    % endif
% endif
    }
}
