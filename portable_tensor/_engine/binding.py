"""Gives a schedule the layouts of its graph, and so makes the program that runs it.

Each fused kernel goes to the plan of its family: element-wise, reduction or product. The plan picks
the variant and the grid, and compiles what is missing. The program's inputs are the buffers of the
graph's storages, and it takes the offsets and scalars of the calls, as patterns.py counts them.
"""

import math
from collections.abc import Sequence

from .._core.errors import KernelBuildError
from .._core.expression import Expression
from .._core.layout import Layout, Shape, broadcast_shapes
from .._core.options import Options
from .._plans.common.operands import Iota, Source, Table
from .._plans.gemm.plan import Fused, plan_gemm
from .._plans.map.plan import plan_copy, plan_map
from .._plans.reduce.geometry import OrderWouldChange
from .._plans.reduce.plan import plan_passes, plan_reduce
from .._plans.reduce.recipes import Recipe, Reduction
from .._plans.reduce.stages import Sharing, element_wise_stage, plan_stages, strides_along
from .._runtime import debug, folders
from .._runtime.device import Device
from .._runtime.instructions import Instruction, Parameter, Place, Plan, Temporary
from .._runtime.profiler import Work
from .._runtime.programs.launches import TooManyArguments
from .._runtime.programs.program import Program
from .._runtime.side_by_side import CORES, side_by_side
from .lowering import Argument, FusedKernel, KernelFunction, Role, name_of
from .nodes import Compute, Graph, Load, Node, Slice
from .patterns import Details
from .scheduler import CopyBack, Schedule
from .staging import BoundStage, Touch, joined
from .views import passed_on


class CannotFuse(Exception):
    """A kernel of several operations cannot be had with these layouts, or on this device."""

    def __init__(self, kernel: FusedKernel, cause: Exception) -> None:
        self.kernel, self.cause = kernel, cause


class _Binder:
    def __init__(
        self,
        device: Device,
        options: Options,
        nodes: Sequence[Node],
        details: Sequence[Details],
        schedule: Schedule,
    ) -> None:
        self.device, self.options, self.nodes, self.details = device, options, nodes, details
        self.temporaries = {
            number: Temporary(device.memory, self.layout(number).byte_range()[1])
            for number in schedule.temporaries
        }

    def layout(self, number: int) -> Layout:
        layout = self.details[number].layout
        assert layout is not None
        return layout

    def place(self, number: int, shift: int = 0) -> Place:
        node, (_, argument, storage, offset) = self.nodes[number], self.details[number]
        if temporary := self.temporaries.get(node.base if isinstance(node, Slice) else number):
            return Place(temporary, offset + shift)
        return Place(storage, shift, argument)

    def sliced(self, argument: Argument) -> tuple[Layout, int]:
        """The elements of an argument that its slices need, and the shift to the first of them."""
        layout, shift = self.layout(argument.node), 0
        for number in argument.slices:
            node = self.nodes[number]
            assert isinstance(node, Slice)
            base, offset = self.layout(node.base), self.details[number].offset
            layout, further = passed_on(layout, base, self.layout(number), offset)
            shift += further
        return layout, shift

    def source(self, argument: Argument, shape: Shape) -> Source:
        if argument.role == Role.SCALAR:
            return None
        if argument.role == Role.TABLE:
            return Table(is_written=False)
        layout = self.sliced(argument)[0].broadcast(shape)
        return Iota(layout.strides) if argument.role == Role.IOTA else layout

    def sources(self, function: KernelFunction, shape: Shape) -> tuple[Source, ...]:
        return tuple([self.source(x, shape) for x in function.arguments])

    def plan_map(
        self,
        name: str,
        expression: Expression,
        outputs: tuple[Layout, ...],
        sources: tuple[Source, ...],
    ) -> Plan | None:
        if not expression.steps and len(outputs) == 1 and isinstance(sources[0], Layout):
            return plan_copy(self.device, self.options, name, outputs[0], sources[0])
        return plan_map(self.device, self.options, name, expression, outputs, sources)

    def reduction(
        self, kernel: FusedKernel, node: Compute
    ) -> tuple[Work, Reduction, Reduction | None]:
        """What `plan_reduce` takes after the device and the options."""
        operation, recipe = node.operation, node.operation.recipe
        assert recipe and kernel.element and kernel.reduction is not None
        operands = [self.layout(x) for x in node.operands[: len(operation.expression.arguments)]]
        shapes = {x.shape for x in operands}
        shape = shapes.pop() if len(shapes) == 1 else broadcast_shapes(*shapes)
        result = self.layout(kernel.reduction)
        kept = [axis for axis in range(len(shape)) if axis not in operation.axes]

        def of_kept(x: Layout) -> Layout:
            return x if len(x.shape) == len(kept) else x.permuted(kept)

        sides = [of_kept(x) for x in self.sources(kernel.body, result.shape) if type(x) is Layout]
        unfused = None
        if len(kernel.operations) > 1 and recipe.depends_on_order:
            alone = tuple(x.broadcast(shape) for x in operands)
            unfused = Reduction(recipe, shape, operation.axes, (of_kept(result),), alone)
        work = Work(kernel.name, "reduce", is_call=any(x.is_call for x in kernel.operations))
        if operation.product:
            flops = (8 if result.dtype.kind == "c" else 2) * math.prod(shape)
            work = Work(kernel.name, "matvec", 0, flops)
        fused = Recipe(recipe.kind, kernel.element.expression, kernel.body.expression)
        outputs = tuple([of_kept(self.layout(each)) for each in kernel.outputs])
        sources = self.sources(kernel.element, shape)
        return work, Reduction(fused, shape, operation.axes, outputs, sources, (*sides,)), unfused

    def plan_product(self, kernel: FusedKernel, node: Compute) -> Plan:
        assert node.operation.product
        out, a, b = map(self.layout, (*kernel.outputs, *node.operands))
        if abs(out.strides[0]) < abs(out.strides[1]):  # It would be computed as its transpose.
            raise OrderWouldChange
        sides = [x for x in self.sources(kernel.body, out.shape) if type(x) is Layout]
        fused = Fused(kernel.body.expression, sides[0] if sides else None)
        scaling = node.operation.product
        return plan_gemm(self.device, self.options, kernel.name, scaling, out, a, b, fused=fused)

    def instructions(self, task: FusedKernel | CopyBack) -> list[Instruction]:
        plan: Plan | None
        if isinstance(task, CopyBack):
            layout = self.layout(task.node)
            plan = plan_copy(self.device, self.options, "copy", layout, layout)
            assert plan is not None
            return plan.applied_to([Place(self.details[task.node].storage), self.place(task.node)])
        outputs = [self.place(each) for each in task.outputs]
        inputs = [self.place(x.node, self.sliced(x)[1]) for x in task.tensors]
        reduction = None if task.reduction is None else self.nodes[task.reduction]
        if not isinstance(reduction, Compute):
            layouts = tuple(map(self.layout, task.outputs))
            sources = self.sources(task.body, layouts[0].shape)
            plan = self.plan_map(task.name, task.body.expression, layouts, sources)
        elif reduction.operation.is_tiled:
            plan = self.plan_product(task, reduction)
            inputs = inputs[-2:] + inputs[:-2]  # A product takes its matrices first.
        else:
            plan = plan_reduce(self.device, self.options, *self.reduction(task, reduction))
        assert plan is not None
        return plan.applied_to(outputs + inputs, self.scalars(task.scalars))

    def scalars(self, arguments: Sequence[Argument]) -> list[Parameter]:
        return [
            Parameter(self.details[x.node].argument) for x in arguments if x.role == Role.SCALAR
        ]

    def touches(self, kernel: FusedKernel, sharing: Sharing, domain: Shape) -> list[Touch]:
        """`domain` is the shape that the operands of its reduction broadcast to, if it has one."""
        outputs = [Argument(Role.TENSOR, each) for each in kernel.outputs]
        outer = len(outputs) + len(kernel.body.tensors)
        touches = []
        for at, x in enumerate(outputs + kernel.tensors):
            (layout, shift), node, strides = self.sliced(x), self.nodes[x.node], None
            if x.role == Role.TENSOR:
                shape = self.layout(kernel.outputs[0]).shape if at < outer else domain
                strides = strides_along(sharing, shape, layout.broadcast(shape).strides)
            is_part = (isinstance(node, Load) and not node.is_whole) or (
                isinstance(node, Compute) and node.is_store
            )
            start = None if is_part else self.details[x.node].offset + shift
            place, itemsize = self.place(x.node, shift), layout.dtype.itemsize
            touches.append(Touch(x.node, at < len(outputs), place, start, strides, itemsize))
        return touches

    def reduction_stage(self, kernel: FusedKernel) -> BoundStage | None:
        """This is None if the kernel has no reduction, or one that takes two passes."""
        node = None if kernel.reduction is None else self.nodes[kernel.reduction]
        if not isinstance(node, Compute) or not kernel.element:
            return None
        work, reduction, unfused = self.reduction(kernel, node)
        try:
            stage, *further = plan_passes(self.device, self.options, work, reduction, unfused)
        except OrderWouldChange:
            return None
        if further or 0 in reduction.shape:
            return None
        first, last = (self.scalars(x.arguments) for x in (kernel.element, kernel.body))
        touches = self.touches(kernel, stage.sharing, reduction.shape)
        return BoundStage(kernel, stage, touches, [*first, *reduction.recipe.neutral, *last])

    def element_wise_stage(self, kernel: FusedKernel, sharing: Sharing) -> BoundStage | None:
        layouts = tuple(map(self.layout, kernel.outputs))
        work = kernel.name, kernel.body.expression
        sources = self.sources(kernel.body, layouts[0].shape)
        if stage := element_wise_stage(self.device, sharing, *work, layouts, sources):
            touches = self.touches(kernel, sharing, ())
            return BoundStage(kernel, stage, touches, self.scalars(kernel.scalars))
        return None

    def stages(self, kernels: Sequence[FusedKernel]) -> list[BoundStage | None]:
        """Each kernel of a chain as a stage, if it can be one."""
        reducing = [x.reduction for x in kernels if x.reduction is not None]
        # One total is common in loops over slices, where a megakernel saves more.
        if len(reducing) == 1 and self.layout(reducing[0]).size == 1:
            return []
        found = list(map(self.reduction_stage, kernels))
        if not (first := next(filter(None, found), None)):
            return []
        return [
            own if x.element else self.element_wise_stage(x, first.stage.sharing)
            for x, own in zip(kernels, found)
        ]

    def staged(self, stages: Sequence[BoundStage]) -> list[Instruction]:
        name = name_of(tuple(operation for x in stages for operation in x.kernel.operations))
        counts = [(len(x.touches), len(x.scalars)) for x in stages]
        launch = plan_stages(self.device, name, [x.stage for x in stages], counts)
        places = [touch.place for x in stages for touch in x.touches]
        return launch.applied_to(places, [scalar for x in stages for scalar in x.scalars])


def bound(
    device: Device,
    options: Options,
    graph: Graph,
    details: Sequence[Details],
    schedule: Schedule,
    is_new: bool,
) -> Program:
    """The program of a schedule. This raises CannotFuse if smaller kernels might succeed.

    If the schedule `is_new`, its kernels are likely to need compiling, and do so side by side.
    """
    binder = _Binder(device, options, graph.nodes, details, schedule)
    jobs: list[FusedKernel | CopyBack | list[BoundStage]] = [*schedule.tasks]
    for chain in reversed(schedule.chains):
        stages = binder.stages(schedule.kernels_of(chain))
        for run in reversed([*joined(stages, graph.overlaps)]):
            own = [*filter(None, stages[run.start : run.stop])]
            jobs[chain.start + run.start : chain.start + run.stop] = [own]

    def instructions(task: FusedKernel | CopyBack | list[BoundStage]) -> list[Instruction]:
        if isinstance(task, list):
            if all(stage.kernel.reduction is None for stage in task) or len(task) == 1:
                return [each for stage in task for each in instructions(stage.kernel)]
            try:
                return binder.staged(task)
            except (TooManyArguments, KernelBuildError) as error:
                if isinstance(error, KernelBuildError):
                    debug.log.warning("fell back on fewer stages: %s", str(error))
                return instructions(task[: len(task) // 2]) + instructions(task[len(task) // 2 :])
        try:
            return binder.instructions(task)
        except (OrderWouldChange, TooManyArguments, KernelBuildError) as error:
            if isinstance(task, CopyBack) or len(task.operations) == 1:
                raise
            raise CannotFuse(task, error) from error

    if is_new and not folders.WARMS:  # Warming changes settings of the whole process as it builds.
        distinct = {
            x.expressions if isinstance(x, FusedKernel) else at: x for at, x in enumerate(jobs)
        }
        side_by_side(instructions, distinct.values(), CORES, device.commands.guard)
    return Program([each for task in jobs for each in instructions(task)])
