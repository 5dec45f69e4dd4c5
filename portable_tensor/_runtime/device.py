"""One opened OpenCL device: its context, queue, memory and kernels.

A `Device` is made from what discovery found, and holds the parts that the other layers use. The
context is opened only at its first use, so listing devices takes none of their memory.
"""

from __future__ import annotations

import contextlib

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike

from .._core import DType, dtypes
from .._core.thread_variable import ThreadVariable
from . import recording
from .commands import Commands
from .deferred import Deferred
from .devices import config
from .devices.discovery import Found
from .devices.settings import Limits
from .memory.pool import Memory
from .programs.compiler import Compiler

# The devices of the enclosing `with` blocks, innermost last.
entered_devices: ThreadVariable[tuple[Device, ...]] = ThreadVariable("devices", ())


class Device:
    """A place where tensors live and kernels run. Get one from `pt.device` or `pt.devices`.

    `with device:` makes it the current device for this thread or task.
    """

    def __init__(self, found: Found) -> None:
        # These attributes are the interface that the other layers use. Users do not see them.
        handle = found.handle
        self.found = found
        reported = Limits(
            "cl_khr_fp64" in handle.extensions.split(),
            min(handle.max_work_group_size, handle.max_work_item_sizes[0]),
            handle.local_mem_size,
            bool(handle.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT),
        )
        self.settings = config.load().settings(found, reported)
        self.max_argument_bytes = handle.max_parameter_size
        self.commands = Commands(found, self.settings)
        self.compute_units = self.commands.compute_units
        self.memory = Memory(self.commands, self.settings.transfer)
        self.compiler = Compiler(self.commands)
        self.deferred = Deferred()

    def __dir__(self) -> list[str]:
        return dir(type(self))

    @property
    def name(self) -> str:
        """The device's name, as its driver gives it."""
        return self.found.name

    @property
    def platform(self) -> str:
        """The name of the OpenCL platform that offers the device."""
        return self.found.platform

    @property
    def kind(self) -> str:
        """One of "gpu", "integrated", "accelerator", "cpu" and "simulator"."""
        return self.found.kind

    @property
    def queue(self) -> cl.CommandQueue:
        """The in-order pyopencl queue that all work on this device goes through."""
        recording.invalidate("it uses the device's queue")
        self.deferred.flush()
        with self.commands.guard.lock:
            return self.commands.queue

    def supports(self, dtype: DTypeLike) -> bool:
        """Whether tensors on this device can have `dtype`. All devices hold the same dtypes."""
        try:
            dtypes.normalise(dtype)
        except TypeError:
            return False
        return True

    def synchronize(self) -> None:
        """Wait until all work queued on this device is done."""
        self.deferred.flush()
        self.commands.finish()

    def memory_stats(self) -> dict[str, int]:
        """Bytes that tensors use (`active_bytes`), that the pool keeps for reuse (`cached_bytes`),
        that the two may reach together (`limit_bytes`), that the device has (`total_bytes`) and
        that one tensor can take (`max_buffer_bytes`), and the count of buffers handed out so far
        (`allocations`).
        """
        with contextlib.suppress(MemoryError):  # The figures help most when the device is full.
            self.deferred.flush()
        return self.memory.stats()

    def set_memory_limit(self, nbytes: int | None) -> None:
        """Limit the bytes that this process's tensors and cached buffers take on the device.

        An allocation that would pass the limit empties the pool, and raises MemoryError if that
        is not enough. Existing tensors stay. None lifts the limit to the device's whole memory.
        The variable PORTABLE_TENSOR_MEMORY_LIMIT sets the limit that each device starts with.
        """
        self.memory.set_limit(nbytes)

    def free_cached(self) -> None:
        """Return the pool's unused buffers to the driver."""
        self.memory.free_cached()

    def widened(self, dtype: DType) -> DType:
        """A float or complex `dtype`, in double precision if the hardware has that.

        It is for intermediate values, where more digits are welcome but not worth emulating.
        """
        is_native = self.settings.limits.float64
        return np.result_type(dtype, dtypes.float64 if is_native else dtypes.float32)

    def __enter__(self) -> Device:
        entered_devices.set((*entered_devices.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        entered_devices.set(entered_devices.get()[:-1])

    def __repr__(self) -> str:
        return f"<Device {self.name!r} ({self.kind}, {self.platform})>"
