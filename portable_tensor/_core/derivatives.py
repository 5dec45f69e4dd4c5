"""The derivatives of the scalar operations, with a formula for each operand: `a`, `b` and `c`.

A formula is the partial derivative, in which `y` is the result; or, if it names the result's
gradient `g`, the operand's whole gradient. "?" has no closed form. "sign c" is for complex numbers.
"""

_TABLE = """
add: g; g || subtract: g; -g || multiply: b; a || negative: -g || positive: g || cast: g
divide: 1 / b; -y / b || divide_by_real: 1 / b; -y / b || reciprocal: -y * y || square: 2 * a
floor_divide: 0; 0 || remainder: g; -floor_divide(a, b) || fmod: g; rint((y - a) / b)
floor: 0 || ceil: 0 || trunc: 0 || rint: 0 || sign: 0 || spacing: 0 || nextafter: g; 0
abs: conj(sign(a)) || fabs: sign(a) || conj: conj(g) || real: g || imag: 1j * g
pow: {power} || float_power: {power} || sqrt: 0.5 / y || power_of_half: 0.5 / y || cbrt: y**-2 / 3
maximum: {picked} || minimum: {picked} || fmax: {picked} || fmin: {picked}
clip: heaviside(a - b, 0.5) * {below}; heaviside(b - a, 0.5) * {below}; 1 - {below}
where: 0; where(a, g, 0); where(a, 0, g) || heaviside: 0; where(a == 0, g, 0)
copysign: sign(a) * copysign(1, b); 0 || deg2rad: deg2rad(g) || rad2deg: rad2deg(g)
ldexp: ldexp(g, b); 0 || clip c: ?; ?; ?
exp: y || exp2: ln2 * y || expm1: exp(a) || log: 1 / a || log2: 1 / (ln2 * a) || log1p: 1 / (1 + a)
log10: 1 / (ln10 * a) || logaddexp: exp(a - y); exp(b - y) || logaddexp2: exp2(a - y); exp2(b - y)
sin: cos(a) || cos: -sin(a) || tan: 1 + y * y || sinh: cosh(a) || cosh: sinh(a) || tanh: 1 - y * y
asin: 1 / (sqrt(1 - a) * sqrt(1 + a)) || acos: -1 / (sqrt(1 - a) * sqrt(1 + a))
asinh: 1 / cosh(y) || acosh: 1 / (sqrt(a - 1) * sqrt(a + 1)) || atanh: 1 / ((1 - a) * (1 + a))
atan: 1 / (1 + a * a) || atan2: b / hypot(a, b) / hypot(a, b); -a / hypot(a, b) / hypot(a, b)
hypot: a / where(y == 0, 1, y); b / where(y == 0, 1, y) || mantissa: where(a == 0, 1, y / a)
squared_magnitude: 2 * where((a == 0) & isinf(g), 0, g) * where((g == 0) & ~isfinite(a), 0, a)
sign c: where(a == 0, 0, (g - y * (conj(y) * g).real) / abs(a))
erf: 2 / pi**0.5 * exp(-a * a) || erfc: -2 / pi**0.5 * exp(-a * a) || erfcx: 2 * (a * y - pi**-0.5)
erfinv: pi**0.5 / 2 * exp(y * y) || erfcinv: -pi**0.5 / 2 * exp(y * y)
ndtr: exp(-a * a / 2) / (2 * pi)**0.5 || ndtri: (2 * pi)**0.5 * exp(y * y / 2)
log_ndtr: (2 / pi)**0.5 / erfcx(-a / 2**0.5) || wofz: 2j / pi**0.5 - 2 * a * y
expit: y * (1 - y) || log_expit: expit(-a) || logit: 1 / (a * (1 - a)) || entr: -1 - log(a)
xlogy: log(b); a / where((a == 0) & (b == 0), 1, b) || rel_entr: log(a / b) + 1; -a / b
xlog1py: log1p(b); a / where((a == 0) & (b == -1), 1, 1 + b) || kl_div: log(a / b); 1 - a / b
gamma: y * digamma(a) || gammaln: digamma(a) || digamma: hurwitz_zeta(2, a)
beta: y * (digamma(a) - digamma(a + b)); y * (digamma(b) - digamma(a + b))
betaln: digamma(a) - digamma(a + b); digamma(b) - digamma(a + b)
binom: y * (digamma(a + 1) - digamma(a - b + 1)); y * (digamma(a - b + 1) - digamma(b + 1))
j0: -j1(a) || j1: (j0(a) - jv(2, a)) / 2 || y0: -y1(a) || y1: y0(a) - y / a
i0: i1(a) || i1: (i0(a) + iv(2, a)) / 2 || k0: -k1(a) || k1: -k0(a) - y / a
i0e: i1e(a) - sign(a) * y || i1e: (i0e(a) + ive(2, a)) / 2 - sign(a) * y
k0e: y - k1e(a) || k1e: y - k0e(a) - y / a || hurwitz_zeta: ?; -a * hurwitz_zeta(a + 1, b)
jv: ?; (jv(a - 1, b) - jv(a + 1, b)) / 2 || yv: ?; (yv(a - 1, b) - yv(a + 1, b)) / 2
iv: ?; (iv(a - 1, b) + iv(a + 1, b)) / 2 || kv: ?; -(kv(a - 1, b) + kv(a + 1, b)) / 2
ive: ?; (ive(a - 1, b) + ive(a + 1, b)) / 2 - sign(b) * y
kve: ?; y - (kve(a - 1, b) + kve(a + 1, b)) / 2 || exp1: -exp(-a) / a || expi: exp(a) / a
gammainc: ?; {gamma} || gammaincc: ?; -{gamma} || chdtr: ?; {chi} || chdtrc: ?; -{chi}
betainc: ?; ?; {beta} || betaincc: ?; ?; -{beta} || fdtr: ?; ?; {f} || fdtrc: ?; ?; -{f}
stdtr: ?; exp(-(a + 1) / 2 * log1p(b * b / a) - betaln(a / 2, 0.5)) / sqrt(a)
ellipk: where(abs(a) < 1e-3, {series_k}, (ellipe(a) / (1 - a) - y) / (2 * a))
ellipkm1: where(abs(1 - a) < 1e-3, -{series_km1}, (y - ellipe(1 - a) / a) / (2 * (1 - a)))
ellipe: where(abs(a) < 1e-3, -pi / 8 * (1 + a * (3 / 8 + 15 / 64 * a)), (y - ellipk(a)) / (2 * a))
lambert_w: exp(-y) / (1 + y); 0
fresnel_sine: sin(pi / 2 * a * a) || fresnel_cosine: cos(pi / 2 * a * a)
""".format(
    power="b * pow(a, where((a == 0) & (b == 0), 0, b - 1)); y * log(where(a == 0, 1, a))",
    picked="where(a == b, g / 2, where(b == y, 0, g)); where(a == b, g / 2, where(a == y, 0, g))",
    series_k="pi / 8 * (1 + a * (9 / 8 + 75 / 64 * a))",  # The closed forms cancel near 0.
    series_km1="pi / 8 * (1 + (1 - a) * (9 / 8 + 75 / 64 * (1 - a)))",
    below="heaviside(c - maximum(a, b), 0.5)",
    gamma="exp(xlogy(a - 1, b) - b - gammaln(a))",
    chi="exp(xlogy(a / 2 - 1, b / 2) - b / 2 - gammaln(a / 2)) / 2",
    beta="exp(xlogy(a - 1, c) + xlog1py(b - 1, -c) - betaln(a, b))",
    f="a / b * exp(xlogy(a/2 - 1, a * c / b) - (a + b) / 2 * log1p(a * c / b) - betaln(a/2, b/2))",
)
DERIVATIVES = dict(x.split(": ") for line in _TABLE.split("\n")[1:-1] for x in line.split(" || "))
