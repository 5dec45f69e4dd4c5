"""Turns the reads and writes of a function under `for_each` into operands of one kernel.

It takes each access as the trace meets it, and gives the values to store and the scatters to run.
An affine access that is known to stay inside its array becomes a strided view, and runs as fast as
any other. The rest gather and scatter behind a mask, so no access ever leaves its array.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import DType, dtypes
from .._core.layout import Layout, overlap, repeats_elements
from .._plans.common.operands import element_strides
from .boundaries import BoundedArray, folded
from .stand_ins import StandInArray
from .traced import AffineIndex, Traced, Tracer
from .updates import Update, commute, update_of

FLAG = -1  # The slot of two flags, which report an index out of range and a negative power
# A view takes some 40 bytes of kernel arguments, and a gather 4, so large stencils need gathers.
_MOST_VIEWS = 10


class StridedAccess(NamedTuple):
    """One element per coordinate of the array in `slot`."""

    slot: int
    layout: Layout
    shift: int  # in bytes


class IndexedAccess(NamedTuple):
    """The whole array in `slot`."""

    slot: int
    is_written: bool


class _Write(NamedTuple):
    indices: Sequence[Any]
    value: Traced
    view: StridedAccess | None
    update: Update | None


class WriteSite(NamedTuple):
    """Where each coordinate writes in the array in `slot`, and the steps if that is an update."""

    slot: int
    indices: Sequence[int]
    inside: int | None  # whether the indices are in range; None if they always are
    steps: Sequence[tuple[str, Traced]] = ()

    @property
    def nodes(self) -> list[int]:
        terms = (term.node for _, term in self.steps)
        return [*self.indices, *([] if self.inside is None else [self.inside]), *terms]


class Accesses:
    """Everything that one traced call does to its arrays, which `layouts` describes by slot."""

    def __init__(self, tracer: Tracer, layouts: Sequence[Layout]) -> None:
        self.tracer, self.layouts = tracer, layouts
        self._limits: dict[tuple[Any, ...], Traced] = {}
        self.out_of_range: list[Any] = []  # conditions that mean an index is out of range
        self._writes: dict[int, list[_Write]] = {}
        self._always = tracer.node(True, dtypes.bool_)
        self._arguments: dict[StridedAccess | IndexedAccess, int] = {}

    def _argument(self, source: StridedAccess | IndexedAccess, dtype: DType) -> int:
        if source not in self._arguments:
            self._arguments[source] = self.tracer.argument(source, dtype)
        return self._arguments[source]

    def _is_inside(self, slot: int, axis: int, index: Any, must_be: bool) -> bool:
        """Whether the host can tell that `index` is always in range."""
        if (form := self.tracer.affine(index)) is None:
            return False
        (least, most), extent = form.bounds(self.tracer.shape), self.layouts[slot].shape[axis]
        if must_be and (least < 0 or most >= extent):
            raise IndexError(
                f"for_each: an index runs from {least} to {most}, which is out of bounds for axis "
                f"{axis} with size {extent}: shrink the shape, or use `pt.boundary`"
            )
        return least >= 0 and most < extent

    def _offset_form(self, slot: int, indices: Sequence[Any]) -> AffineIndex:
        """The part of the offset, in elements, that the affine indices give."""
        offset = self.tracer.zero
        for index, stride in zip(indices, element_strides(self.layouts[slot])):
            offset = offset.plus(self.tracer.affine(index) or self.tracer.zero, stride)
        return offset

    def _view(self, slot: int, indices: Sequence[Any], must_be: bool) -> StridedAccess | None:
        is_inside = [self._is_inside(slot, axis, at, must_be) for axis, at in enumerate(indices)]
        if not all(is_inside):
            return None
        dtype, offset = self.layouts[slot].dtype, self._offset_form(slot, indices)
        strides = tuple(factor * dtype.itemsize for factor in offset.factors)
        return StridedAccess(
            slot, Layout(self.tracer.shape, strides, dtype), offset.constant * dtype.itemsize
        )

    def _place(self, slot: int, indices: Sequence[Any], mode: Any) -> tuple[list[Any], int, Any]:
        """The indices once folded, their offset, and whether they are inside (True if always)."""
        layout, tracer = self.layouts[slot], self.tracer
        low, high = layout.byte_range()
        narrow = dtypes.position_dtype(4 * max(high - low, *layout.shape, 1))
        is_known = [self._is_inside(slot, axis, index, False) for axis, index in enumerate(indices)]
        known = [index if flag else 0 for index, flag in zip(indices, is_known)]
        offset: Any = tracer.value_of(self._offset_form(slot, known), narrow)
        places, conditions = list(indices), []
        for axis, (extent, stride) in enumerate(zip(layout.shape, element_strides(layout))):
            if is_known[axis]:
                continue
            form = tracer.affine(indices[axis])
            index: Any = Traced(tracer, tracer.node(indices[axis], dtypes.int64))
            if form is not None and max(map(abs, form.bounds(tracer.shape))) < 2**30:
                index = tracer.value_of(form, narrow)
            # Every access to this axis shares these kernel arguments.
            zero, length, step = (
                self._limits.setdefault(
                    (slot, axis, role, kind), Traced(tracer, tracer.node(value, kind))
                )
                for role, (value, kind) in enumerate(
                    ((0, index.dtype), (extent, index.dtype), (stride, narrow))
                )
            )
            places[axis] = index = folded(index, extent, mode)
            if mode in (None, "constant"):
                conditions += [index >= zero, index < length]
            offset = offset + index.astype(narrow) * step
        return places, offset.node, functools.reduce(operator.and_, conditions, np.True_)

    def stand_in(self, given: BoundedArray) -> StandInArray:
        """`given` has a slot in place of its array."""
        read, write = (functools.partial(each, given) for each in (self._read, self._write))
        return StandInArray(self.layouts[given.array], read, write)

    def _read(self, given: BoundedArray, key: Sequence[Any]) -> Traced:
        tracer, slot, indices = self.tracer, given.array, key
        dtype = self.layouts[slot].dtype
        view, inside = self._view(slot, indices, must_be=given.mode is None), np.True_
        if view is not None and (view in self._arguments or len(self._arguments) < _MOST_VIEWS):
            node = self._argument(view, dtype)
        else:
            indices, offset, inside = self._place(slot, indices, given.mode)
            pointer = self._argument(IndexedAccess(slot, False), dtype)
            mask = inside.node if isinstance(inside, Traced) else self._always
            node = tracer.build.apply("gather", pointer, offset, mask, dtype=dtype)
            node = node if self.layouts[slot].size else tracer.node(0, dtype)
        value: Any = Traced(tracer, node)
        for write in self._writes.get(slot, ()):  # a coordinate sees what it has written itself
            if view is not None and view == write.view:
                value = write.value
            else:
                same = functools.reduce(
                    operator.and_, map(operator.eq, indices, write.indices), True
                )
                value = np.where(same, write.value, value)
        if given.mode is None and isinstance(inside, Traced):
            self.out_of_range.append(~inside)
        value = np.where(inside, value, given.value) if given.mode == "constant" else value
        result = Traced(tracer, value.node)
        result.updates = [Update(slot, key)]
        return result

    def _write(self, given: BoundedArray, indices: Sequence[Any], value: Any) -> None:
        slot, layout = given.array, self.layouts[given.array]
        view = self._view(slot, indices, must_be=True)
        stored = Traced(self.tracer, self.tracer.node(value, layout.dtype))
        update = update_of(value, slot, indices, self._is_same_index)
        self._writes.setdefault(slot, []).append(_Write(indices, stored, view, update))

    def _is_same_index(self, *pair: Any) -> bool:
        first, second = map(self.tracer.affine, pair)
        if first is not None and second is not None:
            return first == second
        return self.tracer.are_alike(*(self.tracer.node(index, dtypes.int64) for index in pair))

    def _may_collide(self, slot: int) -> bool:
        """False only if no two coordinates write one element."""
        views = {write.view for write in self._writes[slot]}
        known = [view for view in views if view and not repeats_elements(view.layout)]
        room = -self.layouts[slot].byte_range()[0]
        return math.prod(self.tracer.shape) > 1 and (
            len(known) < len(views)
            or any(
                overlap(a.layout, room + a.shift, b.layout, room + b.shift)
                for a, b in itertools.combinations(known, 2)
            )
        )

    def _is_read(self, slot: int, as_updates: bool) -> bool:
        """Whether any write depends on `slot`. `as_updates` leaves out what those start from."""
        roots: list[int] = []
        for written, writes in self._writes.items():
            for indices, value, _, update in writes:
                roots += [self.tracer.node(index, dtypes.int64) for index in indices]
                if as_updates and written == slot and update:
                    roots += [term.node for _, term in update.steps]
                else:
                    roots.append(value.node)
        sources = map(self.tracer.sources.get, self.tracer.build.needed_by(*roots))
        return any(isinstance(x, StridedAccess | IndexedAccess) and x.slot == slot for x in sources)

    def _target(self, slot: int, write: _Write) -> WriteSite:
        _, _, inside = self._place(slot, write.indices, None)
        indices = [self.tracer.node(index, dtypes.int64) for index in write.indices]
        if not isinstance(inside, Traced):
            return WriteSite(slot, indices, None)
        self.out_of_range.append(~inside)
        return WriteSite(slot, indices, inside.node)

    def colliding_writes(self) -> tuple[list[WriteSite], list[WriteSite]]:
        """The writes that may collide, of arrays that are read too.

        First come the updates, which accumulate after the kernel and are no part of `results`.
        The others are an error if they do collide.
        """
        accumulated: list[WriteSite] = []
        checked: list[WriteSite] = []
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

    def _scatter(self, slot: int, dtype: DType, offset: int, mask: Any, value: Any) -> int:
        rest = self.tracer.node(mask, dtypes.bool_), self.tracer.node(value, dtype)
        return self.tracer.build.test(
            "scatter", self._argument(IndexedAccess(slot, True), dtype), offset, *rest
        )

    def results(self) -> tuple[list[tuple[StridedAccess, int]], list[int]]:
        """The views to store to with their values, and then the scatters in their order."""
        stores, scatters = [], []
        for slot, every in self._writes.items():
            last = {write.view: write for write in every}
            writes = [write for write in every if write.view is None or last[write.view] is write]
            views = [w.view for w in writes if w.view and not repeats_elements(w.view.layout)]
            if len(views) == len(writes):
                stores += [(view, write.value.node) for view, write in zip(views, writes)]
                continue
            for indices, value, *_ in writes:
                _, offset, inside = self._place(slot, indices, None)
                scatters.append(self._scatter(slot, value.dtype, offset, inside, value))
                self.out_of_range += [~inside] if isinstance(inside, Traced) else []
        for place, faults in enumerate((self.out_of_range, self.tracer.negative_powers)):
            if faults:
                offset = self.tracer.node(place, dtypes.int32)
                is_faulty = functools.reduce(operator.or_, faults)
                scatters.append(self._scatter(FLAG, dtypes.int32, offset, is_faulty, 1))
        return stores, scatters
