"""Check every family of operations against NumPy, on every device."""

import argparse
import contextlib
import functools
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ..._core.files import replacing
from ..._runtime.device import Device
from ..sweep.catalogue import Outcome
from ..sweep.comparing import REFERENCE_SLACK
from ..sweep.supervisor import STARTUP, DeviceReport, sweep
from ..sweep.worker import Order
from . import common


def _share(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected K/N with K from 1 to N, not {text!r}")
    return int(match[1]) - 1, int(match[2])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    extent = parser.add_mutually_exclusive_group().add_argument
    extent("--sample", action="store_true", help="run every kernel variant")
    extent("--full", action="store_true", help="run every operation, dtype, layout and index type")
    ids = functools.partial(add, action="append", default=[], metavar="ID")
    ids("--case", help="run only the cases with this id, start of an id, or wildcard pattern")
    ids("--without", help="leave out the cases that --case would pick with this text")
    add("--share", type=_share, default=(0, 1), metavar="K/N", help="run the Kth of N shares")
    jobs = "processes per device (default: one for each core, up to 4)"
    add("--jobs", type=common.positive, metavar="N", help=jobs)
    common.add_timeout(parser, 300, "case")
    add("--junit", type=Path, metavar="FILE", help="also write a JUnit report")
    add("--verbose", action="store_true", help="list every case, with what it printed")


def run(arguments: argparse.Namespace) -> int:
    devices = common.chosen_devices(arguments.device)
    if arguments.junit:
        arguments.junit.touch()  # fail now, not after the run
    share, shares = arguments.share
    is_quick = not (arguments.sample or arguments.full or arguments.case)
    picked, left_out = tuple(arguments.case), tuple(arguments.without)
    order = Order(arguments.full, picked, share, shares, left_out, is_quick)
    jobs = arguments.jobs or min(os.cpu_count() or 1, 4)  # A slow device then gets every core.
    with _progress(devices) as on_progress:
        reports = sweep(devices, order, arguments.timeout, jobs, on_progress)
    if arguments.json:
        common.print_json([_as_json(report) for report in reports])
    elif reports:
        _print_report(reports, arguments.verbose)
    common.print_unusable(arguments.json)
    if arguments.junit:
        with replacing(arguments.junit) as draft:
            _junit(reports).write(draft, encoding="utf-8", xml_declaration=True)

    if any(report.failures for report in reports):
        return 1
    if not any(report.counts()["passed"] for report in reports):
        return common.failure("nothing was checked: no device, or no case that it can run")
    return 0


@contextlib.contextmanager
def _progress(devices: Sequence[Device]) -> Iterator[Callable[[DeviceReport], None]]:
    """Bars on a terminal; in a log, a line at every fiftieth case."""
    console = common.console(stderr=True)
    title = TextColumn("{task.description}", markup=False)
    columns = title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:
        tasks = {device: bars.add_task(common.title(device), total=None) for device in devices}
        logged = set()

        def show(report: DeviceReport) -> None:
            done = len(report.outcomes)
            bars.update(tasks[report.device], completed=done, total=report.total)
            if not console.is_terminal and done % 50 == 0 and (report.device, done) not in logged:
                logged.add((report.device, done))
                console.print(f"{common.title(report.device)}: {done} of {report.total} cases")

        yield show


def _repeat_command(device: Device, outcome: Outcome) -> str:
    words = ["portable-tensor", "check", "--device", str(common.describe(device)["index"])]
    return shlex.join(words if outcome.id == STARTUP else [*words, "--case", outcome.id])


def _as_json(report: DeviceReport) -> dict[str, Any]:
    families = dict.fromkeys(outcome.family for outcome in report.outcomes)
    return {
        **common.describe(report.device),
        **report.counts(),
        "seconds": round(sum(outcome.seconds for outcome in report.outcomes), 1),
        "families": {family: report.counts(family) for family in families},
        "variants": sorted({name for outcome in report.outcomes for name in outcome.variants}),
        "templates": sorted({name for outcome in report.outcomes for name in outcome.templates}),
        "failures": [
            {"id": x.id, "message": x.message, "command": _repeat_command(report.device, x)}
            for x in report.failures
        ],
    }


def _summary(counts: dict[str, int]) -> str:
    words = {"passed": "passed", "failed": "FAILED", "skipped": "skipped"}
    return ", ".join(f"{count} {words[status]}" for status, count in counts.items() if count) or "-"


def _print_report(reports: Sequence[DeviceReport], verbose: bool) -> None:
    for report in reports:
        for outcome in report.outcomes if verbose else report.failures:
            print(f"{outcome.status.upper()} on {common.title(report.device)}: {outcome.id}")
            for line in outcome.message.splitlines():
                print(f"  {line}")
            if outcome.status == "failed":
                print(f"  repeat: {_repeat_command(report.device, outcome)}")
    titles = (f"{common.title(each.device)}\n{each.device.platform}" for each in reports)
    table = common.table("family", *titles)
    for family in dict.fromkeys(each.family for report in reports for each in report.outcomes):
        table.add_row(family, *(_summary(report.counts(family)) for report in reports))
    table.add_section()
    table.add_row("total", *(_summary(report.counts()) for report in reports))
    common.console().print(table)
    if REFERENCE_SLACK > 1:
        print(f"This system has no long double: float64 tolerances are {REFERENCE_SLACK}× as wide.")


def _junit(reports: Sequence[DeviceReport]) -> ElementTree:
    root = Element("testsuites")
    for report in reports:
        name, counts = f"{common.title(report.device)} ({report.device.platform})", report.counts()
        totals = {"failures": str(counts["failed"]), "skipped": str(counts["skipped"])}
        suite = SubElement(root, "testsuite", totals, name=name, tests=str(len(report.outcomes)))
        for outcome in report.outcomes:
            seconds = str(outcome.seconds)
            case = SubElement(suite, "testcase", classname=name, name=outcome.id, time=seconds)
            # XML has no way to write control characters, which a crashing driver may print.
            message = re.sub(r"[\x00-\x08\x0b-\x1f]", "?", outcome.message)
            if outcome.status == "skipped":
                SubElement(case, "skipped", message=message)
            elif outcome.status == "failed":
                failure = SubElement(case, "failure", message=message)
                failure.text = _repeat_command(report.device, outcome)
    return ElementTree(root)
