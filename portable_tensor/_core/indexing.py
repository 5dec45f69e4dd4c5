"""Basic indexing: integers, slices, None and Ellipsis."""

import operator
from typing import Any

import numpy as np

from .layout import MAX_RANK, Layout, Shape, dense_layout

_BASIC_TYPES = frozenset({int, slice, type(None), type(Ellipsis)})


def basic_view(layout: Layout, key: Any) -> tuple[Shape, Shape, int]:
    """The shape, strides and byte offset that `key` selects from `layout`."""
    entries = key if isinstance(key, tuple) else (key,)
    rank = len(layout.shape)
    indexed = sum(entry is not None and entry is not Ellipsis for entry in entries)
    if indexed > rank:
        raise IndexError(
            f"too many indices: the tensor is {rank}-dimensional, but {indexed} were indexed"
        )
    if sum(entry is Ellipsis for entry in entries) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")

    shape: list[int] = []
    strides: list[int] = []
    offset = axis = 0
    for entry in entries:
        if entry is None:
            shape.append(1)
            strides.append(0)
        elif entry is Ellipsis:
            end = axis + rank - indexed
            shape += layout.shape[axis:end]
            strides += layout.strides[axis:end]
            axis = end
        elif isinstance(entry, slice):
            chosen = range(layout.shape[axis])[entry]
            shape.append(len(chosen))
            strides.append(layout.strides[axis] * (chosen.step if len(chosen) > 1 else 1))
            offset += layout.strides[axis] * chosen.start if chosen else 0
            axis += 1
        else:
            offset += layout.strides[axis] * _position(entry, axis, layout.shape[axis])
            axis += 1
    if len(shape) + rank - axis > MAX_RANK:
        raise IndexError(f"the result would have more than {MAX_RANK} dimensions")
    return (*shape, *layout.shape[axis:]), (*strides, *layout.strides[axis:]), offset


def _position(entry: Any, axis: int, extent: int) -> int:
    try:
        position = operator.index(entry)
    except TypeError:
        raise IndexError(
            "only integers, slices, ellipsis ('...'), None, and arrays of integers or bools are "
            f"valid indices, not {type(entry).__name__}"
        ) from None
    if not -extent <= position < extent:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {extent}")
    return position % extent


def is_array(entry: Any) -> bool:
    """Whether an entry of a key is an array of indices or a mask, as even a lone bool is."""
    if getattr(entry, "access", "") in ("scalar", "element") and entry.dtype.kind in "iu":
        return False  # such as `argmax()`, which selects a view as NumPy's integers do
    return isinstance(entry, bool | np.bool_) or (
        hasattr(entry, "__len__") and not isinstance(entry, str | bytes)
    )


def is_basic(key: Any) -> bool:
    for entry in key if isinstance(key, tuple) else (key,):
        if type(entry) not in _BASIC_TYPES and is_array(entry):
            return False
    return True


def has_ellipsis(key: Any) -> bool:
    return any(entry is Ellipsis for entry in (key if isinstance(key, tuple) else (key,)))


def field_view(layout: Layout, name: str) -> tuple[Layout, int]:
    """The layout and byte offset of a structured dtype's field. A sub-array adds axes."""
    if not layout.dtype.fields:
        raise IndexError(f"only a structured tensor has fields, and this one is {layout.dtype}")
    if name not in layout.dtype.fields:
        raise ValueError(f"no field of name {name!r}: there are {layout.dtype.names}")
    dtype, offset, *_ = layout.dtype.fields[name]
    inner = dense_layout(dtype.shape, dtype.base)
    return Layout(layout.shape + inner.shape, layout.strides + inner.strides, inner.dtype), offset
