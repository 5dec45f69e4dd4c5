"""Divides a graph's nodes into groups, one for each kernel. It needs no device and no layouts.

The nodes are visited from the last to the first, so every use of a result is known when its turn
comes. The result is then either inlined, which means computed afresh in each kernel that uses it,
or stored by a kernel that runs before them. No choice here changes a bit of any result.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from .nodes import Compute, Given, Load, Node, Slice

# Writing a result and reading it back takes as long as so many additions. It saves reading the
# operands again, so it counts double if those are all small.
_COST_OF_STORING = 20


class KernelLimits(NamedTuple):
    """What one kernel may hold. With no steps, each operation gets a kernel of its own."""

    steps: int = 96
    tensors: int = 32  # A scalar counts as a quarter.
    # These reductions must read their operands from memory. A product among them has no epilogue.
    unfused_reductions: frozenset[int] = frozenset()


UNFUSED, USUAL, LARGE = KernelLimits(steps=0), KernelLimits(), KernelLimits(steps=384, tensors=64)


class Use(NamedTuple):
    """One way in which a group needs a node's values."""

    group: int
    in_element: bool = False  # It is needed for the terms of the group's reduction.
    slices: tuple[int, ...] = ()  # It is needed through these slices, starting from the nearest.
    repeats: bool = False  # Each of its elements is needed several times.
    needs_memory: bool = False


@dataclass
class Group:
    """The nodes of one kernel: at most one reduction, with element-wise work before and after."""

    shape: int
    is_column_major: bool
    reason: str  # This says why its last node was not inlined into a later kernel.
    outputs: list[int] = field(default_factory=list)
    nodes: set[int] = field(default_factory=set)
    reduction: int | None = None
    is_tiled: bool = False  # Its reduction is a product of matrices.
    can_be_epilogue: bool = True  # All of its work so far could follow a reduction in one kernel.
    steps: int = 0
    scalars: int = 0
    loads: set[tuple[int, bool, tuple[int, ...]]] = field(default_factory=set)


class _Weight(NamedTuple):
    """What it takes to compute an element of a result afresh from memory."""

    loads: int  # A small operand that is broadcast stays in the cache, and does not count.
    cost: int

    @property
    def may_repeat(self) -> bool:
        """Whether it is light enough to be computed again wherever it is broadcast."""
        return self.loads <= 3 and self.cost <= 8


def _weights(nodes: Sequence[Node], needed: Collection[int]) -> list[_Weight]:
    weights: list[_Weight] = []
    for number, node in enumerate(nodes):
        if isinstance(node, Compute) and not node.operation.recipe and number not in needed:
            small = {node.operands[place] for place in node.broadcast}
            parts = [weights[each] for each in set(node.operands) - small]
            parts += [_Weight(0, weights[x].cost) for x in small if weights[x].may_repeat]
            cost = sum(x.cost for x in parts) + node.operation.cost
            weights.append(_Weight(sum(x.loads for x in parts), cost))
        elif isinstance(node, Slice) and node.is_mapped:
            weights.append(weights[node.base])
        else:
            weights.append(_Weight(not isinstance(node, Given), 0))
    return weights


def _steps(node: Compute) -> int:
    """A copy counts too, or a chain of copies would be too deep to lower."""
    return len(node.operation.expression.steps) or 1


class _Grouper:
    def __init__(
        self, nodes: Sequence[Node], needed: Collection[int], limits: KernelLimits
    ) -> None:
        self.nodes, self.limits, self.weights = nodes, limits, _weights(nodes, needed)
        self.uses: list[set[Use]] = [set() for _ in nodes]
        self.groups: list[Group] = []  # The last to run comes first.

    def has_iota(self, node: Compute) -> bool:
        return any(self.nodes[each] is Given.IOTA for each in node.operands)

    def suits_epilogue(self, node: Compute) -> bool:
        """An epilogue runs in other vectors than the node's own kernel, so it must be exact."""
        return node.operation.is_exact and not node.operation.tables and not self.has_iota(node)

    def has_room(self, group: Group, node: Compute, inlined: int = 0) -> bool:
        """Whether the group can store the node, or compute it at so many places."""
        copies, is_inlined = max(inlined, 1), inlined > 0
        scalars = sum(self.nodes[each] is Given.SCALAR for each in node.operands)
        if group.is_tiled and len(node.operands) - scalars > 1:
            return False
        # If the node is inlined, its operands take the place of the loads of its result.
        added = len(node.operands) - scalars - is_inlined
        tensors = len(group.loads) + len(group.outputs) + copies * added
        return (
            group.steps + copies * _steps(node) < self.limits.steps
            and tensors + (group.scalars + copies * scalars) / 4 <= self.limits.tensors
        )

    def compute(self, number: int, node: Compute, use: Use) -> None:
        """Have a group compute a node for one use, which gives each of its operands a use."""
        group = self.groups[use.group]
        group.nodes.add(number)
        group.steps += _steps(node)
        group.loads.discard((number, use.in_element, use.slices))
        if node.operation.recipe:
            group.reduction, group.is_tiled = number, node.operation.is_tiled
            is_unfused = number in self.limits.unfused_reductions
            use = Use(use.group, in_element=True, needs_memory=is_unfused)
        elif not use.in_element:
            group.can_be_epilogue &= self.suits_epilogue(node)
        for place, each in enumerate(node.operands):
            operand = self.nodes[each]
            if operand is Given.SCALAR:
                group.scalars += 1
                continue
            group.loads.add((each, use.in_element, use.slices))
            is_broadcast = isinstance(operand, Compute | Slice) and operand.shape != node.domain
            self.uses[each].add(
                use._replace(
                    repeats=use.repeats or is_broadcast,
                    needs_memory=use.needs_memory or place in node.operation.tables,
                )
            )

    def pass_on(self, number: int, node: Slice) -> None:
        """Make each use of a slice a use of its base."""
        for use in self.uses[number]:
            slices, loads = (number, *use.slices), self.groups[use.group].loads
            loads.discard((number, use.in_element, use.slices))
            loads.add((node.base, use.in_element, slices))
            repeats = use.repeats or node.repeats
            needs_memory = use.needs_memory or not node.is_mapped
            self.uses[node.base].add(Use(use.group, use.in_element, slices, repeats, needs_memory))

    def is_worth_repeating(self, number: int) -> bool:
        """Whether computing a node at each of its uses is as quick as storing it."""
        shares: defaultdict[int, Fraction] = defaultdict(Fraction)
        for use in self.uses[number]:
            slices = [] if use.repeats else [self.nodes[each] for each in use.slices]
            parts = math.prod(x.parts for x in slices if isinstance(x, Slice))
            shares[use.group] += Fraction(1, parts)
        # Columns that one kernel takes cost one pass in all. Any other kernel makes its own pass.
        passes = sum(map(math.ceil, shares.values()))
        loads, cost = self.weights[number]
        spare = _COST_OF_STORING * (1 if loads else 2)
        is_quick = cost <= 4 or (passes == len(shares) and cost * (passes - 1) <= spare)
        return passes == 1 or (is_quick and loads * passes <= max(passes, 4))

    def objection(self, number: int, node: Compute) -> str:
        """Why the node cannot be inlined at each of its uses. It is empty if the node can."""
        uses = self.uses[number]
        if not self.limits.steps:
            return "fusion is off, or the work has not yet run often enough to be compiled"
        if node.operation.recipe:
            return "it is a reduction or a product"
        if any(use.needs_memory for use in uses):
            return "a later operation needs it in memory"
        if not self.is_worth_repeating(number):
            return "it is used in several places"
        if any(use.repeats for use in uses) and not self.weights[number].may_repeat:
            return "it is broadcast, which would repeat its work"
        for use in uses:
            group = self.groups[use.group]
            if not self.has_room(group, node, sum(each.group == use.group for each in uses)):
                return "the next kernel is full"
            is_in_epilogue = group.reduction is not None and not use.in_element
            if is_in_epilogue and not self.suits_epilogue(node):
                return "it would round differently after a reduction"
            if self.has_iota(node) and any(self.is_shifted(each) for each in use.slices):
                return "it counts its coordinates, and a slice of it starts elsewhere"
        return ""

    def is_shifted(self, number: int) -> bool:
        node = self.nodes[number]
        return isinstance(node, Slice) and node.is_shifted

    def host_for(self, number: int, node: Compute, is_needed: bool, latest: int) -> int | None:
        """A group that can store the node, among those from number `latest` on."""
        uses = self.uses[number]
        first = max((use.group for use in uses), default=0)
        # The first user can compute it too, if that needs each element just where it is computed.
        is_in_step = {use for use in uses if use.group == first} == {Use(first)}
        for place in range(max(latest, first + bool(uses and not is_in_step)), len(self.groups)):
            group, is_user = self.groups[place], is_in_step and place == first
            if (group.shape, group.is_column_major) != (node.shape, node.is_column_major):
                continue
            is_element_wise = group.reduction is None
            if node.operation.recipe:
                fits = is_user and is_element_wise and group.can_be_epilogue
                if node.operation.is_tiled:
                    is_alone = len(uses) == len(group.outputs) == 1 and not is_needed
                    is_barred = number in self.limits.unfused_reductions
                    fits &= is_alone and len(group.loads) <= 2 and not is_barred
            else:
                joins_epilogue = is_user and self.suits_epilogue(node) and not group.is_tiled
                fits = is_element_wise or joins_epilogue
            if fits and self.has_room(group, node):
                return place
        return None

    def place(self, number: int, node: Compute, is_needed: bool, latest: int = 0) -> None:
        """Inline the node, or give it to a group that runs no later than number `latest`."""
        uses = self.uses[number]
        reason = "its result is live" if is_needed else self.objection(number, node)
        if not reason:
            for use in sorted(uses):
                self.compute(number, node, use)
            return
        host = self.host_for(number, node, is_needed, latest)
        if host is None:
            host = len(self.groups)
            self.groups.append(Group(node.shape, node.is_column_major, reason))
        if is_needed or uses != {Use(host)}:
            self.groups[host].outputs.append(number)
        self.compute(number, node, Use(host))

    def reads_own_storage(self, store: Compute) -> bool:
        operands = [self.nodes[each] for each in store.operands]
        bases = [self.nodes[x.base] if isinstance(x, Slice) else x for x in operands]
        return any(isinstance(x, Load | Compute) and x.storage == store.storage for x in bases)


def grouped(
    nodes: Sequence[Node], needed: Collection[int], limits: KernelLimits, isolates_stores: bool
) -> list[Group]:
    """The groups that put the results `needed` in memory, in the order in which they run.

    Stores run last. If `isolates_stores`, their kernels compute nothing else.
    """
    grouper, targets = _Grouper(nodes, needed, limits), set()
    for number in sorted(needed, reverse=True):
        if isinstance(node := nodes[number], Compute) and node.is_store:
            # A store that reads its own storage must come before the later stores.
            comes_first = isolates_stores and grouper.reads_own_storage(node)
            grouper.place(number, node, True, max(len(grouper.groups) - (not comes_first), 0))
            targets.add(node.storage)
    store_groups = len(grouper.groups)
    for number in reversed(range(len(nodes))):
        node, uses = nodes[number], grouper.uses[number]
        if isinstance(node, Slice):
            grouper.pass_on(number, node)
        elif isinstance(node, Compute) and not node.is_store and (uses or number in needed):
            if isolates_stores:
                grouper.uses[number] = {
                    use._replace(needs_memory=use.needs_memory or use.group < store_groups)
                    for use in uses
                }
            # The values that the stores write over must be in memory before them.
            is_earlier = isolates_stores or (number in needed and node.storage in targets)
            grouper.place(number, node, number in needed, store_groups if is_earlier else 0)
    return grouper.groups[::-1]
