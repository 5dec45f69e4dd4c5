"""Parses CUDA C++ with libclang, and reads what its Python bindings do not offer."""

import contextlib
import ctypes
import functools
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from clang import cindex

from ..._runtime.programs import template_lookup
from .records import CompileException, Source

Cursor: TypeAlias = Any
Type: TypeAlias = Any

# Our files are in the first folder and the user's in the second. Neither exists on a disk.
_OURS, _USERS = "/cuda/include/", "/cuda/"
_HEADERS = {
    "complex": "cupy/complex.cuh cuComplex.h cupy/cuComplex_bridge.h thrust/complex.h",
    "half": "cuda_fp16.h cupy/float16.cuh",
    "arrays": "cupy/carray.cuh",
    "standard": "cupy/cuda_workaround.h cupy/math_constants.h math_constants.h type_traits limits "
    "cuda/std/type_traits cuda/std/limits cuda/std/cstdint cstdint stdint.h cfloat float.h climits "
    "limits.h cmath math.h",
    "runtime": "cuda.h cuda_runtime.h device_launch_parameters.h cupy/atomics.cuh vector_types.h "
    "stdio.h cstdio stdlib.h cstdlib stddef.h cstddef assert.h cassert",
}
_FLAGS = "-xc++ -std=c++17 --target=x86_64-linux-gnu -nostdinc -fno-builtin -Wno-c++11-narrowing"
_INTEGER, _FLOAT = 1, 2  # These are kinds of CXEvalResult.


class Refusal(Exception):
    """Its text names a construct that is not translated."""

    place = ""


@functools.cache
def _function(name: str, result: Any, argument: Any = cindex.Cursor) -> Any:
    function = cindex.conf.lib[f"clang_{name}"]
    function.argtypes, function.restype = [argument], result
    return function


@functools.cache
def _headers() -> list[tuple[str, str]]:
    files = []
    for own, names in _HEADERS.items():
        text = template_lookup.template(f"cuda/{own}.cuh.mako").render()
        files += [(f"{_OURS}_{own}", text)]
        files += [(_OURS + name, f"#include <_{own}>") for name in names.split()]
    return files


def parse(source: Source) -> tuple[Cursor, bool]:
    """The kernel's declaration, and whether it has included files from a disk."""
    main = f"{source.main}\nauto _entry = &{source.entry};"
    files = [(_USERS + name, text) for name, text in source.parts]
    files += [(f"{_OURS}main", main), *_headers()]
    flags = [*_FLAGS.split(), "-Wpre-c++17-compat", f"-I{_OURS}", f"-I{_USERS}", "-include_runtime"]
    # NVRTC's other options choose a GPU or tune the code.
    options = re.sub(r"--(d)efine-macro=?|--(i)nclude-path=?", _short, " ".join(source.options))
    flags += [flag + value for flag, value in re.findall(r"(?<!\S)(-[DUI]) *(\S+)", options)]
    # Compilers differ in how much of the standard library a kernel gets without asking for it.
    for extra in ([], ["-include_standard"]):
        unit = cindex.Index.create().parse(f"{_OURS}main", flags + extra, files)
        errors = [each for each in unit.diagnostics if each.severity >= each.Error]
        if not errors:
            break
    # The cursors of `if (a; b) c;` cannot be told from those of `if (a) b; else c;`.
    errors += [each for each in unit.diagnostics if "initialization statements" in each.spelling]
    if errors:
        places = (place_of(each.location, source) for each in (errors[0], *errors[0].children))
        place = next(filter(None, places), "")
        raise CompileException(f"{source.name} does not compile: {errors[0].spelling}{place}")
    *_, entry = unit.cursor.get_children()
    *_, address = entry.get_children()
    reads_disk = any(not each.include.name.startswith(_USERS) for each in unit.get_includes())
    return operands(address)[0].referenced, reads_disk


def _short(option: re.Match[str]) -> str:
    return "-" + (option[1] or option[2]).upper()


def place_of(location: Any, source: Source) -> str:
    """The words that quote a line of the user's. They are empty for any other line."""
    name = location.file.name.removeprefix(_USERS) if location.file else ""
    if (text := dict(source.parts).get(name)) is None:
        return ""
    line = "".join(text.split("\n")[location.line - 1 : location.line]).strip()
    return f"\nin line {location.line} of its {name}:\n    {line}"


@contextlib.contextmanager
def located(cursor: Cursor, source: Source) -> Iterator[None]:
    """Gives a refusal the innermost line of the user's that it passes."""
    try:
        yield
    except Refusal as refusal:
        refusal.place = refusal.place or place_of(cursor.location, source)
        raise


def is_ours(cursor: Cursor) -> bool:
    return bool(cursor.location.file and cursor.location.file.name.startswith(_OURS))


def kind(of: Cursor | Type) -> str:
    try:
        return str(of.kind.name)
    except ValueError:  # The bindings lack some of the library's kinds.
        return "UNKNOWN_CONSTRUCT"


def type_of(cursor: Cursor) -> Type:
    return cursor.type.get_canonical()


def identity(declaration: Cursor) -> int:
    """The address of the first declaration. Each instance of a template has its own."""
    return int(declaration.canonical.data[0])


def is_expression(cursor: Cursor) -> bool:
    return kind(cursor) == "UNKNOWN_CONSTRUCT" or bool(cursor.kind.is_expression())


def operands(cursor: Cursor) -> list[Cursor]:
    return list(filter(is_expression, cursor.get_children()))


def annotation(declaration: Cursor) -> str:
    """What `__global__`, `__shared__` or a macro of our headers says of a declaration."""
    notes = (each for each in declaration.get_children() if kind(each) == "ANNOTATE_ATTR")
    return next((each.spelling for each in notes), "")


def _related(name: str, cursor: Cursor) -> Cursor | None:
    found = _function(name, cindex.Cursor)(cursor)
    return cindex.Cursor.from_cursor_result(found, None, [cursor])


def initialiser(declaration: Cursor) -> Cursor | None:
    """That of a variable or a field, or a parameter's default."""
    if kind(declaration) != "FIELD_DECL":
        return _related("Cursor_getVarDeclInitializer", declaration)
    # The other expressions in a field's declaration are extents and template arguments.
    own = type_of(declaration).spelling.removeprefix("const ")
    found = [x for x in operands(declaration) if type_of(x).spelling.removeprefix("const ") == own]
    return found[-1] if found else None


def members(record: Type) -> list[Cursor]:
    """What a class declares. An instance of a template shows nothing, so its pattern stands in."""
    declaration = record.get_declaration()
    while not (found := list(declaration.get_children())):
        if (declaration := _related("getSpecializedCursorTemplate", declaration)) is None:
            break
        declaration = declaration.get_definition() or declaration
    return found


def is_static(variable: Cursor) -> bool:
    return bool(_function("Cursor_hasVarDeclGlobalStorage", ctypes.c_int)(variable))


def operator_of(cursor: Cursor) -> str:
    """An operator's sign. That of a postfix operator starts with an x."""
    if kind(cursor) == "UNARY_OPERATOR":
        signs = "? x++ x-- ++ -- & * + - ~ ! __real __imag __extension__ co_await"
        return signs.split()[_function("getCursorUnaryOperatorKind", ctypes.c_int)(cursor)]
    signs = "? .* ->* * / % + - << >> <=> < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= "
    signs += "^= |= ,"
    return signs.split()[_function("getCursorBinaryOperatorKind", ctypes.c_int)(cursor)]


def evaluate(cursor: Cursor) -> int | float | None:
    """A constant's value. An unsigned one may come out negative. Side effects are ignored."""
    if not (result := _function("Cursor_Evaluate", ctypes.c_void_p)(cursor)):
        return None
    getters = {_INTEGER: ("LongLong", ctypes.c_longlong), _FLOAT: ("Double", ctypes.c_double)}
    getter = getters.get(_function("EvalResult_getKind", ctypes.c_int, ctypes.c_void_p)(result))
    value = getter and _function(f"EvalResult_getAs{getter[0]}", getter[1], ctypes.c_void_p)(result)
    _function("EvalResult_dispose", None, ctypes.c_void_p)(result)
    return value
