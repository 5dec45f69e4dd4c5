"""Functions that make sparse arrays and matrices from diagonals, or at random."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import dtypes
from .._core.layout import ShapeLike
from .._core.promotion import default_float, inexact_dtype
from .._numpy import namespace as pt
from .._numpy.base.checks import common_device
from .._numpy.base.tensor import Tensor
from .._runtime import selection
from .._runtime.selection import DeviceSpec
from ._base import MATRIX_KINDS, built
from ._derived import dia_matrix
from ._entries import Entries, Pattern, as_size, joined
from ._inputs import checked_shape, values_of
from ._seeds import generator_for


def _as_matrix(array: Any) -> Any:
    return MATRIX_KINDS[array.format](array)


def _diagonal(values: Tensor, offset: int, shape: tuple[int, int]) -> Entries:
    """As in SciPy, one value is repeated, and further values than fit are left out."""
    length = min(shape[0] + min(offset, 0), shape[1] - max(offset, 0))
    if length < 0:
        raise ValueError(f"offset {offset} lies outside shape {shape}")
    if values.ndim != 1 or (len(values) < length and len(values) != 1):
        raise ValueError(f"diagonal {offset} needs {length} values, not shape {values.shape}")
    places = pt.arange(length, dtype=dtypes.position_dtype(max(shape)), device=values.device)
    pattern = Pattern(shape, places - min(offset, 0), places + max(offset, 0), is_canonical=True)
    return Entries(pattern, pt.broadcast_to(values[:length], (length,)).copy())


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: ShapeLike | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = ...,  # type: ignore[assignment]
    device: DeviceSpec = None,
) -> Any:
    """Return the array with each of `diagonals` at its offset above the main diagonal.

    With one offset, `diagonals` is that one diagonal. A scalar fills its diagonal. Integers become
    floats, unless `dtype` is given or None. Zeros are not stored. The default format is CSR.
    """
    listed = [operator.index(k) for k in (offsets if np.ndim(offsets) else [offsets])]
    given = list(diagonals) if np.ndim(offsets) else [diagonals]
    if not given or len(given) != len(listed) or len(set(listed)) != len(listed):
        raise ValueError(f"{len(given)} diagonals need as many distinct offsets, not {listed}")
    home = common_device(given) if device is None else selection.device(device)
    vectors = [pt.atleast_1d(values_of(x, None if dtype is ... else dtype, home)) for x in given]
    common = pt.result_type(*vectors)
    common = inexact_dtype(common) if dtype is ... else common
    size = checked_shape([len(vectors[0]) + abs(listed[0])] * 2 if shape is None else shape)
    if len(size) != 2:
        raise ValueError(f"diagonals need a shape of two axes, not {size}")
    parts = [_diagonal(x.astype(common), k, as_size(size)) for x, k in zip(vectors, listed)]
    entries = parts[0] if len(parts) == 1 else joined(as_size(size), parts).merged()
    return built(format or "csr", size, entries.pruned())


def eye_array(
    m: int,
    n: int | None = None,
    *,
    k: int = 0,
    dtype: DTypeLike | None = None,
    format: str | None = None,
    device: DeviceSpec = None,
) -> Any:
    """Return the `m` by `n` array with ones on diagonal `k`. By default it is float CSR."""
    shape = as_size(checked_shape((m, m if n is None else n)))
    entries = _diagonal(pt.ones(1, dtype, device=device), operator.index(k), shape)
    return built(format or "csr", shape, entries)


def diags(
    diagonals: Any,
    offsets: Any = 0,
    shape: ShapeLike | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = ...,  # type: ignore[assignment]
) -> Any:
    """Return `diags_array` as a sparse matrix."""
    return _as_matrix(
        diags_array(diagonals, offsets=offsets, shape=shape, format=format, dtype=dtype)
    )


def spdiags(
    data: Any, diags: Any, m: Any = None, n: int | None = None, format: str | None = None
) -> Any:
    """Return the `m` by `n` matrix that has `data[k, j]` in column j of diagonal `diags[k]`."""
    rows = pt.atleast_2d(values_of(data, None, common_device([data])))
    shape = [rows.shape[1]] * 2 if m is None else m if n is None else (m, n)
    return dia_matrix((rows, diags), shape).asformat(format or "csr")


def eye(
    m: int,
    n: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    format: str | None = None,
) -> Any:
    """Return `eye_array` as a sparse matrix."""
    return _as_matrix(eye_array(m, n, k=k, dtype=dtype, format=format))


def identity(n: int, dtype: DTypeLike | None = None, format: str | None = None) -> Any:
    """Return the identity as a sparse matrix. By default it is float CSR."""
    return eye(n, dtype=dtype, format=format)


def random_array(
    shape: ShapeLike,
    *,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    data_sampler: Callable[..., Any] | None = None,
    random_state: Any = None,
) -> Any:
    """Return an array with entries at the share `density` of its places, all equally likely.

    `data_sampler(size=count)` gives the values. By default they are uniform: in [0, 1), or over
    all integers of `dtype`. A seed does not give the array that it gives in SciPy.
    """
    if not 0 <= density <= 1:
        raise ValueError(f"density must be from 0 to 1, not {density}")
    shape, rng = checked_shape(shape), generator_for(random_state if rng is None else rng, None)
    dtype = default_float() if dtype is None else dtypes.normalise(dtype)
    count = min(round(density * math.prod(shape)), math.prod(shape))
    keys = pt.sort(rng.choice(math.prod(shape), count, replace=False))
    if data_sampler:
        data = values_of(data_sampler(size=count), dtype, rng.device).reshape(count)
    elif dtype.kind in "iu":
        data = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype)
    else:
        real = dtypes.real_of(np.result_type(dtype, dtypes.float32))
        data = rng.random(count, real)
        data = (data + 1j * rng.random(count, real) if dtype.kind == "c" else data).astype(dtype)
    return built(format or "coo", shape, Entries(Pattern.of_keys(as_size(shape), keys), data))


def random(
    m: int,
    n: int,
    density: float = 0.01,
    format: str | None = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    data_rvs: Callable[[int], Any] | None = None,
    *,
    random_state: Any = None,
) -> Any:
    """Return `random_array` as a sparse matrix. `data_rvs(count)` gives the values."""
    sampler = None if data_rvs is None else lambda size: data_rvs(size)
    options = {"density": density, "format": format, "dtype": dtype, "data_sampler": sampler}
    rng = random_state if rng is None else rng
    return _as_matrix(random_array((int(m), int(n)), rng=rng, **options))  # type: ignore[arg-type]


rand = random
