"""A device's context and queue: enqueueing, waiting, and transfers to and from the host."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from .._core.tracing import current_trace
from . import profiler
from .discovery import Found
from .forking import DriverGuard
from .profiler import Work
from .settings import Quirks

Buffer: TypeAlias = Any  # a pyopencl Buffer or PooledBuffer; None where there are no bytes
# Enqueues one command on a queue, behind a list of events.
Command: TypeAlias = Callable[[cl.CommandQueue, list[cl.Event] | None], cl.Event]


class Commands:
    def __init__(self, found: Found, quirks: Quirks) -> None:
        self.found, self.quirks = found, quirks
        self.guard = DriverGuard()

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
        listeners = list(profiler.active)
        wants_time = any(isinstance(listener, profiler.Profile) for listener in listeners)
        if not (wants_time and self.quirks.slow_profiling):
            event = command(self.queue, None)
        else:
            # A detour, tied in at both ends, since users may put their own work on the queue.
            earlier = cl.enqueue_marker(self.queue)
            self.queue.flush()
            event = command(self._timed_queue, [earlier])
            self._timed_queue.flush()
            cl.enqueue_barrier(self.queue, wait_for=[event])
        profiler.record(listeners, work, self.found.name, event)
        return event

    def write(self, buffer: Buffer, offset: int, source: NDArray[np.uint8]) -> None:
        if trace := current_trace():
            trace.before_write(buffer)
        self._transfer(Work("upload", "", source.nbytes), buffer, source, dst_offset=offset)

    def read(self, buffer: Buffer, offset: int, target: NDArray[np.uint8]) -> None:
        self._transfer(Work("download", "", target.nbytes), target, buffer, src_offset=offset)

    def _transfer(self, work: Work, target: Any, source: Any, **offset: Any) -> None:
        def copy(queue: cl.CommandQueue, after: list[cl.Event] | None) -> cl.Event:
            return cl.enqueue_copy(
                queue, target, source, wait_for=after, is_blocking=False, **offset
            )

        self._wait_for(lambda: self.enqueue(copy, work).wait)

    def finish(self) -> None:
        self._wait_for(lambda: self.queue.finish)

    def _wait_for(self, start: Callable[[], Callable[[], None]]) -> None:
        """`start` runs under the lock, and gives the function that waits."""
        with self.guard.lock:
            wait = start()
            if self.found.kind == "simulator":  # it runs the queue on whichever thread waits
                return wait()
        return wait()
