"""`pt.show_config`: what a bug report needs.

It takes nothing, and gives the versions, folders, options and devices. A faulty configuration or a
lack of devices becomes part of the report, and is not raised.
"""

import dataclasses
import os
import platform
import sys
from typing import Any

import mako
import numpy as np
import pyopencl as cl

from .._core.errors import ConfigError, DeviceError
from .._core.options import current_options
from .._core.release import __version__
from . import folders, selection
from .device import Device

_PREFIXES = ("PORTABLE_TENSOR_", "OCL_ICD_", "POCL_", "RUSTICL_", "CUDA_CACHE_", "CUDA_VISIBLE_")


def show_config(mode: str = "stdout") -> dict[str, Any] | None:
    """Print the versions, folders, devices, drivers and settings in force.

    With `mode="dicts"`, return them instead. It lists the devices, so it starts their drivers.
    """
    if mode not in ("stdout", "dicts"):
        raise ValueError(f"mode must be 'stdout' or 'dicts', not {mode!r}")
    report: dict[str, Any] = {
        "versions": {
            "portable_tensor": __version__,
            "python": platform.python_version() + (" (frozen)" * hasattr(sys, "frozen")),
            "numpy": np.__version__,
            "pyopencl": cl.VERSION_TEXT,
            "mako": mako.__version__,
            "system": platform.platform(),
        },
        "paths": {
            "package": str(folders.PACKAGE),
            "config": str(folders.user_config_file()),
            "cache": str(folders.cache_folder()),
        },
        "environment": {
            name: value for name, value in sorted(os.environ.items()) if name.startswith(_PREFIXES)
        },
        "options": current_options()._asdict(),
    }
    try:
        report["devices"] = [_described(device) for device in selection.devices()]
        report["unusable"] = [dataclasses.asdict(row) for row in selection.unusable()]
        report["current device"] = selection.device().found.key
    except (ConfigError, DeviceError) as error:  # That is just when a report is wanted.
        report["error"] = str(error)
    if mode == "dicts":
        return report
    _print(report, "")
    return None


def _described(device: Device) -> dict[str, Any]:
    found = device.found
    return {
        "name": found.name,
        "kind": found.kind,
        "vendor": found.vendor,
        "platform": found.runtime,
        "driver": found.driver_version,
        "compute units": device.compute_units,
        "memory": device.memory.stats(),
        **dataclasses.asdict(device.settings),
    }


def _print(table: dict[str, Any], indent: str) -> None:
    for key, value in table.items():
        if isinstance(value, list):
            _print({f"{key}[{number}]": row for number, row in enumerate(value)}, indent)
        elif isinstance(value, dict) and not indent:
            print(f"{key}:")
            _print(value, "  ")
        else:
            print(f"{indent}{key}: {value}")
