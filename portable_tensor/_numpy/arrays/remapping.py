"""Reads a tensor at shifted coordinates, as `roll` and `pad` do. That fuses with later work."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core import dtypes
from ..._core.boundaries import Fold, folded
from ..._core.dtypes import DType
from ..._core.expression import Builder
from ..._core.layout import Shape, memoize
from ..._engine.operations import Operation, operation_of
from ..._plans.common.operands import Iota, element_strides
from ..base.copies import apart_from, assign, through_aligned
from ..base.expressions import defer
from ..base.tensor import Tensor, new_result

# Each adds to a kernel's arguments.
_MOST_AXES_IN_A_PASS = 3
# For `pad`, or for narrow elements, the coordinates take longer than the memory does.
_LEAST_PEELED_BYTES = 2**24


class Move(NamedTuple):
    """Along `axis` the result has `extent` elements, and the input's start at place `before`."""

    axis: int
    before: int
    extent: int
    constants: Sequence[Any] = ()  # before and after, for mode "constant"


def remap(name: str, mode: str, x: Tensor, moves: Sequence[Move], out: Tensor) -> None:
    """`mode` is one of `numpy.pad`'s. `out` has the dtype of `x`, and may overlap it."""
    while len(moves) > _MOST_AXES_IN_A_PASS:
        first, moves = moves[:_MOST_AXES_IN_A_PASS], moves[_MOST_AXES_IN_A_PASS:]
        between = new_result(x.device, moved_shape(x.shape, first), x.dtype)
        remap(name, mode, x, first, between)
        x = between
    x = apart_from(out, x)
    if not moves:
        assign(out, x, name)
    elif x.dtype.names:
        for field in x.dtype.names:
            remap(name, mode, x[field], moves, out[field])
    elif out.size:
        is_slow = x.nbytes >= _LEAST_PEELED_BYTES and (x.itemsize < 4 or name == "pad")
        through_aligned(
            out, lambda target: (_peel if is_slow else _gather)(name, mode, x, moves, target)
        )


def moved_shape(shape: Shape, moves: Sequence[Move]) -> Shape:
    extents = {move.axis: move.extent for move in moves}
    return tuple(extents.get(axis, extent) for axis, extent in enumerate(shape))


def _peel(name: str, mode: str, x: Tensor, moves: Sequence[Move], out: Tensor) -> None:
    """Copies the middle as a block, and gathers only the borders."""
    source, target = [slice(None)] * x.ndim, [slice(None)] * x.ndim
    for axis, before, extent, _ in moves:
        start, end = max(before, 0), min(before + x.shape[axis], extent)
        source[axis], target[axis] = slice(start - before, end - before), slice(start, end)
    out.buffer  # noqa: B018 (with a buffer, the block is launched at once and hides the rest)
    assign(out[*target], x[*source], name)
    for number, move in enumerate(moves):
        for low, high in ((0, target[move.axis].start), (target[move.axis].stop, move.extent)):
            border = list(moves)
            border[number] = move._replace(before=move.before - low, extent=high - low)
            _gather(name, mode, x, border, out[*[slice(None)] * move.axis, low:high])


def _gather(name: str, mode: str, x: Tensor, moves: Sequence[Move], out: Tensor) -> None:
    shape, dtype = x.shape, x.dtype
    if not x.size:  # no element is used, but a kernel needs one to point at
        x = Tensor.empty(x.device, (1,) * len(shape), dtype)
    is_half = dtype == dtypes.float16
    if is_half:  # as a float, a NaN could lose its payload
        x, out = x.view(dtypes.uint16), out.view(dtypes.uint16)
    low, high = x.layout.byte_range()
    index = dtypes.position_dtype(2 * max(high - low, out.size))
    strides = element_strides(x.layout)
    if mode == "wrap" and out.shape == shape and all(abs(m.before) < m.extent for m in moves):
        turns: list[Any] = [x, Iota(strides)]
        for axis, before, extent, _ in moves:
            places, step = before % extent, strides[axis]
            shifts = np.array([places, (extent - places) * step, -places * step], index)
            turns += _coordinate(axis, len(shape)), *shifts
        defer(_turning(name, len(moves), x.dtype, index), turns, out)
        return
    moved = {move.axis for move in moves}
    still = Iota(tuple(0 if axis in moved else step for axis, step in enumerate(strides)))
    operands: list[Any] = [x, still, index.type(0)]
    is_far = False
    for axis, before, extent, constants in moves:
        own = shape[axis]
        is_far |= max(before, extent - before - own) > own - (mode == "reflect")
        numbers = before, own, strides[axis], *Fold.of(mode, own)[1:]
        operands += _coordinate(axis, len(shape)), *map(index.type, numbers)
        values = [dtype.type(value) for value in constants]
        operands += [value.view(x.dtype) for value in values] if is_half else values
    defer(_operation(name, mode, is_far, len(moves), x.dtype, index), operands, out)


def _coordinate(axis: int, rank: int) -> Iota:
    return Iota(tuple(int(each == axis) for each in range(rank)))


@memoize
def _turning(name: str, axes: int, dtype: DType, index: DType) -> Operation:
    """A roll, in a third of the steps: each axis shifts an element by one of two amounts."""
    build = Builder([dtype, index, *[index] * 4 * axes])
    table, offset, *rest = build.arguments
    for at, places, wrapped, moved in zip(*[iter(rest)] * 4):
        shift = build.apply("where", build.test("less", at, places), wrapped, moved)
        offset = build.apply("add", offset, shift)
    value = build.apply("gather", table, offset, build.test("equal", offset, offset), dtype=dtype)
    return operation_of(name, build.finish(value), (table,))


@memoize
def _operation(
    name: str, mode: str, is_far: bool, axes: int, dtype: DType, index: DType
) -> Operation:
    """If `is_far`, a coordinate may lie more than the input's length beyond its ends."""
    of_axis = [index] * 7 + [dtype] * 2 * (mode == "constant")
    build = Builder([dtype, index, index, *of_axis * axes])
    table, offset, zero, *rest = build.arguments

    def apply(operation: str, *values: int) -> int:
        return (build.test if operation == "less" else build.apply)(operation, *values)

    is_inside = build.test("equal", zero, zero)
    fills: list[tuple[int, int]] = []
    for start in range(0, len(rest), len(of_axis)):
        at, before, extent, stride, period, first, last, *constants = rest[start:][: len(of_axis)]
        at = build.apply("subtract", at, before)
        if mode == "constant":
            sides = build.test("less", at, zero), build.test("greater_equal", at, extent)
            is_outside = build.test("logical_or", *sides)
            is_inside = build.test("logical_and", is_inside, build.test("logical_not", is_outside))
            fills += zip(sides, constants)
            at = build.apply("where", is_outside, zero, at)
        else:
            at = folded(apply, at, mode, Fold(zero, period, first, last), is_far)
        offset = build.apply("add", offset, build.apply("multiply", at, stride))
    value = build.apply("gather", table, offset, is_inside, dtype=dtype)
    for is_beyond, constant in fills:  # a later axis has the corners
        value = build.apply("where", is_beyond, constant, value)
    return operation_of(name, build.finish(value), (table,))
