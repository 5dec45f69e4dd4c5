"""Plans reductions: one pass, or two when few outputs must keep many cores busy."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._core import Axis, DType, Layout, Options, Shape, count_of, identity, loops
from ..._runtime.instructions import Place, Temporary, inputs, parameters
from ..._runtime.programs.program import Program
from ..common import Device, Work, effort_of, nest_constants, stride_constants
from ..common import operands as described
from ..common.operands import Table, cached_plan
from . import small
from .geometry import Geometry, Problem, nests_of, runs, tree
from .recipes import Recipe, Reduction
from .stages import Sharing, Stage, moving


class _Pass(NamedTuple):
    problem: Problem
    geometry: Geometry
    split_stride: int = 0


@cached_plan
def plan_reduce(
    device: Device,
    options: Options,
    work: Work,
    reduction: Reduction,
    unfused: Reduction | None = None,
) -> Program | None:
    """The plan of a reduction, or None if its outputs are empty.

    `unfused` is the reduction as it would run alone. The result has the same bits as that, or else
    this raises OrderWouldChange. The program takes the outputs, the sides and the sources' tensors;
    and the sources' scalars, followed by those of the finish.
    """
    recipe, _, _, outputs, sources, sides = reduction
    if 0 in outputs[0].shape:
        return None
    written = len(outputs) + len(sides)
    places = inputs(written + sum(isinstance(x, Layout | Table) for x in sources))
    own_count, taken = sources.count(None), len(recipe.state_dtypes) + recipe.reads_output
    scalars = parameters(own_count + len(recipe.finish.arguments) - taken - len(sides))
    of_element, of_finish = scalars[:own_count], scalars[own_count:]
    first, *rest = plan_passes(device, options, work, reduction, unfused)
    launch = first.launch(device)
    if not rest:
        return Program(launch.applied_to(places, (*of_element, *recipe.neutral, *of_finish)))
    count = rest[0].constants["terms"] * outputs[0].size
    partials = [Place(Temporary(device.memory, count * x.itemsize)) for x in recipe.state_dtypes]
    second = rest[0].launch(device)
    return Program(
        launch.applied_to(partials + places[written:], (*of_element, *recipe.neutral))
        + second.applied_to(places[:written] + partials, (*recipe.neutral, *of_finish))
    )


def plan_passes(
    device: Device, options: Options, work: Work, reduction: Reduction, unfused: Reduction | None
) -> list[Stage]:
    """The one or two launches of `plan_reduce`, with nothing compiled."""
    if along := small.direction(device, options, unfused or reduction):
        return [small.plan(device, work, reduction, along)]

    recipe, shape, reduced_axes = reduction[:3]
    problem = guide = _problem(reduction)
    every_axis = problem.kept + problem.reduced
    reach = max(loops.reach_of(every_axis), loops.reach_of(problem.kept))
    index_dtype = loops.index_dtype_for(reach, options.index_dtype)
    first = work._replace(
        nbytes=described.bytes_touched(problem.outputs + problem.inputs, every_axis),
        effort=count_of(every_axis) * effort_of(recipe.element)
        + count_of(problem.kept) * effort_of(recipe.finish),
    )
    likes: list[Geometry] = []
    if unfused:
        guide = _problem(unfused)
        likes = [each.geometry for each in _passes(device, guide)]
    axes, leader = moving(shape), _leader(guide)
    kept_axes = [axis for axis in range(len(shape)) if axis not in reduced_axes]
    keys = {n: loops.slowest_first(x.strides[leader]) for n, x in zip(kept_axes, guide.kept)}
    order = [axes.index(axis) for axis in sorted(keys, key=keys.__getitem__) if axis in axes]
    rows = tuple(shape[axis] for axis in axes), tuple(order)
    works = first, Work(work.operation, work.variant, is_call=False)
    passes = _passes(device, problem, guide, likes)
    return [_stage(rows, index_dtype, own, *each) for own, each in zip(works, passes)]


def _problem(reduction: Reduction) -> Problem:
    recipe, shape, reduced_axes, outputs, sources, sides = reduction
    kept_axes = [axis for axis in range(len(shape)) if axis not in reduced_axes]
    own = [dict(zip(kept_axes, described.element_strides(x))) for x in (*outputs, *sides)]
    strides = [tuple(each.get(axis, 0) for axis in range(len(shape))) for each in own]
    strides += [described.element_strides(x, len(shape)) for x in sources if x is not None]
    axes = loops.axes_of(shape, strides)
    return Problem(
        recipe,
        described.describe_outputs(outputs, sides),
        described.describe_arguments(sources, recipe.element.arguments),
        [axes[axis] for axis in kept_axes],
        [axes[axis] for axis in reduced_axes] if 0 not in shape else [Axis(0, (0,) * len(strides))],
    )


def _leader(problem: Problem) -> int:
    """The largest input, which decides the order of the loops."""
    walked, every_axis = problem.outputs + problem.inputs, problem.kept + problem.reduced
    return max(
        range(len(problem.outputs), len(walked)),
        key=lambda slot: (walked[slot].operand.is_tensor, described.footprint(every_axis, slot)),
        default=0,
    )


def _in_order(axes: Sequence[Axis], guide: Sequence[Axis], leader: int, width: int) -> list[Axis]:
    """`axes` sorted as operand `leader` of `guide` lies, and merged only where `guide` would be."""
    joined = [Axis(x.extent, y.strides + x.strides) for x, y in zip(axes, guide, strict=True)]
    merged = [Axis(x.extent, x.strides[-width:]) for x in loops.merged(joined, leader)]
    return loops.padded(merged, width, (1,))


def _passes(
    device: Device,
    problem: Problem,
    guide: Problem | None = None,
    likes: Sequence[Geometry] = (),
    may_split: bool = True,
) -> list[_Pass]:
    guide, width = guide or problem, len(problem.outputs + problem.inputs)
    leader = _leader(guide)
    problem = replace(
        problem,
        kept=_in_order(problem.kept, guide.kept, leader, width),
        reduced=_in_order(problem.reduced, guide.reduced, leader, width),
    )
    if likes:
        along = likes[0].along
    else:
        kept_gap, reduced_gap = (
            abs(axes[-1].strides[leader]) or math.inf for axes in (problem.kept, problem.reduced)
        )
        along = "kept" if kept_gap < reduced_gap else "reduced"
    form = runs if device.settings.reduce.form == "cpu" else tree
    geometry = form(device, problem, along, may_split, likes[0] if likes else None)
    if geometry.splits == 1:
        return [_Pass(problem, geometry)]
    first, second, split_stride = _in_two_passes(problem, geometry)
    return [_Pass(first, geometry, split_stride), *_passes(device, second, None, likes[1:], False)]


def _in_two_passes(problem: Problem, geometry: Geometry) -> tuple[Problem, Problem, int]:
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
    first = Problem(
        Recipe(recipe.kind, recipe.element, identity(state)),
        described.describe_outputs(partials),
        problem.arguments,
        [
            Axis(axis.extent, own + axis.strides[outputs:])
            for axis, own in zip(problem.kept, partial_strides)
        ],
        [Axis(axis.extent, (0,) * fields + axis.strides[outputs:]) for axis in problem.reduced],
    )
    second = Problem(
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


def _stage(
    rows: tuple[Shape, Shape],
    index_dtype: DType,
    work: Work,
    problem: Problem,
    geometry: Geometry,
    split_stride: int,
) -> Stage:
    recipe = problem.recipe
    names = [x.name for x, _ in problem.outputs + problem.inputs]
    # A CPU finds its place once per long run, so spare axes cost it nothing.
    ranks = (1, 2, 4, 8) if geometry.template == "tree" else (2, 4, 8)
    nests = nests_of(problem, geometry.along, geometry.block)
    kept, reduced = (loops.padded(nests[nest], len(names), ranks) for nest in ("kept", "reduced"))
    parameters = dict(
        recipe=recipe,
        outputs=described.with_access(problem.outputs, {}),
        arguments=described.with_access(problem.arguments, geometry.access),
        scalars=small.scalars_of(recipe, problem.outputs),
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
        | {"steps_per_split": geometry.steps_per_split, "terms": count_of(problem.reduced)}
    )
    variant = f"{work.variant}/{geometry.along}" + ("+split" if geometry.splits > 1 else "")
    rows_per_unit, line = geometry.block if geometry.along == "kept" else 1, 0
    if geometry.template == "tree":
        units_per_group = geometry.group_size // geometry.constants["members"]
    else:
        units_per_group = geometry.constants["units_per_item"]
        is_cut = geometry.along == "kept" and len(problem.kept) > 1
        line = problem.kept[-1].extent if is_cut else 0
    along, groups, size = geometry.along, geometry.groups, geometry.group_size
    sharing = Sharing(*rows, along, rows_per_unit, line, units_per_group, groups, size, index_dtype)
    template, work = f"reduce/{geometry.template}", work._replace(variant=variant)
    return Stage(template, tuple(parameters.items()), constants, work, sharing, False)
