"""Prints the operators, casts and constants of C++ as OpenCL C.

Clang has made every conversion explicit, and this prints each one, so OpenCL's own rules of
promotion never apply. Any cursor that is not understood raises `Refusal`.
"""

import math
import re
from typing import NamedTuple

from . import cursors
from .barriers import Flow
from .c_types import Spaces, Types, is_array, is_pointer, is_same_class, word
from .cursors import Cursor, Refusal, Type, kind, operands, type_of
from .records import Source

_CONSTANTS = {"CXX_BOOL_LITERAL_EXPR", "CXX_UNARY_EXPR", "SIZE_OF_PACK_EXPR"}
_CONSTANTS |= {"INTEGER_LITERAL", "FLOATING_LITERAL", "CHARACTER_LITERAL"}
_CASTS = {f"CXX_{how}_CAST_EXPR" for how in ("STATIC", "REINTERPRET", "CONST", "FUNCTIONAL")}
_CASTS |= {"CSTYLE_CAST_EXPR"}
_REALS = ("float", "double")
_MAY_ACT = re.compile(r" = |\w\(")  # This finds assignments and calls.


class Value(NamedTuple):
    """An expression. Its text needs no further brackets to be an operand."""

    text: str
    type: Type
    spaces: Spaces = ()
    home: str = ""  # An lvalue lies in this address space,
    address: str = ""  # and this points to it.


def lvalue(text: str, t: Type, spaces: Spaces, home: str) -> Value:
    return Value(text, t, spaces, home, f"(&{text})")


def literal(number: float, t: Type) -> Value:
    if word(t) in _REALS:
        special = "NAN" if math.isnan(number) else f"{'-' * (number < 0)}INFINITY"
        text = f"{float(number)!r}{'f' * (word(t) == 'float')}"
        return Value(f"(({word(t)}){text if math.isfinite(number) else special})", t)
    if word(t) == "int" and number >= 0:
        return Value(str(number), t)
    return Value(f"(({word(t)}){number if number >= 0 else f'~{-number - 1}'}L)", t)


class Expressions:
    def __init__(self, source: Source) -> None:
        self.source, self.types, self.flow = source, Types(), Flow()
        self.declarations: list[str] = []  # All of a function's variables are declared at its top.
        self.effects = 0  # This counts the stores that have been printed, in calls too.
        self.stores = 0  # These are the ones that another function can see.
        self.drops_const = False
        self.has_folded = False  # Since the last barrier, there was an `s[i] += s[i + k]`.

    def compound(self, cursor: Cursor) -> Value:
        """A name, a member, a call or a list."""
        raise NotImplementedError

    def variable(self, t: Type, spaces: Spaces | None = None, hint: str = "") -> Value:
        spaces = self.types.new_spaces(t) if spaces is None else spaces
        name = self.types.name("v", hint)
        # Programs read arrays of numbers as vectors.
        alignment = " __attribute__((aligned(16)))" * is_array(t)
        self.declarations.append(f"{self.types.spell(t, spaces)} {name}{alignment};")
        return lvalue(name, t, spaces, "private")

    def kept(self, x: Value, steps: list[str]) -> Value:
        """A new variable, which a step that is added to `steps` sets to `x`."""
        copy = self.variable(x.type, x.spaces)
        steps.append(f"{copy.text} = {x.text}")
        return copy

    def after(self, steps: list[str], x: Value) -> Value:
        text, address = (f"({', '.join([*steps, end])})" for end in (x.text, x.address))
        return x._replace(text=text, address=x.address and address) if steps else x

    def addressable(self, x: Value) -> Value:
        steps: list[str] = []
        return x if x.address else self.after(steps, self.kept(x, steps))

    def at(self, address: str, t: Type, spaces: Spaces, text: str = "") -> Value:
        """The object of type `t` that a pointer with these spaces points to."""
        if t.is_volatile_qualified() and self.types.space(spaces[0]) == "local":
            raise Refusal("volatile shared memory, which relies on a warp's lock step")
        return Value(text or f"(*{address})", t, spaces[1:], spaces[0], address)

    def target(self, pointer: Value) -> Value:
        return self.at(pointer.text, pointer.type.get_pointee(), pointer.spaces)

    def place(self, x: Value) -> str:
        """The text that can be assigned to."""
        if not x.address:
            raise Refusal("a store to a temporary, or to a choice between address spaces")
        return x.text if x.address == f"(&{x.text})" else f"(*{x.address})"

    def value(self, cursor: Cursor) -> Value:
        with cursors.located(cursor, self.source):
            return self._value(cursor, kind(cursor), type_of(cursor), operands(cursor))

    def _value(self, cursor: Cursor, what: str, t: Type, parts: list[Cursor]) -> Value:
        if what == "UNEXPOSED_EXPR" and len(parts) == 1 and parts[0].extent == cursor.extent:
            return self.converted(self.value(parts[0]), t)  # It is an implicit cast.
        if what in _CONSTANTS or (what == "UNEXPOSED_EXPR" and not parts):
            if word(t) and (number := cursors.evaluate(cursor)) is not None:
                return literal(number, t)
        elif what in ("CXX_NULL_PTR_LITERAL_EXPR", "GNU_NULL_EXPR"):
            return Value("0", t)
        elif what == "PAREN_EXPR":
            return self.value(parts[0])
        elif what in _CASTS:
            return self._cast(parts[-1], t)
        elif what == "UNARY_OPERATOR":
            return self._unary(cursors.operator_of(cursor), self.value(parts[0]), t)
        elif what in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            sign = cursors.operator_of(cursor)
            if sign == "=" or what != "BINARY_OPERATOR":
                return self.assignment(sign[:-1], parts[0], parts[1])
            return self._binary(sign, self.value(parts[0]), self.value(parts[1]), t)
        elif what == "CONDITIONAL_OPERATOR":
            return self._choice(*map(self.value, parts))
        elif what == "ARRAY_SUBSCRIPT_EXPR":
            pointer, index = sorted(map(self.value, parts), key=lambda x: not x.spaces)
            text = f"{pointer.text}[{index.text}]"
            return self.at(f"(&{text})", pointer.type.get_pointee(), pointer.spaces, text)
        return self.compound(cursor)

    def converted(self, x: Value, t: Type) -> Value:
        # libclang gives a parameter that is written as an array that type, and not its pointer's.
        if is_array(t) or is_same_class(x.type, t):
            return x
        if kind(t) == "VOID":
            return Value(f"((void){x.text})", t)
        if is_pointer(t):
            return self._as_pointer(x, t)
        old, new = word(x.type), word(t)
        if new and kind(x.type) == kind(t):
            return x._replace(type=t)
        if kind(t) == "BOOL" and (old or is_pointer(x.type)):
            return Value(f"({x.text} != 0)", t)
        if old in _REALS and new and new not in _REALS:
            # CUDA saturates at 32 or 64 bits, and then drops the bits that a narrow type lacks.
            wide = "u" * (new[0] == "u") + ("long" if "long" in new else "int")
            return Value(f"(({new})convert_{wide}_sat({x.text}))", t)
        if new and (old or is_pointer(x.type)):
            return Value(f"(({new}){'' if old else '(size_t)'}{x.text})", t)
        if kind(t) == kind(x.type) == "RECORD" and not self.types.fields(t):  # It is an empty base.
            return self.after([x.text], self.zero(t))
        raise Refusal(f"a conversion from {x.type.spelling} to {t.spelling}")

    def zero(self, t: Type) -> Value:
        spaces = self.types.new_spaces(t)
        zero = "{0}" if kind(t) == "RECORD" else "0"
        return Value(f"(({self.types.spell(t, spaces)}){zero})", t, spaces)

    def _as_pointer(self, x: Value, t: Type) -> Value:
        if is_array(x.type) and x.address:
            x = Value(x.address, x.type, (x.home, *x.spaces))
        elif x.text in ("0", "((long)0L)"):
            return self.zero(t)
        elif not is_pointer(x.type):
            raise Refusal(f"a pointer that is made from {x.type.spelling}")
        elif x.type == t:
            return x
        self.types.unify(x.spaces, self.types.new_spaces(t))
        return Value(f"(({self.types.spell(t, x.spaces)}){x.text})", t, x.spaces)

    def _cast(self, operand: Cursor, t: Type) -> Value:
        x, inner = self.value(operand), operand
        while kind(inner) in ("PAREN_EXPR", "UNEXPOSED_EXPR") and is_pointer(t) and operands(inner):
            inner = operands(inner)[0]
        if is_pointer(t) and not (t.get_pointee().is_const_qualified() or cursors.is_ours(inner)):
            self.drops_const |= "const" in type_of(inner).spelling
        while kind(operand) == "PAREN_EXPR":
            operand = operands(operand)[0]
        # A cast to a reference shows only in that nothing has read its operand.
        is_named = (
            kind(operand) == "DECL_REF_EXPR" and kind(operand.referenced or operand) == "VAR_DECL"
        )
        is_unread = kind(operand) != "UNEXPOSED_EXPR" and bool(x.address or is_named)
        if not is_unread or kind(t) == "VOID":
            return self.converted(x, t)._replace(address="")
        x = self.addressable(x)
        self.drops_const |= x.type.is_const_qualified() and not t.is_const_qualified()
        self.types.unify(x.spaces, self.types.new_spaces(t))
        spaces = (x.home, *x.spaces)
        return self.at(f"(({self.types.pointer_to(t, spaces)}){x.address})", t, spaces)

    def _unary(self, sign: str, x: Value, t: Type) -> Value:
        if sign == "*":
            return self.target(x)
        if sign == "&":
            x = self.addressable(x)
            return Value(x.address, t, (x.home, *x.spaces))
        if sign in ("+", "-", "~", "!"):
            return x._replace(address="") if sign == "+" else Value(f"({sign}{x.text})", t)
        if sign.lstrip("x") not in ("++", "--"):
            raise Refusal(f"the operator {sign}")
        steps: list[str] = []
        x = self._settled(x, steps)
        old = self.kept(x, steps) if sign[0] == "x" else x
        steps.append(f"{self._stored(x)} = {old.text} {sign[-1]} 1")
        return self.after(steps, old._replace(address="") if sign[0] == "x" else x)

    def _settled(self, x: Value, steps: list[str]) -> Value:
        """An lvalue whose text can be repeated, and whose address is found in `steps`."""
        if not _MAY_ACT.search(x.address):
            return x
        name, spaces = self.types.name("v"), (x.home, *x.spaces)
        self.declarations.append(f"{self.types.pointer_to(x.type, spaces)} {name};")
        steps.append(f"{name} = {x.address}")
        return self.at(name, x.type, spaces)

    def _stored(self, x: Value) -> str:
        self.effects += 1
        self.stores += not re.fullmatch(r"[\w.]+", x.text)
        return self.place(x)

    def assignment(self, sign: str, left: Cursor, right: Cursor) -> Value:
        """`left = right`, or `left += right` for a sign of "+". The right side comes first."""
        effects, steps = self.effects, list[str]()
        y, x = self.value(right), self.value(left)
        self._watch_folds(x, y)
        y = self.kept(y, steps) if self.effects > effects and y.text != "0" else y
        x = self._settled(x, steps)
        if sign:
            # Clang has converted the right side to the type that the operator works in.
            is_shift = sign in ("<<", ">>")
            t = x.type if is_shift or x.spaces else y.type
            y = self._binary(sign, self.converted(x, t), y, t)
        y = self.converted(y, x.type)
        self.types.unify(x.spaces, y.spaces)
        steps.append(f"{self._stored(x)} = {y.text}")
        # The value is the assignment's own, so that a statement does not read the target again.
        return self.after(steps, x)._replace(text=f"({', '.join(steps)})")

    def _watch_folds(self, x: Value, y: Value) -> None:
        element = re.fullmatch(r"(.*)\[(.*\bv\d.*|.*thread.*)\]", x.text)
        is_shared = x.home and self.types.space(x.home) == "local"
        if is_shared and element and f"{element[1]}[({element[2]} + " in y.text:
            if self.has_folded:
                raise Refusal("a reduction without barriers, which relies on a warp's lock step")
            self.has_folded = True

    def _binary(self, sign: str, x: Value, y: Value, t: Type) -> Value:
        if sign == ",":
            return self.after([x.text], y)
        if sign in (".*", "->*") or (sign in ("&&", "||") and self.flow.waits(y.text)):
            raise Refusal(f"this use of the operator {sign}")
        if x.spaces and y.spaces:
            self.types.unify(x.spaces, y.spaces)
        elif sign in ("+", "-") and (x.spaces or y.spaces):
            pointer = x if x.spaces else y
            return Value(f"({x.text} {sign} {y.text})", pointer.type, pointer.spaces)
        bits = 64 if "long" in word(t) else 32
        if sign not in ("<<", ">>") or (y.text.isdecimal() and int(y.text) < bits):
            return Value(f"({x.text} {sign} {y.text})", t)
        # OpenCL takes a count modulo the width, where CUDA shifts all the bits out.
        steps: list[str] = []
        shifted, count = self.kept(x, steps).text, self.kept(y, steps).text
        beyond = f"{shifted} >> {bits - 1} >> 1" if sign == ">>" else "0"
        text = f"(uint){count} < {bits} ? {shifted} {sign} {count} : {beyond}"
        return self.after(steps, Value(text, t))

    def _choice(self, condition: Value, x: Value, y: Value) -> Value:
        if self.flow.waits(x.text + y.text):
            raise Refusal("a barrier in a branch of ?:")
        x, y = (self.converted(x, y.type), y) if x.text == "0" else (x, self.converted(y, x.type))
        self.types.unify(x.spaces, y.spaces)
        is_lvalue = x.address and y.address and self.types.space(x.home) == self.types.space(y.home)
        address = f"({condition.text} ? {x.address} : {y.address})" if is_lvalue else ""
        return x._replace(text=f"({condition.text} ? {x.text} : {y.text})", address=address)
