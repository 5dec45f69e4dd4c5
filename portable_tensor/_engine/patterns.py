"""Turns the calls that are launched together into a graph.

A `CallPattern` is those calls with their storages numbered, and without offsets or scalars. Its
`Outline` also lacks the layouts, so the turns of a loop over slices of any length share one. The
graph is built from the outline and from a few facts about the offsets, and so is right wherever
those are the same.

The tensor operands and outputs of all the calls are counted in one row, call by call, and so are
their scalars and their iotas. An executable takes its offsets and scalars in those orders.
"""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from .._core.layout import Layout
from .._core.options import Options
from .._core.pickers import picker
from .._plans.common.operands import Iota
from .nodes import MOST_PARTS, Compute, Given, Graph, Load, Node, Overlap, Slice
from .operations import Call, Operation
from .pending import BASE_REFERENCES
from .views import Relation, iota_layout, mapping_of, relation_of

# Smaller tensors stay in the cache anyway, and loops over slices should not get more graphs.
_LEAST_WEIGHED = 2**12


class Facts(NamedTuple):
    """What a graph needs to know of the offsets."""

    twins: tuple[int, ...] = ()  # Reads that could be the same have equal numbers if they are.
    slice_offsets: tuple[int, ...] = ()  # These are of the views of the graph's own results.
    relations: tuple[Relation, ...] = ()  # Each is between a read and a store of one storage.


_NO_FACTS = Facts()


class Details(NamedTuple):
    """What a node leaves out, and a launch needs."""

    layout: Layout | None  # A scalar has none.
    argument: int  # This is its number among the tensors, or among the scalars.
    storage: int = 0
    offset: int = 0  # Only a slice has one here.


class _Form(NamedTuple):
    """A call without its layouts."""

    operation: Operation
    sources: tuple[type, ...]  # Each is Layout, Iota, or the type of None for a scalar.
    is_column_major: bool
    broadcast: tuple[int, ...]  # The operands at these places have far fewer elements.
    is_large: bool


class _Access(NamedTuple):
    """One tensor operand or output of a call."""

    storage: int
    layout: int
    is_whole: bool
    version: int | None  # This is the last output before it to cover the storage, if any.


def firsts_of(items: Iterable[Hashable]) -> tuple[int, ...]:
    """For each item, the number of the first one that equals it."""
    firsts: dict[Hashable, int] = {}
    return (*map(firsts.setdefault, items, itertools.count()),)


def numbered(firsts: Sequence[int]) -> list[int]:
    """For each tensor, the number of its storage. They are counted in the order of first use."""
    numbers = {first: number for number, first in enumerate(dict.fromkeys(firsts))}
    return [numbers[first] for first in firsts]


def own_references(storages: Sequence[int]) -> list[int]:
    """For each storage, the references that the calls hold. It is live if it has more."""
    return [BASE_REFERENCES + count for count in Counter(storages).values()]


class Outline:
    """Calls of these `forms`. The other arguments have numbers from `firsts_of`.

    firsts: those of the tensors' storages.
    layouts: those of the tensors' layouts, and then of each storage's own.
    shapes: those of the tensors' shapes, and then of each call's domain.
    """

    def __init__(
        self,
        forms: tuple[_Form, ...],
        firsts: tuple[int, ...],
        layouts: tuple[int, ...],
        shapes: tuple[int, ...],
    ) -> None:
        self._forms, self._shapes = forms, shapes
        self.storages = numbered(firsts)  # Each tensor has the number of its storage.
        self.own_references = own_references(self.storages)
        self.scalars = sum(form.sources.count(type(None)) for form in forms)

        covers = layouts[len(firsts) :]
        accesses = self.accesses = list[_Access]()
        reads: dict[_Access, list[int]] = {}
        stores: list[int] = []
        versions: dict[int, int] = {}
        for form in forms:
            output = len(accesses) + form.sources.count(Layout)
            for at in range(len(accesses), output + 1):
                storage, layout = self.storages[at], layouts[at]
                access = _Access(storage, layout, layout == covers[storage], versions.get(storage))
                accesses.append(access)
                if at < output:
                    reads.setdefault(access, []).append(at)
                elif access.is_whole:
                    versions[storage] = at
                else:
                    stores.append(at)

        # For each storage, whether the values that it had before the calls are never needed.
        partial = [*reads, *(accesses[at] for at in stores)]
        needing_old = {x.storage for x in partial if x.version is None}
        self.is_overwritten = [storage not in needing_old for storage in range(len(covers))]

        parts = {access: places for access, places in reads.items() if not access.is_whole}
        self.twins = [at for places in parts.values() if len(places) > 1 for at in places]
        self.twin_storages = [self.storages[at] for at in self.twins]
        # These are the views of the graph's own results, each with the output that it is a view of.
        self.slices = {at: x.version for x in parts if x.version is not None for at in parts[x]}
        self.hazards = [
            (at, store)
            for store in stores
            for access, places in reads.items()
            if (access.storage, access.version) == (self.storages[store], accesses[store].version)
            for at in places
        ]
        self.pick_twins, self.pick_slices = picker(self.twins), picker([*self.slices])

    def graph(
        self,
        is_live: tuple[bool, ...],
        twins: tuple[int, ...],
        relations: tuple[Relation, ...],
        slices: tuple[Slice, ...],
    ) -> tuple[Graph, list[int]]:
        """The graph, and each node's number among the tensors, the scalars or the iotas."""
        twin_of, slice_of = dict(zip(self.twins, twins)), dict(zip(self.slices, slices))
        nodes: list[Node] = []
        arguments: list[int] = []
        node_of: list[int] = []  # There is an entry for each tensor that has been visited.
        reads: dict[tuple[_Access, int | None], int] = {}
        counts = {Given.SCALAR: itertools.count(), Given.IOTA: itertools.count()}
        shapes: dict[int, int] = {}

        def add(node: Node, argument: int) -> int:
            nodes.append(node)
            arguments.append(argument)
            return len(nodes) - 1

        def shape(at: int) -> int:
            return shapes.setdefault(self._shapes[at], len(shapes))

        def read(at: int) -> int:
            storage, _, is_whole, version = access = self.accesses[at]
            if version is not None and is_whole:
                return node_of[version]
            if (key := (access, twin_of.get(at))) not in reads:
                if version is None:
                    reads[key] = add(Load(storage, is_whole), at)
                else:
                    node = slice_of[at]._replace(base=node_of[version], shape=shape(at))
                    reads[key] = add(node, at)
            return reads[key]

        for domain, form in enumerate(self._forms, len(self.accesses)):
            operands = []
            for source in form.sources:
                if source is Layout:
                    node_of.append(read(len(node_of)))
                    operands.append(node_of[-1])
                else:
                    given = Given.IOTA if source is Iota else Given.SCALAR
                    operands.append(add(given, next(counts[given])))
            out = self.accesses[at := len(node_of)]
            node = Compute(
                form.operation,
                out.storage,
                shape(at),
                shape(domain),
                form.is_column_major,
                tuple(operands),
                is_store=not out.is_whole,
                broadcast=form.broadcast,
            )
            node_of.append(add(node, at))

        safe: dict[tuple[int, Relation], list[int]] = {}
        for (at, store), relation in zip(self.hazards, relations):
            safe.setdefault((node_of[store], relation), []).append(node_of[at])
        overlaps = [
            Overlap(n, *(tuple(safe.get((n, x), ())) for x in (Relation.SAME, Relation.APART)))
            for n, x in enumerate(nodes)
            if isinstance(x, Compute) and x.is_store
        ]
        is_large = any(form.is_large for form in self._forms)
        return Graph(tuple(nodes), is_live, tuple(overlaps), is_large), arguments


class CallPattern:
    """`firsts` has, for each tensor, the number of the first tensor with the same storage.

    `covers` has each storage's own layout, in the order of their first uses.
    """

    def __init__(
        self,
        outline_of: Callable[..., Outline],
        options: Options,
        calls: tuple[Call, ...],
        firsts: tuple[int, ...],
        covers: tuple[Layout | None, ...],
    ) -> None:
        self.options, self.calls = options, calls
        layouts = self._layouts = [x for call in calls for x in (*call.tensors, call.out)]
        shapes = [x.shape for x in layouts] + [call.domain for call in calls]
        forms = (*map(_form_of, calls),)
        self.outline = outline_of(forms, firsts, firsts_of([*layouts, *covers]), firsts_of(shapes))
        self.own_references = self.outline.own_references
        self._has_facts = bool(self.outline.twins or self.outline.slices or self.outline.hazards)
        # A read and a store can meet only if the shift between them is within these bounds.
        self._hazards = []
        for read, store in self.outline.hazards:
            (low, high), (first, last) = layouts[read].byte_range(), layouts[store].byte_range()
            self._hazards.append((read, store, first - high, last - low))

    def facts(self, offsets: Sequence[int]) -> Facts:
        """The facts about these offsets of the tensors."""
        if not self._has_facts:
            return _NO_FACTS
        outline, relations = self.outline, []
        for read, store, least, most in self._hazards:
            shift = offsets[read] - offsets[store]
            if least < shift < most:
                relations.append(relation_of(self._layouts[read], self._layouts[store], shift))
            else:
                relations.append(Relation.APART)
        # `pt.jit` must see each comparison that makes twins, so none goes through another storage.
        twins = [*zip(outline.twin_storages, outline.pick_twins(offsets))]
        slices = outline.pick_slices(offsets)
        return tuple.__new__(Facts, ((*map(twins.index, twins),), (*slices,), (*relations,)))

    def slices(self, facts: Facts) -> tuple[Slice, ...]:
        """The nodes of the views of the graph's own results, still without bases and shapes."""
        nodes = []
        for (at, base), offset in zip(self.outline.slices.items(), facts.slice_offsets):
            view, whole = self._layouts[at], self._layouts[base]
            is_mapped = mapping_of(whole, view, offset) is not None
            parts = max(min(whole.size // max(view.size, 1), MOST_PARTS), 1)
            nodes.append(Slice(0, 0, is_mapped, offset != 0, view.size > whole.size, parts))
        return tuple(nodes)

    def details(self, graph: Graph, arguments: Sequence[int], facts: Facts) -> list[Details]:
        """Those of each node of the outline's graph."""
        calls, storages, details = self.calls, self.outline.storages, []
        iotas = (iota_layout(x, y.domain) for y in calls for x in y.sources if type(x) is Iota)
        offsets = dict(zip(self.outline.slices, facts.slice_offsets))
        for node, at in zip(graph.nodes, arguments):
            if type(node) is Given:
                details.append(Details(next(iotas) if node is Given.IOTA else None, at))
            else:
                details.append(Details(self._layouts[at], at, storages[at], offsets.get(at, 0)))
        return details


def _form_of(call: Call) -> _Form:
    size, strides = math.prod(call.domain), call.out.strides
    broadcast: tuple[int, ...] = ()
    if size >= _LEAST_WEIGHED and not call.operation.tables:
        sources = enumerate(call.sources)
        broadcast = tuple(
            n for n, x in sources if type(x) is Layout and x.size * MOST_PARTS <= size
        )
    is_column_major = len(strides) > 1 and strides[0] < strides[-1]
    kinds = (*map(type, call.sources),)
    return _Form(call.operation, kinds, is_column_major, broadcast, call.is_large)
