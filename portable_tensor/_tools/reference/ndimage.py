"""`scipy.ndimage` by its definitions.

A filter looks at all of every window, components are flooded, a distance tries every zero, and a
spline comes from a dense system of equations.
"""

import itertools
import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import Array

_PADDING = 12
# NumPy's names for the modes. Its "reflect" is ndimage's "mirror".
_PAD_MODES: Any = {"reflect": "symmetric", "grid-wrap": "wrap", "nearest": "edge"}


def windows(
    image: Array, footprint: Array, mode: str = "reflect", cval: float = 0, origin: Any = 0
) -> Array:
    """The elements under `footprint` at each place, along a new last axis."""
    sides = np.array(footprint.shape)
    widths = np.column_stack([sides // 2 + origin, (sides - 1) // 2 - origin])
    if mode == "constant":
        extended = np.pad(image, widths, constant_values=cval)
    else:
        extended = np.pad(image, widths, (_PAD_MODES | {"wrap": "wrap"}).get(mode, "reflect"))
    return sliding_window_view(extended, footprint.shape)[..., footprint != 0]


def correlate(image: Array, weights: Array, *extension: Any) -> Array:
    """`extension` is the mode, the constant and the origin."""
    return (windows(image, weights, *extension) * weights[weights != 0]).sum(axis=-1)


def gaussian(image: Array, sigma: float) -> Array:
    radius = round(4 * sigma)
    bell = np.exp(-((np.arange(-radius, radius + 1) / sigma) ** 2) / 2)
    for axis in range(image.ndim):
        others = [each for each in range(image.ndim) if each != axis]
        image = correlate(image, np.expand_dims(bell / bell.sum(), others))
    return image


def components(image: Array, structure: Array) -> Array:
    """Numbered from 1 in the order of their first pixels. `structure` has odd sides."""
    steps = np.argwhere(structure) - np.array(structure.shape) // 2
    labels, count = np.zeros(image.shape, np.int32), 0
    for start in np.argwhere(image):
        front = start[None]
        count += not labels[tuple(start)]
        while len(front := front[labels[tuple(front.T)] == 0]):
            labels[tuple(front.T)] = count
            near = np.unique((front[:, None] + steps).reshape(-1, image.ndim), axis=0)
            near = near[((near >= 0) & (near < image.shape)).all(axis=1)]
            front = near[image[tuple(near.T)] != 0]
    return labels


def lengths(gaps: Array, metric: str) -> Array:
    """Of the vectors along the last axis."""
    return np.linalg.norm(gaps, {"euclidean": 2, "taxicab": 1, "chessboard": np.inf}[metric], -1)


def nearest_zeros(
    image: Array, metric: str, sampling: Any = 1, last_wins: bool = False
) -> tuple[Array, Array]:
    """Distances and coordinates. Of equals, the first in F order wins, or the last in C order."""
    zeros = np.argwhere(image == 0)[::-1] if last_wins else np.argwhere(image.T == 0)[:, ::-1]
    pixels = np.moveaxis(np.indices(image.shape), 0, -1)
    distances = lengths((pixels[..., None, :] - zeros) * sampling, metric)
    nearest = np.moveaxis(zeros[distances.argmin(axis=-1)], -1, 0)
    return distances.min(axis=-1), nearest.astype(np.int32)


def _b_spline(order: int, x: Array) -> Array:
    if order == 0:
        return np.ones_like(x)
    reach = (order + 1) / 2 - np.abs(x)
    powers = (
        (-1) ** k * math.comb(order + 1, k) * np.maximum(reach - k, 0) ** order
        for k in range(order + 1)
    )
    return np.sum(list(powers), axis=0) / math.factorial(order)


def _source(index: Array, length: int, mode: str) -> Array:
    """The element that stands at `index`."""
    margin = int(np.abs(index).max(initial=0)) + 1
    return np.pad(np.arange(length), margin, _PAD_MODES.get(mode, "reflect"))[index + margin]


def coefficients(image: Array, order: int, axis: int, mode: str) -> Array:
    """Those of the spline along `axis` that passes through the samples."""
    length, taps = image.shape[axis], np.arange(-(order // 2), order // 2 + 1)
    system, rows = np.zeros((length, length)), np.arange(length)[:, None]
    columns = _source(rows + taps, length, "reflect" if mode == "nearest" else mode)
    np.add.at(system, (rows, columns), _b_spline(order, taps.astype(float)))
    return np.moveaxis(np.tensordot(np.linalg.inv(system), image, (1, axis)), 0, axis)


def interpolated(image: Array, points: Array, order: int, mode: str, cval: float) -> Array:
    """`points` has a first axis that goes over the axes of `image`, and no ties at order 0."""
    image = image.astype(float)
    if order > 1:
        if mode == "nearest":
            image, points = np.pad(image, _PADDING, "edge"), points + _PADDING
        elif mode == "grid-constant":
            image, points = np.pad(image, _PADDING, constant_values=cval), points + _PADDING
        for axis in range(image.ndim):
            image = coefficients(image, order, axis, mode)
    last = np.reshape(image.shape, (-1, *[1] * (points.ndim - 1))) - 1
    is_outside = (points < 0) | (points > last)
    if mode == "wrap":
        period = np.maximum(last, 1)
        wrapped = np.where(points < 0, period - -points % period, points % period)
        points = np.where(is_outside, wrapped, points)
    starts = np.floor(points + (order + 1) % 2 / 2).astype(int) - order // 2
    total = np.zeros(points.shape[1:])
    for tap in itertools.product(range(order + 1), repeat=image.ndim):
        at = starts + np.reshape(tap, last.shape)
        values = image[tuple(_source(*each, mode) for each in zip(at, image.shape))]
        if mode == "grid-constant":
            values = np.where(((at < 0) | (at > last)).any(axis=0), cval, values)
        total += _b_spline(order, points - at).prod(axis=0) * values
    return np.where(is_outside.any(axis=0), cval, total) if mode == "constant" else total
