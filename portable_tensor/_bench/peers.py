"""Finds the other libraries that can do a benchmark's work. None is a dependency."""

import ctypes
import functools
import importlib
from collections.abc import Callable
from typing import Any

from .._runtime.device import Device
from .._tensor import Tensor

_ROW_MAJOR, _NO_TRANSPOSE = 101, 111


def installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


@functools.cache
def cupy_on(device: Device) -> Any:
    """CuPy, if it is installed and its current card is of the same model as `device`."""
    cupy = installed("cupy") if device.platform == "NVIDIA CUDA" else None
    if cupy is None:
        return None
    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    return cupy if card == device.name else None


@functools.cache
def torch_on(device: Device) -> tuple[Any, str] | None:
    """PyTorch and its name for `device`, if it is installed and can use the same hardware."""
    if (torch := installed("torch")) is None:
        return None
    if device.kind == "cpu":
        return torch, "cpu"
    has_card = torch.cuda.is_available() and torch.cuda.get_device_name() == device.name
    return (torch, "cuda") if has_card else None


def clblast_product(a: Tensor, b: Tensor, out: Tensor) -> Callable[[], Tensor] | None:
    """CLBlast's `out = a @ b` for contiguous real matrices, on our queue, if it is installed."""
    try:
        library = ctypes.CDLL("libclblast.so.1")
    except OSError:
        return None
    is_single = a.itemsize == 4
    gemm = library.CLBlastSgemm if is_single else library.CLBlastDgemm
    number, size = ctypes.c_float if is_single else ctypes.c_double, ctypes.c_size_t

    def matrix(x: Tensor) -> tuple[Any, ...]:
        return ctypes.c_void_p(x._buffer.int_ptr), size(0), size(x.shape[1])

    def multiply() -> Tensor:
        queue = ctypes.c_void_p(a.device.queue.int_ptr)
        sizes = map(size, (*out.shape, a.shape[1]))
        operands = (number(1), *matrix(a), *matrix(b), number(0), *matrix(out))
        if status := gemm(
            _ROW_MAJOR, _NO_TRANSPOSE, _NO_TRANSPOSE, *sizes, *operands, ctypes.byref(queue), None
        ):
            raise RuntimeError(f"CLBlast failed with status {status}")
        return out

    return multiply
