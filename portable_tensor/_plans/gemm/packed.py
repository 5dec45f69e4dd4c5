"""Plans the CPU form of the matrix product: large operands are packed into panels first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._core.dtypes import DType, real_of
from ..._core.loops import Axis, ceil_div, count_of
from ..._runtime.instructions import Plan
from ..._runtime.programs.program import Program
from ..common import Device, Launch, Options, Scratch, Work, nest_constants
from .product import OUT, A, B, Product, batch_nest

_LEAST_WORK_PER_ITEM, _WORK_PER_RUN = 2**19, 2**16  # multiply-adds
_ITEMS_PER_CORE = 8  # so that cores finish together
_ELEMENTS_PER_PACKING_ITEM = 2**14
_MOST_WORK_IN_PLACE_PER_CORE, _MOST_WORK_IN_PLACE = 2**26, 2**29
_MOST_NARROW_SIDE, MOST_STACKED_SIDE = 128, 31


class Blocking(NamedTuple):
    lanes: int
    item_rows: int
    item_vectors: int
    most_tiles: int
    panels_down: int
    panels_across: int
    splits: int
    depth_per_split: int


class InPlace(NamedTuple):
    """What the product needs in order to read operands that are not packed."""

    b_dtype: DType
    conjugates_a: bool
    conjugates_b: bool
    most_depth: int  # of a slice


def choose(device: Device, product: Product) -> Blocking:
    """The largest even blocks that give every core its share."""
    settings, dtype = device.settings.gemm, product.sum_dtype
    lanes = settings.vector_bytes // real_of(dtype).itemsize
    # A complex vector takes two registers.
    item_vectors = max(settings.item_vectors // (2 if dtype.kind == "c" else 1), 1)
    height, width = settings.item_rows, lanes * item_vectors
    most_down = max(settings.block_rows // height, 1)
    most_across = max(settings.block_columns * 4 // dtype.itemsize // width, 1)
    a_panels = ceil_div(product.rows.extent, height)
    b_panels = ceil_div(product.columns.extent, width)
    depth = product.depth.extent

    work = product.matrices * product.rows.extent * product.columns.extent * depth
    wanted = min(_ITEMS_PER_CORE * device.compute_units, ceil_div(work, _LEAST_WORK_PER_ITEM))
    down, across, splits = ceil_div(a_panels, most_down), ceil_div(b_panels, most_across), 1
    while product.matrices * down * across * splits < wanted:
        block_rows, block_columns = a_panels * height // down, b_panels * width // across
        is_deep = depth // splits >= 16 * max(block_rows, block_columns, 64)
        if is_deep and not product.structure.saves_memory:
            splits *= 2
        elif block_rows >= block_columns and down < a_panels:
            down += 1
        elif across < b_panels:
            across += 1
        else:
            break
    depth_per_split = ceil_div(depth, splits)
    return Blocking(
        lanes,
        height,
        item_vectors,
        most_down * most_across,
        ceil_div(a_panels, down),
        ceil_div(b_panels, across),
        ceil_div(depth, depth_per_split),
        depth_per_split,
    )


def plan_pack(
    device: Device, product: Product, slot: int, lanes: int, vectors: int
) -> tuple[Launch, Scratch, list[int]]:
    """Also gives the batch strides of the packed matrices. A broadcast one is packed once."""
    side, depth, width = product.side(slot), product.depth.extent, lanes * vectors
    own, packed_strides = product.distinct_matrices(slot)
    panels = ceil_div(side.outer, width)
    # An item reads long runs in whichever direction the source is contiguous.
    longest_depth = 1024 if abs(side.depth_stride) < abs(side.outer_stride) else 32
    depth_per_item = min(depth, longest_depth)
    panels_per_item = min(ceil_div(_ELEMENTS_PER_PACKING_ITEM, width * depth_per_item), panels)
    across, deep = ceil_div(panels, panels_per_item), ceil_div(depth, depth_per_item)
    nest = batch_nest(own, 1)
    kernel = device.compiler.kernel(
        "gemm/pack",
        source_dtype=side.dtype,
        is_conjugated=product.structure.conjugated == slot,
        sum_dtype=product.sum_dtype,
        lanes=lanes,
        vectors=vectors,
        batch_rank=len(nest),
        index_dtype=product.index_dtype,
    )
    constants = nest_constants("batch", nest, ["source"], product.index_dtype) | {
        "outer_stride": side.outer_stride,
        "depth_stride": side.depth_stride,
        "outer": side.outer,
        "depth": depth,
        "panels": panels,
        "panels_per_item": panels_per_item,
        "depth_per_item": depth_per_item,
        "items_across": across,
        "items_deep": deep,
    }
    nbytes = count_of(own) * panels * width * depth * product.sum_dtype.itemsize
    work = Work(product.work.operation, "gemm/pack", is_call=False)
    launch = Launch(kernel, count_of(own) * across * deep, 1, constants, work)
    return launch, Scratch(device, nbytes), packed_strides


def plan_stacks(device: Device, product: Product) -> Launch:
    """For many small matrices, which would leave a register tile almost empty."""
    width, (_, a_dtype, b_dtype) = product.columns.extent, product.dtypes
    own: Any = {"width": width, "most": MOST_STACKED_SIDE, "a_dtype": a_dtype, "b_dtype": b_dtype}
    kernel = device.compiler.kernel("gemm/stacks", **own, **product.template_parameters())
    run = ceil_div(_WORK_PER_RUN, product.rows.extent * width * product.depth.extent)
    constants = product.constants(product.batch) | {"matrices": product.matrices, "run": run}
    work = product.work._replace(variant="gemm/stacks")
    return Launch(kernel, ceil_div(product.matrices, run), 1, constants, work)


def _pays_to_pack(device: Device, product: Product) -> bool:
    """Packing takes two more launches and a pass over memory, which only large operands repay."""
    if product.dtypes[A] != product.sum_dtype:
        return True
    if min(product.rows.extent, product.columns.extent) <= _MOST_NARROW_SIDE:
        return False  # the larger operand is used too few times
    work = product.rows.extent * product.columns.extent * product.depth.extent
    most = min(_MOST_WORK_IN_PLACE_PER_CORE * device.compute_units, _MOST_WORK_IN_PLACE)
    return work * product.computed_share > most


def plan(device: Device, options: Options, product: Product, blocking: Blocking) -> Plan:
    if not (options.always_packs or _pays_to_pack(device, product)):
        return plan_multiply(device, product, blocking, None)
    pack_a, scratch_a, a_strides = plan_pack(device, product, A, 1, blocking.item_rows)
    pack_b, scratch_b, b_strides = plan_pack(
        device, product, B, blocking.lanes, blocking.item_vectors
    )
    multiply = plan_multiply(device, product, blocking, (a_strides, b_strides))

    out, a, b, *extra = product.places
    packed_a, packed_b = scratch_a.temporary(), scratch_b.temporary()
    return Program(
        pack_a.applied_to((packed_a, a))
        + pack_b.applied_to((packed_b, b))
        + multiply.applied_to((out, packed_a, packed_b, *extra), product.scalars)
    )


def plan_multiply(
    device: Device,
    product: Product,
    blocking: Blocking,
    packed_strides: tuple[Sequence[int], Sequence[int]] | None,
) -> Launch:
    """On packed operands with these batch strides, or else on the operands as they lie."""
    block_depth = device.settings.gemm.block_depth
    batch, in_place = list(product.batch), None
    if packed_strides:
        batch = [
            Axis(axis.extent, (axis.strides[OUT], *packed))
            for axis, *packed in zip(batch, *packed_strides)
        ]
    else:
        conjugated = product.structure.conjugated
        longest_slice = ceil_div(3 * block_depth, 2)
        in_place = InPlace(product.dtypes[B], conjugated == A, conjugated == B, longest_slice)
    kernel = device.compiler.kernel(
        "gemm/packed",
        lanes=blocking.lanes,
        item_rows=blocking.item_rows,
        item_vectors=blocking.item_vectors,
        most_tiles=blocking.most_tiles,
        in_place=in_place,
        **product.template_parameters(),
    )
    a_panels = ceil_div(product.rows.extent, blocking.item_rows)
    b_panels = ceil_div(product.columns.extent, blocking.lanes * blocking.item_vectors)
    down = ceil_div(a_panels, blocking.panels_down)
    across = ceil_div(b_panels, blocking.panels_across)
    b_diagonal = product.structure.b_diagonal
    slices = max(round(blocking.depth_per_split / block_depth), 1)
    constants = product.constants(batch) | {
        "depth_per_split": blocking.depth_per_split,
        "splits": blocking.splits,
        "slice_depth": ceil_div(blocking.depth_per_split, slices),
        "a_panels": a_panels,
        "b_panels": b_panels,
        "panels_down": blocking.panels_down,
        "panels_across": blocking.panels_across,
        "blocks_down": down,
        "blocks_across": across,
        "b_diagonal": product.columns.extent if b_diagonal is None else b_diagonal,
    }
    variant = "gemm/packed" + "+in place" * bool(in_place) + "+split" * (blocking.splits > 1)
    items = product.matrices * blocking.splits * down * across
    return Launch(kernel, items, 1, constants, product.work._replace(variant=variant))
