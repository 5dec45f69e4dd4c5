"""Follows the numbers that change from one replay of a unit to the next.

While such a unit is recorded, its arithmetic, calls and subscripts go through a `Follower`. That
does each on the real values, and notes what it did with changing numbers as a line of Python. The
lines make the *formulas*, a function that gives a replay its scalars and the moves of its views.
Any use that it cannot redo *pins* the number: the formulas then demand the recorded value.
"""

import ast
import functools
import itertools
import math
import operator
import sys
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ..._core.layout import WIDEST_ACCESS
from ..._engine.recorder import recorder_of
from ..._numpy.base.tensor import Tensor
from ..._runtime import recording
from ..._runtime.instructions import Instruction, Parameter
from ..recorded_call import RecordedCall
from ..snapshot import Snapshot
from .syntax import names_in, parsed, rebuilt

NUMBERS = frozenset({int, float, bool, np.float64, np.float32, np.int64, np.int32, np.bool_})
_INDICES = (int, np.int64, np.int32, type(None), type(...))
_PURE = {*map(id, (abs, float, int, max, min, *vars(math).values(), *vars(operator).values()))}
# With a tensor, these choose their kernel by the number's type alone. A power does not.
_SIMPLE = "add sub mul truediv iadd isub imul itruediv lt le gt ge eq ne setitem"
_WITH_SCALARS = {id(getattr(operator, name)) for name in _SIMPLE.split()}
_NAMES = {"Mult": "mul", "Div": "truediv", "USub": "neg", "LtE": "le", "GtE": "ge", "NotEq": "ne"}
_NAMES |= {x: x.lower() for x in ("Add", "Sub", "FloorDiv", "Mod", "Pow", "Lt", "Gt", "Eq")}


class _Number(NamedTuple):
    """It exists only between two of the follower's methods, so the user's code never sees one."""

    value: Any
    name: str  # This is its variable in the formulas.


class _Offset(int):
    """Marks a view that moves, and all views of that. Each move has a subclass of its own.

    The moving views of a storage must all move alike. So code may compare their offsets, but what
    it learns from any other offset pins the move.
    """

    formula, statement, is_moving, is_pinned = "0", 0, False, False

    def __add__(self, shift: Any) -> Any:
        total = int(self) + shift
        return type(self)(total) if type(total) is int and self.is_moving else total

    def _compare(self, name: str, other: Any) -> Any:
        # Either side may have the mark of an earlier recording. Caches compare unequal offsets too.
        moves = [type(x) for x in (self, other) if getattr(x, "is_moving", False)]
        if moves and (name not in ("__eq__", "__ne__") or int.__eq__(self, other) is True):
            moves[0].is_pinned |= len(moves) == 1
        return getattr(int, name)(self, other)

    __radd__, __hash__ = __add__, int.__hash__


for _name in ("__sub__", "__rsub__", "__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(_Offset, _name, functools.partialmethod(_Offset._compare, _name))


def _as_user(function: Any, *given: Any) -> Any:
    """Call it as if from the user's line, which warnings and CuPy's rules look at."""
    frame: Any = sys._getframe()
    while frame.f_globals is globals():
        frame = frame.f_back
    return recording.caller_at(frame)(function, *given)


class _Subscripted(NamedTuple):
    follower: "Follower"
    x: Any

    def __getitem__(self, key: Any) -> Any:
        return _as_user(operator.getitem, *self.follower.moved(self.x, key))

    def __setitem__(self, key: Any, value: Any) -> None:
        self.follower.call(operator.setitem, *self.follower.moved(self.x, key), value)


def _ends(key: Any) -> list[Any]:
    if type(key) is tuple:
        return [x for entry in key for x in _ends(entry)]
    return [key.start, key.stop, key.step] if type(key) is slice else [key]


def _is_basic(key: Any) -> bool:
    is_nested = type(key) is tuple and tuple in map(type, key)
    return not is_nested and all(type(x) in _INDICES for x in _ends(key))


def _real(x: Any) -> Any:
    if type(x) in (tuple, slice) and _Number in map(type, _ends(x)):
        return tuple(map(_real, x)) if type(x) is tuple else slice(*map(_real, _ends(x)))
    return x.value if type(x) is _Number else x


class Follower:
    """`changing` has the values of the variables that the formulas take."""

    operator, keys = operator, np.s_  # The rewritten statements take these from here.

    def __init__(self, changing: dict[str, Any], snapshot: Snapshot) -> None:
        self.statement = 0  # A failed demand gives the number of the statement that made it.
        self._variables = {key: _Number(x, f"v{n}") for n, (key, x) in enumerate(changing.items())}
        self._lines = [f"def formulas({', '.join(x.name for x in self._variables.values())}):"]
        self._constants: dict[str, Any] = {}
        self._moves: dict[Any, list[type[_Offset]]] = {x: [] for x in snapshot.storages}
        self.scalars: dict[int, tuple[Any, _Number]] = {}  # The key is the scalar's `id`.
        self.load = self._variables.get

    def at(self, x: Any) -> _Subscripted:
        return _Subscripted(self, x)

    def update(self, function: Any, x: Any, key: Any) -> Any:
        """`x[key] += value` reads the element first, and computes the value after that."""
        old = self.at(x)[key]
        return lambda value: self.at(x).__setitem__(key, self.call(function, old, value))

    def _text(self, x: Any) -> str:
        self._constants[name := f"c{len(self._constants)}"] = x
        return x.name if type(x) is _Number else name

    def _assigned(self, formula: str) -> str:
        self._lines.append(f"{(name := f'n{len(self._lines)}')} = {formula}")
        return name

    def _demand(self, condition: str) -> None:
        self._lines.append(f"if not ({condition}): return {self.statement}")

    def pin(self, x: Any) -> Any:
        """The real value, which a replay must have too. The text tells 0.0 from -0.0."""
        if type(x) is _Number:
            self._demand(f"{x.name} == {self._text(x.value)}")
            self._demand(f"{x.name} or repr({x.name}) == {repr(0 if x.value else x.value)!r}")
        return _real(x)

    def store(self, name: str, x: Any) -> Any:
        self._variables.pop(name, None)
        return _real(self._variables.setdefault(name, x) if type(x) is _Number else x)

    def call(self, function: Any, *given: Any) -> Any:
        values, kinds = [*map(_real, given)], [*map(type, given)]
        is_pure = _Number in kinds and (id(function) in _PURE or type(function) is np.ufunc)
        takes_scalar = id(function) in _WITH_SCALARS and _Number in kinds and Tensor in kinds[:2]
        if takes_scalar and all(map(_is_basic, given[1:-1])):
            return self._with_scalar(function, given, kinds.index(_Number))
        result = _as_user(function, *values)
        if is_pure and NUMBERS.issuperset(map(type, (result, *values))):
            name = self._assigned(f"{self._text(function)}({', '.join(map(self._text, given))})")
            self._demand(f"type({name}) is {self._text(type(result))}")
            return _Number(result, name)
        for x in given:
            self.pin(x)
        return result

    def _with_scalar(self, function: Any, given: Any, at: int) -> Any:
        """Find the scalar that the engine makes of the number, so that it can be a parameter."""
        (value, _), tensor = given[at], given[at == 0]
        # The scalar is found by its identity, so it must not be an object that others have.
        value = np.array(value)[()] if isinstance(value, np.generic) else value
        before = (recorder := recorder_of(tensor.device)).last_call()
        result = _as_user(function, *given[:at], value, *given[at + 1 :])
        last, target = recorder.last_call(), (tensor if result is None else result).storage
        is_own = last is not before and last and last.recording is recording.current.get()
        if last and is_own and last.target is target and len(last.scalars) == 1:
            kind = (scalar := last.scalars[0]).dtype
            # A float16 is filled in as an integer with its bits.
            is_integer = kind.kind in "iu" and type(value) is int and tensor.dtype.kind != "f"
            is_plain = kind.char in "fdFD" or is_integer
            if is_plain and np.isfinite(scalar):  # Infinity stands in for an integer out of range.
                target.stamp = None  # It has bounds that follow from this value.
                self.scalars[id(scalar)] = scalar, given[at]
                return result
        self.pin(given[at])
        return result

    def moved(self, x: Any, key: Any) -> tuple[Any, Any]:
        """What to subscript, and the real key. If they give a view that moves, that gets a mark."""
        if (real := _real(key)) is key:
            return x, key
        entries = [entry for entry in (key if type(key) is tuple else [key]) if entry is not None]
        is_input = type(x) is Tensor and x.storage in self._moves and x.size
        if is_input and _is_basic(real):
            wide = [slice(None)] * (x.ndim + 1 - len(entries))
            entries = [each for entry in entries for each in (wide if entry is ... else [entry])]
            terms = [*map(self._term, entries, x.shape, x.strides)]
            terms += [x.offset.formula] if getattr(x.offset, "is_moving", False) else []
            move: Any = type("Offset", (_Offset,), {"statement": self.statement, "is_moving": True})
            move.formula, x = self._assigned(" + ".join(terms or "0")), x.with_layout(x.layout)
            self._moves[x.storage].append(move)
            x.offset = move(x.offset)
        else:
            for end in _ends(key):
                self.pin(end)
        return x, real

    def _term(self, entry: Any, extent: int, stride: int) -> str:
        """The move along one axis, with demands that keep the view's shape and keep it inside."""
        if type(entry) is _Number:
            low = 0 if entry.value >= 0 else -extent
            self._demand(f"{low} <= {entry.name} < {low + extent}")
            return f"(int({entry.name}) - {entry.value}) * {stride}"
        if _real(entry) is not entry:
            ends = _real(entry).indices(extent)[:2]
            given = zip(_ends(entry), ends)
            start, stop = (f"int({x.name})" if type(x) is _Number else at for x, at in given)
            if self.pin(entry.step) in (None, 1) and (length := ends[1] - ends[0]) > 0:
                self._demand(f"0 <= {start} == {stop} - {length} and {stop} <= {extent}")
                return f"({start} - {ends[0]}) * {stride}"
            self.pin(entry.start), self.pin(entry.stop)
        return "0"

    def finish(self, call: RecordedCall, outputs: Collection[str]) -> None:
        """Give the call its formulas, which also give the changing ones among `outputs`."""
        parameters = {key: Parameter(number) for number, key in enumerate(self.scalars)}
        used = {id(x) for each in call.instructions for x in each.scalars}
        places = (x for each in call.instructions for x in each.places)
        fixed = {x.buffer for x in places if not getattr(x.offset, "is_moving", False)}
        for at, (work, own, scalars) in enumerate(call.instructions):
            own = tuple(x._replace(offset=int(x.offset)) for x in own)
            scalars = tuple(parameters.get(id(x), x) for x in scalars)
            call.instructions[at] = Instruction(work, own, scalars)
        for key, (_, number) in self.scalars.items():  # A plan may have made another scalar of it.
            self.pin(None if key in used else number)
        for at, moves in enumerate(self._moves.values()):
            is_fixed = at in fixed or any(move.is_pinned for move in moves)
            for move in moves:
                first = 0 if is_fixed else moves[0].formula
                self.statement = move.statement
                # Kernels are chosen by the alignment of their operands.
                self._demand(f"{move.formula} == {first} and not {first} % {WIDEST_ACCESS}")
        firsts = "".join(f"{each[0].formula if each else 0}, " for each in self._moves.values())
        made = "".join(f"{self._text(type(x))}({n.name}), " for x, n in self.scalars.values())
        numbers = "".join(f"{x!r}: {n.name}, " for x, n in self._variables.items() if x in outputs)
        self._lines.append(f"return [{firsts}], [{made}], {{{numbers}}}")
        exec("\n ".join(self._lines), self._constants)
        call.formulas = np.errstate(all="raise")(self._constants.pop("formulas"))

    def close(self) -> None:
        """Views that outlive the recording are ordinary ones."""
        for move in itertools.chain(*self._moves.values()):
            move.is_moving = False


class Following:
    """Sends statements' work through the follower, for variables whose assignments it sees."""

    def __init__(self, nodes: list[Any], variables: Collection[str]) -> None:
        every: list[Any] = [x for node in nodes for x in ast.walk(node)]
        seen = {id(x.targets[0]) for x in every if type(x) is ast.Assign and len(x.targets) == 1}
        seen |= {id(x.target) for x in every if type(x) is ast.AugAssign and self._name_of(x)}
        stores = (x for x in every if type(x) is ast.Name and type(x.ctx) is not ast.Load)
        hidden = names_in(x for x in every if type(x) is ast.Lambda)  # such as in its defaults
        self.names = set(variables) - {x.id for x in stores if id(x) not in seen} - hidden

    def _name_of(self, node: Any) -> str | None:
        operation = node.ops[0] if type(node) is ast.Compare else getattr(node, "op", None)
        return _NAMES.get(type(operation).__name__)

    def _followed(self, node: Any) -> Any:
        """An expression that may give a `_Number`, or None if the follower cannot take it."""
        operation = self._name_of(node)
        function = f"FOLLOWER.operator.{'i' * (type(node) is ast.AugAssign)}{operation}, "
        match node:
            case ast.Name(name) if name in self.names:
                return parsed(node, f"FOLLOWER.load({name!r}, _)", name)[0].value
            case ast.BinOp(x, _, y) | ast.Compare(x, _, [y]) | ast.AugAssign(x, _, y) if operation:
                given = [x, y]
            case ast.UnaryOp(_, x) if operation:
                given = [x]
            case ast.Call(x, arguments, []) if ast.Starred not in map(type, arguments):
                function, given = "", [x, *arguments]
            case _:
                return None
        text = f"FOLLOWER.call({function}{', '.join('_' * len(given))})"
        return parsed(node, text, *map(self._operand, given))[0].value

    def _operand(self, node: Any) -> Any:
        return self._followed(node) or self.visit(node)

    def _key(self, node: Any) -> Any:
        is_nested = isinstance(node, ast.Slice | ast.Tuple)
        return rebuilt(node, self._key) if is_nested else self._operand(node)

    def visit(self, node: Any) -> Any:
        match node:
            case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)) if name in self.names:
                value = self._followed(node) or self._operand(node.value)
                return parsed(node, f"_ = FOLLOWER.store({name!r}, _)", name, value)[0]
            case ast.Assign([ast.Subscript() as target], value):
                return parsed(node, "_ = _", self.visit(target), self._operand(value))[0]
            case ast.AugAssign(ast.Subscript(x, key), _, value) if operation := self._name_of(node):
                text = f"FOLLOWER.update(FOLLOWER.operator.i{operation}, _, FOLLOWER.keys[_])(_)"
                return parsed(node, text, self.visit(x), self._key(key), self._operand(value))[0]
            case ast.Subscript(value, key, context):
                value = parsed(node, "FOLLOWER.at(_)", self.visit(value))[0].value
                return ast.copy_location(ast.Subscript(value, self._key(key), context), node)
            case ast.expr() if followed := self._followed(node):
                return parsed(node, "FOLLOWER.pin(_)", followed)[0].value
        return rebuilt(node, self.visit)
