"""A device's tape: the operations that have been asked for, and not yet launched.

Each row is a tuple of three: what `rows.py` describes, an offset or a scalar, and a layout. Only
the first parts make the key of the cache, so a loop's turns share a cut whatever their slices.

Ctrl-C can arrive after any call. So the tape changes in runs of statements without one.
"""

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

from .._core.errors import KernelBuildError
from .._core.layout import Layout, Shape, overlap
from .._core.options import Options
from .._plans.common.operands import Position
from .._plans.reduce.geometry import OrderWouldChange
from .._runtime import recording
from .._runtime.deferred import Deferred, every_tape
from .._runtime.device import Device
from .._runtime.programs.launches import TooManyArguments
from .._tensor.storage import Storage
from .._tensor.view import View
from .binding import Bound, alone, bound, copying, position_layout
from .grouping import Limits
from .rows import POSITION, READ, SCALAR, VIEW, Operation
from .schedules import Schedules
from .views import mapping_of

# A tape ends between these lengths, where it can at the same operations as the one before it did.
# So a loop's turns give the same tapes.
_USUAL_ROWS, _MOST_ROWS = 128, 512
# Past these a kernel may be refused, or a forced int32 overflow. Such errors belong at the call.
_MOST_DEFERRED_AXES, _MOST_NARROW_REACH = 6, 2**30

_SCALAR_ROW, _POSITION_ROW = (SCALAR,), (POSITION,)
_buffer_of = operator.attrgetter("buffer")
_UNHELD = [object()]
# Takes the count of references to an item of a list.
_is_held = next(map(sys.getrefcount, _UNHELD)).__lt__


class Tape(Deferred):
    def __init__(self, device: Device) -> None:
        self._device, self._commands, self._guard = device, device._commands, device._commands.guard
        # A tensor takes about 40 bytes of a kernel's arguments, and the loops 200.
        tensors = min(Limits().tensors, (device._max_argument_bytes - 200) // 40)
        self._schedules = Schedules(Limits(tensors=tensors))
        self._options, self._is_narrow = Options(), False
        self._recording: recording.Recording | None = None  # that the rows are part of
        self._ending: list[Any] = []  # the last operations of the last tape that grew too long
        self._ready: list[tuple[Bound, Any, Any, Any]] = []  # launches; the next is the last
        self._results: list[tuple[Storage, Any]] = []  # the buffers that those launches fill
        self._is_flushing = False
        self._storages: list[Storage] = []
        self._clear()

    def _clear(self) -> None:
        self._needs_care = True
        for storage in self._storages:
            storage.tape = storage.row = None
        self._storages = []
        self._rows: list[tuple[Any, Any, Any]] = []
        self._reads: dict[tuple[Any, ...], int] = {}
        self._shapes: dict[Shape, int] = {}
        self._store: tuple[Shape, Shape] | None = None
        self._bytes_read = 0
        self._is_urgent = False  # the next row is launched at once
        self._needs_care = not self._options.fuse

    def record(
        self,
        options: Options,
        operation: Operation,
        operands: Sequence[Any],
        out: View,
        domain: Shape | None = None,
    ) -> None:
        """Ask for `out = operation(*operands)`. A reduction's operands broadcast to `domain`.

        `out` is not empty. Operands are aligned views, positions and NumPy scalars. One that
        overlaps `out` is the same view, in an element-wise operation.
        """
        with self._guard.lock:
            if self._needs_care or options is not self._options:
                self._take_care(options)
            target, layout = out._storage, out._layout
            is_whole = layout == target.layout and not out._offset
            if not is_whole and target.tape is None and self._run_alone(operation, operands, out):
                return
            rows, shapes, shape = self._rows, self._shapes, layout.shape
            numbers: tuple[int, ...] = ()
            for x in operands:
                if isinstance(x, View):
                    storage = x._storage
                    if storage.row is not None and x._layout == storage.layout and not x._offset:
                        numbers += (storage.row,)
                    else:
                        numbers += (self._read(x),)
                elif type(x) is Position:
                    numbers += (len(rows),)
                    rows.append((_POSITION_ROW, 0, position_layout(x, domain or shape)))
                else:
                    numbers += (len(rows),)
                    rows.append((_SCALAR_ROW, x, None))
            if target.tape is None:
                self._enlist(target)
            target.has_positions = False
            own = spanned = shapes.setdefault(shape, len(shapes))
            is_column_major = len(shape) > 1 and layout.strides[0] < layout.strides[-1]
            if domain is not None:
                shape, spanned = domain, shapes.setdefault(domain, len(shapes))
            row = operation, target.slot, own, spanned, is_column_major, numbers
            is_urgent = self._is_urgent or len(shape) > _MOST_DEFERRED_AXES
            if self._is_narrow and max(math.prod(shape), self._bytes_read) > _MOST_NARROW_REACH:
                is_urgent = True
            number = len(rows)
            if is_whole and not is_urgent:
                rows += ((row, 0, layout),)
                target.row = number
                if number >= _USUAL_ROWS:
                    self._needs_care = True
                return
            # It is launched at the next call, by when the statement's temporaries have gone.
            self._store = self._safe_loads(out)
            rows += ((row, out._offset, layout),)
            self._needs_care = True
            if is_urgent:
                self._flush_or_forget()

    def _run_alone(self, operation: Operation, operands: Sequence[Any], out: View) -> bool:
        """Launch an element-wise write to a view at once, if there is nothing to fuse it with."""
        target = out._storage
        if operation.recipe or operation.tables or target.buffer is None:
            return False
        buffers, offsets, scalars = [target.buffer], [out._offset], []
        sources: tuple[Any, ...] = ()
        for x in operands:
            if isinstance(x, View):
                if x._storage.row is not None:
                    return False
                buffers.append(x._storage.buffer)
                offsets.append(x._offset)
                sources += (x._layout,)
            elif type(x) is Position:
                sources += (x,)
            else:
                scalars.append(x)
                sources += (None,)
        target.has_positions = False
        alone(self._device, self._options, operation, out._layout, sources)(
            buffers, offsets, scalars
        )
        return True

    def _enlist(self, storage: Storage) -> None:
        slot = len(self._storages)
        self._storages += (storage,)
        storage.slot, storage.tape = slot, self
        if storage.buffer is not None:
            self._bytes_read += storage.nbytes
            if self._bytes_read > self._device._memory.spare_bytes:
                self._needs_care = True
            if storage.is_exported:
                self._is_urgent = True

    def _read(self, x: View) -> int:
        """The row of a view that is not simply an earlier result."""
        storage, offset, layout = x._storage, x._offset, x._layout
        if storage.tape is None:
            self._enlist(storage)
        rows, base = self._rows, storage.row
        key = storage.slot, base, offset, layout
        number = self._reads.get(key)
        if number is not None:
            return number
        row: tuple[Any, ...]
        if base is None:
            row = READ, storage.slot, not offset and layout == storage.layout
        else:
            mapping = mapping_of(rows[base][2], layout, offset)
            shape_number = self._shapes.setdefault(layout.shape, len(self._shapes))
            repeats = layout.size > rows[base][2].size
            row = VIEW, base, shape_number, mapping is not None, offset != 0, repeats
        number = len(rows)
        rows += ((row, offset, layout),)
        self._reads[key] = number
        return number

    def _safe_loads(self, out: View) -> tuple[Shape, Shape]:
        """The fields of `rows.Store`."""
        storage, start, written = out._storage, out._offset, out._layout
        slot, version = storage.slot, storage.row
        same: Shape = ()
        apart: Shape = ()
        loads = self._reads
        if version is not None:
            loads = loads | {(slot, version, 0, self._rows[version][2]): version}
        for (own, base, offset, layout), number in loads.items():
            if own != slot or base != version:
                continue
            if offset == start and _has_same_bytes(layout, written):
                same += (number,)
            elif not overlap(layout, offset, written, start):
                apart += (number,)
        return same, apart

    def _take_care(self, options: Options) -> None:
        """Before a row is added, flush if the tape must end here."""
        if self._is_flushing:
            raise RuntimeError("a finaliser cannot compute with tensors during their launch")
        has_ended = self._store or self._is_urgent or not self._rows
        own = recording.current.get()
        if has_ended or options != self._options or own is not self._recording or self._is_long():
            self._flush()
        else:
            self.release_memory(False)
        self._needs_care = False
        self._is_urgent, self._options, self._recording = not options.fuse, options, own
        self._is_narrow = options.index_dtype is not None and options.index_dtype.itemsize < 8

    def _is_long(self) -> bool:
        rows = self._rows
        if len(rows) < _USUAL_ROWS:
            return False
        ending = [row[0] for row, _, _ in rows[-16:] if type(row[0]) is Operation][-3:]
        if len(rows) >= _MOST_ROWS or not self._ending:
            self._ending = ending
        return ending == self._ending

    def release_memory(self, is_urgent: bool) -> None:
        memory = self._device._memory
        if self._bytes_read <= (0 if is_urgent else memory.spare_bytes):
            return
        with self._guard.lock:
            storages = self._storages
            is_held = list(map(_is_held, map(sys.getrefcount, storages)))
            sizes = [x.nbytes for x, held in zip(storages, is_held) if x.buffer and not held]
            # An expression's two operands may both be temporaries, and should not split it.
            allowed = min(memory.spare_bytes + 2 * max(sizes, default=0), memory.most_pinned)
            if sum(sizes) > (0 if is_urgent else allowed):
                self.flush()

    def _flush_or_forget(self) -> None:
        """An operation that raises must not take effect later."""
        try:
            self.flush()
        except BaseException:
            if self._store and not self._ready:
                del self._rows[-1]
                self._store = None
            raise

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
            while self._rows:
                self._prepare()
            for storage, buffer in self._results:
                storage.buffer = buffer
            self._results, ready = [], self._ready
            while ready:
                plan, buffers, offsets, scalars = ready[-1]
                done = commands.launches + plan.launches
                try:
                    plan.run(buffers, offsets, scalars)
                    done = commands.launches
                finally:
                    if commands.launches == done:
                        del ready[-1]
            self._clear()
        finally:
            self._is_flushing = False

    def _prepare(self) -> None:
        """Plan every launch and find its buffers. If that fails, the tape is as it was."""
        device, storages, schedules = self._device, self._storages, self._schedules
        structure, values, layouts = zip(*self._rows)
        key = structure, tuple(map(_is_held, map(sys.getrefcount, storages))), self._store
        cut = schedules.settled.get(key) or schedules.choose(key, layouts)
        buffers = [*map(_buffer_of, storages), *cut.further]
        spare: dict[int, list[Any]] = {}
        ready, kept = [], self._recording
        for step in cut.steps:
            try:
                plan = bound(
                    device, self._options, step, step.layouts(layouts), step.view_offsets(values)
                )
            except (OrderWouldChange, TooManyArguments, KernelBuildError) as error:
                schedules.retreat(key, cut, step, error)
                return
            for number in step.written:
                if buffers[number] is None:
                    nbytes = storages[cut.slots[number]].nbytes
                    unused = spare.get(nbytes)
                    buffers[number] = unused.pop() if unused else device._memory.allocate(nbytes)
            offsets = step.offsets(values)
            if plan.shifts:
                offsets = tuple(map(operator.add, offsets, plan.shifts))
            ready.append((plan, step.buffers(buffers), offsets, step.scalars(values)))
            if step is not cut.steps[-1]:
                for number in step.spent:
                    storage = storages[cut.slots[number]]
                    if not (storage.is_exported or (kept and kept.is_input(buffers[number]))):
                        spare.setdefault(storage.nbytes, []).append(buffers[number])
        results = []
        for slot, number in cut.results:
            storage, buffer = storages[slot], buffers[number]
            if kept and buffer is not storage.buffer and kept.is_input(storage.buffer):
                # A replay may raise at any step, so its inputs must keep their buffers.
                plan = copying(device, self._options, storage.layout)
                ready.append((plan, (storage.buffer, buffer), (0, 0), ()))
            else:
                results.append((storage, buffer))
        ready.reverse()
        self._results, self._ready, self._rows, self._needs_care = results, ready, [], True


def _has_same_bytes(first: Layout, second: Layout) -> bool:
    return first[:2] == second[:2] and first.dtype.itemsize == second.dtype.itemsize


def tape_of(device: Device) -> Tape:
    if type(tape := device._deferred) is Tape:
        return tape
    with device._commands.guard.lock:
        if not isinstance(device._deferred, Tape):
            device._deferred = device._memory.deferred = Tape(device)
            every_tape.append(device._deferred)
        return device._deferred
