"""Least squares by Paige and Saunders's LSQR, on the Golub-Kahan bidiagonalisation."""

import math
import operator
from typing import Any

import numpy as np

from ..._core import dtypes
from ..._engine.fuse import fuse
from ..._numpy import namespace as pt
from ..._numpy.base import as_tensor
from ...linalg import vector_norm
from ._iteration import Watch, normalised, residual_of, vector, working_dtype
from ._operators import aslinearoperator, device_of, steady

_REASONS = (
    "the first guess is the solution",
    "the residual is within atol and btol",
    "the least-squares solution is within atol",
    "the condition number has passed conlim",
    "the residual is as small as the precision allows",
    "the least-squares solution is as good as the precision allows",
    "the condition number is too large for the precision",
    "the limit of iterations is reached",
)
_GUARD = float(np.finfo(np.float64).eps)  # keeps the test of the condition from dividing by zero


@fuse
def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Any, ...]:
    """Minimise `norm(A @ x - b)**2 + damp**2 * norm(x - x0)**2`, for `A` of any shape.

    Returns SciPy's `(x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var)`, of which
    `x` and `var` are tensors. `istop` is 1 or 2 for a solution within `atol` and `btol`, 4 or 5 if
    rounding keeps `x` from that, and 7 at `iter_lim`. `show` prints why the iteration ended.
    """
    with (device := device_of(A, b, x0)):
        A = aslinearoperator(A)
    rows, columns = A.shape
    b = vector("b", pt.atleast_1d(pt.squeeze(as_tensor(b, device))), rows, device)
    limit = 2 * columns if iter_lim is None else operator.index(iter_lim)
    variances = pt.zeros(columns, device=device)
    x = variances if x0 is None else vector("x0", x0, columns, device)
    dtype = working_dtype(A, b)
    dtype = dtype if x0 is None else pt.result_type(x, dtype)
    A, backward = steady(A, dtype), steady(A.H, dtype).matvec
    b, x = b.astype(dtype), x.astype(pt.result_type(x, dtype))
    first_guess = 0 if x0 is None else x.copy()
    damp, roundoff = float(damp), float(np.finfo(dtype).eps) / 2

    u, beta = normalised(b if x0 is None else b - A.matvec(x))
    v, alpha = normalised(backward(u))
    b_norm, w, zero = vector_norm(b), v, pt.zeros_like(beta)
    # The ends of the bidiagonal matrix and the right side, as the rotations have left them
    rho_bar, phi_bar, damped_norm = alpha, beta, zero
    # A second rotation, from the right, gives the length of x without a look at it.
    right_cosine, right_sine, last_z, z_norm = zero - 1, zero, zero, zero
    a_norm = d_norm = zero
    figures = [zero, zero, zero, alpha * beta, zero]
    watch, steps = Watch(device), pt.zeros((), dtypes.int64, device=device)
    watch.stop((alpha == 0) | (beta == 0), 0)
    for step in range(limit):
        if watch.has_stopped(step):
            break
        u, beta = normalised(A.matvec(v) - alpha * u)
        a_norm = pt.where(beta > 0, pt.hypot(pt.hypot(a_norm, alpha), pt.hypot(beta, damp)), a_norm)
        v, next_alpha = normalised(backward(u) - beta * v)
        alpha = pt.where(beta > 0, next_alpha, alpha)

        if damp > 0:
            with_damping = pt.hypot(rho_bar, damp)
            damped_norm = pt.hypot(damped_norm, damp / with_damping * phi_bar)
            rho_bar, phi_bar = with_damping, rho_bar / with_damping * phi_bar
        rho = pt.hypot(rho_bar, beta)
        cosine, sine = rho_bar / rho, beta / rho
        theta = sine * alpha
        rho_bar = -cosine * alpha
        phi = cosine * phi_bar
        phi_bar = sine * phi_bar

        watch.choose(x + phi / rho * w, x, out=x)
        d_norm = pt.hypot(d_norm, vector_norm(w) / rho)
        if calc_var:
            variances = watch.choose(variances + (w / rho) ** 2, variances)
        w = v - theta / rho * w

        gamma_bar, remainder = -right_cosine * rho, phi - right_sine * rho * last_z
        x_norm, gamma = pt.hypot(z_norm, remainder / gamma_bar), pt.hypot(gamma_bar, theta)
        right_cosine, right_sine, last_z = gamma_bar / gamma, theta / gamma, remainder / gamma
        z_norm = pt.hypot(z_norm, last_z)

        r_norm, condition = pt.hypot(phi_bar, damped_norm), a_norm * d_norm
        gradient = alpha * abs(sine * phi)
        latest = z_norm, a_norm, condition, gradient, x_norm
        figures, steps = list(map(watch.choose, latest, figures)), steps + watch.is_running

        misfit, reach = r_norm / b_norm, a_norm * x_norm / b_norm
        slope, inverse = (alpha / a_norm) * (abs(sine * phi) / r_norm), 1 / (condition + _GUARD)
        watch.stop(misfit <= btol + atol * reach, 1)
        watch.stop(slope <= atol, 2)
        watch.stop(inverse <= (1 / conlim if conlim > 0 else 0), 3)
        watch.stop(misfit / (1 + reach) <= roundoff, 4)
        watch.stop(slope <= roundoff, 5)
        watch.stop(inverse <= _GUARD / 2, 6)
    reason, taken = watch.verdict(7), int(steps)
    damped_length, *estimates = map(float, figures)

    # Rounding lets the recurrences drift from the true residual, so that has the last word.
    residual, damping = residual_of(A, x, b), damp * (x - first_guess)
    r2norm = math.hypot(float(vector_norm(residual)), float(vector_norm(damping)))
    less, more = r2norm - damp * damped_length, r2norm + damp * damped_length
    r1norm = math.copysign(math.sqrt(abs(less)) * math.sqrt(more), less) if damp > 0 else r2norm
    matrix_norm, _, _, solution_norm = estimates
    if reason == 1 and r2norm > btol * float(b_norm) + atol * matrix_norm * solution_norm:
        reason = 4
    if reason == 2 and r2norm:
        true_slope = vector_norm(backward(residual / r2norm) - damp * (damping / r2norm))
        if true_slope > atol * matrix_norm:
            reason = 5
    if show:
        print(f"lsqr of shape {A.shape} ends after {taken} iterations: {_REASONS[reason]}")
    return x, reason, taken, r1norm, r2norm, *estimates, variances
