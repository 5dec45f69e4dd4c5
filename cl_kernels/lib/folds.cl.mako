## What a filter holds while it folds a window. The held type `t` says which of three it is:
##
##   unsigned   a key, which sorts as the element does. It is xor-ed with `adjustment`, which can
##              reverse the order. NaN has the greatest key either way.
##   float      a sum, which is divided by `adjustment` at the end
##   complex64  a compensated sum, for float32 results where doubles are emulated: `re` is the
##              float sum, and `im` what its roundings lost

## The held form of an element of dtype `source`.
<%def name="entered(name, t, source)">
<% s = lib.type(source, t.lanes) %>
INLINE ${t} ${name}(${s} a, ${t.real.scalar} adjustment)
{
% if t.kind == "u" and s.kind == "f":
    const ${t} signs = as_${t}(as_${s.mask}(a) >> ${t.bits - 1});
    const ${t} key = as_${t}(a) ^ (signs | (${t.scalar})1 << ${t.bits - 1});
    return a != a ? (${t})(-1) : key ^ adjustment;
% elif t.kind == "u":
    return a ^ adjustment;
% elif t.kind == "f":
    return ${values.convert(t, "a")};
% else:
    return make_${t}(${values.convert(t.real, "a")}, 0);
% endif
}
</%def>

## The greater key, or the sum. Zero changes neither.
<%def name="joined(name, t)">
INLINE ${t} ${name}(${t} a, ${t} b)
{
% if t.kind == "c":
    const ${t.real} sum = a.re + b.re;
    <% error = lib.helper("compensated", "sum_error", t.real) %>
    return make_${t}(sum, ${error}(a.re, b.re, sum) + b.im + a.im);
% else:
    return ${"max(a, b)" if t.kind == "u" else "a + b"};
% endif
}
</%def>

## total + a * weight. Doubles round twice, as SciPy's do, so that truncating gives its integers.
<%def name="weighted(name, t)">
INLINE ${t} ${name}(${t} total, ${t} a, ${t} weight)
{
% if t.kind == "c":
    const ${t.real} product = a.re * weight.re;
    const ${t.real} lost = fma(a.re, weight.re, -product) + (a.re * weight.im + a.im * weight.re);
    return ${lib.helper("folds", "joined", t)}(total, make_${t}(product, lost));
% elif t.word == "double":
    return total + a * weight;
% else:
    return ${lib.op("multiply_add", t, t, t)}(a, weight, total);
% endif
}
</%def>

## A finished fold as an element of dtype `target`. Integers are truncated.
<%def name="finished(name, t, target)">
<% result, real = lib.type(target, t.lanes), t.real %>
INLINE ${result} ${name}(${t} a, ${real.scalar} adjustment)
{
% if t.kind == "u" and result.kind == "f":
    const ${t} key = a ^ adjustment, signs = as_${t}(as_${t.mask}(~key) >> ${t.bits - 1});
    return as_${result}(key ^ (signs | (${t.scalar})1 << ${t.bits - 1}));
% elif t.kind == "u":
    return a ^ adjustment;
% elif t.word == "double":
    if (adjustment != 1) a /= adjustment;
    return ${lib.op("cast", t, result=result)}(a);
% else:
    const ${real} high = ${"a.re, lost = a.im" if t.kind == "c" else "a, lost = 0"};
    % if t.kind == "f":
    if (adjustment == 1) return ${lib.op("cast", t, result=result)}(a);
    % endif
    ## One reciprocal serves every lane. The remainder corrects it, so that ones have a mean of 1.
    const float inverse = 1 / adjustment;
    const ${real} rough = high * inverse;
    const ${real} low = isfinite(rough) ? (fma(-rough, adjustment, high) + lost) * inverse : 0;
    return ${lib.op("cast", real, result=result)}(rough + low);
% endif
}
</%def>
