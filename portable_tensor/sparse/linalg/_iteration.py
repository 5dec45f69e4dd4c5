"""What the solvers share: their inputs, and the test for the end that needs no wait."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._core import DType, dtypes, inexact_dtype
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor, aligned, as_tensor
from ..._numpy.reduce.call import Reduction, reduce
from ..._runtime.device import Device
from ...linalg import vector_norm
from ._operators import LinearOperator, aslinearoperator, device_of, is_matrix, steady

_RUNNING = -1
_USUAL_GAP, _WIDEST_GAP = 4, 32  # in steps, between the host's looks


class Watch:
    """Keeps on the device whether a solver has stopped, and why.

    The host looks only now and then, so a few further steps run. They must change no result.
    """

    def __init__(self, device: Device) -> None:
        self._verdict = pt.full((), _RUNNING, dtypes.int32, device=device)
        self.is_running = self._verdict == _RUNNING
        self._next_look = 0

    def stop(self, condition: Tensor, verdict: int) -> None:
        """The first condition that holds gives the verdict."""
        self._verdict = pt.where(self.is_running & condition, verdict, self._verdict)
        self.is_running = self._verdict == _RUNNING

    def choose(self, running: Any, stopped: Any, out: Tensor | None = None) -> Tensor:
        return pt.where(self.is_running, running, stopped, out)

    def verdict(self, running: Any = None) -> Any:
        """This waits for the device."""
        if (verdict := self._verdict.item()) == _RUNNING:
            return running
        self._next_look = 0
        return verdict

    def has_stopped(self, step: int) -> bool:
        """As far as the host knows."""
        if step < self._next_look:
            return False
        # The first gaps are narrow, since a good preconditioner makes steps few and costly.
        self._next_look = step + min(step, max(step // 4, _USUAL_GAP), _WIDEST_GAP)
        return self.verdict() is not None


def dot(a: Tensor, b: Tensor) -> Tensor:
    """`vecdot` of like vectors, whose checks would take much of a step's time on the host."""
    call = Reduction("vecdot", (0,), False, a.dtype, a.dtype, a.dtype)
    return reduce(call, (aligned(a), aligned(b)), None)


def squared_length(x: Tensor) -> Tensor:
    return dot(x, x).real if x.dtype.kind == "c" else dot(x, x)


def or_one(lengths: Tensor) -> Tensor:
    return pt.where(lengths > 0, lengths, 1)


def normalised(x: Tensor) -> tuple[Tensor, Tensor]:
    """The unit vector, or zeros; and the length."""
    size = vector_norm(x)
    return x / or_one(size), size


def residual_of(A: LinearOperator, x: Tensor, b: Tensor) -> Tensor:
    """`b - A @ x`, in double precision if `A` is a matrix.

    Near the solution, rounding in single precision could hide the residual or make one up. A user's
    function gets only the dtype that it expects.
    """
    return b - A.matvec(x.astype(np.result_type(x.dtype, dtypes.float64)) if is_matrix(A) else x)


def working_dtype(A: LinearOperator, b: Tensor) -> DType:
    given = [inexact_dtype(each) for each in (A.dtype, b.dtype) if each is not None]
    return np.result_type(dtypes.float32, *given)


def square_operator(
    name: str, given: Any, device: Device, size: int | None = None
) -> LinearOperator:
    with device:
        A = aslinearoperator(given)
    if A.shape != (size := A.shape[0] if size is None else size, size):
        raise ValueError(f"{name} must be square, of shape {(size, size)}, not {A.shape}")
    return A


def steady_product(A: LinearOperator, dtype: DType) -> Callable[[Tensor], Tensor]:
    """The product with a vector or a matrix of `dtype`, in the form that is quickest to repeat."""
    A = steady(A, dtype)
    return lambda x: fitted(A.matvec(x) if x.ndim == 1 else A.matmat(x), dtype)


def fitted(product: Tensor, dtype: DType) -> Tensor:
    if product.dtype == dtype:
        return product
    dtypes.require_castable(product.dtype, dtype, "an operator")
    return product.astype(dtype)


def vector(name: str, given: Any, size: int, device: Device) -> Tensor:
    x = as_tensor(given, device)
    dtypes.require_numeric(x.dtype, name)
    if x.shape not in ((size,), (size, 1)):
        raise ValueError(f"{name} must have shape ({size},) or ({size}, 1), not {x.shape}")
    return x.reshape(size)


class System(NamedTuple):
    """`A @ x = b`, with a preconditioner, and an `x` that the solver may write to."""

    A: LinearOperator
    M: LinearOperator | None
    b: Tensor
    x: Tensor
    b_length: float
    tolerance: float
    most_steps: int

    def preconditioned(self, x: Tensor) -> Tensor:
        return x if self.M is None else fitted(self.M.matvec(x), self.b.dtype)

    def times(self, x: Tensor) -> Tensor:
        return fitted(self.A.matvec(x), self.b.dtype)

    def residual(self) -> tuple[Tensor, float]:
        """The true residual, and its length."""
        residual = residual_of(self.A, self.x, self.b) if self.x.any() else self.b
        return residual.astype(self.b.dtype), float(vector_norm(residual))

    def is_solved(self, distance: float) -> bool:
        return distance <= self.tolerance and math.isfinite(self.b_length)

    @property
    def failure(self) -> int:
        """The `info` of a solver that has not converged. It is never 0."""
        return max(self.most_steps, 1)


def system_of(A: Any, b: Any, x0: Any, rtol: float, atol: float, maxiter: Any, M: Any) -> System:
    A = square_operator("the matrix", A, device := device_of(A, b, x0, M))
    size = A.shape[0]
    M = None if M is None else square_operator("the preconditioner", M, device, size)
    if not isinstance(atol, Tensor | int | float | np.number) or atol < 0:
        raise ValueError(f"atol must be a real number that is not negative, not {atol!r}")
    b = vector("b", b, size, device)
    dtype = working_dtype(A, b)
    b = b.astype(dtype, copy=False)
    if isinstance(x0, str):
        if x0 != "Mb":
            raise ValueError(f"x0 must be a vector or 'Mb', not {x0!r}")
        x0 = b if M is None else M.matvec(b)
    x0 = None if x0 is None else vector("x0", x0, size, device)
    b_length = float(vector_norm(b))
    x = pt.zeros_like(b) if x0 is None or b_length == 0 else x0.astype(dtype)
    tolerance = max(float(atol), float(rtol) * b_length)
    steps = 10 * size if maxiter is None else operator.index(maxiter)
    return System(steady(A, dtype), M and steady(M, dtype), b, x, b_length, tolerance, steps)
