"""Reads a function's bytecode, to learn what the function may use when it runs.

`uses_of` takes a code object, and gives the outer variables, attributes and modules that it names,
with those of the functions defined inside it. Only the instructions listed here are understood. Any
other, such as one that a later Python adds, makes the code unsteady.
"""

import dis
import functools
import types
from collections.abc import Iterator
from typing import NamedTuple

# These move values, compute with operators, build containers, call and jump. They reach nothing
# but their operands.
_PLAIN = """
    BINARY_OP BINARY_SLICE BINARY_SUBSCR BUILD_CONST_KEY_MAP BUILD_LIST BUILD_MAP BUILD_SET
    BUILD_SLICE BUILD_STRING BUILD_TUPLE CALL CALL_FUNCTION_EX CALL_INTRINSIC_1 CALL_KW COMPARE_OP
    CONTAINS_OP COPY COPY_FREE_VARS DELETE_FAST DELETE_SUBSCR DICT_MERGE DICT_UPDATE END_FOR
    END_SEND FOR_ITER GET_ITER GET_LEN GET_YIELD_FROM_ITER IS_OP JUMP_BACKWARD
    JUMP_BACKWARD_NO_INTERRUPT JUMP_FORWARD JUMP_IF_FALSE_OR_POP JUMP_IF_TRUE_OR_POP KW_NAMES
    LIST_APPEND LIST_EXTEND LIST_TO_TUPLE LOAD_ASSERTION_ERROR LOAD_CLOSURE LOAD_COMMON_CONSTANT
    LOAD_CONST LOAD_FAST LOAD_FAST_AND_CLEAR LOAD_FAST_BORROW LOAD_FAST_BORROW_LOAD_FAST_BORROW
    LOAD_FAST_CHECK LOAD_FAST_LOAD_FAST LOAD_SMALL_INT MAKE_CELL MAKE_FUNCTION MAP_ADD MATCH_KEYS
    MATCH_MAPPING MATCH_SEQUENCE NOP NOT_TAKEN POP_EXCEPT POP_ITER POP_JUMP_BACKWARD_IF_FALSE
    POP_JUMP_BACKWARD_IF_NONE POP_JUMP_BACKWARD_IF_NOT_NONE POP_JUMP_BACKWARD_IF_TRUE
    POP_JUMP_FORWARD_IF_FALSE POP_JUMP_FORWARD_IF_NONE POP_JUMP_FORWARD_IF_NOT_NONE
    POP_JUMP_FORWARD_IF_TRUE POP_JUMP_IF_FALSE POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE
    POP_JUMP_IF_TRUE POP_TOP PRECALL PUSH_NULL RAISE_VARARGS RERAISE RESUME RETURN_CONST
    RETURN_GENERATOR RETURN_VALUE SEND SET_ADD SET_FUNCTION_ATTRIBUTE SET_UPDATE STORE_FAST
    STORE_FAST_LOAD_FAST STORE_FAST_STORE_FAST STORE_SLICE STORE_SUBSCR SWAP TO_BOOL UNARY_INVERT
    UNARY_NEGATIVE UNARY_NOT UNARY_POSITIVE UNPACK_EX UNPACK_SEQUENCE YIELD_VALUE CLEANUP_THROW
    BEFORE_WITH LOAD_SPECIAL
""".split()  # noqa: SIM905
_GLOBALS = ("LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL")
_CELLS = ("LOAD_DEREF", "STORE_DEREF", "DELETE_DEREF")
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_ATTRIBUTES = (*_ATTRIBUTE_LOADS, "LOAD_SUPER_ATTR", "STORE_ATTR", "DELETE_ATTR", "IMPORT_FROM")
_FORMATS = ("FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC", "CONVERT_VALUE")

# The special methods that Python calls to make text of an object.
TEXT_METHODS = frozenset({"__format__", "__repr__", "__str__"})
_CATCHES = "catches exceptions"


class Uses(NamedTuple):
    # Whether each is a global, its name, and the attributes that the code takes from it at once.
    variables: tuple[tuple[bool, str, tuple[str, ...]], ...]
    attributes: frozenset[str]  # of any object, with the special methods that statements call
    imports: tuple[str, ...]
    unsteady: tuple[tuple[int, str], ...]  # a line, and what it does that a replay cannot follow
    untraceable: tuple[tuple[int, str], ...]  # the same, for a trace


def with_inner_code(code: types.CodeType) -> Iterator[types.CodeType]:
    """This code, and that of every function defined inside it."""
    yield code
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield from with_inner_code(each)


@functools.lru_cache(maxsize=4096)
def uses_of(code: types.CodeType) -> Uses:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    variables, unsteady, untraceable = [], [], []
    imports: list[str] = []
    attributes: set[str] = set()
    line = code.co_firstlineno
    for at, step in enumerate(steps):
        kind, name = step.opname, step.argval
        # The first instruction of a handler has no line, so it takes that of the next.
        place = steps[at + (kind == "PUSH_EXC_INFO")].positions
        line = (place and place.lineno) or line
        if kind in _GLOBALS or kind in _CELLS:
            end = at + 1
            while kind.startswith("LOAD") and steps[end].opname in _ATTRIBUTE_LOADS:
                end += 1
            taken = tuple(each.argval for each in steps[at + 1 : end])
            # From Python 3.12 on, `super()` loads the class, but only to find its bases.
            if name != "__class__" or "super" not in code.co_names:
                variables.append((kind in _GLOBALS, name, taken))
            if kind == "LOAD_GLOBAL" and name == "type":
                untraceable.append((line, "calls `type`, where `isinstance` would work"))
        elif kind in _ATTRIBUTES:
            attributes.add(name)
        elif kind in _FORMATS or (kind == "BINARY_OP" and "%" in step.argrepr):
            attributes |= TEXT_METHODS
        elif kind == "IMPORT_NAME" and steps[at - 2].argval == 0:  # the level of an absolute import
            imports += name, name.partition(".")[0]
        elif kind == "WITH_EXCEPT_START":
            attributes |= {"__enter__", "__exit__"}
        elif kind == "PUSH_EXC_INFO":
            if steps[at + 1].opname != "WITH_EXCEPT_START":
                unsteady.append((line, _CATCHES))
                untraceable.append((line, _CATCHES))
        elif kind not in _PLAIN:
            unsteady.append((line, f"has the instruction {kind}"))
        if name == "suppress" and kind in (*_GLOBALS, *_ATTRIBUTES):  # that of contextlib
            untraceable.append((line, _CATCHES))
        if kind == "IS_OP" and type(steps[at - 1].argval) is bool:
            untraceable.append((line, "compares with `is`, where `==` would work"))
    for inner in (uses_of(each) for each in code.co_consts if isinstance(each, types.CodeType)):
        variables += inner.variables
        attributes |= inner.attributes
        imports += inner.imports
        unsteady += inner.unsteady
        untraceable += inner.untraceable
    variables, imports = [*dict.fromkeys(variables)], [*dict.fromkeys(imports)]
    return Uses((*variables,), frozenset(attributes), (*imports,), (*unsteady,), (*untraceable,))
