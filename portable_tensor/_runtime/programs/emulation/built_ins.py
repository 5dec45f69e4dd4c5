"""OpenCL's own constants and functions: their types, and their emulation.

`constant` and `call` take a name that the source does not declare, and give a typed `Value`.
Arithmetic on emulated doubles either becomes a routine or raises `Untranslatable`, so the driver
never takes their bits for an integer.
"""

import math
import re
import sys

import numpy as np

from . import routines
from .arithmetic import Arithmetic, Value
from .c_types import DOUBLE, FLOAT, INT, NAMED_TYPES, Number, Pointer, Type, common, holds_double
from .preprocessor import Untranslatable

_MATHS = {
    "M_E": math.e,
    "M_LOG2E": 1.4426950408889634,
    "M_LOG10E": 0.4342944819032518,
    "M_LN2": 0.6931471805599453,
    "M_LN10": 2.302585092994046,
    "M_PI": math.pi,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 0.3183098861837907,
    "M_2_PI": 0.6366197723675814,
    "M_2_SQRTPI": 1.1283791670955126,
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
}
# A driver without float64 does not define these.
DOUBLE_CONSTANTS = _MATHS | {
    "DBL_MAX": sys.float_info.max,
    "DBL_MIN": sys.float_info.min,
    "DBL_EPSILON": sys.float_info.epsilon,
    "HUGE_VAL": math.inf,
}
_FLOAT_CONSTANTS = {f"{name}_F": value for name, value in _MATHS.items()} | {
    "FLT_MAX": float(np.finfo(np.float32).max),
    "MAXFLOAT": float(np.finfo(np.float32).max),
    "FLT_MIN": 2.0**-126,
    "FLT_EPSILON": 2.0**-23,
    "INFINITY": math.inf,
    "HUGE_VALF": math.inf,
    "NAN": math.nan,
}
_LIMIT = re.compile(r"(U?INT|U?LONG)_M..|[US]?(?:CHAR|SHRT)_\w+|(?:FLT|FP|CLK)_\w+|true|false")
_CONVERSION = re.compile(r"(as|convert)_([a-z]+\d*)(_sat)?(?:_rt([eznp]))?")
_TRANSFER = re.compile(r"v(load|store)a?(_half)?(\d*)(_rt[eznp])?")
_ROUNDINGS = {"e": "f64_rint", "n": "f64_floor", "p": "f64_ceil"}
_PREDICATE = re.compile(
    r"is(nan|inf|finite|normal|(un)?ordered|(not)?equal|less\w*|greater\w*)|signbit"
)
# These give the type of their arguments, and these the type of their first.
_OF_COMMON_TYPE = re.compile(
    r"(native_|half_)?(a?(sin|cos|tan)(h|pi)?|atan2(pi)?|(exp|log)(2|10)?|r?sqrt|divide|recip|powr?)"
    r"|expm1|log1p|logb|cbrt|erfc?|[lt]gamma|hypot|f?m(ax|in)|m(ax|in)mag|fabs|fdim|fmod|remainder"
    r"|fma|mad|mix|clamp|(smooth)?step|sign|copysign|nextafter|floor|ceil|trunc|rint|round|degrees"
    r"|radians|cross|(fast_)?normalize|m(ul|ad)(_hi|24)|(add|sub|mad)_sat|r?hadd|bitselect"
)
_OF_FIRST_TYPE = re.compile(
    r"ldexp|frexp|modf|fract|sincos|pown|rootn|remquo|lgamma_r|select|clz|popcount|rotate"
)


def constant(name: str, arithmetic: Arithmetic) -> Value:
    """A name that the source does not declare."""
    if name in DOUBLE_CONSTANTS:
        return arithmetic.number(name, DOUBLE, DOUBLE_CONSTANTS[name])
    if name in _FLOAT_CONSTANTS:
        return arithmetic.number(name, FLOAT, _FLOAT_CONSTANTS[name])
    limit = _LIMIT.fullmatch(name)
    return Value(name, Number((limit[1] or "int").lower()) if limit else None)


def call(name: str, arguments: list[Value], arithmetic: Arithmetic) -> Value:
    """A call of a function that the source does not declare."""
    types = [x.type for x in arguments]
    if (conversion := _CONVERSION.fullmatch(name)) and len(arguments) == 1:
        return _converted(conversion, arguments[0], arithmetic)
    if (transfer := _TRANSFER.fullmatch(name)) and arguments:
        return _transferred(transfer, arguments, arithmetic)
    if name == "sqrt" and (prefix := arithmetic.rewrites.float32):
        if (t := common(*types)) is None:
            raise Untranslatable("the type of the argument of sqrt is not understood")
        if t.word == "float":
            return arithmetic.call(f"{prefix}_sqrt", *arguments)
    if name == "select" and arithmetic.is_emulated(*types) and len(arguments) == 3:
        arguments[:2] = (arithmetic.convert(x, common(*types[:2])) for x in arguments[:2])
    elif arithmetic.is_emulated(*types) and name not in ("bitselect", "shuffle", "shuffle2"):
        return _emulated(name, arguments, arithmetic)
    elif name.startswith("atom") and arithmetic.is_emulated(DOUBLE) and holds_double(types[0]):
        raise Untranslatable(f"{name} has no emulation for doubles")
    return _left_alone(name, arguments, _result_type(name, types))


def _left_alone(name: str, arguments: list[Value], result: Type) -> Value:
    return Value(f"{name}({', '.join(x.text for x in arguments)})", result)


def _emulated(name: str, arguments: list[Value], arithmetic: Arithmetic) -> Value:
    if len(arguments) != 2 or not routines.find(f"f64_{name}_stored"):
        return arithmetic.call(f"f64_{name}", *arguments)
    store, x = arithmetic.kept(arguments[0])
    result, stored = (arithmetic.call(f"f64_{name}{end}", x) for end in ("", "_stored"))
    return Value(f"({store}, *{arguments[1].text} = {stored.text}, {result.text})", result.type)


def _converted(conversion: re.Match[str], x: Value, arithmetic: Arithmetic) -> Value:
    name, (kind, spelling, saturates, rounding) = conversion[0], conversion.groups()
    target = NAMED_TYPES.get(spelling)
    if kind == "as" or not isinstance(target, Number) or not arithmetic.is_emulated(x.type, target):
        return _left_alone(name, [x], target)
    if not target.is_integer:
        if rounding not in (None, "e"):
            raise Untranslatable(f"{name} has no emulation: only rounding to nearest has")
        return arithmetic.convert(x, target)
    if rounding in _ROUNDINGS:
        x = arithmetic.call(_ROUNDINGS[rounding], x)
    if not saturates or target.word == "ulong":
        return arithmetic.convert(x, target)
    whole = arithmetic.convert(x, Number("long", target.lanes))
    return _left_alone(f"convert_{target}_sat", [whole], target)


def _transferred(transfer: re.Match[str], arguments: list[Value], arithmetic: Arithmetic) -> Value:
    name, (direction, is_half, lanes, rounding) = transfer[0], transfer.groups()
    pointer = arguments[-1].type
    stored = pointer.target if isinstance(pointer, Pointer) else None
    if direction == "load":
        word = "float" if is_half else stored.word if isinstance(stored, Number) else None
        return _left_alone(name, arguments, Number(word, int(lanes or 1)) if word else None)
    value, *place = arguments
    if is_half and arithmetic.is_emulated(value.type):
        if rounding not in (None, "_rte"):
            raise Untranslatable(f"{name} has no emulation: only rounding to nearest has")
        value = arithmetic.call("f64_to_sticky_float", value)
    elif isinstance(stored, Number) and not is_half:
        value = arithmetic.assigned(value, Number(stored.word, int(lanes or 1)))
    return _left_alone(name, [value, *place], None)


def _result_type(name: str, types: list[Type]) -> Type:
    first = types[0] if types else None
    if name.startswith("get_"):
        return Number("uint" if name == "get_work_dim" else "ulong")
    if name in ("any", "all", "vec_step", "printf"):
        return INT
    if name.startswith("atom"):
        return first.target if isinstance(first, Pointer) else None
    if not isinstance(first, Number):
        return None
    if _OF_COMMON_TYPE.fullmatch(name):
        return first if len(set(types)) == 1 else common(*types)
    if _OF_FIRST_TYPE.fullmatch(name):
        return first
    if _PREDICATE.fullmatch(name):
        return first.truth
    if name in ("abs", "abs_diff"):
        return Number("u" + first.word.removeprefix("u"), first.lanes)
    if name == "upsample":
        wider = {"char": "short", "short": "int", "int": "long"}.get(first.word.removeprefix("u"))
        return Number("u" * first.word.startswith("u") + wider, first.lanes) if wider else None
    if name.startswith("shuffle") and isinstance(types[-1], Number):
        return Number(first.word, types[-1].lanes)
    if name.removeprefix("fast_") in ("dot", "length", "distance"):
        return Number(first.word)
    return Number("int", first.lanes) if name == "ilogb" else None
