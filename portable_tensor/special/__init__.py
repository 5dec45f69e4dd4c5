"""Special functions, with the names and special cases of `scipy.special`.

They are element-wise, so `pt.fuse` and `pt.for_each` take them into their kernels. float32 stays
float32, and other real dtypes give float64. Only `xlogy` and `xlog1py` take complex numbers.
"""

from .._ops.applying import Operand, apply
from .._tensor import Tensor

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


def erf(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the error function of each element."""
    return apply("erf", (x,), out)


def erfc(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `1 - erf(x)`, accurate also where that is tiny."""
    return apply("erfc", (x,), out)


def erfcx(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `exp(x**2) * erfc(x)`, without overflow or underflow on the way."""
    return apply("erfcx", (x,), out)


def erfinv(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the inverse of `erf`: infinite at -1 and 1, and NaN beyond them."""
    return apply("erfinv", (x,), out)


def erfcinv(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the inverse of `erfc`: infinite at 0 and 2, and NaN beyond them."""
    return apply("erfcinv", (x,), out)


def ndtr(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the standard normal distribution's probability below each element."""
    return apply("ndtr", (x,), out)


def log_ndtr(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the logarithm of `ndtr`, accurate also where that rounds to 0 or 1."""
    return apply("log_ndtr", (x,), out)


def ndtri(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the inverse of `ndtr`: the standard normal quantile of each probability."""
    return apply("ndtri", (x,), out)


def gammaln(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the logarithm of the gamma function's magnitude, which is infinite at its poles."""
    return apply("gammaln", (x,), out)


def expit(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the logistic sigmoid `1 / (1 + exp(-x))`."""
    return apply("expit", (x,), out)


def log_expit(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the logarithm of `expit`, accurate also where that rounds to 0 or 1."""
    return apply("log_expit", (x,), out)


def logit(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `log(x / (1 - x))`, the inverse of `expit`."""
    return apply("logit", (x,), out)


def entr(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `-x * log(x)`: 0 at 0, and minus infinity below it."""
    return apply("entr", (x,), out)


def xlogy(x: Operand, y: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x * log(y)`, and 0 where `x` is 0 and `y` is not NaN."""
    return apply("xlogy", (x, y), out)


def xlog1py(x: Operand, y: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x * log1p(y)`, and 0 where `x` is 0 and `y` is not NaN."""
    return apply("xlog1py", (x, y), out)


def rel_entr(x: Operand, y: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x * log(x / y)` for positive pairs, 0 where `x == 0 <= y`, and else infinity."""
    return apply("rel_entr", (x, y), out)
