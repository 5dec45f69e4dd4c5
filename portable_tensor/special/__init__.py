"""Special functions, with the names and special cases of `scipy.special`.

They are element-wise, so `pt.fuse` and `pt.for_each` take them into their kernels. float32 stays
float32, and other real dtypes give float64. Only `xlogy` and `xlog1py` take complex numbers.
"""

from .._numpy.base.apply import Operand
from .._numpy.base.tensor import Tensor
from .._numpy.map.ufunc import Binary, Unary

__all__ = [
    "entr",
    "erf",
    "erfc",
    "erfcinv",
    "erfcx",
    "erfinv",
    "expit",
    "gammaln",
    "log_expit",
    "log_ndtr",
    "logit",
    "ndtr",
    "ndtri",
    "rel_entr",
    "xlog1py",
    "xlogy",
]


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
