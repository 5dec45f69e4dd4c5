"""Cubic interpolants, which differ only in how they choose the slopes at the samples."""

from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_operands, require
from ._operands import beside, samples, solve_bands
from ._piecewise import PPoly

__all__ = ["Akima1DInterpolator", "CubicHermiteSpline", "CubicSpline", "PchipInterpolator"]

_NAMED_ENDS = {"clamped": 1, "natural": 2}  # the order of the derivative that is 0


class _Samples:
    """Checked samples along a first axis, with the lengths and the slopes of their chords."""

    def __init__(self, x: Operand, y: Operand, axis: int) -> None:
        x, y = samples(x, y)
        self.axis = normalize_axis_index(axis, y.ndim)
        if x.ndim != 1 or len(x) < 2 or len(x) != y.shape[axis]:
            raise ValueError(
                f"`x` must be 1-dimensional, with at least 2 elements and as many as `y` has along "
                f"axis {axis}, but they have the shapes {x.shape} and {y.shape}"
            )
        self.x, self.y = x.copy(), pt.moveaxis(y, axis, 0)
        self.steps = beside(pt.diff(x), y.ndim)
        is_valid = pt.all(pt.isfinite(x)) & pt.all(pt.isfinite(y)) & pt.all(self.steps > 0)
        message = "`x` must be strictly increasing, and with `y` must contain only finite values."
        require(is_valid, message)
        self.chords = pt.diff(self.y, axis=0) / self.steps

    def require_real(self, name: str) -> None:
        if self.y.dtype.kind == "c":
            raise ValueError(f"`{name}` only works with real values for `y`, not {self.y.dtype}")


def hermite_pieces(y: Tensor, steps: Tensor, chords: Tensor, slopes: Tensor) -> list[Tensor]:
    """The coefficients of the cubics, with the highest power first."""
    bend = (slopes[:-1] + slopes[1:] - 2 * chords) / steps
    return [bend / steps, (chords - slopes[:-1]) / steps - bend, slopes[:-1], y[:-1]]


class CubicHermiteSpline(PPoly):
    """The piecewise cubic with the values `y` and the slopes `dydx` at the ascending places `x`."""

    def __init__(
        self, x: Operand, y: Operand, dydx: Operand, axis: int = 0, extrapolate: Any = None
    ) -> None:
        x, y, dydx = as_operands([x, y, dydx])
        known = _Samples(x, y, axis)
        if dydx.shape != y.shape:
            raise ValueError(f"`dydx` must have the shape {y.shape} of `y`, not {dydx.shape}")
        require(pt.isfinite(dydx), "`dydx` must contain only finite values.")
        self._join(known, pt.moveaxis(samples(known.x, dydx)[1], axis, 0), extrapolate)

    def _join(self, known: _Samples, slopes: Tensor, extrapolate: Any) -> None:
        c = pt.stack(hermite_pieces(known.y, known.steps, known.chords, slopes))
        self._hold(c, known.x, extrapolate, known.axis)


def _monotone_end(h: Tensor, m: Tensor) -> Tensor:
    """The slope of the parabola through the first three samples, limited as Moler does."""
    slope = ((2 * h[0] + h[1]) * m[0] - h[0] * m[1]) / (h[0] + h[1])
    overshoots = (pt.sign(m[0]) != pt.sign(m[1])) & (abs(slope) > 3 * abs(m[0]))
    return pt.where(pt.sign(slope) != pt.sign(m[0]), 0, pt.where(overshoots, 3 * m[0], slope))[None]


def monotone_slopes(h: Tensor, m: Tensor) -> Tensor:
    """Fritsch and Butland's harmonic means of the slopes `m` of chords with the lengths `h`."""
    if len(m) == 1:
        return pt.concat([m, m])
    early, late = 2 * h[1:] + h[:-1], h[1:] + 2 * h[:-1]
    harmonic = (early + late) / (early / m[:-1] + late / m[1:])
    inner = pt.where(pt.sign(m[:-1]) * pt.sign(m[1:]) > 0, harmonic, 0)
    return pt.concat([_monotone_end(h, m), inner, _monotone_end(h[::-1], m[::-1])])


class PchipInterpolator(CubicHermiteSpline):
    """The piecewise cubic through real samples that is monotonic wherever they are."""

    def __init__(self, x: Operand, y: Operand, axis: int = 0, extrapolate: Any = None) -> None:
        known = _Samples(x, y, axis)
        known.require_real("PchipInterpolator")
        self._join(known, monotone_slopes(known.steps, known.chords), extrapolate)


class Akima1DInterpolator(CubicHermiteSpline):
    """Akima's piecewise cubic through real samples, or with "makima" one that overshoots less.

    Beyond the samples it is NaN, unless `extrapolate` is True.
    """

    def __init__(
        self,
        x: Operand,
        y: Operand,
        axis: int = 0,
        *,
        method: str = "akima",
        extrapolate: bool | None = None,
    ) -> None:
        if method not in ("akima", "makima"):
            raise NotImplementedError(f"`method`={method} is unsupported.")
        known = _Samples(x, y, axis)
        known.require_real("Akima1DInterpolator")
        m = known.chords
        if len(m) == 1 or not m.size:
            self._join(known, pt.concat([m, m[:1]]), extrapolate or False)
            return
        for _ in range(2):
            m = pt.concat([2 * m[:1] - m[1:2], m, 2 * m[-1:] - m[-2:-1]])
        changes = abs(m[1:] - m[:-1])
        if method == "makima":
            changes += 0.5 * abs(m[1:] + m[:-1])
        total = changes[2:] + changes[:-2]
        weighted = m[1:-2] + changes[:-2] / total * (m[2:-1] - m[1:-2])
        slopes = pt.where(total > 1e-9 * total.max(), weighted, 0.5 * (m[3:] + m[:-3]))
        self._join(known, slopes, extrapolate or False)

    def extend(self, c: Operand, x: Operand, right: bool = True) -> None:
        """Raise NotImplementedError, as SciPy does."""
        raise NotImplementedError("Extending a 1-D Akima interpolator is not yet implemented")


def _end_row(h: Tensor, m: Tensor, condition: Any, sign: int) -> tuple[Any, Any, Tensor]:
    """One equation: the factors of the end's slope and of its neighbour's, and the right side."""
    if isinstance(condition, str) and condition == "not-a-knot":
        if len(h) == 1:
            return 1, 0, m[0]
        both = h[0] + h[1]
        return h[1], both, ((h[0] + 2 * both) * h[1] * m[0] + h[0] ** 2 * m[1]) / both
    if isinstance(condition, str):
        if condition not in _NAMED_ENDS:
            raise ValueError(f"bc_type={condition} is not allowed at one end.")
        condition = _NAMED_ENDS[condition], pt.zeros_like(m[0])
    try:
        order, given = condition
    except (TypeError, ValueError):
        raise ValueError("A derivative must be given in the form (order, value).") from None
    value = samples(h, given)[1]
    if order not in (1, 2) or value.shape != m.shape[1:]:
        raise ValueError(
            f"A derivative must have the order 1 or 2 and the shape {m.shape[1:]}, not {order} and "
            f"{value.shape}"
        )
    return (1, 0, value) if order == 1 else (2, 1, 3 * m[0] - 0.5 * sign * h[0] * value)


def _smooth_slopes(h: Tensor, m: Tensor, first: tuple[Any, ...], last: tuple[Any, ...]) -> Tensor:
    """The slopes that make the second derivative continuous, given the equations of both ends."""
    steps = h.reshape(-1)
    bands = pt.zeros((3, len(h) + 1), h.dtype, device=h.device)
    bands[0, 2:] = steps[:-1]
    bands[1, 1:-1] = 2 * (steps[:-1] + steps[1:])
    bands[2, :-2] = steps[1:]
    for place, factor in zip([(1, 0), (0, 1), (1, -1), (2, -2)], (*first[:2], *last[:2])):
        bands[place] = factor.reshape(()) if isinstance(factor, Tensor) else factor
    inner = 3 * (h[1:] * m[:-1] + h[:-1] * m[1:])
    return solve_bands((1, 1), bands, pt.concat([first[2][None], inner, last[2][None]]))


def _periodic_slopes(h: Tensor, m: Tensor) -> Tensor:
    """A clamped spline, plus the multiple of a flat one with slopes of 1 that smooths the seam."""
    zero, flat = pt.zeros_like(m[0]), pt.zeros_like(h)
    clamped = _smooth_slopes(h, m, (1, 0, zero), (1, 0, zero))
    unit = _smooth_slopes(h, flat, (1, 0, flat[0] + 1), (1, 0, flat[0] + 1))
    jump = 3 * (h[0] * m[-1] + h[-1] * m[0]) - (h[0] * clamped[-2] + h[-1] * clamped[1])
    return clamped + unit * jump / (2 * (h[0] + h[-1]) + h[0] * unit[-2] + h[-1] * unit[1])


def require_periodic(y: Tensor) -> None:
    message = "The first and last `y` must be identical for a periodic spline."
    require(pt.isclose(y[0], y[-1], rtol=1e-15, atol=1e-15), message)


class CubicSpline(CubicHermiteSpline):
    """The piecewise cubic through the samples whose second derivative is continuous.

    `bc_type` is "not-a-knot", "periodic", "clamped" or "natural", or a pair with one condition for
    each end. There, `(order, value)` sets the first or the second derivative.
    """

    def __init__(
        self,
        x: Operand,
        y: Operand,
        axis: int = 0,
        bc_type: Any = "not-a-knot",
        extrapolate: Any = None,
    ) -> None:
        known = _Samples(x, y, axis)
        h, m = known.steps, known.chords
        ends = (bc_type, bc_type) if isinstance(bc_type, str) else tuple(bc_type)
        names = [end if isinstance(end, str) else "" for end in ends]
        if len(ends) != 2:
            raise ValueError(f"`bc_type` must have a condition for each end, not {len(ends)}")
        if isinstance(bc_type, str) and bc_type == "periodic":
            require_periodic(known.y)
            slopes = _periodic_slopes(h, m)
            extrapolate = "periodic" if extrapolate is None else extrapolate
        elif len(h) == 2 and names == ["not-a-knot"] * 2:  # both ends ask for the one parabola
            slopes = _smooth_slopes(h, m, (1, 1, 2 * m[0]), (1, 1, 2 * m[1]))
        else:
            first, last = _end_row(h, m, ends[0], 1), _end_row(h[::-1], m[::-1], ends[1], -1)
            slopes = _smooth_slopes(h, m, first, last)
        self._join(known, slopes, extrapolate)
