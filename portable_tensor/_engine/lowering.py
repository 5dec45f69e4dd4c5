"""Turns a group of nodes into one fused kernel: its expressions, and what their arguments are.

Each node's own steps are copied as they are, so every step still rounds to its dtype, and the
fused kernel gives the same bits as the separate ones.
"""

import enum
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeAlias

from .._core.dtypes import DType
from .._core.expression import Builder, Expression
from .._core.layout import memoize
from .grouping import Group
from .nodes import Compute, Given, Node, Slice
from .operations import Operation


class Role(enum.IntEnum):
    """What an argument of an expression is. An expression takes its arguments in this order."""

    STATE = enum.auto()  # It is what a reduction has accumulated.
    TENSOR = enum.auto()
    TABLE = enum.auto()  # It is a tensor that the expression addresses itself.
    IOTA = enum.auto()
    SCALAR = enum.auto()


class Argument(NamedTuple):
    role: Role
    node: int
    slices: tuple[int, ...] = ()  # It is read through these slices, starting from the nearest.


class KernelFunction(NamedTuple):
    """An expression and its arguments. A reduction's state comes before them, and is not listed."""

    expression: Expression
    arguments: tuple[Argument, ...]

    @property
    def tensors(self) -> list[Argument]:
        return [x for x in self.arguments if x.role in (Role.TENSOR, Role.TABLE)]


@memoize
def name_of(operations: tuple[Operation, ...]) -> str:
    """What a profile calls a kernel of these operations, such as `add+multiply`."""
    names = list(dict.fromkeys(each.name for each in operations))
    return "+".join([name for name in names if name != "copy"] or names)


class FusedKernel(NamedTuple):
    operations: tuple[Operation, ...]
    outputs: tuple[int, ...]
    body: KernelFunction  # This gives the outputs. After a reduction it is the epilogue.
    reduction: int | None
    element: KernelFunction | None  # This gives the terms of the reduction.
    reason: str

    @property
    def name(self) -> str:
        return name_of(self.operations)

    @property
    def expressions(self) -> tuple[Expression, Expression | None]:
        """All that its source depends on, apart from layouts."""
        return self.body.expression, self.element and self.element.expression

    @property
    def tensors(self) -> list[Argument]:
        """The tensors that it reads, in the order in which its launch takes them."""
        return self.body.tensors + (self.element.tensors if self.element else [])

    @property
    def scalars(self) -> list[Argument]:
        """Its scalars, in the order in which its launch takes them."""
        arguments = (self.element.arguments if self.element else ()) + self.body.arguments
        return [x for x in arguments if x.role == Role.SCALAR]


# A node, and the slices through which it is needed.
_Key: TypeAlias = tuple[int, tuple[int, ...]]


class _Lowering:
    """Builds one function. Its methods give the numbers of values in the expression."""

    def __init__(self, nodes: Sequence[Node], group: Group, stored: Collection[int]) -> None:
        self.nodes, self.group, self.stored = nodes, group, stored
        self.build = Builder()
        self.arguments: dict[int, Argument] = {}
        self.known_arguments: dict[Argument, int] = {}
        self.known_results: dict[_Key, int] = {}

    def argument(self, wanted: Argument, dtype: DType) -> int:
        # On its own, `x * x` takes the kernel of `x * y`, which saves a compilation.
        is_shared = len(self.group.nodes) > 1 and wanted.role != Role.TABLE
        if not (is_shared and wanted in self.known_arguments):
            self.known_arguments[wanted] = value = self.build.argument(dtype)
            self.arguments[value] = wanted
        return self.known_arguments[wanted]

    def applied(self, node: Compute, slices: tuple[int, ...]) -> list[int]:
        expression = node.operation.expression
        operands = [
            self.argument(Argument(Role.TABLE, each), dtype)
            if place in node.operation.tables
            else self.value(each, slices, dtype)
            for place, (each, dtype) in enumerate(zip(node.operands, expression.arguments))
        ]
        return self.build.inline(expression, operands)

    def finished(self, number: int, node: Compute) -> int:
        """The result of the reduction, from its state."""
        assert node.operation.recipe
        finish, element = node.operation.recipe.finish, node.operation.expression
        wanted = [Argument(Role.STATE, number, (field,)) for field in range(len(element.results))]
        wanted += [Argument(Role.SCALAR, n) for n in node.operands[len(element.arguments) :]]
        return self.build.inline(finish, list(map(self.argument, wanted, finish.arguments)))[0]

    def inlined(self, number: int, slices: tuple[int, ...]) -> _Key | None:
        """The result that this kernel computes for an operand, unless it reads that from memory."""
        node = self.nodes[number]
        if isinstance(node, Slice) and node.base not in self.stored:
            return node.base, (number, *slices)
        return (number, slices) if number in self.group.nodes else None

    def result(self, wanted: _Key) -> int:
        """A formula may be deeper than Python lets calls nest, so this keeps a stack of its own."""
        stack, known = [wanted], self.known_results
        while stack:
            number, slices = key = stack.pop()
            node = self.nodes[number]
            assert isinstance(node, Compute)
            if key in known:
                continue
            if node.operation.recipe:
                known[key] = self.finished(number, node)
                continue
            tables = node.operation.tables
            keys = [self.inlined(x, slices) for n, x in enumerate(node.operands) if n not in tables]
            if missing := [x for x in keys if x and x not in known]:
                stack += key, *reversed(missing)
            else:
                known[key] = self.applied(node, slices)[0]
        return known[wanted]

    def value(self, number: int, slices: tuple[int, ...], dtype: DType) -> int:
        node = self.nodes[number]
        if node is Given.SCALAR:
            return self.argument(Argument(Role.SCALAR, number), dtype)
        if node is Given.IOTA:
            return self.argument(Argument(Role.IOTA, number, slices), dtype)
        if key := self.inlined(number, slices):
            return self.result(key)
        return self.argument(Argument(Role.TENSOR, number, slices), dtype)

    def finish(self, results: Sequence[int]) -> KernelFunction:
        order = sorted(self.arguments, key=lambda value: self.arguments[value].role)
        expression = self.build.finish(*results, keep=[*order, *self.build.steps])
        arguments = [self.arguments[value] for value in order]
        return KernelFunction(expression, tuple(x for x in arguments if x.role != Role.STATE))


def lowered(nodes: Sequence[Node], group: Group, stored: Collection[int]) -> FusedKernel:
    """The kernel of a group. `stored` has the outputs of all groups."""
    outputs = tuple(reversed(group.outputs))
    body, element = _Lowering(nodes, group, stored), None
    if group.reduction is not None:
        node, inner = nodes[group.reduction], _Lowering(nodes, group, stored)
        assert isinstance(node, Compute)
        element = inner.finish(inner.applied(node, ()))
    own = [nodes[number] for number in sorted(group.nodes)]
    operations = tuple(x.operation for x in own if isinstance(x, Compute))
    function = body.finish([body.result((each, ())) for each in outputs])
    return FusedKernel(operations, outputs, function, group.reduction, element, group.reason)
