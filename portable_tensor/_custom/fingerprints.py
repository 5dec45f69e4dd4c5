"""Tells whether a Python function would trace as it did before."""

import builtins
import dis
import math
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.layout import remembered
from .._numpy.map.arithmetic import clip
from .._numpy.map.logic import where
from .._numpy.map.ufunc import Ufunc

# These give the same result for the same arguments, and change nothing.
_PURE_BUILTINS = (
    "abs all any bool complex divmod enumerate float int len list max min pow range reversed round "
    "sorted sum tuple zip"
)
_PURE = {
    *(getattr(builtins, name) for name in _PURE_BUILTINS.split()),
    *(value for value in vars(math).values() if isinstance(value, types.BuiltinFunctionType)),
    *np.sctypeDict.values(),
    *(np.where, np.clip, np.astype, where, clip),
}
_IMPURE_INSTRUCTIONS = ("IMPORT_NAME", "STORE_GLOBAL", "STORE_ATTR")
_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF")


class Changeable(Exception):
    """The value could change without a sign, so nothing that depends on it may be cached."""


def fingerprint(value: Any, depth: int = 0) -> Any:
    """A hashable stand-in. A function's covers its code and everything that it captures."""
    if isinstance(value, float | complex | np.generic):
        return type(value), np.asarray(value).tobytes()  # tells 0.0 from -0.0
    if isinstance(value, int | str | np.ufunc | Ufunc | np.dtype | None):
        return type(value), value
    if depth < 4 and type(value) is tuple:
        return tuple(fingerprint(each, depth + 1) for each in value)
    if isinstance(value, types.FunctionType) and value not in _PURE:
        if depth < 4 and not vars(value):
            return value.__code__, *(fingerprint(each, depth + 1) for each in _captured(value))
    elif callable(value) and type(value).__hash__ is not None and value in _PURE:
        return value
    raise Changeable


def _captured(function: types.FunctionType) -> Iterator[Any]:
    """Of a module, only the attributes that the code names: `np.pi` is steady, `np.random` not."""
    code = function.__code__
    cells = dict(zip(code.co_freevars, function.__closure__ or ()))
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    if (paths := _paths(code)) is None:
        raise Changeable
    for is_global, name, *attributes in paths:
        if is_global:
            value = function.__globals__.get(name, vars(builtins).get(name))
        elif name in cells:
            value = cells[name].cell_contents
        else:  # a variable of the function's own
            continue
        while attributes and isinstance(value, types.ModuleType):
            value = vars(value).get(attributes.pop(0), value)
        yield value


@remembered
def _paths(code: types.CodeType) -> list[list[Any]] | None:
    """Whether it is global, the name and the attributes of each variable from outside.

    None if the code has effects of its own.
    """
    paths: list[list[Any]] = []
    is_open = False
    for step in dis.get_instructions(code):
        if step.opname in _IMPURE_INSTRUCTIONS or (
            step.opname == "STORE_DEREF" and step.argval in code.co_freevars
        ):
            return None
        if step.opname in _LOADS:
            paths.append([step.opname == "LOAD_GLOBAL", step.argval])
            is_open = True
        elif is_open and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[-1].append(step.argval)
        else:
            is_open = False
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            if (inner := _paths(constant)) is None:
                return None
            paths += inner
    return paths
