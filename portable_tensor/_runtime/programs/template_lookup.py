"""Finds the templates of cl_kernels/, and keeps the modules that Mako makes of them in our cache.

Parsing the templates would take most of a short process's time. Mako's own module folder trusts
file names and dates, so it goes wrong when it is moved or shared by two releases, and fails when it
is read-only. Here an entry's key is the template's text, so an entry is never stale.
"""

import functools
import importlib.util
import marshal
import posixpath
import types
from typing import Any

import mako
from mako import parsetree
from mako.lexer import Lexer
from mako.lookup import TemplateCollection
from mako.template import ModuleTemplate, Template

from .. import folders

# Every template can use these modules, and these files of lib/, without importing them.
_IMPORTS = ["import math", "import numpy"]
_NAMESPACES = "".join(
    f'<%namespace name="{name}" file="/lib/{file}.cl.mako"/>'
    for name, file in [("io", "operands"), *((x, x) for x in ("loops", "memory", "values"))]
)


@functools.cache
def template(uri: str) -> Template:
    """The template at this path below cl_kernels/."""
    text = (folders.SHIPPED / "cl_kernels" / uri).read_text(encoding="utf-8") + _NAMESPACES
    key = "\n".join([mako.__version__, importlib.util.MAGIC_NUMBER.hex(), *_IMPORTS, uri, text])
    if (stored := folders.read_cached("templates", key)) is None:
        source = Template(text, uri=uri, imports=_IMPORTS, strict_undefined=True).code
        folders.write_cached(
            "templates", key, stored := marshal.dumps(compile(source, uri, "exec"))
        )
    module = types.ModuleType(uri)
    exec(marshal.loads(stored), vars(module))
    return ModuleTemplate(module, template_source=text, lookup=LOOKUP)


class _Lookup(TemplateCollection):
    """Lets a template import another. It has no lock, so a signal handler may use it too."""

    def adjust_uri(self, uri: str, filename: str) -> str:
        return posixpath.join(posixpath.dirname(filename), uri).lstrip("/")

    def get_template(self, uri: str, relativeto: str | None = None) -> Template:
        return template(uri)


LOOKUP = _Lookup()


class _MarkingLexer(Lexer):
    """Ends each line of C with its place in the template, in a macro that expands to nothing."""

    def append_node(self, kind: type, *arguments: Any, **keywords: Any) -> None:
        if kind is parsetree.Text:
            *whole, rest = arguments[0].split("\n")
            marked = [
                line if line.lstrip().startswith("#") else f"{line} FROM({self.filename}, {number})"
                for number, line in enumerate(whole, self.matched_lineno)
            ]
            arguments = ("\n".join([*marked, rest]),)
        super().append_node(kind, *arguments, **keywords)


def users_template(text: str, name: str) -> Template:
    """A part of a `pt.Kernel`, in which the driver's errors can be traced to their lines."""
    return Template(text + "\n", filename=name, lexer_cls=_MarkingLexer, strict_undefined=True)
