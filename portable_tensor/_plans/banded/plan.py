"""Plans the kernels of cl_kernels/banded/, whose work items each solve for one column."""

from typing import Any, NamedTuple

from ..._core.loops import ceil_div, index_dtype_for, round_up
from ..common import Device, DType, Launch, Options, Shape, Work, cached_plan, launch_of

_GPU_GROUP_SIZE = 64
# The working equations of an item are private arrays, with at most this many values.
_GPU_MOST_HELD, _CPU_MOST_HELD, _MOST_UNROLLED = 320, 8192, 64
# A GPU has time for a whole system in each item if the systems are short, or if they fill it.
_GPU_MOST_WHOLE_ORDER, _GPU_ITEMS = 1024, 2**14
_PART_LENGTH, _LEAST_SHRINKAGE = 32, 6
_EFFORT_PER_HELD_VALUE = 16


class WholePlan(NamedTuple):
    work_size: int
    solve: Launch  # takes out, work, status, bands and sides


class PartsPlan(NamedTuple):
    work_size: int
    parts: int
    forward: Launch  # takes left_rows, left_sides, work, status, rows and sides
    backward: Launch  # takes out, work and shared


def _group_size(device: Device) -> int:
    settings = device.settings.factor
    return 1 if settings.form == "cpu" else min(settings.group_size, _GPU_GROUP_SIZE)


def _launch(
    device: Device,
    options: Options,
    template: str,
    work_size: int,
    held: int,
    constants: dict[str, int],
    **parameters: Any,
) -> Launch:
    """The items hold `held` values each, and keep `work_size` values in all."""
    group_size, items = _group_size(device), constants["items"]
    effort = items * constants.get("length", constants["order"]) * held * _EFFORT_PER_HELD_VALUE
    work, groups = Work("solve_banded", template, effort=effort), ceil_div(items, group_size)
    index_dtype = index_dtype_for(4 * work_size, options.index_dtype)
    parameters["is_unrolled"] = held <= _MOST_UNROLLED
    return launch_of(device, work, index_dtype, groups, group_size, constants, **parameters)


@cached_plan
def plan_whole(
    device: Device, options: Options, dtype: DType, lower: int, upper: int, shape: Shape
) -> WholePlan | None:
    """For right-hand sides of `shape`. None if an item should not solve a whole system."""
    systems, order, columns = shape
    items, width = systems * columns, lower + upper + 2
    held, is_cpu = (lower + 1) * width, device.settings.factor.form == "cpu"
    if (
        held > (_CPU_MOST_HELD if is_cpu else _GPU_MOST_HELD)
        or 4 * order * held > device.settings.quirks.most_loop_steps
        or not (is_cpu or order <= _GPU_MOST_WHOLE_ORDER or items >= _GPU_ITEMS)
    ):
        return None
    size = round_up(items, _group_size(device)) * order * width
    constants = {"order": order, "columns": columns, "items": items}
    variant = {"dtype": dtype, "lower": lower, "upper": upper}
    solve = _launch(device, options, "banded/whole", size, held, constants, **variant)
    return WholePlan(size, solve)


@cached_plan
def plan_parts(
    device: Device, options: Options, dtype: DType, overlap: int, step: int, shape: Shape
) -> PartsPlan | None:
    """For a multiple of `overlap` equations. None if an item cannot hold a step."""
    systems, order, columns = shape
    width = 2 * overlap + step + 1
    if (held := (overlap + step) * width) > _GPU_MOST_HELD:
        return None
    length = round_up(max(_PART_LENGTH, _LEAST_SHRINKAGE * overlap), overlap)
    parts = ceil_div(order, length)
    items = systems * parts * columns
    size = round_up(items, _group_size(device)) * length * width
    constants = {"order": order, "columns": columns, "items": items}
    constants |= {"parts": parts, "length": length}
    variant = {"dtype": dtype, "overlap": overlap, "step": step}
    forward, backward = (
        _launch(device, options, "banded/parts", size, held, constants, is_backward=way, **variant)
        for way in (False, True)
    )
    return PartsPlan(size, parts, forward, backward)
