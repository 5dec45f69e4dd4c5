"""What the benchmarks found, as `bench --json` stores it and as a table shows it."""

import dataclasses
import json
import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_SHAPE = "product shape "
HEADINGS = ("work", "time", "rate", "the peer's time over ours")


@dataclass(frozen=True)
class Peer:
    ratio: float  # its time over ours
    seconds: float | None = None


@dataclass(frozen=True)
class Result:
    name: str
    seconds: float | None = None  # None for a mean, and where there is an `error`
    rate: float | None = None
    unit: str = ""
    correct: bool = False
    peers: dict[str, Peer] = field(default_factory=dict)
    failed_peers: dict[str, str] = field(default_factory=dict)
    error: str = ""
    profile: str = ""  # of a call that `bench --all` found slower than its peer

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> "Result":
        peers = {name: Peer(**peer) for name, peer in row["peers"].items()}
        result = dataclasses.replace(cls(**row), peers=peers)
        timed = [] if result.seconds is None else [row["seconds"], row["rate"]]
        for number in [*timed, *(peer.ratio for peer in peers.values())]:
            if not 0 < number < math.inf:
                raise ValueError(f"{result.name!r} has {number} for a time, rate or ratio")
        if {*map(type, (result.name, result.unit, result.error, result.profile))} != {str}:
            raise TypeError(f"the name, unit, error and profile of {result.name!r} must be text")
        return result

    @property
    def verdict(self) -> str:
        return "FAILED" if self.error else "right" if self.correct else "WRONG"


@dataclass(frozen=True)
class Machine:
    description: dict[str, Any]  # of the device
    results: list[Result]

    @property
    def title(self) -> str:
        about = self.description
        cores = about.get("compute_units") if about.get("kind") == "cpu" else None
        return f"{about['name']}{f', {cores} threads' if cores else ''} ({about['platform']})"

    def as_json(self) -> dict[str, Any]:
        return self.description | {"results": list(map(dataclasses.asdict, self.results))}


def read(path: Path) -> list[Machine]:
    """Raises ValueError for a file that `bench --json` did not write."""
    try:
        return [
            Machine(
                {"name": device["name"], "platform": device["platform"]}
                | {key: value for key, value in device.items() if key != "results"},
                list(map(Result.from_json, device["results"])),
            )
            for device in json.loads(path.read_bytes())["devices"]
        ]
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not the output of `bench --json`: {problem}") from None


def worst_first(results: Sequence[Result]) -> list[Result]:
    """The results of `bench --all`, and then a geometric mean for each size and peer."""
    groups: dict[tuple[str, str], list[float]] = {}
    for result in results:
        for name, peer in result.peers.items():
            groups.setdefault((result.name.partition(":")[0], name), []).append(peer.ratio)
    rows = sorted(results, key=lambda row: [peer.ratio for peer in row.peers.values()])
    for (size, name), ratios in sorted(groups.items()):
        slow = ", ".join(f"{sum(x < bar for x in ratios)} under {bar}×" for bar in (0.9, 0.5))
        mean = {name: Peer(statistics.geometric_mean(ratios))}
        rows.append(Result(f"{size}: mean of {len(ratios)}, {slow}", correct=True, peers=mean))
    return rows


def with_mean(results: Sequence[Result]) -> list[Result]:
    """After the products of various shapes, a row with the geometric mean of their ratios."""
    shapes = [result for result in results if result.name.startswith(_SHAPE)]
    if len(shapes) < 2:
        return list(results)
    # A mean over only some of the shapes would flatter one side.
    peers = [peer for peer in shapes[0].peers if all(peer in shape.peers for shape in shapes)]
    mean = Result(
        f"product shapes, geometric mean of {len(shapes)}",
        correct=all(shape.correct for shape in shapes),
        peers={
            peer: Peer(statistics.geometric_mean(shape.peers[peer].ratio for shape in shapes))
            for peer in peers
        },
        error="a shape failed" if any(shape.error for shape in shapes) else "",
    )
    place = results.index(shapes[-1]) + 1
    return [*results[:place], mean, *results[place:]]


def figure(number: float) -> str:
    """Three significant digits, but every digit before the point."""
    return f"{number:,.{max(2 - math.floor(math.log10(number)), 0)}f}"


def ratio_text(ratio: float) -> str:
    return f"{ratio:.2f}×" if 0.1 <= ratio < 1 else f"{figure(ratio)}×"


def cells(result: Result) -> tuple[str, ...]:
    ratios = [f"{ratio_text(peer.ratio)} {name}" for name, peer in result.peers.items()]
    ratios += [f"{name} failed" for name in result.failed_peers]
    ratios += [result.profile] * bool(result.profile)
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
