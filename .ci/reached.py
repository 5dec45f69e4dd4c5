"""Fails unless sweeps passed and reached every kernel template, in each form that it has.

Usage: reached.py GPU_FORMS.json CPU_FORMS.json, the outputs of `portable-tensor check --json`.
"""

import itertools
import json
import re
import sys
from pathlib import Path

KERNELS = Path(__file__).resolve().parent.parent / "cl_kernels"
FORMS = ("GPU", "CPU")


def templates_of(form: str) -> set[str]:
    """A kernel has both forms, unless its opening paragraph names one alone."""
    found = set()
    for path in KERNELS.rglob("*.cl.mako"):
        text = path.read_text(encoding="utf-8")
        opening = itertools.takewhile(lambda line: line.startswith("## "), text.splitlines())
        named = re.findall(r"([GC]PU) form", " ".join(line[3:] for line in opening))
        body = re.sub(r"(?s)<%def .*?</%def>", "", text)  # Other templates call those parts.
        if re.search(r"^KERNEL\(", body, re.MULTILINE) and form in (named or FORMS):
            found.add(path.relative_to(KERNELS).as_posix().removesuffix(".cl.mako"))
    return found - {"probe"}  # it runs before any sweep


def complaints(form: str, report: Path) -> list[str]:
    (device,) = json.loads(report.read_bytes())["devices"]
    missed = templates_of(form) - set(device["templates"])
    print(f"{form} forms: {device['passed']} cases passed on {len(device['templates'])} templates")
    return [f"{form} form: {each['id']}: {each['message']}" for each in device["failures"]] + [
        f"{form} form: no passing case reached {name}" for name in sorted(missed)
    ]


if __name__ == "__main__":
    reports = zip(FORMS, map(Path, sys.argv[1:]), strict=True)
    sys.exit("\n".join(line for each in reports for line in complaints(*each)) or 0)
