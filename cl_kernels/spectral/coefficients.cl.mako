## The step between the products that apply a block of `width` reflectors at once. On entry a row
## of `products` holds v_j^H c for a line c, and `gram[i, j]` is v_j^H v_i. On exit it holds the
## multiple of each v_j that the reflectors, taken in turn, subtract from c.
##
## A unit of work is a row; each matrix has `count` of them. Otherwise as reflect.cl.mako.
<%namespace name="lines" file="lines.cl.mako"/>
<% t = lib.type(team.dtype) %>
${lines.vocabulary(team)}
KERNEL(GROUP) coefficients(
    ${memory.parameter("products", "")}, ${memory.parameter("gram")}, ${memory.parameter("taus")},
    int width, int count, int tau_count, int is_adjoint, long units)
{
    ${memory.pointers(products=t, gram=t, taus=t)}
    EACH_UNIT(unit, units) {
        const long matrix = unit / count;
        const int start = is_adjoint ? 0 : width - 1, direction = is_adjoint ? 1 : -1;
        scalar multiples[${most_width}];
        for (int turn = 0, j = start; turn < width; turn++, j += direction) {
            scalar rest = get(products + (unit * width + j));
            #pragma unroll 4
            for (int earlier = 0; earlier < turn; earlier++)
                rest = minus(rest, times(multiples[earlier],
                    get(gram + ((matrix * width + start + earlier * direction) * width + j))));
            const scalar tau = get(taus + (matrix * tau_count + j));
            multiples[turn] = times(is_adjoint ? conjugate(tau) : tau, rest);
            put(products + (unit * width + j), multiples[turn]);
        }
    }
}
