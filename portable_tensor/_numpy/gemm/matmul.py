"""Matrix products."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import Casting, DType, Options, current_options, dtypes, result_dtype
from ..._core.layout import Layout, Shape, broadcast_shapes
from ..._engine.operations import Operation, call_of, operation_of
from ..._plans.common.operands import cached_plan
from ..._plans.factorisations.gram import plan_gram
from ..._plans.gemm.plan import Scaling, is_small_stack, is_tiled, plan_gemm
from ..._runtime.device import Device
from ..._runtime.instructions import Plan
from ..._tensor.taping import differentiable, is_tracked
from ..._tensor.view import new_layout
from ..arrays.views import moveaxis
from ..base.apply import Operand, operand_type
from ..base.checks import check_output, common_device, require_writeable, shares_memory
from ..base.copies import apart_from, as_operands, astype, delivered, through_aligned
from ..base.tensor import Tensor, allocate, as_result, new_tensor
from ..map.arithmetic import add, multiply
from ..reduce.call import finished
from ..reduce.unrolling import Planned, Slice, unrolled
from .operands import cast_operands, inexact_operands, readable, target_for

_MOST_TINY_DEPTH, _MOST_TINY_SIDE = 4, 8
_LEAST_GRAM_ORDER = 64
_LEAST_GRAM_WORK_PER_UNIT = 2**23  # multiply-adds


def matmul(x1: Operand, x2: Operand, /, out: Tensor | None = None, **keywords: Any) -> Tensor:
    """Return the matrix product `x1 @ x2`.

    Axes before the last two are a batch, and broadcast. A 1-d operand is a row on the left and a
    column on the right. float16 is summed in float32, and integers wrap. The keywords are NumPy's
    `dtype`, `casting`, `order` and `axes`.
    """
    if keywords:
        return _with_keywords(x1, x2, out, **keywords)
    if type(x1) is Tensor is type(x2) and out is None and x1.device is x2.device:
        is_gram = x1.storage is x2.storage and _is_large_gram(x1, x2)
        if not is_gram and (result := _deferred("matmul", x1, x2, None)) is not None:
            return result
    return _multiply("matmul", x1, x2, 1, 0, out)


def _with_keywords(
    x1: Operand,
    x2: Operand,
    out: Tensor | None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
    order: str = "K",
    axes: Sequence[Any] | None = None,
    subok: bool = True,
) -> Tensor:
    """`axes` has the axes of the matrices in each operand and in the result."""
    operands = as_operands((x1, x2), out, dtypes.optional(dtype))
    a, b = cast_operands("matmul", operands, dtype, casting)
    if axes is None:
        result = matmul(a, b)
    elif len(axes) != 3:
        raise ValueError(f"matmul needs axes for each operand and for the result, not {axes}")
    else:
        last = [range(-min(rank, 2), 0) for rank in (a.ndim, b.ndim, (a.ndim > 1) + (b.ndim > 1))]
        result = matmul(moveaxis(a, axes[0], last[0]), moveaxis(b, axes[1], last[1]))
        result = moveaxis(result, last[2], axes[2])
    return finished("matmul", astype(result, result.dtype, copy=False, order=order), out, casting)


def gemm(
    a: Operand, b: Operand, *, alpha: complex = 1, beta: complex = 0, out: Tensor | None = None
) -> Tensor:
    """Return `alpha * (a @ b) + beta * out`, in `out` if it is given.

    Shapes are as for `matmul`; pass `a.T` or `a.mT` for a transpose, which costs no copy. With
    `beta=0` the old values of `out` are not read, so they may be NaN.
    """
    alpha, beta = as_factor("alpha", alpha), as_factor("beta", beta)
    if beta != 0 and out is None:
        raise ValueError("beta scales `out`, so gemm needs `out` unless beta is 0")
    return _multiply("gemm", a, b, alpha, beta, out)


def syrk(
    a: Operand,
    *,
    alpha: complex = 1,
    beta: complex = 0,
    conjugate: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """Return `alpha * (a @ a.mT) + beta * out`, in `out` if it is given.

    The product takes half the work of `gemm`, has both triangles and is exactly symmetric. With
    `conjugate=True` it is `a @ a.conj().mT`, and alpha must be real. With `beta=0` the old values
    of `out` are not read.
    """
    alpha, beta = as_factor("alpha", alpha), as_factor("beta", beta)
    if beta != 0 and out is None:
        raise ValueError("beta scales `out`, so syrk needs `out` unless beta is 0")
    (x,), dtype = inexact_operands("syrk", (a,), out)
    if x.ndim < 2:
        raise ValueError(f"syrk needs matrices, not shape {x.shape}: pass a vector as `v[:, None]`")
    if conjugate and alpha.imag:
        raise ValueError(f"with conjugate=True, alpha must be real, not {alpha}")
    if isinstance(alpha, complex) or isinstance(beta, complex):
        dtype = np.result_type(dtype, 1j)
    shape = (*x.shape[:-1], x.shape[-2])
    check_output("syrk", out, shape, dtype)
    if is_tracked(x):
        return _multiply("syrk", x, x.mT.conj() if conjugate else x.mT, alpha, beta, out)
    writes_out = out is not None and beta == 0 and not shares_memory(x, out)
    gram = target_for(out if writes_out else None, x, shape, dtype)
    if gram.size:
        x = readable(x, dtype)
        conjugates = bool(conjugate) and dtype.kind == "c"
        plan = plan_gram(x.device, current_options(), gram.layout, x.layout, conjugates)
        plan(gram, x, dtype.type(alpha))
    if out is None or beta == 0:
        return delivered(gram, out)
    return add(gram, out if beta == 1 else multiply(out, beta), out=out)


def as_factor(name: str, value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray | Tensor) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, int | float | complex):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    return value


@differentiable("product", "left right out")
def _multiply(
    name: str, left: Any, right: Any, alpha: Any, beta: Any, out: Tensor | None
) -> Tensor:
    if out is not None:
        require_writeable(out)
        if not out.layout.is_aligned:
            return through_aligned(
                out,
                lambda target: _multiply(name, left, right, alpha, beta, target),
                keep=beta != 0,
            )
    device = common_device((left, right, out))
    a, b = (apart_from(out, x) for x in as_operands((left, right), out))
    factors = [alpha] * (alpha != 1) + [beta] * (beta != 0)
    if out is None and not factors and _is_large_gram(a, b):
        out = new_tensor(device, (len(a), len(a)), a.dtype)
        gram = plan_gram(device, current_options(), out.layout, a.layout, False, name)
        gram(out, a, a.dtype.type(1))
        return out
    if not factors and (result := _deferred(name, a, b, out)) is not None:
        return result
    plan, scaling, layout, nbytes = _plan(
        device,
        current_options(),
        name,
        a.layout,
        b.layout,
        None if out is None else out.layout,
        alpha != 1,
        beta != 0,
        *[operand_type(factor) for factor in factors],
    )
    scalars = [scaling.scalar_dtype.type(factor) for factor in factors]
    if out is None:
        out = as_result(allocate(device, layout, nbytes))
    if plan:
        plan((out, a, b), scalars)
    return out


@cached_plan
def _plan_deferred(
    device: Device, options: Options, name: str, a: Layout, b: Layout, out: Layout | None
) -> Planned | None:
    """This is None unless the engine can fuse the product."""
    shape = _checked_shape(name, a, b, out)
    if 0 in shape or not (a.is_aligned and b.is_aligned and (out is None or out.is_aligned)):
        return None
    left, right, domain, axis = _as_reduction(a, b, shape)
    types = a.dtype, b.dtype, None if out is None else out.dtype
    operation = summed_products(options, name, (axis,), *types)
    result = out or new_layout(options, shape, result_dtype(a, b))[0]
    # A stack of matrices times one matrix is one taller product.
    rows = math.prod(a.shape[-2:-1] if len(b.shape) > 2 else a.shape[:-1])
    columns = b.shape[-1] if len(b.shape) > 1 else 1
    matrices = math.prod(shape[:-2]) if len(b.shape) > 2 < len(shape) else 1
    suits = has_tiny_side(device, matrices, rows, columns, domain[axis])
    if device.settings.gemm.form == "cpu" and len(b.shape) == 2 and 1 < columns <= _MOST_TINY_SIDE:
        suits = False  # Vectors would gather each factor once for every column.
    if suits and (found := unrolled(device, options, operation, (left, right), domain, result)):
        return found
    if len(a.shape) > 2 or len(b.shape) > 2:
        return None
    if not is_tiled(rows, columns, domain[axis]):
        slices = () if (left, right) == (a, b) else (Slice(0, left), Slice(1, right))
        return Planned(call_of(operation, (left, right), result, domain), result, slices)
    if out is None:
        return Planned(call_of(summed_products(options, name, (), *types), (a, b), result), result)
    return None


def _as_reduction(a: Layout, b: Layout, shape: Shape) -> tuple[Layout, Layout, Shape, int]:
    """Views of the factors, the shape that they broadcast to, and its axis that is summed."""
    depth, rank = a.shape[-1], len(b.shape)
    if rank == 1:
        return a, b, a.shape, len(shape)
    if len(a.shape) == 1:
        return a.with_new_axis(-1), b, b.shape, rank - 2
    right = b.permuted((*range(rank - 2), rank - 1, rank - 2))
    right = right.with_new_axis(-3) if rank > 2 else right
    return a.with_new_axis(-2), right, (*shape, depth), len(shape)


def has_tiny_side(device: Device, matrices: int, rows: int, columns: int, depth: int) -> bool:
    """Whether a product would leave its tiles so empty that it is quicker element by element."""
    is_tiny = depth <= _MOST_TINY_DEPTH and min(rows, columns) <= _MOST_TINY_SIDE
    is_stack = min(rows, columns) > 1 and is_small_stack(device, matrices, rows, columns, depth)
    return not is_stack and (is_tiny or not is_tiled(rows, columns, depth))


def _deferred(name: str, a: Tensor, b: Tensor, out: Tensor | None) -> Tensor | None:
    layout = None if out is None else out.layout
    found = _plan_deferred(a.device, current_options(), name, a.layout, b.layout, layout)
    return None if found is None else found.record((a, b), (), out)


@cached_plan
def summed_products(
    options: Options, name: str, axes: Shape, a: DType, b: DType, out: DType | None
) -> Operation:
    """The sum of products over `axes`. Without any, the operands are matrices."""
    dtype = result_dtype(a, b)
    dtypes.require_castable(dtype, dtype if out is None else out, name)
    recipe = Scaling(dtype).recipe(a, b, dtype if out is None else out)
    return operation_of(
        name, recipe.element, () if axes else (0, 1), recipe, axes, product=Scaling(dtype)
    )


def _checked_shape(name: str, a: Layout, b: Layout, out: Layout | None) -> Shape:
    """The shape of `a @ b`."""
    for operand in (a, b):
        dtypes.require_numeric(operand.dtype, name)
        if not operand.shape:
            raise ValueError(f"{name} does not take 0-d operands: use `*` to scale")
    left, right = a.shape, b.shape
    is_column = len(right) == 1
    if left[-1] != (depth := right[0 if is_column else -2]):
        raise ValueError(
            f"{name}: shapes {left} and {right} do not match: {left[-1]} is not {depth}"
        )
    try:
        batch = broadcast_shapes(left[:-2], right[:-2]) if left[:-2] or right[:-2] else ()
    except ValueError:
        raise ValueError(
            f"{name}: the batch axes of shapes {left} and {right} do not broadcast"
        ) from None
    shape = (*batch, *left[-2:-1], *right[-1:] * (not is_column))
    if out is not None and out.shape != shape:
        raise ValueError(
            f"{name} of shapes {left} and {right} gives shape {shape}, "
            f"but `out` has shape {out.shape}"
        )
    return shape


def _is_large_gram(a: Tensor, b: Tensor) -> bool:
    """Whether `b` is `a.T`, and half the work is worth a second launch."""
    return (
        a.storage is b.storage
        and a.offset == b.offset
        and a.ndim == 2
        and a.layout.permuted((1, 0)) == b.layout
        and a.dtype in (dtypes.float32, dtypes.float64)
        and len(a) >= _LEAST_GRAM_ORDER
        and len(a) * a.size >= _LEAST_GRAM_WORK_PER_UNIT * a.device.compute_units
    )


@cached_plan
def _plan(
    device: Device,
    options: Options,
    name: str,
    a: Layout,
    b: Layout,
    out: Layout | None,
    has_alpha: bool,
    has_beta: bool,
    *factor_types: Any,
) -> tuple[Plan | None, Scaling, Layout, int]:
    shape = _checked_shape(name, a, b, out)
    is_row, is_column = len(a.shape) == 1, len(b.shape) == 1
    a, b = a.with_new_axis(-2) if is_row else a, b.with_new_axis(-1) if is_column else b
    batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    old_dtype = [out.dtype] if has_beta and out is not None else []
    dtype = result_dtype(a, b, *old_dtype, *factor_types)
    nbytes = 0
    if out is None:
        out, nbytes = new_layout(options, shape, dtype)
    dtypes.require_castable(dtype, out.dtype, name)

    scaling = Scaling(dtype, has_alpha, has_beta)
    if 0 in shape:
        return None, scaling, out, nbytes
    matrices = out.with_new_axis(-1) if is_column else out
    matrices = matrices.with_new_axis(-2) if is_row else matrices
    a, b = a.broadcast(batch + a.shape[-2:]), b.broadcast(batch + b.shape[-2:])
    return plan_gemm(device, options, name, scaling, matrices, a, b), scaling, out, nbytes
