"""Special functions that are compositions of scalar operations, which the engine fuses."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import defined_names, dtypes, implied_dtype, result_dtype
from .._numpy import namespace as pt
from .._numpy.base import Tensor, common_device, delivered, differentiable, on_every_call
from .._numpy.base.apply import Operand, apply, uploaded
from .._plans.common.nests import require_steps
from ._ufuncs import binom, digamma, gamma, iv, jv, kv, yv

# Each element runs a recurrence up to its degree, and a launch must not take long.
_MOST_DEGREE = 2**15
_ELEMENTS_PER_ITEM = 256  # which share a driver's limit on loop steps


def _with_counts(counts: tuple[Operand, ...], *others: Operand) -> list[Tensor]:
    """All operands in the float dtype of `others`, which degrees and orders do not widen."""
    operands = uploaded((*counts, *others), None)
    dtype = result_dtype(*operands[len(counts) :])
    if dtype.kind != "c" and dtype != dtypes.float32:
        dtype = implied_dtype(dtypes.float64, *operands[len(counts) :])
    if any(getattr(x, "dtype", dtypes.int64).kind == "c" for x in operands[: len(counts)]):
        raise TypeError("degrees, orders and branches must be real numbers")
    device = common_device(operands)
    return [pt.asarray(x, dtype, device=device) for x in operands]


def zeta(x: Operand, q: Operand | None = None, out: Tensor | None = None) -> Tensor:
    """Return Riemann's zeta function of real `x`, or with `q` Hurwitz's: the sum of (k + q)**-x."""
    return apply("riemann_zeta", (x,), out) if q is None else apply("hurwitz_zeta", (x, q), out)


def polygamma(n: Operand, x: Operand) -> Tensor:
    """Return the `n`-th derivative of `digamma`."""
    order, at = _with_counts((n,), x)
    # In float32 these two factors overflow and underflow long before their product does.
    power = order.astype(dtypes.float64) + 1
    higher = (-1.0) ** power * gamma(power) * zeta(power, at)
    return pt.where(order == 0, digamma(at), higher.astype(at.dtype))[()]


def fresnel(
    z: Operand, out: tuple[Tensor | None, Tensor | None] = (None, None)
) -> tuple[Tensor, Tensor]:
    """Return the integrals of `sin(pi t**2 / 2)` and `cos(pi t**2 / 2)` from 0 to a real `z`."""
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError(f"`out` must be a tuple of two tensors, not {type(out).__name__}")
    # The first output may overlap `z`.
    cosine = apply("fresnel_cosine", (z,), None)
    return apply("fresnel_sine", (z,), out[0]), delivered(cosine, out[1])


def lambertw(z: Operand, k: Operand = 0, tol: float = 1e-8) -> Tensor:
    """Return the complex `w` on branch `k` for which `w * exp(w)` is `z`.

    The result has the precision of its dtype, whatever `tol` is.
    """
    branch, at = _with_counts((k,), z)
    return apply("lambert_w", (at, pt.trunc(branch.real)), None)


def yn(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `yv` of a whole order. A fraction of `n` is dropped."""
    order, at = _with_counts((n,), x)
    return yv(pt.trunc(order), at, out)


def kn(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `kv` of a whole order. A fraction of `n` is dropped."""
    order, at = _with_counts((n,), x)
    return kv(pt.trunc(order), at, out)


@differentiable("spherical")  # It has no rule, and its value at 0 would hide the slope there.
def _spherical(kind: str, n: Operand, z: Operand, derivative: bool) -> Tensor:
    order, at = _with_counts((n,), z)
    if at.dtype.kind == "c":
        raise TypeError(f"spherical_{kind}n takes real numbers, not {at.dtype}")
    order, x = pt.trunc(order), abs(at)
    cylindrical = {"j": jv, "y": yv, "i": iv, "k": kv}[kind]

    def of_order(order: Tensor) -> Tensor:
        return cylindrical(order + 0.5, x) * (math.sqrt(math.pi / 2) / pt.sqrt(x))

    value = of_order(order)
    if derivative:
        # DLMF 10.51.2 and 10.51.5. If the next order overflows, so does the derivative.
        above = of_order(order + 1) * (1 if kind == "i" else -1)
        value = pt.where(pt.isinf(above), above, order / x * value + above)
    if kind in "ji":
        at_zero: Operand = (order == int(derivative)).astype(x.dtype) / (3 if derivative else 1)
    else:
        at_zero = math.inf if (kind == "y") == derivative else -math.inf
    value = pt.where(x == 0, at_zero, pt.where(pt.isinf(x), x if kind == "i" else 0, value))
    if kind == "k":
        # DLMF 10.47.17
        regular = _spherical("i", order, x, derivative) * math.pi
        mirrored = (regular + (-1.0) ** order * value) * (1 if derivative else -1)
    else:
        mirrored = value * (-1.0) ** (order + int(derivative) + int(kind == "y"))
    return pt.where(order < 0, math.nan, pt.where(at < 0, mirrored, value))[()]


def spherical_jn(n: Operand, z: Operand, derivative: bool = False) -> Tensor:
    """Return the spherical Bessel function of the first kind, or its derivative, for real `z`."""
    return _spherical("j", n, z, bool(derivative))


def spherical_yn(n: Operand, z: Operand, derivative: bool = False) -> Tensor:
    """Return the spherical Bessel function of the second kind, or its derivative, for real `z`."""
    return _spherical("y", n, z, bool(derivative))


def spherical_in(n: Operand, z: Operand, derivative: bool = False) -> Tensor:
    """Return the modified spherical Bessel function of the first kind, or its derivative."""
    return _spherical("i", n, z, bool(derivative))


def spherical_kn(n: Operand, z: Operand, derivative: bool = False) -> Tensor:
    """Return the modified spherical Bessel function of the second kind, or its derivative."""
    return _spherical("k", n, z, bool(derivative))


def _require_degrees(n: Any) -> None:
    """For a tensor, this waits."""
    xp: Any = pt if isinstance(n, Tensor) else np
    if xp.any((n != xp.trunc(n)) | (n > _MOST_DEGREE) | (n < -_MOST_DEGREE)):
        raise ValueError(
            f"degrees must be whole numbers of at most {_MOST_DEGREE}. For others, call SciPy "
            "on the host, with `x.numpy()` for each tensor"
        )


def _checked(n: Operand, *others: Operand) -> list[Tensor]:
    operands = _with_counts((n,), *others)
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
    return eval_legendre(n, 2 * _with_counts((n,), x)[1] - 1, out)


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
    return pt.multiply(eval_chebyt(n, _with_counts((n,), x)[1] / 2), 2, out)


def eval_chebys(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `eval_chebyu(n, x / 2)`."""
    return eval_chebyu(n, _with_counts((n,), x)[1] / 2, out)


def eval_sh_chebyt(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `eval_chebyt(n, 2 * x - 1)`."""
    return eval_chebyt(n, 2 * _with_counts((n,), x)[1] - 1, out)


def eval_sh_chebyu(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `eval_chebyu(n, 2 * x - 1)`."""
    return eval_chebyu(n, 2 * _with_counts((n,), x)[1] - 1, out)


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
    order, theta, phi = _with_counts((m,), theta, phi)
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


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
