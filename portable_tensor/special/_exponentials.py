"""Sums of exponentials over axes, with SciPy's signatures."""

import math
from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from .. import nn
from .._core.promotion import inexact_dtype
from .._engine.fuse import fuse
from .._numpy import namespace as pt
from .._numpy.base.apply import Operand
from .._numpy.base.copies import as_operand
from .._numpy.base.tensor import Tensor
from .._numpy.reduce.call import Axes
from .._plans.reduce.recipes import accumulator_for


def _over_axes(normalise: Callable[[Tensor], Tensor], x: Operand, axis: Axes) -> Tensor:
    x = as_operand(x)
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    kept = x.ndim - len(axes)
    last = tuple(range(kept, x.ndim))
    moved = pt.moveaxis(x, axes, last)
    rows = moved.reshape(*moved.shape[:kept], math.prod(moved.shape[kept:]))
    return pt.moveaxis(normalise(rows).reshape(moved.shape), last, axes)


def softmax(x: Operand, axis: Axes = None) -> Tensor:
    """Return `exp(x)` over its sum along `axis`, or over the sum of all, without overflow."""
    return _over_axes(nn.softmax, x, axis)


def log_softmax(x: Operand, axis: Axes = None) -> Tensor:
    """Return the logarithm of `softmax`, accurate also where that would be zero."""
    return _over_axes(nn.log_softmax, x, axis)


def logsumexp(
    a: Operand,
    axis: Axes = None,
    b: Operand | None = None,
    keepdims: bool = False,
    return_sign: bool = False,
) -> Any:
    """Return `log(sum(b * exp(a), axis))`, without overflow or underflow on the way.

    A negative sum gives NaN. With `return_sign`, return the logarithm of the sum's magnitude, and
    its sign.
    """
    a = pt.atleast_1d(as_operand(a, b))
    weights = b if b is None or type(b) in (int, float) else as_operand(b, a)
    dtype = inexact_dtype(a.dtype if weights is None else pt.result_type(a, weights))
    if dtype.kind != "f":
        raise TypeError(f"logsumexp takes real numbers, not {dtype}")
    a = a.astype(accumulator_for(dtype), copy=False)
    if weights is not None:
        weights = pt.asarray(weights, a.dtype, device=a.device)
        a = pt.where(weights == 0, -math.inf, a)  # also where `a` is infinite or NaN
    size, sign = _log_of_sum(a, weights, axis, return_sign)
    results = [x.astype(dtype, copy=False) for x in (size, sign)[: 1 + return_sign]]
    if not keepdims:
        results = [x.squeeze(axis) for x in results]
    return tuple(results) if return_sign else results[0]


@fuse
def _log_of_sum(a: Tensor, weights: Any, axis: Axes, is_signed: bool) -> tuple[Tensor, Tensor]:
    """The greatest terms are summed apart, so that the rest count however small they are."""

    def total(terms: Tensor) -> Tensor:
        return (terms if weights is None else terms * weights).sum(axis, keepdims=True)

    most = pt.maximum.reduce(a, axis, keepdims=True, initial=-math.inf)
    leading = total((a == most).astype(a.dtype))
    rest = total(pt.where(a == most, 0, pt.exp(a - most)))
    whole = leading + rest
    close = pt.log(abs(leading)) + pt.log1p(rest / leading)
    size = most + pt.where(abs(rest) < abs(leading), close, pt.log(abs(whole)))
    sign = pt.where(most == -math.inf, 0, pt.sign(whole))
    return size if is_signed else pt.where(whole < 0, math.nan, size), sign
