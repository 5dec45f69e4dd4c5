"""General square matrices, through LU with partial pivoting."""

import functools
from typing import NamedTuple

from .._core import DType, current_options, dtypes
from .._numpy.base import Operand, Tensor, check_output, delivered, differentiable, new_tensor
from .._numpy.gemm.operands import inexact_operands, readable
from .._plans.factorisations.lu import plan_determinant, plan_solve
from ._solving import SINGULAR, require_square, solve_system, transform

__all__ = ["det", "inv", "slogdet", "solve"]


class SlogdetResult(NamedTuple):
    """The determinant is `sign * exp(logabsdet)`."""

    sign: Tensor
    logabsdet: Tensor


def solve(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return `x` with `x1 @ x = x2`.

    `x2` is one vector of shape (n,), or matrices of shape (..., n, k) whose batch broadcasts with
    that of `x1`. If a pivot is exactly zero, `numpy.linalg.LinAlgError` gives its position, and
    `out` is left as it was.
    """
    return solve_system("solve", x1, x2, out, plan_solve)


@differentiable("inv", "x")
def inv(x: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return the inverse of each square matrix. It fails as `solve` does."""
    return transform("inv", x, out, functools.partial(plan_solve, b=None), SINGULAR)


@differentiable("det", "x")
def det(x: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return the determinant of each square matrix. Where it would overflow, use `slogdet`."""
    (a,), dtype = inexact_operands("det", (x,), out)
    require_square("det", a)
    check_output("det", out, a.shape[:-2], dtype)
    values = new_tensor(a.device, a.shape[:-2], dtype, dense=True)
    _determinants(a, dtype, values, None)
    return delivered(values, out)


@differentiable("det", "x")
def slogdet(x: Operand, /, *, out: tuple[Tensor, Tensor] | None = None) -> SlogdetResult:
    """Return the sign of each determinant, and the natural logarithm of its magnitude.

    A singular matrix gives 0 and -inf. A complex sign has magnitude 1. `out` is a pair.
    """
    if out is not None and not (isinstance(out, tuple) and len(out) == 2):
        raise TypeError("slogdet has two results, so `out` must be a tuple of two tensors")
    outs = out or (None, None)
    (a,), dtype = inexact_operands("slogdet", (x,), *outs)
    require_square("slogdet", a)
    batch, kinds = a.shape[:-2], (dtype, dtypes.real_of(dtype))
    for given, kind in zip(outs, kinds):
        check_output("slogdet", given, batch, kind)
    signs, logarithms = (new_tensor(a.device, batch, kind, dense=True) for kind in kinds)
    _determinants(a, dtype, signs, logarithms)
    return SlogdetResult(delivered(signs, outs[0]), delivered(logarithms, outs[1]))


def _determinants(a: Tensor, dtype: DType, values: Tensor, logarithms: Tensor | None) -> None:
    if a.size:
        a = readable(a, dtype)
        factorisation = plan_determinant(
            a.device, current_options(), a.layout, logarithms is not None
        )
        factorisation.enqueue(values, values if logarithms is None else logarithms, a)
        return
    values.fill(1)  # the empty product
    if logarithms is not None:
        logarithms.fill(0)
