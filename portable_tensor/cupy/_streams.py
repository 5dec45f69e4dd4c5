"""Streams and events. A device has one ordered queue, which is a valid schedule of any streams."""

import time
from typing import ClassVar, Self

from .._core.errors import DeviceError
from .._core.thread_variable import ThreadVariable
from .._runtime import selection
from .._runtime.device import Device

__all__ = ["Event", "Stream", "get_current_stream", "get_elapsed_time"]

# The streams of the enclosing `with` blocks, innermost last.
_entered: ThreadVariable[tuple["Stream", ...]] = ThreadVariable("streams", ())


class _OnDevice:
    device: Device | None = None  # None stands for whichever is current.

    def synchronize(self) -> None:
        selection.device(self.device).synchronize()

    @property
    def done(self) -> bool:
        """It waits, because work that is only recorded would never finish by itself."""
        self.synchronize()
        return True


class Event(_OnDevice):
    """A moment in a device's work. To record it waits for the work so far, unless it is untimed."""

    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        self._is_timed = not disable_timing
        self.seconds: float | None = None

    def record(self, stream: "Stream | None" = None) -> None:
        self.device = selection.device(stream.device if stream else None)
        if self._is_timed:
            self.synchronize()
            self.seconds = time.perf_counter()


class Stream(_OnDevice):
    """Another name for the queue of the device that is current when it is made."""

    null: ClassVar["Stream"]
    ptds: ClassVar["Stream"]

    def __init__(
        self, null: bool = False, non_blocking: bool = False, ptds: bool = False, priority: int = 0
    ) -> None:
        self.is_non_blocking = non_blocking
        self.device = None if null or ptds else selection.device()

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        _entered.set(_entered.get()[:-1])

    def use(self) -> Self:
        self.__exit__()
        return self.__enter__()

    def record(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        """One queue is in order already, and a copy between devices waits for its source."""


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


def get_current_stream(device_id: int = -1) -> Stream:
    return (Stream.null, *_entered.get())[-1]


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    """The milliseconds between two recorded events."""
    if start_event.seconds is None or end_event.seconds is None:
        raise DeviceError("both events must have been recorded, and without `disable_timing`")
    return (end_event.seconds - start_event.seconds) * 1000
