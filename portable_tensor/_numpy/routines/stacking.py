"""Further ways to join, cut and arrange tensors."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.exceptions import AxisError
from numpy.lib.array_utils import normalize_axis_index

from ..._core import Shape, defaults_for, result_dtype
from .. import families as pt
from ..base import Operand, Tensor, as_operand, as_tensor, common_device
from .indices import ogrid
from .operands import as_tensors

__all__ = ["atleast_3d", "block", "broadcast", "c_", "diagflat", "dsplit", "r_", "rollaxis"]


def atleast_3d(*arrays: Any) -> Any:
    """Return a view with at least three axes; for several arguments, a tuple of such views.

    A vector gets the shape (1, n, 1), and a matrix (m, n, 1).
    """
    views = tuple(x if x.ndim > 2 else pt.atleast_2d(x)[..., None] for x in as_tensors(*arrays))
    return views[0] if len(views) == 1 else views


def dsplit(x: Any, /, indices_or_sections: Any) -> list[Tensor]:
    """Return `split` along the third axis."""
    if pt.ndim(x) < 3:
        raise ValueError(f"dsplit needs at least three dimensions, not {pt.ndim(x)}")
    return pt.split(x, indices_or_sections, 2)


def rollaxis(x: Any, /, axis: int, start: int = 0) -> Tensor:
    """Return a view in which `axis` lies before the axis that is now at `start`."""
    x = as_operand(x)
    axis = normalize_axis_index(axis, x.ndim)
    if not -x.ndim <= start <= x.ndim:
        raise AxisError(start, x.ndim, "start")
    start += x.ndim * (start < 0)
    return pt.moveaxis(x, axis, start - (axis < start))


def diagflat(x: Operand, /, k: int = 0) -> Tensor:
    """Return a matrix with the flattened `x` on diagonal `k`."""
    return pt.diag(pt.ravel(x), k)


def _leaves(nested: Any, depth: int = 0) -> Iterator[tuple[Any, int]]:
    if isinstance(nested, tuple):
        raise TypeError("block arranges by lists alone, since a tuple could also be a vector")
    if not isinstance(nested, list):
        yield nested, depth
    elif not nested:
        raise ValueError("each list given to block needs at least one item")
    else:
        for item in nested:
            yield from _leaves(item, depth + 1)


def block(arrays: Any, /) -> Tensor:
    """Join nested lists of blocks: the innermost along the last axis, and so on outwards."""
    leaves, depths = zip(*_leaves(arrays))
    if len(set(depths)) > 1:
        raise ValueError(f"the blocks must lie equally deep in lists, not at {sorted(set(depths))}")
    device, rank = common_device(leaves), max(depths[0], *map(pt.ndim, leaves))

    def joined(nested: Any, depth: int) -> Tensor:
        if not depth:
            x = as_tensor(nested, device)
            return pt.expand_dims(x, range(rank - x.ndim))
        return pt.concat([joined(item, depth - 1) for item in nested], -depth)

    return joined(arrays, depths[0]) if depths[0] else pt.copy(arrays)


class _Joiner:
    """`r_[a, 0, 1:4]` joins along the first axis, and `c_[u, v]` joins vectors as columns.

    A slice stands for what `mgrid` makes of it. A first item such as "0,2,-1" gives the axis, the
    least rank, and the place of an item's own axes among those that this rank adds.
    """

    def __init__(self, name: str, *settings: int) -> None:
        self._name, self._settings = name, settings

    def __getitem__(self, key: Any) -> Tensor:
        items, given = list(key) if isinstance(key, tuple) else [key], []
        if items and isinstance(items[0], str):
            directive = items.pop(0)
            try:
                given = [int(number) for number in directive.split(",", 2)]
            except ValueError:
                raise ValueError(
                    f"{self._name} takes up to three integers as its directive, not {directive!r}"
                ) from None
        axis, rank, place = *given, *self._settings[len(given) :]
        with common_device(items) as device, defaults_for(*items):
            items = [ogrid[x] if isinstance(x, slice) else x for x in items]
            parts = [x if np.isscalar(x) else as_tensors(x)[0] for x in items]
        dtype = result_dtype(*parts)
        tensors = [pt.asarray(x, dtype, device=device) for x in parts]
        return pt.concat([self._lifted(x, rank, place) for x in tensors], axis)

    @staticmethod
    def _lifted(x: Tensor, rank: int, place: int) -> Tensor:
        if (added := rank - x.ndim) <= 0:
            return x
        first = normalize_axis_index(place, added + 1)
        return pt.expand_dims(x, [*range(first), *range(first + x.ndim, rank)])

    def __repr__(self) -> str:
        return f"portable_tensor.{self._name}"


r_ = _Joiner("r_", 0, 1, -1)
c_ = _Joiner("c_", -1, 2, 0)


class broadcast:
    """The shape that the operands broadcast to, and in `values` their views of that shape."""

    def __init__(self, *arrays: Any) -> None:
        self.values = pt.broadcast_arrays(*arrays)
        self.shape: Shape = pt.broadcast_shapes(*(x.shape for x in self.values))
        self.nd = self.ndim = len(self.shape)
        self.size, self.numiter = math.prod(self.shape), len(arrays)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        return zip(*map(pt.ravel, self.values))
