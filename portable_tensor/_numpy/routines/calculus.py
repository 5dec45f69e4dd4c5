"""Differences, derivatives, integrals and phases of sampled functions."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..._core import dtypes, implied_dtype, result_dtype
from .. import families as pt
from ..base import Tensor, as_operand, as_operands, check_output, delivered
from ..base.apply import Operand, apply
from .operands import along, as_numbers

__all__ = ["diff", "ediff1d", "gradient", "trapezoid", "unwrap"]


def diff(
    x: Operand,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Operand | None = None,
    append: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return each element less the one before it on `axis`, `n` times over.

    `prepend` and `append` are joined to `x` first; a scalar fills one slice. Bools give whether
    neighbours differ.
    """
    x, n = as_operand(x, prepend, append, out), operator.index(n)
    if n < 0:
        raise ValueError(f"the order of a difference must not be negative, not {n}")
    if not x.ndim:
        raise ValueError("diff needs at least one dimension")
    axis = normalize_axis_index(axis, x.ndim)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    parts = as_operands([part for part in (prepend, x, append) if part is not None], out)
    if len(parts) > 1:
        x = pt.concat(
            [p if p.ndim else pt.broadcast_to(p, (*before, 1, *after)) for p in parts], axis
        )
    check_output("diff", out, (*before, max(x.shape[axis] - n, 0), *after), x.dtype)
    name, whole = "not_equal" if x.dtype.kind == "b" else "subtract", [slice(None)] * axis
    for remaining in reversed(range(min(n, x.shape[axis]))):
        x = apply(name, (x[*whole, 1:], x[*whole, :-1]), None if remaining else out)
    return delivered(x, out)


def _as_floats(x: Tensor) -> Tensor:
    """Integers would wrap round in a difference, and float32 could round it away."""
    return pt.astype(x, dtypes.float64) if x.dtype.kind in "iu" else x


def _parabola_slope(samples: Sequence[Tensor], before: Any, after: Any, at: int) -> Tensor:
    """At sample number `at`, of the parabola through three that lie so far apart."""
    span = before + after
    twice = 2 * (0, before, span)[at]
    weights = (  # divided in turn, since a product of two steps may underflow
        (twice - before - span) / span / before,
        (span - twice) / after / before,
        (twice - before) / span / after,
    )
    return weights[0] * samples[0] + weights[1] * samples[1] + weights[2] * samples[2]


def _derivative(f: Tensor, spacing: Any, axis: int, edge_order: int) -> Tensor:
    result, length = pt.empty_like(f), f.shape[axis]
    if length <= edge_order:
        raise ValueError(
            f"edge_order={edge_order} needs at least {edge_order + 1} elements along axis {axis}, "
            f"not {length}"
        )
    steps = None
    if isinstance(spacing, np.integer):  # the sum of two could wrap round
        spacing = np.float64(spacing)
    elif not np.isscalar(spacing):
        spacing = _as_floats(as_numbers("gradient", f, spacing)[1])
        if spacing.shape not in ((), (length,)):
            raise ValueError(
                f"axis {axis} needs a step or {length} coordinates, not {spacing.shape}"
            )
        steps = diff(spacing)[:, *[None] * (f.ndim - axis - 1)] if spacing.ndim else None

    def stencil(start: int, count: int, points: int) -> tuple[list[Tensor], list[Any]]:
        """The samples, and the steps between them, of `count` runs of neighbours."""
        runs = [slice(first, first + count) for first in range(start, start + points)]
        widths = [spacing if steps is None else steps[run] for run in runs[:-1]]
        return [f[along(axis, run)] for run in runs], widths

    samples, (before, after) = stencil(0, length - 2, 3)
    inner = (samples[2] - samples[0]) / (before + after)
    if steps is not None:  # on an even grid the middle sample has no part, even if it is NaN
        is_even = (steps == steps[:1]).all()
        inner = pt.where(is_even, inner, _parabola_slope(samples, before, after, 1))
    result[along(axis, slice(1, -1))] = inner
    for end, at in ((0, 0), (length - 1, edge_order)):
        samples, widths = stencil(end - at, 1, edge_order + 1)
        edge = along(axis, slice(end, end + 1))
        if edge_order == 1:
            result[edge] = (samples[1] - samples[0]) / widths[0]
        else:
            result[edge] = _parabola_slope(samples, widths[0], widths[1], at)
    return result


def gradient(f: Operand, /, *spacings: Any, axis: Any = None, edge_order: int = 1) -> Any:
    """Return the derivative along each of the axes: a tuple, unless there is just one.

    `spacings` is one step for all axes, or for each axis a step or a vector of coordinates. The
    differences are central, and at the ends one-sided, of order `edge_order`.
    """
    f = as_operand(f, *spacings)
    dtypes.require_numeric(f.dtype, "gradient")
    axes = tuple(range(f.ndim)) if axis is None else normalize_axis_tuple(axis, f.ndim)
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}")
    if not spacings or (len(spacings) == 1 and not np.ndim(spacings[0])):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"{len(axes)} axes need as many spacings or one step, not {len(spacings)}")
    floats = _as_floats(f)
    dtype = implied_dtype(floats.dtype, f, *spacings)
    results = tuple(
        pt.astype(_derivative(floats, *each, edge_order), dtype, copy=False)
        for each in zip(spacings, axes)
    )
    return results[0] if len(results) == 1 else results


def trapezoid(y: Operand, x: Operand | None = None, dx: Any = 1.0, axis: int = -1) -> Tensor:
    """Return the trapezoidal rule's integral of `y` along `axis`, over `x` or in steps `dx`."""
    y, *given = as_numbers("trapezoid", y, *[x][: x is not None])
    place = normalize_axis_index(axis, y.ndim)
    for points in given:
        is_vector = points.ndim == 1
        dx = diff(points)[:, *[None] * (y.ndim - place - 1)] if is_vector else diff(points, 1, axis)
    heights = y[along(place, slice(1, None))] + y[along(place, slice(-1))]
    return (heights * dx / 2.0).sum(axis)


def ediff1d(x: Operand, /, to_end: Any = None, to_begin: Any = None) -> Tensor:
    """Return the differences of the flattened `x`, after `to_begin` and before `to_end`."""
    x = pt.reshape(as_operand(x, to_end, to_begin), -1)
    given = (to_begin, x[1:] - x[:-1], to_end)
    parts = as_operands([part for part in given if part is not None])
    for part in parts:
        dtypes.require_castable(part.dtype, x.dtype, "ediff1d")
    parts = [pt.astype(part, x.dtype, copy=False) for part in parts]
    return pt.concat(parts, None) if len(parts) > 1 else parts[0]


def unwrap(
    p: Operand, /, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Tensor:
    """Return `p` plus the multiples of `period` that undo its jumps along `axis`.

    A jump is a step of more than half a period, and of at least `discont`.
    """
    (p,) = as_numbers("unwrap", p)
    steps = diff(p, axis=axis)
    axis = normalize_axis_index(axis, p.ndim)
    dtype = result_dtype(steps, period)
    if dtype.kind == "u":
        raise TypeError(f"unwrap needs steps that can be negative, not {dtype}: use a signed dtype")
    half = period // 2 if dtype.kind == "i" else period / 2
    shortest = (steps + half) % period - half
    if 2 * half == period:  # a step of just half a period keeps its sign
        shortest = pt.where((shortest == -half) & (steps > 0), half, shortest)
    is_jump = ~(abs(steps) < (period / 2 if discont is None else discont))
    result = pt.astype(p, dtype)
    result[along(axis, slice(1, None))] += pt.where(is_jump, shortest - steps, 0).cumsum(axis)
    return result
