"""Prints docs/coverage.md, which lists every public name beside NumPy's and SciPy's."""

import inspect
import pkgutil
import textwrap
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from typing import Any

from portable_tensor._core.missing_names import FOLLOWED
from portable_tensor._numpy.base.tensor import Tensor
from portable_tensor._tensor.view import INTERNAL_NAMES

# Beside the namespaces that follow another library's.
_FURTHER = {
    "portable_tensor.Tensor": ("numpy.ndarray",),
    "portable_tensor.nn": (),
    "portable_tensor.random.Generator": ("numpy.random.Generator",),
}
LEFT_OUT = "Left out"
_OPENING = """\
# Every name, beside NumPy's and SciPy's

A name that is left out raises an `AttributeError`. Call the original on `x.numpy()`, and upload its
result with `pt.asarray`. A tensor cannot hold strings, dates, objects, masks or extended precision,
so the names for those are left out for good, as is `matrix`.

`python docs/write_coverage.py > docs/coverage.md` writes this page, here with
NumPy {numpy} and SciPy {scipy}."""


def _public_names(holder: Any) -> set[str]:
    if hasattr(holder, "__all__"):
        names = holder.__all__
    else:
        names = [name for name in dir(holder) if not inspect.ismodule(vars(holder).get(name))]
        names = [name for name in names if holder is not Tensor or name not in INTERNAL_NAMES]
    return {name for name in names if not name.startswith("_")}


def _title(path: str) -> str:
    return path.replace("portable_tensor", "pt")


def our_names() -> dict[str, set[str]]:
    """By the titles of the page."""
    return {_title(path): _public_names(pkgutil.resolve_name(path)) for path in FOLLOWED | _FURTHER}


def _paragraph(label: str, names: Iterable[str]) -> Iterator[str]:
    if listed := [f"`{name}`" for name in sorted(names, key=lambda name: (name.lower(), name))]:
        yield textwrap.fill(f"**{label} ({len(listed)}):** {', '.join(listed)}", 100)


def page() -> str:
    ours = our_names()
    table = ["| ours | follows | in both | left out | only here |", "|---|---|---|---|---|"]
    sections: list[str] = []
    for path, followed in sorted((FOLLOWED | _FURTHER).items(), key=lambda row: row[0].lower()):
        title = _title(path)
        own = ours[title]
        originals = list(map(pkgutil.resolve_name, followed))
        theirs = {name for each in originals for name in _public_names(each) | own & {*dir(each)}}
        groups = {"In both": own & theirs, LEFT_OUT: theirs - own, "Only here": own - theirs}
        cells: list[object] = [f"[`{title}`](#{title.replace('.', '').lower()})"]
        cells += [", ".join(f"`{each}`" for each in followed), *map(len, groups.values())]
        table.append(f"| {' | '.join(map(str, cells))} |")
        sections += [f"## `{title}`", *(p for each in groups.items() for p in _paragraph(*each))]
    opening = _OPENING.format(numpy=version("numpy"), scipy=version("scipy"))
    return "\n\n".join([opening, "\n".join(table), *sections])


if __name__ == "__main__":
    print(page())
