"""The quick plan of a small reduction along one axis: see `common/small.py`."""

from collections.abc import Sequence
from typing import Any

from ..._core import DType, Layout, Options, Shape, ceil_div, index_dtype_for
from ..common import Device, Work
from ..common import operands as described
from ..common.operands import Operand, Source, Walked, cached_plan
from ..common.small import is_allowed, kinds_of, walked_strides
from .geometry import tree_group_size, tree_members
from .recipes import Recipe, Reduction
from .stages import Sharing, Stage

# Of terms for one output, and in all. Beyond these a full plan would split the work.
_MOST = {"gpu": (2**12, 2**16), "cpu": (2**15, 2**15)}
_STRIP = 16


def scalars_of(recipe: Recipe, outputs: Sequence[Walked]) -> tuple[Operand, ...]:
    """A kernel's scalars after the element's: the neutral state, and those of the finish."""
    sides = sum(not x.is_written for x, _ in outputs)
    taken = len(recipe.state_dtypes) + recipe.reads_output + sides
    return (
        *described.scalar_operands("neutral", recipe.state_dtypes),
        *described.scalar_operands("scalar", recipe.finish.arguments[taken:]),
    )


def _axes(shape: Shape, reduced_axes: Shape) -> tuple[list[int], list[int]]:
    moving = [axis for axis, extent in enumerate(shape) if extent != 1]
    return [x for x in moving if x not in reduced_axes], [x for x in moving if x in reduced_axes]


def direction(device: Device, options: Options, reduction: Reduction) -> str:
    """The nest that the kernel goes along. It is empty if the reduction needs a full plan."""
    _, shape, reduced_axes, _, sources, _ = reduction
    kept, reduced = _axes(shape, reduced_axes)
    if len(kept) > 1 or len(reduced) > 1 or not is_allowed(options):
        return ""
    outputs, terms = shape[kept[0]] if kept else 1, shape[reduced[0]] if reduced else 1
    settings = device.settings.reduce
    most_terms, most = _MOST[settings.form]
    if terms > most_terms or outputs * max(terms, 1) > most:
        return ""
    if not kept:
        return "reduced"
    if not reduced or (settings.form == "cpu" and terms < settings.lanes // 2 <= outputs):
        return "kept"
    strides = [x.strides for x in sources if type(x) is Layout]
    is_across = any(0 < abs(each[kept[0]]) < abs(each[reduced[0]]) for each in strides)
    is_wide = settings.form != "cpu" or outputs >= settings.lanes // 2
    return "kept" if is_across and is_wide else "reduced"


@cached_plan
def _variant(
    device: Device,
    recipe: Recipe,
    along: str,
    sides: tuple[DType, ...],
    kinds: tuple[Source, ...],
    index_dtype: DType,
) -> tuple[str, tuple[tuple[str, Any], ...], list[list[str]]]:
    """The template, its parameters, and the names of each walked operand's strides."""
    settings = device.settings.reduce
    outputs = described.describe_outputs(
        *([Layout((), (), x) for x in each] for each in (recipe.finish.result_dtypes, sides))
    )
    arguments = described.describe_arguments(kinds, recipe.element.arguments)
    parameters: dict[str, Any]
    template = "tree"
    parameters = {"lanes": 1, "unroll": 8, "rounds": 1, "group_size": tree_group_size(device)}
    if settings.form == "cpu":
        strip, block = (_STRIP, 8) if along == "kept" else (1, 16)
        template, parameters = (
            "runs",
            {"lanes": settings.lanes, "strip": strip, "block": block, "ascends": False},
        )
    parameters = dict(
        recipe=recipe,
        outputs=described.with_access(outputs, {}),
        arguments=described.with_access(arguments, {}),
        scalars=scalars_of(recipe, outputs),
        kept_rank=1,
        reduced_rank=1,
        along=along,
        index_dtype=index_dtype,
        **parameters,
    )
    names = [
        [f"{x.name}_{role}" for role in ("kept_stride0", "reduced_stride0", "lane_stride")]
        for x, _ in outputs + arguments
        if x.role != "scalar"
    ]
    return f"reduce/{template}", tuple(parameters.items()), names


def plan(device: Device, work: Work, reduction: Reduction, along: str) -> Stage:
    recipe, shape, reduced_axes, outputs, sources, sides = reduction
    written = walked_strides(outputs + sides, outputs[0].shape)
    read = walked_strides(sources, shape)
    index_dtype = index_dtype_for(max(written[2], read[2]), None)
    kept, reduced = _axes(shape, reduced_axes)
    count, terms = shape[kept[0]] if kept else 1, shape[reduced[0]] if reduced else 1
    strides = [(sum(x), 0) for x in written[0]]
    strides += [(x[kept[0]] if kept else 0, x[reduced[0]] if reduced else 0) for x in read[0]]
    side_dtypes = tuple([x.dtype for x in sides])
    template, parameters, names = _variant(
        device, recipe, along, side_dtypes, kinds_of(sources), index_dtype
    )

    settings = device.settings.reduce
    kept_block = reduced_block = groups = group_size = 1
    if settings.form == "cpu":
        kept_block, reduced_block = (
            (_STRIP * settings.lanes, 1) if along == "kept" else (1, settings.lanes)
        )
        units, steps = ceil_div(count, kept_block), ceil_div(terms, reduced_block)
        constants = {"kept_count": units, "units": units, "units_per_item": units}
        constants |= {"columns": count if along == "kept" else terms, "run_length": steps}
        units_per_group = units
    else:
        group_size, steps = tree_group_size(device), terms
        members = tree_members(group_size, along, count, terms)
        units_per_group = group_size // members
        groups = ceil_div(count, units_per_group)
        constants = {"kept_count": count, "members": members, "groups_per_split": groups}
    constants["steps"] = constants["steps_per_split"] = steps
    for (kept_name, reduced_name, lane_name), (across, down) in zip(names, strides):
        constants[kept_name] = across * kept_block if count > kept_block else 0
        constants[reduced_name] = down * reduced_block if terms > reduced_block else 0
        constants[lane_name] = across if along == "kept" else down
    variant, nbytes = f"{work.variant}/{along}", written[1] + read[1]
    work = Work(work.operation, variant, nbytes, work.flops, work.is_call)
    axes = sorted(kept + reduced)
    rows = tuple([shape[axis] for axis in axes]), tuple(map(axes.index, kept))
    sharing = Sharing(*rows, along, kept_block, 0, units_per_group, groups, group_size, index_dtype)
    return Stage(template, parameters, constants, work, sharing, True)
