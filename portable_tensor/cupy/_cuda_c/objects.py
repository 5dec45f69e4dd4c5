"""Prints what C lacks in expressions: references, members, calls and initialisers.

A reference becomes a pointer, and a method a function of a pointer to its object. A constructor
becomes a function that returns the object.
"""

from collections.abc import Callable, Iterator

import numpy as np

from . import c_types, cursors
from .barriers import Flow
from .c_types import Field, dtype_name, innermost, is_array, is_reference, word
from .cursors import Cursor, Refusal, Type, annotation, identity, kind, operands, type_of
from .expressions import Expressions, Value, literal


def refusal_of(cursor: Cursor) -> Refusal:
    words = kind(cursor).lower().removeprefix("cxx_").removeprefix("unexposed_")
    words = words.replace("expr", "_expression").replace("stmt", "statement").replace("__", "_")
    return Refusal(f"this {words.replace('_', ' ').strip()}")


class Objects(Expressions):
    call: Callable[[Cursor, Value | None, list[Value]], Value]  # A subclass prints functions.

    def __init__(self, flow: Flow) -> None:
        super().__init__(flow)
        self.locals: dict[int | str, Value] = {}  # A method's object is under "this".
        self.variables: dict[int, tuple[str, str, bytes]] = {}
        self.shared: dict[int, tuple[str, int]] = {}

    def compound(self, cursor: Cursor) -> Value:
        what, t, declaration = kind(cursor), type_of(cursor), cursor.referenced
        if what == "CALL_EXPR":
            return self._call(cursor, t, declaration)
        if what == "CXX_THIS_EXPR":
            return self.locals["this"].pointer(t)
        if what == "INIT_LIST_EXPR" and not is_array(t):
            x = self.variable(t)
            steps = [f"{x.text} = {self.zero(t).text}", *self.stores_of((*x[:3], 0), cursor)]
            return x._replace(address="").after(steps)
        if what == "MEMBER_REF_EXPR" and kind(declaration) == "FIELD_DECL":
            return self._member(self._object(cursor), declaration)
        if what not in ("DECL_REF_EXPR", "MEMBER_REF_EXPR"):
            raise refusal_of(cursor)
        if declaration is not None and identity(declaration) in self.locals:
            return self.locals[identity(declaration)]
        if word(t) and (number := cursors.evaluate(cursor)) is not None:
            return literal(number, t).after(self._unused_object(cursor))
        variable = declaration and (declaration.get_definition() or declaration)
        if not variable or kind(variable) != "VAR_DECL" or self.types.new_spaces(type_of(variable)):
            raise Refusal(f"{cursor.spelling}, as a pointer to a function or a global pointer")
        x = self._static(variable, type_of(variable), cursors.initialiser(variable))
        return x.after(self._unused_object(cursor))

    def _static(self, variable: Cursor, t: Type, start: Cursor | None) -> Value:
        """A variable that does not belong to one call of a function."""
        key, name, home = identity(variable), self.types.name("g", variable.spelling), "global"
        is_table = is_array(t) or (start and kind(start) == "INIT_LIST_EXPR")
        if annotation(variable) == "shared":
            is_dynamic, home = kind(t) == "INCOMPLETEARRAY", "local"
            name = "dynamic" if is_dynamic else self.shared.setdefault(key, (name, t.get_size()))[0]
        elif t.is_const_qualified() and start and not is_table:
            return self.converted(self.value(start), t)._replace(address="")
        elif not (variable.is_definition() and cursors.is_static(variable)):
            raise Refusal(f"the variable {variable.spelling}, which is defined elsewhere")
        elif key in self.variables:
            name = self.variables[key][0]
        else:
            content = np.zeros(t.get_size(), np.uint8)
            is_default = start and kind(start) == "CALL_EXPR" and not [*start.get_arguments()]
            for (_, own, _, at), x in self._leaves(("", t, (), 0), None if is_default else start):
                if not word(own) or (number := cursors.evaluate(x)) is None:
                    raise Refusal(f"the initialiser of {variable.spelling}, which is not numbers")
                content[at : at + own.get_size()].view(dtype_name(own))[:] = np.array(number)
            self.variables[key] = name, variable.get_usr(), content.tobytes()
        return self.at(f"(({self.types.pointer_to(t, (home,))})context->{name})", t, (home,))

    def _object(self, member: Cursor) -> Value:
        """The object of `a.b`, `a->b` or a plain `b`. In `a.f<3>`, the 3 is an operand too."""
        parts = [x for x in operands(member) if not word(type_of(x))]
        x = self.value(parts[0]) if parts else self.locals["this"]
        return self.target(x) if x.spaces else x

    def _unused_object(self, name: Cursor) -> list[str]:
        """The steps for the `a` of `a.b`, which is evaluated even if `b` is static."""
        return [self.value(x).text for x in operands(name) if kind(name) == "MEMBER_REF_EXPR"]

    def _member(self, x: Value, declaration: Cursor) -> Value:
        if identity(declaration) not in self.types.fields(x.type):
            raise Refusal("a member of an anonymous struct or union")
        name, t, spaces, _ = self.types.fields(x.type)[identity(declaration)]
        x = self.addressable(x) if is_array(t) else x
        text = f"{x.place() if x.address else x.text}.{name}"
        member = Value(text, t, spaces, x.home, x.address and f"(&{text})")
        return self.target(member) if is_reference(t) else member

    def passed(self, cursor: Cursor, t: Type, is_argument: bool = False) -> Value:
        """What initialises a variable or a parameter of type `t`."""
        x = self.converted(self.value(cursor), t.get_pointee() if is_reference(t) else t)
        if kind(t) == "LVALUEREFERENCE" and not t.get_pointee().is_const_qualified():
            x.place()  # This refuses where a copy would be changed in place of the object.
        if x.address and c_types.has_own_copying(t):  # libclang hides a list's constructor calls.
            raise Refusal(f"a copy of {t.spelling} in braces, whose constructor is not named")
        return self.addressable(x, is_argument).pointer(t) if is_reference(t) else x

    def _call(self, cursor: Cursor, t: Type, function: Cursor | None) -> Value:
        if function is None or kind(type_of(function)) != "FUNCTIONPROTO":
            raise Refusal("a call through a pointer")
        given, types = list(cursor.get_arguments()), list(type_of(function).argument_types())
        note, this = "" if function.get_definition() else annotation(function), None
        if note.startswith("!") or type_of(function).is_function_variadic():
            raise Refusal(f"{function.spelling}, {note[1:] or 'which takes any arguments'}")
        if function.is_default_method() and kind(function) == "CONSTRUCTOR":
            for field in () if given else self.types.fields(t).values():
                self.stores_of(field, None)  # This refuses a member that needs a constructor.
            return self.value(given[0])._replace(address="") if given else self.zero(innermost(t))
        if function.is_default_method():
            return self.assignment("", *given)
        is_static = function.is_static_method()
        if kind(function) in ("CXX_METHOD", "CONVERSION_FUNCTION") and not is_static:
            is_operator = len(given) > len(types)
            x = self.value(given.pop(0)) if is_operator else self._object(operands(cursor)[0])
            this = self.addressable(x, function.is_const_method())
        steps = self._unused_object(operands(operands(cursor)[0])[0]) if is_static else []
        # A default argument has no place in the source.
        defaults = map(cursors.initialiser, function.get_arguments())
        given = [x if x.location.file else y or x for x, y in zip(given, defaults)]
        arguments = [self.passed(x, own, is_argument=True) for x, own in zip(given, types)]
        if this and function.spelling.endswith("="):  # The right side of `a += b` comes first.
            arguments = [self.kept(x, steps) for x in arguments]
        for at, x in enumerate(arguments):  # NVIDIA passes an object in memory byte by byte.
            if kind(x.type) == "RECORD" and not note and "*" in x.text:
                arguments[at] = self.kept(x, own := list[str]()).after(own)
        if not note:
            return self.call(function, this, arguments).after(steps)
        if "atom" in note and self.types.space(arguments[0].spaces[0]) == "private":
            raise Refusal("an atomic function on a thread's own variable")
        self.has_folded &= not self.flow.waits(note)
        self.stores += ["*"] * any(x.spaces for x in arguments)
        texts = (f"({word(x.type)}){x.text}".removeprefix("()") for x in arguments)
        text = note.format(*texts, spaces=[y for x in arguments for y in x.spaces])
        return Value(f"(({word(t)}){text})" if word(t) else text, t)

    def stores_of(self, whole: Field, start: Cursor | None) -> list[str]:
        """The steps that initialise `whole`, apart from what `start` leaves zero."""
        steps = []
        for (path, t, spaces, _), item in self._leaves(whole, start):
            if is_array(t):
                raise Refusal("an array that is not initialised by a list of its own")
            self.types.unify(spaces, (x := self.passed(item, t)).spaces)
            steps.append(f"{path} = {x.text}")
        return steps

    def _leaves(self, whole: Field, start: Cursor | None) -> Iterator[tuple[Field, Cursor]]:
        """Each element or member of `whole`, at any depth, that has a value in `start`."""
        (path, t, spaces, at), own = whole, whole[1].get_declaration()
        is_list = start is not None and kind(start) == "INIT_LIST_EXPR"
        if start and not is_list:
            yield whole, start
            return
        items, parts = operands(start) if is_list else [], [whole] * is_list
        if kind(t) == "RECORD" and [type_of(x).get_declaration() for x in items] == [own]:
            parts = [whole]  # These braces hold an object of the class itself.
        elif is_array(t):
            size, count = t.element_type.get_size(), min(len(items) + 1, t.get_array_size())
            parts = [(f"{path}[{k}]", t.element_type, spaces, at + k * size) for k in range(count)]
        elif kind(t) == "RECORD":
            made = [x for x in c_types.members(t) if x.spelling.partition("<")[0] == own.spelling]
            if any(is_list or not cursors.is_ours(x) or x.spelling == "dim3" for x in made):
                raise Refusal(f"an object of {t.spelling} whose constructor is not named")
            parts = [(f"{path}.{x[0]}", *x[1:3], at + x[3]) for x in self.types.fields(t).values()]
        if len(items) > len(parts):
            raise Refusal("an initialiser without its inner braces")
        # Zeros at the end may stand for whole arrays or objects, as in `float2 a[4] = {0}`.
        for k, (part, item) in enumerate(zip(parts, items + [None] * len(parts))):
            zeros = (kind(x) == "INTEGER_LITERAL" and not cursors.evaluate(x) for x in items[k:])
            is_zero = (is_array(part[1]) or kind(part[1]) == "RECORD") and all(zeros)
            yield from self._leaves(part, None if is_zero else item)
