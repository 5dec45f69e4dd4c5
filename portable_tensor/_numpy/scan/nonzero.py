"""Finds the elements that are not zero. A call waits for their count, unless it is known."""

from collections.abc import Sequence

from ..._core import current_options, dtypes
from ..._engine.bounds import declare
from ..._plans.scan.plan import plan_positions
from ..arrays.joins import stack
from ..base import Tensor, as_operand, copy, dense, new_tensor
from ..base.apply import Operand, apply
from .known_masks import MOST_KEPT_BYTES, forget_stale, keep_positions, known_positions, version_of

__all__ = ["argwhere", "flatnonzero", "nonzero"]


def positions_of(mask: Tensor) -> Tensor:
    """`flatnonzero(mask)`, to read only. The positions of the last few masks are kept."""
    if (positions := known_positions(mask)) is None:
        forget_stale()
        keep_positions(mask, version_of(mask), positions := _found(mask))
    return positions


def _found(x: Tensor) -> Tensor:
    if not x.size:
        return new_tensor(x.device, (0,), dtypes.int64)
    positions = plan_positions(x.device, current_options(), x.size)(dense(x, dtypes.bool_))
    declare(positions, 0, x.size - 1, is_distinct=True)
    return positions


def flatnonzero(x: Operand, /) -> Tensor:
    """Return the int64 positions, in the flattened `x`, of the elements that are not zero."""
    x = as_operand(x)
    dtypes.require_numeric(x.dtype, "nonzero")
    if x.dtype != dtypes.bool_:
        return _found(x)
    positions = positions_of(x)
    # The caller may write to its result, so it never gets a tensor that may have been kept.
    return copy(positions) if positions.nbytes <= MOST_KEPT_BYTES else positions


def coordinates_of(positions: Tensor, shape: Sequence[int]) -> list[Tensor]:
    """The coordinates along each axis of `shape`. Each has bounds of its own."""
    rows = []
    for extent in reversed(shape[1:]):
        rows.append(apply("remainder", (positions, extent), None))
        positions = apply("floor_divide", (positions, extent), None)
    return [positions, *reversed(rows)]


def nonzero(x: Operand, /) -> tuple[Tensor, ...]:
    """Return, for each axis, the int64 indices of the elements that are not zero, in C order."""
    x = as_operand(x)
    if not x.ndim:
        raise ValueError("nonzero needs at least one dimension: use `pt.atleast_1d(x)`")
    return tuple(coordinates_of(flatnonzero(x), x.shape))


def argwhere(x: Operand, /) -> Tensor:
    """Return a row of int64 indices for each element that is not zero, in C order."""
    x = as_operand(x)
    positions = flatnonzero(x)
    if not x.ndim:
        return new_tensor(x.device, (positions.size, 0), dtypes.int64)
    return stack(coordinates_of(positions, x.shape)).T
