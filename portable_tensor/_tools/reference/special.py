"""The functions of `scipy.special`, from series and Python's own library, on long doubles."""

import math
import statistics
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Values: TypeAlias = NDArray[Any]

_PI, _ROOT_TWO = 4 * np.arctan(np.longdouble(1)), np.sqrt(np.longdouble(2))
# B(2k) / (2k (2k - 1)), for Stirling's series
_STIRLING = ((1, 12), (-1, 360), (1, 1260), (-1, 1680), (1, 1188), (-691, 360360), (1, 156))


def _each(function: Callable[[float], float], x: Values) -> Values:
    return np.vectorize(function, [np.longdouble])(x.astype(float))


def erf(x: Values) -> Values:
    return _each(math.erf, x)


def erfcx(x: Values) -> Values:
    fraction = x
    for depth in range(200, 0, -1):  # Laplace's continued fraction
        fraction = x + depth / 2 / fraction
    return np.where(x > 1.5, 1 / (np.sqrt(_PI) * fraction), np.exp(x * x) * _each(math.erfc, x))


def erfc(x: Values) -> Values:
    return np.where(x > 1.5, np.exp(-x * x) * erfcx(x), _each(math.erfc, x))


def ndtr(x: Values) -> Values:
    return erfc(-x / _ROOT_TWO) / 2


def log_ndtr(x: Values) -> Values:
    return np.where(x < 0, np.log(erfcx(-x / _ROOT_TWO) / 2) - x * x / 2, np.log1p(-ndtr(-x)))


def ndtri(x: Values) -> Values:
    quantile, ends = statistics.NormalDist().inv_cdf, {0.0: -math.inf, 1.0: math.inf}
    return _each(lambda p: quantile(p) if 0 < p < 1 else ends.get(p, math.nan), x)


def erfcinv(x: Values) -> Values:
    return -ndtri(x / 2) / _ROOT_TWO


def erfinv(x: Values) -> Values:
    central = np.zeros_like(x)
    for _ in range(8):  # Newton's method
        central -= (erf(central) - x) * np.sqrt(_PI) / 2 * np.exp(central**2)
    return np.where(np.abs(x) < 0.5, central, np.copysign(erfcinv(1 - np.abs(x)), x))


def gammaln(x: Values) -> Values:
    size, shift = np.abs(x), 16
    z = size + shift
    series = sum(a / (b * z ** (2 * k + 1)) for k, (a, b) in enumerate(_STIRLING))
    of_size = (z - 0.5) * np.log(z) - z + np.log(2 * _PI) / 2 + series
    of_size -= sum(np.log(size + k) for k in range(shift))
    reflected = np.log(_PI / np.abs(x * np.sin(_PI * (x - np.rint(x))))) - of_size
    return np.where(np.isinf(x), x, np.where(x < 0, reflected, of_size))


def expit(x: Values) -> Values:
    return 1 / (1 + np.exp(-x))


def log_expit(x: Values) -> Values:
    return -np.logaddexp(0, -x)


def logit(x: Values) -> Values:
    return np.where(x < 0.1, np.log(x) - np.log1p(-x), 2 * np.arctanh(2 * x - 1))


def xlogy(x: Values, y: Values) -> Values:
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log(y))


def xlog1py(x: Values, y: Values) -> Values:
    return np.where((x == 0) & ~np.isnan(y), 0, x * np.log1p(y))


def entr(x: Values) -> Values:
    return np.where(x < 0, -np.inf, -xlogy(x, x))


def rel_entr(x: Values, y: Values) -> Values:
    is_close = np.abs(x - y) < y / 10
    logarithm = np.where(is_close, 2 * np.arctanh((x - y) / (x + y)), np.log(x / y))
    conditions = [np.isnan(x) | np.isnan(y), (x > 0) & (y > 0), (x == 0) & (y >= 0)]
    return np.select(conditions, [np.nan, x * logarithm, 0], np.inf)
