"""Sparse arrays that are made of other ones, or of their parts.

As in SciPy, a result is a sparse array if an operand is one, and otherwise a sparse matrix.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._core import dtypes
from .._core.promotion import result_dtype
from .._numpy import namespace as pt
from .._numpy.base.checks import common_device
from .._numpy.base.tensor import Tensor
from ._arithmetic import Sparse
from ._base import built, entries_of
from ._construct import eye_array
from ._entries import Entries, Pattern, Size, joined, require_size
from ._formats import coo_array
from ._inputs import is_scipys
from ._matrices import coo_kind_for
from ._products import kronecker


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
        moved.append(Entries(Pattern(size, rows, columns), data))
    return kind(built("coo", size, joined(size, moved)))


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


def _triangle(A: Any, k: int, sign: int, format: str | None) -> Any:
    (entries,) = _parts_of([A])
    offsets = entries.pattern.columns - entries.pattern.rows
    entries = entries.kept(offsets >= k if sign > 0 else offsets <= k)
    array = built("coo", entries.pattern.shape, entries)
    return coo_kind_for([A])(array, copy=True).asformat(format)


def tril(A: Any, k: int = 0, format: str | None = None) -> Any:
    """Return the entries on and below diagonal `k`. It is COO by default."""
    return _triangle(A, k, -1, format)


def triu(A: Any, k: int = 0, format: str | None = None) -> Any:
    """Return the entries on and above diagonal `k`. It is COO by default."""
    return _triangle(A, k, 1, format)


def find(A: Any) -> tuple[Tensor, Tensor, Tensor]:
    """Return the rows, the columns and the values of the elements that are not zero."""
    pattern, data = _parts_of([A])[0].merged().pruned()
    return pattern.rows.copy(), pattern.columns.copy(), data.copy()
