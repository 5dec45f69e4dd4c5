"""Expands a kernel's macros, since types can be followed only in the text that results.

`preprocess` takes a source and gives its tokens. Every line keeps its number, so that an error can
name it. A directive whose outcome only the driver knows raises `Untranslatable`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_TOKEN = re.compile(
    r"""[A-Za-z_]\w* | \.?\d(?:[eEpP][+-]|[\w.])* | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
    | \.\.\. | <<= | >>= | -> | \+\+ | -- | << | >> | && | \|\| | \#\# | [-+*/%&|^!=<>]= | \S | \n
    """,
    re.VERBOSE,
)
_DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(\w*)((?:.*\\\n)*.*)", re.MULTILINE)
_DRIVERS_NAMES = ("cl_", "CL_", "__", "FP_FAST_")


class Untranslatable(Exception):
    """The source has something whose meaning the translation cannot be sure to keep."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(reason)
        self.line = line


class _Macro(NamedTuple):
    parameters: list[str] | None  # None if it takes no brackets
    body: list[str]


def without_comments(source: str) -> str:
    """Every line keeps its number."""
    return _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), source)


def closing(tokens: list[str], opening: int) -> int:
    """The place of the bracket that closes the one at `opening`."""
    depth = 0
    for place in range(opening, len(tokens)):
        depth += (tokens[place] == "(") - (tokens[place] == ")")
        if depth == 0:
            return place
    raise Untranslatable("a bracket is not closed")


def _arguments(tokens: list[str]) -> list[list[str]]:
    arguments: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if token == "," and depth == 0:
            arguments.append([])
        elif token != "\n":
            arguments[-1].append(token)
    return arguments


class _Preprocessor:
    def __init__(self, has_float64: bool) -> None:
        self.macros: dict[str, _Macro] = {}
        self.has_float64 = has_float64
        self.taken: list[bool] = []  # For each open conditional, this says if its text is kept.

    def expand(self, tokens: list[str], hidden: frozenset[str] = frozenset()) -> list[str]:
        """A macro is `hidden` inside its own expansion."""
        result, rest = [], tokens[::-1]
        while rest:
            token = rest.pop()
            macro = None if token in hidden else self.macros.get(token)
            if macro is None or (macro.parameters is not None and rest[-1:] != ["("]):
                result.append(token)
                continue
            body, breaks = macro.body, 0
            if macro.parameters is not None:
                ahead = rest[::-1]
                inside = ahead[1 : closing(ahead, 0)]
                del rest[-len(inside) - 2 :]
                body, breaks = self._substituted(token, inside, hidden), inside.count("\n")
            result += self.expand(body, hidden | {token})
            # The expansion can end in the name of a macro whose arguments follow it.
            if result and result[-1] != token and result[-1] in self.macros and rest[-1:] == ["("]:
                rest.append(result.pop())
            result += ["\n"] * breaks
        return result

    def _substituted(self, name: str, inside: list[str], hidden: frozenset[str]) -> list[str]:
        parameters, body = self.macros[name]
        arguments = _arguments(inside) if parameters or inside else []
        if len(arguments) != len(parameters or ()) or "#" in body or "..." in (parameters or ()):
            raise Untranslatable(f"the macro {name} has # or ..., or the wrong number of arguments")
        given = dict(zip(parameters or (), arguments))
        result: list[str] = []
        for before, token, after in zip(["", *body], body, [*body[1:], ""]):
            if before == "##":
                first, *others = given.get(token, [token]) or [""]
                result[-1:] = [result[-1] + first, *others]
            elif after == "##":
                result += given.get(token, [token]) or [""]
            elif token != "##":
                result += self.expand(given[token], hidden) if token in given else [token]
        return result

    def _is_defined(self, name: str) -> bool:
        if name == "cl_khr_fp64":
            return self.has_float64
        if name.startswith(_DRIVERS_NAMES) and name not in self.macros:
            raise Untranslatable(f"only the driver knows whether {name} is defined")
        return name in self.macros

    def obey(self, directive: str, text: str) -> Iterator[str]:
        words = _TOKEN.findall(text.replace("\\\n", " "))
        if directive in ("ifdef", "ifndef") and words:
            self.taken.append(self._is_defined(words[0]) == (directive == "ifdef"))
        elif directive == "else" and self.taken:
            self.taken[-1] = not self.taken[-1]
        elif directive == "endif" and self.taken:
            self.taken.pop()
        elif directive not in ("define", "undef", "pragma") or not words:
            raise Untranslatable(f"#{directive} is not understood here: use Mako's `% if`")
        elif not all(self.taken):
            return
        elif directive == "pragma":
            is_unroll = words[0] == "unroll"
            yield "#pragma " + " ".join(self.expand(words) if is_unroll else words)
        elif directive == "undef":
            self.macros.pop(words[0], None)
        elif text.lstrip().startswith(words[0] + "("):
            end = closing(words, 1)
            self.macros[words[0]] = _Macro(words[2:end:2], words[end + 1 :])
        else:
            self.macros[words[0]] = _Macro(None, words[1:])


def preprocess(source: str, has_float64: bool) -> list[str]:
    """The tokens of `source`. Each line break is one, and so is each whole `#pragma`."""
    state = _Preprocessor(has_float64)
    code, *rest = _DIRECTIVE.split(without_comments(source))
    tokens = _TOKEN.findall(code)
    for directive, text, code in zip(rest[::3], rest[1::3], rest[2::3]):
        try:
            tokens += state.obey(directive, text)
        except Untranslatable as error:
            raise Untranslatable(str(error), tokens.count("\n") + 1) from None
        tokens += ["\n"] * text.count("\n")
        is_kept = all(state.taken)
        tokens += state.expand(_TOKEN.findall(code)) if is_kept else ["\n"] * code.count("\n")
    return tokens
