"""`x.flat`, and iteration."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._core.layout import Shape, reshaped
from .. import namespace as pt
from ..arrays.patterns import cycled
from ..base.checks import common_device, require_writeable
from ..base.tensor import Flattened, Tensor, adds_to_tensor
from ..take.checks import checked_indices
from ..take.choices import flat_subscript
from ..take.gather import as_indices

_MOST_COPIED_ELEMENTS = 4096


def _elements(line: Tensor) -> Iterator[Tensor]:
    """Each element is a copy. They are copied in blocks, which grow while nothing writes `line`."""
    storage, place, length = line.storage, 0, 1
    while place < len(line):
        if length == 1 or storage.is_exported or line.dtype.names:
            stamp = storage.stamped()
            yield line[place]
            place += 1
        else:
            block = pt.copy(line[place : place + length])
            stamp, layout = storage.stamped(), block.layout._replace(shape=(), strides=())
            for at in range(len(block)):
                yield block.with_layout(layout, at * block.strides[0], "element")
                place += 1
                if storage.stamp is not stamp:
                    break
        length = min(4 * length, _MOST_COPIED_ELEMENTS) if storage.stamp is stamp else 1


def _in_order(x: Tensor) -> Iterator[Tensor]:
    if (line := reshaped(x.layout, (x.size,))) is not None:
        yield from _elements(x.with_layout(line))
    else:
        for row in np.ndindex(x.shape[:-1]):
            yield from _elements(x[row])


def _comparison(name: str) -> Callable[[Any, Any], Any]:
    return lambda self, other: getattr(operator, name)(self.copy(), other)


class flatiter(Flattened):
    """`x.flat`: the elements in C order, to iterate over, or to read and write by position."""

    def __init__(self, base: Tensor) -> None:
        self.base, self.index = base, 0
        self._rest = _in_order(base)

    @property
    def coords(self) -> Shape:
        """The index of the next element."""
        if self.index >= len(self):
            return (*self.base.shape[:1], *[0] * (self.base.ndim - 1))
        return tuple(map(int, np.unravel_index(self.index, self.base.shape)))

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> "flatiter":
        return self

    def __next__(self) -> Tensor:
        element = next(self._rest)
        self.index += 1
        return element

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.base.reshape(-1).__array__(dtype, copy)

    def _subscript(self, key: Any) -> tuple[Tensor, Any, Shape]:
        """A view of the base, its key for a vector of the chosen elements, and their own shape."""
        x, size = self.base, len(self)
        if isinstance(key, tuple) and len(key) == 1:
            (key,) = key
        if key is Ellipsis or isinstance(key, slice):
            key = slice(None) if key is Ellipsis else key
            chosen = range(size)[key]
            if (line := reshaped(x.layout, (size,))) is not None:
                return x.with_layout(line), key, (len(chosen),)
            positions = pt.arange(chosen.start, chosen.stop, chosen.step, device=x.device)
            return *flat_subscript(x, positions), positions.shape
        given = as_indices(key)
        if given.dtype.kind == "b" and given.shape == (size,):
            given = pt.flatnonzero(pt.asarray(given, device=common_device((x, key))))
        if isinstance(key, tuple) or given.dtype.kind not in "iu":
            raise IndexError(f"`flat` takes integers, a slice or a mask of {size}, not {key!r}")
        if isinstance(given, np.ndarray) and not given.ndim and -size <= given < size:
            index = np.unravel_index(int(given) % size, x.shape)
            return x, (*map(int, index), None), ()
        (checked,) = checked_indices(common_device((x, key)), [(given, 0, size)])
        positions = checked.astype(pt.int64).reshape(-1) % size
        return *flat_subscript(x, positions), given.shape

    def __getitem__(self, key: Any) -> Tensor:
        x, own, shape = self._subscript(key)
        chosen = x[own]
        if not shape:
            return chosen[0]
        return (pt.copy(chosen) if isinstance(own, slice) else chosen).reshape(shape)

    def __setitem__(self, key: Any, value: Any) -> None:
        """Too few values are repeated."""
        require_writeable(self.base)
        x, own, shape = self._subscript(key)
        if isinstance(value, flatiter) or pt.ndim(value):
            value = pt.asarray(value, x.dtype, device=common_device((x, value)))
            if not value.size:
                return
            value = cycled(value, math.prod(shape)) if shape else value
        x[own] = value

    __eq__: Any = _comparison("eq")
    __ne__: Any = _comparison("ne")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("lt", "le", "gt", "ge"))


@adds_to_tensor
class Iteration:
    __slots__: tuple[str, ...] = ()

    def __iter__(self: Any) -> Iterator[Tensor]:
        if not self.shape:
            raise TypeError("iteration over a 0-d tensor")
        return _elements(self) if self.ndim == 1 else (self[row] for row in range(len(self)))

    @property
    def flat(self: Any) -> flatiter:
        """The elements in C order. Assigning to it sets them all, and repeats too few values."""
        return flatiter(self)

    @flat.setter
    def flat(self: Any, value: Any) -> None:
        flatiter(self)[...] = value
