"""From a graph to its kernels, in order: a pure function, which needs no device and no layouts.

It also decides where each stored result goes. A storage's last values go to its own buffer, and all
other results to temporaries. No kernel overwrites memory that it or a later kernel still reads,
except for the very element that it is computing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .._core.layout import Shape, memoize
from .grouping import KernelLimits, grouped
from .lowering import Argument, FusedKernel, Role, lowered
from .nodes import Compute, Graph, Load, Node, Slice

_MOST_STAGES = 8


class CopyBack(NamedTuple):
    """Copies a result to its storage, whose old values were still needed when it was computed."""

    node: int


class Schedule(NamedTuple):
    tasks: tuple[FusedKernel | CopyBack, ...]
    temporaries: frozenset[int]  # These nodes' results go to temporaries.
    outputs: tuple[int, ...]  # These storages are written.
    chains: tuple[range, ...] = ()  # These tasks may become stages of one launch: see staging.py.

    @property
    def kernels(self) -> list[FusedKernel]:
        return [x for x in self.tasks if isinstance(x, FusedKernel)]

    def kernels_of(self, chain: range) -> list[FusedKernel]:
        return [x for x in self.tasks[chain.start : chain.stop] if isinstance(x, FusedKernel)]


class _Read(NamedTuple):
    kernel: int
    node: int
    is_in_step: bool  # Each work item reads it just where it writes the kernel's outputs.


def _reads(nodes: Sequence[Node], kernels: Sequence[FusedKernel]) -> dict[int | Load, list[_Read]]:
    """The reads of each stored result; and of each storage's old values, under a whole Load."""
    reads: dict[int | Load, list[_Read]] = {}
    for at, kernel in enumerate(kernels):
        # A product's tiles are not written as they are read.
        is_tiled = any(each.is_tiled for each in kernel.operations)
        in_body = 0 if is_tiled else len(kernel.body.tensors)
        for place, x in enumerate(kernel.tensors):
            is_in_step = place < in_body and x.role == Role.TENSOR and not x.slices
            reads.setdefault(_source(nodes, x), []).append(_Read(at, x.node, is_in_step))
    return reads


def _source(nodes: Sequence[Node], argument: Argument) -> int | Load:
    node = nodes[argument.node]
    if isinstance(node, Load):
        return Load(node.storage, True)
    return node.base if isinstance(node, Slice) else argument.node


def _chains(nodes: Sequence[Node], tasks: Sequence[FusedKernel | CopyBack]) -> Iterator[range]:
    """Runs of kernels that share tensors, and have reductions over the same axes of one shape."""
    start, touched, rows = 0, set[int | Load](), set[tuple[int, Shape]]()
    for at, task in enumerate([*tasks, None]):
        own, own_rows = set[int | Load](), set[tuple[int, Shape]]()
        if isinstance(task, FusedKernel) and not any(x.product for x in task.operations):
            own = {*task.outputs, *(_source(nodes, x) for x in task.tensors)}
            if task.reduction is not None and isinstance(node := nodes[task.reduction], Compute):
                own_rows.add((node.domain, node.operation.axes))
        if not own & touched or len(rows | own_rows) > 1 or at - start == _MOST_STAGES:
            if rows and at - start > 1:
                yield range(start, at)
            start, touched, rows = at, set(), set()
        touched |= own
        rows |= own_rows


@memoize
def schedule(graph: Graph, limits: KernelLimits, isolates_stores: bool = False) -> Schedule:
    """The kernels that give the live storages their values, each within `limits`."""
    nodes = graph.nodes
    live = [
        (n, x) for n, x in enumerate(nodes) if isinstance(x, Compute) and graph.is_live[x.storage]
    ]
    finals = {x.storage: n for n, x in live if not x.is_store}
    stores = {n: x.storage for n, x in live if x.is_store}
    groups = grouped(nodes, {*finals.values(), *stores}, limits, isolates_stores)
    kernel_of = {output: at for at, group in enumerate(groups) for output in group.outputs}
    kernels = [lowered(nodes, group, kernel_of) for group in groups]
    reads = _reads(nodes, kernels)

    def can_write(node: int, old: int | Load, same: Sequence[int], apart: Sequence[int]) -> bool:
        """Whether no read of the values `old` is harmed when the node's result replaces them."""
        at = kernel_of[node]
        return all(
            x.kernel < at or x.node in apart or (x.kernel == at and x.is_in_step and x.node in same)
            for x in reads.get(old, ())
        )

    whole = [n for n, x in enumerate(nodes) if isinstance(x, Load) and x.is_whole]
    copied = [
        n for storage, n in finals.items() if not can_write(n, Load(storage, True), whole, ())
    ]
    for store, same, apart in graph.overlaps if stores else ():
        storage = stores[store]
        old = finals.get(storage, Load(storage, True))
        is_safe = old not in copied and can_write(store, old, same, apart)
        if not (is_safe or isolates_stores):
            return schedule(graph, limits, isolates_stores=True)
        assert is_safe or old in copied, "an operation's own operands never overlap its output"

    # The values under a store are copied back before it. Others wait for the stores' own reads.
    first_store = min((kernel_of[n] for n in stores), default=len(kernels))
    under = [n for n in copied if n in map(finals.get, stores.values())]
    tasks: list[FusedKernel | CopyBack] = [*kernels]
    tasks[first_store:first_store] = map(CopyBack, under)
    tasks += [CopyBack(n) for n in copied if n not in under]
    temporaries = frozenset(kernel_of.keys() - finals.values() - stores.keys()).union(copied)
    chains = tuple(_chains(nodes, tasks)) if limits.steps else ()
    return Schedule(tuple(tasks), temporaries, tuple({*finals, *stores.values()}), chains)
