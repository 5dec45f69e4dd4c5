"""Tells whether a Python function would trace as it did before."""

import math
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

_STEADY_MODULES = ("numpy", "math", "portable_tensor")
_STEADY_TYPES = (type(None), bool, int, str, np.ufunc, np.dtype, types.BuiltinFunctionType)


class Changeable(Exception):
    """The value could change without a sign, so nothing that depends on it may be cached."""


def fingerprint(value: Any, depth: int = 0) -> Any:
    """A hashable stand-in. A function's covers its code and everything that it captures."""
    if isinstance(value, float | complex | np.generic):
        return type(value), np.asarray(value).tobytes()  # tells 0.0 from -0.0
    if isinstance(value, _STEADY_TYPES) and not _is_bound(value):
        return type(value), value
    if isinstance(value, types.ModuleType) and value.__name__.partition(".")[0] in _STEADY_MODULES:
        return value
    if depth < 4 and type(value) is tuple:
        return tuple(fingerprint(each, depth + 1) for each in value)
    if depth < 4 and isinstance(value, types.FunctionType):
        return value.__code__, *(fingerprint(each, depth + 1) for each in _captured(value))
    raise Changeable


def _is_bound(value: Any) -> bool:
    """Such as `some_list.pop`."""
    return getattr(value, "__self__", math) is not math


def _captured(function: types.FunctionType) -> Iterator[Any]:
    yield from (cell.cell_contents for cell in function.__closure__ or ())
    yield from function.__defaults__ or ()
    yield from (function.__kwdefaults__ or {}).values()
    yield from (
        function.__globals__[name]
        for name in _names(function.__code__)
        if name in function.__globals__
    )


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
