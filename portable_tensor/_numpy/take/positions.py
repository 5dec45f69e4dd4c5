"""Converts between coordinates and positions in a flattened tensor."""

import math
from collections.abc import Sequence

from ..._core import dtypes
from ..._core.layout import ShapeLike, as_shape, axis_order, broadcast_shapes, dense_layout
from ..._engine.bounds import interval_of
from ..._runtime.device import Device
from ..arrays.views import reshape
from ..base import Operand, Tensor, as_result, common_device, on_every_call
from ..scan.nonzero import coordinates_of
from .addressing import combined_slots
from .checks import Indices, require_within
from .gather import Mode, as_indices, wrapped_or_clipped


def within(given: Operand, extent: int, mode: Mode, device: Device) -> Tensor:
    """A new int64 tensor of numbers from 0 to below `extent`."""
    indices = as_indices(given)
    if indices.dtype.kind not in "biu":
        raise TypeError(f"indices must be whole numbers, not {indices.dtype}")

    def check(indices: Indices) -> None:
        require_within(indices, range(extent), f"size {extent}", ValueError)

    if indices.size and (mode == "raise" or not extent):
        if not isinstance(indices, Tensor):
            check(indices)
        elif (known := interval_of(indices)).low < 0 or known.high >= extent:
            on_every_call(check, indices)
    return wrapped_or_clipped(indices, extent, mode, device)


def unravel_index(indices: Operand, shape: ShapeLike, order: str = "C") -> tuple[Tensor, ...]:
    """Return, for each axis, the coordinates of these positions in the flattened `shape`."""
    shape = as_shape(shape)
    axes = axis_order(order, len(shape))
    positions = within(indices, math.prod(shape), "raise", common_device([indices]))
    rows = coordinates_of(reshape(positions, -1), [shape[axis] for axis in axes])
    return tuple(as_result(reshape(rows[axis], positions.shape)) for axis in axes)


def ravel_multi_index(
    multi_index: Sequence[Operand] | Tensor,
    dims: ShapeLike,
    mode: Mode | Sequence[Mode] = "raise",
    order: str = "C",
) -> Tensor:
    """Return the positions, in the flattened shape `dims`, of these coordinates for each axis.

    `mode` says, for all axes or for each, what becomes of a coordinate out of range.
    """
    shape, coordinates = as_shape(dims), list(multi_index)
    modes = [mode] * len(shape) if isinstance(mode, str) else mode
    if not 0 < len(shape) == len(coordinates) == len(modes):
        raise ValueError(
            f"shape {shape} needs coordinates and a mode for each axis, "
            f"not {len(coordinates)} and {len(modes)}"
        )
    if math.prod(shape) >= 2**63:
        raise ValueError(f"shape {shape} has too many elements for int64 positions")
    device = common_device(coordinates)
    checked = [within(*each, device) for each in zip(coordinates, shape, modes)]
    strides = dense_layout(shape, dtypes.uint8, axis_order(order, len(shape))).strides
    common = broadcast_shapes(*(each.shape for each in checked))
    return as_result(combined_slots(common, 0, checked, tuple(zip(shape, strides))))
