"""Sets as sorted vectors, and orders by several keys. A call waits for the size of its set."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core import dtypes, implied_dtype
from ..arrays.creation import arange, ones
from ..arrays.joins import concat
from ..arrays.views import moveaxis, reshape
from ..base import Operand, Tensor, as_operand, astype, new_tensor
from ..scan.cumulative import cumsum, edges_of
from ..scan.nonzero import flatnonzero
from ..search.sorted_search import isin, searchsorted
from ..sort.sort import argsort, sort
from ..take.gather import take_along_axis, take_slices
from ..take.keys import Selection
from ..take.scatter import put
from .operands import as_numbers

__all__ = ["intersect1d", "lexsort", "setdiff1d", "setxor1d", "sort_complex", "union1d", "unique"]
__all__ += ["unique_all", "unique_counts", "unique_inverse", "unique_values"]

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
    if ranked.ndim > 1:
        edges = ones(len(ranked) + 1, dtypes.bool_, device=ranked.device)
        (ranked[1:] != ranked[:-1]).any(axis=1, out=edges[1:-1])
        return edges
    edges = edges_of(ranked)
    if equal_nan and ranked.dtype.kind in "fc":  # only NaN follows a NaN
        edges[1:-1] &= ranked[:-1] == ranked[:-1]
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


def union1d(x1: Operand, x2: Operand, /) -> Tensor:
    """Return the distinct elements that are in either operand, sorted."""
    return unique(concat(as_numbers("union1d", x1, x2), None))


def intersect1d(
    x1: Operand, x2: Operand, /, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """Return the distinct elements that are in both operands, sorted.

    With `return_indices`, a tuple adds where each first occurs in the two flattened operands.
    `assume_unique` changes nothing.
    """
    a, b = as_numbers("intersect1d", x1, x2)
    dtype = np.result_type(a.dtype, b.dtype)
    a, b = (astype(x, dtype, copy=False) for x in (a, b))
    if not return_indices:
        a = unique(a)
        return a[isin(a, b)]
    (a, first_in_a), (b, first_in_b) = unique(a, True), unique(b, True)
    places = flatnonzero(isin(a, b))
    shared = take_slices(a, places)
    return shared, take_slices(first_in_a, places), take_slices(first_in_b, searchsorted(b, shared))


def setdiff1d(x1: Operand, x2: Operand, /, assume_unique: bool = False) -> Tensor:
    """Return the distinct elements of `x1` that are not in `x2`: sorted, unless `assume_unique`."""
    a, b = as_numbers("setdiff1d", x1, x2)
    a = reshape(a, -1) if assume_unique else unique(a)
    return a[isin(a, b, invert=True)]


def setxor1d(x1: Operand, x2: Operand, /, assume_unique: bool = False) -> Tensor:
    """Return the distinct elements that are in just one of the operands, sorted."""
    sets = [x if assume_unique else unique(x) for x in as_numbers("setxor1d", x1, x2)]
    values, counts = unique(concat(sets, None), return_counts=True, equal_nan=False)
    return values[counts == 1]


def lexsort(keys: Any, axis: int = -1) -> Tensor:
    """Return the int64 indices along `axis` that sort by the last key, and ties by earlier ones.

    `keys` is a sequence of tensors of one shape, or a tensor with a key for each row.
    """
    if isinstance(keys, Tensor) and keys.ndim == 2 and keys.size and axis in (0, -1):
        return lexical_order(as_numbers("lexsort", keys)[0][::-1].T)  # quick for many keys too
    keys = as_numbers("lexsort", *keys)
    if not keys:
        raise TypeError("lexsort needs at least one key")
    if len(shapes := {key.shape for key in keys}) > 1:
        raise ValueError(f"lexsort needs keys of one shape, not {sorted(shapes)}")
    if not keys[0].ndim:  # each key is one number
        return argsort(reshape(keys[0], 1), normalize_axis_index(axis, 1))[0]
    order = argsort(keys[0], axis)

    def picked(x: Tensor, indices: Tensor) -> Tensor:
        return take_slices(x, indices) if x.ndim == 1 else take_along_axis(x, indices, axis)

    for key in keys[1:]:
        order = picked(order, argsort(picked(key, order), axis))
    return order


def sort_complex(x: Operand, /) -> Tensor:
    """Return `x` as complex numbers, sorted along the last axis by real, then imaginary part."""
    (x,) = as_numbers("sort_complex", x)
    is_narrow = x.dtype == dtypes.complex64 or (x.dtype.kind in "iu" and x.itemsize <= 2)
    dtype = dtypes.complex64 if is_narrow else implied_dtype(dtypes.complex128, x)
    return astype(sort(x), dtype, copy=False)
