"""Tells when two masks have the same elements, and keeps the positions of the last few.

A mask is known by its storage's stamp, which every write replaces. One that an operation has just
made is known by that operation and the stamps of its operands, so each `x > 0` is the same mask
until `x` is written.
"""

import weakref
from typing import Any, NamedTuple, TypeAlias

from ..._core import Layout
from ..._engine.bounds import current_recording, declare
from ..._engine.operations import Call
from ..._engine.recorder import recorder_of
from ..._runtime import recording
from ..._tensor.storage import Stamp, Storage
from ..base import Tensor

_MOST_KEPT, MOST_KEPT_BYTES = 8, 2**25


class _Origin(NamedTuple):
    call: Call
    stamps: list[weakref.ref[Stamp]]  # These are the operands'. A loop would chain strong ones.
    offsets: list[int]
    scalars: bytes
    recording: int  # What was equal outside a recording need not be so in its replays.
    operand: weakref.ref[Storage]  # This is the first.


# Tensors with equal versions have the same elements, unless they are exported.
Version: TypeAlias = tuple[Stamp | _Origin, int, Layout]


class _KnownPositions(NamedTuple):
    version: Version
    sources: list[tuple[weakref.ref[Storage], Stamp]]  # It is of use while any is unchanged.
    positions: Tensor


# This is only ever replaced whole, and starts with the newest.
_kept: tuple[_KnownPositions, ...] = ()


def _note_origin(mask: Tensor, stamp: Stamp) -> None:
    last = (recorder := recorder_of(mask.device)).last_call()
    if last is None or last.target is not mask.storage or last.is_store:
        return
    *operands, target = last.storages
    may_change = last.recording and any(id(x) in last.recording.changing for x in last.scalars)
    if operands and target not in operands and not may_change:
        stamps, scalars = [weakref.ref(x.stamped()) for x in operands], b"".join(last.scalars)
        number, first = last.recording.number if last.recording else 0, weakref.ref(operands[0])
        # Any write since the call would have followed it, or launched it.
        if last is recorder.last_call() and target.stamp is stamp:
            stamp.origin = _Origin(last.call, stamps, last.offsets, scalars, number, first)


def version_of(mask: Tensor) -> Version:
    """What stays equal until the mask is written."""
    if (stamp := mask.storage.stamped()).origin is None:
        _note_origin(mask, stamp)
    is_trusted = stamp.origin and stamp.origin.recording == current_recording()
    return stamp.origin if is_trusted else stamp, mask.offset, mask.layout


def known_positions(mask: Tensor) -> Tensor | None:
    """`flatnonzero(mask)`, to read only, if that is kept."""
    storage, versions, stamp = mask.storage, [version_of(mask)], mask.storage.stamped()
    if own := recording.active and recording.current.get():
        # Each replay demands this stamp, which says nothing of where a part lies.
        if mask.layout != storage.layout or not own.knows(storage.buffer):
            return None
        versions = [(each, 0, mask.layout) for each in (stamp, stamp.origin)]
    positions = next((entry.positions for entry in _kept if entry.version in versions), None)
    if positions is None or storage.is_exported:
        return None
    if own:
        own.demand_stamp(storage.buffer, stamp)
        own.keep(positions.buffer_to_read)
        declare(positions, 0, mask.size - 1, is_distinct=True)
    return positions


def _is_of_use(entry: _KnownPositions) -> bool:
    return any((x := storage()) and x.stamp is stamp for storage, stamp in entry.sources)


def forget_stale(*_: Any) -> None:
    global _kept
    _kept = tuple(filter(_is_of_use, _kept))


def keep_positions(mask: Tensor, version: Version, positions: Tensor) -> None:
    """Keep them, if the mask still has the version that it had before they were found."""
    global _kept
    storages = [mask.storage, type(origin := version[0]) is _Origin and origin.operand()]
    sources = [(weakref.ref(x, forget_stale), x.stamp) for x in storages if x and x.stamp]
    if positions.nbytes <= MOST_KEPT_BYTES and version == version_of(mask):
        entries = [_KnownPositions(version, sources, positions), *_kept][:_MOST_KEPT]
        while sum(entry.positions.nbytes for entry in entries) > MOST_KEPT_BYTES:
            entries.pop()
        _kept = tuple(entries)
