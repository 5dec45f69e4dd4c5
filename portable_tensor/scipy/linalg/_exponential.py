"""The matrix exponential, by scaling and squaring.

The scaled matrix goes into Taylor's polynomial, evaluated as Paterson and Stockmeyer do. Padé's
approximant would save two or three products, but its linear system costs far more on a GPU.
"""

import math

import numpy as np

from ... import linalg
from ..._core import dtypes
from ..._engine.fuse import fuse
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, is_tracked
from ._operands import identity_like, inexact

__all__ = ["expm"]

# The highest power that is stored, the polynomial's degree, and the norm up to which the backward
# error of that degree is below the unit roundoff, from Al-Mohy and Higham's bound.
_SINGLE, _DOUBLE = (4, 12, 1.46), (5, 20, 1.43)


def _log_norm(a: Tensor) -> Tensor:
    """The base-2 logarithm of each 1-norm, in a shape that broadcasts against `a`."""
    return pt.log2(pt.max(pt.sum(abs(a), -2, keepdims=True), -1, keepdims=True))


def _halvings(log_excess: Tensor) -> Tensor:
    """A matrix that is not finite needs none: it gives NaN."""
    return pt.where(pt.isfinite(log_excess), pt.maximum(pt.ceil(log_excess), 0), 0)


def _halved(a: Tensor, times: Tensor) -> Tensor:
    return a * pt.ldexp(pt.ones_like(times), -times.astype(dtypes.int32))


@fuse
def expm(A: Operand) -> Tensor:
    """Return the exponential of each square matrix.

    The call waits for the device once, to learn how many squarings the largest norm needs.
    """
    (a,) = inexact("expm", A)
    a = a.reshape(1, 1) if a.size == 1 and a.ndim < 2 else a
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise linalg.LinAlgError(f"expm needs square matrices, not shape {a.shape}")
    if not a.size or a.shape[-1] == 1:
        return pt.exp(a)
    top, degree, reach = _DOUBLE if dtypes.is_double(a.dtype) else _SINGLE

    # A first scaling only keeps the powers finite. Their norms then give the true one, which for a
    # matrix that is far from normal is much less than its own norm suggests.
    early = _halvings(_log_norm(a) - np.finfo(a.dtype).maxexp // (top + 1))
    powers = [identity_like(a), _halved(a, early)]
    while len(powers) <= top:
        powers.append(powers[-1] @ powers[1])
    growth = pt.maximum(_log_norm(powers[top - 1]) / (top - 1), _log_norm(powers[top]) / top)
    late = _halvings(growth - math.log2(reach))
    powers[1:] = [_halved(powers[k], late * k) for k in range(1, top + 1)]

    result = powers[top] * (1 / math.factorial(degree))
    for first in range(degree - top, -1, -top):
        result = result if first == degree - top else powers[top] @ result
        for k in reversed(range(top)):
            result = result + powers[k] * (1 / math.factorial(first + k))
    del powers
    return _squared(result, a, early + late)


def _squared(result: Tensor, a: Tensor, squarings: Tensor) -> Tensor:
    """From the exponential of `a` that was halved `squarings` times, to that of `a`."""
    below, above = (
        pt.any(x != 0, (-2, -1), keepdims=True) for x in (pt.tril(a, -1), pt.triu(a, 1))
    )
    is_triangular = ~(below & above)
    facts = [pt.min(squarings), pt.max(squarings), pt.any(is_triangular)]
    fewest, most, has_triangles = map(int, pt.stack(facts).tolist())
    diagonal, is_diagonal = linalg.diagonal(a)[..., None], identity_like(a) == 1
    for done in range(most + 1):
        if done:
            square = result @ result
            result = square if done <= fewest else pt.where(done <= squarings, square, result)
        if has_triangles and not is_tracked(a):  # The other triangle has a gradient too.
            # Squaring would lose the small eigenvalues of a stiff matrix. A triangle shows them.
            exact = pt.exp(_halved(diagonal, pt.maximum(squarings - done, 0)))
            result = pt.where(is_triangular & is_diagonal, exact, result)
    return result
