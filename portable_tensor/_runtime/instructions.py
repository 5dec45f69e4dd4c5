"""The parts of a program, as plain data: launches whose buffers and scalars are only named.

`programs/program.py` runs them. They stand apart from it because a recording collects them too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol


class Supplied:
    """A buffer that a program finds for itself, since it is not one of the inputs."""

    def supply(self, offsets: Sequence[int], scalars: Sequence[Any]) -> Any:
        """The buffer for a run that has these offsets and scalars."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Temporary(Supplied):
    """Working memory, which each run of a program takes from a device's pool."""

    memory: Any
    nbytes: int

    def supply(self, offsets: Sequence[int], scalars: Sequence[Any]) -> Any:
        return self.memory.allocate(self.nbytes)


@dataclass(frozen=True, eq=False)
class Kept(Supplied):
    """A buffer that a program holds, and that nothing writes to again."""

    buffer: Any

    def supply(self, offsets: Sequence[int], scalars: Sequence[Any]) -> Any:
        return self.buffer


class Place(NamedTuple):
    """Where an operand starts. A run is given buffers and offsets, and numbers name those."""

    buffer: int | Supplied
    offset: int = 0  # This is in bytes.
    anchor: int | None = None  # The run's offset of this number is added.

    def shifted(self, nbytes: int) -> "Place":
        return Place(self.buffer, self.offset + nbytes, self.anchor)


class Parameter(NamedTuple):
    """Names one of the scalars that a run is given."""

    number: int


class Instruction(NamedTuple):
    """A launch; or a function of buffers and offsets, for a step that needs Python."""

    work: Any
    places: tuple[Place, ...]
    scalars: tuple[Any, ...] = ()  # Each is a NumPy scalar or a Parameter.


class Plan(Protocol):
    """A launch or a program. It can be called on tensors, or be made part of a larger program."""

    def __call__(self, tensors: Sequence[Any], scalars: Sequence[Any] = ()) -> None: ...

    def applied_to(
        self, places: Sequence[Place], scalars: Sequence[Any] = ()
    ) -> list[Instruction]: ...


def input_place(number: int) -> Place:
    """The place of one of the tensors that a plan is called on."""
    return Place(number, 0, number)


def inputs(count: int) -> list[Place]:
    """The places of the first tensors that a plan is called on."""
    return [input_place(number) for number in range(count)]


def parameters(count: int) -> list[Parameter]:
    """The names of a program's first scalars."""
    return [Parameter(number) for number in range(count)]
