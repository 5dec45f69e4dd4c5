"""Spells C++ types in OpenCL C, and infers the address spaces of pointers.

A type has a space for each level of pointers or references in it, the outermost first. One that is
not known yet is a mark such as `@7@`, which `resolved` replaces in the finished text.
"""

import itertools
import re

from . import cursors
from .cursors import Cursor, Refusal, Type, identity, kind, type_of

Spaces = tuple[str, ...]
# A member's name, type, spaces and offset in bytes. All objects of its class share the spaces.
Field = tuple[str, Type, Spaces, int]

UNFINISHED = "unfinished"  # This is the space of an object whose constructor is running.
_WORDS = {x.upper(): x for x in ("uchar", "short", "ushort", "int", "uint", "float", "double")}
_WORDS |= {"BOOL": "uchar", "CHAR_S": "char", "SCHAR": "char"}  # OpenCL's bool has no fixed size.
_WORDS |= {"LONG": "long", "LONGLONG": "long", "ULONG": "ulong", "ULONGLONG": "ulong"}
_CLASSES = {"thrust::complex<float>": "c8", "thrust::complex<double>": "c16"}
_CLASSES |= {"float16": "f2", "__half": "f2", "bool": "?"}


def word(t: Type) -> str:
    """OpenCL's name for a number's type. It is empty for other types."""
    t = t.get_declaration().enum_type.get_canonical() if kind(t) == "ENUM" else t
    return _WORDS.get(kind(t), "")


def dtype_name(t: Type) -> str:
    letter = {"": "V", "u": "u", "f": "f", "d": "f"}.get(word(t)[:1], "i")
    return _CLASSES.get(t.spelling.removeprefix("const "), f"{letter}{max(t.get_size(), 0)}")


def is_array(t: Type) -> bool:
    return kind(t) in ("CONSTANTARRAY", "INCOMPLETEARRAY")


def is_reference(t: Type) -> bool:
    return kind(t).endswith("VALUEREFERENCE")


def is_pointer(t: Type) -> bool:
    return kind(t) == "POINTER" or is_reference(t)


def innermost(t: Type) -> Type:
    return innermost(t.element_type) if is_array(t) else t


def members(t: Type) -> list[Cursor]:
    return cursors.members(t.get_declaration()) if kind(t := innermost(t)) == "RECORD" else []


def has_own_copying(t: Type) -> bool:
    tests = itertools.product(("copy", "move"), ("constructor", "assignment_operator_method"))
    return any(getattr(x, f"is_{how}_{what}")() for how, what in tests for x in members(t))


class Types:
    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._numbers = itertools.count()
        self._fields: dict[int, tuple[str, dict[int, Field]]] = {}  # A class's name and members.
        self._bound: dict[str, str] = {}

    def name(self, prefix: str, hint: str = "") -> str:
        """A new name, which no word of OpenCL C and no other name can equal."""
        return f"{prefix}{next(self._numbers)}_{re.sub('[^A-Za-z0-9_]', '', hint)}"

    def new_spaces(self, t: Type) -> Spaces:
        t, mark = innermost(t), f"@{next(self._numbers)}@"
        return (mark, *self.new_spaces(t.get_pointee())) if is_pointer(t) else ()

    def space(self, space: str) -> str:
        return self.space(self._bound[space]) if space in self._bound else space

    def unify(self, spaces: Spaces, others: Spaces) -> None:
        if len(spaces) != len(others):
            raise Refusal("a cast that adds or drops a level of pointers")
        for pair in zip(spaces, others):
            first, second = sorted(map(self.space, pair))  # Marks come first.
            if first != second and first[0] != "@":
                both = f"{first} and to {second}".replace("local", "shared")
                raise Refusal(f"a pointer that may point to {both} memory")
            self._bound |= {first: second} if first != second else {}

    def resolved(self, text: str) -> str:
        """`text` without marks. A pointer whose space is still unknown can only be null."""
        text = re.sub(r"@\d+@", lambda mark: self.space(mark[0]), text)
        return re.sub(r"@\d+@", "global", text).replace(f" {UNFINISHED} *", " private *")

    def spell(self, t: Type, spaces: Spaces = ()) -> str:
        if is_pointer(t):
            return self.pointer_to(t.get_pointee(), spaces)
        if is_array(t):
            element, name = self.spell(t.element_type, spaces), self.name("array")
            self.definitions.append(f"typedef {element} {name}[{max(t.get_array_size(), 1)}];")
            return name
        return word(t) or ("void" if kind(t) == "VOID" else self._record(t)[0])

    def pointer_to(self, t: Type, spaces: Spaces) -> str:
        """Kernels read memory through casts to other types, so every pointer may alias."""
        target = self.spell(t, spaces[1:])
        if not is_pointer(t):
            plain, target = target, f"any_{target.split()[-1]}"
            self.definitions.append(f"typedef {plain} __attribute__((may_alias)) {target};")
        return f"{target}{' volatile' * t.is_volatile_qualified()} {spaces[0]} *"

    def fields(self, t: Type) -> dict[int, Field]:
        return self._record(t)[1] if kind(t := innermost(t)) == "RECORD" else {}

    def held_spaces(self, t: Type) -> list[str]:
        """The spaces of the pointers among the members of a class, at any depth."""
        return [y for x in self.fields(t).values() for y in (*x[2], *self.held_spaces(x[1]))]

    def _record(self, t: Type) -> tuple[str, dict[int, Field]]:
        """A class's name and members. C must lay it out as C++ does, and it must hide no calls."""
        if kind(t) != "RECORD":
            raise Refusal(f"the type {t.spelling}")
        if (key := identity(t.get_declaration())) in self._fields:
            return self._fields[key]
        if any(kind(x) in ("DESTRUCTOR", "CXX_BASE_SPECIFIER") for x in members(t)):
            raise Refusal(f"the destructor or the base class of {t.spelling}")
        is_union, end, is_plain = kind(t.get_declaration()) == "UNION_DECL", 0, True
        name, fields = self._fields[key] = self.name("union s" if is_union else "struct s"), {}
        for x in t.get_fields():
            own = type_of(x)
            # A member's expressions are its default, or integers: extents and template arguments.
            has_default = any(word(own) or not word(type_of(y)) for y in cursors.operands(x))
            if has_own_copying(own) or (has_default and not x.is_bitfield()):
                raise Refusal(f"the member {x.spelling}, which has a default or its own copying")
            size, alignment = (8, 8) if is_pointer(own) else (own.get_size(), own.get_align())
            offset = 0 if is_union else end + -end % alignment
            is_plain &= x.get_field_offsetof() == 8 * offset and not x.is_bitfield()
            is_plain &= alignment <= t.get_align() <= 16 and size > 0
            end = max(end, offset + size)
            fields[identity(x)] = self.name("m", x.spelling), own, self.new_spaces(own), offset
        if not is_plain or t.get_size() != max(end, 1) + -max(end, 1) % t.get_align():
            raise Refusal(f"the bit-fields, alignment or virtual functions of {t.spelling}")
        if is_union and self.held_spaces(t):
            raise Refusal(f"the pointers in the union {t.spelling}")
        lines = [f"{self.spell(*x[1:3])} {x[0]}" for x in fields.values()] or ["char none"]
        lines[0] += f" __attribute__((aligned({t.get_align()})))"
        self.definitions.append(f"{name} {{ {'; '.join(lines)}; }};")
        return name, fields
