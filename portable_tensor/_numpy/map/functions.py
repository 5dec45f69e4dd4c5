"""Element-wise functions that are no ufuncs."""

import builtins
import operator
from typing import Any, cast, overload

import numpy as np

from ..._core import Builder, dtypes
from ..arrays.creation import asarray
from ..base import Tensor
from ..base.apply import Operand, apply, is_traced
from ..base.copies import (
    apart_from,
    as_operand,
    delivered,
    through_aligned,
    with_elementwise_output,
)
from ..base.expressions import run_map
from ..scan.nonzero import nonzero
from .arithmetic import maximum, minimum, rint
from .maths import atan2, rad2deg

__all__ = ["angle", "clip", "nan_to_num", "round", "where"]


@overload
def where(condition: Operand, /) -> tuple[Tensor, ...]: ...
@overload
def where(condition: Operand, x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor: ...
def where(
    condition: Operand,
    x1: Operand | None = None,
    x2: Operand | None = None,
    /,
    out: Tensor | None = None,
) -> Tensor | tuple[Tensor, ...]:
    """Return the element of `x1` where `condition` is true, and that of `x2` elsewhere.

    With the condition alone, this is `nonzero`.
    """
    if x1 is not None and x2 is not None:
        return apply("where", (condition, x1, x2), out)
    if any(each is not None for each in (x1, x2, out)):
        raise ValueError("where takes both `x1` and `x2`, or the condition alone")
    return nonzero(condition)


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


def angle(x: Operand, /, deg: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Return each complex number's argument, from -pi to pi, or in degrees."""
    x = as_operand(x, out)
    height = x.imag if x.dtype.kind == "c" else 0
    return rad2deg(atan2(height, x.real), out) if deg else atan2(height, x.real, out)
