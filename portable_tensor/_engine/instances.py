"""A graph with its layouts, and the choice of the executable that runs it.

The graph runs unfused until its fused kernels are worth compiling, and on smaller kernels if one is
refused. Every choice gives the same bits.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from .._core.signals import finishes_when_reentered
from .._plans.megakernel.plan import Recurring
from .._plans.reduce.geometry import OrderWouldChange
from .._runtime import debug, folders
from .._runtime.device import Device
from .._runtime.programs.program import Program
from .binding import CannotFuse, bound
from .grouping import UNFUSED, KernelLimits
from .hit_counts import HitCounts, Usage
from .lowering import FusedKernel
from .nodes import Compute, Graph
from .patterns import CallPattern, Facts
from .scheduler import schedule


class Executable(NamedTuple):
    """A program for one pattern. Storages are numbered in the order of their first uses."""

    program: Program
    outputs: tuple[int, ...]  # These storages are written, and so need buffers.
    recurring: Recurring | None = None  # A sequence has this, which may have a quicker program.


@dataclass
class Fusion:
    """How far one graph is fused, whatever its layouts."""

    limits: KernelLimits
    is_settled: bool = False  # From now on it always runs fused, so its hits need no counting.
    tried: set[KernelLimits] = field(default_factory=set)  # It has been compiled under these.


class Instance:
    """A graph with its layouts. `settled` is its executable, once that can no longer change."""

    def __init__(
        self,
        device: Device,
        hit_counts: HitCounts,
        graph_of: Callable[..., tuple[Graph, list[int]]],
        fusion_of: Callable[[Graph], Fusion],
        pattern: CallPattern,
        is_live: tuple[bool, ...],
        facts: Facts,
    ) -> None:
        self._device, self._hit_counts, self._pattern = device, hit_counts, pattern
        key = pattern.outline, is_live, facts.twins, facts.relations, pattern.slices(facts)
        self._graph, arguments = graph_of(*key)
        self._details = pattern.details(self._graph, arguments, facts)
        self._fusion = fusion_of(self._graph)
        self._executables: dict[KernelLimits, Executable] = {}
        self._usages: list[tuple[Usage, int]] | None = None
        self.settled: Executable | None = None

    @finishes_when_reentered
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
            if not self._hit_counts.hit(usages):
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
        chosen = schedule(self._graph, self._fusion.limits)
        fused = [*map(chosen.kernels_of, chosen.chains)]
        chained = {kernel.outputs for stages in fused for kernel in stages}
        fused += [[x] for x in chosen.kernels if len(x.operations) > 1 and x.outputs not in chained]
        return [(self._hit_counts.usage_of(*x), max(map(self._elements, x))) for x in fused]

    def _elements(self, kernel: FusedKernel) -> int:
        reduction = None if kernel.reduction is None else self._graph.nodes[kernel.reduction]
        sized = reduction.operands[0] if isinstance(reduction, Compute) else kernel.outputs[0]
        layout = self._details[sized].layout
        return layout.size if layout else 1

    def _bound(self, limits: KernelLimits) -> Executable:
        if limits not in self._executables:
            chosen, pattern = schedule(self._graph, limits), self._pattern
            for kernel in chosen.kernels if debug.SHOWS_LAUNCHES else ():
                names = " ".join(each.name for each in kernel.operations)
                debug.show(f"kernel of {names}: it ends there because {kernel.reason}")
            tried = self._fusion.tried
            device, graph = self._device, self._graph
            program = bound(
                device, pattern.options, graph, self._details, chosen, limits not in tried
            )
            tried.add(limits)
            self._executables[limits] = Executable(program, chosen.outputs)
        return self._executables[limits]


class GraphCaches(NamedTuple):
    """A device's cached constructors."""

    pattern: Callable[..., CallPattern]
    instance: Callable[[CallPattern, tuple[bool, ...], Facts], Instance]


def _tightened(limits: KernelLimits, refusal: CannotFuse) -> KernelLimits:
    """KernelLimits under which the kernel that was refused does not come up."""
    kernel, cause = refusal.kernel, refusal.cause
    if debug.SHOWS_LAUNCHES:
        debug.show(f"kernel of {kernel.name}: it is scheduled again, for {cause!r}")
    if not isinstance(cause, OrderWouldChange):
        debug.log.warning("fell back on smaller kernels for %s: %s", kernel.name, str(cause))
    elif kernel.reduction is not None and kernel.reduction not in limits.unfused_reductions:
        return limits._replace(unfused_reductions=limits.unfused_reductions | {kernel.reduction})
    return limits._replace(steps=limits.steps // 2, tensors=limits.tensors // 2)
