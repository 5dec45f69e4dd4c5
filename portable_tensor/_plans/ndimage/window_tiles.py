"""Cuts an image into tiles, and a window into pieces, that fit in local memory together.

cl_kernels/ndimage/window_tiles.cl.mako explains the words.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..._core.layout import memoize
from ..._core.loops import ceil_div, round_up
from ..common import Device, DType, Shape

MOST_ROWS = 256
_LARGEST_GROUP = 128
_SIDES = (2, 4, 8, 12, 16, 24, 32, 64, 96, 128, 256, 512, 1024, 2048)
# What staging costs, in units of one tap of one output
_ELEMENT_COST = 6


class Room(NamedTuple):
    """What a compiled kernel has space for."""

    group_size: int
    lanes: int
    packs: int
    blocks: int
    depth: int
    capacity: int
    row_cost: int  # of starting a staged row, which favours long runs in memory

    @property
    def most_span(self) -> int:
        return self.group_size * self.lanes * self.packs * self.blocks


@memoize
def room_for(device: Device, held: DType) -> Room:
    settings = device.settings
    # Beside the two tables of rows
    spare = settings.limits.local_memory - 2 * 8 * MOST_ROWS - 256
    if settings.ndimage.form == "cpu":
        capacity, lanes = min(spare, 2**17) // held.itemsize, min(16, 64 // held.itemsize)
        blocks = capacity // (2 * 4 * lanes)
        return Room(1, lanes, packs=4, blocks=blocks, depth=1, capacity=capacity, row_cost=4096)
    # Narrow elements go four bytes at a time, which shares out the index arithmetic.
    lanes, packs = max(1, 4 // held.itemsize), 16 if held.itemsize == 4 else 8
    capacity = min(spare // held.itemsize, 2 * _LARGEST_GROUP * lanes * packs)
    group_size, depth = min(settings.ndimage.group_size, _LARGEST_GROUP), 8 if lanes == 1 else 4
    return Room(group_size, lanes, packs, blocks=1, depth=depth, capacity=capacity, row_cost=128)


class WindowTiling(NamedTuple):
    tile: Shape
    piece: Shape
    staged: Shape

    @property
    def strides(self) -> Shape:
        return tuple(math.prod(self.staged[axis + 1 :]) for axis in range(len(self.staged)))

    def place_of_last(self, box: Shape) -> int:
        return sum((side - 1) * stride for side, stride in zip(box, self.strides))

    @property
    def span(self) -> int:
        return self.place_of_last(self.tile) + 1

    @property
    def reach(self) -> int:
        return self.place_of_last(self.piece)

    @property
    def rows(self) -> int:
        return math.prod(self.staged[:-1])

    def counts(self, shape: Shape) -> Shape:
        return tuple(map(ceil_div, shape, self.tile))


@memoize
def tiling_for(
    room: Room, shape: Shape, window: Shape, taps: int, is_ordered: bool
) -> WindowTiling:
    """Halves the pieces until they fit. Unless `is_ordered`, it goes on while that should pay."""

    def cost(tiling: WindowTiling) -> int:
        pieces = min(taps, math.prod(map(ceil_div, window, tiling.piece)))
        staging = tiling.rows * (tiling.staged[-1] * _ELEMENT_COST + room.row_cost)
        span = round_up(tiling.span, room.most_span // room.blocks)
        return math.prod(tiling.counts(shape)) * (pieces * staging + span * (taps + _ELEMENT_COST))

    best, piece = None, window
    while True:
        found = min(_tilings(room, shape, piece, WindowTiling((), (), ())), key=cost, default=None)
        if best and (is_ordered or found is None or cost(found) >= cost(best)):
            return best
        best, longest = found, piece.index(max(piece))
        piece = (*piece[:longest], ceil_div(piece[longest], 2), *piece[longest + 1 :])


def _tilings(room: Room, shape: Shape, piece: Shape, inner: WindowTiling) -> Iterator[WindowTiling]:
    """The tilings that fit and end as `inner` does."""
    axis = len(shape) - len(inner.tile) - 1
    if inner.reach + room.most_span > room.capacity:
        return
    if axis < 0:
        yield inner
        return
    margin, is_last = piece[axis] - 1, not inner.tile
    most = min(shape[axis], 1 + (room.most_span - inner.span) // math.prod(inner.staged))
    if not is_last:
        most = min(most, MOST_ROWS // inner.rows - margin)
    sides = [most]
    if is_last or math.prod(shape[:axis]) > 1:
        smaller = (1, *_SIDES) if axis >= len(shape) - 2 else (1,)
        sides += [side for side in smaller if side < most]
    for side in sides if most > 0 else ():
        staged = round_up(side + margin, room.lanes if is_last else 1)
        tiling = WindowTiling((side, *inner.tile), piece[axis:], (staged, *inner.staged))
        if math.prod(tiling.staged) <= room.capacity:
            yield from _tilings(room, shape, piece, tiling)
