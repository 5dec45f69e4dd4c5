"""Prints a kernel and the functions that it calls.

Each instance of a template is printed once for each combination of its pointers' address spaces.
Every function takes a `context`, which points to the shared and the global variables.
"""

import itertools
import re
from collections import deque
from typing import NamedTuple

from . import cursors
from .barriers import Statement
from .c_types import UNFINISHED, dtype_name, innermost, is_array, is_pointer, is_reference
from .cursors import Cursor, Refusal, Type, identity, is_expression, kind, type_of
from .expressions import Value, literal
from .objects import Objects, Part, refusal_of
from .records import CompileException, Parameter, Source, Translation

_COMMENT = re.compile(r"//.*|/\*(?s:.*?)\*/")


class Function(NamedTuple):
    name: str
    parameters: list[str]
    result: Value
    has_stores: bool
    head: str
    body: Statement


def translated(kernel: Cursor, source: Source) -> Translation:
    try:
        with cursors.located(kernel, source):
            return Printer(source).kernel(kernel)
    except Refusal as refusal:
        message = f"{source.name} cannot be translated to OpenCL, because of {refusal}"
        raise CompileException(message + refusal.place) from None


class Printer(Objects):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._functions: dict[object, Function] = {}
        self._open: set[int] = set()
        self._results: list[Value] = []  # Each function that is being printed has one.
        self._exits: list[Statement] = []  # These are the loops and switches around a statement.
        self._has_loops = False

    def kernel(self, kernel: Cursor) -> Translation:
        if cursors.annotation(kernel) != "global":
            raise Refusal(f"{kernel.spelling}, which is not a __global__ function")
        types = list(type_of(kernel).argument_types())
        for t in types:
            if is_reference(t) or self._holds_pointer(t.get_pointee() if is_pointer(t) else t):
                raise Refusal(f"the parameter of type {t.spelling}, which holds a raw address")
        arguments = [Value("", t, ("global",) * is_pointer(t)) for t in types]
        entry = self._function(kernel, None, arguments)
        parameters = []
        for declaration, x in zip(kernel.get_arguments(), arguments):
            own = x.type.get_pointee() if x.spaces else x.type
            is_const = own.is_const_qualified() and not self.drops_const
            described = self.types.spell(x.type, x.spaces), bool(x.spaces), dtype_name(own)
            parameters.append(Parameter(declaration.spelling, *described, is_const))
        self.flow.finish()
        functions = "\n".join(
            f"{x.head}\n{self.flow.text(x.body)}\nreturn {x.result.text};\n}}"
            for x in self._functions.values()
        )
        return Translation(
            self.types.resolved("\n".join(self.types.definitions)),
            self.types.resolved(functions),
            entry.name,
            tuple(parameters),
            tuple(self.variables.values()),
            tuple(self.shared.values()),
            bool(self.shared) or "->dynamic" in functions or self.flow.waits(entry.name),
            self._has_loops,
        )

    def _holds_pointer(self, t: Type) -> bool:
        fields = self.types.fields(t) if kind(t := innermost(t)) == "RECORD" else []
        return is_pointer(t) or any(self._holds_pointer(field.type) for field in fields)

    def call(self, function: Cursor, this: Value | None, arguments: list[Value]) -> Value:
        own = self._function(function, this, arguments)
        texts = ([this.address] if this else []) + [x.text for x in arguments]
        for parameter, text in zip(own.parameters, texts):
            self.flow.depends(parameter, text)
        self.effects += own.has_stores
        self.stores += own.has_stores
        self.has_folded &= not self.flow.waits(own.name)
        x = Value(f"{own.name}({', '.join(['context', *texts])})", *own.result[1:3])
        return self.target(x) if is_reference(x.type) else x

    def _function(self, declared: Cursor, this: Value | None, arguments: list[Value]) -> Function:
        spaces = itertools.chain([this.home] if this else [], *(x.spaces for x in arguments))
        key = (identity(declared), *map(self.types.space, spaces))
        if key in self._functions:
            return self._functions[key]
        if (function := declared.get_definition()) is None or key[0] in self._open:
            reason = "has no definition" if function is None else "calls itself"
            raise Refusal(f"{declared.spelling}, which {reason}")
        outer = self.declarations, self.locals, self.this, self.effects, self.stores
        self.declarations, self.locals, self.this = [], {}, None
        self._open.add(identity(function))
        self._functions[key] = own = self._printed(function, this, arguments)
        self._open.remove(identity(function))
        self.declarations, self.locals, self.this, self.effects, self.stores = outer
        return own

    def _printed(self, function: Cursor, this: Value | None, arguments: list[Value]) -> Function:
        name, stores, parameters = self.types.name("f", function.spelling), self.stores, []
        if this:
            parameters.append(self.types.name("v", "this"))
            pointer = self.types.pointer_to(this.type, (this.home,))
            self.declarations.append(f"{pointer} {parameters[0]};")
            self.this = self.at(parameters[0], this.type, (this.home,))
        types = type_of(function).argument_types()
        for declaration, t, x in zip(function.get_arguments(), types, arguments):
            parameters.append(self._bind(declaration, self.variable(t, x.spaces)).text)
        listed = ", ".join(["struct context *context", *(x[:-1] for x in self.declarations)])
        self.declarations.clear()
        *others, body = function.get_children()
        is_constructor = kind(function) == "CONSTRUCTOR"
        t = type_of(function.semantic_parent) if is_constructor else type_of(function).get_result()
        result = Value("", t) if kind(t) == "VOID" else self.variable(t, hint="result")
        self._results.append(result)
        steps = self._constructed(result, others) if is_constructor else []
        block = Statement("block", parts=[Statement("plain", step) for step in steps])
        block.parts += self._statement(body).parts
        self._results.pop()
        self.flow.add_function(name, block, result.text)
        head = [f"INLINE {self.types.spell(t, result.spaces)} {name}({listed})", "{"]
        head += self.declarations
        return Function(name, parameters, result, self.stores > stores, "\n".join(head), block)

    def _constructed(self, x: Value, children: list[Cursor]) -> list[str]:
        """The steps of a constructor's list of initialisers, in the order of the members."""
        self.this, written, member = x._replace(home=UNFINISHED), {}, None
        for child in children:
            if kind(child) == "MEMBER_REF":
                member = child.referenced
            elif is_expression(child) and member is None:  # It calls another constructor.
                return self.initialised(x, child)
            elif is_expression(child):
                written[identity(member)], member = deque([child]), None
        steps = [f"{x.text} = {self.zero(x.type).text}"]
        for field, part in zip(self.types.fields(x.type), self.parts(Part(*x[:3]))):
            items = written.pop(identity(field.declaration), deque())
            steps += self.stores_of(self.leaves(part, items))
        if written:
            raise Refusal("a member of an anonymous struct or union")
        return steps

    def _bind(self, declaration: Cursor, x: Value) -> Value:
        self.locals[identity(declaration)] = self.target(x) if is_reference(x.type) else x
        return x

    def _declared(self, declaration: Cursor) -> list[str]:
        if kind(declaration) == "UNEXPOSED_DECL":
            raise Refusal("a structured binding")
        if kind(declaration) != "VAR_DECL":  # Types and assertions leave no code.
            return []
        if cursors.is_static(declaration) or cursors.annotation(declaration) == "shared":
            return []
        t, start = type_of(declaration), cursors.initialiser(declaration)
        x = self._bind(declaration, self.variable(t, hint=declaration.spelling))
        if start is None or not is_array(t):
            return [] if start is None else self.initialised(x, start)
        is_list, element = kind(start) == "INIT_LIST_EXPR", innermost(t)
        fill = self.zero(element) if is_list else self.converted(self.value(start), element)
        self.types.unify(x.spaces, fill.spaces)
        pointer = self.types.pointer_to(element, ("private", *x.spaces))
        loop = f"for (int k = 0; k < {t.get_size() // element.get_size()}; k++)"
        steps = self.initialised(x, start) if is_list else []
        is_full = len(steps) * element.get_size() == t.get_size() and kind(element) != "RECORD"
        return [f"{loop} (({pointer}){x.address})[k] = {fill.text}"] * (not is_full) + steps

    def _statement(self, cursor: Cursor | None) -> Statement:
        if cursor is None:
            return Statement("block")
        with cursors.located(cursor, self.source):
            x = self._unplaced(cursor, kind(cursor), list(cursor.get_children()))
        for each in x.walk() if self.flow.waits(x) else ():
            each.place = each.place or cursors.place_of(cursor.location, self.source)
        return x

    def _unplaced(self, cursor: Cursor, what: str, children: list[Cursor]) -> Statement:
        def block(*parts: Statement | str) -> Statement:
            own = [Statement("plain", x) if isinstance(x, str) else x for x in parts]
            return Statement("block", parts=own)

        if is_expression(cursor):
            return Statement("plain", self.value(cursor).text)
        if what in ("IF_STMT", "WHILE_STMT", "SWITCH_STMT") and not is_expression(children[0]):
            raise Refusal("a declaration in a condition")
        match what:
            case "COMPOUND_STMT" | "NULL_STMT":
                return block(*map(self._statement, children))
            case "UNEXPOSED_STMT" if len(children) == 1:  # It has a hint such as `#pragma unroll`.
                return self._statement(children[0])
            case "DECL_STMT":
                return block(*itertools.chain(*map(self._declared, children)))
            case "IF_STMT":
                condition = self.value(children[0]).text
                return Statement("if", condition, [*map(self._statement, [*children, None][1:3])])
            case "WHILE_STMT" | "SWITCH_STMT":
                return self._loop(what[:-5].lower(), *children)
            case "DO_STMT":
                return self._loop("do", *children[::-1])
            case "FOR_STMT":
                start, test, step = self._clauses(cursor, children[:-1])
                return block(self._statement(start), self._loop("while", test, children[-1], step))
            case "CASE_STMT" if len(children) == 2:
                number = literal(cursors.evaluate(children[0]) or 0, type_of(children[0]))
                return block(f"case {number.text}: ", self._statement(children[1]))
            case "DEFAULT_STMT" | "LABEL_STMT":
                label = f"label_{cursor.spelling}: " if cursor.spelling else "default: "
                return block(label, self._statement(children[0]))
            case "GOTO_STMT":
                self._has_loops = True
                return Statement("goto", f"goto label_{children[0].spelling}")
            case "BREAK_STMT" | "CONTINUE_STMT":
                exits = [x for x in self._exits if x.kind != "switch" or what == "BREAK_STMT"]
                return Statement(what[:-5].lower(), name=exits[-1].name)
            case "RETURN_STMT":
                return block(*map(self._returned, children), Statement("return", name="function"))
        raise refusal_of(cursor)

    def _returned(self, cursor: Cursor) -> str:
        result = self._results[-1]
        if not is_reference(result.type):
            x = self.passed(cursor, result.type)
        elif (x := self.value(cursor)).address:
            x = Value(x.address, result.type, (x.home, *x.spaces))
        else:
            raise Refusal("a result that refers to a temporary, or to one of two address spaces")
        self.types.unify(result.spaces, x.spaces)
        return f"{result.text} = {x.text}" if result.text else x.text

    def _clauses(self, loop: Cursor, given: list[Cursor]) -> list[Cursor | None]:
        """The three clauses of a `for`. Only the source shows which ones are left out."""
        if len(given) in (0, 3):
            return given or [None] * 3
        start, clauses = loop.extent.start, dict.fromkeys(range(3))
        text = dict(self.source.parts).get(start.file.name.rpartition("/")[2], "").encode()
        for clause in given:
            before = _COMMENT.sub("", text[start.offset : clause.extent.start.offset].decode())
            if not re.match(r"for\b", before) or clauses.get(before.count(";"), clause) is not None:
                raise Refusal("a `for` that lacks a clause, in a macro or an included file")
            clauses[before.count(";")] = clause
        return list(clauses.values())

    def _loop(self, what: str, test: Cursor, body: Cursor, step: Cursor = None) -> Statement:
        condition = "1" if test is None else self.value(test).text
        x = Statement(what, condition, name=self.types.name("loop"))
        had_folded = self.has_folded
        self._exits.append(x)
        x.parts = [self._statement(body), self._statement(step)]
        self._exits.pop()
        if what != "switch" and condition not in ("(0 != 0)", "((uchar)0L)"):
            self._has_loops |= not cursors.is_ours(body)
            if self.has_folded and not had_folded and not self.flow.waits(x):
                raise Refusal("a reduction without barriers, which relies on a warp's lock step")
        return x
