"""Answers a call of a NumPy function with the function of `pt` that has its name.

Nothing here lists those functions: each is looked up when it is called, and its parameters are
matched with NumPy's by their signatures.
"""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import fft, linalg
from .._numpy import namespace as pt
from ..lib import stride_tricks
from ..polynomial import _poly1d as polynomials
from . import files

Function = Callable[..., Any]

_MODULES = {
    "numpy": (pt, polynomials, files),
    "numpy.fft": (fft,),
    "numpy.lib.stride_tricks": (stride_tricks,),
    "numpy.linalg": (linalg,),
}
_RENAMED = {"a_min": "min", "a_max": "max"}
# These choose how NumPy works, not what it gives.
_HINTS = frozenset({"assume_unique", "kind", "max_work", "overwrite_input", "subok"})
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def no_device_form(called: str, keywords: Sequence[str] = ()) -> TypeError:
    arguments = " with " + ", ".join(f"`{name}=`" for name in keywords) if keywords else ""
    return TypeError(
        f"{called}{arguments} has no device form: use `x.numpy()` to compute on the host"
    )


def _shares_memory(x1: Any, x2: Any, /) -> bool:
    """Unlike ours, NumPy's takes an array beside a tensor."""
    return pt.may_share_memory(x1, x2) and pt.shares_memory(x1, x2)


def counterpart(function: Function) -> Function | None:
    """What stands for a function of NumPy. Another module's may share just the name."""
    if function is np.shares_memory:
        return _shares_memory
    modules = _MODULES.get(function.__module__, ())
    return next(filter(None, (vars(module).get(function.__name__) for module in modules)), None)


class _Route(NamedTuple):
    """How NumPy's arguments reach our function."""

    names: tuple[str, ...]  # of NumPy's positional parameters; none if it takes any number
    defaults: dict[str, Any]  # NumPy's
    places: dict[str, int]  # where those go that we take by position
    keywords: frozenset[str] | None  # those that we take by name; None for any


@functools.cache
def _route(function: Function, ours: Function) -> _Route:
    try:
        theirs = list(inspect.signature(function).parameters.values())
    except ValueError:  # before NumPy 2.4, its C functions have no signatures
        theirs = []
    own = list(inspect.signature(ours).parameters.values())
    keywords = {
        each.name for each in own if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }
    is_variadic = any(each.kind is each.VAR_POSITIONAL for each in theirs)
    positional = [] if is_variadic else [each for each in theirs if each.kind in _POSITIONAL]
    places = {
        their.name: place
        for place, (their, our) in enumerate(zip(positional, own))
        if our.kind is our.POSITIONAL_ONLY
        or (our.kind in _POSITIONAL and their.default is our.default is our.empty)
    }
    return _Route(
        tuple(each.name for each in positional),
        {each.name: each.default for each in theirs if each.default is not each.empty},
        places,
        None if any(each.kind is each.VAR_KEYWORD for each in own) else frozenset(keywords),
    )


def is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and bool(value == default))


def call(function: Function, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    called = f"{function.__module__}.{function.__name__}"
    if (ours := counterpart(function)) is None:
        raise no_device_form(called)
    route = _route(function, ours)
    placed, named, given = {}, {}, keywords
    if len(arguments) > len(route.names):  # the signature does not name them all
        placed = dict(enumerate(arguments))
    else:
        given = {**dict(zip(route.names, arguments)), **keywords}
    for name, value in given.items():
        if name in route.places:
            placed[route.places[name]] = value
        elif name not in route.defaults or not is_default(value, route.defaults[name]):
            named[_RENAMED.get(name, name)] = value
    lacking = [] if route.keywords is None else sorted(named.keys() - route.keywords)
    if refused := [name for name in lacking if name not in _HINTS]:
        raise no_device_form(called, refused)
    named = {name: value for name, value in named.items() if name not in lacking}
    return ours(*[placed[place] for place in range(len(placed))], **named)
