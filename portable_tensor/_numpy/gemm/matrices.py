"""Triangles, diagonals, and products of vectors."""

import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ..._core import Builder, Casting, Layout, broadcast_shapes, dtypes, result_dtype, variant
from ..._plans.common.operands import Iota
from ..._plans.gemm.plan import Scaling
from ..arrays.creation import asarray, zeros
from ..arrays.patterns import cycled
from ..arrays.views import broadcast_to, expand_dims, moveaxis, ndim, reshape
from ..base import Tensor, new_result, run_map, through_aligned
from ..base.apply import Operand, loop_types
from ..base.checks import common_device, output_or_new, require_writeable
from ..base.copies import apart_from, as_operand, as_operands, assign, with_elementwise_output
from ..map.arithmetic import multiply
from ..reduce import reductions
from ..reduce.call import Reduction, finished, reduce
from .operands import cast_operands

__all__ = ["cross", "diag", "diagonal", "fill_diagonal", "outer", "trace", "tril", "triu", "vecdot"]


def _triangle(name: str, x: Operand, /, k: int = 0, *, out: Tensor | None = None) -> Tensor:
    x = as_operand(x, out)
    dtypes.require_numeric(x.dtype, name)
    if not x.ndim:
        raise ValueError(f"{name} needs at least one dimension")
    if x.ndim == 1:  # as in NumPy, it stands for each row of a square
        x = broadcast_to(x, x.shape * 2)
        out = new_result(x.device, x.shape, x.dtype) if out is None else out
    rows, columns = x.shape[-2:]
    position = dtypes.position_dtype(rows + columns)
    edge = position.type(min(max(operator.index(k), -rows), columns))
    x, out = with_elementwise_output(name, x, out)
    build = Builder([x.dtype, x.dtype, position, position])
    is_kept = build.test("less_equal" if name == "tril" else "greater_equal", 2, 3)
    expression = build.finish(build.cast(build.apply("where", is_kept, 0, 1), out.dtype))
    arguments = x, x.dtype.type(0), Iota((0,) * (x.ndim - 2) + (-1, 1)), edge
    return through_aligned(out, lambda target: run_map(name, expression, [target], arguments))


tril = variant(
    _triangle, "tril", "Return each matrix with zeros above diagonal `k`. `out=x` does it in place."
)
triu = variant(
    _triangle, "triu", "Return each matrix with zeros below diagonal `k`. `out=x` does it in place."
)


def diagonal(x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """Return a view of the diagonal of two axes, as the last axis. It can be written to."""
    x, offset = as_operand(x), operator.index(offset)
    if x.ndim < 2:
        raise ValueError(f"a diagonal needs at least two dimensions, not shape {x.shape}")
    x = moveaxis(x, (axis1, axis2), (-2, -1))
    if offset:
        x = x[..., max(-offset, 0) :, max(offset, 0) :]
    shape, strides, dtype, _ = x.layout
    shape, strides = (*shape[:-2], min(shape[-2:])), (*strides[:-2], sum(strides[-2:]))
    return x.with_layout(Layout(shape, strides, dtype))


def fill_diagonal(x: Tensor, /, val: Any, wrap: bool = False) -> None:
    """Set the elements whose indices are all equal. Too few values are repeated.

    With `wrap`, the diagonal of a tall matrix starts again, after one row that it skips.
    """
    require_writeable(x)
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise ValueError(f"fill_diagonal needs a matrix or equal lengths, not shape {x.shape}")
    if wrap and x.ndim == 2 and len(x) > x.shape[1]:
        x.flat[:: x.shape[1] + 1] = val
        return
    length = min(x.shape)
    if ndim(val):
        common_device((x, val))
        val = cycled(asarray(val, x.dtype, device=x.device), length)
    x.with_layout(Layout((length,), (sum(x.strides),), x.dtype))[...] = val


def trace(
    x: Operand,
    /,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the sum along the diagonal of two axes."""
    return reductions.sum(diagonal(as_operand(x, out), offset, axis1, axis2), -1, dtype, out=out)


def outer(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the matrix of `x1[i] * x2[j]`. Both operands are flattened first."""
    a, b = as_operands((x1, x2), out)
    return multiply(reshape(a, (a.size, 1)), reshape(b, (1, b.size)), out)


def vecdot(
    x1: Operand,
    x2: Operand,
    /,
    out: Tensor | None = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Tensor:
    """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
    if out is not None:
        require_writeable(out)
    a, b = (apart_from(out, x) for x in as_operands((x1, x2), out))
    for x in (a, b):
        dtypes.require_numeric(x.dtype, "vecdot")
    if keepdims or dtype is not None or casting != "same_kind":
        result = vecdot(*cast_operands("vecdot", (a, b), dtype, casting), axis=axis)
        return finished("vecdot", expand_dims(result, axis) if keepdims else result, out, casting)
    given = f"shapes {a.shape} and {b.shape}"
    a, b = moveaxis(a, axis, -1), moveaxis(b, axis, -1)
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: {given} differ in length on axis {axis}")
    shape, dtype = broadcast_shapes(a.shape, b.shape), result_dtype(a, b)
    call = Reduction("vecdot", (len(shape) - 1,), False, dtype, Scaling(dtype).sum_dtype, dtype)
    return reduce(call, (broadcast_to(a, shape), b), out)


def diag(x: Operand, /, k: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Return a matrix with the vector `x` on diagonal `k`, or a view of a matrix's diagonal `k`."""
    x, k = as_operand(x, out), operator.index(k)
    if x.ndim == 1:
        result = zeros((len(x) + abs(k),) * 2, x.dtype, device=x.device)
        assign(diagonal(result, k), x, "diag")
    elif x.ndim == 2:
        result = diagonal(x, k)
    else:
        raise ValueError(f"diag needs a vector or a matrix, not shape {x.shape}")
    return finished("diag", result, out, "same_kind")


def cross(
    x1: Operand,
    x2: Operand,
    /,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return the cross products of vectors of length 3. The other axes broadcast.

    The vectors lie along `axisa`, `axisb` and, in the result, `axisc`. `axis` sets all three.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    if out is not None:
        require_writeable(out)
    a, b = (apart_from(out, x) for x in as_operands((x1, x2), out))
    if any(x.shape[normalize_axis_index(own, x.ndim)] != 3 for x, own in ((a, axisa), (b, axisb))):
        raise ValueError(
            f"cross needs length 3 on axes {axisa} and {axisb}, not shapes {a.shape} and {b.shape}"
        )
    dtype = loop_types("subtract", (a.dtype, b.dtype))[-1]

    def parts(x: Tensor, axis: int) -> list[Tensor]:
        return [moveaxis(x, axis, 0)[place, ...] for place in range(3)]

    left, right = parts(a, axisa), parts(b, axisb)
    shape = list(broadcast_shapes(left[0].shape, right[0].shape))
    shape.insert(normalize_axis_index(axisc, len(shape) + 1), 3)
    out = output_or_new("cross", out, a.device, tuple(shape), dtype)

    build = Builder(part.dtype for part in left + right)
    values = [build.cast(value, dtype) for value in build.arguments]
    components = []
    for i, j in ((1, 2), (2, 0), (0, 1)):
        terms = (build.apply("multiply", values[m], values[3 + n]) for m, n in ((i, j), (j, i)))
        components.append(build.cast(build.apply("subtract", *terms), out.dtype))
    expression = build.finish(*components)
    return through_aligned(
        out, lambda target: run_map("cross", expression, parts(target, axisc), left + right)
    )
