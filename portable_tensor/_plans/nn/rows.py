"""Plans the softmax and the layer normalisation of contiguous rows."""

from ..._core import ceil_div, count_of, loops
from ..._core.layout import WIDEST_ACCESS, Layout
from ..common import Device, DType, Launch, Options, Work, nest_constants
from ..common.operands import cached_plan, describe_outputs, element_strides, vector_access

_ELEMENTS_PER_CPU_ITEM = 2**14
_MOST_HELD_ELEMENTS = 32
# The row kernel gives a row to one group: a shorter one would idle it, a longer one the device.
_ROW_LENGTHS = range(8, 2**18)


@cached_plan
def plan_rows(
    device: Device,
    options: Options,
    operation: str,
    working: DType,
    axis: int,
    out: Layout,
    x: Layout,
    *affine: str,
) -> Launch | None:
    """None if the lines along `axis` do not suit the kernel. `x` is aligned.

    `affine` names the tensors that a layer normalisation is launched with after `out` and `x`.
    """
    axes = loops.axes_of(x.shape, [element_strides(each) for each in (out, x)])
    columns = axes[axis]
    if not (
        x.size and out.is_aligned and columns.strides == (1, 1) and columns.extent in _ROW_LENGTHS
    ):
        return None
    rows = loops.padded(loops.merged(axes[:axis] + axes[axis + 1 :]), 2, (2, 4))
    index_dtype = loops.index_dtype_for(loops.reach_of(axes), options.index_dtype)
    settings = device.settings.reduce
    if settings.form == "cpu":
        lanes, is_aligned, group_size = settings.lanes, False, 1
        rows_per_group = ceil_div(_ELEMENTS_PER_CPU_ITEM, columns.extent)
    else:
        lanes = WIDEST_ACCESS // max(working.itemsize, x.dtype.itemsize, out.dtype.itemsize)
        is_aligned = vector_access(describe_outputs([out, x]), columns, rows, lanes) is not None
        lanes, rows_per_group = lanes if is_aligned else 1, 1
        group_size = settings.group_size if columns.extent > 512 else min(settings.group_size, 32)
    packs = loops.power_of_two_above(ceil_div(columns.extent, group_size * lanes))
    held = max(packs, 4) if settings.form == "gpu" and packs * lanes <= _MOST_HELD_ELEMENTS else 0
    kernel = device.compiler.kernel(
        "nn/rows",
        source_dtype=x.dtype,
        out_dtype=out.dtype,
        working_dtype=working,
        operation=operation,
        affine=affine,
        lanes=lanes,
        held=held,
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
    variant = "nn/" + operation.removeprefix("log_")
    work = Work(operation, variant, x.size * (x.dtype.itemsize + out.dtype.itemsize))
    return Launch(kernel, ceil_div(count_of(rows), rows_per_group), group_size, constants, work)
