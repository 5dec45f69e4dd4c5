"""Interpolation on rectilinear grids."""

import inspect
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_operand, as_operands, require
from ..._numpy.take.gather import take_slices
from ._bsplines import make_interp_spline
from ._cubic import hermite_pieces, monotone_slopes
from ._operands import beside, places, require_fit, samples, spline_at
from ._piecewise import horner

_SPLINES = {"slinear": 1, "cubic": 3, "quintic": 5}
_SPLINES |= {f"{name}_legacy": k for name, k in _SPLINES.items()}  # the same splines
_DEGREES = {"nearest": 0, "linear": 0, "pchip": 3} | _SPLINES
# The keywords of SciPy's default solver, `gcrotmk`.
_SOLVER_ARGS = "x0 rtol atol maxiter M callback m k CU discard_C truncate"


def _whole(values: Any) -> Any:
    """SciPy only indexes its values, so they may be of any class that has `ndim` and does that."""
    is_indexed = getattr(values, "ndim", 0) and hasattr(values, "__getitem__")
    return values[:] if is_indexed and not isinstance(values, Tensor) else values


def _check_solver(solver: Any, keywords: dict[str, Any]) -> None:
    """Raise `TypeError` where SciPy could not call the solver."""
    if solver is not None:
        inspect.signature(solver).bind("matrix", "values", **keywords)
    elif unknown := keywords.keys() - set(_SOLVER_ARGS.split()):
        raise TypeError(f"the default solver does not take the keywords {sorted(unknown)}")


class RegularGridInterpolator:
    """Interpolates `values` on the grid whose axes have the ascending or descending `points`.

    `method` is "linear", "nearest", "slinear", "cubic", "quintic" or "pchip". Further axes of
    `values` end the results' shape. With `bounds_error`, each call waits to check that its points
    are inside. Otherwise those outside get `fill_value`, or are extrapolated if that is None.
    Splines are solved directly, so `solver` and `solver_args` change nothing.
    """

    def __init__(
        self,
        points: Sequence[Operand],
        values: Operand,
        method: str = "linear",
        bounds_error: bool = True,
        fill_value: Any = math.nan,
        *,
        solver: Any = None,
        solver_args: Any = None,
    ) -> None:
        values, *axes = as_operands([_whole(values), *points])
        grid = [samples(axis, values[..., :0] if values.ndim else values)[0] for axis in axes]
        shapes = [axis.shape for axis in grid]
        if not grid or shapes != [(n,) for n in values.shape[: len(grid)]] or (0,) in shapes:
            raise ValueError(
                f"points must be 1-dimensional and match the first axes of the values, but there "
                f"are points of the shapes {shapes} and values of the shape {values.shape}"
            )
        if method not in _SPLINES and (solver is not None or solver_args):
            raise ValueError(f"method={method!r} does not accept the 'solver' argument")
        _check_solver(solver, solver_args or {})
        orders = [pt.all(steps * sign > 0) for steps in map(pt.diff, grid) for sign in (1, -1)]
        for axis, (ascends, descends) in enumerate(pt.stack(orders).reshape(-1, 2).tolist()):
            if not (ascends or descends):
                raise ValueError(
                    f"The points in dimension {axis} must be strictly ascending or descending"
                )
            if not ascends:
                grid[axis], values = grid[axis][::-1], pt.flip(values, axis)
        self.grid = tuple(grid)
        self.values = values if values.dtype.kind in "fc" else samples(grid[0], values)[1]
        if fill_value is not None:
            kind = as_operand(fill_value, values).dtype
            if not np.can_cast(kind, self.values.dtype, "same_kind"):
                raise ValueError(
                    f"fill_value must be None or of a type like the values, not {kind}"
                )
        self.method, self.bounds_error, self.fill_value = method, bounds_error, fill_value
        self._check(method)
        self._spline = self._fit(method) if method in _SPLINES else None

    def _check(self, method: str) -> None:
        if method not in _DEGREES:
            raise ValueError(f"Method '{method}' is not defined")
        require_fit(self.values.shape, tuple(map(len, self.grid)))
        if min(map(len, self.grid)) <= _DEGREES[method]:
            raise ValueError(
                f"method {method} requires at least {_DEGREES[method] + 1} points per dimension, "
                f"not {[len(axis) for axis in self.grid]}"
            )
        if method == "pchip" and self.values.dtype.kind == "c":
            raise ValueError("method pchip only works with real values")

    def _fit(self, method: str) -> tuple[list[Tensor], Tensor, list[int]]:
        """Knots, coefficients and degrees. A tensor product is fitted one axis at a time."""
        if _DEGREES[method] < 2:
            degrees = [min(len(axis) - 1, 1) for axis in self.grid]
            knots = [pt.concat([x[:k], x, x[-1:]]) for x, k in zip(self.grid, degrees)]
            return knots, self.values, degrees
        # One NaN would spread to every coefficient.
        require(pt.isfinite(self.values), f"{method} needs finite values")
        knots, c, k = [], self.values, _DEGREES[method]
        for axis, x in enumerate(self.grid):
            spline = make_interp_spline(x, c, k, axis=axis, check_finite=False)
            knots.append(spline.t)
            c = pt.moveaxis(spline.c, 0, axis)
        return knots, pt.ascontiguousarray(c), [k] * len(knots)

    def _cells(self, axis: int, x: Tensor) -> Tensor:
        return pt.searchsorted(self.grid[axis][1:-1], x, "right")

    def _nearest(self, points: Tensor) -> Tensor:
        index: Any = 0
        for axis, (line, x) in enumerate(zip(self.grid, points.T)):
            cells = self._cells(axis, x)
            if len(line) > 1:
                low, high = take_slices(line, cells), take_slices(line[1:], cells)
                cells += (x - low) / (high - low) > 0.5
            index = index * len(line) + cells
        shape = self.values.shape
        rows = self.values.reshape(math.prod(shape[: len(self.grid)]), *shape[len(self.grid) :])
        return take_slices(rows, index)

    def _monotone(self, points: Tensor) -> Tensor:
        """Each axis in turn, from the last. A cell's cubic needs only four samples."""
        rank, count = len(self.grid), len(points)
        cells = [self._cells(axis, x) for axis, x in enumerate(points.T)]
        starts = [(cell - 1).clip(0, len(line) - 4) for cell, line in zip(cells, self.grid)]
        four = pt.arange(4, device=points.device)
        windows = [beside(four, rank + 1 - axis) + start for axis, start in enumerate(starts)]
        values = samples(points, self.values[tuple(windows)])[1]
        for axis in reversed(range(rank)):
            values = pt.moveaxis(values, axis, 0)
            spread = (4, *[1] * axis, count, *[1] * (self.values.ndim - rank))
            x = take_slices(self.grid[axis], windows[axis]).reshape(spread)
            steps = pt.diff(x, axis=0)
            chords = pt.diff(values, axis=0) / steps
            c = hermite_pieces(values, steps, chords, monotone_slopes(steps, chords))
            own = (cells[axis] - starts[axis]).reshape(spread[1:])
            pieces = horner(c, points[:, axis].reshape(spread[1:]) - x[:-1])
            values = pt.where(own == 0, pieces[0], pt.where(own == 1, pieces[1], pieces[2]))
        return values

    def __call__(self, xi: Any, method: str | None = None, *, nu: Any = None) -> Tensor:
        """Return the values at `xi`: points along a last axis, or a tuple of their coordinates.

        For the splines, `nu` gives the order of a derivative along each axis.
        """
        method, rank = self.method if method is None else method, len(self.grid)
        self._check(method)
        if nu is not None and (method not in _SPLINES or np.shape(nu) != (rank,)):
            raise ValueError(f"Derivatives need a spline's method and {rank} orders, not {nu}")
        if isinstance(xi, tuple) and len(xi) > 1:
            xi = pt.stack(pt.broadcast_arrays(*(places(x, self.grid[0]) for x in xi)), axis=-1)
        else:
            xi = places(xi[0] if isinstance(xi, tuple) and xi else xi, self.grid[0])
            xi = xi.reshape(-1, rank) if xi.ndim < 2 and not xi.size % rank else xi
        if xi.shape[-1:] != (rank,):
            raise ValueError(f"xi of shape {xi.shape} must have points of dimension {rank}")
        points = xi.reshape(-1, rank)
        is_inside: Any = True
        is_number: Any = True
        for line, x in zip(self.grid, points.T):
            is_inside = is_inside & (x >= line[0]) & (x <= line[-1])
            is_number = is_number & (x == x)
        if self.bounds_error:
            require(is_inside, "One of the requested xi is out of bounds")
        if method in ("nearest", "pchip"):
            result = self._nearest(points) if method == "nearest" else self._monotone(points)
        else:
            knots, c, degrees = (method == self.method and self._spline) or self._fit(method)
            result = spline_at(
                knots, c, degrees, points, [0] * rank if nu is None else [*map(int, nu)]
            )
        if not self.bounds_error:
            if self.fill_value is not None:
                fill = pt.asarray(self.fill_value, result.dtype, device=result.device)
                result = pt.where(beside(is_inside, result.ndim), result, fill)
            result = pt.where(beside(is_number, result.ndim), result, math.nan)
        return result.reshape(*xi.shape[:-1], *result.shape[1:])


def interpn(
    points: Sequence[Operand],
    values: Operand,
    xi: Any,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Any = math.nan,
) -> Tensor:
    """Return `RegularGridInterpolator(points, values, ...)(xi)`.

    The method "splinef2d" is "cubic", for one number at each point of a grid with two axes.
    """
    coordinates = xi if isinstance(xi, tuple) else [xi]
    values, *points = as_operands([_whole(values), *points, *coordinates])[: 1 + len(points)]
    if method == "splinef2d":
        if values.ndim != 2 or len(points) != 2 or (fill_value is None and not bounds_error):
            raise ValueError("splinef2d takes only 2-dimensional data, and does not extrapolate")
        method = "cubic"
    return RegularGridInterpolator(points, values, method, bounds_error, fill_value)(xi)
