"""Checks what users build sparse arrays from. No index gets into a pattern another way."""

import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import Shape, ShapeLike, as_shape, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Tensor
from .._numpy.take.checks import Indices
from .._numpy.take.gather import as_indices
from .._runtime.device import Device
from ..random import Generator, default_rng
from ._entries import Entries, Pattern, as_size, require_size


def is_scipys(value: object) -> bool:
    scipy = sys.modules.get("scipy.sparse")
    return scipy is not None and scipy.issparse(value)


def checked_shape(shape: ShapeLike) -> Shape:
    shape = as_shape(shape)
    if len(shape) not in (1, 2):
        raise ValueError(f"a sparse array has one or two axes, not shape {shape}")
    require_size(as_size(shape))
    return shape


def _has_complex(given: list[Any]) -> bool:
    return any(_has_complex(x) if isinstance(x, list) else isinstance(x, complex) for x in given)


def values_of(given: Any, dtype: DTypeLike | None, device: Device) -> Tensor:
    # NumPy refuses to make real numbers of a list of complex ones, but SciPy casts its array.
    if dtype is not None and isinstance(given, list) and _has_complex(given):
        given = np.asarray(given)
    values = pt.asarray(given, dtype, device=device)
    dtypes.require_numeric(values.dtype, "a sparse array")
    return values.view()  # so that `reset` on the caller's tensor cannot resize ours


def _own_indices(name: str, given: Any) -> Indices:
    """A tensor is copied before it is checked, so that no later write can reach it."""
    indices = as_indices(given)
    if indices.dtype.kind not in "iu" and indices.size:
        raise ValueError(f"{name} must hold integers, not {indices.dtype}")
    if indices.ndim != 1:
        raise ValueError(f"{name} must be 1-d, not of shape {indices.shape}")
    return indices.copy() if isinstance(indices, Tensor) else indices


def _extent(name: str, indices: Indices, given: int | None) -> int:
    """The length of the axis, which holds all of `indices`."""
    if not indices.size:
        if given is None:
            raise ValueError("without entries the shape cannot be inferred: pass `shape`")
        return given
    least, most = int(indices.min()), int(indices.max())
    if least < 0:
        raise ValueError(f"{name} must not be negative, but one is {least}")
    if given is not None and most >= given:
        raise ValueError(f"{name} must be below the axis's length {given}, but one is {most}")
    return most + 1 if given is None else given


def _require_one_each(data: Tensor, *indices: Indices) -> None:
    if any(each.shape != data.shape for each in indices):
        shapes = [each.shape for each in indices]
        raise ValueError(f"data of shape {data.shape} does not match indices of shapes {shapes}")


def _placed(indices: Indices, shape: Shape, data: Tensor) -> Tensor:
    return pt.asarray(indices, dtypes.position_dtype(max(*shape, data.size)), device=data.device)


def _classified(pattern: Pattern, data: Tensor) -> Entries:
    """A canonical pattern, the usual one, is never sorted, and no later operation waits for it."""
    if not pattern.is_canonical:
        keys = pattern.keys()
        if (keys[:-1] < keys[1:]).all():
            pattern.is_canonical = pattern.is_grouped = True
    return Entries(pattern, data)


def from_coordinates(data: Tensor, given: Any, shape: Shape | None) -> tuple[Entries, Shape]:
    coordinates = [_own_indices("coordinates", each) for each in given]
    if shape is not None and len(shape) != len(coordinates):
        raise ValueError(f"shape {shape} needs one array of coordinates for each axis")
    _require_one_each(data, *coordinates)
    extents = shape or [None] * len(coordinates)
    shape = checked_shape([_extent("coordinates", *pair) for pair in zip(coordinates, extents)])
    *rows, columns = (_placed(each, shape, data) for each in coordinates)
    pattern = Pattern(as_size(shape), rows[0] if rows else pt.zeros_like(columns), columns)
    return _classified(pattern, data), shape


def from_compressed(
    data: Tensor, indices: Any, indptr: Any, shape: Shape | None
) -> tuple[Entries, Shape]:
    """In CSR form. As in SciPy, what lies beyond `indptr[-1]` is spare room."""
    indices, indptr = _own_indices("indices", indices), _own_indices("indptr", indptr)
    _require_one_each(data, indices)
    rows, columns = as_size(shape) if shape else (max(indptr.size - 1, 0), None)
    if indptr.size != rows + 1:
        raise ValueError(f"indptr must have {rows + 1} elements, not {indptr.size}")
    first, last = int(indptr[0]), int(indptr[-1])
    if first or last > data.size:
        raise ValueError(f"indptr must run from 0 to {data.size}, not from {first} to {last}")
    if (indptr[1:] < indptr[:-1]).any():
        raise ValueError("indptr must not decrease")
    data, indices = data[:last], indices[:last]
    columns = _extent("indices", indices, columns)
    shape = shape or checked_shape((rows, columns))
    placed = (_placed(each, shape, data) for each in (indices, indptr))
    return _classified(Pattern((rows, columns), None, *placed), data), shape


def generator_for(rng: Any, device: Device | None) -> Generator:
    """`rng` is a seed or a generator. One of NumPy's gives the seed of one of ours."""
    if isinstance(rng, np.random.Generator | np.random.RandomState):
        rng = int.from_bytes(rng.bytes(16))
    return default_rng(rng, device)
