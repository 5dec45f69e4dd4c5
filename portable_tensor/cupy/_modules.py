"""Makes CuPy's modules from ours, and installs them under CuPy's names."""

import functools
import inspect
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

Function = Callable[..., Any]

ROOT = "portable_tensor.cupy"
# Each module, by its name in CuPy.
MODULES: dict[str, ModuleType] = {"cupy": sys.modules[ROOT]}
# A new process finds this folder on its path, and in it a `cupy` that calls `install`.
_STARTUP = str(Path(__file__).with_name("_startup"))

# CuPy's names for the operands that we take only by position. Of two, the earlier comes first.
_LEADING = "condition a b A M ar ar1 ar2 arr arr1 arr2 array ary element f filt m obj p prototype"
_LEADING += " tup v val x y z image"
_RENAMED = {"newshape": "shape", "dims": "shape", "interpolation": "method", "memptr": "buffer"}
# These choose how CuPy works, not what it gives.
_HINTS = ("blocking", "block_params", "float64_coords", "plan", "stream", "texture_memory")
# In these functions, CuPy's parameters after the first have another order than ours.
_ORDERS = {
    "array": "dtype copy order subok ndmin",
    "set": "arr stream",
    "__init__": "shape dtype memptr strides order",
    **dict.fromkeys(("asnumpy", "get"), "stream order out blocking"),
    "histogram2d": "y bins range weights density",
    "histogramdd": "bins range weights density",
    **dict.fromkeys(("argmax", "argmin", "nanargmax", "nanargmin"), "axis dtype out keepdims"),
}


def with_cupy_keywords(function: Function) -> Function:
    """`function` as CuPy calls it."""
    order = _ORDERS.get(function.__name__, "").split()
    wraps = function.__name__ in ("put", "ravel_multi_index", "take")
    uploads = function.__name__ in ("array", "asarray")
    parameters = functools.cache(lambda: inspect.signature(function).parameters)

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if uploads and arguments and np.ma.isMaskedArray(arguments[0]):
            arguments = arguments[0].data, *arguments[1:]  # CuPy drops the mask.
        if order and 1 < len(arguments) <= 1 + len(order):
            arguments, keywords = arguments[:1], dict(**dict(zip(order, arguments[1:])), **keywords)
        if not (keywords or wraps):
            return function(*arguments)
        ours = parameters()
        for name in filter(keywords.__contains__, _LEADING.split()):
            for own in list(ours.values())[len(arguments) :][:1]:
                is_needed = own.kind == own.POSITIONAL_OR_KEYWORD and own.default is own.empty
                if own.kind == own.POSITIONAL_ONLY or (is_needed and name not in ours):
                    arguments += (keywords.pop(name),)
        if not any(own.kind == own.VAR_KEYWORD for own in ours.values()):
            keywords = {
                name if name in ours else _RENAMED.get(name, name): value
                for name, value in keywords.items()
                if name not in _HINTS and (name in ours or value is not None)
            }
        if wraps and "mode" not in list(ours)[: len(arguments)]:
            keywords.setdefault("mode", "wrap")
        return function(*arguments, **keywords)

    return call


def module(name: str, *sources: Any, **names: Any) -> Any:
    """Fill CuPy's module `name` with the public names of `sources`, and then with `names`."""
    own = name.replace("cupy", ROOT, 1) if name.split(".")[0] == "cupy" else f"{ROOT}.{name}"
    if name not in MODULES:
        MODULES[name] = sys.modules[own] = made = ModuleType(own, f"CuPy's `{name}`.")
        made.__spec__, made.__path__ = ModuleSpec(own, None, is_package=True), []
        parent, _, child = name.rpartition(".")
        setattr(module(parent or "cupy"), child, made)
    contents = vars(MODULES[name])
    for source in sources:
        public = getattr(source, "__all__", None) or [x for x in vars(source) if x[0] != "_"]
        for each in public:
            value = getattr(source, each)
            if isinstance(value, FunctionType) and not value.__module__.startswith(ROOT):
                value = with_cupy_keywords(value)
                value.__module__, value.__qualname__ = own, each  # Pickles look for it there.
            if not isinstance(value, ModuleType):
                contents[each] = value
    contents.update(names)
    contents["__all__"] = [each for each in contents if not each.startswith("_")]
    return MODULES[name]


def install() -> None:
    """From now on, `import cupy` and `import cupyx` give ours, also in the processes that this one
    starts. Call it before importing the libraries that use CuPy."""
    present = sys.modules.get("cupy")
    if present not in (None, MODULES["cupy"]) and hasattr(present, "ndarray"):
        raise RuntimeError("another `cupy` has been imported already: call `install` before that")
    sys.modules.update(MODULES)
    MODULES["cupy"].__name__ = "cupy"  # Programs tell their array module by its name.
    if _STARTUP not in sys.path:  # `multiprocessing` hands this list to its workers.
        sys.path.insert(0, _STARTUP)
    inherited = os.environ.get("PYTHONPATH", "")
    if _STARTUP not in inherited:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (_STARTUP, inherited)))
