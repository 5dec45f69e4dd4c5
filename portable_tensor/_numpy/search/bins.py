"""Counts, or sums of weights, by bin. Results are the same from run to run on one device."""

import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core import Builder, current_options, dtypes, implied_dtype, memoize
from ..._engine.bounds import interval_of
from ..._engine.operations import Operation, operation_of
from ..._plans.search.plan import plan_tally
from ..arrays.creation import asarray, zeros
from ..arrays.joins import stack
from ..arrays.views import reshape
from ..base import Tensor, common_device, defer, new_result, new_tensor
from ..base.apply import Operand, apply
from ..base.copies import aligned, as_operand, as_real, as_tensor, astype, dense
from ..sort.sort import sort
from ..take.checks import reach_of
from ..take.gather import as_indices
from ..take.keys import Selection
from ..take.scatter import combine
from .sorted_search import searchsorted

__all__ = ["bincount", "histogram", "histogram_bin_edges"]

_RULES = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")


def tally(indices: Tensor, bins: int, weights: Tensor | None) -> Tensor:
    """`indices` is a vector of numbers below `bins`. Weights are summed in their own dtype."""
    device, dtype = indices.device, dtypes.int64 if weights is None else weights.dtype
    if not indices.size:
        return zeros(bins, dtype, device=device)
    indices = dense(indices, dtypes.uint8 if indices.dtype.kind == "b" else indices.dtype)
    if weights is not None:
        chosen = Selection(zeros(bins, dtype, device=device), indices, 0)
        combine("add", chosen, weights)
        return chosen.table
    launch, layout = plan_tally(device, current_options(), indices.dtype, indices.size, bins)
    table = new_tensor(device, layout.shape, layout.dtype, dense=True)
    if device.settings.scan.form == "gpu":
        table.fill(0)
    launch([table, indices])
    return table.sum(axis=0, dtype=dtype)


def flat_weights(weights: Operand, x: Tensor) -> Tensor:
    weights = as_tensor(weights, x.device)
    dtypes.require_numeric(weights.dtype, "weights")
    if weights.shape != x.shape:
        raise ValueError(f"weights must have shape {x.shape}, not {weights.shape}")
    return reshape(weights, -1)


def bincount(x: Operand, /, weights: Operand | None = None, minlength: int = 0) -> Tensor:
    """Return how often each of 0, 1, 2, ... occurs in the vector `x`, as int64.

    With `weights`, return their float64 sum for each number. The result has at least `minlength`
    elements. The call waits to learn how many, unless that follows from what is known of `x`.
    """
    x, bins = as_tensor(as_indices(x), common_device((x, weights))), operator.index(minlength)
    if x.dtype.kind not in "biu":
        raise TypeError(f"bincount needs whole numbers, not {x.dtype}")
    if x.ndim != 1:
        raise ValueError(f"bincount needs a vector, not shape {x.shape}")
    if bins < 0:
        raise ValueError(f"minlength must not be negative, not {bins}")
    if weights is not None:
        real, weights = implied_dtype(dtypes.float64, weights), flat_weights(weights, x)
        if weights.dtype.kind == "c":
            raise TypeError(f"bincount needs real weights, not {weights.dtype}")
        weights = astype(weights, real, copy=False)
    known = interval_of(x)
    if x.size and (known.low < 0 or known.high >= bins):
        least, greatest, _ = reach_of(astype(x, dtypes.uint8) if x.dtype.kind == "b" else x)
        if least < 0:
            raise ValueError(f"bincount cannot count the negative number {least}")
        bins = max(bins, greatest + 1)
    return tally(x, bins, weights if x.size else None)  # NumPy counts nothing in integers


def span_of(x: Tensor, limits: Any) -> tuple[Any, Any]:
    """The outer edges of equal bins, on the host: `limits`, or else the extremes of `x`."""
    if limits is None:
        limits = (x.min(), x.max()) if x.size else (0, 1)
    if len(limits) != 2:
        raise ValueError(f"range must be a pair (lowest, highest), not {limits}")
    low, high = (end.numpy()[()] if isinstance(end, Tensor) else end for end in limits)
    if not (np.isfinite(low) and np.isfinite(high) and low <= high):
        raise ValueError(f"the range of the bins must be finite and ascend, not {low} to {high}")
    return (low - 0.5, high + 0.5) if low == high else (low, high)


def edges_for(x: Tensor, bins: Any, limits: Any) -> tuple[Tensor, Any]:
    """Also the edges on the host if they are evenly spaced, or else None."""
    if (bins.ndim if isinstance(bins, Tensor) else np.ndim(bins)) == 0:
        span = span_of(x, limits)
        if isinstance(bins, str):
            inside = x if limits is None else x[(x >= span[0]) & (x <= span[1])]
            bins = bin_count(bins, inside, span, lambda count: histogram(x, count, span)[0])
        # NumPy's edges depend on nothing but the dtype and the span.
        edges = np.histogram_bin_edges(np.empty(0, x.dtype), operator.index(bins), span)
        return asarray(edges, device=x.device), edges
    bins = as_tensor(bins, x.device)
    if bins.ndim != 1 or not bins.size:
        raise ValueError(f"the edges in `bins` must be a vector, not of shape {bins.shape}")
    if (bins[1:] < bins[:-1]).any():
        raise ValueError("the edges in `bins` must increase monotonically")
    return bins, None


def bins_of(x: Tensor, edges: Tensor, equal_edges: Any) -> Tensor:
    """Each element's bin, counted from 1. It is 0 for what lies outside."""
    if equal_edges is not None and x.dtype.kind in "biu" and edges.dtype == dtypes.float64:
        x = astype(x, edges.dtype)
    if equal_edges is not None and x.dtype == edges.dtype != dtypes.float16:
        low, high, count = float(equal_edges[0]), float(equal_edges[-1]), edges.size - 1
        width, limits = (high - low) / count, np.finfo(x.dtype)
        # Then rounding puts the estimate at most one bin off.
        least = 64 * max(float(limits.eps) * max(abs(low), abs(high)), float(limits.tiny))
        if least < width and high - low < float(limits.max) / 64 and count < 2**30:
            places = new_result(x.device, x.shape, dtypes.int32)
            numbers = (
                *map(x.dtype.type, (low, high, 1 / width)),
                *np.array([0, 1, count - 1], np.int32),
            )
            defer(_estimating(x.dtype), (edges, aligned(x), *numbers), places)
            return places
    places = searchsorted(edges[:-1], x, "right")
    return apply("where", (x <= edges[-1:], places, 0), places)


@memoize
def _estimating(dtype: dtypes.DType) -> Operation:
    """Divides by the bins' width, and corrects the result by the edges on both sides of it."""
    build = Builder([dtype] * 5 + [dtypes.int32] * 3)
    edges, x, low, high, scale, zero, one, last = build.arguments
    is_inside = build.test(
        "logical_and", build.test("greater_equal", x, low), build.test("less_equal", x, high)
    )
    distance = build.apply("subtract", build.apply("where", is_inside, x, low), low)
    guess = build.cast(build.apply("multiply", distance, scale), dtypes.int32)
    guess = build.apply("minimum", guess, last)
    after = build.apply("add", guess, one)
    start, end = (build.apply("gather", edges, at, is_inside, dtype=dtype) for at in (guess, after))
    is_beyond = build.test(
        "logical_and", build.test("greater_equal", x, end), build.test("less", guess, last)
    )
    place = build.apply("add", after, build.cast(is_beyond, dtypes.int32))
    place = build.apply("where", build.test("less", x, start), guess, place)
    return operation_of(
        "histogram", build.finish(build.apply("where", is_inside, place, zero)), (edges,)
    )


def _samples(x: Operand, bins: Any, weights: Operand | None) -> tuple[Tensor, Tensor | None]:
    """The values and their weights as vectors."""
    x = as_real("histogram", x, bins, weights)
    if weights is not None and isinstance(bins, str):
        raise TypeError(f"the rule {bins!r} cannot choose bins for weighted values")
    weights = None if weights is None else flat_weights(as_operand(weights, x), x)
    return reshape(x.astype(dtypes.uint8) if x.dtype.kind == "b" else x, -1), weights


def histogram_bin_edges(
    x: Operand,
    /,
    bins: int | str | Operand = 10,
    range: tuple[float, float] | None = None,
    weights: Operand | None = None,
) -> Tensor:
    """Return the edges that `histogram` uses for these arguments."""
    x = _samples(x, bins, weights)[0]
    edges = edges_for(x, bins, range)[0]
    return astype(edges, implied_dtype(edges.dtype, x, bins), copy=False)


def histogram(
    x: Operand,
    /,
    bins: int | str | Operand = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: Operand | None = None,
) -> tuple[Tensor, Tensor]:
    """Return the count of elements in each bin, or the sum of their `weights`; and the edges.

    `bins` is a vector of edges; or the number of equal bins over `range`, which defaults to that of
    `x`; or one of NumPy's rules for that number, such as "auto". A bin includes its lower edge, and
    the last its upper one too. With `density`, the result is scaled so that its integral is 1.
    """
    x, weights = _samples(x, bins, weights)
    edges, equal_edges = edges_for(x, bins, range)
    places = bins_of(x, edges, equal_edges)
    counts = tally(places, edges.size, weights)[1:]
    if density:
        counts = counts / astype(edges[1:] - edges[:-1], dtypes.float64) / counts.sum()
        counts = astype(counts, implied_dtype(counts.dtype, x, bins, weights), copy=False)
    return counts, astype(edges, implied_dtype(edges.dtype, x, bins), copy=False)


def _cross_validated(size: int, counts_in: Callable[[int], Tensor]) -> int:
    """Stone's rule: the number of bins with the least leave-one-out error."""
    most = max(100, math.isqrt(size))
    risks = [
        count * (2 - (size + 1) * ((counts_in(count) / size) ** 2).sum())
        for count in range(1, most + 1)
    ]
    if (best := int(stack(risks).argmin()) + 1) == most:
        warnings.warn(f"Stone's rule stopped at {most} bins", RuntimeWarning, stacklevel=6)
    return best


def _quartile(ranked: Tensor, number: int) -> float:
    below, quarters = divmod(number * (len(ranked) - 1), 4)
    low, high = ranked[below : below + 2].tolist()
    return low + (high - low) * quarters / 4


def _width(rule: str, x: Tensor, spread: Any, counts_in: Callable[[int], Tensor]) -> Any:
    size = x.size
    if rule == "auto":
        least = _width("sqrt", x, spread, counts_in) / 2
        robust, sturges = (_width(each, x, spread, counts_in) for each in ("fd", "sturges"))
        return min(max(robust, least), sturges)
    if rule == "fd":
        ranked = sort(x)
        return 2 * (_quartile(ranked, 3) - _quartile(ranked, 1)) * size ** (-1 / 3)
    if rule == "scott":
        return (24 * math.sqrt(math.pi) / size) ** (1 / 3) * float(x.std())
    if rule == "stone":
        return spread / _cross_validated(size, counts_in)
    if rule == "doane":
        if size <= 2:
            return 0
        skew = abs(float((((x - x.mean()) / x.std()) ** 3).mean()))
        noise = math.sqrt(6 * (size - 2) / ((size + 1) * (size + 3)))
        return spread / (1 + math.log2(size) + math.log2(1 + skew / noise))
    counts = {"sqrt": np.sqrt(size), "sturges": np.log2(size) + 1, "rice": 2 * size ** (1 / 3)}
    return spread / counts[rule]


def _length(low: Any, high: Any) -> Any:
    """Floats keep their dtype, since NumPy's rounding decides where a count is nearly whole."""
    low, high = (int(end) if isinstance(end, np.integer) else end for end in (low, high))
    return high - low


def bin_count(
    rule: str, x: Tensor, span: tuple[Any, Any], counts_in: Callable[[int], Tensor]
) -> int:
    """`x` lies inside `span`. `counts_in` gives the histogram for a number of bins."""
    if rule not in _RULES:
        raise ValueError(f"bins must be a count, edges, or one of {_RULES}, not {rule!r}")
    spread = _length(x.min().numpy()[()], x.max().numpy()[()]) if x.size else 0
    if not (width := spread and _width(rule, x, spread, counts_in)):
        return 1
    width = max(width, 1) if x.dtype.kind in "iu" else width
    return math.ceil(_length(*span) / width)
