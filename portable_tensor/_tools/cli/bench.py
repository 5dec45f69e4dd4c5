"""Time the main operations beside the peers that are installed."""

import argparse
import functools
import json
import math
import random
import sys
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..._core.files import replacing
from ..._runtime import selection
from ..._runtime.device import Device
from ..bench import catalogue, chart, measuring, peers, results, statements
from ..bench.results import Machine
from ..bench.runners import has_room
from . import common


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    texts = functools.partial(add, action="append", default=[], metavar="TEXT")
    texts("--only", help="only the benchmarks whose name has this text (may be repeated)")
    add("--all", action="store_true", help="time every function instead, and list the worst first")
    number = functools.partial(add, type=int, metavar="N")
    number("--seed", default=0, help="with --all: draws the shapes and the dtypes (default: 0)")
    number("--size", action="append", help="with --all: elements per operand (may be repeated)")
    number("--budget", default=math.inf, help="with --all: start no call after N seconds")
    add("--markdown", action="store_true", help="print the result as a Markdown table")
    add("--chart", type=Path, metavar="FILE", help="also draw the ratios in an SVG file")
    files = functools.partial(add, action="extend", nargs="+", type=Path, metavar="FILE")
    files("--from", dest="stored", help="time nothing, and show these outputs of `bench --json`")
    common.add_timeout(parser, 600, "benchmark")


def _chosen(names: Iterable[str], texts: Sequence[str]) -> list[str]:
    known = list(dict.fromkeys(names))
    for text in texts:
        if not any(text in name for name in known):
            listed = "".join(f"\n  {name}" for name in known)
            raise common.UsageError(f"no benchmark has {text!r} in its name. There are:{listed}")
    return [name for name in known if not texts or any(text in name for text in texts)]


def _jobs(arguments: argparse.Namespace, device: Device) -> list[dict[str, Any]]:
    if not arguments.all:
        return [{"name": name} for name in _chosen(catalogue.workloads_for(device), arguments.only)]
    sizes = arguments.size or [20_000, 12_000_000 if has_room(device) else 1_500_000]
    if (seed := arguments.seed) < 0 or min(sizes) < 1024 or not peers.installed("scipy"):
        raise common.UsageError("--all needs SciPy, a --seed from 0, and a --size from 1024")
    texts = _chosen(statements.STATEMENTS, arguments.only)
    jobs = [{"name": text, "size": size, "seed": seed} for text in texts for size in sizes]
    return random.Random(seed).sample(jobs, len(jobs))  # so that a run cut short is a fair sample


def _measured(arguments: argparse.Namespace) -> Machine:
    jobs = _jobs(arguments, device := selection.device(arguments.device))
    if arguments.chart:
        arguments.chart.touch()  # fail now, not after the run
    found, deadline = [], time.monotonic() + arguments.budget
    due = (job for job in jobs if time.monotonic() < deadline)
    for result in measuring.measure(device, due, arguments.timeout):
        found.append(result)
        name, *figures = filter(None, results.cells(result))
        print(f"{len(found)}/{len(jobs)} {name}: {'; '.join(figures)}", file=sys.stderr)
        for fault in filter(None, [result.error, *result.failed_peers.values()]):
            print(f"  {fault}", file=sys.stderr)
    description = common.describe(device) | {"compute_units": device.compute_units}
    return Machine(
        description, (results.worst_first if arguments.all else results.with_mean)(found)
    )


def _stored(arguments: argparse.Namespace) -> list[Machine]:
    if arguments.device is not None:
        raise common.UsageError("--from uses no device: leave out --device")
    try:
        machines = [machine for path in arguments.stored for machine in results.read(path)]
    except ValueError as error:
        raise common.UsageError(error) from None
    names = _chosen((row.name for each in machines for row in each.results), arguments.only)
    return [
        Machine(each.description, [row for row in each.results if row.name in names])
        for each in machines
    ]


def run(arguments: argparse.Namespace) -> int:
    if arguments.json and arguments.markdown:
        raise common.UsageError("choose one of --json and --markdown")
    machines = _stored(arguments) if arguments.stored else [_measured(arguments)]
    if arguments.json:
        print(json.dumps({"devices": [machine.as_json() for machine in machines]}, indent=2))
    elif arguments.markdown:
        print(results.markdown(machines))
    else:
        for machine in machines:
            table = common.table(*results.HEADINGS)
            table.title = machine.title
            for result in machine.results:
                table.add_row(*results.cells(result))
            common.console().print(table)
    if arguments.chart:
        with replacing(arguments.chart) as draft:
            draft.write_text(chart.svg(machines), encoding="utf-8")
    if not arguments.stored:
        common.print_missing_drivers(arguments.json or arguments.markdown)
    return 0 if all(row.correct for machine in machines for row in machine.results) else 1
