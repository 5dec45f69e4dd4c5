"""Prints a kernel, and each function that it calls for each combination of address spaces.

Every function takes a `context`, which points to the shared and the global variables.
"""

import itertools
import re
from typing import NamedTuple

from . import cursors
from .barriers import Flow, Statement
from .c_types import UNFINISHED, dtype_name, innermost, is_array, is_pointer, is_reference
from .cursors import Cursor, Refusal, Type, identity, kind, type_of
from .expressions import Value, literal
from .objects import Objects, refusal_of
from .records import CompileException, Source, Translation


class Function(NamedTuple):
    name: str
    parameters: list[str]
    result: Value
    stores: list[str]  # The targets of those stores that its caller can see.
    has_folded: bool
    head: str
    body: Statement


def _block(*parts: Statement | str) -> Statement:
    statements = [Statement("plain", x) if isinstance(x, str) else x for x in parts]
    return Statement("block", parts=statements)


class Printer(Objects):
    def __init__(self, source: Source, masks_branches: bool) -> None:
        super().__init__(Flow(masks_branches))
        self._source, self._has_loops = source, False
        self._functions: dict[object, Function] = {}
        self._exits: list[Statement] = []  # These are the loops and switches around a statement.

    def translated(self, kernel: Cursor) -> Translation:
        try:
            return self._kernel(kernel, list(type_of(kernel).argument_types()))
        except Refusal as refusal:
            place = cursors.place_of([kernel, *self.path], self._source)
            message = f"{self._source.name} cannot be translated to OpenCL, because of {refusal}"
            raise CompileException(message + place) from None

    def _kernel(self, kernel: Cursor, types: list[Type]) -> Translation:
        if cursors.annotation(kernel) != "global":
            raise Refusal(f"{kernel.spelling}, which is not a __global__ function")
        arguments = [Value("", t, ("global",) * is_pointer(t)) for t in types]
        entry = self._function(kernel, None, arguments)
        parameters = []
        for declaration, t in zip(kernel.get_arguments(), types):
            own = t.get_pointee() if is_pointer(t) else t
            if is_reference(t) or self.types.new_spaces(own) or self.types.held_spaces(own):
                raise Refusal(f"the parameter {declaration.spelling}, which holds raw addresses")
            const = "const " * (own.is_const_qualified() and not self.drops_const)
            spelling = const + self.types.spell(t, ("global",))
            parameters.append((declaration.spelling, spelling, dtype_name(own)))
        functions = [
            f"{x.head}\n{self.flow.text(x.body, self.path)}\nreturn {x.result.text};\n}}"
            for x in self._functions.values()
        ]
        code = self.types.resolved("\n".join([*dict.fromkeys(self.types.definitions), *functions]))
        listed = tuple(parameters), tuple(self.variables.values()), tuple(self.shared.values())
        return Translation(code, entry.name, *listed, self._has_loops)

    def call(self, function: Cursor, this: Value | None, arguments: list[Value]) -> Value:
        own = self._function(function, this, arguments)
        texts = ([this.address] if this else []) + [x.text for x in arguments]
        for parameter, text in zip(own.parameters, texts):
            self.flow.depends(parameter, text)
        self.stores += own.stores[:1]
        self.has_folded &= not self.flow.waits(own.name)
        self.fold(own.has_folded)
        x = Value(f"{own.name}({', '.join(['context', *texts])})", *own.result[1:3])
        return self.target(x) if is_reference(x.type) else x

    def _function(self, declared: Cursor, this: Value | None, arguments: list[Value]) -> Function:
        spaces = itertools.chain([this.home] if this else [], *(x.spaces for x in arguments))
        key = identity(declared), *map(self.types.space, spaces)
        if (function := declared.get_definition()) is None:
            raise Refusal(f"{declared.spelling}, which has no body")
        if any(function == x for x in self.path):
            raise Refusal(f"{declared.spelling}, which calls itself")
        if key not in self._functions:
            outer = self.declarations, self.locals, self.stores, self.has_folded
            self.declarations, self.locals, self.stores, self.has_folded = [], {}, [], False
            self.path.append(function)
            self._functions[key] = self._printed(function, this, arguments)
            self.path.pop()
            self.declarations, self.locals, self.stores, self.has_folded = outer
        return self._functions[key]

    def _printed(self, function: Cursor, this: Value | None, arguments: list[Value]) -> Function:
        if this:
            self.locals["this"] = self.at(name := self.types.name("v"), this.type, (this.home,))
            self.declarations.append(f"{self.types.pointer_to(this.type, (this.home,))} {name}")
        types = type_of(function).argument_types()
        for declaration, t, x in zip(function.get_arguments(), types, arguments):
            self._bound(declaration, t, x.spaces)
        listed, self.declarations = self.declarations, []
        *others, last = function.get_children()
        constructs = kind(function) == "CONSTRUCTOR"
        t = type_of(function.semantic_parent) if constructs else type_of(function).get_result()
        result = self.locals["result"] = Value("", t) if kind(t) == "VOID" else self.variable(t)
        steps = self._constructed(result, others) if constructs else []
        body = _block(*steps, *self._statement(last).parts)
        name = self.types.name("f", function.spelling)
        if any(self.types.space(x) == UNFINISHED for x in self.types.held_spaces(t)):
            raise Refusal("a constructor that keeps a pointer to its own object")
        self.flow.follow(body)
        self.flow.depends(name, result.text)
        self.flow.waiting |= {name} if self.flow.waits(body) else set()
        head = f"INLINE {self.types.spell(t, result.spaces)} {name}(struct context *context"
        head += "".join(f", {x}" for x in listed) + ")\n{\n" + ";\n".join([*self.declarations, ""])
        names = [x.split()[-1] for x in listed]
        stores = [x for x in self.stores if not re.fullmatch(r"[\w.]+", x)]
        return Function(name, names, result, stores, self.has_folded, head, body)

    def _constructed(self, x: Value, children: list[Cursor]) -> list[str]:
        """The steps of a constructor's list of initialisers, in the order of the members."""
        self.locals["this"], fields = x._replace(home=UNFINISHED), self.types.fields(x.type)
        pairs = itertools.pairwise(children)
        written = {identity(a.referenced): b for a, b in pairs if kind(a) == "MEMBER_REF"}
        if sum(y.kind.is_expression() for y in children) != len(written.keys() & fields.keys()):
            raise Refusal("a constructor that calls another, or sets an anonymous member")
        steps = [f"{x.text} = {self.zero(x.type).text}"]
        for key, (name, t, spaces, _) in fields.items():
            steps += self.stores_of((f"{x.text}.{name}", t, spaces, 0), written.get(key))
        return steps

    def _bound(self, declaration: Cursor, t: Type, spaces: tuple[str, ...] = ()) -> Value:
        x = self.variable(t, spaces, declaration.spelling)
        self.locals[identity(declaration)] = self.target(x) if is_reference(t) else x
        return x

    def _declared(self, declaration: Cursor) -> list[str]:
        if kind(declaration) == "UNEXPOSED_DECL":
            raise Refusal("a structured binding")
        is_shared = cursors.annotation(declaration) == "shared"
        if kind(declaration) != "VAR_DECL" or is_shared or cursors.is_static(declaration):
            return []
        t, start = type_of(declaration), cursors.initialiser(declaration)
        x, element = self._bound(declaration, t), innermost(t)
        is_list = start and kind(start) == "INIT_LIST_EXPR"
        steps = self.stores_of((*x[:3], 0), start) if start and (is_list or t == element) else []
        count = t.get_size() // element.get_size()
        if not start or (len(steps) == count and not (is_list and kind(element) == "RECORD")):
            return steps
        fill = self.zero(element) if is_list else self.converted(self.value(start), element)
        self.types.unify(x.spaces, fill.spaces)
        target = x.text
        while is_array(t):
            t, extent = t.element_type, t.get_array_size()
            target += f"[k / {t.get_size() // element.get_size()} % {extent}]"
        return [f"for (int k = 0; k < {count}; k++) {target} = {fill.text}", *steps]

    def _statement(self, cursor: Cursor | None) -> Statement:
        if cursor is None:
            return _block()
        self.path.append(cursor)
        x = self._unplaced(cursor, kind(cursor), list(cursor.get_children()))
        for each in (x, *x.parts):
            each.cursor = each.cursor or cursor
        self.path.pop()
        return x

    def _unplaced(self, cursor: Cursor, what: str, children: list[Cursor]) -> Statement:
        if what in ("IF_STMT", "WHILE_STMT", "SWITCH_STMT") and kind(children[0]) == "VAR_DECL":
            raise Refusal("a declaration in a condition")
        match what.removesuffix("_STMT").lower():
            case "compound" | "null":
                return _block(*map(self._statement, children))
            case "unexposed" if len(children) == 1:  # It has a hint such as `#pragma unroll`.
                x, line = self._statement(children[0]), cursors.place_of([cursor], self._source)
                if hint := re.search(r"\n +# *pragma +unroll\b[ (]*(\d*)[ )]*($|//)", line):
                    (x.parts[-1] if x.kind == "block" else x).hint = f"#pragma unroll {hint[1]}\n"
                return x
            case "decl":
                return _block(*itertools.chain(*map(self._declared, children)))
            case "if":
                test = self.value(children[0]).text
                return Statement("if", test, [*map(self._statement, [*children, None][1:3])])
            case "while" | "switch" | "do" as word:
                return self._loop(word, *children[:: -1 if word == "do" else 1])
            case "for":
                start, end, step = self._clauses(cursor, children[:-1])
                return _block(self._statement(start), self._loop("while", end, children[-1], step))
            case "case" if len(children) == 2:
                number = literal(cursors.evaluate(children[0]) or 0, type_of(children[0]))
                return _block(f"case {number.text}: ", self._statement(children[1]))
            case "default":
                return _block("default: ", self._statement(children[0]))
            case "break" | "continue" as word:
                exits = [x for x in self._exits if x.kind != "switch" or word == "break"]
                return Statement(word, name=exits[-1].name)
            case "return":
                return _block(*map(self._returned, children), Statement("return", name="function"))
        if what.endswith("_STMT"):
            raise refusal_of(cursor)
        return Statement("plain", self.value(cursor).text)

    def _returned(self, cursor: Cursor) -> str:
        result = self.locals["result"]
        x = self.value(cursor) if is_reference(result.type) else self.passed(cursor, result.type)
        x = x.pointer(result.type) if is_reference(result.type) else x
        self.types.unify(result.spaces, x.spaces)
        return f"{result.text} = {x.text}" if result.text else x.text

    def _clauses(self, loop: Cursor, given: list[Cursor]) -> list[Cursor | None]:
        """The three clauses of a `for`. Only the source shows which ones are left out."""
        start, clauses = loop.extent.start, dict.fromkeys(range(3))
        text = dict(self._source.parts).get(start.file.name.rpartition("/")[2], "").encode()
        for x in given if len(given) != 3 else ():
            before = re.sub(
                rb"//.*|/\*(?s:.*?)\*/", b"", text[start.offset : x.extent.start.offset]
            )
            if not re.match(rb"for\b", before) or clauses.get(before.count(b";"), x):
                raise Refusal("a `for` that lacks a clause, in a macro or an included file")
            clauses[before.count(b";")] = x
        return given if len(given) == 3 else list(clauses.values())

    def _loop(self, what: str, test: Cursor, body: Cursor, step: Cursor = None) -> Statement:
        x = Statement(what, self.value(test).text if test else "1", name=self.types.name("loop"))
        had_folded = self.has_folded
        self._exits.append(x)
        x.parts = [self._statement(body), self._statement(step)]
        self._exits.pop()
        if what != "switch" and x.text not in ("(0 != 0)", "((uchar)0L)"):
            self._has_loops |= not cursors.is_ours(body)
            self.fold(self.has_folded and not had_folded and not self.flow.waits(x))
        return x
