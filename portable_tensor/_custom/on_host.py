"""`for_each` on NumPy arrays: the function runs once, on arrays of all the coordinates."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.layout import Shape
from .boundaries import Boundary, as_indices, folded

Writes = list[tuple[Any, tuple[Any, ...], Any]]


class _Array:
    def __init__(self, given: Boundary, writes: Writes) -> None:
        self._given, self._writes = given, writes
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
        indices = [
            folded(np.asarray(i, np.int64), n, mode)
            for i, n in zip(as_indices(key, self.ndim), self.shape)
        ]
        inside = self._inside(indices, must_be=mode is None)
        values = fill
        if array.size:
            values = array[tuple(np.where(inside, index, 0) for index in indices)]
        for target, places, written in self._writes:
            if target is array:
                is_own = np.all(np.broadcast_arrays(True, *map(np.equal, places, indices)), axis=0)
                values = np.where(is_own, written, values)
        return np.where(inside, values, self.dtype.type(fill)).view(_PerCoordinate)

    def __setitem__(self, key: Any, value: Any) -> None:
        indices = tuple(np.array(index) for index in as_indices(key, self.ndim))
        self._inside(indices, must_be=True)
        if not self._given.array.flags.writeable:
            raise ValueError("for_each cannot write to a read-only array")
        self._writes.append((self._given.array, indices, np.array(value, self.dtype)))


class _PerCoordinate(np.ndarray):
    """Stands for one number at each coordinate, so `i += 1` must make a new value."""

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
        keywords.pop("out", None)
        plain = [np.asarray(x) if isinstance(x, _PerCoordinate) else x for x in inputs]
        return np.asarray(getattr(ufunc, method)(*plain, **keywords)).view(_PerCoordinate)


def run_on_host(shape: Shape, function: Callable[..., object], arguments: Sequence[Any]) -> None:
    writes: Writes = []
    coordinates = tuple(
        axis.view(_PerCoordinate) for axis in np.indices(shape, np.int64, sparse=True)
    )
    function(coordinates, *(_Array(x, writes) if isinstance(x, Boundary) else x for x in arguments))
    for array, indices, values in writes:
        *places, values = np.broadcast_arrays(*indices, values)
        array[tuple(places)] = values if places else values.flat[0]
