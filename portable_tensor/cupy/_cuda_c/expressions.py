"""Prints the operators, casts and constants of C++ as OpenCL C.

Clang has made every conversion explicit, and this prints each one, so OpenCL's own rules of
promotion never apply. Any cursor that is not understood raises `Refusal`.
"""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from . import cursors
from .barriers import Flow
from .c_types import UNFINISHED, Spaces, Types, is_array, is_pointer, word
from .cursors import Cursor, Refusal, Type, identity, kind, operands, type_of

_CONSTANT = re.compile("(INTEGER|FLOATING|CHARACTER|CXX_BOOL)_LITERAL|CXX_UNARY_EXPR|SIZE_OF_PACK")
_CAST = re.compile("(CSTYLE|CXX_(STATIC|REINTERPRET|CONST|FUNCTIONAL))_CAST_EXPR")
_REALS = ("float", "double")
EITHER = "either"  # This is the home of `c ? a : b`, if `a` and `b` lie in different spaces.
LOCK_STEP = "which relies on a warp's lock step"


class Value(NamedTuple):
    text: str  # It needs no further brackets to be an operand.
    type: Type
    spaces: Spaces = ()
    home: str = ""  # The address space that an lvalue lies in.
    address: str = ""  # The text of a pointer to an lvalue.

    def pointer(self, t: Type) -> "Value":
        self.place()  # This refuses what has no address.
        return Value(self.address, t, (self.home, *self.spaces))

    def after(self, steps: list[str]) -> "Value":
        text, address = (f"({', '.join([*steps, end])})" for end in (self.text, self.address))
        return self._replace(text=text, address=self.address and address) if steps else self

    def place(self) -> str:
        """The text that can be assigned to."""
        if not self.address:
            raise Refusal("the address of a constant, a temporary, or a choice between spaces")
        return self.text if self.address == f"(&{self.text})" else f"(*{self.address})"


def literal(number: float, t: Type) -> Value:
    if word(t) not in _REALS:
        text = f"(({word(t)}){number if number >= 0 else f'~{-number - 1}'}L)"
        return Value(str(number) if word(t) == "int" and number >= 0 else text, t)
    text = f"{number}{'f' * (word(t) == 'float')}" if math.isfinite(number) else str(number).upper()
    return Value(f"(({word(t)}){text.replace('INF', 'INFINITY')})", t)


class Expressions:
    compound: Callable[[Cursor], Value]  # A subclass prints names, members, calls and lists.

    def __init__(self, flow: Flow) -> None:
        self.types, self.flow = Types(), flow
        self.path: list[Cursor] = []  # These are being printed. A refusal quotes the innermost.
        self.declarations: list[str] = []  # All of a function's variables are declared at its top.
        self.stores: list[str] = []  # These are the targets of the stores that have been printed.
        self.drops_const = False  # Whether a cast may let the kernel write to a const array.
        self.has_folded = False  # Whether there was a `fold` since the last barrier.

    def variable(self, t: Type, spaces: Spaces | None = None, hint: str = "") -> Value:
        spaces, name = spaces or self.types.new_spaces(t), self.types.name("v", hint)
        alignment = " __attribute__((aligned(16)))" * is_array(t)  # It may be read as vectors.
        self.declarations.append(f"{self.types.spell(t, spaces)} {name}{alignment}")
        return Value(name, t, spaces, "private", f"(&{name})")

    def kept(self, x: Value, steps: list[str]) -> Value:
        """A new variable for `x`. This appends its assignment to `steps`."""
        copy = self.variable(x.type, x.spaces)
        steps.append(f"{copy.text} = {x.text}")
        return copy

    def addressable(self, x: Value, is_only_read: bool = False) -> Value:
        """`x`, or a copy if it has no address. A copy of an lvalue serves only to be read now."""
        if x.home == EITHER and not is_only_read:
            x.place()
        steps: list[str] = []
        return x if x.address else self.kept(x, steps).after(steps)

    def at(self, address: str, t: Type, spaces: Spaces, text: str = "") -> Value:
        """The object of type `t` that a pointer with these spaces points to."""
        if t.is_volatile_qualified() and self.types.space(spaces[0]) == "local":
            raise Refusal(f"volatile shared memory, {LOCK_STEP}")
        return Value(text or f"(*{address})", t, spaces[1:], spaces[0], address)

    def target(self, pointer: Value) -> Value:
        return self.at(pointer.text, pointer.type.get_pointee(), pointer.spaces)

    def zero(self, t: Type) -> Value:
        spaces, zero = self.types.new_spaces(t), "{0}" if kind(t) == "RECORD" else "0"
        return Value(f"(({self.types.spell(t, spaces)}){zero})", t, spaces)

    def value(self, cursor: Cursor) -> Value:
        self.path.append(cursor)
        x = self._value(cursor, kind(cursor), type_of(cursor), operands(cursor))
        self.path.pop()
        return x

    def _value(self, cursor: Cursor, what: str, t: Type, parts: list[Cursor]) -> Value:
        if what == "UNEXPOSED_EXPR" and len(parts) == 1 and parts[0].extent == cursor.extent:
            return self.converted(self.value(parts[0]), t)  # It is an implicit cast.
        is_constant = _CONSTANT.match(what) or (what == "UNEXPOSED_EXPR" and not parts)
        if is_constant and word(t) and (number := cursors.evaluate(cursor)) is not None:
            return literal(number, t)
        match what:
            case "CXX_NULL_PTR_LITERAL_EXPR":
                return Value("0", t)
            case "PAREN_EXPR":
                return self.value(parts[0])
            case "UNARY_OPERATOR":
                return self._unary(cursors.operator_of(cursor), self.value(parts[0]), t)
            case "BINARY_OPERATOR" if (sign := cursors.operator_of(cursor)) != "=":
                return self._binary(sign, self.value(parts[0]), self.value(parts[1]), t)
            case "BINARY_OPERATOR" | "COMPOUND_ASSIGNMENT_OPERATOR":
                return self.assignment(cursors.operator_of(cursor)[:-1], *parts)
            case "CONDITIONAL_OPERATOR":
                return self._choice(*map(self.value, parts))
            case "ARRAY_SUBSCRIPT_EXPR":
                pointer, index = sorted(map(self.value, parts), key=lambda x: not x.spaces)
                text = f"{pointer.text}[{index.text}]"
                return self.at(f"(&{text})", pointer.type.get_pointee(), pointer.spaces, text)
        return self._cast(parts[-1], t) if _CAST.match(what) else self.compound(cursor)

    def converted(self, x: Value, t: Type) -> Value:
        old, new, own = word(x.type), word(t), (x.type.get_declaration(), t.get_declaration())
        is_same = kind(t) == kind(x.type) and (new or kind(t) == "RECORD")
        # libclang gives a parameter that is written as an array that type, and not its pointer's.
        if is_array(t) or (is_same and (old == new != "" or identity(own[0]) == identity(own[1]))):
            return x
        if is_pointer(t) and x.text in ("0", "((long)0L)"):
            return self.zero(t)
        if is_pointer(t) and (is_pointer(x.type) or is_array(x.type)):
            x = x.pointer(t) if is_array(x.type) else x
            self.types.unify(x.spaces, self.types.new_spaces(t))
            return Value(f"(({self.types.spell(t, x.spaces)}){x.text})", t, x.spaces)
        if kind(t) != "VOID" and not (new and (old or is_pointer(x.type))):
            raise Refusal(f"a conversion from {x.type.spelling} to {t.spelling}")
        if kind(own[1].enum_type if kind(t) == "ENUM" else t) == "BOOL":
            return Value(f"({x.text} != 0)", t)
        # CUDA saturates a real at 32 or 64 bits, and then drops the bits that a narrow type lacks.
        wide = "u" * new.startswith("u") + ("long" if "long" in new else "int")
        through = f"convert_{wide}_sat" if old in _REALS and new not in (*_REALS, "") else ""
        return Value(f"(({new or 'void'}){'(size_t)' if x.spaces else through}({x.text}))", t)

    def _cast(self, operand: Cursor, t: Type) -> Value:
        if kind(operand) == "PAREN_EXPR":
            return self._cast(operands(operand)[0], t)
        x, has_const = self.value(operand), "const" in type_of(operand).spelling
        # libclang does not say whether a cast is to a reference. If it is not, an implicit cast
        # has read the operand, which also drops its const.
        is_const = type_of(operand).is_const_qualified()
        is_named = kind(operand) == "DECL_REF_EXPR" and is_const
        is_read = (kind(operand) == "UNEXPOSED_EXPR" and not is_const) or kind(t) == "VOID"
        is_view = not is_read and (x.address or x.home == EITHER or is_named)
        if (is_view or is_pointer(t)) and has_const and not cursors.is_ours(operand):
            self.drops_const |= not re.match(r"const\b", t.spelling)
        if not is_view:
            return self.converted(x, t)._replace(address="")
        text, _, spaces, *_ = self.addressable(x).pointer(t)
        self.types.unify(x.spaces, self.types.new_spaces(t))
        return self.at(f"(({self.types.pointer_to(t, spaces)}){text})", t, spaces)

    def _unary(self, sign: str, x: Value, t: Type) -> Value:
        if sign in ("*", "&"):
            return self.target(x) if sign == "*" else x.pointer(t)
        if sign in ("+", "-", "~", "!"):
            return x._replace(address="") if sign == "+" else Value(f"({sign}{x.text})", t)
        if sign.lstrip("x") not in ("++", "--"):
            raise Refusal(f"the operator {sign}")
        steps: list[str] = []
        x = self._settled(x, steps)
        old = self.kept(x, steps)._replace(address="") if sign[0] == "x" else x
        return old.after([*steps, f"{x.place()} = {old.text} {sign[-1]} 1"])

    def _settled(self, x: Value, steps: list[str]) -> Value:
        """The target of a store, with a text that can be repeated. `steps` finds its address."""
        self.stores.append(x.text)
        if not x.address or re.fullmatch(r"[\w.]+", x.text):
            return x
        name, spaces = self.types.name("v"), (x.home, *x.spaces)
        self.declarations.append(f"{self.types.pointer_to(x.type, spaces)} {name}")
        steps.append(f"{name} = {x.address}")
        return self.at(name, x.type, spaces)

    def assignment(self, sign: str, left: Cursor, right: Cursor) -> Value:
        """`left = right`, or `left += right` for a sign of "+". The right side comes first."""
        stores, steps = len(self.stores), list[str]()
        y, x = self.value(right), self.value(left)
        element = re.fullmatch(r".*?(\w+\W*)\[(.*\b[vf]\d.*)\]", x.text)
        if element and self.types.space(x.home) == "local":
            self.fold(any(f"{element[1]}[({element[2]} {step} " in y.text for step in "+^"))
        y = self.kept(y, steps) if len(self.stores) > stores and y.text != "0" else y
        x = self._settled(x, steps)
        if sign:  # Clang has converted the right side to the type that the operator works in.
            t = x.type if sign in ("<<", ">>") or x.spaces else y.type
            y = self._binary(sign, self.converted(x, t), y, t)
            y = Value(f"({y.text} != 0)", t) if kind(t) == "BOOL" else y
        if UNFINISHED in map(self.types.space, y.spaces) and not x.text.isidentifier():
            raise Refusal("a constructor that stores a pointer to its own object")
        y = self.converted(y, x.type)
        self.types.unify(x.spaces, y.spaces)
        steps.append(f"{x.place()} = {y.text}")
        return x.after(steps)._replace(text=f"({', '.join(steps)})")

    def fold(self, happens: bool) -> None:
        """Note a shared `s[i] += s[i + k]`. Two with no barrier between them need lock step."""
        if happens and self.has_folded:
            raise Refusal(f"a reduction without barriers, {LOCK_STEP}")
        self.has_folded |= happens

    def _binary(self, sign: str, x: Value, y: Value, t: Type) -> Value:
        if sign == ",":
            return y.after([x.text])
        if sign in (".*", "->*") or (sign in ("&&", "||") and self.flow.waits(y.text)):
            raise Refusal(f"this use of the operator {sign}")
        text, bits = f"({x.text} {sign} {y.text})", 64 if "long" in word(t) else 32
        if x.spaces and y.spaces:
            self.types.unify(x.spaces, y.spaces)
        elif sign in ("+", "-") and (x.spaces or y.spaces):
            return Value(text, *(x if x.spaces else y)[1:3])
        if sign not in ("<<", ">>") or (y.text.isdecimal() and int(y.text) < bits):
            return Value(text, t)
        # OpenCL takes a count modulo the width, where CUDA shifts all the bits out.
        steps: list[str] = []
        a, count = self.kept(x, steps).text, self.kept(y, steps).text
        beyond = f"{a} >> {bits - 1} >> 1" if sign == ">>" else "0"
        return Value(f"(uint){count} < {bits} ? {a} {sign} {count} : {beyond}", t).after(steps)

    def _choice(self, test: Value, x: Value, y: Value) -> Value:
        if self.flow.waits(f"{x.text} {y.text}"):
            raise Refusal("a barrier in a branch of ?:")
        self.types.unify(x.spaces, y.spaces)
        is_lvalue = x.address and y.address and self.types.space(x.home) == self.types.space(y.home)
        address = f"({test.text} ? {x.address} : {y.address})" if is_lvalue else ""
        home = x.home if is_lvalue else EITHER * all(z.address or z.home == EITHER for z in (x, y))
        return Value(f"({test.text} ? {x.text} : {y.text})", x.type, x.spaces, home, address)
