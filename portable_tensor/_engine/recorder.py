"""Records a device's calls, and launches them graph by graph when their results are needed.

Python code can run between any two statements here, in a signal handler, a finaliser or a debugger,
and can use tensors. It always finds a true state, because the state changes in only two ways.

- A call is recorded by one `append`.
- Everything else is worked out on a copy of the list, and then committed by `atomically`: a graph's
  calls leave the list at the same moment as its kernels are enqueued. Each commit spends the
  recorder's token, so work that was prepared before another's commit is dropped and done afresh.

The same makes Ctrl-C harmless, and lets threads plan and compile without the device's lock.
"""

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
from .._plans.common.operands import Iota
from .._runtime import recording
from .._runtime.deferred import Deferred, every_deferred
from .._runtime.device import Device
from .._runtime.forking import after_fork
from .._runtime.programs.launches import LaunchRefused, TooManyArguments
from .._tensor.storage import Lost, Stamp, Storage
from .._tensor.taping import hooks, tapes
from .._tensor.view import Access, Kind, View
from .bounds import after_call
from .executables import Executables
from .operations import Call
from .pending import (
    Pending,
    alike_length,
    are_alike,
    dropped_storages,
    finished_graphs,
    uses,
    writes,
)
from .stalled import contributing, resumed

# Without a store, a graph ends between these lengths. A pass over large tensors costs more than
# a longer schedule does, so their graphs may be longer by a factor.
_USUAL_CALLS, _MOST_CALLS = 64, 256
_LARGE_FACTOR = 8
_CALLS_BETWEEN_CHECKS = 32
# A large store of so many elements is launched at once. Others wait, and are submitted together.
_LEAST_URGENT = {"cpu": 0, "gpu": 2**22}
_MOST_STALLED_QUIETLY = 1024
# Past this a forced int32 may overflow, and that error belongs at the calling line.
_MOST_NARROW_REACH = 2**30

# These would come again if the same work were tried again. A signal handler's errors would not.
_FAILURES = (MemoryError, DeviceError, TooManyArguments, OverflowError)

_new_tuple, _buffer_of = tuple.__new__, operator.attrgetter("buffer")
_stamp_of, _is_store = operator.attrgetter("stamp"), operator.attrgetter("is_store")


class Recorder(Deferred):
    """Get a device's from `recorder_of`."""

    def __init__(self, device: Device) -> None:
        self._device, self._executables = device, Executables(device)
        self._pending: list[Pending] = []
        self._stalled: list[Pending] = []  # See stalled.py.
        self._token, self._stalls = new_token(), 0  # The second counts changes of `_stalled`.
        self._launched = 0  # This counts the calls that have left the head of the list.
        # The rest only decides when work is launched, so any value of it gives right results.
        self._check_at = _USUAL_CALLS
        self._least_urgent = _LEAST_URGENT[device.settings.map.form]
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
        device = self._device
        if call.nbytes > device.memory.most_bytes:
            raise device.memory.refusal(call.nbytes)
        out = kind.of_storage(device, Storage(None, call.out, call.nbytes), 0, call.out, access)
        self.write(options, call, operands, out, True)
        return out

    def write(
        self, options: Options, call: Call, operands: Sequence[Any], out: View, is_new: bool = False
    ) -> None:
        """Record `out = call(*operands)`. Operands are aligned views, iotas and NumPy scalars.

        An operand may overlap `out` only if it is the same view, in an element-wise operation.
        `is_new` says that no other code can have seen `out` yet.
        """
        if tapes and hooks.on_call(self.write, options, call, operands, out):
            return
        if len(self._pending) >= self._check_at:
            self._launch_finished_graphs()
        storages, offsets, scalars = [], [], []
        may_wait = options.fuse and not call.is_eager
        for x in operands:
            if isinstance(x, View):
                storage = x.storage
                if may_wait and not storage.may_be_pending:
                    may_wait = storage.allow_pending()
                storages.append(storage)
                offsets.append(x.offset)
            elif type(x) is not Iota:
                scalars.append(x)
        target = out.storage
        storages.append(target)
        offsets.append(out.offset)
        if options.index_dtype is not None and _may_overflow(options, call, storages):
            may_wait = False
        if not may_wait or target.is_exported:
            buffers = [x.buffer_to_read for x in operands if isinstance(x, View)]
            self._executables.alone(options, call).run([*buffers, out.buffer], offsets, scalars)
            out.mark_written()
            return
        target.may_be_pending = True
        owner = recording.watched() if recording.active else None
        is_partial = not is_new and call.out != target.layout
        new = _new_tuple(
            Pending, (call, options, owner, storages, offsets, scalars, is_partial, False)
        )
        if call.gives_integers:
            self._append_with_bounds(new)
        elif is_new:
            self._pending.append(new)
        else:
            atomically([(setattr, target, "stamp", None), (self._pending.append, new)])
        if is_partial and call.is_large and call.out.size >= self._least_urgent:
            self._check_at = 1  # At the next call, its statement's temporaries have gone.

    def _append_with_bounds(self, new: Pending) -> None:
        """The result's bounds follow from the operands' stamps at the moment of the append."""
        stamp = Stamp()
        before: list[Stamp | None] = []
        atomically(
            [
                (before.extend, map(_stamp_of, new.storages)),
                (setattr, new.target, "stamp", stamp),
                (self._pending.append, new),
            ]
        )
        stamp.bounds = after_call(new, before)

    def _launch_finished_graphs(self) -> None:
        """Before a call is recorded, launch the graphs that it could not join."""
        with self._device.commands.guard.lock:  # This refuses in a forked child.
            pending = self._pending[:]
        self._check_at = max(len(pending) + 1, _USUAL_CALLS)
        count = max(finished_graphs(pending), default=0)
        if not count and self._is_long(pending):
            count = len(pending)
        if count:
            del pending  # It would keep the launched calls, and their storages, alive.
            self._check_at = _USUAL_CALLS
            self._flush_unasked(count)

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
        # Any store here is one that its neighbours may still join.
        is_worth_waiting = pending[-1].call.is_large or any(map(_is_store, pending))
        factor = _LARGE_FACTOR if is_worth_waiting else 1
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

    def last_call(self) -> Pending | None:
        """The call that was recorded last, unless it has been launched."""
        return next(reversed(self._pending[-1:]), None)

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
        except Exception as error:  # Left pending, the calls could fail every later flush too.
            self._stall()
            if needed is None or not (has_failed_before and isinstance(error, _FAILURES)):
                raise
        else:
            return
        # That failure was reported before, and may lie in work that `needed` does not depend on.
        try:
            self._launch(needed, is_written, 0)
        except Exception:
            self._stall()
            raise

    def _launch(self, needed: Storage | None, is_written: bool, count: int | None) -> None:
        length = len(self._pending) if count is None else count
        end = self._launched + length  # Calls that a signal handler adds meanwhile can wait.
        if not self._stalled:
            self._launch_together(self._token, length)
        while True:
            # A call that comes after this may need stalled ones that `_resume` has left behind.
            token, stalls, most = self._token, self._stalls, len(self._pending)
            if self._stalled and self._resume(token, stalls, needed, is_written):
                continue
            # Resumed calls are always due: after a failure in other code, `end` may miss them.
            head = self._pending[:1]
            if head and (self._launched < end or head[0].was_stalled):
                self._launch_graph(token, most)
            elif stalls == self._stalls:
                return

    def _launch_together(self, token: Token, count: int) -> None:
        """Launch the first `count` calls at once, if they are one graph or a known sequence."""
        calls = self._pending[:count]
        if calls and not self._stalled and are_alike(calls):
            try:
                self._commit(token, calls, (*finished_graphs(calls),))
            except MemoryError:  # In smaller parts, they may need less.
                return

    def _launch_graph(self, token: Token, most: int) -> None:
        """Launch the graph at the head of the list, unless `token` is spent first."""
        calls = self._pending[:most]
        if not calls:
            return
        if len(calls) > 1:
            del calls[next(finished_graphs(calls), len(calls)) :]
            del calls[alike_length(calls) :]
        try:
            if recording.active:
                with recording.on_behalf_of(calls[0].recording):
                    self._commit(token, calls)
            else:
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

    def _commit(self, token: Token, calls: Sequence[Pending], ends: tuple[int, ...] = ()) -> None:
        """Launch the calls at the head of the list, unless `token` is spent first."""
        if (found := self._executables.find(calls, ends)) is None:
            return
        (program, outputs, recurring), storages, offsets, scalars = found
        buffers = [*map(_buffer_of, storages)]
        if Lost in map(type, buffers):
            raise LaunchRefused(next(x.reason for x in buffers if type(x) is Lost))
        changes: list[Action] = []
        try:
            self._is_allocating = True
            for number in outputs:
                if buffers[number] is None:
                    buffers[number] = self._device.memory.allocate(storages[number].nbytes)
                    changes.append((setattr, storages[number], "buffer", buffers[number]))
            changes += self._replacing(token, len(calls), ())
            if program.instructions:
                program = recurring.program_for(scalars) if recurring else program
                program.commit(buffers, offsets, scalars, changes, token)
            else:
                self._change(changes, token)
        except LaunchRefused as error:
            for number in outputs:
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

    def _change(self, actions: list[Action], token: Token) -> None:
        with self._device.commands.guard.lock:
            atomically(actions, token)

    def _rearrange(
        self, token: Token, count: int, pending: Sequence[Pending], stalled: list[Pending]
    ) -> None:
        """Replace the first `count` pending calls, and all stalled ones."""
        _old = self._all_calls()  # They must not be freed in the middle of the change.
        actions = self._replacing(token, count, pending)
        actions.append((self._stalled.__setitem__, slice(None), stalled))
        self._change([*actions, (setattr, self, "_stalls", self._stalls + 1)], token)

    def _stall(self) -> None:
        token, stalled, (older, newer) = self._token, self._stalled[:], self._split_pending()
        self._rearrange(token, len(older + newer), (), older + stalled + newer)

    def _split_pending(self) -> tuple[list[Pending], list[Pending]]:
        """The pending calls that come before the stalled ones, and those that come after them."""
        pending = self._pending[:]
        return [x for x in pending if x.was_stalled], [x for x in pending if not x.was_stalled]

    def _resume(self, token: Token, stalls: int, needed: Storage | None, is_written: bool) -> bool:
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
            # Other code's launches must not void this work, or a busy timer would starve it.
            latest, is_valid = self._token, stalls == self._stalls and not older
            self._rearrange(latest if is_valid else token, len(older), older + due, staying)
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


def _may_overflow(options: Options, call: Call, storages: Sequence[Storage]) -> bool:
    reach = max(math.prod(call.domain), sum(storage.nbytes for storage in storages))
    return options.index_dtype == int32 and reach > _MOST_NARROW_REACH


def recorder_of(device: Device) -> Recorder:
    """The device's recorder, which is made at its first use."""
    if type(device.deferred) is not Recorder:
        # If a thread or a signal handler came first, `setdefault` gives its recorder.
        recorder = every_deferred.setdefault(device, Recorder(device))
        device.memory.deferred = device.deferred = recorder
    return device.deferred  # type: ignore[return-value]
