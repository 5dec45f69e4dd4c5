"""Cholesky's factors and triangular systems, and the steps that they share with LU."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import broadcast_shapes, current_options
from .._numpy.base import Operand, Tensor, as_operand, delivered, differentiable, on_every_call
from .._numpy.base.checks import check_output, require_short_loops
from .._numpy.gemm.operands import inexact_operands, readable, target_for
from .._plans.factorisations.cholesky import plan_cholesky, plan_inv_spd
from .._plans.factorisations.planner import Factorisation
from .._plans.factorisations.tiny import is_tiny
from .._plans.factorisations.triangular import plan_triangular_solve

__all__ = ["cho_solve", "cholesky", "inv_spd", "solve_triangular"]

_NOT_DEFINITE = "is not positive definite: the pivot at position {} is not a finite positive number"
SINGULAR = "is singular: the pivot at position {} is zero"


def require_square(name: str, a: Tensor) -> None:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(f"{name} needs square matrices, not shape {a.shape}")
    require_short_loops(name, a.device, a.shape[-1])


def _run(
    name: str, factorisation: Factorisation, tensors: Sequence[Tensor], complaint: str
) -> None:
    """`tensors` are the result, the matrices and any right-hand sides.

    The result may be `out` unless the matrices are tiny: it is written last, and only on success.
    """

    def run(*tensors: Tensor) -> None:
        if failure := factorisation.run(*tensors):
            index = tuple(map(int, np.unravel_index(failure.matrix, tensors[1].shape[:-2])))
            subject = f"matrix {list(index)} of the batch" if index else "the matrix"
            raise np.linalg.LinAlgError(f"{name}: {subject} {complaint.format(failure.position)}")

    on_every_call(run, *tensors)


def transform(
    name: str, x: Any, out: Tensor | None, plan: Callable[..., Factorisation], complaint: str
) -> Tensor:
    """Square matrices to square matrices. `plan` takes the device, options and both layouts."""
    (a,), dtype = inexact_operands(name, (x,), out)
    require_square(name, a)
    check_output(name, out, a.shape, dtype)
    result = target_for(None if is_tiny(a.device, dtype, a.shape[-1]) else out, a, a.shape, dtype)
    if a.size:
        a = readable(a, dtype)
        factorisation = plan(a.device, current_options(), result.layout, a.layout)
        _run(name, factorisation, (result, a), complaint)
    return delivered(result, out)


@differentiable("solve", "matrices sides")
def solve_system(
    name: str, matrices: Any, sides: Any, out: Tensor | None, plan: Callable[..., Factorisation]
) -> Tensor:
    """`plan` takes the device, the options and the layouts of the result, a and b, in one rank."""
    (a, b), dtype = inexact_operands(name, (matrices, sides), out)
    require_square(name, a)
    if b.ndim == 0 or b.shape[-2:][0] != a.shape[-1]:
        raise ValueError(
            f"{name}: for matrices of shape {a.shape}, the right-hand side must have shape "
            f"({a.shape[-1]},) or (..., {a.shape[-1]}, k), not {b.shape}"
        )
    try:
        batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        shapes = f"shapes {a.shape} and {b.shape}"
        raise ValueError(f"{name}: the batch axes of {shapes} do not broadcast") from None
    shape = (*batch, *b.shape[-2:])
    check_output(name, out, shape, dtype)
    result = target_for(None if is_tiny(a.device, dtype, a.shape[-1]) else out, a, shape, dtype)
    if result.size:
        a, b = readable(a, dtype), readable(b, dtype)
        layouts = result.layout, b.layout.broadcast(shape)
        target, source = (x.followed_by(1) for x in layouts) if b.ndim == 1 else layouts
        square = a.layout.broadcast((1,) * (len(target.shape) - a.ndim) + a.shape)
        factorisation = plan(a.device, current_options(), target, square, source)
        _run(name, factorisation, (result, a, b), SINGULAR)
    return delivered(result, out)


@differentiable("cholesky", "x")
def cholesky(x: Operand, /, *, upper: bool = False, out: Tensor | None = None) -> Tensor:
    """Return the lower triangular `l` with `x = l @ l.conj().mT`.

    Only the lower triangle of `x` is read. With `upper=True`, as in NumPy, only the upper one is
    read, and the result is `l.conj().mT`. If a matrix is not positive definite or not finite,
    `numpy.linalg.LinAlgError` gives the position, and `out` is left as it was.
    """
    plan = functools.partial(plan_cholesky, upper=bool(upper))
    return transform("cholesky", x, out, plan, _NOT_DEFINITE)


def inv_spd(a: Operand, *, out: Tensor | None = None) -> Tensor:
    """Return the inverse of a symmetric or Hermitian positive definite matrix.

    Only the lower triangle of `a` is read. The result has both triangles, and is exactly symmetric
    or Hermitian. It fails as `cholesky` does.
    """
    return transform("inv_spd", a, out, plan_inv_spd, _NOT_DEFINITE)


def solve_triangular(
    a: Operand, b: Operand, *, lower: bool = False, trans: bool = False, out: Tensor | None = None
) -> Tensor:
    """Return `x` with `a @ x = b`, or with `trans=True`, `a.mT @ x = b` (no conjugate).

    Only the upper triangle of `a` is read, or with `lower=True` the lower one. Shapes are as for
    `solve`. A zero on the diagonal raises `numpy.linalg.LinAlgError`, and leaves `out` as it was.
    """
    if trans not in (False, True):
        raise ValueError(
            f"trans must be True or False, not {trans!r}: for the conjugate transpose, "
            "pass `pt.conj(a)` and trans=True"
        )
    matrices = as_operand(a, b, out)
    require_square("solve_triangular", matrices)
    plan = functools.partial(
        plan_triangular_solve, lower=bool(lower) != bool(trans), then_adjoint=False
    )
    return solve_system("solve_triangular", matrices.mT if trans else matrices, b, out, plan)


def cho_solve(l: Operand, b: Operand, *, out: Tensor | None = None) -> Tensor:  # noqa: E741
    """Return `x` with `a @ x = b`, given `l = cholesky(a)`.

    Only the lower triangle of `l` is read. Shapes and failures are as for `solve_triangular`.
    """
    plan = functools.partial(plan_triangular_solve, lower=True, then_adjoint=True)
    return solve_system("cho_solve", l, b, out, plan)
