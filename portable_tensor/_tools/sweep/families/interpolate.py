"""Splines against the definition of B-splines, and on polynomials that they must reproduce."""

from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt
from portable_tensor.scipy import interpolate

from ..comparing import epsilon, widened
from ..kit import INEXACT, REALS, Array, DType, Menu, Trial, dtypes

_LAYOUTS = ("C", "F", "strided")


def _basis(t: Array, k: int, x: Array, nu: int) -> Array:
    """Cox's recursion, with a column for each B-spline."""
    if not k:
        return ((t[:-1] <= x[:, None]) & (x[:, None] < t[1:])) * (nu == 0)
    lengths = t[k:] - t[:-k]
    lower = _basis(t, k - 1, x, max(nu - 1, 0)) / np.where(lengths > 0, lengths, 1)
    if nu:
        return k * (lower[:, :-1] - lower[:, 1:])
    return (x[:, None] - t[: -k - 1]) * lower[:, :-1] + (t[k + 1 :] - x[:, None]) * lower[:, 1:]


def _check_bspline(trial: Trial, dtype: DType, layout: str) -> None:
    """Uneven knots, one of them double, and more columns than one work item takes."""
    real = dtypes.real_of(dtype)
    t = np.sort(trial.values((20,), real))
    t[9] = t[8]
    for k in (0, 3):
        c = trial.values((len(t) - k - 1, 11), dtype)
        x = np.r_[t[k : -k - 1], trial.rng.uniform(t[k], t[-k - 1], 150).astype(real)]
        with pt.options(default_float=real):
            spline = interpolate.BSpline(pt.asarray(t), trial.operand(c, layout), k)
        for nu in range(k + 2):
            basis = _basis(widened(t), k, widened(x), nu)
            tolerance = 32 * epsilon(dtype) * abs(basis).sum(1, keepdims=True) * abs(c).max()
            trial.expect(spline(trial.operand(x, layout), nu), basis @ widened(c), tolerance, dtype)
        trial.expect(spline(x[:0]), c[:0])


def _check_grid(method: str, degree: int, trial: Trial, dtype: DType, layout: str) -> None:
    """One axis is even, one uneven and one descending. Some points are outside."""
    axes = [np.arange(5) / 4, np.array([0, 1, 2, 4, 7, 8]) / 8, np.array([8, 5, 3, 0]) / 8]
    factors = trial.rng.uniform(0.5, 1, (3, degree + 1))

    def product(coordinates: Any) -> Any:
        first, second, third = map(np.polyval, widened(factors), coordinates)
        return first * second * third

    values = product(np.meshgrid(*axes, indexing="ij")).astype(dtype)
    x = trial.rng.uniform(-0.05, 1.05, (300, 3)).astype(dtype)
    with pt.options(default_float=dtype):
        grid = [pt.asarray(axis, dtype) for axis in axes]
        given = trial.operand(values, layout), trial.operand(x, layout)
        result = interpolate.interpn(grid, *given, method, bounds_error=False, fill_value=-1)
    expected = np.where(((x >= 0) & (x <= 1)).all(axis=1), product(widened(x).T), -1)
    trial.expect(result, expected, 32 * epsilon(dtype) * values.max(), dtype)


def _check_roots(trial: Trial, dtype: DType, direction: int) -> None:
    """Quartics with known roots: simple, double, on a breakpoint, and beyond both ends."""
    x = direction * np.arange(70)
    roots = np.sort(trial.rng.permuted(np.tile(np.arange(1, 8) / 8, (69, 1)), axis=1)[:, :4])
    roots[0, 0], roots[-1, -1], roots[5, 1], roots[8, -1], roots[9, 0] = -3, 4, roots[5, 0], 1, 0
    c = np.array([np.poly(direction * row) for row in roots], dtype).T
    with pt.options(default_float=dtype):
        pieces = interpolate.PPoly(trial.operand(c, "F"), pt.asarray(x, dtype))
    expected = direction * np.unique(roots + np.arange(69)[:, None])
    trial.expect(pieces.roots(discontinuity=False), expected, 2**12 * epsilon(dtype), dtype)
    steps = interpolate.PPoly([[1.0, -1, -2, 0]], x[:5])
    trial.expect(steps.roots(), np.array([x[1], x[3], np.nan]))


def cases(menu: Menu) -> None:
    menu.cross("BSpline", _check_bspline, INEXACT, _LAYOUTS)
    menu.cross("roots", _check_roots, REALS, (1, -1))
    for method, degree in (("linear", 1), ("cubic", 3)):
        menu.cross(f"grid-{method}", partial(_check_grid, method, degree), REALS, _LAYOUTS)
