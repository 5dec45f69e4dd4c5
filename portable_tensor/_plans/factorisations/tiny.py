"""Plans the kernel that gives each tiny matrix to one work item, and needs no workspace."""

from ..._core import dtypes
from ..._core.layout import dense_layout
from ..._core.loops import Axis, axes_of, ceil_div, count_of, merged, padded
from ..._runtime.instructions import inputs
from ..common import Device, DType, Layout, element_strides, nest_constants
from .copy import MOVE_EFFORT
from .planner import STATUS, Block, Factorisation, Planner

_MOST_ORDER, _GROUP_SIZE, _SPARE_ITEM_BYTES = 8, 64, 32


def is_tiny(device: Device, dtype: DType, order: int) -> bool:
    held_bytes = device.settings.held_bytes(device.settings.factor, dtype)
    return order <= _MOST_ORDER and order**2 * dtype.itemsize <= held_bytes


def plan_tiny(planner: Planner, method: str, *given: Layout | None) -> Factorisation:
    """`given` describes the plan's tensors. `method` is the template's, or "cholesky upper"."""
    blocks = [Block(place, x) for place, x in zip(inputs(4)[1:], given) if x]
    slots = (0, 2, 1) if (is_det := method.endswith("det")) else (0, 1, -1)
    out, a, b = (blocks[x].transposed if method == "cholesky upper" else blocks[x] for x in slots)
    n, settings, batch = planner.order, planner.device.settings, out.layout.shape[:-2]
    numbers = dense_layout(a.layout.shape[:-2], dtypes.uint8).broadcast(batch)
    layouts = out.layout, a.layout.broadcast((*batch, n, n)), b.layout, numbers
    axes = axes_of(batch, [*map(element_strides, layouts), (0,) * len(batch)])
    parts = Axis(ceil_div(out.columns, n), (n * out.stride(-1), 0, n * b.stride(-1), 0, n))
    nest, index_dtype = padded(merged([*axes, parts]), 5, (2, 4)), planner.index_dtype(out, a, b)
    constants = nest_constants("batch", nest, ["out", "a", "b", "matrix", "first"], index_dtype)
    for name, x in (("out", out), ("a", a), ("b", b)):
        constants |= {f"{name}_row_stride": x.stride(-2), f"{name}_column_stride": x.stride(-1)}
    room = settings.limits.local_memory // (n * n * planner.dtype.itemsize + _SPARE_ITEM_BYTES)
    group_size = min(settings.factor.group_size, _GROUP_SIZE, room)
    parameters = {"n": n, "method": method.removesuffix(" upper"), "is_staged": not planner.is_cpu}
    parameters |= {"batch_rank": len(nest), "group_size": group_size, "index_dtype": index_dtype}
    for items in [count_of(nest)] if is_det else [0, count_of(nest)]:  # 0 clears the status.
        groups, places = ceil_div(items, group_size) or 1, (out.place, a.place, b.place, STATUS)
        effort = items // planner.matrices * n * n * (4 * n + 3 * MOVE_EFFORT)
        constants |= {"items": items, "columns": out.columns}
        planner.launch("tiny", parameters, groups, places, constants, effort)
    return planner.finish()
