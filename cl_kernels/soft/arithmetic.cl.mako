## IEEE 754's binary64 arithmetic in integers, rounded to nearest with ties to even.
##
## In this folder, each paragraph defines one name, below the names that it uses. A kernel gets only
## the paragraphs that it needs. `f64_NAME` stands in for OpenCL's built-in NAME, and its signature
## says how to convert the arguments. See docs/float64.md.

## The bits of a float64.
typedef ulong f64;

#define F64_INLINE static inline __attribute__((always_inline))

#define F64_CALLED __attribute__((noinline))

## The commonest operations are inlined, unless a kernel has so many that it would compile slowly.
#define F64_COMMON ${"F64_INLINE" if inlines else "F64_CALLED"}

#define F64_SIGN 0x8000000000000000ul

#define F64_INFINITY 0x7ff0000000000000ul

#define F64_NAN 0x7ff8000000000000ul

#define F64_ONE 0x3ff0000000000000ul

#define F64_HALF 0x3fe0000000000000ul

#define F64_FRACTION 0x000ffffffffffffful

## The biased exponent.
F64_INLINE int f64_field(f64 a) { return (uint)(a >> 32) >> 20 & 0x7ff; }

F64_INLINE f64 f64_fabs(f64 a) { return a & ~F64_SIGN; }

F64_INLINE f64 f64_negate(f64 a) { return a ^ F64_SIGN; }

F64_INLINE f64 f64_copysign(f64 a, f64 b) { return f64_fabs(a) | (b & F64_SIGN); }

F64_INLINE bool f64_signbit(f64 a) { return a >> 63; }

F64_INLINE bool f64_isnan(f64 a) { return f64_fabs(a) > F64_INFINITY; }

F64_INLINE bool f64_isinf(f64 a) { return f64_fabs(a) == F64_INFINITY; }

F64_INLINE bool f64_isfinite(f64 a) { return f64_field(a) != 0x7ff; }

F64_INLINE bool f64_isnormal(f64 a) { return (uint)(f64_field(a) - 1) < 0x7fe; }

F64_INLINE bool f64_is_zero(f64 a) { return f64_fabs(a) == 0; }

## Whether `a` is zero, infinite or NaN, and so has no leading digit.
F64_INLINE bool f64_is_special(f64 a) { return f64_fabs(a) - 1 >= F64_INFINITY - 1; }

F64_INLINE bool f64_isunordered(f64 a, f64 b) { return f64_isnan(a) | f64_isnan(b); }

## An integer that is ordered as the numbers are, with both zeros at 0.
F64_INLINE long f64_rank(f64 a) { return f64_signbit(a) ? F64_SIGN - a : a; }

F64_INLINE bool f64_isequal(f64 a, f64 b)
{
    return (a == b && !f64_isnan(a)) || f64_is_zero(a | b);
}

F64_INLINE bool f64_isnotequal(f64 a, f64 b) { return !f64_isequal(a, b); }

% for name, sign in dict(less="<", lessequal="<=", greater=">", greaterequal=">=").items():
F64_INLINE bool f64_is${name}(f64 a, f64 b)
{
    return !f64_isunordered(a, b) & (f64_rank(a) ${sign} f64_rank(b));
}

% endfor
## The exponent of the leading digit of a finite number that is not zero.
F64_INLINE int f64_exponent(f64 a)
{
    return f64_field(a) ? f64_field(a) - 1023 : -1011 - (int)clz(f64_fabs(a));
}

## The digits of such a number, with the leading one at bit 63.
F64_INLINE ulong f64_digits(f64 a)
{
    return f64_field(a) ? a << 11 | F64_SIGN : a << clz(f64_fabs(a));
}

## Shifts right by at most 63. Bit 0 of the result is "sticky": it is set if any ones were lost,
## which is all that rounding needs to know about them.
F64_INLINE ulong f64_shift_sticky(ulong digits, int count)
{
    const ulong kept = digits >> count;
    return kept | (kept << count != digits);
}

## Rounds off the last ten bits of `digits`. Its leading one, at bit 62, adds 1 to the exponent in
## `head`, the result's upper word, and so does a carry out of the rounding.
F64_INLINE f64 f64_pack(uint head, ulong digits)
{
    return upsample(head, 0u) + ((digits + (0x1ff + ((uint)digits >> 10 & 1))) >> 10);
}

## The float64 nearest to digits * 2^(exponent - 62), with the sign of `sign`. The leading one must
## be at bit 62 or 61.
F64_INLINE f64 f64_nearest(f64 sign, int exponent, ulong digits)
{
    const int is_short = digits >> 62 == 0, field = exponent + 1023 - is_short;
    digits = f64_shift_sticky(digits << is_short, clamp(1 - field, 0, 63));
    const f64 size = field >= 0x7ff ? F64_INFINITY : f64_pack((max(field, 1) - 1) << 20, digits);
    return size | (sign & F64_SIGN);
}

F64_CALLED f64 f64_add_any(f64 a, f64 b)
{
    const bool swaps = f64_fabs(a) < f64_fabs(b), subtracts = f64_signbit(a ^ b);
    const f64 large = swaps ? b : a, small = swaps ? a : b;
    ## A subnormal has the scale of field 1, without the leading one. These are the fields less 1.
    const int scale = max(f64_field(large), 1) - 1, small_scale = max(f64_field(small), 1) - 1;
    const ulong x = (large - upsample((uint)scale << 20, 0u)) << 9;
    const ulong y = (small - upsample((uint)small_scale << 20, 0u)) << 9;
    const ulong aligned = f64_shift_sticky(y, min(scale - small_scale, 63));
    const ulong sum = subtracts ? x - aligned : x + aligned;
    ## The shift stops where the result becomes subnormal.
    const int shift = min((int)clz(sum) - 1, scale + 1);
    const uint sign = (uint)(large >> 32) & 0x80000000u;
    const f64 result = f64_pack(sign + ((scale + 1 - shift) << 20), sum << shift);
    if (sum != 0 && scale < 0x7fd) return result;
    if (scale == 0x7fe) return subtracts && f64_isinf(small) ? F64_NAN : large;
    if (sum == 0) return a & b & F64_SIGN;
    return f64_isfinite(result) ? result : f64_copysign(F64_INFINITY, large);
}

## The short way serves unless the larger operand is near an end of the range, or 30 bits cancel. It
## looks mostly at upper words, since a GPU takes two instructions for 64 bits.
F64_COMMON f64 f64_add(f64 a, f64 b)
{
    const uint upper_a = a >> 32, upper_b = b >> 32;
    const bool swaps = upper_a << 1 < upper_b << 1;
    const f64 large = swaps ? b : a, small = swaps ? a : b;
    const uint field = max(upper_a << 1, upper_b << 1) >> 21;
    const uint gap = min(field - (min(upper_a << 1, upper_b << 1) >> 21), 63u);
    ## A zero or a subnormal gets a leading one too, but lies too far below `large` to matter.
    const ulong x = ((large & F64_FRACTION) | (F64_FRACTION + 1)) << 9;
    const ulong y = ((small & F64_FRACTION) | (F64_FRACTION + 1)) << 9;
    ## This is f64_shift_sticky. If the shift loses ones, then y - 1 shifts to the same number as y.
    const ulong aligned = y >> gap | (~(uint)((y - 1) >> gap) & 1);
    const ulong flips = as_long(a ^ b) >> 63, sum = x + (aligned ^ flips) - flips;
    const int upper_sum = sum >> 32;
    if ((upper_sum <= 0) | (field - 64 >= 0x7fe - 64)) return f64_add_any(a, b);
    const uint shift = clz(upper_sum) - 1;
    return f64_pack(((uint)(large >> 32) & 0xfff00000u) - (shift << 20), sum << shift);
}

F64_INLINE f64 f64_subtract(f64 a, f64 b) { return f64_add(a, f64_negate(b)); }

F64_CALLED f64 f64_multiply_any(f64 a, f64 b)
{
    if (f64_is_special(a) || f64_is_special(b)) {
        const bool has_zero = f64_is_zero(a) || f64_is_zero(b);
        if (f64_isfinite(a) && f64_isfinite(b)) return (a ^ b) & F64_SIGN;
        return has_zero || f64_isunordered(a, b) ? F64_NAN : f64_copysign(F64_INFINITY, a ^ b);
    }
    const ulong x = f64_digits(a), y = f64_digits(b) >> 1;
    return f64_nearest(a ^ b, f64_exponent(a) + f64_exponent(b) + 1, mul_hi(x, y) | (x * y != 0));
}

## The short way serves where the operands and the result are normal.
F64_COMMON f64 f64_multiply(f64 a, f64 b)
{
    const uint scale = f64_field(a) + f64_field(b) - 1024;
    if (!(f64_isnormal(a) & f64_isnormal(b) & (scale < 0x7fd))) return f64_multiply_any(a, b);
    const ulong x = a << 11 | F64_SIGN, y = (b << 11 | F64_SIGN) >> 1, high = mul_hi(x, y);
    const uint carry = high >> 62, sign = (uint)((a ^ b) >> 32) & 0x80000000u;
    return f64_pack(sign + ((scale + carry) << 20), high << (1 - carry) | (x * y != 0));
}

## Numbers of 128 bits are vectors, with the low word first.
F64_INLINE ulong2 u128_subtract(ulong2 a, ulong2 b)
{
    return (ulong2)(a.x - b.x, a.y - b.y - (a.x < b.x));
}

F64_INLINE ulong2 u128_product(ulong a, ulong b) { return (ulong2)(a * b, mul_hi(a, b)); }

F64_INLINE ulong2 u128_shift_sticky(ulong2 a, int count)
{
    if (count >= 64) return (ulong2)(f64_shift_sticky(a.y, min(count - 64, 63)) | (a.x != 0), 0);
    return (ulong2)(f64_shift_sticky(a.x, count) | a.y << 1 << (63 - count), a.y >> count);
}

## Bits 32 to 95. Two shifts would become an instruction that Oclgrind cannot run.
F64_INLINE ulong u128_middle(ulong2 a) { return upsample((uint)a.y, (uint)(a.x >> 32)); }

F64_INLINE int u128_clz(ulong2 a) { return a.y ? clz(a.y) : 64 + clz(a.x); }

F64_INLINE ulong2 u128_shift_left(ulong2 a, int count)
{
    if (count >= 64) return (ulong2)(0, a.x << (count - 64));
    return (ulong2)(a.x << count, a.y << count | a.x >> 1 >> (63 - count));
}

F64_CALLED f64 f64_fma(f64 a, f64 b, f64 c)
{
    if (f64_is_special(a) || f64_is_special(b)) return f64_add(f64_multiply_any(a, b), c);
    if (f64_is_special(c)) return f64_is_zero(c) ? f64_multiply_any(a, b) : c;
    ## Both terms are multiples of 2^(exponent - 125), and their sum is below 2^127.
    const int of_product = f64_exponent(a) + f64_exponent(b) + 1, of_c = f64_exponent(c);
    const bool leads = of_product >= of_c;
    const ulong2 product = u128_product(f64_digits(a), f64_digits(b) >> 2);
    const ulong2 addend = (ulong2)(0, f64_digits(c) >> 2), zero = 0;
    const ulong2 x = leads ? product : addend;
    const ulong2 y = u128_shift_sticky(leads ? addend : product, abs(of_product - of_c));
    ulong2 sum = u128_subtract(x, f64_signbit(a ^ b ^ c) ? y : u128_subtract(zero, y));
    const f64 sign = (leads ? a ^ b : c) ^ sum.y;
    if (sum.y >> 63) sum = u128_subtract(zero, sum);
    if ((sum.x | sum.y) == 0) return 0;
    const int shift = u128_clz(sum) - 1;
    sum = u128_shift_left(sum, shift);
    return f64_nearest(sign, max(of_product, of_c) + 1 - shift, sum.y | (sum.x != 0));
}

## n * 2^63 / d, too small by less than 1.001. Both have their leading one at bit 63.
## The float's estimate of 2^127 / d is made a little too small, whatever the driver's error. One of
## Newton's steps gives it 39 bits, and the quotient's remainder gives the rest.
F64_INLINE ulong f64_quotient(ulong n, ulong d)
{
    ulong inverse = upsample((uint)(0x1.ffffep62f / (float)(uint)(d >> 32)), 0u);
    inverse += mul_hi(inverse, (F64_SIGN - mul_hi(d, inverse)) << 1);
    const ulong rough = mul_hi(n, inverse);
    const ulong2 rest = u128_subtract((ulong2)(n << 63, n >> 1), u128_product(rough, d));
    return rough + (mul_hi(u128_middle(rest), inverse) >> 31);
}

F64_CALLED f64 f64_divide(f64 a, f64 b)
{
    if (f64_is_special(a) || f64_is_special(b)) {
        if (f64_isunordered(a, b) || f64_fabs(a) == f64_fabs(b)) return F64_NAN;
        return f64_copysign(f64_fabs(a) > f64_fabs(b) ? F64_INFINITY : 0, a ^ b);
    }
    const ulong n = f64_digits(a), d = f64_digits(b) >> 11;
    ulong quotient = f64_quotient(n, d << 11) >> 8, rest = (n << 44) - quotient * d;
    if (rest >= d) quotient += 1, rest -= d;
    return f64_nearest(a ^ b, f64_exponent(a) - f64_exponent(b), quotient << 7 | (rest != 0));
}

## The square root of square * 2^64, too small by less than 1.001, for a `square` of 2^62 or more.
## It is found as f64_quotient is, from an estimate of 2^127 over the root.
F64_INLINE ulong f64_root(ulong square)
{
    ulong inverse = upsample((uint)(0x1.ffffep46f * rsqrt((float)(uint)(square >> 32))), 0u);
    ulong rough = mul_hi(square, inverse) << 1;
    const ulong error = F64_SIGN - mul_hi(rough, inverse);
    rough += mul_hi(rough, error);
    inverse += mul_hi(inverse, error);
    const ulong2 rest = u128_subtract((ulong2)(0, square), u128_product(rough, rough));
    return rough + (mul_hi(u128_middle(rest), inverse) >> 32);
}

F64_CALLED f64 f64_sqrt(f64 a)
{
    if (a - 1 >= F64_INFINITY - 1) return f64_is_zero(a) || a == F64_INFINITY ? a : F64_NAN;
    const int exponent = f64_exponent(a);
    const ulong square = f64_digits(a) >> (~exponent & 1);
    ulong root = f64_root(square) >> 9, rest = (square << 46) - root * root;
    if (rest > 2 * root) rest -= 2 * root + 1, root += 1;
    return f64_pack(((exponent >> 1) + 1022) << 20, root << 8 | (rest != 0));
}
