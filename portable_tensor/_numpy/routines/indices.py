"""Tensors of indices and coordinates. Without `device`, they are on the current one."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import DType, ShapeLike, as_shape, default_float, dtypes, result_dtype
from ..._runtime import selection
from ..._runtime.selection import DeviceSpec
from .. import families as pt
from ..base import Operand, Tensor, as_tensor, common_device

__all__ = ["diag_indices", "diag_indices_from", "fromfunction", "indices", "ix_", "mask_indices"]
__all__ += ["mgrid", "ogrid", "tri", "tril_indices", "tril_indices_from", "triu_indices"]
__all__ += ["triu_indices_from"]


def _crossed(vectors: list[Tensor]) -> tuple[Tensor, ...]:
    return pt.meshgrid(*vectors, indexing="ij", copy=False, sparse=True)


def indices(
    dimensions: ShapeLike,
    dtype: DTypeLike = int,
    sparse: bool = False,
    *,
    device: DeviceSpec = None,
) -> Any:
    """Return each axis's coordinate at each point of a grid, in shape `(rank, *dimensions)`.

    With `sparse`, return a tuple of vectors that broadcast to the grid.
    """
    shape, target = as_shape(dimensions), selection.device(device)
    dtype = default_float() if dtype is float else dtype
    vectors = _crossed([pt.arange(extent, dtype=dtype, device=target) for extent in shape])
    return vectors if sparse else _stacked(vectors, dtype, target)


def _stacked(vectors: tuple[Tensor, ...], dtype: DTypeLike, device: DeviceSpec = None) -> Tensor:
    grid = pt.empty((len(vectors), *(vector.size for vector in vectors)), dtype, device=device)
    for axis, vector in enumerate(vectors):
        grid[axis] = vector
    return grid


def fromfunction(
    function: Callable[..., Any], shape: ShapeLike, *, dtype: DTypeLike = float, **keywords: Any
) -> Any:
    """Return `function(*indices(shape, dtype), **keywords)`."""
    return function(*indices(shape, dtype), **keywords)


def ix_(*vectors: Operand) -> tuple[Tensor, ...]:
    """Return the vectors of indices or masks in shapes that pick all their combinations."""
    device, lines = common_device(vectors), []
    for given in vectors:
        line = as_tensor(given, device)
        if line.ndim != 1:
            raise ValueError(f"ix_ needs vectors, not shape {line.shape}")
        if not line.size and not hasattr(given, "dtype"):
            line = line.astype(dtypes.int64)
        lines.append(pt.flatnonzero(line) if line.dtype.kind == "b" else line)
    return _crossed(lines)


def diag_indices(n: int, ndim: int = 2, *, device: DeviceSpec = None) -> tuple[Tensor, ...]:
    """Return the indices of the main diagonal, for `ndim` axes of length `n`."""
    return (pt.arange(n, device=device),) * ndim


def diag_indices_from(x: Tensor, /) -> tuple[Tensor, ...]:
    """Return the indices of the main diagonal of `x`, whose axes all have one length."""
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(f"a diagonal needs two or more axes of one length, not shape {x.shape}")
    return diag_indices(len(x), x.ndim, device=common_device([x]))


def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceSpec = None,
) -> Tensor:
    """Return an `N` by `M` matrix with ones up to diagonal `k`, and zeros above it."""
    shape = [max(operator.index(extent), 0) for extent in (N, N if M is None else M)]
    return pt.tril(pt.ones(shape, None if dtype is float else dtype, device=device), k)


def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceSpec = None
) -> tuple[Tensor, ...]:
    """Return the rows and the columns of an `n` by `m` matrix's elements up to diagonal `k`."""
    return pt.nonzero(tri(n, m, k, bool, device=device))


def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceSpec = None
) -> tuple[Tensor, ...]:
    """Return the rows and the columns of an `n` by `m` matrix's elements from diagonal `k` on."""
    return pt.nonzero(~tri(n, m, k - 1, bool, device=device))


def _of_matrix(function: Callable[..., Any], x: Tensor, k: int) -> tuple[Tensor, ...]:
    if x.ndim != 2:
        raise ValueError(f"{function.__name__}_from needs a matrix, not shape {x.shape}")
    return function(x.shape[0], k, x.shape[1], device=common_device([x]))


def tril_indices_from(x: Tensor, /, k: int = 0) -> tuple[Tensor, ...]:
    """Return `tril_indices` for the shape and the device of `x`."""
    return _of_matrix(tril_indices, x, k)


def triu_indices_from(x: Tensor, /, k: int = 0) -> tuple[Tensor, ...]:
    """Return `triu_indices` for the shape and the device of `x`."""
    return _of_matrix(triu_indices, x, k)


def mask_indices(
    n: int, mask_func: Callable[..., Any], k: int = 0, *, device: DeviceSpec = None
) -> tuple[Tensor, ...]:
    """Return the indices of what `mask_func(ones((n, n)), k)` leaves, as `triu` does."""
    return pt.nonzero(mask_func(pt.ones((n, n), int, device=device), k))


def _bounds(span: Any) -> tuple[Any, Any, Any]:
    if not isinstance(span, slice):
        raise TypeError(f"a grid takes slices, such as [0:4, 0:1:5j], not {span!r}")
    if span.stop is None:
        raise ValueError(f"a grid's slice needs a stop, but {span} has none")
    start, step = 0 if span.start is None else span.start, 1 if span.step is None else span.step
    given = start, span.stop, step
    start, stop, step = (x.numpy()[()] if isinstance(x, Tensor) else x for x in given)
    return start, stop, step


def _dtype_of(spans: list[tuple[Any, Any, Any]]) -> DType:
    numbers = [number for start, stop, step in spans for number in (start, stop, abs(step))]
    return result_dtype(0, *numbers)


def _vectors(key: Any) -> tuple[Tensor, ...]:
    """The coordinates along each axis, all of one dtype, and shaped to broadcast together."""
    spans = list(map(_bounds, key))
    if any(np.ndim(number) for span in spans for number in span):
        raise ValueError("the slices of a grid with several axes take numbers, not arrays")
    dtype = _dtype_of(spans)
    return _crossed([_coordinates(start, stop, step, dtype) for start, stop, step in spans])


def _coordinates(start: Any, stop: Any, step: Any, dtype: DType) -> Tensor:
    if np.iscomplexobj(step):
        length = int(abs(step))
        step = 1 if length == 1 else (stop - start) / (length - 1)
    elif step == 0:
        raise ZeroDivisionError("a grid's step must not be zero")
    else:
        length = math.ceil((stop - start) / step)
    return pt.arange(length, dtype=dtype) * dtype.type(step) + dtype.type(start)


def _line(span: Any) -> Tensor:
    start, stop, step = _bounds(span)
    if np.iscomplexobj(step):
        return _coordinates(start, stop, step, _dtype_of([(start, stop, step)]))
    return pt.arange(start, stop, step)


class _DenseGrid:
    """`mgrid[0:4, 0:1:5j]` is a tensor of shape (2, 4, 5): each axis's coordinate at each point.

    A slice counts as `arange` does. An imaginary step is a number of points, which include the
    stop. A single slice gives a vector. The result is on the current device.
    """

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Tensor:
        if not isinstance(key, tuple | list):
            return _line(key)
        vectors = _vectors(key)
        return _stacked(vectors, vectors[0].dtype if vectors else int)

    def __repr__(self) -> str:
        return "portable_tensor.mgrid"


class _OpenGrid:
    """`ogrid[0:4, 0:1:5j]` is a tuple of coordinates that broadcast: shapes (4, 1) and (1, 5).

    The slices mean what they do to `mgrid`. A single slice gives a vector, not a tuple.
    """

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        return _vectors(key) if isinstance(key, tuple | list) else _line(key)

    def __repr__(self) -> str:
        return "portable_tensor.ogrid"


mgrid = _DenseGrid()
ogrid = _OpenGrid()
