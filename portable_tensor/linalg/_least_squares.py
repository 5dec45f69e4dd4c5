"""What follows from dropping small singular values: ranks, pseudo-inverses and least squares."""

from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from .._core import dtypes
from .._core.layout import Shape, broadcast_shapes
from .._numpy.arrays.creation import asarray, empty
from .._numpy.base.apply import Operand
from .._numpy.base.checks import check_output, common_device
from .._numpy.base.copies import as_operand, as_operands, astype
from .._numpy.base.tensor import Tensor
from .._numpy.gemm.matmul import matmul
from .._numpy.gemm.matrices import tril
from .._numpy.map.arithmetic import conj, divide, maximum, square, subtract
from .._numpy.map.logic import isnan, where
from .._numpy.reduce import reductions
from ._norms import vector_norm
from ._resolved_svd import resolved_svd
from ._spectral.stacks import as_matrices, as_square_matrices, inexact_dtype
from ._svd import svd

_DOUBLE_EPSILON = float(np.finfo(np.float64).eps)


class LstsqResult(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def matrix_rank(
    x: Operand,
    /,
    tol: Operand | None = None,
    hermitian: bool = False,
    *,
    rtol: Operand | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return how many singular values exceed `rtol` times the largest, or the absolute `tol`.

    Either broadcasts against the batch. `rtol` defaults to max(m, n) times the dtype's epsilon.
    NaN or infinity in `x` raises `LinAlgError`. With `hermitian`, only the lower triangle is read.
    """
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank takes `tol` or `rtol`, not both")
    x = as_operand(x, out)
    if x.dtype.kind in "biu":  # `default_float` must not change a rank
        x = astype(x, dtypes.float64)
    x = as_matrices(x[None] if x.ndim == 1 else x, "matrix_rank", out)
    given = rtol if tol is None else tol
    epsilon = float(np.finfo(inexact_dtype(x, "matrix_rank")).eps)
    tolerance = _tolerance(x, max(x.shape[-2:]) * epsilon if given is None else given)
    check_output("matrix_rank", out, _batch(x, tolerance), dtypes.int64)
    values = _required_finite(svd(x, compute_uv=False, hermitian=hermitian), "matrix_rank")
    cutoff = tolerance * values[..., :1] if tol is None else tolerance
    return reductions.sum(values > cutoff, -1, out=out)


def pinv(
    x: Operand,
    /,
    rcond: Operand | None = None,
    hermitian: bool = False,
    *,
    rtol: Operand | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the Moore-Penrose pseudo-inverse.

    Singular values up to `rtol` times the largest count as zero. It broadcasts against the batch,
    and by default drops only what rounding leaves of a zero. `rcond` is NumPy's name for it.
    With `hermitian`, only the lower triangle is read.
    """
    if rcond is not None and rtol is not None:
        raise ValueError("pinv takes `rcond` or `rtol`, not both")
    x = as_matrices(x, "pinv", out)
    x = astype(x, inexact_dtype(x, "pinv"), copy=False)
    if hermitian:
        x = tril(as_square_matrices(x, "pinv")) + conj(tril(x, -1)).mT
    given = rtol if rcond is None else rcond
    tolerance = _tolerance(x, 0 if given is None else given)
    check_output("pinv", out, (*_batch(x, tolerance), *x.mT.shape[-2:]), x.dtype)
    (u, values, vh), noise = resolved_svd(x)
    vh = vh / _divisors(values, noise if given is None else tolerance * values[..., :1])
    inverse = matmul(_adjoint_in_place(vh), _adjoint_in_place(u), out=out)
    return astype(inverse, x.dtype, copy=False) if out is None else out


def lstsq(a: Operand, b: Operand, rcond: Operand | None = None) -> LstsqResult:
    """Return the shortest x that minimises |a @ x - b|, its residuals, and a's rank and spectrum.

    `b` is one vector, or (..., m, k) with a batch that broadcasts. Singular values up to `rcond`
    times the largest count as zero: by default max(m, n) epsilons of float64, as in NumPy. The
    residuals are sums of squares, and empty unless m > n and every rank is n. NaN or infinity in
    `a` raises `LinAlgError`.
    """
    a, b = as_operands((a, b))
    a = as_matrices(a, "lstsq")
    dtype = np.result_type(inexact_dtype(a, "lstsq"), inexact_dtype(b, "lstsq"))
    rows, columns = a.shape[-2:]
    sides = b[:, None] if b.ndim == 1 else b
    if sides.ndim < 2 or sides.shape[-2] != rows:
        raise LinAlgError(f"lstsq: shapes {a.shape} and {b.shape} differ in their rows")
    broadcast_shapes(a.shape[:-2], sides.shape[:-2])
    if isinstance(rcond, int | float) and rcond < 0:  # LAPACK's way to ask for epsilon
        rcond = float(np.finfo(dtype).eps)
    a = astype(a, np.result_type(inexact_dtype(a, "lstsq"), dtypes.real_of(dtype)), copy=False)
    tolerance = _tolerance(a, max(rows, columns) * _DOUBLE_EPSILON if rcond is None else rcond)

    (u, values, vh), noise = resolved_svd(a)
    cutoffs = tolerance * values[..., :1]
    cutoffs = maximum(cutoffs, noise) if rcond is None else cutoffs
    sides = astype(sides, np.result_type(dtype, u.dtype), copy=False)
    rank = reductions.sum(_required_finite(values, "lstsq") > cutoffs, -1, dtypes.int32)
    projected = matmul(_adjoint_in_place(u), sides)
    del u
    divide(projected, _divisors(values, cutoffs), out=projected)
    solution = matmul(_adjoint_in_place(vh), projected)
    if rows > columns and reductions.all(rank == columns):
        misfit = matmul(a, solution)
        residuals = square(vector_norm(subtract(misfit, sides, out=misfit), axis=-2))
    else:
        residuals = empty(0, values.dtype, device=a.device)
    solution = astype(solution, dtype, copy=False)
    residuals, values = (astype(x, dtypes.real_of(dtype), copy=False) for x in (residuals, values))
    return LstsqResult(solution[..., 0] if b.ndim == 1 else solution, residuals, rank, values)


def _tolerance(x: Tensor, given: Operand) -> Tensor | float:
    """In a form that broadcasts against the singular values."""
    if isinstance(given, int | float):
        return float(given)
    common_device((x, given))
    dtype = dtypes.real_of(inexact_dtype(x, "a tolerance"))
    tolerance = asarray(given, dtype, device=x.device)[..., None]
    _batch(x, tolerance)
    return tolerance


def _batch(x: Tensor, tolerance: Tensor | float) -> Shape:
    own = tolerance.shape[:-1] if isinstance(tolerance, Tensor) else ()
    return broadcast_shapes(x.shape[:-2], own)


def _required_finite(values: Tensor, operation: str) -> Tensor:
    """A rank is an integer, so it cannot carry the NaN."""
    if reductions.any(isnan(values)):
        raise LinAlgError(f"{operation} needs finite values, and the matrix has NaN or infinity")
    return values


def _divisors(values: Tensor, cutoffs: Tensor) -> Tensor:
    """The singular values as a column, with infinity for those that are dropped."""
    return where(values <= cutoffs, float("inf"), values)[..., None]


def _adjoint_in_place(x: Tensor) -> Tensor:
    return (conj(x, out=x) if x.dtype.kind == "c" else x).mT
