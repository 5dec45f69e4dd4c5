"""Plans the kernels that work on a packed lower triangle."""

import math
from typing import NamedTuple

from ..._core import Expression, ceil_div, count_of, loops
from ..common import Device, DType, Launch, Layout, Options, Shape, Work, effort_of, launch_of
from ..common import operands as described
from ..common.nests import capped_groups, in_blocks, nest_constants, stride_constants
from ..common.operands import Source, cached_plan, element_strides
from ..gemm.plan import Scaling

_CPU_RUN = 4096
_CPU_OUTPUTS_PER_ITEM = 32


class Area(NamedTuple):
    """The part of an n by n matrix that a launch covers: whole rows, or the diagonal."""

    shape: Shape
    first_row: int = 0
    is_diagonal: bool = False


def _reach(data: Layout) -> int:
    return 2 * data.size * max(abs(element_strides(data)[0]), 1)  # before the halving


@cached_plan
def plan_elements(
    device: Device,
    options: Options,
    operation: str,
    expression: Expression,
    region: Area,
    out: Layout,
    sources: tuple[Source, ...],
) -> Launch:
    """The layouts are aligned. A 1-d one is packed data; the others have the region's shape.

    The region is not empty. Call the launch with the output and the inputs, and with the scalars.
    """
    every = described.describe_outputs([out]) + described.describe_arguments(
        sources, expression.arguments
    )
    walked = [
        (x.name, source) for (x, _), source in zip(every, (out, *sources)) if source is not None
    ]
    packed = {name: x for name, x in walked if isinstance(x, Layout) and len(x.shape) == 1}
    strides = [(0,) * (name in packed) + element_strides(x) for name, x in walked]
    rows, columns = loops.axes_of(region.shape, strides)
    reach = max(loops.reach_of([rows, columns]), *map(_reach, packed.values()))
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)

    settings = device.settings.map
    run, group_size = (_CPU_RUN, 1) if settings.form == "cpu" else (1, settings.group_size)
    result, *arguments = described.with_access(every, {})
    variant = {"expression": expression, "out": result, "run": run}
    variant |= {"arguments": tuple(arguments), "packed": tuple(packed)}
    nest, names = [rows, in_blocks(columns, run)], [name for name, _ in walked]
    constants = (
        nest_constants("unit", nest, names, index_dtype)
        | stride_constants("lane", columns, names)
        | {"first_row": region.first_row, "columns": columns.extent, "units": count_of(nest)}
        | {"columns_per_row": region.is_diagonal}
    )
    groups = capped_groups(ceil_div(count_of(nest), group_size), device, options)
    size = math.prod(region.shape)
    effort = size * effort_of(expression)
    work = Work(operation, "packed/elements", size * out.dtype.itemsize, effort=effort)
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)


@cached_plan
def plan_matvec(
    device: Device,
    options: Options,
    dtype: DType,
    data: Layout,
    vector: Layout,
    has_lower: bool,
    has_upper: bool,
) -> Launch:
    """Call the launch with a contiguous output of `dtype`, the data and the vector, none empty."""
    settings, scaling = device.settings.map, Scaling(dtype)
    side, per_item = 1, _CPU_OUTPUTS_PER_ITEM
    if settings.form == "gpu":
        side, per_item = min(loops.power_of_two_below(math.isqrt(settings.group_size)), 16), 1
    n, ((data_stride,), (vector_stride,)) = vector.size, map(element_strides, (data, vector))
    reach = max(_reach(data), n * abs(vector_stride))
    kernel = device.compiler.kernel(
        "packed/matvec",
        data_dtype=data.dtype,
        vector_dtype=vector.dtype,
        sum_dtype=scaling.sum_dtype,
        out_dtype=dtype,
        finish=scaling.finish(dtype),
        side=side,
        per_item=per_item,
        index_dtype=loops.index_dtype_for(reach, options.index_dtype),
    )
    constants = {"data_stride": data_stride, "vector_stride": vector_stride, "n": n}
    constants |= {"has_lower": has_lower, "has_upper": has_upper}
    nbytes = (has_lower + has_upper) * data.size * data.dtype.itemsize
    work = Work("packed matmul", "packed/matvec", nbytes)
    return Launch(kernel, ceil_div(n, side * per_item), side * side, constants, work)
