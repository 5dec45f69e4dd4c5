"""Notes the launches and allocations of one run of a function, so that `pt.jit` can replay them.

A recording is told of every launch and allocation in its context, and gives a `Program`. Each
buffer in it is an input, a temporary or a constant. If anything happens that a replay could not
repeat, such as the use of any other buffer, the recording gets a `fault` and must not be used.

Recordings nest. The inner one takes the outer one's place, and passes on all that it hears.
"""

import contextlib
import functools
import itertools
import sys
import types
from collections.abc import Callable, Container, Iterator, Sequence
from typing import Any

from .._core.thread_variable import ThreadVariable, holding
from .instructions import Instruction, Kept, Place, Temporary

_MOST_INSTRUCTIONS, _MOST_KEPT_BYTES = 2**18, 2**29
MAKES_A_MASK = "it needs the count of a mask that it computes"
_NO_BYTES = Kept(None)
_CALLER = compile("lambda step, *given: step(*given)", "", "eval").co_consts[0]
_numbers = itertools.count(1)


class Recording:
    """`watch` is called at each operation and launch in the recording's context."""

    def __init__(self, inputs: Sequence[Any], watch: Callable[[], None] = lambda: None) -> None:
        self.watch, self.outer = watch, live()
        self.number = next(_numbers)  # No other recording has it, and it is never 0.
        self.before_host_step: Callable[[], None] | None = None
        self.fault = ""  # This is the first reason why a replay could differ from a run.
        self.operations = self.steps = self.length = self.kept_bytes = 0
        self.follows_numbers = False  # If so, no other recording may start inside it.
        self.changing: Container[int] = ()  # A replay has other values for scalars of these ids.
        self.needs_bounds = False  # If so, its launches or checks may depend on integers' bounds.
        self.stamps: dict[int, Any] = {}  # The inputs with these numbers must still have these.
        self._inputs = inputs  # They are held so that no other buffer takes their addresses.
        self._instructions: list[Instruction] = []
        self._names: dict[int, int | Temporary | Kept] = {
            buffer.int_ptr: number for number, buffer in enumerate(inputs) if buffer is not None
        }

    def invalidate(self, fault: str) -> None:
        """Give the recording a fault, unless it has one."""
        self.fault = self.fault or fault
        if self.outer:
            self.outer.invalidate(fault)

    def _name_of(self, buffer: Any) -> int | Temporary | Kept:
        name = _NO_BYTES if buffer is None else self._names.get(buffer.int_ptr)
        if name is None:
            self.invalidate("it uses a tensor that its arguments and variables do not lead to")
        return _NO_BYTES if name is None else name

    def knows(self, buffer: Any) -> bool:
        """Whether the buffer is an input, a temporary or a constant."""
        return buffer is not None and buffer.int_ptr in self._names

    def keep(self, buffer: Any) -> None:
        """Take the buffer as a constant. Nothing may ever write to it again."""
        if self.outer:
            self.outer.keep(buffer)
        if buffer is not None and not self.fault and not self.knows(buffer):
            self._names[buffer.int_ptr] = Kept(buffer)
            self.kept_bytes += buffer.size
            if self.kept_bytes > _MOST_KEPT_BYTES:
                self.invalidate(f"it uploads more than {_MOST_KEPT_BYTES >> 20} MiB of constants")

    def demand_stamp(self, buffer: Any, stamp: Any) -> None:
        """Hold only while the input with this buffer has the values that `stamp` stands for."""
        if self.outer:
            self.outer.demand_stamp(buffer, stamp)
        name = self._name_of(buffer)
        if type(name) is not int or self.stamps.setdefault(name, stamp) is not stamp:
            self.invalidate(MAKES_A_MASK)

    def allocated(self, buffer: Any, temporary: Temporary | None) -> None:
        """The pool has handed the buffer out again: to this recording if there is a `temporary`."""
        if self.outer:
            self.outer.allocated(buffer, temporary)
        self._names.pop(buffer.int_ptr, None)
        if temporary:
            self._names[buffer.int_ptr] = temporary

    def add(self, work: Any, buffers: Any, offsets: Any, scalars: Any, steps: int = 0) -> None:
        """Add a launch, a program, or a function of buffers and offsets. `steps` need Python."""
        if self.outer:
            self.outer.add(work, buffers, [*map(int, offsets)], scalars, steps)
        if steps and self.before_host_step:
            self.before_host_step()
        if type(work) is types.FunctionType:
            work = functools.partial(caller_at(users_frame()), work)
        self.steps += steps
        self.length += len(work.instructions) if hasattr(work, "instructions") else 1
        if self.length > _MOST_INSTRUCTIONS:
            self.invalidate(f"it takes more than {_MOST_INSTRUCTIONS:,} launches")
        if not self.fault:
            places = tuple(map(Place, map(self._name_of, buffers), offsets))
            self._instructions.append(Instruction(work, places, tuple(scalars)))

    def instructions(self, results: Sequence[Any]) -> list[Instruction]:
        """What was recorded. The buffers `results` become further inputs, after the others."""
        names = list(map(self._name_of, results))
        if not all(type(name) is Temporary or name is _NO_BYTES for name in names):
            self.invalidate("it returns memory that it did not allocate")
        numbers = dict(zip(names, itertools.count(len(self._inputs))))

        def placed(place: Any) -> Place:
            name = numbers.get(place.buffer, place.buffer)
            return Place(name, place.offset, name if type(name) is int else None)

        return [x._replace(places=tuple(map(placed, x.places))) for x in self._instructions]


def users_frame() -> types.FrameType:
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith("portable_tensor."):
        frame = frame.f_back
    return frame


def caller_at(frame: types.FrameType) -> Callable[..., Any]:
    """A function that calls its first argument, and that a traceback shows at the frame's line."""
    names = {x: getattr(frame.f_code, x) for x in ("co_filename", "co_name", "co_names")}
    code = _CALLER.replace(co_firstlineno=frame.f_lineno, co_qualname="<caller>", **names)
    return types.FunctionType(code, frame.f_globals)


# This is empty unless some thread is recording, which is all that a launch usually has to test.
active: list[Recording] = []
current: ThreadVariable[Recording | None] = ThreadVariable("recording", None)
_paused: ThreadVariable[Recording | None] = ThreadVariable("paused recording", None)


def watched() -> Recording | None:
    """The recording that an operation called now belongs to."""
    if own := current.get():
        own.watch()
        own.operations += 1
    return own


def live() -> Recording | None:
    """The current recording. One that has a fault is ended, so that it slows nothing down."""
    own = current.get() if active else None
    if own and own.fault:
        current.set(None)
        _replace(own, None)
        return None
    return own


def is_listening() -> bool:
    """Whether any recording must hear of the launches that are made now."""
    return bool(active) and (current.get() is not None or active != [_paused.get()])


def _replace(old: Recording | None, new: Recording | None) -> None:
    if new:
        active.append(new)
    if old in active:
        active.remove(old)


def note_allocation(memory: Any, buffer: Any, nbytes: int) -> None:
    """Tell every recording that the pool `memory` has handed out a buffer."""
    own = current.get()
    for each in list(active):
        each.allocated(buffer, Temporary(memory, nbytes) if each is own else None)


def note_launch(
    launch: Any, buffers: Sequence[Any], offsets: Sequence[int], scalars: Sequence[Any]
) -> None:
    """Add a launch to the current recording, and invalidate any other whose buffers it writes."""
    own = watched()
    for other in list(active):
        is_foreign = other is not own and other is not _paused.get()
        if is_foreign and any(map(other.knows, itertools.compress(buffers, launch.kernel.written))):
            other.invalidate("another thread writes to its tensors")
    if own:
        own.add(launch, buffers, offsets, scalars)


def invalidate(fault: str) -> None:
    """Give any current recording a fault."""
    if own := current.get():
        own.invalidate(fault)


def note_reading() -> None:
    """Spoil any current recording, because a replay cannot follow what Python does with a value."""
    if (own := watched()) and not own.fault:
        place = f"line {(frame := users_frame()).f_lineno} of {frame.f_code.co_filename}"
        own.invalidate(f"{place} needs a tensor's values, to read them or to find a shape")
        live()  # The rest of the call then has the shortcuts of plain code.


def on_behalf_of(recording: Recording | None) -> contextlib.AbstractContextManager[None]:
    """Make `recording` the current one, as for work that it asked for and another launches."""
    return holding(current, recording)


@contextlib.contextmanager
def recorded(recording: Recording) -> Iterator[None]:
    """Record what this thread or task does inside the block."""
    _replace(recording.outer, recording)
    try:
        with on_behalf_of(recording):
            yield
    finally:
        _replace(recording, recording.outer)


@contextlib.contextmanager
def paused() -> Iterator[None]:
    """For work that a replay does not repeat, or repeats in its own way. Also a decorator."""
    with holding(_paused, current.get() or _paused.get()), on_behalf_of(None):
        yield
