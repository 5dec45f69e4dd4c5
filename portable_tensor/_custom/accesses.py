"""Turns a traced function's reads and writes into operands of an element-wise kernel.

An affine access that is known to stay inside its array is a strided view, and runs as fast as any
other. The rest gather and scatter through a pointer, behind a mask.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import dtypes
from .._core.dtypes import DType
from .._core.layout import Layout, overlap
from .._plans.common.operands import element_strides
from .boundaries import Boundary, as_indices, folded
from .graph import Node, are_alike, in_order
from .traced import Affine, Space, Traced
from .updates import Update, commute

FLAG = -1  # the slot of two flags, which report an index out of range and a negative power
# A view takes some 40 bytes of kernel arguments, and a gather 4, so large stencils need gathers.
_MOST_VIEWS = 10


class View(NamedTuple):
    """One element per coordinate of the array in `slot`."""

    slot: int
    layout: Layout
    shift: int  # in bytes


class Pointer(NamedTuple):
    """The whole array in `slot`."""

    slot: int
    is_written: bool


class _Write(NamedTuple):
    indices: Sequence[Any]
    value: Traced
    view: View | None
    update: Update | None


class Target(NamedTuple):
    """Where each coordinate writes in the array in `slot`, and the steps if that is an update."""

    slot: int
    indices: Sequence[Node]
    inside: Node | None  # whether the indices are in range; None if they always are
    steps: Sequence[tuple[str, Node]] = ()

    @property
    def nodes(self) -> list[Node]:
        terms = (term for _, term in self.steps)
        return [*self.indices, *([self.inside] if self.inside else []), *terms]


class Accesses:
    """Everything that one traced call does to its arrays, which `layouts` describes by slot."""

    def __init__(self, space: Space, layouts: Sequence[Layout]) -> None:
        self.space, self.layouts = space, layouts
        self._limits: dict[tuple[Any, ...], Traced] = {}
        self.strays: list[Any] = []  # conditions that mean an index is out of range
        self._writes: dict[int, list[_Write]] = {}
        self._always = space.node(True, dtypes.bool_)
        self._leaves: dict[View | Pointer, Node] = {}

    def _leaf(self, source: View | Pointer, dtype: DType) -> Node:
        return self._leaves.setdefault(source, Node(dtype, value=source))

    def _is_inside(self, slot: int, axis: int, index: Any, must_be: bool) -> bool:
        """Whether the host can tell that `index` is always in range."""
        if (form := self.space.affine(index)) is None:
            return False
        (least, most), extent = form.bounds(self.space.shape), self.layouts[slot].shape[axis]
        if must_be and (least < 0 or most >= extent):
            raise IndexError(
                f"for_each: an index runs from {least} to {most}, which is out of bounds for axis "
                f"{axis} with size {extent}: shrink the shape, or use `pt.boundary`"
            )
        return least >= 0 and most < extent

    def _offset_form(self, slot: int, indices: Sequence[Any]) -> Affine:
        """The part of the offset, in elements, that the affine indices give."""
        offset = self.space.zero
        for index, stride in zip(indices, element_strides(self.layouts[slot])):
            offset = offset.plus(self.space.affine(index) or self.space.zero, stride)
        return offset

    def _view(self, slot: int, indices: Sequence[Any], must_be: bool) -> View | None:
        is_inside = [self._is_inside(slot, axis, at, must_be) for axis, at in enumerate(indices)]
        if not all(is_inside):
            return None
        dtype, offset = self.layouts[slot].dtype, self._offset_form(slot, indices)
        strides = tuple(factor * dtype.itemsize for factor in offset.factors)
        return View(
            slot, Layout(self.space.shape, strides, dtype), offset.constant * dtype.itemsize
        )

    def _place(self, slot: int, indices: Sequence[Any], mode: Any) -> tuple[list[Any], Node, Any]:
        """The indices once folded, their offset, and whether they are inside (True if always)."""
        layout, space = self.layouts[slot], self.space
        low, high = layout.byte_range()
        narrow = dtypes.position_dtype(4 * max(high - low, *layout.shape, 1))
        is_known = [self._is_inside(slot, axis, index, False) for axis, index in enumerate(indices)]
        known = [index if flag else 0 for index, flag in zip(indices, is_known)]
        offset: Any = space.value_of(self._offset_form(slot, known), narrow)
        places, conditions = list(indices), []
        for axis, (extent, stride) in enumerate(zip(layout.shape, element_strides(layout))):
            if is_known[axis]:
                continue
            form = space.affine(indices[axis])
            index: Any = Traced(space, space.node(indices[axis], dtypes.int64))
            if form is not None and max(map(abs, form.bounds(space.shape))) < 2**30:
                index = space.value_of(form, narrow)
            # Every access to this axis shares these kernel arguments.
            zero, length, step = (
                self._limits.setdefault(
                    (slot, axis, role, kind), Traced(space, space.node(value, kind))
                )
                for role, (value, kind) in enumerate(
                    ((0, index.dtype), (extent, index.dtype), (stride, narrow))
                )
            )
            places[axis] = index = folded(index, extent, mode)
            if mode in (None, "constant"):
                conditions += [index >= zero, index < length]
            offset = offset + index.astype(narrow) * step
        return places, offset._node, functools.reduce(operator.and_, conditions, np.True_)

    def read(self, slot: int, key: Any, given: Boundary) -> Traced:
        space, dtype = self.space, self.layouts[slot].dtype
        indices: Sequence[Any] = as_indices(key, len(self.layouts[slot].shape))
        view, inside = self._view(slot, indices, must_be=given.mode is None), np.True_
        if view is not None and (view in self._leaves or len(self._leaves) < _MOST_VIEWS):
            node = self._leaf(view, dtype)
        else:
            indices, offset, inside = self._place(slot, indices, given.mode)
            pointer = self._leaf(Pointer(slot, False), dtype)
            mask = inside._node if isinstance(inside, Traced) else self._always
            node = Node(dtype, "gather", (pointer, offset, mask))
            node = node if self.layouts[slot].size else space.node(0, dtype)
        value: Any = Traced(space, node)
        for write in self._writes.get(slot, ()):  # a coordinate sees what it has written itself
            if view is not None and view == write.view:
                value = write.value
            else:
                same = functools.reduce(
                    operator.and_, map(operator.eq, indices, write.indices), True
                )
                value = np.where(same, write.value, value)
        if given.mode is None and isinstance(inside, Traced):
            self.strays.append(~inside)
        value = np.where(inside, value, given.value) if given.mode == "constant" else value
        result = Traced(space, value._node)
        result._updates = [Update(slot, as_indices(key, len(indices)))]
        return result

    def write(self, slot: int, key: Any, value: Any) -> None:
        layout = self.layouts[slot]
        indices = as_indices(key, len(layout.shape))
        view = self._view(slot, indices, must_be=True)
        stored = Traced(self.space, self.space.node(value, layout.dtype))
        own = (
            each
            for each in getattr(value, "_updates", ())
            if each.slot == slot and all(map(self._is_same_index, each.indices, indices))
        )
        self._writes.setdefault(slot, []).append(_Write(indices, stored, view, next(own, None)))

    def _is_same_index(self, *pair: Any) -> bool:
        first, second = map(self.space.affine, pair)
        if first is not None and second is not None:
            return first == second
        return are_alike(*(self.space.node(index, dtypes.int64) for index in pair))

    def _may_collide(self, slot: int) -> bool:
        """False only if no two coordinates write one element."""
        views = {write.view for write in self._writes[slot]}
        known = [view for view in views if view and _is_one_to_one(view.layout)]
        room = -self.layouts[slot].byte_range()[0]
        return math.prod(self.space.shape) > 1 and (
            len(known) < len(views)
            or any(
                overlap(a.layout, room + a.shift, b.layout, room + b.shift)
                for a, b in itertools.combinations(known, 2)
            )
        )

    def _is_read(self, slot: int, as_updates: bool) -> bool:
        """Whether any write depends on `slot`. `as_updates` leaves out what those start from."""
        roots: list[Node] = []
        for written, writes in self._writes.items():
            for indices, value, _, update in writes:
                roots += [self.space.node(index, dtypes.int64) for index in indices]
                if as_updates and written == slot and update:
                    roots += [term for _, term in update.steps]
                else:
                    roots.append(value._node)
        sources = (node.value for node in in_order(roots))
        return any(isinstance(x, View | Pointer) and x.slot == slot for x in sources)

    def _target(self, slot: int, write: _Write) -> Target:
        _, _, inside = self._place(slot, write.indices, None)
        indices = [self.space.node(index, dtypes.int64) for index in write.indices]
        if not isinstance(inside, Traced):
            return Target(slot, indices, None)
        self.strays.append(~inside)
        return Target(slot, indices, inside._node)

    def contested(self) -> tuple[list[Target], list[Target]]:
        """The writes that may collide, of arrays that are read too.

        First come the updates, which accumulate after the kernel and are no part of `results`.
        The others are an error if they do collide.
        """
        accumulated: list[Target] = []
        checked: list[Target] = []
        for slot, writes in self._writes.items():
            if not self._may_collide(slot) or not self._is_read(slot, False):
                continue
            found = [write.update for write in writes]
            if commute(found, self.layouts[slot].dtype) and not self._is_read(slot, True):
                accumulated += [
                    self._target(slot, write)._replace(steps=write.update.steps)
                    for write in writes
                    if write.update
                ]
            else:
                checked += [self._target(slot, write) for write in writes]
        for target in accumulated:
            self._writes.pop(target.slot, None)
        return accumulated, checked

    def _scatter(self, slot: int, dtype: DType, offset: Node, mask: Any, value: Any) -> Node:
        rest = self.space.node(mask, dtypes.bool_), self.space.node(value, dtype)
        return Node(
            dtypes.bool_, "scatter", (self._leaf(Pointer(slot, True), dtype), offset, *rest)
        )

    def results(self) -> tuple[list[tuple[View, Node]], list[Node]]:
        """The views to store to with their values, and then the scatters in their order."""
        stores, scatters = [], []
        for slot, every in self._writes.items():
            last = {write.view: write for write in every}
            writes = [write for write in every if write.view is None or last[write.view] is write]
            views = [w.view for w in writes if w.view is not None and _is_one_to_one(w.view.layout)]
            if len(views) == len(writes):
                stores += [(view, write.value._node) for view, write in zip(views, writes)]
                continue
            for indices, value, *_ in writes:
                _, offset, inside = self._place(slot, indices, None)
                scatters.append(self._scatter(slot, value.dtype, offset, inside, value))
                self.strays += [~inside] if isinstance(inside, Traced) else []
        for place, faults in enumerate((self.strays, self.space.negative_powers)):
            if faults:
                offset = self.space.node(place, dtypes.int32)
                is_faulty = functools.reduce(operator.or_, faults)
                scatters.append(self._scatter(FLAG, dtypes.int32, offset, is_faulty, 1))
        return stores, scatters


def _is_one_to_one(layout: Layout) -> bool:
    """True only if no two coordinates have the same element."""
    covered = layout.dtype.itemsize
    for stride, extent in sorted(zip(map(abs, layout.strides), layout.shape)):
        if extent > 1 and stride < covered:
            return False
        covered += stride * (extent - 1)
    return True


class TracedArray:
    """What the function sees in place of a tensor."""

    def __init__(self, accesses: Accesses, slot: int, given: Boundary) -> None:
        self._accesses, self._slot, self._given = accesses, slot, given
        self.shape, self.dtype = accesses.layouts[slot].shape, accesses.layouts[slot].dtype
        self.ndim = len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Traced:
        return self._accesses.read(self._slot, key, self._given)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._accesses.write(self._slot, key, value)
