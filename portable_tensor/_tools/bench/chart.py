"""Draws the benchmarks' ratios as SVG: a panel for each machine, with bars from 1× outwards."""

import math
from collections.abc import Sequence
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .results import Machine, Result, ratio_text

_ROW, _MARGIN, _HEADER = 18, 14, 78
_LETTER = 6.9  # a generous mean width at this font size
_DOUBLING = 24  # the length of a bar from 1× to 2×
_LEAST_POWER, _MOST_POWER = -2, 4  # longer bars are cut; their labels stay true

# The chart has its own background, because the page's theme need not be the system's.
_STYLE = """
svg { font: 12px system-ui, sans-serif }
.page { fill: #ffffff } text { fill: #1f2328 } line { stroke: #d1d9e0 } .level { stroke: #59636e }
.title { font-weight: 600 } .faster { fill: #2f81f7 } .slower { fill: #db6d28 }
@media (prefers-color-scheme: dark) {
  .page { fill: #0d1117 } text { fill: #e6edf3 } line { stroke: #30363d } .level { stroke: #9198a1 }
}
"""
_CAPTION = "The fastest peer's time over ours: right of 1× is faster"


def _add(parent: Element, tag: str, text: str = "", style: str = "", **attributes: Any) -> None:
    spelt = {
        name.replace("_", "-"): f"{value:g}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    element = ElementTree.SubElement(parent, tag, spelt | ({"class": style} if style else {}))
    element.text = "".join(letter if letter.isprintable() else " " for letter in text)


def _bar(result: Result) -> tuple[float, str]:
    """The ratio and its label. A result that is not right has no bar."""
    if not result.correct:
        return 1, result.verdict
    name, peer = min(result.peers.items(), key=lambda item: item[1].ratio)
    return peer.ratio, f"{ratio_text(peer.ratio)} {name}"


def _panel(chart: Element, machine: Machine, left: float) -> tuple[float, float]:
    """Returns its right and bottom edges."""
    rows = [(each.name, *_bar(each)) for each in machine.results if each.peers or not each.correct]
    names_end = left + _LETTER * max((len(name) for name, _, _ in rows), default=0)
    level = names_end + 10 - _LEAST_POWER * _DOUBLING
    labels_start = level + _MOST_POWER * _DOUBLING + 10
    bottom = _HEADER + _ROW * len(rows)

    _add(chart, "text", machine.title, "title", x=left, y=_HEADER - 28)
    for power in range(_LEAST_POWER, _MOST_POWER + 1, 2):
        x = level + power * _DOUBLING
        _add(chart, "line", style="" if power else "level", x1=x, x2=x, y1=_HEADER - 2, y2=bottom)
        _add(chart, "text", f"{2**power:g}×", x=x, y=_HEADER - 8, text_anchor="middle")
    for number, (name, ratio, label) in enumerate(rows):
        top = _HEADER + number * _ROW
        length = _DOUBLING * min(max(math.log2(ratio), _LEAST_POWER - 0.2), _MOST_POWER + 0.2)
        style, x = ("faster", level) if ratio >= 1 else ("slower", level + length)
        _add(chart, "text", name, x=names_end, y=top + 13, text_anchor="end")
        _add(chart, "rect", style=style, x=x, y=top + 3, width=abs(length), height=_ROW - 6)
        _add(chart, "text", label, x=labels_start, y=top + 13)
    right = labels_start + _LETTER * max((len(label) for _, _, label in rows), default=0)
    return max(right, left + 1.15 * _LETTER * len(machine.title)), bottom


def svg(machines: Sequence[Machine]) -> str:
    chart = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
    _add(chart, "title", _CAPTION)
    _add(chart, "style", " ".join(_STYLE.split()))
    _add(chart, "rect", style="page", width="100%", height="100%", rx=6)
    _add(chart, "text", _CAPTION, x=_MARGIN, y=_MARGIN + 10)
    width, height = 0.0, 0.0
    for machine in machines:
        right, bottom = _panel(chart, machine, width + _MARGIN)
        width, height = right + _MARGIN, max(height, bottom + _MARGIN)
    width, height = math.ceil(max(width, _LETTER * len(_CAPTION))), math.ceil(height)
    chart.attrib |= {"width": f"{width}", "height": f"{height}", "viewBox": f"0 0 {width} {height}"}
    ElementTree.indent(chart)
    return ElementTree.tostring(chart, encoding="unicode") + "\n"
