"""Plans the GPU form of the matrix product."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.dtypes import DType
from .._core.errors import DeviceError
from .._core.expression import conversion
from .._core.layout import WIDEST_ACCESS, Layout
from .._core.loops import Axis, ceil_div, count_of, index_dtype_for, round_up
from .._core.options import Options
from .._runtime.device import Device
from .._runtime.launches import Launch
from .._runtime.settings import Tile
from .._tensor import Tensor
from .map import plan_map
from .product import OUT, A, B, GemmPlan, Product
from .scratch import Scratch

# Costs are in the time that one compute unit takes for a multiply-add in the fastest tile.
_SECOND_LAUNCH_COST = 1_000_000
_PARTIAL_SUM_COST = 60  # per element, written and read back
_TILE_OVERHEAD_IN_DEPTH = 24  # filling the pipeline, and writing the results
_ITEMS_THAT_FILL_A_UNIT = 256

_LEAST_REPACKED_ELEMENTS = 2**20
_USES_THAT_PAY_FOR_ALIGNING = 1000
_USES_THAT_PAY_FOR_TRANSPOSING = 3000
_LINE_BYTES = 128


class Loader(NamedTuple):
    """How a group reads its slices of one operand."""

    dtype: DType
    along_depth: bool  # whether neighbouring items follow the depth, or the outer axis
    lanes: int  # above 1, the axis they follow has stride 1, and every vector is aligned
    is_conjugated: bool = False


class Tiling(NamedTuple):
    tile: Tile
    splits: int
    depth_per_split: int


def choose(device: Device, product: Product, forced_tile: int | None) -> Tiling:
    """The tile and the split of the depth with the least estimated time."""
    tiles = device._settings.gemm.tiles(product.sum_dtype.itemsize)
    if not tiles:
        raise DeviceError(
            f"no tile in `gemm.tiles_{product.sum_dtype.itemsize}` fits {device.name}: add a "
            'smaller one in your devices.toml, or set `gemm.form = "cpu"`'
        )
    if forced_tile is not None:
        tiles = (tiles[forced_tile],)
    rows, columns, depth = product.rows.extent, product.columns.extent, product.depth.extent
    fastest, units = max(tile.speed for tile in tiles), device._compute_units

    def cost(tiling: Tiling) -> float:
        tile, splits, depth_per_split = tiling
        groups = product.matrices * ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns)
        per_unit = math.ceil(groups * splits * product.computed_share / units)
        occupancy = min(per_unit * tile.group_size / _ITEMS_THAT_FILL_A_UNIT, 1) ** 0.3
        work = tile.rows * tile.columns * (depth_per_split + _TILE_OVERHEAD_IN_DEPTH)
        time = per_unit * work * fastest / tile.speed / occupancy
        if splits > 1:
            partials = splits * product.matrices * rows * columns
            time += _SECOND_LAUNCH_COST + _PARTIAL_SUM_COST * partials / units
        return time

    def tilings(tile: Tile) -> list[Tiling]:
        groups = product.matrices * ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns)
        least = ceil_div(2 * depth, device._settings.quirks.most_loop_steps)
        counts = {least}
        if not product.structure.saves_memory:
            counts |= {max(waves * units // groups, 1) for waves in (1, 2, 4, 8)}
        depths = [
            round_up(ceil_div(depth, count), tile.depth)
            for count in sorted(counts)
            if count >= least
        ]
        return [Tiling(tile, ceil_div(depth, each), each) for each in depths]

    return min((tiling for tile in tiles for tiling in tilings(tile)), key=cost)


def _loader(product: Product, slot: int) -> Loader:
    side = product.side(slot)
    if slot == B and product.windows:
        return Loader(side.dtype, False, 1)
    lanes = WIDEST_ACCESS // max(product.sum_dtype.itemsize, side.dtype.itemsize)
    if slot in product.padded:
        return Loader(side.dtype, False, lanes)
    along_depth = abs(side.depth_stride) < abs(side.outer_stride)
    extent, stride, other_stride = (
        (product.depth.extent, side.depth_stride, side.outer_stride)
        if along_depth
        else (side.outer, side.outer_stride, side.depth_stride)
    )
    is_aligned = side.alignment % (lanes * side.dtype.itemsize) == 0 and all(
        step % lanes == 0 for step in (extent, other_stride, *side.batch_strides)
    )
    return Loader(side.dtype, along_depth, lanes if stride == 1 and is_aligned else 1)


def _pays_to_repack(product: Product, slot: int) -> bool:
    """Aligned vectors along the outer axis load fastest. A copy must be used often to pay."""
    loader, side = _loader(product, slot), product.side(slot)
    uses = product.side(A + B - slot).outer
    if (
        slot == B and product.windows
    ) or side.outer * product.depth.extent < _LEAST_REPACKED_ELEMENTS:
        return False
    if loader.lanes == 1 and product.sum_dtype.itemsize < WIDEST_ACCESS:
        return uses >= _USES_THAT_PAY_FOR_ALIGNING
    return loader.along_depth and uses >= _USES_THAT_PAY_FOR_TRANSPOSING


def _repacked(
    device: Device, options: Options, product: Product, slot: int
) -> tuple[Product, Launch, Scratch]:
    """The product on a copy of an input in whole aligned lines, and the launch that copies."""
    side, depth, dtype = product.side(slot), product.depth.extent, product.sum_dtype
    own, numbering = product.distinct_matrices(slot)
    pitch = round_up(side.outer, _LINE_BYTES // dtype.itemsize)
    elements = count_of(own) * pitch * depth
    shape = (*(axis.extent for axis in own), side.outer, depth)
    old_strides = (*side.batch_strides, side.outer_stride, side.depth_stride)
    new_strides = (*(number * pitch * depth for number in numbering), 1, pitch)
    source = Layout(
        shape, tuple(n * side.dtype.itemsize for n in old_strides), side.dtype, side.alignment
    )
    copy = Layout(shape, tuple(n * dtype.itemsize for n in new_strides), dtype)
    work = product.work.operation
    launch = plan_map(
        device, options, work, conversion(side.dtype, dtype), (copy,), (source,), False
    )
    assert launch is not None

    def replaced(values: tuple[Any, ...], value: Any) -> tuple[Any, ...]:
        return (*values[:slot], value, *values[slot + 1 :])

    *batch, outer, inner = (
        Axis(axis.extent, replaced(axis.strides, stride))
        for axis, stride in zip(
            (*product.batch, product.rows if slot == A else product.columns, product.depth),
            new_strides,
        )
    )
    changed = dataclasses.replace(
        product,
        index_dtype=np.promote_types(
            product.index_dtype, index_dtype_for(elements, options.index_dtype)
        ),
        dtypes=replaced(product.dtypes, dtype),
        batch=tuple(batch),
        rows=outer if slot == A else product.rows,
        columns=outer if slot == B else product.columns,
        depth=inner,
        padded=(*product.padded, slot),
    )
    return changed, launch, Scratch(device, elements * dtype.itemsize)


def plan(device: Device, options: Options, product: Product, tiling: Tiling) -> GemmPlan:
    copies = {}
    for slot in (A, B):
        if not product.structure.saves_memory and _pays_to_repack(product, slot):
            product, launch, scratch = _repacked(device, options, product, slot)
            copies[slot] = launch, scratch
    multiply = _plan_multiply(device, product, tiling)
    if not copies:
        return multiply

    def run(tensors: Sequence[Tensor], scalars: Sequence[Any]) -> None:
        operands = list(tensors)
        for slot, (copy, scratch) in copies.items():
            operands[slot] = scratch.allocate()
            copy((operands[slot], tensors[slot]))
        multiply(operands, scalars)

    return run


def _plan_multiply(device: Device, product: Product, tiling: Tiling) -> Launch:
    tile = tiling.tile
    a, b = product.side(A), product.side(B)
    loaders = [
        _loader(product, slot)._replace(is_conjugated=product.structure.conjugated == slot)
        for slot in (A, B)
    ]
    kernel = device._programs.kernel(
        "gemm/tiled",
        tile.build_options,
        tile=tile,
        window_ranks=product.windows and tuple(map(len, product.windows)),
        a=loaders[0],
        b=loaders[1],
        **product.template_parameters(),
    )
    fragment = WIDEST_ACCESS // product.sum_dtype.itemsize
    out_strides = [axis.strides[OUT] for axis in (*product.batch, product.rows)]
    out_is_aligned = (
        product.columns.strides[OUT] == 1
        and product.alignments[OUT] % (fragment * product.dtypes[OUT].itemsize) == 0
        and all(stride % fragment == 0 for stride in (*out_strides, product.out_split_stride))
    )
    down, across = ceil_div(a.outer, tile.rows), ceil_div(b.outer, tile.columns)
    constants = product.constants(product.batch) | {
        "a_outer_stride": a.outer_stride,
        "a_depth_stride": a.depth_stride,
        "b_outer_stride": b.outer_stride,
        "b_depth_stride": b.depth_stride,
        "out_is_aligned": out_is_aligned,
        "depth_per_split": tiling.depth_per_split,
        "splits": tiling.splits,
        "tiles_down": down,
        "tiles_across": across,
    }
    constants |= product.windows.constants(product.index_dtype) if product.windows else {}
    variant = f"gemm/tiled {tile.rows}x{tile.columns}" + "+split" * (tiling.splits > 1)
    variant += "+repack" * bool(product.padded) + "+windows" * bool(product.windows)
    groups = product.matrices * tiling.splits * down * across
    return Launch(
        kernel, groups, tile.group_size, constants, product.work._replace(variant=variant)
    )
