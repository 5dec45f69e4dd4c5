"""Matrices with a pattern. Those that are made of vectors take batches of them."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import default_float, defined_names, result_dtype
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_operand, as_operands, require, require_choice

# The largest orders whose elements SciPy gives as 64-bit integers, and not as Python's.
_MOST_EXACT_PASCAL, _MOST_EXACT_HILBERT = 34, 14


def _batched(rank: int, *values: Operand) -> list[Tensor]:
    """With one device, dtype and batch, and at least `rank` axes."""
    given = as_operands(values)
    given = [x.reshape((1,) * (rank - x.ndim) + x.shape) for x in given]
    batch, dtype = pt.broadcast_shapes(*(x.shape[:-rank] for x in given)), result_dtype(*given)
    return [pt.broadcast_to(x.astype(dtype, copy=False), batch + x.shape[-rank:]) for x in given]


def _windows(values: Tensor, rows: int, columns: int) -> Tensor:
    """A view whose element (i, j) is `values[..., i + j]`."""
    if not rows or not columns:
        return pt.empty((*values.shape[:-1], rows, columns), values.dtype, device=values.device)
    return pt.sliding_window_view(values, columns, -1)


def _diagonal(a: Tensor, offset: int) -> Tensor:
    """A view that can be written, of square matrices in C order."""
    n = a.shape[-1]
    flat = a.reshape(*a.shape[:-2], n * n)
    return flat[..., offset if offset >= 0 else -offset * n :: n + 1][..., : n - abs(offset)]


def toeplitz(c: Operand, r: Operand | None = None) -> Tensor:
    """Return the matrix of constant diagonals, first column `c` and first row `r` or `conj(c)`."""
    column, row = _batched(1, c, c if r is None else r)
    row = pt.conj(row) if r is None and row.dtype.kind == "c" else row
    values = pt.concat([column[..., ::-1], row[..., 1:]], -1)
    return _windows(values, column.shape[-1], row.shape[-1])[..., ::-1, :].copy()


def hankel(c: Operand, r: Operand | None = None) -> Tensor:
    """Return the matrix with constant antidiagonals, first column `c` and last row `r` or zeros."""
    column, row = _batched(1, c, pt.zeros_like(as_operand(c)) if r is None else r)
    return _windows(pt.concat([column, row[..., 1:]], -1), column.shape[-1], row.shape[-1]).copy()


def circulant(c: Operand) -> Tensor:
    """Return the matrix whose first column is `c`, and each other is the one before it, rolled."""
    (column,) = _batched(1, c)
    return toeplitz(column, pt.roll(column[..., ::-1], 1, -1))


def convolution_matrix(a: Operand, n: int, mode: str = "full") -> Tensor:
    """Return the matrix whose product with a vector `v` of length `n` is `convolve(a, v, mode)`."""
    (taps,) = _batched(1, a)
    if n <= 0 or not taps.shape[-1]:
        raise ValueError(
            f"convolution_matrix needs n and len(a) of at least 1, not {n} and {taps.shape[-1]}"
        )
    require_choice("mode", mode, ("full", "valid", "same"))
    rows, overlap = taps.shape[-1] + n - 1, min(n, taps.shape[-1]) - 1
    cut = {"full": 0, "same": overlap, "valid": 2 * overlap}[mode]
    padded = pt.pad(taps, [(0, 0)] * (taps.ndim - 1) + [(n - 1, n - 1)])
    return _windows(padded, rows, n)[..., cut // 2 : rows - cut + cut // 2, ::-1].copy()


def block_diag(*arrs: Operand) -> Tensor:
    """Return the matrix with these blocks along its diagonal. A vector is a block of one row."""
    blocks = _batched(2, *arrs or [[]])
    size = [sum(block.shape[axis] for block in blocks) for axis in (-2, -1)]
    result = pt.zeros((*blocks[0].shape[:-2], *size), blocks[0].dtype, device=blocks[0].device)
    rest = result
    for block in blocks:
        rows, columns = block.shape[-2:]
        rest[..., :rows, :columns] = block
        rest = rest[..., rows:, columns:]
    return result


def khatri_rao(a: Operand, b: Operand) -> Tensor:
    """Return the matrix whose columns are the Kronecker products of those of `a` and `b`."""
    shapes = np.shape(a), np.shape(b)
    if min(map(len, shapes)) < 2 or shapes[0][-1] != shapes[1][-1]:
        raise ValueError(
            f"khatri_rao needs matrices with equally many columns, not shapes {shapes}"
        )
    a, b = _batched(2, a, b)
    products = a[..., :, None, :] * b[..., None, :, :]
    return products.reshape(*a.shape[:-2], a.shape[-2] * b.shape[-2], a.shape[-1])


def leslie(f: Operand, s: Operand) -> Tensor:
    """Return the matrix with the fecundities `f` in its first row, and survivals `s` below it."""
    f, s = _batched(1, f, s)
    if not 1 <= s.shape[-1] == f.shape[-1] - 1:
        raise ValueError(
            f"leslie needs s of one element less than f, not shapes {f.shape}, {s.shape}"
        )
    result = pt.zeros((*f.shape, f.shape[-1]), f.dtype, device=f.device)
    result[..., 0, :], _diagonal(result, -1)[...] = f, s
    return result


def _monic(name: str, a: Tensor) -> tuple[Tensor, Tensor]:
    """The negated lower coefficients of the monic polynomials, and zeros for their companions."""
    require(a[..., 0] != 0, f"{name}: the first coefficient must not be zero")
    row = -(a[..., 1:] / a[..., :1])
    return row, pt.zeros((*row.shape, row.shape[-1]), row.dtype, device=row.device)


def companion(a: Operand) -> Tensor:
    """Return a matrix whose eigenvalues are the roots of polynomial `a`, highest power first."""
    (a,) = _batched(1, a)
    if a.shape[-1] < 2:
        raise ValueError(f"companion needs at least two coefficients, not shape {a.shape}")
    row, result = _monic("companion", a)
    result[..., 0, :], _diagonal(result, -1)[...] = row, 1
    return result


def fiedler_companion(a: Operand) -> Tensor:
    """Return a matrix with the eigenvalues of `companion(a)`, and only five diagonals."""
    (a,) = _batched(1, a)
    if a.shape[-1] < 3:
        return companion(a) if a.shape[-1] == 2 else a[..., :0].copy()
    row, result = _monic("fiedler_companion", a)
    _diagonal(result, 2)[..., ::2] = _diagonal(result, -2)[..., 1::2] = 1
    _diagonal(result, 1)[..., ::2] = row[..., 1::2]
    _diagonal(result, -1)[..., 1::2] = row[..., 2::2]
    result[..., 0, 0], result[..., 1, 0] = row[..., 0], 1
    return result


def fiedler(a: Operand) -> Tensor:
    """Return the matrix of `abs(a[i] - a[j])`."""
    (a,) = _batched(1, a)
    return abs(a[..., :, None] - a[..., None, :]) if a.shape != (0,) else a.copy()


def hadamard(n: int, dtype: DTypeLike = int) -> Tensor:
    """Return Sylvester's matrix of 1 and -1 with orthogonal rows. `n` is a power of two."""
    if n < 1 or n != 2 ** (int(n).bit_length() - 1):
        raise ValueError(f"hadamard: n must be a positive power of 2, not {n}")
    steps = pt.arange(int(n))
    return pt.where(pt.bitwise_count(steps[:, None] & steps) % 2, -1, 1).astype(dtype)


def hilbert(n: int) -> Tensor:
    """Return the matrix of `1 / (i + j + 1)`."""
    steps = pt.arange(n)
    return 1 / (steps[:, None] + steps + 1)


def helmert(n: int, full: bool = False) -> Tensor:
    """Return the n - 1 orthonormal rows of Helmert's contrasts; if `full`, after a constant row."""
    j = pt.arange(n)
    i = j[0 if full else 1 :, None]
    contrasts = pt.where(j == i, -i, j < i) / pt.sqrt(i * (i + 1))
    return pt.where(i == 0, 1 / math.sqrt(n), contrasts)


def dft(n: int, scale: str | None = None) -> Tensor:
    """Return the matrix of the Fourier transform, divided by the `scale` "sqrtn" or "n"."""
    require_choice("scale", scale, (None, "sqrtn", "n"))
    steps, power = pt.arange(n), {None: 0, "sqrtn": 0.5, "n": 1}[scale]
    return pt.exp(steps[:, None] * steps % max(n, 1) / n * (-2j * math.pi)) / n**power


def _tabulated(
    n: int, exact: DTypeLike | None, most: int, element: Callable[[int, int], int]
) -> Tensor:
    """The elements need Python's long integers, so the host finds them."""
    if exact and n > most:
        raise ValueError(f"a tensor holds these integers only up to n = {most}: pass exact=False")
    table: Any = np.array([element(i, j) for i, j in np.ndindex(operator.index(n), n)], object)
    if not exact:
        table = np.where(abs(table) > np.finfo(float).max.item(), np.sign(table) * np.inf, table)
    return pt.asarray(table.astype(exact or default_float()).reshape(n, n))


def _pascal_triangle(n: int, kind: str, exact: DTypeLike | None, sign: int) -> Tensor:
    require_choice("kind", kind, ("symmetric", "lower", "upper"))
    return _tabulated(n, exact, _MOST_EXACT_PASCAL, lambda i, j: sign ** (i + j) * math.comb(i, j))


def pascal(n: int, kind: str = "symmetric", exact: bool = True) -> Tensor:
    """Return the matrix of binomial coefficients, which if `exact` are integers and need n < 35."""
    lower = _pascal_triangle(n, kind, np.uint64 if exact else None, 1)
    return lower @ lower.T if kind == "symmetric" else lower if kind == "lower" else lower.T


def invpascal(n: int, kind: str = "symmetric", exact: bool = True) -> Tensor:
    """Return the inverse of `pascal`, with the same arguments."""
    lower = _pascal_triangle(n, kind, np.int64 if exact else None, -1)
    return lower.T @ lower if kind == "symmetric" else lower if kind == "lower" else lower.T


def invhilbert(n: int, exact: bool = False) -> Tensor:
    """Return the inverse of `hilbert(n)`, which if `exact` has integers and needs n < 15."""
    weights = [(-1) ** i * (i + 1) * math.comb(n + i, i) * math.comb(n, i + 1) for i in range(n)]
    dtype = np.int64 if exact else None
    return _tabulated(
        n, dtype, _MOST_EXACT_HILBERT, lambda i, j: weights[i] * weights[j] // (i + j + 1)
    )


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
