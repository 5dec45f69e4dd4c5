"""List the OpenCL devices, best first, and say why any is unusable."""

import argparse

from ..._runtime import folders, selection
from . import common

# What is done in software on a device that lacks each of these limits.
_EMULATED = {"float64": "float64", "rounded_division": "exact division"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Every device is probed afresh, so run this after you change a driver."


def run(arguments: argparse.Namespace) -> int:
    selection.probe_all(fresh=True)
    rows = [
        common.describe(device)
        | {
            "float64": device.settings.limits.float64,
            "rounded_division": device.settings.limits.rounded_division,
            "compute_units": device.compute_units,
            "memory_bytes": device.found.handle.global_mem_size,
        }
        for device in common.chosen_devices(arguments.device)
    ]
    if arguments.json:
        common.print_json(rows)
    elif rows:
        table = common.table("", "device", "kind", "platform", "driver", "units", "GiB", "emulated")
        for row in rows:
            keys = "index", "name", "kind", "platform", "driver", "compute_units"
            names = (str(row[key]) for key in keys)
            emulated = ", ".join(name for key, name in _EMULATED.items() if not row[key])
            table.add_row(*names, f"{row['memory_bytes'] / 2**30:.1f}", emulated or "nothing")
        common.console().print(table)
        print(f"Your settings go in {folders.user_config_file()}")
    common.print_unusable(arguments.json)
    return 0 if rows else 1
