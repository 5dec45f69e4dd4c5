"""Chosen elements by their indices along one axis."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core import Axis, Layout, Shape, broadcast_shapes, dtypes, host_array, memoize
from ..._runtime.device import Device
from ..arrays.views import reshape, with_axis
from ..base import Tensor, as_operand, as_tensor, assign, astype, check_output, copy, require_choice
from ..base.apply import Operand, apply
from .addressing import Addressing, gathered
from .checks import Indices, checked_indices

Mode: TypeAlias = Literal["raise", "wrap", "clip"]


def as_indices(given: Any) -> Indices:
    """A tensor as it is, and anything else as an array on the host."""
    if isinstance(given, Tensor):
        return given
    array = host_array(given)
    # `[]` has no dtype of its own.
    return array if array.size or isinstance(given, np.ndarray) else array.astype(dtypes.int64)


def operands_of(
    operation: str, x: Operand, indices: Operand, out: Tensor | None = None
) -> tuple[Tensor, Indices]:
    x, indices = as_operand(x, indices, out), as_indices(indices)
    if indices.dtype.kind == "b" and operation in ("take", "put"):
        indices = indices.astype(dtypes.uint8)
    if indices.dtype.kind not in "iu":
        error = IndexError if operation.endswith("along_axis") else TypeError  # as in NumPy
        raise error(f"{operation} needs indices of an integer dtype, not {indices.dtype}")
    return x, indices


def wrapped_or_clipped(indices: Indices, extent: int, mode: Mode, device: Device) -> Tensor:
    """New int64 indices. Unless `mode` is "raise", they are brought below `extent`."""
    require_choice("mode", mode, ("raise", "wrap", "clip"))
    wide = astype(as_tensor(indices, device), dtypes.int64)
    if mode == "wrap":
        return apply("remainder", (wide, extent), wide)
    return apply("clip", (wide, 0, extent - 1), wide) if mode == "clip" else wide


@memoize
def split_off(x: Layout, axis: int, shape: Shape) -> tuple[Layout, Axis]:
    """The layout in `shape` that stays at position 0 of `axis`; and that axis, in bytes."""
    strides = [0 if extent == 1 else stride for extent, stride in zip(x.shape, x.strides)]
    indexed = Axis(x.shape[axis], (strides[axis],))
    strides[axis : axis + 1] = [0] * (len(shape) - len(x.shape) + 1)
    return Layout(shape, tuple(strides), x.dtype, x.alignment), indexed


@memoize
def _along(x: Layout, axis: int, shape: Shape, trailing: int = 0) -> Addressing:
    rest, (extent, (stride,)) = split_off(x, axis, shape)
    return Addressing(shape, rest.strides, ((extent, stride),), trailing)


@memoize
def _slices(x: Layout, axis: int, indices: Shape) -> Addressing:
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    return _along(x, axis, before + indices + after, len(after))


def _gather_into(
    out: Tensor | None, name: str, x: Tensor, addressing: Addressing, indices: Tensor
) -> Tensor:
    if out is None:
        return gathered(name, x, addressing, indices)
    check_output(name, out, addressing.shape, x.dtype)
    assign(out, gathered(name, x, addressing, indices), name)
    return out


def gather(
    operation: str, x: Tensor, indices: Tensor, axis: int, shape: Shape, out: Tensor | None
) -> Tensor:
    """`indices` broadcasts to `shape`, in which one or more axes, or none, stand for `axis`."""
    return _gather_into(out, operation, x, _along(x.layout, axis, shape), indices)


def take_slices(x: Tensor, indices: Tensor, axis: int = 0, out: Tensor | None = None) -> Tensor:
    """`take` of aligned indices. The caller vouches for their range, so nothing waits."""
    return _gather_into(out, "take", x, _slices(x.layout, axis, indices.layout.shape), indices)


def take(
    x: Operand,
    /,
    indices: Operand,
    axis: int | None = None,
    out: Tensor | None = None,
    mode: Mode = "raise",
) -> Tensor:
    """Return the slices of `x` at `indices` along `axis`, or elements of the flattened `x`.

    The axes of `indices` replace `axis`. Negative indices count from the end. An index out of
    range raises IndexError, and nothing is written. The call waits for that check only if a
    tensor's bounds are unknown. With `mode` "wrap" or "clip", every index is brought into range.
    """
    is_one_slice = type(indices) is int and mode == "raise" and out is None
    if is_one_slice and isinstance(x, Tensor) and x.ndim > 1 and axis is not None:
        return copy(x[(*[slice(None)] * normalize_axis_index(axis, x.ndim), indices)], "C")
    x, indices = operands_of("take", x, indices, out)
    x, axis = with_axis(x, axis)
    if mode == "raise" or not x.shape[axis]:
        (checked,) = checked_indices(x.device, [(indices, axis, x.shape[axis])])
    else:
        checked = wrapped_or_clipped(indices, x.shape[axis], mode, x.device)
    return take_slices(x, checked, axis, out)


def lines_of(
    name: str, x: Operand, indices: Operand, axis: int | None, out: Tensor | None = None
) -> tuple[Tensor, Indices, int]:
    """`x`, flattened if `axis` is None; the indices into its lines; and the axis of those."""
    x, indices = operands_of(name, x, indices, out)
    x = reshape(x, -1) if axis is None else x
    axis = normalize_axis_index(0 if axis is None else axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ValueError(f"{name} needs indices of the rank of {x.shape}, not {indices.shape}")
    return x, indices, axis


def take_along_axis(
    x: Operand, /, indices: Operand, axis: int | None = -1, *, out: Tensor | None = None
) -> Tensor:
    """Return, from each line of `x` along `axis`, the elements that its line of `indices` names.

    `indices` has the rank of `x`, as `argsort` gives it; the other axes broadcast. Negative
    indices and indices out of range are treated as in `take`.
    """
    x, indices, axis = lines_of("take_along_axis", x, indices, axis, out)
    try:
        shape = broadcast_shapes((*x.shape[:axis], 1, *x.shape[axis + 1 :]), indices.shape)
    except ValueError:
        raise IndexError(
            f"indices of shape {indices.shape} do not fit shape {x.shape} beside axis {axis}"
        ) from None
    (checked,) = checked_indices(x.device, [(indices, axis, x.shape[axis])])
    return gather("take_along_axis", x, checked, axis, shape, out)
