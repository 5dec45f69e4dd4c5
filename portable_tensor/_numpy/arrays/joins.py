"""Functions that join tensors, or cut one into views. One operation copies several small parts."""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ..._core import Builder, Casting, DType, dtypes, result_dtype, variant
from ..._core.layout import MAX_RANK, Layout, Shape, memoize, shared_axis_order
from ..._engine.operations import Call, Operation, call_of, operation_of
from ..._plans.common.operands import Iota, element_strides
from ..._runtime.device import Device
from ..base import Tensor, is_tracked, new_result, recorded, require_output, shares_memory
from ..base.copies import as_operand, as_operands, assign, astype, copy
from .views import atleast_1d, atleast_2d, expand_dims, moveaxis, ndim, reshape

__all__ = ["append", "array_split", "column_stack", "concat", "dstack", "hsplit", "hstack", "split"]
__all__ += ["stack", "unstack", "vsplit", "vstack"]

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


def _batches(device: Device, parts: Sequence[Part], out: Layout) -> Iterator[list[Part]]:
    """The parts that are not empty, in the runs that are copied together."""
    most_elements = _MOST_ELEMENTS[device.settings.map.form] if _can_share(out) else 0
    most_elements *= not is_tracked(parts)  # The gradient of a plain copy is only a view.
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


def _copy_batch(out: Tensor, batch: Sequence[Part], axis: int) -> None:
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


def _tensors(
    arrays: Sequence[Any], out: Tensor | None, operation: str, dtype: DTypeLike | None = None
) -> list[Tensor]:
    arrays = list(arrays)
    if not arrays:
        raise ValueError(f"{operation} needs at least one tensor")
    return as_operands(arrays, out, dtypes.optional(dtype))


def concat(
    arrays: Sequence[Any],
    /,
    axis: int | None = 0,
    out: Tensor | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Tensor:
    """Join tensors along an existing axis. With `axis=None` they are flattened first."""
    parts = _tensors(arrays, out, "concat", dtype)
    if axis is None:
        parts, axis = [reshape(part, -1) for part in parts], 0
    if not parts[0].shape:
        raise ValueError("0-d tensors cannot be concatenated: use stack")
    axis = normalize_axis_index(axis, parts[0].ndim)
    return _join(parts, [part.layout for part in parts], axis, out, dtype, casting)


@memoize
def _agreed(axis: int, first: Layout, *others: Layout) -> tuple[Shape, tuple[DType, ...]]:
    """The order of the result's axes, and the parts' distinct dtypes."""
    rank, rest = len(first.shape), (first.shape[:axis], first.shape[axis + 1 :])
    for shape, _, _, _ in others:
        if len(shape) != rank or (shape[:axis], shape[axis + 1 :]) != rest:
            raise ValueError(f"cannot join shapes {first.shape} and {shape} along axis {axis}")
    given = dict.fromkeys(part.dtype for part in (first, *others))
    return shared_axis_order((first, *others), rank), tuple(given)


def _join(
    parts: list[Tensor],
    layouts: list[Layout],
    axis: int,
    out: Tensor | None,
    dtype: DTypeLike | None,
    casting: Casting,
) -> Tensor:
    """Each part is taken under its layout, which may have one more axis than it has."""
    order, given = _agreed(axis, *dict.fromkeys(layouts))
    device, first = parts[0].device, layouts[0].shape
    shape = (*first[:axis], sum([each.shape[axis] for each in layouts]), *first[axis + 1 :])
    if out is not None:
        if dtype is not None:
            raise TypeError(f"concat takes `out` or `dtype`, not both `out` and {np.dtype(dtype)}")
        require_output(out, shape, "concat")
        dtype = out.dtype
    elif dtype is None:
        dtype = given[0] if len(given) == 1 else result_dtype(*given)
    else:
        dtype = dtypes.normalise(dtype)
    for each in given:
        if each != dtype:
            dtypes.require_castable(each, dtype, "concat", casting)
    if out is None:
        out = new_result(device, shape, dtype, order)
    for number, part in enumerate(parts):
        if part.storage is out.storage and shares_memory(part, out):
            parts[number] = copy(part.with_layout(layouts[number]))
            layouts[number] = parts[number].layout
    start = 0
    for batch in _batches(device, list(zip(parts, layouts)), out.layout):
        end = start + sum([layout.shape[axis] for _, layout in batch])
        is_all = end - start == shape[axis]
        _copy_batch(out if is_all else out[*[slice(None)] * axis, start:end], batch, axis)
        start = end
    return out


def stack(
    arrays: Sequence[Any],
    axis: int = 0,
    out: Tensor | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Tensor:
    """Join tensors of one shape along a new axis."""
    parts = _tensors(arrays, out, "stack", dtype)
    if len(shapes := {part.shape for part in parts}) > 1:
        raise ValueError(f"stack needs tensors of one shape, not {sorted(shapes)}")
    if parts[0].ndim == MAX_RANK:
        raise ValueError(f"a tensor has at most {MAX_RANK} dimensions, not {MAX_RANK + 1}")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return _join(parts, [x.layout.with_new_axis(axis) for x in parts], axis, out, dtype, casting)


def _stacked(
    name: str,
    arrays: Sequence[Any],
    /,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    out: Tensor | None = None,
) -> Tensor:
    is_vertical = name == "vstack"
    parts = [
        (atleast_2d if is_vertical else atleast_1d)(x) for x in _tensors(arrays, out, name, dtype)
    ]
    axis = 0 if is_vertical else min(parts[0].ndim - 1, 1)
    return concat(parts, axis, out, dtype=dtype, casting=casting)


vstack = variant(_stacked, "vstack", "Join tensors along the first axis. A vector counts as a row.")
hstack = variant(_stacked, "hstack", "Join tensors along the second axis, or vectors end to end.")


def dstack(arrays: Sequence[Any], /, *, out: Tensor | None = None) -> Tensor:
    """Join tensors along the third axis. A matrix counts as one layer, and a vector as its row."""
    parts = [atleast_2d(part) for part in _tensors(arrays, out, "dstack")]
    return concat([expand_dims(x, 2) if x.ndim == 2 else x for x in parts], 2, out)


def column_stack(arrays: Sequence[Any], /, *, out: Tensor | None = None) -> Tensor:
    """Join tensors along the second axis. A vector counts as a column."""
    parts = _tensors(arrays, out, "column_stack")
    return concat([reshape(x, (x.size, 1)) if x.ndim < 2 else x for x in parts], 1, out)


def append(x: Any, /, values: Any, axis: int | None = None, *, out: Tensor | None = None) -> Tensor:
    """Return `x` followed by `values` along `axis`. Without `axis` both are flattened first."""
    return concat((x, values), axis, out)


def unstack(x: Any, /, *, axis: int = 0) -> tuple[Tensor, ...]:
    """Return a view for each position on `axis`, without that axis. A vector gives scalars."""
    x = as_operand(x)
    if not x.ndim:
        raise ValueError("a 0-d tensor has no axis to unstack")
    x = moveaxis(x, operator.index(axis), 0)
    return tuple(x[place] for place in range(len(x)))


def array_split(x: Any, /, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Return views cut at the given indices, or so many whose lengths differ by at most one."""
    x = as_operand(x)
    axis = normalize_axis_index(axis, x.ndim)
    cuts = indices_or_sections
    if ndim(cuts):
        edges = [0, *(cuts.tolist() if isinstance(cuts, Tensor) else cuts), x.shape[axis]]
    elif (count := operator.index(cuts)) > 0:
        length, spare = divmod(x.shape[axis], count)
        edges = [part * length + min(part, spare) for part in range(count + 1)]
    else:
        raise ValueError(f"the number of sections must be positive, not {count}")
    return [x[*[slice(None)] * axis, start:end] for start, end in itertools.pairwise(edges)]


def split(x: Any, /, indices_or_sections: Any, axis: int = 0) -> list[Tensor]:
    """Return views cut at the given indices, or so many of equal length."""
    parts = array_split(x, indices_or_sections, axis)
    if not ndim(indices_or_sections) and parts[0].shape != parts[-1].shape:
        length = sum(part.shape[axis] for part in parts)
        raise ValueError(f"{length} does not divide into {len(parts)} equal parts: use array_split")
    return parts


def vsplit(x: Any, /, indices_or_sections: Any) -> list[Tensor]:
    """Return `split` along the first axis, of at least two."""
    if ndim(x) < 2:
        raise ValueError(f"vsplit needs at least two dimensions, not {ndim(x)}")
    return split(x, indices_or_sections)


def hsplit(x: Any, /, indices_or_sections: Any) -> list[Tensor]:
    """Return `split` along the second axis, or along a vector."""
    return split(x, indices_or_sections, int(ndim(x) > 1))
