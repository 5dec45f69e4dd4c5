"""What the solvers share: checks on operands, the place of the result, and failures."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.layout import Layout, broadcast_shapes
from .._core.options import current_options
from .._numpy.base.checks import check_output, require_short_loops
from .._numpy.base.copies import delivered
from .._numpy.base.host_steps import on_every_call
from .._numpy.base.tensor import Tensor
from .._numpy.gemm.operands import inexact_operands, readable, target_for
from .._plans.factorisations.planner import Factorisation

NOT_POSITIVE_DEFINITE = (
    "is not positive definite: the pivot at position {} is not a finite positive number"
)
SINGULAR = "is singular: the pivot at position {} is zero"


def require_square(name: str, a: Tensor) -> None:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise np.linalg.LinAlgError(f"{name} needs square matrices, not shape {a.shape}")
    require_short_loops(name, a.device, a.shape[-1])


def _run(
    name: str, factorisation: Factorisation, tensors: Sequence[Tensor], complaint: str
) -> None:
    """`tensors` are the result, the matrices and any right-hand sides.

    A factorisation reads its operands before it writes the result, so they may overlap.
    """

    def run(*tensors: Tensor) -> None:
        if failure := factorisation.run(*tensors):
            index = tuple(map(int, np.unravel_index(failure.matrix, tensors[1].shape[:-2])))
            subject = f"matrix {list(index)} of the batch" if index else "the matrix"
            raise np.linalg.LinAlgError(f"{name}: {subject} {complaint.format(failure.position)}")

    on_every_call(run, *tensors)


def transform(
    name: str, x: Any, out: Tensor | None, plan: Callable[..., Factorisation], complaint: str
) -> Tensor:
    """Square matrices to square matrices. `plan` takes the device, options and both layouts."""
    (a,), dtype = inexact_operands(name, (x,), out)
    require_square(name, a)
    check_output(name, out, a.shape, dtype)
    result = target_for(out, a, a.shape, dtype)
    if a.size:
        a = readable(a, dtype)
        factorisation = plan(a.device, current_options(), result.layout, a.layout)
        _run(name, factorisation, (result, a), complaint)
    return delivered(result, out)


def _as_columns(layout: Layout) -> Layout:
    return layout._replace(shape=(*layout.shape, 1), strides=(*layout.strides, 0))


def solve_system(
    name: str, matrices: Any, sides: Any, out: Tensor | None, plan: Callable[..., Factorisation]
) -> Tensor:
    """`plan` takes the device, the options and the layouts of the result, a and b, in one rank."""
    (a, b), dtype = inexact_operands(name, (matrices, sides), out)
    require_square(name, a)
    if b.ndim == 0 or b.shape[-2:][0] != a.shape[-1]:
        raise ValueError(
            f"{name}: for matrices of shape {a.shape}, the right-hand side must have shape "
            f"({a.shape[-1]},) or (..., {a.shape[-1]}, k), not {b.shape}"
        )
    try:
        batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        shapes = f"shapes {a.shape} and {b.shape}"
        raise ValueError(f"{name}: the batch axes of {shapes} do not broadcast") from None
    shape = (*batch, *b.shape[-2:])
    check_output(name, out, shape, dtype)
    result = target_for(out, a, shape, dtype)
    if result.size:
        a, b = readable(a, dtype), readable(b, dtype)
        layouts = result.layout, b.layout.broadcast(shape)
        target, source = map(_as_columns, layouts) if b.ndim == 1 else layouts
        square = a.layout.broadcast((1,) * (len(target.shape) - a.ndim) + a.shape)
        factorisation = plan(a.device, current_options(), target, square, source)
        _run(name, factorisation, (result, a, b), SINGULAR)
    return delivered(result, out)
