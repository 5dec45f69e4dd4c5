"""Launches the kernels that evaluate B-splines and find the roots of piecewise polynomials."""

import math
from collections.abc import Sequence

from ..._core.options import current_options
from ..._numpy import namespace as pt
from ..._numpy.base.copies import dense
from ..._numpy.base.tensor import Tensor, new_tensor
from ..._plans.interpolate.plan import plan_roots, plan_spline
from ._operands import require_fit


def spline_at(
    knots: Sequence[Tensor], c: Tensor, degrees: Sequence[int], x: Tensor, nu: Sequence[int]
) -> Tensor:
    """The derivatives `nu` at the points along the last axis of `x`, extrapolated where needed.

    The first axes of `c` belong to the variables, and its others end the result's shape.
    """
    rank, device, real = len(degrees), x.device, x.dtype
    if min(nu) < 0:
        raise ValueError(f"Order of derivative cannot be negative, as in {nu}")
    require_fit(c.shape, tuple(len(t) - k - 1 for t, k in zip(knots, degrees)))
    c = dense(c, pt.result_type(c.dtype, real) if c.dtype.kind == "c" else real)
    out = new_tensor(device, (*x.shape[:-1], *c.shape[rank:]), c.dtype, dense=True)
    if not out.size or any(order > degree for order, degree in zip(nu, degrees)):
        return pt.zeros_like(out)
    # The kernel sees the two parts of a complex number as columns.
    shape = (*c.shape[:rank], math.prod(c.shape[rank:]) * (c.dtype.itemsize // real.itemsize))
    table = dense(knots[0] if rank == 1 else pt.concat(knots), real)
    options, count = current_options(), x.size // rank
    launch = plan_spline(device, options, real, shape, tuple(degrees), tuple(nu), count)
    launch([out, dense(x, real), table, c])
    return out


def roots_of(c: Tensor, x: Tensor, extrapolates: bool, jumps: bool) -> list[Tensor]:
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
