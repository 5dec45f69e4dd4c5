"""`pt.jit`, which decides at each call whether to replay a function, record it or just run it.

It takes a function, and gives one with the same results, effects and exceptions. A call is replayed
only if its snapshot has nothing unsteady in it, and a run with the same key changed only tensors.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .._core.options import current_options
from .._runtime import selection
from .._tensor.taping import tapes
from .recorded_call import Fallback, RecordedCall, is_recording, record, warning_settings
from .snapshot import WRAPPERS, Snapshot

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# For each function. A launch counts as 1 KiB, beside the constants that were uploaded.
_MOST_RECORDINGS, _MOST_BYTES = 32, 2**29
# After so many fallbacks in a row, further attempts grow rarer, so that plain code stays cheap.
_PATIENCE, _LONGEST_PAUSE = 3, 64


class _Jitted:
    """Threads and signal handlers may call at any moment, so there is no lock.

    The recordings are only ever replaced whole. A lost update costs one more recording.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._recordings: dict[tuple[Any, ...], RecordedCall] = {}  # the oldest first
        self._attributes: frozenset[str] = frozenset()
        self._fallbacks = self._pause = 0
        self._has_warned = False

    def call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        function, options = self._function, current_options()
        if is_recording() or tapes or not options.fuse:
            return function(*arguments, **keywords)
        if is_paused := self._pause > 0:
            self._pause -= 1
            if not self._recordings:
                return function(*arguments, **keywords)
        snapshot = Snapshot((function, arguments, *keywords.items()), self._attributes)
        if not snapshot.reason:
            key = options, selection.device(), *warning_settings(), *snapshot.parts
            if recorded := self._recordings.get(key):
                return recorded.replay(snapshot)
            if not is_paused:
                result, outcome = record(lambda: function(*arguments, **keywords), snapshot)
                if isinstance(outcome, Fallback):
                    self._fall_back(outcome)
                else:
                    self._attributes = snapshot.attributes
                    self._keep(key, outcome)
                return result
        elif not is_paused:
            self._fall_back(Fallback(snapshot.reason, snapshot.is_lasting))
        del snapshot  # it would keep alive what the function lets go of
        return function(*arguments, **keywords)

    def _keep(self, key: tuple[Any, ...], recorded: RecordedCall) -> None:
        kept = [*self._recordings.items(), (key, recorded)][-_MOST_RECORDINGS:]
        while sum(each.nbytes for _, each in kept) > _MOST_BYTES:
            del kept[0]
        self._recordings, self._fallbacks = dict(kept), 0

    def _fall_back(self, fallback: Fallback) -> None:
        self._fallbacks += 1
        is_repeated = self._fallbacks >= _PATIENCE
        if is_repeated:
            self._pause = min(2 * (self._fallbacks - _PATIENCE) ** 2, _LONGEST_PAUSE)
        if (fallback.is_lasting or is_repeated) and not self._has_warned:
            self._has_warned = True
            name = getattr(self._function, "__name__", "the function")
            message = f"pt.jit cannot replay {name}, so it runs as plain code: {fallback.reason}"
            warnings.warn(message, RuntimeWarning, stacklevel=4)


def jit(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Decorate a function of tensors so that later calls replay its launches, without its Python.

    It is recorded anew when a tensor's shape, dtype, layout or overlap changes, or any other value
    among its arguments and the variables that it uses. Writes to tensors take effect at each call.
    A function that has other effects, reads a tensor's values or uses something that is not known
    to be steady runs as plain code, and one RuntimeWarning says why.
    """
    jitted = _Jitted(function)

    @functools.wraps(function)
    def replaying(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        return jitted.call(arguments, keywords)

    return replaying


WRAPPERS.add(jit(abs).__code__)
