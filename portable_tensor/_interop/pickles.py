"""The stored form of a tensor, which every later release must go on reading.

A pickle calls `portable_tensor._restore_tensor(version, *fields)`. The fields of version 1 are a
NumPy array of the values, and the key of their device or None.
"""

from __future__ import annotations

import contextlib
import sys
from typing import TYPE_CHECKING, Any

from .._core.dtypes import DType
from .._core.errors import DeviceError
from .._runtime import selection
from .._runtime.device import Device
from . import tensor as tensors
from . import transfers

if TYPE_CHECKING:
    from .tensor import Tensor

_VERSION = 1

# A Dask worker turns this off: what it receives belongs on its own device, wherever it came from,
# and what it sends belongs on the receiver's.
keeps_devices = True


def reduce(x: Tensor) -> tuple[Any, ...]:
    values = x._stored_values()
    return _restore_tensor, (_VERSION, values, x.device._found.key if keeps_devices else None)


def _home(key: str | None, dtype: DType) -> Device:
    if not keeps_devices:
        return selection.device()
    with contextlib.suppress(DeviceError):
        if (stored := selection.device(key)).supports(dtype):
            return stored
    if (current := selection.device()).supports(dtype):
        return current
    return next((device for device in selection.devices() if device.supports(dtype)), current)


def _restore_tensor(version: int, *fields: Any) -> Tensor:
    if version != _VERSION:
        raise ValueError(
            f"this tensor was pickled in format {version}, and this release reads formats up to "
            f"{_VERSION}: upgrade portable-tensor"
        )
    values, key = fields
    home = _home(key, values.dtype)
    try:
        return transfers.upload(values, home)
    except MemoryError:
        # Dask unpickles in its network code, where an error hangs or ends the worker.
        if "distributed" not in sys.modules:
            raise
        return tensors.Unplaced.holding(values, home)


# Pickles name the function by this path, so that its file is free to move.
_restore_tensor.__module__ = "portable_tensor"
