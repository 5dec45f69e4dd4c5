"""Lists the benchmarks for a device."""

import importlib

from ..._runtime.device import Device
from .runners import Workloads

_ROWS = "everyday programs gemm arrays linalg signal random nn estimators images sparse geometry"


def workloads_for(device: Device) -> Workloads:
    modules = (importlib.import_module(f".rows.{name}", __package__) for name in _ROWS.split())
    return {name: each for module in modules for name, each in module.workloads_for(device).items()}
