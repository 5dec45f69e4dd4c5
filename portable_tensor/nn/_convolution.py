"""Convolution, in the sense of neural networks."""

import math
import operator

from .._core import Builder, DType, Options, current_options, dtypes, result_dtype
from .._core.layout import Layout, Shape, ShapeLike, as_extents, dense_layout
from .._engine.operations import Operation, operation_of
from .._numpy.arrays.views import broadcast_to, reshape
from .._numpy.base import Operand, Tensor, check_output, differentiable, new_result, new_tensor
from .._numpy.base.copies import aligned, apart_from, as_operand, through_aligned
from .._numpy.base.expressions import defer
from .._numpy.reduce.call import Reduction, reduce
from .._plans.common.operands import cached_plan
from .._plans.gemm.plan import Scaling
from .._plans.nn.conv import plan_conv
from .._plans.patches.plan import PatchWindow
from ._windows import WindowView, as_images, plan_windows

# With one input channel and no more filters than this, a product's tiles would be mostly empty.
_MOST_DIRECT_FILTERS = 8


@differentiable("conv", "x weight bias")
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
    x, groups = aligned(as_images("conv", x, weight, bias, out)), operator.index(groups)
    device = x.device
    filters = aligned(as_operand(weight, x))
    addends = [] if bias is None else [as_operand(bias, x, filters)]
    geometry = tuple(map(as_extents, (stride, padding, dilation)))
    layouts = [each.layout for each in (x, filters, *addends)]
    shape, scaling, windows = _plan(current_options(), groups, geometry, *layouts)
    if out is None:
        out = new_result(device, shape, scaling.dtype)
    else:
        check_output("conv", out, shape, scaling.dtype)
    if not out.size:
        return out

    per_group, channels = len(filters) // groups, filters.shape[1]
    is_direct = channels == 0 or (channels == 1 and per_group <= _MOST_DIRECT_FILTERS)
    # As (N, G, C, *positions, *taps). Splitting an axis never needs a copy.
    by_group = windows(x).reshape(len(x), groups, channels, *windows.windows.shape[2:])
    sums = (_direct if is_direct else _as_product)(by_group, filters, groups, scaling, shape)
    inputs = [sums, *(apart_from(out, each)[:, *[None] * (len(shape) - 2)] for each in addends)]
    delivery = _delivery(out.dtype, *[each.dtype for each in inputs])
    return through_aligned(out, lambda target: defer(delivery, inputs, target))


@cached_plan
def _plan(
    options: Options,  # `default_float` decides the dtype
    groups: int,
    geometry: tuple[Shape, ...],
    x: Layout,
    weight: Layout,
    *bias: Layout,
) -> tuple[Shape, Scaling, WindowView]:
    for each in (weight, *bias):
        dtypes.require_numeric(each.dtype, "conv")
    if (
        len(weight.shape) != len(x.shape)
        or groups < 1
        or weight.shape[1] * groups != x.shape[1]
        or weight.shape[0] % groups
    ):
        raise ValueError(
            f"conv of shape {x.shape} in {groups} groups needs a weight of shape (O, C / groups, "
            f"*kernel), with O a multiple of the groups, not {weight.shape}"
        )
    if bias and bias[0].shape != weight.shape[:1]:
        raise ValueError(f"the bias must have shape {weight.shape[:1]}, not {bias[0].shape}")
    window = PatchWindow.parse(len(x.shape) - 2, weight.shape[2:], *geometry)
    shape = (x.shape[0], weight.shape[0], *window.positions(x.shape[2:]))
    return shape, Scaling(result_dtype(x, weight, *bias)), plan_windows(x, window)


@cached_plan
def _delivery(out: DType, sums: DType, *bias: DType) -> Operation:
    """Puts the sums in the output's layout and dtype, and adds the bias on the way."""
    build = Builder([sums, *bias])
    value = build.apply("add", 0, build.cast(1, sums)) if bias else 0
    return operation_of("conv", build.finish(build.cast(value, out)))


def _direct(windows: Tensor, weight: Tensor, groups: int, scaling: Scaling, shape: Shape) -> Tensor:
    """Each output sums its own window."""
    axes = len(shape) - 2
    filters = reshape(weight, (groups, len(weight) // groups, *weight.shape[1:]))
    whole = (*windows.shape[:2], filters.shape[1], *windows.shape[2:])
    summed = (3, *range(4 + axes, 4 + 2 * axes))
    call = Reduction(
        "dot", summed, False, scaling.dtype, scaling.sum_dtype, scaling.scalar_dtype, "conv"
    )
    factors = broadcast_to(windows[:, :, None], whole), filters[:, :, :, *[None] * axes]
    return reshape(reduce(call, factors, None), shape)


def _as_product(
    windows: Tensor, weight: Tensor, groups: int, scaling: Scaling, shape: Shape
) -> Tensor:
    """Per group, the filters times the columns of all images, which only the loader ever sees."""
    device, dtype = windows.device, scaling.scalar_dtype
    filters = reshape(weight, (groups, len(weight) // groups, math.prod(weight.shape[1:])))
    sums = new_tensor(device, (*filters.shape[:2], math.prod(shape) // shape[1]), dtype, dense=True)
    layouts = sums.layout, filters.layout, windows.layout
    plan = plan_conv(device, current_options(), scaling, *layouts)
    plan((sums, filters, windows), ())
    return sums.with_layout(dense_layout(shape, dtype, (1, 0, *range(2, len(shape)))))
