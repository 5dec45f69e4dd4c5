"""From a tape's rows to kernels and their buffers: a pure function, which needs no device.

Buffers are numbered. Each storage's own comes first, at the storage's slot, and then the new ones.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .grouping import Limits, grouped
from .lowering import TENSOR, Argument, Kernel, lowered
from .rows import Computed, Read, Reread, Row, Store


class Task(NamedTuple):
    kernel: Kernel
    buffers: tuple[int, ...]  # of its outputs, and then of its other tensors
    spent: tuple[int, ...]  # the buffers that nothing needs afterwards


class Schedule(NamedTuple):
    tasks: tuple[Task, ...]
    slots: tuple[int, ...]  # for each buffer, the storage whose size it has
    results: tuple[tuple[int, int], ...]  # each written storage, and the buffer that it ends with


class _Buffers:
    """Gives each stored result a buffer: its storage's, once the older values are done with."""

    def __init__(self, rows: Sequence[Row], kernels: Sequence[Kernel], storages: int) -> None:
        self.rows, self.kernels = rows, kernels
        self.slots = list(range(storages))
        # Contents are the rows that are stored, and ~slot for what a storage held beforehand.
        self.buffer_of = {~slot: slot for slot in self.slots}
        self.latest = {slot: ~slot for slot in self.slots}
        self.last_use: dict[int, float] = {
            self.contents(x.row): at for at, kernel in enumerate(kernels) for x in kernel.tensors
        }

    def contents(self, number: int) -> int:
        row = self.rows[number]
        return (
            ~row.slot if isinstance(row, Read) else row.base if isinstance(row, Reread) else number
        )

    def loads(self, kernel: Kernel, contents: int) -> list[tuple[Argument, bool]]:
        """Each load of `contents`, and whether it goes in step with the kernel's outputs."""
        # A product may take several launches. If Ctrl-C comes between them, it is run again.
        is_tiled = any(each.is_tiled for each in kernel.operations)
        in_body = 0 if is_tiled else len(kernel.body.tensors)
        return [
            (x, place < in_body and x.role == TENSOR and not x.views)
            for place, x in enumerate(kernel.tensors)
            if self.contents(x.row) == contents
        ]

    def is_whole(self, number: int) -> bool:
        row = self.rows[number]
        return row.is_whole if isinstance(row, Read) else isinstance(row, Computed)

    def assign(self, at: int, output: int, slot: int) -> None:
        older, kernel = self.latest[slot], self.kernels[at]
        loads = self.loads(kernel, older)
        is_free = self.last_use.get(older, -1) <= at and older not in kernel.outputs
        if is_free and all(in_step and self.is_whole(x.row) for x, in_step in loads):
            self.buffer_of[output] = self.buffer_of[older]
        else:
            self.buffer_of[output] = len(self.slots)
            self.slots.append(slot)
        self.latest[slot] = output


def schedule(
    rows: Sequence[Row],
    is_held: Sequence[bool],
    store: Store | None,
    limits: Limits,
    isolates_store: bool = False,
) -> Schedule:
    """`is_held` says for each storage whether any tensor still views it."""
    writes = [
        (n, x.slot) for n, x in enumerate(rows) if isinstance(x, Computed) and is_held[x.slot]
    ]
    stores = dict([writes.pop()] if store and writes and writes[-1][0] == len(rows) - 1 else [])
    finals = {slot: number for number, slot in writes}
    groups = grouped(rows, {*finals.values(), *stores}, limits, bool(stores), isolates_store)
    stored = {output for group in groups for output in group.outputs}
    kernels = [lowered(rows, group, stored) for group in groups]

    buffers = _Buffers(rows, kernels, len(is_held))
    lasting = {slot: finals.get(slot, ~slot) for slot, held in enumerate(is_held) if held}
    buffers.last_use |= dict.fromkeys(lasting.values(), math.inf)
    for at, kernel in enumerate(kernels):
        for output in kernel.outputs:
            if output not in stores:
                buffers.assign(at, output, rows[output][1])  # type: ignore[misc]
    for number, slot in stores.items():
        assert store is not None
        buffers.buffer_of[number] = buffers.buffer_of[lasting[slot]]
        loads = buffers.loads(kernels[-1], lasting[slot])
        if not all(x.row in store.apart or (fits and x.row in store.same) for x, fits in loads):
            assert not isolates_store, "an operation's own operands never overlap its output"
            return schedule(rows, is_held, store, limits, isolates_store=True)

    used = [
        [buffers.buffer_of[n] for n in (*x.outputs, *(buffers.contents(y.row) for y in x.tensors))]
        for x in kernels
    ]
    last = {buffer: at for at, own in enumerate(used) for buffer in own}
    last |= {buffers.buffer_of[contents]: -1 for contents in lasting.values()}
    tasks = (
        Task(kernel, tuple(own), tuple(each for each in set(own) if last[each] == at))
        for at, (kernel, own) in enumerate(zip(kernels, used))
    )
    written = {*finals, *stores.values()}
    results = tuple((slot, buffers.buffer_of[lasting[slot]]) for slot in written)
    return Schedule(tuple(tasks), tuple(buffers.slots), results)
