"""`pt.jit`, which decides at each call whether to replay a function, record it or run it.

It takes a function, and gives one with the same results, effects and exceptions. A call is replayed
whole only if its snapshot has nothing unsteady in it, and a run with the same key changed only
tensors. Any other call runs the function's rewritten form, which replays parts: see units/.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .._runtime import recording
from . import recordings as policy
from .recorded_call import Fallback, key_of, record
from .snapshot import WRAPPERS, Snapshot
from .units.rewritten import Functions

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# After a failure, so many calls at most go by before the next attempt.
_FIRST_PAUSE, _LONGEST_PAUSE = 4, 4096


class _Jitted(policy.Recordings):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self._function, self.functions = function, Functions()
        self._attributes: frozenset[str] = frozenset()
        self.pause, self._next_pause = 0, _FIRST_PAUSE
        self.reason, self.has_units, self._has_warned = "", True, False

    def call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, Any]:
        """None and the call's result; or a function that is still to be called, and None."""
        function = self._function
        if self.pause > 0 or recording.live() or not policy.may_replay():
            self.pause -= 1
            return self.functions.callee(function, set()) if policy.may_replay() else function, None
        snapshot = Snapshot((function, arguments, *keywords.items()), self._attributes)
        key, self._attributes = key_of(snapshot), snapshot.attributes
        for recorded in () if snapshot.reason else self.matching(key, snapshot):
            if self.accept(recorded, snapshot, False):
                self._next_pause = _FIRST_PAUSE
                return None, recorded.replay(snapshot)
            self._miss(policy.FAULTS[True], policy.TOO_LITTLE_WORK)
            self.has_units = False
            return function, None
        in_parts = self.functions.callee(function, set())
        self.has_units = in_parts is not function
        if snapshot.reason:
            self._miss(policy.FAULTS[snapshot.is_lasting], snapshot.reason)
            return in_parts, None
        result, outcome = record(lambda: in_parts(*arguments, **keywords), snapshot, self.doubted)
        if isinstance(outcome, Fallback):
            self._miss(policy.FAULTS[outcome.is_lasting], outcome.reason)
        else:
            self.debt *= bool(self.kept)  # A first recording gets its chance without a pause.
            self.keep(key, outcome)
            self._miss(policy.RECORDING, policy.UNSETTLED)
        return None, result

    def _miss(self, debt: int, reason: str) -> None:
        """Attempts grow rarer while they fail, so that plain code stays cheap."""
        self.debt = min(self.debt + debt, policy.PATIENCE + 1)
        if self.debt <= policy.PATIENCE:
            return
        self.reason, self.pause = reason, self._next_pause
        self._next_pause = min(4 * self.pause, _LONGEST_PAUSE)
        is_silent = self._has_warned or reason in (policy.TOO_LITTLE_WORK, policy.UNSETTLED)
        if not is_silent and (self.warns_always or not self.functions.forms):
            self._has_warned = True
            name = getattr(self._function, "__name__", "the function")
            message = f"pt.jit cannot replay {name}, so it runs as plain code: {reason}"
            warnings.warn(message, RuntimeWarning, stacklevel=4)


def jit(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a function of tensors so that its launches are replayed, without its Python.

    It does just what it did before. If it is steady throughout, later calls are replayed whole.
    Otherwise its steady statements are, such as the body of a loop, also in the first call and in
    the functions that it calls. `pt.explain` shows which those are.
    """
    jitted = _Jitted(function)

    @functools.wraps(function)
    def replaying(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if jitted.pause > 0 and not jitted.has_units:  # This is the shortest way to plain code.
            jitted.pause -= 1
            return function(*arguments, **keywords)
        to_call, result = jitted.call(arguments, keywords)
        return result if to_call is None else to_call(*arguments, **keywords)

    vars(replaying)["__jit__"] = jitted
    return replaying


def explain(function: Callable[..., Any]) -> str:
    """Return a report on the calls so far of a function that has the decorator `pt.jit`.

    It says for each line whether it is replayed or runs as Python, and why.
    """
    if not isinstance(jitted := getattr(function, "__jit__", None), _Jitted):
        raise TypeError(f"explain needs a function that pt.jit has decorated, not {function!r}")
    lines = [f"{jitted.replays} calls were replayed whole."]
    lines += [f"Others were not, because {jitted.reason}."] if jitted.reason else []
    forms = [*jitted.functions.forms.values()] if jitted.reason or not jitted.replays else []
    return "\n".join([*lines, *(line for form in forms for line in form.explanation())])


WRAPPERS.add(jit(abs).__code__)
