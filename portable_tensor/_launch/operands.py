"""What a kernel's source knows of each operand."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, cast

from .._core.dtypes import DType
from .._core.layout import Layout, Shape
from .._core.loops import Axis, count_of

# How neighbouring lanes lie. "aligned" is stride 1 with whole vectors on multiples of their size.
Access: TypeAlias = Literal["aligned", "unit", "repeated", "strided", "transposed"]
Function = TypeVar("Function", bound=Callable[..., Any])


class Position(NamedTuple):
    """An argument without memory. Its value is the sum of its strides times the coordinates."""

    strides: Shape


# An expression's argument: a tensor, a position, or (None) a scalar passed at each launch.
Source: TypeAlias = Layout | Position | None


class Operand(NamedTuple):
    name: str
    role: Literal["output", "input", "position", "scalar"]
    dtype: DType
    access: Access = "strided"

    @property
    def is_tensor(self) -> bool:
        return self.role in ("output", "input")

    @property
    def fixed_stride(self) -> str:
        return {"aligned": "1", "unit": "1", "repeated": "0"}.get(self.access, "")

    @property
    def alignment(self) -> str:
        return "aligned" if self.access == "aligned" else "unaligned"


class Walked(NamedTuple):
    """An operand that has strides in a loop nest."""

    operand: Operand
    alignment: int  # of its first element, in bytes


def cached_plan(function: Function) -> Function:
    """Plans depend on layouts, never on values or offsets, so a repeated call finds its own."""
    return cast(Function, functools.lru_cache(maxsize=4096)(function))


def element_strides(source: Layout | Position) -> Shape:
    if isinstance(source, Position):
        return source.strides
    return tuple(stride // source.dtype.itemsize for stride in source.strides)


def describe_outputs(layouts: Sequence[Layout]) -> list[Walked]:
    return [
        Walked(Operand(f"out{number}", "output", layout.dtype), layout.alignment)
        for number, layout in enumerate(layouts)
    ]


def describe_arguments(sources: Sequence[Source], dtypes: Sequence[DType]) -> list[Walked]:
    """Every argument, scalars included."""
    return [
        Walked(Operand(f"in{number}", "input", dtype), source.alignment)
        if isinstance(source, Layout)
        else Walked(Operand(f"in{number}", "scalar" if source is None else "position", dtype), 0)
        for number, (source, dtype) in enumerate(zip(sources, dtypes, strict=True))
    ]


def scalar_operands(prefix: str, dtypes: Sequence[DType]) -> tuple[Operand, ...]:
    return tuple(Operand(f"{prefix}{n}", "scalar", dtype) for n, dtype in enumerate(dtypes))


def with_access(operands: Sequence[Walked], access: dict[str, Access]) -> tuple[Operand, ...]:
    return tuple(x._replace(access=access.get(x.name, "strided")) for x, _ in operands)


def vector_access(
    walked: Sequence[Walked], along: Axis, others: Sequence[Axis], lanes: int
) -> dict[str, Access] | None:
    """Each tensor's access if all can move aligned vectors of `lanes` along an axis, else None."""
    access: dict[str, Access] = {}
    for slot, (x, alignment) in enumerate(walked):
        if not x.is_tensor:
            continue
        starts_aligned = alignment % (lanes * x.dtype.itemsize) == 0
        stays_aligned = all(axis.strides[slot] % lanes == 0 for axis in others)
        if along.strides[slot] == 0:
            access[x.name] = "repeated"
        elif along.strides[slot] == 1 and starts_aligned and stays_aligned:
            access[x.name] = "aligned"
        else:
            return None
    return access


def bytes_touched(walked: Sequence[Walked], axes: Sequence[Axis]) -> int:
    return sum(
        x.dtype.itemsize * footprint(axes, slot)
        for slot, (x, _) in enumerate(walked)
        if x.is_tensor
    )


def footprint(axes: Sequence[Axis], slot: int) -> int:
    """How many distinct elements the operand at `slot` has."""
    return count_of(axis for axis in axes if axis.strides[slot])
