"""Picks elements by their indices along one axis."""

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core import dtypes
from .._core.layout import Layout, Shape, broadcast_shapes
from .._core.loops import Axis
from .._core.options import current_options
from .._launch.take import plan_check, plan_gather
from .._tensor import Tensor, new_tensor
from .applying import Operand
from .checks import check_output, common_device, shares_memory
from .copying import aligned, apart_from, as_tensor, assign, copy
from .creation import zeros
from .views import reshape


def _operands(
    operation: str, x: Operand, indices: Operand, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    device = common_device((x, indices, out))
    if not isinstance(indices, Tensor | np.ndarray) and np.size(indices) == 0:
        indices = np.asarray(indices, dtypes.int64)  # an empty list has no dtype of its own
    x, indices = as_tensor(x, device), as_tensor(indices, device)
    if indices.dtype.kind not in "iu":
        raise TypeError(f"{operation} needs indices of an integer dtype, not {indices.dtype}")
    return x, aligned(indices)


def _require_in_range(operation: str, indices: Tensor, extent: int, axis: int) -> None:
    if indices.size == 0:
        return
    device = indices.device
    flag = zeros((), dtypes.int32, device=device)
    plan_check(device, current_options(), operation, indices._layout, extent)([flag, indices])
    if flag.item():
        raise IndexError(f"{operation}: an index is out of bounds for axis {axis} of size {extent}")


def _gather(
    operation: str,
    x: Tensor,
    indices: Tensor,
    axis: int,
    shape: Shape,
    out: Tensor | None,
    in_range: bool = False,
) -> Tensor:
    """`indices` broadcasts to `shape`, in which one or more axes, or none, stand for `axis`."""
    check_output(operation, out, shape, x.dtype)
    if not in_range:
        _require_in_range(operation, indices, x.shape[axis], axis)
    is_direct = out is not None and out.dtype == x.dtype
    result = out if out is not None and is_direct else new_tensor(x.device, shape, x.dtype)
    if result.size:
        if is_direct:
            x, indices = copy(x) if shares_memory(x, result) else x, apart_from(result, indices)
        strides = [0 if extent == 1 else stride for extent, stride in zip(x.shape, x.strides)]
        indexed = Axis(x.shape[axis], (strides[axis],))
        strides[axis : axis + 1] = [0] * (len(shape) - x.ndim + 1)
        source = Layout(shape, tuple(strides), x.dtype, x._layout.alignment)
        layouts = result._layout, source, indices._layout.broadcast(shape)
        plan_gather(x.device, current_options(), operation, *layouts, indexed)([result, x, indices])
    if out is None or is_direct:
        return result
    assign(out, result, operation)
    return out


def take_slices(
    x: Tensor, indices: Tensor, axis: int, out: Tensor | None = None, *, in_range: bool = False
) -> Tensor:
    """`take` of aligned indices. With `in_range` the caller vouches for them, and nothing waits."""
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    shape = (*before, *indices.shape, *after)
    return _gather("take", x, indices[(..., *[None] * len(after))], axis, shape, out, in_range)


def take(
    x: Operand, indices: Operand, /, axis: int | None = None, out: Tensor | None = None
) -> Tensor:
    """Return the slices of `x` at `indices` along `axis`, or elements of the flattened `x`.

    The axes of `indices` replace `axis`. Negative indices count from the end. An index out of
    range raises IndexError, and nothing is written; the call waits for that check.
    """
    x, indices = _operands("take", x, indices, out)
    if axis is None:
        x, axis = reshape(x, -1), 0
    return take_slices(x, indices, normalize_axis_index(axis, x.ndim), out)


def take_along_axis(
    x: Operand, indices: Operand, /, axis: int | None = -1, *, out: Tensor | None = None
) -> Tensor:
    """Return, from each line of `x` along `axis`, the elements that its line of `indices` names.

    `indices` has the rank of `x`, as `argsort` gives it; the other axes broadcast. Negative
    indices and indices out of range are treated as in `take`.
    """
    x, indices = _operands("take_along_axis", x, indices, out)
    if axis is None:
        x, axis = reshape(x, -1), 0
    axis = normalize_axis_index(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ValueError(
            f"take_along_axis needs indices with one axis for each of shape {x.shape}, "
            f"not shape {indices.shape}"
        )
    shape = broadcast_shapes((*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices.shape)
    return _gather("take_along_axis", x, indices, axis, shape, out)
