"""The element-wise special functions. `_core/special_ops.py` has their rows."""

# A ufunc's `def` is only its signature and its docstring.
# mypy: disable-error-code="empty-body"

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from .._numpy.base.apply import Operand
from .._numpy.base.copies import Casting
from .._numpy.base.tensor import Tensor
from .._numpy.map.ufunc import Binary, Ufunc, Unary

__all__ = [
    "beta",
    "betainc",
    "betaincc",
    "betaln",
    "binom",
    "chdtr",
    "chdtrc",
    "digamma",
    "ellipe",
    "ellipk",
    "ellipkm1",
    "entr",
    "erf",
    "erfc",
    "erfcinv",
    "erfcx",
    "erfinv",
    "exp1",
    "expi",
    "expit",
    "fdtr",
    "fdtrc",
    "gamma",
    "gammainc",
    "gammaincc",
    "gammaln",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "iv",
    "ive",
    "j0",
    "j1",
    "jn",
    "jv",
    "jve",
    "k0",
    "k0e",
    "k1",
    "k1e",
    "kl_div",
    "kv",
    "kve",
    "log_expit",
    "log_ndtr",
    "logit",
    "ndtr",
    "ndtri",
    "psi",
    "rel_entr",
    "stdtr",
    "wofz",
    "xlog1py",
    "xlogy",
    "y0",
    "y1",
    "yv",
    "yve",
]


class _Ternary(Ufunc):
    nin = 3

    def __init__(self, described: Callable[..., Tensor]) -> None:
        super().__init__(described)
        self._twin = vars(np)["_core"].umath.clip  # its three operands have the result's type too

    def __call__(
        self,
        x1: Operand,
        x2: Operand,
        x3: Operand,
        /,
        out: Tensor | None = None,
        *,
        where: Operand = True,
        dtype: DTypeLike | None = None,
        casting: Casting = "same_kind",
    ) -> Tensor:
        return self._with_keywords((x1, x2, x3), out, where, dtype, casting)


@Unary
def erf(x: Operand, /) -> Tensor:
    """Return the error function of each element."""


@Unary
def erfc(x: Operand, /) -> Tensor:
    """Return `1 - erf(x)`, accurate also where that is tiny."""


@Unary
def erfcx(x: Operand, /) -> Tensor:
    """Return `exp(x**2) * erfc(x)`, without overflow or underflow on the way."""


@Unary
def erfinv(x: Operand, /) -> Tensor:
    """Return the inverse of `erf`: infinite at -1 and 1, and NaN beyond them."""


@Unary
def erfcinv(x: Operand, /) -> Tensor:
    """Return the inverse of `erfc`: infinite at 0 and 2, and NaN beyond them."""


@Unary
def ndtr(x: Operand, /) -> Tensor:
    """Return the standard normal distribution's probability below each element."""


@Unary
def log_ndtr(x: Operand, /) -> Tensor:
    """Return the logarithm of `ndtr`, accurate also where that rounds to 0 or 1."""


@Unary
def ndtri(x: Operand, /) -> Tensor:
    """Return the inverse of `ndtr`: the standard normal quantile of each probability."""


@Unary
def gammaln(x: Operand, /) -> Tensor:
    """Return the logarithm of the gamma function's magnitude, which is infinite at its poles."""


@Unary
def expit(x: Operand, /) -> Tensor:
    """Return the logistic sigmoid `1 / (1 + exp(-x))`."""


@Unary
def log_expit(x: Operand, /) -> Tensor:
    """Return the logarithm of `expit`, accurate also where that rounds to 0 or 1."""


@Unary
def logit(x: Operand, /) -> Tensor:
    """Return `log(x / (1 - x))`, the inverse of `expit`."""


@Unary
def entr(x: Operand, /) -> Tensor:
    """Return `-x * log(x)`: 0 at 0, and minus infinity below it."""


@Binary
def xlogy(x: Operand, y: Operand, /) -> Tensor:
    """Return `x * log(y)`, and 0 where `x` is 0 and `y` is not NaN."""


@Binary
def xlog1py(x: Operand, y: Operand, /) -> Tensor:
    """Return `x * log1p(y)`, and 0 where `x` is 0 and `y` is not NaN."""


@Binary
def rel_entr(x: Operand, y: Operand, /) -> Tensor:
    """Return `x * log(x / y)` for positive pairs, 0 where `x == 0 <= y`, and else infinity."""


@Binary
def kl_div(x: Operand, y: Operand, /) -> Tensor:
    """Return `rel_entr(x, y) - x + y`, accurate also where `x` is close to `y`."""


@Unary
def gamma(x: Operand, /) -> Tensor:
    """Return the gamma function: infinite at zero, and NaN at the negative integers."""


@Unary
def digamma(x: Operand, /) -> Tensor:
    """Return the derivative of `gammaln`."""


@Binary
def beta(a: Operand, b: Operand, /) -> Tensor:
    """Return `gamma(a) * gamma(b) / gamma(a + b)`, without overflow on the way."""


@Binary
def betaln(a: Operand, b: Operand, /) -> Tensor:
    """Return the logarithm of the magnitude of `beta`."""


@Binary
def gammainc(a: Operand, x: Operand, /) -> Tensor:
    """Return the probability below `x` of the gamma distribution of shape `a`."""


@Binary
def gammaincc(a: Operand, x: Operand, /) -> Tensor:
    """Return `1 - gammainc(a, x)`, accurate also where that is tiny."""


@_Ternary
def betainc(a: Operand, b: Operand, x: Operand, /) -> Tensor:
    """Return the probability below `x` of the beta distribution of shapes `a` and `b`."""


@_Ternary
def betaincc(a: Operand, b: Operand, x: Operand, /) -> Tensor:
    """Return `1 - betainc(a, b, x)`, accurate also where that is tiny."""


@Binary
def stdtr(df: Operand, t: Operand, /) -> Tensor:
    """Return the probability below `t` of Student's distribution."""


@Binary
def chdtr(df: Operand, x: Operand, /) -> Tensor:
    """Return the probability below `x` of the chi-squared distribution."""


@Binary
def chdtrc(df: Operand, x: Operand, /) -> Tensor:
    """Return the probability above `x` of the chi-squared distribution."""


@_Ternary
def fdtr(dfn: Operand, dfd: Operand, x: Operand, /) -> Tensor:
    """Return the probability below `x` of the F distribution."""


@_Ternary
def fdtrc(dfn: Operand, dfd: Operand, x: Operand, /) -> Tensor:
    """Return the probability above `x` of the F distribution."""


@Unary
def j0(x: Operand, /) -> Tensor:
    """Return the Bessel function of the first kind and order 0."""


@Unary
def j1(x: Operand, /) -> Tensor:
    """Return the Bessel function of the first kind and order 1."""


@Unary
def y0(x: Operand, /) -> Tensor:
    """Return the Bessel function of the second kind and order 0."""


@Unary
def y1(x: Operand, /) -> Tensor:
    """Return the Bessel function of the second kind and order 1."""


@Unary
def i0(x: Operand, /) -> Tensor:
    """Return the modified Bessel function of the first kind and order 0."""


@Unary
def i1(x: Operand, /) -> Tensor:
    """Return the modified Bessel function of the first kind and order 1."""


@Unary
def i0e(x: Operand, /) -> Tensor:
    """Return `exp(-abs(x)) * i0(x)`, without overflow on the way."""


@Unary
def i1e(x: Operand, /) -> Tensor:
    """Return `exp(-abs(x)) * i1(x)`, without overflow on the way."""


@Unary
def k0(x: Operand, /) -> Tensor:
    """Return the modified Bessel function of the second kind and order 0."""


@Unary
def k1(x: Operand, /) -> Tensor:
    """Return the modified Bessel function of the second kind and order 1."""


@Unary
def k0e(x: Operand, /) -> Tensor:
    """Return `exp(x) * k0(x)`, without underflow on the way."""


@Unary
def k1e(x: Operand, /) -> Tensor:
    """Return `exp(x) * k1(x)`, without underflow on the way."""


@Binary
def jv(v: Operand, z: Operand, /) -> Tensor:
    """Return the Bessel function of the first kind and real order `v`, for real `z`."""


@Binary
def yv(v: Operand, z: Operand, /) -> Tensor:
    """Return the Bessel function of the second kind and real order `v`, for real `z`."""


@Binary
def iv(v: Operand, z: Operand, /) -> Tensor:
    """Return the modified Bessel function of the first kind and real order `v`, for real `z`."""


@Binary
def kv(v: Operand, z: Operand, /) -> Tensor:
    """Return the modified Bessel function of the second kind and real order `v`, for real `z`."""


@Binary
def ive(v: Operand, z: Operand, /) -> Tensor:
    """Return `exp(-abs(z)) * iv(v, z)`, without overflow on the way."""


@Binary
def kve(v: Operand, z: Operand, /) -> Tensor:
    """Return `exp(z) * kv(v, z)`, without underflow on the way."""


@Binary
def binom(x: Operand, y: Operand, /) -> Tensor:
    """Return the binomial coefficient of real numbers, which is NaN for a negative whole `x`."""


@Unary
def exp1(z: Operand, /) -> Tensor:
    """Return the exponential integral E1, which is NaN for negative numbers of a real dtype."""


@Unary
def expi(x: Operand, /) -> Tensor:
    """Return the exponential integral Ei."""


@Unary
def ellipk(m: Operand, /) -> Tensor:
    """Return the complete elliptic integral of the first kind, of the parameter `m`."""


@Unary
def ellipkm1(p: Operand, /) -> Tensor:
    """Return `ellipk(1 - p)`, accurate also where `p` is tiny."""


@Unary
def ellipe(m: Operand, /) -> Tensor:
    """Return the complete elliptic integral of the second kind, of the parameter `m`."""


@Unary
def wofz(z: Operand, /) -> Tensor:
    """Return Faddeeva's function `exp(-z**2) * erfc(-1j * z)`, which is complex."""


psi = digamma
jn = jve = jv
yve = yv
