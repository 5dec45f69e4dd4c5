"""Functions that join tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ..._core import Casting, DType, dtypes, result_dtype, variant
from ..._core.layout import MAX_RANK, Layout, Shape, memoize, shared_axis_order
from ..base import Tensor, new_result
from ..base.checks import require_output, shares_memory
from ..base.copies import as_operands, copy
from .join_batches import batches, copy_batch
from .views import atleast_1d, atleast_2d, expand_dims, reshape

__all__ = ["append", "column_stack", "concat", "dstack", "hstack", "stack", "vstack"]


def _tensors(
    arrays: Sequence[Any], out: Tensor | None, operation: str, dtype: DTypeLike | None = None
) -> list[Tensor]:
    arrays = list(arrays)
    if not arrays:
        raise ValueError(f"{operation} needs at least one tensor")
    return as_operands(arrays, out, dtypes.optional(dtype))


def concat(
    arrays: Sequence[Any],
    /,
    axis: int | None = 0,
    out: Tensor | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Tensor:
    """Join tensors along an existing axis. With `axis=None` they are flattened first."""
    parts = _tensors(arrays, out, "concat", dtype)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    if not parts[0].shape:
        raise ValueError("0-d tensors cannot be concatenated: use stack")
    axis = normalize_axis_index(axis, parts[0].ndim)
    return _join(parts, [part.layout for part in parts], axis, out, dtype, casting)


@memoize
def _agreed(axis: int, first: Layout, *others: Layout) -> tuple[Shape, tuple[DType, ...]]:
    """The order of the result's axes, and the parts' distinct dtypes."""
    rank, rest = len(first.shape), (first.shape[:axis], first.shape[axis + 1 :])
    for shape, _, _, _ in others:
        if len(shape) != rank or (shape[:axis], shape[axis + 1 :]) != rest:
            raise ValueError(f"cannot join shapes {first.shape} and {shape} along axis {axis}")
    given = dict.fromkeys(part.dtype for part in (first, *others))
    return shared_axis_order((first, *others), rank), tuple(given)


def _join(
    parts: list[Tensor],
    layouts: list[Layout],
    axis: int,
    out: Tensor | None,
    dtype: DTypeLike | None,
    casting: Casting,
) -> Tensor:
    """Each part is taken under its layout, which may have one more axis than it has."""
    order, given = _agreed(axis, *dict.fromkeys(layouts))
    device, first = parts[0].device, layouts[0].shape
    shape = (*first[:axis], sum([each.shape[axis] for each in layouts]), *first[axis + 1 :])
    if out is not None:
        if dtype is not None:
            raise TypeError(f"concat takes `out` or `dtype`, not both `out` and {np.dtype(dtype)}")
        require_output(out, shape, "concat")
        dtype = out.dtype
    elif dtype is None:
        dtype = given[0] if len(given) == 1 else result_dtype(*given)
    else:
        dtype = dtypes.normalise(dtype)
    for each in given:
        if each != dtype:
            dtypes.require_castable(each, dtype, "concat", casting)
    if out is None:
        out = new_result(device, shape, dtype, order)
    for number, part in enumerate(parts):
        if part.storage is out.storage and shares_memory(part, out):
            parts[number] = copy(part.with_layout(layouts[number]))
            layouts[number] = parts[number].layout
    start = 0
    for batch in batches(device, list(zip(parts, layouts)), out.layout):
        end = start + sum([layout.shape[axis] for _, layout in batch])
        is_all = end - start == shape[axis]
        copy_batch(out if is_all else out[*[slice(None)] * axis, start:end], batch, axis)
        start = end
    return out


def stack(
    arrays: Sequence[Any],
    axis: int = 0,
    out: Tensor | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Tensor:
    """Join tensors of one shape along a new axis."""
    parts = _tensors(arrays, out, "stack", dtype)
    if len(shapes := {part.shape for part in parts}) > 1:
        raise ValueError(f"stack needs tensors of one shape, not {sorted(shapes)}")
    if parts[0].ndim == MAX_RANK:
        raise ValueError(f"a tensor has at most {MAX_RANK} dimensions, not {MAX_RANK + 1}")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return _join(parts, [x.layout.with_new_axis(axis) for x in parts], axis, out, dtype, casting)


def _stacked(
    name: str,
    arrays: Sequence[Any],
    /,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    out: Tensor | None = None,
) -> Tensor:
    is_vertical = name == "vstack"
    parts = [
        (atleast_2d if is_vertical else atleast_1d)(x) for x in _tensors(arrays, out, name, dtype)
    ]
    axis = 0 if is_vertical else min(parts[0].ndim - 1, 1)
    return concat(parts, axis, out, dtype=dtype, casting=casting)


vstack = variant(_stacked, "vstack", "Join tensors along the first axis. A vector counts as a row.")
hstack = variant(_stacked, "hstack", "Join tensors along the second axis, or vectors end to end.")


def dstack(arrays: Sequence[Any], /, *, out: Tensor | None = None) -> Tensor:
    """Join tensors along the third axis. A matrix counts as one layer, and a vector as its row."""
    parts = [atleast_2d(part) for part in _tensors(arrays, out, "dstack")]
    return concat([expand_dims(x, 2) if x.ndim == 2 else x for x in parts], 2, out)


def column_stack(arrays: Sequence[Any], /, *, out: Tensor | None = None) -> Tensor:
    """Join tensors along the second axis. A vector counts as a column."""
    parts = _tensors(arrays, out, "column_stack")
    return concat([reshape(x, (x.size, 1)) if x.ndim < 2 else x for x in parts], 1, out)


def append(x: Any, /, values: Any, axis: int | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return `x` followed by `values` along `axis`. Without `axis` both are flattened first."""
    return concat((x, values), axis, out)
