"""Reads a tensor at shifted coordinates, as `roll` and `pad` do. That fuses with later work."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core import Builder, DType, Layout, Shape, dtypes, memoize
from ..._core.boundaries import Fold, folded
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._plans.common.operands import Iota, element_strides
from ..base import Tensor, apart_from, assign, differentiable, new_result, through_aligned
from ..base.expressions import recorded, split_arguments

# Each adds to a kernel's arguments.
_MOST_AXES_IN_A_PASS = 3
# For `pad`, or for narrow elements, the coordinates take longer than the memory does.
_LEAST_PEELED_BYTES = 2**24


class Move(NamedTuple):
    """Along `axis` the result has `extent` elements, and the input's start at place `before`."""

    axis: int
    before: int
    extent: int


Moves = tuple[Move, ...]


@differentiable("remap", "x")
def remap(
    name: str, mode: str, x: Tensor, moves: Moves, out: Tensor, fills: Sequence[Any] = ()
) -> None:
    """`mode` is one of `numpy.pad`'s. `out` has the dtype of `x`, and may overlap it.

    For mode "constant", `fills` has two values for each move, to go before and after.
    """
    while len(moves) > _MOST_AXES_IN_A_PASS:
        first, moves = moves[:_MOST_AXES_IN_A_PASS], moves[_MOST_AXES_IN_A_PASS:]
        between = new_result(x.device, moved_shape(x.shape, first), x.dtype)
        remap(name, mode, x, first, between, fills[: 2 * len(first)])
        x, fills = between, fills[2 * len(first) :]
    x = apart_from(out, x)
    if not moves:
        assign(out, x, name)
    elif x.dtype.names:
        for field in x.dtype.names:
            remap(name, mode, x[field], moves, out[field], fills)
    elif out.size:
        is_slow = (x.itemsize < 4 or name == "pad") and x.nbytes >= _LEAST_PEELED_BYTES
        write = _peel if is_slow else _gather
        values = [*map(x.dtype.type, fills)]
        through_aligned(out, lambda target: write(name, mode, x, moves, target, values))


def moved_shape(shape: Shape, moves: Sequence[Move]) -> Shape:
    extents = {move.axis: move.extent for move in moves}
    return tuple(extents.get(axis, extent) for axis, extent in enumerate(shape))


def _peel(name: str, mode: str, x: Tensor, moves: Moves, out: Tensor, fills: list[Any]) -> None:
    """Copies the middle as a block, and gathers only the borders."""
    source, target = [slice(None)] * x.ndim, [slice(None)] * x.ndim
    for axis, before, extent in moves:
        start, end = max(before, 0), min(before + x.shape[axis], extent)
        source[axis], target[axis] = slice(start - before, end - before), slice(start, end)
    out.buffer  # noqa: B018 (with a buffer, the block is launched at once and hides the rest)
    assign(out[*target], x[*source], name)
    for number, move in enumerate(moves):
        for low, high in ((0, target[move.axis].start), (target[move.axis].stop, move.extent)):
            border = list(moves)
            border[number] = move._replace(before=move.before - low, extent=high - low)
            part = out[*[slice(None)] * move.axis, low:high]
            _gather(name, mode, x, tuple(border), part, fills)


def _gather(name: str, mode: str, x: Tensor, moves: Moves, out: Tensor, fills: list[Any]) -> None:
    shape = x.shape
    if 0 in shape:  # no element is used, but a kernel needs one to point at
        x = Tensor.empty(x.device, (1,) * len(shape), x.dtype)
    if x.dtype.char == "e":  # as a float, a NaN could lose its payload
        x, out, *fills = (each.view(dtypes.uint16) for each in (x, out, *fills))
    call, numbers = _plan(name, mode, shape, x.layout, moves, out.layout)
    recorded(x.device, call, (x, *numbers, *fills), out)


@memoize
def _plan(
    name: str, mode: str, shape: Shape, x: Layout, moves: Moves, out: Layout
) -> tuple[Call | None, tuple[Any, ...]]:
    """The call, and its operands between the tensor and any fills."""
    low, high = x.byte_range()
    index, strides = dtypes.position_dtype(2 * max(high - low, out.size)), element_strides(x)
    operands: list[Any]
    if mode == "wrap" and out.shape == shape and all(abs(m.before) < m.extent for m in moves):
        operands = [Iota(strides)]
        for axis, before, extent in moves:
            places, step = before % extent, strides[axis]
            shifts = np.array([places, (extent - places) * step, -places * step], index)
            operands += _coordinate(axis, len(shape)), *shifts
        operation = _turning(name, len(moves), x.dtype, index)
    else:
        moved = {move.axis for move in moves}
        still = Iota(tuple(0 if axis in moved else step for axis, step in enumerate(strides)))
        operands, is_far = [still, index.type(0)], False
        for axis, before, extent in moves:
            own = shape[axis]
            is_far |= max(before, extent - before - own) > own - (mode == "reflect")
            numbers = before, own, strides[axis], *Fold.of(mode, own)[1:]
            operands += _coordinate(axis, len(shape)), *map(index.type, numbers)
        operation = _operation(name, mode, is_far, len(moves), x.dtype, index)
    fills = (None,) * 2 * len(moves) * (mode == "constant")
    sources = x, *split_arguments(operands)[0], *fills
    return call_of(operation, sources, out) if out.size else None, tuple(operands)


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
    build = Builder([dtype, *[index] * (2 + 7 * axes), *[dtype] * 2 * axes * (mode == "constant")])
    table, offset, zero, *rest = build.arguments
    numbers, fills = rest[: 7 * axes], rest[7 * axes :]

    def apply(operation: str, *values: int) -> int:
        return (build.test if operation == "less" else build.apply)(operation, *values)

    is_inside = build.test("equal", zero, zero)
    beyond: list[int] = []
    for at, before, extent, stride, period, first, last in zip(*[iter(numbers)] * 7):
        at = build.apply("subtract", at, before)
        if mode == "constant":
            sides = build.test("less", at, zero), build.test("greater_equal", at, extent)
            is_outside = build.test("logical_or", *sides)
            is_inside = build.test("logical_and", is_inside, build.test("logical_not", is_outside))
            beyond += sides
            at = build.apply("where", is_outside, zero, at)
        else:
            at = folded(apply, at, mode, Fold(zero, period, first, last), is_far)
        offset = build.apply("add", offset, build.apply("multiply", at, stride))
    value = build.apply("gather", table, offset, is_inside, dtype=dtype)
    for is_beyond, constant in zip(beyond, fills):  # a later axis has the corners
        value = build.apply("where", is_beyond, constant, value)
    return operation_of(name, build.finish(value), (table,))
