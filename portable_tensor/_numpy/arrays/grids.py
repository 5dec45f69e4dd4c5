"""`mgrid` and `ogrid`: coordinates from slices, on the current device."""

import math
from typing import Any

import numpy as np

from ..._core.dtypes import DType
from ..._core.promotion import result_dtype
from ..base.tensor import Tensor
from .creation import arange, empty
from .patterns import meshgrid

__all__ = ["mgrid", "ogrid"]


def _bounds(span: Any) -> tuple[Any, Any, Any]:
    if not isinstance(span, slice):
        raise TypeError(f"a grid takes slices, such as [0:4, 0:1:5j], not {span!r}")
    if span.stop is None:
        raise ValueError(f"a grid's slice needs a stop, but {span} has none")
    given = (
        0 if span.start is None else span.start,
        span.stop,
        1 if span.step is None else span.step,
    )
    start, stop, step = (x.numpy()[()] if isinstance(x, Tensor) else x for x in given)
    return start, stop, step


def _dtype_of(spans: list[tuple[Any, Any, Any]]) -> DType:
    numbers = [number for start, stop, step in spans for number in (start, stop, abs(step))]
    return result_dtype(0, *numbers)


def _vectors(spans: list[tuple[Any, Any, Any]]) -> list[Tensor]:
    """The coordinates along each axis, all of one dtype, and shaped to broadcast together."""
    if any(np.ndim(number) for span in spans for number in span):
        raise ValueError("the slices of a grid with several axes take numbers, not arrays")
    dtype = _dtype_of(spans)
    lines = [_coordinates(start, stop, step, dtype) for start, stop, step in spans]
    return list(meshgrid(*lines, indexing="ij", copy=False, sparse=True))


def _coordinates(start: Any, stop: Any, step: Any, dtype: DType) -> Tensor:
    if np.iscomplexobj(step):
        length = int(abs(step))
        step = 1 if length == 1 else (stop - start) / (length - 1)
    elif step == 0:
        raise ZeroDivisionError("a grid's step must not be zero")
    else:
        length = math.ceil((stop - start) / step)
    return arange(length, dtype=dtype) * dtype.type(step) + dtype.type(start)


def _line(span: Any) -> Tensor:
    start, stop, step = _bounds(span)
    if np.iscomplexobj(step):
        return _coordinates(start, stop, step, _dtype_of([(start, stop, step)]))
    return arange(start, stop, step)


class _DenseGrid:
    """`mgrid[0:4, 0:1:5j]` is a tensor of shape (2, 4, 5): each axis's coordinate at each point.

    A slice counts as `arange` does. An imaginary step is a number of points, which include the
    stop. A single slice gives a vector. The result is on the current device.
    """

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Tensor:
        if not isinstance(key, tuple | list):
            return _line(key)
        vectors = _vectors(list(map(_bounds, key)))
        shape = [len(vectors), *(vector.size for vector in vectors)]
        grid = empty(shape, vectors[0].dtype if vectors else int)
        for axis, vector in enumerate(vectors):
            grid[axis] = vector
        return grid

    def __repr__(self) -> str:
        return "portable_tensor.mgrid"


class _OpenGrid:
    """`ogrid[0:4, 0:1:5j]` is a tuple of coordinates that broadcast: shapes (4, 1) and (1, 5).

    The slices mean what they do to `mgrid`. A single slice gives a vector, not a tuple.
    """

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if not isinstance(key, tuple | list):
            return _line(key)
        return tuple(_vectors(list(map(_bounds, key))))

    def __repr__(self) -> str:
        return "portable_tensor.ogrid"


mgrid = _DenseGrid()
ogrid = _OpenGrid()
