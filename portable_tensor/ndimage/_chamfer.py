"""Counts of steps to the nearest zero, for any steps, and with SciPy's choice among equally near
zeros. They are whole-array operations, which double their reach each time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import dtypes
from .._numpy import namespace as pt
from .._numpy.base import Tensor
from .._numpy.take.gather import take_slices
from ._regions import positions_in

_FAR = 2**30  # more steps than any path has


def _overlap(step: NDArray[Any]) -> tuple[slice, ...]:
    """The pixels from which `step` leads to another."""
    return tuple(slice(max(-gap, 0), -gap if gap > 0 else None) for gap in step.tolist())


def _relax(costs: Tensor, steps: NDArray[Any], price: int) -> None:
    """Lower each cost to that of any pixel that `steps` lead to, in turn, plus `price` for each."""
    for step in steps:
        longest = min(extent for extent, gap in zip(costs.shape, step) if gap) - 1
        for count in 2 ** np.arange(longest.bit_length()):
            here, there = _overlap(count * step), _overlap(-count * step)
            costs[here] = pt.minimum(costs[here], costs[there] + int(count) * price)


def _sweep(costs: Tensor, nearest: Tensor | None, steps: NDArray[Any]) -> Tensor | None:
    """What one raster scan does, in which a pixel takes the first step that is best."""
    before = costs.copy()
    known = before
    while True:  # at an edge, slanting steps cannot be taken in every order
        _relax(costs, steps, 1)
        if not (costs < known).any():
            break
        known = costs.copy()
    if nearest is None:
        return None
    positions = positions_in(costs)
    leads_to = positions.copy()
    for step in steps[::-1]:
        here, there = _overlap(step), _overlap(-step)
        is_best = (costs[there] + 1 == costs[here]) & (costs[here] < before[here])
        leads_to[here] = pt.where(is_best, positions[there], leads_to[here])
    for _ in range(costs.size.bit_length()):
        leads_to = take_slices(leads_to.reshape(-1), leads_to)
    return take_slices(nearest.reshape(-1), leads_to)


def two_pass_chamfer(
    image: Tensor, structure: NDArray[Any], finds_nearest: bool
) -> tuple[Tensor, Tensor | None]:
    """The counts, or -1, and the flat positions of the zeros. The structure's first half counts."""
    steps = np.argwhere(structure)[: np.count_nonzero(structure.flat[: structure.size // 2])] - 1
    costs = (image != 0).astype(dtypes.int32) * _FAR
    nearest = _sweep(costs, positions_in(image) if finds_nearest else None, steps)
    nearest = _sweep(costs, nearest, -steps)
    return pt.where(costs < _FAR, costs, -1), nearest


def last_nearest(image: Tensor, structure: NDArray[Any]) -> tuple[Tensor, Tensor]:
    """The counts, or -1, and the flat position of the last of the nearest zeros, or 0."""
    size, steps = image.size, np.argwhere(structure) - 1
    costs = pt.where(
        image != 0, _FAR * size + size - 1, size - 1 - positions_in(image).astype(np.int64)
    )
    _relax(costs, steps[steps.any(axis=1)], size)
    return pt.where(costs < _FAR * size, costs // size, -1), size - 1 - costs % size
