"""A device's context and queue: enqueueing, waiting, and transfers to and from the host.

All work on a device goes through one in-order queue. That order is what lets a dropped buffer go
back to the pool at once, while work on it is still queued.
"""

import contextlib
import ctypes
import functools
import operator
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl import _cl

from .._core.atomic import Action, atomically, collecting
from . import profiler
from .devices.discovery import Found
from .devices.settings import Settings
from .forking import DriverGuard
from .profiler import Work

Buffer: TypeAlias = Any  # It is pyopencl's Buffer or PooledBuffer, or None for no bytes.
Result = TypeVar("Result")
PooledBuffer = _cl.PooledBuffer
# This gives the action that enqueues one command on a queue, behind a list of events.
Command: TypeAlias = Callable[[cl.CommandQueue, list[cl.Event] | None], Action]


# The host runs at most this many stretches of launches ahead of the device. That bounds the
# driver's memory for commands, and the wait after Ctrl-C.
_STRETCHES_AHEAD = 4
_LAUNCHES_PER_STRETCH = 1024
# Each of these takes one compute unit about a quarter of a second.
_BYTES_PER_STRETCH, _FLOPS_PER_STRETCH = 2**30, 2**33
# A small upload is queued from a copy, and does not wait for the work ahead of it.
_MOST_QUEUED_BYTES, _MOST_QUEUED_UPLOADS = 2**16, 64

# `cl.enqueue_copy` takes longer to choose between these than a small transfer takes.
_write_buffer: Any = _cl._enqueue_write_buffer
_read_buffer: Any = _cl._enqueue_read_buffer
_map_buffer: Any = cl.enqueue_map_buffer
_marker, _barrier = _cl._enqueue_marker_with_wait_list, _cl._enqueue_barrier_with_wait_list


@functools.cache
def _enqueue_function() -> Any:
    """OpenCL's own function, from the loader that pyopencl uses. Windows does not show it."""
    if function := getattr(ctypes.PyDLL(_cl.__file__), "clEnqueueNDRangeKernel", None):
        # Any status but success raises KeyError. A check in Python would not be atomic.
        function.restype = {0: None}.__getitem__
    return function


class Commands:
    def __init__(self, found: Found, settings: Settings) -> None:
        self.found, self.settings, self.quirks = found, settings, settings.quirks
        self.guard = DriverGuard()
        self.stretch_left = 1.0
        units = found.handle.max_compute_units // self.quirks.parts_per_unit
        self.compute_units = max(units, self.quirks.least_units)
        self._stretch_ends: deque[cl.Event] = deque()
        self._queued_uploads: deque[cl.Event] = deque()  # Each keeps its source alive.
        # A simulator runs the queue on whichever thread waits, so that must hold the lock.
        self._is_serial = found.kind == "simulator"

    @functools.cached_property
    def context(self) -> cl.Context:
        """Opened on first use: a context on a GPU takes time and memory."""
        return cl.Context([self.found.handle])

    @functools.cached_property
    def queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(self.context) if self.quirks.slow_profiling else self._timed_queue

    @functools.cached_property
    def _timed_queue(self) -> cl.CommandQueue:
        timed = cl.command_queue_properties.PROFILING_ENABLE
        return cl.CommandQueue(self.context, properties=timed)

    def timed(self, command: Command, events: list[cl.Event]) -> list[Action]:
        """Actions that run `command` in the queue's order, and add its timed event to `events`."""
        if not self.quirks.slow_profiling:
            return [collecting(events, command(self.queue, None))]
        # The detour is tied in at both ends, since users may put their own work on the queue.
        earlier: list[cl.Event] = []
        own: list[cl.Event] = []
        return [
            collecting(earlier, (_marker, self.queue)),
            (self.queue.flush,),
            collecting(own, command(self._timed_queue, earlier)),
            (self._timed_queue.flush,),
            (_barrier, self.queue, own),
            (events.extend, own),
        ]

    def report(self, work: Work, event: cl.Event) -> None:
        """Tell the profiles of an event from `timed`."""
        profiler.record(work, self.found.name, event, self.quirks.event_clock_mhz)

    def _enqueue(self, command: Command, work: Work) -> cl.Event:
        if not profiler.active:
            with self.guard.lock:
                return operator.call(*command(self.queue, None))
        events: list[cl.Event] = []
        with self.guard.lock:
            atomically(self.timed(command, events))
        self.report(work, events[0])
        return events[0]

    def enqueueing(self, kernel: cl.Kernel, items: int, group_size: int) -> Action:
        """The quickest action that enqueues `kernel`. If it can, it makes no event."""
        with self.guard.lock:
            queue = self.queue
        if not (self.quirks.costly_events and (function := _enqueue_function())):
            return cl.enqueue_nd_range_kernel, queue, kernel, (items,), (group_size,)
        handles = [ctypes.c_void_p.from_param(each.int_ptr) for each in (queue, kernel)]
        sizes = [ctypes.byref(ctypes.c_size_t(size)) for size in (items, group_size)]
        return function, *handles, 1, None, *sizes, 0, None, None

    def share_of_stretch(self, work: Work) -> float:
        """What one launch takes from `stretch_left`."""
        load = work.nbytes / _BYTES_PER_STRETCH + work.flops / _FLOPS_PER_STRETCH
        return 1 / _LAUNCHES_PER_STRETCH + load / self.compute_units

    def end_stretch(self) -> None:
        with self.guard.lock:
            self.stretch_left = 1.0
            self._stretch_ends.append(cl.enqueue_marker(self.queue))
            self.queue.flush()
        self._wait_for_oldest(self._stretch_ends, _STRETCHES_AHEAD)

    def write(
        self, buffer: Buffer, offset: int, source: NDArray[np.uint8], is_call: bool = True
    ) -> None:
        """The caller may change `source` as soon as this returns."""
        if source.nbytes > _MOST_QUEUED_BYTES:
            work = Work("upload", "", source.nbytes, 0, is_call)
            self._transfer(_write_buffer, buffer, offset, source, work)
        else:
            self.write_bytes(buffer, offset, source.tobytes(), is_call)

    def write_bytes(
        self, buffer: Buffer, offset: int, content: bytes, is_call: bool = True
    ) -> None:
        """Queue an upload, without waiting for the work ahead of it."""
        event = self._enqueue(
            lambda queue, after: (_write_buffer, queue, buffer, content, offset, after, False),
            Work("upload", "", len(content), 0, is_call),
        )
        self._queued_uploads.append(event)
        self._wait_for_oldest(self._queued_uploads, _MOST_QUEUED_UPLOADS)

    def read(
        self, buffer: Buffer, offset: int, target: NDArray[np.uint8], is_call: bool = True
    ) -> None:
        work = Work("download", "", target.nbytes, 0, is_call)
        self._transfer(_read_buffer, buffer, offset, target, work)

    @contextlib.contextmanager
    def mapped(self, buffer: Buffer, offset: int, nbytes: int) -> Iterator[NDArray[np.uint8]]:
        """The buffer's bytes, for a download."""
        region: list[Any] = []

        def map_region(queue: cl.CommandQueue, after: Any) -> cl.Event:
            where = (cl.map_flags.READ, offset, (nbytes,), np.uint8)
            region.extend(_map_buffer(queue, buffer, *where, wait_for=after))
            return region[1]

        self.finish()
        self._enqueue(lambda queue, after: (map_region, queue, after), Work("download", "", nbytes))
        try:
            yield region[0]
        finally:
            with self.guard.lock:
                region[0].base.release(self.queue)

    def _transfer(
        self, function: Any, buffer: Buffer, offset: int, host: NDArray[np.uint8], work: Work
    ) -> None:
        # On NVIDIA's driver a blocking transfer is quicker than a wait for its event. It keeps the
        # lock meanwhile, as that driver can crash when other threads use the queue.
        blocks = not self.quirks.works_in_finish
        event = self._enqueue(
            lambda queue, after: (function, queue, buffer, host, offset, after, blocks), work
        )
        if not blocks:
            self._wait_for(event)

    def finish(self) -> None:
        with self.guard.lock:
            queue = self.queue
        self.wait(queue.finish)

    def wait(self, block: Callable[[], Result]) -> Result:
        """Call a function that waits for the driver, while other threads go on if they can."""
        if not self._is_serial:
            return block()
        with self.guard.lock:
            return block()

    def _wait_for_oldest(self, events: deque[cl.Event], most: int) -> None:
        if len(events) > most:
            self._wait_for(events.popleft())

    def _wait_for(self, event: cl.Event) -> None:
        is_done = event.command_execution_status == cl.command_execution_status.COMPLETE
        if self.quirks.works_in_finish and not is_done:
            self.finish()
        self.wait(event.wait)
