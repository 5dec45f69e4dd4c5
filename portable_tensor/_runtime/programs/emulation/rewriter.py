"""Follows the types through a parsed source, and rewrites its expressions in place.

A `Rewriter` takes the tree from syntax.py, and leaves each expression's new text in its place.
Every operand's effects still happen just once. Where that cannot be kept, it raises
`Untranslatable`.
"""

import re
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pycparser import c_ast

from . import built_ins
from .arithmetic import Arithmetic, Value
from .c_types import INT, NAMED_TYPES, Function, Number, Pointer, Struct, Type, common
from .preprocessor import Untranslatable
from .syntax import text_of

_ONE = Value("1", INT, 1)
# Compilers unroll loops of up to about this many turns.
_MOST_UNROLLED = 16


def _verbatim(x: Value) -> c_ast.Node:
    return c_ast.ID(x.text)


class Rewriter:
    def __init__(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        # Variables, functions and typedefs. A struct's tag is under "struct NAME".
        self.names: ChainMap[str, Type] = ChainMap({}, NAMED_TYPES)
        self.result: Type = None  # The function that is being read returns this.
        self.operations: dict[str, int] = {}  # Each function's count includes its callees'.
        self.effects = 0  # This counts the stores that have been read.
        self.line = 0

    @contextmanager
    def _scope(self) -> Iterator[None]:
        self.names = self.names.new_child()
        yield
        self.names = self.names.parents

    def statement(self, node: Any) -> Any:
        """The node that takes the place of `node`."""
        self.line = node.coord.line if node and node.coord else self.line
        match node:
            case c_ast.FileAST():
                node.ext = list(map(self.statement, node.ext))
            case c_ast.FuncDef():
                self._function(node)
            case c_ast.Decl() | c_ast.Typedef():
                t = self.names[node.name] = self._type(node.type)
                if getattr(node, "init", None):
                    node.init = self._initialiser(node.init, t)
            case c_ast.DeclList():
                node.decls = list(map(self.statement, node.decls))
            case c_ast.Compound():
                with self._scope():
                    node.block_items = list(map(self.statement, node.block_items or ()))
            case c_ast.If():
                node.cond = self._condition(node.cond)
                node.iftrue, node.iffalse = map(self.statement, (node.iftrue, node.iffalse))
            case c_ast.While() | c_ast.DoWhile() | c_ast.Switch():
                node.cond, node.stmt = self._condition(node.cond), self.statement(node.stmt)
            case c_ast.For():
                self._loop(node)
            case c_ast.Case() | c_ast.Default():
                node.stmts = list(map(self.statement, node.stmts or ()))
            case c_ast.Label():
                node.stmt = self.statement(node.stmt)
            case c_ast.Return():
                node.expr = node.expr and self._initialiser(node.expr, self.result)
            case None | c_ast.Pragma() | c_ast.EmptyStatement() | c_ast.StaticAssert():
                pass
            case c_ast.Break() | c_ast.Continue() | c_ast.Goto():
                pass
            case _:
                return _verbatim(self.value(node))
        return node

    def _function(self, node: Any) -> None:
        function = self.names[node.decl.name] = self._type(node.decl.type)
        assert isinstance(function, Function)
        self.result, self.arithmetic.operations = function.result, 0
        with self._scope():
            for parameter, t in zip(_parameters(node.decl.type), function.parameters):
                self.names[parameter.name] = t
            self.statement(node.body)
        self.operations[node.decl.name] = self.arithmetic.operations
        declared = (c_ast.ID(f"{t} {name}") for name, t in self.arithmetic.temporaries.items())
        # A pragma about contraction must stay first in its block.
        pragmas = [x for x in node.body.block_items[:1] if isinstance(x, c_ast.Pragma)]
        first = sum(pragma.string.startswith("OPENCL") for pragma in pragmas)
        node.body.block_items[first:first] = declared
        self.arithmetic.temporaries.clear()

    def _loop(self, node: Any) -> None:
        bound = getattr(getattr(node.cond, "right", None), "value", "")
        turns = int(bound) if bound.isdecimal() and int(bound) <= _MOST_UNROLLED else 1
        with self._scope():
            node.init, node.cond = self.statement(node.init), self._condition(node.cond)
            before = self.arithmetic.operations
            node.next, node.stmt = self.statement(node.next), self.statement(node.stmt)
            self.arithmetic.operations += max(turns - 1, 0) * (self.arithmetic.operations - before)

    def _condition(self, node: Any) -> Any:
        return node and _verbatim(self.arithmetic.truth(self.value(node)))

    def _type(self, node: Any) -> Type:
        match node:
            case c_ast.TypeDecl() | c_ast.Typename() | c_ast.Decl():
                return self._type(node.type)
            case c_ast.PtrDecl() | c_ast.ArrayDecl():
                return Pointer(self._type(node.type))
            case c_ast.FuncDecl():
                return Function(self._type(node.type), tuple(map(self._type, _parameters(node))))
            case c_ast.Struct() | c_ast.Union():
                tag = f"struct {node.name or id(node)}"
                struct = self.names.get(tag)
                if not isinstance(struct, Struct) or (node.decls and struct.fields):
                    struct = self.names[tag] = Struct()
                struct.fields |= {each.name: self._type(each) for each in node.decls or ()}
                return struct
            case c_ast.Enum():
                for enumerator in node.values.enumerators if node.values else ():
                    self.names[enumerator.name] = INT
                return INT
            case c_ast.IdentifierType():
                words = [word for word in node.names if word not in ("signed", "unsigned", "int")]
                return self.names.get("u" * ("unsigned" in node.names) + (words or ["int"])[-1])
        raise Untranslatable(f"a type made with {type(node).__name__} is not understood")

    def _initialiser(self, node: Any, t: Type) -> Any:
        if not isinstance(node, c_ast.InitList):
            return _verbatim(self.arithmetic.assigned(self.value(node), t))
        fields = list(t.fields) if isinstance(t, Struct) else []
        place = 0
        for number, each in enumerate(node.exprs):
            is_named = isinstance(each, c_ast.NamedInitializer)
            if is_named and len(each.name) > 1:
                raise Untranslatable("a nested designator is not understood")
            if isinstance(t, Struct):
                name = getattr(each.name[0], "name", None) if is_named else None
                place = fields.index(name) if name in fields else place
                if place >= len(fields):
                    raise Untranslatable("an initialiser needs all its braces")
                part = t.fields[fields[place]]
            else:
                part = Number(t.word) if isinstance(t, Number) else t and getattr(t, "target", None)
            if is_named:
                each.expr = self._initialiser(each.expr, part)
            else:
                node.exprs[number] = self._initialiser(each, part)
            place += 1
        return node

    def value(self, node: Any) -> Value:
        arithmetic = self.arithmetic
        self.line = node.coord.line if node.coord else self.line
        match node:
            case c_ast.ID():
                if node.name in self.names:
                    return Value(node.name, self.names[node.name])
                return built_ins.constant(node.name, arithmetic)
            case c_ast.Constant():
                return self._literal(node.type, node.value)
            case c_ast.BinaryOp():
                return arithmetic.binary(node.op, self.value(node.left), self.value(node.right))
            case c_ast.FuncCall() if isinstance(node.name, c_ast.ID):
                arguments = [self.value(each) for each in (node.args.exprs if node.args else ())]
                return self._call(node.name.name, arguments)
            case c_ast.Cast():
                return self._cast(node)
            case c_ast.ArrayRef():
                array, index = self.value(node.name), self.value(node.subscript)
                t = index.type if isinstance(index.type, Pointer) else array.type
                return Value(f"{array.text}[{index.text}]", _element(t))
            case c_ast.StructRef():
                whole = self.value(node.name)
                t = _element(whole.type) if node.type == "->" else whole.type
                return Value(
                    f"{whole.text}{node.type}{node.field.name}", _member(t, node.field.name)
                )
            case c_ast.Assignment():
                return self._assignment(node.op[:-1], node.lvalue, self.value(node.rvalue))
            case c_ast.UnaryOp():
                return self._unary(node.op, node.expr)
            case c_ast.TernaryOp():
                return arithmetic.choice(*map(self.value, (node.cond, node.iftrue, node.iffalse)))
            case c_ast.ExprList():
                values = [self.value(each) for each in node.exprs]
                return Value(f"({', '.join(x.text for x in values)})", values[-1].type)
            case c_ast.CompoundLiteral():
                t = self._type(node.type)
                node.init = self._initialiser(node.init, t)
                return Value(f"({text_of(node)})", t)
        raise Untranslatable(f"an expression of the kind {type(node).__name__} is not understood")

    def _literal(self, kind: str, text: str) -> Value:
        if kind in ("string", "char"):
            return Value(text, INT if kind == "char" else Pointer(Number("char")))
        is_hex = text[:2].lower() == "0x"
        if kind.endswith(("float", "double")):
            digits = text if kind == "double" else text[:-1]
            if kind == "double" and self.arithmetic.rewrites.float64 == "absent":
                kind, text = "float", text + "f"
            constant = float.fromhex(digits) if is_hex else float(digits)
            return self.arithmetic.number(
                text, Number("float" if kind == "float" else "double"), constant
            )
        digits = text.rstrip("uUlL")
        is_octal = digits.isdecimal() and digits[0] == "0"
        whole = int(digits, 8 if is_octal else 0)
        # C gives it the first type that holds it, of those that its suffix and base allow.
        for word, bits in (("int", 31), ("uint", 32), ("long", 63), ("ulong", 64)):
            is_unsigned = word[0] == "u"
            is_allowed = is_unsigned == ("unsigned" in kind) or (is_unsigned and digits[0] == "0")
            if whole < 2**bits and is_allowed and ("long" in word or "long" not in kind):
                break
        return Value(text, Number(word), whole)

    def _call(self, name: str, arguments: list[Value]) -> Value:
        function = self.names.get(name)
        if not isinstance(function, Function):
            self.effects += name.startswith("atom")
            return built_ins.call(name, arguments, self.arithmetic)
        self.arithmetic.operations += self.operations.get(name, 0)
        self.effects += any(isinstance(t, Pointer) for t in function.parameters)
        if len(arguments) != len(function.parameters):
            raise Untranslatable(f"{name} takes {len(function.parameters)} arguments")
        passed = map(self.arithmetic.assigned, arguments, function.parameters)
        return Value(f"{name}({', '.join(x.text for x in passed)})", function.result)

    def _cast(self, node: Any) -> Value:
        t, spelling = self._type(node.to_type), text_of(node.to_type)
        if isinstance(t, Number) and t.lanes > 1:
            if isinstance(getattr(node.expr, "name", None), c_ast.ExprList):
                raise Untranslatable("put brackets around a vector literal to take a part of it")
            if isinstance(node.expr, c_ast.ExprList):
                parts = [self.value(each) for each in node.expr.exprs]
                lanes = (Number(t.word, getattr(x.type, "lanes", 1)) for x in parts)
                listed = ", ".join(x.text for x in map(self.arithmetic.assigned, parts, lanes))
                return Value(f"(({spelling})({listed}))", t)
        x = self.value(node.expr)
        if not isinstance(t, Number):
            return Value(f"(({spelling}){x.text})", t)
        if self.arithmetic.is_emulated(x.type, t):
            return self.arithmetic.convert(x, t)
        return self.arithmetic.number(f"(({spelling})({x.text}))", t, x.constant)

    def _assignment(self, sign: str, place: Any, x: Value) -> Value:
        """`place = x`, or `place += x` for a sign of "+"."""
        arithmetic, effects = self.arithmetic, self.effects
        target = self.value(place)
        has_effects, self.effects = self.effects > effects, self.effects + 1
        if sign:
            combined = arithmetic.binary(sign, target, x)
            if combined.text == f"({target.text} {sign} {x.text})":
                return Value(f"({target.text} {sign}= {x.text})", target.type)
            if has_effects:
                raise Untranslatable(f"the left side of {sign}= may have effects: find it first")
            x = combined
        return Value(f"({target.text} = {arithmetic.assigned(x, target.type).text})", target.type)

    def _unary(self, sign: str, operand: Any) -> Value:
        arithmetic = self.arithmetic
        if isinstance(operand, c_ast.Typename):
            return Value(f"{sign}({text_of(operand)})", Number("ulong"))
        x = self.value(operand)
        if sign.endswith(("++", "--")):
            if not arithmetic.is_emulated(x.type):
                self.effects += 1
                text = f"({x.text}{sign[1:]})" if sign[0] == "p" else f"({sign}{x.text})"
                return Value(text, x.type)
            stepped = self._assignment(sign[-1], operand, _ONE)
            if sign[0] != "p":
                return stepped
            store, before = arithmetic.kept(x)
            return Value(f"({store}, {stepped.text}, {before.text})", x.type)
        if sign == "-":
            return arithmetic.negate(x)
        if sign == "+":
            return x
        if sign == "!":
            x = arithmetic.truth(x)
            return Value(f"(!{x.text})", x.type.truth if isinstance(x.type, Number) else INT)
        types = {"*": _element(x.type), "&": Pointer(x.type), "~": common(x.type)}
        return Value(f"({sign}({x.text}))", types.get(sign, Number("ulong")))


def _parameters(function: Any) -> list[Any]:
    listed = function.args.params if function.args else []
    return [] if len(listed) == 1 and text_of(listed[0]) == "void" else listed


def _element(t: Type) -> Type:
    return t.target if isinstance(t, Pointer) else Number(t.word) if isinstance(t, Number) else None


def _member(t: Type, name: str) -> Type:
    if isinstance(t, Number):
        is_half = name in ("lo", "hi", "even", "odd")
        return Number(t.word, (t.lanes + 1) // 2 if is_half else len(re.sub("^[sS]", "", name)))
    if not isinstance(t, Struct) or name not in t.fields:
        raise Untranslatable(f"the member {name} is not understood")
    return t.fields[name]
