"""Prints what C lacks in expressions: references, members, calls and initialisers.

A reference becomes a pointer, and a method a function of a pointer to its object. A constructor
becomes a function that returns the object.
"""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from . import c_types, cursors
from .barriers import BARRIER
from .c_types import Spaces, innermost, is_array, is_reference, is_same_class, word
from .cursors import Cursor, Refusal, Type, annotation, identity, kind, operands, type_of
from .expressions import Expressions, Value, literal, lvalue
from .records import Source, Variable

_CONSTRUCTS = {
    "STRING_LITERAL": "a string",
    "CXX_NEW_EXPR": "new",
    "CXX_DELETE_EXPR": "delete",
    "UNEXPOSED_EXPR": "this expression",
}


class Part(NamedTuple):
    """An element or a member, at any depth, of an object that is being initialised."""

    path: str
    type: Type
    spaces: Spaces
    offset: int = 0
    default: Cursor | None = None


def refusal_of(cursor: Cursor) -> Refusal:
    what = kind(cursor)
    if what.endswith("ASM_STMT"):
        return Refusal("inline PTX")
    return Refusal(_CONSTRUCTS.get(what) or f"the construct {what.lower().replace('_', ' ')}")


class Objects(Expressions):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.locals: dict[int, Value] = {}
        self.this: Value | None = None  # This is the object of the method that is being printed.
        self.variables: dict[int, Variable] = {}
        self.shared: dict[int, tuple[str, str, int]] = {}

    def call(self, function: Cursor, this: Value | None, arguments: list[Value]) -> Value:
        raise NotImplementedError

    def compound(self, cursor: Cursor) -> Value:
        what, t, declaration = kind(cursor), type_of(cursor), cursor.referenced
        if what == "CALL_EXPR":
            return self._call(cursor, t, declaration)
        if what == "CXX_THIS_EXPR" and self.this:
            return Value(self.this.address, t, (self.this.home,))
        if what == "INIT_LIST_EXPR" and not is_array(t):
            x = self.variable(t)
            return self.after(self.initialised(x, cursor), x._replace(address=""))
        if what == "LAMBDA_EXPR" and not self.types.fields(t):
            return self.zero(t)
        if what == "LAMBDA_EXPR":
            raise Refusal("a lambda that captures variables")
        if what == "MEMBER_REF_EXPR" and kind(declaration) == "FIELD_DECL":
            return self._member(self._object(cursor), declaration)
        if what not in ("DECL_REF_EXPR", "MEMBER_REF_EXPR"):
            raise refusal_of(cursor)
        if declaration is not None and identity(declaration) in self.locals:
            return self.locals[identity(declaration)]
        if word(t) and (number := cursors.evaluate(cursor)) is not None:
            return literal(number, t)
        if declaration is None or kind(declaration) != "VAR_DECL":
            raise Refusal(f"{cursor.spelling} as a value, as in a pointer to a function")
        return self._static(declaration.get_definition() or declaration)

    def _static(self, declaration: Cursor) -> Value:
        """A variable that does not belong to one call of a function."""
        t, key, start = (
            type_of(declaration),
            identity(declaration),
            cursors.initialiser(declaration),
        )
        is_const = t.is_const_qualified() and not annotation(declaration)
        if self.types.new_spaces(t):
            raise Refusal(f"the pointer {declaration.spelling} in shared or global memory")
        if annotation(declaration) == "shared":
            home, name = "local", "dynamic"
            if kind(t) != "INCOMPLETEARRAY":
                own = (
                    self.types.name("g", declaration.spelling),
                    self.types.spell(t),
                    t.get_size(),
                )
                name = self.shared.setdefault(key, own)[0]
        elif is_const and start is not None and not is_array(t):
            return self.converted(self.value(start), t)._replace(address="")
        elif declaration.is_definition() and cursors.is_static(declaration):
            if key not in self.variables:
                name, content = self.types.name("g", declaration.spelling), self._bytes(t, start)
                self.variables[key] = Variable(name, declaration.get_usr(), content, is_const)
            home, name = "global", self.variables[key].name
        else:
            raise Refusal(f"the variable {declaration.spelling}, which is defined elsewhere")
        return self.at(f"(({self.types.pointer_to(t, (home,))})context->{name})", t, (home,))

    def _bytes(self, t: Type, start: Cursor | None) -> bytes:
        content = bytearray(t.get_size())
        is_default = start is None or (kind(start) == "CALL_EXPR" and not [*start.get_arguments()])
        for part, item in self.leaves(Part("", t, ()), deque([] if is_default else [start])):
            if not word(part.type) or (number := cursors.evaluate(item)) is None:
                raise Refusal("a global variable whose initialiser is not a list of numbers")
            stored = np.array(number).astype(c_types.dtype_name(part.type)).tobytes()
            content[part.offset : part.offset + len(stored)] = stored
        return bytes(content)

    def _object(self, member: Cursor) -> Value:
        """The object of `a.b`, `a->b` or a plain `b`."""
        if parts := [x for x in operands(member) if not word(type_of(x))]:  # not template arguments
            x = self.value(parts[0])
            return self.target(x) if x.spaces else x
        if self.this is None:
            raise Refusal("a member's default that uses another member")
        return self.this

    def _member(self, x: Value, declaration: Cursor) -> Value:
        fields = {identity(each.declaration): each for each in self.types.fields(x.type)}
        if (field := fields.get(identity(declaration))) is None:
            raise Refusal("a member of an anonymous struct or union")
        x = self.addressable(x) if is_array(field.type) else x
        member = Value(f"{x.text}.{field.name}", field.type, field.spaces)
        if x.address:
            member = lvalue(f"{self.place(x)}.{field.name}", field.type, field.spaces, x.home)
        return self.target(member) if is_reference(field.type) else member

    def passed(self, cursor: Cursor, t: Type) -> Value:
        """What initialises a variable or a parameter of type `t`."""
        if not is_reference(t):
            return self.converted(self.value(cursor), t)
        x = self.value(cursor)
        if not x.address and kind(t)[0] == "L" and not t.get_pointee().is_const_qualified():
            raise Refusal("a reference to a choice between address spaces")
        x = self.addressable(self.converted(x, t.get_pointee()))
        return Value(x.address, t, (x.home, *x.spaces))

    def _call(self, cursor: Cursor, t: Type, function: Cursor | None) -> Value:
        if function is None or kind(type_of(function)) != "FUNCTIONPROTO":
            raise Refusal("a call through a pointer")
        given, types = list(cursor.get_arguments()), list(type_of(function).argument_types())
        note = "" if function.get_definition() else annotation(function)
        if note.startswith("!"):
            raise Refusal(f"{function.spelling}, {note[1:]}")
        if function.is_default_method() and kind(function) == "CONSTRUCTOR":
            return self.value(given[0])._replace(address="") if given else self._default(t)
        if function.is_default_method() and function.spelling == "operator=" and len(given) == 2:
            return self.assignment("", *given)
        this = None
        if (
            kind(function) in ("CXX_METHOD", "CONVERSION_FUNCTION")
            and not function.is_static_method()
        ):
            is_operator = len(given) > len(types)
            this = self.value(given.pop(0)) if is_operator else self._object(operands(cursor)[0])
            this = self.addressable(this)
        if type_of(function).is_function_variadic():
            raise Refusal(f"{function.spelling}, which takes any number of arguments")
        # A default argument has no place in the source.
        defaults = map(cursors.initialiser, function.get_arguments())
        given = [x if x.location.file or y is None else y for x, y in zip(given, defaults)]
        arguments = list(map(self.passed, given, types))
        if not note:
            return self.call(function, this, arguments)
        self.has_folded &= note != BARRIER
        self.effects += "atom" in note
        self.stores += "atom" in note
        text = note.format(*(f"({word(x.type)}){x.text}".removeprefix("()") for x in arguments))
        return Value(f"(({word(t)}){text})" if word(t) else text, t)

    def _default(self, t: Type) -> Value:
        x = self.variable(innermost(t))
        return self.after(self.initialised(x, None), x._replace(address=""))

    def initialised(self, x: Value, start: Cursor | None) -> list[str]:
        """The steps that initialise `x`. What `start` leaves out is zero, or has its default."""
        whole = Part(x.text, x.type, x.spaces)
        steps = self.stores_of(self.leaves(whole, deque([] if start is None else [start])))
        is_whole = start is not None and kind(start) != "INIT_LIST_EXPR"
        if is_whole or is_array(x.type):
            return steps
        return [f"{x.text} = {self.zero(x.type).text}"] * (not steps or not word(x.type)) + steps

    def stores_of(self, leaves: Iterator[tuple[Part, Cursor]]) -> list[str]:
        steps = []
        for part, item in leaves:
            this, self.this = self.this, None if item is part.default else self.this
            y = self.passed(item, part.type)
            self.this = this
            if is_array(part.type):
                raise Refusal("an array that is not initialised by a list")
            self.types.unify(part.spaces, y.spaces)
            steps.append(f"{part.path} = {y.text}")
        return steps

    def parts(self, whole: Part) -> list[Part]:
        path, t, spaces, offset, _ = whole
        if is_array(t):
            size, places = t.element_type.get_size(), range(t.get_array_size())
            return [Part(f"{path}[{k}]", t.element_type, spaces, offset + k * size) for k in places]
        return [
            Part(f"{path}.{name}", own, spaces, offset + at, cursors.initialiser(declaration))
            for name, own, spaces, at, declaration in self.types.fields(t)
        ]

    def leaves(self, whole: Part, items: deque[Cursor]) -> Iterator[tuple[Part, Cursor]]:
        """Takes the initialisers of `whole` from `items`. Inner braces may be left out."""
        t, is_record = whole.type, kind(whole.type) == "RECORD"
        if not items and whole.default is not None:
            if kind(whole.default) != "INIT_LIST_EXPR":
                yield whole, whole.default
                return
            items = deque([whole.default])
        if items and kind(items[0]) == "INIT_LIST_EXPR":
            items = deque(operands(items.popleft()))
        has_constructor = is_record and any(
            x.spelling.partition("<")[0] == t.get_declaration().spelling
            for x in (cursors.members(t) if items else c_types.written_members(t))
        )
        is_whole = not (is_array(t) or is_record) or has_constructor
        if items and (is_whole or is_same_class(type_of(items[0]), t)):
            yield whole, items.popleft()
        elif has_constructor:
            raise Refusal(f"a member or an element of {t.spelling} that has no initialiser")
        elif not is_whole and (items or kind(innermost(t)) == "RECORD"):
            is_union = kind(t.get_declaration()) == "UNION_DECL"
            for part in self.parts(whole)[: 1 if is_union else None]:
                yield from self.leaves(part, items)
