"""Reductions. `axis` is an int, several, or None for all; reducing all gives a 0-d tensor.

Results are the same from run to run on one device. Float sums are compensated, so their error
does not grow with their length, along any axis. `where` picks the elements that count, and
`initial` is a first element.
"""

import builtins
import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import DType, Layout, Options, Shape, current_options, dtypes, variant
from ..._core.promotion import inexact_dtype, result_dtype
from ..._plans.common.operands import cached_plan
from ..._plans.reduce.recipes import accumulator_for
from ..._runtime.device import Device
from ..arrays.creation import asarray
from ..base import Tensor, apart_from, check_output, common_device
from ..base.apply import Operand, apply
from .call import Axes, Reduction, checked_axes, finished, plan_of, prepare, reduce
from .partial import Sample, from_initial
from .unrolling import Planned

__all__ = ["all", "any", "argmax", "argmin", "count_nonzero", "max", "mean", "min", "prod", "ptp"]
__all__ += ["std", "sum", "var"]

_WIDENED = {"b": dtypes.int64, "i": dtypes.int64, "u": dtypes.uint64}


def _requested(dtype: DTypeLike, name: str) -> DType:
    chosen = dtypes.normalise(dtype)
    dtypes.require_numeric(chosen, name)
    return chosen


def wide_enough(out: Tensor | None, dtype: DType) -> DType:
    """As in NumPy, a sum without a `dtype` is taken in that of `out` if that is wider."""
    if not isinstance(out, Tensor) or out.dtype.names:
        return dtype
    wider = result_dtype(dtype, out)
    return wider if np.can_cast(wider, out.dtype, "same_kind") else dtype


def total_dtype(x: Tensor, dtype: DTypeLike | None, out: Tensor | None, name: str) -> DType:
    """The dtype of a sum or a product."""
    if dtype is not None:
        return _requested(dtype, name)
    return wide_enough(out, _WIDENED.get(x.dtype.kind, x.dtype))


def folded(call: Reduction, x: Tensor, out: Tensor | None, initial: Any, where: Operand) -> Tensor:
    """`reduce`, with NumPy's `initial` and `where`."""
    if initial is None and where is True:
        return reduce(call, (x,), out)
    return finished(call.name, from_initial(call, x, initial, where), out)


def _with_defaults(name: str, x: Any, axis: Axes, keepdims: bool) -> Tensor | None:
    """The short way for a tensor and at most one axis, which most calls are. Else this is None."""
    if type(x) is Tensor and (axis is None or type(axis) is int) and type(keepdims) is bool:
        found = _plan_with_defaults(x.device, current_options(), name, x.layout, axis, keepdims)
        if found:
            return found[0].record((x,), found[1])
    return None


@cached_plan
def _plan_with_defaults(
    device: Device, options: Options, name: str, x: Layout, axis: int | None, keepdims: bool
) -> tuple[Planned, list[Any]] | None:
    """The plan comes with its scalars."""
    if not x.is_aligned or name in ("nansum", "nanprod", "nanmean"):
        return None
    axes, scalars = checked_axes(name, x, axis), list[Any]()
    if name in ("sum", "prod"):
        call = _total(name, axes, keepdims, _WIDENED.get(x.dtype.kind, x.dtype))
    elif name == "mean":
        call, scalars = _mean(x.shape, axes, keepdims, inexact_dtype(x.dtype))
    else:
        call = _selection(name, axes, keepdims, x.dtype)
    return plan_of(device, options, call, None, x), scalars


def _total(name: str, axes: Shape, keepdims: bool, result: DType) -> Reduction:
    return Reduction(name, axes, keepdims, result, accumulator_for(result), result)


def _mean(shape: Shape, axes: Shape, keepdims: bool, result: DType) -> tuple[Reduction, list[Any]]:
    state = accumulator_for(result)
    count = dtypes.real_of(state).type(math.prod(shape[axis] for axis in axes))
    return Reduction("mean", axes, keepdims, state, state, result), [count]


def _selection(name: str, axes: Shape, keepdims: bool, dtype: DType) -> Reduction:
    """An extreme or its position; or "any" or "all", which are the extremes of truth values."""
    dtype = dtypes.bool_ if name in ("any", "all") else dtype
    kind = name if dtype.kind in "fc" else name.removeprefix("nan")
    result = dtypes.int64 if name.startswith("arg") else dtype
    return Reduction(kind, axes, keepdims, dtype, accumulator_for(dtype), result)


def without_nan(name: str, x: Operand, out: Tensor | None) -> Tensor:
    """`x` with 0 for NaN if `name` is that of a sum, and with 1 for a product."""
    x, _ = prepare(name, x, None, out)
    if x.dtype.kind not in "fc":
        return x
    return apply("where", (apply("isnan", (x,), None), int(name.endswith("prod")), x), None)


def total(
    name: str,
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Tensor:
    is_plain = dtype is None and out is None and initial is None and where is True
    if is_plain and (result := _with_defaults(name, x, axis, keepdims)) is not None:
        return result
    if name.startswith("nan"):
        x, name = without_nan(name, x, out), name.removeprefix("nan")
    x, axes = prepare(name, x, axis, out, dtype)
    call = _total(name, axes, keepdims, total_dtype(x, dtype, out, name))
    return folded(call, x, out, initial, where)


def _mean_dtype(x: Tensor, dtype: DTypeLike | None, out: Tensor | None, name: str) -> DType:
    if dtype is None:
        return wide_enough(out, inexact_dtype(x.dtype))
    if (chosen := _requested(dtype, name)).kind not in "fc":
        raise TypeError(f"{name} needs a floating-point dtype, not {chosen}")
    return chosen


def _of_sample(
    name: str, kept: Tensor, axes: Axes, dtype: DType, out: Tensor | None, keepdims: bool
) -> Tensor:
    """A statistic of a `Sample` as a function's result."""
    result = kept if keepdims else kept.squeeze(axes)
    return finished(name, result.astype(dtype, copy=False), out)


def mean_of(
    name: str,
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Tensor:
    """`name` is "mean" or "nanmean"."""
    is_plain = dtype is None and out is None and where is True
    if is_plain and (found := _with_defaults(name, x, axis, keepdims)) is not None:
        return found
    x, axes = prepare(name, x, axis, out, dtype)
    skips_nan = name == "nanmean" and x.dtype.kind in "fc"
    if dtype is not None and not skips_nan and (whole := _requested(dtype, "mean")).kind in "iu":
        counts = Sample(x, axes, where).counts(dtypes.float64)
        sums = total("sum", x, axes, whole, keepdims=True, where=where)
        return _of_sample("mean", sums / counts, axes, whole, out, keepdims)
    result = _mean_dtype(x, dtype, out, name)
    if where is not True or skips_nan:
        means = Sample(x, axes, where, skips_nan).mean(result)
        return _of_sample(name, means, axes, result, out, keepdims)
    call, scalars = _mean(x.shape, axes, keepdims, result)
    return reduce(call, (x,), out, scalars)


def spread(
    name: str,
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Operand = True,
    mean: Operand | None = None,
    correction: float | None = None,
) -> Tensor:
    """`name` is "var" or "std", perhaps after "nan"."""
    if correction is not None and ddof:
        raise ValueError("give `correction` or `ddof`, not both")
    x, axes = prepare(name, x, axis, out, dtype)
    result, ddof = _mean_dtype(x, dtype, out, name), ddof if correction is None else correction
    # Under `default_float`, wide integers still need float64: their deviations may be tiny.
    state = accumulator_for(np.result_type(result, x.dtype) if dtype is None else result)
    if x.dtype.kind == "c" and state.kind != "c":
        state = dtypes.complex128 if state == dtypes.float64 else dtypes.complex64
    means = None
    if mean is not None:
        means = apart_from(out, asarray(mean, state, device=common_device((x, mean))))
        means.layout.broadcast(x.shape)
    if where is not True or name.startswith("nan"):
        value = Sample(x, axes, where, name.startswith("nan")).variance(state, ddof, means)
        value = apply("sqrt", (value,), None) if name.endswith("std") else value
        return _of_sample(name, value, axes, dtypes.real_of(result), out, keepdims)
    count, number = math.prod(x.shape[axis] for axis in axes), dtypes.real_of(state).type
    if means is None:  # two passes: the mean of squares minus the squared mean would cancel
        first = Reduction("mean", axes, True, state, state, state, name)
        means = reduce(first, (x,), None, [number(count)])
    call = Reduction(name, axes, keepdims, state, state, dtypes.real_of(result))
    return reduce(call, (x, means), out, [number(builtins.max(count - ddof, 0))])


def extreme(
    name: str,
    x: Operand,
    /,
    axis: Axes = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Tensor:
    """A reduction that `_selection` describes."""
    is_plain = out is None and initial is None and where is True
    if is_plain and (result := _with_defaults(name, x, axis, keepdims)) is not None:
        return result
    x, axes = prepare(name, x, axis, out)
    return folded(_selection(name, axes, keepdims, x.dtype), x, out, initial, where)


def _position(
    name: str,
    x: Operand,
    /,
    axis: int | None = None,
    out: Tensor | None = None,
    *,
    keepdims: bool = False,
) -> Tensor:
    return extreme(name, x, None if axis is None else operator.index(axis), out, keepdims)


def _truth(
    name: str,
    x: Operand,
    /,
    axis: Axes = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Tensor:
    return extreme(name, x, axis, out, keepdims, None, where)


sum = variant(
    total, "sum", "Return the sum over `axis`. Without `dtype`, bools and integers sum in 64 bits."
)
prod = variant(
    total,
    "prod",
    "Return the product over `axis`. Without `dtype`, bools and integers multiply in 64 bits.",
)
mean = variant(
    mean_of,
    "mean",
    "Return the mean over `axis`: NaN if it is empty. Integers give the default float.",
)
var = variant(
    spread,
    "var",
    """Return the variance over `axis`. The divisor is the count less `correction` (or `ddof`).

    `mean` saves a pass if it is known. It has the shape that `keepdims=True` gives.
    """,
)
std = variant(spread, "std", "Return the standard deviation over `axis`: the square root of `var`.")
min = variant(
    extreme,
    "min",
    "Return the least value over `axis`, or NaN if there is one. An empty axis raises.",
)
max = variant(
    extreme,
    "max",
    "Return the greatest value over `axis`, or NaN if there is one. An empty axis raises.",
)
argmin = variant(
    _position,
    "argmin",
    "Return the position of the first least value or NaN; without `axis`, in C order.",
)
argmax = variant(
    _position,
    "argmax",
    "Return the position of the first greatest value or NaN; without `axis`, in C order.",
)
any = variant(_truth, "any", "Return whether any element over `axis` is true.")
all = variant(_truth, "all", "Return whether every element over `axis` is true.")


def count_nonzero(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return how many elements over `axis` are not zero."""
    x, axes = prepare("count_nonzero", x, axis, out)
    counter = dtypes.position_dtype(x.size)
    return reduce(Reduction("sum", axes, keepdims, dtypes.bool_, counter, dtypes.int64), (x,), out)


def ptp(
    x: Operand, /, axis: Axes = None, out: Tensor | None = None, keepdims: bool = False
) -> Tensor:
    """Return the greatest value over `axis` less the least."""
    x, axes = prepare("ptp", x, axis, out)
    most, least = (extreme(name, x, axes, None, keepdims) for name in ("max", "min"))
    check_output("ptp", out, most.shape, most.dtype)
    return apply("subtract", (most, least), out)
