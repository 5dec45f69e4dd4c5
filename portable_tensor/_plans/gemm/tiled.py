"""Plans the GPU forms of the matrix product."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

from ..._core.expression import conversion
from ..._core.layout import WIDEST_ACCESS, Layout
from ..._core.loops import Axis, ceil_div, count_of, index_dtype_for, round_up
from ..._runtime.devices.settings import Tile, WarpTile
from ..._runtime.instructions import Plan
from ..._runtime.programs.program import Program
from ..common import Device, DType, Launch, Options, Scratch
from ..map.plan import plan_map
from .product import OUT, A, B, Product

_LEAST_REPACKED_ELEMENTS = 2**20
_USES_THAT_PAY_FOR_ALIGNING = 1000
_USES_THAT_PAY_FOR_TRANSPOSING = 3000
_LINE_BYTES = 128


class Loader(NamedTuple):
    """How a group reads its slices of one operand."""

    name: str
    dtype: DType
    along_depth: bool  # whether neighbouring items follow the depth, or the outer axis
    lanes: int  # above 1, the axis they follow has stride 1, and every vector is aligned
    is_conjugated: bool = False

    def size(self, tile: Tile | WarpTile) -> int:
        return tile.rows if self.name == "a" else tile.columns

    def loads(self, tile: Tile | WarpTile) -> range:
        """Of one work item, in one slice."""
        return range(ceil_div(self.size(tile) * tile.depth, self.lanes * tile.group_size))


class Tiling(NamedTuple):
    tile: Tile | WarpTile
    splits: int
    depth_per_split: int
    mode: str = ""  # of the tensor cores, for a WarpTile

    def staged_dtype(self, product: Product) -> DType:
        """Of the slices in local memory."""
        return product.dtypes[A] if self.mode else product.sum_dtype


def _loader(product: Product, slot: int, staged: DType) -> Loader:
    side = product.side(slot)
    plain = Loader("ab"[slot - A], side.dtype, False, 1, product.structure.conjugated == slot)
    if slot == B and product.windows:
        return plain
    lanes = WIDEST_ACCESS // max(staged.itemsize, side.dtype.itemsize)
    if slot in product.padded:
        return plain._replace(lanes=lanes)
    along_depth = abs(side.depth_stride) < abs(side.outer_stride)
    if along_depth:
        extent, stride, other_stride = product.depth.extent, side.depth_stride, side.outer_stride
    else:
        extent, stride, other_stride = side.outer, side.outer_stride, side.depth_stride
    is_aligned = side.alignment % (lanes * side.dtype.itemsize) == 0 and all(
        step % lanes == 0 for step in (extent, other_stride, *side.batch_strides)
    )
    return plain._replace(along_depth=along_depth, lanes=lanes if stride == 1 and is_aligned else 1)


def _pays_to_repack(product: Product, slot: int, tiling: Tiling) -> bool:
    """Aligned vectors along the outer axis load fastest. A copy must be used often to pay."""
    loader, side = _loader(product, slot, tiling.staged_dtype(product)), product.side(slot)
    uses = product.side(A + B - slot).outer
    is_small = side.outer * product.depth.extent < _LEAST_REPACKED_ELEMENTS
    if is_small or (slot == B and product.windows):
        return False
    if loader.lanes == 1 and product.sum_dtype.itemsize < WIDEST_ACCESS:
        return uses >= _USES_THAT_PAY_FOR_ALIGNING
    return loader.along_depth and not tiling.mode and uses >= _USES_THAT_PAY_FOR_TRANSPOSING


def _repacked(
    device: Device, options: Options, product: Product, slot: int, dtype: DType
) -> tuple[Product, Launch, Scratch]:
    """The product on a copy of an input in whole aligned lines, and the launch that copies."""
    side, depth = product.side(slot), product.depth.extent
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


def plan(device: Device, options: Options, product: Product, tiling: Tiling) -> Plan:
    places, copies = product.places, []
    for slot in (A, B):
        if not product.structure.saves_memory and _pays_to_repack(product, slot, tiling):
            staged = tiling.staged_dtype(product)
            product, launch, scratch = _repacked(device, options, product, slot, staged)
            given, places[slot] = places[slot], scratch.temporary()
            copies += launch.applied_to((places[slot], given))
    multiply = _plan_multiply(device, product, tiling)
    return Program(copies + multiply.applied_to(places, product.scalars)) if copies else multiply


def _plan_multiply(device: Device, product: Product, tiling: Tiling) -> Plan:
    tile = tiling.tile
    loaders = [_loader(product, slot, tiling.staged_dtype(product)) for slot in (A, B)]
    template, parameters = "gemm/tiled", product.template_parameters()
    fragment = WIDEST_ACCESS // product.sum_dtype.itemsize
    if tiling.mode:
        template, fragment = "gemm/cores", 2
        is_emulated = device.settings.tensor_cores.form == "emulated"
        parameters |= {"mode": tiling.mode, "emulated": is_emulated}
    kernel = device.compiler.kernel(
        template,
        tile.build_options,
        tile=tile,
        window_ranks=product.windows and tuple(map(len, product.windows)),
        a=loaders[0],
        b=loaders[1],
        **parameters,
    )
    out_strides = [axis.strides[OUT] for axis in (*product.batch, product.rows)]
    out_is_aligned = (
        product.columns.strides[OUT] == 1
        and product.alignments[OUT] % (fragment * product.dtypes[OUT].itemsize) == 0
        and all(stride % fragment == 0 for stride in (*out_strides, product.out_split_stride))
    )
    down = ceil_div(product.rows.extent, tile.rows)
    across = ceil_div(product.columns.extent, tile.columns)
    constants = product.constants(product.batch) | {
        "out_is_aligned": out_is_aligned,
        "depth_per_split": tiling.depth_per_split,
        "splits": tiling.splits,
        "tiles_down": down,
        "tiles_across": across,
    }
    constants |= product.windows.constants(product.index_dtype) if product.windows else {}
    variant = " ".join(filter(None, [template, tiling.mode, f"{tile.rows}x{tile.columns}"]))
    variant += "+split" * (tiling.splits > 1)
    variant += "+repack" * bool(product.padded) + "+windows" * bool(product.windows)
    groups = product.matrices * tiling.splits * down * across
    return Launch(
        kernel, groups, tile.group_size, constants, product.work._replace(variant=variant)
    )
