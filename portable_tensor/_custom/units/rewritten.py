"""A function whose statements ask their units first, and the functions that it calls."""

import ast
import contextlib
import functools
import itertools
import linecache
from collections.abc import Iterator
from types import CellType, FunctionType, MethodType
from typing import Any

from .. import known
from .syntax import LOOPS, Source, blocks_in, fits_in_a_unit, in_scope, names_in, parsed, rebuilt
from .unit import Turns, Unit

_MOST_FUNCTIONS, _CALLS_PER_REVIEW = 256, 64
_STAYS = "no unit can hold it"
# These would see the variables that the rewriting adds.
_INSPECTING = frozenset({"locals", "vars", "dir", "eval", "exec", "_getframe", "currentframe"})


class Functions:
    """The rewritten forms of all that one function of `pt.jit` has called."""

    def __init__(self) -> None:
        self.forms: dict[tuple[int, int], Rewritten] = {}  # by the `id` of the code and the globals
        self._met: dict[tuple[int, int], Any] = {}  # This holds those, so that the numbers last.
        self._package = ""  # This is that of the first function.

    def _form_of(self, function: FunctionType) -> "Rewritten | None":
        code, variables = function.__code__, function.__globals__
        if (key := (id(code), id(variables))) not in self._met and len(self._met) < _MOST_FUNCTIONS:
            self._met[key], module = (code, variables), str(variables.get("__name__"))
            self._package = self._package or module.partition(".")[0]
            # Other people's installed packages have much code, and few tensors.
            is_own = "-packages" not in code.co_filename or module.startswith(self._package)
            if is_own and not known.is_library(module):
                with contextlib.suppress(LookupError, SyntaxError, ValueError, RecursionError):
                    self.forms[key] = Rewritten(self, Source(function), variables)
        return self.forms.get(key)

    def callee(self, function: Any, called: set["Rewritten"]) -> Any:
        """What does the same as `function`, with its units. That may be `function` itself."""
        if (kind := type(function)) is FunctionType:
            if form := self._form_of(function):
                called.add(form)
            return form.like(function) if form else function
        if kind is functools.partial:
            new = self.callee(old := function.func, called)
            return function if new is old else kind(new, *function.args, **function.keywords)
        if kind is MethodType:
            old, instance = function.__func__, function.__self__
        else:
            methods = (vars(x)["__call__"] for x in kind.__mro__ if "__call__" in vars(x))
            old, instance = next(methods, None), function
        new = self.callee(old, called) if type(old) is FunctionType else old
        return function if new is old else MethodType(new, instance)


class Rewritten:
    """Each statement's node gets these fields.

    number, end: its own number, and the first one after those of the statements inside it.
    around: the compound statements that it lies in.
    block: its list of statements.
    reason: why it runs as Python, if it must.
    unit: the last unit that started with it.
    """

    def __init__(self, functions: Functions, source: Source, variables: dict[str, Any]) -> None:
        self._functions, self._source, self._globals = functions, source, variables
        self.body, code, self._cell = source.body, source.code, CellType(self)
        names = names_in(self.body)
        if _INSPECTING & {*code.co_names} or any(x[:2] == "__" for x in names - {"__name__"}):
            raise LookupError("it may inspect its variables, or a class may mangle their names")
        self._statements: list[Any] = []
        self._number(self.body, ())
        declared = [x for x in in_scope(self.body) if isinstance(x, ast.Global | ast.Nonlocal)]
        self._declared = [x for x in declared if isinstance(x, ast.Global)]
        # The cells come from an inner function that names all variables.
        self.shared = {*code.co_cellvars, *code.co_freevars}
        names = names & {*code.co_varnames, *self.shared} | {"<result>"}
        named = ast.Tuple([ast.Name(x, ast.Load()) for x in names], ast.Load())
        naming = ast.Lambda(ast.arguments([], [], None, [], [], None, []), named)
        start = parsed(self.body[0], "RESULT = DONE = 0; CELLS = JIT.cells_of(_)", naming)
        body = [*declared, *start, *map(self._tested, self.body)]
        self._code = source.compiled(body, code.co_freevars)
        inner = (getattr(x, "co_freevars", ()) for x in self._code.co_consts)
        self.variables = set(next(each for each in inner if "<result>" in each))
        self.units: list[Unit | None] = [None] * len(self._statements)  # Those that are asked.
        self._turns: dict[int, Turns] = {}
        self._called: set[Rewritten] = set()
        self._calls, self.is_useful = 0, True  # It is while it, or what it calls, has units left.
        for node in self._statements:
            if node is node.block[0]:
                self.group(node.block)

    def _number(self, block: list[Any], around: tuple[Any, ...]) -> None:
        for at, node in reversed([*enumerate(block)]):
            if type(node) is ast.Return and node.value:  # A unit may compute what it returns.
                block[at : at + 1] = parsed(node, "RESULT = _; return RESULT", node.value)
        for node in block:
            node.number, node.around, node.block = len(self._statements), around, block
            node.reason = "" if fits_in_a_unit(node) else _STAYS
            self._statements.append(node)
            for inner in blocks_in(node):
                self._number(inner, (*around, node))
            node.end, node.unit = len(self._statements), None

    def instrumented(self, node: Any) -> Any:
        """A copy in which each inner statement has its test, and each call asks for its callee."""
        made = rebuilt(node, self._tested)
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") != "super":
            made.func = parsed(node.func, "JIT.callee(_)", made.func)[0].value
        if isinstance(node, LOOPS):
            made.body[:0] = parsed(node, "DONE = 0")
        if isinstance(node, ast.For) and isinstance(node.target, ast.Name):
            at = vars(node.body[0])["number"]
            made.iter = parsed(node.iter, f"JIT.start({at}, _, CELLS)", made.iter)[0].value
            made.body[:0] = parsed(node, f"if CELLS[{at}] and CELLS[{at}](CELLS): continue")
        return made

    def _tested(self, node: Any) -> Any:
        if isinstance(node, ast.Global | ast.Nonlocal):  # These have moved to the top.
            return parsed(node, "pass")[0]
        if getattr(node, "reason", _STAYS) is _STAYS:
            return self.instrumented(node)
        asks = f"(UNIT := JIT.units[{node.number}]) and (DONE := UNIT(CELLS))"
        (test,) = parsed(node, f"if DONE <= {node.number} and not ({asks}): pass")
        test.body = [self.instrumented(node)]
        return test

    def _function(self, code: Any, cells: dict[str, CellType]) -> FunctionType:
        closure = tuple([cells[x] if x != "<jit>" else self._cell for x in code.co_freevars])
        return FunctionType(code, self._globals, None, None, closure)

    def like(self, function: FunctionType) -> FunctionType:
        """The rewritten function, with the closure and the defaults of `function`."""
        self._calls += 1
        if self._calls % _CALLS_PER_REVIEW == 0:
            self.is_useful = any(x.is_useful for x in {*self._called} - {self})
            self.is_useful |= any(not x.reason for x in self._reached_units())
        if not self.is_useful:
            return function
        made = self._function(self._code, self.cells_of(function))
        made.__defaults__, made.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        made.__name__, made.__qualname__ = function.__name__, function.__qualname__
        return made

    def function_of(self, nodes: list[Any]) -> Any:
        """Compile a unit's statements. Given a frame's cells, the result makes a function."""
        declared = [ast.Nonlocal([name]) for name in names_in(nodes) & self.variables]
        own = "<cells>", "<done>", "<mark>", "<follower>"
        code = self._source.compiled([*self._declared, *declared, *nodes], self.variables, own)
        names = code.co_names + self._source.code.co_names  # CuPy's rules look for its name there.
        return functools.partial(self._function, code.replace(co_names=names))

    def cells_of(self, function: FunctionType) -> dict[Any, Any]:
        return dict(zip(function.__code__.co_freevars, function.__closure__ or ()))

    def callee(self, function: Any) -> Any:
        is_known = id(function) in known.STEADY
        return function if is_known else self._functions.callee(function, self._called)

    def start(self, at: int, turns: Any, cells: dict[Any, Any]) -> Any:
        """What a loop is to iterate over. If its turns can be taken together, `cells` says how."""
        first, cells[at] = self._statements[at], None
        if type(turns) is not range:
            return turns
        if at not in self._turns and first.unit and first.unit.run == first.block:
            self._turns[at] = Turns(self, first.unit, turns.step)
        if (unit := self._turns.get(at)) and unit.step == turns.step and not unit.reason:
            cells[at] = functools.partial(unit.take, turns := iter(turns))
        return turns

    def group(self, block: list[Any]) -> None:
        """Make a unit of each run of statements that need not run as Python."""
        for is_python, members in itertools.groupby(block, lambda x: bool(x.reason)):
            first, *others = run = list(members)
            for node in run if is_python else others:
                node.unit = self.units[node.number] = None
            if not is_python:
                unit = first.unit if first.unit and first.unit.run == run else Unit(self, run)
                first.unit, self.units[first.number] = unit, None if unit.reason else unit

    def _reached_units(self) -> list[Unit]:
        turns = [unit for unit in [*self._turns.values()] if unit.replays and not unit.reason]
        return [x.unit for x in self._statements if x.unit and x.unit.visits] + turns

    def explanation(self) -> Iterator[str]:
        """The function's lines, each with what has become of it."""
        code = self._source.code
        reasons = (x for x in self._statements[::-1] if x.reason and type(x) is not ast.Return)
        notes = {x.lineno: f"Python: {x.reason}" for x in reasons}
        for unit in self._reached_units():
            note = f"Python: {unit.reason or 'it has not been replayed yet'}"
            if unit.replays and not unit.reason:
                note = f"replayed {unit.replays} times" + ", in batches" * (type(unit) is Turns)
                note += "".join(f"; {name} changes" for name in sorted(unit.changing))
            notes |= {node.lineno: note for node in unit.run}
        yield f"\n{code.co_qualname}, in {code.co_filename}"
        for number in range(code.co_firstlineno, self.body[-1].end_lineno + 1):
            line = f"{number:>5} {linecache.getline(code.co_filename, number).rstrip()}"
            yield f"{line:<60}  # {notes[number]}" if number in notes else line
