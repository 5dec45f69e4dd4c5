"""What can be tuned on a device: for each group of keys, its candidates and its work."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..._core import dtypes
from ..._core.dtypes import DType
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


def _by_form(gpu: str = "group_size", cpu: str = "") -> Callable[[Any, Device], Iterable[Change]]:
    """The keys to vary in each form. The form stays: a driver may miscompile the other one."""
    return lambda section, device: candidates.one_key_each(
        section, (gpu if section.form == "gpu" else cpu).split()
    )


def _staging(section: Any, device: Device) -> Iterable[Change]:
    """Only a discrete GPU is across a bus."""
    return candidates.one_key_each(section, ["staging_threads"] if device.kind == "gpu" else [])


def _products(device: Device) -> Iterator[Study]:
    settings, product_of = device.settings, workloads.products

    def is_native(dtype: DType) -> bool:
        return not settings.emulates(dtype)

    usable = list(filter(is_native, (dtypes.float32, dtypes.float64, dtypes.complex128)))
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
        yield Study(
            f"gemm.{key}",
            functools.partial(candidates.tile_lists, key),
            functools.partial(product_of, dtype),
            [f"gemm/tile/{dtype}/*/0/*"],
            weight=16 // dtype.itemsize,
        )
    for mode, dtype in TENSOR_CORE_DTYPES.items():
        if settings.tensor_cores.form == "ptx" and is_native(dtype):
            precision = mode if dtype == dtypes.float32 else "highest"
            yield Study(
                f"tensor_cores.{mode}",
                functools.partial(candidates.tile_lists, mode),
                functools.partial(product_of, dtype, precision=precision),
                [f"gemm/cores/{dtype}/{mode}/*/0/*"],
                weight=2,
            )


def studies_for(device: Device) -> list[Study]:
    """Those that matter most come first."""
    return [
        *_products(device),
        Study(
            "map",
            _by_form("group_size tile", "tile lanes"),
            workloads.maps,
            ["copies/copy/*/mixed/*", "arithmetic/add", "packed/packed"],
        ),
        Study(
            "reduce",
            _by_form("group_size groups_per_unit", "lanes"),
            workloads.reductions,
            ["reduce/var", "reduce/argmax", "nn/softmax"],
        ),
        Study("scan", _by_form(), workloads.scans, ["scan/running", "scan/nonzero"]),
        Study("sort", _by_form(), workloads.sorts, ["sort/order", "sort/long_rows"]),
        Study("fft", _by_form(), workloads.transforms, ["fft/fft-lengths", "fft/rfftn"]),
        Study("patches", _by_form(), workloads.windows, ["patches/im2col", "patches/col2im"]),
        Study("random", _by_form(), workloads.draws, ["random/values", "random/integers"]),
        Study(
            "factor",
            _by_form(),
            workloads.factorisations,
            ["factorisations/inv_spd", "factorisations/solve"],
        ),
        Study("spectral", _by_form(), workloads.decompositions, ["spectral/eigh", "spectral/svd"]),
        Study(
            "transfer", _staging, workloads.transfers, ["transfers/upload", "transfers/download"]
        ),
    ]
