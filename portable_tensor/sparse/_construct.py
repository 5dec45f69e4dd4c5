"""Makes sparse arrays: from diagonals, at random, or of other ones and their parts.

As in SciPy, what is made of others is a sparse array if an operand is one, and else a matrix.
"""

import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import ShapeLike, defined_names, dtypes, variant
from .._core.promotion import default_float, inexact_dtype, result_dtype
from .._numpy import namespace as pt
from .._numpy.base import Tensor, common_device
from .._runtime import selection
from .._runtime.selection import DeviceSpec
from ._arithmetic import Sparse
from ._base import MATRIX_KINDS, built, entries_of
from ._derived import dia_matrix
from ._entries import Entries, Pattern, Size, as_size, joined, require_size
from ._formats import coo_array
from ._inputs import checked_shape, generator_for, is_scipys, values_of
from ._matrices import coo_kind_for
from ._products import kronecker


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
    parts = [_diagonal(x.astype(common), k, as_size(size)) for k, x in sorted(zip(listed, vectors))]
    entries = parts[0] if len(parts) == 1 else joined(as_size(size), parts, go_rightwards=True)
    return built(format or "csr", size, entries.merged().pruned())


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


def _parts_of(operands: Sequence[Any]) -> list[Entries]:
    """Of sparse or dense operands, on one device. A vector is a row, and a scalar an element."""
    device = common_device(x._entries.data if isinstance(x, Sparse) else x for x in operands)
    given = [x if np.ndim(x) else pt.asarray(x, device=device)[None] for x in operands]
    return [entries_of(coo_array(x, device=device)) for x in given]


def _placed(
    kind: Any, size: Size, parts: list[Entries], corners: list[Size], dtype: DTypeLike | None
) -> Any:
    """The COO array or matrix that has each of `parts` from its corner on."""
    require_size(size)
    if not parts:
        return kind(size, dtype=dtype)
    dtype = result_dtype(*(x.data for x in parts)) if dtype is None else dtypes.normalise(dtype)
    wide, moved = dtypes.position_dtype(max(size)), []
    for part, (top, left) in zip(parts, corners):
        old, data = part.cast(dtype)
        rows, columns = old.rows.astype(wide) + top, old.columns.astype(wide) + left
        moved.append(Entries(old.in_order(size, rows, columns), data))
    whole = joined(size, moved, go_rightwards=True)
    if whole.pattern.is_canonical_once_grouped and len(dict(corners)) == len(corners):
        whole.pattern.is_grouped = whole.pattern.is_canonical = True  # No two parts share a row.
    return kind(built("coo", size, whole))


def _blocks(kind: Any, blocks: Any, format: str | None, dtype: DTypeLike | None) -> Any:
    """`kind` None follows the blocks."""
    grid = [list(row) if isinstance(row, Sequence | np.ndarray) else None for row in blocks]
    if None in grid or len({len(row or ()) for row in grid}) != 1:
        raise ValueError("blocks must be 2-D: a list of equally long lists")
    cells = {(i, j): x for i, row in enumerate(grid) for j, x in enumerate(row or ())}
    given = {place: x for place, x in cells.items() if x is not None}
    parts = _parts_of(list(given.values()))
    extents: tuple[dict[int, int], ...] = ({}, {})
    for place, part in zip(given, parts):
        for axis, (known, n) in enumerate(zip(extents, part.pattern.shape)):
            if known.get(place[axis]) not in (None, 0, n):
                raise ValueError(
                    f"block {place} has incompatible dimensions: its axis {axis} has length {n}, "
                    f"and that of its neighbours {known[place[axis]]}"
                )
            known[place[axis]] = n
    tops, lefts = (
        [0, *itertools.accumulate(known.get(k, 0) for k in range(max(known, default=-1) + 1))]
        for known in extents
    )
    formats = {getattr(x, "format", "coo") for x in cells.values()}
    format = format or (formats.pop() if formats in ({"csr"}, {"csc"}) else "coo")
    corners, kind = [(tops[i], lefts[j]) for i, j in given], kind or coo_kind_for(given.values())
    return _placed(kind, (tops[-1], lefts[-1]), parts, corners, dtype).asformat(format)


def block_array(blocks: Any, *, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return the sparse array that a list of lists of blocks makes. None is a block of zeros.

    By default it is COO, unless all blocks are CSR or all are CSC.
    """
    return _blocks(coo_array, blocks, format, dtype)


def bmat(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return `block_array`, as a sparse matrix unless a block is a sparse array."""
    return _blocks(None, blocks, format, dtype)


def hstack(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return `bmat` of one row of blocks."""
    return bmat([list(blocks)], format, dtype)


def vstack(blocks: Any, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return `bmat` of one column of blocks."""
    return bmat([[block] for block in blocks], format, dtype)


def block_diag(mats: Any, format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Return the blocks `mats` along a diagonal. It is COO by default."""
    if not (parts := _parts_of(mats := list(mats))):
        raise ValueError("block_diag needs at least one block")
    corners = [(0, 0)]
    for part in parts:
        (top, left), (rows, columns) = corners[-1], part.pattern.shape
        corners.append((top + rows, left + columns))
    return _placed(coo_kind_for(mats), corners[-1], parts, corners, dtype).asformat(format)


def kron(A: Any, B: Any, format: str | None = None) -> Any:
    """Return the Kronecker product: a block `A[i, j] * B` for each entry of `A`. COO by default.

    Two dense operands give a sparse array.
    """
    is_dense = not any(isinstance(x, Sparse) or is_scipys(x) for x in (A, B))
    entries = kronecker(*_parts_of((A, B)))
    result = built("coo", entries.pattern.shape[-max(np.ndim(A), np.ndim(B)) :], entries)
    return (result if is_dense else coo_kind_for((A, B))(result)).asformat(format)


def kronsum(A: Any, B: Any, format: str | None = None) -> Any:
    """Return `kron(I, A) + kron(B, I)`, for square `A` and `B`. It is CSR by default."""
    a, b = (built("coo", x.pattern.shape, x) for x in _parts_of((A, B)))
    if a.shape != a.shape[::-1] or b.shape != b.shape[::-1]:
        raise ValueError(f"kronsum needs square matrices, not shapes {np.shape(A)}, {np.shape(B)}")
    dtype = result_dtype(a.dtype, b.dtype)
    left, right = (eye_array(x.shape[0], dtype=dtype, device=x.device) for x in (b, a))
    kind = coo_kind_for((A, B))
    return (kind(kron(left, a)) + kron(b, right)).asformat(format)


def _triangle(name: str, A: Any, k: int = 0, format: str | None = None) -> Any:
    (entries,) = _parts_of([A])
    offsets = entries.pattern.columns - entries.pattern.rows
    entries = entries.kept(offsets >= k if name == "triu" else offsets <= k)
    array = built("coo", entries.pattern.shape, entries)
    return coo_kind_for([A])(array, copy=True).asformat(format)


tril = variant(
    _triangle, "tril", "Return the entries on and below diagonal `k`. It is COO by default."
)
triu = variant(
    _triangle, "triu", "Return the entries on and above diagonal `k`. It is COO by default."
)


def find(A: Any) -> tuple[Tensor, Tensor, Tensor]:
    """Return the rows, the columns and the values of the elements that are not zero."""
    pattern, data = _parts_of([A])[0].merged().pruned()
    return pattern.rows.copy(), pattern.columns.copy(), data.copy()


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
