## The exact rounding errors of a sum and of a product. A kernel that carries them along has about
## twice the precision of its floats. Where the result is not finite, the error is NaN.

## What rounding took from `sum`, which is a + b, by Knuth's two-sum. `t` is real or complex.
<%def name="sum_error(name, t)">
INLINE ${t} ${name}(${t} a, ${t} b, ${t} sum)
{
% if t.kind == "c":
    <% of_part = lib.helper("compensated", "sum_error", t.real) %>
    return make_${t}(${of_part}(a.re, b.re, sum.re), ${of_part}(a.im, b.im, sum.im));
% else:
    const ${t} from_b = sum - a;
    return (a - (sum - from_b)) + (b - from_b);
% endif
}
</%def>

## Adds `term` to `total`, and the rounding error of that to `lost`. All three are variables.
<%def name="accumulate(t, total, lost, term)" filter="trim">
    <% add, error = lib.op("add", t, t), lib.helper("compensated", "sum_error", t) %>
    {
        const ${t} grown = ${add}(${total}, ${term});
        ${lost} = ${add}(${lost}, ${error}(${total}, ${term}, grown));
        ${total} = grown;
    }
</%def>

## What rounding takes from a * b. Some drivers' fma rounds twice, so this multiplies halves.
<%def name="product_error(name, t)">
<% mask = "~0xfff" if t.word == "float" else "~0x7ffffffL" %>
INLINE ${t} ${name}(${t} a, ${t} b)
{
    const ${t} a_high = as_${t}(as_${t.mask}(a) & ${mask}), a_low = a - a_high;
    const ${t} b_high = as_${t}(as_${t.mask}(b) & ${mask}), b_low = b - b_high;
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low;
}
</%def>
