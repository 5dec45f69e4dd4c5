"""Parses CUDA C++ with libclang, and reads what its Python bindings do not offer."""

import ctypes
import functools
import re
from typing import Any

from clang import cindex
from clang.cindex import Cursor, Type

from ..._runtime.programs.template_lookup import template
from .records import CompileException, Source

_OURS, _USERS = "/cuda/include/", "/cuda/"  # Neither folder exists on a disk.
_HEADERS = {
    "runtime": "cuda.h cuda_runtime.h device_launch_parameters.h cupy/atomics.cuh stdio.h stdlib.h",
    "complex": "cupy/complex.cuh cuComplex.h cupy/cuComplex_bridge.h thrust/complex.h",
    "arrays": "cupy/carray.cuh cuda_fp16.h cupy/float16.cuh",
    "standard": "cupy/cuda_workaround.h cupy/math_constants.h math_constants.h type_traits limits "
    "cuda/std/type_traits cuda/std/limits cstdint stdint.h cfloat float.h limits.h cmath math.h",
}
_FLAGS = f"""-xc++ -std=c++17 --target=x86_64-linux-gnu -nostdinc -fno-builtin -Wpre-c++17-compat
    -Wno-c++11-narrowing -Wno-register -I{_OURS} -I{_USERS} -include_runtime""".split()
_UNARY = "? x++ x-- ++ -- & * + - ~ ! __real __imag __extension__"
_BINARY = "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^="


class Refusal(Exception):
    """Its text names a construct that is not translated."""


def _ask(name: str, result: Any, argument: Any) -> Any:
    function = cindex.conf.lib[f"clang_{name}"]
    function.argtypes, function.restype = [type(argument)], result
    answer = function(argument)
    return Cursor.from_cursor_result(answer, None, [argument]) if result is Cursor else answer


@functools.cache
def _headers() -> list[tuple[str, str]]:
    files = [(f"{_OURS}_{x}", template(f"cuda/{x}.cuh.mako").render()) for x in _HEADERS]
    return files + [(_OURS + y, f"#include <_{x}>") for x in _HEADERS for y in _HEADERS[x].split()]


def parse(source: Source) -> tuple[Cursor, bool]:
    """The kernel's declaration, and whether it has included files from a disk."""
    files = [(_USERS + name, text) for name, text in source.parts]
    files += [(f"{_OURS}main", source.main), *_headers()]
    # A value may hold spaces, as in `-DT=unsigned char`, or be the next option.
    pattern = r"(?m)^ *-(?:([DUI])|-(?=define-macro|undefine-macro|include-path)(.)[\w-]+=?)\s*(.+)"
    options = [(x or y.upper(), z) for x, y, z in re.findall(pattern, "\n".join(source.options))]
    flags = [f"-{x}{value}" for x, value in options if x == "I" or value.startswith("NDEBUG")]
    # Other macros come after our headers, whose own names, such as T, they would replace.
    words = {"D": "#define {0} {1}\n", "U": "#undef {0}\n", "I": ""}
    macros = "".join(words[x].format(*value.split("=", 1), 1) for x, value in options)
    files.append((f"{_OURS}_macros", macros))
    # Compilers differ in how much of the standard library a kernel gets without asking for it.
    for extra in ([], ["-include_standard"]):
        arguments = [*_FLAGS, *flags, *extra, "-include_macros"]
        unit = cindex.Index.create().parse(f"{_OURS}main", arguments, files)
        if not (errors := [x for x in unit.diagnostics if x.severity >= x.Error]):
            break
    # The cursors of `if (a; b) c;` cannot be told from those of `if (a) b; else c;`.
    for error in errors + [x for x in unit.diagnostics if "initialization statem" in x.spelling]:
        place = place_of([*error.children, error], source)
        raise CompileException(f"{source.name} does not compile: {error.spelling}{place}")
    *_, entry = unit.cursor.get_children()
    reads_disk = any(not each.include.name.startswith(_USERS) for each in unit.get_includes())
    return operands(initialiser(entry))[0].referenced, reads_disk


def place_of(path: list[Any], source: Source) -> str:
    """The words that quote the last of the user's lines among these cursors or diagnostics."""
    for at in (each.location for each in reversed(path) if each.location.file):
        if text := dict(source.parts).get(name := at.file.name.removeprefix(_USERS)):
            line = text.split("\n")[at.line - 1].strip()
            return f"\nin line {at.line} of its {name}:\n    {line}"
    return ""


def is_ours(cursor: Cursor) -> bool:
    return bool(cursor.location.file and cursor.location.file.name.startswith(_OURS))


def kind(of: Cursor | Type) -> str:
    try:
        return str(of.kind.name)
    except ValueError:  # The bindings lack some of the library's kinds.
        return "UNKNOWN"


def type_of(cursor: Cursor) -> Type:
    return cursor.type.get_canonical()


def identity(declaration: Cursor) -> int:
    """The address of the first declaration. Each instance of a template has its own."""
    return int(declaration.canonical.data[0])


def operands(cursor: Cursor) -> list[Cursor]:
    return [x for x in cursor.get_children() if kind(x) == "UNKNOWN" or x.kind.is_expression()]


def annotation(declaration: Cursor) -> str:
    """What `__global__`, `__shared__` or a macro of our headers says of a declaration."""
    return next((x.spelling for x in declaration.get_children() if kind(x) == "ANNOTATE_ATTR"), "")


def initialiser(variable: Cursor) -> Cursor | None:
    return _ask("Cursor_getVarDeclInitializer", Cursor, variable)


def is_static(variable: Cursor) -> bool:
    return bool(_ask("Cursor_hasVarDeclGlobalStorage", ctypes.c_int, variable))


def members(declaration: Cursor) -> list[Cursor]:
    """What a class declares. libclang lists nothing for an instance, so its template stands in."""
    found = [x for x in declaration.get_children() if not x.is_default_method()]
    pattern = _ask("getSpecializedCursorTemplate", Cursor, declaration)
    return found if pattern is None else found + members(pattern.get_definition() or pattern)


def operator_of(cursor: Cursor) -> str:
    """An operator's sign. That of a postfix operator starts with an x."""
    if kind(cursor) == "UNARY_OPERATOR":
        return _UNARY.split()[_ask("getCursorUnaryOperatorKind", ctypes.c_int, cursor)]
    return f"{_BINARY} |= ,".split()[_ask("getCursorBinaryOperatorKind", ctypes.c_int, cursor)]


def evaluate(cursor: Cursor) -> int | float | None:
    """A constant's value. An unsigned one may come out negative. Side effects are ignored."""
    result = ctypes.c_void_p(_ask("Cursor_Evaluate", ctypes.c_void_p, cursor))
    getters = {1: ("LongLong", ctypes.c_longlong), 2: ("Double", ctypes.c_double)}
    getter = getters.get(_ask("EvalResult_getKind", ctypes.c_int, result))
    value = getter and _ask(f"EvalResult_getAs{getter[0]}", getter[1], result)
    _ask("EvalResult_dispose", None, result)
    return value
