"""What a kernel's source knows of each operand."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

from ..._core import Axis, DType, Layout, Shape, count_of, memoize

# How neighbouring lanes lie. "aligned" is stride 1 with whole vectors on multiples of their size.
Access: TypeAlias = Literal[
    "aligned", "unit", "repeated", "reversed", "alternate", "strided", "transposed"
]
FIXED_STRIDES: dict[int, Access] = {1: "unit", 0: "repeated", -1: "reversed", 2: "alternate"}
_STRIDE_TEXTS = {"aligned": "1"} | {access: str(n) for n, access in FIXED_STRIDES.items()}


class Iota(NamedTuple):
    """An argument without memory. Its value is the sum of its strides times the coordinates."""

    strides: Shape


class Table(NamedTuple):
    """A tensor that the expression addresses itself, with "gather" or "scatter"."""

    is_written: bool


# An expression's argument. None is a scalar, which is passed at each launch.
Source: TypeAlias = Layout | Iota | Table | None
Role: TypeAlias = Literal["output", "input", "iota", "scalar", "table", "written table"]


class Operand(NamedTuple):
    name: str
    role: Role
    dtype: DType
    access: Access = "strided"

    @property
    def is_tensor(self) -> bool:
        return self.role not in ("iota", "scalar")

    @property
    def is_table(self) -> bool:
        return self.role.endswith("table")

    @property
    def is_written(self) -> bool:
        return self.role in ("output", "written table")

    @property
    def fixed_stride(self) -> str:
        return _STRIDE_TEXTS.get(self.access, "")

    @property
    def alignment(self) -> str:
        return self.access if self.access in ("aligned", "reversed", "alternate") else "unaligned"


class Walked(NamedTuple):
    """An operand that has strides in a loop nest."""

    operand: Operand
    alignment: int  # of its first element, in bytes


# Plans depend on layouts, never on values or offsets, so a repeated call finds its own.
cached_plan = memoize


def element_strides(source: Layout | Iota | Table, rank: int = 0) -> Shape:
    if isinstance(source, Table):
        return (0,) * rank
    if isinstance(source, Iota):
        return source.strides
    return tuple(stride // source.dtype.itemsize for stride in source.strides)


def describe_outputs(layouts: Sequence[Layout], sides: Sequence[Layout] = ()) -> list[Walked]:
    """`sides` are inputs that lie as the outputs do."""
    groups: list[tuple[str, Role, Sequence[Layout]]]
    groups = [("out", "output", layouts), ("side", "input", sides)]
    return [
        Walked(Operand(f"{name}{number}", role, layout.dtype), layout.alignment)
        for name, role, group in groups
        for number, layout in enumerate(group)
    ]


def _role(source: Source) -> Role:
    if isinstance(source, Table):
        return "written table" if source.is_written else "table"
    return "scalar" if source is None else "input" if isinstance(source, Layout) else "iota"


def describe_arguments(sources: Sequence[Source], dtypes: Sequence[DType]) -> list[Walked]:
    """Every argument, scalars included."""
    return [
        Walked(Operand(f"in{number}", _role(source), dtype), getattr(source, "alignment", 0))
        for number, (source, dtype) in enumerate(zip(sources, dtypes, strict=True))
    ]


def scalar_operands(prefix: str, dtypes: Sequence[DType]) -> tuple[Operand, ...]:
    return tuple(Operand(f"{prefix}{n}", "scalar", dtype) for n, dtype in enumerate(dtypes))


def with_access(operands: Sequence[Walked], access: dict[str, Access]) -> tuple[Operand, ...]:
    return tuple(x._replace(access=access.get(x.name, "strided")) for x, _ in operands)


def own_access(
    walked: Sequence[Walked], along: Axis, others: Sequence[Axis], lanes: int
) -> dict[str, Access]:
    """How each tensor can best move vectors of `lanes` along an axis."""
    access: dict[str, Access] = {}
    for slot, (x, alignment) in enumerate(walked):
        if not x.is_tensor:
            continue
        starts_aligned = alignment % (lanes * x.dtype.itemsize) == 0
        stays_aligned = all(axis.strides[slot] % lanes == 0 for axis in others)
        if along.strides[slot] == 1:
            access[x.name] = "aligned" if starts_aligned and stays_aligned else "unit"
        else:
            access[x.name] = "strided" if along.strides[slot] else "repeated"
    return access


def vector_access(
    walked: Sequence[Walked], along: Axis, others: Sequence[Axis], lanes: int
) -> dict[str, Access] | None:
    """Each tensor's access if all can move aligned vectors, else None."""
    access = own_access(walked, along, others, lanes)
    return access if {"aligned", "repeated"}.issuperset(access.values()) else None


def bytes_touched(walked: Sequence[Walked], axes: Sequence[Axis]) -> int:
    return sum(
        x.dtype.itemsize * footprint(axes, slot)
        for slot, (x, _) in enumerate(walked)
        if x.is_tensor
    )


def footprint(axes: Sequence[Axis], slot: int) -> int:
    """How many distinct elements the operand at `slot` has."""
    return count_of(axis for axis in axes if axis.strides[slot])
