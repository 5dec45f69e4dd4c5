## The numbers that splines are computed in. `real` is float32 or float64.

## real_t with `plus_product`, and `real_of` for a stored element of `source`.
<%def name="arithmetic(real, source)">
<% t = lib.type(source) %>
typedef ${lib.type(real)} real_t;
INLINE real_t plus_product(real_t sum, real_t a, real_t b)
{
    return ${lib.op("multiply_add", *[lib.type(real)] * 3)}(a, b, sum);
}
INLINE real_t real_of(${t.stored} a)
{
    return (real_t)(${lib.helper("memory", "spread", t)}(a));
}
</%def>

<%def name="literal(real, value)" filter="trim">
${float(real.type(value)).hex()}${"f" * (real.itemsize == 4)}
</%def>

## `rounded` gives a value of `target`. Integers saturate, and their halves go away from zero.
<%def name="rounding(real, target)">
<% t = lib.type(target) %>
INLINE ${t} rounded(real_t a)
{
% if t.kind == "f":
    return ${lib.op("cast", lib.type(real), result=t)}(a);
% elif t.kind == "b":
    ## SciPy truncates, and a sum of weights may fall short of 1 by rounding.
    return fabs(a) >= 1 - 1e-9;
% else:
    return convert_${t}_sat(a + copysign(0.5, a));
% endif
}
</%def>
