"""Banded systems."""

import math
import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from ..._core import current_options, dtypes
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, dense, new_tensor, require
from ..._plans.banded.plan import plan_whole
from ..._runtime import recording
from ._operands import as_columns, matrices
from ._staircase import solve_in_parts

__all__ = ["solve_banded"]

_SINGULAR = "solve_banded: singular matrix"


def solve_banded(
    l_and_u: tuple[Any, Any],
    ab: Operand,
    b: Operand,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """Return `x` with `a @ x = b`, where `ab[..., u + i - j, j]` holds `a[..., i, j]`.

    `a` has `l` diagonals below its main one and `u` above, and need not be diagonally dominant.
    `b` is one vector, or (..., n, k) with a batch that broadcasts, as do `l` and `u`. A pivot that
    is exactly zero raises `LinAlgError`.
    """
    bands, b = matrices("solve_banded", ab, b, check_finite=check_finite)
    if any(map(np.ndim, l_and_u)):
        l_and_u, bands = _widened(l_and_u, bands)
    lower, upper = map(operator.index, l_and_u)
    width, order = bands.shape[-2:]
    sides, batch = as_columns("solve_banded", bands, b, order)
    if min(lower, upper) < 0 or lower + upper + 1 != width:
        raise ValueError(
            f"solve_banded: l = {lower} and u = {upper} must not be negative, and l + u + 1 must "
            f"be the number of rows of ab, which is {width}"
        )
    x = pt.empty((*batch, *sides.shape[-2:]), b.dtype, device=b.device)
    if x.size:
        # Diagonals beyond the corners of the matrix hold nothing.
        bands = bands[..., max(upper - order + 1, 0) : upper + order, :]
        bands = pt.broadcast_to(bands, (*batch, *bands.shape[-2:])).reshape(-1, *bands.shape[-2:])
        sides = pt.broadcast_to(sides, x.shape).reshape(math.prod(batch), order, -1)
        x = _solve(bands, min(lower, order - 1), sides).reshape(x.shape)
    return x[..., 0] if b.ndim == 1 else x


def _widened(l_and_u: tuple[Any, Any], bands: Tensor) -> tuple[tuple[int, int], Tensor]:
    """Gives all systems of a batch the same bandwidths, with diagonals of zeros."""
    lower, upper = (pt.asarray(x, device=bands.device) for x in l_and_u)
    width = bands.shape[-2]
    message = f"solve_banded: l and u must not be negative, and l + u + 1 must be {width}"
    require((lower >= 0) & (upper >= 0) & (lower + upper + 1 == width), message)
    below, above = int(lower.max()), int(upper.max())
    rows = pt.arange(-above, below + 1, device=bands.device)[:, None] + upper[..., None, None]
    batch = pt.broadcast_shapes(rows.shape[:-2], bands.shape[:-2])
    rows, bands = (pt.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (rows, bands))
    shifted = pt.take_along_axis(bands, rows.clip(0, width - 1), -2)
    return (below, above), pt.where((rows >= 0) & (rows < width), shifted, 0)


def _solve(bands: Tensor, lower: int, sides: Tensor) -> Tensor:
    device, dtype, upper = sides.device, sides.dtype, bands.shape[1] - lower - 1
    if lower == upper == 0:  # each equation is a system of its own
        bands, sides = bands.reshape(-1, 1, 1), sides.reshape(-1, 1, sides.shape[-1])
    status = pt.ones((), dtypes.int32, device=device)
    if plan := plan_whole(device, current_options(), dtype, lower, upper, sides.shape):
        x = new_tensor(device, sides.shape, dtype, dense=True)
        work = new_tensor(device, (plan.work_size,), dtype, dense=True)
        plan.solve((x, work, status, dense(bands, dtype), dense(sides, dtype)))
    else:
        recording.invalidate("a replay could not reword the error of a singular banded matrix")
        try:
            x = solve_in_parts(bands, lower, sides, status)
        except LinAlgError:  # its position is one in a reduced system
            raise LinAlgError(_SINGULAR) from None
    require(status, _SINGULAR, LinAlgError)
    return x
