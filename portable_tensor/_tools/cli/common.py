"""What the subcommands share: the choice of devices, and how they are shown."""

import argparse
import dataclasses
import json
import sys
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from ..._runtime import selection
from ..._runtime.device import Device
from ..._runtime.devices import drivers


class UsageError(Exception):
    """The command line asks for what cannot be done."""


def console(*, stderr: bool = False) -> Console:
    """Names and drivers' messages are text, never markup."""
    plain = Console(stderr=stderr)
    width = None if plain.is_terminal else 200
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def table(*headings: str) -> Table:
    return Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False)


def positive(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 10**6:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 to 1000000, not {text!r}")
    return int(text)


def add_timeout(parser: argparse.ArgumentParser, default: int, step: str) -> None:
    text = f"time limit for one {step} (default: {default})"
    parser.add_argument("--timeout", type=positive, default=default, metavar="SECONDS", help=text)


def failure(reason: object, status: int = 1) -> int:
    print(f"portable-tensor: {reason}", file=sys.stderr)
    return status


def chosen_devices(spec: str | None) -> Sequence[Device]:
    """Every usable device, or all that `spec` matches."""
    if spec is None:
        return selection.devices()
    selection.device(spec)  # raises if there is none
    return list(selection.matching(spec))


def describe(device: Device) -> dict[str, Any]:
    return {
        "index": selection.devices().index(device),
        "name": device.name,
        "platform": device.platform,
        "kind": device.kind,
        "driver": device.found.driver_version,
    }


def title(device: Device) -> str:
    return f"{selection.devices().index(device)}: {device.name}"


def print_json(rows: list[dict[str, Any]]) -> None:
    unusable = [dataclasses.asdict(row) for row in selection.unusable()]
    print(json.dumps({"devices": rows, "unusable": unusable}, indent=2))


def print_unusable(as_json: bool) -> None:
    """What could not be used, and what to install if there is no GPU."""
    output = console(stderr=as_json)
    for row in () if as_json else selection.unusable():
        output.print(
            f"Unusable: {row.name}: {row.reason}.\n  Remedy: {row.remedy}.", soft_wrap=True
        )
    print_missing_drivers(as_json)


def print_missing_drivers(on_stderr: bool) -> None:
    output = console(stderr=on_stderr)
    kinds = {device.kind for device in selection.devices()}
    if not kinds & {"gpu", "integrated"}:
        output.print(
            "No GPU was found: CPUs only." if kinds else "No usable OpenCL device was found."
        )
        output.print(drivers.installation_advice(with_cpu=not kinds), soft_wrap=True)
