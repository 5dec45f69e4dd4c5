"""Restarted GMRES. Its small least-squares problem stays on the device too."""

import math
import operator
import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ..._engine.fuse import fuse
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor, require_choice
from ...linalg import solve_triangular, vector_norm
from ._iteration import System, Watch, normalised, system_of

_GOAL_MET, _EXHAUSTED = 0, 1


def _without(basis: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    """`x` less its parts along the rows of `basis`; and those parts."""
    parts = pt.vecdot(basis, x)
    return x - parts @ basis, parts


def _cycle(
    system: System,
    residual: Tensor,
    size: int,
    goal: float,
    report: Callable[[float], object] | None,
) -> tuple[int, float, bool]:
    """Improves `system.x` in at most `size` steps, until the preconditioned residual meets `goal`.

    Returns the steps taken, that residual's length, and whether the Krylov space was exhausted.
    """
    x, epsilon = system.x, float(np.finfo(system.x.dtype).eps)
    basis = pt.empty((size + 1, len(x)), x.dtype, device=x.device)
    # `rotation` takes the Hessenberg matrix of the basis to `triangle`.
    rotation = pt.eye(size + 1, dtype=x.dtype, device=x.device)
    triangle = pt.zeros_like(rotation)
    basis[0], start = normalised(system.preconditioned(residual))
    watch, estimate, steps = Watch(x.device), start, pt.zeros((), int, device=x.device)
    for k in range(size):
        image = system.preconditioned(system.times(basis[k]))
        noise = epsilon * vector_norm(image)
        # Twice over the whole basis is as exact as once over each vector in turn, in few launches.
        rest, parts = _without(basis[: k + 1], image)
        is_exhausted = vector_norm(rest) <= noise
        rest, corrections = _without(basis[: k + 1], rest)
        basis[k + 1], below = normalised(rest)
        below = pt.where(is_exhausted, 0, below)

        column = rotation[: k + 1, : k + 1] @ (parts + corrections)
        pivot = pt.hypot(abs(column[k]), below)
        cosine, sine = (pt.where(pivot > 0, each / pivot, 0) for each in (column[k], below))
        triangle[: k + 1, k] = column
        triangle[k, k] = pivot
        upper, lower = rotation[k], rotation[k + 1]
        upper[...], lower[...] = cosine.conj() * upper + sine * lower, cosine * lower - sine * upper

        estimate, steps = watch.choose(estimate * sine, estimate), steps + watch.is_running
        watch.stop(is_exhausted, _EXHAUSTED)
        watch.stop((estimate <= goal) | (below <= noise), _GOAL_MET)
        if report:
            report(np.float64(float(estimate) / system.b_length))
        if (report and watch.verdict() is not None) or watch.has_stopped(k + 1):
            break
    taken = int(steps)
    if used := taken - int(triangle[taken - 1, taken - 1] == 0):
        x += solve_triangular(triangle[:used, :used], start * rotation[:used, 0]) @ basis[:used]
    return taken, float(estimate), watch.verdict() == _EXHAUSTED


@fuse
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    callback_type: Literal["x", "pr_norm", "legacy"] | None = None,
) -> tuple[Tensor, int]:
    """Solve `A @ x = b` by minimal residuals, starting afresh after every `restart` (20) steps.

    The arguments and results are those of `cg`, but `maxiter` counts cycles. With `callback_type`
    "x", `callback` gets `x` after each cycle. With "pr_norm" it gets the preconditioned residual's
    relative norm after each step; "legacy" does the same, and has `maxiter` count steps.
    """
    require_choice("callback_type", callback_type, (None, "x", "pr_norm", "legacy"))
    if callback is not None and callback_type is None:
        message = "gmres was called without specifying `callback_type`, so it is 'legacy'"
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    if (size := 20 if restart is None else operator.index(restart)) < 1:
        raise ValueError(f"restart must be at least 1, not {restart}")
    system = system_of(A, b, x0, rtol, atol, maxiter, M)
    x, tolerance, left = system.x, system.tolerance, system.most_steps
    residual, distance = system.residual()
    if system.is_solved(distance):
        return x, 0
    report = None if callback_type == "x" else callback
    counts_steps = report is not None and callback_type != "pr_norm"
    # A cycle sees only the preconditioned residual. Its goal asks of that the gain which the true
    # one still needs, and at least the gain `strictness`, which follows how that worked out.
    goal = float(vector_norm(system.preconditioned(system.b))) * min(1, tolerance / system.b_length)
    strictness, epsilon = 1.0, float(np.finfo(x.dtype).eps)
    while left > 0:
        most = min(size, len(x), left if counts_steps else size)
        steps, estimate, is_exhausted = _cycle(system, residual, most, goal, report)
        left -= steps if counts_steps else 1
        residual, distance = system.residual()
        if callback is not None and report is None:
            callback(x)
        if system.is_solved(distance):
            return x, 0
        if is_exhausted or not 0 < distance < math.inf:
            break
        strictness = max(strictness / 4, epsilon) if estimate <= goal else min(strictness * 1.5, 1)
        goal = estimate * min(strictness, tolerance / distance)
    return x, system.failure
