"""Builds a contest between our call and its peers', and times them in turn.

The times are those of the wall clock, with the queue drained.
"""

import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

import portable_tensor as pt

from ..reference import Array
from . import peers

_SECONDS_PER_RUNNER = 5  # one that has had this long takes no further turn
# A BLAS's threads spin for a moment after a call, and would slow whoever is timed next.
_PAUSE_SECONDS = 0.2


@dataclass(frozen=True)
class Runner:
    call: Callable[[], Any]
    drain: Callable[[], Any] = lambda: None

    def finished(self) -> Any:
        """One call's result, held until the work is done: a dropped one is never computed."""
        result = self.call()
        self.drain()
        return result


@dataclass(frozen=True)
class Contest:
    """One piece of work. `error` gives our result's error as a share of what is allowed."""

    ours: Runner
    error: Callable[[Any], float]
    amount: float  # in `unit`s times seconds
    unit: str
    peers: dict[str, Runner] = field(default_factory=dict)


Job: TypeAlias = Callable[..., Any]
Rivals: TypeAlias = dict[str, Runner]
Workloads: TypeAlias = dict[str, Callable[[], Contest]]  # by name


def _once(runner: Runner) -> float:
    start = time.perf_counter()
    runner.finished()
    return time.perf_counter() - start


def best_seconds(
    runners: list[Runner], share_cores: bool, rounds: int = 5, turn: float = 0.1
) -> list[float]:
    """Each runner's best time for one call, after a warm-up. A turn lasts `turn` seconds."""
    for runner in runners:
        _once(runner)
    best = [float("inf")] * len(runners)
    for turns, (place, runner) in itertools.product(range(rounds), enumerate(runners)):
        if not (turns and turns * best[place] > _SECONDS_PER_RUNNER):
            time.sleep(_PAUSE_SECONDS if share_cores else 0)
            times = [_once(runner)]
            while sum(times) < turn:
                times.append(_once(runner))
            best[place] = min(best[place], *times)
    return best


def normal(shape: tuple[int, ...], seed: int = 0, dtype: Any = np.float32) -> Array:
    return np.random.default_rng(seed).standard_normal(shape, dtype)


def has_room(device: pt.Device) -> bool:
    """Whether `device` is a large GPU, which only large sizes fill."""
    return device.kind == "gpu" and device.memory_stats()["total_bytes"] >= 12 * 2**30


def our_runner(function: Job, *arrays: Array) -> Runner:
    return Runner(partial(function, *map(pt.asarray, arrays)), pt.device().synchronize)


def array_peer(function: Job, *arrays: Array, names: tuple[str, str] = ("NumPy", "CuPy")) -> Rivals:
    """CuPy where it has the device, else NumPy on the host."""
    if (cupy := peers.cupy()) is None:
        return {names[0]: Runner(partial(function, *arrays))}
    cupy.get_default_memory_pool().free_all_blocks()
    call = partial(function, *map(cupy.asarray, arrays))
    return {names[1]: Runner(call, cupy.cuda.Device().synchronize)}


def scipy_peer(namespace: str, job: Job, *arrays: Array) -> Rivals:
    """As `array_peer`, if SciPy or its like is installed. `job` takes that `namespace` first."""
    module = peers.installed(f"{'cupyx.' * bool(peers.cupy())}scipy.{namespace}")
    return array_peer(partial(job, module), *arrays, names=("SciPy", "CuPy")) if module else {}


def torch_peer(function: Job, *arrays: Array) -> Rivals:
    """PyTorch on the same hardware, if it is installed. `function` takes the module first."""
    if not (found := peers.torch()):
        return {}
    torch, place = found
    there = [torch.from_numpy(array).to(place) for array in arrays]
    drain = torch.cuda.synchronize if place == "cuda" else lambda: None
    return {"PyTorch": Runner(partial(function, torch, *there), drain)}


def unless_equal(expected: Array) -> Callable[[Any], float]:
    return lambda result: 0 if np.array_equal(pt.asnumpy(result), expected) else math.inf


def contest(function: Job, arrays: Any, error: Job, amount: float, unit: str) -> Contest:
    """Between us and `array_peer`, which both run `function`."""
    rivals = array_peer(function, *arrays)
    return Contest(our_runner(function, *arrays), error, amount, unit, rivals)
