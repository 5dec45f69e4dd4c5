"""Element-wise maths functions, within OpenCL's error limits of a few ulp. Angles are radians."""

from ..base.apply import Operand
from ..base.copies import as_operand
from ..base.tensor import Tensor
from .ufunc import Binary, Unary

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
    "logaddexp2",
    "rad2deg",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]


@Unary
def sqrt(x: Operand, /) -> Tensor:
    """Return each element's square root."""


@Unary
def cbrt(x: Operand, /) -> Tensor:
    """Return each element's cube root."""


@Unary
def exp(x: Operand, /) -> Tensor:
    """Return e to the power of each element."""


@Unary
def exp2(x: Operand, /) -> Tensor:
    """Return 2 to the power of each element."""


@Unary
def expm1(x: Operand, /) -> Tensor:
    """Return `exp(x) - 1`, accurate near zero."""


@Unary
def log(x: Operand, /) -> Tensor:
    """Return each element's natural logarithm."""


@Unary
def log2(x: Operand, /) -> Tensor:
    """Return each element's logarithm to base 2."""


@Unary
def log10(x: Operand, /) -> Tensor:
    """Return each element's logarithm to base 10."""


@Unary
def log1p(x: Operand, /) -> Tensor:
    """Return `log(1 + x)`, accurate near zero."""


@Binary
def logaddexp(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `log(exp(x1) + exp(x2))`, without overflow."""


@Binary
def logaddexp2(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `log2(2**x1 + 2**x2)`, without overflow."""


@Unary
def sin(x: Operand, /) -> Tensor:
    """Return each element's sine."""


@Unary
def cos(x: Operand, /) -> Tensor:
    """Return each element's cosine."""


@Unary
def tan(x: Operand, /) -> Tensor:
    """Return each element's tangent."""


@Unary
def asin(x: Operand, /) -> Tensor:
    """Return each element's inverse sine."""


@Unary
def acos(x: Operand, /) -> Tensor:
    """Return each element's inverse cosine."""


@Unary
def atan(x: Operand, /) -> Tensor:
    """Return each element's inverse tangent."""


@Binary
def atan2(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the angle of each point whose y is in `x1` and whose x is in `x2`."""


@Binary
def hypot(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `sqrt(x1**2 + x2**2)`, without overflow."""


@Unary
def sinh(x: Operand, /) -> Tensor:
    """Return each element's hyperbolic sine."""


@Unary
def cosh(x: Operand, /) -> Tensor:
    """Return each element's hyperbolic cosine."""


@Unary
def tanh(x: Operand, /) -> Tensor:
    """Return each element's hyperbolic tangent."""


@Unary
def asinh(x: Operand, /) -> Tensor:
    """Return each element's inverse hyperbolic sine."""


@Unary
def acosh(x: Operand, /) -> Tensor:
    """Return each element's inverse hyperbolic cosine."""


@Unary
def atanh(x: Operand, /) -> Tensor:
    """Return each element's inverse hyperbolic tangent."""


@Unary
def deg2rad(x: Operand, /) -> Tensor:
    """Convert each angle from degrees to radians."""


@Unary
def rad2deg(x: Operand, /) -> Tensor:
    """Convert each angle from radians to degrees."""


def angle(x: Operand, /, deg: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Return each complex number's argument, from -pi to pi, or in degrees."""
    x = as_operand(x, out)
    height = x.imag if x.dtype.kind == "c" else 0
    return rad2deg(atan2(height, x.real), out) if deg else atan2(height, x.real, out)
