"""The benchmarks. Each times the public call with its allocation, and checks the result."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import portable_tensor as pt

from .._reference import patches as reference
from . import peers
from .runners import array_peer, has_room, normal, our_runner, torch_peer, unless_equal
from .timing import Contest, Runner


def _product(n: int, dtype: Any, device: pt.Device) -> Contest:
    a, b = normal((n, n), 0, dtype), normal((n, n), 1, dtype)
    rivals = array_peer(device, lambda x, y: x @ y, a, b, names=("NumPy", "cuBLAS"))
    x, y = pt.asarray(a, device=device), pt.asarray(b, device=device)
    if clblast := peers.clblast_product(x, y, pt.zeros_like(x)):
        rivals["CLBlast"] = Runner(clblast, device.synchronize)

    def error(result: pt.Tensor) -> float:
        rows = np.r_[0:n:37, n - 1]
        wide_a, wide_b = a[rows].astype(float), b.astype(float)
        allowed = math.sqrt(n) * np.finfo(dtype).eps * (np.abs(wide_a) @ np.abs(wide_b))
        return float(np.max(np.abs(result.numpy()[rows] - wide_a @ wide_b) / allowed))

    return Contest(
        Runner(lambda: x @ y, device.synchronize), error, 2 * n**3 / 1e9, "GFLOP/s", rivals
    )


def _exact(function: Callable[..., Any], operands: int, side: int, device: pt.Device) -> Contest:
    arrays = [normal((side, side), seed) for seed in range(operands)]
    return Contest(
        our_runner(device, function, *arrays),
        unless_equal(function(*arrays)),
        (operands + 1) * arrays[0].nbytes / 1e9,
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


def _small_adds(device: pt.Device) -> Contest:
    def adds(x: Any) -> Any:
        for _ in range(999):
            x + x
        return x + x

    a = normal((1024,))
    rivals = array_peer(device, adds, a)
    return Contest(our_runner(device, adds, a), unless_equal(a + a), 1, "thousand/s", rivals)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    """By name. Large GPUs get sizes that fill them."""
    is_large = has_room(device)
    n, side, images = (4096, 16384, 64) if is_large else (1024, 4096, 16)
    work = functools.partial
    found: dict[str, Callable[[pt.Device], Contest]] = {
        f"product float32 n={size}": work(_product, size, np.float32) for size in (n - 1, n, n + 1)
    }
    if device.supports(np.float64):
        found[f"product float64 n={n}"] = work(_product, n, np.float64)
    return found | {
        f"add {side}x{side}": work(_exact, lambda x, y: x + y, 2, side),
        f"sum {side}x{side}": work(_sum, None, side),
        f"sum axis 0 {side}x{side}": work(_sum, 0, side),
        f"sum axis 1 {side}x{side}": work(_sum, 1, side),
        f"transposed copy {side}x{side}": work(_exact, lambda x: x.T.copy("C"), 1, side),
        f"im2col {images}x64x56x56": work(_im2col, images),
        "1000 small adds": _small_adds,
    }
