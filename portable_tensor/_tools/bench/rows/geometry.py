"""Benchmarks of distances, neighbours, interpolation and Bessel functions, in float64.

The peer is CuPy where it has the card and the function, and else SciPy on the host.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from .. import peers
from ..runners import array_peer, has_room, our_runner
from ..timing import Contest, Runner

_CHECKED = slice(None, None, 997)
_MILLION = 1e6


def _uniform(*shape: int) -> NDArray[Any]:
    return np.random.default_rng(shape).random(shape)


def _contest(
    namespace: str, job: Callable[..., Any], arrays: list[NDArray[Any]], device: pt.Device
) -> tuple[Runner, Callable[[pt.Tensor], float], dict[str, Runner]]:
    """`job` takes a library's module and the arrays. The last has a row for each of the result."""
    ours, scipy = (
        importlib.import_module(f"{x}scipy.{namespace}") for x in ("portable_tensor.", "")
    )
    rivals = {"SciPy": Runner(functools.partial(job, scipy, *arrays))}
    if peers.cupy_on(device):
        try:
            theirs = importlib.import_module(f"cupyx.scipy.{namespace}")
            on_card = array_peer(device, functools.partial(job, theirs), *arrays)
            on_card["CuPy"].finished()
            rivals = on_card
        except (AttributeError, ImportError, RuntimeError):  # CuPy's distances need cuVS
            pass

    def error(result: pt.Tensor) -> float:
        expected = job(scipy, *arrays[:-1], arrays[-1][_CHECKED])
        return float(np.max(abs(result[_CHECKED].numpy() - expected)) / (1e-13 * expected.max()))

    return our_runner(device, functools.partial(job, ours), *arrays), error, rivals


def _cdist(side: int, depth: int, device: pt.Device) -> Contest:
    arrays = list(_uniform(2, side, depth))
    ours, error, rivals = _contest(
        "spatial.distance", lambda m, b, a: m.cdist(a, b), arrays, device
    )
    return Contest(ours, error, side**2 / 1e9, "Gpair/s", rivals)


def _neighbours(count: int, device: pt.Device) -> Contest:
    """This times the tree's construction too. SciPy searches on every core."""

    def job(spatial: Any, data: Any, x: Any) -> Any:
        keywords = {"workers": -1} if spatial.__name__ == "scipy.spatial" else {}
        return spatial.KDTree(data).query(x, 8, **keywords)[0]

    ours, error, rivals = _contest("spatial", job, list(_uniform(2, count, 3)), device)
    return Contest(ours, error, count / _MILLION, "Mpoint/s", rivals)


def _grid(count: int, device: pt.Device) -> Contest:
    def job(interpolate: Any, axis: Any, values: Any, x: Any) -> Any:
        return interpolate.RegularGridInterpolator((axis,) * 3, values)(x)

    arrays = [np.linspace(0, 1, 128), _uniform(128, 128, 128), _uniform(count, 3)]
    ours, error, rivals = _contest("interpolate", job, arrays, device)
    return Contest(ours, error, count / _MILLION, "Mpoint/s", rivals)


def _bessel(count: int, device: pt.Device) -> Contest:
    arrays = [50 * _uniform(count)]
    ours, error, rivals = _contest("special", lambda m, x: m.jv(2.3, x), arrays, device)
    return Contest(ours, error, count / _MILLION, "Mpoint/s", rivals)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    if not peers.installed("scipy.spatial"):  # it checks the results
        return {}
    side, power = (20_000, 7) if has_room(device) else (3_000, 6)
    work = functools.partial
    return {
        f"cdist of {side}^2 in 3-d": work(_cdist, side, 3),
        f"cdist of {side}^2 in 64-d": work(_cdist, side, 64),
        f"KDTree, 8 neighbours of 10^{power - 1} in 3-d": work(_neighbours, 10 ** (power - 1)),
        f"grid interpolation of 10^{power} in 128^3": work(_grid, 10**power),
        f"jv of 10^{power}": work(_bessel, 10**power),
    }
