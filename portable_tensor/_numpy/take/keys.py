"""Reads a key with arrays in it, as NumPy does, and reduces it to indices along one axis."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from ..._core import dtypes, indexing, loops
from ..._core.expression import Builder, Expression
from ..._core.layout import Layout, Shape, broadcast_shapes, memoize
from ..base.checks import common_device
from ..base.copies import as_tensor
from ..base.expressions import run_map
from ..base.tensor import Tensor, new_tensor
from ..scan.nonzero import coordinates_of
from .gather import Indices, as_indices, checked_indices
from .masks import positions_of


class Pick(NamedTuple):
    """Checked indices that number the elements of some axes, in C order."""

    indices: Tensor
    axes: range


class Key(NamedTuple):
    """`picks` choose from the view that `basic` gives. Their `shape` goes at `place`."""

    basic: tuple[Any, ...]
    picks: list[Pick]
    shape: Shape = ()
    place: int = 0
    is_distinct: bool = True  # whether no element can be chosen twice


class Selection(NamedTuple):
    """The slices of `table` at `slots` along `axis`. The table may span more than was chosen."""

    table: Tensor
    slots: Tensor
    axis: int

    @property
    def shape(self) -> Shape:
        extents = self.table.shape
        return (*extents[: self.axis], *self.slots.shape, *extents[self.axis + 1 :])


def _normalised(entry: Any) -> Any:
    if not indexing.is_array(entry):
        return entry
    entry = as_indices(entry)
    if entry.dtype.kind not in "biu":
        raise IndexError(f"an array of indices must hold integers or bools, not {entry.dtype}")
    return entry if entry.ndim or entry.dtype.kind == "b" else operator.index(entry)


def _axes_used(entry: Any) -> int:
    if entry is None or entry is Ellipsis:
        return 0
    return entry.ndim if isinstance(entry, Tensor | np.ndarray) and entry.dtype.kind == "b" else 1


def require_mask_shape(mask: Indices, shape: Shape, axis: int = 0) -> None:
    covered = shape[axis : axis + mask.ndim]
    if len(covered) < mask.ndim or any(n not in (0, own) for n, own in zip(mask.shape, covered)):
        raise IndexError(
            f"a mask of shape {mask.shape} does not match shape {shape} from axis {axis} on"
        )


def parsed(x: Tensor, key: Any) -> Key:
    """Checks every index. Waits for the count of each mask, and once for tensors of indices."""
    entries = [_normalised(entry) for entry in (key if isinstance(key, tuple) else (key,))]
    device = common_device((x, *entries))
    basic: list[Any] = []
    for entry in entries:
        is_array = isinstance(entry, Tensor | np.ndarray)
        basic += ([slice(None)] * _axes_used(entry) or [None]) if is_array else [entry]
    indexing.basic_view(x.layout, tuple(basic))

    masks, arrays, array_axes, choosers = [], [], [], []
    skipped, axis, view_axis = x.ndim - sum(map(_axes_used, entries)), 0, 0
    for number, entry in enumerate(entries):
        used = made = skipped if entry is Ellipsis else _axes_used(entry)
        if entry is None:
            made = 1
        elif entry is not Ellipsis and not isinstance(entry, slice):
            choosers.append((number, view_axis))  # beside an array, an integer counts as one
            if not isinstance(entry, Tensor | np.ndarray):
                made = 0
            elif entry.dtype.kind == "b":
                require_mask_shape(entry, x.shape, axis)
                made = max(used, 1)
                positions = positions_of(as_tensor(entry, device))
                masks.append(Pick(positions, range(view_axis, view_axis + made)))
            else:
                arrays.append((entry, axis, x.shape[axis]))
                array_axes.append(range(view_axis, view_axis + 1))
        axis, view_axis = axis + used, view_axis + made
    if not masks and not arrays:
        return Key(tuple(basic), [])

    shapes = [pick.indices.shape for pick in masks] + [indices.shape for indices, _, _ in arrays]
    try:
        shape = broadcast_shapes(*shapes)
    except ValueError:
        raise IndexError(f"indices of shapes {shapes} do not broadcast together") from None
    if 0 in shape:  # no index is used, so none is out of range
        arrays = [(np.zeros(shape, np.int64), axis, extent) for _, axis, extent in arrays]
    picks = [*masks, *map(Pick, checked_indices(device, arrays), array_axes)]
    are_together = choosers[-1][0] - choosers[0][0] == len(choosers) - 1
    is_distinct = not arrays or math.prod(shape) <= 1
    return Key(tuple(basic), picks, shape, choosers[0][1] * are_together, is_distinct)


@memoize
def _advancing(*index_dtypes: dtypes.DType) -> Expression:
    """A start, plus a wrapped index times a stride for each further (index, extent, stride)."""
    wide = dtypes.int64
    build = Builder([wide, wide, *(each for own in index_dtypes for each in (own, wide, wide))])
    zero, slot, *rest = build.arguments
    for given, extent, stride in zip(rest[::3], rest[1::3], rest[2::3]):
        index = build.cast(given, wide)
        is_negative = build.test("less", index, zero)
        index = build.apply("where", is_negative, build.apply("add", index, extent), index)
        slot = build.apply("add", slot, build.apply("multiply", index, stride))
    return build.finish(slot)


def combined_slots(shape: Shape, first: int, terms: list[tuple[Tensor, int, int]]) -> Tensor:
    """Contiguous slots: `first`, plus an offset for each (indices, extent, stride)."""
    slots = new_tensor(terms[0][0].device, shape, dtypes.int64, dense=True)
    for at in range(0, len(terms), 2):  # two at a time keeps a kernel's arguments few
        pair = terms[at : at + 2]
        arguments = [each for x, n, step in pair for each in (x, np.int64(n), np.int64(step))]
        start = slots if at else np.int64(first)
        expression = _advancing(*(indices.dtype for indices, _, _ in pair))
        run_map("take", expression, [slots], [np.int64(0), start, *arguments])
    return slots


def selection_of(x: Tensor, key: Key) -> Selection:
    """With several picks, the table's axis steps through every offset that they can add up to."""
    view = x._select(key.basic)
    axes = loops.axes_of(view.shape, [view.strides])
    terms = []
    for indices, picked in key.picks:
        parts = loops.merged(axes[axis] for axis in picked) or [loops.Axis(1, (0,))]
        rows = [indices] if len(parts) == 1 else coordinates_of(indices, [n for n, _ in parts])
        terms += [(row, extent, stride) for row, (extent, (stride,)) in zip(rows, parts)]

    (slots, extent, step), lowest = terms[0], 0
    if len(terms) > 1:
        step = math.gcd(*(stride for _, _, stride in terms)) or x.itemsize
        terms = [(indices, n, stride // step) for indices, n, stride in terms]
        reaches = [max(n - 1, 0) * stride for _, n, stride in terms]
        lowest, extent = sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + 1
        slots = combined_slots(key.shape, -lowest, terms)
    kept = [axis for n, axis in enumerate(axes) if all(n not in pick.axes for pick in key.picks)]
    kept.insert(key.place, loops.Axis(extent, (step,)))
    layout = Layout(tuple(n for n, _ in kept), tuple(each.strides[0] for each in kept), x.dtype)
    return Selection(view.with_layout(layout, lowest * step), slots, key.place)
