"""Gives a scheduled kernel the layouts of one turn, and so finds its launch."""

import functools
import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from .._core import dtypes
from .._core.expression import Expression, identity
from .._core.layout import Layout, Shape, broadcast_shapes
from .._core.options import Options
from .._plans.common.operands import Position, Source, Table
from .._plans.gemm.plan import Fused, plan_gemm
from .._plans.map.plan import plan_copy, plan_map
from .._plans.reduce.geometry import OrderWouldChange
from .._plans.reduce.plan import Unfused, plan_reduce
from .._plans.reduce.recipes import Recipe
from .._runtime.device import Device
from .._runtime.memory.region import Region
from .._runtime.profiler import Work
from .lowering import TABLE, Argument, Function
from .rows import POSITION, SCALAR, Computed, Operation, Reread, Row
from .scheduler import Task
from .views import passed_on

Run: TypeAlias = Callable[[Any, Any, Any], None]  # takes buffers, offsets and scalars


class Bound(NamedTuple):
    run: Run
    launches: int  # or -1, if it can safely be run twice
    shifts: Shape | None  # to add to the offsets


def position_layout(position: Position, shape: Shape) -> Layout:
    """A position as if it were bytes in memory, so that views and broadcasts apply to it."""
    return Layout(shape, position.strides, dtypes.uint8)


def picker(numbers: Sequence[int]) -> Callable[[Sequence[Any]], Any]:
    if len(numbers) > 1:
        return itemgetter(*numbers)
    return itemgetter(slice(numbers[0], numbers[0] + 1) if numbers else slice(0))


class Step:
    """A task, with quick ways to pick its own layouts, offsets, scalars and buffers."""

    def __init__(self, task: Task, rows: Sequence[Row]) -> None:
        self.kernel = kernel = task.kernel
        self.rows, self.spent, self.written = rows, task.spent, task.buffers[: len(kernel.outputs)]
        # A reduction takes its element's scalars first.
        arguments = (kernel.element.arguments if kernel.element else ()) + kernel.body.arguments
        self.views = sorted({view for x in arguments for view in x.views})
        described = {*kernel.outputs, *self.views, *(x.row for x in arguments if x.role != SCALAR)}
        described |= {x.base for view in self.views if isinstance(x := rows[view], Reread)}
        if kernel.reduction is not None:
            described |= {kernel.reduction, *self.reduction.operands}
        self.described = sorted(described)
        self.layouts, self.view_offsets = picker(self.described), picker(self.views)
        self.offsets = picker([*kernel.outputs, *(x.row for x in kernel.tensors)])
        self.scalars = picker([x.row for x in arguments if x.role == SCALAR])
        self.buffers = picker(task.buffers)
        names = list(dict.fromkeys(each.name for each in kernel.operations))
        self.name = "+".join([name for name in names if name != "copy"] or names)

    @property
    def reduction(self) -> Computed:
        row = self.rows[self.kernel.reduction or 0]
        assert isinstance(row, Computed)
        return row


class _Binder:
    def __init__(self, step: Step, layouts: Sequence[Layout], view_offsets: Shape) -> None:
        self.rows, self.layouts = step.rows, dict(zip(step.described, layouts))
        self.view_offsets = dict(zip(step.views, view_offsets))
        self.shifts = [0] * len(step.kernel.outputs)

    def source(self, argument: Argument, shape: Shape) -> Source:
        if argument.role == SCALAR:
            return None
        layout, shift = self.layouts[argument.row], 0
        for view in argument.views:
            row = self.rows[view]
            assert isinstance(row, Reread)
            base, offset = self.layouts[row.base], self.view_offsets[view]
            layout, further = passed_on(layout, base, self.layouts[view], offset)
            shift += further
        if argument.role == POSITION:
            return Position(layout.broadcast(shape).strides)
        self.shifts.append(shift)
        if argument.role == TABLE:
            return Table(is_written=False)
        return layout if layout.shape == shape else layout.broadcast(shape)

    def sources(self, function: Function, shape: Shape) -> tuple[Source, ...]:
        return tuple([self.source(x, shape) for x in function.arguments])


def _plan_map(
    device: Device,
    options: Options,
    name: str,
    expression: Expression,
    outputs: tuple[Layout, ...],
    sources: tuple[Source, ...],
) -> Run:
    if not expression.steps and len(outputs) == 1 and isinstance(sources[0], Layout):
        launch = plan_copy(device, options, name, outputs[0], sources[0])
    else:
        launch = plan_map(device, options, name, expression, outputs, sources)
    assert launch
    return launch.run


@functools.lru_cache(maxsize=2**12)
def alone(
    device: Device, options: Options, operation: Operation, out: Layout, sources: tuple[Source, ...]
) -> Run:
    """The launch of one element-wise operation."""
    sources = tuple([x.broadcast(out.shape) if type(x) is Layout else x for x in sources])
    return _plan_map(device, options, operation.name, operation.expression, (out,), sources)


def copying(device: Device, options: Options, layout: Layout | None) -> Bound:
    """From one buffer to another that it lies in alike."""
    assert layout
    run = _plan_map(device, options, "copy", identity([layout.dtype]), (layout,), (layout,))
    return Bound(run, 1, None)


def _common_shape(layouts: Sequence[Layout]) -> Shape:
    shapes = {x.shape for x in layouts}
    return shapes.pop() if len(shapes) == 1 else broadcast_shapes(*shapes)


def _plan_reduction(device: Device, options: Options, step: Step, binder: _Binder) -> Any:
    kernel, row = step.kernel, step.reduction
    operation, recipe = row.kind, row.kind.recipe
    assert recipe and kernel.element and kernel.reduction is not None
    operands = row.operands[: len(operation.expression.arguments)]
    shape = _common_shape([binder.layouts[each] for each in operands])
    result = binder.layouts[kernel.reduction]
    kept = [axis for axis in range(len(shape)) if axis not in operation.axes]

    def of_kept(x: Layout) -> Layout:
        return x if len(x.shape) == len(kept) else x.permuted(kept)

    sides = [of_kept(x) for x in binder.sources(kernel.body, result.shape) if type(x) is Layout]
    sources = binder.sources(kernel.element, shape)
    unfused = None
    if len(kernel.operations) > 1 and recipe.depends_on_order:
        stored = tuple(binder.layouts[each].broadcast(shape) for each in operands)
        unfused = Unfused(recipe, of_kept(result), stored)
    work = Work(step.name, "reduce", is_call=any(x.is_call for x in kernel.operations))
    if operation.product:
        flops = (8 if result.dtype.kind == "c" else 2) * math.prod(shape)
        work = Work(step.name, "matvec", 0, flops)
    return plan_reduce(
        device,
        options,
        work,
        Recipe(recipe.kind, kernel.element.expression, kernel.body.expression),
        shape,
        operation.axes,
        tuple([of_kept(binder.layouts[each]) for each in kernel.outputs]),
        sources,
        tuple(sides),
        unfused,
    )


def _plan_product(device: Device, options: Options, step: Step, binder: _Binder) -> Run:
    kernel, row = step.kernel, step.reduction
    assert kernel.element and row.kind.product
    out, a, b = (binder.layouts[each] for each in (*kernel.outputs, *row.operands))
    tails = [x for x in binder.sources(kernel.body, out.shape) if type(x) is Layout]
    binder.sources(kernel.element, out.shape)
    if abs(out.strides[0]) < abs(out.strides[1]):  # it would be computed as its transpose
        raise OrderWouldChange
    fused = Fused(kernel.body.expression, tails[0] if tails else None)
    plan = plan_gemm(device, options, step.name, row.kind.product, out, a, b, fused=fused)

    def run(buffers: Any, offsets: Any, scalars: Any) -> None:
        out, *tail, a, b = map(Region, buffers, offsets)
        plan((out, a, b, *tail), scalars)

    return run


@functools.lru_cache(maxsize=2**13)
def bound(
    device: Device, options: Options, step: Step, layouts: Sequence[Layout], view_offsets: Shape
) -> Bound:
    kernel, binder = step.kernel, _Binder(step, layouts, view_offsets)
    if kernel.element and step.reduction.kind.is_tiled:
        run, launches = _plan_product(device, options, step, binder), -1
    elif kernel.element:
        plan = _plan_reduction(device, options, step, binder)
        run, launches = plan.run, 2 if plan.second else 1
    else:
        outputs = tuple([binder.layouts[each] for each in kernel.outputs])
        sources = binder.sources(kernel.body, outputs[0].shape)
        run = _plan_map(device, options, step.name, kernel.body.expression, outputs, sources)
        launches = 1
    return Bound(run, launches, tuple(binder.shifts) if any(binder.shifts) else None)
