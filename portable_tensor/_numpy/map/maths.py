"""Element-wise maths functions, within OpenCL's error limits of a few ulp. Angles are radians."""

from .._tensor import Tensor
from .applying import Operand, apply
from .checks import common_device
from .copying import as_tensor

__all__ = [
    "acos",
    "acosh",
    "angle",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "cos",
    "cosh",
    "deg2rad",
    "exp",
    "exp2",
    "expm1",
    "hypot",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "rad2deg",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]


def sqrt(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's square root."""
    return apply("sqrt", (x,), out)


def cbrt(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's cube root."""
    return apply("cbrt", (x,), out)


def exp(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return e to the power of each element."""
    return apply("exp", (x,), out)


def exp2(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return 2 to the power of each element."""
    return apply("exp2", (x,), out)


def expm1(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `exp(x) - 1`, accurate near zero."""
    return apply("expm1", (x,), out)


def log(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's natural logarithm."""
    return apply("log", (x,), out)


def log2(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's logarithm to base 2."""
    return apply("log2", (x,), out)


def log10(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's logarithm to base 10."""
    return apply("log10", (x,), out)


def log1p(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `log(1 + x)`, accurate near zero."""
    return apply("log1p", (x,), out)


def logaddexp(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `log(exp(x1) + exp(x2))`, without overflow."""
    return apply("logaddexp", (x1, x2), out)


def sin(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's sine."""
    return apply("sin", (x,), out)


def cos(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's cosine."""
    return apply("cos", (x,), out)


def tan(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's tangent."""
    return apply("tan", (x,), out)


def asin(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's inverse sine."""
    return apply("asin", (x,), out)


def acos(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's inverse cosine."""
    return apply("acos", (x,), out)


def atan(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's inverse tangent."""
    return apply("atan", (x,), out)


def atan2(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the angle of each point whose y is in `x1` and whose x is in `x2`."""
    return apply("atan2", (x1, x2), out)


def hypot(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `sqrt(x1**2 + x2**2)`, without overflow."""
    return apply("hypot", (x1, x2), out)


def sinh(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's hyperbolic sine."""
    return apply("sinh", (x,), out)


def cosh(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's hyperbolic cosine."""
    return apply("cosh", (x,), out)


def tanh(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's hyperbolic tangent."""
    return apply("tanh", (x,), out)


def asinh(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's inverse hyperbolic sine."""
    return apply("asinh", (x,), out)


def acosh(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's inverse hyperbolic cosine."""
    return apply("acosh", (x,), out)


def atanh(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's inverse hyperbolic tangent."""
    return apply("atanh", (x,), out)


def deg2rad(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Convert each angle from degrees to radians."""
    return apply("deg2rad", (x,), out)


def rad2deg(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Convert each angle from radians to degrees."""
    return apply("rad2deg", (x,), out)


def angle(x: Operand, /, deg: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Return each complex number's argument, from -pi to pi, or in degrees."""
    x = as_tensor(x, common_device((x, out)))
    height = x.imag if x.dtype.kind == "c" else 0
    return rad2deg(atan2(height, x.real), out) if deg else atan2(height, x.real, out)
