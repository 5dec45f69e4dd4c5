"""Pure scalar functions as data. Every kernel evaluates these between its loads and stores."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .dtypes import DType, bool_


class Step(NamedTuple):
    """One operation on earlier values. Its result is rounded to `dtype`."""

    operation: str
    operands: tuple[int, ...]
    dtype: DType


class Expression(NamedTuple):
    """Values are numbered: first the arguments, then the steps."""

    arguments: tuple[DType, ...]
    steps: tuple[Step, ...]
    results: tuple[int, ...]

    @property
    def dtypes(self) -> tuple[DType, ...]:
        return (*self.arguments, *(step.dtype for step in self.steps))

    @property
    def result_dtypes(self) -> tuple[DType, ...]:
        dtypes = self.dtypes
        return tuple(dtypes[value] for value in self.results)


class Builder:
    """Assembles an Expression. Nothing is promoted: operands must have the operation's types.

    Arguments and steps may be added in any order. Each gets the next number, and `finish` numbers
    them afresh, with the arguments first.
    """

    def __init__(self, arguments: Iterable[DType] = ()) -> None:
        self.dtypes = list(arguments)
        self.arguments = list(range(len(self.dtypes)))
        self.steps: dict[int, Step] = {}  # by the number of the value that each computes
        self._values: dict[Step, int] = {}

    def argument(self, dtype: DType) -> int:
        """Add an argument."""
        self.arguments.append(len(self.dtypes))
        self.dtypes.append(dtype)
        return self.arguments[-1]

    def apply(self, operation: str, *operands: int, dtype: DType | None = None) -> int:
        """Add a step, once. Its dtype defaults to the last operand's."""
        step = Step(operation, operands, self.dtypes[operands[-1]] if dtype is None else dtype)
        if step not in self._values:
            self._values[step] = len(self.dtypes)
            self.steps[len(self.dtypes)] = step
            self.dtypes.append(step.dtype)
        return self._values[step]

    def test(self, operation: str, *operands: int) -> int:
        return self.apply(operation, *operands, dtype=bool_)

    def cast(self, value: int, dtype: DType) -> int:
        return value if self.dtypes[value] == dtype else self.apply("cast", value, dtype=dtype)

    def inline(self, expression: Expression, arguments: Sequence[int]) -> list[int]:
        """Add the steps of another expression of these values, and give its results."""
        values = list(arguments)
        for operation, operands, dtype in expression.steps:
            values.append(self.apply(operation, *(values[x] for x in operands), dtype=dtype))
        return [values[result] for result in expression.results]

    def needed_by(self, *values: int) -> list[int]:
        """These values and all that they are computed from, in the order in which they came."""
        needed, pending = set(values), list(values)
        while pending:
            if step := self.steps.get(pending.pop()):
                pending += set(step.operands) - needed
                needed.update(step.operands)
        return sorted(needed)

    def finish(self, *results: int, keep: Sequence[int] | None = None) -> Expression:
        """The expression of `results`.

        `keep` lists the arguments and steps that it has, by default all. The arguments take the
        order that they have in `keep`, and each step must follow the steps that it uses.
        """
        kept = range(len(self.dtypes)) if keep is None else keep
        arguments = [value for value in kept if value not in self.steps]
        computed = [value for value in kept if value in self.steps]
        renumbered = {old: new for new, old in enumerate(arguments + computed)}.__getitem__
        steps = [
            Step(operation, tuple(map(renumbered, operands)), dtype)
            for operation, operands, dtype in map(self.steps.__getitem__, computed)
        ]
        dtypes = tuple(self.dtypes[value] for value in arguments)
        return Expression(dtypes, tuple(steps), tuple(map(renumbered, results)))


def identity(dtypes: Sequence[DType]) -> Expression:
    return Expression(tuple(dtypes), (), tuple(range(len(dtypes))))


def conversion(source: DType, *targets: DType) -> Expression:
    """Casts through each of `targets` in turn."""
    builder = Builder([source])
    value = 0
    for target in targets:
        value = builder.cast(value, target)
    return builder.finish(value)
