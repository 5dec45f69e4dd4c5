"""Element-wise functions that are no ufuncs. Those with two results take a ufunc's keywords."""

import builtins
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast, overload

import numpy as np
from numpy.typing import DTypeLike

from ..._core import Builder, Casting, dtypes, order_like
from ..arrays.creation import asarray
from ..base import Tensor, apart_from, as_result, copies, new_result, run_map
from ..base.apply import Operand, apply, is_traced, loop_types, uploaded
from ..base.checks import common_device, require_writeable
from ..base.copies import aligned, as_mask, as_operand, as_real, astype, copy, copyto, delivered
from ..scan.nonzero import nonzero
from .arithmetic import maximum, minimum, rint
from .maths import atan2, rad2deg
from .ufunc import cast_for

__all__ = ["angle", "clip", "divmod", "frexp", "modf", "nan_to_num", "round", "where"]

Pair: TypeAlias = tuple[Tensor, Tensor]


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
    x, out = copies.with_elementwise_output("round", x, out)

    working = x.dtype if x.dtype.kind in "fc" else dtypes.float64
    build = Builder([x.dtype, working])
    there, back = ("multiply", "divide") if decimals > 0 else ("divide", "multiply")
    whole = build.apply("rint", build.apply(there, build.cast(0, working), 1))
    expression = build.finish(
        build.cast(build.cast(build.apply(back, whole, 1), x.dtype), out.dtype)
    )
    arguments = x, working.type(10.0 ** builtins.abs(decimals))
    return copies.through_aligned(out, lambda own: run_map("round", expression, [own], arguments))


def _stand_in(name: str, given: Any, x: Tensor, out: Tensor) -> Any:
    if not isinstance(given, Tensor) and not np.ndim(given):
        return dtypes.as_scalar(given, x.dtype, name)
    values = apart_from(out, asarray(given, x.dtype, device=x.device))
    is_spread = all(m in (1, n) for m, n in zip(values.shape[::-1], x.shape[::-1]))
    if values.ndim > x.ndim or not is_spread:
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
    x, out = copies.with_elementwise_output("nan_to_num", x, x if out is None and not copy else out)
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
    given = x, *(_stand_in(name, each, x, out) for name, each in stand_ins.items())
    return copies.through_aligned(out, lambda own: run_map("nan_to_num", expression, [own], given))


def angle(x: Operand, /, deg: bool = False, *, out: Tensor | None = None) -> Tensor:
    """Return each complex number's argument, from -pi to pi, or in degrees."""
    x = as_operand(x, out)
    height = x.imag if x.dtype.kind == "c" else 0
    return rad2deg(atan2(height, x.real), out) if deg else atan2(height, x.real, out)


def _call(
    twin: np.ufunc,
    compute: Callable[..., Pair],
    operands: Sequence[Any],
    outs: Sequence[Any],
    *,
    out: Any = None,
    where: Operand = True,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    order: str = "K",
    subok: bool = True,
) -> Pair:
    name = twin.__name__
    if out is None and len(outs) == 1 and isinstance(outs[0], tuple):
        out, outs = outs[0], ()
    if len(outs) > 2 or (out is not None and (outs or type(out) is not tuple or len(out) != 2)):
        raise TypeError(f"{name} takes two outputs: after its operands, or as a tuple in `out`")
    targets = out or (*outs, None, None)[:2]
    given = [target for target in targets if target is not None]
    for target in given:
        require_writeable(target)
    with common_device((*operands, *given, where)):
        operands = uploaded(operands, None)
        if dtype is not None or casting != "same_kind":
            operands = cast_for(
                np.positive if twin.nin == 1 else np.add, operands, None, dtype, casting
            )
        # Both come first, and apart: an output may be an operand.
        results = [x if order == "K" else copy(x, order) for x in compute(*operands)]
    masks = [where is True or x is None or copy(as_mask(where, x)) for x in targets]
    for result, target in zip(results, targets):
        if target is not None:
            result.layout.broadcast(target.shape)
            dtypes.require_castable(result.dtype, target.dtype, name, casting)
    for place, target in enumerate(targets):
        if target is not None:
            copyto(target, results[place], casting, masks[place])
            results[place] = target
    return results[0], results[1]


def _real(name: str, x: Any) -> Tensor:
    x = as_real(name, x)
    return aligned(astype(x, loop_types("fabs", [x.dtype])[-1], copy=False))


def _quotient_and_rest(*operands: Any) -> Pair:
    return apply("floor_divide", operands, None), apply("remainder", operands, None)


def _fraction_and_whole(x: Any) -> Pair:
    x = _real("modf", x)
    whole = apply("trunc", (x,), None)
    # A product gives a zero its sign too, and unlike `copysign` it keeps the slope of 1 there.
    sign, is_infinite = apply("copysign", (1, x), None), apply("isinf", (x,), None)
    return sign * apply("where", (is_infinite, 0, sign * x - sign * whole), None), whole


def _mantissa_and_exponent(x: Any) -> Pair:
    x = _real("frexp", x)

    def part(name: str, dtype: dtypes.DType) -> Tensor:
        result = new_result(x.device, x.shape, dtype, order_like(x.layout, "K"))
        build = Builder([x.dtype])
        run_map("frexp", build.finish(build.apply(name, 0, dtype=dtype)), [result], [x])
        return as_result(result)

    return part("mantissa", x.dtype), part("exponent", dtypes.int32)


def divmod(x1: Operand, x2: Operand, /, *outs: Any, out: Any = None, **keywords: Any) -> Pair:
    """Return `(x1 // x2, x1 % x2)`."""
    return _call(np.divmod, _quotient_and_rest, (x1, x2), outs, out=out, **keywords)


def modf(x: Operand, /, *outs: Any, out: Any = None, **keywords: Any) -> Pair:
    """Return each element's fractional part and its whole part, both with its sign."""
    return _call(np.modf, _fraction_and_whole, (x,), outs, out=out, **keywords)


def frexp(x: Operand, /, *outs: Any, out: Any = None, **keywords: Any) -> Pair:
    """Return mantissas of magnitude from 0.5 to below 1, and their int32 exponents of 2."""
    return _call(np.frexp, _mantissa_and_exponent, (x,), outs, out=out, **keywords)
