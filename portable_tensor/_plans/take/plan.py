"""Plans the check of indices, and the scatter that may follow it."""

import math
from typing import Any, Literal, TypeAlias

from ..._core import Axis, ceil_div, count_of, dense_layout, dtypes, loops
from ..common import Device, Launch, Layout, Options, Work, cached_plan, element_strides, launch_of
from ..common.nests import capped_groups, in_blocks, nest_constants, stride_constants

_WORDS = {1: "uchar", 2: "ushort", 4: "uint", 8: "ulong", 16: "uint4"}
_ELEMENTS_PER_CPU_ITEM = 2**13
_ELEMENTS_PER_GPU_ITEM = 4

# What a scatter does about an index that comes twice: see cl_kernels/take/scatter.cl.mako.
Repeats: TypeAlias = Literal["harmless", "claimed", "in order"]


def plan_walk(
    device: Device,
    options: Options,
    work: Work,
    axes: list[Axis],
    operands: list[str],
    reach: int,
    constants: dict[str, int],
    *,
    sharers: int | None = None,
    walks: int = 1,
    per_gpu_item: int = _ELEMENTS_PER_GPU_ITEM,
    **parameters: Any,
) -> Launch:
    """The launch of the template `work.variant` over `axes`, in the first operand's order.

    With `sharers`, each of the `walks` has just that many groups, and they take the axes in the
    order given.
    """
    settings = device.settings.sort
    axes = loops.merged(axes, leader=None if sharers else 0)
    *others, columns = axes or [Axis(1, (0,) * len(operands))]
    if settings.form == "cpu":
        run, group_size = _ELEMENTS_PER_CPU_ITEM, 1
        units_per_item = max(run // columns.extent, 1)
    else:
        run, group_size, units_per_item = 1, settings.group_size, per_gpu_item
    nest = loops.padded([*others, in_blocks(columns, run)], len(operands), (2, 4, 8))
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    parameters |= {"rank": len(nest), "run": run}
    blocks = ceil_div(count_of(nest), group_size * units_per_item)
    constants = (
        constants
        | {"columns": columns.extent, "units": count_of(nest)}
        | {"blocks": blocks, "units_per_item": units_per_item}
        | nest_constants("unit", nest, operands, index_dtype)
        | stride_constants("lane", columns, operands)
    )
    groups = sharers or capped_groups(blocks, device, options)
    constants["sharers"] = groups
    return launch_of(device, work, index_dtype, walks * groups, group_size, constants, **parameters)


@cached_plan
def plan_check(device: Device, options: Options, indices: Layout) -> Launch:
    """Call the launch with two int32 of 0, and the indices: aligned, and not empty."""
    axes = loops.axes_of(indices.shape, [element_strides(indices)])
    work = Work("take", "take/check", indices.size * indices.dtype.itemsize, 0, False)
    walk = work, axes, ["indices"], loops.reach_of(axes)
    return plan_walk(device, options, *walk, {}, per_gpu_item=16, dtype=indices.dtype)


@cached_plan
def plan_repeats(device: Device, options: Options, indices: Layout, extent: int) -> Launch:
    """Call the launch with an int32 flag and `extent` bits, all 0, and the indices."""
    axes = loops.axes_of(indices.shape, [element_strides(indices)])
    work = Work("put", "take/repeats", indices.size * indices.dtype.itemsize, 0, False)
    walk = work, axes, ["indices"], max(loops.reach_of(axes), extent)
    return plan_walk(device, options, *walk, {"extent": extent}, dtype=indices.dtype)


def _in_words(
    dense: Layout, table: Layout, indexed: Axis, *others: Layout, word: int = 0
) -> tuple[int, list[Axis], int, dict[str, int]]:
    """The bytes of a word; and in words the axes, their reach and constants.

    The word defaults to the widest that both sides allow.
    """
    itemsize, (axis_stride,) = dense.dtype.itemsize, indexed.strides
    word = word or math.gcd(
        itemsize, 16, dense.common_alignment, table.common_alignment, axis_stride
    )
    in_words = [tuple(stride // word for stride in x.strides) for x in (dense, table)]
    axes = loops.axes_of(dense.shape, [*in_words, *map(element_strides, others)])
    axes.append(Axis(itemsize // word, (1, 1, *[0] * len(others))))
    reach = loops.reach_of(axes) + indexed.extent * max(abs(axis_stride) // word, 1)
    return word, axes, reach, {"extent": indexed.extent, "axis_stride": axis_stride // word}


@cached_plan
def plan_claims(
    device: Device, options: Options, indices: Layout, extent: int
) -> tuple[Launch, ...]:
    """Call each launch with `extent` int32 and the indices, for a scatter that is "claimed"."""
    turns = dense_layout(indices.shape, dtypes.uint8)
    axes = loops.axes_of(indices.shape, [element_strides(indices), turns.strides])
    work = Work("put", "take/claim", indices.size * (indices.dtype.itemsize + 4), 0, False)
    walk = work, axes, ["indices", "turn"], max(loops.reach_of(axes), extent)
    return tuple(
        plan_walk(
            device, options, *walk, {"extent": extent, "is_first": is_first}, dtype=indices.dtype
        )
        for is_first in (1, 0)
    )


@cached_plan
def plan_scatter(
    device: Device,
    options: Options,
    target: Layout,
    values: Layout,
    indices: Layout,
    indexed: Axis,
    repeats: Repeats,
    operation: str,
    windows: int = 1,
) -> Launch:
    """Call the launch with the target, the values (not empty), the indices and any claims.

    `target` stays at position 0 of the `indexed` axis, whose stride is in bytes.
    `indices` broadcasts to the shape of the others. With a scalar `operation`, those are aligned.
    Each of `windows` equal parts of the indexed axis gets a walk of its own over all the indices.
    """
    turns = dense_layout(indices.shape, dtypes.uint8).broadcast(values.shape)
    others = indices.broadcast(values.shape), turns
    whole = target.dtype.itemsize if operation else 0
    word, axes, reach, constants = _in_words(values, target, indexed, *others, word=whole)
    name = f"{operation}.at" if operation else "put"
    return plan_walk(
        device,
        options,
        Work(name, "take/scatter", 2 * values.size * values.dtype.itemsize),
        axes,
        ["values", "target", "indices", "turn"],
        reach,
        constants | {"window": ceil_div(indexed.extent, windows), "copy_stride": 0},
        sharers=1 if repeats == "in order" else None,
        walks=windows,
        is_windowed=windows > 1,
        word=None if operation else _WORDS[word],
        dtype=indices.dtype,
        is_claimed=repeats == "claimed",
        combining=(operation, target.dtype, values.dtype) if operation else None,
    )
