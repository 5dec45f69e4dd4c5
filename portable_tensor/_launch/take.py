"""Plans the check of indices, and the gather that follows it."""

import math
from typing import Any

from .._core import loops
from .._core.layout import Layout
from .._core.loops import Axis, ceil_div, count_of
from .._core.options import Options
from .._runtime.device import Device
from .._runtime.launches import Launch
from .._runtime.profiler import Work
from .nests import capped_groups, in_blocks, nest_constants, stride_constants
from .operands import cached_plan, element_strides

_WORDS = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong", 16: "uint4"}
_ELEMENTS_PER_CPU_ITEM = 2**13
_ELEMENTS_PER_GPU_ITEM = 4


def _walk(
    device: Device,
    options: Options,
    work: Work,
    axes: list[Axis],
    operands: list[str],
    reach: int,
    constants: dict[str, int],
    **parameters: Any,
) -> Launch:
    """The launch of the template `work.variant` over `axes`, in the first operand's order."""
    settings = device._settings.sort
    *others, columns = loops.merged(axes, leader=0) or [Axis(1, (0,) * len(operands))]
    if settings.form == "cpu":
        run, group_size = _ELEMENTS_PER_CPU_ITEM, 1
        units_per_item = max(run // columns.extent, 1)
    else:
        run, group_size, units_per_item = 1, settings.group_size, _ELEMENTS_PER_GPU_ITEM
    nest = loops.padded([*others, in_blocks(columns, run)], len(operands), (2, 4, 8))
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    kernel = device._programs.kernel(
        work.variant,
        rank=len(nest),
        run=run,
        group_size=group_size,
        index_dtype=index_dtype,
        **parameters,
    )
    blocks = ceil_div(count_of(nest), group_size * units_per_item)
    constants = (
        constants
        | {"columns": columns.extent, "units": count_of(nest)}
        | {"blocks": blocks, "units_per_item": units_per_item}
        | nest_constants("unit", nest, operands, index_dtype)
        | stride_constants("lane", columns, operands)
    )
    return Launch(kernel, capped_groups(blocks, device, options), group_size, constants, work)


@cached_plan
def plan_check(
    device: Device, options: Options, operation: str, indices: Layout, extent: int
) -> Launch:
    """Call the launch with an int32 flag of 0, and the indices: aligned, and not empty."""
    axes = loops.axes_of(indices.shape, [element_strides(indices)])
    work = Work(operation, "take/check", indices.size * indices.dtype.itemsize, 0, False)
    reach, constants = loops.reach_of(axes), {"extent": extent}
    return _walk(device, options, work, axes, ["indices"], reach, constants, dtype=indices.dtype)


@cached_plan
def plan_gather(
    device: Device,
    options: Options,
    operation: str,
    out: Layout,
    source: Layout,
    indices: Layout,
    indexed: Axis,
) -> Launch:
    """Call the launch with `out` (not empty), the source and the indices (aligned and in range).

    The layouts have one shape. `source` stays at position 0 of the `indexed` axis, whose stride
    is in bytes. Elements move as the widest words that both sides allow, so any dtype will do.
    """
    itemsize, (axis_stride,) = out.dtype.itemsize, indexed.strides
    word = math.gcd(itemsize, out.common_alignment, source.common_alignment, axis_stride)
    in_words = [tuple(stride // word for stride in x.strides) for x in (out, source)]
    axes = loops.axes_of(out.shape, [*in_words, element_strides(indices)])
    axes.append(Axis(itemsize // word, (1, 1, 0)))
    reach = loops.reach_of(axes) + indexed.extent * max(abs(axis_stride) // word, 1)
    return _walk(
        device,
        options,
        Work(operation, "take/gather", 2 * out.size * itemsize),
        axes,
        ["out", "source", "indices"],
        reach,
        {"extent": indexed.extent, "axis_stride": axis_stride // word},
        word=_WORDS[word],
        dtype=indices.dtype,
    )
