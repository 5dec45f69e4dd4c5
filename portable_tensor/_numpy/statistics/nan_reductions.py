"""Reductions that leave NaN out. The test for NaN is fused into each reduction's kernel.

Where NumPy warns of a slice with no numbers, these give the same NaN and do not wait to warn.
"""

from typing import Any

from numpy.typing import DTypeLike

from ..._engine.fuse import fuse
from ..base.apply import Operand, apply
from ..base.tensor import Tensor
from ..map.logic import isnan
from ..reduce import reductions
from ..reduce.call import Axes, prepare
from ..reduce.partial import Sample
from ..reduce.reductions import argmax, extreme, mean_dtype, of_sample, prod, spread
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
    return apply("where", (isnan(x), value, x), None) if x.dtype.kind in "fc" else x


@fuse
def nansum(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Tensor:
    """Return the sum over `axis`, with NaN counted as 0."""
    return reductions.sum(_filled("nansum", x, 0, out), axis, dtype, out, keepdims, initial, where)


@fuse
def nanprod(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Tensor:
    """Return the product over `axis`, with NaN counted as 1."""
    return prod(_filled("nanprod", x, 1, out), axis, dtype, out, keepdims, initial, where)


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


@fuse
def nanmean(
    x: Operand,
    /,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
) -> Tensor:
    """Return the mean of the numbers over `axis`: NaN where there are none."""
    x, axes = prepare("nanmean", x, axis, out, dtype)
    if x.dtype.kind not in "fc":
        return reductions.mean(x, axes, dtype, out, keepdims, where=where)
    result = mean_dtype(x, dtype, out, "nanmean")
    mean = Sample(x, axes, where, skips_nan=True).mean(result)
    return of_sample("nanmean", mean, axes, result, out, keepdims)


@fuse
def nanvar(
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
    """Return the variance of the numbers over `axis`.

    The divisor is their count less `correction` (or `ddof`). Unless that is positive, it is NaN.
    """
    return spread("nanvar", x, axis, dtype, out, ddof, keepdims, where, mean, correction)


@fuse
def nanstd(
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
    """Return the standard deviation of the numbers over `axis`: the square root of `nanvar`."""
    return spread("nanstd", x, axis, dtype, out, ddof, keepdims, where, mean, correction)


def nanmin(
    x: Operand,
    /,
    axis: Axes = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Tensor:
    """Return the least number over `axis`: NaN where there is none. An empty axis raises."""
    return extreme("nanmin", x, axis, out, keepdims, initial, where)


def nanmax(
    x: Operand,
    /,
    axis: Axes = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Tensor:
    """Return the greatest number over `axis`: NaN where there is none. An empty axis raises."""
    return extreme("nanmax", x, axis, out, keepdims, initial, where)


@fuse
def _position(name: str, x: Operand, axis: Any, keepdims: bool, out: Tensor | None) -> Tensor:
    x, axes = prepare(name, x, axis, out)
    extremes = extreme(name.replace("arg", ""), x, axes, None, True)
    if x.dtype.kind in "fc" and reductions.any(isnan(extremes)).item():
        raise ValueError(f"{name} has no value over axes {axes}: a slice is all NaN")
    # An infinity in place of NaN would tie with a true one.
    return argmax(x == extremes, axis, keepdims=keepdims, out=out)


def nanargmin(
    x: Operand, /, axis: int | None = None, out: Tensor | None = None, *, keepdims: bool = False
) -> Tensor:
    """Return the position of the first least number. It waits, to raise if a slice is all NaN."""
    return _position("nanargmin", x, axis, keepdims, out)


def nanargmax(
    x: Operand, /, axis: int | None = None, out: Tensor | None = None, *, keepdims: bool = False
) -> Tensor:
    """Return the position of the first greatest number. It waits, as `nanargmin` does."""
    return _position("nanargmax", x, axis, keepdims, out)
