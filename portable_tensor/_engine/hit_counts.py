"""Decides when a fused kernel is worth compiling, from how often its work has come up.

A kernel takes as long to compile as ten thousand launches. So each run of a graph counts as a hit
for its fused kernels, and as more for many elements. Until the hits reach a threshold, the graph
runs on the kernels of single operations, which all graphs share.

At first the threshold is one hit, since those kernels would have to be compiled too. It rises
whenever several kernels have been compiled and then hardly used. So expressions that keep changing
cost compilations only in proportion to the logarithm of their count. Results never depend on it.
"""

import functools
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass

from .._runtime import folders
from .lowering import FusedKernel

THRESHOLDS = (1, *(2**power for power in range(3, 13)))
_UNDERUSED_PER_THRESHOLD = 8
_RUNS_THAT_PAY = 32  # A kernel is underused until it has run so many times.
_CREDIT = 4  # When it gets there, it takes so many underused kernels off the count.
_ELEMENTS_PER_HIT = 2**18

# This is set inside `pt.fuse`.
fuses_at_once: ContextVar[bool] = ContextVar("fuses at once", default=False)


@dataclass
class Usage:
    """The counts of one fused kernel."""

    hits: float = 0
    runs: int = 0
    is_compiled: bool = False
    is_underused: bool = False


class HitCounts:
    """The counts of one device's fused kernels."""

    def __init__(self) -> None:
        self._usage = functools.lru_cache(maxsize=2**13)(lambda expressions: Usage())
        self._underused = 0

    def usage_of(self, *stages: FusedKernel) -> Usage:
        return self._usage(tuple(kernel.expressions for kernel in stages))

    def hit(self, kernels: Sequence[tuple[Usage, int]]) -> bool:
        """Count a run of a graph with these kernels and numbers of elements. Should it be fused?"""
        level = min(self._underused // _UNDERUSED_PER_THRESHOLD, len(THRESHOLDS) - 1)
        for usage, elements in kernels:
            usage.hits += 1 + elements / _ELEMENTS_PER_HIT
        is_worth_it = all(x.is_compiled or x.hits >= THRESHOLDS[level] for x, _ in kernels)
        if not (is_worth_it or fuses_at_once.get() or folders.WARMS):
            return False
        for usage, _ in kernels:
            usage.runs += 1
            is_new = not (usage.is_compiled or fuses_at_once.get())
            is_underused = usage.runs < _RUNS_THAT_PAY and (usage.is_underused or is_new)
            # Programs have some work that runs once beside their loops, so those make up for it.
            change = -_CREDIT if usage.is_underused and not is_underused else is_new
            self._underused = max(self._underused + change, 0)
            usage.is_compiled, usage.is_underused = True, is_underused
        return True
