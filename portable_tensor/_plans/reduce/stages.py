"""Plans one launch for several reductions over the same rows, and the work that uses them.

A row is the elements that one result of a reduction comes from. Each reduction keeps the plan that
it would have alone, so no bit changes. Element-wise work is fitted to that plan's rows.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._core import Axis, DType, Expression, count_of, loops
from ..._core.layout import WIDEST_ACCESS, Layout, Shape
from ..common import Device, Launch, Work, effort_of
from ..common import operands as described
from ..common.nests import in_blocks, nest_constants, stride_constants
from ..common.operands import FIXED_STRIDES, Access, Source, cached_plan
from ..common.small import small_launch

# More elements than this need the tiles of an element-wise kernel if they lie across the rows.
_MOST_STRIDED = 2**16
_RANKS = (1, 2, 4, 8)


class Sharing(NamedTuple):
    """Which rows each group of a reduction takes. Axes of one element are left out."""

    shape: Shape
    kept: Shape  # These axes count the rows, the slowest first.
    along: str  # Vectors follow the "kept" axes or the "reduced" ones.
    rows_per_unit: int  # A unit is so many neighbouring rows.
    line: int  # Units start afresh after each line of so many rows, unless this is 0.
    units_per_group: int
    groups: int
    group_size: int
    index_dtype: DType


class Stage(NamedTuple):
    """A launch whose kernel has not been compiled."""

    template: str  # This is empty for element-wise work, which cannot run alone.
    parameters: tuple[tuple[str, Any], ...]
    constants: dict[str, int]
    work: Work
    sharing: Sharing
    is_quick: bool  # It may join a megakernel: see `common/small.py`.

    def launch(self, device: Device) -> Launch:
        kernel = device.compiler.kernel(self.template, **dict(self.parameters))
        *_, groups, group_size, index_dtype = self.sharing
        if self.is_quick:
            return small_launch(kernel, groups, group_size, self.constants, self.work, index_dtype)
        return Launch(kernel, groups, group_size, kernel.zeros | self.constants, self.work)


def moving(shape: Shape) -> list[int]:
    """The axes that have more than one element, or none."""
    return [axis for axis, extent in enumerate(shape) if extent != 1]


def strides_along(sharing: Sharing, shape: Shape, strides: Shape) -> Shape | None:
    """An operand's strides for the axes of `sharing`, if it has their shape or that of the rows."""
    own = moving(shape)
    extents = [shape[axis] for axis in own]
    for axes in (range(len(sharing.shape)), sorted(sharing.kept)):
        if extents == [sharing.shape[axis] for axis in axes]:
            found = {axis: strides[place] for axis, place in zip(axes, own)}
            return tuple(found.get(axis, 0) for axis in range(len(sharing.shape)))
    return None


@cached_plan
def element_wise_stage(
    device: Device,
    sharing: Sharing,
    operation: str,
    expression: Expression,
    outputs: tuple[Layout, ...],
    sources: tuple[Source, ...],
) -> Stage | None:
    """As `plan_map`, within a reduction's rows. This is None if the layouts do not suit them."""
    shape, is_cpu = outputs[0].shape, sharing.group_size == 1
    results = described.describe_outputs(outputs)
    arguments = described.describe_arguments(sources, expression.arguments)
    walked = [x for x in results + arguments if x.operand.role != "scalar"]
    names = [x.name for x, _ in walked]
    strides = [
        strides_along(sharing, shape, described.element_strides(x, len(shape)))
        for x in (*outputs, *sources)
        if x is not None
    ]
    if strides[0] is None or not expression.steps:
        return None
    axes = loops.axes_of(sharing.shape, [x for x in strides if x is not None])
    rows = [axes[axis] for axis in sharing.kept]
    # Work on the reductions' results alone has nothing to follow but the rows.
    is_whole = math.prod(shape) > count_of(rows)
    others = [x for axis, x in enumerate(axes) if is_whole and axis not in sharing.kept]
    along = sharing.along if is_whole or not is_cpu else "kept"
    nests = {"kept": _lines(rows, sharing.line), "reduced": loops.merged(others, leader=0)}
    nests = {name: loops.padded(nest, len(walked), (1,)) for name, nest in nests.items()}
    line, every_axis = nests[along][-1], nests["kept"] + nests["reduced"]
    steps = [step for (x, _), step in zip(walked, line.strides) if x.is_tensor]
    if is_whole and math.prod(shape) > _MOST_STRIDED and max(map(abs, steps)) > 1:
        return None
    if loops.index_dtype_for(loops.reach_of(every_axis), None) > sharing.index_dtype:
        return None
    if is_cpu and sharing.along == "kept" and line.extent != (sharing.line or count_of(rows)):
        return None

    constants = stride_constants("lane", line, names)
    access: dict[str, Access]
    if is_cpu:
        lanes, block = device.settings.map.lanes, sharing.rows_per_unit
        access = {x: FIXED_STRIDES[n] for x, n in zip(names, line.strides) if n in (0, 1)}
        nests[along][-1:] = [in_blocks(line, block)] if along == "kept" else []
        constants |= {"columns": line.extent, "columns_per_unit": block}
        constants["units_per_line"] = nests["kept"][-1].extent
    else:
        lanes, rest = sharing.rows_per_unit, [x for x in every_axis if x is not line]
        if along == "reduced":
            lanes = WIDEST_ACCESS // max(x.dtype.itemsize for x, _ in walked)
            if line.extent % lanes or not described.vector_access(walked, line, rest, lanes):
                lanes = 1
        if line.extent % lanes:
            return None
        access = described.own_access(walked, line, rest, lanes) if lanes > 1 else {}
        nests[along][-1] = in_blocks(line, lanes)
    parameters: dict[str, Any] = {
        "expression": expression,
        "outputs": described.with_access(results, access),
        "arguments": described.with_access(arguments, access),
        "along": along,
        "lanes": lanes,
        "group_size": sharing.group_size,
    }
    for name, nest in nests.items():
        nest = loops.padded(nest, len(walked), _RANKS)
        parameters[f"{name}_rank"] = len(nest)
        constants |= nest_constants(name, nest, names, sharing.index_dtype)
    constants |= {"units": count_of(nests["kept"]), "steps": count_of(nests["reduced"])}
    constants["units_per_group"] = sharing.units_per_group
    effort = math.prod(shape) * effort_of(expression)
    work = Work(operation, "", described.bytes_touched(walked, every_axis), effort=effort)
    return Stage("", tuple(parameters.items()), constants, work, sharing, True)


def _lines(rows: Sequence[Axis], line: int) -> list[Axis]:
    """The axes of the rows, merged but for the boundary between lines of this length."""
    cut = next((n for n in range(len(rows)) if count_of(rows[n:]) == line), 0)
    return loops.merged(rows[:cut]) + loops.merged(rows[cut:])


def plan_stages(
    device: Device, operation: str, stages: Sequence[Stage], counts: Sequence[tuple[int, int]]
) -> Launch:
    """One launch of stages with the same sharing. `counts` has their tensors and scalars.

    It takes the tensors of each stage in turn, and then their scalars.
    """
    sharing, works = stages[0].sharing, [x.work for x in stages]
    parameters = {
        "stages": tuple((x.template, x.parameters, *own) for x, own in zip(stages, counts)),
        "group_size": sharing.group_size,
        "index_dtype": sharing.index_dtype,
    }
    constants = {
        f"s{number}_{name}": value
        for number, stage in enumerate(stages)
        for name, value in stage.constants.items()
    }
    nbytes, effort = max(x.nbytes for x in works), sum(x.effort for x in works)
    work = Work(operation, f"reduce/{sharing.along}+stages", nbytes, effort=effort)
    is_quick = all(x.is_quick for x in stages)
    whole = Stage("reduce/stages", tuple(parameters.items()), constants, work, sharing, is_quick)
    return whole.launch(device)
