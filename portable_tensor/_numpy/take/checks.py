"""Checks that indices are in range. It waits for the device only if their bounds are unknown."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from ..._core import current_options, dtypes
from ..._engine.bounds import Bounds, covers_storage, current_recording, interval_of
from ..._engine.intervals import Interval
from ..._plans.take.plan import plan_check
from ..._runtime.device import Device
from ..._tensor.storage import Stamp
from ..arrays.creation import zeros
from ..base import Tensor, aligned, as_tensor, on_every_call

Indices: TypeAlias = Tensor | NDArray[Any]

_SATURATED = 2**31 - 1  # The kernel gives this for any greater magnitude.
_ELEMENTS_PER_WAIT = 2**16  # A wait costs at least as much as checking so many indices.
_MOST_PARTS = 8


class _Scan(NamedTuple):
    """A tensor whose bounds the device is to find, and the version of its values."""

    tensor: Tensor
    stamp: Stamp
    is_whole: bool


def require_within(indices: Indices, allowed: range, of: str, error: type = IndexError) -> None:
    """`of` says what the indices are for. For a tensor this waits."""
    for index in (int(indices.max()), int(indices.min())) if indices.size else ():
        if index not in allowed:
            raise error(f"index {index} is out of bounds for {of}")


def _require_in_range(indices: Indices, axis: int, extent: int) -> None:
    require_within(indices, range(-extent, extent), f"axis {axis} with size {extent}")


def is_ready(indices: Tensor, extent: int) -> bool:
    """Whether the indices are aligned, and sure to be in range for an axis of this length."""
    if not indices.layout.is_aligned:
        return False
    if interval_of(indices).fits(extent) or 0 in indices.layout.shape:
        return True
    found = _found_before(indices)
    return found is not None and found.fits(extent)


def _found_before(x: Tensor) -> Interval | None:
    stamp, place = x.storage.stamp, (current_recording(), x.offset, x.layout)
    parts = stamp.parts if stamp and not x.storage.is_exported else ()
    return next((interval for own, interval in parts if own == place), None)


def _whole_storage(indices: Tensor, stamp: Stamp) -> Tensor | None:
    """All elements of the storage, once the checks of its parts have cost as much as they would."""
    layout = indices.storage.layout
    is_watched = indices.storage.is_exported or current_recording()
    if layout is None or layout.dtype != indices.dtype or is_watched:
        return None
    was_due = stamp.scanned >= layout.size
    stamp.scanned += max(2 * indices.size, _ELEMENTS_PER_WAIT)
    if was_due or stamp.scanned < layout.size:
        return None
    return Tensor.of_storage(indices.device, indices.storage, 0, layout)


def _remember(scan: _Scan, found: Interval, recording: int = 0) -> None:
    x, stamp, is_whole = scan
    stamp.parts = (((recording, x.offset, x.layout), found), *stamp.parts[: _MOST_PARTS - 1])
    if is_whole:
        old = stamp.bounds
        is_distinct = old is not None and old.dtype == x.dtype and old.interval.is_distinct
        stamp.bounds = Bounds(found._replace(is_distinct=is_distinct), x.dtype)


def _start_scans(tensors: Sequence[Tensor]) -> tuple[list[_Scan], Tensor]:
    """The scans to learn from, and a pair of extremes for each tensor and each further scan."""
    device, options = tensors[0].device, current_options()
    scans = [_Scan(x, x.storage.stamped(), covers_storage(x)) for x in tensors]
    for x, stamp, is_whole in scans[:]:
        if not is_whole and (whole := _whole_storage(x, stamp)) is not None:
            scans.append(_Scan(whole, stamp, True))
    extremes = zeros(2 * len(scans), dtypes.int32, device=device).reshape(-1, 2)
    for number, (x, _, _) in enumerate(scans):
        plan_check(device, options, x.layout)([extremes[number], x])
    return [] if current_recording() else scans, extremes


def _finish_scans(scans: Sequence[_Scan], extremes: Tensor) -> list[Interval | None]:
    """Wait for what the kernels found. None stands for values beyond int32."""
    pairs = extremes.to_host().tolist()
    found = [None if _SATURATED in pair else Interval(-pair[0], pair[1]) for pair in pairs]
    for scan, interval in zip(scans, found):
        if interval:
            _remember(scan, interval)
    return found


def reach_of(x: Tensor) -> Interval:
    """The least interval that holds 0 and these integers. It waits unless it has found that."""
    found = None if current_recording() else _found_before(x)  # A recording's may be too wide.
    found = found or _finish_scans(*_start_scans([aligned(x)]))[0]
    return found or Interval(min(int(x.min()), 0), max(int(x.max()), 0))


def _check_on_device(given: Sequence[tuple[Tensor, int, int]]) -> None:
    tensors, places = [each[0] for each in given], [each[1:] for each in given]
    scans, extremes = _start_scans(tensors)

    def judge(extremes: Tensor, *indices: Tensor) -> None:
        for each, (axis, extent), found in zip(indices, places, _finish_scans(scans, extremes)):
            if not (found and found.fits(extent)):
                _require_in_range(each, axis, extent)

    stamps, number = [x.storage.stamped() for x in tensors], current_recording()
    on_every_call(judge, extremes, *tensors, writes=False)
    # A replay that gets past the check has indices that fit.
    for x, stamp, (_, extent) in zip(tensors, stamps, places) if number else ():
        _remember(_Scan(x, stamp, False), Interval(-extent, extent - 1), number)


def checked_indices(device: Device, given: Sequence[tuple[Indices, int, int]]) -> list[Tensor]:
    """Aligned tensors for each (indices, axis, extent), or IndexError. Waits at most once."""
    checked, doubtful = [], []
    for indices, axis, extent in given:
        checked.append(tensor := aligned(as_tensor(indices, device)))
        if is_ready(tensor, extent):
            continue
        if isinstance(indices, Tensor):
            doubtful.append((tensor, axis, extent))
        else:
            _require_in_range(indices, axis, extent)
    if doubtful:
        _check_on_device(doubtful)
    return checked
