"""Copies between NumPy arrays and tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._core.layout import axis_order
from .._core.options import current_options
from .._runtime.device import Device
from . import tensor as tensors

if TYPE_CHECKING:
    from .tensor import Tensor


def _bytes_of(contiguous: NDArray[Any]) -> NDArray[np.uint8]:
    return contiguous.ravel("A").view(np.uint8)


def _opaque(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy copies records field by field, which would drop their padding bytes."""
    return array.view(f"V{array.itemsize}") if array.dtype.names else array


def upload(array: NDArray[Any], device: Device, order: str | None = None) -> Tensor:
    """A copy of `array` on `device`, in `order` or else in the array's own."""
    dtype = device._required(array.dtype)
    is_fortran = order == "F" if order else array.flags.fnc
    axes = axis_order(order or "CF"[is_fortran], array.ndim)
    result = tensors.new_tensor(device, array.shape, dtype, axes, dense=True)
    if array.size:
        native = _opaque(np.asarray(array, dtype))
        device._memory.staging.write(
            result._buffer, 0, _bytes_of(np.asarray(native, order="F" if is_fortran else "C"))
        )
    return result.copy("CF"[is_fortran]) if current_options().debug_strides else result


def upload_into(target: Tensor, array: NDArray[Any]) -> None:
    """Overwrite `target` with a contiguous array, straight from its memory where they match."""
    matches = (target.shape, target.dtype) == (array.shape, array.dtype)
    if matches and array.size and target._layout.is_contiguous("F" if array.flags.fnc else "C"):
        target.device._memory.staging.write(target._buffer, target._offset, _bytes_of(array))
    else:
        target[...] = array


def download(source: Tensor, out: NDArray[Any] | None) -> NDArray[Any]:
    if out is None:
        layout = source._layout
        if not layout.is_contiguous():
            out = np.empty(layout.shape, layout.dtype, "F" if layout.is_contiguous("F") else "C")
        else:  # the usual case, as in `item`, where each microsecond shows
            out = np.empty(layout.shape, layout.dtype)
            if out.size:
                source._device._memory.staging.read(source._buffer, source._offset, _bytes_of(out))
            return out
    elif not isinstance(out, np.ndarray):
        raise TypeError(f"`out` must be a NumPy array, not {type(out).__name__}")
    elif out.shape != source.shape:
        raise ValueError(f"`out` has shape {out.shape}, but the tensor has {source.shape}")
    elif out.dtype != source.dtype:
        raise TypeError(f"`out` has dtype {out.dtype}, but the tensor has {source.dtype}")
    elif not out.flags.writeable:
        raise ValueError("`out` is read-only")

    if not out.flags.forc:
        _opaque(out)[...] = _opaque(download(source, None))
    elif out.size:
        order = "F" if out.flags.fnc else "C"
        if not source._layout.is_contiguous(order):
            axes = axis_order(order, source.ndim)
            gathered = tensors.new_tensor(
                source.device, source.shape, source.dtype, axes, dense=True
            )
            gathered[...] = source
            source = gathered
        source.device._memory.staging.read(
            source._buffer, source._offset, _bytes_of(np.asarray(out))
        )
    return out
