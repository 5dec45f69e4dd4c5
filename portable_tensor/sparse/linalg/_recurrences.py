"""The solvers that keep only a few vectors."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from ..._engine.fuse import fuse
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor
from .._construct import eye_array
from ._iteration import System, Watch, dot, normalised, squared_length, system_of
from ._operators import aslinearoperator

_CONVERGED, _RHO_BREAKDOWN, _OMEGA_BREAKDOWN = 0, -10, -11

# It takes the system, a watch, and the residual divided by a scale, with that scale. It yields
# before each step, once the watch knows whether the step is needed, and again after it.
Recurrence: TypeAlias = Callable[[System, Watch, Tensor, float], Iterator[None]]


def _solve(
    system: System, recurrence: Recurrence, callback: Callable[[Tensor], object] | None
) -> tuple[Tensor, int]:
    """Runs a recurrence, and believes only the true residual.

    A recurrence updates a residual of its own, which rounding lets drift from the true one. If it
    stops too soon it starts again from the true residual, for as long as that halves each time.
    """
    x, steps_left, verdict, last_distance = system.x, system.most_steps, _CONVERGED, math.inf
    while True:
        residual, distance = system.residual()
        if system.is_solved(distance):
            return x, _CONVERGED
        if distance > last_distance / 2:
            return x, verdict or system.failure
        if not math.isfinite(distance):
            return pt.full_like(x, math.nan), system.failure
        # With a length near 1, no square overflows or underflows. A power of two rounds nothing.
        scale, watch = math.ldexp(0.5, math.frexp(distance)[1]), Watch(x.device)
        is_restart = last_distance < math.inf
        goal = min(system.tolerance, distance / 4) if is_restart else system.tolerance
        stages = recurrence(system._replace(tolerance=goal), watch, residual / scale, scale)
        for step in range(steps_left):
            next(stages)
            if watch.has_stopped(step):
                break
            next(stages)
            steps_left -= 1
            if callback and watch.verdict() is None:
                callback(x)
        if (verdict := watch.verdict()) is None:
            return x, system.failure
        last_distance = distance


def _is_within(squares: Tensor, tolerance: float) -> Tensor:
    return pt.sqrt(squares) <= tolerance


def _cg_steps(system: System, watch: Watch, residual: Tensor, scale: float) -> Iterator[None]:
    x, direction = system.x, pt.zeros_like(system.x)
    rho: Any = 1
    while True:
        squares = squared_length(residual)
        watch.stop(_is_within(squares, system.tolerance / scale), _CONVERGED)
        yield
        guess = system.preconditioned(residual)
        last_rho, rho = rho, squares if system.M is None else dot(residual, guess)
        pt.add(guess, watch.choose(rho / last_rho, 0) * direction, direction)
        image = system.times(direction)
        alpha = watch.choose(rho / dot(direction, image), 0)
        watch.choose(x + (alpha * scale) * direction, x, out=x)
        residual -= alpha * image
        yield


def _bicgstab_steps(system: System, watch: Watch, residual: Tensor, scale: float) -> Iterator[None]:
    x, tolerance = system.x, system.tolerance / scale
    shadow, direction, image = residual.copy(), pt.zeros_like(x), pt.zeros_like(x)
    rho = alpha = omega = pt.ones((), x.dtype, device=x.device)
    negligible = float(np.finfo(x.dtype).eps) ** 2
    while True:
        last_rho, rho = rho, dot(shadow, residual)
        watch.stop(_is_within(squared_length(residual), tolerance), _CONVERGED)
        watch.stop(abs(rho) < negligible, _RHO_BREAKDOWN)
        watch.stop(abs(omega) < negligible, _OMEGA_BREAKDOWN)
        yield
        beta = watch.choose(rho / last_rho * (alpha / omega), 0)
        direction = residual + beta * (direction - omega * image)
        move = system.preconditioned(direction)
        image = system.times(move)
        slope = dot(shadow, image)
        watch.stop(slope == 0, _OMEGA_BREAKDOWN)
        alpha = watch.choose(rho / slope, 0)
        watch.choose(x + (alpha * scale) * move, x, out=x)
        residual -= alpha * image

        # The second half of the step makes the residual as short as one more move can.
        watch.stop(_is_within(squared_length(residual), tolerance), _CONVERGED)
        move = system.preconditioned(residual)
        change = system.times(move)
        omega = watch.choose(dot(change, residual) / squared_length(change), 0)
        watch.choose(x + (omega * scale) * move, x, out=x)
        residual -= omega * change
        yield


def _minres_steps(
    system: System, watch: Watch, residual: Tensor, scale: float, rtol: float
) -> Iterator[None]:
    """Paige and Saunders's recurrence: Lanczos steps, and a QR factorisation of their matrix."""
    x, guess = system.x, system.preconditioned(residual)
    if (squares := dot(residual, guess).real) < 0:
        raise ValueError("minres: indefinite preconditioner")
    # `remainder` is the residual's length in the preconditioner's norm.
    remainder = beta = pt.sqrt(squares)
    goal = beta * (system.tolerance / scale) / pt.sqrt(squared_length(residual))
    last_residual = direction = last_direction = pt.zeros_like(x)
    sine = above = far_above = size = pt.zeros_like(beta)
    cosine, last_beta = sine - 1, beta
    least_slope = min(rtol, math.sqrt(np.finfo(x.dtype).eps))
    while True:
        yield
        unit = guess * watch.choose(1 / beta, 0)
        image = system.times(unit) - watch.choose(beta / last_beta, 0) * last_residual
        alpha = dot(unit, image).real
        last_residual, residual = residual, image - watch.choose(alpha / beta, 0) * residual
        guess = system.preconditioned(residual)
        last_beta, beta = beta, pt.sqrt(dot(residual, guess).real)

        # The last rotation acts on the new column, and a new one clears what is below the diagonal.
        unit = unit - far_above * last_direction - (cosine * above + sine * alpha) * direction
        diagonal, far_above, above = sine * above - cosine * alpha, sine * beta, -cosine * beta
        # If `A` takes the residual to nothing, the system has no solution, and `x` fits it best.
        size = pt.maximum(size, pt.hypot(alpha, beta))
        watch.stop(~(pt.hypot(diagonal, above) > least_slope * size), _CONVERGED)
        pivot = pt.hypot(diagonal, beta)
        cosine, sine = diagonal / pivot, beta / pivot
        last_direction, direction = direction, unit / pivot
        watch.choose(x + (cosine * remainder * scale) * direction, x, out=x)
        remainder = sine * remainder
        watch.stop(remainder <= goal, _CONVERGED)
        yield


@fuse
def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Tensor], object] | None = None,
) -> tuple[Tensor, int]:
    """Solve `A @ x = b` by conjugate gradients, for a Hermitian positive definite `A`.

    Returns `x` and `info`: 0 if the true residual's norm is within `max(rtol * norm(b), atol)`, or
    else `maxiter`. `M` approximates the inverse of `A`. `callback(x)` follows each step, which then
    waits for the device.
    """
    return _solve(system_of(A, b, x0, rtol, atol, maxiter, M), _cg_steps, callback)


@fuse
def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Tensor], object] | None = None,
) -> tuple[Tensor, int]:
    """Solve `A @ x = b` by stabilised biconjugate gradients, for any square `A`.

    The arguments and results are those of `cg`. An `info` of -10 or -11 reports a breakdown.
    """
    return _solve(system_of(A, b, x0, rtol, atol, maxiter, M), _bicgstab_steps, callback)


def _require_hermitian(name: str, product: Callable[[Tensor], Tensor], x: Tensor) -> None:
    x = normalised(x)[0]
    image, length = normalised(product(x))
    if abs(dot(x, product(image)) - length) > float(np.finfo(x.dtype).eps) ** (1 / 3) * length:
        raise ValueError(f"minres: non-symmetric {name}")


@fuse
def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Tensor], object] | None = None,
    show: bool = False,
    check: bool = False,
) -> tuple[Tensor, int]:
    """Solve `(A - shift * I) @ x = b` by minimal residuals, for any Hermitian `A`.

    The arguments and results are those of `cg`, and `M` must be positive definite. If the system
    has no solution, `x` is a least-squares one and `info` is not 0. `check` tests that `A` and `M`
    are Hermitian, and `show` prints the outcome.
    """
    system = system_of(A, b, x0, rtol, 0.0, maxiter, M)
    n, dtype, device = len(system.b), system.b.dtype, system.b.device
    if shift:
        identity = eye_array(n, dtype=dtype, device=device)
        system = system._replace(A=system.A - aslinearoperator(identity * float(shift)))
    if check:
        _require_hermitian("matrix", system.times, system.b)
        _require_hermitian("preconditioner", system.preconditioned, system.b)
    system = system._replace(most_steps=5 * n) if maxiter is None else system
    x, info = _solve(system, functools.partial(_minres_steps, rtol=float(rtol)), callback)
    if show:
        print(f"minres: n = {n}, rtol = {rtol:g}, shift = {shift:g}, info = {info}")
    return x, info
