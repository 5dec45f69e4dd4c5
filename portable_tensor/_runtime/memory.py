"""A device's pool of buffers."""

import functools
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.tools
from numpy.typing import NDArray

from .commands import Buffer, Commands

# As a float of any width this is a NaN.
_POISON = np.array([0xFF], np.uint8)


class Memory:
    def __init__(self, commands: Commands) -> None:
        self._commands, self._found, self._guard = commands, commands.found, commands.guard
        self._max_buffer_bytes = commands.found.handle.max_mem_alloc_size
        self._allocations = 0
        # The sweep sets this, or a recycled buffer could hand a broken kernel the right answer.
        self.poisons = False

    @functools.cached_property
    def _pool(self) -> pyopencl.tools.MemoryPool:
        # An immediate allocator reports a full device here, not at some later launch.
        return pyopencl.tools.MemoryPool(pyopencl.tools.ImmediateAllocator(self._commands.queue))

    def allocate(self, nbytes: int) -> Buffer:
        """A buffer that returns to the pool when dropped: safe, as the queue is in order."""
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
                cl.enqueue_fill_buffer(self._commands.queue, buffer, _POISON, 0, nbytes)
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
        return pyopencl.tools.ImmediateAllocator(self._commands.queue)(nbytes)

    def allocate_pinned(self, nbytes: int) -> NDArray[np.uint8]:
        """Host memory that the driver can transfer without staging it."""
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
        access: Any = cl.map_flags.READ | cl.map_flags.WRITE
        with self._guard.lock:
            buffer: Any = cl.Buffer(self._commands.context, flags, nbytes)
            mapped: Any = cl.enqueue_map_buffer(
                self._commands.queue, buffer, access, 0, (nbytes,), np.dtype(np.uint8)
            )
        return mapped[0]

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
            if buffer.context != self._commands.context:
                raise ValueError(
                    f"the buffer belongs to another OpenCL context than {self._found.name}'s: "
                    "create it in `device.queue.context`"
                )
            parent = buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
            offset: Any = 0 if parent is None else buffer.get_info(cl.mem_info.OFFSET)
            is_writeable = not buffer.flags & cl.mem_flags.READ_ONLY
            return buffer if parent is None else parent, offset, buffer.size, is_writeable
