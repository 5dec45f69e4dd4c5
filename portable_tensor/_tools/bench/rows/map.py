"""Work that memory limits: its rate compares with the copy's."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import portable_tensor as pt

from ...reference import patches as reference
from .. import peers
from ..runners import array_peer, has_room, normal, our_runner, torch_peer, unless_equal
from ..timing import Contest, Runner


def _exact(function: Callable[..., Any], operands: int, side: int, device: pt.Device) -> Contest:
    arrays = [normal((side, side), seed) for seed in range(operands)]
    expected = function(*arrays)
    return Contest(
        our_runner(device, function, *arrays),
        unless_equal(expected),
        sum(array.nbytes for array in (*arrays, expected)) / 1e9,
        "GB/s",
        array_peer(device, function, *arrays),
    )


def _sum(axis: int | None, side: int, device: pt.Device) -> Contest:
    a = normal((side, side)) + np.float32(1)
    expected = a.sum(axis, np.float64)
    return Contest(
        our_runner(device, lambda x: x.sum(axis), a),
        lambda result: float(np.max(np.abs(result.numpy() / expected - 1))) / 1e-6,
        a.nbytes / 1e9,
        "GB/s",
        array_peer(device, lambda x: x.sum(axis), a),
    )


def _im2col(images: int, device: pt.Device) -> Contest:
    x = normal((images, 64, 56, 56))
    expected = reference.im2col(x, (3, 3), (1, 1), (1, 1), (1, 1))

    def with_numpy() -> NDArray[Any]:
        windows = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
        return windows.transpose(0, 1, 4, 5, 2, 3).reshape(expected.shape)

    rivals = {} if peers.cupy_on(device) else {"NumPy": Runner(with_numpy)}
    rivals |= torch_peer(
        device, lambda torch, image: torch.nn.functional.unfold(image, 3, padding=1), x
    )
    ours = our_runner(device, lambda image: pt.nn.im2col(image, 3, padding=1), x)
    return Contest(ours, unless_equal(expected), (x.nbytes + expected.nbytes) / 1e9, "GB/s", rivals)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    """By name. Large GPUs get sizes that fill them."""
    side, images = (16384, 64) if has_room(device) else (4096, 16)
    work = functools.partial
    return {
        f"copy {side}x{side}": work(_exact, lambda x: x.copy(), 1, side),
        f"add {side}x{side}": work(_exact, lambda x, y: x + y, 2, side),
        f"sum {side}x{side}": work(_sum, None, side),
        f"sum axis 0 {side}x{side}": work(_sum, 0, side),
        f"sum axis 1 {side}x{side}": work(_sum, 1, side),
        f"argmax axis 0 {side}x{side}": work(_exact, lambda x: x.argmax(0), 1, side),
        f"argmax axis 1 {side}x{side}": work(_exact, lambda x: x.argmax(1), 1, side),
        f"transposed copy {side}x{side}": work(_exact, lambda x: x.T.copy("C"), 1, side),
        f"im2col {images}x64x56x56": work(_im2col, images),
    }
