"""The benchmarks' results as the cells of a table, and as Markdown."""

import math
import re
from collections.abc import Sequence

from .results import Machine, Result

HEADINGS = ("work", "time", "rate", "the peer's time over ours")


def figure(number: float) -> str:
    """Three significant digits, but every digit before the point."""
    return f"{number:,.{max(2 - math.floor(math.log10(number)), 0)}f}"


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}×" if 0.1 <= ratio < 1 else f"{figure(ratio)}×"


def cells(result: Result) -> tuple[str, ...]:
    ratios = [f"{ratio_text(peer.ratio)} {name}" for name, peer in result.peers.items()]
    ratios += [f"{name} failed" for name in result.failed_peers]
    return (
        result.name,
        f"{figure(result.seconds * 1e3)} ms" if result.seconds else "",
        f"{figure(result.rate)} {result.unit}" if result.rate else "",
        ", ".join(ratios) if result.correct else result.verdict,
    )


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~#$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def markdown(machines: Sequence[Machine]) -> str:
    sections = []
    for machine in machines:
        rows = [HEADINGS, ("---", "--:", "--:", "---"), *map(cells, machine.results)]
        driver = machine.description.get("driver")
        title = machine.title + (f", driver {driver}" if driver else "")
        lines = ["| " + " | ".join(map(_escaped, row)) + " |" for row in rows]
        sections.append("\n".join([f"## {_escaped(title)}", "", *lines]))
    return "\n\n".join(sections)
