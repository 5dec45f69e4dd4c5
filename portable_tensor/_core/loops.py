"""Loop nests: the axes that a kernel walks, merged across its operands."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .dtypes import DType, int32, int64
from .layout import Shape

# Kernels round counts up to whole groups and tiles, so 32-bit indices keep some headroom.
_INT32_LIMIT = 2**31 - 2**24


class Axis(NamedTuple):
    extent: int
    strides: Shape  # one per operand, in elements


def axes_of(shape: Shape, strides: Sequence[Shape]) -> list[Axis]:
    return [
        Axis(extent, tuple(operand[axis] for operand in strides))
        for axis, extent in enumerate(shape)
    ]


def slowest_first(stride: int) -> float:
    """The key that sorts axes into an operand's memory order. Those that it lacks come first."""
    return -(abs(stride) or math.inf)


def merged(axes: Iterable[Axis], leader: int | None = None) -> list[Axis]:
    """Drop unit axes and join neighbours that every operand crosses evenly. Slowest first.

    With `leader`, the axes are first put in that operand's memory order.
    """
    moving = [axis for axis in axes if axis.extent != 1]
    if leader is not None:
        moving.sort(key=lambda axis: slowest_first(axis.strides[leader]))
    result: list[Axis] = []
    for axis in moving:
        if result and result[-1].strides == tuple(axis.extent * step for step in axis.strides):
            axis = Axis(result.pop().extent * axis.extent, axis.strides)
        result.append(axis)
    return result


def padded(axes: Sequence[Axis], operands: int, ranks: Sequence[int]) -> list[Axis]:
    """`axes` behind unit axes, up to the first of `ranks` that fits: fewer kernels to compile."""
    rank = next((rank for rank in ranks if rank >= len(axes)), len(axes))
    return [Axis(1, (0,) * operands)] * (rank - len(axes)) + list(axes)


def count_of(axes: Iterable[Axis]) -> int:
    return math.prod(axis.extent for axis in axes)


def reach_of(axes: Sequence[Axis]) -> int:
    """The largest count or offset that a walk over `axes` computes."""
    per_axis = [[abs(step) * (axis.extent - 1) for step in axis.strides] for axis in axes]
    return max([count_of(axes), *map(sum, zip(*per_axis))])


def index_dtype_for(reach: int, forced: DType | None) -> DType:
    if reach <= _INT32_LIMIT:
        return int32 if forced is None else forced
    if forced is not None and forced == int32:
        raise OverflowError(
            f"index_dtype=int32 is too narrow: this operation's offsets reach {reach}"
        )
    return int64


def division_constants(divisor: int, bits: int) -> tuple[int, int]:
    """(m, s) with n // divisor == (mul_hi(n, m) + n) >> s for every non-negative signed n."""
    shift = (divisor - 1).bit_length()
    return (((1 << shift) - divisor) << bits) // divisor + 1, shift


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, size: int) -> int:
    return ceil_div(count, size) * size


def power_of_two_above(count: int) -> int:
    return 1 << (count - 1).bit_length()


def power_of_two_below(count: int) -> int:
    return 1 << (count.bit_length() - 1)
