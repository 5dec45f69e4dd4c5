"""What follows from dropping small singular values: ranks, pseudo-inverses and least squares."""

from typing import NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from .._core import Shape, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_operand, as_operands, check_output, common_device
from ._norms import vector_norm
from ._operands import as_matrices, as_square_matrices, working_dtype
from ._svd import SVDResult, decompose, svd

_DOUBLE_EPSILON = float(np.finfo(np.float64).eps)
# Down to this share of the largest value, single precision solves to about four digits.
_LEAST_PLAIN_SHARE = 2**-6
# What rounding can leave of a zero singular value, as a share of the largest.
DOUBLE_NOISE = 16 * _DOUBLE_EPSILON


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
        x = pt.astype(x, dtypes.float64)
    x = as_matrices(x[None] if x.ndim == 1 else x, "matrix_rank", out)
    given = rtol if tol is None else tol
    epsilon = float(np.finfo(working_dtype(x, "matrix_rank")).eps)
    tolerance = _tolerance(x, max(x.shape[-2:]) * epsilon if given is None else given)
    check_output("matrix_rank", out, _batch(x, tolerance), dtypes.int64)
    values = _required_finite(svd(x, compute_uv=False, hermitian=hermitian), "matrix_rank")
    cutoff = tolerance * values[..., :1] if tol is None else tolerance
    return pt.sum(values > cutoff, -1, out=out)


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
    x = pt.astype(x, working_dtype(x, "pinv"), copy=False)
    if hermitian:
        x = pt.tril(as_square_matrices(x, "pinv")) + pt.conj(pt.tril(x, -1)).mT
    given = rtol if rcond is None else rcond
    tolerance = _tolerance(x, 0 if given is None else given)
    check_output("pinv", out, (*_batch(x, tolerance), *x.mT.shape[-2:]), x.dtype)
    (u, values, vh), noise = _resolved_svd(x)
    vh = vh / _divisors(values, noise if given is None else tolerance * values[..., :1])
    inverse = pt.matmul(_adjoint_in_place(vh), _adjoint_in_place(u), out=out)
    return pt.astype(inverse, x.dtype, copy=False) if out is None else out


def lstsq(a: Operand, b: Operand, rcond: Operand | None = None) -> LstsqResult:
    """Return the shortest x that minimises |a @ x - b|, its residuals, and a's rank and spectrum.

    `b` is one vector, or (..., m, k) with a batch that broadcasts. Singular values up to `rcond`
    times the largest count as zero: by default max(m, n) epsilons of float64, as in NumPy. The
    residuals are sums of squares, and empty unless m > n and every rank is n. NaN or infinity in
    `a` raises `LinAlgError`.
    """
    a, b = as_operands((a, b))
    a = as_matrices(a, "lstsq")
    dtype = np.result_type(working_dtype(a, "lstsq"), working_dtype(b, "lstsq"))
    rows, columns = a.shape[-2:]
    sides = b[:, None] if b.ndim == 1 else b
    if sides.ndim < 2 or sides.shape[-2] != rows:
        raise LinAlgError(f"lstsq: shapes {a.shape} and {b.shape} differ in their rows")
    pt.broadcast_shapes(a.shape[:-2], sides.shape[:-2])
    if isinstance(rcond, int | float) and rcond < 0:  # LAPACK's way to ask for epsilon
        rcond = float(np.finfo(dtype).eps)
    a = pt.astype(a, np.result_type(working_dtype(a, "lstsq"), dtypes.real_of(dtype)), copy=False)
    tolerance = _tolerance(a, max(rows, columns) * _DOUBLE_EPSILON if rcond is None else rcond)

    (u, values, vh), noise = _resolved_svd(a)
    cutoffs = tolerance * values[..., :1]
    cutoffs = pt.maximum(cutoffs, noise) if rcond is None else cutoffs
    sides = pt.astype(sides, np.result_type(dtype, u.dtype), copy=False)
    rank = pt.sum(_required_finite(values, "lstsq") > cutoffs, -1, dtypes.int32)
    projected = pt.matmul(_adjoint_in_place(u), sides)
    del u
    pt.divide(projected, _divisors(values, cutoffs), out=projected)
    solution = pt.matmul(_adjoint_in_place(vh), projected)
    if rows > columns and pt.all(rank == columns):
        misfit = pt.matmul(a, solution)
        residuals = pt.square(vector_norm(pt.subtract(misfit, sides, out=misfit), axis=-2))
    else:
        residuals = pt.empty(0, values.dtype, device=a.device)
    solution = pt.astype(solution, dtype, copy=False)
    residuals, values = (
        pt.astype(x, dtypes.real_of(dtype), copy=False) for x in (residuals, values)
    )
    return LstsqResult(solution[..., 0] if b.ndim == 1 else solution, residuals, rank, values)


def _tolerance(x: Tensor, given: Operand) -> Tensor | float:
    """In a form that broadcasts against the singular values."""
    if isinstance(given, int | float):
        return float(given)
    common_device((x, given))
    dtype = dtypes.real_of(working_dtype(x, "a tolerance"))
    tolerance = pt.asarray(given, dtype, device=x.device)[..., None]
    _batch(x, tolerance)
    return tolerance


def _batch(x: Tensor, tolerance: Tensor | float) -> Shape:
    own = tolerance.shape[:-1] if isinstance(tolerance, Tensor) else ()
    return pt.broadcast_shapes(x.shape[:-2], own)


def _required_finite(values: Tensor, operation: str) -> Tensor:
    """A rank is an integer, so it cannot carry the NaN."""
    if pt.any(pt.isnan(values)):
        raise LinAlgError(f"{operation} needs finite values, and the matrix has NaN or infinity")
    return values


def _divisors(values: Tensor, cutoffs: Tensor) -> Tensor:
    """The singular values as a column, with infinity for those that are dropped."""
    return pt.where(values <= cutoffs, float("inf"), values)[..., None]


def _adjoint_in_place(x: Tensor) -> Tensor:
    return (pt.conj(x, out=x) if x.dtype.kind == "c" else x).mT


def _resolved_svd(x: Tensor) -> tuple[SVDResult, Tensor]:
    """The thin SVD, perhaps in double precision, and the size up to which each value is noise.

    NumPy computes in double precision. In single, values below 1e-7 of the largest are noise, and
    a straight line through the years 2010 to 2020 already has one there. So the call waits to
    learn if single precision is enough. `x` has an inexact dtype.
    """
    factors = decompose(x, full_matrices=False)
    largest, least = factors.S[..., :1], factors.S[..., -1:]
    if dtypes.is_double(x.dtype) or not (least < _LEAST_PLAIN_SHARE * largest).any():
        return factors, DOUBLE_NOISE * largest
    del factors
    factors = decompose(pt.astype(x, np.result_type(x.dtype, dtypes.float64)), full_matrices=False)
    # Rounding each element of `x` once can turn a zero into at most |u| |x| |v| half epsilons.
    reach = pt.vecdot(abs(factors.U), pt.matmul(abs(x), abs(factors.Vh).mT), axis=-2)
    return factors, pt.maximum(reach * 2.0**-24, DOUBLE_NOISE * factors.S[..., :1])
