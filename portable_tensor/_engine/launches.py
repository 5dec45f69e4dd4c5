"""From a tape's calls to launches that have their buffers, through the cache of turns."""

import operator
import sys
from collections import deque
from collections.abc import Sequence
from typing import Any, TypeAlias

from .._core.options import Options
from .._runtime.device import Device
from .._runtime.recording import Recording
from .._tensor.storage import Storage
from .binding import Bound, copying
from .calls import Outline
from .grouping import Limits
from .schedules import Schedules
from .turns import Turn

Ready: TypeAlias = tuple[Bound, Any, Any, Any]  # with buffers, offsets and scalars
# Each written storage's slot with the number of the buffer that it ends with; and the buffers.
Results: TypeAlias = tuple[Sequence[tuple[int, int]], Sequence[Any]]

_MOST_TURNS = 2**13

_buffer_of, references = operator.attrgetter("buffer"), sys.getrefcount
_UNHELD = [object()]
# Whether anything else holds an item of a list, from the count that `map(references, ...)` gives.
is_held = next(map(references, _UNHELD)).__lt__


class Launches:
    def __init__(self, device: Device) -> None:
        self._device = device
        # A tensor takes about 40 bytes of a kernel's arguments, and the loops 200.
        tensors = min(Limits().tensors, (device.max_argument_bytes - 200) // 40)
        self._schedules = Schedules(Limits(tensors=tensors))
        self._outlines: dict[tuple[Any, ...], Outline] = {}
        self._turns: deque[tuple[Outline, tuple[Any, ...]]] = deque()  # the oldest first

    def prepare(
        self,
        options: Options,
        has_store: bool,
        items: list[Any],
        storages: list[Storage],
        kept: Recording | None,
    ) -> tuple[list[Ready], Results | None]:
        """The launches from last to first, with their buffers. A failure changes nothing."""
        key, values = (options, has_store, *items[::2]), items[1::2]
        outline = self._outlines.get(key)
        if outline is None:
            outline = self._outlines[key] = Outline(key, storages)
        facts: tuple[Any, ...] = (*map(is_held, map(references, storages)),)
        if outline.shared:
            offsets = outline.shared(values)
            facts += (*map(offsets.index, offsets),)
        if outline.exact:
            facts += tuple(outline.exact(values))
        if outline.loads:
            facts += outline.relations(values)
        turn = outline.turns.get(facts) or self._new_turn(outline, facts, values, len(storages))
        if turn.direct:
            plan, outputs, own, offsets_of, scalars_of = turn.direct
            used = own(storages)
            buffers = [*map(_buffer_of, used)]
            for number in range(outputs):
                if buffers[number] is None:
                    buffers[number] = self._device.memory.allocate(used[number].nbytes)
            for number in range(outputs):
                used[number].buffer = buffers[number]
            return [(plan, buffers, offsets_of(values), scalars_of(values))], None
        values = turn.values_of(values)
        if not turn.is_settled:
            turn.choose(self._device, options, self._schedules, values)
        return self._prepare_several(options, turn, values, storages, kept)

    def _prepare_several(
        self,
        options: Options,
        turn: Turn,
        values: Sequence[Any],
        storages: list[Storage],
        kept: Recording | None,
    ) -> tuple[list[Ready], Results]:
        cut = turn.cut
        buffers = [*map(_buffer_of, storages), *cut.further]
        spare: list[Any] = []
        ready = []
        for step, plan in turn.steps:
            for number in step.written:
                if buffers[number] is None:
                    buffers[number] = self._buffer_for(storages[cut.slots[number]].nbytes, spare)
            offsets = step.offsets(values)
            if plan.shifts:
                offsets = tuple(map(operator.add, offsets, plan.shifts))
            ready.append((plan, step.buffers(buffers), offsets, step.scalars(values)))
            if step is not cut.steps[-1]:
                for number in step.spent:
                    storage = storages[cut.slots[number]]
                    is_free = not kept or kept.is_temporary(buffers[number])
                    if storage.nbytes and is_free and not storage.is_exported:
                        spare.append(buffers[number])
        for slot, number in cut.results if kept else ():
            storage = storages[slot]
            if kept and buffers[number] is not storage.buffer and kept.is_input(storage.buffer):
                # A replay may raise at any step, so its inputs must keep their buffers.
                plan = copying(self._device, options, storage.layout)
                ready.append((plan, (storage.buffer, buffers[number]), (0, 0), ()))
                buffers[number] = storage.buffer
        ready.reverse()
        return ready, (cut.results, buffers)

    def _buffer_for(self, nbytes: int, spare: list[Any]) -> Any:
        """One that an earlier kernel is done with, if it is not much too large; or a new one."""
        for place, buffer in enumerate(spare):
            if nbytes <= buffer.size <= 2 * nbytes:
                return spare.pop(place)
        return self._device.memory.allocate(nbytes)

    def _new_turn(
        self, outline: Outline, facts: tuple[Any, ...], values: Sequence[Any], storages: int
    ) -> Turn:
        self._turns.append((outline, facts))
        if len(self._turns) > _MOST_TURNS:
            oldest, its_facts = self._turns.popleft()
            oldest.turns.pop(its_facts, None)
            if not oldest.turns and oldest is not outline:
                self._outlines.pop(oldest.key, None)
        turn = outline.turns[facts] = Turn(outline, values, facts[:storages])
        return turn
