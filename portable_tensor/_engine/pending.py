"""A call that has been recorded but not launched, and questions about lists of such calls.

Everything here is a pure function of a list, in the order in which the program made the calls.
"""

import operator
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, repeat
from typing import Any, NamedTuple

from .._core.options import Options
from .._runtime import recording
from .._runtime.recording import Recording
from .._tensor.storage import Storage
from .operations import Call
from .views import Relation, relation_of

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
_is_store, _options_of = operator.attrgetter("is_store"), operator.attrgetter("options")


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


def are_alike(pending: Sequence[Pending]) -> bool:
    """Whether the calls have the same options, and none can belong to a recording."""
    options = [*map(_options_of, pending)]
    return not recording.active and options.count(options[0]) == len(options)


def alike_length(pending: Sequence[Pending]) -> int:
    """How many of the first calls have the same options and recording. No graph goes past them."""
    options, owner = pending[0].options, pending[0].recording
    others = (n for n, x in enumerate(pending) if x.options != options or x.recording is not owner)
    return next(others, len(pending))


def finished_graphs(pending: Sequence[Pending]) -> Iterator[int]:
    """Where each graph ends that no later call could join. The calls after those are one graph.

    A graph ends at a store, so each statement of a loop over slices is a graph of its own. But
    stores such as those to `f[:, 0]` and `f[:, 1]` stay together.
    """
    run: list[Pending] = []  # These are interleaved stores, which further ones may still join.
    start = 0
    for end in compress(count(1), map(_is_store, pending)):
        store = pending[end - 1]
        if run and not _may_join(run, pending[start:end]):
            yield start
            run = []
        run.append(store)
        if not store.call.is_interleaved or len(run) == _MOST_STORES:
            yield end
            run = []
        start = end
    if run and not _may_join(run, pending[start:]):
        yield start


def _may_join(stores: Sequence[Pending], statement: Sequence[Pending]) -> bool:
    """Whether calls keep clear of earlier stores, and any store among them lies as those do."""
    target, written = stores[0].target, stores[0].call.out
    if statement and statement[-1].is_store and statement[-1].target is not target:
        return False  # Only the last call can be a store.
    starts = [store.offsets[-1] for store in stores]
    is_touching = map(operator.contains, map(_storages_of, statement), repeat(target))
    for call, _, _, storages, offsets, _, is_store, _ in compress(statement, is_touching):
        if storages[-1] is target and not (is_store and call.out[:3] == written[:3]):
            return False
        for storage, offset, layout in zip(storages, offsets, (*call.tensors, call.out)):
            for start in starts if storage is target else ():
                if relation_of(layout, written, offset - start) != Relation.APART:
                    return False
    return True
