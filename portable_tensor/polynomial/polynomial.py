"""Power series with the lowest coefficient first."""

import operator
from typing import Any

from .._core import defaults_for, inexact_dtype
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor
from .._numpy.routines.curves import fill_with_powers
from .._numpy.routines.operands import as_numbers
from .polyutils import as_series

__all__ = ["polycompanion", "polyval", "polyvalfromroots", "polyvander"]


def _with_points(name: str, x: Operand, terms: Operand, tensor: bool) -> tuple[Tensor, Tensor]:
    """The terms as floats. With `tensor`, their axes come before those of `x`."""
    x, terms = as_numbers(name, x, terms)
    with defaults_for(x):
        terms = pt.astype(pt.atleast_1d(terms), inexact_dtype(terms.dtype), copy=False)
    return x, terms[..., *[None] * x.ndim] if tensor else terms


def polyval(x: Operand, c: Operand, tensor: bool = True) -> Tensor:
    """Return `c[0] + c[1] * x + c[2] * x**2 + ...`.

    Further axes of `c` hold further series. With `tensor` each is taken at all of `x`, and
    otherwise they broadcast against it.
    """
    points, c = _with_points("polyval", x, c, tensor)
    at: Any = x if type(x) in (int, float, complex) else points  # a Python number widens nothing
    total = c[-1, ...] + at * 0
    for power in reversed(range(len(c) - 1)):
        total = total * at + c[power, ...]
    return total


def polyvalfromroots(x: Operand, r: Operand, tensor: bool = True) -> Tensor:
    """Return the product of `x - root` over the first axis of `r`. For `tensor`, see `polyval`."""
    points, r = _with_points("polyvalfromroots", x, r, tensor)
    if points.ndim >= r.ndim:
        raise ValueError(f"roots of shape {r.shape} need more axes than x, of {points.shape}")
    return ((x if type(x) in (int, float, complex) else points) - r).prod(0)


def polyvander(x: Operand, deg: int) -> Tensor:
    """Return the powers 0 to `deg` of each element, along a new last axis."""
    if (deg := operator.index(deg)) < 0:
        raise ValueError(f"the degree must not be negative, not {deg}")
    x = pt.atleast_1d(*as_numbers("polyvander", x))
    table = pt.empty((deg + 1, *x.shape), inexact_dtype(x.dtype), device=x.device)
    table = pt.moveaxis(table, 0, -1)
    fill_with_powers(table, x)
    return table


def polycompanion(c: Operand) -> Tensor:
    """Return the matrix whose eigenvalues are the roots of a series."""
    (c,) = as_series([c])
    if len(c) < 2:
        raise ValueError("a companion matrix needs a degree of at least 1")
    matrix = pt.eye(len(c) - 1, k=-1, dtype=c.dtype, device=c.device)
    matrix[:, -1] -= c[:-1] / c[-1:]
    return matrix
