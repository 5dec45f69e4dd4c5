"""Finds the elements that are not zero. Each call waits for their count."""

from collections.abc import Sequence

from ..._core import dtypes
from ..._core.options import current_options
from ..._plans.scan.plan import plan_positions
from ..base.apply import Operand, apply
from ..base.copies import as_operand, assign
from ..base.tensor import Tensor, new_tensor

__all__ = ["argwhere", "flatnonzero", "nonzero"]


def flatnonzero(x: Operand, /) -> Tensor:
    """Return the int64 positions, in the flattened `x`, of the elements that are not zero."""
    x = as_operand(x)
    dtypes.require_numeric(x.dtype, "nonzero")
    if not x.size:
        return new_tensor(x.device, (0,), dtypes.int64)
    flags = x
    if x.dtype != dtypes.bool_ or not x.layout.is_contiguous():
        flags = new_tensor(x.device, x.shape, dtypes.bool_, dense=True)
        assign(flags, x)
    return plan_positions(x.device, current_options(), x.size)(flags)


def coordinates_of(positions: Tensor, shape: Sequence[int]) -> Tensor:
    """A row of coordinates for each axis of `shape`."""
    if len(shape) == 1:
        return positions[None]
    rows = new_tensor(positions.device, (len(shape), positions.size), dtypes.int64)
    for axis in reversed(range(1, len(shape))):
        apply("remainder", (positions, shape[axis]), rows[axis])
        positions = apply("floor_divide", (positions, shape[axis]), rows[0])
    return rows


def nonzero(x: Operand, /) -> tuple[Tensor, ...]:
    """Return, for each axis, the int64 indices of the elements that are not zero, in C order."""
    x = as_operand(x)
    if not x.ndim:
        raise ValueError("nonzero needs at least one dimension: use `pt.atleast_1d(x)`")
    return tuple(coordinates_of(flatnonzero(x), x.shape))


def argwhere(x: Operand, /) -> Tensor:
    """Return a row of int64 indices for each element that is not zero, in C order."""
    x = as_operand(x)
    return coordinates_of(flatnonzero(x), x.shape).T
