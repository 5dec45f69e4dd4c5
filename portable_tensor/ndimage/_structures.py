"""Structuring elements. They are parameters, so they are NumPy arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._numpy.base import Tensor
from ._arguments import on_host, per_axis

__all__ = ["generate_binary_structure", "iterate_structure"]


def generate_binary_structure(rank: int, connectivity: int) -> NDArray[np.bool_]:
    """Return a NumPy array of side 3 that marks the centre and its neighbours.

    A neighbour differs from the centre on at most `connectivity` of the `rank` axes.
    """
    steps = np.count_nonzero(np.indices((3,) * max(rank, 0)) != 1, axis=0)
    return np.asarray(steps <= max(connectivity, 1))


def iterate_structure(
    structure: ArrayLike | Tensor, iterations: int, origin: int | Sequence[int] | None = None
) -> Any:
    """Return the NumPy array whose one dilation equals `iterations` of `structure`.

    With an `origin`, and 2 iterations or more, return that array and its own origin.
    """
    grown = marks = on_host(structure)
    if iterations < 2:
        return marks.copy()
    for _ in range(iterations - 1):
        last, grown = grown != 0, np.zeros(np.add(grown.shape, marks.shape) - 1, bool)
        for start in np.argwhere(marks):
            grown[tuple(map(slice, start, start + last.shape))] |= last
    if origin is None:
        return grown
    return grown, [iterations * each for each in per_axis(origin, marks.ndim, "origin")]
