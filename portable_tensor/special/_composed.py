"""Special functions that are compositions of scalar operations, which the engine fuses."""

import math

from .._core import dtypes
from .._core.promotion import implied_dtype, result_dtype
from .._numpy import namespace as pt
from .._numpy.base.apply import Operand, apply, uploaded
from .._numpy.base.checks import common_device
from .._numpy.base.copies import delivered
from .._numpy.base.tensor import Tensor
from ._ufuncs import digamma, gamma, iv, jv, kv, yv

__all__ = [
    "fresnel",
    "kn",
    "lambertw",
    "polygamma",
    "spherical_in",
    "spherical_jn",
    "spherical_kn",
    "spherical_yn",
    "yn",
    "zeta",
]


def with_counts(counts: tuple[Operand, ...], *others: Operand) -> list[Tensor]:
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
    order, at = with_counts((n,), x)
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
    branch, at = with_counts((k,), z)
    return apply("lambert_w", (at, pt.trunc(branch.real)), None)


def yn(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `yv` of a whole order. A fraction of `n` is dropped."""
    order, at = with_counts((n,), x)
    return yv(pt.trunc(order), at, out)


def kn(n: Operand, x: Operand, out: Tensor | None = None) -> Tensor:
    """Return `kv` of a whole order. A fraction of `n` is dropped."""
    order, at = with_counts((n,), x)
    return kv(pt.trunc(order), at, out)


def _spherical(kind: str, n: Operand, z: Operand, derivative: bool) -> Tensor:
    order, at = with_counts((n,), z)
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
