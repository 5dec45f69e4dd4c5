"""A call that has been recorded but not launched, and questions about lists of such calls.

Everything here is a pure function of a list, in the order in which the program made the calls.
"""

import operator
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from .._core.layout import overlap
from .._core.options import Options
from .._runtime import recording
from .._runtime.recording import Recording
from .._tensor.storage import Storage
from .operations import Call

_MOST_STORES = 16


class Pending(NamedTuple):
    """A call with its arguments. It holds storages and no tensors, so tensors can be dropped."""

    call: Call
    options: Options
    recording: Recording | None  # If `pt.jit` is recording, the launches will be part of this.
    storages: list[Storage]  # Each tensor operand has one, and the output has the last.
    offsets: list[int]  # These go with the storages.
    scalars: list[Any]
    is_store: bool  # It writes only a part of its storage, or writes it under another layout.
    was_stalled: bool = False  # It has been resumed, and so comes before the calls that still are.

    @property
    def target(self) -> Storage:
        return self.storages[-1]


_storages_of, _last = operator.attrgetter("storages"), operator.itemgetter(-1)
is_store, _options_of = operator.attrgetter("is_store"), operator.attrgetter("options")


def uses(pending: Iterable[Pending], storage: Storage) -> bool:
    """Whether any of the calls reads or writes the storage."""
    return storage in chain.from_iterable(map(_storages_of, pending))


def writes(pending: Iterable[Pending], storage: Storage) -> bool:
    """Whether any of the calls writes the storage."""
    return storage in map(_last, map(_storages_of, pending))


# This is the count of references to a dictionary's key that nothing else refers to.
BASE_REFERENCES = next(map(sys.getrefcount, {object(): None}))


def dropped_storages(pending: Sequence[Pending]) -> set[Storage]:
    """Those that only these calls refer to. No tensor can ever read them again."""
    counts = Counter(chain.from_iterable(map(_storages_of, pending)))
    references = list(map(sys.getrefcount, counts))
    return {
        x for (x, own), all_ in zip(counts.items(), references) if all_ == own + BASE_REFERENCES
    }


def stores_end(pending: Sequence[Pending]) -> int:
    """How many of the calls there are up to the last store."""
    flags = [*map(is_store, reversed(pending)), True]
    return len(pending) - flags.index(True)


def are_alike(pending: Sequence[Pending]) -> bool:
    """Whether the calls have the same options, and none can belong to a recording."""
    options = [*map(_options_of, pending)]
    return not recording.active and options.count(options[0]) == len(options)


def graph_length(pending: Sequence[Pending]) -> tuple[int, bool]:
    """How many of the first calls are scheduled together, and whether more calls could join them.

    A graph ends where the options change, and at a store, so each statement of a loop over slices
    is a graph of its own. But stores such as those to `f[:, 0]` and `f[:, 1]` stay together.
    """
    options, owner = pending[0].options, pending[0].recording
    stores: list[Pending] = []
    end = 0
    for count, each in enumerate(pending):
        is_alike = each.options is options or each.options == options
        if not is_alike or each.recording is not owner:
            return end or count, False
        if stores and not _may_follow(stores, each):
            return end, False
        if each.is_store:
            stores.append(each)
            end = count + 1
            if not each.call.is_interleaved or len(stores) == _MOST_STORES:
                return end, False
    return end or len(pending), True


def _may_follow(stores: Sequence[Pending], later: Pending) -> bool:
    """Whether a call keeps clear of earlier stores, and if it is a store, lies as they do."""
    target, written = stores[0].target, stores[0].call.out
    is_neighbour = later.target is target and later.call.out[:3] == written[:3]
    if (later.is_store or later.target is target) and not is_neighbour:
        return False
    layouts = [*later.call.tensors, later.call.out]
    return not any(
        overlap(layout, offset, store.call.out, store.offsets[-1])
        for storage, offset, layout in zip(later.storages, later.offsets, layouts)
        if storage is target
        for store in stores
    )
