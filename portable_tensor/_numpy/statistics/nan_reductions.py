"""Reductions that leave NaN out. The test for NaN is fused into each reduction's kernel.

Where NumPy warns of a slice with no numbers, these give the same NaN and do not wait to warn.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._engine.fuse import fuse
from ..._plans.reduce.recipes import accumulator_for
from ..base import copies
from ..base.apply import Operand
from ..base.checks import check_output
from ..base.copies import delivered
from ..base.tensor import Tensor
from ..map.arithmetic import square
from ..map.logic import isnan, where
from ..map.maths import sqrt
from ..reduce import reductions
from ..reduce.call import Axes, Reduction, prepare, reduce
from ..reduce.reductions import argmax, count_nonzero, mean_dtype, prod
from ..scan.cumulative import cumprod, cumsum

__all__ = [
    "nanargmax",
    "nanargmin",
    "nancumprod",
    "nancumsum",
    "nanmax",
    "nanmean",
    "nanmin",
    "nanprod",
    "nanstd",
    "nansum",
    "nanvar",
]


def _filled(name: str, x: Operand, value: int, out: Tensor | None) -> Tensor:
    """`x` with `value` for NaN."""
    x, _ = prepare(name, x, None, out)
    return where(isnan(x), value, x) if x.dtype.kind in "fc" else x


def _counts(x: Tensor, axes: Axes, keepdims: bool) -> Tensor:
    return count_nonzero(~isnan(x), axes, keepdims=keepdims)


def _divided(total: Tensor, divisor: Tensor) -> Tensor:
    return total / divisor.astype(dtypes.real_of(total.dtype))


def _result(name: str, value: Tensor, dtype: DType, out: Tensor | None) -> Tensor:
    check_output(name, out, value.shape, dtype)
    return delivered(value.astype(dtype, copy=False), out)


@fuse
def nansum(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return the sum over `axis`, with NaN counted as 0."""
    return reductions.sum(_filled("nansum", x, 0, out), axis, dtype, keepdims=keepdims, out=out)


@fuse
def nanprod(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return the product over `axis`, with NaN counted as 1."""
    return prod(_filled("nanprod", x, 1, out), axis, dtype, keepdims=keepdims, out=out)


@fuse
def nancumsum(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the running sums along `axis`, or of the flattened `x`, with NaN counted as 0."""
    return cumsum(_filled("nancumsum", x, 0, out), axis=axis, dtype=dtype, out=out)


@fuse
def nancumprod(
    x: Operand,
    /,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the running products along `axis`, or of the flattened `x`, with NaN counted as 1."""
    return cumprod(_filled("nancumprod", x, 1, out), axis=axis, dtype=dtype, out=out)


def _mean(x: Tensor, axes: Axes, dtype: DType, counts: Tensor, keepdims: bool) -> Tensor:
    return _divided(nansum(x, axes, accumulator_for(dtype), keepdims=keepdims), counts)


@fuse
def nanmean(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return the mean of the numbers over `axis`: NaN where there are none."""
    x, axes = prepare("nanmean", x, axis, out)
    if x.dtype.kind not in "fc":
        return reductions.mean(x, axes, dtype, keepdims=keepdims, out=out)
    result = mean_dtype(x, dtype, out, "nanmean")
    mean = _mean(x, axes, result, _counts(x, axes, keepdims), keepdims)
    return _result("nanmean", mean, result, out)


@fuse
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
    result = dtypes.real_of(mean_dtype(x, dtype, out, name))
    real = accumulator_for(result)
    state = np.result_type(real, 1j) if x.dtype.kind == "c" else real
    counts = _counts(x, axes, True)
    means = copies.copy(_mean(x, axes, state, counts, True))  # once, not for each element
    deviations = where(isnan(x), 0, x.astype(state, copy=False) - means)
    squares = square(abs(deviations) if state.kind == "c" else deviations)
    total = reductions.sum(squares, axes, keepdims=keepdims)
    freedom = counts.reshape(total.shape).astype(real) - float(correction or ddof)
    variance = where(freedom > 0, total / freedom, np.nan)
    return _result(name, sqrt(variance) if name == "nanstd" else variance, result, out)


def nanvar(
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
    """Return the variance of the numbers over `axis`.

    The divisor is their count less `correction` (or `ddof`). Unless that is positive, it is NaN.
    """
    return _spread("nanvar", x, axis, dtype, correction, ddof, keepdims, out)


def nanstd(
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
    """Return the standard deviation of the numbers over `axis`: the square root of `nanvar`."""
    return _spread("nanstd", x, axis, dtype, correction, ddof, keepdims, out)


def _extreme(name: str, x: Operand, axis: Axes, keepdims: bool, out: Tensor | None) -> Tensor:
    x, axes = prepare(name, x, axis, out)
    kind = name if x.dtype.kind in "fc" else name.removeprefix("nan")
    call = Reduction(kind, axes, keepdims, x.dtype, accumulator_for(x.dtype), x.dtype)
    return reduce(call, (x,), out)


def nanmin(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the least number over `axis`: NaN where there is none. An empty axis raises."""
    return _extreme("nanmin", x, axis, keepdims, out)


def nanmax(
    x: Operand, /, axis: Axes = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the greatest number over `axis`: NaN where there is none. An empty axis raises."""
    return _extreme("nanmax", x, axis, keepdims, out)


@fuse
def _position(name: str, x: Operand, axis: Any, keepdims: bool, out: Tensor | None) -> Tensor:
    x, axes = prepare(name, x, axis, out)
    extremes = _extreme(name.replace("arg", ""), x, axes, True, None)
    if x.dtype.kind in "fc" and reductions.any(isnan(extremes)).item():
        raise ValueError(f"{name} has no value over axes {axes}: a slice is all NaN")
    # An infinity in place of NaN would tie with a true one.
    return argmax(x == extremes, axis, keepdims=keepdims, out=out)


def nanargmin(
    x: Operand, /, axis: int | None = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the position of the first least number. It waits, to raise if a slice is all NaN."""
    return _position("nanargmin", x, axis, keepdims, out)


def nanargmax(
    x: Operand, /, axis: int | None = None, *, keepdims: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return the position of the first greatest number. It waits, as `nanargmin` does."""
    return _position("nanargmax", x, axis, keepdims, out)
