"""Lists the benchmarks for a device."""

from collections.abc import Callable

from .._runtime.device import Device
from . import (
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
from .timing import Contest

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


def workloads_for(device: Device) -> dict[str, Callable[[Device], Contest]]:
    return {name: each for suite in _SUITES for name, each in suite.workloads_for(device).items()}
