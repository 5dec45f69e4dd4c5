"""Triangles, diagonals, and products of vectors."""

import operator

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from .._core import dtypes
from .._core.expression import Builder
from .._core.layout import Layout, broadcast_shapes
from .._core.scalar_ops import promote
from .._launch.gemm import Scaling
from .._launch.operands import Position
from .._tensor import Tensor
from . import reductions
from .applying import Operand
from .arithmetic import multiply
from .checks import common_device, require_writeable
from .copying import apart_from, as_tensor, through_aligned, with_elementwise_output
from .mapping import run_map
from .reducing import Reduction, reduce
from .views import broadcast_to, moveaxis, reshape


def _triangle(name: str, x: Operand, k: int, out: Tensor | None) -> Tensor:
    x = as_tensor(x, common_device((x, out)))
    dtypes.require_numeric(x.dtype, name)
    if x.ndim < 2:
        raise ValueError(f"{name} needs at least two dimensions, not shape {x.shape}")
    rows, columns = x.shape[-2:]
    position = dtypes.position_dtype(rows + columns)
    edge = position.type(min(max(operator.index(k), -rows), columns))
    x, out = with_elementwise_output(name, x, out)
    build = Builder([x.dtype, x.dtype, position, position])
    is_kept = build.test("less_equal" if name == "tril" else "greater_equal", 2, 3)
    expression = build.finish(build.cast(build.apply("where", is_kept, 0, 1), out.dtype))
    arguments = x, x.dtype.type(0), Position((0,) * (x.ndim - 2) + (-1, 1)), edge
    return through_aligned(out, lambda target: run_map(name, expression, [target], arguments))


def tril(x: Operand, /, k: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Return each matrix with zeros above diagonal `k`. `out=x` does it in place."""
    return _triangle("tril", x, k, out)


def triu(x: Operand, /, k: int = 0, *, out: Tensor | None = None) -> Tensor:
    """Return each matrix with zeros below diagonal `k`. `out=x` does it in place."""
    return _triangle("triu", x, k, out)


def diagonal(x: Operand, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
    """Return a view of the diagonal of two axes, as the last axis. It can be written to."""
    x, offset = as_tensor(x), operator.index(offset)
    if x.ndim < 2:
        raise ValueError(f"a diagonal needs at least two dimensions, not shape {x.shape}")
    x = moveaxis(x, normalize_axis_tuple((axis1, axis2), x.ndim), (-2, -1))
    x = x[..., max(-offset, 0) :, max(offset, 0) :]
    shape, strides = (*x.shape[:-2], min(x.shape[-2:])), (*x.strides[:-2], sum(x.strides[-2:]))
    return x._view(Layout(shape, strides, x.dtype))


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
    x = as_tensor(x, common_device((x, out)))
    return reductions.sum(diagonal(x, offset, axis1, axis2), -1, dtype, out=out)


def outer(x1: Operand, x2: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return the matrix of `x1[i] * x2[j]`. Both operands are flattened first."""
    device = common_device((x1, x2, out))
    a, b = as_tensor(x1, device), as_tensor(x2, device)
    return multiply(reshape(a, (a.size, 1)), reshape(b, (1, b.size)), out)


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1, out: Tensor | None = None) -> Tensor:
    """Return the sum of `conj(x1) * x2` along `axis`. The other axes broadcast."""
    if out is not None:
        require_writeable(out)
    device = common_device((x1, x2, out))
    a, b = (apart_from(out, as_tensor(x, device)) for x in (x1, x2))
    for x in (a, b):
        dtypes.require_numeric(x.dtype, "vecdot")
    given = f"shapes {a.shape} and {b.shape}"
    a, b = (moveaxis(x, normalize_axis_index(axis, x.ndim), -1) for x in (a, b))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot: {given} differ in length on axis {axis}")
    shape, dtype = broadcast_shapes(a.shape, b.shape), device._implied(promote([a.dtype, b.dtype]))
    call = Reduction("vecdot", (len(shape) - 1,), False, dtype, Scaling(dtype).sum_dtype, dtype)
    return reduce(call, (broadcast_to(a, shape), b), out)
