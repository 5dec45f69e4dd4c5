"""Joins the executables of several graphs that keep coming one after another, as in a loop.

Looking a graph up and committing it costs more than a small statement's kernel does. So the calls
of many statements are first looked up as a whole. If that sequence has come before, one executable
launches them all, and its small launches can share a megakernel. It makes the very launches that
the graphs would make one by one.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._core.layout import Layout
from .._core.options import Options
from .._plans.megakernel.plan import Recurring
from .._runtime.device import Device
from .._runtime.instructions import Parameter, Place, Temporary
from .instances import Executable, GraphCaches
from .operations import Call
from .patterns import CallPattern, Facts, firsts_of, numbered, own_references

# So many launches must have been saved before a megakernel is compiled.
MEGAKERNEL_THRESHOLD = 2**12
_MOST_VARIANTS = 4


class _Part(NamedTuple):
    """One graph of a sequence."""

    pattern: CallPattern
    tensors: slice  # These are its own among the sequence's.
    first_scalar: int
    storages: list[int]  # These are the sequence's numbers for its storages.


class GraphSequence:
    """It takes the caches of graphs, what a `CallPattern` takes, and where the graphs end."""

    def __init__(
        self,
        device: Device,
        caches: GraphCaches,
        options: Options,
        calls: tuple[Call, ...],
        firsts: tuple[int, ...],
        covers: tuple[Layout | None, ...],
        ends: tuple[int, ...],
    ) -> None:
        self._ends = {*ends, len(calls)}
        self._device, self._caches = device, caches
        self._options, self._calls, self._firsts, self._covers = options, calls, firsts, covers
        self.has_come_before = False
        # These are filled in later. A slot stays empty until all of the graphs have settled.
        self._slot: Callable[..., list[Executable]] = functools.lru_cache(_MOST_VARIANTS)(
            lambda *_: []
        )
        self._last: tuple[Any, Any, Any, list[Executable]] = None, None, None, []

    @functools.cached_property
    def own_references(self) -> list[int]:
        return own_references(numbered(self._firsts))

    @functools.cached_property
    def _parts(self) -> list[_Part]:
        storages, parts = numbered(self._firsts), []
        calls: list[Call] = []
        start = end = scalars = 0
        for number, call in enumerate(self._calls, 1):
            calls.append(call)
            end += len(call.tensors) + 1
            if number in self._ends:
                own, firsts = dict.fromkeys(storages[start:end]), firsts_of(storages[start:end])
                covers = tuple(self._covers[storage] for storage in own)
                pattern = self._caches.pattern(self._options, tuple(calls), firsts, covers)
                parts.append(_Part(pattern, slice(start, end), scalars, [*own]))
                scalars += sum(each.sources.count(None) for each in calls)
                calls, start = [], end
        return parts

    def executable(self, is_live: tuple[bool, ...], offsets: list[int]) -> Executable | None:
        """This is None while the graphs must still be launched one by one."""
        last_live, last_offsets, facts, slot = self._last
        if offsets != last_offsets or is_live != last_live:
            facts = tuple([part.pattern.facts(offsets[part.tensors]) for part in self._parts])
            slot = self._slot(is_live, facts)
            self._last = is_live, offsets, facts, slot
        if not slot and (executable := self._joined(is_live, facts)):
            slot.append(executable)
        return slot[0] if slot else None

    def _joined(self, is_live: Sequence[bool], facts: Sequence[Facts]) -> Executable | None:
        parts = self._parts
        last_use = {storage: at for at, part in enumerate(parts) for storage in part.storages}
        places: dict[int, Place] = {}
        outputs: set[int] = set()
        instructions = []
        for at, (pattern, tensors, first_scalar, storages) in enumerate(parts):
            is_needed = tuple([is_live[x] or last_use[x] > at for x in storages])
            executable = self._caches.instance(pattern, is_needed, facts[at]).settled
            if executable is None:
                return None
            for own, storage in enumerate(storages):
                if storage not in places:
                    # A result that only later graphs of the sequence need is a temporary.
                    cover = self._covers[storage]
                    if cover and pattern.outline.is_overwritten[own] and not is_live[storage]:
                        places[storage] = Place(
                            Temporary(self._device.memory, cover.byte_range()[1])
                        )
                    else:
                        places[storage] = Place(storage)
            written = (storages[own] for own in executable.outputs)
            outputs.update(x for x in written if type(places[x].buffer) is int)
            instructions += executable.program.applied_to(
                [places[storage] for storage in storages],
                [Parameter(first_scalar + n) for n in range(pattern.outline.scalars)],
                tensors.start,
            )
        recurring = Recurring(self._device, instructions, MEGAKERNEL_THRESHOLD)
        return Executable(recurring.plain, tuple(outputs), recurring)
