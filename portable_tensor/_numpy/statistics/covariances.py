"""Weighted means, covariances and correlations."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from ..._core import DType, dtypes, implied_dtype, inexact_dtype, result_dtype
from ..._engine.fuse import fuse
from ..._plans.reduce.recipes import accumulator_for
from .. import families as pt
from ..base import Operand, Tensor, as_operand, check_output, delivered
from ..gemm.matmul import syrk
from ..reduce.call import Axes, finished, prepare
from .closeness import array_equal

__all__ = ["average", "corrcoef", "cov"]


def weights_along(name: str, weights: Tensor, x: Tensor, axis: Axes) -> Tensor:
    """Weights for all of `x`, or for the axes `axis` in that order, as they broadcast with `x`."""
    if weights.shape == x.shape:
        return weights
    if axis is None:
        raise TypeError(f"{name} needs an axis for weights of shape {weights.shape} on {x.shape}")
    axes = normalize_axis_tuple(axis, x.ndim)
    if weights.shape != tuple(x.shape[each] for each in axes):
        raise ValueError(f"weights of shape {weights.shape} do not fit axes {axes} of {x.shape}")
    shape = [extent if each in axes else 1 for each, extent in enumerate(x.shape)]
    return weights.transpose(np.argsort(axes).tolist()).reshape(shape)


def average(
    x: Operand,
    /,
    axis: Axes = None,
    weights: Operand | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
    out: Tensor | None = None,
) -> Any:
    """Return the weighted mean over `axis`, and with `returned` also the sums of the weights.

    `weights` has the shape of `x` or of the axes `axis`. Weights that sum to zero raise
    ZeroDivisionError; the call waits for that check.
    """
    x, axes = prepare("average", as_operand(x, weights, out), axis, out)
    if weights is None:
        mean, count = pt.mean(x, axis, keepdims=keepdims, out=out), (x.shape[n] for n in axes)
        return (mean, pt.full_like(mean, math.prod(count))) if returned else mean

    weights = weights_along("average", as_operand(weights, x), x, axis)
    dtype = result_dtype(inexact_dtype(x.dtype), weights)
    state = accumulator_for(dtype)
    scale = pt.sum(weights, axes, state, keepdims=keepdims)
    if not (scale if scale.size == 1 else pt.all(scale)).item():
        raise ZeroDivisionError("the weights sum to zero")
    products = x.astype(state, copy=False) * weights.astype(state, copy=False)
    mean = (pt.sum(products, axes, keepdims=keepdims) / scale).astype(dtype, copy=False)
    mean = finished("average", mean, out, "same_kind")
    return (mean, pt.broadcast_to(scale, mean.shape).astype(dtype)) if returned else mean


def _variables(x: Tensor, rowvar: bool) -> Tensor:
    """A row for each variable."""
    dtypes.require_numeric(x.dtype, "cov")
    if x.ndim > 2:
        raise ValueError(f"cov needs a vector or a matrix, not shape {x.shape}")
    return x.T if x.ndim == 2 and not rowvar else pt.atleast_2d(x)


def _weights(name: str, given: Operand, x: Tensor, dtype: DType) -> Tensor:
    weights = pt.asarray(given, dtype, device=x.device)
    if weights.shape != x.shape[1:]:
        raise RuntimeError(f"{name} has shape {weights.shape}, for {x.shape[1]} observations")
    if name == "fweights" and not array_equal(weights, pt.round(weights)):
        raise TypeError("fweights must be whole numbers")
    if pt.any(weights < 0).item():
        raise ValueError(f"{name} cannot be negative")
    return weights


@fuse
def _centred(x: Tensor, dtype: DType, weights: Tensor | None) -> Tensor:
    """Deviations from each row's mean, scaled so that their Gram matrix is the weighted one."""
    if weights is None:
        return x.astype(dtype, copy=False) - pt.mean(x, 1, dtype, keepdims=True)
    x = x.astype(dtype, copy=False)
    return (x - average(x, 1, weights, keepdims=True)) * pt.sqrt(weights)


def cov(
    m: Operand,
    y: Operand | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Operand | None = None,
    aweights: Operand | None = None,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the covariance matrix of the rows of `m` and `y`, or of the columns if not `rowvar`.

    The divisor is the count of observations less `ddof`, which is 1, or 0 with `bias`. `fweights`
    count repeats of each observation, and `aweights` give its importance. As in NumPy, the result
    has double precision by default: `dtype=pt.float32` is much faster on most GPUs.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"ddof must be an integer, not {ddof}")
    ddof = int(not bias if ddof is None else ddof)
    others = fweights, aweights, out, dtypes.optional(dtype)
    x = _variables(as_operand(m, y, *others), rowvar)
    if y is not None:
        y = as_operand(y, x, *others)
        # As in NumPy, a `y` of one row is one variable either way.
        x = pt.concat((x, _variables(y, rowvar or y.shape[:1] == (1,))))
    is_implied = dtype is None
    if dtype is None:
        dtype = implied_dtype(np.result_type(x.dtype, np.float64), x, *others)
    elif (dtype := dtypes.normalise(dtype)).kind not in "fc":
        raise TypeError(f"cov needs a floating-point dtype, not {dtype}")
    shape = () if len(x) == 1 else (len(x), len(x))
    check_output("cov", out, shape, dtype)

    # Under `default_float`, wide integers still need float64: their deviations may be tiny.
    state = accumulator_for(np.result_type(dtype, x.dtype) if is_implied else dtype)
    real = dtypes.real_of(state)
    repeats = None if fweights is None else _weights("fweights", fweights, x, real)
    importance = None if aweights is None else _weights("aweights", aweights, x, real)
    weights = importance if repeats is None else repeats
    if repeats is not None and importance is not None:
        weights = repeats * importance
    total: Any = x.shape[1] if weights is None else weights.sum()
    lost = ddof if importance is None else ddof * (weights * importance).sum() / total
    gram = syrk(_centred(x, state, weights), conjugate=True)
    gram /= max(total - lost, 0) if weights is None else pt.maximum(total - lost, 0)
    result = gram.astype(dtype, copy=False).reshape(shape)
    return result if out is None else delivered(result, out)


@fuse
def corrcoef(
    x: Operand,
    y: Operand | None = None,
    rowvar: bool = True,
    *,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return Pearson's correlations between the variables of `cov`, clipped to [-1, 1]."""
    x = as_operand(x, y, out, dtypes.optional(dtype))
    covariances = cov(x, y, rowvar, dtype=dtype)
    check_output("corrcoef", out, covariances.shape, covariances.dtype)
    matrix = pt.atleast_2d(covariances)
    spreads = pt.sqrt(matrix.diagonal().real)
    ratios = matrix / spreads[:, None] / spreads
    for part in (ratios.real, ratios.imag) if ratios.dtype.kind == "c" else (ratios,):
        pt.clip(part, -1, 1, out=part)
    return delivered(ratios.reshape(covariances.shape), out)
