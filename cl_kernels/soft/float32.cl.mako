## Correctly rounded float32 division and square roots, for drivers that do not offer them. The
## driver's own result is the first estimate, and an exact remainder in integers corrects it.

#define F32_SIGN 0x80000000u

#define F32_INFINITY 0x7f800000u

F64_INLINE uint f32_size(float a) { return as_uint(a) & ~F32_SIGN; }

## Whether `a` is zero, infinite or NaN, and so has no leading digit.
F64_INLINE bool f32_is_special(float a) { return f32_size(a) - 1 >= F32_INFINITY - 1; }

## The exponent of the leading digit of any other number.
F64_INLINE int f32_exponent(float a)
{
    return f32_size(a) >> 23 ? (int)(f32_size(a) >> 23) - 127 : -118 - (int)clz(f32_size(a));
}

## The digits of such a number, with the leading one at bit 23.
F64_INLINE uint f32_digits(float a)
{
    const uint size = f32_size(a);
    return size >> 23 ? (size & 0x7fffff) | 0x800000 : size << (clz(size) - 8);
}

## The float nearest to digits * 2^(exponent - 30), with the sign of `sign`. The leading one must be
## at bit 30, and bit 0 is sticky.
F64_INLINE float f32_nearest(uint sign, int exponent, uint digits)
{
    const int field = exponent + 127, count = clamp(1 - field, 0, 31);
    const uint kept = digits >> count | (digits >> count << count != digits);
    const uint size = ((uint)(max(field, 1) - 1) << 23) + ((kept + 0x3f + (kept >> 7 & 1)) >> 7);
    return as_float((field >= 0xff ? F32_INFINITY : size) | (sign & F32_SIGN));
}

F64_COMMON float f32_divide(float a, float b)
{
    const uint sign = (as_uint(a) ^ as_uint(b)) & F32_SIGN;
    if (f32_is_special(a) | f32_is_special(b)) {
        if (max(f32_size(a), f32_size(b)) > F32_INFINITY || f32_size(a) == f32_size(b)) return NAN;
        return as_float(sign | (f32_size(a) > f32_size(b) ? F32_INFINITY : 0));
    }
    const uint d = f32_digits(b), is_less = f32_digits(a) < d, n = f32_digits(a) << is_less;
    const float inverse = 1.0f / (float)d;
    ## This quotient has 25 bits, and may be 100 too large or too small before its remainder wraps.
    uint quotient = (uint)((float)n * inverse * 0x1p24f);
    const int rough_rest = as_int((n << 24) - quotient * d);
    const int step = (int)floor((float)rough_rest * inverse - 0.25f);
    uint rest = rough_rest - step * d;
    quotient += step;
    if (rest >= d) quotient += 1, rest -= d;
    const int exponent = f32_exponent(a) - f32_exponent(b) - (int)is_less;
    return f32_nearest(sign, exponent, quotient << 6 | (rest != 0));
}

F64_COMMON float f32_sqrt(float a)
{
    if (as_uint(a) - 1 >= F32_INFINITY - 1)
        return f32_size(a) == 0 || as_uint(a) == F32_INFINITY ? a : NAN;
    const int exponent = f32_exponent(a);
    const uint square = f32_digits(a) << (1 + (exponent & 1));
    const float inverse = rsqrt((float)square);
    ## This root of square * 2^24 has 25 bits, and may be 30 off before its remainder wraps.
    uint root = (uint)((float)square * inverse * 0x1p12f);
    root += (int)floor((float)as_int((square << 24) - root * root) * inverse * 0x1p-13f - 0.25f);
    uint rest = (square << 24) - root * root;
    if (rest > 2 * root) rest -= 2 * root + 1, root += 1;
    return f32_nearest(0, exponent >> 1, root << 6 | (rest != 0));
}

## These two imitate such a driver, for the quirk `rough_division`. Each can be two ulp off.
F64_INLINE float rough_divide(float a, float b) { return a * (1.0f / b); }

F64_INLINE float rough_sqrt(float a) { return 1.0f / (1.0f / sqrt(a)); }
