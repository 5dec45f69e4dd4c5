"""Element-wise arithmetic. Operands broadcast and promote as in NumPy 2."""

import builtins
import operator
from typing import Any, cast

import numpy as np

from ..._core import dtypes
from ..._core.expression import Builder
from ..arrays.creation import asarray
from ..base.apply import Operand, apply, is_traced
from ..base.copies import (
    apart_from,
    as_operand,
    delivered,
    through_aligned,
    with_elementwise_output,
)
from ..base.expressions import run_map
from ..base.tensor import Tensor
from .ufunc import Binary, Unary

__all__ = [
    "abs",
    "add",
    "ceil",
    "clip",
    "conj",
    "copysign",
    "divide",
    "fabs",
    "float_power",
    "floor",
    "floor_divide",
    "fmax",
    "fmin",
    "fmod",
    "gcd",
    "heaviside",
    "lcm",
    "ldexp",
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
    "spacing",
    "square",
    "subtract",
    "trunc",
]


@Binary
def add(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 + x2`, element by element."""


@Binary
def subtract(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 - x2`, element by element."""


@Binary
def multiply(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 * x2`, element by element."""


@Binary
def divide(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 / x2`, element by element. Integers divide as floats."""


@Binary
def floor_divide(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 // x2`, rounded towards minus infinity. An integer over zero gives 0.

    With an infinite operand the result is `x1 / x2`, as the Array API standard has it.
    """


@Binary
def remainder(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 % x2`, with the sign of `x2`. An integer modulo zero gives 0."""


@Binary
def fmod(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the remainder of `x1 / x2` with the sign of `x1`, as in C."""


@Binary
def gcd(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the greatest common divisor of each pair of integers."""


@Binary
def lcm(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the least common multiple of each pair of integers. It wraps where it overflows."""


@Unary
def negative(x: Operand, /) -> Tensor:
    """Return `-x`, element by element."""


@Unary
def positive(x: Operand, /) -> Tensor:
    """Return `+x`: a copy."""


@Unary
def abs(x: Operand, /) -> Tensor:
    """Return each element's absolute value, or a complex one's magnitude."""


@Unary
def fabs(x: Operand, /) -> Tensor:
    """Return each real element's absolute value, as a float."""


@Binary
def heaviside(x1: Operand, x2: Operand, /) -> Tensor:
    """Return 0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""


@Unary
def sign(x: Operand, /) -> Tensor:
    """Return -1, 0 or 1 by each element's sign, or `x / abs(x)` for complex numbers."""


@Unary
def square(x: Operand, /) -> Tensor:
    """Return `x * x`, element by element."""


@Unary
def reciprocal(x: Operand, /) -> Tensor:
    """Return `1 / x` in the dtype of `x`."""


@Unary
def conj(x: Operand, /) -> Tensor:
    """Return each element's complex conjugate."""


@Binary
def maximum(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the greater of each pair of elements, or NaN if either is NaN."""


@Binary
def minimum(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the lesser of each pair of elements, or NaN if either is NaN."""


@Binary
def fmax(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the greater of each pair of elements, ignoring a NaN."""


@Binary
def fmin(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the lesser of each pair of elements, ignoring a NaN."""


@Binary
def copysign(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the magnitudes of `x1` with the signs of `x2`."""


@Binary
def nextafter(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the next float after each element of `x1`, towards `x2`."""


@Unary
def spacing(x: Operand, /) -> Tensor:
    """Return the step from each element to the next float."""


@Binary
def ldexp(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 * 2**x2`, for integers `x2`."""


@Unary
def floor(x: Operand, /) -> Tensor:
    """Round each element down to a whole number."""


@Unary
def ceil(x: Operand, /) -> Tensor:
    """Round each element up to a whole number."""


@Unary
def trunc(x: Operand, /) -> Tensor:
    """Round each element towards zero."""


@Unary
def rint(x: Operand, /) -> Tensor:
    """Round each element to the nearest whole number, halves to even, as a float."""


@Binary
def pow(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 ** x2`, element by element.

    An integer to a negative power raises ValueError. If the exponents are a tensor of signed
    integers, the call waits for that check.
    """


@Binary
def float_power(x1: Operand, x2: Operand, /) -> Tensor:
    """Return `x1 ** x2` in double precision, if the device has it."""


def clip(
    x: Operand,
    /,
    min: Operand | None = None,
    max: Operand | None = None,
    out: Tensor | None = None,
    *,
    a_min: Operand | None = None,
    a_max: Operand | None = None,
    **keywords: Any,
) -> Tensor:
    """Limit each element to the range from `min` to `max`. None leaves that side open.

    `a_min` and `a_max` are NumPy's older names for them. Other keywords are a ufunc's.
    """
    if a_min is not None or a_max is not None:
        if (a_min is not None and min is not None) or (a_max is not None and max is not None):
            raise ValueError("clip takes each limit under one name, such as `min` or `a_min`")
        min, max = min if a_min is None else a_min, max if a_max is None else a_max
    x = cast(Tensor, x) if is_traced(x) else as_operand(x, min, max, out)
    if x.dtype.kind in "iu":  # a Python integer beyond the dtype's range limits nothing
        min = None if isinstance(min, int) and min <= np.iinfo(x.dtype).min else min
        max = None if isinstance(max, int) and max >= np.iinfo(x.dtype).max else max
    if min is None:
        return minimum(x, x if max is None else max, out, **keywords)
    if max is None:
        return maximum(x, min, out, **keywords)
    if keywords:
        return minimum(maximum(x, min), max, out, **keywords)
    return apply("clip", (x, min, max), out)


def round(x: Operand, /, decimals: int = 0, out: Tensor | None = None) -> Tensor:
    """Round each element to `decimals` places, halves to even. The dtype stays."""
    x = as_operand(x, out)
    decimals = operator.index(decimals)
    if x.dtype.kind in "biu" and decimals >= 0:
        return minimum(x, x, out)
    if decimals == 0:
        return rint(x, out)
    x, out = with_elementwise_output("round", x, out)

    working = x.dtype if x.dtype.kind in "fc" else dtypes.float64
    build = Builder([x.dtype, working])
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    whole = build.apply("rint", build.apply(there, build.cast(0, working), 1))
    expression = build.finish(
        build.cast(build.cast(build.apply(back, whole, 1), x.dtype), out.dtype)
    )
    arguments = x, working.type(10.0 ** builtins.abs(decimals))
    return through_aligned(out, lambda target: run_map("round", expression, [target], arguments))


def _stand_in(name: str, given: Any, x: Tensor, out: Tensor) -> Any:
    if not isinstance(given, Tensor) and not np.ndim(given):
        return dtypes.as_scalar(given, x.dtype, name)
    values = apart_from(out, asarray(given, x.dtype, device=x.device))
    if values.ndim > x.ndim or any(
        m not in (1, n) for m, n in zip(values.shape[::-1], x.shape[::-1])
    ):
        raise ValueError(f"{name} has shape {values.shape}, which does not broadcast to {x.shape}")
    return values


def nan_to_num(
    x: Operand,
    copy: bool = True,
    nan: Operand = 0.0,
    posinf: Operand | None = None,
    neginf: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Replace NaN by `nan`, and infinities by `posinf` and `neginf` or the dtype's limits.

    Real and imaginary parts count apart. With `copy=False`, `x` itself is changed.
    """
    x = as_operand(x, nan, posinf, neginf, out)
    x, out = with_elementwise_output("nan_to_num", x, x if out is None and not copy else out)
    if x.dtype.kind == "c":
        for part, target in ((x.real, out.real), (x.imag, out.imag)):
            nan_to_num(part, True, nan, posinf, neginf, out=target)
        return out
    if x.dtype.kind != "f":
        return delivered(x, out)
    most = np.finfo(x.dtype).max
    stand_ins = {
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
    arguments = x, *(_stand_in(name, given, x, out) for name, given in stand_ins.items())
    return through_aligned(
        out, lambda target: run_map("nan_to_num", expression, [target], arguments)
    )
