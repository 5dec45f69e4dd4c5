"""Whole programs, each written once for NumPy, CuPy and us: `xp` is the library.

None changes its arguments, so every call does the same work.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import Array, Contest, Workloads, array_peer, has_room, normal, our_runner

_STEPS = 10
_CLUSTERS, _FEATURES = 16, 32
# Of the largest value, against the same text on NumPy in float64.
_TOLERANCE = 1e-4
_OPTIONS = (50, 150), (50, 150), (0.25, 5)  # the ranges of spots, strikes and years

Arrays = list[Array]


def _heat(xp: Any, start: Any) -> Any:
    """Explicit steps of the heat equation on a plate whose edges keep their temperature."""
    u = start.copy()
    for _ in range(_STEPS):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
    return u


def _black_scholes(xp: Any, spot: Any, strike: Any, years: Any) -> Any:
    """The prices of European calls and puts."""

    def normal_cdf(x: Any) -> Any:  # Abramowitz and Stegun, 26.2.17
        t = 1 / (1 + 0.2316419 * xp.abs(x))
        series = 0.0
        for coefficient in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530):
            series = (series + coefficient) * t
        tail = xp.exp(-0.5 * x * x) * series / math.sqrt(2 * math.pi)
        return xp.where(x > 0, 1 - tail, tail)

    rate, volatility = 0.02, 0.3
    spread = volatility * xp.sqrt(years)
    d = (xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * xp.exp(-rate * years)
    call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread)
    return call, call - spot + discounted


def _binomial_tree(xp: Any, strikes: Any, levels: int = 128) -> Any:
    """The prices of American puts on a stock at 100. The slices shrink with every level."""
    up, discount = math.exp(0.3 / math.sqrt(levels)), math.exp(-0.02 / levels)
    chance = (1 / discount - 1 / up) / (up - 1 / up)
    spots = 100 * xp.exp(math.log(up) * xp.arange(-levels, levels + 1, dtype=strikes.dtype))
    values = xp.maximum(strikes - spots[::2, None], 0)
    for done in range(1, levels + 1):
        held = discount * (chance * values[1:] + (1 - chance) * values[:-1])
        values = xp.maximum(held, strikes - spots[done:-done:2, None])
    return values[0]


def _k_means(xp: Any, points: Any) -> Any:
    """Lloyd's steps, from the first points as centres."""
    centres = points[:_CLUSTERS]
    for _ in range(_STEPS):
        distances = (centres * centres).sum(axis=1) - 2 * (points @ centres.T)
        is_member = distances.argmin(axis=1)[:, None] == xp.arange(_CLUSTERS)
        members = is_member.astype(points.dtype)
        centres = (members.T @ points) / xp.maximum(members.sum(axis=0), 1)[:, None]
    return centres


def _adam(xp: Any, start: Any, target: Any) -> Any:
    """Steps of the Adam optimiser, in place, on a log-cosh loss."""
    weights, mean, square = start.copy(), xp.zeros_like(start), xp.zeros_like(start)
    for step in range(1, _STEPS + 1):
        gradient = xp.tanh(weights - target)
        mean *= 0.9
        mean += 0.1 * gradient
        square *= 0.999
        square += 0.001 * gradient**2
        weights -= 0.01 * (mean / (1 - 0.9**step)) / (xp.sqrt(square / (1 - 0.999**step)) + 1e-3)
    return weights


def _n_body(xp: Any, positions: Any, velocities: Any, masses: Any) -> Any:
    """One step under softened gravity between all pairs. The first axis is x, y and z."""
    dx, dy, dz = (each[None, :] - each[:, None] for each in positions)
    squared = dx * dx + dy * dy + dz * dz + 0.01
    pull = masses / (squared * xp.sqrt(squared))
    velocities = velocities + 0.1 * xp.stack([(pull * d).sum(axis=1) for d in (dx, dy, dz)])
    return positions + 0.1 * velocities, velocities


def _conjugate_gradients(xp: Any, b: Any) -> Any:
    """Steps towards the solution of a screened Poisson equation on a periodic grid."""
    x, residual, direction = xp.zeros_like(b), b.copy(), b
    norm = (residual * residual).sum()
    for _ in range(_STEPS):
        image = 4.1 * direction
        for shift, axis in ((1, 0), (-1, 0), (1, 1), (-1, 1)):
            image = image - xp.roll(direction, shift, axis)
        length = norm / (direction * image).sum()
        x += length * direction
        residual -= length * image
        last, norm = norm, (residual * residual).sum()
        direction = residual + (norm / last) * direction
    return x


def _plate(side: int) -> Arrays:
    return [normal((side, side))]


def _uniform(*ranges: tuple[float, float]) -> Callable[[int], Arrays]:
    lows, highs = np.transpose(ranges)[..., None]
    return lambda n: list(np.random.default_rng(0).uniform(lows, highs, (len(lows), n)).astype("f"))


def _clustered(count: int) -> Arrays:
    """Far enough apart that rounding moves no point to another cluster."""
    centres = 3 * normal((_CLUSTERS, _FEATURES), seed=1)
    return [normal((count, _FEATURES)) + centres[np.arange(count) % _CLUSTERS]]


def _bodies(count: int) -> Arrays:
    return [normal((3, count)), normal((3, count), seed=1), *_uniform((0, 2 / count))(count)]


class Benchmark(NamedTuple):
    function: Callable[..., Any]
    inputs: Callable[[int], Arrays]  # takes the size
    size: int
    size_for_large_gpus: int


PROGRAMS = {
    "heat equation {0}x{0}": Benchmark(_heat, _plate, 2048, 4096),
    "Black-Scholes {} options": Benchmark(_black_scholes, _uniform(*_OPTIONS), 2**22, 2**25),
    "binomial tree {} options": Benchmark(_binomial_tree, _uniform(_OPTIONS[1]), 2**12, 2**16),
    "k-means {} points": Benchmark(_k_means, _clustered, 2**17, 2**21),
    "Adam {} weights": Benchmark(_adam, _uniform((-1, 1), (-1, 1)), 2**22, 2**24),
    "n-body {} bodies": Benchmark(_n_body, _bodies, 2048, 8192),
    "conjugate gradients {0}x{0}": Benchmark(_conjugate_gradients, _plate, 2048, 4096),
}


def contest(program: Benchmark, size: int, replays: bool) -> Contest:
    arrays = program.inputs(size)
    function = pt.jit(program.function) if replays else program.function

    def error(result: Any) -> float:
        doubles = [x.astype(float) if x.dtype.kind == "f" else x for x in arrays]
        expected = np.asarray(program.function(np, *doubles))
        miss = np.abs(np.asarray(result) - expected).max()
        return float(miss / (_TOLERANCE * np.abs(expected).max()))

    rivals = array_peer(partial(program.function, peers.cupy() or np), *arrays)
    return Contest(our_runner(partial(function, pt), *arrays), error, 1, "runs/s", rivals)


def workloads_for(device: pt.Device) -> Workloads:
    found: Workloads = {}
    for name, program in PROGRAMS.items():
        size = program.size_for_large_gpus if has_room(device) else program.size
        title = f"program {name.format(size)}"
        found[title] = partial(contest, program, size, False)
        found[f"{title}, jit"] = partial(contest, program, size, True)
    return found
