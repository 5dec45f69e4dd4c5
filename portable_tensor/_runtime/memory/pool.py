"""A device's pool of buffers, and the limit on it.

`allocate` takes a size and gives a buffer, which returns to the pool when it is dropped. The
buffers in use and those that wait for reuse together never pass the limit.
"""

import contextlib
import functools
import gc
import math
import operator
import os
import re
import weakref
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.tools

from ..._core.errors import ConfigError
from ..._core.loops import round_up
from .. import recording
from ..commands import Buffer, Commands
from ..debug import log
from ..deferred import Deferred
from ..devices.settings import TransferSettings
from .host_memory import SHARED_MULTIPLE, SharedBuffer, use_huge_pages
from .staging import Staging

# As a float of any width this is a NaN.
_POISON = np.array([0xFF], np.uint8)
# NVIDIA's driver hangs or faults on a fill that reaches past 2^31 bytes.
_MOST_FILLED = 2**30
# A request is rounded up to this many leading bits, so that nearby sizes share buffers.
_SIZE_BITS = 5
# pyopencl's pools round too. With this many bits, they add at most 2^-24 of the size.
_POOL_BITS = 24
_SPARE_BYTES = 2**22

_LIMIT_VARIABLE = "PORTABLE_TENSOR_MEMORY_LIMIT"
_UNITS = {"": 1, "b": 1} | {
    prefix + ending: base**power
    for power, prefix in enumerate("kmgt", 1)
    for ending, base in (("b", 1000), ("ib", 1024))
}


def _limit_from_environment() -> int | None:
    if not (text := os.environ.get(_LIMIT_VARIABLE, "").strip()):
        return None
    parts = re.fullmatch(r"(\d{1,20}(?:\.\d+)?) *([a-z]*)", text.lower())
    if not parts or parts[2] not in _UNITS:
        raise ConfigError(
            f"{_LIMIT_VARIABLE} must be a size such as 1000000, 500MB or 1.5GiB, not {text!r}"
        )
    return int(float(parts[1]) * _UNITS[parts[2]])


@functools.lru_cache(maxsize=1024)
def _rounded(nbytes: int) -> int:
    dropped = max(int(nbytes).bit_length() - _SIZE_BITS, 0)
    return -(-nbytes >> dropped) << dropped


class _Unpooled(cl.Buffer):
    """A buffer that rounding would take past a limit. Unlike its base, it can be held weakly."""


class Memory:
    def __init__(self, commands: Commands, transfers: TransferSettings) -> None:
        self.staging = Staging(commands, transfers)
        self._maps_buffers = transfers.maps_buffers
        self._commands, self._found, self._guard = commands, commands.found, commands.guard
        self._total_bytes = commands.found.handle.global_mem_size
        self._max_buffer_bytes = commands.found.handle.max_mem_alloc_size
        self._largest_pooled = self._max_buffer_bytes - (self._max_buffer_bytes >> _POOL_BITS)
        # Any other kind of device takes its memory from the host's.
        self._most_cached = self._total_bytes // (4 if self._found.kind == "gpu" else 8)
        # Each size has a pool, so a miss is known beforehand. The last to grow comes last.
        self._pools: dict[int, pyopencl.tools.MemoryPool] = {}
        self._unpooled = weakref.WeakValueDictionary[int, cl.Buffer]()
        self._allocations = 0
        self.unchecked_bytes = 0  # These were allocated since the last check for dropped tensors.
        self.deferred = Deferred()  # It may hold memory that no tensor needs.
        self._take_limit(_limit_from_environment())
        # The sweep sets this, or a recycled buffer could hand a broken kernel the right answer.
        self.poisons = False

    @functools.cached_property
    def _allocator(self) -> pyopencl.tools.ImmediateAllocator:
        """It reports a full device at once, not at some later launch."""
        return pyopencl.tools.ImmediateAllocator(self._commands.queue)

    def allocate(self, nbytes: int) -> Buffer:
        """A buffer that returns to the pool when dropped: safe, as the queue is in order."""
        if not nbytes:
            return None
        size = _rounded(nbytes)
        with self._guard.lock:
            pool = self._pools.get(size)
            buffer = pool.allocate(size) if pool and pool.held_blocks else self._grow(nbytes)
            self._allocations += 1
            if recording.active:
                recording.note_allocation(self, buffer, nbytes)
            if self.poisons:
                self._poison(buffer, nbytes)
        return buffer

    def _poison(self, buffer: Buffer, nbytes: int) -> None:
        queue = self._commands.queue
        cl.enqueue_fill_buffer(queue, buffer, _POISON, 0, min(nbytes, _MOST_FILLED))
        if nbytes > _MOST_FILLED:
            piece = _POISON.repeat(_MOST_FILLED // 64)
            for start in range(_MOST_FILLED, nbytes, piece.size):
                cl.enqueue_copy(queue, buffer, piece[: nbytes - start], dst_offset=start)

    def _make_room(self, nbytes: int) -> int:
        """The size of the new buffer to take for `nbytes`, once the limits allow it."""
        # Some drivers create a buffer beyond their limit, and fail only when it is used.
        if nbytes > self._max_buffer_bytes:
            raise self.refusal(nbytes)
        active, cached = self._usage()
        size = _rounded(nbytes)
        if size > self._largest_pooled or active + size > self._limit:
            size = nbytes
        if active + size > self._limit:
            self._reclaim()
            if self._usage()[0] + size > self._limit:
                raise self.refusal(nbytes)
        elif active + cached + size > self._limit:
            self.free_cached()
        elif cached > self._most_cached:
            self._release(cached - self._most_cached // 2)
        return size

    def _grow(self, nbytes: int) -> Buffer:
        size = self._make_room(nbytes)
        try:
            return self._from_driver(size)
        except (cl.MemoryError, MemoryError):
            self._reclaim()
        try:
            return self._from_driver(size)
        except (cl.MemoryError, MemoryError) as error:
            raise self.refusal(nbytes) from error

    def _from_driver(self, size: int) -> Buffer:
        if size > self._largest_pooled or size != _rounded(size):
            buffer: Buffer = _Unpooled(self._commands.context, cl.mem_flags.READ_WRITE, size)
            undefined = cl.mem_migration_flags.CONTENT_UNDEFINED
            cl.enqueue_migrate_mem_objects(self._commands.queue, [buffer], undefined)
            self._unpooled[id(buffer)] = buffer
        else:
            pool = self._pools.get(size) or pyopencl.tools.MemoryPool(self._allocator, _POOL_BITS)
            buffer = pool.allocate(size)
            self._pools.pop(size, None)
            self._pools[size] = pool
        if self._maps_buffers:
            use_huge_pages(self._commands, buffer, size)
        return buffer

    def refusal(self, nbytes: int) -> MemoryError:
        if nbytes > self._max_buffer_bytes:
            return MemoryError(
                f"cannot allocate {nbytes:,} bytes: the largest buffer on {self._found.name} "
                f"is {self._max_buffer_bytes:,} bytes"
            )
        room = f"its {self._total_bytes:,} bytes"
        if self._limit != self._total_bytes:
            room = f"a memory limit of {self._limit:,} bytes"
        return MemoryError(
            f"{self._found.name} has no room for {nbytes:,} more bytes: tensors hold "
            f"{self._usage()[0]:,} of {room}"
        )

    def _usage(self) -> tuple[int, int]:
        """The bytes in tensors, and in buffers that wait for reuse."""
        unpooled = [reference() for reference in self._unpooled.valuerefs()]
        active, cached = sum(buffer.size for buffer in unpooled if buffer is not None), 0
        for size, pool in list(self._pools.items()):
            active += size * pool.active_blocks
            cached += size * pool.held_blocks
        return active, cached

    def _reclaim(self) -> None:
        gc.collect()  # Tensors may be waiting in reference cycles.
        with contextlib.suppress(MemoryError):
            self.deferred.release_memory(True)
        self.free_cached()

    def _release(self, nbytes: float) -> None:
        """Give at least `nbytes` back to the driver, or all that is cached."""
        released = 0
        for size, pool in list(self._pools.items()):
            if released < nbytes:
                released += size * pool.held_blocks
                pool.free_held()
            if not pool.managed_bytes:
                self._pools.pop(size, None)
        self._commands.finish()  # A driver keeps a buffer until the work queued on it is done.
        if released:
            log.info("trimmed the pool of %s by %d bytes", self._found.name, released)

    def free_cached(self) -> None:
        with self._guard.lock:
            if self._allocations:  # Otherwise the device may not even be open.
                self._release(math.inf)

    def _take_limit(self, nbytes: int | None) -> None:
        self._limit = self._total_bytes if nbytes is None else nbytes
        self.most_bytes = min(self._limit, self._max_buffer_bytes)  # One tensor can take this.
        # Deferred work may keep dropped tensors alive, up to `most_pinned` bytes. It is checked
        # for them whenever a further `spare_bytes` have been allocated.
        self.most_pinned = self._limit // 16
        self.spare_bytes = min(_SPARE_BYTES, self.most_pinned)

    def set_limit(self, nbytes: int | None) -> None:
        if nbytes is not None:
            if isinstance(nbytes, bool) or not hasattr(nbytes, "__index__"):
                raise TypeError(
                    f"a memory limit is a whole number of bytes or None, not {nbytes!r}"
                )
            if (nbytes := operator.index(nbytes)) < 0:
                raise ValueError(f"a memory limit cannot be negative: {nbytes}")
        with self._guard.lock:
            self._take_limit(nbytes)
            if sum(self._usage()) > self._limit:
                self.free_cached()

    def stats(self) -> dict[str, int]:
        with self._guard.lock:
            active, cached = self._usage()
            return {
                "active_bytes": active,
                "cached_bytes": cached,
                "limit_bytes": self._limit,
                "total_bytes": self._total_bytes,
                "max_buffer_bytes": self._max_buffer_bytes,
                "allocations": self._allocations,
            }

    def allocate_shared(self, nbytes: int) -> SharedBuffer:
        nbytes = round_up(nbytes, SHARED_MULTIPLE)
        is_in_place = self._maps_buffers and self._found.kind == "cpu"
        with self._guard.lock:
            self._make_room(nbytes)
            shared = SharedBuffer(self._commands, nbytes, may_be_copied=not is_in_place)
            self._unpooled[id(shared)] = shared
            self._allocations += 1
        return shared

    def read_only(self, content: bytes) -> Buffer:
        """A small table. Like a kernel's code, it is outside the pool and the memory limit."""
        flags = cl.mem_flags.READ_ONLY | cl.mem_flags.COPY_HOST_PTR
        with self._guard.lock:
            return cl.Buffer(self._commands.context, flags, hostbuf=content)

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
