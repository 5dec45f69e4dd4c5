"""Benchmarks of random values, and of the sort that permutations rest on."""

import functools
import math
from collections.abc import Callable

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import array_peer, normal, our_runner
from ..timing import Contest, Runner

_CHECKED = 2**22  # values of a draw


def _draw(
    method: str,
    torch_name: str,
    moments: tuple[float, ...],
    power: int,
    device: pt.Device,
) -> Contest:
    """`moments` are the distribution's first four about zero."""
    count, rivals = 2**power, {}
    if found := peers.torch_on(device):
        torch, place = found
        drain = torch.cuda.synchronize if place == "cuda" else lambda: None
        rivals["PyTorch"] = Runner(lambda: getattr(torch, torch_name)(count, device=place), drain)
    if device.kind == "cpu" or not rivals:
        on_host = getattr(np.random.default_rng(0), method)
        rivals["NumPy"] = Runner(lambda: on_host(count, np.float32))

    def error(result: pt.Tensor) -> float:
        """The first two moments may be off by five standard errors."""
        values = result[count // _CHECKED - 1 :: count // _CHECKED].numpy().astype(float)
        return max(
            abs(np.mean(values**k) - moments[k - 1])
            / (5 * math.sqrt((moments[2 * k - 1] - moments[k - 1] ** 2) / _CHECKED))
            for k in (1, 2)
        )

    draw = getattr(pt.random.default_rng(0, device), method)
    ours = Runner(lambda: draw(count, np.float32), device.synchronize)
    return Contest(ours, error, 4 * count / 1e9, "GB/s", rivals)


def _argsort(shape: tuple[int, ...], device: pt.Device) -> Contest:
    a = normal(shape)
    expected = np.argsort(a, kind="stable")
    return Contest(
        our_runner(device, pt.argsort, a),
        lambda result: 0 if np.array_equal(result.numpy(), expected) else math.inf,
        a.size / 1e6,
        "million/s",
        array_peer(device, lambda x: np.argsort(x, kind="stable"), a),
    )


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    """By name. Large GPUs get sizes that fill them."""
    is_large = device.kind == "gpu" and device.memory_stats()["total_bytes"] >= 12 * 2**30
    power, work = 28 if is_large else 24, functools.partial
    return {
        f"random normal 2^{power}": work(_draw, "standard_normal", "randn", (0, 1, 0, 3), power),
        f"random uniform 2^{power}": work(
            _draw, "random", "rand", (1 / 2, 1 / 3, 1 / 4, 1 / 5), power
        ),
        "stable argsort 2^24": work(_argsort, (2**24,)),
        "stable argsort 65536x64": work(_argsort, (65536, 64)),
    }
