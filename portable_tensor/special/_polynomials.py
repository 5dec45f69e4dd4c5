"""The classical orthogonal polynomials and the spherical harmonics, of whole degrees."""

import math
from typing import Any

import numpy as np

from .._numpy import namespace as pt
from .._numpy.base.apply import Operand, apply
from .._numpy.base.copies import delivered
from .._numpy.base.host_steps import on_every_call
from .._numpy.base.tensor import Tensor
from .._plans.common.nests import require_steps
from ._composed import with_counts
from ._ufuncs import binom

__all__ = [
    "eval_chebyc",
    "eval_chebys",
    "eval_chebyt",
    "eval_chebyu",
    "eval_gegenbauer",
    "eval_genlaguerre",
    "eval_hermite",
    "eval_hermitenorm",
    "eval_jacobi",
    "eval_laguerre",
    "eval_legendre",
    "eval_sh_chebyt",
    "eval_sh_chebyu",
    "eval_sh_jacobi",
    "eval_sh_legendre",
    "sph_harm_y",
]

# Each element runs a recurrence up to its degree, and a launch must not take long.
_MOST_DEGREE = 2**15
_ELEMENTS_PER_ITEM = 256  # which share a driver's limit on loop steps


def _require_degrees(n: Any) -> None:
    """For a tensor, this waits."""
    xp: Any = pt if isinstance(n, Tensor) else np
    if xp.any((n != xp.trunc(n)) | (n > _MOST_DEGREE) | (n < -_MOST_DEGREE)):
        raise ValueError(
            f"degrees must be whole numbers of at most {_MOST_DEGREE}. For others, call SciPy "
            "on the host, with `x.numpy()` for each tensor"
        )


def _checked(n: Operand, *others: Operand) -> list[Tensor]:
    operands = with_counts((n,), *others)
    if isinstance(n, Tensor):
        on_every_call(_require_degrees, operands[0])
    else:
        _require_degrees(np.asarray(n, float))
    if operands[0].device.settings.quirks.most_loop_steps < _MOST_DEGREE * _ELEMENTS_PER_ITEM:
        steps = int(abs(operands[0]).max(initial=0)) * _ELEMENTS_PER_ITEM
        require_steps(operands[0].device, "a polynomial of this degree", steps)
    return operands


def _finished(value: Tensor, x: Tensor, out: Tensor | None, is_valid: Operand = True) -> Tensor:
    """NaN where `x` is, also for degree 0, and outside the range of the parameters."""
    return delivered(pt.where((x == x) & is_valid, value, math.nan)[()], out)


def eval_jacobi(
    n: Operand, alpha: Operand, beta: Operand, x: Operand, out: Tensor | None = None
) -> Tensor:
    """Return Jacobi's polynomial of degree `n`, for the weight (1 - x)**alpha (1 + x)**beta."""
    n, alpha, beta, x = _checked(n, alpha, beta, x)
    return _finished(apply("jacobi", (n, alpha, beta, x), None), x + 0 * (alpha + beta), out)


def eval_sh_jacobi(
    n: Operand, p: Operand, q: Operand, x: Operand, out: Tensor | None = None
) -> Tensor:
    """Return the shifted Jacobi polynomial on [0, 1], whose leading coefficient is 1."""
    n, p, q, x = _checked(n, p, q, x)
    value = apply("jacobi", (n, p - q, q - 1, 2 * x - 1), None)
    return _finished(value / binom(2 * n + p - 1, n), x, out)


def eval_gegenbauer(n: Operand, alpha: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return Gegenbauer's polynomial of degree `n` and parameter `alpha`."""
    n, alpha, x = _checked(n, alpha, x)
    return _finished(apply("gegenbauer", (n, alpha, x), None), x, out, alpha == alpha)


def eval_legendre(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return Legendre's polynomial of degree `n`."""
    n, x = _checked(n, x)
    return _finished(apply("gegenbauer", (pt.maximum(n, -1 - n), 0.5, x), None), x, out)


def eval_sh_legendre(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `eval_legendre(n, 2 * x - 1)`."""
    return eval_legendre(n, 2 * with_counts((n,), x)[1] - 1, out)


def eval_chebyt(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return Chebyshev's polynomial of the first kind and degree `n`."""
    n, x = _checked(n, x)
    return _finished(apply("chebyshev", (abs(n), x), None), x, out)


def eval_chebyu(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return Chebyshev's polynomial of the second kind and degree `n`."""
    n, x = _checked(n, x)
    value = apply("gegenbauer", (abs(n + 1) - 1, 1, x), None)
    return _finished(pt.where(n < -1, -value, value), x, out)


def eval_chebyc(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `2 * eval_chebyt(n, x / 2)`."""
    return pt.multiply(eval_chebyt(n, with_counts((n,), x)[1] / 2), 2, out)


def eval_chebys(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `eval_chebyu(n, x / 2)`."""
    return eval_chebyu(n, with_counts((n,), x)[1] / 2, out)


def eval_sh_chebyt(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `eval_chebyt(n, 2 * x - 1)`."""
    return eval_chebyt(n, 2 * with_counts((n,), x)[1] - 1, out)


def eval_sh_chebyu(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `eval_chebyu(n, 2 * x - 1)`."""
    return eval_chebyu(n, 2 * with_counts((n,), x)[1] - 1, out)


def eval_genlaguerre(n: Operand, alpha: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return the generalised Laguerre polynomial of degree `n`, which is NaN for `alpha <= -1`."""
    n, alpha, x = _checked(n, alpha, x)
    return _finished(apply("laguerre", (n, alpha, x), None), x, out, alpha > -1)


def eval_laguerre(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return Laguerre's polynomial of degree `n`."""
    return eval_genlaguerre(n, 0, x, out)


def eval_hermite(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return the physicists' Hermite polynomial of degree `n`, for the weight exp(-x**2)."""
    n, x = _checked(n, x)
    return _finished(apply("hermite", (n, 2, x), None), x, out, n >= 0)


def eval_hermitenorm(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return the probabilists' Hermite polynomial of degree `n`, for the weight exp(-x**2 / 2)."""
    n, x = _checked(n, x)
    return _finished(apply("hermite", (n, 1, x), None), x, out, n >= 0)


def _polar_part(n: Tensor, m: Tensor, theta: Tensor, derivative: int) -> Tensor:
    if not derivative:
        # The kernel takes the sine's magnitude, as SciPy does.
        return apply("spherical_legendre", (n, m, theta), None)
    # The ladder operators give a derivative from the neighbouring orders.
    up, down = (
        pt.sqrt(pt.maximum((n - m * step) * (n + m * step + 1), 0))
        * _polar_part(n, m + step, theta, derivative - 1)
        for step in (1, -1)
    )
    return (up - down) * pt.where(pt.sin(theta) < 0, -0.5, 0.5).astype(theta.dtype)


def sph_harm_y(
    n: Operand, m: Operand, theta: Operand, phi: Operand, *, diff_n: int = 0
) -> Tensor | tuple[Tensor, ...]:
    """Return the spherical harmonic of degree `n` and order `m`, at a polar angle and an azimuth.

    With `diff_n` of 1 or 2, the gradient and then the Hessian by the two angles follow the value.
    """
    if diff_n not in (0, 1, 2):
        raise ValueError(f"diff_n must be 0, 1 or 2, not {diff_n!r}")
    order, theta, phi = with_counts((m,), theta, phi)
    degree, theta = _checked(n, theta)
    order = pt.trunc(order)
    wave = pt.exp(1j * (order * phi))
    by_theta = [_polar_part(degree, order, theta, each) * wave for each in range(diff_n + 1)]
    if not diff_n:
        return by_theta[0]
    gradient = pt.stack([by_theta[1], 1j * order * by_theta[0]], axis=-1)
    if diff_n == 1:
        return by_theta[0], gradient
    twice_by_theta = pt.stack([by_theta[2], 1j * order * by_theta[1]], axis=-1)
    return by_theta[0], gradient, pt.stack([twice_by_theta, 1j * order[..., None] * gradient], -2)
