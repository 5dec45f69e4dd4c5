"""How each form of the reduction kernel shares out its work. That fixes the order of the terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._core import loops
from ..._core.layout import WIDEST_ACCESS
from ..._core.loops import Axis, ceil_div, count_of, power_of_two_above, power_of_two_below
from ..._runtime.device import Device
from ..common import operands as described
from ..common.nests import in_blocks
from ..common.operands import Access, Walked
from .recipes import Recipe

_ELEMENTS_PER_CPU_ITEM = 2**15
_CPU_STRIP_BYTES = 2**13
_CPU_ROWS_AT_ONCE = 4
# Keeps what a compensated sum loses in its own correction negligible.
_MOST_STEPS_PER_ITEM = 2**20
# A launch can be cut only between groups, so each must end well before a display's watchdog acts.
_MOST_STEPS_PER_GPU_ITEM = 2**14


class OrderWouldChange(Exception):
    """A fused reduction cannot take its terms in the order of the unfused one."""


@dataclass
class Problem:
    """Each axis has the strides of the outputs, then of the arguments that are no scalars."""

    recipe: Recipe
    outputs: list[Walked]  # and then the sides: inputs of the finish, which lie as outputs do
    arguments: list[Walked]
    kept: list[Axis]
    reduced: list[Axis]

    @property
    def inputs(self) -> list[Walked]:
        return [x for x in self.arguments if x.operand.role != "scalar"]

    def of_inputs(self, axes: Sequence[Axis]) -> list[Axis]:
        return [Axis(axis.extent, axis.strides[len(self.outputs) :]) for axis in axes]


@dataclass
class Geometry:
    template: str
    along: str
    access: dict[str, Access]
    block: int  # elements in one step of the last axis of the nest `along`
    parameters: dict[str, Any]
    constants: dict[str, int]
    splits: int
    steps_per_split: int
    groups: int
    group_size: int
    reduced_extents: list[int]


def nests_of(problem: Problem, along: str, block: int) -> dict[str, list[Axis]]:
    nests = {"kept": problem.kept, "reduced": problem.reduced}
    return nests | {along: [*nests[along][:-1], in_blocks(nests[along][-1], block)]}


def _divide(steps: int, wanted_splits: int, multiple: int) -> tuple[int, int]:
    """(splits, steps per split), none of them empty."""
    per_split = loops.round_up(max(ceil_div(steps, max(wanted_splits, 1)), 1), multiple)
    return max(ceil_div(steps, per_split), 1), per_split


def tree_group_size(device: Device) -> int:
    group_size = device.settings.reduce.group_size
    while group_size * 32 > device.settings.limits.local_memory:
        group_size //= 2
    return group_size


def tree_members(group_size: int, along: str, kept_count: int, steps: int) -> int:
    """How many work items share an output."""
    members = min(group_size, power_of_two_below(max(steps // 4, 1)))
    if along == "kept":  # neighbours must take neighbouring outputs
        members = min(members, max(group_size // min(power_of_two_above(kept_count), 32), 1))
    return members


def _rounds(device: Device, recipe: Recipe, steps: int, unroll: int) -> int:
    """A long sum in emulated float64 takes longer blocks, since each ends in seven additions.

    Their error is at most 16 ε, which is within the bound for a sum of so many terms.
    """
    is_emulated = device.settings.emulates(recipe.state_dtypes[0])
    return 32 // unroll if is_emulated and recipe.is_compensated and steps >= 2**13 else 1


def tree(
    device: Device, problem: Problem, along: str, may_split: bool, like: Geometry | None
) -> Geometry:
    """The GPU's form. With `like`, each output takes its terms in the same order as there."""
    settings = device.settings.reduce
    group_size = tree_group_size(device)
    state_bytes = sum(dtype.itemsize for dtype in problem.recipe.state_dtypes)
    widest = max((x.dtype.itemsize for x, _ in problem.inputs if x.is_tensor), default=4)
    lanes = power_of_two_below(min(WIDEST_ACCESS // widest, 32 // state_bytes))
    *others, fastest = problem.of_inputs(
        problem.kept + problem.reduced if along == "reduced" else problem.reduced + problem.kept
    )
    access = described.vector_access(problem.inputs, fastest, others, lanes)
    if access is None or fastest.extent % lanes or lanes == 1:
        lanes, access = 1, {}
    unroll = 4 if lanes > 1 else 8
    if like:
        lanes, unroll = like.parameters["lanes"], like.parameters["unroll"]
        if fastest.extent % lanes and along == "reduced":
            raise OrderWouldChange
        lanes = 1 if fastest.extent % lanes else lanes
        access = described.own_access(problem.inputs, fastest, others, lanes) if lanes > 1 else {}

    kept_count, steps = map(count_of, nests_of(problem, along, lanes).values())
    rounds = like.parameters["rounds"] if like else _rounds(device, problem.recipe, steps, unroll)
    members = (
        like.constants["members"] if like else tree_members(group_size, along, kept_count, steps)
    )
    groups_per_split = ceil_div(kept_count, group_size // members)
    filling = device.compute_units * settings.groups_per_unit // groups_per_split
    most_steps = min(_MOST_STEPS_PER_GPU_ITEM, device.settings.quirks.most_loop_steps // 2)
    wanted = max(min(filling, steps // (members * 16)), ceil_div(steps, members * most_steps))
    splits, steps_per_split = _divide(steps, wanted if may_split else 1, members * unroll)
    if like:
        splits, steps_per_split = like.splits, like.steps_per_split
    return Geometry(
        "tree",
        along,
        access,
        lanes,
        {"lanes": lanes, "unroll": unroll, "rounds": rounds, "group_size": group_size},
        {"members": members, "groups_per_split": groups_per_split},
        splits,
        steps_per_split,
        groups_per_split * splits,
        group_size,
        [axis.extent for axis in problem.reduced],
    )


def runs(
    device: Device, problem: Problem, along: str, may_split: bool, like: Geometry | None
) -> Geometry:
    """The CPU's form. `like` is as for `tree`."""
    reduced_extents = [axis.extent for axis in problem.reduced]
    if like and like.reduced_extents != reduced_extents:  # a block ends where a run does
        raise OrderWouldChange
    lanes = device.settings.reduce.lanes
    extents = {"kept": problem.kept[-1].extent, "reduced": problem.reduced[-1].extent}
    other = "kept" if along == "reduced" else "reduced"
    if not like and extents[along] < lanes // 2 and extents[other] > extents[along]:
        along = other  # gathering beats vectors that are mostly empty
    strip, per_step = _CPU_ROWS_AT_ONCE, lanes
    if along == "kept":
        strip = _CPU_STRIP_BYTES // (lanes * problem.recipe.state_dtypes[0].itemsize)
        per_step = strip * lanes
    nests = nests_of(problem, along, per_step)
    kept_count, steps = map(count_of, nests.values())

    elements = count_of(problem.kept + problem.reduced)
    items = min(32 * device.compute_units, ceil_div(elements, _ELEMENTS_PER_CPU_ITEM))
    wanted = max(
        items // kept_count if elements > 4 * _ELEMENTS_PER_CPU_ITEM else 1,
        steps // _MOST_STEPS_PER_ITEM,
    )
    splits, steps_per_split = _divide(steps, wanted if may_split else 1, 16)
    if like:
        splits, steps_per_split = like.splits, like.steps_per_split
    units = kept_count * splits
    units_per_item = min(max(_ELEMENTS_PER_CPU_ITEM * units // max(elements, 1), 1), 4096)
    (fastest,) = problem.of_inputs(getattr(problem, along)[-1:])
    ascends = may_split and len(reduced_extents) == 1 and problem.recipe.advance is not None
    is_flat = all(stride == 1 for stride in fastest.strides)
    return Geometry(
        "runs",
        along,
        {x.name: "unit" for x, _ in problem.inputs if is_flat},
        per_step,
        {"lanes": lanes, "strip": strip, "block": 8 if along == "kept" else 16, "ascends": ascends},
        {
            "columns": extents[along],
            "run_length": nests["reduced"][-1].extent,
            "units": units,
            "units_per_item": units_per_item,
        },
        splits,
        steps_per_split,
        ceil_div(units, units_per_item),
        1,
        reduced_extents,
    )
