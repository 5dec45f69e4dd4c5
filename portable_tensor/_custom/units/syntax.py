"""Finds a function's syntax tree, puts a test before each statement, and compiles the result.

    if <done> <= 7 and not ((<unit> := <jit>.units[7]) and (<done> := <unit>(<cells>))):
        statement 7, with each call `f(x)` as `<jit>.callee(f)(x)`

A unit that has run gives the number of the next statement after it, and otherwise 0. So plain code
runs in the function's own frame. All its variables are cells, which units read and assign.
"""

import __future__

import ast
import copy
import functools
import inspect
import linecache
import types
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ..recorded_call import with_filter

SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
LOOPS = (ast.For, ast.While)
_IN_UNITS = (ast.Assign, ast.AugAssign, ast.Expr, ast.If, ast.With, ast.Assert, ast.Raise, ast.Pass)
# Python has given any warnings about the source already.
_quietly = with_filter(("ignore", None, (SyntaxWarning, DeprecationWarning), None, 0))


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[Any]:
    """These nodes and all below them, but for what lies inside a function or a class."""
    for node in nodes:
        yield node
        yield from () if isinstance(node, SCOPES) else in_scope(ast.iter_child_nodes(node))


def blocks_in(node: Any) -> list[list[Any]]:
    """The statement's lists of statements, in the order in which they may run."""
    parts = (node, *getattr(node, "handlers", ()), *getattr(node, "cases", ()))
    blocks = (getattr(part, name, []) for name in ("body", "orelse", "finalbody") for part in parts)
    return [] if isinstance(node, SCOPES) else [*filter(None, blocks)]


def names_in(nodes: Iterable[Any], context: type = object) -> set[str]:
    every = (x for node in nodes for x in ast.walk(node))
    return {x.id for x in every if isinstance(x, ast.Name) and isinstance(x.ctx, context)}


def read_first(nodes: Sequence[Any], assigned: set[str]) -> set[str]:
    """The names that the statements may read before they have assigned them."""
    read: set[str] = set()
    for node in nodes:
        head = [x for x in ast.iter_child_nodes(node) if not isinstance(x, ast.stmt)]
        read |= names_in(head, object if isinstance(node, ast.AugAssign) else ast.Load) - assigned
        for block in blocks_in(node):
            is_turn = isinstance(node, ast.For) and block is node.body
            read |= read_first(block, assigned | _bound_by([node.target] if is_turn else []))
        assigned = assigned | _bound_by(getattr(node, "targets", ()))
    return read


def _bound_by(targets: Iterable[Any]) -> set[str]:
    every = (x for each in targets for x in getattr(each, "elts", [each]))
    return {x.id for x in every if isinstance(x, ast.Name)}


def parsed(place: Any, text: str, *parts: Any) -> list[Any]:
    """Statements at the line of `place`. Each `_` is a node or a name, and capitals are ours."""
    remaining = iter(parts)

    def filled(node: Any) -> Any:
        if isinstance(node, ast.Name) and (node.id == "_" or node.id.isupper()):
            part = next(remaining) if node.id == "_" else f"<{node.id.lower()}>"
            if not isinstance(part, str):
                return part
            node.id = part
        return ast.copy_location(rebuilt(node, filled), place)

    return [*map(filled, ast.parse(text).body)]


def fits_in_a_unit(node: Any, is_in_loop: bool = False) -> bool:
    if not isinstance(node, (*_IN_UNITS, *LOOPS)):
        return is_in_loop and isinstance(node, ast.Break | ast.Continue)
    yields = any(isinstance(x, ast.Yield | ast.YieldFrom) for x in in_scope([node]))
    return not (yields or "super" in names_in([node])) and all(
        fits_in_a_unit(each, is_in_loop or (isinstance(node, LOOPS) and block is node.body))
        for block in blocks_in(node)
        for each in block
    )


def rebuilt(node: Any, visit: Callable[[Any], Any]) -> Any:
    """A copy whose children have gone through `visit`. Functions and classes stay as they are."""

    def each(x: Any) -> Any:
        return [*map(each, x)] if type(x) is list else visit(x) if isinstance(x, ast.AST) else x

    fields = {name: each(x) for name, x in ast.iter_fields(node) if not isinstance(node, SCOPES)}
    return node if isinstance(node, SCOPES) else ast.copy_location(type(node)(**fields), node)


def _wrapped(text: str, name: str, body: list[Any], parameters: Sequence[str] = ()) -> Any:
    node: Any = ast.parse(f"{text}(): pass").body[0]
    node.name, node.body = name, body
    if parameters:
        node.args.args = [*map(ast.arg, parameters)]
    return node


@functools.lru_cache(maxsize=16)
@_quietly
def _module(text: str) -> tuple[list[str], list[Any]]:
    """The names that a module imports, and its functions."""
    tree = ast.parse(text)
    aliases = [x for x in in_scope(tree.body) if isinstance(x, ast.alias) and x.name != "*"]
    functions = [x for x in ast.walk(tree) if isinstance(x, ast.FunctionDef | ast.Lambda)]
    return [x.asname or x.name.partition(".")[0] for x in aliases], functions


class Source:
    """Raises LookupError unless a tree in the function's file compiles to its very code.

    So a file that has changed since its import counts as no source.
    """

    def __init__(self, function: types.FunctionType) -> None:
        code = self.code = function.__code__
        text = "".join(linecache.getlines(code.co_filename, function.__globals__))
        imports, nodes = _module(text)
        for node in nodes:
            first = min(x.lineno for x in [node, *getattr(node, "decorator_list", ())])
            # A notebook compiles each statement on its own, without the imports.
            for self._imports in (imports, []) if first == code.co_firstlineno else ():
                is_lambda, self._parameters = isinstance(node, ast.Lambda), node.args
                found = self._in_place(ast.Expr(node) if is_lambda else node, code.co_freevars)
                flags = found.co_flags & ~inspect.CO_NESTED | code.co_flags & inspect.CO_NESTED
                if found.replace(co_flags=flags) == code:
                    body = parsed(node.body, "return _", node.body) if is_lambda else node.body
                    self.body: list[Any] = copy.deepcopy(body)
                    return
        raise LookupError(code)

    def compiled(self, body: list[Any], outer: Iterable[str], own: Sequence[str] = ()) -> Any:
        """Code in this function's place, with `outer` variables, and `own` or its parameters."""
        node = _wrapped("def f", self.code.co_name, body, own)
        node.args = node.args if own else self._parameters
        node.lineno = node.end_lineno = self.code.co_firstlineno
        return self._in_place(node, [*outer, "<jit>"])

    @_quietly
    def _in_place(self, node: Any, outer: Sequence[str]) -> types.CodeType:
        """Compile it inside classes and functions of the right names, for `super` and mangling."""
        code, path = self.code, self.code.co_qualname.replace(".<locals>", "()").split(".")
        for name in reversed(path[:-1]):
            node = _wrapped("def f" if name[-1] == ")" else "class C", name.rstrip("()"), [node])
        first = path[0].rstrip("()")
        body = [node] if first in outer else [ast.Global([first]), node]
        top = _wrapped("def f", "<top>", body, outer)
        # Python compiles `name.method()` in another way if the module has imported the name.
        module = ast.Module([*(ast.Import([ast.alias(x)]) for x in self._imports), top], [])
        future = code.co_flags & __future__.annotations.compiler_flag
        whole = compile(ast.fix_missing_locations(module), code.co_filename, "exec", future, True)
        for _ in range(len(path) + 1):  # The lambdas in a function's defaults come before it.
            whole = [x for x in whole.co_consts if type(x) is types.CodeType][-1]
        return whole
