"""Reads from a function's bytecode which variables from outside it depends on."""

import dis
import types
from typing import NamedTuple

from .._core.layout import memoize

_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
# What follows the load of the variable in `n += 1`, and in `counts["a"] += 1`.
_COUNTING = ["constant", "+="]
_COUNTING_AN_ITEM = ["constant", "COPY", "COPY", "[]", *_COUNTING, "SWAP", "SWAP", "STORE_SUBSCR"]
_SHORT_NAMES = {"LOAD_CONST": "constant", "LOAD_SMALL_INT": "constant", "BINARY_SUBSCR": "[]"}


class Path(NamedTuple):
    """A variable, and the attributes that the code then takes."""

    is_global: bool
    name: str
    attributes: tuple[str, ...]
    is_tally: bool  # this use only counts or appends, so no result depends on it


class Variables(NamedTuple):
    paths: tuple[Path, ...]
    assigned: tuple[Path, ...]  # apart from tallies
    imports: tuple[str, ...]
    has_effects: bool  # it imports, or assigns to an attribute or to a variable from outside


def _tally_end(steps: list[dis.Instruction], at: int) -> int | None:
    """Where the statement that loads a variable at `at` ends, if it is a tally."""
    if steps[at + 1].opname in _ATTRIBUTES and steps[at + 1].argval == "append":
        return at + 1
    following = [
        step.argrepr if step.opname == "BINARY_OP" else _SHORT_NAMES.get(step.opname, step.opname)
        for step in steps[at + 1 : at + 1 + len(_COUNTING_AN_ITEM)]
    ]
    if following == _COUNTING_AN_ITEM:
        return at + len(following)
    stores = ([*_COUNTING, "STORE_GLOBAL"], [*_COUNTING, "STORE_DEREF"])
    return at + 3 if following[:3] in stores and steps[at + 3].argval == steps[at].argval else None


@memoize
def variables_of(code: types.CodeType) -> Variables:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    paths: list[Path] = []
    assigned: list[Path] = []
    imports = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
    has_effects, tally_end = False, None
    for at, step in enumerate(steps):
        is_outer = step.opname == "STORE_GLOBAL" or (
            step.opname == "STORE_DEREF" and step.argval in code.co_freevars
        )
        has_effects |= is_outer or step.opname in ("IMPORT_NAME", "STORE_ATTR")
        if is_outer and at != tally_end:
            assigned.append(Path(step.opname == "STORE_GLOBAL", step.argval, (), False))
        elif step.opname in _LOADS:
            end = next(n for n in range(at + 1, len(steps)) if steps[n].opname not in _ATTRIBUTES)
            attributes = tuple(each.argval for each in steps[at + 1 : end])
            tally_end = _tally_end(steps, at)
            is_global = step.opname != "LOAD_DEREF"
            paths.append(Path(is_global, step.argval, attributes, tally_end is not None))
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            inner = variables_of(constant)
            paths += inner.paths
            assigned += inner.assigned
            imports += inner.imports
            has_effects |= inner.has_effects
    return Variables(
        tuple(dict.fromkeys(paths)), tuple(dict.fromkeys(assigned)), tuple(imports), has_effects
    )
