"""Search for faster kernel parameters on one device, and save them in your devices.toml."""

import argparse
import contextlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rich.progress import Progress, ProgressColumn, Task, TextColumn, TimeElapsedColumn
from rich.progress_bar import ProgressBar

from ..._runtime import folders, selection
from ..._runtime.devices import config_file
from ..tune import saving
from ..tune.search import Finding, Search
from ..tune.studies import FAMILIES, studies_for
from . import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    budget = "how long to search (default: 300)"
    add("--budget", type=common.positive, default=300, metavar="SECONDS", help=budget)
    families = f"tune only this family (may be repeated): {', '.join(FAMILIES)}"
    add("--family", action="append", choices=FAMILIES, metavar="NAME", help=families)
    add("--dry-run", action="store_true", help="report what is faster, and write nothing")
    common.add_timeout(parser, 60, "candidate")


def run(arguments: argparse.Namespace) -> int:
    path = folders.user_config_file()
    if not arguments.dry_run:
        saving.require_writable(path)
    device = selection.device(arguments.device)
    if device.kind == "simulator":
        raise common.UsageError("a simulator's times say nothing: choose another --device")
    studies = [x for x in studies_for(device) if x.family in (arguments.family or FAMILIES)]
    if not studies:
        raise common.UsageError(f"{device.name} does not use {', '.join(arguments.family)}")

    start = time.monotonic()
    search = Search(device, studies, arguments.budget, arguments.timeout)
    with _progress(arguments.budget) as on_step, contextlib.closing(search.run(on_step)) as gains:
        for finding in gains:
            if not arguments.dry_run:  # at once, so that Ctrl-C loses nothing
                saving.save(path, device.found, finding.study.family, finding.changes)

    has_changes = any(finding.changes for finding in search.findings)
    if arguments.json:
        row = common.describe(device) | {
            "seconds": round(time.monotonic() - start, 1),
            "file": str(path),
            "saved": has_changes and not arguments.dry_run,
            "studies": list(map(_as_json, search.findings)),
        }
        print(json.dumps({"devices": [row]}, indent=2))
    else:
        _print_report(f"{common.title(device)} ({device.platform})", search.findings)
        if not has_changes:
            print("No candidate was faster beyond the noise: the settings stay as they were.")
        else:
            print("Dry run: nothing was saved." if arguments.dry_run else f"Saved in {path}")
    if failed := [each.study.name for each in search.findings if each.status == "failed"]:
        advice = "run `portable-tensor check --sample`"
        return common.failure(f"the present settings fail for {', '.join(failed)}: {advice}")
    return 0


class _BudgetColumn(ProgressColumn):
    """Moves with the clock, also during a long compilation."""

    def render(self, task: Task) -> ProgressBar:
        return ProgressBar(task.total, task.elapsed or 0, width=40)


@contextlib.contextmanager
def _progress(budget: int) -> Iterator[Callable[[Finding], None]]:
    """A bar on a terminal; in a log, a line for each study."""
    console = common.console(stderr=True)
    columns = _BudgetColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task, start, logged = bar.add_task("", total=budget), time.monotonic(), set()

        def show(finding: Finding) -> None:
            name = finding.study.name
            bar.update(task, description=f"{name}: {finding.tried} tried")
            if not console.is_terminal and name not in logged:
                logged.add(name)
                console.print(f"{time.monotonic() - start:.0f} of {budget} s: {name}")

        yield show


def _as_json(finding: Finding) -> dict[str, Any]:
    return {
        "name": finding.study.name,
        "status": finding.status,
        "tried": finding.tried,
        "gain": round(finding.gain, 3),
        "changes": config_file.as_table(finding.changes),
        "faults": [
            {"changes": config_file.as_table(changes), "message": message}
            for changes, message in finding.faults
        ],
    }


def _spelt(changes: dict[str, Any]) -> str:
    """Of a list of tiles, only the first is new."""
    return ", ".join(
        _spelt(value[0]) if isinstance(value, list) else f"{key} = {value}"
        for key, value in changes.items()
    )


def _print_report(title: str, findings: Sequence[Finding]) -> None:
    table = common.table("family", "search", "tried", "faulty", "gain", "changes")
    table.title = title
    for row in map(_as_json, findings):
        for fault in row["faults"]:
            which, reason = _spelt(fault["changes"]), " ".join(fault["message"].split())
            print(f"{row['name']} with {which or 'the present settings'}: {reason[:300]}")
        counts, gain = (str(row["tried"]), str(len(row["faults"]))), f"{row['gain']:.2f}×"
        changes = _spelt(row["changes"])
        table.add_row(row["name"], row["status"], *counts, gain if changes else "", changes)
    common.console().print(table)
