"""Records the launches of one call, and replays them for later calls.

`record` takes a call and the snapshot from before it. It gives the call's result, and either a
`RecordedCall` or the reason why a replay could differ from a run. A `RecordedCall` takes any
snapshot with the same key, and gives what the call would have returned. It holds none of the
objects of the call that it was made from. No other file of `_custom` uses the runtime's recording.
"""

import contextlib
import functools
import sys
import threading
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.options import current_options
from .._engine.fuse import fuse
from .._numpy.base.tensor import Tensor
from .._plans.megakernel.plan import Recurring
from .._runtime import recording, selection
from .._runtime.deferred import flush_every_device
from .._runtime.device import Device
from .._runtime.programs.program import Program
from .bytecode import with_inner_code
from .snapshot import Snapshot

_CONSTANTS = frozenset(
    {int, bool, float, complex, str, bytes, type(None), range, Device, *np.sctypeDict.values()}
) - {np.void}
_CHANGES_STATE = "it changes a variable, an attribute or a container from outside it"
_WARNS = "it gives a warning"
_IS_INTERRUPTED = "a signal handler, a finaliser or a debugger used tensors while it was recorded"
# A first call often fills a cache, or warns as it compiles, and the next can then be recorded.
_MAY_PASS = (_CHANGES_STATE, _WARNS, _IS_INTERRUPTED)
# The packages through whose code a steady function may reach an operation on tensors.
_CALLERS = ("portable_tensor", "numpy", "contextlib", "functools", "collections")
# So many launches must have been saved before a megakernel is compiled.
_MEGAKERNEL_THRESHOLD = 2**8


def is_recording() -> bool:
    return recording.current.get() is not None


class Fallback(NamedTuple):
    reason: str
    is_lasting: bool  # whether a later call is likely to have that reason too


class _ResultParts(NamedTuple):
    """What the parts of one replay's result are made from."""

    objects: list[Any]  # those of the snapshot
    tensors: list[Tensor]  # one of each storage: first the inputs, and then the new ones
    parts: list[Any]  # those made so far


class _ResultReader:
    """Finds out how to make each part of a result again. A part that occurs twice is made once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.makers: list[Callable[[_ResultParts], Any]] = []  # The whole result's comes last.
        self.fresh: list[Tensor] = []  # one of each new storage
        self._given = {id(x): number for number, x in enumerate(snapshot.objects)}
        self._storages = {x: (n, first.offset) for x, (n, first) in snapshot.storages.items()}
        self._inputs = len(self._storages)
        self._numbers: dict[int, int] = {}

    def add(self, x: Any) -> int:
        """The number of this part. Raises TypeError for one that cannot be made again."""
        if id(x) not in self._numbers:
            self.makers.append(self._maker_of(x))
            self._numbers[id(x)] = len(self.makers) - 1
        return self._numbers[id(x)]

    def _maker_of(self, x: Any) -> Callable[[_ResultParts], Any]:
        kind: Any = type(x)
        if (place := self._given.get(id(x))) is not None:
            return lambda call: call.objects[place]
        if kind is Tensor:
            if x.storage not in self._storages:
                self._storages[x.storage] = len(self._storages), 0
                self.fresh.append(x)
            (number, start), owner = self._storages[x.storage], x.storage.owner
            is_owner = number >= self._inputs and (owner is None or owner() is x)
            return functools.partial(
                _tensor, number, is_owner, x.layout, x.offset - start, x.access
            )
        # The default text of an object has its address, which is no part of the key.
        if (kind in _CONSTANTS or isinstance(x, np.dtype)) and not (kind is str and " at 0x" in x):
            return lambda call: x
        if kind is dict:
            pairs = [(self.add(key), self.add(value)) for key, value in x.items()]
            return lambda call: {call.parts[key]: call.parts[value] for key, value in pairs}
        if kind is list or (issubclass(kind, tuple) and not hasattr(x, "__dict__")):
            items = list(map(self.add, x))
            make: Any = list if kind is list else functools.partial(tuple.__new__, kind)
            return lambda call: make([call.parts[each] for each in items])
        raise TypeError(f"it returns a new {kind.__name__}")


def _tensor(
    number: int, is_owner: bool, layout: Any, shift: int, access: Any, call: _ResultParts
) -> Tensor:
    """The owner of a new storage is the `base` of its other tensors."""
    x = call.tensors[number]
    if not is_owner:
        return x.with_layout(layout, shift, access)
    x.layout, x.access = layout, access
    return x


class RecordedCall:
    def __init__(self, recorded: recording.Recording, snapshot: Snapshot, result: Any) -> None:
        reader = _ResultReader(snapshot)
        try:
            reader.add(result)
        except (TypeError, RecursionError) as error:
            recorded.invalidate(str(error))
        with recording.recorded(recorded):  # A result that nothing wrote gets its buffer only now.
            instructions = recorded.instructions([x.buffer for x in reader.fresh])
        program, tensors = Program(instructions), [x for _, x in snapshot.storages.values()]
        device = next((x.device for x in tensors + reader.fresh), selection.device())
        self._makers = reader.makers
        self._program = Recurring(device, program, _MEGAKERNEL_THRESHOLD)
        self._fresh: list[Any] = [
            (x.device, x.storage.layout, x.storage.nbytes) for x in reader.fresh
        ]
        self._starts = [first.offset for _, first in snapshot.storages.values()]
        self.nbytes = 1024 * len(instructions) + program.kept_bytes

    def replay(self, snapshot: Snapshot) -> Any:
        tensors = [x for _, x in snapshot.storages.values()]
        shifts = [x.offset - start for x, start in zip(tensors, self._starts)]
        tensors += [Tensor.allocated(*fields) for fields in self._fresh]
        self._program.program_for(()).run(
            [x.buffer for x in tensors], shifts + [0] * len(self._fresh)
        )
        for x in tensors:
            x.mark_written()
        call = _ResultParts(snapshot.objects, tensors, [])
        for make in self._makers:
            call.parts.append(make(call))
        return call.parts[-1]


class _Listener(type):
    """A category of warnings that matches none, but is asked about each."""

    def __subclasscheck__(cls, category: type) -> bool:
        recording.invalidate(_WARNS)
        return False


class _NoWarning(Warning, metaclass=_Listener):
    pass


_LISTENING = "ignore", None, _NoWarning, None, 0
# From Python 3.14 on, a context may have filters of its own.
_filters: Callable[[], Any] = getattr(warnings, "_get_filters", lambda: warnings.filters)


def warning_settings() -> list[Any]:
    """A recording may miss a warning that these hide, so it holds only while they stay."""
    return [*np.geterr().values(), *(each for each in _filters() if each is not _LISTENING)]


@contextlib.contextmanager
def _noticing_warnings() -> Iterator[None]:
    # `simplefilter` would make Python forget which warnings it has already shown.
    filters = _filters()
    filters.insert(0, _LISTENING)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # Another thread may have reset the filters.
            filters.remove(_LISTENING)


def _watcher(snapshot: Snapshot, outermost: types.FrameType) -> Callable[[], None]:
    """Gives a check that an operation comes from the call itself, and not from an interruption."""
    expected = {id(code) for x, _ in snapshot.functions for code in with_inner_code(x.__code__)}
    thread = threading.get_ident()

    def watch() -> None:
        # Another thread only ever launches what this one has asked for.
        frame = sys._getframe(1) if threading.get_ident() == thread else None
        while frame is not None and frame is not outermost:
            if id(code := frame.f_code) not in expected:
                package = str(frame.f_globals.get("__name__")).partition(".")[0]
                if package not in _CALLERS and not code.co_qualname.startswith("__create_fn__."):
                    return recording.invalidate(_IS_INTERRUPTED)
                expected.add(id(code))
            frame = frame.f_back

    return watch


def record(run: Callable[[], Any], snapshot: Snapshot) -> tuple[Any, RecordedCall | Fallback]:
    flush_every_device()
    inputs = [x.buffer for _, x in snapshot.storages.values()]
    recorded = recording.Recording(inputs, _watcher(snapshot, sys._getframe()))
    options = current_options()

    def require_unchanged() -> None:
        """A replay can raise at a check, and must then leave all as a run would have left it."""
        if not snapshot.is_current():
            recorded.invalidate(_CHANGES_STATE)
        if current_options() != options:
            recorded.invalidate("it checks values or draws random numbers under other options")

    recorded.before_host_step = require_unchanged
    try:
        with _noticing_warnings(), recording.recorded(recorded):
            result = fuse(run)()
            flush_every_device()
        if not snapshot.is_current():
            return result, Fallback(_CHANGES_STATE, False)
        if not recorded.fault:
            call = RecordedCall(recorded, snapshot, result)
    finally:  # Both refer to this frame, and that cycle would keep the call's tensors.
        recorded.before_host_step, recorded.watch = None, lambda: None
    if recorded.fault:
        return result, Fallback(recorded.fault, recorded.fault not in _MAY_PASS)
    return result, call
