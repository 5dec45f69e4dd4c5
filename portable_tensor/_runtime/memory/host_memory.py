"""Host memory that a driver knows of: pinned for transfers, or shared with the device.

These functions take a device's `Commands` and a size, and give a NumPy array or a buffer over one.
Shared memory is freed only after the device has finished all work on it.
"""

import contextlib
import ctypes
import mmap
import sys
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from ..._core.errors import DeviceError
from .. import recording
from ..commands import Buffer, Commands
from ..debug import log

_BYTE = np.dtype(np.uint8)
_LEAST_BYTES_IN_HUGE_PAGES = 2**22
# Drivers share only memory that starts on a page, and Intel's only whole lines of its cache.
SHARED_MULTIPLE = 64


def allocate_pinned(commands: Commands, nbytes: int) -> NDArray[np.uint8]:
    """Memory that a discrete GPU can read and write by itself."""
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
    access: Any = cl.map_flags.READ | cl.map_flags.WRITE
    try:
        with commands.guard.lock:
            buffer: Any = cl.Buffer(commands.context, flags, nbytes)
            mapped: Any = cl.enqueue_map_buffer(commands.queue, buffer, access, 0, (nbytes,), _BYTE)
    except cl.Error as error:  # Systems limit what may be pinned, and plain memory is only slower.
        log.warning("could not pin %d bytes for %s: %s", nbytes, commands.found.name, str(error))
        return np.empty(nbytes, _BYTE)
    return mapped[0]


def use_huge_pages(commands: Commands, buffer: Buffer, nbytes: int) -> None:
    """For a new buffer in the host's memory, as NumPy does: its first write takes fewer faults."""
    if sys.platform == "linux" and nbytes >= _LEAST_BYTES_IN_HUGE_PAGES:
        access: Any = cl.map_flags.READ
        mapped: Any = cl.enqueue_map_buffer(
            commands.queue, buffer, access, 0, (nbytes,), _BYTE, is_blocking=False
        )[0]
        pages = mapped[-mapped.ctypes.data % mmap.PAGESIZE :]
        start, size = ctypes.c_void_p(pages.ctypes.data), ctypes.c_size_t(pages.size)
        ctypes.CDLL(None).madvise(start, size, mmap.MADV_HUGEPAGE)
        mapped.base.release(commands.queue)


def is_pinned(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, cl.MemoryMap)


class SharedBuffer(cl.Buffer):
    """A buffer over the bytes of `host`, which start as zeros.

    OpenCL lets a driver work on a copy. Mapping brings `host` up to date, and a write from `host`
    itself the copy. Where the device shares the host's memory, neither moves anything.
    """

    def __init__(self, commands: Commands, nbytes: int, may_be_copied: bool) -> None:
        self._commands, self._may_be_copied = commands, may_be_copied
        padded = np.zeros(nbytes + mmap.PAGESIZE, _BYTE)
        self.host: NDArray[np.uint8] = padded[-padded.ctypes.data % mmap.PAGESIZE :][:nbytes]
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
        super().__init__(commands.context, flags, hostbuf=self.host)

    def wait_for_device(self) -> None:
        """Afterwards the host can write without changing what earlier operations read."""
        recording.invalidate("it uses the host's side of a Mirror")
        self._commands.finish()

    def hand_to_host(self) -> None:
        self.wait_for_device()
        with self._commands.guard.lock:
            queue, access = self._commands.queue, cl.map_flags.READ
            mapped: Any = cl.enqueue_map_buffer(queue, self, access, 0, self.host.shape, _BYTE)
            mapped[0].base.release(queue).wait()

    def hand_to_device(self) -> None:
        self.wait_for_device()
        if self._may_be_copied:  # Otherwise it only costs time, as a runtime may visit each page.
            with self._commands.guard.lock:
                cl.enqueue_copy(self._commands.queue, self, self.host)

    def __del__(self) -> None:
        """The driver keeps a buffer for queued work, but cannot keep the memory under it."""
        commands = self._commands
        vars(self).clear()  # This ends any loan to another queue, which ours then waits for.
        with contextlib.suppress(DeviceError):  # A forked child has no queue.
            commands.finish()
