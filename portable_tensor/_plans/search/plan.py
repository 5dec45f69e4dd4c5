"""Plans the search in a sorted table, and the count of the indices that such a search gives."""

from ..._core import dtypes, loops
from ..._core.dtypes import DType
from ..._core.layout import Layout, dense_layout
from ..._core.loops import ceil_div
from ..._core.options import Options
from ..._runtime.device import Device
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import Launch
from ..common.nests import capped_groups
from ..common.operands import cached_plan

_CPU_SEARCHES, _GPU_SEARCHES = (16, 128), (4, 1)  # in step, and turns of those for each item
_PROBE_EFFORT = 64  # a load from anywhere in the table takes as long as this many operations
_LEAST_CPU_TALLY, _TALLIES_PER_CORE = 2**15, 4
_TALLIES_PER_GPU_ITEM = 64


@cached_plan
def plan_search(
    device: Device, options: Options, dtype: DType, length: int, count: int, is_right: bool
) -> Launch:
    """Call the launch with an int64 result, the table and the values: contiguous, none empty."""
    settings = device.settings.sort
    together, turns = _CPU_SEARCHES if settings.form == "cpu" else _GPU_SEARCHES
    group_size = 1 if settings.form == "cpu" else settings.group_size
    kernel = device.compiler.kernel(
        "search/sorted",
        dtype=dtype,
        together=together,
        group_size=group_size,
        index_dtype=loops.index_dtype_for(max(length, count), options.index_dtype),
    )
    blocks = ceil_div(count, together * turns * group_size)
    constants = {"length": length, "count": count, "is_right": is_right}
    effort = count * length.bit_length() * _PROBE_EFFORT
    return Launch(
        kernel,
        capped_groups(blocks, device, options),
        group_size,
        constants | {"blocks": blocks, "turns": turns},
        Work("searchsorted", "search/sorted", count * (dtype.itemsize + 8), effort=effort),
    )


@cached_plan
def plan_tally(
    device: Device, options: Options, dtype: DType, count: int, bins: int
) -> tuple[Launch, Layout]:
    """The launch for `count` > 0 indices, and its table."""
    settings, local_bins = device.settings.scan, 0
    if settings.form == "cpu":
        share = ceil_div(count, _TALLIES_PER_CORE * device.compute_units)
        group_size, run = 1, min(max(share, bins, _LEAST_CPU_TALLY), count)
        table = dense_layout((ceil_div(count, run), bins), dtypes.int64)
    else:
        group_size = settings.group_size
        run = group_size * _TALLIES_PER_GPU_ITEM
        room = min(loops.power_of_two_below(device.settings.limits.local_memory // 8), run // 4)
        local_bins = room if bins <= room else 0
        table = dense_layout((ceil_div(count, 2**31), bins), dtypes.uint32)
    kernel = device.compiler.kernel(
        "search/tally",
        dtype=dtype,
        group_size=group_size,
        is_cpu=settings.form == "cpu",
        local_bins=local_bins,
        index_dtype=loops.index_dtype_for(max(count, table.size), options.index_dtype),
    )
    constants = {"count": count, "bins": bins, "run": run}
    work = Work("bincount", "search/tally", count * dtype.itemsize)
    return Launch(kernel, ceil_div(count, run), group_size, constants, work), table
