"""Benchmarks of random values, and of the sort that permutations rest on."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import array_peer, has_room, normal, our_runner
from ..timing import Contest, Runner

_CHECKED = 2**22  # values of a draw


def _draw(
    method: str, torch_name: str, moments: tuple[float, ...], power: int, device: pt.Device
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


def _distribution(
    method: str, parameters: tuple[float, ...], mean: float, variance: float, device: pt.Device
) -> Contest:
    count = 2**24 if has_room(device) else 2**22

    def draw(rng: Any) -> Callable[[], Any]:
        return lambda: getattr(rng, method)(*parameters, size=count)

    def error(result: pt.Tensor) -> float:
        """The mean may be off by five standard errors, and the variance by ten of a normal's."""
        values = result.numpy()
        return max(
            abs(values.mean() - mean) / (5 * math.sqrt(variance / count)),
            abs(values.var() / variance - 1) / (10 * math.sqrt(2 / count)),
        )

    rivals = {"NumPy": Runner(draw(np.random.default_rng(0)))}
    if cupy := peers.cupy_on(device):
        drain = cupy.cuda.Device().synchronize
        rivals = {
            "CuPy": Runner(draw(cupy.random), drain),
            "CuPy's Generator": Runner(draw(cupy.random.default_rng(0)), drain),
        }
    ours = Runner(draw(pt.random.default_rng(0, device)), device.synchronize)
    return Contest(ours, error, count / 1e6, "million/s", rivals)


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
    power, work = 28 if has_room(device) else 24, functools.partial
    return {
        f"random normal 2^{power}": work(_draw, "standard_normal", "randn", (0, 1, 0, 3), power),
        f"random uniform 2^{power}": work(
            _draw, "random", "rand", (1 / 2, 1 / 3, 1 / 4, 1 / 5), power
        ),
        "random gamma(2.5)": work(_distribution, "gamma", (2.5,), 2.5, 2.5),
        "random poisson(100)": work(_distribution, "poisson", (100,), 100, 100),
        "random binomial(1000, 0.3)": work(_distribution, "binomial", (1000, 0.3), 300, 210),
        "stable argsort 2^24": work(_argsort, (2**24,)),
        "stable argsort 65536x64": work(_argsort, (65536, 64)),
    }
