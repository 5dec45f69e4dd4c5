## Bodies of the maths functions of one complex scalar a, with the branch cuts and special values
## of the Array API standard, which are mostly C99's. The inverse functions follow Kahan, "Branch
## Cuts for Complex Elementary Functions".

<%def name="constant(t, name)" filter="trim">${name}${"_F" if t.word == "float" else ""}</%def>

## Beyond this size, z * z + 1 rounds to z * z.
<%def name="large(t)" filter="trim">${"1e4f" if t.word == "float" else "1e9"}</%def>

## Beyond this, exp overflows before a factor below 1 can help.
<%def name="exp_limit(t)" filter="trim">${80 if t.word == "float" else 700}</%def>

<%def name="sqrt(t)">
    if (isinf(a.im)) return make_${t}(INFINITY, a.im);
    if (a.re == INFINITY) return make_${t}(a.re, isnan(a.im) ? a.im : copysign((${t.real})0, a.im));
    if (a.re == -INFINITY) return make_${t}(isnan(a.im) ? a.im : 0, copysign(a.re, a.im));
    if (a.re == 0 && a.im == 0) return make_${t}(0, a.im);
    const ${t.real} unit = fmax(fabs(a.re), fabs(a.im)) > 1 ? 0.5f : 4096, scale = unit * unit;
    const ${t.real} size = hypot(a.re * scale, a.im * scale);
    const ${t.real} root = sqrt((fabs(a.re * scale) + size) * 0.5f) / unit;
    const ${t.real} other = a.im / (2 * root);
    return a.re >= 0 ? make_${t}(root, other) : make_${t}(fabs(other), copysign(root, a.im));
</%def>

<%def name="exp(t)">
    if (a.im == 0) return make_${t}(exp(a.re), a.im);
    if (isinf(a.re) && !isfinite(a.im)) return a.re < 0 ? make_${t}(0, 0) : make_${t}(a.re, NAN);
    const bool in_halves = a.re > ${exp_limit(t)};
    const ${t.real} first = exp(in_halves ? a.re * 0.5f : a.re), second = in_halves ? first : 1;
    return make_${t}(first * cos(a.im) * second, first * sin(a.im) * second);
</%def>

<%def name="exp2(t)">
    <% ln2 = capture(constant, t, "M_LN2") %>
    return ${lib.op("exp", t)}(make_${t}(a.re * ${ln2}, a.im * ${ln2}));
</%def>

<%def name="expm1(t)">
    if (a.re == 0 && a.im == 0) return make_${t}(0, a.im);
    const ${t} power = ${lib.op("exp", t)}(a);
    if (!(fabs(a.re) < 1)) return make_${t}(power.re - 1, power.im);
    const ${t.real} half_sine = sin(a.im * 0.5f);
    return make_${t}(expm1(a.re) * cos(a.im) - 2 * half_sine * half_sine, power.im);
</%def>

<%def name="log(t)">
    const ${t.real} most = fmax(fabs(a.re), fabs(a.im)), least = fmin(fabs(a.re), fabs(a.im));
    const ${t.real} angle = atan2(a.im, a.re);
    if (most > 0.7f && most < 1.4f && !isnan(angle))
        return make_${t}(log1p((most - 1) * (most + 1) + least * least) * 0.5f, angle);
    if (most > 4)
        return make_${t}(log(hypot(a.re * 0.5f, a.im * 0.5f)) + ${constant(t, "M_LN2")}, angle);
    return make_${t}(log(hypot(a.re, a.im)), angle);
</%def>

<%def name="scaled_log(t, factor)">
    const ${t} natural = ${lib.op("log", t)}(a);
    return make_${t}(natural.re * ${constant(t, factor)}, natural.im * ${constant(t, factor)});
</%def>

<%def name="log2(t)">${scaled_log(t, "M_LOG2E")}</%def>
<%def name="log10(t)">${scaled_log(t, "M_LOG10E")}</%def>

<%def name="log1p(t)">
    if (fabs(a.re) < 0.5f && fabs(a.im) < 0.5f)
        return make_${t}(log1p(a.re * (2 + a.re) + a.im * a.im) * 0.5f, atan2(a.im, 1 + a.re));
    return ${lib.op("log", t)}(make_${t}(1 + a.re, a.im));
</%def>

## (re_function(a.re) * cos(a.im), im_function(a.re) * sin(a.im)), which is sinh or cosh.
<%def name="hyperbolic(t, re_function, im_function)">
<%
    if re_function == "sinh":
        im_on_real_axis, without_angle = "a.im", "a.re, NAN"
    else:
        im_on_real_axis = f"isnan(a.re) ? a.im : copysign(({t.real})1, a.re) * a.im"
        without_angle = "NAN, 0"
%>
    if (a.im == 0) return make_${t}(${re_function}(a.re), ${im_on_real_axis});
    if (!isfinite(a.im) && a.re == 0) return make_${t}(${without_angle});
    if (!isfinite(a.im) && isinf(a.re)) return make_${t}(INFINITY, NAN);
    const bool in_halves = fabs(a.re) > ${exp_limit(t)};
    const ${t.real} x = in_halves ? a.re * 0.5f : a.re, second = in_halves ? exp(fabs(x)) : 1;
    return make_${t}(${re_function}(x) * cos(a.im) * second,
                     ${im_function}(x) * sin(a.im) * second);
</%def>

<%def name="sinh(t)">${hyperbolic(t, "sinh", "cosh")}</%def>
<%def name="cosh(t)">${hyperbolic(t, "cosh", "sinh")}</%def>

<%def name="tanh(t)">
    if (a.im == 0) return make_${t}(tanh(a.re), a.im);
    if (isinf(a.re)) return make_${t}(copysign((${t.real})1, a.re), copysign((${t.real})0, a.im));
    if (!isfinite(a.im)) return make_${t}(a.re == 0 ? a.re : NAN, NAN);
    if (fabs(a.re) > 20)
        return make_${t}(copysign((${t.real})1, a.re),
                         4 * sin(a.im) * cos(a.im) * exp(-2 * fabs(a.re)));
    const ${t.real} tangent = tan(a.im), secant2 = 1 + tangent * tangent, s = sinh(a.re);
    const ${t.real} scale = 1 + secant2 * s * s;
    return make_${t}(secant2 * sqrt(1 + s * s) * s / scale, tangent / scale);
</%def>

## f(z) = -i g(iz)
<%def name="rotated(t, g)">
    const ${t} w = ${lib.op(g, t)}(make_${t}(-a.im, a.re));
    return make_${t}(w.im, -w.re);
</%def>

<%def name="sin(t)">${rotated(t, "sinh")}</%def>
<%def name="tan(t)">${rotated(t, "tanh")}</%def>
<%def name="asin(t)">${rotated(t, "asinh")}</%def>
<%def name="atan(t)">${rotated(t, "atanh")}</%def>
<%def name="cos(t)">return ${lib.op("cosh", t)}(make_${t}(-a.im, a.re));</%def>

<%def name="asinh(t)">
    if (isnan(a.re) && a.im == 0) return a;
    if (fabs(a.re) > ${large(t)} || fabs(a.im) > ${large(t)}) {
        const ${t} w = ${lib.op("log", t)}(make_${t}(fabs(a.re), a.im));
        return make_${t}(copysign(w.re + ${constant(t, "M_LN2")}, a.re), w.im);
    }
    const ${t} p = ${lib.op("sqrt", t)}(make_${t}(1 + a.im, -a.re));
    const ${t} q = ${lib.op("sqrt", t)}(make_${t}(1 - a.im, a.re));
    return make_${t}(asinh(p.re * q.im - p.im * q.re), atan2(a.im, p.re * q.re - p.im * q.im));
</%def>

<%def name="acos(t)">
    if (a.re == 0 && isnan(a.im)) return make_${t}(${constant(t, "M_PI_2")}, a.im);
    if (fabs(a.re) > ${large(t)} || fabs(a.im) > ${large(t)}) {
        const ${t} w = ${lib.op("log", t)}(a);
        return make_${t}(fabs(w.im), -copysign(w.re + ${constant(t, "M_LN2")}, a.im));
    }
    const ${t} p = ${lib.op("sqrt", t)}(make_${t}(1 - a.re, -a.im));
    const ${t} q = ${lib.op("sqrt", t)}(make_${t}(1 + a.re, a.im));
    return make_${t}(2 * atan2(p.re, q.re), asinh(q.re * p.im - q.im * p.re));
</%def>

<%def name="acosh(t)">
    const ${t} w = ${lib.op("acos", t)}(a);
    return make_${t}(fabs(w.im), copysign(w.re, a.im));
</%def>

<%def name="atanh(t)">
    const ${t.real} x = fabs(a.re), y = fabs(a.im);
    const ${t.real} right_angle = copysign(${constant(t, "M_PI_2")}, a.im);
    if (isinf(x) || isinf(y))
        return make_${t}(copysign((${t.real})0, a.re), isnan(y) ? y : right_angle);
    if (x == 0 && isnan(y)) return a;
    if (isnan(x) || isnan(y)) return make_${t}(NAN, NAN);
    if (fmax(x, y) > ${large(t)}) {
        const ${t} w = ${lib.op("reciprocal", t)}(a);
        return make_${t}(copysign(w.re, a.re), right_angle + w.im);
    }
    ## At x = 1, y * y may underflow.
    const ${t.real} re = x == 1 ? (log(hypot((${t.real})2, y)) - log(y)) * 0.5f
                                : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) * 0.25f;
    const ${t.real} adjacent = x == 1 && y != 0 ? -y * y : (1 - x) * (1 + x) - y * y;
    const ${t.real} im = atan2(2 * a.im, adjacent) * 0.5f;
    return make_${t}(copysign(re, a.re), im);
</%def>
