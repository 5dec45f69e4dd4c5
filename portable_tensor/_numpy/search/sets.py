"""The distinct elements of a tensor, in sorted order. Each call waits for their count."""

import math
from typing import Any, NamedTuple

from numpy.lib.array_utils import normalize_axis_index

from ..._core import dtypes
from ..arrays.creation import arange, ones
from ..arrays.views import moveaxis, reshape
from ..base.apply import Operand, apply
from ..base.copies import as_operand
from ..base.tensor import Tensor, new_tensor
from ..scan.cumulative import cumsum
from ..scan.nonzero import flatnonzero
from ..sort.sort import argsort, sort
from ..take.gather import take_slices
from ..take.keys import Selection
from ..take.scatter import put

__all__ = ["unique", "unique_all", "unique_counts", "unique_inverse", "unique_values"]

_MOST_SORTED_COLUMNS = 16


class UniqueAllResult(NamedTuple):
    values: Tensor
    indices: Tensor
    inverse_indices: Tensor
    counts: Tensor


class UniqueCountsResult(NamedTuple):
    values: Tensor
    counts: Tensor


class UniqueInverseResult(NamedTuple):
    values: Tensor
    inverse_indices: Tensor


def lexical_order(rows: Tensor) -> Tensor:
    """Stable sorts by each column in turn, the last first."""
    while rows.shape[1] > _MOST_SORTED_COLUMNS and 0 < rows.size < 2**31:
        # One number stands for two neighbours' ranks, which halves the columns in a single sort.
        ranks = unique(rows, return_inverse=True)[1]
        rows = ranks[:, ::2] * ranks.size
        rows[:, : ranks.shape[1] // 2] += ranks[:, 1::2]
    order = arange(len(rows), device=rows.device)
    for column in reversed(range(rows.shape[1] if rows.size else 0)):
        order = take_slices(order, argsort(take_slices(rows[:, column], order)))
    return order


def _edges(ranked: Tensor, equal_nan: bool) -> Tensor:
    """Whether each sorted element or row differs from the one before; and a last True."""
    edges = ones(len(ranked) + 1, dtypes.bool_, device=ranked.device)
    later, earlier, inner = ranked[1:], ranked[:-1], edges[1:-1]
    if ranked.ndim > 1:
        (later != earlier).any(axis=1, out=inner)
        return edges
    apply("not_equal", (later, earlier), inner)
    if equal_nan and ranked.dtype.kind in "fc":  # only NaN follows a NaN
        inner &= earlier == earlier
    return edges


def unique(
    x: Operand,
    /,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """Return the distinct elements of `x`, or its distinct slices along `axis`, always sorted.

    On request a tuple adds, as int64: where each first occurs, the indices that rebuild `x` from
    them, and how often each occurs. With `equal_nan`, all NaN elements count as one.
    """
    x = as_operand(x)
    dtypes.require_numeric(x.dtype, "unique")
    place = 0 if axis is None else normalize_axis_index(axis, x.ndim)
    if axis is None or x.ndim == 1:
        items, shape = reshape(x, -1), x.shape
        order = argsort(items) if return_index or return_inverse else None
    else:
        slices, shape = moveaxis(x, place, 0), (x.shape[place],)
        items = reshape(slices, (len(slices), math.prod(slices.shape[1:])))
        order = lexical_order(items)
    ranked = sort(items) if order is None else take_slices(items, order)
    edges = _edges(ranked, equal_nan)
    bounds = flatnonzero(edges)

    results = [take_slices(ranked, bounds[:-1])]
    if items.ndim > 1:
        results = [moveaxis(reshape(results[0], (len(bounds) - 1, *slices.shape[1:])), 0, place)]
    if order is not None and return_index:
        results.append(take_slices(order, bounds[:-1]))
    if order is not None and return_inverse:
        inverse = new_tensor(x.device, order.shape, dtypes.int64)
        edges[0] = False
        put(Selection(inverse, order, 0), cumsum(edges[:-1]), is_distinct=True)
        results.append(reshape(inverse, shape))
    if return_counts:
        results.append(bounds[1:] - bounds[:-1])
    return tuple(results) if len(results) > 1 else results[0]


def unique_values(x: Operand, /) -> Tensor:
    """Return the distinct elements of `x`, sorted. Each NaN is distinct, and -0.0 is 0.0."""
    return unique(x, equal_nan=False)


def unique_counts(x: Operand, /) -> UniqueCountsResult:
    """Return `unique_values`, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Operand, /) -> UniqueInverseResult:
    """Return `unique_values`, and the indices into them that rebuild `x`."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: Operand, /) -> UniqueAllResult:
    """Return `unique_values`, where each first occurs, the inverse indices, and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))
