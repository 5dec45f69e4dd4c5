"""A device's tape: the calls that have been made, and not yet launched. `calls.py` has its format.

Ctrl-C can arrive after any call. So the tape changes in runs of statements without one.
"""

import math
from collections.abc import Sequence
from typing import Any

from .._core.layout import Layout
from .._core.options import Options
from .._runtime import recording
from .._runtime.deferred import Deferred, every_tape
from .._runtime.device import Device
from .._tensor.storage import Storage
from .._tensor.view import Access, Kind, View
from .binding import alone
from .calls import Call
from .launches import Launches, Ready, Results, is_held, references

# A tape ends between these lengths, where it can at the same operations as the one before it did.
# So a loop's turns give the same tapes. A call takes about eight items.
_USUAL_ITEMS, _MOST_ITEMS = 512, 2048
# Past this a forced int32 may overflow, and that error belongs at the call.
_MOST_NARROW_REACH = 2**30

_blank = object.__new__


class Tape(Deferred):
    def __init__(self, device: Device) -> None:
        self._device, self._commands, self._guard = device, device.commands, device.commands.guard
        self._launches = Launches(device)
        self._options = Options()
        self._is_wary = False  # under these options, some calls are launched at once
        self._recording: recording.Recording | None = None  # that the calls are part of
        self._ending: list[Any] = []  # the last operations of the last tape that grew too long

        self._items: list[Any] = []
        self._storages: list[Storage] = []
        self._bytes_read = 0
        self._has_store = False  # the last call writes only a view of its storage
        self._is_urgent = False  # the call that is being recorded is launched at once
        self._needs_care = False  # before the next call

        self._ready: list[Ready] = []  # launches; the next is the last
        self._results: Results | None = None  # the buffers that those launches fill
        self._is_flushing = False

    def compute(
        self,
        options: Options,
        call: Call,
        operands: Sequence[Any],
        kind: type[Kind],
        access: Access,
    ) -> Kind:
        """`write` to a new tensor. Every operator comes through here, so nothing is called."""
        device, nbytes = self._device, call.nbytes
        if nbytes > device.memory.most_bytes:
            raise device.memory.refusal(nbytes)
        out, target = _blank(kind), _blank(Storage)
        out._device, out.offset, out.access, out.storage = device, 0, access, target
        out.layout = target.layout = call.out
        target.buffer = target.tape = target.written_at = target.owner = target.stamp = None
        target.nbytes = nbytes
        target.is_exported = False
        with self._guard.lock:
            if self._needs_care or options is not self._options:
                self._take_care(options)
            if self._is_wary and not options.fuse and call.is_plain:
                target.buffer = device.memory.allocate(nbytes)
                if self._run_alone(call, operands, out):
                    return out
            items = self._items
            for x in operands:
                if type(x) is kind or isinstance(x, View):
                    storage = x.storage
                    if storage.tape is None:
                        self._enlist(storage)
                    items += (storage.slot, x.offset)
                else:
                    items += (None, x)
            if self._is_urgent or call.is_urgent or self._is_wary:
                self._end_call(call, out, True)
                return out
            slot, at = len(self._storages), len(items)
            self._storages += (target,)
            items += (slot, 0, call, None)
            target.slot, target.tape, target.written_at = slot, self, at
            if at >= _USUAL_ITEMS:
                self._needs_care = True
        return out

    def write(self, options: Options, call: Call, operands: Sequence[Any], out: View) -> None:
        """Ask for `out = call(*operands)`. Operands are aligned views, positions and NumPy scalars.

        One that overlaps `out` is the same view, in an element-wise operation.
        """
        with self._guard.lock:
            if self._needs_care or options is not self._options:
                self._take_care(options)
            target = out.storage
            is_whole = call.out == target.layout
            may_wait = is_whole and options.fuse
            if not may_wait and target.tape is None and self._run_alone(call, operands, out):
                return
            items = self._items
            for x in operands:
                if isinstance(x, View):
                    storage = x.storage
                    if storage.tape is None:
                        self._enlist(storage)
                    items += (storage.slot, x.offset)
                else:
                    items += (None, x)
            self._end_call(call, out, is_whole)

    def _end_call(self, call: Call, out: View, is_whole: bool) -> None:
        target, items = out.storage, self._items
        if target.tape is None:
            self._enlist(target)
        is_urgent = self._is_urgent or call.is_urgent
        if self._is_wary:
            reach = max(math.prod(call.domain), self._bytes_read)
            is_urgent |= not self._options.fuse or reach > _MOST_NARROW_REACH
        at, earlier = len(items), target.written_at
        items += (target.slot, out.offset, call, None)
        target.written_at, target.stamp = at, None
        # A store is launched at the next call, by when its statement's temporaries have gone.
        self._has_store = is_urgent or not is_whole
        if self._has_store or at >= _USUAL_ITEMS:
            self._needs_care = True
        if is_urgent:
            try:
                self._flush()
            except BaseException:  # an operation that raises must not take effect later
                if self._items:
                    del items[at:]
                    self._has_store, target.written_at = False, earlier
                raise

    def _run_alone(self, call: Call, operands: Sequence[Any], out: View) -> bool:
        """Launch an element-wise write at once, if there is nothing to fuse it with."""
        target = out.storage
        if not call.is_plain or target.buffer is None:
            return False
        buffers, offsets, scalars = [target.buffer], [out.offset], []
        for x, source in zip(operands, call.sources):
            if source is None:
                scalars.append(x)
            elif type(source) is Layout:
                if x.storage.written_at is None:
                    buffers.append(x.storage.buffer)
                    offsets.append(x.offset)
                elif call.operation.name == "copy" and (origin := self._origin_of(x)):
                    buffers.append(origin[0])
                    offsets.append(origin[1])
                else:
                    return False
        target.stamp = None
        device, options, run = call.alone
        if device is not self._device or options is not self._options:
            run = alone(self._device, self._options, call.operation, call.out, call.sources)
            call.alone = self._device, self._options, run
        run(buffers, offsets, scalars)
        return True

    def _enlist(self, storage: Storage) -> None:
        slot = len(self._storages)
        self._storages += (storage,)
        self._items += (storage.layout or (), None)
        storage.slot, storage.tape = slot, self
        if storage.buffer is not None:
            self._bytes_read += storage.nbytes
            if self._bytes_read > self._device.memory.spare_bytes:
                self._needs_care = True
            if storage.is_exported:
                self._is_urgent = self._needs_care = True

    def _take_care(self, options: Options) -> None:
        """Before a call is added, flush if the tape must end here."""
        if self._is_flushing:
            raise RuntimeError("a finaliser cannot compute with tensors during their launch")
        if self._has_store or self._is_urgent or not self._items or self._is_long():
            self._flush()
        else:
            self.release_memory(False)
        if options is not self._options:
            own = recording.current.get()
            if options != self._options or own is not self._recording:
                self._flush()
            is_narrow = options.index_dtype is not None and options.index_dtype.itemsize < 8
            self._options, self._recording = options, own
            self._is_wary = is_narrow or not options.fuse
        self._needs_care = False

    def _is_long(self) -> bool:
        items = self._items
        if len(items) < _USUAL_ITEMS:
            return False
        ending = [each.operation for each in items[-32::2] if type(each) is Call][-3:]
        if len(items) >= _MOST_ITEMS or not self._ending:
            self._ending = ending
        return ending == self._ending

    def _origin_of(self, element: Any) -> tuple[Any, int] | None:
        """The buffer and offset from which a pending `x[i]` can still be read."""
        items, at = self._items, element.storage.written_at
        if at is None or not items or element.access != "element":
            return None
        call, slot = items[at + 2], items[at - 2]
        is_copy = call.operation.name == "copy" and element.layout == call.out
        if not is_copy or type(slot) is not int:
            return None
        source = self._storages[slot]
        return (source.buffer, items[at - 1]) if source.written_at is None else None

    def download_element(self, element: Any, target: Any) -> bool:
        with self._guard.lock:
            if origin := self._origin_of(element):
                self._commands.read(*origin, target)
            return origin is not None

    def release_memory(self, is_urgent: bool) -> None:
        memory = self._device.memory
        if self._bytes_read <= (0 if is_urgent else memory.spare_bytes):
            return
        with self._guard.lock:
            storages = self._storages
            are_held = list(map(is_held, map(references, storages)))
            sizes = [x.nbytes for x, held in zip(storages, are_held) if x.buffer and not held]
            # An expression's two operands may both be temporaries, and should not split it.
            allowed = min(memory.spare_bytes + 2 * max(sizes, default=0), memory.most_pinned)
            if sum(sizes) > (0 if is_urgent else allowed):
                self.flush()

    def flush(self) -> None:
        if self._storages:
            with self._guard.lock:
                if not self._is_flushing:
                    self._flush()

    def _flush(self) -> None:
        """After a failure, this goes on from the first launch that was not made."""
        if recording.active and recording.current.get() is not self._recording:
            recording.as_recorded_by(self._recording, self._flush)
            return
        commands = self._commands
        try:
            self._is_flushing = True
            if self._items:
                self._ready, self._results = self._launches.prepare(
                    self._options, self._has_store, self._items, self._storages, self._recording
                )
                self._items, self._needs_care = [], True
            if self._results:
                results, buffers = self._results
                for slot, number in results:
                    self._storages[slot].buffer = buffers[number]
                self._results = None
            ready = self._ready
            while ready:
                plan, buffers, offsets, scalars = ready[-1]
                done = commands.launches + plan.launches
                try:
                    plan.run(buffers, offsets, scalars)
                    done = commands.launches
                finally:
                    if commands.launches == done:
                        del ready[-1]
            for storage in self._storages:
                storage.tape = storage.written_at = None
            self._storages, self._bytes_read = [], 0
            self._has_store = self._is_urgent = self._needs_care = False
        finally:
            self._is_flushing = False


def tape_of(device: Device) -> Tape:
    if type(tape := device.deferred) is Tape:
        return tape
    with device.commands.guard.lock:
        if not isinstance(device.deferred, Tape):
            device.deferred = device.memory.deferred = Tape(device)
            every_tape.append(device.deferred)
        return device.deferred
