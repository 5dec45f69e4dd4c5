"""Writes a function's statements so that all threads of a block reach the same barriers.

CUDA lets a thread return before a barrier, or skip the branch that holds one. OpenCL does not. So
this finds the values that may vary within a block, from the names in each statement's text. Where
one decides who reaches a barrier, the statement is masked: all threads walk through it, and those
that CUDA would have sent elsewhere are `idle`. That variable says where they resume.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .cursors import Cursor, Refusal

_NAME = re.compile(r"[A-Za-z_]\w*")
_ASSIGNED = re.compile(r"\b(v\d+\w*)[.\w]* = ")
# Pointers are not followed, so a variable counts as varying once its address is taken.
_VARYING = re.compile(r"(?<=\(&)v\d+\w*\b(?!\[)|\bTHREAD_\w+|\batom\w+")
_FORMS = {
    "plain": "{text};",
    "if": "if ({text}) {{\n{0}\n}} else {{\n{1}\n}}",
    "while": "{hint}for (; {text}; {step}) {{\n{0}\n}}",
    "do": "do {{\n{0}\n}} while ({text});",
    "switch": "switch ({text}) {{\n{0}\n}}",
    "break": "break;",
    "continue": "continue;",
    "return": "goto end;",
}


@dataclass(eq=False)
class Statement:
    kind: str  # It is "block", or a key of _FORMS.
    text: str = ""  # The whole of a plain statement, or the condition of any other.
    parts: Sequence["Statement"] = ()  # A loop has its body and its step.
    name: str = ""  # That of a loop or a switch, or of the one that a jump leaves.
    hint: str = ""  # A loop may have a line of `#pragma unroll`.
    cursor: Cursor = None
    control: frozenset[str] = frozenset()  # These names decide whether it runs.

    def walk(self) -> list["Statement"]:
        return [self, *(x for part in self.parts for x in part.walk())]


class Flow:
    """`follow` must see all functions, each before its callers, before `text` writes a body."""

    def __init__(self, masks_branches: bool) -> None:
        self.waiting = {"barrier"}  # These functions hold a barrier.
        self._users: defaultdict[str, set[str]] = defaultdict(set)
        self._varying = {"if", "switch"} if masks_branches else set()
        self._numbers: defaultdict[object, int] = defaultdict(lambda: len(self._numbers) + 1)

    def waits(self, x: str | Statement) -> bool:
        text = x if isinstance(x, str) else " ".join(each.text for each in x.walk())
        return not self.waiting.isdisjoint(_NAME.findall(text))

    def depends(self, name: str, text: str) -> None:
        for used in _NAME.findall(text):
            self._users[used].add(name)

    def follow(self, x: Statement, control: frozenset[str] = frozenset()) -> None:
        self._varying.update(_VARYING.findall(x.text))
        # A loop varies if its condition does, or that of a jump out of it.
        x.control = control | {x.name} if x.name and x.parts else control
        for name in (*_ASSIGNED.findall(x.text), x.name):
            self.depends(name, " ".join([x.text, *x.control]))
        for part in x.parts:
            self.follow(part, x.control.union(_NAME.findall(x.text), [x.kind]))

    def text(self, body: Statement, path: list[Cursor]) -> str:
        """A function's body, up to where it returns. A refusal adds its cursor to `path`."""
        while found := self._varying & self._users.keys():
            self._varying.update(*map(self._users.pop, found))
        lines, has_left = list[str](), False
        for number, part in enumerate(body.parts):
            varying = [x for x in part.walk() if x.control & self._varying]
            if any(map(self.waits, body.parts[number:])):
                has_left |= any(x.kind == "return" for x in varying)
            if has_left or any(self.waits(x.text) for x in varying):
                lines.append(self._masked(part, {"function"}, path))
                lines += [] if has_left else ["if (idle) goto end;"]
            else:
                lines.append(self._plain(part, set(), ""))
        return "\n".join(["int idle = 0;", *lines, "end: ;"])

    def _plain(self, x: Statement, masked: set[str], label: str) -> str:
        """A jump out of one of the `masked` makes the thread idle, and goes to `label`."""
        if x.name and x.name in masked:
            return f"{{ idle = {self._numbers[x.kind, x.name]}; goto {label}; }}"
        parts = [self._plain(part, masked, label) for part in x.parts]
        if x.kind == "block":
            return "\n".join(parts)
        return _FORMS[x.kind].format(*parts, **vars(x), step=x.parts and x.parts[-1].text)

    def _masked(self, x: Statement, masked: set[str], path: list[Cursor]) -> str:
        own = self._numbers["break", x.name or x]
        if not self.waits(x):
            label = f"skip{self._numbers[x]}"
            return f"if (!idle) {{\n{self._plain(x, masked, label)}\n}}\n{label}: ;"
        if x.text.startswith("barrier("):
            return f"{x.text};"
        if self.waits(x.text) or x.kind == "switch":
            path += [x.cursor] if x.cursor else []
            raise Refusal("a barrier in a call or a switch that some threads may not reach")
        parts = [self._masked(part, masked | {x.name}, path) for part in x.parts]
        test, resume = f"if (!idle && !{x.text}) idle = {own};", f"if (idle == {own}) idle = 0;"
        if x.kind == "if":
            swap = f"idle = idle == {own} ? 0 : idle ? idle : {own};"
            parts = [test, parts[0], swap, parts[1], resume]
        elif x.kind != "block":
            vote = [test, "if (!any_thread(context, !idle)) break;"]
            parts.insert(1, f"if (idle == {self._numbers['continue', x.name]}) idle = 0;")
            parts = ["for (;;) {", *(parts + vote if x.kind == "do" else vote + parts), "}", resume]
        return "\n".join(parts)
