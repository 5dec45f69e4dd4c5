"""Functions that join tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ..._core import dtypes
from ..._core.dtypes import Casting
from ..._core.layout import shared_axis_order
from ..._core.promotion import result_dtype
from ..base.checks import require_output, shares_memory
from ..base.copies import as_operands, assign, copy
from ..base.tensor import Tensor, new_tensor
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
    first = parts[0]
    if not first.shape:
        raise ValueError("0-d tensors cannot be concatenated: use stack")
    axis = normalize_axis_index(axis, first.ndim)
    before, after = first.shape[:axis], first.shape[axis + 1 :]
    for part in parts:
        if part.ndim != first.ndim or (part.shape[:axis], part.shape[axis + 1 :]) != (
            before,
            after,
        ):
            raise ValueError(f"cannot join shapes {first.shape} and {part.shape} along axis {axis}")
    shape = (*before, sum(part.shape[axis] for part in parts), *after)
    given = dict.fromkeys(part.dtype for part in parts)
    if out is not None:
        if dtype is not None:
            raise TypeError(f"concat takes `out` or `dtype`, not both `out` and {np.dtype(dtype)}")
        require_output(out, shape, "concat")
        dtype = out.dtype
    elif dtype is None:
        dtype = first.dtype if len(given) == 1 else result_dtype(*given)
    else:
        dtype = dtypes.normalise(dtype)
    for each in given.keys() - {dtype}:
        dtypes.require_castable(each, dtype, "concat", casting)
    if out is None:
        order = shared_axis_order([part.layout for part in parts], len(shape))
        out = new_tensor(first.device, shape, dtype, order)
    else:
        parts = [copy(part) if shares_memory(part, out) else part for part in parts]
    start = 0
    for part in parts:
        end = start + part.shape[axis]
        assign(out[*[slice(None)] * axis, start:end], part, "concat")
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
    return concat(
        [expand_dims(part, axis) for part in parts], axis, out, dtype=dtype, casting=casting
    )


def vstack(
    arrays: Sequence[Any],
    /,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    out: Tensor | None = None,
) -> Tensor:
    """Join tensors along the first axis. A vector counts as a row."""
    parts = [atleast_2d(part) for part in _tensors(arrays, out, "vstack", dtype)]
    return concat(parts, 0, out, dtype=dtype, casting=casting)


def hstack(
    arrays: Sequence[Any],
    /,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    out: Tensor | None = None,
) -> Tensor:
    """Join tensors along the second axis, or vectors end to end."""
    parts = [atleast_1d(part) for part in _tensors(arrays, out, "hstack", dtype)]
    return concat(parts, min(parts[0].ndim - 1, 1), out, dtype=dtype, casting=casting)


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
