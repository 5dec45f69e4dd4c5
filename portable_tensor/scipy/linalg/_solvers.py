"""Dense systems, inverses and least squares."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import linalg
from ..._core import defined_names, dtypes, implied_dtype
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_operand, require_choice, warn_unless
from ..._plans.factorisations.triangular import plan_triangular_solve
from ...linalg._least_squares import DOUBLE_NOISE
from ...linalg._operands import adjoint
from ...linalg._solving import solve_system
from . import _operands
from ._banded import solve_banded
from ._operands import as_columns, identity_like, inexact, matrices, mirrored, require_matrices

_TRANSPOSED_STRUCTURES: dict[str | None, str] = {
    "upper triangular": "lower triangular",
    "lower triangular": "upper triangular",
}


def _structured(name: str, a: Tensor, structure: str | None, lower: bool) -> Tensor:
    """The matrix that has `structure`, from the part of `a` that determines it."""
    match structure:
        case None | "gen" | "general" | "banded":
            return a
        case "diagonal" | "tridiagonal":
            reach = int(structure == "tridiagonal")
            return pt.tril(pt.triu(a, -reach), reach)
        case "upper triangular" | "lower triangular":
            return pt.tril(a) if structure == "lower triangular" else pt.triu(a)
        case "sym" | "symmetric" | "her" | "hermitian" | "pos" | "positive definite":
            return mirrored(a, lower, conjugates=not structure.startswith("sym"))
    error = KeyError if name == "inv" else ValueError  # as in SciPy
    raise error(f"{name}: {structure} is not a recognized matrix structure")


def _solved(a: Tensor, b: Tensor, structure: str | None) -> Tensor:
    match structure:
        case "diagonal" | "tridiagonal":
            n = a.shape[-1]
            bands = pt.zeros((*a.shape[:-2], 3, n), a.dtype, device=a.device)
            for k in (-1, 0, 1):
                bands[..., 1 - k, max(k, 0) : n + min(k, 0)] = linalg.diagonal(a, offset=k)
            return solve_banded((1, 1), bands, b, check_finite=False)
        case "upper triangular" | "lower triangular":
            return linalg.solve_triangular(a, b, lower=structure == "lower triangular")
        case "pos" | "positive definite":
            return linalg.cho_solve(linalg.cholesky(a), b)
    return linalg.solve(a, b)


def _check_condition(name: str, a: Tensor, images: Tensor) -> None:
    """`images` is the inverse of `a` times columns whose 1-norm is 1, which bounds its own norm."""
    if images.size:
        condition = linalg.matrix_norm(a, ord=1) * linalg.matrix_norm(images, ord=1)
        message = f"{name}: an ill-conditioned matrix detected. The result may be inaccurate."
        is_ill = condition > 1 / float(np.finfo(a.dtype).eps)
        warn_unless(~is_ill, message, _operands.LinAlgWarning)


def solve(
    a: Operand,
    b: Operand,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Tensor:
    """Return `x` with `a @ x = b`, or `a.mT @ x = b` if `transposed`.

    `b` is one vector, or (..., n, k) with a batch that broadcasts. With `assume_a`, only the part
    of `a` that the structure needs is read, and `lower` chooses the triangle of a symmetric one.
    A singular matrix raises `LinAlgError`. One whose condition number is seen to exceed
    1 / epsilon gives a `LinAlgWarning`.
    """
    a, b = inexact("solve", a, b, check_finite=check_finite)
    a, b = pt.atleast_2d(a), pt.atleast_1d(b)
    require_matrices("solve", a, square=True)
    if a.size == 1 and b.ndim == 1:  # SciPy then divides every element
        return solve(a, b[None], check_finite=False, assume_a=assume_a)[..., 0, :]
    sides, _ = as_columns("solve", a, b, n := a.shape[-1])
    a = _structured("solve", a, assume_a, lower)
    if transposed:
        a, assume_a = a.mT, _TRANSPOSED_STRUCTURES.get(assume_a, assume_a)
    # One more right-hand side, with no pattern that a matrix could share, shows the condition.
    probe = pt.cos(pt.arange(1, n + 1, dtype=dtypes.real_of(a.dtype), device=a.device) ** 2)
    probe = pt.broadcast_to((probe / pt.sum(abs(probe)))[:, None], (*sides.shape[:-1], 1))
    x = _solved(a, pt.concat([sides, probe], -1), assume_a)
    _check_condition("solve", a, x[..., -1:])
    return (x[..., 0] if b.ndim == 1 else x[..., :-1]).copy()


def inv(
    a: Operand,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> Tensor:
    """Return the inverse of each square matrix. The arguments and failures are those of `solve`."""
    (a,) = matrices("inv", a, check_finite=check_finite, square=True)
    a = _structured("inv", a, assume_a, lower)
    inverse = linalg.inv(a) if assume_a is None else _solved(a, identity_like(a), assume_a)
    _check_condition("inv", a, inverse)
    return inverse


def det(a: Operand, overwrite_a: bool = False, check_finite: bool = True) -> Tensor:
    """Return the determinant of each square matrix, in double precision as SciPy does."""
    (a,) = matrices("det", a, check_finite=check_finite, square=True)
    wide = implied_dtype(np.result_type(a.dtype, dtypes.float64), a)
    return linalg.det(a.astype(wide, copy=False))


def solve_triangular(
    a: Operand,
    b: Operand,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """Return `x` with `a @ x = b`, reading only the upper triangle of `a`, or the `lower` one.

    `trans` of 1 or "T" solves with the transpose, and 2 or "C" with its conjugate. With
    `unit_diagonal`, the diagonal counts as ones. A zero there raises `LinAlgError`.
    """
    trans = _operands.transposition("solve_triangular", trans)
    a, b = matrices("solve_triangular", a, b, check_finite=check_finite, square=True)
    as_columns("solve_triangular", a, b, a.shape[-1])
    if trans != "N":
        a, lower = a.mT if trans == "T" else adjoint(a), not lower
    flags: Any = {"lower": bool(lower), "has_unit_diagonal": bool(unit_diagonal)}
    plan = functools.partial(plan_triangular_solve, then_adjoint=False, **flags)
    return solve_system("solve_triangular", a, b, None, plan)


def cholesky(
    a: Operand, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Tensor:
    """Return the upper triangular `u` with `a = u.conj().mT @ u`, or with `lower`, its adjoint.

    Only that triangle of `a` is read. `LinAlgError` reports a matrix that is not positive definite.
    """
    a = pt.atleast_2d(*inexact("cholesky", a, check_finite=check_finite))
    require_matrices("cholesky", a, square=True)
    return linalg.cholesky(a, upper=not lower)


def cho_factor(
    a: Operand, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Tensor, bool]:
    """Return `(cholesky(a, lower), lower)`, for `cho_solve`."""
    return cholesky(a, lower, check_finite=check_finite), lower


def cho_solve(
    c_and_lower: tuple[Operand, bool],
    b: Operand,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """Return `x` with `a @ x = b`, given `cho_factor(a)`."""
    factor, lower = c_and_lower
    factor, b = matrices("cho_solve", factor, b, check_finite=check_finite, square=True)
    as_columns("cho_solve", factor, b, factor.shape[-1])
    # SciPy's `cho_factor` of a batch repeats `lower` for each matrix.
    return linalg.cho_solve(factor if np.all(lower) else adjoint(factor), b)


def lstsq(
    a: Operand,
    b: Operand,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """Return the shortest x that minimises |a @ x - b|, its residuals, and a's rank and spectrum.

    Singular values up to `cond` times the largest count as zero: by default those that rounding
    can leave of a zero. The residuals are empty unless `a` is tall and every rank is full. The
    driver "gelsy" gives neither residuals nor a spectrum.
    """
    require_choice("the LAPACK driver", lapack_driver, (None, "gelsd", "gelss", "gelsy"))
    a, b = matrices("lstsq", a, b, check_finite=check_finite)
    as_columns("lstsq", a, b, a.shape[-2])
    cond = max(float(np.finfo(a.dtype).eps), DOUBLE_NOISE) if cond is None else float(cond)
    x, residuals, rank, values = linalg.lstsq(a, b, cond)
    if lapack_driver == "gelsy":
        return x, residuals.reshape(-1)[:0], rank, None
    return x, residuals[..., 0] if b.ndim == 1 and residuals.size else residuals, rank, values


def pinv(
    a: Operand,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Any:
    """Return the Moore-Penrose pseudo-inverse, and with `return_rank` also the rank.

    Singular values up to `atol + rtol * largest` count as zero. `rtol` defaults to max(m, n) times
    the dtype's epsilon.
    """
    (a,) = matrices("pinv", a, check_finite=check_finite)
    rtol = max(a.shape[-2:]) * float(np.finfo(a.dtype).eps) if rtol is None else rtol
    if rtol < 0 or (atol or 0) < 0:
        raise ValueError("pinv: atol and rtol values must be positive")
    u, values, vh = linalg.svd(a, full_matrices=False)
    is_dropped = values <= (atol or 0) + rtol * values[..., :1]
    inverse = adjoint((u / pt.where(is_dropped, np.inf, values)[..., None, :]) @ vh)
    return (inverse, pt.sum(~is_dropped, -1)) if return_rank else inverse


def norm(
    a: Operand,
    ord: Any = None,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """Return the norm of vectors or of matrices, as `pt.linalg.norm` does."""
    inexact("norm", a := as_operand(a), check_finite=check_finite)
    return linalg.norm(a, ord, axis, keepdims)


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
