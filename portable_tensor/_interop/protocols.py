"""The special methods through which other libraries use a tensor, and DLPack both ways."""

import ctypes
import enum
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import current_options
from .._core.host_arrays import require_plain
from .._numpy.arrays.creation import asarray
from .._numpy.base.tensor import Tensor, adds_to_tensor
from .._runtime import selection, sharing
from .._runtime.devices.discovery import discover
from .._runtime.selection import DeviceSpec
from . import numpy_functions, numpy_ufuncs, pickles

# In a DLManagedTensorVersioned, the flags follow a version of 8 bytes and two pointers.
_FLAGS_OFFSET, _IS_COPIED = 8 + 2 * ctypes.sizeof(ctypes.c_void_p), 2
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DLDeviceType(enum.IntEnum):
    CPU = 1
    OPENCL = 4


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


@adds_to_tensor
class Protocols:
    __slots__: tuple[str, ...] = ()

    # Above NumPy's 0 and below Dask's 11. Dask picks the type of a mixed result by it.
    __array_priority__ = 10.0

    def __array_ufunc__(
        self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any
    ) -> Any:
        """Keeps `np.exp(x)`, `np.add.reduce(x)` and `array + x` on the device."""
        if not keywords:
            return numpy_ufuncs.call(ufunc, method, inputs, keywords)
        with self.device:  # this tensor may be only the output
            return numpy_ufuncs.call(ufunc, method, inputs, keywords)

    def __array_function__(
        self: Any,
        function: Callable[..., Any],
        types: Collection[type],
        arguments: Sequence[Any],
        keywords: Mapping[str, Any],
    ) -> Any:
        """Keeps `np.sum(x)` and `np.linalg.solve(a, b)` on the device."""
        if not all(issubclass(kind, Tensor | np.ndarray) for kind in types):
            return NotImplemented
        with self.device:  # for `np.zeros(3, like=x)`
            return numpy_functions.call(function, arguments, keywords)

    def to_numpy(self: Any) -> NDArray[Any]:
        """Return `np.asarray(x)`. Matplotlib would otherwise take a matrix for a list of rows."""
        return np.asarray(self)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return pickles.reduce(self)

    def __dlpack__(
        self: Any,
        /,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Return a DLPack capsule of a copy on the host. `copy=False` raises BufferError."""
        # No consumer reads an OpenCL capsule, and PyTorch asks for none.
        if stream is not None:
            raise ValueError(f"each device has one queue, so `stream` must be None, not {stream!r}")
        if self.dtype.names:
            raise BufferError(f"DLPack cannot describe the structured dtype {self.dtype}")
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
        capsule = self.numpy().__dlpack__(max_version=max_version)
        # NumPy would set this flag only by copying again.
        if max_version is not None and max_version[0] >= 1:
            managed = _capsule_pointer(capsule, b"dltensor_versioned")
            ctypes.c_uint64.from_address(managed + _FLAGS_OFFSET).value |= _IS_COPIED
        return capsule

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        """Return DLPack's code for OpenCL, and the device's place in the drivers' list."""
        return DLDeviceType.OPENCL, discover()[0].index(self.device.found)

    def to_pyopencl(self: Any, queue: Any = None) -> Any:
        """Return a `pyopencl.array.Array` that shares this tensor's memory.

        It runs on the device's queue, or on `queue` of the same context, which then waits for
        the device's work so far. `pt.asarray(array)` hands it back, with the opposite wait.
        """
        buffer = self.export_buffer() if self.size else None
        return sharing.lend(self.device, buffer, self.offset, self.layout, queue)
