"""Sets as sorted vectors, and orders by several keys."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core import dtypes
from ..._core.promotion import implied_dtype
from ..arrays.joins import concat
from ..arrays.views import reshape
from ..base.apply import Operand
from ..base.copies import astype
from ..base.tensor import Tensor
from ..scan.nonzero import flatnonzero
from ..search.sets import lexical_order, unique
from ..search.sorted_search import isin, searchsorted
from ..sort.sort import argsort, sort
from ..take.gather import take_along_axis, take_slices
from .operands import as_numbers

__all__ = ["intersect1d", "lexsort", "setdiff1d", "setxor1d", "sort_complex", "union1d"]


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
