"""The routines in cl_kernels/soft/, and the source of those that a kernel needs.

Each paragraph of those files defines one name. `find` gives a routine's signature, and `source`
gives the paragraphs of some routines. A paragraph may use only those that come before it.
"""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from .. import templates
from .c_types import Number

_FILES = ("arithmetic", "float32", "exact", "extended", "functions")
_NAME = re.compile(r"\b(?:(?:f64|f32|u128|ext|rough|F64|F32|EXT)_\w+|f64\b)")
_SIGNATURE = re.compile(r"F64_\w+ (\w+) (\w+)\(([^)]*)\)")


class Routine(NamedTuple):
    """A function, with the types of its result and parameters as its source spells them."""

    name: str
    result: str
    parameters: tuple[str, ...]

    def result_type(self, lanes: int) -> Number:
        return _type(self.result, lanes)

    def parameter_types(self, lanes: int) -> list[Number]:
        return [_type(word, lanes) for word in self.parameters]


def _type(word: str, lanes: int) -> Number:
    if word == "bool":
        return Number("double", lanes).truth
    return Number("double" if word == "f64" else word, lanes)


@functools.cache
def _definitions(inlines: bool) -> dict[str, str]:
    """Each name's paragraph, in the order in which they can be compiled."""
    definitions = {}
    for file in _FILES:
        for paragraph in templates.text(f"soft/{file}", inlines=inlines).split("\n\n"):
            if paragraph := paragraph.strip():
                names = _NAME.findall(paragraph)
                signature = _SIGNATURE.match(paragraph)
                is_type = paragraph.startswith("typedef")
                definitions[signature[2] if signature else names[-1 if is_type else 0]] = paragraph
    return definitions


@functools.cache
def find(name: str) -> Routine | None:
    if not (signature := _SIGNATURE.match(_definitions(True).get(name, ""))):
        return None
    return Routine(name, signature[1], tuple(re.findall(r"(\w+) \w+", signature[3])))


def source(used: Iterable[tuple[Routine, int]], inlines: bool) -> str:
    """The definitions of these routines, each for a number of lanes, and of all that they use."""
    wanted = sorted(used)
    vector_forms = [
        templates.text("soft/lanes", routine=routine, lanes=lanes).strip()
        for routine, lanes in wanted
        if lanes > 1
    ]
    needed = {routine.name for routine, _ in wanted} | set(_NAME.findall("\n".join(vector_forms)))
    kept = []
    for name, paragraph in reversed(_definitions(inlines).items()):
        if name in needed:
            needed.update(_NAME.findall(paragraph))
            kept.append(paragraph)
    return "".join(f"{paragraph}\n" for paragraph in [*reversed(kept), *vector_forms])
