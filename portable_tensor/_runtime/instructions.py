"""The parts of a program, as plain data: launches whose buffers and scalars are only named.

`programs/program.py` runs them. They stand apart from it because a recording collects them too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol


@dataclass(frozen=True, eq=False)
class Temporary:
    """Working memory, which each run of a program takes from a device's pool."""

    memory: Any
    nbytes: int


@dataclass(frozen=True, eq=False)
class Kept:
    """A buffer that a program holds, and that nothing writes to again."""

    buffer: Any


class Place(NamedTuple):
    """Where an operand starts. A number names one of the inputs that a run is given."""

    buffer: int | Temporary | Kept
    offset: int = 0  # This is in bytes, and adds to an input's own offset.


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


def inputs(count: int) -> list[Place]:
    """The places of a program's first inputs."""
    return [Place(number) for number in range(count)]


def parameters(count: int) -> list[Parameter]:
    """The names of a program's first scalars."""
    return [Parameter(number) for number in range(count)]
