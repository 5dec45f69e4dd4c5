## Coordinates, as place_t. Which sample is nearest, and whether a point is inside, can hang on the
## last bit. They are doubles, or else numbers with 64 bits on each side of the point that round
## every step as a double would. Those are faster than emulated doubles, and serve float32 results.
## A NaN's `floor_of` is LONG_MIN, and no other passes 2^62.
## `fixed_of` is a place below 2^30, times 2^32.

<%def name="doubles()">
typedef double place_t;
#define PLACE(name) as_double(name##_high)
#define HALF 0.5
INLINE place_t moved(place_t x, place_t by) { return x + by; }
INLINE place_t scaled(place_t x, index_t count) { return x * count; }
INLINE place_t place_of_whole(long a) { return a; }
INLINE place_t place_of_float(float a) { return a; }
INLINE place_t place_of_bits(long a) { return as_double(a); }
INLINE bool is_between(place_t x, index_t low, index_t high) { return x >= low & x < high; }

## Some drivers' `floor` takes dozens of instructions, so these do without it.
INLINE place_t limited(place_t x) { return x < -0x1p62 ? -0x1p62 : x > 0x1p62 ? 0x1p62 : x; }
INLINE long floor_of(place_t x)
{
    return x != x ? LONG_MIN : (long)limited(x) - (limited(x) < (long)limited(x));
}
INLINE bool is_whole(place_t x) { return limited(x) == floor_of(x); }
INLINE real_t fraction_of(place_t x) { return limited(x) - floor_of(x); }
INLINE ulong fixed_of(place_t x) { return (long)limited(x * 0x1p32); }

## The floor and the fraction of a place that fits index_t.
INLINE index_t split(place_t x, real_t *fraction)
{
    const double rounded = x + 0x1.8p52, gap = x - (rounded - 0x1.8p52);
    *fraction = (real_t)gap + (gap < 0 ? 1 : 0);
    return as_long(rounded) - as_long(0x1.8p52) - (gap < 0);
}
</%def>

<%def name="fixed_points()">
typedef struct { long whole; ulong part; } place_t;
#define PLACE(name) (place_t){name##_high, name##_low}
#define HALF (place_t){0, 1ul << 63}

INLINE place_t exact_sum(place_t a, place_t b)
{
    const ulong part = a.part + b.part;
    return (place_t){a.whole + b.whole + (part < a.part), part};
}

INLINE place_t to_53_bits(place_t x)
{
    const long sign = x.whole >> 63;
    const int bits = x.whole != sign ? 128 - clz(x.whole ^ sign) : 64 - clz(x.part ^ sign);
    if (bits <= 53) return x;
    const ulong unit = 1ul << min(bits - 53, 63);
    x = exact_sum(x, (place_t){0, unit / 2 - !(x.part & unit)});
    return (place_t){x.whole, x.part & -unit};
}

INLINE place_t moved(place_t x, place_t by)
{
    return x.whole == LONG_MIN ? x : to_53_bits(exact_sum(x, by));
}

INLINE place_t scaled(place_t x, index_t count)
{
    return to_53_bits((place_t){x.whole * count + mul_hi(x.part, (ulong)count), x.part * count});
}

INLINE place_t place_of_whole(long a) { return (place_t){clamp(a, -(1l << 62), 1l << 62), 0}; }

## size * 2^power, for a size below 2^53.
INLINE place_t place_of_parts(bool is_negative, bool is_nan, ulong size, int power)
{
    if (is_nan) return (place_t){LONG_MIN, 0};
    place_t x = {0, 0};
    if (power >= 0) x.whole = power < (int)clz(size) - 1 ? size << power : 1l << 62;
    else if (power > -64) x = (place_t){size >> -power, size << (64 + power)};
    else x.part = max(size >> min(-64 - power, 63), (ulong)(size != 0));
    return is_negative ? (place_t){~x.whole + !x.part, -x.part} : x;
}

INLINE place_t place_of_float(float a)
{
    const int exponent = as_int(a) >> 23 & 255;
    const ulong size = as_int(a) & 0x7fffff | (exponent != 0) << 23;
    return place_of_parts(a < 0, isnan(a), size, exponent - 150);
}

INLINE place_t place_of_bits(long a)
{
    const int exponent = a >> 52 & 2047;
    const ulong size = a & 0xfffffffffffff | (ulong)(exponent != 0) << 52;
    return place_of_parts(a < 0, exponent == 2047 && size > 1ul << 52, size, exponent - 1075);
}

INLINE bool is_between(place_t x, index_t low, index_t high)
{
    return x.whole == (index_t)x.whole & (index_t)x.whole >= low & (index_t)x.whole < high;
}

INLINE bool is_whole(place_t x) { return !x.part; }
INLINE long floor_of(place_t x) { return x.whole; }
INLINE ulong fixed_of(place_t x) { return upsample((uint)x.whole, (uint)(x.part >> 32)); }

INLINE real_t fraction_of(place_t x)
{
    const float high = (uint)(x.part >> 40) * 0x1p-24f, low = (uint)(x.part >> 8) * 0x1p-56f;
    return high + low;
}

INLINE index_t split(place_t x, real_t *fraction)
{
    *fraction = fraction_of(x);
    return x.whole;
}
</%def>
