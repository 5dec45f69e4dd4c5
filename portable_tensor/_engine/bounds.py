"""What the host knows of the integers in a storage, so that indices need no check on the device.

The knowledge hangs on the storage's stamp, which every write replaces. It is put there by a single
assignment, and describes just that version of the values, so it can never go stale.

A replay of `pt.jit` sees other inputs than its recording did. So a recording trusts only what
follows from its own operations, and from bounds that each replay demands of its inputs.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.atomic import atomically, collecting
from .._core.dtypes import DType
from .._core.layout import Layout, repeats_elements
from .._runtime import recording
from .._tensor.storage import Stamp, Storage
from .._tensor.view import View
from .intervals import Interval, interval_of_dtype, of_call, union
from .operations import Call
from .pending import Pending

# The host finds the bounds of an upload up to this size, which takes less time than a wait does.
_MOST_SCANNED_ON_HOST = 2**16
_MOST_LISTED = 64  # Up to here Python's functions are quicker than NumPy's.


class Bounds(NamedTuple):
    """Holds for all of a storage's elements, when they are read as `dtype`."""

    interval: Interval
    dtype: DType
    recording: int = 0  # This is the number of the recording in which it was derived, if any.

    def implies(self, other: "Bounds") -> bool:
        own, wide = self.interval, other.interval
        is_inside = wide.low <= own.low and own.high <= wide.high
        return self.dtype == other.dtype and is_inside and own.is_distinct >= wide.is_distinct


def current_recording() -> int:
    own = recording.current.get() if recording.active else None
    return own.number if own else 0


def _trusted(bounds: Bounds | None, layout: Layout, number: int) -> Interval:
    if bounds is None or bounds.dtype != layout.dtype or number not in (0, bounds.recording):
        return interval_of_dtype(layout.dtype)
    return bounds.interval


def interval_of(x: View) -> Interval:
    """An interval that holds all elements of an integer tensor, and maybe of its whole storage."""
    storage, layout, stamp = x.storage, x.layout, x.storage.stamp
    if own := recording.active and recording.current.get():
        own.needs_bounds = True
    if stamp is None or storage.is_exported or not layout.is_aligned:
        return interval_of_dtype(layout.dtype)
    return _trusted(stamp.bounds, layout, current_recording())


def bounds_of(storage: Storage) -> Bounds | None:
    """Those that may be trusted here."""
    bounds = (stamp := storage.stamp) and not storage.is_exported and stamp.bounds
    return bounds if bounds and current_recording() in (0, bounds.recording) else None


def renew(storage: Storage, expected: Stamp | None, bounds: Bounds) -> None:
    """Give the storage a new stamp, with bounds to trust here unless its stamp is unexpected."""
    stamp, old = Stamp(), list[Stamp]()
    atomically([collecting(old, (getattr, storage, "stamp")), (setattr, storage, "stamp", stamp)])
    if expected and old[0] is expected:
        stamp.bounds = bounds._replace(recording=current_recording())


def names_each_once(indices: View) -> bool:
    """Whether it is known that no two of these indices name the same place."""
    low, _, is_distinct = interval_of(indices)
    return is_distinct and low >= 0 and not repeats_elements(indices.layout)


def covers_storage(x: View) -> bool:
    """Whether the elements of `x` are all that its storage has."""
    return x.nbytes == x.storage.nbytes and (
        x.layout.is_contiguous() or x.layout == x.storage.layout
    )


def declare(new: View, low: int, high: int, is_distinct: bool = False) -> None:
    """State the bounds of a result that no other code has seen yet. They must hold in a replay."""
    if new.dtype.kind in "iu" and covers_storage(new):
        interval = Interval(low, high, is_distinct)
        new.storage.stamped().bounds = Bounds(interval, new.dtype, current_recording())


def declare_upload(new: View, values: NDArray[Any]) -> None:
    """State the bounds of a new tensor that holds these integers, if they are few."""
    if 0 < values.size <= _MOST_LISTED:
        listed = values.ravel().tolist()
        declare(new, min(listed), max(listed), len(set(listed)) == len(listed))
    elif 0 < values.size <= _MOST_SCANNED_ON_HOST:
        ascends = values.ndim == 1 and bool(np.greater(values[1:], values[:-1]).all())
        declare(new, int(values.min()), int(values.max()), ascends)


def after_call(new: Pending, before: Sequence[Stamp | None]) -> Bounds | None:
    """The bounds of a call's target, from the stamps that its storages had when it was recorded."""
    known = [
        None if stamp is None or storage.is_exported else stamp.bounds
        for stamp, storage in zip(before, new.storages)
    ]
    if not new.is_store:
        known[-1] = None
    elif known[-1] is None:  # The elements that it leaves are unknown.
        return None
    return _derived(new.call, new.recording.number if new.recording else 0, *known, *new.scalars)


@functools.lru_cache(maxsize=2**12)
def _derived(call: Call, number: int, *given: Any) -> Bounds | None:
    """`given` has the bounds of the operands and of what a store leaves, and then the scalars."""
    count, dtype = len(call.tensors), call.out.dtype
    tensors = [_trusted(bounds, layout, number) for bounds, layout in zip(given, call.tensors)]
    interval = of_call(call, tensors, given[count + 1 :])
    if given[count]:
        interval = union(interval, _trusted(given[count], call.out, number))
    return None if interval == interval_of_dtype(dtype) else Bounds(interval, dtype, number)
