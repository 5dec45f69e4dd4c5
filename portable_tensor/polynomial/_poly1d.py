"""NumPy's top-level polynomials: vectors with the highest term first, or `poly1d` objects."""

from __future__ import annotations

import functools
import math
import operator
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.exceptions import RankWarning

from .._core import defaults_for
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, require_untracked
from .._numpy.routines.operands import as_numbers
from ..linalg import eigvals, eigvalsh, inv, lstsq, vector_norm
from . import _coefficients as terms

__all__ = ["poly", "poly1d", "polyadd", "polyder", "polydiv", "polyfit", "polyint", "polymul"]
__all__ += ["polysub", "polyval", "roots"]


def tensors_of(operation: str, *values: Any) -> list[Tensor]:
    """As tensors on one device. A polynomial stands for its coefficients."""
    plain = [x.coeffs if isinstance(x, poly1d | np.poly1d) else x for x in values]
    return as_numbers(operation, *plain)


def vectors_of(operation: str, *values: Any) -> list[Tensor]:
    return [terms.as_vector(x) for x in tensors_of(operation, *values)]


def _like(result: Tensor, *operands: Any) -> Any:
    return poly1d(result) if any(isinstance(x, poly1d | np.poly1d) for x in operands) else result


def polyadd(a1: Any, a2: Any) -> Any:
    """Return the sum of two polynomials: a `poly1d` if either is one."""
    return _like(terms.termwise(operator.add, *vectors_of("polyadd", a1, a2)), a1, a2)


def polysub(a1: Any, a2: Any) -> Any:
    """Return the difference of two polynomials: a `poly1d` if either is one."""
    return _like(terms.termwise(operator.sub, *vectors_of("polysub", a1, a2)), a1, a2)


def polymul(a1: Any, a2: Any) -> Any:
    """Return the product of two polynomials, without leading zeros. The call waits for those."""
    return _like(terms.product(*vectors_of("polymul", a1, a2)), a1, a2)


def _is_number(x: Any) -> bool:
    return not isinstance(x, poly1d) and np.ndim(x) == 0


def _product(a: Any, b: Any) -> poly1d:
    if _is_number(a) or _is_number(b):
        return poly1d(getattr(a, "coeffs", a) * getattr(b, "coeffs", b))
    return polymul(a, b)


def _quotient(a: Any, b: Any) -> Any:
    if _is_number(a) or _is_number(b):
        return poly1d(getattr(a, "coeffs", a) / getattr(b, "coeffs", b))
    return tuple(map(poly1d, terms.divided(*vectors_of("poly1d", poly1d(a), poly1d(b)))))


def _both_ways(function: Callable[..., Any], termwise: Callable[..., Any]) -> tuple[Any, Any]:
    def reflected(self: poly1d, other: Any) -> Any:
        # As in NumPy, an array on the left sees only a vector of coefficients.
        is_array = isinstance(other, Tensor | np.ndarray) and other.ndim
        return termwise(other, self.coeffs) if is_array else function(other, self)

    return function, reflected


class poly1d:
    """A polynomial, from its coefficients with the highest first, or with `r` from its roots.

    It can be called, added, multiplied and divided, and `p[k]` is the coefficient of power `k`.
    Making one waits to learn its order, since leading zeros are dropped.
    """

    __array_ufunc__ = None  # so that NumPy's operators leave it to ours

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        (given,) = vectors_of("poly1d", c_or_r)
        is_copy = isinstance(c_or_r, poly1d | np.poly1d)
        self.variable: str = variable or (c_or_r.variable if is_copy else "x")
        self.coeffs = terms.trimmed(terms.from_roots(given) if r else given)

    @property
    def order(self) -> int:
        """The highest power."""
        return len(self.coeffs) - 1

    @property
    def roots(self) -> Tensor:
        """The values at which the polynomial is zero: see `pt.roots`."""
        return terms.roots_of(self.coeffs)

    c = coef = coefficients = property(operator.attrgetter("coeffs"))
    o, r = order, roots

    def __call__(self, x: Any) -> Any:
        if not isinstance(x, poly1d):
            return terms.value_at(*tensors_of("poly1d", self, x))
        return functools.reduce(lambda total, term: total * x + term, self.coeffs, 0)

    def deriv(self, m: int = 1) -> poly1d:
        """Return the derivative of order `m`."""
        return poly1d(terms.derivative(self.coeffs, m))

    def integ(self, m: int = 1, k: Any = 0) -> poly1d:
        """Return the integral of order `m`, with one constant `k`, or one for each step."""
        return poly1d(terms.integral(self.coeffs, vectors_of("integ", self, k)[1], m))

    def get(self) -> np.poly1d:
        """Return a copy on the host."""
        return np.poly1d(self.coeffs.numpy(), variable=self.variable)

    def set(self, polynomial: np.poly1d) -> None:
        """Take the coefficients and the variable of a polynomial on the host."""
        self.coeffs, self.variable = vectors_of("set", self, polynomial)[1], polynomial.variable

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.coeffs.__array__(dtype, copy)

    def __len__(self) -> int:
        return self.order

    def __iter__(self) -> Iterator[Tensor]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> Any:
        return self.coeffs[-1 - power] if 0 <= power <= self.order else self.coeffs.dtype.type(0)

    def __setitem__(self, power: int, value: Any) -> None:
        if power < 0:
            raise ValueError(f"a polynomial has no negative power such as {power}")
        self.coeffs = terms.padded(self.coeffs, max(power - self.order, 0))
        self.coeffs[-1 - power] = value

    __add__, __radd__ = _both_ways(polyadd, operator.add)
    __sub__, __rsub__ = _both_ways(polysub, operator.sub)
    __mul__, __rmul__ = _both_ways(_product, operator.mul)
    __truediv__, __rtruediv__ = _both_ways(_quotient, operator.truediv)

    def __neg__(self) -> poly1d:
        return poly1d(-self.coeffs)

    def __pos__(self) -> poly1d:
        return self

    def __pow__(self, exponent: int) -> poly1d:
        if np.ndim(exponent) or exponent < 0 or exponent % 1:
            raise ValueError(f"a polynomial's exponent must be a natural number, not {exponent}")
        one = tensors_of("poly1d", self, [1])[1]
        return poly1d(functools.reduce(pt.convolve, [self.coeffs] * operator.index(exponent), one))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, poly1d):
            return NotImplemented
        return pt.array_equal(self.coeffs, other.coeffs)

    def __repr__(self) -> str:
        return repr(self.get())

    def __str__(self) -> str:
        return str(self.get())


def polydiv(u: Any, v: Any) -> tuple[Any, Any]:
    """Return the quotient and the remainder of two polynomials. The call waits for their orders."""
    quotient, remainder = terms.divided(*vectors_of("polydiv", u, v))
    return _like(quotient, u, v), _like(remainder, u, v)


def polyder(p: Any, m: int = 1) -> Any:
    """Return a polynomial's derivative of order `m`."""
    return _like(terms.derivative(vectors_of("polyder", p)[0], m), p)


def polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    """Return a polynomial's integral of order `m`, with one constant `k`, or one for each step."""
    coefficients, constants = vectors_of("polyint", p, 0.0 if k is None else k)
    return _like(terms.integral(coefficients, constants, m), p)


def polyval(p: Any, x: Any) -> Any:
    """Return a polynomial's value at each of `x`; or, if that is a `poly1d`, their composition."""
    coefficients, points = tensors_of("polyval", p, x)
    if not coefficients.ndim:
        raise TypeError("polyval needs a sequence of coefficients, not shape ()")
    return poly1d(p)(x) if isinstance(x, poly1d) else terms.value_at(coefficients, points)


def poly(seq_of_zeros: Operand) -> Any:
    """Return the polynomial with these roots and a first coefficient of 1.

    A square matrix gives its characteristic polynomial. Unless it is Hermitian, that uses
    `linalg.eigvals`, which computes on the host.
    """
    (x,) = as_numbers("poly", seq_of_zeros)
    if x.ndim == 2 and x.size and x.shape[0] == x.shape[1]:
        require_untracked("has no gradient rule for a matrix", x)  # `eigvalsh` reads only half.
        x = eigvalsh(x) if pt.array_equal(x, x.T.conj()) else eigvals(x)
    elif x.ndim > 1:
        raise ValueError(f"poly needs a vector or a square matrix, not shape {x.shape}")
    return terms.from_roots(terms.as_vector(x)) if x.size else 1.0


def roots(p: Any) -> Tensor:
    """Return a polynomial's roots, in no order. They are real if it is and they all are.

    Beyond the first degree this uses `linalg.eigvals`, which computes on the host.
    """
    if not isinstance(p, poly1d) and not pt.ndim(p):
        raise TypeError("roots needs a sequence of coefficients, not shape ()")
    return terms.roots_of(*vectors_of("roots", p))


def polyfit(
    x: Operand,
    y: Operand,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: Operand | None = None,
    cov: bool | str = False,
) -> Any:
    """Return the polynomial of degree `deg` with the least sum of `(w * (p(x) - y)) ** 2`.

    Each column of `y` gets a column of coefficients. With `full`, a tuple adds the other results
    of `linalg.lstsq` and `rcond`; otherwise too low a rank gives a RankWarning. With `cov`, it adds
    the coefficients' covariance, which is scaled by the residuals unless `cov="unscaled"`.

    `rcond` defaults as in `lstsq`. NumPy's default for float32 can drop real terms.
    """
    x, y, *weights = as_numbers("polyfit", x, y, *[w][: w is not None])
    shapes = [each.shape for each in (x, y, *weights)]
    if (count := int(deg) + 1) < 1:
        raise ValueError(f"the degree must not be negative, not {deg}")
    fits = y.ndim < 3 and all(shape == y.shape[:1] for shape in (x.shape, *shapes[2:]))
    if x.ndim != 1 or not x.size or not fits:
        raise TypeError(
            f"polyfit needs a row of y, and any weight, for each x, not shapes {shapes}"
        )
    if cov and cov != "unscaled" and not full and len(x) <= count:
        raise ValueError(f"scaling the covariance needs more than {count} points, not {len(x)}")
    with defaults_for(x, y, *weights):
        x, y = x + 0.0, y + 0.0
    design = pt.vander(x, count)
    for each in weights:
        design, y = design * each[:, None], y * each[:, *[None] * (y.ndim - 1)]
    scale = vector_norm(design, axis=0)
    design = design / scale
    solution, residuals, rank, values = lstsq(design, y, rcond)
    fitted = (solution.T / scale).T
    if full:
        return fitted, residuals, rank, values, len(x) * math.ulp(1) if rcond is None else rcond
    if rank != count:
        warnings.warn(f"polyfit found rank {rank} for {count} coefficients", RankWarning, 2)
    if not cov:
        return fitted
    covariance = (inv(design.T @ design) / (scale[:, None] * scale))[..., *[None] * (y.ndim - 1)]
    return fitted, covariance if cov == "unscaled" else covariance * residuals / (len(x) - count)
