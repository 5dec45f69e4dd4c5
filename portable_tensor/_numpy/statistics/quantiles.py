"""Medians and quantiles: a blend of two neighbours in the order of each line."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core import DType, dtypes, host_array, implied_dtype, inexact_dtype, variant
from ..._engine.fuse import fuse
from ..._plans.reduce.recipes import accumulator_for
from .. import families as pt
from ..base import Operand, Tensor, as_tensor, delivered, is_tracked
from ..base.checks import check_output, common_device, require_choice
from ..reduce.call import Axes, prepare
from ..sort.sort import at_ranks, can_select
from .covariances import weights_along

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# Where quantile `q` of `n` sorted values lies, counting from 0. These take arrays or tensors.
Place = Callable[[Any, Any], Any]


def _plotting_position(alpha: float, beta: float) -> Place:
    """Hyndman and Fan's continuous estimators."""
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


_PICKING: dict[str, Place] = {
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
}
_BLENDING: dict[str, Place] = {
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q - 1) + np.floor(n * q)) / 2,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(1 / 2, 1 / 2),
    "weibull": _plotting_position(0, 0),
    "linear": lambda n, q: (n - 1) * q,
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
}
METHODS = _PICKING | _BLENDING


def _neighbours(place: Place, counts: Any, fractions: Any) -> tuple[Any, Any, Any]:
    """The indices on either side of each place, and the weight of the upper one."""
    places = np.maximum(np.minimum(place(counts, fractions), counts - 1), 0)
    below = np.floor(places)
    return below.astype(np.int64), np.ceil(places).astype(np.int64), places - below


def _blend(low: Tensor, high: Tensor, weight: Any, dtype: DType) -> Tensor:
    low, high = (x.astype(accumulator_for(dtype), copy=False) for x in (low, high))
    real = dtypes.real_of(low.dtype)
    is_one = not isinstance(weight, Tensor) and weight.size == 1
    weight = real.type(weight.item()) if is_one else pt.asarray(weight, real, device=low.device)
    # The weighted mean survives infinities and a span that overflows, and is a median's own form.
    blend = low * (1 - weight) + high * weight
    if not (is_one and weight == 0.5):
        span = high - low
        from_nearer_end = pt.where(weight < 0.5, low + span * weight, high - span * (1 - weight))
        blend = pt.where(pt.isfinite(span) & (weight != 0.5), from_nearer_end, blend)
    is_same = (low == high) & pt.isinf(low) if is_tracked(blend) else low == high  # Both count.
    return pt.where(is_same, low, blend).astype(dtype, copy=False)


@fuse
def _spoiled_by(last: Tensor, values: Tensor) -> Tensor:
    return pt.where(pt.isnan(last), np.nan, values)


def _columns(lines: Tensor, places: Any) -> Tensor:
    if not isinstance(places, Tensor) and places.size == 1:
        return lines[:, places.item(), None]
    # These are in range already, but with known bounds they need no check on the device.
    return pt.take_along_axis(lines, places.clip(0, lines.shape[1] - 1), 1)


@fuse
def _of_lines(
    lines: Tensor, fractions: NDArray[Any], method: str, dtype: DType, skips_nan: bool
) -> Tensor:
    """The quantiles of each row of a matrix, in the columns of another."""
    length, may_have_nan, blends = lines.shape[1], lines.dtype.kind in "fc", method in _BLENDING
    counts: Any = np.array([[length]])
    shares: Any = fractions[None, :]
    if may_have_nan and skips_nan:
        counts = pt.count_nonzero(~pt.isnan(lines), -1, keepdims=True)
        shares = pt.asarray(shares, device=lines.device)
    below, above, weight = _neighbours(METHODS[method], counts, shares)
    if not is_tracked(lines) and can_select(lines, length, (1 + blends) * fractions.size):
        found = at_ranks(lines, np.concatenate([below, above], 1) if blends else below)
        low, high = found[:, : fractions.size], found[:, -fractions.size :]
        last = pt.max(lines, 1, keepdims=True) if may_have_nan and not skips_nan else low
    else:
        lines = pt.sort(lines)  # NaN comes last
        low, last = _columns(lines, below), lines[:, -1:]
        high = _columns(lines, above) if blends else low
    values = _blend(low, high, weight, dtype) if blends else low.copy()
    return _spoiled_by(last, values) if may_have_nan and not skips_nan else values


def _of_weighted_lines(
    lines: Tensor, weights: Tensor, fractions: NDArray[Any], skips_nan: bool
) -> Tensor:
    """In each row, the least value up to which the weights reach each fraction of their sum."""
    order, real = pt.argsort(lines), dtypes.float64
    lines, weights = (
        pt.take_along_axis(lines, order),
        pt.take_along_axis(weights, order).astype(real),
    )
    if (~(weights >= 0) | ~pt.isfinite(weights)).any() or not weights.any(1).all():
        raise ValueError("weights must be finite and not negative, and not all zero in a slice")
    reached = (pt.where(pt.isnan(lines), 0, weights) if skips_nan else weights).cumsum(1)
    shares = (reached / reached[:, -1:])[:, None, :]
    wanted = pt.asarray(fractions, real, device=lines.device)[:, None]
    places = ((shares < wanted) | (shares == 0)).sum(2).clip(None, lines.shape[1] - 1)
    values = pt.take_along_axis(lines, places)
    if lines.dtype.kind != "f":
        return values
    return _spoiled_by(shares[:, :, -1] if skips_nan else lines[:, -1:], values)


def _quantiles(
    name: str,
    x: Operand,
    /,
    q: Operand,
    axis: Axes = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Operand | None = None,
) -> Tensor:
    x, axes = prepare(name, x, axis, out)
    require_choice(f"{name}'s method", method, METHODS)
    if x.dtype.kind == "c" and not name.endswith("median"):
        raise TypeError(f"{name} needs real numbers, not {x.dtype}")
    given = q.numpy() if isinstance(q, Tensor) else host_array(q)
    whole = 100 if name.endswith("percentile") else 1
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{name} needs real numbers for q, not {given.dtype}")
    if given.ndim > 2:
        raise ValueError(f"{name} needs q of at most two dimensions, not shape {given.shape}")
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"{name} takes weights only with method 'inverted_cdf', not {method!r}")
    if not np.all((given >= 0) & (given <= whole)):
        raise ValueError(f"{name} needs q in the range [0, {whole}], not {given}")

    kept = [axis for axis in range(x.ndim) if axis not in axes]
    rows, length = (math.prod(x.shape[axis] for axis in each) for each in (kept, axes))
    dtype = x.dtype
    if method in _BLENDING or not length:
        if type(q) not in (int, float):
            dtype = implied_dtype(np.result_type(dtype, np.result_type(given, 1.0)), x)
        dtype = inexact_dtype(dtype)
    extents = [n if axis in kept else 1 for axis, n in enumerate(x.shape)]
    shape = (*given.shape, *(extents if keepdims else (extents[axis] for axis in kept)))
    check_output(name, out, shape, dtype, "unsafe")
    if not x.size or not given.size:
        return delivered(
            pt.full(shape, 0 if length else np.nan, dtype, device=x.device), out, "unsafe"
        )

    lines = x.transpose(*kept, *axes).reshape(rows, length)
    fractions = given.astype(np.float64).ravel() / whole
    if weights is None:
        values = _of_lines(lines, fractions, method, dtype, skips_nan=name.startswith("nan"))
    else:
        weights = weights_along(name, as_tensor(weights, common_device((x, weights))), x, axis)
        spread = pt.broadcast_to(weights, x.shape).transpose(*kept, *axes).reshape(rows, length)
        values = _of_weighted_lines(lines, spread, fractions, skips_nan=name.startswith("nan"))
    return delivered(values.T.astype(dtype, "C", copy=False).reshape(shape), out, "unsafe")


def _median(
    name: str,
    x: Operand,
    /,
    axis: Axes = None,
    out: Tensor | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Tensor:
    return _quantiles(name, x, 0.5, axis, out, keepdims=keepdims)


median = variant(
    _median,
    "median",
    "Return the middle value over `axis`, or the mean of the middle two: NaN if there is one.",
)
nanmedian = variant(
    _median, "nanmedian", "Return the median of the numbers over `axis`: NaN where there are none."
)
quantile = variant(
    _quantiles,
    "quantile",
    """Return the quantiles `q`, from 0 to 1, over `axis`. The axes of `q` come first.

    `method` is any of NumPy's thirteen. A slice that is empty or has a NaN gives NaN. `weights`
    are as in `average`, and need "inverted_cdf". `x` is never changed, even with `overwrite_input`.
    """,
)
nanquantile = variant(
    _quantiles,
    "nanquantile",
    "Return `quantile` of the numbers over `axis`: NaN where there are none.",
)
percentile = variant(
    _quantiles,
    "percentile",
    "Return the percentiles `q`, from 0 to 100, over `axis`: see `quantile`.",
)
nanpercentile = variant(
    _quantiles,
    "nanpercentile",
    "Return `percentile` of the numbers over `axis`: NaN where there are none.",
)
