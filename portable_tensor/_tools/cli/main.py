"""Parses the command line."""

import argparse
import codecs
import io
import sys
from collections.abc import Sequence
from typing import Any

from ..._core.errors import ConfigError, DeviceError
from . import bench, check, common, devices, tune, warm

_COMMANDS = {"devices": devices, "check": check, "bench": bench, "tune": tune, "warm": warm}


def _spelled_plainly(error: Any) -> tuple[str, int]:
    """For what the output's encoding lacks: a pipe on Windows takes the system's code page."""
    lacking = error.object[error.start : error.end]
    return lacking.replace("×", "x").encode("ascii", "replace").decode(), error.end


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("portable_tensor", _spelled_plainly)
        sys.stdout.reconfigure(errors="portable_tensor")
    parser = argparse.ArgumentParser(
        prog="portable-tensor", description="NumPy's arrays on every GPU and CPU, through OpenCL."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        spec = "an index, a kind, or part of a device's name or platform"
        command.add_argument("--device", metavar="SPEC", help=spec)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    parsed = parser.parse_args(arguments)
    try:
        return parsed.run(parsed)
    except (ConfigError, DeviceError, OSError, common.UsageError) as error:
        return common.failure(error, 2)
    except KeyboardInterrupt:
        return 130
