"""Plans reductions: one pass, or two when few outputs must keep many cores busy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..._core import loops
from ..._core.dtypes import DType
from ..._core.expression import identity
from ..._core.layout import WIDEST_ACCESS, Layout, Shape
from ..._core.loops import Axis, ceil_div, count_of, power_of_two_above, power_of_two_below
from ..._core.options import Options
from ..._runtime.device import Device
from ..._runtime.memory.region import Region
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import Launch
from ..common import operands as described
from ..common.nests import in_blocks, nest_constants, stride_constants
from ..common.operands import Access, Operand, Source, Walked, cached_plan
from ..common.scratch import Scratch
from .recipes import Recipe

_ELEMENTS_PER_CPU_ITEM = 2**15
_CPU_STRIP_BYTES = 2**13
# Keeps what a compensated sum loses in its own correction negligible.
_MOST_STEPS_PER_ITEM = 2**20


@dataclass(frozen=True)
class ReducePlan:
    launch: Launch
    neutral: tuple[Any, ...]
    partials: tuple[Scratch, ...] = ()
    second: "ReducePlan | None" = None

    def __call__(
        self,
        outputs: Sequence[Region],
        inputs: Sequence[Any],
        finish_scalars: Sequence[Any] = (),
        element_scalars: Sequence[Any] = (),
    ) -> None:
        if self.second is None:
            self.launch((*outputs, *inputs), (*element_scalars, *self.neutral, *finish_scalars))
        else:
            partials = [scratch.allocate() for scratch in self.partials]
            self.launch((*partials, *inputs), (*element_scalars, *self.neutral))
            self.second(outputs, partials, finish_scalars)


@dataclass
class _Problem:
    """Each axis has the strides of the outputs, then of the arguments that are no scalars."""

    recipe: Recipe
    outputs: list[Walked]
    arguments: list[Walked]
    kept: list[Axis]
    reduced: list[Axis]

    @property
    def inputs(self) -> list[Walked]:
        return [x for x in self.arguments if x.operand.role != "scalar"]

    def of_inputs(self, axes: Sequence[Axis]) -> list[Axis]:
        return [Axis(axis.extent, axis.strides[len(self.outputs) :]) for axis in axes]


@dataclass
class _Geometry:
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


@cached_plan
def plan_reduce(
    device: Device,
    options: Options,
    work: Work,
    recipe: Recipe,
    shape: Shape,
    reduced_axes: Shape,
    outputs: tuple[Layout, ...],
    sources: tuple[Source, ...],
) -> ReducePlan | None:
    """The plan that reduces `reduced_axes` of `shape`, or None if the outputs are empty.

    The sources are aligned and have `shape`. The outputs have it without the reduced axes.
    """
    if 0 in outputs[0].shape:
        return None
    kept_axes = [axis for axis in range(len(shape)) if axis not in reduced_axes]
    strides = [
        tuple(
            dict(zip(kept_axes, described.element_strides(x))).get(axis, 0)
            for axis in range(len(shape))
        )
        for x in outputs
    ]
    strides += [described.element_strides(x) for x in sources if x is not None]
    axes = loops.axes_of(shape, strides)
    problem = _Problem(
        recipe,
        described.describe_outputs(outputs),
        described.describe_arguments(sources, recipe.element.arguments),
        [axes[axis] for axis in kept_axes],
        [axes[axis] for axis in reduced_axes] if 0 not in shape else [Axis(0, (0,) * len(strides))],
    )
    every_axis = problem.kept + problem.reduced
    reach = max(loops.reach_of(every_axis), loops.reach_of(problem.kept))
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    nbytes = described.bytes_touched(problem.outputs + problem.inputs, every_axis)
    return _plan(device, index_dtype, work._replace(nbytes=nbytes), problem, may_split=True)


def _plan(
    device: Device, index_dtype: DType, work: Work, problem: _Problem, may_split: bool
) -> ReducePlan:
    walked = problem.outputs + problem.inputs
    every_axis = problem.kept + problem.reduced
    # The largest input decides the order of the loops.
    leader = max(
        range(len(problem.outputs), len(walked)),
        key=lambda slot: (walked[slot].operand.is_tensor, described.footprint(every_axis, slot)),
    )
    problem.kept = loops.padded(loops.merged(problem.kept, leader), len(walked), (1,))
    problem.reduced = loops.padded(loops.merged(problem.reduced, leader), len(walked), (1,))
    kept_gap, reduced_gap = (
        abs(axes[-1].strides[leader]) or math.inf for axes in (problem.kept, problem.reduced)
    )
    along = "kept" if kept_gap < reduced_gap else "reduced"
    form = _runs if device._settings.reduce.form == "cpu" else _tree
    geometry = form(device, problem, along, may_split)
    neutral = problem.recipe.neutral
    if geometry.splits == 1:
        return ReducePlan(_launch(device, index_dtype, work, problem, geometry, 0), neutral)

    first, second, split_stride = _in_two_passes(problem, geometry)
    count = geometry.splits * count_of(problem.kept)
    return ReducePlan(
        _launch(device, index_dtype, work, first, geometry, split_stride),
        neutral,
        tuple(Scratch(device, count * dtype.itemsize) for dtype in problem.recipe.state_dtypes),
        _plan(
            device, index_dtype, Work(work.operation, work.variant, is_call=False), second, False
        ),
    )


def _in_two_passes(problem: _Problem, geometry: _Geometry) -> tuple[_Problem, _Problem, int]:
    """The pass into partial states, the pass from them, and the stride between their splits."""
    recipe, outputs = problem.recipe, len(problem.outputs)
    state, fields = recipe.state_dtypes, len(recipe.state_dtypes)
    unit, split_stride = (
        (1, count_of(problem.kept)) if geometry.along == "kept" else (geometry.splits, 1)
    )
    partial_strides = [
        (unit * count_of(problem.kept[number + 1 :]),) * fields
        for number in range(len(problem.kept))
    ]
    partials = [Layout((), (), dtype) for dtype in state]
    first = _Problem(
        Recipe(recipe.kind, recipe.element, identity(state)),
        described.describe_outputs(partials),
        problem.arguments,
        [
            Axis(axis.extent, own + axis.strides[outputs:])
            for axis, own in zip(problem.kept, partial_strides)
        ],
        [Axis(axis.extent, (0,) * fields + axis.strides[outputs:]) for axis in problem.reduced],
    )
    second = _Problem(
        recipe._replace(element=identity(state)),
        problem.outputs,
        described.describe_arguments(partials, state),
        [
            Axis(axis.extent, axis.strides[:outputs] + own)
            for axis, own in zip(problem.kept, partial_strides)
        ],
        [Axis(geometry.splits, (0,) * outputs + (split_stride,) * fields)],
    )
    return first, second, split_stride


def _nests(problem: _Problem, along: str, block: int) -> dict[str, list[Axis]]:
    nests = {"kept": problem.kept, "reduced": problem.reduced}
    return nests | {along: [*nests[along][:-1], in_blocks(nests[along][-1], block)]}


def _launch(
    device: Device,
    index_dtype: DType,
    work: Work,
    problem: _Problem,
    geometry: _Geometry,
    split_stride: int,
) -> Launch:
    recipe = problem.recipe
    names = [x.name for x, _ in problem.outputs + problem.inputs]
    # A CPU finds its place once per long run, so spare axes cost it nothing.
    ranks = (1, 2, 4, 8) if geometry.template == "tree" else (2, 4, 8)
    nests = _nests(problem, geometry.along, geometry.block)
    kept, reduced = (loops.padded(nests[nest], len(names), ranks) for nest in ("kept", "reduced"))
    taken = len(recipe.state_dtypes) + recipe.reads_output
    scalars: tuple[Operand, ...] = (
        *described.scalar_operands("neutral", recipe.state_dtypes),
        *described.scalar_operands("scalar", recipe.finish.arguments[taken:]),
    )
    kernel = device._programs.kernel(
        f"reduce/{geometry.template}",
        recipe=recipe,
        outputs=described.with_access(problem.outputs, {}),
        arguments=described.with_access(problem.arguments, geometry.access),
        scalars=scalars,
        kept_rank=len(kept),
        reduced_rank=len(reduced),
        along=geometry.along,
        index_dtype=index_dtype,
        **geometry.parameters,
    )
    constants = (
        geometry.constants
        | nest_constants("kept", kept, names, index_dtype)
        | nest_constants("reduced", reduced, names, index_dtype)
        | stride_constants("lane", getattr(problem, geometry.along)[-1], names)
        | {f"{x.name}_split_stride": split_stride for x, _ in problem.outputs}
        | {"kept_count": count_of(kept), "steps": count_of(reduced)}
        | {"steps_per_split": geometry.steps_per_split}
    )
    variant = f"{work.variant}/{geometry.along}" + ("+split" if geometry.splits > 1 else "")
    return Launch(
        kernel, geometry.groups, geometry.group_size, constants, work._replace(variant=variant)
    )


def _divide(steps: int, wanted_splits: int, multiple: int) -> tuple[int, int]:
    """(splits, steps per split), none of them empty."""
    per_split = loops.round_up(max(ceil_div(steps, max(wanted_splits, 1)), 1), multiple)
    return max(ceil_div(steps, per_split), 1), per_split


def _tree(device: Device, problem: _Problem, along: str, may_split: bool) -> _Geometry:
    settings = device._settings.reduce
    group_size = settings.group_size
    state_bytes = sum(dtype.itemsize for dtype in problem.recipe.state_dtypes)
    while group_size * 32 > device._settings.limits.local_memory:
        group_size //= 2
    widest = max((x.dtype.itemsize for x, _ in problem.inputs if x.is_tensor), default=4)
    lanes = power_of_two_below(min(WIDEST_ACCESS // widest, 32 // state_bytes))
    *others, fastest = problem.of_inputs(
        problem.kept + problem.reduced if along == "reduced" else problem.reduced + problem.kept
    )
    access = described.vector_access(problem.inputs, fastest, others, lanes)
    if access is None or fastest.extent % lanes or lanes == 1:
        lanes, access = 1, {}
    unroll = 4 if lanes > 1 else 8

    kept_count, steps = map(count_of, _nests(problem, along, lanes).values())
    members = min(group_size, power_of_two_below(max(steps // 4, 1)))
    if along == "kept":  # neighbours must take neighbouring outputs
        members = min(members, max(group_size // min(power_of_two_above(kept_count), 32), 1))
    groups_per_split = ceil_div(kept_count, group_size // members)
    filling = device._compute_units * settings.groups_per_unit // groups_per_split
    most_steps = min(_MOST_STEPS_PER_ITEM, device._settings.quirks.most_loop_steps // 2)
    wanted = max(min(filling, steps // (members * 16)), ceil_div(steps, members * most_steps))
    splits, steps_per_split = _divide(steps, wanted if may_split else 1, members * unroll)
    return _Geometry(
        "tree",
        along,
        access,
        lanes,
        {"lanes": lanes, "unroll": unroll, "group_size": group_size},
        {"members": members, "groups_per_split": groups_per_split},
        splits,
        steps_per_split,
        groups_per_split * splits,
        group_size,
    )


def _runs(device: Device, problem: _Problem, along: str, may_split: bool) -> _Geometry:
    lanes = device._settings.reduce.lanes
    extents = {"kept": problem.kept[-1].extent, "reduced": problem.reduced[-1].extent}
    other = "kept" if along == "reduced" else "reduced"
    if extents[along] < lanes // 2 and extents[other] > extents[along]:
        along = other  # gathering beats vectors that are mostly empty
    strip = 1
    if along == "kept":
        strip = _CPU_STRIP_BYTES // (lanes * problem.recipe.state_dtypes[0].itemsize)
    nests = _nests(problem, along, strip * lanes)
    kept_count, steps = map(count_of, nests.values())

    elements = count_of(problem.kept + problem.reduced)
    items = min(32 * device._compute_units, ceil_div(elements, _ELEMENTS_PER_CPU_ITEM))
    wanted = max(
        items // kept_count if elements > 4 * _ELEMENTS_PER_CPU_ITEM else 1,
        steps // _MOST_STEPS_PER_ITEM,
    )
    splits, steps_per_split = _divide(steps, wanted if may_split else 1, 16)
    units = kept_count * splits
    units_per_item = min(max(_ELEMENTS_PER_CPU_ITEM * units // max(elements, 1), 1), 4096)
    (fastest,) = problem.of_inputs(getattr(problem, along)[-1:])
    is_flat = all(stride == 1 for stride in fastest.strides)
    return _Geometry(
        "runs",
        along,
        {x.name: "unit" for x, _ in problem.inputs if is_flat},
        strip * lanes,
        {"lanes": lanes, "strip": strip, "block": 8 if along == "kept" else 16},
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
    )
