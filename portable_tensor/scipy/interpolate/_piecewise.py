"""Piecewise polynomials in powers of the distance from each piece's start."""

import math
import operator
import sys
from typing import Any, Self

import numpy as np

from ..._core import current_options
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_array, dense, new_tensor, require
from ..._numpy.take.gather import take_slices
from ..._plans.interpolate.plan import plan_roots
from ._operands import at_axis, beside, extrapolation, places, require_fit, samples, spline_at


def horner(coefficients: list[Tensor], distance: Tensor) -> Tensor:
    """The highest power comes first."""
    value, distance = coefficients[0], beside(distance, coefficients[0].ndim)
    for coefficient in coefficients[1:]:
        value = value * distance + coefficient
    return value


def _derived(c: Tensor, nu: int) -> Tensor:
    """The coefficients of a derivative; for a negative `nu`, of an integral that starts at 0."""
    if nu >= len(c):
        return pt.zeros_like(c[:1])
    powers = range(len(c) - 1, max(nu, 0) - 1, -1)
    factors = [math.perm(n, nu) if nu >= 0 else math.perm(n - nu, -nu) for n in powers]
    scale = beside(pt.asarray(factors, c.real.dtype, device=c.device), c.ndim)
    if nu >= 0:
        return c[: len(powers)] * scale
    return pt.concat([c / scale, pt.zeros((-nu, *c.shape[1:]), c.dtype, device=c.device)])


def _roots_of(c: Tensor, x: Tensor, extrapolates: bool, jumps: bool) -> list[Tensor]:
    """The roots for each column of `c`, which is (order, pieces, columns). This waits for each."""
    order, pieces, width = c.shape
    require_fit((pieces,), (len(x) - 1,))
    out = new_tensor(x.device, (width, pieces * (order + 1)), x.dtype, dense=True)
    if width:
        launch = plan_roots(x.device, current_options(), x.dtype, c.shape, extrapolates, jumps)
        launch([out, dense(c, x.dtype), dense(x)])
    # Two pieces both find a root at the breakpoint between them.
    found = (row[row != math.inf] for row in out)
    return [pt.concat([row[:1], row[1:][row[1:] != row[:-1]]]) for row in found]


class PPoly:
    """The sum of `c[m, i] * (t - x[i]) ** (k - m)` over `m`, for `t` between `x[i]` and `x[i + 1]`.

    The breakpoints `x` ascend or descend. Beyond them, `extrapolate` is True to continue the end
    pieces, False for NaN, or "periodic". `axis` is where the two axes of `c` are among its others.
    """

    def __init__(self, c: Operand, x: Operand, extrapolate: Any = None, axis: int = 0) -> None:
        x, c = samples(x, c)
        if not 0 <= axis < c.ndim - 1:
            raise ValueError(f"axis={axis} must be between 0 and {c.ndim - 1}, for c of {c.shape}")
        c = pt.moveaxis(c, (axis, axis + 1), (0, 1))
        if x.ndim != 1 or len(x) < 2 or not len(c) or c.shape[1] != len(x) - 1:
            raise ValueError(
                f"x must be a vector of at least 2 breakpoints, and c must have coefficients for "
                f"each piece, but they have the shapes {x.shape} and {c.shape}"
            )
        is_monotonic = pt.all(x[1:] >= x[:-1]) | pt.all(x[1:] <= x[:-1])
        require(is_monotonic, "`x` must be strictly increasing or decreasing.")
        self._hold(c, x, extrapolate, axis)

    def _hold(self, c: Tensor, x: Tensor, extrapolate: Any, axis: int) -> None:
        self.c, self.x, self.extrapolate, self.axis = c, x, extrapolation(extrapolate), axis

    @classmethod
    def construct_fast(cls, c: Operand, x: Operand, extrapolate: Any = None, axis: int = 0) -> Self:
        """Make one without checks, and so without waiting. The two axes of `c` come first."""
        self, (x, c) = object.__new__(cls), samples(x, c)
        self._hold(c, x, extrapolate, axis)
        return self

    @classmethod
    def from_spline(cls, tck: Any, extrapolate: Any = None) -> Self:
        """Convert a `BSpline`, or its knots, coefficients and degree."""
        t, c, k = getattr(tck, "tck", tck)
        t, c = samples(t, c)
        extrapolate = getattr(tck, "extrapolate", None) if extrapolate is None else extrapolate
        rows = [
            spline_at([t], c[: len(t) - k - 1], [k], t[:-1, None], [nu]) / math.factorial(nu)
            for nu in range(k, -1, -1)
        ]
        return cls.construct_fast(pt.stack(rows), t, extrapolate, getattr(tck, "axis", 0))

    @classmethod
    def from_bernstein_basis(cls, bp: Any, extrapolate: Any = None) -> Self:
        """Convert SciPy's `BPoly`."""
        bernstein: Any = getattr(sys.modules.get("scipy.interpolate"), "BPoly", ())
        if not isinstance(bp, bernstein):
            raise TypeError(f"Only SciPy's BPoly can be converted, not {type(bp)}")
        x, c = samples(bp.x, bp.c)
        k, lengths = len(c) - 1, beside(pt.diff(x), c.ndim - 1)
        # A derivative at the start of a piece is a difference of its first coefficients.
        rows = [
            pt.diff(c[: n + 1], n, axis=0)[0] * float(math.comb(k, n)) / lengths**n
            for n in range(k, -1, -1)
        ]
        extrapolate = bp.extrapolate if extrapolate is None else extrapolate
        return cls.construct_fast(pt.stack(rows), x, extrapolate, bp.axis)

    def _direction(self) -> Tensor:
        """1 or -1, on the device so that nothing waits for it."""
        return pt.where(self.x[-1] >= self.x[0], 1, -1).astype(self.x.dtype)

    def __call__(self, x: Operand, nu: int = 0, extrapolate: Any = None) -> Tensor:
        """Return the values, or their `nu`-th derivative. The axes of `x` replace `axis`."""
        if operator.index(nu) < 0:
            raise ValueError(f"Order of derivative cannot be negative, as {nu} is")
        x, extrapolate = places(x, self.x), extrapolation(extrapolate, self.extrapolate)
        require_fit(self.c.shape[1:], (len(self.x) - 1,))
        first, last, direction = self.x[0], self.x[-1], self._direction()
        if extrapolate == "periodic":
            x = first + (x - first) % (last - first)
        ahead = x * direction
        pieces = pt.searchsorted(self.x[1:-1] * direction, ahead, "right")
        rows = [take_slices(row, pieces) for row in (_derived(self.c, nu) if nu else self.c)]
        value = horner(rows, x - take_slices(self.x, pieces))
        is_known = (
            x == x if extrapolate else (ahead >= first * direction) & (ahead <= last * direction)
        )
        return at_axis(pt.where(beside(is_known, value.ndim), value, math.nan), x.ndim, self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """Return the `nu`-th derivative, or for a negative `nu` an antiderivative."""
        if nu < 0:
            return self.antiderivative(-nu)
        return self.construct_fast(_derived(self.c, nu), self.x, self.extrapolate, self.axis)

    def antiderivative(self, nu: int = 1) -> Self:
        """Return the continuous `nu`-th antiderivative that is 0 at the first breakpoint."""
        if nu <= 0:
            return self.derivative(-nu)
        c = self.c
        for _ in range(nu):
            c = _derived(c, -1)
            c[-1, 1:] = pt.cumsum(horner(list(c), pt.diff(self.x))[:-1], axis=0)
        return self.construct_fast(c, self.x, self.extrapolate is True, self.axis)

    def _integral(self, a: Tensor, b: Tensor, extrapolates: bool) -> Tensor:
        """Each piece gives its own share, so a large piece outside the limits costs no digits."""
        starts, rows = self.x[:-1], list(_derived(self.c, -1))
        edges = self.x.copy()
        if extrapolates:
            edges[0], edges[-1] = self._direction() * -math.inf, self._direction() * math.inf
        low, high = pt.minimum(edges[:-1], edges[1:]), pt.maximum(edges[:-1], edges[1:])
        begin, end = pt.clip(a, low, high), pt.clip(b, low, high)
        shares = horner(rows, end - starts) - horner(rows, begin - starts)
        return pt.where(beside(begin == end, shares.ndim), 0, shares).sum(axis=0)

    def integrate(self, a: Operand, b: Operand, extrapolate: Any = None) -> Tensor:
        """Return the integral from `a` to `b`."""
        a, b, first, last = places(a, self.x), places(b, self.x), self.x[0], self.x[-1]
        extrapolate = extrapolation(extrapolate, self.extrapolate)
        if extrapolate == "periodic":
            (before, a), (after, b) = (pt.divmod(x - first, last - first) for x in (a, b))
            whole = self._integral(first, last, False)
            return as_array((after - before) * whole + self._integral(first + a, first + b, False))
        is_beyond = pt.minimum(a, b) < pt.minimum(first, last)
        is_beyond |= pt.maximum(a, b) > pt.maximum(first, last)
        value = self._integral(a, b, bool(extrapolate))
        return as_array(value if extrapolate else pt.where(is_beyond, math.nan, value))

    def extend(self, c: Operand, x: Operand) -> None:
        """Add pieces at either end, with one new breakpoint each."""
        x, c = samples(x, c)
        if x.ndim != 1 or c.shape[1:] != (len(x), *self.c.shape[2:]):
            raise ValueError(f"c of {c.shape} and x of {x.shape} do not fit c of {self.c.shape}")
        if not c.size:
            return
        order = max(len(c), len(self.c))
        parts = [(self.c, self.x), (c, x)]
        direction = self._direction()
        if not (x[0] - self.x[-1]) * direction >= 0:
            parts.reverse()
        c = pt.concat([pt.pad(each, {0: (order - len(each), 0)}) for each, _ in parts], axis=1)
        x = pt.concat([part[1] for part in parts])
        message = "`x` must continue `self.x` at one of its ends, in the same direction."
        require(pt.diff(x) * direction >= 0, message)
        self.c, self.x = c, x

    def solve(self, y: float = 0.0, discontinuity: bool = True, extrapolate: Any = None) -> Any:
        """Return the places where the value is `y`, in the direction of the breakpoints.

        With `discontinuity`, a jump across `y` counts too. A piece that equals `y` throughout gives
        its start and a NaN. Several polynomials give a NumPy array of objects, which are tensors.
        """
        if self.c.dtype.kind == "c":
            raise ValueError("Root finding is only for real-valued polynomials")
        c = pt.concat([self.c[:-1], self.c[-1:] - places(y, self.x)])
        c, shape = c.reshape(*c.shape[:2], math.prod(c.shape[2:])), c.shape[2:]
        extrapolates = bool(extrapolation(extrapolate, self.extrapolate))
        roots = _roots_of(c, self.x, extrapolates, bool(discontinuity))
        return np.fromiter(roots, object, len(roots)).reshape(shape) if shape else roots[0]

    def roots(self, discontinuity: bool = True, extrapolate: Any = None) -> Any:
        """Return `solve(0)`."""
        return self.solve(0, discontinuity, extrapolate)
