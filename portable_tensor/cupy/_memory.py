"""CuPy's memory pools, which all stand for the current device's own, and pinned memory."""

from typing import Any, NoReturn

import numpy as np

from .._runtime import selection
from .._runtime.memory.host_memory import allocate_pinned

__all__ = ["MemoryPool", "PinnedMemoryPool", "alloc", "alloc_pinned_memory", "set_allocator"]


def alloc(size: int) -> NoReturn:
    raise NotImplementedError("OpenCL has no raw pointers to a device's memory: use `cupy.empty`")


class MemoryPool:
    """The pool of the current device."""

    malloc = staticmethod(alloc)

    def __init__(self, allocator: Any = None) -> None:
        set_allocator(allocator)

    def used_bytes(self) -> int:
        return selection.device().memory_stats()["active_bytes"]

    def free_bytes(self) -> int:
        return selection.device().memory_stats()["cached_bytes"]

    def total_bytes(self) -> int:
        return self.used_bytes() + self.free_bytes()

    def free_all_blocks(self, stream: Any = None) -> None:
        self.used_bytes()  # This launches recorded work, which may hold dropped arrays.
        selection.device().free_cached()

    def set_limit(self, size: int | None = None, fraction: float | None = None) -> None:
        """Limit the pool to `size` bytes, or to a fraction of the device's. 0 lifts the limit."""
        if (size is None) == (fraction is None) or not 0 <= (fraction or 0) <= 1:
            raise ValueError("set_limit needs either a size, or a fraction from 0 to 1")
        total = selection.device().memory_stats()["total_bytes"]
        selection.device().set_memory_limit(int(size or (fraction or 0) * total) or None)

    def get_limit(self) -> int:
        stats = selection.device().memory_stats()
        return 0 if stats["limit_bytes"] == stats["total_bytes"] else stats["limit_bytes"]


def set_allocator(allocator: Any = None) -> None:
    """Accept one of CuPy's own allocators. Arrays always come from the device's pool."""
    if allocator not in (None, alloc):
        raise NotImplementedError("another library's allocator cannot give OpenCL buffers")


def alloc_pinned_memory(size: int) -> np.ndarray:
    """Bytes on the host that the current device transfers without a copy in between."""
    return allocate_pinned(selection.device().commands, size) if size else np.empty(0, np.uint8)


class PinnedMemoryPool:
    """Pinned memory goes back to the driver when it is dropped, so this pool is always empty."""

    malloc = staticmethod(alloc_pinned_memory)

    def n_free_blocks(self) -> int:
        return 0

    def free_all_blocks(self) -> None:
        pass
