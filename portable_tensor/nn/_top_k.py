"""The greatest or least few elements of each line."""

import math
import operator

from numpy.lib.array_utils import normalize_axis_index

from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_real
from .._numpy.take.gather import gather

# Shorter blocks would leave too many candidates to repay the further launches.
_LEAST_BLOCK, _LEAST_BLOCKED_SIZE = 4, 2**16


def top_k(x: Operand, k: int, /, axis: int = -1, *, largest: bool = True) -> tuple[Tensor, Tensor]:
    """Return the `k` greatest elements along `axis`, or the least, in order, and their indices.

    NaN counts as the greatest value. Of equal elements, the one with the lower index comes first.
    """
    x, k = as_real("top_k", x), operator.index(k)
    axis = normalize_axis_index(axis, x.ndim)
    if not 0 <= k <= x.shape[axis]:
        raise ValueError(f"top_k cannot take {k} of the {x.shape[axis]} elements along axis {axis}")
    lines = pt.moveaxis(x, axis, -1)
    places = _by_blocks(lines, k, largest)
    return pt.moveaxis(_taken(lines, places), -1, axis), pt.moveaxis(places, -1, axis)


def _taken(lines: Tensor, places: Tensor) -> Tensor:
    """`take_along_axis`, without the wait for its check."""
    return gather("top_k", lines, places, lines.ndim - 1, places.shape, None)


def _by_sorting(lines: Tensor, k: int, largest: bool) -> Tensor:
    if not largest:
        return pt.argsort(lines)[..., :k].copy()
    # A descending sort would put NaN last. So sort the mirrored line, and read it backwards.
    return lines.shape[-1] - 1 - pt.argsort(lines[..., ::-1])[..., : -k - 1 : -1]


def _by_blocks(lines: Tensor, k: int, largest: bool) -> Tensor:
    """The best k elements lie in the k blocks that have the best leaders, or after the last."""
    *batch, length = lines.shape
    width = math.isqrt(length // max(k, 1))
    if width < _LEAST_BLOCK or lines.size < _LEAST_BLOCKED_SIZE or k == 0:
        return _by_sorting(lines, k, largest)
    whole = length - length % width
    blocks = lines[..., :whole].reshape(*batch, whole // width, width)
    leaders = blocks.max(-1) if largest else pt.fmin.reduce(blocks, -1)
    starts = pt.sort(_by_sorting(leaders, k, largest)) * width
    places = (starts[..., None] + pt.arange(width, device=lines.device)).reshape(*batch, k * width)
    if whole < length:
        rest = pt.arange(whole, length, device=lines.device)
        places = pt.concat([places, pt.broadcast_to(rest, (*batch, len(rest)))], axis=-1)
    return _taken(places, _by_sorting(_taken(lines, places), k, largest))
