"""Says how views of one storage lie to each other. These are pure functions of layouts.

A slice of a result can often be passed on to its operands: `(a + b)[1:]` is `a[1:] + b[1:]`, so the
sum need not be stored. That holds whenever each axis of the slice moves along one of the result.
"""

import enum
import math
from typing import NamedTuple

from .._core.dtypes import uint8
from .._core.layout import Layout, Shape, memoize, overlap
from .._plans.common.operands import Iota


class Mapping(NamedTuple):
    """A view as a function of coordinates."""

    start: Shape  # These are the base's coordinates of the view's first element.
    moves: tuple[tuple[int, int], ...]  # Each axis of the view has an axis of the base and a step.


class Relation(enum.IntEnum):
    """How the elements of a read lie to those of a write."""

    APART, SAME, CLASHING = range(3)


@memoize
def relation_of(read: Layout, written: Layout, shift: int) -> Relation:
    """The read starts `shift` bytes after the write."""
    if not shift and read[:2] == written[:2] and read.dtype.itemsize == written.dtype.itemsize:
        return Relation.SAME
    return Relation.CLASHING if overlap(written, 0, read, shift) else Relation.APART


def iota_layout(iota: Iota, shape: Shape) -> Layout:
    """An iota as if it were bytes in memory, so that slices and broadcasts apply to it."""
    return Layout(shape, iota.strides, uint8)


@memoize
def mapping_of(base: Layout, view: Layout, offset: int) -> Mapping | None:
    """This is None if an axis of the view crosses several of the base, as after most reshapes."""
    if view.dtype != base.dtype or not base.shape or 0 in view.shape:
        return None
    moving = [axis for axis, extent in enumerate(base.shape) if extent > 1]
    moving.sort(key=lambda axis: -base.strides[axis])
    start = [0] * len(base.shape)
    for axis in moving:
        start[axis], offset = divmod(offset, base.strides[axis])
    lowest, highest, moves = start.copy(), start.copy(), []
    for extent, stride in zip(view.shape, view.strides):
        axis = step = 0
        if extent > 1 and stride:
            axis = next((axis for axis in moving if stride % base.strides[axis] == 0), -1)
            if axis < 0:
                return None
            step = stride // base.strides[axis]
            (highest if step > 0 else lowest)[axis] += step * (extent - 1)
        moves.append((axis, step))
    is_inside = min(lowest) >= 0 and all(at < n for at, n in zip(highest, base.shape))
    return Mapping(tuple(start), tuple(moves)) if is_inside and not offset else None


def passed_on(operand: Layout, base: Layout, view: Layout, offset: int) -> tuple[Layout, int]:
    """The elements of an operand of `base` that the view needs, and the shift to their first."""
    mapping = mapping_of(base, view, offset)
    assert mapping is not None
    strides = operand.broadcast(base.shape).strides
    shift = sum(at * stride for at, stride in zip(mapping.start, strides))
    moved = tuple(strides[axis] * step for axis, step in mapping.moves)
    return Layout(view.shape, moved, operand.dtype, math.gcd(operand.alignment, shift)), shift
