## Numbers with 64 binary digits and a wide exponent, in which the functions of float64 are found.
## The eleven spare digits absorb the errors of plain formulas, and no step overflows. So nothing
## here rounds with care, and there is no infinity or NaN.
<%!
    from fractions import Fraction
    from math import factorial, floor, isqrt

    # The constants have this many bits, which an angle near 2^1024 needs.
    ONE = 2**1400

    def odd_series(n, sign):
        """atan(1 / n) for a sign of -1, and atanh(1 / n) for 1."""
        total, power, k = 0, ONE // n, 0
        while power:
            total, power, k = total + sign**k * (power // (2 * k + 1)), power // n**2, k + 1
        return Fraction(total, ONE)

    PI = 16 * odd_series(5, -1) - 4 * odd_series(239, -1)
    LN_2 = 2 * odd_series(3, 1)
    LN_10 = 3 * LN_2 + 2 * odd_series(9, 1)
    ROOT_PI = Fraction(isqrt(floor(PI * ONE**2)), ONE)
    CONSTANTS = dict(
        ONE=1, TWO=2, PI=PI, ONE_OVER_PI=1 / PI, LN_2=LN_2, LOG2_E=1 / LN_2, LOG10_E=1 / LN_10
    )

    def log(x):
        """The natural logarithm of a fraction near 1, to 130 bits."""
        ratio = Fraction(floor((x - 1) / (x + 1) * 2**140), 2**140)
        return 2 * sum(ratio ** (2 * k + 1) / (2 * k + 1) for k in range(30))

    def constant(x):
        exponent = floor(x * ONE).bit_length() - ONE.bit_length()
        return f"ext_make({round(x * Fraction(2) ** (63 - exponent)):#x}ul, {exponent}, false)"

    def series(x, terms, sign="+"):
        """Horner's rule for positive terms, in units of 2^-63. `x` is in units of 2^-64."""
        first, *rest = terms
        inner = f" {sign} mul_hi({x}, {series(x, rest, sign)})" if rest else ""
        return f"{floor(first * 2**63):#x}ul{inner}"

    def signed_series(x, terms):
        """Horner's rule for terms in units of 2^-62. `x` is a long in units of 2^-63."""
        first, *rest = terms
        return f"{first}l" + (f" + 2 * mul_hi({x}, {signed_series(x, rest)})" if rest else "")

    def over(denominators):
        return [Fraction(1, each) for each in denominators]

    # Both come from mpmath's `chebyfit`, and are right to 2^-62. The first is (1 + 2x) erfcx(x) in
    # t = (x - 4) / (x + 4), for |t| up to 7/9. The second is lgamma(2 + z) / z, for |z| up to 1/2.
    ERFC_TERMS = [
        5686186349354679083, -643888752410838817, 70926126569930234, 314042233002451693,
        -465960448154683067, 432266404629695975, -305894820610707342, 171404911739270811,
        -74698863722868105, 23205865638881983, -3494612155784687, -918909581571474,
        694618149664289, -112520569391192, -51746517279948, 26329463677709, 1341491198191,
        -3804078544757, 363881466595, 506075697639, -100471146882, -65107208277, 17445917527,
        6178876262, -1858692951,
    ]
    LGAMMA_TERMS = [
        1949748606983720471, 1487116709445740102, -310607665075945885, 94912226474346549,
        -34059842417318411, 13330126078400886, -5500606537990335, 2350435821258671,
        -1029119680659269, 458666821676649, -207185676406703, 94572816160741, -43532203497549,
        20175630669540, -9402394222207, 4403934356204, -2080415122520, 982147417411, -438175492844,
        207986281617, -144411651976, 69007301272,
    ]
    # Of Stirling's series: the sizes of B(2k) / (2k (2k - 1)), for the Bernoulli numbers B.
    STIRLING_TERMS = [
        *over([12, 360, 1260, 1680, 1188]),
        Fraction(691, 360360), Fraction(1, 156), Fraction(3617, 122400),
    ]
%>

## The size is digits * 2^(exponent - 63). The leading one is at bit 63, unless `digits` is 0.
typedef struct { ulong digits; int exponent, is_negative; } ext_t;

F64_INLINE ext_t ext_make(ulong digits, int exponent, bool is_negative)
{
    ext_t x;
    x.digits = digits, x.exponent = exponent, x.is_negative = is_negative;
    return x;
}

## The same, for digits with their leading one anywhere. Zero has an exponent below all others.
F64_INLINE ext_t ext_normal(ulong digits, int exponent, bool is_negative)
{
    const int shift = clz(digits);
    return ext_make(digits << shift, digits ? exponent - shift : -(1 << 24), is_negative);
}

% for name, value in CONSTANTS.items():
#define EXT_${name} ${constant(value)}

% endfor
## Infinity becomes a number so large that most formulas give their limits.
F64_INLINE ext_t ext_of(f64 a)
{
    const int exponent = f64_is_zero(a) ? -(1 << 24) : f64_isfinite(a) ? f64_exponent(a) : 1 << 14;
    return ext_make(f64_fabs(a) ? f64_digits(a) : 0, exponent, f64_signbit(a));
}

F64_INLINE ext_t ext_of_int(int a) { return ext_normal(abs(a), 63, a < 0); }

F64_INLINE f64 ext_rounded(ext_t x)
{
    const f64 sign = x.is_negative ? F64_SIGN : 0;
    return x.digits ? f64_nearest(sign, x.exponent, f64_shift_sticky(x.digits, 1)) : sign;
}

F64_INLINE ext_t ext_signed(ext_t x, bool is_negative)
{
    return ext_make(x.digits, x.exponent, is_negative);
}

F64_INLINE ext_t ext_negate(ext_t x) { return ext_signed(x, !x.is_negative); }

F64_INLINE ext_t ext_scaled(ext_t x, int power)
{
    return ext_make(x.digits, x.exponent + power, x.is_negative);
}

F64_INLINE ulong ext_shifted(ulong digits, int count) { return count < 64 ? digits >> count : 0; }

## The size of a number below 1, in units of 2^-64.
F64_INLINE ulong ext_fixed(ext_t x) { return ext_shifted(x.digits, -1 - x.exponent); }

## Such a number with its sign, in units of 2^-63.
F64_INLINE long ext_signed_fixed(ext_t x)
{
    return x.is_negative ? -(ext_fixed(x) >> 1) : ext_fixed(x) >> 1;
}

F64_INLINE bool ext_is_smaller(ext_t x, ext_t y)
{
    return x.exponent == y.exponent ? x.digits < y.digits : x.exponent < y.exponent;
}

F64_INLINE ext_t ext_add(ext_t x, ext_t y)
{
    const bool swaps = ext_is_smaller(x, y), is_negative = swaps ? y.is_negative : x.is_negative;
    const int exponent = max(x.exponent, y.exponent);
    const ulong large = swaps ? y.digits : x.digits;
    const ulong small = ext_shifted(swaps ? x.digits : y.digits, abs(x.exponent - y.exponent));
    if (x.is_negative != y.is_negative) return ext_normal(large - small, exponent, is_negative);
    const ulong sum = large + small;
    const bool carries = sum < large;
    return ext_make(carries ? sum >> 1 | F64_SIGN : sum, exponent + carries, is_negative);
}

F64_INLINE ext_t ext_subtract(ext_t x, ext_t y) { return ext_add(x, ext_negate(y)); }

## By a constant below 64. With `|`, this would become an instruction that Oclgrind cannot run.
F64_INLINE ulong2 u128_shift_little(ulong2 a, int count)
{
    return (ulong2)(a.x << count, bitselect(a.y << count, a.x >> (64 - count), (1ul << count) - 1));
}

F64_INLINE ext_t ext_multiply(ext_t x, ext_t y)
{
    const ulong2 product = u128_product(x.digits, y.digits);
    const bool carries = product.y >> 63;
    const ulong digits = carries ? product.y : u128_shift_little(product, 1).y;
    return ext_make(digits, x.exponent + y.exponent + carries, x.is_negative != y.is_negative);
}

F64_INLINE ext_t ext_square(ext_t x) { return ext_multiply(x, x); }

## `x` times the sum of a series, which is in units of 2^-63.
F64_INLINE ext_t ext_times_sum(ext_t x, ulong sum)
{
    return ext_multiply(x, ext_normal(sum, 0, false));
}

F64_INLINE ext_t ext_divide(ext_t x, ext_t y)
{
    const ulong quotient = f64_quotient(x.digits, y.digits | F64_SIGN);
    return ext_normal(quotient, x.exponent - y.exponent, x.is_negative != y.is_negative);
}

F64_INLINE ext_t ext_sqrt(ext_t x)
{
    const ulong root = x.digits ? f64_root(x.digits >> (~x.exponent & 1)) : 0;
    return ext_normal(root, x.exponent >> 1, false);
}

## 2^(x * rate), for a rate from 1 to 2 in units of 2^-127. The product keeps 128 bits, since its
## whole part takes up to eleven. Beyond 2^13, `x` only has to overflow or underflow the result.
F64_INLINE ext_t ext_power_of_two(ext_t x, ulong2 rate)
{
    ulong2 product = u128_product(x.digits, rate.y);
    const ulong low = mul_hi(x.digits, rate.x);
    product.x += low;
    product.y += product.x < low;
    product = u128_shift_sticky(product, 62 - min(x.exponent, 12));
    if (x.is_negative) product = u128_subtract((ulong2)0, product);
    const ulong digits = ${series("product.x", [LN_2**k / factorial(k) for k in range(19)])};
    return ext_make(digits, (int)product.y, false);
}

% for name, rate, scale in (("exp", 1 / LN_2, 0), ("exp2", 1, 0), ("exp10", LN_10 / LN_2 / 2, 1)):
F64_INLINE ext_t ext_${name}(ext_t x)
{
<% high, low = divmod(floor(rate * 2**127), 2**64) %>\
    return ext_power_of_two(ext_scaled(x, ${scale}), (ulong2)(${hex(low)}ul, ${hex(high)}ul));
}

% endfor
F64_INLINE ext_t ext_expm1(ext_t x)
{
    if (x.exponent >= -4) return ext_subtract(ext_exp(x), EXT_ONE);
    const ulong size = ext_fixed(x), square = mul_hi(size, size);
    const ulong even = ${series("square", over(map(factorial, range(1, 11, 2))))};
    const ulong odd = mul_hi(size, ${series("square", over(map(factorial, range(2, 12, 2))))});
    return ext_times_sum(x, x.is_negative ? even - odd : even + odd);
}

## log(1 + x), for an `x` from -0.3 to 0.42. It is 2 atanh(x / (2 + x)).
F64_INLINE ext_t ext_log_near_one(ext_t x)
{
    const ext_t ratio = ext_divide(x, ext_add(EXT_TWO, x));
    const ulong square = ext_fixed(ext_square(ratio));
    return ext_times_sum(ext_scaled(ratio, 1), ${series("square", over(range(1, 25, 2)))});
}

## log(1 + x), for an `x` above -1. `sum` is 1 + x, which may be the more exact of the two.
F64_INLINE ext_t ext_log_of_sum(ext_t x, ext_t sum)
{
    const int power = sum.exponent + (sum.digits > ${hex(isqrt(2**127))}ul);
    if (power != 0) x = ext_subtract(ext_scaled(sum, -power), EXT_ONE);
    return ext_add(ext_log_near_one(x), ext_multiply(ext_of_int(power), EXT_LN_2));
}

F64_INLINE ext_t ext_log(ext_t x) { return ext_log_of_sum(ext_subtract(x, EXT_ONE), x); }

F64_INLINE ext_t ext_log1p(ext_t x) { return ext_log_of_sum(x, ext_add(x, EXT_ONE)); }

## The bits of 2 / pi, from 128 places before the binary point.
constant ulong ext_two_over_pi[] = {
% for word in range(-1, 20):
    ${hex(floor(2 / PI * Fraction(2) ** (64 * word)) % 2**64)}ul,
% endfor
};

F64_INLINE ulong ext_bits_of_two_over_pi(int first)
{
    const int word = first >> 6, shift = first & 63;
    return ext_two_over_pi[word] << shift | ext_two_over_pi[word + 1] >> 1 >> (63 - shift);
}

## An angle as `quarters` right angles and a rest of at most half of one.
typedef struct { ext_t rest; int quarters; } ext_angle;

## From the part of a whole turn, in units of 2^-128.
F64_INLINE ext_angle ext_angle_of_turn(ulong2 turn)
{
    ext_angle angle;
    angle.quarters = (turn.y + (1ul << 61)) >> 62;
    ulong2 rest = u128_shift_little(turn, 2);
    const bool is_negative = rest.y >> 63;
    if (is_negative) rest = u128_subtract((ulong2)0, rest);
    const int shift = min(u128_clz(rest), 127);
    const ext_t share = ext_normal(u128_shift_left(rest, shift).y, -2 - shift, is_negative);
    angle.rest = ext_multiply(share, EXT_PI);
    return angle;
}

## The size of a finite `a`, in radians. This is Payne and Hanek's reduction: the bits of 2 / pi
## before a window of 192 give only whole turns, and those after it give too little to matter.
F64_INLINE ext_angle ext_radians(f64 a)
{
    const ext_t x = ext_of(f64_fabs(a));
    const int first = max(x.exponent, -1) + 74;
    const ulong digits = x.digits >> 11, low = mul_hi(digits, ext_bits_of_two_over_pi(first + 128));
    ulong2 turn = u128_product(digits, ext_bits_of_two_over_pi(first + 64));
    turn.x += low;
    turn.y += digits * ext_bits_of_two_over_pi(first) + (turn.x < low);
    ext_angle angle = ext_angle_of_turn(turn);
    if (x.exponent < -1) angle.rest = x, angle.quarters = 0;
    return angle;
}

## The size of a finite `a`, in half turns.
F64_INLINE ext_angle ext_half_turns(f64 a)
{
    const ext_t x = ext_of(f64_fabs(a));
    const int shift = clamp(x.exponent + 64, 0, 127);
    ext_angle angle = ext_angle_of_turn(u128_shift_left((ulong2)(x.digits, 0), shift));
    if (x.exponent < -2) angle.rest = ext_multiply(x, EXT_PI), angle.quarters = 0;
    return angle;
}

## The sine of `angle` and `more` right angles.
F64_INLINE ext_t ext_sine(ext_angle angle, int more)
{
    const int quarters = angle.quarters + more;
    const ulong square = ext_fixed(ext_square(angle.rest));
    ulong sum;
    if (quarters & 1) sum = ${series("square", over(map(factorial, range(0, 20, 2))), "-")};
    else sum = ${series("square", over(map(factorial, range(1, 21, 2))), "-")};
    if (quarters & 1) angle.rest = EXT_ONE;
    const ext_t sine = ext_times_sum(angle.rest, sum);
    return ext_signed(sine, sine.is_negative != (quarters >> 1 & 1));
}

F64_INLINE ext_t ext_atan2(ext_t y, ext_t x)
{
    const bool is_steep = ext_is_smaller(x, y);
    ext_t rise = ext_signed(y, false), run = ext_signed(x, false);
    if (is_steep) rise = run, run = ext_signed(y, false);
    ## Above the tangent of pi / 8, the angle is measured from the diagonal.
    const bool is_turned = ext_is_smaller(ext_multiply(run, ${constant(Fraction(29, 70))}), rise);
    if (is_turned && rise.digits) {
        const ext_t sum = ext_add(rise, run);
        rise = ext_subtract(rise, run);
        run = sum;
    }
    const ext_t ratio = ext_divide(rise, run);
    const ulong square = ext_fixed(ext_square(ratio));
    ext_t angle = ext_times_sum(ratio, ${series("square", over(range(1, 47, 2)), "-")});
    int eighths = is_turned && run.digits;
    if (is_steep) eighths = 2 - eighths;
    if (x.is_negative) eighths = 4 - eighths;
    if (is_steep != x.is_negative) angle = ext_negate(angle);
    angle = ext_add(ext_multiply(ext_of_int(eighths), ext_scaled(EXT_PI, -2)), angle);
    return ext_signed(angle, y.is_negative);
}

## The other side of a right triangle whose hypotenuse is 1.
F64_INLINE ext_t ext_other_side(ext_t x)
{
    return ext_sqrt(ext_multiply(ext_subtract(EXT_ONE, x), ext_add(EXT_ONE, x)));
}

## For a size below 1/2.
F64_INLINE ext_t ext_erf(ext_t x)
{
    const ulong square = ext_fixed(ext_square(x));
<% terms = [2 / ROOT_PI / factorial(k) / (2 * k + 1) for k in range(14)] %>\
    return ext_times_sum(x, ${series("square", terms, "-")});
}

## For an `x` of 1/2 or more. From 32 on, the result underflows.
F64_INLINE ext_t ext_erfc(ext_t x)
{
    if (x.exponent >= 5) x = ext_scaled(EXT_ONE, 5);
    const ext_t four = ext_scaled(EXT_ONE, 2);
    const long t = ext_signed_fixed(ext_divide(ext_subtract(x, four), ext_add(x, four)));
    const ext_t fitted = ext_normal(${signed_series("t", ERFC_TERMS)}, 1, false);
    const ext_t bell = ext_exp(ext_negate(ext_square(x)));
    return ext_divide(ext_multiply(fitted, bell), ext_add(EXT_ONE, ext_scaled(x, 1)));
}

## For a positive `x`.
F64_INLINE ext_t ext_lgamma(ext_t x)
{
    if (!ext_is_smaller(x, ext_of_int(12))) {
        const ext_t inverse = ext_divide(EXT_ONE, x);
        const ext_t less = ext_subtract(x, ext_scaled(EXT_ONE, -1));
        const ulong square = ext_fixed(ext_square(inverse));
        const ext_t tail = ext_times_sum(inverse, ${series("square", STIRLING_TERMS, "-")});
        const ext_t head = ext_subtract(ext_multiply(less, ext_log(x)), x);
        return ext_add(head, ext_add(tail, ${constant((3 * LN_2 + log(PI / 4)) / 2)}));
    }
    ## gamma(x + 1) = x gamma(x) leads from x to 2 + z, with z at most 1/2 in size.
    const int whole = (ext_shifted(x.digits, 62 - x.exponent) + 1) >> 1;
    const ext_t z = ext_subtract(x, ext_of_int(whole));
    ext_t factor = EXT_ONE;
    for (int k = min(whole, 2); k < max(whole, 2); k++)
        factor = ext_multiply(factor, ext_add(z, ext_of_int(k)));
    const long t = ext_signed_fixed(z);
    const ext_t near_two = ext_times_sum(z, (ulong)(${signed_series("t", LGAMMA_TERMS)}) << 1);
    const ext_t steps = ext_log(factor);
    return ext_add(near_two, ext_signed(steps, steps.is_negative != (whole < 2)));
}

## log |gamma(a)|, for a finite `a` that is no pole. It is reflected if it is negative.
F64_INLINE ext_t ext_log_size_of_gamma(f64 a)
{
    const ext_t size = ext_of(f64_fabs(a)), of_size = ext_lgamma(size);
    if (!f64_signbit(a)) return of_size;
    const ext_t sine = ext_signed(ext_sine(ext_half_turns(a), 0), false);
    return ext_subtract(ext_log(ext_divide(EXT_PI, ext_multiply(size, sine))), of_size);
}
