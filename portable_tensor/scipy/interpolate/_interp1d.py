"""SciPy's older interface to interpolation along one axis."""

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_operand, as_operands, is_tracked, require
from ..._numpy.take.gather import take_slices
from ._bsplines import make_interp_spline
from ._operands import at_axis, beside, require_fit, samples

_DEGREES = {"zero": 0, "slinear": 1, "quadratic": 2, "cubic": 3}
_OTHER_KINDS = ("linear", "nearest", "nearest-up", "previous", "next")


class interp1d:
    """Interpolates the values `y`, along `axis`, between the places `x`.

    `kind` is "linear", "nearest", "nearest-up", "previous" or "next", or a spline's degree: a
    number, "zero", "slinear", "quadratic" or "cubic". Outside the places, a call raises ValueError,
    and waits to find that out. With `bounds_error=False` it gives `fill_value` there, which may be
    a pair for below and above. `fill_value="extrapolate"` extrapolates.
    """

    def __init__(
        self,
        x: Operand,
        y: Operand,
        kind: str | int = "linear",
        axis: int = -1,
        copy: bool = True,
        bounds_error: bool | None = None,
        fill_value: Any = math.nan,
        assume_sorted: bool = False,
    ) -> None:
        x, y = as_operands([x, y])
        if isinstance(kind, str) and kind not in (*_DEGREES, *_OTHER_KINDS):
            raise NotImplementedError(f"{kind} is unsupported")
        self.axis = normalize_axis_index(axis, y.ndim)
        degree = _DEGREES.get(kind) if isinstance(kind, str) else kind
        if x.ndim != 1 or len(x) != y.shape[axis] or len(x) <= (degree or 0):
            raise ValueError(
                f"x must be a vector of at least {(degree or 0) + 1} entries, as long as y is "
                f"along axis {axis}, but they have the shapes {x.shape} and {y.shape}"
            )
        y = y if y.dtype.kind in "fc" else samples(x, y)[1]
        if not assume_sorted:
            order = pt.argsort(x, stable=True)
            x, y = take_slices(x, order), take_slices(y, order, self.axis)
        elif copy:
            x, y = x.copy(), y.copy()
        self.x, self.y, self._kind, self._spline = x, y, kind, None
        if degree is not None:
            rows = pt.moveaxis(y, axis, 0)
            self._spline = make_interp_spline(x, rows, degree, check_finite=False)
        self.copy, self.bounds_error, self.fill_value = copy, bounds_error, fill_value

    @property
    def fill_value(self) -> Any:
        """What a call gives outside the places."""
        return self._fill_value

    @fill_value.setter
    def fill_value(self, value: Any) -> None:
        self._fills: list[Tensor] = []
        if isinstance(value, str) and value == "extrapolate":
            if self.bounds_error:
                raise ValueError("Cannot extrapolate and raise at the same time.")
            self.bounds_error = False
        else:
            shape = pt.moveaxis(self.y, self.axis, 0).shape[1:]
            for each in value if isinstance(value, tuple) and len(value) == 2 else (value, value):
                fill = as_operand(math.nan if each is None else each, self.y)
                self._fills.append(pt.broadcast_to(fill[0] if fill.shape == (1,) else fill, shape))
            self.bounds_error = self.bounds_error is None or self.bounds_error
        self._fill_value = value

    def _evaluate(self, at: Tensor) -> Tensor:
        x, y, kind = self.x, pt.moveaxis(self.y, self.axis, 0), self._kind
        require_fit(y.shape, x.shape)
        if self._spline is not None:
            return self._spline(at)
        if kind == "linear" and len(x) > 1:
            x = x if x.dtype.kind == "f" else samples(x, x)[0]
            cells = pt.searchsorted(x[1:-1], at, "right")
            x0, x1, y0, y1 = (take_slices(each, cells) for each in (x, x[1:], y, y[1:]))
            value = (y1 - y0) / beside(x1 - x0, y0.ndim) * beside(at - x0, y0.ndim) + y0
            if is_tracked(at, x):  # The lines below would lose the slope at a sample.
                return value
            # A sample keeps its own value, also beside an infinity or a NaN.
            value = pt.where(beside(at == x0, y0.ndim), y0, value)
            return pt.where(beside(at == x1, y0.ndim), y1, value)
        edges = (
            x[1:] if kind == "previous" else x[:-1] if kind == "next" else x[1:] / 2 + x[:-1] / 2
        )
        side: Any = "right" if kind in ("previous", "nearest-up") else "left"
        value = take_slices(y, pt.searchsorted(edges, at, side))
        if kind in ("previous", "next"):
            is_missing = at < x[0] if kind == "previous" else at > x[-1]
            value = pt.where(beside(is_missing, value.ndim), math.nan, value)
        return value

    def __call__(self, x: Operand) -> Tensor:
        """Return the values at `x`, whose axes take the place of `axis`."""
        x = as_operand(x, self.x)
        x = x if x.dtype.kind == "f" else samples(x, x)[0]
        sides = x < self.x[0], x > self.x[-1]
        if self.bounds_error:
            message = "A value in x_new is below or above the interpolation range."
            require(~pt.any(sides[0] | sides[1]), message)
        value = self._evaluate(x)
        for is_outside, fill in zip(sides, () if self.bounds_error else self._fills):
            value = pt.where(beside(is_outside, value.ndim), fill.astype(value.dtype), value)
        return at_axis(value, x.ndim, self.axis)
