"""Where the layers below `_grad` tell it what happens to tensors while a gradient is taken."""

import functools
import types
from collections.abc import Callable
from typing import Any

from .._core.layout import Function

# This is empty unless some thread is taking a gradient, which is all that other code has to test.
tapes: list[Any] = []
hooks = types.SimpleNamespace()  # `_grad` fills it.
_COPIED = (*functools.WRAPPER_ASSIGNMENTS, "__defaults__", "__kwdefaults__")


def is_tracked(*values: Any) -> bool:
    """Whether a gradient is being taken through any tensor among these."""
    return bool(tapes) and hooks.tracks(values)


def require_untracked(complaint: str, *values: Any) -> None:
    """Refuse a step that would give these tensors a wrong gradient."""
    if is_tracked(*values):
        hooks.refuse(values, complaint)


def differentiable(rule: str, operands: str = "") -> Callable[[Function], Function]:
    """Mark a function whose `operands` get their gradients from `_grad/rules.py`, or an error."""

    def decorate(function: Any) -> Any:
        def marked(*arguments: Any, **keywords: Any) -> Any:
            if tapes and hooks.tracks((arguments, keywords)):
                return hooks.on_function(rule, operands.split(), marked, arguments, keywords)
            return function(*arguments, **keywords)

        name = function.__name__  # Errors find the operation's name in the call stack.
        marked.__code__ = marked.__code__.replace(co_name=name, co_qualname=name)
        return functools.update_wrapper(marked, function, _COPIED)

    return decorate
