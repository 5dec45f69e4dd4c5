"""Reads a key with arrays in it, as NumPy does, and finds the elements that it picks."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from ..._core import dtypes, indexing, loops
from ..._core.layout import Layout, Shape, broadcast_shapes, memoize
from ..._engine.bounds import names_each_once
from ..base.checks import common_device
from ..base.copies import as_tensor
from ..base.tensor import Tensor
from ..scan.nonzero import coordinates_of, positions_of
from .addressing import MOST_INDICES, Addressing, combined_slots, gathered
from .checks import Indices, checked_indices
from .gather import as_indices, take_slices

_WHOLE, _ARRAYS = slice(None), (Tensor, np.ndarray)


class Form(NamedTuple):
    """Where the arrays of a key apply. The first two fields have an entry for each array."""

    starts: Shape  # This is its first axis in the tensor.
    axes: tuple[range, ...]  # These are its axes in the view.
    place: int  # The shape of the indices goes before this axis of the result.


class Key(NamedTuple):
    """`view` is what the rest of the key selects. It has the whole of each axis with an array."""

    view: Tensor
    arrays: list[Indices]
    form: Form


class Picks(NamedTuple):
    """A key whose arrays have become checked indices. Each counts over its axes in C order."""

    view: Tensor
    indices: list[Tensor]
    form: Form
    shape: Shape  # The indices broadcast to this.

    def are_distinct(self) -> bool:
        """Whether it is known that no element is picked twice."""
        shapes = [each.layout.shape for each in self.indices if names_each_once(each)]
        return math.prod(_common_shape(*shapes)) >= math.prod(self.shape)


class Selection(NamedTuple):
    """The slices of `table` at `slots` along `axis`. The table may span more than was chosen."""

    table: Tensor
    slots: Tensor
    axis: int

    @property
    def shape(self) -> Shape:
        extents, axis = self.table.layout.shape, self.axis
        return extents[:axis] + self.slots.layout.shape + extents[axis + 1 :]


def _normalised(entry: Any) -> Any:
    if not indexing.is_array(entry):
        return entry
    entry = as_indices(entry)
    if entry.dtype.kind not in "biu":
        raise IndexError(f"an array of indices must hold integers or bools, not {entry.dtype}")
    return entry if entry.ndim or entry.dtype.kind == "b" else operator.index(entry)


@memoize
def _form(rank: int, *kinds: str | int) -> Form:
    """A kind names a sort of entry, or is the number of axes that an array uses."""
    used = [kind if isinstance(kind, int) else int(kind in ("slice", "integer")) for kind in kinds]
    starts, axes, choosers, axis, view_axis = [], [], [], 0, 0
    for number, (kind, count) in enumerate(zip(kinds, used)):
        made = 0 if kind == "integer" else max(count, 1)
        if kind == "ellipsis":
            count = made = rank - sum(used)
        if isinstance(kind, int):
            starts.append(axis)
            axes.append(range(view_axis, view_axis + made))
        if isinstance(kind, int) or kind == "integer":  # Beside an array, an integer counts as one.
            choosers.append((number, view_axis))
        axis, view_axis = axis + count, view_axis + made
    are_together = bool(axes) and choosers[-1][0] - choosers[0][0] == len(choosers) - 1
    return Form(tuple(starts), tuple(axes), choosers[0][1] if are_together else 0)


def parsed(x: Tensor, key: Any) -> Key:
    """This checks all but the values in the arrays, and does not wait for those."""
    basic: list[Any] = []
    kinds: list[str | int] = []
    arrays, is_whole = [], True
    for entry in key if isinstance(key, tuple) else (key,):
        if type(entry) is slice:
            kind, is_whole = "slice", is_whole and _is_whole(entry)
        elif entry is None:
            kind, is_whole = "new", False
        elif entry is Ellipsis:
            kind, is_whole = "ellipsis", False
        elif type(entry) is int or not isinstance(entry := _normalised(entry), _ARRAYS):
            kind, is_whole = "integer", False
        else:
            count = entry.ndim if entry.dtype.kind == "b" else 1
            arrays.append(entry)
            kinds.append(count)
            basic += [_WHOLE] * count or [None]
            is_whole = is_whole and count > 0
            continue
        kinds.append(kind)
        basic.append(entry)
    common_device((x, *arrays, *basic))
    shape, whole_key = x.layout.shape, tuple(basic)
    if is_whole and len(basic) <= len(shape):
        view = x
    else:  # Without an array, the short way would give a copy of one element.
        view = x[whole_key] if arrays and shape else x._select(whole_key)
    form = _form(len(shape), *kinds)
    for array, axis in zip(arrays, form.starts):
        if array.dtype.kind == "b":
            _require_mask_shape(array.shape, shape, axis)
    return Key(view, arrays, form)


@memoize
def _require_mask_shape(mask: Shape, shape: Shape, axis: int) -> None:
    if any(n not in (0, own) for n, own in zip(mask, shape[axis:])):
        raise IndexError(f"a mask of shape {mask} does not match shape {shape} from axis {axis} on")


def _is_whole(entry: slice) -> bool:
    return entry.start is None and entry.stop is None and entry.step is None


@memoize
def _common_shape(*shapes: Shape) -> Shape:
    try:
        return broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"indices of shapes {list(shapes)} do not broadcast together") from None


def picks_of(key: Key) -> Picks:
    """This may wait for the count of each mask, and once for the check of all other indices."""
    view, arrays, form = key
    device, extents = view.device, view.layout.shape
    found: list[Any] = [
        positions_of(as_tensor(each, device)) if each.dtype.kind == "b" else each for each in arrays
    ]
    shape = _common_shape(*[each.shape for each in found])
    for_check = {
        # If no index is used, none is out of range.
        number: (np.zeros(shape, np.int64) if 0 in shape else each, start, extents[axes.start])
        for number, (each, start, axes) in enumerate(zip(arrays, form.starts, form.axes))
        if each is found[number]
    }
    for number, checked in zip(for_check, checked_indices(device, [*for_check.values()])):
        found[number] = checked
    return Picks(view, found, form, shape)


class _Arrangement(NamedTuple):
    addressing: Addressing
    splits: tuple[Shape, ...]  # An array needs a coordinate for each of its extents here.
    # As one axis, the table steps through every offset that the indices can add up to.
    table: Layout
    lowest: int  # This is the least of those offsets, in steps of that axis.


@memoize
def _arranged(view: Layout, form: Form, shape: Shape) -> _Arrangement:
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

    (extent, step), lowest = indexed[0], 0
    if len(indexed) > 1:
        step = math.gcd(*(stride for _, stride in indexed)) or dtype.itemsize
        reaches = [max(n - 1, 0) * stride // step for n, stride in indexed]
        lowest, extent = sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + 1
    return _Arrangement(
        Addressing(*inserted(shape, (0,) * len(shape)), indexed, len(kept) - place),
        tuple(tuple(extent for extent, _ in own) for own in parts),
        Layout(*inserted((extent,), (step,)), dtype),
        lowest,
    )


def _coordinates(picks: Picks, arrangement: _Arrangement) -> list[Tensor]:
    """Indices for each indexed axis. A mask over axes that do not merge gives several."""
    if len(picks.indices) == len(arrangement.addressing.indexed):
        return picks.indices
    return [
        row
        for indices, extents in zip(picks.indices, arrangement.splits)
        for row in ([indices] if len(extents) == 1 else coordinates_of(indices, extents))
    ]


def picked(picks: Picks) -> Tensor:
    """A copy of the elements."""
    arrangement = _arranged(picks.view.layout, picks.form, picks.shape)
    if len(arrangement.addressing.indexed) > MOST_INDICES:
        return take_slices(*selection_of(picks))
    return gathered("take", picks.view, arrangement.addressing, *_coordinates(picks, arrangement))


def selection_of(picks: Picks) -> Selection:
    """The same elements, by indices along one axis."""
    view, _, form, shape = picks
    addressing, _, table, lowest = arrangement = _arranged(view.layout, form, shape)
    slots, *others = rows = _coordinates(picks, arrangement)
    step = table.strides[form.place]
    if others:
        terms = [(row, n, stride // step) for row, (n, stride) in zip(rows, addressing.indexed)]
        reach = max(table.shape[form.place], *[max(n, abs(steps)) for _, n, steps in terms])
        slots = combined_slots(shape, -lowest, terms, dtypes.position_dtype(reach))
    return Selection(view.with_layout(table, lowest * step), slots, form.place)
