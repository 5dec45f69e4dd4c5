"""Finds the elements that are not zero. A call waits for their count, unless it is known."""

import weakref
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from ..._core import Layout, current_options, dtypes
from ..._engine.bounds import declare
from ..._plans.scan.plan import plan_positions
from ..._runtime import recording
from ..._tensor.storage import Stamp, Storage
from ..arrays.joins import stack
from ..base import Tensor, as_operand, copy, dense, new_tensor
from ..base.apply import Operand, apply

__all__ = ["argwhere", "flatnonzero", "nonzero"]

_MOST_KEPT, _MOST_KEPT_BYTES = 8, 2**25

# Tensors with the same stamp, offset and layout have the same elements.
Version: TypeAlias = tuple[Stamp, int, Layout]


class _KnownPositions(NamedTuple):
    version: Version
    storage: weakref.ref[Storage]
    positions: Tensor


# This is only ever replaced whole, and starts with the newest.
_kept: tuple[_KnownPositions, ...] = ()


def _is_current(entry: _KnownPositions) -> bool:
    storage = entry.storage()
    return storage is not None and storage.stamp is entry.version[0] and not storage.is_exported


def _keep(*new: _KnownPositions) -> None:
    """Add any new entry, and forget those that are stale or too old."""
    global _kept
    entries = [*new, *filter(_is_current, _kept)][:_MOST_KEPT]
    while sum(entry.positions.nbytes for entry in entries) > _MOST_KEPT_BYTES:
        entries.pop()
    _kept = tuple(entries)


def version_of(x: Tensor) -> Version:
    """What stays equal until `x` is written, unless it is exported."""
    return x.storage.stamped(), x.offset, x.layout


def known_positions(mask: Tensor) -> Tensor | None:
    """`positions_of(mask)`, if that needs no wait."""
    storage = mask.storage
    if not (storage.is_exported or (recording.active and recording.current.get())):
        version = storage.stamp, mask.offset, mask.layout
        for entry in _kept:
            if entry.version == version:
                return entry.positions
    return None


def positions_of(mask: Tensor) -> Tensor:
    """`flatnonzero(mask)`, to read only. The positions of the last few masks are kept."""
    if (positions := known_positions(mask)) is not None:
        return positions
    _keep()
    version = version_of(mask)
    positions = _found(mask)
    entry = _KnownPositions(version, weakref.ref(mask.storage, lambda _: _keep()), positions)
    if positions.nbytes <= _MOST_KEPT_BYTES and _is_current(entry):
        _keep(entry)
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
    return copy(positions) if positions.nbytes <= _MOST_KEPT_BYTES else positions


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
