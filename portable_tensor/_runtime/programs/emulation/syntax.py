"""Reads and writes OpenCL C with pycparser, which knows only C.

A `Unit` takes a source, and gives its tree and later that tree's text. Address spaces, attributes
and assembly are disguised as C for the parser, and are put back in the text.
"""

import re
from typing import Any

from pycparser import c_ast, c_generator, c_lexer, c_parser

from .c_types import NAMED_TYPES
from .preprocessor import Untranslatable, closing, preprocess

_QUALIFIERS = {
    prefix + word
    for word in ("global", "local", "private", "constant", "kernel")
    for prefix in ("", "__")
}
_C_TYPES = {"char", "short", "int", "long", "float", "double"}
# An attribute or a piece of assembly is parsed as one name, which ends in its number.
_ATTRIBUTE, _ASSEMBLY = "__attribute_", "__assembly_"
_STAND_IN = re.compile(rf"\b(?:{_ATTRIBUTE}|{_ASSEMBLY})(\d+)\b")


class _Lexer(c_lexer.CLexer):
    line = 0  # The last token is here. Some of the parser's errors name no line.

    def token(self) -> Any:
        token = super().token()
        self.line = token.lineno if token else self.line
        if token and (token.value in _QUALIFIERS or token.value.startswith(_ATTRIBUTE)):
            token.type = "CONST"  # The parser keeps any qualifier's own spelling.
        return token


class Unit:
    """A parsed source. Change `tree`, and then ask for its `text`."""

    def __init__(self, source: str, has_float64: bool) -> None:
        self._set_aside: list[str] = []
        tokens = self._with_stand_ins(preprocess(source, has_float64))
        self.has_assembly = any(token.startswith(_ASSEMBLY) for token in tokens)
        names = sorted((NAMED_TYPES.keys() & tokens) - _C_TYPES)
        text = "".join(f"typedef int {name};" for name in names) + " ".join(tokens)
        parser = c_parser.CParser(lexer=_Lexer)
        try:
            self.tree = parser.parse(text)
        except c_parser.ParseError as error:
            place, _, reason = str(error).partition(": ")
            line = int(place.split(":")[1]) if ":" in place else parser.clex.line
            raise Untranslatable(f"this is not understood as C: {reason}", line) from None
        del self.tree.ext[: len(names)]

    def _with_stand_ins(self, tokens: list[str]) -> list[str]:
        result: list[str] = []
        place = statement = 0
        while place < len(tokens):
            token = tokens[place]
            if token in ("__attribute__", "asm", "__asm__") and "(" in tokens[place : place + 3]:
                end = closing(tokens, tokens.index("(", place))
                piece = tokens[place : end + 1]
                prefix = _ATTRIBUTE if token == "__attribute__" else _ASSEMBLY
                # C has no qualifier after a declared name, so an alignment goes to the front.
                trails = piece[3:4] == ["aligned"] and result[-1:] != ["}"]
                stand_in = f"{prefix}{len(self._set_aside)}"
                result.insert(statement if trails else len(result), stand_in)
                result += ["\n"] * piece.count("\n")
                self._set_aside.append(" ".join(piece).replace("\n", ""))
                place = end
            else:
                result.append(token)
                if token in (";", "{", "}") or token.startswith("#pragma"):
                    statement = len(result)
            if token.startswith("#pragma"):
                statement += 1  # This skips the line's break.
            place += 1
        return result

    def text(self) -> str:
        return _STAND_IN.sub(lambda found: self._set_aside[int(found[1])], text_of(self.tree))


def text_of(node: c_ast.Node) -> str:
    return str(c_generator.CGenerator().visit(node))
