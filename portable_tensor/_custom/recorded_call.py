"""Records the launches of one call, and replays them for later calls.

`record` takes a call and the snapshot from before it. It gives the call's result, and either a
`RecordedCall` or the reason why a replay could differ from a run. A `RecordedCall` takes any
snapshot with the same key, and gives what the call would have returned. It holds none of the
objects of the call that it was made from.
"""

import contextlib
import functools
import itertools
import operator
import sys
import threading
import types
import warnings
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.options import current_options
from .._engine.bounds import Bounds, bounds_of, renew
from .._engine.fuse import fuse
from .._numpy.base.tensor import Tensor
from .._plans.megakernel.plan import Recurring
from .._runtime import recording, selection
from .._runtime.deferred import flush_every_device
from .._runtime.device import Device
from .._runtime.programs.launches import buffers_of
from .._tensor.storage import Storage
from .snapshot import Snapshot

_CONSTANTS = frozenset(
    {int, bool, float, complex, str, bytes, type(None), range, Device, *np.sctypeDict.values()}
) - {np.void}
_CHANGES_STATE = "it changes a variable, an attribute or a container from outside it"
_WARNS = "it gives a warning"
_IS_INTERRUPTED = "a signal handler, a finaliser or a debugger used tensors while it was recorded"
_HAS_UNSTEADY_PART = "a part of it could not be replayed"
# A first call often fills a cache, or warns as it compiles, and the next can then be recorded.
_MAY_PASS = (_CHANGES_STATE, _WARNS, _IS_INTERRUPTED, _HAS_UNSTEADY_PART)
# The packages through whose code a steady function may reach an operation on tensors.
_CALLERS = ("portable_tensor", "numpy", "contextlib", "functools", "collections")
_GENERATED = ("__create_fn__.", "<caller>")  # A dataclass's methods, and `recording.caller_at`.
# This is the same for a function and for all that is compiled from its source.
_place_of = operator.attrgetter("co_filename", "co_firstlineno", "co_name")
# So many launches must have been saved before a megakernel is compiled.
_MEGAKERNEL_THRESHOLD = 2**8


class Fallback(NamedTuple):
    reason: str
    is_lasting: bool  # whether a later call is likely to have that reason too


class _ResultParts(NamedTuple):
    """What the parts of one replay's result are made from."""

    objects: list[Any]  # those of the snapshot
    tensors: list[Tensor]  # one of each storage: first the inputs, and then the new ones
    moves: Sequence[int]  # for each storage, how far its moving views are from the recorded ones
    parts: list[Any]  # those made so far


class _ResultReader:
    """Finds out how to make each part of a result again. A part that occurs twice is made once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.makers: list[Callable[[_ResultParts], Any]] = []  # The whole result's comes last.
        self.fresh: list[Tensor] = []  # one of each new storage
        self._given = {id(x): number for number, x in enumerate(snapshot.objects)}
        self._storages = {x: (n, int(first.offset)) for x, (n, first) in snapshot.storages.items()}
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
            layout, access, shift = x.layout, x.access, int(x.offset) - start
            if is_owner:
                return functools.partial(_owner, number, layout, access)
            moves = getattr(x.offset, "is_moving", False)
            return lambda call: call.tensors[number].with_layout(
                layout, shift + (moves and call.moves[number]), access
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
        raise TypeError(f"it gives a new {kind.__name__}")


def _owner(number: int, layout: Any, access: Any, call: _ResultParts) -> Tensor:
    """The owner of a new storage is the `base` of its other tensors."""
    x = call.tensors[number]
    x.layout, x.access = layout, access
    return x


def can_give(result: Any, snapshot: Snapshot) -> bool:
    """Whether a replay could make this again."""
    with contextlib.suppress(TypeError, RecursionError):
        return _ResultReader(snapshot).add(result) >= 0
    return False


def _known(storages: Iterable[Storage]) -> dict[int, tuple[Storage, Any, Bounds]]:
    """By their numbers, those storages whose bounds are known, with their stamps and bounds."""
    every = enumerate((x, x.stamp, bounds_of(x)) for x in storages)
    return {number: (x, stamp, bounds) for number, (x, stamp, bounds) in every if bounds}


class RecordedCall:
    formulas: Callable[..., Any]  # A unit's has these: see units/formulas.py.
    assumed: dict[int, Bounds]  # The inputs with these numbers had these bounds.

    def __init__(self, recorded: recording.Recording, snapshot: Snapshot, result: Any) -> None:
        reader = _ResultReader(snapshot)
        try:
            reader.add(result)
        except (TypeError, RecursionError) as error:
            recorded.fault = recorded.fault or str(error)
        with recording.recorded(recorded):  # A result that nothing wrote gets its buffer only now.
            known = _known([*snapshot.storages, *(x.storage for x in reader.fresh)])
            self.instructions = recorded.instructions([x.buffer_to_read for x in reader.fresh])
        self._bounds = {(n, x.layout): bounds for n, (x, _, bounds) in known.items()}
        for each in known.values():  # An outer recording has heard why they hold.
            renew(*each)
        tensors = [x for _, x in snapshot.storages.values()]
        self.device = next((x.device for x in tensors + reader.fresh), selection.device())
        self.recurring = Recurring(self.device, self.instructions, _MEGAKERNEL_THRESHOLD)
        self._makers = reader.makers
        self._fresh: Any = [(x.device, x.storage.layout, x.storage.nbytes) for x in reader.fresh]
        self._starts = [int(x.offset) for x in tensors]
        self.operations, self.steps = recorded.operations, recorded.steps
        self._stamps = recorded.stamps
        self.needs_bounds = recorded.needs_bounds  # If not, only its results' bounds rest on them.
        if recorded.outer:
            recorded.outer.needs_bounds |= self.needs_bounds
        self.nbytes = 1024 * recorded.length + recorded.kept_bytes  # A launch takes about 1 KiB.
        self.fresh_bytes = sum(x.storage.nbytes for x in reader.fresh)

    def exceeded(self, snapshot: Snapshot) -> list[int]:
        """The numbers of the inputs that are not known to keep within their assumed bounds."""
        storages = [*snapshot.storages]
        now = ((n, bounds_of(storages[n]), bounds) for n, bounds in self.assumed.items())
        return [n for n, known, bounds in now if not (known and known.implies(bounds))]

    def has_same_masks(self, snapshot: Snapshot) -> bool:
        """Whether nothing has written or replaced the masks whose positions it holds."""
        storages = [*snapshot.storages]
        return all(storages[n].stamp is stamp for n, stamp in self._stamps.items())

    def replay(
        self, snapshot: Snapshot, moves: Sequence[int] = (), scalars: Any = (), last: Any = None
    ) -> Any:
        """`last` takes the result, and gives actions that are one change with the last launches."""
        tensors = [x for _, x in snapshot.storages.values()]
        moves = moves or [0] * len(tensors)
        shifts = [x.offset - at + move for x, at, move in zip(tensors, self._starts, moves)]
        shifts += [0] * len(self._fresh)
        tensors += [Tensor.allocated(*fields) for fields in self._fresh]
        program = self.recurring.plain
        bounds = {} if self.assumed and self.exceeded(snapshot) else self._bounds
        # What is only read keeps its stamp, and with that its known bounds and positions.
        written = [number in program.written for number in range(len(tensors))]
        buffers = buffers_of(tensors, written)
        # A write that filled the recorded storage may leave a part of one with another layout.
        stamps = {n: s.stamped() for n, own in bounds if (s := tensors[n].storage).layout == own}
        if outer := recording.active and recording.watched():
            outer.add(program, buffers, shifts, scalars, self.steps)
            outer.operations += self.operations
            outer.needs_bounds |= self.needs_bounds
            for number, stamp in self._stamps.items():
                outer.demand_stamp(buffers[number], stamp)
        call = _ResultParts(snapshot.objects, tensors, moves, [])
        for make in self._makers:
            call.parts.append(make(call))
        actions = last(*call.parts[-1]) if last else ()
        with recording.paused() if outer else contextlib.nullcontext():
            self.recurring.program_for(scalars).run(buffers, shifts, scalars, actions)
        for n, x in itertools.compress(enumerate(tensors), written):
            own = x.storage
            renew(own, stamps[n], bounds[n, own.layout]) if n in stamps else x.mark_written()
        return call.parts[-1]


class _Listener(type):
    """A category of warnings that matches none, but is asked about each."""

    def __subclasscheck__(cls, category: type) -> bool:
        recording.invalidate(_WARNS)
        return False


_LISTENING = "ignore", None, _Listener("NoWarning", (Warning,), {}), None, 0
# From Python 3.14 on, a context may have filters of its own.
_filters: Callable[[], Any] = getattr(warnings, "_get_filters", lambda: warnings.filters)


def key_of(snapshot: Snapshot) -> tuple[Any, ...]:
    """A recording may miss a warning that the settings hide, so it holds only while they stay."""
    filters = [each for each in _filters() if each is not _LISTENING]
    rules = Tensor.__getitem__  # Importing CuPy's namespace replaces it.
    return snapshot.parts, current_options(), selection.device(), np.geterr(), filters, rules


@contextlib.contextmanager
def with_filter(entry: tuple[Any, ...]) -> Iterator[None]:
    # `simplefilter` would make Python forget which warnings it has already shown.
    filters = _filters()
    filters.insert(0, entry)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # Another thread may have reset the filters.
            filters.remove(entry)


def _watcher(snapshot: Snapshot, outermost: types.FrameType) -> Callable[[], None]:
    """Gives a check that an operation comes from the call itself, and not from an interruption."""
    places = {*map(_place_of, snapshot.codes())}
    expected: dict[int, types.CodeType] = {}
    thread = threading.get_ident()

    def watch() -> None:
        # Another thread only ever launches what this one has asked for.
        frame = sys._getframe(1) if threading.get_ident() == thread else None
        while frame is not None and frame is not outermost:
            if id(code := frame.f_code) not in expected:
                package = str(frame.f_globals.get("__name__")).partition(".")[0]
                is_own = _place_of(code) in places or code.co_qualname.startswith(_GENERATED)
                if package not in _CALLERS and not is_own:
                    return recording.invalidate(_IS_INTERRUPTED)
                expected[id(code)] = code
            frame = frame.f_back

    return watch


def record(
    run: Callable[[], Any], snapshot: Snapshot, doubted: Container[int]
) -> tuple[Any, RecordedCall | Fallback]:
    """The known bounds of the inputs are assumed, but for those whose numbers are `doubted`."""
    recording.watched()  # An outer recording checks who has called this.
    flush_every_device()
    assumed = {n: each for n, each in _known(snapshot.storages).items() if n not in doubted}
    inputs = [x.buffer_to_read for _, x in snapshot.storages.values()]
    recorded = recording.Recording(inputs, _watcher(snapshot, sys._getframe()))
    options, call, stamps = current_options(), None, [x.stamp for x in snapshot.storages]

    def require_unchanged() -> None:
        """A replay can raise at a check, and must then leave all as a run would have left it."""
        if not snapshot.is_current():
            recorded.invalidate(_CHANGES_STATE)
        if current_options() != options:
            recorded.invalidate("it checks values or draws random numbers under other options")

    recorded.before_host_step = require_unchanged
    try:
        with with_filter(_LISTENING), recording.recorded(recorded):
            for each in assumed.values():
                renew(*each)
            result = fuse(run)()
            flush_every_device()
        if any(stamps[n] is not stamp for n, stamp in recorded.stamps.items()):
            recorded.invalidate(recording.MAKES_A_MASK)
        if not recorded.fault and not snapshot.is_current():
            recorded.fault = _CHANGES_STATE
        if not recorded.fault:
            call = RecordedCall(recorded, snapshot, result)
            call.assumed = {number: bounds for number, (_, _, bounds) in assumed.items()}
    finally:  # Both refer to this frame, and that cycle would keep the call's tensors.
        recorded.before_host_step, recorded.watch = None, lambda: None
        # What has failed may have seeded a generator that lives on.
        if recorded.outer and (recorded.fault or not call):
            recorded.outer.invalidate(_HAS_UNSTEADY_PART)
    if recorded.fault or not call:
        return result, Fallback(recorded.fault, recorded.fault not in _MAY_PASS)
    return result, call
