"""Time the main operations beside the peers that are installed."""

import argparse
import json
import sys
from typing import Any

from .._bench import (
    arrays,
    estimators,
    factorisations,
    fourier,
    networks,
    overheads,
    products,
    random_numbers,
    scans,
    spectra,
)
from .._bench.timing import Contest, best_seconds
from .._runtime import selection
from .._runtime.device import Device
from . import common

_SUITES = (
    products,
    arrays,
    overheads,
    factorisations,
    spectra,
    scans,
    fourier,
    random_numbers,
    networks,
    estimators,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--only", metavar="TEXT", default="", help="run the benchmarks whose name has this text"
    )


def _measure(name: str, contest: Contest, device: Device) -> dict[str, Any]:
    runners = [contest.ours, *contest.peers.values()]
    ours, *others = best_seconds(runners, share_cores=device.kind == "cpu")
    return {
        "name": name,
        "seconds": ours,
        "rate": contest.amount / ours,
        "unit": contest.unit,
        "correct": bool(contest.error(contest.ours.call()) <= 1),
        "peers": {
            peer: {"seconds": seconds, "ratio": seconds / ours}
            for peer, seconds in zip(contest.peers, others)
        },
    }


def run(arguments: argparse.Namespace) -> int:
    device = selection.device(arguments.device)
    workloads = {
        name: each for suite in _SUITES for name, each in suite.workloads_for(device).items()
    }
    results = []
    for name, prepare in workloads.items():
        if arguments.only in name:
            print(f"timing {name}", file=sys.stderr)
            results.append(_measure(name, prepare(device), device))
            device.free_cached()
    if not results:
        print(
            f"portable-tensor: no benchmark has {arguments.only!r} in its name: "
            f"there are {list(workloads)}",
            file=sys.stderr,
        )
        return 2

    if arguments.json:
        print(json.dumps({"devices": [common.describe(device) | {"results": results}]}, indent=2))
    else:
        table = common.table("work", "ms", "rate", "result", "the peer's time over ours")
        table.title = f"{common.title(device)} ({device.platform})"
        for row in results:
            table.add_row(
                row["name"],
                f"{row['seconds'] * 1e3:.3f}",
                f"{row['rate']:,.1f} {row['unit']}",
                "right" if row["correct"] else "WRONG",
                ", ".join(f"{each['ratio']:.2f}x {peer}" for peer, each in row["peers"].items()),
            )
        common.console().print(table)
    common.print_missing_drivers(arguments.json)
    return 0 if all(row["correct"] for row in results) else 1
