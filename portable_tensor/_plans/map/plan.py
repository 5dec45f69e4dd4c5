"""Plans element-wise kernels: picks the layout class and the grid."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._core import Axis, Expression, Options, ceil_div, count_of, dtypes, identity, loops
from ..._core.layout import WIDEST_ACCESS, Layout, Shape
from ..common import Device, Launch, Work, effort_of
from ..common import operands as described
from ..common.nests import capped_groups, in_blocks, nest_constants, stride_constants
from ..common.operands import Access, Source, Walked, cached_plan
from . import small

# Below this extent a transposing tile would be mostly empty.
_LEAST_TILED_EXTENT = 12
# Enough that a CPU runtime's cost per work item vanishes.
_ELEMENTS_PER_CPU_ITEM = 2**14
_FEW_OPERANDS = 4  # as many as one operation has
_LEAST_SHUFFLED = 2**16


@dataclass
class _Geometry:
    template: str
    layout_class: str
    nest: list[Axis]
    access: dict[str, Access]
    parameters: dict[str, Any]
    constants: dict[str, int]
    groups: int
    group_size: int


@cached_plan
def plan_map(
    device: Device,
    options: Options,
    operation: str,
    expression: Expression,
    outputs: tuple[Layout, ...],
    sources: tuple[Source, ...],
    is_call: bool = True,
    shape: Shape | None = None,
) -> Launch | None:
    """The launch that computes `expression` at every element, or None if there are none.

    All layouts are aligned and have the outputs' shape. Call the launch with the output tensors
    and then the input tensors, and with the scalars. An expression that only scatters has no
    outputs, and needs `shape`.
    """
    shape = outputs[0].shape if shape is None else shape
    if 0 in shape:
        return None
    if len(outputs) == len(expression.results) > 0 and small.suits(device, options, shape):
        work = Work(operation, "map/general", 0, 0, is_call)
        return small.plan(device, work, expression, outputs, sources)
    results = described.describe_outputs(outputs)
    arguments = described.describe_arguments(sources, expression.arguments)
    walked = [x for x in results + arguments if x.operand.role != "scalar"]
    strides = [
        described.element_strides(x, len(shape)) for x in (*outputs, *sources) if x is not None
    ]
    axes = loops.merged(loops.axes_of(shape, strides), leader=0 if outputs else None)
    axes = axes or [Axis(1, (1,) * len(walked))]
    index_dtype = loops.index_dtype_for(loops.reach_of(axes), options.index_dtype)

    crossing = _crossing_axis(walked, axes)
    if device.settings.map.form == "cpu":
        geometry = _runs(device, walked, axes, crossing)
    else:
        tiled = None if crossing is None else _tiled(device, walked, axes, crossing)
        geometry = tiled or _coalesced(device, walked, axes)

    kernel = device.compiler.kernel(
        f"map/{geometry.template}",
        expression=expression,
        outputs=described.with_access(results, geometry.access),
        arguments=described.with_access(arguments, geometry.access),
        rank=len(geometry.nest),
        index_dtype=index_dtype,
        **geometry.parameters,
    )
    nest = "pack" if geometry.template == "coalesced" else "tile"
    return Launch(
        kernel,
        capped_groups(geometry.groups, device, options),
        geometry.group_size,
        geometry.constants | nest_constants(nest, geometry.nest, _names(walked), index_dtype),
        Work(
            operation,
            f"map/{geometry.layout_class}",
            described.bytes_touched(walked, axes),
            0,
            is_call,
            math.prod(shape) * effort_of(expression),
        ),
    )


@cached_plan
def plan_copy(
    device: Device, options: Options, operation: str, out: Layout, source: Layout
) -> Launch | None:
    """Moves the widest words that both sides allow, so any dtype and alignment will do."""
    itemsize = out.dtype.itemsize
    size = math.gcd(itemsize, out.common_alignment, source.common_alignment)
    is_whole_complex = size == 16 and out.dtype == dtypes.complex128
    word = out.dtype if is_whole_complex else dtypes.unsigned_of_size(min(size, 8))

    def as_words(x: Layout) -> Layout:
        return x._replace(dtype=word) if word.itemsize == itemsize else x.in_parts(word)

    outputs, sources = (as_words(out),), (as_words(source.broadcast(out.shape)),)
    return plan_map(device, options, operation, identity([word]), outputs, sources)


def _names(walked: Sequence[Walked]) -> list[str]:
    return [x.name for x, _ in walked]


def _transposed(walked: Sequence[Walked], rows: Axis, columns: Axis) -> dict[str, Access]:
    """The inputs that lie closer together down the rows than along the columns."""
    return {
        x.name: "transposed"
        for (x, _), down, along in zip(walked, rows.strides, columns.strides)
        if x.role == "input" and 0 < abs(down) < abs(along) and abs(down) <= 2
    }


def _crossing_axis(walked: Sequence[Walked], axes: Sequence[Axis]) -> int | None:
    """An axis that is fastest for some input, though not for the output."""
    if axes[-1].extent >= _LEAST_TILED_EXTENT:
        for number, axis in enumerate(axes[:-1]):
            if axis.extent >= _LEAST_TILED_EXTENT and _transposed(walked, axis, axes[-1]):
                return number
    return None


def _coalesced(device: Device, walked: Sequence[Walked], axes: Sequence[Axis]) -> _Geometry:
    *others, columns = axes
    lanes = WIDEST_ACCESS // max(x.dtype.itemsize for x, _ in walked)
    wastes_lanes = bool(others) and columns.extent % lanes != 0 and columns.extent < 4 * lanes
    access = described.vector_access(walked, columns, others, lanes)
    if access is None or wastes_lanes:
        lanes, access, layout_class = 1, {}, "general"
    else:
        layout_class = "rows" if others else "flat"
    nest = loops.padded([*others, in_blocks(columns, lanes)], len(walked), (1, 2, 3, 4, 6, 8))
    group_size, steps = device.settings.map.group_size, 1
    if layout_class == "general":  # a few loads in flight are enough, and more would spill
        loaded = sum(x.dtype.itemsize for x, _ in walked if x.role == "input")
        steps = 4 if loaded <= 32 else 2 if loaded <= 64 else 1
    walks: tuple[str, ...] = ()
    if len(walked) > _FEW_OPERANDS:  # a stencil's shifted reads share their index arithmetic
        strides = list(zip(*(axis.strides for axis in axes)))
        walks = tuple(_names(walked)[strides.index(own)] for own in strides)
    blocks = ceil_div(count_of(nest), group_size * steps)
    return _Geometry(
        "coalesced",
        layout_class,
        nest,
        access,
        {"lanes": lanes, "steps": steps, "walks": walks, "group_size": group_size},
        {"columns": columns.extent, "packs": count_of(nest), "blocks": blocks}
        | stride_constants("lane", columns, _names(walked)),
        blocks,
        group_size,
    )


def _tile_constants(
    walked: Sequence[Walked], rows: Axis, columns: Axis, nest: list[Axis]
) -> dict[str, int]:
    return (
        {"rows": rows.extent, "columns": columns.extent, "tiles": count_of(nest)}
        | stride_constants("row", rows, _names(walked))
        | stride_constants("lane", columns, _names(walked))
    )


def _tiled(
    device: Device, walked: Sequence[Walked], axes: Sequence[Axis], crossing: int
) -> _Geometry | None:
    """None if the transposed inputs do not fit in local memory."""
    *others, columns = axes
    rows = others.pop(crossing)
    access = _transposed(walked, rows, columns)
    settings = device.settings
    staged_bytes = sum(x.dtype.itemsize for x, _ in walked if x.name in access)
    edge = min(settings.map.tile, settings.map.group_size)
    while edge * (edge + 1) * staged_bytes > settings.limits.local_memory * 3 // 4:
        edge //= 2
    if edge < 16:
        return None
    edge = min(edge, max(loops.power_of_two_above(min(rows.extent, columns.extent)), 32))
    tiles = [in_blocks(rows, edge), in_blocks(columns, edge)]
    nest = loops.padded(others + tiles, len(walked), (3, 6))
    group_size = min(settings.map.group_size, edge * edge)
    return _Geometry(
        "tiled",
        "tiled",
        nest,
        access,
        {"edge": edge, "group_size": group_size},
        _tile_constants(walked, rows, columns, nest),
        count_of(nest),
        group_size,
    )


def _runs(
    device: Device, walked: Sequence[Walked], axes: Sequence[Axis], crossing: int | None
) -> _Geometry:
    settings = device.settings.map
    *others, columns = loops.padded(axes, len(walked), (2,))
    down = -1 if crossing is None else crossing
    if columns.extent < settings.lanes // 2 and others[-1].extent <= settings.lanes // 2:
        # Neither of the last two axes could fill a vector, so the longest takes the rows' place.
        down = max(reversed(range(len(others))), key=lambda axis: others[axis].extent)
    rows = others.pop(down)
    access: dict[str, Access] = {}
    layout_class, edge = "general", 0
    is_long = count_of(axes) >= _LEAST_SHUFFLED and not {-1, 2}.isdisjoint(columns.strides)
    width = min(columns.extent, _ELEMENTS_PER_CPU_ITEM)
    height = _ELEMENTS_PER_CPU_ITEM // width
    # A gather pays in full for the idle lanes at the end of each row.
    has_idle_gather = columns.extent % settings.lanes and any(x.is_table for x, _ in walked)
    least_columns = settings.lanes * 3 if has_idle_gather else settings.lanes // 2
    if crossing is not None:
        layout_class, access = "tiled", _transposed(walked, rows, columns)
        width = height = edge = settings.tile
    elif len(axes) == 1 and set(columns.strides) == {1}:
        layout_class, access = "flat", dict.fromkeys(_names(walked), "unit")
    elif columns.extent < least_columns < rows.extent:
        # Rows too short for a vector: run down them instead, a cached stretch at a time.
        rows, columns = columns, rows
        width, height = 256, rows.extent
    elif is_long or len(walked) > _FEW_OPERANDS:
        # A test of each stride at each vector would show. Shuffles pay only for long runs.
        access = {
            name: described.FIXED_STRIDES.get(n, "strided") if is_long or n in (0, 1) else "strided"
            for name, n in zip(_names(walked), columns.strides)
        }

    tiles = [in_blocks(rows, height), in_blocks(columns, width)]
    nest = loops.padded(others + tiles, len(walked), (2,) if layout_class == "flat" else (4, 8))
    tile_size = min(height, rows.extent) * min(width, columns.extent)
    tiles_per_item = max(_ELEMENTS_PER_CPU_ITEM // tile_size, 1)
    return _Geometry(
        "runs",
        layout_class,
        nest,
        access,
        {"lanes": settings.lanes, "edge": edge},
        _tile_constants(walked, rows, columns, nest)
        | {"tile_height": height, "tile_width": width, "tiles_per_item": tiles_per_item},
        ceil_div(count_of(nest), tiles_per_item),
        1,
    )
