"""Writes conversions and operators on typed values, as calls of routines where they must be.

Each method takes `Value`s, which are texts with their types, and gives one. It also notes the
routines that the new text calls. An operation that needs no routine keeps its operator.
"""

import math
import operator
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import routines
from .c_types import DOUBLE, INT, Number, Pointer, Type, common, holds_double, is_double
from .preprocessor import Untranslatable
from .routines import Routine

_ARITHMETIC: dict[str, tuple[str, Callable[[Any, Any], Any]]] = {
    "+": ("add", operator.add),
    "-": ("subtract", operator.sub),
    "*": ("multiply", operator.mul),
    "/": ("divide", operator.truediv),
}
_COMPARISONS = {
    "==": "isequal",
    "!=": "isnotequal",
    "<": "isless",
    "<=": "islessequal",
    ">": "isgreater",
    ">=": "isgreaterequal",
}
_FLOATS: dict[str, Any] = {"float": np.float32, "double": np.float64}


class Value(NamedTuple):
    """An expression. Its text needs no further brackets to be an operand."""

    text: str
    type: Type
    constant: float | None = None  # Each lane is known to have this value.


class Rewrites(NamedTuple):
    """What a translation changes."""

    float64: str  # "native", "emulated", or "absent", where a literal such as 0.5 is a float
    float32: str  # This prefixes the routines that divide floats and take their roots, if any.


def _rounded(constant: float | None, word: str) -> float | None:
    """`constant` as a `word`, if that is sure."""
    if constant is not None and word in _FLOATS:
        with np.errstate(over="ignore"):
            return float(_FLOATS[word](constant))
    is_kept = word in ("int", "long") or (word in ("uint", "ulong") and (constant or 0) >= 0)
    return constant if is_kept and isinstance(constant, int) and abs(constant) < 2**31 else None


class Arithmetic:
    def __init__(self, rewrites: Rewrites) -> None:
        self.rewrites = rewrites
        self.used: set[tuple[Routine, int]] = set()
        self.operations = 0  # Inlining would copy about this many routines of operators.
        self.temporaries: dict[str, Type] = {}  # The present function must declare these.

    def is_emulated(self, *types: Type) -> bool:
        return self.rewrites.float64 == "emulated" and any(map(is_double, types))

    def number(self, text: str, t: Number, constant: float | None) -> Value:
        """A literal, or another expression whose value may be known."""
        constant = _rounded(constant, t.word)
        if constant is None or not self.is_emulated(t):
            return Value(text, t, constant)
        bits = f"0x{struct.pack('>d', constant).hex()}ul"
        return Value(bits if t.lanes == 1 else f"(({t})({bits}))", t, constant)

    def call(self, name: str, *arguments: Value) -> Value:
        routine = routines.find(name)
        if routine is None or len(routine.parameters) != len(arguments):
            raise Untranslatable(f"{name.partition('_')[2]} has no emulation for these arguments")
        lanes = max(x.type.lanes if isinstance(x.type, Number) else 1 for x in arguments)
        self.used.add((routine, lanes))
        listed = ", ".join(
            self.convert(x, t).text for x, t in zip(arguments, routine.parameter_types(lanes))
        )
        text = f"{name}({listed})" if lanes == 1 else f"{name}_x{lanes}({listed})"
        is_bool = routine.result == "bool" and lanes == 1
        return Value(f"((int){text})" if is_bool else text, routine.result_type(lanes))

    def kept(self, x: Value) -> tuple[str, Value]:
        """A store of `x` in a new variable, and that variable."""
        name = f"f64_kept_{len(self.temporaries)}"
        self.temporaries[name] = x.type
        return f"{name} = {x.text}", Value(name, x.type)

    def assigned(self, x: Value, target: Type) -> Value:
        """`x` where C would convert it to `target` without being asked."""
        if self.is_emulated(x.type, target):
            return self.convert(x, target)
        # An initialiser without its inner braces would give a double the bits of an integer.
        is_elided = isinstance(x.type, Number) and not isinstance(target, Number)
        if is_elided and x.constant != 0 and holds_double(target) and self.is_emulated(DOUBLE):
            raise Untranslatable("an initialiser of doubles needs all its braces")
        return x

    def convert(self, x: Value, target: Type) -> Value:
        """`x` as a number of type `target`. An emulated double saturates a long or a ulong."""
        source = x.type
        if source == target:
            return x
        if not isinstance(source, Number) or not isinstance(target, Number):
            raise Untranslatable(f"the type of {x.text[:60]}, or of its use, is not understood")
        if source.lanes == 1 and target.lanes > 1:
            lane = self.convert(x, Number(target.word))
            return Value(f"(({target})({lane.text}))", target, lane.constant)
        if source.lanes != target.lanes:
            raise Untranslatable(f"a {source} cannot become a {target}")
        if not self.is_emulated(source, target):
            cast = f"({target})" if target.lanes == 1 else f"convert_{target}"
            return self.number(f"({cast}({x.text}))", target, x.constant)
        if "half" in (source.word, target.word):
            raise Untranslatable(
                "a half and a double do not convert: use vload_half or vstore_half"
            )
        if is_double(target):
            if x.constant is not None:
                return self.number("", target, x.constant)
            is_wide = source.word in ("uint", "long", "ulong", "float")
            return self.call(f"f64_from_{source.word if is_wide else 'int'}", x)
        if target.word == "bool":
            return self.truth(x)
        if target.word == "float":
            constant = _rounded(x.constant, "float")
            if constant is not None and math.isfinite(constant):
                return Value(f"(({target})({constant.hex()}f))", target, constant)
            return self.call("f64_to_float", x)
        whole = self.call("f64_to_ulong" if target.word == "ulong" else "f64_to_long", x)
        return self.convert(whole, target)

    def truth(self, x: Value) -> Value:
        """`x` as a condition. The bits of -0.0 are not 0."""
        return self.binary("!=", x, Value("0", INT, 0)) if self.is_emulated(x.type) else x

    def negate(self, x: Value) -> Value:
        t = common(x.type)
        if t and x.constant is not None:
            return self.number(f"(-{x.text})", t, -x.constant)
        return self.call("f64_negate", x) if self.is_emulated(t) else Value(f"(-{x.text})", t)

    def binary(self, sign: str, a: Value, b: Value) -> Value:
        if sign in ("&&", "||"):
            a, b = self.truth(a), self.truth(b)
        t, text = common(a.type, b.type), f"({a.text} {sign} {b.text})"
        if self.is_emulated(a.type, b.type):
            if not self.is_emulated(t) or sign not in _ARITHMETIC | _COMPARISONS:
                raise Untranslatable(f"the operands of {sign} in {text[:80]} are not understood")
            a, b = self.convert(a, t), self.convert(b, t)
            if sign in _COMPARISONS:
                return self.call(f"f64_{_COMPARISONS[sign]}", a, b)
        if sign in _COMPARISONS or sign in ("&&", "||"):
            return Value(text, t.truth if t else INT)
        if sign in ("<<", ">>"):
            return Value(text, common(a.type))
        if t is None:
            return Value(text, self._without_common_type(sign, a.type, b.type))
        if sign not in _ARITHMETIC:
            return Value(text, t)
        name, fold = _ARITHMETIC[sign]
        if a.constant is not None and b.constant is not None:
            exact = _FLOATS.get(t.word, int)
            with np.errstate(all="ignore"):
                is_known = not t.is_integer or sign != "/"
                result = fold(exact(a.constant), exact(b.constant)) if is_known else None
            return self.number(text, t, result)
        if self.is_emulated(t):
            self.operations += t.lanes * (sign != "/")
            return self._emulated(name, a, b)
        if sign == "/" and t.word == "float" and self.rewrites.float32 and not _is_scaling(b, 126):
            self.operations += t.lanes
            return self.call(f"{self.rewrites.float32}_divide", a, b)
        return Value(text, t)

    def _emulated(self, name: str, a: Value, b: Value) -> Value:
        if name == "divide" and b.constant and _is_scaling(b, 1022):
            return self.call("f64_multiply", a, self.number("", DOUBLE, 1 / b.constant))
        return self.call(f"f64_{name}", a, b)

    def _without_common_type(self, sign: str, a: Type, b: Type) -> Type:
        if sign == "/" and self.rewrites.float32:
            raise Untranslatable("the type of an operand of / is not understood")
        pointers = [t for t in (a, b) if isinstance(t, Pointer)]
        return Number("long") if len(pointers) == 2 else pointers[0] if pointers else None

    def choice(self, condition: Value, a: Value, b: Value) -> Value:
        condition, t = self.truth(condition), common(a.type, b.type)
        if t and isinstance(condition.type, Number):
            t = Number(t.word, max(t.lanes, condition.type.lanes))
        if self.is_emulated(a.type, b.type):
            a, b = self.convert(a, t), self.convert(b, t)
        others = (x.type for x in (a, b) if not isinstance(x.type, Number))
        return Value(f"({condition.text} ? {a.text} : {b.text})", t or next(others))


def _is_scaling(divisor: Value, most: int) -> bool:
    """Whether `divisor` is a power of two, so that multiplying by its reciprocal is exact."""
    fraction, exponent = math.frexp(divisor.constant or 0)
    return abs(fraction) == 0.5 and abs(exponent) < most
