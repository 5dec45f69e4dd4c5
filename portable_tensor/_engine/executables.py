"""Finds the executable of the calls that are launched together, and caches each stage of the way.

calls -> pattern -> outline -> graph -> schedule -> executable

A loop's usual statement stops at the first two look-ups. One with a new length of slice makes a new
pattern, but finds its outline, graph and schedule. A cache never changes a result.
"""

import functools
import operator
import sys
from collections.abc import Sequence
from itertools import count
from typing import Any

from .._core.layout import MEMOIZED
from .._core.options import Options
from .._runtime.device import Device
from .._runtime.programs.program import Program
from .._tensor.storage import Storage
from .grouping import LARGE, USUAL
from .hit_counts import HitCounts
from .instances import Executable, Fusion, GraphCaches, Instance
from .operations import Call
from .patterns import CallPattern, Facts, Outline
from .pending import Pending
from .sequences import GraphSequence

# A cached call takes a few kilobytes, and its graph as much as four more.
_MOST_WEIGHT, _WEIGHT_OF_A_GRAPH, _MOST_SEQUENCES = 2**17, 4, 2**8
_layout_of = operator.attrgetter("layout")


class Executables:
    """One device's caches."""

    def __init__(self, device: Device) -> None:
        # A tensor takes about 40 bytes of a kernel's arguments, and the loops take 200.
        most_tensors = (device.max_argument_bytes - 200) // 40
        limits = [x._replace(tensors=min(x.tensors, most_tensors)) for x in (USUAL, LARGE)]
        fusion_of = functools.cache(lambda graph: Fusion(limits[graph.is_large]))
        outline_of, graph_of = functools.cache(Outline), functools.cache(Outline.graph)
        self._new_instance = functools.partial(Instance, device, HitCounts(), graph_of, fusion_of)
        pattern_of = functools.cache(functools.partial(CallPattern, outline_of))
        self._caches = GraphCaches(pattern_of, functools.cache(self._instance))
        self.alone = functools.cache(self._alone)
        self._sequence = functools.lru_cache(_MOST_SEQUENCES)(
            functools.partial(GraphSequence, device, self._caches)
        )
        self._all: list[Any] = [fusion_of, outline_of, graph_of, *self._caches]
        self._all += self.alone, self._sequence
        self._compiler, self._weight = device.compiler, 0

    def _instance(self, pattern: CallPattern, is_live: tuple[bool, ...], facts: Facts) -> Instance:
        """Once changing shapes have filled the caches, they all start again, with the plans'.

        Each on its own would take hours to reach its limit, while the process kept growing.
        """
        self._weight += len(pattern.calls) + _WEIGHT_OF_A_GRAPH
        if self._weight > _MOST_WEIGHT:
            self._weight = 0
            for cache in self._all + MEMOIZED:
                cache.cache_clear()
            self._compiler.forget_unused()
        return self._new_instance(pattern, is_live, facts)

    def _alone(self, options: Options, call: Call) -> Program:
        """The program of a call that is not deferred. It takes each tensor's buffer in turn."""
        covers = *call.tensors, call.out
        pattern_of, instance_of = self._caches
        pattern = pattern_of(options._replace(fuse=False), (call,), (*range(len(covers)),), covers)
        return instance_of(pattern, (True,) * len(covers), Facts()).choose().program

    def find(
        self, pending: Sequence[Pending], ends: tuple[int, ...] = ()
    ) -> tuple[Executable, list[Storage], list[int], list[Any]] | None:
        """The executable of the calls of one graph; or of several, if they have one by now.

        `ends` says where graphs end among the calls. The executable comes with the calls' distinct
        storages, their offsets and their scalars.
        """
        calls: list[Call] = []
        tensors: list[Storage] = []
        offsets: list[int] = []
        scalars: list[Any] = []
        for each in pending:
            calls.append(each.call)
            tensors += each.storages
            offsets += each.offsets
            scalars += each.scalars
        storages: dict[Storage, int] = {}
        firsts = (*map(storages.setdefault, tensors, count()),)
        del tensors  # Its references would count below.
        pattern_of, instance_of = self._caches
        key = pending[0].options, tuple(calls), firsts, (*map(_layout_of, storages),)
        is_sequence = ends and ends[0] < len(calls)
        known: Any = self._sequence(*key, ends) if is_sequence else pattern_of(*key)
        if is_sequence and not known.has_come_before:
            known.has_come_before = True
            return None
        # Only a storage that nothing else refers to counts as dead, and that can never revive.
        is_live = (*map(operator.gt, map(sys.getrefcount, storages), known.own_references),)
        if is_sequence:
            executable = known.executable(is_live, offsets)
        else:
            instance = instance_of(known, is_live, known.facts(offsets))
            executable = instance.settled or instance.choose()
        return executable and (executable, [*storages], offsets, scalars)
