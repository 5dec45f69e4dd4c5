"""What can be tuned on a device: for each group of keys, its candidates and its work."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._core import dtypes
from ..._runtime.device import Device
from ..._runtime.devices.config_file import SECTIONS
from ..._runtime.devices.settings import TENSOR_CORE_DTYPES
from . import candidates, workloads
from .candidates import Change
from .workloads import Sizes, Workload

_UNTUNED = ("limits", "quirks", "ndimage", "signal", "sparse")
FAMILIES = tuple(name for name in SECTIONS if name not in _UNTUNED)


@dataclass(frozen=True)
class Study:
    name: str  # a family, or one of its lists of tiles
    changes: Callable[[Any, Device], Iterable[Change]]  # to the family's settings
    workloads: Callable[[Sizes], list[Workload]]
    cases: Sequence[str]  # patterns of the sweep, for other dtypes and for edges
    weight: int = 1  # its share of the budget

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]


def _by_form(gpu: str, cpu: str, section: Any, device: Device) -> Iterable[Change]:
    """The keys to vary in each form. The form stays: a driver may miscompile the other one."""
    return candidates.one_key_each(section, (gpu if section.form == "gpu" else cpu).split())


def _staging(section: Any, device: Device) -> Iterable[Change]:
    """Only a discrete GPU is across a bus."""
    return candidates.one_key_each(section, ["staging_threads"] if device.kind == "gpu" else [])


def _products(device: Device) -> Iterator[Study]:
    settings, product_of = device.settings, workloads.products
    kinds = dtypes.float32, dtypes.float64, dtypes.complex128
    usable = [x for x in kinds if not settings.emulates(x)]
    if settings.gemm.form == "cpu":
        widest = device.widened(dtypes.float32)
        yield Study(
            "gemm",
            candidates.cpu_products,
            lambda sizes: product_of(usable[0], sizes) + product_of(widest, sizes)[:1],
            ["gemm/matmul/*/odd/*", "gemm/gemm", "nn/conv", "factorisations/inv_spd"],
            weight=6,
        )
        return
    for dtype in usable if len(usable) > 1 else [*usable, dtypes.complex64]:
        key = f"tiles_{dtype.itemsize}"
        changes, work = partial(candidates.tile_lists, key), partial(product_of, dtype)
        cases = [f"gemm/tile/{dtype}/*/0/*"]
        yield Study(f"gemm.{key}", changes, work, cases, weight=16 // dtype.itemsize)
    for mode, dtype in TENSOR_CORE_DTYPES.items():
        if settings.tensor_cores.form == "ptx" and not settings.emulates(dtype):
            changes = partial(candidates.tile_lists, mode)
            work = partial(product_of, dtype, precision=mode if dtype == "float32" else "highest")
            cases = [f"gemm/cores/{dtype}/{mode}/*/0/*"]
            yield Study(f"tensor_cores.{mode}", changes, work, cases, weight=2)


def studies_for(device: Device) -> list[Study]:
    """Those that matter most come first."""

    def study(name: str, work: Any, cases: str, gpu: str = "group_size", cpu: str = "") -> Study:
        return Study(name, partial(_by_form, gpu, cpu), work, cases.split())

    copies = "copies/copy/*/mixed/* arithmetic/add packed/packed"
    folds, moves = "reduce/var reduce/argmax nn/softmax", ["transfers/upload", "transfers/download"]
    return [
        *_products(device),
        study("map", workloads.maps, copies, "group_size tile", "tile lanes"),
        study("reduce", workloads.reductions, folds, "group_size groups_per_unit", "lanes"),
        study("scan", workloads.scans, "scan/running scan/nonzero"),
        study("sort", workloads.sorts, "sort/order sort/long_rows"),
        study("fft", workloads.transforms, "fft/fft-lengths fft/rfftn"),
        study("patches", workloads.windows, "patches/im2col patches/col2im"),
        study("random", workloads.draws, "random/values random/integers"),
        study("factor", workloads.factorisations, "factorisations/inv_spd factorisations/solve"),
        study("spectral", workloads.decompositions, "spectral/eigh spectral/svd"),
        Study("transfer", _staging, workloads.transfers, moves),
    ]
