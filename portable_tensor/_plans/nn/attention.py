"""Plans attention as one kernel, which keeps its scores in registers."""

from typing import NamedTuple

from ..._core import ceil_div, count_of, dtypes, loops
from ..._runtime.programs.budget import Budget
from ..common import Device, Launch, Layout, Options, Work, cached_plan, element_strides, launch_of
from ..common.nests import nest_constants
from ..gemm import tensor_cores


class Tile(NamedTuple):
    """One shape of cl_kernels/nn/attention.cl.mako, in powers of two."""

    rows: int
    keys: int
    item_rows: int
    team: int = 4  # Tensor cores need this team and this depth.
    depth: int = 16
    unroll: int = 1
    cores: str = ""


@cached_plan
def tile_for(device: Device, out: Layout, keys: int, depth: int) -> Tile | None:
    """None if the kernel cannot serve, or if products of stored scores would be faster."""
    settings, (queries, width) = device.settings, out.shape[-2:]
    limits, cores, head = settings.limits, settings.tensor_cores, max(depth, width)
    is_roomy = limits.group_size >= 128 and limits.local_memory >= 2**15
    if settings.gemm.form != "gpu" or not is_roomy or not depth or head > 128:
        return None
    tile = Tile(32, 32, 2, 8, 16 if head <= 64 else 8)
    if any(each.item_rows * each.item_columns >= 64 for each in settings.gemm.tiles_4):
        tile = Tile(64, 64, 4, 8, 16 if depth % 32 else 32, 2)  # Its items have the registers.
    may_use_cores = out.dtype == dtypes.float16 and cores.form != "none" and cores.float16
    if may_use_cores and tensor_cores.work(device, "float16"):
        rows = 128 if head <= 64 and queries >= 512 else 64
        tile = Tile(rows, 64 if limits.local_memory > 40_000 else 32, rows // 32, cores=cores.form)
    # A group walks through all keys, however empty its rows or idle the device, and is never cut.
    most = Budget(settings, device.compute_units, "").serial_steps(4 * tile.rows * head)
    is_idle = 4 * out.size <= device.compute_units * width * min(queries, tile.rows)
    if is_idle or (2 * queries < tile.rows and not tile.cores):
        most = min(most, 4096 if tile.cores else 256)
    return tile if keys <= min(most, settings.quirks.most_loop_steps // 512) else None


@cached_plan
def plan_attention(
    device: Device, options: Options, tile: Tile, is_causal: bool, *layouts: Layout
) -> Launch:
    """For out, q, k, v and perhaps a mask, with one batch. No key may follow all causal queries."""
    operands = tuple(zip(("out", "q", "k", "v", "mask"), (x.dtype for x in layouts)))
    names, strides = [*dict(operands)], [element_strides(x) for x in layouts]
    (*batch, queries, width), (keys, depth) = layouts[0].shape, layouts[2].shape[-2:]
    heads = loops.padded(loops.merged(loops.axes_of(tuple(batch), strides)), len(layouts), (3,))
    reach = max((high - low) // x.dtype.itemsize for x in layouts for low, high in [x.byte_range()])
    index = loops.index_dtype_for(max(reach, keys), options.index_dtype)
    count, blocks = count_of(heads), ceil_div(queries, tile.rows)
    constants = nest_constants("head", heads, names, index) | {"mask_stride": strides[-1][-1]}
    constants |= {f"{name}_line_stride": steps[-2] for name, steps in zip(names, strides)}
    constants |= {"heads": count, "blocks": blocks, "queries": queries, "keys": keys}
    # The budget must hold for the longest groups, so no key and no row counts as skipped.
    flops = 2 * count * blocks * tile.rows * keys * (depth + width)
    work = Work("attention", "nn/attention", flops=flops)
    size = tile.rows // tile.item_rows * tile.team
    form = {"tile": tile, "operands": operands, "head": (depth, width), "is_causal": is_causal}
    return launch_of(device, work, index, count * blocks, size, constants, rank=len(heads), **form)
