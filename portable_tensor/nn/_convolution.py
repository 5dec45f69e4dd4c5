"""Convolution, in the sense of neural networks."""

import math
import operator

from .._core import dtypes
from .._core.layout import ShapeLike
from .._core.options import current_options
from .._core.scalar_ops import promote
from .._core.window import Window
from .._launch.conv import plan_conv
from .._launch.gemm import Scaling
from .._ops.applying import Operand
from .._ops.arithmetic import add
from .._ops.checks import require_output
from .._ops.copying import aligned, apart_from, as_tensor, assign
from .._ops.reducing import Reduction, reduce
from .._ops.views import broadcast_to, moveaxis, reshape
from .._tensor import Tensor, new_tensor
from ._windows import as_images, windows_of

# With one input channel and no more filters than this, a product's tiles would be mostly empty.
_MOST_DIRECT_FILTERS = 8


def conv(
    x: Operand,
    weight: Operand,
    bias: Operand | None = None,
    *,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    groups: int = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Cross-correlate `(N, C, *spatial)` with filters `(O, C / groups, *kernel)`, as PyTorch does.

    The result is `(N, O, *positions)`, plus `bias` of shape `(O,)`. `stride`, `padding` (with
    zeros) and `dilation` are each an int, or one per spatial axis.
    """
    x = as_images("conv", x, weight, bias, out)
    weight, groups = aligned(as_tensor(weight, x.device)), operator.index(groups)
    addend = None if bias is None else as_tensor(bias, x.device)
    operands = [each for each in (x, weight, addend) if each is not None]
    for each in operands:
        dtypes.require_numeric(each.dtype, "conv")
    if (
        weight.ndim != x.ndim
        or groups < 1
        or weight.shape[1] * groups != x.shape[1]
        or len(weight) % groups
    ):
        raise ValueError(
            f"conv of shape {x.shape} in {groups} groups needs a weight of shape (O, C / groups, "
            f"*kernel), with O a multiple of the groups, not {weight.shape}"
        )
    if addend is not None and addend.shape != weight.shape[:1]:
        raise ValueError(f"the bias must have shape {weight.shape[:1]}, not {addend.shape}")
    window = Window.parse(x.ndim - 2, weight.shape[2:], stride, padding, dilation)
    shape = (len(x), len(weight), *window.positions(x.shape[2:]))
    scaling = Scaling(x.device._implied(promote([each.dtype for each in operands])))
    if out is None:
        out = new_tensor(x.device, shape, scaling.dtype)
    else:
        require_output(out, shape, "conv")
        dtypes.require_castable(scaling.dtype, out.dtype, "conv")
    if not out.size:
        return out

    windows = windows_of(aligned(x), window)
    windows = reshape(windows, (len(x), groups, weight.shape[1], *windows.shape[2:]), copy=False)
    filters = reshape(weight, (groups, len(weight) // groups, *weight.shape[1:]))
    is_direct = filters.shape[2] == 0 or (
        filters.shape[2] == 1 and filters.shape[1] <= _MOST_DIRECT_FILTERS
    )
    sums = (_direct if is_direct else _as_product)(windows, filters, scaling, shape)
    if addend is None:
        assign(out, sums, "conv")
    else:
        add(sums, reshape(apart_from(out, addend), (-1, *[1] * (x.ndim - 2))), out=out)
    return out


def _direct(windows: Tensor, filters: Tensor, scaling: Scaling, shape: tuple[int, ...]) -> Tensor:
    """Each output sums its own window: (N, G, C, *positions, *taps) by (G, O, C, *taps)."""
    axes = len(shape) - 2
    spread = filters[:, :, :, *[None] * axes]
    whole = (*windows.shape[:2], filters.shape[1], *windows.shape[2:])
    summed = (3, *range(4 + axes, 4 + 2 * axes))
    call = Reduction(
        "dot", summed, False, scaling.dtype, scaling.sum_dtype, scaling.scalar_dtype, "conv"
    )
    return reshape(reduce(call, (broadcast_to(windows[:, :, None], whole), spread), None), shape)


def _as_product(
    windows: Tensor, filters: Tensor, scaling: Scaling, shape: tuple[int, ...]
) -> Tensor:
    """Per group, the filters times the columns of all images, which only the loader ever sees."""
    groups, rows = filters.shape[:2]
    matrices = reshape(filters, (groups, rows, -1))
    columns = math.prod(shape) // shape[1]
    sums = new_tensor(windows.device, (groups, rows, columns), scaling.scalar_dtype, dense=True)
    plan = plan_conv(
        windows.device, current_options(), scaling, sums._layout, matrices._layout, windows._layout
    )
    plan((sums, matrices, windows), ())
    return moveaxis(reshape(sums, (shape[1], shape[0], *shape[2:])), 0, 1)
