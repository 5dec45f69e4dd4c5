"""Copies between NumPy arrays and tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.host_arrays import bytes_of, opaque
from ..._core.layout import axis_order
from ..._core.options import current_options
from ..._engine.bounds import declare_upload
from ..._runtime import recording
from ..._runtime.device import Device
from .tensor import Tensor, new_tensor


def upload(array: NDArray[Any], device: Device, order: str | None = None) -> Tensor:
    """A copy of `array` on `device`, in `order` or else in the array's own."""
    order = order or "CF"[array.flags.fnc]
    if recording.active and (own := recording.current.get()):
        with recording.paused():
            constant = Tensor.from_host(array, device, order)
        own.keep(constant.buffer)
        result = constant.copy(order)  # which the function may write to
    else:
        result = Tensor.from_host(array, device, order)
        result = result.copy(order) if current_options().debug_strides else result
    if array.dtype.kind in "iu":
        declare_upload(result, array)
    return result


def upload_into(target: Tensor, array: NDArray[Any]) -> None:
    """Overwrite `target` with a contiguous array, straight from its memory where they match."""
    recording.invalidate("it syncs a Mirror")
    matches = (target.shape, target.dtype) == (array.shape, array.dtype)
    if matches and array.size and target.layout.is_contiguous("F" if array.flags.fnc else "C"):
        target.device.memory.staging.write(target.buffer, target.offset, bytes_of(array))
        target.mark_written()
    else:
        target[...] = array


def download(source: Tensor, out: NDArray[Any] | None) -> NDArray[Any]:
    if out is None:
        layout = source.layout
        if layout.is_contiguous():  # the usual case, as in `item`, where each microsecond shows
            return source.to_host()
        out = np.empty(layout.shape, layout.dtype, "F" if layout.is_contiguous("F") else "C")
    elif not isinstance(out, np.ndarray):
        raise TypeError(f"`out` must be a NumPy array, not {type(out).__name__}")
    elif out.shape != source.shape:
        raise ValueError(f"`out` has shape {out.shape}, but the tensor has {source.shape}")
    elif out.dtype != source.dtype:
        raise TypeError(f"`out` has dtype {out.dtype}, but the tensor has {source.dtype}")
    elif not out.flags.writeable:
        raise ValueError("`out` is read-only")

    if not out.flags.forc:
        opaque(out)[...] = opaque(download(source, None))
    elif out.size:
        order = "F" if out.flags.fnc else "C"
        if not source.layout.is_contiguous(order):
            axes = axis_order(order, source.ndim)
            gathered = new_tensor(source.device, source.shape, source.dtype, axes, dense=True)
            gathered[...] = source
            source = gathered
        source.to_host(np.asarray(out))
    return out
