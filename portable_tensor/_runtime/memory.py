"""A device's queue, its pool of buffers, and transfers to and from the host."""

import functools
from typing import Any, TypeAlias

import numpy as np
import pyopencl as cl
import pyopencl.tools
from numpy.typing import NDArray

from . import profiler
from .discovery import Found
from .forking import DriverGuard

Buffer: TypeAlias = Any  # a pyopencl Buffer or PooledBuffer; None where there are no bytes

# As a float of any width this is a NaN.
_POISON = np.uint8(0xFF)


class Memory:
    def __init__(self, found: Found, guard: DriverGuard) -> None:
        self._found = found
        self._guard = guard
        self._max_buffer_bytes = found.handle.max_mem_alloc_size
        self._allocations = 0
        # The sweep sets this, or a recycled buffer could hand a broken kernel the right answer.
        self.poisons = False

    @functools.cached_property
    def context(self) -> cl.Context:
        """Opened on first use: a context on a GPU takes time and memory."""
        return cl.Context([self._found.handle])

    @functools.cached_property
    def queue(self) -> cl.CommandQueue:
        return cl.CommandQueue(
            self.context, properties=cl.command_queue_properties.PROFILING_ENABLE
        )

    @functools.cached_property
    def _pool(self) -> pyopencl.tools.MemoryPool:
        # An immediate allocator reports a full device here, not at some later launch.
        return pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(self.queue))

    def allocate(self, nbytes: int) -> Buffer:
        """A buffer that returns to the pool when it is dropped. The in-order queue makes that safe."""
        if not nbytes:
            return None
        with self._guard.lock:
            try:
                large = 2 * nbytes > self._max_buffer_bytes
                buffer = self._allocate_large(nbytes) if large else self._pool.allocate(nbytes)
            except cl.MemoryError as error:
                raise MemoryError(
                    f"{self._found.name} has no room for {nbytes:,} more bytes: tensors hold "
                    f"{self._pool.active_bytes:,} of its {self._found.handle.global_mem_size:,}"
                ) from error
            self._allocations += 1
            if self.poisons:
                cl.enqueue_fill_buffer(self.queue, buffer, _POISON, 0, nbytes)
        return buffer

    def _allocate_large(self, nbytes: int) -> Buffer:
        # Some drivers create a buffer beyond their limit, and fail only when it is used.
        if nbytes > self._max_buffer_bytes:
            raise MemoryError(
                f"cannot allocate {nbytes:,} bytes: the largest buffer on {self._found.name} "
                f"is {self._max_buffer_bytes:,} bytes"
            )
        if self._pool.alloc_size(self._pool.bin_number(nbytes)) <= self._max_buffer_bytes:
            return self._pool.allocate(nbytes)
        self._pool.free_held()  # the pool would round this size up past the limit
        return pyopencl.tools.ImmediateAllocator(self.queue)(nbytes)

    def write(self, buffer: Buffer, offset: int, source: NDArray[np.uint8]) -> None:
        with self._guard.lock:
            event = cl.enqueue_copy(
                self.queue, buffer, source, dst_offset=offset, is_blocking=False
            )
        self._wait(event)
        profiler.record(profiler.Work("upload", "", source.nbytes), self._found.name, event)

    def read(self, buffer: Buffer, offset: int, target: NDArray[np.uint8]) -> None:
        with self._guard.lock:
            event = cl.enqueue_copy(
                self.queue, target, buffer, src_offset=offset, is_blocking=False
            )
        self._wait(event)
        profiler.record(profiler.Work("download", "", target.nbytes), self._found.name, event)

    def finish(self) -> None:
        with self._guard.lock:
            event = cl.enqueue_marker(self.queue)
        self._wait(event)

    def _wait(self, event: cl.Event) -> None:
        if self._found.kind == "simulator":  # it runs the queue on whichever thread waits
            with self._guard.lock:
                event.wait()
        else:
            event.wait()

    def stats(self) -> dict[str, int]:
        with self._guard.lock:
            return {
                "active_bytes": self._pool.active_bytes,
                "cached_bytes": self._held_bytes(),
                "total_bytes": self._found.handle.global_mem_size,
                "max_buffer_bytes": self._max_buffer_bytes,
                "allocations": self._allocations,
            }

    def _held_bytes(self) -> int:
        return self._pool.managed_bytes - self._pool.active_bytes if self._pool.held_blocks else 0

    def free_cached(self) -> None:
        with self._guard.lock:
            self._pool.free_held()

    def adopt(self, buffer: Any) -> tuple[Buffer, int, int, bool]:
        """A caller's buffer as (whole buffer, offset, size, is writeable).

        A sub-buffer is traced to its parent, so that overlaps can be seen.
        """
        if not isinstance(buffer, cl.MemoryObjectHolder):
            raise TypeError(f"expected a pyopencl.Buffer, not {type(buffer).__name__}")
        with self._guard.lock:
            if buffer.context != self.context:
                raise ValueError(
                    f"the buffer belongs to another OpenCL context than {self._found.name}'s: "
                    "create it in `device.queue.context`"
                )
            parent = buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
            offset = 0 if parent is None else buffer.get_info(cl.mem_info.OFFSET)
            is_writeable = not buffer.flags & cl.mem_flags.READ_ONLY
            return buffer if parent is None else parent, offset, buffer.size, is_writeable
