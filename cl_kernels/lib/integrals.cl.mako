## Bodies of the exponential, elliptic, Faddeeva and Fresnel integrals on a, and of Lambert's W. All
## branch.
<%namespace file="series.cl.mako" import="number, polynomial"/>
## E1(z), as the principal value for a negative real z. It is written once for real and complex z.
<%def name="exponential_integral(name, t)">
<%
    is_complex, real, is_single = t.kind == "c", t.real, t.word == "float"
    add, times, over = (lib.op(each, t, t) for each in ("add", "multiply", "divide"))
    magnitude = lib.op("abs", t, result=real)

    def of(x):
        return f"make_{t}({x}, 0)" if is_complex else f"({t})({x})"
%>
static ${t} ${name}(${t} z)
{
    ## The series cancels by exp(damping), and the continued fraction converges with its root.
    const ${real} size = ${magnitude}(z), damping = size + ${"z.re" if is_complex else "z"};
    const ${t} opposite = ${lib.op("negative", t)}(z);
    const bool is_far = size > ${24 if is_single else 48};
    if (damping < 2 && !is_far) {
        ${t} total = ${of(0)};
        for (int k = (int)(2.4f * size) + ${10 if is_single else 20}; k > 0; k--) {
            const ${t} share = ${of(f"1 / ({real})k")};
            total = ${times}(${times}(opposite, share), ${add}(total, share));
        }
        const ${t} logarithm = ${lib.op("log", t)}(${"z" if is_complex else "size"});
        return ${lib.op("negative", t)}(
            ${add}(${add}(logarithm, ${of(capture(number, t, numpy.euler_gamma))}), total));
    }
    ${t} tail = ${of(0)};
    for (int k = is_far ? 14 : (int)(${50 if is_single else 220} / damping) + 10; k > 0; k--)
        tail = ${over}(${of("-k * k")}, ${add}(${add}(z, ${of("2 * k + 1")}), tail));
    ## exp(-z) comes in halves, since it would overflow before the result does.
    const ${real} root = exp(-0.5f * ${"z.re" if is_complex else "z"});
    const ${t} denominator = ${add}(${add}(z, ${of(1)}), tail);
% if is_complex:
    const ${t} value = ${over}(make_${t}(cos(z.im), -sin(z.im)), denominator);
    const ${real} on_axis = z.re < 0 ? -copysign(${number(t, math.pi)}, z.im) : 0;
    return make_${t}(value.re * root * root, z.im == 0 ? on_axis : value.im * root * root);
% else:
    return root / denominator * root;
% endif
}
</%def>

<%def name="exp1(t)">
<% integral = lib.helper("integrals", "exponential_integral", t) %>
% if t.kind == "c":
    if (isnan(a.re) || isnan(a.im)) return make_${t}(NAN, NAN);
    return a.re == INFINITY ? make_${t}(0, 0) : ${integral}(a);
% else:
    return !(a >= 0) ? NAN : isinf(a) ? 0 : ${integral}(a);
% endif
</%def>

<%def name="expi(t)">
% if t.kind == "c":
    const ${t} mirrored = ${lib.op("exp1", t)}(make_${t}(-a.re, -a.im));
    const ${t.real} jump = a.im != 0 || a.re > 0 ? copysign(${number(t, math.pi)}, a.im) : 0;
    return make_${t}(-mirrored.re, a.re == 0 && a.im == 0 ? 0 : jump - mirrored.im);
% else:
    if (!isfinite(a) || a > 1000) return a < 0 ? 0 : a * INFINITY;
    return -${lib.helper("integrals", "exponential_integral", t)}(-a);
% endif
</%def>

## Declares `first_kind`, which is K(1 - p) by the arithmetic-geometric mean, and `share`, which is
## E / K.
<%def name="mean_of_root(t)">
    ${t} arithmetic = 1, geometric = sqrt(p), share = 0.5f + 0.5f * p, weight = 1;
    for (int k = 0; k < 16; k++) {
        const ${t} gap = 0.5f * (arithmetic - geometric), product = arithmetic * geometric;
        arithmetic = 0.5f * (arithmetic + geometric);
        share -= weight * gap * gap;
        if (!(fabs(gap) > arithmetic * ${number(t, numpy.finfo(t.dtype).eps ** 0.5)})) break;
        geometric = sqrt(product);
        weight *= 2;
    }
    const ${t} first_kind = ${number(t, math.pi / 2)} / arithmetic;
</%def>

<%def name="ellipkm1(t)">
    if (!(a > 0) || isinf(a)) return a == 0 ? INFINITY : a > 0 ? 0 : NAN;
    const ${t} p = a;
    ${mean_of_root(t)}
    return first_kind;
</%def>

<%def name="ellipk(t)">return ${lib.op("ellipkm1", t)}(1 - a);</%def>

<%def name="ellipe(t)">
    if (!(a <= 1)) return NAN;
    ## E(m) is sqrt(1 - m) E(m / (m - 1)), which brings a negative m between 0 and 1.
    const ${t} p = a < 0 ? 1 / (1 - a) : 1 - a, scale = a < 0 ? sqrt(1 - a) : 1;
    if (p < ${number(t, numpy.finfo(t.dtype).eps ** 0.5 / 4)})
        return p == 0 ? scale : scale * (1 + 0.25f * p * (${number(t, math.log(16) - 1)} - log(p)));
    ${mean_of_root(t)}
    return scale * first_kind * share;
</%def>

## 2 exp(-z^2), where the rounding errors of the squares would be magnified.
<%def name="twice_gaussian(name, t)">
<% real, error_of = t.real, lib.helper("compensated", "product_error", t.real) %>
static ${t} ${name}(${real} x, ${real} y)
{
    const ${real} exponent = (y - x) * (y + x), angle = -2 * x * y;
    if (exponent < -800) return make_${t}(0, 0);
    const ${t} value = ${lib.op("exp", t)}(make_${t}(exponent, x == 0 ? 0 : angle));
    if (!(fabs(value.re) + fabs(value.im) < 1e37f && fabs(angle) < 1000))
        return make_${t}(2 * value.re, 2 * value.im);
    const ${real} lost = ((y * y - x * x) - exponent) + (${error_of}(y, y) - ${error_of}(x, x));
    return ${lib.op("multiply", t, t)}(value, make_${t}(2 + 2 * lost, -4 * ${error_of}(x, y)));
}
</%def>

## The trapezoidal rule for the integral of exp(-s^2) / (z - s), with the residue of its pole
## (Matta and Reichel). Of two staggered grids, it takes the one whose nodes are further from z.
<%def name="wofz(t)">
<% real, gaussian = t.real, lib.helper("integrals", "twice_gaussian", t) %>
    if (isnan(a.re) || isnan(a.im)) return make_${t}(NAN, a.re == 0 ? 0 : NAN);
    const ${real} x = a.im < 0 ? -a.re : a.re, y = fabs(a.im), norm = x * x + y * y;
    ${t} w = make_${t}(0, 0);
    if (norm < ${"1e8f" if t.word == "float" else "1e17f"}) {
        const bool is_shifted = fabs(2 * x - rint(2 * x)) < 0.25f;
% for k in range(10 if t.word == "float" else 14):
        {
            <% at, shifted = k / 2, k / 2 + 0.25 %>
            const ${real} s = is_shifted ? ${shifted}f : ${at}f;
            const ${real} weight = is_shifted ? ${number(t, math.exp(-shifted**2) / math.pi)}
                : ${number(t, math.exp(-at**2) / math.pi / (1 if k else 2))};
            const ${real} share =
                weight / (((x - s) * (x - s) + y * y) * ((x + s) * (x + s) + y * y));
            w.re += share * (norm + s * s);
            w.im += share * ((x - s) * (x + s) + y * y);
        }
% endfor
        w = make_${t}(w.re * y, w.im * x);
        if (y < ${number(t, 2 * math.pi)} && fabs(x) < 28) {
            const ${real} size = (is_shifted ? 1 : -1) * exp(y * ${number(t, 4 * math.pi)});
            const ${t} pole = make_${t}(1 + size * cospi(4 * x), -size * sinpi(4 * x));
            const ${t} residue = ${lib.op("divide", t, t)}(${gaussian}(x, y), pole);
            w = ${lib.op("add", t, t)}(w, residue);
        }
    } else if (isfinite(x) && isfinite(y)) {
        w = ${lib.op("divide", t, t)}(make_${t}(0, ${number(t, math.pi**-0.5)}), make_${t}(x, y));
    }
    return a.im < 0 ? ${lib.op("subtract", t, t)}(${gaussian}(x, y), w) : w;
</%def>

## C(x) + i S(x): a power series near zero, and else from Faddeeva's function on the diagonal.
<%def name="fresnel_pair(name, t)">
<%
    pair = lib.type(numpy.result_type(t.dtype, numpy.complex64))
    count = 14 if t.word == "float" else 22
    terms = [(-1) ** (k // 2) / (math.factorial(k) * (2 * k + 1)) for k in range(count)]
%>
static ${pair} ${name}(${t} a)
{
    const ${t} x = fabs(a), sign = a < 0 ? -1 : 1;
    if (!(x > 1)) {
        const ${t} angle = ${number(t, math.pi / 2)} * x * x, square = angle * angle;
        return make_${pair}(a * (${polynomial(t, "square", terms[::2])}),
                            a * angle * (${polynomial(t, "square", terms[1::2])}));
    }
    if (x > 1e17f) return make_${pair}(0.5f * sign, 0.5f * sign);
    const ${t} square = x * x, diagonal = ${number(t, math.sqrt(math.pi) / 2)} * x;
    const ${t} lost = ${lib.helper("compensated", "product_error", t)}(x, x);
    const ${t} turns = 0.5f * ((square - 4 * rint(0.25f * square)) + lost);
    const ${pair} tail = ${lib.op("multiply", pair, pair)}(
        ${lib.op("wofz", pair)}(make_${pair}(diagonal, diagonal)),
        make_${pair}(cospi(turns), sinpi(turns)));
    return make_${pair}(0.5f * sign * (1 - (tail.re - tail.im)),
                        0.5f * sign * (1 - (tail.re + tail.im)));
}
</%def>

<%def name="fresnel_sine(t)">return ${lib.helper("integrals", "fresnel_pair", t)}(a).im;</%def>
<%def name="fresnel_cosine(t)">return ${lib.helper("integrals", "fresnel_pair", t)}(a).re;</%def>

## Branch b.re of the solutions of w exp(w) = a, by Halley's method (Corless and others, 1996).
<%def name="lambert_w(t, _)">
<%
    real, logarithm = t.real, lib.op("log", t)
    add, subtract, times, over = (
        lib.op(each, t, t) for each in ("add", "subtract", "multiply", "divide")
    )
    rounded = float(real.dtype.type(1 / math.e))
%>
    const ${real} k = b.re, turns = ${number(t, 2 * math.pi)} * k, size = hypot(a.re, a.im);
    if (isnan(a.re) || isnan(a.im)) return a;
    if (size == 0) return k == 0 ? a : make_${t}(-INFINITY, 0);
    ## As in SciPy, the cuts belong to the upper half plane, whatever the sign of a zero.
    const ${t} z = make_${t}(a.re, a.im == 0 ? 0 : a.im), one = make_${t}(1, 0);
    ${t} w = ${logarithm}(z);
    w.im += turns;
    if (isinf(w.re)) return w;
    const ${real} gap = (z.re + ${number(t, rounded)})
        + ${number(t, 1 / math.e - rounded - 1.2428753672788363e-17)};
    if (hypot(gap, z.im) < 0.3f && (k == 0 || k == (z.im < 0 ? 1 : -1))) {
        ## The series at the branch point -1/e. Close to it, Halley's method would only add noise.
        const ${real} twice_e = ${number(t, 2 * math.e)};
        const ${t} root = ${lib.op("sqrt", t)}(make_${t}(twice_e * gap, twice_e * z.im));
        const ${t} p = k == 0 ? root : make_${t}(-root.re, -root.im);
        w = make_${t}(0, 0);
% for term in (680863 / 43545600, -221 / 8505, 769 / 17280, -43 / 540, 11 / 72, -1 / 3, 1, -1):
        w = ${times}(w, p);
        w.re += ${number(t, term)};
% endfor
        if (hypot(p.re, p.im) < ${"0.2f" if t.word == "float" else "0.025f"}) return w;
    } else if (k == 0 && size < 3 && z.re > -0.2f - 2.5f * fabs(z.im) && z.re > -1) {
        ## Winitzki's approximation.
        const ${t} l = ${lib.op("log1p", t)}(z);
        const ${t} share = ${over}(${lib.op("log1p", t)}(l), make_${t}(2 + l.re, l.im));
        w = ${times}(l, ${subtract}(one, share));
    } else if (k == -1 && z.im == 0 && z.re < 0 && gap > 0) {
        w = make_${t}(w.re - log(-w.re), 0);
    } else {
        w = ${subtract}(w, ${logarithm}(w));
    }
    for (int step = 0; step < 30; step++) {
        ## This is (w exp(w) - z) / exp(w), in halves so that nothing overflows.
        const ${t} root = ${lib.op("exp", t)}(make_${t}(-0.5f * w.re, -0.5f * w.im));
        const ${t} miss = ${subtract}(w, ${times}(${times}(z, root), root)), next = ${add}(w, one);
        const ${t} bend = ${over}(${add}(next, one), ${add}(next, next));
        const ${t} change = ${over}(miss, ${subtract}(next, ${times}(bend, miss)));
        w = ${subtract}(w, change);
        const ${real} small = ${number(t, numpy.finfo(real.dtype).eps ** 0.5)};
        if (!(hypot(change.re, change.im) > small * hypot(w.re, w.im))) break;
    }
    return w;
</%def>
