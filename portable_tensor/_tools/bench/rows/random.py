"""Benchmarks of random values."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import Contest, Runner, Workloads, array_peer, has_room, our_runner, torch_peer

_CHECKED = 2**22  # values of a draw


def _draw(method: str, torch_name: str, moments: tuple[float, ...], power: int) -> Contest:
    """`moments` are the distribution's first four about zero."""
    count, device = 2**power, pt.device()
    place = "cpu" if device.kind == "cpu" else "cuda"
    rivals = torch_peer(lambda torch: getattr(torch, torch_name)(count, device=place))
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

    ours = our_runner(partial(getattr(pt.random.default_rng(0), method), count, np.float32))
    return Contest(ours, error, 4 * count / 1e9, "GB/s", rivals)


def _distribution(method: str, parameters: Any, mean: float, variance: float) -> Contest:
    count = 2**24 if has_room(pt.device()) else 2**22

    def draw(rng: Any) -> Callable[[], Any]:
        return lambda: getattr(rng, method)(*parameters, size=count)

    def error(result: pt.Tensor) -> float:
        """The mean may be off by five standard errors, and the variance by ten of a normal's."""
        values = result.numpy()
        return max(
            abs(values.mean() - mean) / (5 * math.sqrt(variance / count)),
            abs(values.var() / variance - 1) / (10 * math.sqrt(2 / count)),
        )

    cupy = peers.cupy()
    rivals = array_peer(draw(cupy.random if cupy else np.random.default_rng(0)))
    if cupy:
        rivals |= array_peer(draw(cupy.random.default_rng(0)), names=("", "CuPy's Generator"))
    ours = our_runner(draw(pt.random.default_rng(0)))
    return Contest(ours, error, count / 1e6, "million/s", rivals)


def workloads_for(device: pt.Device) -> Workloads:
    power, uniform = 28 if has_room(device) else 24, (1 / 2, 1 / 3, 1 / 4, 1 / 5)
    return {
        f"random normal 2^{power}": partial(_draw, "standard_normal", "randn", (0, 1, 0, 3), power),
        f"random uniform 2^{power}": partial(_draw, "random", "rand", uniform, power),
        "random gamma(2.5)": partial(_distribution, "gamma", (2.5,), 2.5, 2.5),
        "random poisson(100)": partial(_distribution, "poisson", (100,), 100, 100),
        "random binomial(1000, 0.3)": partial(_distribution, "binomial", (1000, 0.3), 300, 210),
    }
