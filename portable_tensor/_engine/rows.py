"""What a tape holds, without the layouts, offsets and scalars that change from turn to turn.

Rows are numbered, and name their operands by number. `calls.py` writes them as plain tuples, which
are quicker to make, with the fields of the classes here.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from .._core.expression import Expression
from .._core.layout import Shape
from .._plans.gemm.plan import Scaling
from .._plans.reduce.recipes import Recipe

# IEEE 754 or integer arithmetic fixes these results, so any width of vector gives the same bits.
_ONE_INSTRUCTION = frozenset(
    """add subtract multiply negative positive square conj real imag cast where maximum minimum
    fmax fmin clip equal not_equal less less_equal greater greater_equal logical_and logical_or
    logical_xor logical_not bitwise_and bitwise_or bitwise_xor bitwise_invert bitwise_left_shift
    bitwise_right_shift isnan isinf isfinite floor ceil trunc squared_magnitude""".split()  # noqa: SIM905
)
_EXACT_IF_REAL = {
    "gather": 2,
    "abs": 1,
    "divide": 4,
    "divide_by_real": 4,
    "reciprocal": 4,
    "sqrt": 4,
}
_COSTLY = 16


@dataclass(frozen=True, eq=False)
class Operation:
    """What a row computes. Get one from `operation_of`, so that equal ones are the same object.

    A reduction's operands are the arguments of its element, and then the scalars of its finish.
    """

    name: str
    expression: Expression  # has one result; or is the element of `recipe`
    tables: tuple[int, ...] = ()  # the operands that it addresses itself
    recipe: Recipe | None = None
    axes: Shape = ()  # that are reduced
    is_call: bool = True  # False for a further part of the operation `name`
    product: Scaling | None = None  # a product of matrices has both of them as tables

    @property
    def is_tiled(self) -> bool:
        """Whether a product's own kernel runs it. Its tail has one output, and one more input."""
        return self.product is not None and bool(self.tables)

    @functools.cached_property
    def _costs(self) -> list[int]:
        dtypes = self.expression.dtypes
        return [
            1
            if step.operation in _ONE_INSTRUCTION
            else _COSTLY
            if dtypes[step.operands[0]].kind == "c"
            else _EXACT_IF_REAL.get(step.operation, _COSTLY)
            for step in self.expression.steps
        ]

    @property
    def cost(self) -> int:
        """Roughly, in additions."""
        return sum(self._costs)

    @property
    def is_exact(self) -> bool:
        return _COSTLY not in self._costs


operation_of = functools.lru_cache(maxsize=2**12)(Operation)

READ, VIEW, SCALAR, POSITION = "read", "view", "scalar", "position"


class Read(NamedTuple):
    """Elements that a storage held before the tape began."""

    kind: str
    slot: int
    is_whole: bool


class Reread(NamedTuple):
    """A view of the result of an earlier row."""

    kind: str
    base: int
    shape: int
    is_mapped: bool  # its coordinates give the base's, so it can be passed on to the base's inputs
    is_shifted: bool
    repeats: bool


class Given(NamedTuple):
    """A scalar or a position."""

    kind: str


class Computed(NamedTuple):
    """An operation whose result becomes the values of a storage. Equal shapes have one number."""

    kind: Operation
    slot: int
    shape: int
    domain: int  # the shape that the operands broadcast to
    is_column_major: bool
    operands: tuple[int, ...]


Row: TypeAlias = Read | Reread | Given | Computed


class Store(NamedTuple):
    """Says that the last row writes only a view of its storage, and which rows are safe to load."""

    same: tuple[int, ...]  # these have just the elements that it writes
    apart: tuple[int, ...]  # these have none of them


def named(rows: Sequence[tuple[Any, ...]]) -> list[Row]:
    classes: dict[Any, Any] = {READ: Read, VIEW: Reread, SCALAR: Given, POSITION: Given}
    return [classes.get(row[0], Computed)(*row) for row in rows]
