"""Knyazev's locally optimal block preconditioned conjugate gradients, for extreme eigenvalues.

The search space is kept orthonormal. A direction that depends on the others becomes a column of
zeros, so no shape depends on values, and a step waits only to learn whether it has converged.
"""

import math
import warnings
from types import SimpleNamespace
from typing import Any

import numpy as np

from ... import linalg
from ..._core import DType
from ..._engine.fuse import fuse
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor, as_tensor, require_untracked
from ..._runtime.device import Device
from ...linalg._operands import adjoint
from ._iteration import or_one, square_operator, steady_product, working_dtype
from ._lanczos import Product
from ._operators import LinearOperator, device_of

_USUAL_STEPS = 20
_LEAST_ROWS_PER_VECTOR = 5  # a smaller problem is solved as a dense one


def _as_operator(name: str, given: Any, n: int, device: Device) -> LinearOperator:
    """`given` may also be a function of a block of columns."""
    if callable(given) and not isinstance(given, LinearOperator):
        given = SimpleNamespace(shape=(n, n), matvec=given, matmat=given, dtype=np.float32)
    return square_operator(name, given, device, n)


def _orthonormal(block: Tensor, metric: Product, against: list[Tensor]) -> tuple[Tensor, Tensor]:
    """A basis of what `block` adds to the orthonormal blocks `against`; and which columns count.

    This is Stathopoulos and Wu's SVQB. Its second round removes what rounding left in the first.
    """
    least = 4 * block.shape[1] * float(np.finfo(block.dtype).eps)
    for is_first in (True, False):
        for basis in against:
            block = block - basis @ (adjoint(basis) @ metric(block))
        if is_first:
            block = block / or_one(linalg.vector_norm(block, axis=0))
            block = block / or_one(pt.sqrt(pt.vecdot(block, metric(block), axis=0).real))
        values, vectors = linalg.eigh(adjoint(block) @ metric(block))
        counts = values > (least if is_first else 0.25)
        block = block @ (vectors * pt.where(counts, 1 / pt.sqrt(values), 0))
    return block, counts


def _ritz(
    basis: Tensor, images: Tensor, counts: Tensor, k: int, largest: bool
) -> tuple[Tensor, Tensor]:
    """The `k` extreme Ritz values, and their vectors' coefficients in the columns that count."""
    sign = -1 if largest else 1
    projected = sign * (adjoint(basis) @ images)
    beyond = or_one(2 * linalg.matrix_norm(projected))
    values, vectors = linalg.eigh(projected + pt.diag(pt.where(counts, 0, beyond)))
    return sign * values[:k], vectors[:, :k]


def _checked_basis(name: str, block: Tensor, metric: Product, against: list[Tensor]) -> Tensor:
    basis, counts = _orthonormal(block, metric, against)
    if not counts.all():
        raise ValueError(f"lobpcg: linearly dependent {name}, or B is not positive definite")
    return basis


@fuse
def lobpcg(
    A: Any,
    X: Any,
    B: Any = None,
    M: Any = None,
    Y: Any = None,
    tol: float | None = None,
    maxiter: int | None = None,
    largest: bool = True,
    verbosityLevel: int = 0,
    retLambdaHistory: bool = False,
    retResidualNormsHistory: bool = False,
    restartControl: int = 20,
) -> tuple[Any, ...]:
    """Return the `largest` or the least eigenvalues of `A x = w B x`, and their vectors as columns.

    `A` is Hermitian, and `B` positive definite. The columns of `X` are the first guesses, and the
    results are B-orthogonal to those of `Y`. `M` is a preconditioner. The operators may also be
    functions of a block of columns. If a residual's norm is above `tol` after `maxiter` (20) steps,
    a `UserWarning` says so. The histories are lists with a tensor for each step.
    """
    device = device_of(A, X, B, M, Y)
    x = as_tensor(X, device)
    if x.ndim != 2 or (Y is not None and np.shape(Y)[:-1] != x.shape[:1]):
        raise ValueError(
            f"X and Y must be matrices with equally many rows, and X has shape {x.shape}"
        )
    n, k = x.shape
    A, B, M = (
        None if given is None else _as_operator(name, given, n, device)
        for name, given in (("A", A), ("B", B), ("M", M))
    )
    dtype: DType = working_dtype(A if B is None else A + B, x)
    times, metric, precondition = (
        (lambda block: block) if each is None else steady_product(each, dtype) for each in (A, B, M)
    )
    given = [] if Y is None else [as_tensor(Y, device).astype(dtype)]
    fixed = [_checked_basis("constraints", each, metric, []) for each in given]
    if k > n - sum(each.shape[1] for each in fixed):
        raise ValueError(f"lobpcg cannot find {k} vectors of length {n} within the constraints")
    if n < _LEAST_ROWS_PER_VECTOR * k and not fixed:
        message = f"The problem size {n} is too small for {k} vectors, so a dense solver is used"
        warnings.warn(message, UserWarning, stacklevel=3)
        x = pt.eye(n, dtype=dtype, device=device)
    x = _checked_basis("initial approximations", x.astype(dtype), metric, fixed)
    tol = math.sqrt(np.finfo(dtype).eps) * n if tol is None or tol <= 0 else tol
    always = pt.ones(x.shape[1], bool, device=device)
    values, turn = _ritz(x, images := times(x), always, k, largest)
    require_untracked("has no gradient rule", images)
    x, images, directions = x @ turn, images @ turn, x[:, :0]

    histories: list[tuple[Tensor, Tensor]] = []
    steps_left = (_USUAL_STEPS if maxiter is None else maxiter) + 1 if len(always) < n else 0
    while True:
        residuals = images - metric(x) * values
        histories.append((values, norms := linalg.vector_norm(residuals, axis=0)))
        if verbosityLevel:
            print(f"lobpcg: step {len(histories) - 1}, eigenvalues {values}, residuals {norms}")
        if steps_left <= 0 or not pt.any(norms > tol):
            break
        steps_left -= 1
        search = pt.concat([precondition(residuals), directions], 1)
        search, counts = _orthonormal(search, metric, [*fixed, x])
        basis, images = pt.concat([x, search], 1), pt.concat([images, times(search)], 1)
        values, turn = _ritz(basis, images, pt.concat([always, counts]), k, largest)
        x, images, directions = basis @ turn, images @ turn, search @ turn[k:]

    # Rounding lets the updated images drift, so the verdict rests on new ones.
    histories.append((values, norms := linalg.vector_norm(times(x) - metric(x) * values, axis=0)))
    if not pt.all(norms <= tol):
        message = f"Exited with accuracies {norms}, not reaching the requested tolerance {tol}"
        warnings.warn(message, UserWarning, stacklevel=3)
    wanted = (retLambdaHistory, retResidualNormsHistory)
    return values, x, *(list(each) for each, flag in zip(zip(*histories), wanted) if flag)
