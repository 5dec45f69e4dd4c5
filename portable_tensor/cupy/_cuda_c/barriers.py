"""Writes a function's statements so that all threads of a block reach the same barriers.

CUDA lets a thread return before a barrier, or skip the branch that holds one. OpenCL does not. So
this finds the values that may vary within a block, from the names in each statement's text. Where
one decides who reaches a barrier, the statement is masked: all threads walk through it, and those
that CUDA would have sent elsewhere are `idle`. That variable says where they resume.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .cursors import Refusal

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"
_NAME = re.compile(r"[A-Za-z_]\w*")
_ASSIGNED = re.compile(r"\b(v\d+\w*)[.\w]* = ")
# Pointers are not followed, so a variable counts as varying once its address is taken.
_VARYING = re.compile(r"(?<=\(&)v\d+\w*|\bTHREAD_\w+|\batom\w+")


@dataclass(eq=False)
class Statement:
    # It is plain, block, if, while, do, switch, break, continue, return or goto.
    kind: str
    text: str = ""  # This is a plain statement, or the condition of another.
    parts: list["Statement"] = field(default_factory=list)  # A loop has its body and its step.
    name: str = ""  # A loop or a switch has its own, and a jump has that of what it leaves.
    place: str = ""
    control: frozenset[str] = frozenset()  # These names decide whether it runs.

    def walk(self) -> Iterator["Statement"]:
        yield self
        for part in self.parts:
            yield from part.walk()


class Flow:
    """It hears of all functions, each before its callers, and then writes their bodies."""

    def __init__(self) -> None:
        self._waiting = {"barrier", "count_threads"}
        self._sources: defaultdict[str, set[str]] = defaultdict(set)
        self._varying: set[str] = set()
        self._numbers: dict[Any, int] = {}

    def waits(self, x: str | Statement) -> bool:
        text = x if isinstance(x, str) else " ".join(each.text for each in x.walk())
        return not self._waiting.isdisjoint(_NAME.findall(text))

    def depends(self, name: str, text: str) -> None:
        self._sources[name].update(_NAME.findall(text))

    def add_function(self, name: str, body: Statement, result: str) -> None:
        self.depends(name, result)
        self._follow(body, frozenset())
        if self.waits(body):
            self._waiting.add(name)
        if any(each.kind == "goto" for each in body.walk()):
            self._varying.add(name)
            if self.waits(body):
                raise Refusal("goto in a function with a barrier")

    def _follow(self, x: Statement, control: frozenset[str]) -> None:
        names = control.union(_NAME.findall(x.text))
        x.control = control
        self._varying.update(_VARYING.findall(x.text))
        for assigned in _ASSIGNED.findall(x.text):
            self._sources[assigned] |= names
        if x.name:  # A loop varies if its condition does, or that of a jump out of it.
            self._sources[x.name] |= names
            x.control = names = names | {x.name} if x.parts else control
        for part in x.parts:
            self._follow(part, names)

    def finish(self) -> None:
        while found := [name for name, used in self._sources.items() if used & self._varying]:
            self._varying.update(found)
            for name in found:
                del self._sources[name]

    def text(self, body: Statement) -> str:
        """A function's body, which runs on to its end if it has a result to return."""
        lines, has_left = [], False
        for number, part in enumerate(body.parts):
            varying = [each for each in part.walk() if each.control & self._varying]
            if any(map(self.waits, body.parts[number:])):
                has_left |= any(each.kind == "return" for each in varying)
            is_masked = has_left or any(self.waits(each.text) for each in varying)
            lines.append(self._masked(part, {"function"}) if is_masked else self._plain(part))
            if is_masked and not has_left:
                lines.append("if (idle) goto end;")  # All threads have returned together.
        return "\n".join(["int idle = 0;", *lines, "end: ;"])

    def _number(self, *key: object) -> int:
        return self._numbers.setdefault(key, len(self._numbers) + 1)

    def _plain(self, x: Statement, masked: Any = (), label: str = "") -> str:
        """A jump out of one of the `masked` makes the thread idle, and goes to `label`."""
        if x.kind in ("break", "continue", "return"):
            if x.name in masked:
                return f"{{ idle = {self._number(x.kind, x.name)}; goto {label}; }}"
            return "goto end;" if x.kind == "return" else f"{x.kind};"
        parts = [self._plain(part, masked, label) for part in x.parts]
        match x.kind:
            case "block":
                return "\n".join(parts)
            case "if":
                return f"if ({x.text}) {{\n{parts[0]}\n}} else {{\n{parts[1]}\n}}"
            case "while":
                return f"for (; {x.text}; {x.parts[1].text}) {{\n{parts[0]}\n}}"
            case "do":
                return f"do {{\n{parts[0]}\n}} while ({x.text});"
            case "switch":
                return f"switch ({x.text}) {{\n{parts[0]}\n}}"
        return f"{x.text};"

    def _masked(self, x: Statement, masked: set[str]) -> str:
        own = self._number(x)
        if not self.waits(x):
            return f"if (!idle) {{\n{self._plain(x, masked, f'skip{own}')}\n}}\nskip{own}: ;"
        if x.text == BARRIER:
            return f"{BARRIER};"
        if self.waits(x.text) or x.kind == "switch":
            refusal = Refusal("a barrier in a call or a switch that some threads may not reach")
            refusal.place = x.place
            raise refusal
        parts = [self._masked(part, masked | {x.name}) for part in x.parts]
        if x.kind == "block":
            return "\n".join(parts)
        if x.kind == "if":
            swap = f"idle = idle == {own} ? 0 : idle ? idle : {own};"
            lines = [_idle_unless(x.text, own), parts[0], swap, parts[1], _resume(own)]
            return "\n".join(lines)
        broken, continued = self._number("break", x.name), self._number("continue", x.name)
        test = [_idle_unless(x.text, broken), "if (!count_threads(context, !idle)) break;"]
        turn = [parts[0], _resume(continued), parts[1]]
        lines = turn + test if x.kind == "do" else test + turn
        return "\n".join(["for (;;) {", *lines, "}", _resume(broken)])


def _idle_unless(condition: str, number: int) -> str:
    return f"if (!idle && !{condition}) idle = {number};"


def _resume(number: int) -> str:
    return f"if (idle == {number}) idle = 0;"
