"""Records and replays a unit, and gives it up if that fails.

Its statements are compiled as a function whose variables are the cells of the user's frame. So a
recording leaves them as plain code would, also if it raises. A replay assigns them in one atomic
change with its last launches, so Ctrl-C finds the variables and the tensors at the same statement.
"""

import ast
import contextlib
import functools
import itertools
import re
from collections.abc import Iterable, Sequence
from types import CellType
from typing import Any

from ..._core.atomic import Action, atomically
from ..._numpy.base.tensor import Tensor
from ..._runtime import recording
from .. import recordings as policy
from ..recorded_call import Fallback, can_give, key_of, record
from ..snapshot import EMPTY_CELL, Snapshot
from .formulas import NUMBERS, Follower, Following
from .syntax import LOOPS, names_in, parsed, read_first

Cells = dict[str, CellType]

# So many turns are one replay. Views that move by equal steps then keep their alignment.
_TURNS = 16
# An outer recording serves a short loop best if it hears the loop's own operations.
_LONG_LOOP = 8 * _TURNS
_MOST_OPERATIONS = 128  # A longer turn gains little from the company of others.


def _values(cells: Cells, names: Iterable[str]) -> dict[str, Any]:
    """Those of the variables that have one."""
    return {name: cells[name].cell_contents for name in names if cells[name] != EMPTY_CELL}


def _assigning(cells: Cells, numbers: Any, dropped: Iterable[str], values: Any) -> list[Action]:
    # The first action holds the old values, so that their finalisers run only after the last.
    actions: list[Action] = [(id, _values(cells, [*dropped, *(values := values | numbers)]))]
    actions += [(setattr, cells[name], "cell_contents", x) for name, x in values.items()]
    return actions + [(delattr, cells[name], "cell_contents") for name in dropped]


class Unit(policy.Recordings):
    """`owner` is the rewritten function, and `run` has statements of one of its blocks."""

    def __init__(self, owner: Any, run: list[Any]) -> None:
        super().__init__()
        self._owner, self.run = owner, run
        nodes = self._nodes(run)
        self._inputs = (read_first(nodes, set()) | names_in(nodes) & owner.shared) & owner.variables
        self._outputs = names_in(nodes, ast.Store) & owner.variables
        self._following = Following(nodes, {*owner.variables, "<first>"} - owner.shared)
        self.visits = self.operations = 0  # It has operations once a recording has fitted again.
        self.reason, self.is_in_long_loop = "", False  # It has a reason once it is given up.
        self.changing: set[str] = set()  # These variables hold numbers that the formulas take.
        self._numbers: dict[str, Any] = {}
        self._attributes: frozenset[str] = frozenset()
        self._seen: list[int] = []  # These are the hashes of the keys that had no recording.
        self._parts: list[Any] = []  # These are the hashes of each statement's last key.
        self._suspects: list[Any] = []
        self._compiled = functools.cache(self._compile)

    def _nodes(self, run: Sequence[Any], form: str = "") -> list[Any]:
        """The statements. In a form that is to run, each is followed by a call of `<mark>`."""
        nodes = []
        for at, node in enumerate(run):
            nodes += [self._owner.instrumented(node) if form == "plain" else node]
            nodes += parsed(node, f"MARK({at}); DONE = 0") if form else []
        return nodes

    def _compile(self, form: str, at: int | None = None) -> Any:
        nodes = self._nodes(self.run, form) if at is None else [self.run[at]]
        nodes = [*map(self._following.visit, nodes)] if form == "followed" else nodes
        function = self._owner.function_of(nodes)
        # A snapshot gets the variables' values apart from the code.
        return function if form else function({name: CellType() for name in self._owner.variables})

    def __call__(self, cells: Cells) -> int:
        """Replay or record the statements, and give the number of the next; or else give 0."""
        self.visits += 1
        if outer := recording.live():
            is_short = self.visits < _LONG_LOOP and not self.is_in_long_loop
            # Each recording takes some frames, which a recursive function may need.
            if is_short or outer.follows_numbers or (outer.outer and outer.outer.outer):
                return 0
        values = _values(cells, self._inputs)
        # Most statements run only once. Plain code knows whether it reads a missing variable.
        if self.visits == 1 or len(values) < len(self._inputs) or not policy.may_replay():
            return self._note_changes(values) and 0
        numbers = {name: values[name] for name in self.changing if type(values[name]) in NUMBERS}
        roots = values | {name: str(type(x)) for name, x in numbers.items()}
        snapshot = Snapshot((self._compiled(""), *roots.values()), self._attributes)
        if snapshot.reason:
            own = zip(self.run, self._snapshots(roots))
            self._suspects, snapshot = next((([x], y) for x, y in own if y.reason), ([], snapshot))
            return self._miss(policy.FAULTS[snapshot.is_lasting], snapshot.reason)
        if outer and snapshot.source:  # The outer recording may have seeded that generator.
            return 0
        self._attributes, key = snapshot.attributes, (tuple(numbers), *key_of(snapshot))
        kept = self.kept
        for call in self.matching(key, snapshot):
            try:
                found = call.formulas(*numbers.values())
            except Exception:  # Plain code will raise it, or warn.
                return self._miss(policy.LOOK)
            if type(found) is int:
                self._suspects = [self.run[found]]
                continue
            self.operations = call.operations
            if not self.accept(call, snapshot, True):
                return self._miss(policy.FAULTS[True], policy.TOO_LITTLE_WORK)
            moves, scalars, made = found
            call.replay(snapshot, moves, scalars, functools.partial(_assigning, cells, made))
            return self.run[-1].end
        if self.kept is not kept:  # A mask has changed, and only plain code can count it.
            return self._miss(policy.LOOK)
        self._seen = seen = [hash((*snapshot.parts,)), *self._seen[:15]]
        if not self._note_changes(values) and (seen[0] in seen[1:] or type(self) is Turns):
            return self._record(cells, numbers, snapshot, key)
        if self.debt > policy.PATIENCE // 2:
            old, self._parts = self._parts, [hash((*x.parts,)) for x in self._snapshots(roots)]
            self._suspects = [x for x, a, b in zip(self.run, old, self._parts) if a != b]
        return self._miss(policy.LOOK)

    def _note_changes(self, values: dict[str, Any]) -> bool:
        """Has another variable turned out to be a changing number?"""
        old, names = self._numbers, self._following.names - self.changing
        self._numbers = {name: x for name, x in values.items() if type(x) in NUMBERS}
        new = {name for name, x in self._numbers.items() if old.get(name, x) != x} & names
        self.changing = self.changing | new
        return bool(new)

    def _snapshots(self, roots: dict[str, Any]) -> list[Snapshot]:
        """One for each statement, of what it takes from the unit's inputs."""
        own = ([*map(roots.get, sorted(names_in([node])))] for node in self.run)
        return [Snapshot((self._compiled("", at), *each)) for at, each in enumerate(own)]

    def _miss(self, debt: int, reason: str = policy.UNSETTLED) -> int:
        """Past its patience, the suspects run as Python, and the others form new units."""
        self.debt += debt
        if self.debt > policy.PATIENCE and not self.reason:
            self.reason, self.kept = reason, []
            if reason is not policy.TOO_LITTLE_WORK and type(self) is Unit:
                self.operations = 0
                for node in self._suspects or self.run[-1:]:
                    node.reason = reason
            self._owner.group(self.run[0].block)
        return 0

    def _needed(self) -> set[str]:
        """The variables that may be read after the unit. Text may name them too."""
        start = next((x for x in self.run[0].around if isinstance(x, LOOPS)), self.run[0]).lineno
        own = {x for node in self.run for x in ast.walk(node)}
        others = [x for node in self._owner.body for x in ast.walk(node) if x not in own]
        text = " ".join(str(x.value) for x in others if type(x) is ast.Constant)
        later = {x.id for x in others if type(x) is ast.Name and x.lineno >= start}
        return later.union(re.findall(r"\w+", text), self._inputs)

    def _record(self, cells: Cells, numbers: dict[str, Any], snapshot: Snapshot, key: Any) -> int:
        if any(type(x) is Tensor and getattr(x.offset, "is_moving", 0) for x in snapshot.objects):
            return 0  # The mark is that of an outer recording, which has failed but still runs.
        run, follower, outputs = self.run, Follower(numbers, snapshot), self._outputs
        try:
            function = self._compiled("followed" if numbers else "plain")(cells)
        except RecursionError:
            return self._miss(policy.FAULTS[True], "its expressions are nested too deeply")
        # A replay that raises has assigned nothing, so no code may be left to notice that.
        is_tried = any(not isinstance(x, (*LOOPS, ast.If)) for x in run[0].around)
        is_watched = outputs & self._owner.shared or (is_tried and outputs - {"<result>"})
        is_sound: dict[int, bool] = {}  # after each statement's first run

        def mark(own: recording.Recording, at: int) -> None:
            if is_watched and own.steps:
                own.invalidate("it may raise an error after it has assigned a variable")
            if at not in is_sound:
                made = [*_values(cells, names_in([run[at]], ast.Store) & outputs).values()]
                is_sound[at] = not own.fault and snapshot.is_current() and can_give(made, snapshot)
            follower.statement = (at + 1) % len(run)

        def results() -> tuple[Any, dict[str, Any]]:
            own: Any = recording.current.get()
            own.follows_numbers, own.changing = bool(numbers), follower.scalars
            old = _values(cells, outputs - self._inputs)
            try:  # An empty cell will tell that nothing has assigned it.
                atomically(_assigning(cells, {}, old, {}))
                function(cells, 0, functools.partial(mark, own), follower)
            finally:
                atomically(_assigning(cells, {}, (), old | (made := _values(cells, outputs))))
            # A tensor that nothing reads again need not be stored.
            dropped = [x for x in made.keys() - self._needed() if type(made[x]) is Tensor]
            atomically(_assigning(cells, {}, dropped, {}))
            return dropped, {x: made[x] for x in made if x not in dropped}

        self._miss(policy.RECORDING)
        with contextlib.closing(follower):
            if isinstance(call := record(results, snapshot, self.doubted)[1], Fallback):
                self._suspects = [run[at] for at in is_sound if not is_sound[at]][:1]
                self._miss(policy.FAULTS[call.is_lasting], call.reason)
                return run[-1].end
            follower.finish(call, outputs)  # This changes the instructions, so it comes first.
        if is_watched and len(call.recurring.plain.parts) > 1:
            self._miss(policy.FAULTS[True], "Ctrl-C could stop it ahead of its variables")
        else:
            self.keep(key, call)
        return run[-1].end


class Turns(Unit):
    """Many turns of a loop over a range, whose body has settled as the one unit `body`."""

    def __init__(self, owner: Any, body: Unit, step: int) -> None:
        self.body, self.step, self._target = body, step, body.run[0].around[-1].target.id
        super().__init__(owner, body.run)
        self.visits, self.is_in_long_loop = 1, True

    def _nodes(self, run: Sequence[Any], form: str = "") -> list[Any]:
        text = f"FIRST = _\nfor TURN in {(*range(_TURNS),)}: _ = FIRST + TURN * {self.step}"
        start, turns = parsed(run[0].around[-1], text, self._target, self._target)
        turns.body += super()._nodes(run, form)
        return [start, turns]

    def take(self, iterator: Any, cells: Cells) -> bool:
        """Take this turn and those that follow it, if that is possible."""
        body, left = self.body, iterator.__length_hint__() + 1
        body.is_in_long_loop |= left >= _LONG_LOOP
        # A recording takes long, so it should be replayed several times.
        is_long = left >= _TURNS and (self.kept or body.visits + left >= _LONG_LOOP // 2)
        if self.reason or not (is_long and 0 < body.operations < _MOST_OPERATIONS):
            return False
        self.changing = self.changing | {*body.changing, self._target} & self._following.names
        return self(cells) > 0 and next(itertools.islice(iterator, _TURNS - 2, None)) is not None
