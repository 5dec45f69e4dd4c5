"""The entries and the places that `matrix[key]` selects."""

import operator
from typing import Any, TypeAlias

import numpy as np

from .._core import dtypes
from .._core.layout import Shape, broadcast_shapes
from .._numpy import namespace as pt
from .._numpy.base.checks import common_device
from .._numpy.base.copies import as_tensor
from .._numpy.base.tensor import Tensor
from .._numpy.take.checks import checked_indices
from .._numpy.take.gather import as_indices, take_slices
from ._entries import Entries, Pattern, as_size, keys_of, require_size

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


def new_axes(shape: Shape, key: Any) -> list[int]:
    """The axes of the result that each None of `key` adds."""
    given = _without_ellipsis(shape, key)
    kept = [x for x in given if x is None or isinstance(x, slice) or np.ndim(x)]
    return [axis for axis, x in enumerate(kept) if x is None]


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


def _is_grid(rows: Shape, columns: Shape) -> bool:
    """As from `np.ix_`."""
    return rows[1:] == (1,) and columns[:-1] in ((), (1,))


def _broadcast(extents: list[Shape]) -> Shape:
    try:
        return broadcast_shapes(*extents)
    except ValueError:
        raise IndexError(f"indices of shapes {extents} do not broadcast") from None


def selected(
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
        if not _is_grid(*extents):
            _broadcast(extents)
            return matrix.at(keys_of(matrix.pattern.shape, first, second))
        extents = [extents[0][:1], extents[1][-1:]]
    if len(result := extents[0] + extents[1]) > 2:
        raise IndexError(f"this index would give a sparse array of shape {result}")
    chosen = _along(_along(matrix, 0, first), 1, second)
    if all(extents):
        return result, chosen, is_flipped
    return (result, chosen.reshaped(as_size(result)), False) if result else chosen.to_dense()[0, 0]


def places_of(data: Tensor, shape: Shape, key: Any) -> tuple[Tensor, Tensor, Shape]:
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
    return rows, columns, _broadcast([rows.shape, columns.shape])
