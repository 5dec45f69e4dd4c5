"""What the interpolators share: dtypes, axes, banded systems, and the values of B-splines."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from ..._core import Shape, current_options, dtypes, implied_dtype
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, as_array, as_operand, as_operands, dense, new_tensor
from ..._plans.interpolate.plan import plan_spline
from ..linalg import solve_banded

Extrapolation: TypeAlias = bool | Literal["periodic"]


def samples(x: Operand, y: Operand) -> tuple[Tensor, Tensor]:
    """Real places and real or complex values, in double precision as in SciPy."""
    x, y = as_operands([x, y])
    real = implied_dtype(dtypes.float64, x, y)
    if x.dtype.kind == "c":
        raise ValueError(f"places must be real numbers, not {x.dtype}")
    wide = np.result_type(real, dtypes.complex64) if y.dtype.kind == "c" else real
    return x.astype(real, copy=False), y.astype(wide, copy=False)


def places(x: Operand, like: Tensor) -> Tensor:
    """Where to evaluate, in the dtype of the places `like`."""
    if isinstance(x, np.ndarray) and x.dtype == object:
        x = x.tolist()  # which serves if the objects are numbers
    x = as_operand(x, like)
    if x.dtype.kind == "c":
        raise TypeError(f"places must be real numbers, not {x.dtype}")
    return x.astype(like.dtype, copy=False)


def beside(x: Tensor, rank: int) -> Tensor:
    """`x` with further axes at its end, to broadcast against values of that rank."""
    return x[(..., *[None] * (rank - x.ndim))]


def at_axis(values: Tensor, rank: int, axis: int) -> Tensor:
    """Moves the first `rank` axes, which are those of the places, to `axis`."""
    return as_array(pt.moveaxis(values, tuple(range(rank)), tuple(range(axis, axis + rank))))


def extrapolation(given: Any, default: Extrapolation = True) -> Extrapolation:
    return default if given is None else "periodic" if given == "periodic" else bool(given)


def require_fit(shape: Shape, needed: Shape) -> None:
    """Attributes can be assigned and `construct_fast` checks nothing, but kernels trust sizes."""
    if shape[: len(needed)] != needed:
        raise ValueError(
            f"values of shape {shape} are inconsistent with their places, which need {needed}"
        )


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


def solve_bands(widths: tuple[int, int], bands: Tensor, sides: Tensor) -> Tensor:
    """`solve_banded`, for right-hand sides with any further axes."""
    columns = sides.reshape(len(sides), sides.size // len(sides))
    return solve_banded(widths, bands, columns, check_finite=False).reshape(sides.shape)
