"""The kernels that the plans ask for on a GPU that is not here.

A real device holds the tensors, under that GPU's description. Nothing is built or launched, so
results are garbage, and the sweep's comparisons are switched off.
"""

import contextlib
import dataclasses
import sys
import warnings
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import portable_tensor as pt
from portable_tensor._plans.signal.recursion import MOST_ORDER, MOST_SECTIONS
from portable_tensor._runtime.commands import Commands
from portable_tensor._runtime.devices import config
from portable_tensor._runtime.devices.config_file import ConfigFile, Entry
from portable_tensor._runtime.programs import compiler, launches
from portable_tensor._tools.sweep import catalogue
from portable_tensor._tools.sweep.families.random import _LAWS

# These have no kernels of their own, and some start other processes.
_LEFT_OUT = {"scenarios", "standard", "transfers", "faults", "edge-cases"}


class Gpu(NamedTuple):
    """As its driver describes it."""

    vendor: str
    platform: str
    kind: str
    compute_units: int
    float64: bool
    group_size: int
    local_memory: int
    rounded_division: bool = True


class Source(NamedTuple):
    template: str
    text: str
    options: str
    origin: str  # the first case or call that needed it
    is_emulated: bool


def _nothing(*arguments: Any, **options: Any) -> None:
    pass


def _unbuilt(programs: Any, text: str, options: str, name: str) -> Any:
    return SimpleNamespace(
        text=text, options=options, _set_arg_multi=_nothing, _set_arg_buf_multi=_nothing
    )


@contextlib.contextmanager
def _stand_in(gpu: Gpu) -> Iterator[pt.Device]:
    real = pt.device().found
    found = dataclasses.replace(
        real, name="stand-in", vendor=gpu.vendor, platform=gpu.platform, kind=gpu.kind
    )
    limits = {key: getattr(gpu, key) for key in ("float64", "group_size", "local_memory")}
    limits["rounded_division"] = gpu.rounded_division
    entry = Entry("stand-in", {}, {"limits": limits}, False)
    shipped = dataclasses.replace(config.load(), user=ConfigFile({}, [entry]))
    with patch.object(config, "load", lambda: shipped):
        device = pt.Device(found)
    if vars(device.settings.limits) != limits:
        sys.exit(f"{real.name} is too small to stand in for {gpu}: set PORTABLE_TENSOR_DEVICE")
    device.compute_units = gpu.compute_units // device.settings.quirks.parts_per_unit
    device.memory.poisons = True  # the same garbage in every run
    silenced = [
        (module, name, _nothing)
        for path, module in sys.modules.items()
        for name in ("require", "compare", "compare_bits")
        if path.startswith("portable_tensor._tools.sweep") and hasattr(module, name)
    ]
    with contextlib.ExitStack() as stack:
        for change in [
            (compiler.Compiler, "_build", _unbuilt),
            (compiler, "kernel_of", lambda program, name: program),
            (compiler, "_MOST_RECENT_KERNELS", sys.maxsize),
            (launches.Launch, "range_action", lambda *_: (_nothing,)),
            (Commands, "enqueueing", lambda *_: (_nothing,)),
            (catalogue, "audited", lambda device: contextlib.nullcontext(set())),
            *silenced,
        ]:
            stack.enter_context(patch.object(*change))
        yield stack.enter_context(device)


def _large_calls(dtype: np.dtype[Any]) -> Iterator[tuple[Any, ...]]:
    """Functions and their arguments, for kernels that hold more than the sample's do."""

    def x(*shape: int) -> pt.Tensor:
        return pt.empty(shape, dtype)

    for function in (pt.linalg.inv, pt.linalg.cholesky, pt.linalg.qr):
        yield function, x(1100, 1100)
    yield pt.linalg.eigh, x(300, 300)
    yield pt.matmul, x(2048, 512), x(512, 2048)
    yield pt.signal.lfilter, [1] * (MOST_ORDER + 1), [1] + [0.01] * MOST_ORDER, x(2, 10**5)
    yield pt.signal.sosfilt, [[1, 2, 1, 1, 0.5, 0.25]] * MOST_SECTIONS, x(2, 10**5)
    if dtype.kind == "c":
        for length in (143, 899, 1000, 2028, 2048, 4096, 8192, 2**20):
            yield pt.fft.fft, x(2, length)
        return
    yield pt.fft.rfft, x(2, 4096)
    yield pt.sort, x(2**20)
    yield pt.nn.softmax, x(2, 8192)
    for size in (7, 11):
        yield pt.ndimage.median_filter, x(200, 200), size
    yield pt.ndimage.zoom, x(20, 20, 20), 2, None, 5
    # The sample stops short of the kernels below, at a check of values that are garbage.
    for order in (5, 10**5):
        yield pt.scipy.linalg.solve_banded, (1, 1), x(3, order), x(order), False, False, False
    yield pt.histogram, x(100), 10, (0, 1)
    for law, (parameters, *_) in _LAWS.items():
        yield getattr(pt.random.default_rng(0), law), *parameters, 100


def sources(gpu: Gpu) -> list[Source]:
    found: dict[str, Source] = {}

    def collect(origin: str) -> None:
        device.deferred.flush()
        for kernel in device.compiler.kernels:
            template, text = kernel.origin[0], kernel.handle.text
            if text not in found:
                options = kernel.handle.options
                found[text] = Source(template, text, options, origin, kernel.is_emulated)

    with _stand_in(gpu) as device, warnings.catch_warnings(action="ignore"):
        for dtype in filter(device.supports, map(np.dtype, "fdFD")):
            for function, *arguments in _large_calls(dtype):
                # The garbage can read as a singular matrix, or as a pivot out of bounds.
                is_linalg = function.__name__ in ("inv", "cholesky", "eigh", "solve_banded")
                with contextlib.suppress(ValueError if is_linalg else ()):
                    function(*arguments)
                shapes = [each.shape for each in arguments if isinstance(each, pt.Tensor)]
                collect(f"{function.__name__} of {dtype} {shapes}")
        for case in catalogue.cases_for(device):
            if case.family not in _LEFT_OUT:
                catalogue.run_case(case, device)
                collect(case.id)
    return list(found.values())
