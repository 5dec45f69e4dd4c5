"""Turns the calls that are launched together into a graph.

A `CallPattern` is those calls with their storages numbered, and without offsets or scalars. The
graph depends on only a few facts about the offsets, so a loop that moves through a tensor keeps its
graph. The graph is built from those facts alone, and so is right wherever they are the same.

The tensor operands and outputs of all the calls are counted in one row, call by call, and so are
their scalars. An executable takes its offsets and scalars in those two orders.
"""

import enum
import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .._core.layout import Layout, Shape, memoize, overlap
from .._core.options import Options
from .._core.pickers import picker
from .._plans.common.operands import Iota
from .nodes import MOST_PARTS, Compute, Given, Graph, Load, Node, Overlap, Slice
from .operations import Call
from .pending import BASE_REFERENCES
from .views import iota_layout, mapping_of

# Smaller tensors stay in the cache anyway, and loops over slices should not get more graphs.
_LEAST_WEIGHED = 2**12


class _Relation(enum.IntEnum):
    APART, SAME, CLASHING = range(3)


@memoize
def _relation(read: Layout, written: Layout, shift: int) -> _Relation:
    if not shift and read[:2] == written[:2] and read.dtype.itemsize == written.dtype.itemsize:
        return _Relation.SAME
    return _Relation.CLASHING if overlap(written, 0, read, shift) else _Relation.APART


class Facts(NamedTuple):
    """What a graph needs to know of the offsets."""

    twins: tuple[int, ...] = ()  # Reads that could be the same have equal numbers if they are.
    slice_offsets: tuple[int, ...] = ()  # These are of the views of the graph's own results.
    relations: tuple[_Relation, ...] = ()  # Each is between a read and a store of one storage.


_NO_FACTS = Facts()


class Details(NamedTuple):
    """What a node leaves out, and a launch needs."""

    layout: Layout | None  # A scalar has none.
    argument: int  # This is its number among the tensors, or among the scalars.
    storage: int = 0
    offset: int = 0  # Only a slice has one here.


class _Access(NamedTuple):
    """One tensor operand or output of a call."""

    storage: int
    layout: Layout
    is_whole: bool
    version: int | None  # This is the last call before it to write the whole storage, if any.


class _Hazard(NamedTuple):
    """A read and a store. Their bytes can meet only if the shift between them is within bounds."""

    read: int
    store: int
    least_shift: int
    most_shift: int


def numbered(firsts: Sequence[int]) -> list[int]:
    """For each tensor, the number of its storage. They are counted in the order of first use."""
    numbers = {first: number for number, first in enumerate(dict.fromkeys(firsts))}
    return [numbers[first] for first in firsts]


def own_references(storages: Sequence[int]) -> list[int]:
    """For each storage, the references that the calls hold. It is live if it has more."""
    return [BASE_REFERENCES + count for count in Counter(storages).values()]


class CallPattern:
    """`firsts` has, for each tensor, the number of the first tensor with the same storage.

    `covers` has each storage's own layout, in the order of their first uses.
    """

    def __init__(
        self,
        options: Options,
        calls: tuple[Call, ...],
        firsts: tuple[int, ...],
        covers: tuple[Layout | None, ...],
    ) -> None:
        self.options, self._calls = options, calls
        self.storages = numbered(firsts)  # Each tensor has the number of its storage.
        self.own_references = own_references(self.storages)
        self.scalars = sum(call.sources.count(None) for call in calls)

        self._accesses: list[_Access] = []
        reads: dict[_Access, list[int]] = {}
        stores: list[int] = []
        versions: dict[int, int] = {}
        for number, call in enumerate(calls):
            for place, layout in enumerate((*call.tensors, call.out)):
                at = len(self._accesses)
                storage = self.storages[at]
                access = _Access(storage, layout, layout == covers[storage], versions.get(storage))
                self._accesses.append(access)
                if place < len(call.tensors):
                    reads.setdefault(access, []).append(at)
                elif access.is_whole:
                    versions[storage] = number
                else:
                    stores.append(at)

        # For each storage, whether the values that it had before the calls are never needed.
        needing_old = {x.storage for x in reads if x.version is None}
        needing_old |= {
            x.storage for x in map(self._accesses.__getitem__, stores) if x.version is None
        }
        self.is_overwritten = [storage not in needing_old for storage in range(len(covers))]

        parts = {access: places for access, places in reads.items() if not access.is_whole}
        self._twins = [at for places in parts.values() if len(places) > 1 for at in places]
        self._slices = [at for x, places in parts.items() if x.version is not None for at in places]
        self._hazards = [
            _Hazard(at, store, *_reach(access.layout, self._accesses[store].layout))
            for store in stores
            for access, places in reads.items()
            if access.storage == self.storages[store]
            and access.version == self._accesses[store].version
            for at in places
        ]
        self._pick_twins, self._pick_slices = picker(self._twins), picker(self._slices)
        self._has_facts = bool(self._twins or self._slices or self._hazards)

    def facts(self, offsets: Sequence[int]) -> Facts:
        """The facts about these offsets of the tensors."""
        if not self._has_facts:
            return _NO_FACTS
        twins, accesses = self._pick_twins(offsets), self._accesses
        relations = []
        for read, store, least, most in self._hazards:
            shift = offsets[read] - offsets[store]
            if least < shift < most:
                relations.append(_relation(accesses[read].layout, accesses[store].layout, shift))
            else:
                relations.append(_Relation.APART)
        fields = tuple(map(twins.index, twins)), tuple(self._pick_slices(offsets)), tuple(relations)
        return tuple.__new__(Facts, fields)

    def graph(self, is_live: tuple[bool, ...], facts: Facts) -> tuple[Graph, list[Details]]:
        """The graph, and the details of each of its nodes."""
        builder = _GraphBuilder(
            self._accesses,
            dict(zip(self._twins, facts.twins)),
            dict(zip(self._slices, facts.slice_offsets)),
        )
        for call in self._calls:
            builder.add_call(call)
        node_of = builder.node_of
        safe: dict[tuple[int, _Relation], list[int]] = {}
        for hazard, relation in zip(self._hazards, facts.relations):
            safe.setdefault((node_of[hazard.store], relation), []).append(node_of[hazard.read])
        overlaps = [
            Overlap(n, *(tuple(safe.get((n, x), ())) for x in (_Relation.SAME, _Relation.APART)))
            for n, node in enumerate(builder.nodes)
            if isinstance(node, Compute) and node.is_store
        ]
        is_large = any(call.is_large for call in self._calls)
        return Graph(tuple(builder.nodes), is_live, tuple(overlaps), is_large), builder.details


def _broadcast_places(call: Call) -> tuple[int, ...]:
    size = math.prod(call.domain)
    if size < _LEAST_WEIGHED or call.operation.tables:
        return ()
    sources = enumerate(call.sources)
    return tuple(n for n, x in sources if isinstance(x, Layout) and x.size * MOST_PARTS <= size)


def _reach(read: Layout, written: Layout) -> tuple[int, int]:
    (low, high), (first, last) = read.byte_range(), written.byte_range()
    return first - high, last - low


class _GraphBuilder:
    def __init__(
        self, accesses: Sequence[_Access], twins: dict[int, int], slice_offsets: dict[int, int]
    ) -> None:
        self._accesses, self._twins, self._slice_offsets = accesses, twins, slice_offsets
        self.nodes: list[Node] = []
        self.details: list[Details] = []
        self.node_of: list[int] = []  # There is an entry for each tensor that has been visited.
        self._scalars = 0
        self._results: dict[int, int] = {}  # Each storage has the node that last wrote all of it.
        self._reads: dict[tuple[_Access, int | None], int] = {}
        self._shapes: dict[Shape, int] = {}

    def _add(self, node: Node, details: Details) -> int:
        self.nodes.append(node)
        self.details.append(details)
        return len(self.nodes) - 1

    def _shape(self, shape: Shape) -> int:
        return self._shapes.setdefault(shape, len(self._shapes))

    def _read(self, at: int) -> int:
        storage, layout, is_whole, _ = access = self._accesses[at]
        base = self._results.get(storage)
        if base is not None and is_whole:
            return base
        if (known := self._reads.get(key := (access, self._twins.get(at)))) is not None:
            return known
        self._reads[key] = len(self.nodes)
        if base is None:
            return self._add(Load(storage, is_whole), Details(layout, at, storage))
        whole, offset = self.details[base].layout, self._slice_offsets[at]
        assert whole is not None
        is_mapped = mapping_of(whole, layout, offset) is not None
        repeats = layout.size > whole.size
        parts = max(min(whole.size // max(layout.size, 1), MOST_PARTS), 1)
        node = Slice(base, self._shape(layout.shape), is_mapped, offset != 0, repeats, parts)
        return self._add(node, Details(layout, at, storage, offset))

    def add_call(self, call: Call) -> None:
        operands = []
        for source in call.sources:
            if isinstance(source, Layout):
                self.node_of.append(self._read(len(self.node_of)))
                operands.append(self.node_of[-1])
            elif isinstance(source, Iota):
                operands.append(self._add(Given.IOTA, Details(iota_layout(source, call.domain), 0)))
            else:
                operands.append(self._add(Given.SCALAR, Details(None, self._scalars)))
                self._scalars += 1
        at, (shape, strides, _, _) = len(self.node_of), call.out
        out = self._accesses[at]
        node = Compute(
            call.operation,
            out.storage,
            self._shape(shape),
            self._shape(call.domain),
            is_column_major=len(shape) > 1 and strides[0] < strides[-1],
            operands=tuple(operands),
            is_store=not out.is_whole,
            broadcast=_broadcast_places(call),
        )
        self.node_of.append(self._add(node, Details(call.out, at, out.storage)))
        if out.is_whole:
            self._results[out.storage] = self.node_of[-1]
