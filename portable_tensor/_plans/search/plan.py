"""Plans the search in a sorted table, and the count of the indices that such a search gives."""

from ..._core import ceil_div, dense_layout, dtypes, loops
from ..common import Device, DType, Launch, Layout, Options, Work, cached_plan, launch_of
from ..common.nests import capped_groups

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
    index_dtype = loops.index_dtype_for(max(length, count), options.index_dtype)
    blocks = ceil_div(count, together * turns * group_size)
    constants = {"length": length, "count": count, "is_right": is_right}
    constants |= {"blocks": blocks, "turns": turns}
    effort = count * length.bit_length() * _PROBE_EFFORT
    work = Work("searchsorted", "search/sorted", count * (dtype.itemsize + 8), effort=effort)
    groups, variant = capped_groups(blocks, device, options), {"dtype": dtype, "together": together}
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant)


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
    variant = {"dtype": dtype, "is_cpu": settings.form == "cpu", "local_bins": local_bins}
    index_dtype = loops.index_dtype_for(max(count, table.size), options.index_dtype)
    constants = {"count": count, "bins": bins, "run": run}
    work, groups = Work("bincount", "search/tally", count * dtype.itemsize), ceil_div(count, run)
    return launch_of(device, work, index_dtype, groups, group_size, constants, **variant), table
