"""Cuts a tape into groups of rows, one for each kernel. It needs no device.

The rows are visited from last to first, so every use of a result is known when its turn comes. It
is then computed inside the kernels that use it, or else stored by a kernel that runs before them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .rows import POSITION, SCALAR, Computed, Given, Read, Reread, Row

_TWICE_COST = 20


class Limits(NamedTuple):
    """What one kernel may hold. With no steps, each operation gets a kernel of its own."""

    steps: int = 96
    tensors: int = 32  # a scalar counts as a quarter
    # These rows must read their operands as stored. A product among them must have no tail.
    lone_reductions: frozenset[int] = frozenset()


class Use(NamedTuple):
    group: int
    in_element: bool = False  # of the group's reduction
    views: tuple[int, ...] = ()  # the rows that lie between, from the nearest
    repeats: bool = False  # each element is needed several times
    needs_memory: bool = False


@dataclass
class Group:
    shape: int
    is_column_major: bool
    reason: str  # why its last row was not computed inside a later kernel
    outputs: list[int] = field(default_factory=list)
    rows: set[int] = field(default_factory=set)
    reduction: int | None = None
    is_tiled: bool = False  # a product of matrices
    can_be_tail: bool = True  # of a reduction
    steps: int = 0
    scalars: int = 0
    loads: set[tuple[int, bool, tuple[int, ...]]] = field(default_factory=set)


class _Weight(NamedTuple):
    """Of computing a result afresh from memory."""

    loads: int
    cost: int


def _weights(rows: Sequence[Row]) -> list[_Weight]:
    weights: list[_Weight] = []
    for row in rows:
        if isinstance(row, Computed) and not row.kind.recipe:
            parts = [weights[each] for each in set(row.operands)]
            weight = _Weight(
                sum(x.loads for x in parts), sum(x.cost for x in parts) + row.kind.cost
            )
        elif isinstance(row, Reread) and row.is_mapped:
            weight = weights[row.base]
        else:
            weight = _Weight(not isinstance(row, Given), 0)
        weights.append(weight)
    return weights


class _Grouper:
    def __init__(self, rows: Sequence[Row], limits: Limits) -> None:
        self.rows, self.limits, self.weights = rows, limits, _weights(rows)
        self.uses: list[set[Use]] = [set() for _ in rows]
        self.groups: list[Group] = []  # the last to run comes first

    def has_position(self, row: Computed) -> bool:
        return any(self.rows[each].kind == POSITION for each in row.operands)

    def suits_tail(self, row: Computed) -> bool:
        return row.kind.is_exact and not row.kind.tables and not self.has_position(row)

    def has_room(self, group: Group, row: Computed, copies: int = 1) -> bool:
        scalars = sum(self.rows[each].kind == SCALAR for each in row.operands)
        if group.is_tiled and len(row.operands) - scalars > 1:
            return False
        tensors = len(group.loads) + len(group.outputs) + copies * (len(row.operands) - scalars)
        return (
            group.steps + copies * len(row.kind.expression.steps) < self.limits.steps
            and tensors + (group.scalars + copies * scalars) / 4 <= self.limits.tensors
        )

    def compute(self, number: int, row: Computed, use: Use) -> None:
        """Have a group compute a row for one use."""
        group = self.groups[use.group]
        group.rows.add(number)
        group.steps += len(row.kind.expression.steps)
        group.loads.discard((number, use.in_element, use.views))
        if row.kind.recipe:
            group.reduction, group.is_tiled = number, row.kind.is_tiled
            is_lone = number in self.limits.lone_reductions
            use = Use(use.group, in_element=True, needs_memory=is_lone)
        elif not use.in_element:
            group.can_be_tail &= self.suits_tail(row)
        for place, each in enumerate(row.operands):
            operand = self.rows[each]
            if operand.kind == SCALAR:
                group.scalars += 1
                continue
            group.loads.add((each, use.in_element, use.views))
            is_broadcast = isinstance(operand, Computed | Reread) and operand.shape != row.domain
            self.uses[each].add(
                use._replace(
                    repeats=use.repeats or is_broadcast,
                    needs_memory=use.needs_memory or place in row.kind.tables,
                )
            )

    def pass_on(self, number: int, view: Reread) -> None:
        for use in self.uses[number]:
            views, loads = (number, *use.views), self.groups[use.group].loads
            loads.discard((number, use.in_element, use.views))
            loads.add((view.base, use.in_element, views))
            repeats, needs_memory = (
                use.repeats or view.repeats,
                use.needs_memory or not view.is_mapped,
            )
            self.uses[view.base].add(Use(use.group, use.in_element, views, repeats, needs_memory))

    def objection(self, number: int, row: Computed) -> str:
        """Why the row cannot be computed at each of its uses. Empty if it can."""
        uses = self.uses[number]
        if not self.limits.steps:
            return "fusion is off, or has not earned its compilation"
        if row.kind.recipe:
            return "it is a reduction or a product"
        if any(use.needs_memory for use in uses):
            return "a later operation needs it in memory"
        loads, cost = self.weights[number]
        # In two kernels, a function is about as quick to compute twice as to write and read back.
        is_twice = len(uses) == len({use.group for use in uses}) == 2 and cost <= _TWICE_COST
        is_cheap = loads * len(uses) <= max(len(uses), 4) and (cost <= 4 or is_twice)
        if len(uses) > 1 and not is_cheap:
            return "it is used in several places"
        if any(use.repeats for use in uses) and (loads > 3 or cost > 8):
            return "it is broadcast, which would repeat its work"
        for use in uses:
            group = self.groups[use.group]
            if not self.has_room(group, row, sum(each.group == use.group for each in uses)):
                return "the next kernel is full"
            if group.reduction is not None and not use.in_element and not self.suits_tail(row):
                return "it would round otherwise after a reduction"
            if self.has_position(row) and any(self.is_shifted(each) for each in use.views):
                return "a slice of it starts at another position"
        return ""

    def is_shifted(self, view: int) -> bool:
        row = self.rows[view]
        return isinstance(row, Reread) and row.is_shifted

    def host_for(self, number: int, row: Computed, is_held: bool, earliest: int) -> int | None:
        """An existing group, from number `earliest` on, that can store the row."""
        uses = self.uses[number]
        first = max((use.group for use in uses), default=0)
        is_in_step = {use for use in uses if use.group == first} == {Use(first)}
        for place in range(max(earliest, first + bool(uses and not is_in_step)), len(self.groups)):
            group, is_user = self.groups[place], is_in_step and place == first
            if (group.shape, group.is_column_major) != (row.shape, row.is_column_major):
                continue
            is_open = group.reduction is None  # to further outputs
            if row.kind.recipe:
                fits = is_user and is_open and group.can_be_tail
                if row.kind.is_tiled:
                    is_alone = len(uses) == len(group.outputs) == 1 and not is_held
                    is_barred = number in self.limits.lone_reductions
                    fits &= is_alone and len(group.loads) <= 2 and not is_barred
            else:
                fits = is_open or (is_user and self.suits_tail(row) and not group.is_tiled)
            if fits and self.has_room(group, row):
                return place
        return None

    def place(self, number: int, row: Computed, is_held: bool, earliest: int = 0) -> None:
        uses = self.uses[number]
        reason = "its result is held" if is_held else self.objection(number, row)
        if not reason:
            for use in sorted(uses):
                self.compute(number, row, use)
            return
        host = self.host_for(number, row, is_held, earliest)
        if host is None:
            host = len(self.groups)
            self.groups.append(Group(row.shape, row.is_column_major, reason))
        if is_held or uses != {Use(host)}:
            self.groups[host].outputs.append(number)
        self.compute(number, row, Use(host))


def grouped(
    rows: Sequence[Row], held: set[int], limits: Limits, has_store: bool, isolates_store: bool
) -> list[Group]:
    """The groups that compute the rows `held`, in the order that they run.

    If `has_store`, the last row writes a view. If `isolates_store`, it has a kernel to itself.
    """
    grouper = _Grouper(rows, limits)
    for number in reversed(range(len(rows))):
        row, uses = rows[number], grouper.uses[number]
        if isinstance(row, Read | Given) or not (uses or number in held):
            continue
        if isinstance(row, Reread):
            grouper.pass_on(number, row)
            continue
        # What the view is written over must be in memory first.
        is_under_store = has_store and number in held and row.slot == rows[-1][1]  # type: ignore[misc]
        if isolates_store:
            grouper.uses[number] = {
                use._replace(needs_memory=use.needs_memory or use.group == 0) for use in uses
            }
        grouper.place(number, row, number in held, int(is_under_store or isolates_store))
    return grouper.groups[::-1]
