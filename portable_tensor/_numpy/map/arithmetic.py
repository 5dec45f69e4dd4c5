"""Element-wise arithmetic. Operands broadcast and promote as in NumPy 2."""

import builtins
import operator
from typing import cast

import numpy as np

from .._core import dtypes
from .._core.expression import Builder
from .._tensor import Tensor
from .applying import Operand, apply, apply_power, is_traced, uploaded
from .checks import common_device, require_output
from .copying import as_tensor, copyto, delivered, through_aligned, with_elementwise_output
from .mapping import run_map

__all__ = [
    "abs",
    "add",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "divide",
    "divmod",
    "fabs",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "gcd",
    "heaviside",
    "lcm",
    "maximum",
    "minimum",
    "multiply",
    "nan_to_num",
    "negative",
    "nextafter",
    "positive",
    "pow",
    "reciprocal",
    "remainder",
    "rint",
    "round",
    "sign",
    "square",
    "subtract",
    "trunc",
]


def add(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 + x2`, element by element."""
    return apply("add", (x1, x2), out)


def subtract(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 - x2`, element by element."""
    return apply("subtract", (x1, x2), out)


def multiply(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 * x2`, element by element."""
    return apply("multiply", (x1, x2), out)


def divide(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 / x2`, element by element. Integers divide as floats."""
    return apply("divide", (x1, x2), out)


def floor_divide(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 // x2`, rounded towards minus infinity. An integer over zero gives 0.

    With an infinite operand the result is `x1 / x2`, as the Array API standard has it.
    """
    return apply("floor_divide", (x1, x2), out)


def remainder(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 % x2`, with the sign of `x2`. An integer modulo zero gives 0."""
    return apply("remainder", (x1, x2), out)


def fmod(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the remainder of `x1 / x2` with the sign of `x1`, as in C."""
    return apply("fmod", (x1, x2), out)


def gcd(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the greatest common divisor of each pair of integers."""
    return apply("gcd", (x1, x2), out)


def lcm(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the least common multiple of each pair of integers. It wraps where it overflows."""
    return apply("lcm", (x1, x2), out)


def negative(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `-x`, element by element."""
    return apply("negative", (x,), out)


def positive(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `+x`: a copy."""
    return apply("positive", (x,), out)


def abs(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's absolute value, or a complex one's magnitude."""
    return apply("abs", (x,), out)


def fabs(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each real element's absolute value, as a float."""
    return apply("fabs", (x,), out)


def heaviside(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""
    return apply("heaviside", (x1, x2), out)


def sign(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return -1, 0 or 1 by each element's sign, or `x / abs(x)` for complex numbers."""
    return apply("sign", (x,), out)


def square(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x * x`, element by element."""
    return apply("square", (x,), out)


def reciprocal(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `1 / x` in the dtype of `x`."""
    return apply("reciprocal", (x,), out)


def conj(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element's complex conjugate."""
    return apply("conj", (x,), out)


def maximum(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the greater of each pair of elements, or NaN if either is NaN."""
    return apply("maximum", (x1, x2), out)


def minimum(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the lesser of each pair of elements, or NaN if either is NaN."""
    return apply("minimum", (x1, x2), out)


def fmax(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the greater of each pair of elements, ignoring a NaN."""
    return apply("fmax", (x1, x2), out)


def fmin(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the lesser of each pair of elements, ignoring a NaN."""
    return apply("fmin", (x1, x2), out)


def copysign(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the magnitudes of `x1` with the signs of `x2`."""
    return apply("copysign", (x1, x2), out)


def nextafter(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the next float after each element of `x1`, towards `x2`."""
    return apply("nextafter", (x1, x2), out)


def floor(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Round each element down to a whole number."""
    return apply("floor", (x,), out)


def ceil(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Round each element up to a whole number."""
    return apply("ceil", (x,), out)


def trunc(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Round each element towards zero."""
    return apply("trunc", (x,), out)


def rint(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Round each element to the nearest whole number, halves to even, as a float."""
    return apply("rint", (x,), out)


def pow(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return `x1 ** x2`, element by element.

    An integer to a negative power raises ValueError. If the exponents are a tensor of signed
    integers, the call waits for that check.
    """
    return apply_power(x1, x2, out)


def divmod(
    x1: Operand, x2: Operand, /, out: tuple[Tensor | None, Tensor | None] | None = None
) -> tuple[Tensor, Tensor]:
    """Return `(x1 // x2, x1 % x2)`."""
    quotient_out, remainder_out = out or (None, None)
    x1, x2 = uploaded((x1, x2), quotient_out if remainder_out is None else remainder_out)
    rest = remainder(x1, x2)  # first, and apart: an output may be an operand
    if remainder_out is None:
        return floor_divide(x1, x2, quotient_out), rest
    require_output(remainder_out, rest.shape, "divmod")
    dtypes.require_castable(rest.dtype, remainder_out.dtype, "divmod")
    quotient = floor_divide(x1, x2, quotient_out)
    copyto(remainder_out, rest)
    return quotient, remainder_out


def clip(
    x: Operand, /, min: Operand | None = None, max: Operand | None = None, out: Tensor | None = None
) -> Tensor:
    """Limit each element to the range from `min` to `max`. None leaves that side open."""
    x = cast(Tensor, x) if is_traced(x) else as_tensor(x, common_device((x, min, max, out)))
    if x.dtype.kind in "iu":  # a Python integer beyond the dtype's range limits nothing
        min = None if isinstance(min, int) and min <= np.iinfo(x.dtype).min else min
        max = None if isinstance(max, int) and max >= np.iinfo(x.dtype).max else max
    if min is None:
        return minimum(x, x if max is None else max, out)
    return maximum(x, min, out) if max is None else apply("clip", (x, min, max), out)


def round(x: Operand, /, decimals: int = 0, out: Tensor | None = None) -> Tensor:
    """Round each element to `decimals` places, halves to even. The dtype stays."""
    x = as_tensor(x, common_device((x, out)))
    decimals = operator.index(decimals)
    if x.dtype.kind in "biu" and decimals >= 0:
        return minimum(x, x, out)
    if decimals == 0:
        return rint(x, out)
    x, out = with_elementwise_output("round", x, out)

    working = x.device._inexact(x.dtype)
    build = Builder([x.dtype, working])
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    whole = build.apply("rint", build.apply(there, build.cast(0, working), 1))
    expression = build.finish(
        build.cast(build.cast(build.apply(back, whole, 1), x.dtype), out.dtype)
    )
    arguments = x, working.type(10.0 ** builtins.abs(decimals))
    return through_aligned(out, lambda target: run_map("round", expression, [target], arguments))


def nan_to_num(
    x: Operand,
    /,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Replace NaN by `nan`, and infinities by `posinf` and `neginf` or the dtype's limits.

    Real and imaginary parts count apart. With `copy=False`, `x` itself is changed.
    """
    x = as_tensor(x, common_device((x, out)))
    x, out = with_elementwise_output("nan_to_num", x, x if out is None and not copy else out)
    if x.dtype.kind == "c":
        for part, target in ((x.real, out.real), (x.imag, out.imag)):
            nan_to_num(part, True, nan, posinf, neginf, out=target)
        return out
    if x.dtype.kind != "f":
        return delivered(x, out)
    most = np.finfo(x.dtype).max
    scalars = {
        "nan": nan,
        "posinf": most if posinf is None else posinf,
        "neginf": -most if neginf is None else neginf,
    }
    build = Builder([x.dtype] * 4)
    value, for_nan, for_high, for_low = build.arguments
    bound = build.apply("where", build.test("signbit", value), for_low, for_high)
    stand_in = build.apply("where", build.test("isnan", value), for_nan, bound)
    result = build.apply("where", build.test("isfinite", value), value, stand_in)
    expression = build.finish(build.cast(result, out.dtype))
    arguments = x, *(dtypes.as_scalar(number, x.dtype, name) for name, number in scalars.items())
    return through_aligned(
        out, lambda target: run_map("nan_to_num", expression, [target], arguments)
    )
