## Bodies of the arithmetic operations on a, b and c. Each takes vectors too, except for the kinds
## that its row in `_core/scalar_ops.py` lists as lanewise.

## Signed overflow is undefined in C, and wraps in NumPy.
<%def name="wrapping(t, left, sign, right)" filter="trim">
% if t.lanes == 1 and t.bits < 32:
(${t})((uint)(${left}) ${sign} (uint)(${right}))
% else:
as_${t}(as_${t.unsigned}(${left}) ${sign} as_${t.unsigned}(${right}))
% endif
</%def>

<%def name="additive(t, sign)">
% if t.kind == "c":
    return make_${t}(a.re ${sign} b.re, a.im ${sign} b.im);
% elif t.kind == "f":
    return a ${sign} b;
% else:
    return ${wrapping(t, "a", sign, "b")};
% endif
</%def>

<%def name="add(t, _)">${"return a | b;" if t.kind == "b" else additive(t, "+")}</%def>
<%def name="subtract(t, _)">${additive(t, "-")}</%def>

<%def name="multiply(t, _)">
% if t.kind == "c":
    return make_${t}(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
% elif t.kind == "f":
    return a * b;
% else:
    return ${wrapping(t, "a", "*", "b")};
% endif
</%def>

## a * b + c for matrix products: one instruction where the device has it.
<%def name="multiply_add(t, _b, _c)">
#pragma OPENCL FP_CONTRACT ON
% if t.kind == "c":
    c.re = a.re * b.re + c.re;
    c.im = a.re * b.im + c.im;
    return make_${t}(c.re - a.im * b.im, a.im * b.re + c.im);
% else:
    return a * b + c;
% endif
</%def>

<%def name="divide(t, _)">
% if t.kind == "c":
    ## Smith's method: no overflow in |b|^2.
    if (b.re == 0 && b.im == 0) return make_${t}(a.re / fabs(b.re), a.im / fabs(b.re));
    if (fabs(b.re) >= fabs(b.im)) {
        const ${t.real} ratio = b.im / b.re, scale = b.re + b.im * ratio;
        return make_${t}((a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale);
    }
    const ${t.real} ratio = b.re / b.im, scale = b.im + b.re * ratio;
    return make_${t}((a.re * ratio + a.im) / scale, (a.im * ratio - a.re) / scale);
% else:
    return a / b;
% endif
</%def>

## Integer division by zero gives 0, and the least integer over -1 wraps: C would trap on both.
<%def name="floor_divide(t, _)">
% if t.kind == "u":
    return b == 0 ? 0 : a / b;
% elif t.kind == "i":
    if (b == 0) return 0;
    if (b == -1) return ${lib.op("negative", t)}(a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
% else:
    if (b == 0 || isinf(a) || isinf(b)) return a / b;
    const ${t} rest = fmod(a, b);
    const ${t} whole = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    return whole == 0 ? copysign((${t})0, a / b) : whole;
% endif
</%def>

<%def name="remainder(t, _)">
    const ${t} rest = ${lib.op("fmod", t, t)}(a, b);
% if t.kind == "f":
    if (rest == 0) return copysign((${t})0, b);
% endif
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
</%def>

<%def name="built_in(t, function)">
% if t.bits == 64 and t.lanes > 4 and lib.quirks.wide_doubles_fail:
    <% half = lib.type(t.dtype, t.lanes // 2); of_half = lib.op(function, half, half) %>
    return (${t})(${of_half}(a.lo, b.lo), ${of_half}(a.hi, b.hi));
% else:
    return ${function}(a, b);
% endif
</%def>

<%def name="fmod(t, _)">
% if t.kind == "f":
    ${built_in(t, "fmod")}
% else:
    return b == 0${" || b == -1" * (t.kind == "i")} ? 0 : a % b;
% endif
</%def>

<%def name="pow(t, _)">
% if t.kind == "f":
    ${built_in(t, "pow")}
% elif t.kind == "c":
    <% times = lib.op("multiply", t, t) %>
    if (b.re == 0 && b.im == 0) return make_${t}(1, 0);
    if (a.re == 0 && a.im == 0) return b.re > 0 ? make_${t}(0, 0) : make_${t}(NAN, NAN);
    if (b.im != 0 || b.re != rint(b.re) || fabs(b.re) >= 100)
        return ${lib.op("exp", t)}(${times}(b, ${lib.op("log", t)}(a)));
    int exponent = (int)fabs(b.re);
    for (; !(exponent & 1); exponent >>= 1) a = ${times}(a, a);
    ${t} power = a;
    while (exponent >>= 1) {
        a = ${times}(a, a);
        if (exponent & 1) power = ${times}(power, a);
    }
    return b.re < 0 ? ${lib.op("reciprocal", t)}(power) : power;
% else:
    % if t.kind == "i":
    ## The caller raises for this, but the loop must end.
    if (b < 0) return 0;
    % endif
    ${t} power = 1;
    for (; b != 0; b >>= 1) {
        if (b & 1) power = ${wrapping(t, "power", "*", "a")};
        a = ${wrapping(t, "a", "*", "a")};
    }
    return power;
% endif
</%def>

<%def name="float_power(t, _)">return ${lib.op("pow", t, t)}(a, b);</%def>

## pow(a, 0.5), which unlike the root is positive at -0 and at minus infinity.
<%def name="power_of_half(t)">
    const ${t} root = ${lib.op("sqrt", t)}(a);
% if t.kind == "c":
    return root;
% else:
    return (a == (${t})0 || a == (${t})(-INFINITY)) ? fabs(a) : root;
% endif
</%def>

## Euclid's algorithm on the magnitudes, as unsigned numbers.
<%def name="gcd(t, _)">
    <% size = lib.op("abs", t) %>
    ${t.unsigned} divisor = as_${t.unsigned}(${size}(a)), rest = as_${t.unsigned}(${size}(b));
    while (rest != 0) {
        const ${t.unsigned} next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return as_${t}(divisor);
</%def>

<%def name="lcm(t, _)">
    const ${t.unsigned} divisor = as_${t.unsigned}(${lib.op("gcd", t, t)}(a, b));
    if (divisor == 0) return 0;
    <% times, size = lib.op("multiply", t.unsigned, t.unsigned), lib.op("abs", t) %>
    const ${t.unsigned} share = as_${t.unsigned}(${size}(a)) / divisor;
    const ${t.unsigned} multiple = ${times}(share, as_${t.unsigned}(${size}(b)));
    return as_${t}(multiple);
</%def>

<%def name="negative(t)">
% if t.kind == "c":
    return make_${t}(-a.re, -a.im);
% elif t.kind == "f":
    return -a;
% else:
    return ${wrapping(t, f"({t})0", "-", "a")};
% endif
</%def>

<%def name="positive(t)">return a;</%def>

<%def name="abs(t)">
% if t.kind == "c":
    return ${lib.op("hypot", t.real, t.real)}(a.re, a.im);
% elif t.kind == "f":
    return fabs(a);
% elif t.kind == "i":
    ## ROCm's own `abs` negates in the signed type, which is undefined for the least value.
    return max(a, ${lib.op("negative", t)}(a));
% else:
    return a;
% endif
</%def>

<%def name="fabs(t)">return fabs(a);</%def>

## |a|^2, for variances.
<%def name="squared_magnitude(t)">
    return ${"a.re * a.re + a.im * a.im" if t.kind == "c" else "a * a"};
</%def>

## A complex or real value over a real one.
<%def name="divide_by_real(t, _)">
    return ${f"make_{t}(a.re / b, a.im / b)" if t.kind == "c" else "a / b"};
</%def>

<%def name="sign(t)">
% if t.kind == "c":
    const ${t.real} size = ${lib.op("abs", t, result=t.real)}(a);
    if (isinf(a.re) && isinf(a.im)) return make_${t}(NAN, NAN);
    if (isinf(a.re)) return make_${t}(copysign((${t.real})1, a.re), 0);
    if (isinf(a.im)) return make_${t}(0, copysign((${t.real})1, a.im));
    return size == 0 ? make_${t}(0, 0) : make_${t}(a.re / size, a.im / size);
% elif t.kind in "iu":
    return clamp(a, (${t})(${-1 if t.kind == "i" else 0}), (${t})1);
% else:
    return a > (${t})0 ? (${t})1 : a < (${t})0 ? (${t})(-1) : a == (${t})0 ? (${t})0 : a;
% endif
</%def>

<%def name="heaviside(t, _)">
    return a > (${t})0 ? (${t})1 : a < (${t})0 ? (${t})0 : a == (${t})0 ? b : a;
</%def>

<%def name="square(t)">return ${lib.op("multiply", t, t)}(a, a);</%def>

<%def name="reciprocal(t)">
% if t.kind == "c":
    <% over = lib.op("divide", t, t) %>
    return a.re == 0 && a.im == 0 ? make_${t}(NAN, NAN) : ${over}(make_${t}(1, 0), a);
% elif t.kind == "f":
    return (${t})1 / a;
% else:
    return a == 1${" || a == -1" * (t.kind == "i")} ? a : 0;
% endif
</%def>

<%def name="real(t)">return ${"a.re" if t.kind == "c" else "a"};</%def>
<%def name="imag(t)">return ${"a.im" if t.kind == "c" else "0"};</%def>
<%def name="conj(t)">return ${f"make_{t}(a.re, -a.im)" if t.kind == "c" else "a"};</%def>

## a, if it compares by `sign` with b or if the operand `nan_keeps_a` is NaN; else b.
<%def name="extreme(t, sign, nan_keeps_a)">
% if t.kind == "c":
    <% compare = lib.op("greater_equal" if sign == ">" else "less_equal", t, t, result=t.truth) %>
    return ${lib.op("isnan", t, result=t.truth)}(${nan_keeps_a}) || ${compare}(a, b) ? a : b;
% elif t.kind == "f":
    return (a ${sign} b || ${nan_keeps_a} != ${nan_keeps_a}) ? a : b;
% else:
    return a ${sign} b ? a : b;
% endif
</%def>

<%def name="maximum(t, _)">${extreme(t, ">", "a")}</%def>
<%def name="minimum(t, _)">${extreme(t, "<", "a")}</%def>
<%def name="fmax(t, _)">${extreme(t, ">", "b")}</%def>
<%def name="fmin(t, _)">${extreme(t, "<", "b")}</%def>

<%def name="clip(t, _low, _high)">
    return ${lib.op("minimum", t, t)}(${lib.op("maximum", t, t)}(a, b), c);
</%def>

<%def name="copysign(t, _)">return copysign(a, b);</%def>

<%def name="nextafter(t, _)">
% if t.is_half:
    if (isnan(a) || isnan(b)) return NAN;
    if (a == b) return b;
    const ushort bits = ${lib.helper("memory", "half_bits", t, "float")}(a);
    const ushort next = a == 0 ? (b < 0 ? 0x8001 : 1) : bits + ((a < b) == (a > 0) ? 1 : -1);
    return ${lib.helper("memory", "half_from_bits", t)}(next);
% else:
    return nextafter(a, b);
% endif
</%def>

## As in NumPy, a float16's neighbour is the one above it, and another's is the one further from 0.
<%def name="spacing(t)">
    const ${t} towards = ${"INFINITY" if t.is_half else "a < 0 ? -INFINITY : INFINITY"};
    return isinf(a) ? NAN : ${lib.op("nextafter", t, t)}(a, towards) - a;
</%def>

<%def name="ldexp(t, exponent)">
    const ${exponent} limited = clamp(b, (${exponent})(-4096), (${exponent})4096);
    return ldexp(a, ${values.convert(t.of(dtypes.int32), "limited")});
</%def>

## The two results of frexp.
<%def name="mantissa(t)">
    ${t.of(dtypes.int32)} exponent;
    return frexp(a, &exponent);
</%def>

<%def name="exponent(t)">
    ${t.of(dtypes.int32)} exponent;
    frexp(isfinite(a) ? a : (${t})0, &exponent);
    return exponent;
</%def>

<%def name="rounded(t, function)">
% if t.kind == "c":
    return make_${t}(${function}(a.re), ${function}(a.im));
% else:
    return ${f"{function}(a)" if t.kind == "f" else "a"};
% endif
</%def>

<%def name="floor(t)">${rounded(t, "floor")}</%def>
<%def name="ceil(t)">${rounded(t, "ceil")}</%def>
<%def name="trunc(t)">${rounded(t, "trunc")}</%def>
<%def name="rint(t)">${rounded(t, "rint")}</%def>

## The offset of index `a` along an axis of length `b` and stride `c`. A negative index counts from
## the end, and one that is out of range gives the last place, so no read can leave its buffer.
<%def name="displacement(t, _extent, _stride)">
    const ${t} place = a + (b & (a >> ${t.bits - 1})), last = b - 1;
    return as_${t}(min(as_${t.unsigned}(place), as_${t.unsigned}(last))) * c;
</%def>
