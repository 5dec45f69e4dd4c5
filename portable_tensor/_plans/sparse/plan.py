"""Plans a CSR matrix times a dense one. cl_kernels/sparse/path.cl.mako explains the tiles."""

from typing import Any, NamedTuple

from ..._core.loops import ceil_div, index_dtype_for, power_of_two_above, power_of_two_below
from ..common import Device, DType, Launch, Options, Work, cached_plan, launch_of

_TURNS, _CHUNK = 8, 32
_LEAST_TILE, _MOST_TILE = 32, 8192
_GPU_ITEMS = 2**19  # that fill a large card
_CPU_VECTOR_BYTES = 64


class ProductPlan(NamedTuple):
    tile_size: int
    tiles: int
    sums: Launch  # takes out, carries, starts, indptr, indices, data and x
    join: Launch | None  # takes the first four of them


@cached_plan
def plan_product(
    device: Device,
    options: Options,
    dtype: DType,
    position: DType,
    shape: tuple[int, int],
    entries: int,
    width: int,
) -> ProductPlan:
    """For a matrix of `shape` with `entries` > 0, times `width` > 0 columns."""
    settings, steps = device.settings.sparse, shape[0] + entries
    is_cpu = settings.form == "cpu"
    group_size = 1 if is_cpu else settings.group_size
    variant: dict[str, int]
    if width == 1 and not is_cpu:
        room = device.settings.limits.local_memory // (2 * dtype.itemsize)
        group_size = min(group_size, power_of_two_below(room // _TURNS))
        tile_size = group_size * _TURNS
        template, items_per_tile = "sparse/staged", group_size
        variant = {"turns": _TURNS, "chunk": min(_CHUNK, tile_size)}
    else:
        choices = (min(_CPU_VECTOR_BYTES // dtype.itemsize, 16), 4, 1) if is_cpu else (1,)
        lanes = next(each for each in choices if each <= width)
        share = _MOST_TILE if is_cpu else power_of_two_above(ceil_div(steps * width, _GPU_ITEMS))
        tile_size = min(max(share, _LEAST_TILE), _MOST_TILE)
        template, items_per_tile = "sparse/serial", ceil_div(width, lanes)
        variant = {"lanes": lanes, "is_vector": width == 1}
    tiles = ceil_div(steps, tile_size)
    reach = max(steps, max(*shape, tiles) * width)
    index_dtype = index_dtype_for(reach, options.index_dtype)
    constants = {"entries": entries, "width": width, "tiles": tiles, "tile_size": tile_size}
    nbytes = steps * position.itemsize + (entries + sum(shape) * width) * dtype.itemsize

    def launch(groups: int, work: Work, **variant: Any) -> Launch:
        variant |= {"dtype": dtype, "position": position}
        return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)

    work = Work("sparse matmul", template, nbytes, 2 * entries * width)
    sums = launch(ceil_div(tiles * items_per_tile, group_size), work, **variant)
    if tiles == 1:
        return ProductPlan(tile_size, tiles, sums, None)
    work = Work("sparse matmul", "sparse/join", is_call=False)
    join = launch(ceil_div(tiles, group_size) * width, work)
    return ProductPlan(tile_size, tiles, sums, join)
