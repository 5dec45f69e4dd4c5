"""Plans the copies into and out of a factorisation's workspace."""

from enum import IntEnum
from typing import NamedTuple

from ..._core.loops import axes_of, ceil_div, count_of, merged, padded
from ..common import element_strides, nest_constants
from .planner import STATUS, Block, Planner

_CPU_TILE, _GPU_TILE = 128, 32
_MOST_ELEMENTS_FOR_A_SMALL_GROUP, _SMALL_GROUP = 256, 32
MOVE_EFFORT = 64  # moving an element takes as long as this many operations


class CopyRule(IntEnum):
    """What an element of the target becomes. Those from COPY on read the source."""

    KEEP = 0
    ZERO = 1
    ONE = 2
    COPY = 3
    CONJUGATE = 4
    REAL_PART = 5


class StatusUse(IntEnum):
    IGNORE = 0
    CLEAR = 1
    OBEY = 2  # write nothing after a failure


class Rules(NamedTuple):
    below: CopyRule
    on_diagonal: CopyRule
    above: CopyRule
    mirrors: bool = False  # whether the lower triangle comes from the source's upper one


WHOLE = Rules(CopyRule.COPY, CopyRule.COPY, CopyRule.COPY)
IDENTITY = Rules(CopyRule.ZERO, CopyRule.ONE, CopyRule.ZERO)


def copy(
    planner: Planner,
    target: Block,
    source: Block,
    rules: Rules = WHOLE,
    status: StatusUse = StatusUse.IGNORE,
) -> None:
    """The blocks have one shape, with any number of batch axes."""
    strides = source.stride(-2), source.stride(-1)
    sides = [(rules.below, *strides[:: -1 if rules.mirrors else 1]), (rules.above, *strides)]
    if abs(target.stride(-2)) < abs(target.stride(-1)):  # the kernel writes along rows
        target = target.transposed
        sides = [(rule, across, down) for rule, down, across in reversed(sides)]

    batch = axes_of(target.layout.shape[:-2], [element_strides(x.layout) for x in (target, source)])
    nest = padded(merged(batch), 2, (2, 4))
    group_size, lanes, tile = planner.device.settings.factor.group_size, 1, _GPU_TILE
    if planner.is_cpu:
        group_size, lanes, tile = 1, 32 // planner.dtype.itemsize, _CPU_TILE
    elif planner.order**2 <= _MOST_ELEMENTS_FOR_A_SMALL_GROUP:
        group_size = min(group_size, _SMALL_GROUP)
    index_dtype = planner.index_dtype(target, source)
    down, across = ceil_div(target.rows, tile), ceil_div(target.columns, tile)
    constants = nest_constants("batch", nest, ["target", "source"], index_dtype) | {
        "target_row_stride": target.stride(-2),
        "target_column_stride": target.stride(-1),
        "rows": target.rows,
        "columns": target.columns,
        "on_diagonal": rules.on_diagonal,
        "use_of_status": status,
        "tiles_down": down,
        "tiles_across": across,
    }
    for name, side in zip(("below", "above"), sides):
        constants |= dict(zip((name, f"{name}_row_stride", f"{name}_column_stride"), side))
    parameters = {
        "batch_rank": len(nest),
        "group_size": group_size,
        "lanes": lanes,
        "tile": tile,
        "rules": CopyRule,
        "status_use": StatusUse,
        "index_dtype": index_dtype,
    }
    places = target.place, source.place, STATUS
    effort = ceil_div(target.layout.size, planner.matrices) * MOVE_EFFORT
    planner.launch("copy", parameters, count_of(nest) * down * across, places, constants, effort)
