"""Finds the executable of the calls that are launched together, and caches each stage of the way.

calls -> pattern -> graph -> schedule -> executable

A loop's usual statement stops at the first two look-ups. One with a new length of slice makes a new
pattern, but finds its schedule. A cache only saves time: it never changes a result.
"""

import functools
import operator
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, NamedTuple

from .._core.pickers import picker
from .._plans.reduce.geometry import OrderWouldChange
from .._runtime import debug, folders
from .._runtime.device import Device
from .._runtime.programs.program import Program
from .._tensor.storage import Storage
from .binding import CannotFuse, bound
from .grouping import UNFUSED, Limits
from .hit_counts import HitCounts, Usage
from .nodes import Compute, Graph
from .patterns import Facts, Pattern
from .pending import Pending
from .scheduler import schedule

_MOST_CACHED = 2**13
_layout_of = operator.attrgetter("layout")


class Executable(NamedTuple):
    """A program for one pattern. Storages are numbered in the order of their first uses."""

    program: Program
    outputs: tuple[int, ...]  # These storages are written, and so need buffers.
    pick_inputs: Callable[[Sequence[Any]], Any]  # This takes each tensor's item from its storage's.


@dataclass
class _Fusion:
    """How far one graph is fused, whatever its layouts."""

    limits: Limits
    is_settled: bool = False  # From now on it always runs fused, so its hits need no counting.


class _Instance:
    """A graph with its layouts. `settled` is its executable, once that can no longer change."""

    def __init__(
        self, owner: "Executables", pattern: Pattern, is_live: tuple[bool, ...], facts: Facts
    ) -> None:
        self._owner, self._pattern = owner, pattern
        self._graph, self._details = pattern.graph(is_live, facts)
        self._fusion = owner.fusion_of(self._graph)
        self._executables: dict[Limits, Executable] = {}
        self._usages: list[tuple[Usage, int]] | None = None
        self.settled: Executable | None = None

    def choose(self) -> Executable:
        """The executable for this run."""
        fusion = self._fusion
        if not self._pattern.options.fuse:
            self.settled = self._bound(UNFUSED)
            return self.settled
        if folders.WARMS:  # Another process may start with the unfused kernels.
            self._bound(UNFUSED)
        if not fusion.is_settled:
            self._usages = usages = self._usages or self._fused_kernels()
            if not self._owner.hit_counts.hit(usages):
                return self._bound(UNFUSED)
            fusion.is_settled = not any(usage.is_underused for usage, _ in usages)
        while True:
            try:
                executable = self._bound(fusion.limits)
                break
            except CannotFuse as refusal:
                fusion.limits = _tightened(fusion.limits, refusal)
        self.settled = executable if fusion.is_settled else None
        return executable

    def _fused_kernels(self) -> list[tuple[Usage, int]]:
        """The usage of each kernel that has several operations, and the elements that it visits."""
        usages = []
        for kernel in schedule(self._graph, self._fusion.limits).kernels:
            if len(kernel.operations) > 1:
                reduction = (
                    None if kernel.reduction is None else self._graph.nodes[kernel.reduction]
                )
                sized = (
                    reduction.operands[0] if isinstance(reduction, Compute) else kernel.outputs[0]
                )
                layout = self._details[sized].layout
                usages.append(
                    (self._owner.hit_counts.usage_of(kernel), layout.size if layout else 1)
                )
        return usages

    def _bound(self, limits: Limits) -> Executable:
        if limits not in self._executables:
            chosen, pattern = schedule(self._graph, limits), self._pattern
            for kernel in chosen.kernels if debug.SHOWS_LAUNCHES else ():
                names = " ".join(each.name for each in kernel.operations)
                debug.show(f"kernel of {names}: it ends there because {kernel.reason}")
            device, nodes = self._owner.device, self._graph.nodes
            program = bound(device, pattern.options, nodes, self._details, chosen)
            self._executables[limits] = Executable(
                program, chosen.outputs, picker(pattern.storages)
            )
        return self._executables[limits]


def _tightened(limits: Limits, refusal: CannotFuse) -> Limits:
    """Limits under which the kernel that was refused does not come up."""
    kernel, cause = refusal.kernel, refusal.cause
    if debug.SHOWS_LAUNCHES:
        debug.show(f"kernel of {kernel.name}: it is scheduled again, for {cause!r}")
    if not isinstance(cause, OrderWouldChange):
        debug.log.warning("fell back on smaller kernels for %s: %s", kernel.name, str(cause))
    elif kernel.reduction is not None and kernel.reduction not in limits.unfused_reductions:
        return limits._replace(unfused_reductions=limits.unfused_reductions | {kernel.reduction})
    return limits._replace(steps=limits.steps // 2, tensors=limits.tensors // 2)


class Executables:
    """One device's caches."""

    def __init__(self, device: Device) -> None:
        self.device, self.hit_counts = device, HitCounts()
        # A tensor takes about 40 bytes of a kernel's arguments, and the loops take 200.
        limits = Limits(tensors=min(Limits().tensors, (device.max_argument_bytes - 200) // 40))
        cached = functools.lru_cache(maxsize=_MOST_CACHED)
        self.fusion_of: Callable[[Graph], _Fusion] = cached(lambda graph: _Fusion(limits))
        self._pattern, self._instance = cached(Pattern), cached(functools.partial(_Instance, self))

    def find(
        self, pending: Sequence[Pending]
    ) -> tuple[Executable, list[Storage], tuple[int, ...], list[Any]]:
        """The executable of one graph's calls; and their storages, offsets and scalars."""
        calls, options, _, storage_lists, offset_lists, scalar_lists, _, _ = zip(*pending)
        storages: dict[Storage, int] = {}
        firsts = tuple(map(storages.setdefault, chain.from_iterable(storage_lists), count()))
        pattern = self._pattern(options[0], calls, firsts, tuple(map(_layout_of, storages)))
        # Only a storage that nothing else refers to counts as dead, and that can never revive.
        is_live = tuple(map(operator.gt, map(sys.getrefcount, storages), pattern.own_references))
        offsets = tuple(chain.from_iterable(offset_lists))
        instance = self._instance(pattern, is_live, pattern.facts(offsets))
        executable = instance.settled or instance.choose()
        return executable, [*storages], offsets, [*chain.from_iterable(scalar_lists)]
