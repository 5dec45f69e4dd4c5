"""Lists the cases for a device, runs one, and looks over the kernels that it built."""

import contextlib
import fnmatch
import importlib.util
import itertools
import traceback
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyopencl as cl

import portable_tensor as pt

from ..._runtime.profiler import VariantLog, listening
from .case import Case, Menu
from .comparing import Mismatch, require
from .trial import Trial

# The modules of `families/` and `behaviour/`. Their order decides what the sample takes.
_MODULES = """
copies map rounding reduce gemm patches sort random packed factorisations banded spectral engine
custom nn scan take search fft budget correlate special filters regions signal sparse
spatial interpolate standard exchange transfers sizes faults edge_cases scenarios
"""
# Compiling takes most of a first check. It takes every second case of these families, whose cases
# need about one kernel each.
_ELEMENTARY = """
creation copies arithmetic logic maths rounding reduce gemm patches standard transfers edge-cases
"""
# Of the others, it takes the operations that reach the most templates with the fewest builds.
_CHOSEN = """
sort/order sort/long_rows random/extreme_bits packed/packed-solvers factorisations/inv banded/whole
factorisations/determinants spectral/qr spectral/eigh spectral/svd spectral/qr-blocks custom/kernel
engine/megakernel nn/softmax scan/nonzero-long take/last_wins take/repeats take/at-stalling
take/at-special search/searchsorted search/bincount fft/irfft budget/split special/log_expit
correlate/convolve-infinite filters/ranks filters/uniform-ones regions/label regions/chamfer
regions/rotate signal/lfilter signal/upfirdn sparse/matrix spatial/mahalanobis interpolate/BSpline
exchange/pyopencl-queue faults/empty_batch scenarios/device-arrays
"""


@dataclass
class Outcome:
    id: str
    status: str  # "passed", "failed" or "skipped"
    message: str = ""
    seconds: float = 0
    variants: list[str] = field(default_factory=list)
    templates: list[str] = field(default_factory=list)  # of the kernels that it was first to need

    @property
    def family(self) -> str:
        return self.id.partition("/")[0]


def cases_for(device: pt.Device, full: bool = False, patterns: Sequence[str] = ()) -> list[Case]:
    """The sample, or all cases. `patterns` picks from all: by id, start of an id, or wildcard."""
    menus = [Menu(device, full=False)] + [Menu(device, full=True)] * bool(full or patterns)
    for menu, name in itertools.product(menus, _MODULES.split()):
        is_family = importlib.util.find_spec(f".families.{name}", __package__)
        folder = "families" if is_family else "behaviour"
        menu.family = name.replace("_", "-")
        importlib.import_module(f".{folder}.{name}", __package__).cases(menu)
    by_id = {case.id: case for menu in menus for case in menu.cases}
    return matching(list(by_id.values()), patterns) if patterns else list(by_id.values())


def matching(cases: Sequence[Case], patterns: Sequence[str]) -> list[Case]:
    by_id = {case.id: case for case in cases}
    wanted = [x if x in by_id else x.rstrip("/") + tail for x in patterns for tail in ("", "/*")]
    return [x for name, x in by_id.items() if any(fnmatch.fnmatchcase(name, y) for y in wanted)]


def thinned(cases: Sequence[Case]) -> list[Case]:
    """A few of each family's cases, for the check without options."""
    firsts = {f"{case.family}/{case.operation}": case for case in reversed(cases)}
    elementary = [case for case in cases if case.family in _ELEMENTARY.split()]
    return elementary[::2] + [firsts[name] for name in _CHOSEN.split() if name in firsts]


# NVIDIA reports the alignment of this kernel's array too, but does not hold it against its limit:
# tiles of exactly 48 KiB run.
_UNCOUNTED_BYTES = {"gemm/cores": 128}


@contextlib.contextmanager
def audited(device: pt.Device) -> Iterator[set[str]]:
    """Gives a set that gets the templates of the kernels first built inside the block.

    A driver enforces only its own limits, so this enforces the lower ones of devices.toml.
    """
    built, limits = device.compiler.kernels, device.settings.limits
    # Where the limit is the driver's own, its count can be off: Mesa 22 reports double.
    is_memory_lowered = limits.local_memory < device.found.handle.local_mem_size
    earlier = set(built)
    templates: set[str] = set()
    yield templates
    device.deferred.flush()
    for kernel in set(built) - earlier:
        template, about = kernel.origin[0], kernel.handle.get_work_group_info
        templates.add(template)
        nbytes = about(cl.kernel_work_group_info.LOCAL_MEM_SIZE, device.found.handle)
        nbytes -= _UNCOUNTED_BYTES.get(template, 0)
        items, *_ = about(cl.kernel_work_group_info.COMPILE_WORK_GROUP_SIZE, device.found.handle)
        require(
            (nbytes <= limits.local_memory or not is_memory_lowered) and items <= limits.group_size,
            f"{template} takes {nbytes} bytes of local memory and groups of {items}, but the "
            f"limits are {limits.local_memory} and {limits.group_size}",
        )


def run_case(case: Case, device: pt.Device) -> Outcome:
    if reason := case.reason_to_skip(device):
        return Outcome(case.id, "skipped", reason)
    trial = Trial(device, case.id)
    device.memory.poisons = True
    try:
        # The references overflow and divide by zero on purpose.
        with (
            np.errstate(all="ignore"),
            warnings.catch_warnings(action="ignore", category=RuntimeWarning),
            device,
            pt.options(index_dtype=case.index_dtype, default_float=pt.float64),
            listening(VariantLog()) as log,
            audited(device) as templates,
        ):
            case.check(trial, *case.arguments)
    except Mismatch as mismatch:
        return Outcome(case.id, "failed", str(mismatch))
    except Exception:
        return Outcome(case.id, "failed", traceback.format_exc(limit=-3))
    finally:
        device.memory.poisons = False
    return Outcome(case.id, "passed", trial.printout, 0, sorted(log.variants), sorted(templates))
