"""Special functions with orders and degrees, and integrals, from their definitions.

Series that cancel are summed in decimal arithmetic or in fractions. All take long doubles.
"""

import decimal
import functools
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from . import Array
from .special import PI, digamma, gamma


def _long(x: Fraction | Decimal) -> np.longdouble:
    digits = Decimal(x.numerator) / x.denominator if isinstance(x, Fraction) else x
    return np.longdouble(str(digits))


def _each(function: Callable[..., Any]) -> Callable[..., Array]:
    """`function` takes the operands as fractions."""

    def exactly(*operands: Any) -> np.longdouble:
        return _long(function(*(Fraction(*x.as_integer_ratio()) for x in operands)))

    return np.vectorize(exactly, [np.longdouble])


@_each
def _ascending(v: Fraction, quarter: Fraction) -> Decimal:
    """The sum of quarter^k / (k! (v + 1)...(v + k))."""
    reach = int(2 * math.sqrt(abs(quarter)))
    with decimal.localcontext(prec=30 + reach):
        order, step = (Decimal(x.numerator) / x.denominator for x in (v, quarter))
        term = total = Decimal(1)
        for k in range(1, 30 + 2 * reach + max(-int(v), 0)):
            term *= step / (k * (k + order))
            total += term
    return total


def _first_kind(sign: int, v: Array, x: Array) -> Array:
    return _ascending(v, sign * x * x / 4) * (x / 2) ** v / gamma(v + 1)


jv, iv = functools.partial(_first_kind, -1), functools.partial(_first_kind, 1)


def yv(v: Array, x: Array) -> Array:
    """For orders that are not near a whole number."""
    return (jv(v, x) * np.cos(PI * (v % 2)) - jv(-v, x)) / np.sin(PI * (v % 2))


def _nodes(x: Array, first: int, stop: int, per_unit: int) -> Array:
    return np.arange(first, stop, dtype=np.longdouble).reshape(-1, *[1] * x.ndim) / per_unit


def kve(v: Array, x: Array) -> Array:
    t = _nodes(x, -1024, 1024, 64)
    return np.exp(v * t - 2 * x * np.sinh(t / 2) ** 2).sum(axis=0) / 128


def kv(v: Array, x: Array) -> Array:
    return kve(v, x) * np.exp(-x)


def ive(v: Array, x: Array) -> Array:
    return iv(v, x) * np.exp(-x)


def binom(n: Array, k: Array) -> Array:
    return gamma(n + 1) / gamma(k + 1) / gamma(n - k + 1)


def _to_infinity(integrand: Callable[[Array], Array], like: Array) -> Array:
    """The integral from 0, by the trapezoidal rule in the logarithm."""
    t = np.exp(_nodes(like, -60 * 32, 8 * 32, 32))
    return (integrand(t) * t).sum(axis=0) / 32


def zeta(x: Array, q: Array | None = None) -> Array:
    """By Hermite's integral. Riemann's function is reflected below zero."""
    if q is None:
        size = np.where(x < 0, 1 - x, x)
        factor = 2 * (2 * PI) ** (x - 1) * np.sin(PI * x / 2) * gamma(size)
        return zeta(size, np.ones_like(x)) * np.where(x < 0, factor, 1)
    a = q + 16
    integral = _to_infinity(
        lambda t: np.sin(x * np.arctan(t / a)) / np.hypot(a, t) ** x / np.expm1(2 * PI * t), x
    )
    return sum((q + k) ** -x for k in range(16)) + a**-x * (0.5 + a / (x - 1)) + 2 * integral


def polygamma(n: Array, x: Array) -> Array:
    return np.where(n == 0, digamma(x), -((-1) ** n) * gamma(n + 1) * zeta(n + 1, x))


def exp1(z: Array) -> Array:
    """Along a ray that leaves the pole aside."""
    ray = np.exp(1j * np.where(z.imag < 0, -1, 1) * np.longdouble(1))
    value = np.exp(-z) * ray * _to_infinity(lambda t: np.exp(-ray * t) / (z + ray * t), z)
    return value if z.dtype.kind == "c" else value.real


def expi(z: Array) -> Array:
    return -exp1(-z) + (1j * PI * np.sign(z.imag) if z.dtype.kind == "c" else 0)


def ellipkm1(p: Array) -> Array:
    t = np.exp(_nodes(p, -80 * 8, 80 * 8, 8))
    return (t / np.sqrt((1 + t * t) * (p + t * t))).sum(axis=0) / 8


def ellipk(m: Array) -> Array:
    return ellipkm1(1 - m)


def ellipe(m: Array) -> Array:
    t = np.exp(_nodes(m, -80 * 8, 80 * 8, 8))
    return (t * np.sqrt((1 - m + t * t) / (1 + t * t) ** 3)).sum(axis=0) / 8


def wofz(z: Array) -> Array:
    """The integral of exp(izt - t^2 / 4) / sqrt(pi), along a ray on which it decays."""
    upper = np.where(z.imag < 0, -z, z)
    ray = np.exp(1j * np.where(upper.real < 0, -1, 1) * np.longdouble(0.5))
    w = ray * _to_infinity(lambda t: np.exp(1j * upper * ray * t - (ray * t) ** 2 / 4), z)
    return np.where(z.imag < 0, 2 * np.exp(-z * z) - w / np.sqrt(PI), w / np.sqrt(PI))


def fresnel(x: Array) -> Array:
    """Both integrals along a first axis, as sums of spherical Bessel functions (DLMF 7.6.10)."""
    orders = _nodes(x, 0, 70, 1) + 0.5
    terms = jv(orders, PI * x * x / 2) * np.sign(x)
    return np.stack([terms[1::2].sum(axis=0), terms[::2].sum(axis=0)])


def lambertw(z: Array, k: Array) -> Array:
    """For z off the real axis, by Newton's method on w + log(w) = log(z) + 2 pi i k.

    It follows the solution in from the far right, where the root is plain to see.
    """
    target = np.log(z) + 2j * PI * k
    w = target + 40
    for shift in [*np.arange(40, 0, -1 / 32), *[0] * 6]:
        w = w * (1 - (w + np.log(w) - target - shift) / (w + 1))
    # Near zero, that path may leave the principal branch, which this iteration finds there.
    small = z
    for _ in range(60):
        small = z * np.exp(-small)
    return np.where((k == 0) & (np.abs(z) < 0.2), small, w)


def _choose(top: Fraction, count: int) -> Fraction:
    return math.prod(((top - k) / (k + 1) for k in range(count)), start=Fraction(1))


@_each
def eval_jacobi(n: Fraction, a: Fraction, b: Fraction, x: Fraction) -> Any:
    below, above, degree = (x - 1) / 2, (x + 1) / 2, int(n)
    return sum(
        _choose(n + a, degree - k) * _choose(n + b, k) * below**k * above ** (degree - k)
        for k in range(degree + 1)
    )


def eval_gegenbauer(n: Array, a: Array, x: Array) -> Array:
    return eval_jacobi(n, a - 0.5, a - 0.5, x) * binom(n + 2 * a - 1, n) / binom(n + a - 0.5, n)


def eval_chebyt(n: Array, x: Array) -> Array:
    return np.cos(n * np.arccos(x))


@_each
def eval_genlaguerre(n: Fraction, a: Fraction, x: Fraction) -> Any:
    terms = range(int(n) + 1)
    return sum(_choose(n + a, int(n) - k) * (-x) ** k / math.factorial(k) for k in terms)


def eval_hermite(n: Array, x: Array) -> Array:
    half, odd = np.divmod(n, 2)
    factor = (-4) ** half * gamma(half + 1) * (2 * x) ** odd
    return factor * eval_genlaguerre(half, odd - 0.5, x * x)


def sph_harm_y(n: Array, m: Array, phi: Array, theta: Array) -> Array:
    """For |m| <= n. The polar angle comes last."""
    size = np.abs(m)
    norm = np.sqrt((2 * n + 1) / (4 * PI) * gamma(n - m + 1) * gamma(n + m + 1)) / gamma(n + 1)
    polar = (np.sin(theta) / 2) ** size * eval_jacobi(n - size, size, size, np.cos(theta))
    return norm * polar * (-1) ** np.maximum(m, 0) * np.exp(1j * m * phi)
