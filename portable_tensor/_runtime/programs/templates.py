"""Renders the Mako templates of cl_kernels/ into OpenCL C.

`render` takes a template's name, the device's quirks and the template's parameters, and gives a
whole source. Each helper function in it is defined once, and before its first use. The same
arguments always give the same text, which the cache of binaries relies on.
"""

import importlib
import re
from collections.abc import Sequence
from typing import Any

from ..._core import DType, Expression, dtypes
from ..._core.cl_types import ClType
from ..._core.special_ops import OPERATIONS
from ..devices.settings import Quirks


def lookup() -> Any:
    """`template_lookup`, which is left until a device is used, since Mako is slow to import."""
    return importlib.import_module(".template_lookup", __package__)


class Library:
    """`lib` in a template. It defines each helper function the first time that one is named."""

    def __init__(self, quirks: Quirks) -> None:
        self.quirks = quirks
        self.constness: dict[str, str] = {}  # Each tensor's parameter notes its qualifier here.
        self._definitions: dict[str, str] = {}

    def snippet(self, file: str, name: str, *arguments: Any) -> str:
        """The text of the def `name` in cl_kernels/lib/`file`."""
        definition = lookup().template(f"lib/{file}.cl.mako").get_def(name)
        return definition.render(*arguments, lib=self, ClType=ClType, dtypes=dtypes).strip()

    def _define(self, name: str, file: str, definition: str, *arguments: Any) -> str:
        if name not in self._definitions:
            # Rendering comes first, so that the helpers it names are defined before it.
            text = self.snippet(file, definition, name, *arguments)
            self._definitions[name] = text
        return name

    def type(self, dtype: DType, lanes: int = 1) -> ClType:
        t = ClType(dtype, lanes)
        if t.kind == "c":
            self._define(t.tag, "values", "complex_type", t)
        return t

    def helper(self, file: str, name: str, t: ClType, *options: Any) -> str:
        """The name of the function that the def `name` in `file` writes for type `t`."""
        self.type(t.dtype, t.lanes)
        return self._define("_".join(map(str, (name, t.tag, *options))), file, name, t, *options)

    def op(self, name: str, *operands: ClType, result: ClType | None = None) -> str:
        """The name of a scalar operation's function. `result` defaults to the last operand."""
        result = result or operands[-1]
        for t in (*operands, result):
            self.type(t.dtype, t.lanes)
        row = OPERATIONS.get(name)
        by_lane = row is not None and result.lanes > 1 and operands[0].kind in row.lanewise
        return self._define(
            "_".join([name, *dict.fromkeys(t.tag for t in (*operands, result))]),
            "values",
            "lane_by_lane" if by_lane else "operation",
            row.family if row else "casts" if name == "cast" else "arithmetic",
            name,
            operands,
            result,
        )

    def cast(self, source: ClType, result: ClType) -> str:
        """The name of the function that converts `source` to `result`, or "" if they are equal."""
        return "" if source == result else self.op("cast", source, result=result)

    def evaluate(
        self, expression: Expression, lanes: int, arguments: Sequence[str], targets: Sequence[str]
    ) -> str:
        """A block that computes `expression` of `arguments` into the variables `targets`."""
        return self.snippet("values", "evaluate", expression, lanes, arguments, targets)

    def as_function(self, template: str, parameters: dict[str, Any], head: str) -> str:
        """A template's kernel as a function, whose declaration starts with `head`."""
        body = text(template, lib=self, is_function=True, head=head, **parameters)
        return re.sub(r"^KERNEL\(.*?\) \w+\(", head, body, flags=re.MULTILINE)

    def definitions(self) -> str:
        return "\n".join(self._definitions.values())


def text(template: str, /, **parameters: Any) -> str:
    """What cl_kernels/`template`.cl.mako gives, with nothing added."""
    return str(lookup().template(f"{template}.cl.mako").render(**parameters))


def render(template: str, quirks: Quirks, **parameters: Any) -> str:
    """The whole source of the kernel in cl_kernels/`template`.cl.mako."""
    library = Library(quirks)
    body = text(template, lib=library, **parameters)
    index = ClType(parameters.get("index_dtype", dtypes.int32))
    code = f"{library.definitions()}\n{body}"
    source = f"{library.snippet('prelude', 'prelude', index, code)}\n{code}"
    return "".join(line.rstrip() + "\n" for line in source.splitlines() if line.strip())
