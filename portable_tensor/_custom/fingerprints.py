"""Tells whether a Python function would trace as it did before."""

import builtins
import math
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._numpy.map.arithmetic import clip
from .._numpy.map.logic import where
from .._numpy.map.ufunc import Ufunc
from .variables import variables_of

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
    if (variables := variables_of(code)).has_effects:
        raise Changeable
    for is_global, name, attributes, _ in variables.paths:
        if is_global:
            value = function.__globals__.get(name, vars(builtins).get(name))
        elif name in cells:
            value = cells[name].cell_contents
        else:  # a variable of the function's own
            continue
        for attribute in attributes:
            if isinstance(value, types.ModuleType):
                value = vars(value).get(attribute, value)
        yield value
