"""Functions that make sparse arrays."""

import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import dtypes
from .._core.layout import ShapeLike
from .._core.promotion import inexact_dtype
from .._numpy import namespace as pt
from .._numpy.base.checks import common_device
from .._numpy.base.tensor import Tensor
from .._runtime import selection
from .._runtime.selection import DeviceSpec
from ._arithmetic import sparray
from ._base import built
from ._entries import Entries, Pattern, as_size, joined
from ._formats import coo_array
from ._inputs import checked_shape, values_of
from ._products import kronecker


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


def kron(A: Any, B: Any, format: str | None = None) -> Any:
    """Return the Kronecker product: a block `A[i, j] * B` for each entry of `A`. COO by default."""
    device = common_device(x.data if isinstance(x, sparray) else x for x in (A, B))
    a, b = (coo_array(x, device=device) for x in (A, B))
    entries = kronecker(a._oriented(), b._oriented())
    shape = entries.pattern.shape[-max(a.ndim, b.ndim) :]
    return built("coo", shape, entries).asformat(format)
