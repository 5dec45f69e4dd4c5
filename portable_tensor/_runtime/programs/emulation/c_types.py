"""The types of OpenCL C, as far as the translation must know them.

They are plain values, and `common` gives the type in which an operator works on some of them. A
type that is not known is None, so the translation never guesses one.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

# In the order of C's usual arithmetic conversions.
_WORDS = "bool char uchar short ushort int uint long ulong half float double".split()  # noqa: SIM905
_MASKS = {"half": "short", "float": "int", "double": "long"}


@dataclass(frozen=True)
class Number:
    word: str
    lanes: int = 1

    def __str__(self) -> str:
        return self.word + (str(self.lanes) if self.lanes > 1 else "")

    @property
    def is_integer(self) -> bool:
        return self.word not in _MASKS

    @property
    def truth(self) -> Number:
        """The type of a comparison of two such values."""
        if self.lanes == 1:
            return INT
        return Number(_MASKS.get(self.word, self.word.removeprefix("u")), self.lanes)


@dataclass(frozen=True)
class Pointer:
    """A pointer or an array."""

    target: Type


@dataclass(eq=False)
class Struct:
    """A struct or a union."""

    fields: dict[str, Type] = field(default_factory=dict)


@dataclass(frozen=True)
class Function:
    result: Type
    parameters: tuple[Type, ...]


# None is void, or a type that is not known. A value of it is never a double.
Type: TypeAlias = Number | Pointer | Struct | Function | None

INT, FLOAT, DOUBLE = Number("int"), Number("float"), Number("double")
NAMED_TYPES: dict[str, Type] = {
    **{str(t): t for t in (Number(word, n) for word in _WORDS for n in (1, 2, 3, 4, 8, 16))},
    **dict.fromkeys(("size_t", "uintptr_t"), Number("ulong")),
    **dict.fromkeys(("ptrdiff_t", "intptr_t"), Number("long")),
    **dict.fromkeys(("event_t", "cl_mem_fence_flags"), None),
}


def is_double(t: Type) -> bool:
    return isinstance(t, Number) and t.word == "double"


def holds_double(t: Type) -> bool:
    """Whether a value of `t`, or an array's element, has a double in it."""
    if isinstance(t, Struct):
        direct = (each for each in t.fields.values() if each != Pointer(t))
        return any(map(holds_double, direct))
    return holds_double(t.target) if isinstance(t, Pointer) else is_double(t)


def common(*operands: Type) -> Number | None:
    """The type in which an operator works on these. A scalar takes on a vector's type."""
    numbers = [t for t in operands if isinstance(t, Number)]
    if len(numbers) < len(operands) or not numbers:
        return None
    vectors = [t for t in numbers if t.lanes > 1]
    return max(vectors or [*numbers, INT], key=lambda t: _WORDS.index(t.word))
