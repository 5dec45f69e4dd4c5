"""Systems with triangular matrices."""

import functools

from .._numpy.base.apply import Operand
from .._numpy.base.copies import as_operand
from .._numpy.base.tensor import Tensor
from .._plans.factorisations.triangular import plan_triangular_solve
from ._solving import require_square, solve_system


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
