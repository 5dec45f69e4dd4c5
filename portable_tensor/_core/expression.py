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
    """Assembles an Expression. Nothing is promoted: operands must have the operation's types."""

    def __init__(self, arguments: Iterable[DType]) -> None:
        self.dtypes = list(arguments)
        self.arguments = tuple(range(len(self.dtypes)))
        self._values: dict[Step, int] = {}

    def apply(self, operation: str, *operands: int, dtype: DType | None = None) -> int:
        """Add a step, once. Its dtype defaults to the last operand's."""
        step = Step(operation, operands, self.dtypes[operands[-1]] if dtype is None else dtype)
        if step not in self._values:
            self._values[step] = len(self.dtypes)
            self.dtypes.append(step.dtype)
        return self._values[step]

    def test(self, operation: str, *operands: int) -> int:
        return self.apply(operation, *operands, dtype=bool_)

    def cast(self, value: int, dtype: DType) -> int:
        return value if self.dtypes[value] == dtype else self.apply("cast", value, dtype=dtype)

    def finish(self, *results: int) -> Expression:
        return Expression(tuple(self.dtypes[: len(self.arguments)]), tuple(self._values), results)


def identity(dtypes: Sequence[DType]) -> Expression:
    return Expression(tuple(dtypes), (), tuple(range(len(dtypes))))


def conversion(source: DType, *targets: DType) -> Expression:
    """Casts through each of `targets` in turn."""
    builder = Builder([source])
    value = 0
    for target in targets:
        value = builder.cast(value, target)
    return builder.finish(value)
