## The arithmetic of Fourier transforms. `t` is a complex type; vectors hold a line in each lane.
<%!
    from portable_tensor._plans.fft.radices import roots

    def literal(t, value):
        return repr(float(value)) + "f" * (t.word == "float")
%>
<%def name="times(name, t)">
INLINE ${t} ${name}(${t} a, ${t} b)
{
#pragma OPENCL FP_CONTRACT ON
    return make_${t}(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
</%def>

## A root of unity from two short tables: `coarse` has every 2^shift-th, and `fine` the first
## 2^shift, less one, so that the product is as accurate as a single entry.
<%def name="root(name, t)">
<% multiply = lib.helper("fourier", "times", t) %>
INLINE ${t} ${name}(global const ${t.stored} *fine, int shift, index_t power)
{
    const ${t.stored} a = fine[((index_t)1 << shift) + (power >> shift)];
    const ${t.stored} b = fine[power & (((index_t)1 << shift) - 1)];
    const ${t} change = ${multiply}(make_${t}(a.x, a.y), make_${t}(b.x, b.y));
    return make_${t}(a.x + change.re, a.y + change.im);
}
</%def>

## Links a real line's spectrum with that of its pairs taken as complex numbers, in either
## direction.
<%def name="twist(name, t)">
<% multiply = lib.helper("fourier", "times", t) %>
INLINE ${t} ${name}(${t} a, ${t} mirror, ${t} root)
{
    const ${t} odd = ${multiply}(make_${t}(a.re - mirror.re, a.im + mirror.im), root);
    return make_${t}(a.re + mirror.re + odd.re, a.im - mirror.im + odd.im);
}
</%def>

## The forward transform of v[0] to v[radix - 1], in place.
<%def name="butterfly(name, t, radix)">
<% prime = next((factor for factor in range(2, radix) if radix % factor == 0), radix) %>
INLINE void ${name}(${t} *v)
{
#pragma OPENCL FP_CONTRACT ON
% if prime < radix:
    ${_composite(t, 4 if radix % 4 == 0 and radix > 4 else prime, radix)}
% elif radix == 2:
    const ${t} a = v[0], b = v[1];
    v[0] = make_${t}(a.re + b.re, a.im + b.im);
    v[1] = make_${t}(a.re - b.re, a.im - b.im);
% elif radix > 2:
    ${_odd_prime(t, radix)}
% endif
}
</%def>

<%def name="_composite(t, first, radix)">
<% second = radix // first %>
% for r in range(second):
    ${t} column${r}[] = {${", ".join(f"v[{j * second + r}]" for j in range(first))}};
    ${lib.helper("fourier", "butterfly", t, first)}(column${r});
% endfor
% for k in range(first):
    <% rotated = [capture(_rotated, t, f"column{r}[{k}]", k * r, radix) for r in range(second)] %>
    ${t} row${k}[] = {${", ".join(rotated)}};
    ${lib.helper("fourier", "butterfly", t, second)}(row${k});
    ${" ".join(f"v[{r * first + k}] = row{k}[{r}];" for r in range(second))}
% endfor
</%def>

<%def name="_rotated(t, z, power, radix)" filter="trim">
<% root = roots(power, radix) %>
% if root == 1:
${z}
% elif root == -1:
make_${t}(-${z}.re, -${z}.im)
% elif root == -1j:
make_${t}(${z}.im, -${z}.re)
% else:
<% factor = f"make_{t}({literal(t, root.real)}, {literal(t, root.imag)})" %>
${lib.helper("fourier", "times", t)}(${z}, ${factor})
% endif
</%def>

## Outputs k and radix - k share their cosines, as do inputs j and radix - j.
<%def name="_odd_prime(t, radix)">
<% half = range(1, radix // 2 + 1) %>
    const ${t} first = v[0];
% for j in half:
    <% x, mirror = f"v[{j}]", f"v[{radix - j}]" %>
    const ${t} sum${j} = make_${t}(${x}.re + ${mirror}.re, ${x}.im + ${mirror}.im);
    const ${t} gap${j} = make_${t}(${x}.re - ${mirror}.re, ${x}.im - ${mirror}.im);
    v[0] = make_${t}(v[0].re + sum${j}.re, v[0].im + sum${j}.im);
% endfor
% for k in half:
    % for part in ("re", "im"):
    <%
        cosine_terms = [f"{literal(t, roots(j * k, radix).real)} * sum{j}.{part}" for j in half]
        sine_terms = [f"{literal(t, roots(j * k, radix).imag)} * gap{j}.{part}" for j in half]
    %>
    const ${t.real} even${k}_${part} = first.${part} + ${" + ".join(cosine_terms)};
    const ${t.real} odd${k}_${part} = ${" + ".join(sine_terms)};
    % endfor
    v[${k}] = make_${t}(even${k}_re - odd${k}_im, even${k}_im + odd${k}_re);
    v[${radix - k}] = make_${t}(even${k}_re + odd${k}_im, even${k}_im - odd${k}_re);
% endfor
</%def>
