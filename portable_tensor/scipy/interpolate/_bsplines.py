"""Splines of one variable in the basis of B-splines."""

import math
import operator
from typing import Any, Self

from numpy.lib.array_utils import normalize_axis_index

from ... import sparse
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_operands, require
from ..._numpy.take.gather import take_slices
from ._cubic import CubicSpline, require_periodic
from ._operands import at_axis, beside, extrapolation, places, samples, solve_bands, spline_at
from ._piecewise import PPoly


def _basis_rows(t: Tensor, k: int, x: Tensor, nu: int = 0) -> tuple[Tensor, Tensor]:
    """For each of `x`, the numbers of the k + 1 B-splines that reach it, and their values."""
    size, slots = len(t) - k - 1, pt.arange(k + 1, device=t.device)
    columns = pt.searchsorted(t[k + 1 : size], x, "right")[:, None] + slots
    # No two of them have the same number modulo k + 1, so k + 1 splines tell them all apart.
    combs = pt.arange(size, device=t.device)[:, None] % (k + 1) == slots
    values = spline_at([t], combs, [k], x[:, None], [nu]).reshape(-1)
    starts = pt.arange(len(x), device=t.device)[:, None] * (k + 1)
    return columns, take_slices(values, starts + columns % (k + 1))


def _require_knots(t: Tensor, k: int) -> None:
    if k < 0 or t.ndim != 1 or len(t) < 2 * k + 2:
        raise ValueError(
            f"Need a degree that is not negative and a vector of at least 2k + 2 knots, not k={k} "
            f"and shape {t.shape}"
        )
    is_valid = pt.all(t[1:] >= t[:-1]) & pt.all(pt.isfinite(t)) & (t[k] < t[-k - 1])
    require(is_valid, "Knots must be finite and in a non-decreasing order, with t[k] < t[-k - 1].")


def _rejoined(t: Tensor, c: Tensor, k: int, span: Tensor) -> tuple[Tensor, Tensor]:
    """The two ends of a periodic spline repeat each other, so a knot new at one changes both."""
    is_early, is_late = span < k, span >= len(c) - 2 * k
    message = "A periodic spline needs at least k internal knots on one side of the new one."
    require(~(is_early & (span >= len(c) - 2 * k - 1)), message)
    period = t[-k - 1] - t[k]
    before = pt.where(is_late, t[-2 * k - 1 : -k - 1] - period, t[:k])
    after = pt.where(is_early, t[k + 1 : 2 * k + 1] + period, t[-k:])
    first = pt.where(beside(is_late, c.ndim), c[-k:], c[:k])
    last = pt.where(beside(is_early, c.ndim), c[:k], c[-k:])
    return pt.concat([before, t[k:-k], after]), pt.concat([first, c[k:-k], last])


class BSpline:
    """The sum of `c[j]` times the j-th B-spline of degree `k` on the knots `t`.

    Beyond `t[k]` and `t[-k - 1]`, `extrapolate` is True to continue the end pieces, False for NaN,
    or "periodic". `axis` is the axis of `c` that belongs to the B-splines.
    """

    def __init__(
        self, t: Operand, c: Operand, k: int, extrapolate: Any = True, axis: int = 0
    ) -> None:
        (t, c), k = samples(t, c), operator.index(k)
        axis = normalize_axis_index(axis, c.ndim)
        _require_knots(t, k)
        if c.shape[axis] < len(t) - k - 1:
            raise ValueError(
                f"Knots, coefficients and degree are inconsistent: {len(t)} knots of degree {k} "
                f"need {len(t) - k - 1} coefficients, not {c.shape[axis]}"
            )
        self._hold(t, pt.moveaxis(c, axis, 0), k, extrapolate, axis)

    def _hold(self, t: Tensor, c: Tensor, k: int, extrapolate: Any, axis: int) -> None:
        self.t, self.c, self.k, self.axis = t, c, k, axis
        self.extrapolate = extrapolation(extrapolate, False)

    @classmethod
    def construct_fast(
        cls, t: Operand, c: Operand, k: int, extrapolate: Any = True, axis: int = 0
    ) -> Self:
        """Make one without checks, and so without waiting. The B-splines' axis of `c` is first."""
        self = object.__new__(cls)
        self._hold(*samples(t, c), k, extrapolate, axis)
        return self

    @property
    def tck(self) -> tuple[Tensor, Tensor, int]:
        """The knots, the coefficients and the degree."""
        return self.t, self.c, self.k

    @classmethod
    def basis_element(cls, t: Operand, extrapolate: Any = True) -> Self:
        """Return the one B-spline of degree `len(t) - 2` on these knots."""
        t = samples(t, t)[0]
        k = len(t) - 2
        t = pt.concat([*[t[:1] - 1] * k, t, *[t[-1:] + 1] * k])
        return cls.construct_fast(t, pt.arange(len(t), device=t.device) == k, k, extrapolate)

    @classmethod
    def design_matrix(cls, x: Operand, t: Operand, k: int, extrapolate: Any = False) -> Any:
        """Return the `csr_array` whose row i has each B-spline's value at `x[i]`."""
        x, t = samples(x, t)
        if (x := pt.atleast_1d(x)).ndim != 1:
            raise ValueError(f"x must be a vector, not of shape {x.shape}")
        _require_knots(t, k)
        require(pt.isfinite(x), "x must not contain infs or nans.")
        if extrapolate == "periodic":
            x = t[k] + (x - t[k]) % (t[-k - 1] - t[k])
        elif not extrapolate:
            require((x >= t[k]) & (x <= t[-k - 1]), "x is out of bounds.")
        columns, values = _basis_rows(t, k, x)
        indptr = pt.arange(0, values.size + 1, k + 1, device=t.device)
        parts = values.reshape(-1), columns.reshape(-1), indptr
        return sparse.csr_array(parts, (len(x), len(t) - k - 1))

    @classmethod
    def from_power_basis(cls, pp: CubicSpline, bc_type: str = "not-a-knot") -> Self:
        """Convert a `CubicSpline` that was made with this `bc_type`."""
        if not isinstance(pp, CubicSpline):
            raise NotImplementedError(f"Only a CubicSpline can be converted, not {type(pp)}")
        if bc_type not in ("not-a-knot", "periodic", "natural", "clamped"):
            raise TypeError(f"Unknown boundary condition: {bc_type}")
        ends: Any = bc_type
        if bc_type in ("natural", "clamped"):
            ends = [[(1, pp(x, 1, True))] for x in (pp.x[0], pp.x[-1])]
        y = pp(pp.x, extrapolate="periodic" if bc_type == "periodic" else True)
        spline = make_interp_spline(pp.x, y, bc_type=ends, axis=pp.axis)
        return cls.construct_fast(*spline.tck, pp.extrapolate, pp.axis)

    def insert_knot(self, x: Operand, m: int = 1) -> Self:
        """Return the same spline with the knot `x` added `m` times, by Boehm's method."""
        if m <= 0:
            raise ValueError(f"`m` must be positive, not {m}")
        t, c, k, x = self.t, self._used(), self.k, places(x, self.t).reshape(1)
        require((x >= t[k]) & (x <= t[-k - 1]), "x is outside the base interval.")
        for _ in range(m):
            span = pt.searchsorted(t[k + 1 : len(c)], x, "right")
            rows, starts = pt.arange(len(c) + 1, device=t.device), t[: len(c) + 1]
            share = pt.where(rows > span + k, 0, (x - starts) / (t[k:] - starts))
            share = beside(pt.where(rows <= span, 1, share), c.ndim)
            c = share * pt.concat([c, c[-1:]]) + (1 - share) * pt.concat([c[:1], c])
            t = pt.sort(pt.concat([t, x]))
            if self.extrapolate == "periodic" and k:
                t, c = _rejoined(t, c, k, span)
        return self._like(t, c, k, self.extrapolate)

    def _used(self) -> Tensor:
        """The coefficients that count. The kernel trusts that there are enough."""
        size = len(self.t) - self.k - 1
        if not self.k < size <= len(self.c):
            raise ValueError("Knots, coefficients and degree are inconsistent.")
        return self.c[:size]

    def __call__(self, x: Operand, nu: int = 0, extrapolate: Any = None) -> Tensor:
        """Return the values, or their `nu`-th derivative. The axes of `x` replace `axis`."""
        x, extrapolate = places(x, self.t), extrapolation(extrapolate, self.extrapolate)
        first, last = self.t[self.k], self.t[-self.k - 1]
        if extrapolate == "periodic":
            x = first + (x - first) % (last - first)
        elif not extrapolate:
            x = pt.where((x >= first) & (x <= last), x, math.nan)
        values = spline_at([self.t], self._used(), [self.k], x[..., None], [operator.index(nu)])
        return at_axis(values, x.ndim, self.axis)

    def _like(self, t: Tensor, c: Tensor, k: int, extrapolate: Any) -> Self:
        # SciPy keeps as many coefficients as knots, for FITPACK's sake.
        return self.construct_fast(t, pt.pad(c, {0: (0, k + 1)}), k, extrapolate, self.axis)

    def derivative(self, nu: int = 1) -> Self:
        """Return the `nu`-th derivative, which the repeats among the knots must allow."""
        if nu < 0:
            return self.antiderivative(-nu)
        if nu > self.k:
            raise ValueError(f"Order of derivative ({nu}) must be <= order of spline ({self.k})")
        t, c = self.t, self._used()
        for k in range(self.k, self.k - nu, -1):
            lengths = t[k + 1 : -1] - t[1 : -k - 1]
            message = f"The spline has internal repeated knots and is not differentiable {nu} times"
            require(lengths > 0, message)
            t, c = t[1:-1], pt.diff(c, axis=0) * k / beside(lengths, c.ndim)
        return self._like(t, c, self.k - nu, self.extrapolate)

    def antiderivative(self, nu: int = 1) -> Self:
        """Return the `nu`-th antiderivative."""
        if nu < 0:
            return self.derivative(-nu)
        t, c = self.t, self._used()
        for order in range(self.k + 1, self.k + nu + 1):
            areas = c * beside(t[order:] - t[:-order], c.ndim)
            c = pt.cumulative_sum(areas, axis=0, include_initial=True) / order
            t = pt.concat([t[:1], t, t[-1:]])
        return self._like(t, c, self.k + nu, self.extrapolate is True)

    def integrate(self, a: Operand, b: Operand, extrapolate: Any = None) -> Tensor:
        """Return the integral from `a` to `b`. Without extrapolation, the spline is 0 outside."""
        extrapolate, k = extrapolation(extrapolate, self.extrapolate), self.k
        c, x = PPoly.from_spline(self).c, self.t[k : len(self.t) - k]
        if not extrapolate:
            a, b = (pt.clip(places(limit, x), x[0], x[-1]) for limit in (a, b))
        return PPoly.construct_fast(c[:, k : k + len(x) - 1], x).integrate(a, b, extrapolate)


def _solve_rows(columns: Tensor, values: Tensor, sides: Tensor) -> Tensor:
    """Solve the banded system whose row i has `values[i]` in `columns[i]`. This waits."""
    rows = pt.arange(len(columns), device=columns.device)[:, None]
    columns = pt.where(values == 0, rows, columns)
    lower, upper = pt.stack([(rows - columns).max(), (columns - rows).max()]).clip(0).tolist()
    # Row d of the bands has the entries d - upper below the diagonal. Each is found by its column.
    places = pt.arange(-upper, lower + 1, device=rows.device)[:, None] + rows.T
    owners = places.clip(0, len(rows) - 1)
    is_entry = (take_slices(columns, owners) == rows) & (owners == places)[..., None]
    bands = pt.where(is_entry, take_slices(values, owners), 0).sum(axis=-1)
    return solve_bands((lower, upper), bands, sides)


def _periodic_spline(x: Tensor, y: Tensor, k: int) -> tuple[Tensor, Tensor]:
    count, period, device = len(x) - 1, x[-1] - x[0], x.device
    base = x if k % 2 else pt.concat([x[:1], x[1:-1] - pt.diff(x)[:-1] / 2, x[-1:]])
    turns, within = pt.divmod(pt.arange(-k, count + k + 1, device=device), count)
    t = take_slices(base, within) + turns.astype(x.dtype) * period
    t[k + count] = x[-1]
    columns, values = _basis_rows(t, k, x[:-1])

    def folded(index: Tensor) -> Tensor:
        """Taking the unknowns in turn from both ends makes a band of the cyclic matrix."""
        index = index % count
        return pt.minimum(2 * index, 2 * (count - index) - 1)

    rows = pt.argsort(folded(pt.arange(count, device=device)))
    system = (take_slices(each, rows) for each in (folded(columns - k // 2), values, y))
    order = folded(pt.arange(count + k, device=device) - k // 2)
    return t, take_slices(_solve_rows(*system), order)


def _end_conditions(given: Any, like: Tensor) -> list[tuple[int, Tensor]]:
    if isinstance(given, str):
        if given not in ("clamped", "natural", "not-a-knot"):
            raise ValueError(f"Unknown boundary condition: {given}")
        given = {"clamped": [(1, 0)], "natural": [(2, 0)]}.get(given)
    try:
        pairs = [
            (operator.index(order), value) for order, value in ([] if given is None else given)
        ]
    except TypeError:
        raise ValueError("Derivatives in `bc_type` must be pairs of (order, value).") from None
    return [(n, pt.broadcast_to(samples(like.real, value)[1], like.shape)) for n, value in pairs]


def make_interp_spline(
    x: Operand,
    y: Operand,
    k: int = 3,
    t: Operand | None = None,
    bc_type: Any = None,
    axis: int = 0,
    check_finite: bool = True,
) -> BSpline:
    """Return the `BSpline` of degree `k` through the values `y` at the ascending places `x`.

    `bc_type` is "not-a-knot" or None, "periodic", "clamped" or "natural", or a pair with a list of
    `(order, value)` derivatives for each end. `t` gives the knots.
    """
    (x, y), k = samples(*as_operands((x, y), t)), operator.index(k)
    axis = normalize_axis_index(axis, y.ndim)
    y = pt.moveaxis(y, axis, 0)
    if x.ndim != 1 or len(x) != len(y) or not len(x) or k < 0:
        raise ValueError(f"Shapes of x {x.shape} and y {y.shape} are incompatible, or k={k} < 0")
    is_valid = pt.all(x[1:] > x[:-1]) & pt.all(pt.isfinite(x))
    is_valid = is_valid & pt.all(pt.isfinite(y)) if check_finite else is_valid
    message = "Expect x to be strictly increasing, without duplicates, and x and y to be finite."
    require(is_valid, message)
    is_periodic = isinstance(bc_type, str) and bc_type == "periodic"
    if is_periodic:
        require_periodic(y)
        if t is not None:
            raise NotImplementedError("A periodic spline makes its own knots, so t must be None")
        bc_type = None
    ends = (bc_type, bc_type) if bc_type is None or isinstance(bc_type, str) else bc_type
    if not hasattr(ends, "__len__") or len(ends) != 2:
        raise ValueError(f"Unknown boundary condition: {bc_type}")
    left, right = (_end_conditions(end, y[0]) for end in ends)
    if (k < 2 and (left or right) and t is None) or (k == 0 and t is not None):
        raise ValueError(f"Too much info for k={k}: t and bc_type can only be None.")
    extrapolate = "periodic" if is_periodic else True
    if k < 2 and t is None:
        t = pt.concat([x[:k], x, x[-1:]])
        return BSpline.construct_fast(t, y.copy(), k, extrapolate, axis)
    if is_periodic:
        return BSpline.construct_fast(*_periodic_spline(x, y, k), k, extrapolate, axis)
    if t is None:
        inner = x[1:-1]
        if not (left or right):
            inner = (x if k % 2 else (x[1:] + x[:-1]) / 2)[(k + 1) // 2 : -((k + 1) // 2)]
        t = pt.concat([*[x[:1]] * (k + 1), inner, *[x[-1:]] * (k + 1)])
    else:
        _require_knots(t := places(t, x), k)
        require((x[0] >= t[k]) & (x[-1] <= t[-k - 1]), "x is out of the knots' bounds.")
    if len(t) - k - 1 - len(x) != len(left) + len(right):
        raise ValueError(
            "The number of derivatives at boundaries does not match: expected "
            f"{len(t) - k - 1 - len(x)}, got {len(left)}+{len(right)}"
        )
    if not all(0 <= nu <= k for nu, _ in left + right):
        raise ValueError(f"Bad boundary conditions: the orders must be from 0 to {k}.")
    equations = [
        *((*_basis_rows(t, k, x[:1], nu), value[None]) for nu, value in left),
        (*_basis_rows(t, k, x), y),
        *((*_basis_rows(t, k, x[-1:], nu), value[None]) for nu, value in right),
    ]
    c = _solve_rows(*map(pt.concat, zip(*equations)))
    return BSpline.construct_fast(t, c, k, axis=axis)
