"""Benchmarks of distances, neighbours, interpolation and Bessel functions, in float64.

The peer is CuPy where it has the card and the function, and else SciPy on the host.
"""

import contextlib
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import Array, Contest, Job, Runner, Workloads, has_room, our_runner, scipy_peer

_CHECKED = slice(None, None, 997)


def _uniform(*shape: int) -> Array:
    return np.random.default_rng(shape).random(shape)


def _contest(
    namespace: str, job: Job, arrays: Any, amount: float, unit: str = "Mpoint/s"
) -> Contest:
    """`job` takes a library's module and the arrays. The last has a row for each of the result."""
    ours, scipy = (peers.installed(f"{x}scipy.{namespace}") for x in ("portable_tensor.", ""))
    rivals = {"SciPy": Runner(partial(job, scipy, *arrays))}
    # CuPy's distances need cuVS.
    with contextlib.suppress(AttributeError, ImportError, RuntimeError):
        if peers.cupy() and (on_card := scipy_peer(namespace, job, *arrays)):
            on_card["CuPy"].finished()
            rivals = on_card

    def error(result: pt.Tensor) -> float:
        expected = job(scipy, *arrays[:-1], arrays[-1][_CHECKED])
        return np.max(abs(result[_CHECKED].numpy() - expected)) / (1e-13 * expected.max())

    return Contest(our_runner(partial(job, ours), *arrays), error, amount, unit, rivals)


def _cdist(side: int, depth: int) -> Contest:
    arrays, amount = _uniform(2, side, depth), side**2 / 1e9
    return _contest("spatial.distance", lambda m, b, a: m.cdist(a, b), arrays, amount, "Gpair/s")


def _neighbours(count: int) -> Contest:
    """This times the tree's construction too. SciPy searches on every core."""

    def job(spatial: Any, data: Any, x: Any) -> Any:
        keywords = {"workers": -1} if spatial.__name__ == "scipy.spatial" else {}
        return spatial.KDTree(data).query(x, 8, **keywords)[0]

    return _contest("spatial", job, _uniform(2, count, 3), count / 1e6)


def _grid(count: int) -> Contest:
    def job(interpolate: Any, axis: Any, values: Any, x: Any) -> Any:
        return interpolate.RegularGridInterpolator((axis,) * 3, values)(x)

    arrays = np.linspace(0, 1, 128), _uniform(128, 128, 128), _uniform(count, 3)
    return _contest("interpolate", job, arrays, count / 1e6)


def _bessel(count: int) -> Contest:
    return _contest("special", lambda m, x: m.jv(2.3, x), [50 * _uniform(count)], count / 1e6)


def workloads_for(device: pt.Device) -> Workloads:
    if not peers.installed("scipy.spatial"):  # it checks the results
        return {}
    side, power = (20_000, 7) if has_room(device) else (3_000, 6)
    return {
        f"cdist of {side}^2 in 3-d": partial(_cdist, side, 3),
        f"cdist of {side}^2 in 64-d": partial(_cdist, side, 64),
        f"KDTree, 8 neighbours of 10^{power - 1} in 3-d": partial(_neighbours, 10 ** (power - 1)),
        f"grid interpolation of 10^{power} in 128^3": partial(_grid, 10**power),
        f"jv of 10^{power}": partial(_bessel, 10**power),
    }
