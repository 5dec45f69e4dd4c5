"""Indexing, and the other changes to where an array has entries. Each change rebuilds it."""

import math
import operator
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from .._core import Shape, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Tensor, as_tensor, common_device, is_tracked
from .._numpy.scan.cumulative import edges_of
from .._numpy.take.checks import checked_indices
from .._numpy.take.gather import as_indices, take_slices
from .._numpy.take.keys import common_shape
from ._base import KINDS, MATRIX_KINDS, Stored
from ._entries import Entries, Pattern, as_size, joined, keys_of, require_size
from ._inputs import checked_shape, is_scipys, values_of

# Along one axis, checked and not negative.
Choice: TypeAlias = int | range | Tensor


def _array_choices(data: Tensor, shape: Shape, axis: int, given: Any) -> list[Choice]:
    indices, device = as_indices(given), common_device((data, given))
    if indices.dtype.kind == "b":
        if not indices.ndim or indices.shape != shape[axis : axis + indices.ndim]:
            raise IndexError(f"a mask of shape {indices.shape} does not fit shape {shape}")
        return list(pt.nonzero(as_tensor(indices, device)))
    if indices.dtype.kind not in "iu":
        raise IndexError(f"an array of indices must hold integers or bools, not {indices.dtype}")
    (checked,) = checked_indices(device, [(indices, axis, shape[axis])])
    return [checked.astype(dtypes.int64) % max(shape[axis], 1)]


def _axes_taken(index: Any) -> int:
    if index is None or index is Ellipsis:
        return 0
    is_array = isinstance(index, Tensor | np.ndarray | list)
    return np.ndim(index) if is_array and as_indices(index).dtype.kind == "b" else 1


def _without_ellipsis(shape: Shape, key: Any) -> list[Any]:
    given = list(key) if isinstance(key, tuple) else [key]
    dots = [place for place, each in enumerate(given) if each is Ellipsis]
    if len(dots) > 1:
        raise IndexError("an index can only have a single ellipsis")
    if dots:
        given[dots[0] : dots[0] + 1] = [slice(None)] * (len(shape) - sum(map(_axes_taken, given)))
    return given


def _choices(data: Tensor, shape: Shape, key: Any) -> list[Choice]:
    """One for each axis."""
    given = [each for each in _without_ellipsis(shape, key) if each is not None]
    choices: list[Choice] = []
    for each in given:
        if (axis := len(choices)) == len(shape):
            raise IndexError(f"too many indices for a sparse array of shape {shape}")
        if isinstance(each, slice):
            choices.append(range(shape[axis])[each])
        elif np.ndim(each) or isinstance(each, bool) or not hasattr(each, "__index__"):
            choices += _array_choices(data, shape, axis, each)
        elif -shape[axis] <= (index := operator.index(each)) < shape[axis]:
            choices.append(index % shape[axis])
        else:
            raise IndexError(f"index {index} is out of bounds for axis {axis} of shape {shape}")
    return choices + [range(extent) for extent in shape[len(choices) :]]


def _sliced(matrix: Entries, axis: int, span: range) -> Entries:
    """Looks at every entry, and at nothing else."""
    if span == range(matrix.pattern.shape[axis]):
        return matrix
    step = span.step if len(span) > 1 else 1
    along = (matrix.pattern.columns if axis else matrix.pattern.rows) - span.start
    places = along // step
    old, data = matrix.kept((places * step == along) & (places >= 0) & (places < len(span)))
    shape, coordinates = list(old.shape), [old.rows, old.columns]
    shape[axis], coordinates[axis] = len(span), (coordinates[axis] - span.start) // step
    is_canonical = old.is_canonical and step > 0
    return Entries(Pattern((shape[0], shape[1]), *coordinates, is_canonical=is_canonical), data)


def _rows(matrix: Entries, rows: Tensor) -> Entries:
    old, data = matrix.grouped()
    shape, ranges = (rows.size, old.shape[1]), old.ranges(rows)
    require_size(shape)
    places, owners = ranges.members(0, ranges.total)
    columns = take_slices(old.columns, places)
    pattern = Pattern(shape, owners, columns, is_grouped=True, is_canonical=old.is_canonical)
    return Entries(pattern, take_slices(data, places))


def _along(matrix: Entries, axis: int, choice: Choice) -> Entries:
    pattern = matrix.pattern
    if isinstance(choice, Tensor):
        flat = choice.reshape(-1)
        return _rows(matrix.transposed(), flat).transposed() if axis else _rows(matrix, flat)
    span = range(choice, choice + 1) if isinstance(choice, int) else choice
    if axis or not pattern.is_grouped or len(span) >= min(pattern.size, pattern.shape[0]):
        return _sliced(matrix, axis, span)
    return _rows(matrix, pt.arange(span.start, span.stop, span.step, device=pattern.device))


def _selected(
    matrix: Entries, is_flipped: bool, shape: Shape, key: Any, keeps_axes: bool
) -> Tensor | tuple[Shape, Entries, bool]:
    """Dense values for pairs of indices; else a shape, its entries and whether they are flipped.

    With `keeps_axes`, a row or a column has two axes, as in a sparse matrix.
    """
    choices = [0, *_choices(matrix.data, shape, key)][-2:]
    if keeps_axes and sum(1 if isinstance(x, range) else np.ndim(x) for x in choices) == 1:
        choices = [range(x, x + 1) if isinstance(x, int) else x for x in choices]
    first, second = choices[::-1] if is_flipped else choices
    extents = [(len(x),) if isinstance(x, range) else getattr(x, "shape", ()) for x in choices]
    if isinstance(first, Tensor) and isinstance(second, Tensor):
        if extents[0][1:] != (1,) or extents[1][:-1] not in ((), (1,)):  # unlike `np.ix_`'s
            common_shape(*extents)
            return matrix.at(keys_of(matrix.pattern.shape, first, second))
        extents = [extents[0][:1], extents[1][-1:]]
    if len(result := extents[0] + extents[1]) > 2:
        raise IndexError(f"this index would give a sparse array of shape {result}")
    chosen = _along(_along(matrix, 0, first), 1, second)
    if all(extents):
        return result, chosen, is_flipped
    return (result, chosen.reshaped(as_size(result)), False) if result else chosen.to_dense()[0, 0]


def _places_of(data: Tensor, shape: Shape, key: Any) -> tuple[Tensor, Tensor, Shape]:
    """The rows and the columns that `key` selects, and the shape to which they broadcast."""
    choices = [0, *_choices(data, shape, key)][-2:]
    rows, columns = (
        pt.arange(x.start, x.stop, x.step, device=data.device)
        if isinstance(x, range)
        else as_tensor(x, data.device)
        for x in choices
    )
    if any(isinstance(x, range) for x in choices):
        rows = rows[(..., *[None] * columns.ndim)]
    return rows, columns, common_shape(rows.shape, columns.shape)


class Indexing(Stored):
    def _unmasked(self, key: Any) -> Any:
        """A sparse mask becomes the coordinates that it selects."""
        if isinstance(key, Stored) and (key.shape, key.dtype.kind) == (self._shape, "b"):
            return key.nonzero()
        if any(isinstance(x, Stored) for x in (key if isinstance(key, tuple) else [key])):
            raise IndexError(f"a sparse index must be one mask of shape {self._shape}")
        return key

    def __getitem__(self, key: Any) -> Any:
        key = self._unmasked(key)
        given, is_matrix = _without_ellipsis(self._shape, key), self._kinds is MATRIX_KINDS
        kept = [x for x in given if x is None or isinstance(x, slice) or np.ndim(x)]
        added = [axis for axis, x in enumerate(kept) if x is None]  # among the result's axes
        keeps_axes = is_matrix and not added
        found = _selected(self._entries, self._is_flipped, self._shape, key, keeps_axes)
        if isinstance(found, Tensor):
            found = pt.expand_dims(found, tuple(added)) if added else found
            if found.ndim and (added or self.format == "coo"):  # as in SciPy
                return self._kinds["coo"](found)
            if found.ndim == 2:
                return self._kinds[self.format](found)
            return found[None] if is_matrix and found.ndim == 1 else found
        shape, entries, is_flipped = found
        format = self.format if len(shape) == self.ndim else "coo"
        result = self._built(format, shape, self._apart(entries), is_flipped)
        if len(shape) + len(added) > 2:
            raise IndexError("this index would give a sparse array of more than two axes")
        return result.reshape((1, *shape) if added == [0] else (*shape, 1)) if added else result

    def __iter__(self) -> Iterator[Any]:
        return (self[row] for row in range(self._shape[0]))

    def _assign(self, rows: Tensor, columns: Tensor, values: Tensor) -> None:
        """The three broadcast. The last value for a place wins, and a zero adds no entry."""
        is_flipped = self.format == "csc"
        old = self._oriented(is_flipped).merged()
        size = old.pattern.shape
        keys = keys_of(size, *(rows, columns)[:: -1 if is_flipped else 1])
        keys, values = keys.reshape(-1), pt.broadcast_to(values, keys.shape).reshape(-1)
        if not keys.size:
            return
        order = pt.argsort(keys)
        lasts = order[edges_of(take_slices(keys, order))[1:]]
        new = Entries(Pattern.of_keys(size, take_slices(keys, lasts)), take_slices(values, lasts))
        own, keys = old.pattern.keys(), new.pattern.keys()
        is_needed = (new.data != 0) | is_tracked(values)  # A zero has a gradient too.
        parts = [old.kept(~pt.isin(own, keys)), new.kept(is_needed | pt.isin(keys, own))]
        self._hold(self._shape, joined(size, parts).merged(), is_flipped)

    def __setitem__(self, key: Any, value: Any) -> None:
        key = self._unmasked(key)
        rows, columns, shape = _places_of(self._entries.data, self._shape, key)
        is_sparse = isinstance(value, Stored) or is_scipys(value)
        dense = self._kinds["coo"](value).toarray() if is_sparse else value
        values = values_of(dense, self.dtype, self.device)
        # As in SciPy, a row and a column of one length can stand for each other.
        if [n for n in values.shape if n != 1] == [n for n in shape if n != 1]:
            values = values.reshape(shape)
        values = values.reshape(()) if values.size == 1 else values
        self._assign(rows, columns, pt.broadcast_to(values, shape))

    def setdiag(self, values: Any, k: int = 0) -> None:
        """Write a scalar along diagonal `k`, or as many of a vector's elements as fit."""
        if self.ndim != 2 or (k and not -self._shape[0] < k < self._shape[1]):
            raise ValueError(f"an array of shape {self._shape} has no diagonal {k}")
        values = values_of(values, self.dtype, self.device)
        length = min(self._shape[0] + min(k, 0), self._shape[1] - max(k, 0))
        values = values[:length] if values.ndim else values
        steps = pt.arange(len(values) if values.ndim else length, device=self.device)
        self._assign(steps - min(k, 0), steps + max(k, 0), values)

    def resize(self, *shape: Any) -> None:
        """Change the shape in place. Entries keep their places, and those outside it are lost."""
        new = checked_shape(shape[0] if len(shape) == 1 else shape)
        if len(new) != self.ndim:  # as in SciPy, the elements then keep their order
            if self._kinds is not KINDS or self.format == "csc":
                raise ValueError(f"a {type(self).__name__} has two axes, not shape {new}")
            flat = self.tocoo().reshape(-1)
            flat.resize(math.prod(new))
            self._hold(new, flat.reshape(new)._oriented(), False)
            return
        size, old = as_size(new[::-1] if self._is_flipped else new), self._entries.pattern
        old, data = self._entries.kept((old.rows < size[0]) & (old.columns < size[1]))
        self._hold(new, Entries(old.in_order(size, old.rows, old.columns), data), self._is_flipped)
