"""Builds the runners of a contest from one function of arrays."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from . import peers
from .timing import Runner


def normal(shape: tuple[int, ...], seed: int = 0, dtype: Any = np.float32) -> NDArray[Any]:
    return np.random.default_rng(seed).standard_normal(shape, dtype)


def our_runner(device: pt.Device, function: Callable[..., Any], *arrays: NDArray[Any]) -> Runner:
    tensors = [pt.asarray(array, device=device) for array in arrays]
    return Runner(lambda: function(*tensors), device.synchronize)


def array_peer(
    device: pt.Device,
    function: Callable[..., Any],
    *arrays: NDArray[Any],
    names: tuple[str, str] = ("NumPy", "CuPy"),
) -> dict[str, Runner]:
    """CuPy where it has the device, else NumPy on the host."""
    if (cupy := peers.cupy_on(device)) is None:
        return {names[0]: Runner(lambda: function(*arrays))}
    cupy.get_default_memory_pool().free_all_blocks()
    on_card = [cupy.asarray(array) for array in arrays]
    return {names[1]: Runner(lambda: function(*on_card), cupy.cuda.Device().synchronize)}
