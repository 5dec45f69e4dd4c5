"""The settings worth trying next to the present ones. Each is a few keys of one section."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from ..._runtime.device import Device
from ..._runtime.devices.settings import Limits, Tile

Change = dict[str, Any]

_CHOICES: dict[str, Sequence[int]] = {
    "group_size": (64, 128, 256, 512, 1024),
    "groups_per_unit": (1, 2, 4, 8, 16, 32, 64),
    "staging_threads": (0, 2, 4, 8, 16),
    "tile": (16, 32, 64),
    "lanes": (4, 8, 16),
    "block_rows": (48, 72, 96, 144, 192, 288, 384),
    "block_columns": (64, 128, 256, 384, 512),
    "block_depth": (128, 192, 256, 384, 512, 1024),
}
# (item_rows, item_vectors) that leave registers for the operands, of 16 and of 32.
_REGISTER_TILES = ((6, 2), (4, 3), (12, 2), (8, 3), (6, 4), (14, 2), (4, 2))
_MOST_SUMS_PER_ITEM = 128  # more would spill on any GPU
# A new tile is given this much of a lead, so that the planner picks it for the trial.
_HOPED_FOR_GAIN = 1.25


def one_key_each(section: Any, keys: Sequence[str]) -> Iterator[Change]:
    """The keys take turns, each with its nearest values first."""

    def others(key: str) -> list[Change]:
        present = getattr(section, key)
        ranked = sorted(_CHOICES[key], key=lambda value: abs(math.log((value + 1) / (present + 1))))
        return [{key: value} for value in ranked if value != present]

    return filter(None, itertools.chain(*itertools.zip_longest(*map(others, keys))))


def cpu_products(section: Any, device: Device) -> Iterator[Change]:
    widest = max(device.found.vector_bits // 8, section.vector_bytes)
    for rows, vectors in _REGISTER_TILES:
        yield {"item_rows": rows, "item_vectors": vectors}
    yield from ({"vector_bytes": size} for size in (64, 32, 16) if widest / 2 <= size <= widest)
    yield from one_key_each(section, ("block_depth", "block_rows", "block_columns"))


def _is_allowed(tile: Any, limits: Limits) -> bool:
    return (
        all(x.metadata["rule"].accepts(getattr(tile, x.name)) for x in dataclasses.fields(tile))
        and min(32, limits.group_size) <= tile.group_size
        and tile.rows * tile.columns <= _MOST_SUMS_PER_ITEM * tile.group_size
    )


def _neighbours(tile: Any) -> Iterator[Any]:
    """With one or two sizes doubled or halved."""
    if isinstance(tile, Tile):
        together = ["rows item_rows", "columns item_columns", "depth", "rows", "columns"]
        together += ["item_rows", "item_columns", "rows item_rows columns item_columns"]
    else:
        together = ["depth", "warp_rows", "warp_columns", "warps_down", "warps_across"]
        yield from (dataclasses.replace(tile, stages=tile.stages + step) for step in (1, -1))
    for factor, names in itertools.product((2, 0.5), together):
        sizes: Change = {name: int(getattr(tile, name) * factor) for name in names.split()}
        yield dataclasses.replace(tile, **sizes)
        if factor == 2 and "depth" not in sizes:  # in the same local memory
            yield dataclasses.replace(tile, **sizes, depth=tile.depth // 2)


def fastest(tiles: Sequence[Any]) -> Any:
    return max(tiles, key=lambda tile: tile.speed)


def tile_lists(key: str, section: Any, device: Device) -> Iterator[Change]:
    """A neighbour of the fastest tile goes first. Tiles of other shapes stay, for other sizes."""
    tiles = getattr(section, key)
    for new in _neighbours(fastest(tiles)) if tiles else ():
        new = dataclasses.replace(new, speed=round(new.speed * _HOPED_FOR_GAIN) + 1)
        if _is_allowed(new, device.settings.limits):
            kept = [old for old in tiles if (old.rows, old.columns) != (new.rows, new.columns)]
            yield {key: (new, *kept)}


def with_measured_speed(change: Change, section: Any, gain: float) -> Change:
    """Puts what a new tile gained on the largest product in place of what was hoped for."""

    def measured(key: str, new: Any, *kept: Any) -> tuple[Any, ...]:
        speed = min(round(fastest(getattr(section, key)).speed * gain), 10_000)
        return dataclasses.replace(new, speed=max(speed, 1)), *kept

    return {
        key: measured(key, *value) if isinstance(value, tuple) else value
        for key, value in change.items()
    }
