"""Positive definite matrices."""

import functools

from .._numpy.base.apply import Operand
from .._numpy.base.tensor import Tensor
from .._plans.factorisations.cholesky import plan_cholesky, plan_inv_spd
from ._solving import NOT_POSITIVE_DEFINITE, transform


def cholesky(x: Operand, /, *, upper: bool = False, out: Tensor | None = None) -> Tensor:
    """Return the lower triangular `l` with `x = l @ l.conj().mT`.

    Only the lower triangle of `x` is read. With `upper=True`, as in NumPy, only the upper one is
    read, and the result is `l.conj().mT`. If a matrix is not positive definite or not finite,
    `numpy.linalg.LinAlgError` gives the position, and `out` is left as it was.
    """
    plan = functools.partial(plan_cholesky, upper=bool(upper))
    return transform("cholesky", x, out, plan, NOT_POSITIVE_DEFINITE)


def inv_spd(a: Operand, *, out: Tensor | None = None) -> Tensor:
    """Return the inverse of a symmetric or Hermitian positive definite matrix.

    Only the lower triangle of `a` is read. The result has both triangles, and is exactly symmetric
    or Hermitian. It fails as `cholesky` does.
    """
    return transform("inv_spd", a, out, plan_inv_spd, NOT_POSITIVE_DEFINITE)
