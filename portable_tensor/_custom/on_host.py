"""`for_each` on NumPy arrays, which needs no device.

It takes the same function, and calls it once with arrays of all the coordinates. Writes are
collected and made at the end, so it gives the values and the errors that the kernel would give.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from .._core import Shape
from . import updates
from .boundaries import BoundedArray, folded
from .stand_ins import Batch, StandInArray, trace
from .updates import Update


class _HostValue(Batch):
    """One number at each coordinate, which knows the slots of the arrays that it was read from."""

    ndim = 0

    def __init__(self, values: Any, sources: frozenset[int] = frozenset()) -> None:
        super().__init__(np.asarray(values))
        self.sources = sources

    real = property(np.real)
    imag = property(np.imag)

    def following(self, values: Any, operands: Sequence[Any]) -> Self:
        return type(self)(values, _sources(operands))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.values, dtype, copy=copy)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        result = function(*map(_bare, arguments), **{k: _bare(x) for k, x in keywords.items()})
        return self.following(result, [*arguments, *keywords.values()])

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        keywords.pop("out", None)  # `i += 1` must make a new value
        result = getattr(ufunc, method)(*map(_bare, inputs), **keywords)
        if ufunc.nout > 1:
            return tuple(self.following(part, inputs) for part in result)

        def term(side: int) -> _HostValue:
            return self.following(np.asarray(_bare(inputs[side]), result.dtype), [inputs[side]])

        value = self.following(result, inputs)
        value.updates = updates.continued(ufunc.__name__, inputs, term)
        return value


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


def _inside(shape: Shape, indices: Sequence[Any], must_be: bool) -> Any:
    inside = np.True_
    for axis, (index, extent) in enumerate(zip(indices, shape)):
        inside = inside & (index >= 0) & (index < extent)
        if must_be and not inside.all():
            raise IndexError(
                f"for_each: an index is out of bounds for axis {axis} with size {extent}"
            )
    return inside


def _stand_in(given: BoundedArray, slot: int, writes: list[_HostWrite]) -> StandInArray:
    array, mode, fill = given

    def read(key: Sequence[Any]) -> _HostValue:
        indices = [folded(np.asarray(i, np.int64), n, mode) for i, n in zip(key, array.shape)]
        inside, values = _inside(array.shape, indices, must_be=mode is None), fill
        if array.size:
            values = np.asarray(array)[tuple(np.where(inside, index, 0) for index in indices)]
        for write in writes:
            if write.slot == slot:
                matches = np.broadcast_arrays(True, *map(np.equal, write.indices, indices))
                values = np.where(np.all(matches, axis=0), write.values, values)
        value = _HostValue(np.where(inside, values, array.dtype.type(fill)), _sources(key) | {slot})
        value.updates = [Update(slot, indices)]
        return value

    def write(key: Sequence[Any], value: Any) -> None:
        indices = tuple(np.array(index, np.int64) for index in key)
        _inside(array.shape, indices, must_be=True)
        if not array.flags.writeable:
            raise ValueError("for_each cannot write to a read-only array")
        update = updates.update_of(value, slot, indices, lambda a, b: np.all(a == b))
        sources, values = _sources([*key, value]), np.array(value, array.dtype)
        others = _sources([*key, *(term for _, term in update.steps)]) if update else sources
        writes.append(_HostWrite(slot, indices, values, update, sources, others))

    return StandInArray(array, read, write)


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
        _stand_in(x, places.index(x.array.__array_interface__), writes)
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
