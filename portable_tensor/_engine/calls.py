"""An operation with the layouts of one call, and the flat list of calls that a tape keeps.

Each statement of Python shows in the cost of a small call. So a call only appends
pairs to a list: what the cache is keyed by, and a value that may change from turn to turn.

    (its layout or (), None)     when an existing storage is first used
    (its storage's slot, offset) for each tensor among the operands
    (None, scalar)               for each other operand
    (slot, offset), (call, None) for the output, which ends the call

The rows that the scheduler needs are made from them only when the cache has none.
"""

import functools
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from .._core.layout import Layout, Shape, memoize, overlap
from .._plans.common.operands import Position, Source
from .._tensor.storage import Storage
from .binding import picker, position_layout
from .rows import POSITION, READ, SCALAR, VIEW, Operation
from .views import mapping_of

_APART, _SAME, _CLASHING = range(3)
# With more a kernel may be refused, and that error belongs at the call.
_MOST_DEFERRED_AXES = 6


class Call:
    """Get one from `call_of`, so that equal ones are the same object.

    A reduction's operands broadcast to `domain`. The output is not empty.
    """

    __slots__ = (
        "alone",
        "domain",
        "is_plain",
        "is_urgent",
        "nbytes",
        "operation",
        "out",
        "sources",
    )

    def __init__(
        self,
        operation: Operation,
        sources: tuple[Source, ...],
        out: Layout,
        domain: Shape | None = None,
    ) -> None:
        self.operation, self.sources, self.out = operation, sources, out
        self.domain = out.shape if domain is None else domain
        self.nbytes = out.byte_range()[1]  # of a new output
        self.is_urgent = len(self.domain) > _MOST_DEFERRED_AXES
        self.is_plain = not (operation.recipe or operation.tables)  # purely element by element
        self.alone: tuple[Any, Any, Any] = (None, None, None)  # a device, options, and its launch


call_of = functools.lru_cache(maxsize=2**13)(Call)


@memoize
def _relation(load: Layout, written: Layout, shift: int) -> int:
    if not shift and load[:2] == written[:2] and load.dtype.itemsize == written.dtype.itemsize:
        return _SAME
    return _CLASHING if overlap(written, 0, load, shift) else _APART


class Outline:
    """The calls of a tape, without their offsets. It knows which of those can change the rows."""

    def __init__(self, key: tuple[Any, ...], storages: Sequence[Storage]) -> None:
        """`key` has the options, whether the last call is a store, and the pairs' first parts."""
        self.key, has_store, keys = key, key[1], key[2:]
        self._covers = [storage.layout for storage in storages]
        self._keys, self.has_store = keys, has_store
        self._calls = [(at, x) for at, x in enumerate(keys) if type(x) is Call]
        self.turns: dict[tuple[Any, ...], Any] = {}
        versions: dict[int, int] = {}
        alike: dict[tuple[int, int | None, Layout], list[int]] = {}
        exact = []
        for end, call in self._calls:
            for at, source in self._operands(end, call):
                if type(source) is Layout:
                    slot = keys[at]
                    alike.setdefault((slot, versions.get(slot), source), []).append(at)
                    if slot in versions and source != self._covers[slot]:
                        exact.append(at)
            if not (has_store and end == len(keys) - 1):
                versions[keys[end - 1]] = end
        # Views of results are passed on by their offsets. Reads are shared if theirs are equal.
        self.exact = picker(exact) if exact else None
        shared = [
            at
            for (slot, _, layout), places in alike.items()
            if len(places) > 1 and layout != self._covers[slot]
            for at in places
        ]
        self.shared = itemgetter(*shared) if shared else None
        # For each load of what a store writes to: the shifts between which their bytes may meet.
        self.loads: list[tuple[int, int, int, Layout]] = []
        if has_store:
            self._written, target = keys[-1].out, keys[-2]
            first, last = self._written.byte_range()
            for (slot, version, layout), places in alike.items():
                if slot == target and version == versions.get(slot):
                    low, high = layout.byte_range()
                    self.loads += [(at, first - high, last - low, layout) for at in places]

    def _operands(self, end: int, call: Call) -> list[tuple[int, Source]]:
        """Where each is among the pairs. A storage's first use, or Ctrl-C, puts others between."""
        places: list[int] = []
        at = end - 2
        while len(places) < len(call.sources):
            if self._keys[at] is None or type(self._keys[at]) is int:
                places.append(at)
            at -= 1
        return list(zip(reversed(places), call.sources))

    def relations(self, values: Sequence[Any]) -> tuple[int, ...]:
        """Of each load to the store."""
        start = values[-2]
        found: tuple[int, ...] = ()
        for at, low, high, layout in self.loads:
            shift = values[at] - start
            found += (_relation(layout, self._written, shift) if low < shift < high else _APART,)
        return found

    def rows(self, values: Sequence[Any]) -> tuple[list[tuple[Any, int, Any]], Any]:
        """Each row of `rows.py` with the place of its value and its layout; and any store."""
        rows: list[tuple[Any, int, Any]] = []
        latest: dict[int, int] = {}
        reads: dict[tuple[Any, ...], int] = {}
        shapes: dict[Shape, int] = {}
        row_at: dict[int, int] = {}

        def numbered(shape: Shape) -> int:
            return shapes.setdefault(shape, len(shapes))

        def read(at: int, layout: Layout) -> int:
            slot, offset = self._keys[at], values[at]
            base, is_whole = latest.get(slot), layout == self._covers[slot]
            if base is not None and is_whole:
                return base
            number = reads.setdefault((slot, base, offset, layout), len(rows))
            if number < len(rows):
                return number
            row: tuple[Any, ...] = (READ, slot, is_whole)
            if base is not None:
                whole = rows[base][2]
                is_mapped = mapping_of(whole, layout, offset) is not None
                row = (
                    VIEW,
                    base,
                    numbered(layout.shape),
                    is_mapped,
                    offset != 0,
                    layout.size > whole.size,
                )
            rows.append((row, at, layout))
            return number

        for end, call in self._calls:
            operands = self._operands(end, call)
            for at, source in operands:
                if type(source) is Layout:
                    row_at[at] = read(at, source)
                    continue
                row_at[at] = len(rows)
                if type(source) is Position:
                    rows.append(((POSITION,), at, position_layout(source, call.domain)))
                else:
                    rows.append(((SCALAR,), at, None))
            slot, (shape, strides, _, _) = self._keys[end - 1], call.out
            is_column_major = len(shape) > 1 and strides[0] < strides[-1]
            numbers = tuple([row_at[at] for at, _ in operands])
            row = (
                call.operation,
                slot,
                numbered(shape),
                numbered(call.domain),
                is_column_major,
                numbers,
            )
            latest[slot] = len(rows)
            rows.append((row, end - 1, call.out))
        if not self.has_store:
            return rows, None
        found = {row_at[load[0]]: x for load, x in zip(self.loads, self.relations(values))}
        return rows, tuple(tuple(n for n, x in found.items() if x == y) for y in (_SAME, _APART))
