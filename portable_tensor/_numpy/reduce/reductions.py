"""Reductions. `axis` is an int, several, or None for all; reducing all gives a 0-d tensor.

Results are the same from run to run on one device. Float sums are compensated, so their error
does not grow with their length, along any axis.
"""

import builtins
import math
import operator

import numpy as np
from numpy.typing import DTypeLike

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._plans.reduce.recipes import accumulator_for
from ..base.apply import Operand, apply
from ..base.checks import check_output
from ..base.tensor import Tensor
from .call import Axes, Reduction, prepare, reduce

__all__ = [
    "all",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "max",
    "mean",
    "min",
    "prod",
    "ptp",
    "std",
    "sum",
    "var",
]

_WIDENED = {"b": dtypes.int64, "i": dtypes.int64, "u": dtypes.uint64}


def _requested(x: Tensor, dtype: DTypeLike, name: str) -> DType:
    chosen = x.device._required(dtype)
    dtypes.require_numeric(chosen, name)
    return chosen


def wide_enough(out: Tensor | None, dtype: DType) -> DType:
    """As in NumPy, a sum without a `dtype` is taken in that of `out` if that is wider."""
    if not isinstance(out, Tensor) or out.dtype.names:
        return dtype
    wider = out.device._implied(np.result_type(dtype, out.dtype))
    return wider if np.can_cast(wider, out.dtype, "same_kind") else dtype


def total_dtype(x: Tensor, dtype: DTypeLike | None, out: Tensor | None, name: str) -> DType:
    """The dtype of a sum or a product."""
    if dtype is not None:
        return _requested(x, dtype, name)
    return wide_enough(out, _WIDENED.get(x.dtype.kind, x.dtype))


def _accumulate(
    name: str, x: Operand, axis: Axes, dtype: DTypeLike | None, keepdims: bool, out: Tensor | None
) -> Tensor:
    x, axes = prepare(name, x, axis, out)
    result = total_dtype(x, dtype, out, name)
    return reduce(
        Reduction(name, axes, keepdims, result, accumulator_for(result), result), (x,), out
    )


def mean_dtype(x: Tensor, dtype: DTypeLike | None, out: Tensor | None, name: str) -> DType:
    if dtype is None:
        return wide_enough(out, x.device._inexact(x.dtype))
    if (chosen := _requested(x, dtype, name)).kind not in "fc":
        raise TypeError(f"{name} needs a floating-point dtype, not {chosen}")
    return chosen


def _spread(
    name: str,
    x: Operand,
    axis: Axes,
    dtype: DTypeLike | None,
    correction: float | None,
    ddof: float,
    keepdims: bool,
    out: Tensor | None,
) -> Tensor:
    if correction is not None and ddof:
        raise ValueError("give `correction` or `ddof`, not both")
    x, axes = prepare(name, x, axis, out)
    result = mean_dtype(x, dtype, out, name)
    state = accumulator_for(result)
    if x.dtype.kind == "c" and state.kind != "c":
        state = dtypes.complex128 if state == dtypes.float64 else dtypes.complex64
    count, number = math.prod(x.shape[axis] for axis in axes), dtypes.real_of(state).type
    divisor = builtins.max(count - (ddof if correction is None else correction), 0)
    # Two passes: the mean of squares minus the squared mean would cancel.
    means = reduce(
        Reduction("mean", axes, True, state, state, state, name), (x,), None, [number(count)]
    )
    call = Reduction(name, axes, keepdims, state, state, dtypes.real_of(result))
    return reduce(call, (x, means), out, [number(divisor)])


def _extreme(name: str, x: Operand, axis: Axes, keepdims: bool, out: Tensor | None) -> Tensor:
    x, axes = prepare(name, x, axis, out)
    result = dtypes.int64 if name.startswith("arg") else x.dtype
    return reduce(
        Reduction(name, axes, keepdims, x.dtype, accumulator_for(x.dtype), result), (x,), out
    )


def _truth(name: str, x: Operand, axis: Axes, keepdims: bool, out: Tensor | None) -> Tensor:
    x, axes = prepare(name, x, axis, out)
    return reduce(
        Reduction(name, axes, keepdims, dtypes.bool_, dtypes.bool_, dtypes.bool_), (x,), out
    )


def sum(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return the sum over `axis`. Without `dtype`, bools and integers sum in 64 bits."""
    return _accumulate("sum", x, axis, dtype, keepdims, out)


def prod(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return the product over `axis`. Without `dtype`, bools and integers multiply in 64 bits."""
    return _accumulate("prod", x, axis, dtype, keepdims, out)


def mean(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return the mean over `axis`: NaN if it is empty. Integers give the default float."""
    x, axes = prepare("mean", x, axis, out)
    result = mean_dtype(x, dtype, out, "mean")
    state = accumulator_for(result)
    count = dtypes.real_of(state).type(math.prod(x.shape[axis] for axis in axes))
    return reduce(Reduction("mean", axes, keepdims, state, state, result), (x,), out, [count])


def var(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return the variance over `axis`. The divisor is the count less `correction` (or `ddof`)."""
    return _spread("var", x, axis, dtype, correction, ddof, keepdims, out)


def std(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    correction: float | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return the standard deviation over `axis`: the square root of `var`."""
    return _spread("std", x, axis, dtype, correction, ddof, keepdims, out)


def min(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the least value over `axis`, or NaN if there is one. An empty axis raises."""
    return _extreme("min", x, axis, keepdims, out)


def max(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the greatest value over `axis`, or NaN if there is one. An empty axis raises."""
    return _extreme("max", x, axis, keepdims, out)


def argmin(
    x: Operand, /, axis: int | None = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the position of the first least value or NaN; without `axis`, in C order."""
    return _extreme("argmin", x, None if axis is None else operator.index(axis), keepdims, out)


def argmax(
    x: Operand, /, axis: int | None = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the position of the first greatest value or NaN; without `axis`, in C order."""
    return _extreme("argmax", x, None if axis is None else operator.index(axis), keepdims, out)


def any(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return whether any element over `axis` is true."""
    return _truth("any", x, axis, keepdims, out)


def all(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return whether every element over `axis` is true."""
    return _truth("all", x, axis, keepdims, out)


def count_nonzero(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return how many elements over `axis` are not zero."""
    x, axes = prepare("count_nonzero", x, axis, out)
    counter = dtypes.position_dtype(x.size)
    return reduce(Reduction("sum", axes, keepdims, dtypes.bool_, counter, dtypes.int64), (x,), out)


def ptp(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the greatest value over `axis` less the least."""
    x, axes = prepare("ptp", x, axis, out)
    most, least = (extreme(x, axes, keepdims=keepdims) for extreme in (max, min))
    check_output("ptp", out, most.shape, most.dtype)
    return apply("subtract", (most, least), out)
