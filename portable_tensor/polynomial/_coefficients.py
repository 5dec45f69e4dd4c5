"""Arithmetic on vectors of coefficients, the highest first."""

from collections.abc import Callable

import numpy as np

from .._core import dtypes, implied_dtype, inexact_dtype, result_dtype
from .._numpy import namespace as pt
from .._numpy.base import Tensor, require_untracked
from ..linalg import eigvals


def as_vector(x: Tensor) -> Tensor:
    if x.ndim > 1:
        raise ValueError(f"a polynomial has a vector of coefficients, not shape {x.shape}")
    return pt.atleast_1d(x)


def trimmed(p: Tensor) -> Tensor:
    """A view without leading zeros, or a single zero."""
    return kept if (kept := pt.trim_zeros(p, "f")).size else pt.zeros(1, p.dtype, device=p.device)


def padded(p: Tensor, before: int, after: int = 0) -> Tensor:
    ends = [pt.zeros(count, p.dtype, device=p.device) for count in (before, after)]
    return pt.concat([ends[0], p, ends[1]]) if before or after else p


def termwise(combine: Callable[[Tensor, Tensor], Tensor], a: Tensor, b: Tensor) -> Tensor:
    length = max(len(a), len(b))
    return combine(padded(a, length - len(a)), padded(b, length - len(b)))


def product(a: Tensor, b: Tensor) -> Tensor:
    return pt.convolve(trimmed(a), trimmed(b))


def value_at(p: Tensor, x: Tensor) -> Tensor:
    """Horner's rule, which the engine makes one pass over `x`."""
    total = pt.zeros_like(x)
    for place in range(len(p)):
        total = total * x + p[place, ...]
    return total


def divided(u: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """The quotient and the remainder. The latter loses leading terms that are close to zero."""
    dtype = result_dtype(u, v, 1.0)
    rest, steps = pt.astype(u, dtype), len(u) - len(v) + 1
    quotient = pt.zeros(max(steps, 1), dtype, device=u.device)
    for place in range(steps):
        quotient[place : place + 1] = factor = rest[place : place + 1] / v[:1]
        rest[place : place + len(v)] -= factor * v
    rest[: max(steps, 0)] = 0  # not what rounding has left of them
    length = max(len(pt.trim_zeros(~pt.isclose(rest, 0), "f")), 1)
    if length < min(len(u), len(v) - 1):
        require_untracked("drops leading zeros, which would lose their gradient", rest)
    return quotient, rest[-length:]


def _steps(order: int) -> range:
    if order < 0:
        raise ValueError(f"the order must not be negative, not {order}")
    return range(int(order))


def derivative(p: Tensor, order: int) -> Tensor:
    for _ in _steps(order):
        p = p[:-1] * pt.arange(len(p) - 1, 0, -1, device=p.device)
    return p


def integral(p: Tensor, constants: Tensor, order: int) -> Tensor:
    if len(constants) != 1 and len(constants) < order:
        raise ValueError(f"{order} integrals need one constant or as many, not {len(constants)}")
    for step in _steps(order):
        constant = constants[step % len(constants) :][:1]
        p = pt.concat([p / pt.arange(len(p), 0, -1, device=p.device), constant])
    return p


def from_roots(roots: Tensor) -> Tensor:
    """Real if the roots come in conjugate pairs."""
    is_double = roots.dtype.char not in "fF"
    dtype = np.result_type(roots.dtype, dtypes.float64) if is_double else roots.dtype
    p = pt.ones(len(roots) + 1, implied_dtype(dtype, roots), device=roots.device)
    p[1:] = 0
    for count in range(1, len(p)):
        p[1 : count + 1] -= roots[count - 1, ...] * p[:count]
    is_real = dtype.kind == "c" and (pt.sort(roots) == pt.sort(roots.conj())).all()
    return p.real.copy() if is_real else p


def roots_of(p: Tensor) -> Tensor:
    """Real if `p` and all its roots are."""
    rest = pt.trim_zeros(p, "f")
    core = pt.astype(pt.trim_zeros(rest, "b"), inexact_dtype(p.dtype), copy=False)
    if len(core) < 2:
        return pt.zeros(max(len(rest) - 1, 0), device=p.device)
    found = -core[1:] / core[:1]
    if len(found) > 1:
        companion = pt.eye(len(found), k=-1, dtype=core.dtype, device=p.device)
        companion[0] = found
        found = eigvals(companion)
        found = found if core.dtype.kind == "c" or found.imag.any() else found.real.copy()
    return padded(found, 0, len(rest) - len(core))
