"""Chooses the tile of a GPU product, and the split of its depth, by their estimated time."""

import math

from ..._core.errors import DeviceError
from ..._core.loops import ceil_div, round_up
from ..._runtime.devices.settings import Tile, WarpTile
from ..common import Device, DType, Options
from . import tensor_cores
from .product import Product
from .tiled import Tiling

# Costs are in the time that one compute unit takes for a multiply-add in the fastest portable tile.
_SECOND_LAUNCH_COST = 1_000_000
_PARTIAL_SUM_COST = 60  # per element, written and read back
_TILE_OVERHEAD_IN_DEPTH = 24  # filling the pipeline, and writing the results
_ITEMS_THAT_FILL_A_UNIT = 256
# A launch can be cut only between groups, so each must end well before a display's watchdog acts.
_MOST_DEPTH_PER_GROUP = 2**15


def tile_itemsize(device: Device, dtype: DType) -> int:
    """Which of the device's lists of tiles serves `dtype`.

    Many sums for each work item save loads. Emulated float64 is limited by arithmetic instead, and
    its routines need the registers, so it takes complex128's tiles, which have the fewest.
    """
    return 16 if device.settings.emulates(dtype) else dtype.itemsize


def candidates(
    device: Device, options: Options, product: Product
) -> list[tuple[Tile | WarpTile, str]]:
    """Each tile with its tensor core mode. The portable ones, which have none, come first."""
    settings, itemsize = device.settings, tile_itemsize(device, product.sum_dtype)
    found: list[tuple[Tile | WarpTile, str]] = [(x, "") for x in settings.gemm.tiles(itemsize)]
    if not found:
        raise DeviceError(
            f"no tile in `gemm.tiles_{itemsize}` fits {device.name}: add a "
            'smaller one in your devices.toml, or set `gemm.form = "cpu"`'
        )
    for mode in tensor_cores.modes_for(device, options, product):
        found += [(tile, mode) for tile in settings.tensor_cores.tiles(mode)]
    return found


def choose(device: Device, options: Options, product: Product) -> Tiling:
    tiles = candidates(device, options, product)
    fastest = max(tile.speed for tile, mode in tiles if not mode)
    tiles = [each for each in tiles if each[0] == options.forced_tile] or tiles
    rows, columns, depth = product.rows.extent, product.columns.extent, product.depth.extent
    units = device.compute_units

    def groups_of(tile: Tile | WarpTile) -> int:
        return product.matrices * ceil_div(rows, tile.rows) * ceil_div(columns, tile.columns)

    def cost(tiling: Tiling) -> float:
        tile, splits, depth_per_split, _ = tiling
        per_unit = math.ceil(groups_of(tile) * splits * product.computed_share / units)
        occupancy = min(per_unit * tile.group_size / _ITEMS_THAT_FILL_A_UNIT, 1) ** 0.3
        work = tile.rows * tile.columns * (depth_per_split + _TILE_OVERHEAD_IN_DEPTH)
        time = per_unit * work * fastest / tile.speed / occupancy
        if splits > 1:
            partials = splits * product.matrices * rows * columns
            time += _SECOND_LAUNCH_COST + _PARTIAL_SUM_COST * partials / units
        return time

    def tilings(tile: Tile | WarpTile, mode: str) -> list[Tiling]:
        most_depth = min(_MOST_DEPTH_PER_GROUP, device.settings.quirks.most_loop_steps // 2)
        least = ceil_div(depth, most_depth)
        counts = {least}
        if not product.structure.saves_memory:
            counts |= {max(waves * units // groups_of(tile), 1) for waves in (1, 2, 4, 8)}
        depths = [
            round_up(ceil_div(depth, count), tile.depth)
            for count in sorted(counts)
            if count >= least
        ]
        return [Tiling(tile, ceil_div(depth, each), each, mode) for each in depths]

    ranked = sorted((tiling for each in tiles for tiling in tilings(*each)), key=cost)
    for tiling in ranked:
        if not tiling.mode or tensor_cores.work(device, tiling.mode):
            return tiling
    return choose(device, options._replace(forced_tile=None), product)
