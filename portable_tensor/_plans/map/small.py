"""The quick plan of a small element-wise kernel with up to two axes: see `common/small.py`."""

import math
from typing import Any

from ..._core import DType, Expression, Layout, Options, Shape
from ..._core.loops import ceil_div, division_constants, index_dtype_for
from ..._runtime.programs.launches import CompiledKernel, Launch
from ..common import Device, Work
from ..common import operands as described
from ..common.operands import Source, cached_plan
from ..common.small import is_allowed, kinds_of, small_launch, walked_strides

# Up to here the launch takes longer than the kernel. A CPU gives this much to one core anyway.
_MOST_ELEMENTS = {"gpu": 2**17, "cpu": 2**14}


def suits(device: Device, options: Options, shape: Shape) -> bool:
    is_small = math.prod(shape) <= _MOST_ELEMENTS[device.settings.map.form]
    return is_small and len(shape) - shape.count(1) <= 2 and is_allowed(options)


@cached_plan
def _kernel(
    device: Device, expression: Expression, kinds: tuple[Source, ...], index_dtype: DType
) -> tuple[CompiledKernel, list[tuple[str, str]]]:
    """Also the names of each walked operand's strides, down and across."""
    settings = device.settings.map
    outputs = described.describe_outputs([Layout((), (), x) for x in expression.result_dtypes])
    arguments = described.describe_arguments(kinds, expression.arguments)
    template, strides = "coalesced", ("pack_stride0", "pack_stride1")
    parameters: dict[str, Any] = {
        "lanes": 1,
        "steps": 1,
        "walks": (),
        "group_size": settings.group_size,
    }
    if settings.form == "cpu":
        template, strides = "runs", ("row_stride", "lane_stride")
        parameters = {"lanes": settings.lanes, "edge": 0}
    kernel = device.compiler.kernel(
        f"map/{template}",
        expression=expression,
        outputs=described.with_access(outputs, {}),
        arguments=described.with_access(arguments, {}),
        rank=2,
        index_dtype=index_dtype,
        **parameters,
    )
    walked = [x.name for x, _ in outputs + arguments if x.role != "scalar"]
    return kernel, [(f"{name}_{strides[0]}", f"{name}_{strides[1]}") for name in walked]


def plan(
    device: Device,
    work: Work,
    expression: Expression,
    outputs: tuple[Layout, ...],
    sources: tuple[Source, ...],
) -> Launch:
    shape, settings = outputs[0].shape, device.settings.map
    walked, nbytes, reach = walked_strides(outputs + sources, shape)
    index_dtype = index_dtype_for(reach, None)
    kernel, names = _kernel(device, expression, kinds_of(sources), index_dtype)
    axes = [(n, [x[axis] for x in walked]) for axis, n in enumerate(shape) if n > 1]
    (rows, down), (columns, across) = [(1, [0] * len(walked))] * (2 - len(axes)) + axes
    if 0 < abs(down[0]) < abs(across[0]):
        rows, down, columns, across = columns, across, rows, down
    if down == [step * columns for step in across]:
        rows, columns = 1, rows * columns
    elif settings.form == "cpu" and columns < settings.lanes // 2 < rows:  # too short for a vector
        rows, down, columns, across = columns, across, rows, down

    if settings.form == "cpu":
        groups = group_size = 1
        constants = {"rows": rows, "columns": columns, "tile_height": rows, "tile_width": columns}
        constants |= {"tiles": 1, "tiles_per_item": 1, "tile_extent1": 1, "tile_magic1": 1}
    else:
        groups, group_size = ceil_div(rows * columns, settings.group_size), settings.group_size
        magic, shift = division_constants(columns, 8 * index_dtype.itemsize)
        constants = {"columns": columns, "packs": rows * columns, "blocks": groups}
        constants |= {"pack_extent1": columns, "pack_magic1": magic, "pack_shift1": shift}
    for (row_name, column_name), row_step, column_step in zip(names, down, across):
        constants[row_name], constants[column_name] = row_step, column_step
    work = Work(work.operation, work.variant, nbytes, 0, work.is_call)
    return small_launch(kernel, groups, group_size, constants, work, index_dtype)
