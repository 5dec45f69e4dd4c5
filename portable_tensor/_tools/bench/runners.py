"""Builds the runners of a contest from one function of arrays."""

import math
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


def torch_peer(
    device: pt.Device, function: Callable[..., Any], *arrays: NDArray[Any]
) -> dict[str, Runner]:
    """PyTorch on the same hardware, if it is installed. `function` takes the module first."""
    if not (found := peers.torch_on(device)):
        return {}
    torch, place = found
    there = [torch.from_numpy(array).to(place) for array in arrays]
    drain = torch.cuda.synchronize if place == "cuda" else lambda: None
    return {"PyTorch": Runner(lambda: function(torch, *there), drain)}


def has_room(device: pt.Device) -> bool:
    """Whether `device` is a large GPU, which only large sizes fill."""
    return device.kind == "gpu" and device.memory_stats()["total_bytes"] >= 12 * 2**30


def unless_equal(expected: NDArray[Any]) -> Callable[[pt.Tensor], float]:
    return lambda result: 0 if np.array_equal(result.numpy(), expected) else math.inf
