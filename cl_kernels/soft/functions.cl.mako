## OpenCL's maths functions of float64. Each settles its special cases, and rounds a formula in the
## numbers of extended.cl.mako.

% for name in ("exp", "exp2", "exp10", "expm1"):
F64_CALLED f64 f64_${name}(f64 a) { return f64_isnan(a) ? a : ext_rounded(ext_${name}(ext_of(a))); }

% endfor
% for name, scale in dict(log="EXT_ONE", log2="EXT_LOG2_E", log10="EXT_LOG10_E").items():
F64_CALLED f64 f64_${name}(f64 a)
{
    if (f64_is_zero(a)) return f64_negate(F64_INFINITY);
    if (a >= F64_INFINITY) return a == F64_INFINITY ? a : F64_NAN;
    return a == F64_ONE ? 0 : ext_rounded(ext_multiply(ext_log(ext_of(a)), ${scale}));
}

% endfor
F64_CALLED f64 f64_log1p(f64 a)
{
    if (a >= f64_negate(F64_ONE)) return f64_fabs(a) == F64_ONE ? a | F64_INFINITY : F64_NAN;
    return f64_is_special(a) ? a : ext_rounded(ext_log1p(ext_of(a)));
}

F64_CALLED f64 f64_pow(f64 a, f64 b)
{
    if (f64_is_zero(b) || a == F64_ONE) return F64_ONE;
    if (f64_isunordered(a, b)) return F64_NAN;
    const f64 size = f64_fabs(a);
    const bool is_whole = f64_trunc(b) == b;
    const ulong count = f64_to_ulong(f64_fabs(b));
    const f64 sign = is_whole && f64_field(b) < 1076 && (count & 1) ? a & F64_SIGN : 0;
    if (f64_is_special(a)) return sign | ((size == 0) == f64_signbit(b) ? F64_INFINITY : 0);
    if (f64_signbit(a) && !is_whole) return F64_NAN;
    ext_t base = ext_of(size), power = EXT_ONE;
    ## Squaring is quicker for small whole powers, and gives 2^n and 10^n exactly.
    if (is_whole && count < (size & F64_FRACTION ? 256 : 2048)) {
        for (int left = count; left; left >>= 1, base = ext_square(base))
            if (left & 1) power = ext_multiply(power, base);
        if (f64_signbit(b)) power = ext_divide(EXT_ONE, power);
    } else {
        power = ext_exp(ext_multiply(ext_of(b), ext_log(base)));
    }
    return sign | ext_rounded(power);
}

F64_INLINE f64 f64_pown(f64 a, int b) { return f64_pow(a, f64_from_int(b)); }

F64_CALLED f64 f64_rsqrt(f64 a)
{
    if (f64_is_zero(a)) return a | F64_INFINITY;
    return a > F64_INFINITY ? F64_NAN : ext_rounded(ext_divide(EXT_ONE, ext_sqrt(ext_of(a))));
}

F64_CALLED f64 f64_cbrt(f64 a)
{
    if (f64_is_special(a)) return a;
    const int third = f64_exponent(a) / 3;
    const ext_t rest = ext_scaled(ext_of(f64_fabs(a)), -3 * third);
    const ext_t root = ext_exp(ext_divide(ext_log(rest), ext_of_int(3)));
    return f64_copysign(ext_rounded(ext_scaled(root, third)), a);
}

F64_CALLED f64 f64_hypot(f64 a, f64 b)
{
    if (f64_isinf(a) || f64_isinf(b)) return F64_INFINITY;
    if (f64_isunordered(a, b)) return F64_NAN;
    return ext_rounded(ext_sqrt(ext_add(ext_square(ext_of(a)), ext_square(ext_of(b)))));
}

F64_CALLED f64 f64_sin(f64 a)
{
    return f64_isfinite(a) ? ext_rounded(ext_sine(ext_radians(a), 0)) ^ (a & F64_SIGN) : F64_NAN;
}

F64_CALLED f64 f64_cos(f64 a)
{
    return f64_isfinite(a) ? ext_rounded(ext_sine(ext_radians(a), 1)) : F64_NAN;
}

F64_INLINE f64 f64_sincos(f64 a) { return f64_sin(a); }

F64_INLINE f64 f64_sincos_stored(f64 a) { return f64_cos(a); }

F64_CALLED f64 f64_tan(f64 a)
{
    if (!f64_isfinite(a)) return F64_NAN;
    const ext_angle angle = ext_radians(a);
    return ext_rounded(ext_divide(ext_sine(angle, 0), ext_sine(angle, 1))) ^ (a & F64_SIGN);
}

F64_CALLED f64 f64_sinpi(f64 a)
{
    if (!f64_isfinite(a)) return F64_NAN;
    const ext_t sine = ext_sine(ext_half_turns(a), 0);
    return (sine.digits ? ext_rounded(sine) : 0) ^ (a & F64_SIGN);
}

F64_CALLED f64 f64_cospi(f64 a)
{
    if (!f64_isfinite(a)) return F64_NAN;
    const ext_t cosine = ext_sine(ext_half_turns(a), 1);
    return cosine.digits ? ext_rounded(cosine) : 0;
}

F64_CALLED f64 f64_tanpi(f64 a)
{
    if (!f64_isfinite(a)) return F64_NAN;
    const ext_angle angle = ext_half_turns(a);
    const ext_t sine = ext_sine(angle, 0), cosine = ext_sine(angle, 1);
    const f64 exact = (angle.quarters & 1 ? F64_INFINITY : 0) | (angle.quarters & 2 ? F64_SIGN : 0);
    return (angle.rest.digits ? ext_rounded(ext_divide(sine, cosine)) : exact) ^ (a & F64_SIGN);
}

% for suffix, unit in (("", "EXT_ONE"), ("pi", "EXT_ONE_OVER_PI")):
F64_CALLED f64 f64_atan2${suffix}(f64 a, f64 b)
{
    if (f64_isunordered(a, b)) return F64_NAN;
    return ext_rounded(ext_multiply(ext_atan2(ext_of(a), ext_of(b)), ${unit}));
}

F64_INLINE f64 f64_atan${suffix}(f64 a) { return f64_atan2${suffix}(a, F64_ONE); }

    % for name, sides in dict(asin="x, ext_other_side(x)", acos="ext_other_side(x), x").items():
F64_CALLED f64 f64_${name}${suffix}(f64 a)
{
    if (f64_fabs(a) > F64_ONE) return F64_NAN;
    const ext_t x = ext_of(a);
    return ext_rounded(ext_multiply(ext_atan2(${sides}), ${unit}));
}

    % endfor
% endfor
F64_CALLED f64 f64_sinh(f64 a)
{
    if (f64_is_special(a)) return a;
    const ext_t rise = ext_expm1(ext_of(f64_fabs(a)));
    const ext_t twice = ext_add(rise, ext_divide(rise, ext_add(rise, EXT_ONE)));
    return f64_copysign(ext_rounded(ext_scaled(twice, -1)), a);
}

F64_CALLED f64 f64_cosh(f64 a)
{
    if (f64_isnan(a)) return a;
    const ext_t power = ext_exp(ext_of(a));
    return ext_rounded(ext_scaled(ext_add(power, ext_divide(EXT_ONE, power)), -1));
}

F64_CALLED f64 f64_tanh(f64 a)
{
    if (f64_isnan(a)) return a;
    const ext_t rise = ext_expm1(ext_scaled(ext_of(f64_fabs(a)), 1));
    return f64_copysign(ext_rounded(ext_divide(rise, ext_add(rise, EXT_TWO))), a);
}

F64_CALLED f64 f64_asinh(f64 a)
{
    if (f64_is_special(a)) return a;
    const ext_t x = ext_of(f64_fabs(a)), square = ext_square(x);
    const ext_t excess = ext_divide(square, ext_add(EXT_ONE, ext_sqrt(ext_add(EXT_ONE, square))));
    return f64_copysign(ext_rounded(ext_log1p(ext_add(x, excess))), a);
}

F64_CALLED f64 f64_acosh(f64 a)
{
    if (a < F64_ONE || a >= F64_INFINITY) return a == F64_INFINITY ? a : F64_NAN;
    const ext_t excess = ext_subtract(ext_of(a), EXT_ONE);
    const ext_t root = ext_sqrt(ext_multiply(excess, ext_add(excess, EXT_TWO)));
    return f64_fabs(ext_rounded(ext_log1p(ext_add(excess, root))));
}

F64_CALLED f64 f64_atanh(f64 a)
{
    if (f64_fabs(a) >= F64_ONE) return f64_fabs(a) == F64_ONE ? a | F64_INFINITY : F64_NAN;
    const ext_t x = ext_of(f64_fabs(a));
    const ext_t twice = ext_log1p(ext_divide(ext_scaled(x, 1), ext_subtract(EXT_ONE, x)));
    return f64_copysign(ext_rounded(ext_scaled(twice, -1)), a);
}

F64_CALLED f64 f64_erf(f64 a)
{
    if (f64_isnan(a)) return a;
    if (f64_fabs(a) < F64_HALF) return ext_rounded(ext_erf(ext_of(a)));
    return f64_copysign(ext_rounded(ext_subtract(EXT_ONE, ext_erfc(ext_of(f64_fabs(a))))), a);
}

F64_CALLED f64 f64_erfc(f64 a)
{
    if (f64_isnan(a)) return a;
    if (f64_fabs(a) < F64_HALF) return ext_rounded(ext_subtract(EXT_ONE, ext_erf(ext_of(a))));
    const ext_t tail = ext_erfc(ext_of(f64_fabs(a)));
    return f64_signbit(a) ? ext_rounded(ext_subtract(EXT_TWO, tail)) : ext_rounded(tail);
}

F64_CALLED f64 f64_lgamma(f64 a)
{
    if (f64_isnan(a)) return a;
    if (f64_is_special(a) || (f64_signbit(a) && f64_trunc(a) == a)) return F64_INFINITY;
    const ext_t logarithm = ext_log_size_of_gamma(a);
    return logarithm.digits ? ext_rounded(logarithm) : 0;
}

F64_CALLED f64 f64_tgamma(f64 a)
{
    if (f64_is_zero(a) || a == F64_INFINITY) return a | F64_INFINITY;
    if (f64_isnan(a) || (f64_signbit(a) && f64_trunc(a) == a)) return F64_NAN;
    const bool is_negative = f64_signbit(a) && !(f64_to_ulong(f64_fabs(a)) & 1);
    return ext_rounded(ext_signed(ext_exp(ext_log_size_of_gamma(a)), is_negative));
}
