"""Norms and condition numbers. No sum of powers overflows or underflows before its root."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.linalg import LinAlgError

from .._core import Builder, DType, Shape, dtypes, identity
from .._engine.operations import Operation, operation_of
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, aligned, as_operand, check_output, delivered
from .._numpy.reduce.call import Axes, reduce_by, without_axes
from .._plans.common.operands import cached_plan
from .._plans.reduce.recipes import Recipe
from ._lu import inv, slogdet
from ._operands import as_matrices, as_square_matrices, working_dtype
from ._svd import svdvals

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]

MatrixOrder = float | Literal["fro", "nuc"]


def vector_norm(
    x: Operand,
    /,
    *,
    axis: Axes = None,
    keepdims: bool = False,
    ord: float = 2,
    out: Tensor | None = None,
) -> Tensor:
    """Return `sum(abs(x) ** ord) ** (1 / ord)` over `axis`, by default over all axes.

    `ord=0` counts what is not zero, and `inf` and `-inf` give the largest and least magnitude.
    """
    if not isinstance(ord, numbers.Real) or math.isnan(ord):
        raise ValueError(f"the order of a vector norm must be a real number, not {ord!r}")
    x = as_operand(x, out)
    axes = _axes(x, axis)
    _check_result(x, axes, keepdims, out, "vector_norm")
    return _finished(x, _norm_along(x, axes, float(ord)), axes, keepdims, out)


def matrix_norm(
    x: Operand, /, *, keepdims: bool = False, ord: MatrixOrder = "fro", out: Tensor | None = None
) -> Tensor:
    """Return a norm of each matrix.

    `ord` is "fro", "nuc" (the sum of the singular values), 2 (the largest of them), 1 (the largest
    sum of magnitudes in a column) or `inf` (in a row). -2, -1 and `-inf` give the least instead.
    """
    x = as_matrices(x, "matrix_norm", out)
    return _matrix_norm(x, (x.ndim - 2, x.ndim - 1), keepdims, ord, out)


def norm(
    x: Operand,
    ord: MatrixOrder | None = None,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return `vector_norm` over one axis, or `matrix_norm` over two, as NumPy's `norm` does.

    Without `ord` it is the root of the sum of squares, over any axes.
    """
    x = as_operand(x, out)
    axes = _axes(x, axis)
    if ord is None or len(axes) == 1:
        order: Any = 2 if ord is None else ord
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=order, out=out)
    if len(axes) != 2:
        raise ValueError(f"norm with `ord` works over one axis or two, not {len(axes)}")
    return _matrix_norm(x, axes, keepdims, ord, out)


def cond(x: Operand, /, p: MatrixOrder | None = None) -> Tensor:
    """Return each matrix's norm times that of its inverse: infinity if it is singular.

    `p` is an order of `matrix_norm`. Unless it is 2, the default, or -2, the matrices are square.
    """
    x = as_matrices(x, "cond")
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"an empty matrix, of shape {x.shape}, has no condition number")
    x = pt.astype(x, working_dtype(x, "cond"), copy=False)
    if p is None or p in (2, -2):
        values = svdvals(x)
        largest, least = values[..., 0], values[..., -1]
        ratio = least / largest if p == -2 else largest / least
    else:
        # `inv` would raise for the whole batch.
        is_singular = slogdet(as_square_matrices(x, "cond")).sign == 0
        identity = pt.eye(x.shape[-1], dtype=x.dtype, device=x.device)
        inverse = inv(pt.where(is_singular[..., None, None], identity, x))
        ratio = pt.where(is_singular, math.nan, matrix_norm(x, ord=p) * matrix_norm(inverse, ord=p))
    return delivered(pt.where(pt.isnan(ratio) & ~pt.isnan(x).any((-2, -1)), math.inf, ratio), None)


def _matrix_norm(
    x: Tensor, axes: Shape, keepdims: bool, order: MatrixOrder, out: Tensor | None
) -> Tensor:
    if order not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise ValueError(
            f'the order of a matrix norm must be "fro", "nuc", or plus or minus 1, 2 or inf, '
            f"not {order!r}"
        )
    _check_result(x, axes, keepdims, out, "matrix_norm")
    if order == "fro":
        return _finished(x, _norm_along(x, axes, 2), axes, keepdims, out)
    outer = 1 if isinstance(order, str) else math.copysign(math.inf, order)
    inner_axis, outer_axis = axes[::-1] if order in (math.inf, -math.inf) else axes
    if order in ("nuc", 2, -2):
        values = svdvals(pt.moveaxis(x, axes, (-2, -1)))
        sizes = pt.moveaxis(pt.expand_dims(values, -2), (-2, -1), axes)
    else:
        sizes = _norm_along(x, (inner_axis,), 1)
    return _finished(x, _norm_along(sizes, (outer_axis,), outer), axes, keepdims, out)


def _axes(x: Tensor, axis: Axes) -> Shape:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def _result_dtype(x: Tensor, operation: str) -> DType:
    return x.dtype if x.dtype.kind == "f" else dtypes.real_of(working_dtype(x, operation))


def _check_result(
    x: Tensor, axes: Shape, keepdims: bool, out: Tensor | None, operation: str
) -> None:
    dtype = _result_dtype(x, operation)
    if out is not None:
        check_output(operation, out, without_axes(x.layout, axes, keepdims).shape, dtype)


def _finished(x: Tensor, norms: Tensor, axes: Shape, keepdims: bool, out: Tensor | None) -> Tensor:
    norms = pt.astype(norms, _result_dtype(x, "norm"), copy=False)
    return delivered(norms if keepdims else pt.squeeze(norms, axes), out)


def _norm_along(x: Tensor, axes: Shape, order: float) -> Tensor:
    """The vector norm, with the reduced axes kept."""
    x, dtype = aligned(x), working_dtype(x, "norm")
    real, device = dtypes.real_of(dtype), x.device
    if 0 in x.shape and any(x.shape[axis] == 0 for axis in axes):
        if order == -math.inf:
            raise ValueError(f"nothing is least over the empty axes {axes} of shape {x.shape}")
        shape = without_axes(x.layout, axes, True).shape
        return pt.full(shape, math.inf if order < 0 else 0, real, device=device)

    def reduced(step: str, inputs: Sequence[Tensor], *scalars: float) -> Tensor:
        operation = _operation(step, dtype, axes, *[each.dtype for each in inputs])
        return reduce_by(operation, inputs, *map(real.type, scalars))

    if step := {0: "count", 1: "sum", math.inf: "max", -math.inf: "min"}.get(order):
        return reduced(step, [x])
    least, most = _range_of(real)
    if order == 2:
        # Ordinary values are left unscaled, which keeps a norm such as |(5, 12)| exact.
        scale = reduced("max scale", [x], least, most, least**0.25, most**0.25, 1)
        norms = reduced("squares", [x, scale])
    else:
        scale = reduced("max scale" if order > 0 else "min scale", [x], least, most, 1, 1, 1)
        norms = reduced("powers", [x, scale, pt.full((), order, real, device=device)], 1 / order)
    return norms * scale


@cached_plan
def _range_of(real: DType) -> tuple[float, float]:
    limits = np.finfo(real)
    return float(limits.tiny), float(limits.max)


@cached_plan
def _operation(step: str, dtype: DType, axes: Shape, *input_dtypes: DType) -> Operation:
    recipe, is_call = _recipe(step, dtype, input_dtypes), not step.endswith("scale")
    return operation_of("norm", recipe.element, (), recipe, tuple(sorted(axes)), is_call)


def _recipe(step: str, dtype: DType, input_dtypes: Sequence[DType]) -> Recipe:
    """The inputs are x, then for "squares" and "powers" the scale, then the order."""
    real = dtypes.real_of(dtype)
    element, finish = Builder(input_dtypes), identity([real])
    value = element.cast(0, dtype)
    if step == "count":
        term = element.cast(element.cast(0, dtypes.bool_), real)
    elif step == "squares":
        shrunk = element.apply("divide_by_real", value, 1, dtype=dtype)
        term = element.apply("squared_magnitude", shrunk, dtype=real)
        root = Builder([real])
        finish = root.finish(root.apply("sqrt", 0))
    else:
        term = element.apply("abs", value, dtype=real)
    if step == "powers":
        term = element.apply("pow", element.apply("divide", term, 1), 2)
        root = Builder([real, real])
        finish = root.finish(root.apply("pow", 0, 1))
    elif step.endswith("scale"):
        choose = Builder([real] * 6)
        size, least, most, low, high, one = choose.arguments
        is_ordinary = choose.test(
            "logical_and", choose.test("less", low, size), choose.test("less", size, high)
        )
        usable = choose.apply("clip", size, least, most)
        finish = choose.finish(choose.apply("where", is_ordinary, one, usable))
    return Recipe(
        step[:3] if step.startswith(("max", "min")) else "sum", element.finish(term), finish
    )
