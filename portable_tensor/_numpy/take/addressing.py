"""Gathers as operations of the engine, with their index arithmetic inside, so that they fuse."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from ..._core import Builder, DType, Options, current_options, dtypes, loops
from ..._core.layout import Layout, Shape, dense_layout, memoize
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._plans.common.operands import Iota
from ..._tensor.view import new_layout
from ..base.expressions import recorded
from ..base.tensor import Tensor, as_result, promise

# Each array of indices adds to a kernel's arguments.
MOST_INDICES = 4

# Each array of indices has the extent and the stride of its axis.
Terms: TypeAlias = tuple[tuple[int, int], ...]


class Addressing(NamedTuple):
    """Where each element of a gather's result lies in its table. All strides are in bytes."""

    shape: Shape
    strides: Shape  # They go with `shape`, and are 0 along the axes that only indices have.
    indexed: Terms
    trailing: int  # So many axes of the result follow the last axis of the indices.


def _displaced(build: Builder, start: int | None, dtype: DType, given: Sequence[DType]) -> int:
    """Add arguments (indices, extent, stride) for each dtype `given`, and sum their offsets."""
    total = start
    for own in given:
        index, extent, stride = map(build.argument, (own, dtype, dtype))
        offset = build.apply("displacement", build.cast(index, dtype), extent, stride)
        total = offset if total is None else build.apply("add", total, offset)
    assert total is not None
    return total


@memoize
def _gathering(name: str, dtype: DType, index: DType, has_iota: bool, *given: DType) -> Operation:
    build = Builder([dtype])
    offset = _displaced(build, build.argument(index) if has_iota else None, index, given)
    value = build.apply("gather", 0, offset, build.test("equal", offset, offset), dtype=dtype)
    return operation_of(name, build.finish(value), (0,))


class _AddressPlan(NamedTuple):
    call: Call | None  # This is None if the result is empty.
    scalars: tuple[Any, ...]
    layout: Layout
    nbytes: int


def _word(table: Layout) -> DType:
    """What the elements move as. A kernel would tidy bools and the NaNs of float16."""
    dtype = table.dtype
    if table.is_aligned and dtype.char not in "?eV":
        return dtype
    return dtypes.unsigned_of_size(math.gcd(dtype.itemsize, table.common_alignment, 8))


@memoize
def _plan(
    name: str, options: Options, table: Layout, addressing: Addressing, *indices: Layout
) -> _AddressPlan:
    shape, strides, indexed, trailing = addressing
    layout, nbytes = new_layout(options, shape, table.dtype)
    if 0 in shape or not nbytes:
        return _AddressPlan(None, (), layout, nbytes)
    word, out = _word(table), layout
    size = word.itemsize
    if size < table.dtype.itemsize:
        table, out = table.in_parts(word), out.in_parts(word)
        strides, trailing = (*strides, size), trailing + 1
    else:
        table, out = table._replace(dtype=word), out._replace(dtype=word)
    low, high = table.byte_range()
    reach = max((high - low) // size, *(extent for extent, _ in indexed))
    index = loops.index_dtype_for(reach, options.index_dtype)
    steps = tuple(stride // size if n > 1 else 0 for n, stride in zip(out.shape, strides))
    sources: list[Any] = [table, Iota(steps)] if any(steps) else [table]
    scalars: list[Any] = []
    for own, (extent, stride) in zip(indices, indexed):
        sources += own.followed_by(trailing), None, None
        scalars += index.type(extent), index.type(stride // size if extent > 1 else 0)
    operation = _gathering(name, word, index, any(steps), *(own.dtype for own in indices))
    return _AddressPlan(call_of(operation, tuple(sources), out), tuple(scalars), layout, nbytes)


def gathered(name: str, table: Tensor, addressing: Addressing, *indices: Tensor) -> Tensor:
    """A new tensor. The indices are aligned, and one that is out of range reads the last place."""
    options, device = current_options(), table.device
    layouts = [each.layout for each in indices]
    call, scalars, layout, nbytes = _plan(name, options, table.layout, addressing, *layouts)
    # The call has the layouts. The engine takes only their storages and offsets from the tensors.
    if call is None or call.out.dtype != layout.dtype:
        result = promise(device, layout, nbytes)
        return as_result(recorded(device, call, (table, *indices, *scalars), result))
    return recorded(device, call, (table, *indices, *scalars), layout)


@functools.cache
def _advancing(dtype: DType, *given: DType) -> Operation:
    build = Builder([dtype])
    return operation_of("take", build.finish(_displaced(build, 0, dtype, given)))


@memoize
def _slots_plan(
    shape: Shape, dtype: DType, terms: Terms, start: Layout | None, *indices: Layout
) -> _AddressPlan:
    layout = dense_layout(shape, dtype)
    sources = start, *(source for own in indices for source in (own, None, None))
    operation = _advancing(dtype, *(own.dtype for own in indices))
    call = None if 0 in shape else call_of(operation, sources, layout)
    scalars = tuple(dtype.type(number) for term in terms for number in term)
    return _AddressPlan(call, scalars, layout, layout.byte_range()[1])


def combined_slots(
    shape: Shape, first: int, indices: Sequence[Tensor], terms: Terms, dtype: DType = dtypes.int64
) -> Tensor:
    """Contiguous slots: `first`, plus an offset for each array of indices with its term."""
    slots: Any = dtype.type(first)
    for at in range(0, len(terms), MOST_INDICES):
        some, own = indices[at : at + MOST_INDICES], terms[at : at + MOST_INDICES]
        start, layouts = slots.layout if at else None, [each.layout for each in some]
        call, scalars, layout, _ = _slots_plan(shape, dtype, own, start, *layouts)
        slots = recorded(some[0].device, call, (slots, *some, *scalars), layout)
    return slots
