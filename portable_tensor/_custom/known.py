"""The functions, classes and attributes of libraries that are known to be steady.

Something is steady if what it does depends only on its arguments, and it changes nothing but them.
`snapshot.py` inspects users' Python, and asks this file about all else. Whatever is not listed here
counts as unsteady, so an omission costs speed and never a right result.
"""

import abc
import argparse
import builtins
import cmath
import collections
import collections.abc
import enum
import functools
import itertools
import math
import numbers
import operator
import sys
import types
import typing
from typing import Any

import numpy as np
import numpy.typing

from .. import fft, linalg
from .._core.options import options
from .._numpy import methods, namespace  # noqa: F401 (`dir(Tensor)` must list its methods)
from .._runtime import selection
from .._runtime.device import Device

_BUILTINS = """
    NotImplemented abs all any bin bool bytes callable chr complex dict divmod enumerate filter
    float format frozenset hex int isinstance issubclass iter len list map max min next object oct
    ord pow range repr reversed round set slice sorted str sum super tuple type zip
"""
_ANNOTATIONS = "Any ArrayLike Callable Dict List Literal NDArray Optional Sequence Tuple Union cast"
# Our own functions work on tensors, and tell the recording of anything else that they do.
_OUR_MODULES = """
    _core.errors _custom _engine.fuse _numpy _packed fft lib linalg ndimage nn polynomial random
    scipy signal sparse special _grad _tensor.taping cupy._cuda_c cupy._modules cupy._rules
"""
# SciPy's designs of filters, which `pt.signal` takes. They go by name, as SciPy may be absent.
_FILTER_DESIGNS = [
    f"scipy.signal.{name}" for name in ("_filter_design", "_fir_filter_design", "windows._windows")
]
_SETTINGS = ("explain", "seterr", "printoptions", "get_printoptions", "set_printoptions")


def _members(module: Any, names: Any = None, without: tuple[str, ...] = ()) -> list[Any]:
    chosen = (name for name in names or dir(module) if name[0] != "_" and name not in without)
    return [getattr(module, name) for name in chosen if hasattr(module, name)]


# A user's class may derive from these, because a snapshot can read all that their instances hold.
BASES = frozenset(
    {object, tuple, list, dict, set, frozenset, int, float, str, abc.ABC, typing.Generic}
    | {collections.OrderedDict, collections.defaultdict, collections.Counter, collections.deque}
    | {types.SimpleNamespace, argparse.Namespace}
    | {enum.Enum, enum.ReprEnum, enum.IntEnum, enum.StrEnum, enum.Flag, enum.IntFlag}
)
METACLASSES = (type, abc.ABCMeta, enum.EnumType)

_CLASSES = [x for x in _members(builtins) + _members(np.exceptions) if isinstance(x, type)]
_LISTED = [
    *_members(builtins, _BUILTINS.split()),
    *(x for x in _CLASSES if issubclass(x, BaseException)),
    *_members(math),
    *_members(cmath),
    *_members(itertools),
    *_members(operator, without=("attrgetter", "methodcaller")),
    *_members(numbers),
    *_members(collections.abc),
    *BASES,
    *(functools.partial, functools.reduce),
    # The annotations of an inner function are evaluated at each call.
    *_members(typing, _ANNOTATIONS.split()),
    *_members(numpy.typing, _ANNOTATIONS.split()),
    *_members(namespace, without=(*_SETTINGS, "Mirror")),
    # NumPy's functions of arrays are those that we have too.
    *_members(np, dir(namespace), without=_SETTINGS),
    *_members(np.linalg, dir(linalg)),
    *_members(np.fft, dir(fft)),
    *np.sctypeDict.values(),
    *(np.vectorize, np.polyval, np.polyfit, np.lib.stride_tricks.sliding_window_view),
    *(options, selection.device, selection.devices, Device),
]
# By identity, which needs no hash of a user's object.
STEADY = {
    id(each): each
    for each in _LISTED
    if not isinstance(each, types.ModuleType | dict | int | float | None)
}

# Attributes of known types that reach files, addresses, frames or the state of a device.
UNSTEADY_ATTRIBUTES = frozenset(
    {*dir(np.ndarray)} - {*dir(namespace.Tensor), "data"}
    | {*dir(Device)} - {"kind", "name", "platform", "queue", "supports"}
    | {*dir(types.GeneratorType)} - {"close", "send"}
    | {"dump", "mro", "seed_seq", "tofile"}
)
# Of all special attributes, code may name only these. Others, such as `__dict__`, bypass the rules.
_ALLOWED = "enter exit iter len post_init array_namespace qualname wrapped"
_BARRED = "builtins dir getattribute getstate hash loader reduce reduce_ex setattr delattr spec"
SPECIAL_ATTRIBUTES = {*dir(operator), *dir(float), *(f"__{x}__" for x in _ALLOWED.split())}
SPECIAL_ATTRIBUTES -= {f"__{x}__" for x in _BARRED.split()}


def is_steady_attribute(name: str) -> bool:
    if name.startswith("__") and name.endswith("__"):
        return name in SPECIAL_ATTRIBUTES
    return name not in UNSTEADY_ATTRIBUTES


@functools.lru_cache(maxsize=1024)
def is_ours(module: str) -> bool:
    """Whether the functions and classes of this module of ours are steady."""
    package, _, rest = module.partition(".")
    # The classes that pickles name give the package itself as their module.
    is_listed = not rest or any(f"{rest}.".startswith(f"{each}.") for each in _OUR_MODULES.split())
    reaches_outside = rest.endswith(".mirror") or ".io." in f"{rest}."
    return package == "portable_tensor" and is_listed and not reaches_outside


def is_steady_function(function: types.FunctionType) -> bool:
    """For a function whose code is a library's."""
    is_own = is_ours(function.__globals__["__name__"]) and function.__name__ not in _SETTINGS
    return is_own or function.__module__ in _FILTER_DESIGNS


@functools.lru_cache(maxsize=1024)
def is_library(module: str) -> bool:
    """Whether the module's code is taken from the lists above alone, and is never inspected."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names:  # unless it is a user's own `wave.py`
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or file.startswith(sys.base_prefix)
    is_tool = module.startswith("portable_tensor._tools")
    return package in ("numpy", "scipy", "pandas", "pyopencl", "portable_tensor") and not is_tool


def is_changing(module: str) -> bool:
    """Whether the module is known to give another value at each call."""
    sources = "random _random secrets uuid time numpy.random portable_tensor.random"
    return any(f"{module}.".startswith(f"{each}.") for each in sources.split())
