"""Copies the parts of a join into its result. Several small parts share one operation."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..._core import Builder, DType, Layout, dtypes, memoize
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._plans.common.operands import Iota, element_strides
from ..._runtime.device import Device
from ..base import Tensor
from ..base.copies import assign, astype
from ..base.expressions import recorded

# The layout stands in for the tensor's own, so that `stack` need not make a view of each part.
Part: TypeAlias = tuple[Tensor, Layout]

# An operation takes one of these numbers of parts, so that few kernels serve all joins.
_ARITIES = (2, 3, 4, 8)
# Each element is chosen from all of an operation's parts. Past this, that costs more than launches.
_MOST_ELEMENTS = {"cpu": 2**15, "gpu": 2**19}
# These keep a kernel within the 1,024 bytes of arguments that every device takes.
_MOST_AXES, _ARGUMENT_BYTES_PER_PART = 3, 160
_MOST_BYTES_APART = 2**30  # The offsets into a part are int32.


def _can_share(layout: Layout) -> bool:
    """A kernel would tidy bools and the NaNs of float16, which a copy must keep."""
    low, high = layout.byte_range()
    is_plain = layout.is_aligned and layout.dtype.char not in "?eV"
    return is_plain and len(layout.shape) <= _MOST_AXES and high - low < _MOST_BYTES_APART


def batches(device: Device, parts: Sequence[Part], out: Layout) -> Iterator[list[Part]]:
    """The parts that are not empty, in the runs that are copied together."""
    most_elements = _MOST_ELEMENTS[device.settings.map.form] if _can_share(out) else 0
    most_parts = min(_ARITIES[-1], device.max_argument_bytes // _ARGUMENT_BYTES_PER_PART)
    most_parts = max(arity for arity in (1, *_ARITIES) if arity <= most_parts)
    batch: list[Part] = []
    total = 0
    for part in parts:
        if size := _shared_size(part[1]):
            if batch and (total + size > most_elements or len(batch) == most_parts):
                yield batch
                batch, total = [], 0
            batch.append(part)
            total += size
    if batch:
        yield batch


@memoize
def _shared_size(layout: Layout) -> int:
    """A part that must be copied alone counts as too large for any batch."""
    return layout.size and (layout.size if _can_share(layout) else _MOST_BYTES_APART)


@functools.cache
def _joining(dtype: DType, count: int, are_tables: bool) -> Operation:
    """The first argument is the coordinate along the joined axis. Then each part has its own.

    Those are its start, and its values. A table's values are at an iota's offset plus a shift.
    """
    index = dtypes.int32
    build = Builder([index])
    parts = [
        [build.argument(own) for own in (index, dtype, *[index, index] * are_tables)]
        for _ in range(count)
    ]
    result, is_before_later = None, None
    for start, value, *offsets in reversed(parts):
        if are_tables:
            is_inside = build.test("greater_equal", 0, start)
            if is_before_later is not None:
                is_inside = build.test("logical_and", is_inside, is_before_later)
            offset = build.apply("add", *offsets)
            value = build.apply("gather", value, offset, is_inside, dtype=dtype)
        if result is not None and is_before_later is not None:
            value = build.apply("where", is_before_later, value, result)
        result, is_before_later = value, build.test("less", 0, start)
    assert result is not None
    tables = tuple(part[1] for part in parts if are_tables)
    return operation_of("concat", build.finish(result), tables)


@memoize
def _plan(out: Layout, axis: int, *parts: Layout) -> tuple[Call, int, list[Any]]:
    """The call, how often it takes the last part again to fill its arguments, and its scalars."""
    extents = [part.shape[axis] for part in parts]
    # A part of one layer broadcasts along the axis, and so the work that gives it can fuse too.
    are_tables = max(extents) > 1
    spare = next(arity for arity in _ARITIES if arity >= len(parts)) - len(parts)
    starts = itertools.accumulate([0, *extents, *[0] * spare])
    sources: list[Any] = [Iota(tuple(int(n == axis) for n in range(len(out.shape))))]
    scalars = []
    for part, start in zip((*parts, *parts[-1:] * spare), starts):
        sources += None, part
        scalars.append(np.int32(start))
        if are_tables:
            steps = tuple(step * (n > 1) for n, step in zip(part.shape, element_strides(part)))
            sources += Iota(steps), None
            # Both terms of an offset may wrap round, and their sum is still right.
            scalars.append(np.int64(-start * steps[axis]).astype(np.int32))
    operation = _joining(out.dtype, len(parts) + spare, are_tables)
    return call_of(operation, tuple(sources), out), spare, scalars


def _view(part: Part) -> Tensor:
    x, layout = part
    return x if x.layout is layout else x.with_layout(layout)


def copy_batch(out: Tensor, batch: Sequence[Part], axis: int) -> None:
    """`out` has just the room for these parts, and overlaps none of them."""
    if len(batch) == 1:
        assign(out, _view(batch[0]), "concat")
        return
    dtype, tensors, layouts = out.dtype, [], []
    for x, layout in batch:
        if layout.dtype != dtype:
            x = astype(_view((x, layout)), dtype)
            layout = x.layout
        tensors.append(x)
        layouts.append(layout)
    call, spare, scalars = _plan(out.layout, axis, *layouts)
    recorded(out.device, call, (*tensors, *tensors[-1:] * spare, *scalars), out)
