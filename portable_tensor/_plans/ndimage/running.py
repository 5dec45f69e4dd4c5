"""Plans the filters along one axis whose work does not grow with the window."""

import math
from typing import NamedTuple

from ..._core import loops
from ..._core.boundaries import Boundary, Fold
from ..common import Device, Options, Scratch, Work, cached_plan, launch_of
from ..common.nests import nest_constants, require_steps
from .window_tiles import room_for
from .windows import Filter, FoldDtypes


class Line(NamedTuple):
    """A window of `size` neighbours on one axis, of which `before` precede the output's place."""

    axis: int
    size: int
    before: int
    boundary: Boundary


@cached_plan
def plan_running(
    device: Device,
    options: Options,
    operation: str,
    arithmetic: FoldDtypes,
    shape: tuple[int, int, int],
    line: Line,
) -> Filter:
    """Folds along the middle axis of a contiguous image of `shape`."""
    (outer, length, inner), (source, held, target) = shape, arithmetic
    room = room_for(device, held)
    lanes = room.lanes if inner >= room.lanes else 1
    period = Fold.of(line.boundary.pad_mode, length).period
    periods_before, periods_after = (
        max(side - max(length, period), 0) // period
        for side in (line.before, line.size - 1 - line.before)
    )
    size = line.size - (periods_before + periods_after) * period
    counts = (outer, loops.ceil_div(length, size), loops.ceil_div(inner, lanes))
    items, steps = math.prod(counts), min(size, length)
    turns = (size + steps) // room.depth + 2 * period * (size < line.size)
    require_steps(device, f"this window of {operation}", turns)
    reach = max(items * steps * lanes, length + 2 * line.size)
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    variant = arithmetic._asdict() | {"lanes": lanes, "depth": room.depth}
    is_alone = room.group_size == 1
    constants = nest_constants("grid", loops.axes_of(counts, []), [], index_dtype) | {
        "items": items,
        "length": length,
        "inner": inner,
        "size": size,
        "before": line.before - periods_before * period,
        "period": period,
        "periods_before": periods_before,
        "periods_after": periods_after,
        "mode": line.boundary,
        "ends_per_item": steps * lanes if is_alone else lanes,
        "ends_per_step": lanes if is_alone else items * lanes,
    }
    nbytes = outer * length * inner * (source.itemsize + target.itemsize)
    work = Work(operation, "ndimage/running_fold", nbytes)
    groups = loops.ceil_div(items, room.group_size)
    launch = launch_of(device, work, index_dtype, groups, room.group_size, constants, **variant)
    ends = Scratch(device, items * steps * lanes * held.itemsize)
    return lambda out, image, scalars: launch((out, ends.allocate(), image), scalars)
