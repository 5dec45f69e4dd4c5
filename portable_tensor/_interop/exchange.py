"""Passes tensors to and from other libraries, through DLPack and as pyopencl arrays."""

from __future__ import annotations

import ctypes
import enum
from typing import Any

import numpy as np

from .._core.host_arrays import require_plain
from .._core.options import current_options
from .._numpy.arrays.creation import asarray
from .._numpy.base.tensor import Tensor
from .._runtime import selection, sharing
from .._runtime.devices.discovery import discover
from .._runtime.selection import DeviceSpec

# In a DLManagedTensorVersioned, the flags follow a version of 8 bytes and two pointers.
_FLAGS_OFFSET, _IS_COPIED = 8 + 2 * ctypes.sizeof(ctypes.c_void_p), 2
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLDeviceType(enum.IntEnum):
    CPU = 1
    OPENCL = 4


def dlpack_device(x: Tensor) -> tuple[DLDeviceType, int]:
    return DLDeviceType.OPENCL, discover()[0].index(x.device.found)


def to_dlpack(x: Tensor, stream: Any, max_version: Any, dl_device: Any, copy: bool | None) -> Any:
    """The capsule of a host copy: no consumer reads an OpenCL one, and PyTorch asks for none."""
    if stream is not None:
        raise ValueError(f"each device has one queue, so `stream` must be None, not {stream!r}")
    if x.dtype.names:
        raise BufferError(f"DLPack cannot describe the structured dtype {x.dtype}")
    if copy is False:
        raise BufferError(
            "a tensor goes through DLPack as a copy on the host, but copy=False: "
            "`x.to_pyopencl()` shares its memory"
        )
    if dl_device is not None and tuple(dl_device) != (DLDeviceType.CPU, 0):
        raise BufferError(f"DLPack can take a tensor to the host, (1, 0), not to {dl_device}")
    if dl_device is None and not current_options().implicit_download:
        raise BufferError(
            "this would copy a tensor to the host, which implicit_download=False forbids: "
            'ask for device="cpu", or call `x.numpy()`, where that is meant'
        )
    capsule = x.numpy().__dlpack__(max_version=max_version)
    if max_version is not None and max_version[0] >= 1:  # NumPy would set it only by copying again
        managed = _capsule_pointer(capsule, b"dltensor_versioned")
        ctypes.c_uint64.from_address(managed + _FLAGS_OFFSET).value |= _IS_COPIED
    return capsule


def from_dlpack(x: Any, /, *, device: DeviceSpec = None, copy: bool | None = None) -> Tensor:
    """Return a tensor with the values of any array that has `__dlpack__`.

    A tensor shares its memory, unless `device` is another or `copy` is True. Other libraries'
    arrays are copied, through the host. With `copy=False`, needing a copy raises BufferError.
    """
    if isinstance(x, Tensor):
        if copy is False and device is not None and selection.device(device) is not x.device:
            raise BufferError("another device needs a copy, but copy=False")
        return asarray(x.view(), device=device, copy=copy)
    require_plain(x)
    is_on_host = x.__dlpack_device__()[0] == DLDeviceType.CPU
    if copy is False:
        raise BufferError(f"a {type(x).__name__} must be copied to the device, but copy=False")
    # Producers from before DLPack 1.0 refuse to be told a device.
    return asarray(np.from_dlpack(x, device=None if is_on_host else "cpu"), device=device)


def to_pyopencl(x: Tensor, queue: Any) -> Any:
    return sharing.lend(x.device, x.export_buffer() if x.size else None, x.offset, x.layout, queue)
