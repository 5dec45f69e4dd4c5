"""Plans the softmax of contiguous rows."""

from .._core import loops
from .._core.dtypes import DType
from .._core.layout import WIDEST_ACCESS, Layout
from .._core.loops import ceil_div, count_of
from .._core.options import Options
from .._runtime.device import Device
from .._runtime.launches import Launch
from .._runtime.profiler import Work
from . import operands as described
from .nests import nest_constants
from .operands import cached_plan

_ELEMENTS_PER_CPU_ITEM = 2**14


@cached_plan
def plan_softmax(
    device: Device, options: Options, operation: str, working: DType, out: Layout, x: Layout
) -> Launch:
    """The layouts are aligned, not empty, and contiguous along the last axis."""
    axes = loops.axes_of(x.shape, [described.element_strides(each) for each in (out, x)])
    rows, columns = loops.padded(loops.merged(axes[:-1]), 2, (2, 4)), axes[-1]
    index_dtype = loops.index_dtype_for(loops.reach_of(axes), options.index_dtype)
    settings = device._settings.reduce
    if settings.form == "cpu":
        lanes, is_aligned, group_size = settings.lanes, False, 1
        rows_per_group = ceil_div(_ELEMENTS_PER_CPU_ITEM, columns.extent)
    else:
        lanes = WIDEST_ACCESS // max(working.itemsize, x.dtype.itemsize, out.dtype.itemsize)
        is_aligned = (
            described.vector_access(described.describe_outputs([out, x]), columns, rows, lanes)
            is not None
        )
        lanes, rows_per_group = lanes if is_aligned else 1, 1
        group_size = settings.group_size if columns.extent > 512 else min(settings.group_size, 32)
    kernel = device._programs.kernel(
        "softmax",
        source_dtype=x.dtype,
        out_dtype=out.dtype,
        working_dtype=working,
        is_log=operation == "log_softmax",
        lanes=lanes,
        alignment="aligned" if is_aligned else "unaligned",
        group_size=group_size,
        rank=len(rows),
        index_dtype=index_dtype,
    )
    constants = nest_constants("row", rows, ["out", "source"], index_dtype)
    constants |= {
        "rows": count_of(rows),
        "columns": columns.extent,
        "rows_per_group": rows_per_group,
    }
    work = Work(operation, "softmax", x.size * (x.dtype.itemsize + out.dtype.itemsize))
    return Launch(kernel, ceil_div(count_of(rows), rows_per_group), group_size, constants, work)
