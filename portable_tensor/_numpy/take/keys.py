"""Reads a key with arrays in it, as NumPy does, and finds the elements that it picks."""

import functools
import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core import DType, Layout, Shape, broadcast_shapes, dtypes, indexing, loops, memoize
from ..._engine.bounds import names_each_once
from ..._runtime import recording
from ..._runtime.device import Device
from ..base import Tensor, as_tensor, common_device
from ..base.transfers import upload
from ..scan.nonzero import coordinates_of, positions_of
from .addressing import MOST_INDICES, Addressing, combined_slots, gathered
from .checks import Indices, checked_indices, is_ready
from .gather import as_indices, take_slices

_WHOLE = slice(None)
_BASIC_KINDS = {slice: "slice", int: "integer", type(None): "new", type(Ellipsis): "ellipsis"}

_MOST_CONSTANT_BYTES = 256


class KeyForm(NamedTuple):
    """Where the arrays of a key apply. The first two fields have an entry for each array."""

    starts: Shape  # This is its first axis in the tensor.
    axes: tuple[range, ...]  # These are its axes in the view.
    place: int  # The shape of the indices goes before this axis of the result.


class Key(NamedTuple):
    """`view` is what the rest of the key selects. It has the whole of each axis with an array."""

    view: Tensor
    arrays: list[Indices]
    form: KeyForm


class Chosen(NamedTuple):
    """A key whose arrays have become checked indices. Each counts over its axes in C order."""

    view: Tensor
    indices: list[Tensor]
    form: KeyForm
    shape: Shape  # The indices broadcast to this.

    def are_distinct(self) -> bool:
        """Whether it is known that no element is picked twice."""
        shapes = [each.layout.shape for each in self.indices if names_each_once(each)]
        return math.prod(common_shape(*shapes)) >= math.prod(self.shape)


class Selection(NamedTuple):
    """The slices of `table` at `slots` along `axis`. The table may span more than was chosen."""

    table: Tensor
    slots: Tensor
    axis: int

    @property
    def shape(self) -> Shape:
        extents, axis = self.table.layout.shape, self.axis
        return extents[:axis] + self.slots.layout.shape + extents[axis + 1 :]


@functools.lru_cache(maxsize=64)
def _uploaded(device: Device, dtype: DType, shape: Shape, data: bytes) -> Tensor:
    return upload(np.frombuffer(data, dtype).reshape(shape), device)


def constant(array: NDArray[Any], device: Device) -> Tensor:
    """The array on the device, to read only. The few small ones that a loop repeats are kept."""
    is_small = 0 < array.nbytes <= _MOST_CONSTANT_BYTES and not array.dtype.names
    if is_small and not recording.current.get():  # A recording keeps constants of its own.
        return _uploaded(device, array.dtype, array.shape, array.tobytes())
    return upload(array, device)


def _described(entry: Any) -> tuple[Indices, Shape, DType] | None:
    """An entry as an array, with its shape and dtype. This is None if it is no array."""
    if type(entry) is Tensor and entry.layout.shape:
        shape, _, dtype, _ = entry.layout
    elif indexing.is_array(entry):
        entry = as_indices(entry)
        shape, dtype = entry.shape, entry.dtype
    else:
        return None
    if dtype.kind not in "biu":
        raise IndexError(f"an array of indices must hold integers or bools, not {dtype}")
    return entry, shape, dtype


@memoize
def _form(shape: Shape, *kinds: str | Shape) -> KeyForm:
    """A kind names a sort of entry, or is the shape of a mask."""
    used = [len(x) if isinstance(x, tuple) else int(x not in ("new", "ellipsis")) for x in kinds]
    starts, axes, choosers, axis, view_axis = [], [], [], 0, 0
    for number, (kind, count) in enumerate(zip(kinds, used)):
        made = 0 if kind == "integer" else max(count, 1)
        if kind == "ellipsis":
            count = made = len(shape) - sum(used)
        if isinstance(kind, tuple) and any(n not in (0, own) for n, own in zip(kind, shape[axis:])):
            raise IndexError(
                f"a mask of shape {kind} does not match shape {shape} from axis {axis} on"
            )
        if kind == "indices" or isinstance(kind, tuple):
            starts.append(axis)
            axes.append(range(view_axis, view_axis + made))
        if kind not in ("slice", "new", "ellipsis"):  # Beside an array, an integer counts as one.
            choosers.append((number, view_axis))
        axis, view_axis = axis + count, view_axis + made
    are_together = bool(axes) and choosers[-1][0] - choosers[0][0] == len(choosers) - 1
    return KeyForm(tuple(starts), tuple(axes), choosers[0][1] if are_together else 0)


def parsed(x: Tensor, key: Any) -> Key:
    """This checks all but the values in the arrays, and does not wait for those."""
    basic: list[Any] = []
    kinds: list[str | Shape] = []
    arrays, device, shape = [], x.device, x.layout.shape
    for entry in key if isinstance(key, tuple) else (key,):
        kind = _BASIC_KINDS.get(type(entry))
        if kind is None and isinstance(entry, Tensor) and entry.device is not device:
            common_device((x, entry))  # This raises.
        if kind or (described := _described(entry)) is None:
            kinds.append(kind or "integer")
            basic.append(entry)
            continue
        array, own, dtype = described
        if dtype.kind == "b":
            arrays.append(array)
            kinds.append(own)
            basic += [_WHOLE] * len(own) or [None]
        elif own:
            arrays.append(array)
            kinds.append("indices")
            basic.append(_WHOLE)
        else:
            kinds.append("integer")
            basic.append(operator.index(array))
    if len(basic) <= len(shape) and all(map(_is_whole, basic)):
        view = x
    else:  # Without an array, the short way would give a copy of one element.
        view = x[tuple(basic)] if arrays and shape else x._select(tuple(basic))
    return Key(view, arrays, _form(shape, *kinds))


def _is_whole(entry: Any) -> bool:
    return entry is _WHOLE or (
        type(entry) is slice and entry.start is entry.stop is entry.step is None
    )


@memoize
def common_shape(*shapes: Shape) -> Shape:
    try:
        return broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"indices of shapes {list(shapes)} do not broadcast together") from None


def chosen_by(key: Key) -> Chosen:
    """This may wait for the count of each mask, and once for the check of all other indices."""
    view, arrays, form = key
    device, extents = view.device, view.layout.shape
    found: list[Any] = []
    doubtful, shapes = [], []
    for number, each in enumerate(arrays):
        if each.dtype.kind == "b":
            each = positions_of(as_tensor(each, device))
        else:
            if not isinstance(each, Tensor) and each.nbytes <= _MOST_CONSTANT_BYTES:
                each = constant(each, device)
            extent = extents[form.axes[number].start]
            if not (isinstance(each, Tensor) and is_ready(each, extent)):
                doubtful.append(number)
        found.append(each)
        shapes.append(each.shape)
    shape = common_shape(*shapes)
    if doubtful:
        # If no index is used, none is out of range.
        unused = np.zeros(shape, np.int64) if 0 in shape else None
        given = [
            (arrays[n] if unused is None else unused, form.starts[n], extents[form.axes[n].start])
            for n in doubtful
        ]
        for number, checked in zip(doubtful, checked_indices(device, given)):
            found[number] = checked
    return Chosen(view, found, form, shape)


class _Arrangement(NamedTuple):
    addressing: Addressing
    splits: tuple[Shape, ...]  # An array needs a coordinate for each of its extents here.
    # As one axis, the table steps through every offset that the indices can add up to.
    table: Layout
    lowest: int  # This is the least of those offsets, in steps of that axis.
    terms: tuple[tuple[int, int], ...]  # Each indexed axis has an extent, and a stride in steps.
    slot_dtype: DType


@memoize
def _arranged(view: Layout, form: KeyForm, shape: Shape) -> _Arrangement:
    axes, place = loops.axes_of(view.shape, [view.strides]), form.place
    parts = [loops.merged(axes[n] for n in own) or [loops.Axis(1, (0,))] for own in form.axes]
    indexed = tuple((extent, stride) for own in parts for extent, (stride,) in own)
    kept = [n for n in range(len(axes)) if not any(n in own for own in form.axes)]
    extents, strides, dtype, _ = view.permuted(kept)

    def inserted(own_extents: Shape, own_strides: Shape) -> tuple[Shape, Shape]:
        return (
            extents[:place] + own_extents + extents[place:],
            strides[:place] + own_strides + strides[place:],
        )

    (extent, step), lowest, terms = indexed[0], 0, indexed
    if len(indexed) > 1:
        step = math.gcd(*(stride for _, stride in indexed)) or dtype.itemsize
        terms = tuple((n, stride // step) for n, stride in indexed)
        reaches = [max(n - 1, 0) * steps for n, steps in terms]
        lowest, extent = sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + 1
    return _Arrangement(
        Addressing(*inserted(shape, (0,) * len(shape)), indexed, len(kept) - place),
        tuple(tuple(extent for extent, _ in own) for own in parts),
        Layout(*inserted((extent,), (step,)), dtype),
        lowest,
        terms,
        dtypes.position_dtype(max(extent, *(abs(number) for term in terms for number in term))),
    )


def _coordinates(picks: Chosen, arrangement: _Arrangement) -> list[Tensor]:
    """Indices for each indexed axis. A mask over axes that do not merge gives several."""
    if len(picks.indices) == len(arrangement.addressing.indexed):
        return picks.indices
    return [
        row
        for indices, extents in zip(picks.indices, arrangement.splits)
        for row in ([indices] if len(extents) == 1 else coordinates_of(indices, extents))
    ]


def picked(picks: Chosen) -> Tensor:
    """A copy of the elements."""
    arrangement = _arranged(picks.view.layout, picks.form, picks.shape)
    if len(arrangement.addressing.indexed) > MOST_INDICES:
        return take_slices(*selection_of(picks))
    return gathered("take", picks.view, arrangement.addressing, *_coordinates(picks, arrangement))


def selection_of(picks: Chosen) -> Selection:
    """The same elements, by indices along one axis."""
    view, _, form, shape = picks
    _, _, table, lowest, terms, dtype = arrangement = _arranged(view.layout, form, shape)
    slots, *others = rows = _coordinates(picks, arrangement)
    step = table.strides[form.place]
    if others:
        slots = combined_slots(shape, -lowest, rows, terms, dtype)
    return Selection(view.with_layout(table, lowest * step), slots, form.place)
