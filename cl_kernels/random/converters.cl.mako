## Turns random words into values. `t` is a float type, and the words have its width.
##
## The logarithm and the sine need only a narrow range and no special cases, so short series do.
## They are accurate to a few ulp, and much faster than the built-in functions.
<%namespace file="/lib/series.cl.mako" import="number, polynomial"/>

## In [0, 1), as NumPy makes it.
<%def name="uniform(t)">
<% digits = 24 if t.bits == 32 else 53 %>
INLINE ${t} uniform(${t.unsigned} word)
{
    return convert_${t}(as_${t.mask}(word >> ${t.bits - digits})) * ${number(t, 2.0**-digits)};
}
</%def>

## -log(u) for a uniform u strictly between 0 and 1: always finite and positive. Every bit of the
## word counts when u is small, which lengthens the tail.
<%def name="exponential(t)">
<% fraction, root_half = (23, "0x3f3504f3") if t.bits == 32 else (52, "0x3fe6a09e667f3bcdl") %>
INLINE ${t} open_uniform(${t.unsigned} word)
{
    const ${t} odd = convert_${t}(word | 1);
    <% below_one = 1 - 2.0 ** -(fraction + 1) %>
    return min(odd * ${number(t, 2.0**-t.bits)}, ${number(t, below_one)});
}

INLINE ${t} exponential(${t.unsigned} word)
{
#pragma OPENCL FP_CONTRACT ON
    const ${t} u = open_uniform(word);
    ## u = m * 2^exponent with m from sqrt(1/2) to sqrt(2), and log(m) = 2 atanh(s).
    const ${t.mask} exponent = (as_${t.mask}(u) - ${root_half}) >> ${fraction};
    const ${t} m = as_${t}(as_${t.unsigned}(u) - (as_${t.unsigned}(exponent) << ${fraction}));
    const ${t} s = (m - 1) / (m + 1), s2 = s * s;
    <% series = [-2 / (2 * k + 1) for k in range(5 if t.bits == 32 else 11)] %>
    return convert_${t}(convert_int${t.suffix}(exponent)) * ${number(t, -math.log(2))}
        + s * (${polynomial(t, "s2", series)});
}
</%def>

## Two independent normal values, by the method of Box and Muller.
<%def name="normal(t)">
<%
    terms = range(5 if t.bits == 32 else 9)
    cosine_series = [(-1) ** k / math.factorial(2 * k) for k in terms]
    sine_series = [(-1) ** k / math.factorial(2 * k + 1) for k in terms]
    radians = math.pi / 2 * 2.0**-t.bits
%>
${exponential(t)}
INLINE void normal(${t.unsigned} radius_word, ${t.unsigned} angle_word, ${t} *first, ${t} *second)
{
#pragma OPENCL FP_CONTRACT ON
    ## The low bits give an angle within pi/4 of zero. The top two carry it to the other three
    ## quarters of the circle: one negates both values, and one swaps them.
    const ${t} angle = convert_${t}(as_${t.mask}(angle_word << 2 | 2)) * ${number(t, radians)};
    const ${t} squared = angle * angle, size = sqrt(2 * exponential(radius_word));
    const ${t} radius = as_${t.mask}(angle_word) < 0 ? -size : size;
    const ${t} cosine = ${polynomial(t, "squared", cosine_series)};
    const ${t} sine = angle * (${polynomial(t, "squared", sine_series)});
    const ${t.mask} swaps = as_${t.mask}(angle_word << 1) < 0;
    *first = radius * (swaps ? sine : cosine);
    *second = radius * (swaps ? cosine : sine);
}
</%def>
