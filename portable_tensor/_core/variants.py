"""Makes several public functions, such as `min` and `max`, from one signature and one body."""

import inspect
import sys
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def named(function: Any, name: str, doc: str | None) -> Any:
    """Give a function that was made inside another its public name and docstring."""
    function.__name__, function.__qualname__, function.__doc__ = name, name, doc
    return function


def variant(
    body: Callable[Concatenate[str, Parameters], Result], name: str, doc: str
) -> Callable[Parameters, Result]:
    """The function `name`, which calls `body` with that name before its own arguments.

    It is compiled from text, as a dataclass's methods are. With `*arguments` each call would be
    slower, and Python's errors for wrong arguments would name `body`.
    """
    signature = inspect.signature(body.__get__(name))
    bare = [x.replace(annotation=x.empty, default=x.empty) for x in signature.parameters.values()]
    passed = ", ".join(f"{x}={x}" if x.kind is x.KEYWORD_ONLY else str(x) for x in bare)
    source = f"lambda _body: lambda {str(inspect.Signature(bare))[1:-1]}: _body({name!r}, {passed})"
    function = eval(source, body.__globals__)(body)  # `pt.jit` judges a function by its globals.
    function.__defaults__, function.__kwdefaults__ = body.__defaults__, body.__kwdefaults__
    function.__module__ = sys._getframe(1).f_globals["__name__"]  # Pickles look for it there.
    function.__signature__ = signature
    return named(function, name, doc)
