"""Spells C++ types in OpenCL C, and infers the address spaces of pointers.

A type's spaces are one for each level of pointers or references in it, the outermost first. A space
that is not known yet is a mark such as `@7@`, which `resolved` replaces in the finished text.
"""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from . import cursors
from .cursors import Cursor, Refusal, Type, identity, kind, type_of

Spaces: TypeAlias = tuple[str, ...]

# The space of an object whose constructor is running. It is private, and is copied afterwards.
UNFINISHED = "unfinished"
_SCALARS = {
    "BOOL": ("uchar", "?"),  # OpenCL's bool has no fixed size.
    **dict.fromkeys(("CHAR_S", "SCHAR"), ("char", "i1")),
    "UCHAR": ("uchar", "u1"),
    "SHORT": ("short", "i2"),
    "USHORT": ("ushort", "u2"),
    "INT": ("int", "i4"),
    "UINT": ("uint", "u4"),
    **dict.fromkeys(("LONG", "LONGLONG"), ("long", "i8")),
    **dict.fromkeys(("ULONG", "ULONGLONG"), ("ulong", "u8")),
    "FLOAT": ("float", "f4"),
    "DOUBLE": ("double", "f8"),
}
_NUMBER_CLASSES = {"complex<float>": "c8", "complex<double>": "c16", "float16": "f2", "half": "f2"}


class Field(NamedTuple):
    name: str
    type: Type
    spaces: Spaces  # These are the same in all objects of the class.
    offset: int
    declaration: Cursor


def _scalar(t: Type) -> tuple[str, str]:
    t = t.get_declaration().enum_type.get_canonical() if kind(t) == "ENUM" else t
    return _SCALARS.get(kind(t), ("", ""))


def word(t: Type) -> str:
    """OpenCL's name for a number's type. It is empty for other types."""
    return _scalar(t)[0]


def dtype_name(t: Type) -> str:
    name = t.spelling.rpartition("::")[2].removeprefix("const ").removeprefix("__")
    is_number = kind(t) == "RECORD" and cursors.is_ours(t.get_declaration())
    return _scalar(t)[1] or (is_number and _NUMBER_CLASSES.get(name)) or f"V{max(t.get_size(), 0)}"


def is_array(t: Type) -> bool:
    return kind(t) in ("CONSTANTARRAY", "INCOMPLETEARRAY")


def is_reference(t: Type) -> bool:
    return kind(t).endswith("VALUEREFERENCE")


def is_pointer(t: Type) -> bool:
    return kind(t) == "POINTER" or is_reference(t)


def innermost(t: Type) -> Type:
    return innermost(t.element_type) if is_array(t) else t


def is_same_class(t: Type, other: Type) -> bool:
    both = kind(t) == kind(other) == "RECORD"
    return both and identity(t.get_declaration()) == identity(other.get_declaration())


def written_members(t: Type) -> list[Cursor]:
    """The members of a class that are neither defaulted nor ours."""
    found = cursors.members(t) if kind(t) == "RECORD" else []
    return [x for x in found if not (x.is_default_method() or cursors.is_ours(x))]


def _copies_in_its_own_way(t: Type) -> bool:
    tests = ["copy_constructor", "move_constructor"]
    tests += ["copy_assignment_operator_method", "move_assignment_operator_method"]
    return any(getattr(x, f"is_{test}")() for x in written_members(t) for test in tests)


class Types:
    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._numbers = itertools.count()
        self._names: dict[object, str] = {}
        self._fields: dict[int, list[Field]] = {}
        self._bound: dict[str, str] = {}

    def name(self, prefix: str, hint: str = "") -> str:
        """A new name, which no word of OpenCL C and no other name can equal."""
        return f"{prefix}{next(self._numbers)}_{re.sub('[^A-Za-z0-9_]', '', hint)}"

    def new_spaces(self, t: Type) -> Spaces:
        if not is_pointer(t := innermost(t)):
            return ()
        return (f"@{next(self._numbers)}@", *self.new_spaces(t.get_pointee()))

    def space(self, space: str) -> str:
        while space in self._bound:
            space = self._bound[space]
        return space

    def unify(self, spaces: Spaces, others: Spaces) -> None:
        if len(spaces) != len(others):
            raise Refusal("a cast that adds or drops a level of pointers")
        for pair in zip(spaces, others):
            first, second = sorted(map(self.space, pair))  # Marks come first.
            if first != second and first[0] != "@":
                both = f"{first} and to {second}".replace("local", "shared")
                raise Refusal(f"a pointer that may point to {both} memory")
            if first != second:
                self._bound[first] = second

    def resolved(self, text: str) -> str:
        """`text` without marks. A pointer whose space is still unknown can only be null."""
        fields = itertools.chain(*self._fields.values())
        if any(self.space(space) == UNFINISHED for field in fields for space in field.spaces):
            raise Refusal("a constructor that keeps a pointer to its own object")
        text = re.sub(r"@\d+@", lambda mark: self.space(mark[0]), text)
        return re.sub(r"@\d+@", "global", text).replace(f" {UNFINISHED} *", " private *")

    def spell(self, t: Type, spaces: Spaces = ()) -> str:
        if word(t) or kind(t) == "VOID":
            return word(t) or "void"
        if is_pointer(t):
            return self.pointer_to(t.get_pointee(), spaces)
        if is_array(t):
            key = (self.spell(t.element_type, spaces), max(t.get_array_size(), 1))
            if key not in self._names:
                self._names[key] = self.name("array")
                self.definitions.append(f"typedef {key[0]} {self._names[key]}[{key[1]}];")
            return self._names[key]
        if kind(t) != "RECORD":
            raise Refusal(f"the type {t.spelling}")
        self.fields(t)
        return self._names[identity(t.get_declaration())]

    def pointer_to(self, t: Type, spaces: Spaces) -> str:
        return f"{self.spell(t, spaces[1:])}{' volatile' * t.is_volatile_qualified()} {spaces[0]} *"

    def fields(self, t: Type) -> list[Field]:
        declaration = t.get_declaration()
        if (key := identity(declaration)) not in self._fields:
            is_union = kind(declaration) == "UNION_DECL"
            self._names[key] = f"{'union' if is_union else 'struct'} {self.name('s')}"
            self._fields[key] = fields = list(self._laid_out(t, is_union))
            lines = [f"{self.spell(x.type, x.spaces)} {x.name}" for x in fields] or ["char none"]
            lines[0] += f" __attribute__((aligned({t.get_align()})))"
            self.definitions.append(f"{self._names[key]} {{ {'; '.join(lines)}; }};")
        return self._fields[key]

    def _laid_out(self, t: Type, is_union: bool) -> Iterator[Field]:
        """The fields of a class, if C would put them where C++ does."""
        if any(kind(each) == "DESTRUCTOR" for each in written_members(t)):
            raise Refusal(f"the destructor of {t.spelling}")
        end, is_plain = 0, True
        for field in t.get_fields():
            own = type_of(field)
            if _copies_in_its_own_way(innermost(own)):
                raise Refusal(f"the member {field.spelling}, whose class defines its own copying")
            size, alignment = (8, 8) if is_pointer(own) else (own.get_size(), own.get_align())
            offset = 0 if is_union else end + -end % alignment
            is_plain &= field.get_field_offsetof() == 8 * offset and not field.is_bitfield()
            is_plain &= alignment <= t.get_align() and size > 0
            end = max(end, offset + size)
            yield Field(self.name("m", field.spelling), own, self.new_spaces(own), offset, field)
        if not is_plain or t.get_size() != max(end, 1) + -max(end, 1) % t.get_align():
            raise Refusal(
                f"the layout of {t.spelling}, which has bit-fields, packed or aligned members, "
                "virtual functions or a base class with data"
            )
