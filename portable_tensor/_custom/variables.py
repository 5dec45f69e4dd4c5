"""Reads from a function's bytecode which variables from outside it depends on."""

import dis
import types
from typing import NamedTuple

from .._core.layout import remembered

_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME")
_ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
# Between the load and the store of `n += 1`, `counts["a"] += 1` or `stats.calls += 1`.
_COUNTING = (
    "LOAD_CONST",
    "LOAD_SMALL_INT",
    "COPY",
    "SWAP",
    "BINARY_SUBSCR",
    "BINARY_OP",
    "LOAD_ATTR",
)


class Path(NamedTuple):
    """A variable, and the attributes that the code then takes."""

    is_global: bool
    name: str
    attributes: tuple[str, ...]
    is_tally: bool  # this use only counts or appends, so no result depends on it


class Variables(NamedTuple):
    paths: tuple[Path, ...]
    assigned: tuple[Path, ...]  # apart from tallies
    has_effects: bool  # it imports, or assigns to an attribute or to a variable from outside


def _tally_end(steps: list[dis.Instruction], at: int) -> int | None:
    """Where the statement that loads a variable at `at` ends, if it is a tally."""
    if steps[at + 1].opname in _ATTRIBUTES and steps[at + 1].argval == "append":
        return at + 1
    end = next(n for n in range(at + 1, len(steps)) if steps[n].opname not in _COUNTING)
    store, adds = steps[end], any(step.argrepr == "+=" for step in steps[at:end])
    is_own = store.opname in ("STORE_GLOBAL", "STORE_DEREF") and store.argval == steps[at].argval
    is_part = store.opname in ("STORE_SUBSCR", "STORE_ATTR") and steps[end - 1].opname == "SWAP"
    return end if adds and (is_own or is_part) else None


@remembered
def variables_of(code: types.CodeType) -> Variables:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    paths: list[Path] = []
    assigned: list[Path] = []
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
            has_effects |= inner.has_effects
    return Variables(tuple(dict.fromkeys(paths)), tuple(dict.fromkeys(assigned)), has_effects)
