"""Plans sums at indices, in copies of a table that each belong to one work item."""

from ..._core import dtypes, loops
from ..._core.layout import Layout, dense_layout
from ..._core.loops import ceil_div
from ..._core.options import Options
from ..._runtime.device import Device
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import Launch
from ..common.operands import cached_plan, element_strides

# The copies have at most this many entries for each value, since every entry is read again.
_ENTRIES_PER_VALUE = 16
_LEAST_CPU_RUN, _COPIES_PER_CORE = 2**15, 4
_GPU_ENTRIES, _LEAST_GPU_RUN, _GPU_GROUP, _GPU_TOGETHER = 2**22, 64, 32, 8
# An item's turns wait for memory one after the other. With more of them than this, or with fewer
# items than fill a GPU, a sort is quicker.
_FREE_GPU_RUN, _MOST_GPU_RUN, _BUSY_ITEMS = 2**10, 2**13, 3000


def copies_for(device: Device, count: int, extent: int) -> int:
    """How many copies of a table should share `count` values. Below 2, they would not pay."""
    if device.settings.sort.form == "cpu":
        return min(count // max(extent, _LEAST_CPU_RUN), _COPIES_PER_CORE * device.compute_units)
    entries = max(min(_ENTRIES_PER_VALUE * count, _GPU_ENTRIES), count // 4)
    copies = min(entries // extent, ceil_div(count, _LEAST_GPU_RUN))
    longest = _FREE_GPU_RUN if copies < _BUSY_ITEMS else _MOST_GPU_RUN
    return copies if count <= copies * longest else 0


@cached_plan
def plan_partial_sums(
    device: Device, options: Options, operation: str, indices: Layout, values: Layout, extent: int
) -> tuple[Launch, Layout, int]:
    """The launch for two aligned vectors, its table, and the table's axis of copies."""
    settings, count = device.settings.sort, indices.size
    copies = copies_for(device, count, extent)
    run = ceil_div(count, copies)
    entry = dtypes.float64 if values.dtype.kind == "f" else dtypes.int64
    if settings.form == "cpu":
        group_size, together, axis, shape = 1, 1, 0, (copies, extent)
        steps = {"gap": run, "step": 1, "copy_stride": extent, "slot_stride": 1}
    else:
        # Neighbours read neighbouring values, and share a line of memory if their indices agree.
        group_size, together = min(settings.group_size, _GPU_GROUP), _GPU_TOGETHER
        axis, shape = 1, (extent, copies)
        steps = {"gap": 1, "step": copies, "copy_stride": 1, "slot_stride": copies}
    (indices_stride,), (values_stride,) = element_strides(indices), element_strides(values)
    reach = max(copies * extent, 2 * count * max(abs(indices_stride), abs(values_stride), 1))
    kernel = device.compiler.kernel(
        "take/partial_sums",
        dtype=indices.dtype,
        given=values.dtype,
        entry=entry,
        is_negated=operation == "subtract",
        together=together,
        group_size=group_size,
        index_dtype=loops.index_dtype_for(reach, options.index_dtype),
    )
    constants = {"count": count, "extent": extent, "copies": copies, "run": run}
    constants |= steps | {"indices_stride": indices_stride, "values_stride": values_stride}
    nbytes = count * (indices.dtype.itemsize + values.dtype.itemsize)
    work = Work(f"{operation}.at", "take/partial_sums", nbytes)
    launch = Launch(kernel, ceil_div(copies, group_size), group_size, constants, work)
    return launch, dense_layout(shape, entry), axis
