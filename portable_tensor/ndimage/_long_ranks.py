"""Rank filters with a long window on one axis, in time that does not grow with the window.

This is a wavelet matrix. Each element is replaced by its place in the sorted order. From the top
bit down, those keys are partitioned stably by one bit. The keys of a window then still lie side by
side in each part, so counting tells which part has the wanted one.
"""

from typing import Any

from .._core import dtypes
from .._core.boundaries import Boundary
from .._numpy import namespace as pt
from .._numpy.base import Tensor
from .._numpy.take.gather import take_slices
from .._numpy.take.keys import Selection
from .._numpy.take.scatter import put
from .._plans.ndimage.running import Line
from ._folds import as_elements
from ._windows import as_window, padded


def _moved(values: Tensor, places: Tensor) -> Tensor:
    """`values`, each at its place. The places are a permutation."""
    result = pt.empty_like(values)
    put(Selection(result, places, 0), values, is_distinct=True)
    return result


def ranks_along(line: Line, cval: Any, rank: int, image: Tensor) -> Tensor:
    """The element of `rank` in each window of an image that is not empty."""
    lines = pt.moveaxis(image, line.axis, -1)
    window = as_window(line._replace(axis=image.ndim - 1), image.ndim)
    fill = as_elements(cval, image.dtype) if line.boundary == Boundary.CONSTANT else 0
    extended = padded(lines, window, fill)
    values, index = extended.reshape(-1), dtypes.position_dtype(2 * extended.size)
    order, places = pt.argsort(values), pt.arange(values.size, dtype=index, device=image.device)
    keys = _moved(places, order)
    starts = places.reshape(extended.shape)[..., : lines.shape[-1]].reshape(-1)
    stops, wanted = starts + line.size, pt.full_like(starts, rank)
    for bit in reversed(range(values.size.bit_length())):
        is_low = (keys >> bit) & 1 == 0
        lows_before = pt.cumulative_sum(is_low, dtype=index, include_initial=True)
        lows = lows_before[-1, ...]
        low_starts, low_stops = take_slices(lows_before, starts), take_slices(lows_before, stops)
        goes_low = wanted < low_stops - low_starts
        wanted = pt.where(goes_low, wanted, wanted - (low_stops - low_starts))
        starts = pt.where(goes_low, low_starts, lows + starts - low_starts)
        stops = pt.where(goes_low, low_stops, lows + stops - low_stops)
        keys = _moved(keys, pt.where(is_low, lows_before[:-1], lows + places - lows_before[:-1]))
    found = take_slices(values, take_slices(order, take_slices(keys, starts)))
    return pt.moveaxis(found.reshape(lines.shape), -1, line.axis)
