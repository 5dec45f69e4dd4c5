"""Writes a page for each public namespace, from its docstrings.

Sphinx's autodoc would read them as reStructuredText, and they are Markdown, like the manual.
"""

import importlib
import inspect
import pkgutil
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import portable_tensor
from portable_tensor._tensor.view import INTERNAL_NAMES


def _namespaces(package: ModuleType) -> Iterator[ModuleType]:
    yield package
    for child in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not child.name.startswith("_") and child.name != "cupy":  # It repeats the others.
            yield from _namespaces(importlib.import_module(f"{package.__name__}.{child.name}"))


def _members(holder: Any) -> Iterator[tuple[str, Any]]:
    for name in sorted(getattr(holder, "__all__", dir(holder)), key=str.lower):
        is_internal = holder is portable_tensor.Tensor and name in INTERNAL_NAMES
        if not (name.startswith("_") or is_internal) and not inspect.ismodule(
            value := getattr(holder, name)
        ):
            yield name, value


def _is_ours(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith(portable_tensor.__name__)


def _signature(function: Any) -> str:
    """Without annotations, which name private aliases."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # a class that inherits a built-in constructor
        return ""
    parameters = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    text = str(inspect.Signature(parameters))
    return re.sub(r"=<.*?>(?=[,)])", "=...", re.sub(r"<class '(.*?)'>", r"\1", text))


def _text(value: Any) -> str:
    """The docstring, with its lines of the form `name: meaning` as a list."""
    return re.sub(r"^(\w+(?:, \w+)*): ", r"- `\1`: ", inspect.getdoc(value) or "", flags=re.M)


def _directive(kind: str, head: str, body: str) -> str:
    fence = "`" * (5 if kind == "class" else 4)
    return f"{fence}{{py:{kind}}} {head}\n\n{body}\n{fence}\n"


def _attributes(owner: type) -> Iterator[str]:
    for name, value in _members(owner):
        if inspect.isroutine(value) and callable(value):
            if _is_ours(value):
                yield _directive("method", name + _signature(value), _text(value))
        elif hasattr(value, "__get__"):
            is_slot = inspect.ismemberdescriptor(value)
            yield _directive("attribute", name, "" if is_slot else _text(value))


def _entry(name: str, value: Any) -> str:
    if not callable(value):
        return _directive("data", name, _text(value) if _is_ours(value) else f"`{value!r}`")
    if not _is_ours(value):
        return _directive("data", name, "The same object as NumPy's.")
    if inspect.isclass(value):
        body = "\n\n".join([_text(value), *_attributes(value)])
        return _directive("class", name + _signature(value), body)
    return _directive("function", name + _signature(value), _text(value))


def _page(module: ModuleType) -> Iterator[str]:
    yield f"# `{module.__name__.replace(portable_tensor.__name__, 'pt')}`"
    yield _directive("module", module.__name__, "")
    yield _text(module)
    classes: dict[type, str] = {}
    for name, value in _members(module):
        if inspect.isclass(value) and _is_ours(value) and classes.setdefault(value, name) != name:
            yield _directive("data", name, f"Another name for `{classes[value]}`.")
        else:
            yield _entry(name, value)


def write_reference(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for module in _namespaces(portable_tensor):
        (folder / f"{module.__name__}.md").write_text("\n\n".join(_page(module)), encoding="utf-8")
