## The format in which a GPU sums floats at indices. Integer additions give the same bits in any
## order, so each term is written as integers, and those are added with atomics.
##
## Each element of the target has a cell, with a scale and some signed 64-bit words. The scale is
## the greatest exponent among the cell's own terms. A term is cut into digits of `digit_bits` bits,
## counted down from that exponent, and each digit is added to its word. The upper bits of a word
## have room for all the carries. What lies below the last digit is dropped.
##
##                   scale
##                     v
##     largest term    1xxxxxxx xxx
##     another term        1xxx xxxxxxx
##     a tiny term                  1xx|xxxxxxxx
##                    [ word 0 | word 1]
##
## A scale of 0 means that nothing but -0.0 was added, which changes no number. The three scales
## above those of finite numbers stand for -inf, inf and NaN. In such a cell, the words count the
## terms that are not finite and differ from the scale, and any of those makes the sum NaN.
##
## One buffer holds the words of all cells, and then their scales. It starts as zeros.

## Defines the constants of the real dtype `given`.
<%def name="constants(given)">
<% info = numpy.finfo(given) %>
#define FRACTION_BITS ${info.nmant}
#define BIAS ${info.maxexp - 1}
#define MINUS_INF_SCALE ${2**info.nexp - 1}
#define INF_SCALE (MINUS_INF_SCALE + 1)
#define NAN_SCALE (MINUS_INF_SCALE + 2)
</%def>

## Defines the functions of a term. They take its bits, and so need no arithmetic in its dtype.
<%def name="terms(given)">
<% bits = lib.type(given).unsigned %>
${constants(given)}
#define SIGN_BIT ((${bits})1 << ${bits.bits - 1})
#define LEADING_BIT ((${bits})1 << FRACTION_BITS)

INLINE uint scale_of(${bits} term)
{
    const uint exponent = (${bits})(term & ~SIGN_BIT) >> FRACTION_BITS;
    if (exponent < MINUS_INF_SCALE) return term == SIGN_BIT ? 0 : max(exponent, 1u);
    return term & (LEADING_BIT - 1) ? NAN_SCALE : term & SIGN_BIT ? MINUS_INF_SCALE : INF_SCALE;
}

## What `term` adds to word number `word` of a cell that has `scale`.
INLINE ulong digit_of(${bits} term, uint scale, int word, int digit_bits)
{
    const uint own = scale_of(term);
    if (scale >= MINUS_INF_SCALE) return own >= MINUS_INF_SCALE && own != scale;
    const bool is_normal = (${bits})(term & ~SIGN_BIT) >= LEADING_BIT;
    const ulong significand = (term & (LEADING_BIT - 1)) | (is_normal ? LEADING_BIT : 0);
    const int shift = (int)own - (int)scale - FRACTION_BITS - 1 + (word + 1) * digit_bits;
    const ulong moved = shift >= 0 ? significand << shift : significand >> -shift;
    const ulong digit = abs(shift) < 64 ? moved & (((ulong)1 << digit_bits) - 1) : 0;
    return term & SIGN_BIT ? -digit : digit;
}
</%def>

## Defines `plus_cell`, which adds a cell's sum to a number of the type `t`.
<%def name="sums(given, t, words)">
<%
    add, ldexp = lib.op("add", t, t), lib.op("ldexp", t, lib.type(numpy.dtype("int32")), result=t)
    from_long = lib.op("cast", lib.type(numpy.dtype("int64")), result=t)
%>
${constants(given)}
INLINE ${t} plus_cell(${t} old, global const long *words, uint scale, int digit_bits)
{
    if (scale >= MINUS_INF_SCALE) {
        const ${t} infinity = ${ldexp}(${from_long}(scale == INF_SCALE ? 1 : -1), 4096);
        const bool is_nan = scale == NAN_SCALE || words[0];
        return ${add}(old, is_nan ? ${lib.op("subtract", t, t)}(infinity, infinity) : infinity);
    }
    ## The carries first give the sign. Then the digits of the magnitude are joined from the lowest,
    ## so that nothing cancels in floating point.
    long carry = 0;
    for (int word = ${words - 1}; word > 0; word--) carry = (words[word] + carry) >> digit_bits;
    const long sign = words[0] + carry < 0 ? -1 : 1;
    ${t} sum = ${from_long}(carry = 0);
    for (int word = ${words - 1}; word >= 0; word--) {
        const long whole = sign * words[word] + carry;
        const long digit = word ? whole & (long)(((ulong)1 << digit_bits) - 1) : whole;
        sum = ${add}(${ldexp}(sum, -digit_bits), ${from_long}(sign * digit));
        carry = whole >> digit_bits;
    }
    const int exponent = (int)scale - BIAS + 1 - digit_bits;
    const ${t} result = ${add}(old, ${ldexp}(sum, exponent));
    if (${lib.op("isfinite", t, result=t.truth)}(result)) return result;
    ## The sum alone may have overflowed, where `old` brings it back into range.
    return ${ldexp}(${add}(${ldexp}(old, -64), ${ldexp}(sum, exponent - 64)), 64);
}
</%def>
