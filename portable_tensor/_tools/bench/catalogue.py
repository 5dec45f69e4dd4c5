"""Lists the benchmarks for a device."""

from collections.abc import Callable

from ..._runtime.device import Device
from .rows import (
    estimators,
    everyday,
    factorisations,
    fft,
    filters,
    gemm,
    geometry,
    map,
    nn,
    overheads,
    programs,
    random,
    regions,
    scan,
    scipy_linalg,
    signal,
    sparse,
    spectral,
)
from .timing import Contest

_SUITES = (
    everyday,
    programs,
    gemm,
    map,
    overheads,
    factorisations,
    spectral,
    scan,
    fft,
    random,
    nn,
    estimators,
    filters,
    regions,
    signal,
    sparse,
    scipy_linalg,
    geometry,
)


def workloads_for(device: Device) -> dict[str, Callable[[Device], Contest]]:
    return {name: each for suite in _SUITES for name, each in suite.workloads_for(device).items()}
