"""Turns a group of rows into the expressions and the arguments of one kernel."""

from collections.abc import Sequence
from typing import NamedTuple

from .._core.dtypes import DType
from .._core.expression import Expression, Step
from .grouping import Group
from .rows import POSITION, SCALAR, Computed, Given, Operation, Reread, Row

TENSOR, TABLE, _STATE = "tensor", "table", "state"
_ORDER = (_STATE, TENSOR, TABLE, POSITION, SCALAR)  # of an expression's arguments


class Argument(NamedTuple):
    role: str
    row: int
    views: tuple[int, ...] = ()  # the rows that pass their views on to it, from the nearest


class Function(NamedTuple):
    expression: Expression
    arguments: tuple[Argument, ...]  # without the state of a reduction, which comes first

    @property
    def tensors(self) -> list[Argument]:
        return [x for x in self.arguments if x.role in (TENSOR, TABLE)]


class Kernel(NamedTuple):
    operations: tuple[Operation, ...]
    outputs: tuple[int, ...]
    body: Function  # gives the outputs
    reduction: int | None
    element: Function | None  # of the reduction
    reason: str

    @property
    def tensors(self) -> list[Argument]:
        return self.body.tensors + (self.element.tensors if self.element else [])


class _Lowering:
    """Until `finish`, arguments count up from 0 and steps down from -1."""

    def __init__(self, rows: Sequence[Row], group: Group, stored: set[int]) -> None:
        self.rows, self.group, self.stored = rows, group, stored
        self.arguments: list[tuple[Argument, DType]] = []
        self.steps: dict[Step, int] = {}
        self.known: dict[Argument, int] = {}

    def argument(self, wanted: Argument, dtype: DType) -> int:
        # On its own, `x * x` takes the kernel of `x * y`, which saves a compilation.
        if wanted not in self.known or len(self.group.rows) == 1 or wanted.role == TABLE:
            self.known[wanted] = len(self.arguments)
            self.arguments.append((wanted, dtype))
        return self.known[wanted]

    def replay(self, expression: Expression, arguments: Sequence[int]) -> list[int]:
        values = list(arguments)
        for operation, operands, dtype in expression.steps:
            step = Step(operation, tuple(values[each] for each in operands), dtype)
            values.append(self.steps.setdefault(step, ~len(self.steps)))
        return [values[result] for result in expression.results]

    def applied(self, row: Computed, views: tuple[int, ...]) -> list[int]:
        expression = row.kind.expression
        operands = [
            self.argument(Argument(TABLE, each), dtype)
            if place in row.kind.tables
            else self.value(each, views, dtype)
            for place, (each, dtype) in enumerate(zip(row.operands, expression.arguments))
        ]
        return self.replay(expression, operands)

    def finished(self, number: int, row: Computed) -> int:
        """The result of the reduction, from its state."""
        assert row.kind.recipe
        finish, fields = row.kind.recipe.finish, len(row.kind.expression.results)
        wanted = [Argument(_STATE, number, (field,)) for field in range(fields)]
        wanted += [Argument(SCALAR, n) for n in row.operands[len(row.kind.expression.arguments) :]]
        return self.replay(finish, list(map(self.argument, wanted, finish.arguments)))[0]

    def result(self, number: int, views: tuple[int, ...] = ()) -> int:
        row, key = self.rows[number], Argument("result", number, views)
        assert isinstance(row, Computed)
        if key not in self.known:
            is_reduction = row.kind.recipe is not None
            self.known[key] = (
                self.finished(number, row) if is_reduction else self.applied(row, views)[0]
            )
        return self.known[key]

    def value(self, number: int, views: tuple[int, ...], dtype: DType) -> int:
        row = self.rows[number]
        if isinstance(row, Given):
            return self.argument(Argument(row.kind, number, views * (row.kind == POSITION)), dtype)
        if isinstance(row, Reread) and row.base not in self.stored:
            return self.result(row.base, (number, *views))
        if number in self.group.rows:
            return self.result(number, views)
        return self.argument(Argument(TENSOR, number, views), dtype)

    def finish(self, results: Sequence[int]) -> Function:
        count = len(self.arguments)
        order = sorted(range(count), key=lambda n: _ORDER.index(self.arguments[n][0].role))
        numbers = {old: new for new, old in enumerate(order)}
        numbers |= {~step: count + step for step in range(len(self.steps))}
        steps = [x._replace(operands=tuple(numbers[n] for n in x.operands)) for x in self.steps]
        arguments = [self.arguments[old] for old in order]
        dtypes = tuple(dtype for _, dtype in arguments)
        return Function(
            Expression(dtypes, tuple(steps), tuple(numbers[each] for each in results)),
            tuple(x for x, _ in arguments if x.role != _STATE),
        )


def lowered(rows: Sequence[Row], group: Group, stored: set[int]) -> Kernel:
    """`stored` has the outputs of all groups."""
    outputs = tuple(reversed(group.outputs))
    body, element = _Lowering(rows, group, stored), None
    if group.reduction is not None:
        row, inner = rows[group.reduction], _Lowering(rows, group, stored)
        assert isinstance(row, Computed)
        element = inner.finish(inner.applied(row, ()))
    operations = tuple(x.kind for n in sorted(group.rows) if isinstance(x := rows[n], Computed))
    function = body.finish([body.result(each) for each in outputs])
    return Kernel(operations, outputs, function, group.reduction, element, group.reason)
