"""Plans a convolution as a matrix product whose right side is read from the image's windows."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ..._core import Axis, ceil_div, count_of, loops
from ..._runtime.instructions import Plan
from ..._runtime.programs.program import Program
from ..common import Device, Launch, Layout, Options, Scratch, Work, cached_plan, element_strides
from ..gemm import packed
from ..gemm.plan import Scaling, plan_product
from ..gemm.product import OUT, A, B, Product, Structure, Windows

# A CPU packs this much of the columns at a time, so that they are still cached when they are used.
_BAND_BYTES = 2**22
_LEAST_BAND_COLUMNS = 256


@cached_plan
def plan_conv(
    device: Device,
    options: Options,
    scaling: Scaling,
    out: Layout,
    filters: Layout,
    windows: Layout,
) -> Plan:
    """The layouts are aligned, and none is empty.

    out is (G, O, N * positions), filters (G, O, C * taps), windows (N, G, C, *positions, *taps).
    """
    images, group, channels, *spatial = loops.axes_of(windows.shape, [element_strides(windows)])
    positions, taps = spatial[: len(spatial) // 2], spatial[len(spatial) // 2 :]
    nests = Windows(
        *(
            tuple(loops.padded(loops.merged(axes), 1, (3, 4)))
            for axes in ([images, *positions], [channels, *taps])
        )
    )
    groups, rows, columns = out.shape
    out_strides, filter_strides = element_strides(out), element_strides(filters)
    spans = group, *nests.pixel, *nests.tap
    reach = max(
        sum(abs(axis.strides[0]) * (axis.extent - 1) for axis in spans),
        out.size,
        loops.reach_of(loops.axes_of(filters.shape, [filter_strides])),
    )
    flops = (8 if scaling.dtype.kind == "c" else 2) * filters.size * columns
    product = Product(
        Work("conv", "", flops=flops, is_call=False),
        loops.index_dtype_for(reach, options.index_dtype),
        scaling.sum_dtype,
        Scaling(scaling.scalar_dtype).finish(out.dtype),
        False,
        (out.dtype, filters.dtype, windows.dtype),
        (out.alignment, filters.alignment, windows.alignment),
        (Axis(groups, (out_strides[0], filter_strides[0], group.strides[0])),),
        Axis(rows, (out_strides[1], filter_strides[1], 0)),
        Axis(columns, (out_strides[2], 0, 0)),
        Axis(count_of(nests.tap), (0, filter_strides[2], 0)),
    )
    if device.settings.gemm.form == "gpu":
        return plan_product(device, options, dataclasses.replace(product, windows=nests))
    return _in_bands(device, product, nests)


def _in_bands(device: Device, product: Product, nests: Windows) -> Plan:
    columns = product.columns.extent
    column_bytes = product.matrices * product.depth.extent * product.sum_dtype.itemsize
    width = loops.round_up(max(_BAND_BYTES // column_bytes, 1), _LEAST_BAND_COLUMNS)
    bands = [(first, min(width, columns - first)) for first in range(0, columns, width)]
    item_rows = device.settings.gemm.item_rows
    pack_filters, filter_scratch, strides = packed.plan_pack(device, product, A, 1, item_rows)
    plans = {
        size: _plan_band(device, product, nests, size, strides) for size in {n for _, n in bands}
    }
    column_scratch = plans[bands[0][1]][2]  # of the widest
    column_bytes = product.columns.strides[OUT] * product.dtypes[OUT].itemsize

    out, filters, windows = product.places
    packed_filters, packed_columns = filter_scratch.temporary(), column_scratch.temporary()
    instructions = pack_filters.applied_to((packed_filters, filters))
    for first, size in bands:
        pack, multiply, _ = plans[size]
        instructions += pack.applied_to((packed_columns, windows), (np.int64(first),))
        band = out.shifted(first * column_bytes)
        instructions += multiply.applied_to((band, packed_filters, packed_columns), product.scalars)
    return Program(instructions)


def _plan_band(
    device: Device, whole: Product, nests: Windows, size: int, filter_strides: Sequence[int]
) -> tuple[Launch, Launch, Scratch]:
    """The launches that pack `size` columns and multiply them, and room for their panels."""
    (group,) = whole.batch
    product = dataclasses.replace(
        whole, columns=whole.columns._replace(extent=size), structure=Structure(saves_memory=True)
    )
    blocking = packed.choose(device, product)
    kernel = device.compiler.kernel(
        "gemm/pack_windows",
        source_dtype=product.dtypes[B],
        sum_dtype=product.sum_dtype,
        lanes=blocking.lanes,
        vectors=blocking.item_vectors,
        pixel_rank=len(nests.pixel),
        tap_rank=len(nests.tap),
        index_dtype=product.index_dtype,
    )
    width = blocking.lanes * blocking.item_vectors
    panels = ceil_div(size, width)
    constants = nests.constants(product.index_dtype) | {
        "group_stride": group.strides[B],
        "outer": size,
        "depth": product.depth.extent,
        "panels": panels,
    }
    flops = whole.work.flops * size // whole.columns.extent
    product = dataclasses.replace(product, work=whole.work._replace(flops=flops))
    work = Work("conv", "gemm/pack windows", is_call=False)
    pack = Launch(kernel, group.extent * panels, 1, constants, work)
    # Each group has its own panels.
    multiply = packed.plan_multiply(device, product, blocking, (filter_strides, [1]))
    elements = group.extent * panels * width * product.depth.extent
    return pack, multiply, Scratch(device, elements * product.sum_dtype.itemsize)
