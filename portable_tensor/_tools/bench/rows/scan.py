"""Benchmarks of running sums, selections, searches and scatters."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ..runners import array_peer, has_room, normal, our_runner, unless_equal
from ..timing import Contest


def _cumulative_sum(shape: tuple[int, ...], axis: int | None, device: pt.Device) -> Contest:
    a = normal(shape)

    def error(result: Any) -> float:
        """A unit in the last place of the largest sum is allowed."""
        expected = np.cumsum(a, axis, np.float64)
        allowed = np.finfo(a.dtype).eps * np.abs(expected).max()
        expected -= result.numpy()
        return float(np.abs(expected, out=expected).max() / allowed)

    ours = our_runner(device, lambda x: pt.cumsum(x, axis), a)
    rivals = array_peer(device, lambda x: x.cumsum(axis), a)
    return Contest(ours, error, 2 * a.nbytes / 1e9, "GB/s", rivals)


def _exact(function: Callable[..., Any], device: pt.Device, *arrays: NDArray[Any]) -> Contest:
    """The rate counts the elements of the last array."""
    ours, rivals = our_runner(device, function, *arrays), array_peer(device, function, *arrays)
    error = unless_equal(function(*arrays))
    return Contest(ours, error, arrays[-1].size / 1e6, "million/s", rivals)


def _masking(count: int, device: pt.Device) -> Contest:
    return _exact(lambda x, mask: x[mask], device, normal((count,)), normal((count,), 1) > 0)


def _searching(count: int, device: pt.Device) -> Contest:
    table = np.sort(normal((2**16,), 1))
    return _exact(lambda table, x: table.searchsorted(x), device, table, normal((count,)))


def _counting(count: int, device: pt.Device) -> Contest:
    return _exact(lambda x: np.histogram(x, 100, (-4, 4))[0], device, normal((count,)))


def _assigning(count: int, device: pt.Device) -> Contest:
    def assigned(indices: Any, values: Any) -> Any:
        result = np.empty_like(values)
        result[indices] = values
        return result

    return _exact(assigned, device, np.random.default_rng(0).permutation(count), normal((count,)))


def _adding_at(count: int, device: pt.Device) -> Contest:
    def totals(start: Any, indices: Any, values: Any) -> Any:
        result = start.copy()
        np.add.at(result, indices, values)
        return result

    indices = np.random.default_rng(0).integers(0, 1000, count)
    whole = normal((count,)).round()  # so that the order of the sums does not matter
    return _exact(totals, device, np.zeros(1000, whole.dtype), indices, whole)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    """By name. Large GPUs get sizes that fill them."""
    power, work = 28 if has_room(device) else 24, functools.partial
    side = 2 ** (power // 2)
    return {
        f"cumulative sum 2^{power}": work(_cumulative_sum, (2**power,), None),
        f"cumulative sum {side}x{side}, axis 0": work(_cumulative_sum, (side, side), 0),
        "boolean mask 2^24": work(_masking, 2**24),
        "searchsorted 2^22 in 2^16": work(_searching, 2**22),
        "histogram 2^24 in 100 bins": work(_counting, 2**24),
        "assignment by 2^24 indices": work(_assigning, 2**24),
        "add.at 2^24 in 1000": work(_adding_at, 2**24),
    }
