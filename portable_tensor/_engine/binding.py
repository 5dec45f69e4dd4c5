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
from .._plans.reduce.plan import Unfused, plan_reduce
from .._plans.reduce.recipes import Recipe
from .._runtime import folders
from .._runtime.device import Device
from .._runtime.instructions import Instruction, Parameter, Place, Plan, Temporary
from .._runtime.profiler import Work
from .._runtime.programs.launches import TooManyArguments
from .._runtime.programs.program import Program
from .._runtime.side_by_side import CORES, side_by_side
from .lowering import Argument, FusedKernel, KernelFunction, Role
from .nodes import Compute, Node, Slice
from .patterns import Details
from .scheduler import CopyBack, Schedule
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

    def plan_reduction(self, kernel: FusedKernel, node: Compute) -> Plan | None:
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
            unfused = Unfused(recipe, of_kept(result), tuple(x.broadcast(shape) for x in operands))
        work = Work(kernel.name, "reduce", is_call=any(x.is_call for x in kernel.operations))
        if operation.product:
            flops = (8 if result.dtype.kind == "c" else 2) * math.prod(shape)
            work = Work(kernel.name, "matvec", 0, flops)
        return plan_reduce(
            self.device,
            self.options,
            work,
            Recipe(recipe.kind, kernel.element.expression, kernel.body.expression),
            shape,
            operation.axes,
            tuple([of_kept(self.layout(each)) for each in kernel.outputs]),
            self.sources(kernel.element, shape),
            tuple(sides),
            unfused,
        )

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
            plan = self.plan_reduction(task, reduction)
        assert plan is not None
        scalars = [Parameter(self.details[x.node].argument) for x in task.scalars]
        return plan.applied_to(outputs + inputs, scalars)


def bound(
    device: Device,
    options: Options,
    nodes: Sequence[Node],
    details: Sequence[Details],
    schedule: Schedule,
    is_new: bool,
) -> Program:
    """The program of a schedule. This raises CannotFuse if smaller kernels might succeed.

    If the schedule `is_new`, its kernels are likely to need compiling, and do so side by side.
    """
    binder = _Binder(device, options, nodes, details, schedule)

    def instructions(task: FusedKernel | CopyBack) -> list[Instruction]:
        try:
            return binder.instructions(task)
        except (OrderWouldChange, TooManyArguments, KernelBuildError) as error:
            if isinstance(task, CopyBack) or len(task.operations) == 1:
                raise
            raise CannotFuse(task, error) from error

    if is_new and not folders.WARMS:  # Warming changes settings of the whole process as it builds.
        distinct = {kernel.expressions: kernel for kernel in schedule.kernels}
        side_by_side(instructions, distinct.values(), CORES, device.commands.guard)
    return Program([each for task in schedule.tasks for each in instructions(task)])
