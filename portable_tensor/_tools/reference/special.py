"""The functions of `scipy.special`, from series and Python's own library, on long doubles."""

import decimal
import functools
import math
import statistics
from collections.abc import Callable
from decimal import Decimal

import numpy as np

from . import Array

PI, _ROOT_TWO = 4 * np.arctan(np.longdouble(1)), np.sqrt(np.longdouble(2))
_EULER = Decimal("0.5772156649015328606065120900824024310421593359399236")
# B(2k) / (2k (2k - 1)), for Stirling's series
_STIRLING = ((1, 12), (-1, 360), (1, 1260), (-1, 1680), (1, 1188), (-691, 360360), (1, 156))


def _each(function: Callable[[float], float], x: Array) -> Array:
    return np.vectorize(function, [np.longdouble])(x.astype(float))


def erf(x: Array) -> Array:
    return _each(math.erf, x)


def erfcx(x: Array) -> Array:
    fraction = x
    for depth in range(200, 0, -1):  # Laplace's continued fraction
        fraction = x + depth / 2 / fraction
    return np.where(x > 1.5, 1 / (np.sqrt(PI) * fraction), np.exp(x * x) * _each(math.erfc, x))


def erfc(x: Array) -> Array:
    return np.where(x > 1.5, np.exp(-x * x) * erfcx(x), _each(math.erfc, x))


def ndtr(x: Array) -> Array:
    return erfc(-x / _ROOT_TWO) / 2


def log_ndtr(x: Array) -> Array:
    return np.where(x < 0, np.log(erfcx(-x / _ROOT_TWO) / 2) - x * x / 2, np.log1p(-ndtr(-x)))


def ndtri(x: Array) -> Array:
    quantile, ends = statistics.NormalDist().inv_cdf, {0.0: -math.inf, 1.0: math.inf}
    return _each(lambda p: quantile(p) if 0 < p < 1 else ends.get(p, math.nan), x)


def erfcinv(x: Array) -> Array:
    return -ndtri(x / 2) / _ROOT_TWO


def erfinv(x: Array) -> Array:
    central = np.zeros_like(x)
    for _ in range(8):  # Newton's method
        central -= (erf(central) - x) * np.sqrt(PI) / 2 * np.exp(central**2)
    return np.where(np.abs(x) < 0.5, central, np.copysign(erfcinv(1 - np.abs(x)), x))


def gammaln(x: Array) -> Array:
    size, shift = np.abs(x), 16
    z = size + shift
    series = sum(a / (b * z ** (2 * k + 1)) for k, (a, b) in enumerate(_STIRLING))
    of_size = (z - 0.5) * np.log(z) - z + np.log(2 * PI) / 2 + series
    of_size -= sum(np.log(size + k) for k in range(shift))
    reflected = np.log(PI) - np.log(size) - np.log(np.abs(np.sin(PI * (x - np.rint(x))))) - of_size
    reflected = np.where(x == np.rint(x), np.inf, reflected)
    return np.where(np.isinf(x), x, np.where(x < 0, reflected, of_size))


def expit(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def log_expit(x: Array) -> Array:
    return -np.logaddexp(0, -x)


def logit(x: Array) -> Array:
    return np.where(x < 0.1, np.log(x) - np.log1p(-x), 2 * np.arctanh(2 * x - 1))


def xlogy(x: Array, y: Array) -> Array:
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y))


def xlog1py(x: Array, y: Array) -> Array:
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log1p(y))


def entr(x: Array) -> Array:
    return np.where(x < 0, -np.inf, -xlogy(x, x))


def rel_entr(x: Array, y: Array) -> Array:
    is_close = np.abs(x - y) < y / 10
    apart = np.where(np.abs(np.log(x / y)) < 700, np.log(x / y), np.log(x) - np.log(y))
    logarithm = np.where(is_close, 2 * np.arctanh((x - y) / (x + y)), apart)
    conditions = [np.isnan(x) | np.isnan(y), (x > 0) & (y > 0), (x == 0) & (y >= 0)]
    return np.select(conditions, [np.nan, x * logarithm, 0], np.inf)


def kl_div(x: Array, y: Array) -> Array:
    gap = (x - y) / y
    close = y * sum((-gap) ** k / (k * (k - 1)) for k in range(2, 22))
    value = np.where(np.abs(gap) < 0.1, close, rel_entr(x, y) - x + y)
    return np.where(((x < 0) | (y <= 0)) & (x != 0), rel_entr(x, y), np.where(y < 0, np.inf, value))


def _gamma_sign(x: Array) -> Array:
    return np.where(x < 0, 1 - 2 * (np.floor(x) % 2), 1)


def gamma(x: Array) -> Array:
    value = np.where(x == 0, 1 / x, _gamma_sign(x) * np.exp(gammaln(x)))
    return np.where((x < 0) & (x == np.floor(x)), np.nan, value)


def digamma(x: Array) -> Array:
    size, shift = np.where(x < 0, 1 - x, x), 16
    z = size + shift
    series = sum((2 * k + 1) * a / (b * z ** (2 * k + 2)) for k, (a, b) in enumerate(_STIRLING))
    value = np.log(z) - 0.5 / z - series - sum(1 / (size + k) for k in range(1, shift)) - 1 / size
    turn = np.where(x == np.rint(x), np.nan, x - np.rint(x))
    return np.where(x < 0, value - PI / np.tan(PI * turn), value)


def betaln(a: Array, b: Array) -> Array:
    return gammaln(a) + gammaln(b) - gammaln(a + b)


def beta(a: Array, b: Array) -> Array:
    return _gamma_sign(a) * _gamma_sign(b) * _gamma_sign(a + b) * np.exp(betaln(a, b))


def _tails(log_density: Callable[[Array], Array], at: Array, mode: Array) -> list[Array]:
    """The integrals below and above `at`, by the exp-sinh rule on the side away from the mode."""
    steps = np.arange(-280, 180, dtype=np.longdouble).reshape(-1, *[1] * at.ndim) / 64
    distances = np.exp(PI / 2 * np.sinh(steps))
    densities = np.exp(log_density(at + np.where(at < mode, -distances, distances)))
    tail = np.sum(densities * distances * PI / 2 * np.cosh(steps), axis=0) / 64
    return [np.where(at < mode, tail, 1 - tail), np.where(at < mode, 1 - tail, tail)]


def _gamma_tail(side: int, scale: float, a: Array, x: Array) -> Array:
    a, whole = a * scale, gammaln(a * scale)
    return _tails(lambda s: a * s - np.exp(s) - whole, np.log(x * scale), np.log(a))[side]


def _beta_tail(side: int, a: Array, b: Array, log_odds: Array) -> Array:
    whole, mode = betaln(a, b), np.log(a / b)
    return _tails(lambda s: a * log_expit(s) + b * log_expit(-s) - whole, log_odds, mode)[side]


def _beta_share(side: int, a: Array, b: Array, x: Array) -> Array:
    return _beta_tail(side, a, b, logit(x))


def _f_tail(side: int, dfn: Array, dfd: Array, x: Array) -> Array:
    return _beta_tail(side, dfn / 2, dfd / 2, np.log(dfn * x / dfd))


gammainc, gammaincc = (functools.partial(_gamma_tail, side, 1) for side in (0, 1))
chdtr, chdtrc = (functools.partial(_gamma_tail, side, 0.5) for side in (0, 1))
betainc, betaincc = (functools.partial(_beta_share, side) for side in (0, 1))
fdtr, fdtrc = (functools.partial(_f_tail, side) for side in (0, 1))


def stdtr(df: Array, t: Array) -> Array:
    tail = fdtrc(np.ones_like(df), df, t * t) / 2
    return np.where(t < 0, tail, 1 - tail)


def _bessel_series(kind: str, order: int, x: float) -> np.longdouble:
    """In 60 digits, which outlast the cancellation up to x = 25."""
    with decimal.localcontext(prec=60):
        half = Decimal(x) / 2
        square = half * half * (1 if kind in "ik" else -1)
        term, shift = half**order, half.ln() + _EULER - Decimal(order) / 2
        first = second = Decimal(0)
        for k in range(1, 80):
            first, second = first + term, second + term * shift
            term *= square / (k * (k + order))
            shift -= (Decimal(1) / k + Decimal(1) / (k + order)) / 2
        pole = order / (2 * half)
        value = {"k": pole + second if order else -second, "y": second - pole}.get(kind, first)
    return np.longdouble(str(value)) * (2 / PI if kind == "y" else 1)


def _bessel(name: str, x: Array) -> Array:
    """Power series, and beyond 25 Hankel's expansions."""
    kind, order, size = name[0], int(name[1]), np.abs(x)
    unit = {"i": -1, "k": 1}.get(kind, 1j)
    term = total = np.ones_like(size * unit)
    for k in range(1, 40):
        term = term * unit * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k * size)
        total = total + term
    inside = (size > 0) & (size <= 25)
    near = np.full_like(x, {"k": np.inf, "y": -np.inf}.get(kind, 1 - order))
    near[inside] = [_bessel_series(kind, order, float(each)) for each in size[inside]]
    if kind in "jy":
        wave = total * (np.cos(size) + 1j * np.sin(size)) * (1 - 1j) * (-1j) ** order
        far = (wave.real if kind == "j" else wave.imag) / np.sqrt(PI) / np.sqrt(size)
    else:
        far = total / np.sqrt(2 * PI) / np.sqrt(size) * (PI if kind == "k" else 1)
        growth, is_scaled = -unit * size, name.endswith("e")
        near, far = (near * np.exp(-growth), far) if is_scaled else (near, far * np.exp(growth))
    mirrored = np.nan if kind in "ky" else (-1) ** order
    return np.where(size <= 25, near, far) * np.where(x < 0, mirrored, 1)


j0, j1, y0, y1, i0, i1, i0e, i1e, k0, k1, k0e, k1e = (
    functools.partial(_bessel, name)
    for name in ("j0", "j1", "y0", "y1", "i0", "i1", "i0e", "i1e", "k0", "k1", "k0e", "k1e")
)
