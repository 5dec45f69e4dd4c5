"""Chooses which of the calls that once failed must be launched now.

When a graph cannot be launched, as for lack of memory, all pending calls are set aside as stalled.
They stay valid, and each is tried again only when something needs its result. So a failure never
spreads to work that does not depend on it.
"""

from collections.abc import Collection, Sequence

from .._core.dtypes import uint8
from .._core.expression import identity
from .._core.layout import Layout
from .._tensor.storage import Storage
from .operations import call_of, operation_of
from .pending import Pending

_COPY = operation_of("copy", identity([uint8]))


def contributing(stalled: Sequence[Pending], needed: Collection[Storage]) -> list[bool]:
    """For each call, whether the final values of the storages `needed` depend on it."""
    needed, marks = set(needed), []
    for each in reversed(stalled):
        marks.append(each.target in needed)
        if marks[-1]:
            needed.update(each.storages)
    return marks[::-1]


def resumed(
    stalled: Sequence[Pending], read: Collection[Storage], written: Collection[Storage]
) -> tuple[list[Pending], list[Pending]]:
    """The calls to launch before later work reads and writes these storages; and the others.

    If a call that stays behind reads what is about to be overwritten, it is given a copy.
    """
    is_due = contributing(stalled, {*read, *written})
    last_writes = {x.target: at for at, x in enumerate(stalled) if is_due[at]}
    last_writes |= dict.fromkeys(written, len(stalled))
    due: list[Pending] = []
    staying: list[Pending] = []
    copies: dict[Storage, Storage] = {}
    for at, each in enumerate(stalled):
        if is_due[at]:
            due.append(each._replace(was_stalled=True))
            copies.pop(each.target, None)
            continue
        storages = list(each.storages)
        for number, storage in enumerate(storages):
            if last_writes.get(storage, at) > at:
                if storage not in copies:
                    due.append(_copying(storage, each))
                    copies[storage] = due[-1].target
                storages[number] = copies[storage]
        staying.append(each._replace(storages=storages))
    return due, staying


def _copying(storage: Storage, reader: Pending) -> Pending:
    """A call that copies the bytes of a storage to a new one."""
    every_byte = Layout((storage.nbytes,), (1,), uint8)
    call = call_of(_COPY, (every_byte,), every_byte)
    copy = Storage(None, storage.layout, storage.nbytes)
    return Pending(call, reader.options, reader.recording, [storage, copy], [0, 0], [], True, True)
