"""Keeps on the device the few small arrays that a loop gives as indices or values at each turn."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.dtypes import DType
from ..._core.layout import Shape
from ..._runtime import recording
from ..._runtime.device import Device
from ..base.tensor import Tensor
from ..base.transfers import upload

MOST_CONSTANT_BYTES = 256


@functools.lru_cache(maxsize=64)
def _uploaded(device: Device, dtype: DType, shape: Shape, data: bytes) -> Tensor:
    return upload(np.frombuffer(data, dtype).reshape(shape), device)


def constant(array: NDArray[Any], device: Device) -> Tensor:
    """The array on the device, to read only."""
    is_small = 0 < array.nbytes <= MOST_CONSTANT_BYTES and not array.dtype.names
    if is_small and not recording.current.get():  # A recording keeps constants of its own.
        return _uploaded(device, array.dtype, array.shape, array.tobytes())
    return upload(array, device)
