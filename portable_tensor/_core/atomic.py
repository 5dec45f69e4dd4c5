"""Changes to shared state that no Python code can come between.

A signal handler, a finaliser or a debugger can run between any two bytecodes, on the thread that
it interrupts, so a lock cannot keep it out. But none of them runs while the interpreter is inside
one call of C. So a change is first worked out without touching anything, as a list of calls of C
functions, and the whole list is then run by a single call of C.
"""

import gc
import sys
from collections import deque
from collections.abc import Callable, Sequence
from itertools import chain, compress, starmap
from operator import call
from typing import Any, Generic, TypeAlias, TypeVar

# A function that is written in C, followed by its arguments. It must not drop the last reference
# to an object with a finaliser, since that is Python code.
Action: TypeAlias = tuple[Any, ...]
Value = TypeVar("Value")
Result = TypeVar("Result")

_exhaust = deque[Any](maxlen=0).extend
# Python 3.11 collects garbage, and so runs finalisers, inside C functions too.
_COLLECTS_INSIDE_C = sys.version_info < (3, 12)
_COLLECTOR_OFF, _COLLECTOR_ON = (gc.disable,), (gc.enable,)


class Token(list[None]):
    """Stands for one version of some state. It is true until a change calls its `clear`."""

    __slots__ = ()


def new_token() -> Token:
    return Token((None,))


def atomically(actions: Sequence[Action], token: Token | None = None) -> None:
    """Run all of `actions`; or none, if the `token` that they were worked out under is spent."""
    pauses_collector = _COLLECTS_INSIDE_C and gc.isenabled()
    if pauses_collector:
        actions = [_COLLECTOR_OFF, *actions, _COLLECTOR_ON]
    # `compress` tests the token only when the actions are about to run.
    due = actions if token is None else chain.from_iterable(compress((actions,), (token,)))
    try:
        _exhaust(starmap(call, due))
    except BaseException:
        if pauses_collector:
            gc.enable()
        raise


def collecting(results: list[Any], action: Action) -> Action:
    """An action that runs `action` and appends what it returns to `results`."""
    return results.extend, starmap(call, (action,))


class Versioned(Generic[Value]):
    """An immutable value that threads and signal handlers replace without losing an update."""

    def __init__(self, value: Value) -> None:
        self.value, self._token = value, new_token()

    def update(self, change: Callable[[Value], tuple[Value, Result]]) -> Result:
        """`change` gives the new value and a result. It is called again if another came first."""
        results: list[Result] = []
        while not results:
            token = self._token
            value, result = change(self.value)
            state = {"value": value, "_token": new_token()}
            atomically(
                [(token.clear,), (vars(self).update, state), (results.append, result)], token
            )
        return results[0]
