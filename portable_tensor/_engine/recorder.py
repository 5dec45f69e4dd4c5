"""Records a device's calls, and launches them graph by graph when their results are needed.

Python code can run between any two statements here, in a signal handler, a finaliser or a debugger,
and can use tensors. It always finds a true state, because the state changes in only two ways.

- A call is recorded by one `append`.
- Everything else is worked out on a copy of the list, and then committed by `atomically`: a graph's
  calls leave the list at the same moment as its kernels are enqueued. Each commit spends the
  recorder's token, so work that was prepared before another's commit is dropped and done afresh.

The same makes Ctrl-C harmless, and lets threads plan and compile without the device's lock.
"""

import contextlib
import functools
import itertools
import math
import operator
import traceback
from collections.abc import Sequence
from typing import Any

from .._core.atomic import Action, Token, atomically, new_token
from .._core.dtypes import int32
from .._core.errors import DeviceError
from .._core.options import Options
from .._plans.common.operands import Position
from .._runtime import recording
from .._runtime.deferred import Deferred, every_deferred
from .._runtime.device import Device
from .._runtime.forking import after_fork
from .._runtime.programs.launches import LaunchRefused, TooManyArguments
from .._tensor.storage import Lost, Stamp, Storage
from .._tensor.view import Access, Kind, View
from .bounds import after_call
from .executables import Executables
from .operations import Call
from .pending import Pending, dropped_storages, graph_length, uses, writes
from .stalled import contributing, resumed

# Without a store, a graph ends between these lengths. A pass over large tensors costs more than
# a longer schedule does, so their graphs may be longer by a factor.
_USUAL_CALLS, _MOST_CALLS = 64, 256
_LARGE_ELEMENTS, _LARGE_FACTOR = 2**20, 8
_CALLS_BETWEEN_CHECKS = 32
_MOST_STALLED_QUIETLY = 1024
# Past this a forced int32 may overflow, and that error belongs at the calling line.
_MOST_NARROW_REACH = 2**30

# These would come again if the same work were tried again. A signal handler's errors would not.
_FAILURES = (MemoryError, DeviceError, TooManyArguments, OverflowError)

_new_tuple, _AS_IT_IS = tuple.__new__, contextlib.nullcontext()
_stamp_of = operator.attrgetter("stamp")


class Recorder(Deferred):
    """Get a device's from `recorder_of`."""

    def __init__(self, device: Device) -> None:
        self._device, self._executables = device, Executables(device)
        self._pending: list[Pending] = []
        self._stalled: list[Pending] = []  # See stalled.py.
        self._token = new_token()
        self._launched = 0  # This counts the calls that have left the head of the list.
        # The rest only decides when work is launched, so any value of it gives right results.
        self._check_at = _USUAL_CALLS
        self._ending: list[Any] = []
        self._is_allocating = False
        after_fork(functools.partial(setattr, self, "_check_at", 0))

    def compute(
        self,
        options: Options,
        call: Call,
        operands: Sequence[Any],
        kind: type[Kind],
        access: Access,
    ) -> Kind:
        """Record `call(*operands)`, and give the new tensor that will hold its result."""
        out = kind.unallocated(self._device, call.out, call.nbytes, access)
        self.write(options, call, operands, out, is_new=True)
        return out

    def write(
        self, options: Options, call: Call, operands: Sequence[Any], out: View, is_new: bool = False
    ) -> None:
        """Record `out = call(*operands)`. Operands are aligned views, iotas and NumPy scalars.

        An operand may overlap `out` only if it is the same view, in an element-wise operation.
        """
        pending = self._pending
        if len(pending) >= self._check_at:
            self._launch_finished_graphs()
        storages, offsets, scalars = [], [], []
        is_eager = call.is_eager or not options.fuse
        for x in (*operands, out):
            if isinstance(x, View):
                storage = x.storage
                storage.may_be_pending = True
                if storage.is_exported:
                    is_eager = True
                storages.append(storage)
                offsets.append(x.offset)
            elif type(x) is not Position:
                scalars.append(x)
        is_store = call.out is not storage.layout and call.out != storage.layout
        owner = recording.watched() if recording.active else None
        new = _new_tuple(
            Pending, (call, options, owner, storages, offsets, scalars, is_store, False)
        )
        is_eager = is_eager or (options.index_dtype is not None and _may_overflow(new))
        if call.gives_integers:
            self._write_integers(new, is_eager)
        elif is_eager:
            self._launch_now(new, ((setattr, storage, "stamp", None), (pending.append, new)))
        elif is_new:
            pending.append(new)
        else:
            atomically(((setattr, storage, "stamp", None), (pending.append, new)))
        if is_store:  # It is launched at the next call, when its statement's temporaries have gone.
            self._check_at = 1

    def _write_integers(self, new: Pending, is_eager: bool) -> None:
        """The result's bounds follow from the operands' stamps at the moment of the append."""
        stamp, storages = Stamp(), new.storages
        before: list[Stamp | None] = []
        appending = (
            (before.extend, map(_stamp_of, storages)),
            (setattr, storages[-1], "stamp", stamp),
            (self._pending.append, new),
        )
        if is_eager:
            self._launch_now(new, appending)
        else:
            atomically(appending)
        stamp.bounds = after_call(new, before)

    def _launch_now(self, new: Pending, appending: Sequence[Action]) -> None:
        try:
            atomically(appending)
            self._flush(new.target)
        except BaseException:  # An operation that raises must not take effect later.
            # Stalling may have copied the call, but keeps its list of offsets.
            while any(x.offsets is new.offsets for x in self._all_calls()):
                token, stalled, pending = self._token, self._stalled[:], self._pending[:]
                staying = (
                    [x for x in calls if x.offsets is not new.offsets]
                    for calls in (pending, stalled)
                )
                self._rearrange(token, len(pending), *staying)
            raise

    def _launch_finished_graphs(self) -> None:
        """Before a call is recorded, launch the graphs that it could not join."""
        with self._device.commands.guard.lock:  # This refuses in a forked child.
            pending = self._pending[:]
        count, is_open = graph_length(pending) if pending else (0, True)
        length = len(pending)
        self._check_at = max(length + 1, _USUAL_CALLS)
        if not is_open or self._is_long(pending):
            del pending
            self._flush_unasked(count)
            self._check_at = 1 if self._pending else _USUAL_CALLS
        elif count and pending[count - 1].is_store:
            self._check_at = length + _CALLS_BETWEEN_CHECKS

    def _flush_unasked(self, count: int | None = None) -> None:
        """Nobody needs these results yet, so a failure that was reported is not reported again."""
        is_quiet = 0 < len(self._stalled) < _MOST_STALLED_QUIETLY
        try:
            self._flush(count=count)
        except _FAILURES:
            if not is_quiet:
                raise

    def _is_long(self, pending: Sequence[Pending]) -> bool:
        """Graphs end at the same operations if they can, so a loop gives few different ones."""
        if len(pending) < _USUAL_CALLS:
            return False
        is_large = math.prod(pending[-1].call.domain) >= _LARGE_ELEMENTS
        factor = _LARGE_FACTOR if is_large else 1
        if len(pending) < _USUAL_CALLS * factor:
            self._check_at = len(pending) + _CALLS_BETWEEN_CHECKS
            return False
        ending = [each.call.operation for each in pending[-3:]]
        if len(pending) >= _MOST_CALLS * factor or not self._ending:
            self._ending = ending
        return ending == self._ending

    def flush(self) -> None:
        if self._pending:
            self._flush()

    def prepare_to_read(self, storage: Storage) -> None:
        if (self._pending or self._stalled) and writes(self._all_calls(), storage):
            self._flush(storage)

    def prepare_to_write(self, storage: Storage) -> None:
        if (self._pending or self._stalled) and uses(self._all_calls(), storage):
            self._flush(storage, is_written=True)

    def _all_calls(self) -> list[Pending]:
        """One copy of both lists, since a call could move between them while they are searched."""
        return self._stalled + self._pending

    def will_write(self, storage: Storage) -> bool:
        """Whether a call that has not been launched writes the storage."""
        return storage.may_be_pending and writes(self._all_calls(), storage)

    def _flush(
        self, needed: Storage | None = None, is_written: bool = False, count: int | None = None
    ) -> None:
        """Launch the first `count` pending calls or all, and the stalled ones that are due."""
        has_failed_before = bool(self._stalled)
        try:
            self._launch(needed, is_written, count)
        except _FAILURES:
            self._stall()
            if needed is None or not has_failed_before:
                raise
        else:
            return
        # That failure was reported before, and may lie in work that `needed` does not depend on.
        try:
            self._launch(needed, is_written, 0)
        except _FAILURES:
            self._stall()
            raise

    def _launch(self, needed: Storage | None, is_written: bool, count: int | None) -> None:
        length = len(self._pending) if count is None else count
        end = self._launched + length  # Calls that a signal handler adds meanwhile can wait.
        while True:
            token = self._token
            if self._stalled and self._resume(token, needed, is_written):
                continue
            if self._pending and self._launched < end:
                self._launch_graph(token)
            elif token or not self._stalled:
                return

    def _launch_graph(self, token: Token, most: int | None = None) -> None:
        """Launch the graph at the head of the list, unless `token` is spent first."""
        calls = self._pending[:most]
        if not calls:
            return
        del calls[graph_length(calls)[0] :]
        is_recorded = recording.active and recording.current.get() is not calls[0].recording
        try:
            with recording.on_behalf_of(calls[0].recording) if is_recorded else _AS_IT_IS:
                self._commit(token, calls)
            return
        except MemoryError as error:
            traceback.clear_frames(error.__traceback__)  # They hold storages and new buffers.
            if len(calls) == 1 or not any(x.buffer for x in dropped_storages(self._all_calls())):
                raise
        # The first half may free the dropped tensors that it reads, and so make room for the rest.
        half = len(calls) // 2
        del calls
        self._launch_graph(token, half)

    def _commit(self, token: Token, calls: Sequence[Pending]) -> None:
        executable, storages, offsets, scalars = self._executables.find(calls)
        buffers = [storage.buffer for storage in storages]
        if Lost in map(type, buffers):
            raise LaunchRefused(next(x.reason for x in buffers if type(x) is Lost))
        changes: list[Action] = []
        try:
            self._is_allocating = True
            for number in executable.outputs:
                if buffers[number] is None:
                    buffers[number] = self._device.memory.allocate(storages[number].nbytes)
                    changes.append((setattr, storages[number], "buffer", buffers[number]))
            changes += self._replacing(token, len(calls), ())
            if executable.program.instructions:
                inputs = executable.pick_inputs(buffers)
                executable.program.commit(inputs, offsets, scalars, changes, token)
            else:
                self._change(changes, token)
        except LaunchRefused as error:
            for number in executable.outputs:
                storages[number].buffer = Lost(str(error))
            raise
        finally:
            self._is_allocating = False

    def _replacing(self, token: Token, count: int, calls: Sequence[Pending]) -> list[Action]:
        """The actions that put `calls` in the place of the first `count` pending ones."""
        return [
            (token.clear,),
            (setattr, self, "_token", new_token()),
            (setattr, self, "_launched", self._launched + count - len(calls)),
            (self._pending.__setitem__, slice(count), calls),
        ]

    def _change(self, actions: Sequence[Action], token: Token) -> None:
        with self._device.commands.guard.lock:
            atomically(actions, token)

    def _rearrange(
        self, token: Token, count: int, pending: Sequence[Pending], stalled: list[Pending]
    ) -> None:
        """Replace the first `count` pending calls, and all stalled ones."""
        _old = self._all_calls()  # They must not be freed in the middle of the change.
        actions = [
            *self._replacing(token, count, pending),
            (self._stalled.__setitem__, slice(None), stalled),
        ]
        self._change(actions, token)

    def _stall(self) -> None:
        token, stalled, (older, newer) = self._token, self._stalled[:], self._split_pending()
        self._rearrange(token, len(older + newer), (), older + stalled + newer)

    def _split_pending(self) -> tuple[list[Pending], list[Pending]]:
        """The pending calls that come before the stalled ones, and those that come after them."""
        pending = self._pending[:]
        return [x for x in pending if x.was_stalled], [x for x in pending if not x.was_stalled]

    def _resume(self, token: Token, needed: Storage | None, is_written: bool) -> bool:
        """Make the stalled calls that are due pending, and forget dead ones. Were there any?"""
        stalled = self._stalled[:]
        dropped = dropped_storages(stalled)
        is_wanted = contributing(stalled, {x.target for x in stalled} - dropped)
        older, newer = self._split_pending()
        read = {storage for each in newer for storage in each.storages}
        written = {each.target for each in newer}
        if needed is not None:
            (written if is_written else read).add(needed)
        due, staying = resumed(list(itertools.compress(stalled, is_wanted)), read, written)
        if is_changed := bool(due) or len(staying) < len(stalled):
            self._rearrange(token, len(older), older + due, staying)
        return is_changed

    def release_memory(self, is_urgent: bool) -> None:
        if self._is_allocating or not (self._pending or self._stalled):
            return
        memory = self._device.memory
        sizes = [x.nbytes for x in dropped_storages(self._all_calls()) if x.buffer]
        # An expression's two operands may both be temporaries, and should not split it.
        allowed = min(memory.spare_bytes + 2 * max(sizes, default=0), memory.most_pinned)
        if sum(sizes) > (0 if is_urgent else allowed):
            self._flush_unasked()

    def download_element(self, element: Any, target: Any) -> bool:
        token, calls = self._token, self._all_calls()
        last = calls[-1] if calls else None
        if last is None or last.target is not element.storage or last.call.operation.name != "copy":
            return False
        source = last.storages[0]
        if element.layout != last.call.out or writes(calls, source) or type(source.buffer) is Lost:
            return False
        self._device.commands.read(source.buffer, last.offsets[0], target)
        return bool(token)  # Any write to the source meanwhile has launched the copy first.


def _may_overflow(new: Pending) -> bool:
    if new.options.index_dtype != int32:
        return False
    reach = max(math.prod(new.call.domain), sum(storage.nbytes for storage in new.storages))
    return reach > _MOST_NARROW_REACH


def recorder_of(device: Device) -> Recorder:
    """The device's recorder, which is made at its first use."""
    if type(device.deferred) is not Recorder:
        # If a thread or a signal handler came first, `setdefault` gives its recorder.
        recorder = every_deferred.setdefault(device, Recorder(device))
        device.memory.deferred = device.deferred = recorder
    return device.deferred  # type: ignore[return-value]
