"""`for_each` on NumPy arrays, which needs no device.

It takes the same function, and calls it once with arrays of all the coordinates. Writes are
collected and made at the end, so it gives the values and the errors that the kernel would give.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .._core.layout import Shape
from . import updates
from .boundaries import BoundedArray, as_indices, folded
from .stand_ins import StandIn, trace
from .updates import Update


class _HostValue(StandIn, NDArrayOperatorsMixin):
    """One number at each coordinate, which knows the slots of the arrays that it was read from."""

    ndim = 0

    def __init__(
        self, values: Any, sources: frozenset[int] = frozenset(), own: Sequence[Update] = ()
    ) -> None:
        self.values, self.sources, self.updates = np.asarray(values), sources, own
        self.dtype = self.values.dtype

    real = property(np.real)
    imag = property(np.imag)

    def astype(self, dtype: Any) -> Any:
        return _HostValue(self.values.astype(dtype), self.sources)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.values, dtype, copy=copy)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        result = function(*map(_bare, arguments), **{k: _bare(x) for k, x in keywords.items()})
        return _HostValue(result, _sources([*arguments, *keywords.values()]))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        keywords.pop("out", None)  # `i += 1` must make a new value
        result = getattr(ufunc, method)(*map(_bare, inputs), **keywords)
        if ufunc.nout > 1:
            return tuple(_HostValue(part, _sources(inputs)) for part in result)
        own = updates.continued(
            ufunc.__name__,
            [getattr(x, "updates", ()) for x in inputs],
            lambda side: _HostValue(
                np.asarray(_bare(inputs[side]), result.dtype), _sources([inputs[side]])
            ),
        )
        return _HostValue(result, _sources(inputs), own)


def _bare(x: Any) -> Any:
    if isinstance(x, list | tuple):
        return type(x)(map(_bare, x))
    return x.values if isinstance(x, _HostValue) else x


def _sources(values: Sequence[Any]) -> frozenset[int]:
    return frozenset().union(*(x.sources for x in values if isinstance(x, _HostValue)))


class _HostWrite(NamedTuple):
    slot: int
    indices: tuple[Any, ...]
    values: Any
    update: Update | None
    sources: frozenset[int]  # of the indices and the value
    other_sources: frozenset[int]  # without the element that an update starts from


class _HostArray:
    def __init__(self, given: BoundedArray, slot: int, writes: list[_HostWrite]) -> None:
        self._given, self._slot, self._writes = given, slot, writes
        self.shape, self.dtype, self.ndim = given.array.shape, given.array.dtype, given.array.ndim

    def __len__(self) -> int:
        return self.shape[0]

    def _inside(self, indices: Sequence[Any], must_be: bool) -> Any:
        inside = np.True_
        for axis, (index, extent) in enumerate(zip(indices, self.shape)):
            inside = inside & (index >= 0) & (index < extent)
            if must_be and not inside.all():
                raise IndexError(
                    f"for_each: an index is out of bounds for axis {axis} with size {extent}"
                )
        return inside

    def __getitem__(self, key: Any) -> Any:
        array, mode, fill = self._given
        given = as_indices(key, self.ndim)
        indices = [folded(np.asarray(i, np.int64), n, mode) for i, n in zip(given, self.shape)]
        inside = self._inside(indices, must_be=mode is None)
        values, sources = fill, _sources(given) | {self._slot}
        if array.size:
            values = np.asarray(array)[tuple(np.where(inside, index, 0) for index in indices)]
        for write in self._writes:
            if write.slot == self._slot:
                values = np.where(_coincide(write.indices, indices), write.values, values)
        values = np.where(inside, values, self.dtype.type(fill))
        return _HostValue(values, sources, [Update(self._slot, indices)])

    def __setitem__(self, key: Any, value: Any) -> None:
        given = as_indices(key, self.ndim)
        indices = tuple(np.array(index, np.int64) for index in given)
        self._inside(indices, must_be=True)
        if not self._given.array.flags.writeable:
            raise ValueError("for_each cannot write to a read-only array")
        own = (
            each
            for each in getattr(value, "updates", ())
            if each.slot == self._slot and _coincide(each.indices, indices).all()
        )
        update, sources = next(own, None), _sources([*given, value])
        others = _sources([*given, *(term for _, term in update.steps)]) if update else sources
        values = np.array(value, self.dtype)
        self._writes.append(_HostWrite(self._slot, indices, values, update, sources, others))


def _coincide(first: Sequence[Any], second: Sequence[Any]) -> Any:
    return np.all(np.broadcast_arrays(True, *map(np.equal, first, second)), axis=0)


def _collide(shape: Shape, array: Any, writes: Sequence[_HostWrite]) -> bool:
    """Whether two coordinates write one element."""
    coordinates = np.arange(math.prod(shape)).reshape(shape)
    writers = np.empty((*array.shape, 1), coordinates.dtype)
    places = [(*write.indices, np.zeros(shape, np.int8)) for write in writes]
    for place in places:
        writers[place] = coordinates
    return any((writers[place] != coordinates).any() for place in places)


def run_on_host(
    name: str, shape: Shape, function: Callable[..., object], arguments: Sequence[Any]
) -> None:
    writes: list[_HostWrite] = []
    arrays = [x.array for x in arguments if isinstance(x, BoundedArray)]
    places = [array.__array_interface__ for array in arrays]  # equal for equal views
    index = tuple(map(_HostValue, np.indices(shape, np.int64, sparse=True)))
    for coordinate in index:
        coordinate.is_python = True
    stand_ins = [
        _HostArray(x, places.index(x.array.__array_interface__), writes)
        if isinstance(x, BoundedArray)
        else x
        for x in arguments
    ]
    roots = function, *(x for x in arguments if not isinstance(x, BoundedArray))
    trace("for_each", roots, lambda: function(index, *stand_ins))
    accumulated = set()
    for slot in {write.slot for write in writes} & {s for write in writes for s in write.sources}:
        own = [write for write in writes if write.slot == slot]
        if _collide(shape, arrays[slot], own):
            is_read = any(
                slot in (w.other_sources if w.slot == slot else w.sources) for w in writes
            )
            if is_read or not updates.commute([write.update for write in own], arrays[slot].dtype):
                raise updates.collision(name)
            accumulated.add(slot)
    for slot, indices, values, update, *_ in writes:
        # With an axis more, an array without any needs no case of its own.
        target, place = np.asarray(arrays[slot])[..., None], (*indices, np.zeros(shape, np.int8))
        if update is None or slot not in accumulated:
            target[place] = values
            continue
        for operation, term in update.steps:
            getattr(np, operation).at(target, place, np.broadcast_to(term.values, shape))
