## Determinants from LU factors. The product of the diagonal keeps its exponent apart, so that
## no partial product overflows or underflows.
##
##   dtype, group_size
##
## `values` and `logarithms` are dense. If `takes_logarithm`, they get the sign and the logarithm
## of the magnitude; if not, `values` gets the determinant. Launch an item per matrix.
<%namespace name="common" file="common.cl.mako"/>
<%!
    def shifted(t, value, by):
        both = f"make_{t}(ldexp({value}.re, {by}), ldexp({value}.im, {by}))"
        return both if t.kind == "c" else f"ldexp({value}, {by})"
%>
## Moves the exponent of `value` into `exponent`, and leaves its larger part between 1 and 2.
<%def name="normalise(t, value)">
        {
            <% larger = f"fmax(fabs({value}.re), fabs({value}.im))" %>
            const ${t.real} size = ${larger if t.kind == "c" else f"fabs({value})"};
            const int own = size > 0 && size < INFINITY ? ilogb(size) : 0;
            ${value} = ${shifted(t, value, "-own")};
            exponent += own;
        }
</%def>
## Multiplies `product` and its `exponent` by one pivot.
<%def name="take_pivot(t, value, is_swapped)">
        ${t} pivot = ${value};
        if (${is_swapped}) pivot = ${lib.op("negative", t)}(pivot);
        ${normalise(t, "pivot")}
        product = ${lib.op("multiply", t, t)}(product, pivot);
        ${normalise(t, "product")}
</%def>
<%def name="deliver(t, takes_logarithm, results, logarithms)">
    if (${common.is_zero(t, "product")})
        product = ${lib.helper("values", "zero", t)}();  // never -0
    if (${takes_logarithm}) {
        ${t.real} size = ${lib.op("abs", t, result=t.real)}(product);
        ## Just below 1, the two terms of the logarithm would cancel.
        if (size > 1.5f) size *= 0.5f, exponent++;
        ${logarithms}[matrix] = log(size) + exponent * M_LN2${"_F" * (t.word != "double")};
        ${common.write(t, f"{results} + matrix", f"{lib.op('sign', t)}(product)")}
    } else {
        ${common.write(t, f"{results} + matrix", shifted(t, "product", "exponent"))}
    }
</%def>
<% t = lib.type(dtype) %>
KERNEL(${group_size}) factor_determinant(
    ${memory.parameter("values", "")}, ${memory.parameter("logarithms", "")},
    ${memory.parameter("factors")}, ${memory.parameter("pivots")},
    index_t factors_batch_stride, index_t pitch, index_t order, index_t matrices,
    int takes_logarithm)
{
    if (get_global_id(0) >= matrices) return;
    const index_t matrix = get_global_id(0);
    ${memory.pointers(values=t, logarithms=t.real)}
    ${common.matrix("factors", t)}
    global const int *pivots = (global const int *)(pivots_buffer + pivots_offset) + matrix * order;

    ${t} product = ${common.from_real(t, "1")};
    int exponent = 0;
    for (index_t k = 0; k < order; k++) {
        ${take_pivot(t, capture(common.read, t, "factors + k * pitch + k"), "pivots[k] != k")}
    }
    ${deliver(t, "takes_logarithm", "values", "logarithms")}
}
