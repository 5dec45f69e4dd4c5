## Conversions, and the built-in functions of float64 whose results are exact or rounded once.

F64_INLINE f64 f64_from_uint(uint a)
{
    const int shift = clz(a) + 21;
    return a ? upsample((uint)(1074 - shift) << 20, 0u) + ((ulong)a << shift) : 0;
}

F64_INLINE f64 f64_from_int(int a)
{
    return f64_from_uint(abs_diff(a, 0)) | upsample(a & F32_SIGN, 0u);
}

F64_COMMON f64 f64_from_ulong(ulong a)
{
    const int shift = clz(a);
    return a ? f64_pack((1085 - shift) << 20, f64_shift_sticky(a << shift, 1)) : 0;
}

F64_INLINE f64 f64_from_long(long a)
{
    const ulong signs = a >> 63;
    return f64_from_ulong((a ^ signs) - signs) | (signs & F64_SIGN);
}

F64_COMMON f64 f64_from_float(float a)
{
    const f64 sign = upsample(as_uint(a) & F32_SIGN, 0u);
    if (f32_size(a) == 0) return sign;
    if (f32_is_special(a)) return sign | F64_INFINITY | (ulong)f32_size(a) << 29;
    return sign + upsample((uint)(f32_exponent(a) + 1022) << 20, 0u) + ((ulong)f32_digits(a) << 29);
}

F64_COMMON float f64_to_float(f64 a)
{
    if (f64_isnan(a)) return as_float(((uint)(a >> 32) & F32_SIGN) | 0x7fc00000u);
    ## Zeros and subnormals are given a leading one too. They still round to zero.
    return f32_nearest(a >> 32, f64_field(a) - 1023, f64_shift_sticky(a << 11 | F64_SIGN, 33));
}

## A float that rounds to the same float16 as `a` does, because its last bit is sticky.
F64_INLINE float f64_to_sticky_float(f64 a) { return f64_to_float(f64_shift_sticky(a, 29) << 29); }

## These two truncate and saturate, and give 0 for NaN.
F64_COMMON ulong f64_to_ulong(f64 a)
{
    if (a < F64_ONE || a > F64_INFINITY) return 0;
    return f64_field(a) > 1086 ? ULONG_MAX : (a << 11 | F64_SIGN) >> (1086 - f64_field(a));
}

F64_INLINE long f64_to_long(f64 a)
{
    const ulong size = f64_to_ulong(f64_fabs(a));
    return f64_signbit(a) ? -min(size, F64_SIGN) : min(size, F64_SIGN - 1);
}

## The bits of `a` below the binary point, for a size of 1 or more.
F64_INLINE ulong f64_fraction_bits(f64 a) { return F64_FRACTION >> min(f64_field(a) - 1023, 63); }

F64_INLINE f64 f64_trunc(f64 a)
{
    return a & (f64_field(a) < 1023 ? F64_SIGN : ~f64_fraction_bits(a));
}

F64_INLINE f64 f64_ceil(f64 a)
{
    if (f64_signbit(a) || a == 0) return f64_trunc(a);
    return a < F64_ONE ? F64_ONE : (a + f64_fraction_bits(a)) & ~f64_fraction_bits(a);
}

F64_INLINE f64 f64_floor(f64 a) { return f64_negate(f64_ceil(f64_negate(a))); }

F64_INLINE f64 f64_round(f64 a)
{
    if (f64_field(a) < 1023) return f64_copysign(f64_fabs(a) >= F64_HALF ? F64_ONE : 0, a);
    return (a + ((f64_fraction_bits(a) + 1) >> 1)) & ~f64_fraction_bits(a);
}

F64_INLINE f64 f64_rint(f64 a)
{
    if (f64_field(a) < 1023) return f64_copysign(f64_fabs(a) > F64_HALF ? F64_ONE : 0, a);
    const ulong fraction = f64_fraction_bits(a), is_odd = (a & (fraction + 1)) != 0;
    return (a + ((fraction + is_odd) >> 1)) & ~fraction;
}

F64_INLINE f64 f64_fmax(f64 a, f64 b) { return f64_isnan(a) || f64_isless(a, b) ? b : a; }

F64_INLINE f64 f64_fmin(f64 a, f64 b) { return f64_isnan(a) || f64_isless(b, a) ? b : a; }

F64_INLINE f64 f64_max(f64 a, f64 b) { return f64_fmax(a, b); }

F64_INLINE f64 f64_min(f64 a, f64 b) { return f64_fmin(a, b); }

F64_INLINE f64 f64_clamp(f64 a, f64 low, f64 high) { return f64_fmin(f64_fmax(a, low), high); }

F64_INLINE f64 f64_fdim(f64 a, f64 b) { return f64_islessequal(a, b) ? 0 : f64_subtract(a, b); }

F64_INLINE f64 f64_mad(f64 a, f64 b, f64 c) { return f64_add(f64_multiply(a, b), c); }

F64_INLINE f64 f64_mix(f64 a, f64 b, f64 share) { return f64_mad(f64_subtract(b, a), share, a); }

F64_INLINE f64 f64_step(f64 edge, f64 a) { return f64_isless(a, edge) ? 0 : F64_ONE; }

F64_INLINE f64 f64_sign(f64 a)
{
    return f64_isnan(a) ? 0 : f64_is_zero(a) ? a : f64_copysign(F64_ONE, a);
}

F64_INLINE f64 f64_nextafter(f64 a, f64 b)
{
    if (f64_isunordered(a, b)) return F64_NAN;
    if (f64_isequal(a, b)) return b;
    if (f64_is_zero(a)) return f64_copysign(1, b);
    return f64_isless(a, b) != f64_signbit(a) ? a + 1 : a - 1;
}

F64_COMMON f64 f64_ldexp(f64 a, int power)
{
    if (f64_is_special(a)) return a;
    return f64_nearest(a, f64_exponent(a) + clamp(power, -4096, 4096), f64_digits(a) >> 1);
}

F64_INLINE int f64_ilogb(f64 a)
{
    if (!f64_is_special(a)) return f64_exponent(a);
    return f64_is_zero(a) ? FP_ILOGB0 : f64_isnan(a) ? FP_ILOGBNAN : INT_MAX;
}

## A built-in that also stores a result through a pointer has two routines. The second gives that.
F64_INLINE f64 f64_frexp(f64 a)
{
    return f64_is_special(a) ? a : f64_copysign(F64_HALF | (f64_digits(a) >> 11 & F64_FRACTION), a);
}

F64_INLINE int f64_frexp_stored(f64 a) { return f64_is_special(a) ? 0 : f64_exponent(a) + 1; }

F64_INLINE f64 f64_modf(f64 a)
{
    return f64_copysign(f64_isinf(a) ? 0 : f64_subtract(a, f64_trunc(a)), a);
}

F64_INLINE f64 f64_modf_stored(f64 a) { return f64_trunc(a); }

## Long division, eleven bits at a time, which is the room above 53 digits.
F64_CALLED f64 f64_fmod(f64 a, f64 b)
{
    if (!f64_isfinite(a) || f64_isnan(b) || f64_is_zero(b)) return F64_NAN;
    if (f64_fabs(a) < f64_fabs(b)) return a;
    const ulong divisor = f64_digits(b) >> 11;
    ulong rest = f64_digits(a) >> 11;
    int gap = f64_exponent(a) - f64_exponent(b);
    do {
        rest = (rest << min(gap, 11)) % divisor;
        gap -= 11;
    } while (gap > 0);
    if (rest == 0) return a & F64_SIGN;
    const int shift = clz(rest) - 1;
    return f64_nearest(a, f64_exponent(b) + 10 - shift, rest << shift);
}

## What is left after the nearest multiple of `b`, which is the even one in a tie.
F64_CALLED f64 f64_remainder(f64 a, f64 b)
{
    const f64 size = f64_fabs(b);
    f64 rest = f64_fmod(f64_fabs(a), f64_add(size, size));
    if (f64_isgreater(rest, f64_subtract(size, rest))) {
        rest = f64_subtract(rest, size);
        if (f64_isgreaterequal(rest, f64_subtract(size, rest))) rest = f64_subtract(rest, size);
    }
    return rest ^ (a & F64_SIGN);
}
