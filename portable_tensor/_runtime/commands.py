"""A device's context and queue: enqueueing, waiting, and transfers to and from the host."""

import contextlib
import ctypes
import functools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray
from pyopencl import _cl

from . import profiler
from .devices.discovery import Found
from .devices.settings import Settings
from .forking import DriverGuard
from .profiler import Work

Buffer: TypeAlias = Any  # a pyopencl Buffer or PooledBuffer; None where there are no bytes
# Enqueues one command on a queue, behind a list of events.
Command: TypeAlias = Callable[[cl.CommandQueue, list[cl.Event] | None], cl.Event]


# The host runs at most this many stretches of launches ahead of the device. That bounds the
# driver's memory for commands, and the wait after Ctrl-C.
_STRETCHES_AHEAD = 4
_LAUNCHES_PER_STRETCH = 1024
# About a quarter of a second of one compute unit.
_BYTES_PER_STRETCH, _FLOPS_PER_STRETCH = 2**30, 2**33
# A small upload is queued from a copy, and does not wait for the work ahead of it.
_MOST_QUEUED_BYTES, _MOST_QUEUED_UPLOADS = 2**16, 64

# `cl.enqueue_copy` takes longer to choose between these than a small transfer takes.
_write_buffer: Any = _cl._enqueue_write_buffer
_read_buffer: Any = _cl._enqueue_read_buffer
_map_buffer: Any = cl.enqueue_map_buffer


@functools.cache
def _enqueue_function() -> Any:
    """OpenCL's own function, from the loader that pyopencl uses. Windows does not show it."""
    return getattr(ctypes.PyDLL(_cl.__file__), "clEnqueueNDRangeKernel", None)


class Commands:
    def __init__(self, found: Found, settings: Settings) -> None:
        self.found, self.settings, self.quirks = found, settings, settings.quirks
        self.guard = DriverGuard()
        self.stretch_left = 1.0
        self.launches = 0
        units = found.handle.max_compute_units // self.quirks.parts_per_unit
        self.compute_units = max(units, self.quirks.least_units)
        self._stretch_ends: deque[cl.Event] = deque()
        self._queued_uploads: deque[cl.Event] = deque()  # each keeps its source alive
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

    def enqueue(self, command: Command, work: Work) -> cl.Event:
        """Run `command` in the queue's order, and tell the profiles. Hold the guard's lock."""
        if not profiler.active:
            return command(self.queue, None)
        if not self.quirks.slow_profiling:
            event = command(self.queue, None)
        else:
            # A detour, tied in at both ends, since users may put their own work on the queue.
            earlier = cl.enqueue_marker(self.queue)
            self.queue.flush()
            event = command(self._timed_queue, [earlier])
            self._timed_queue.flush()
            cl.enqueue_barrier(self.queue, wait_for=[event])
        profiler.record(work, self.found.name, event, self.quirks.event_clock_mhz)
        return event

    def launcher(self, kernel: cl.Kernel, items: int, group_size: int) -> Callable[[], int] | None:
        """Enqueues `kernel` without an event, which pyopencl cannot, and gives OpenCL's status."""
        if not (self.quirks.costly_events and (function := _enqueue_function())):
            return None
        with self.guard.lock:
            handles = [ctypes.c_void_p.from_param(each.int_ptr) for each in (self.queue, kernel)]
        sizes = [ctypes.byref(ctypes.c_size_t(size)) for size in (items, group_size)]
        return functools.partial(function, *handles, 1, None, *sizes, 0, None, None)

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
        work = Work("upload", "", source.nbytes, 0, is_call)
        if source.nbytes > _MOST_QUEUED_BYTES:
            self._transfer(_write_buffer, buffer, offset, source, work)
            return
        copy = source.tobytes()
        with self.guard.lock:
            event = self.enqueue(
                lambda queue, after: _write_buffer(queue, buffer, copy, offset, after, False), work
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
        with self.guard.lock:
            self.enqueue(map_region, Work("download", "", nbytes))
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
        with self.guard.lock:
            event = self.enqueue(
                lambda queue, after: function(queue, buffer, host, offset, after, blocks), work
            )
        if not blocks:
            self._wait_for(event)

    def finish(self) -> None:
        with self.guard.lock:
            queue = self.queue
        self.wait(queue.finish)

    def wait(self, block: Callable[[], object]) -> None:
        """Call a function that waits for the device, while other threads go on if they can."""
        if self._is_serial:
            with self.guard.lock:
                block()
        else:
            block()

    def _wait_for_oldest(self, events: deque[cl.Event], most: int) -> None:
        with self.guard.lock:
            if len(events) <= most:
                return
            oldest = events.popleft()
        self._wait_for(oldest)

    def _wait_for(self, event: cl.Event) -> None:
        is_done = event.command_execution_status == cl.command_execution_status.COMPLETE
        if self.quirks.works_in_finish and not is_done:
            self.finish()
        self.wait(event.wait)
