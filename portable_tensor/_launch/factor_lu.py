"""Plans LU with partial pivoting, and the solutions, inverses and determinants that rest on it.

The workspace holds [a | b] by columns, so the search for a pivot reads contiguous memory, and
the elimination does the forward substitution on the way. L is dropped as soon as it is used.
"""

import math
from typing import Any

from .._core.layout import Layout
from .._core.loops import ceil_div
from .._core.options import Options
from .._runtime.device import Device
from .factor_copy import IDENTITY, StatusUse, copy
from .factor_schedule import STATUS, Block, Place, Planner, Schedule
from .factor_triangular import ALL, folded_columns, multiply, substitute, unfolded
from .operands import cached_plan

# The widths of the nested blocks of columns. The last is a panel: one launch.
_CPU_WIDTHS = (256, 64, 16)
_GPU_PANEL_BYTES = 128
_GPU_BAND, _LEAST_ORDER_FOR_GPU_BANDS = 256, 3072
_SMALL_GROUP, _MOST_ORDER_FOR_A_SMALL_GROUP = 32, 64
_PIVOT_BYTES = 4


def _small_group(planner: Planner) -> int:
    return min(planner.device._settings.factor.group_size, _SMALL_GROUP)


def _widths(planner: Planner) -> tuple[int, ...]:
    if planner.is_cpu:
        return _CPU_WIDTHS
    panel = min(max(_GPU_PANEL_BYTES // planner.dtype.itemsize, 16), _small_group(planner))
    return (_GPU_BAND, panel) if planner.order >= _LEAST_ORDER_FOR_GPU_BANDS else (panel,)


def _factor_panel(planner: Planner, panel: Block, pivots: Place, position: int) -> None:
    parameters: dict[str, Any] = {
        "width": _widths(planner)[-1],
        "index_dtype": planner.index_dtype(panel),
    }
    if planner.is_cpu:
        template = "lu_panel_runs"
        parameters["lanes"] = 64 // planner.dtype.itemsize
    elif planner.order <= _MOST_ORDER_FOR_A_SMALL_GROUP:
        template = "lu_panel_tree"
        parameters |= {"group_size": _small_group(planner), "item_rows": 1}
    else:
        template = "lu_panel_tree"
        group_size = min(planner.device._settings.factor.group_size, 512)
        parameters |= {"group_size": group_size, "item_rows": 4}
    constants = {
        "panel_batch_stride": panel.stride(0),
        "pitch": panel.stride(2),
        "rows": panel.rows,
        "columns": panel.columns,
        "first_position": position,
    }
    planner.launch(template, parameters, planner.matrices, (panel.place, pivots, STATUS), constants)


def _swap_rows(planner: Planner, work: Block, pivots: Place, panel: slice, columns: slice) -> None:
    """In those of `columns` that lie outside the panel."""
    count = columns.stop - columns.start - (panel.stop - panel.start)
    if not count:
        return
    group_size, items = _small_group(planner), planner.matrices * count
    planner.launch(
        "swap_rows",
        {"group_size": group_size, "index_dtype": planner.index_dtype(work)},
        ceil_div(items, group_size),
        (work.place, pivots),
        {
            "x_batch_stride": work.stride(0),
            "pitch": work.stride(2),
            "start": panel.start,
            "stop": panel.stop,
            "first_column": columns.start,
            "columns": count,
            "items": items,
        },
    )


def _eliminate(
    planner: Planner, work: Block, pivots: Place, columns: slice, level: int = 0
) -> None:
    """Factor `columns` of `work`, from the diagonal down. They may reach beyond its square."""
    widths, end = _widths(planner), min(columns.stop, planner.order)
    for start in range(columns.start, end, widths[level]):
        stop = min(start + widths[level], end)
        own, below, right = slice(start, stop), slice(stop, None), slice(stop, columns.stop)
        if level + 1 < len(widths):
            _eliminate(planner, work, pivots, own, level + 1)
        else:
            _factor_panel(planner, work(slice(start, None), own), pivots, start)
        # Only an enclosing block still needs the columns of L to the left.
        _swap_rows(planner, work, pivots, own, columns if level else slice(start, columns.stop))
        if stop < columns.stop:
            substitute(
                planner, work(own, own), work(own, right), lower=True, has_unit_diagonal=True
            )
            multiply(planner, work(below, right), work(below, own), work(own, right))


def _load(planner: Planner, a: Layout, slot: int, extra_columns: int) -> tuple[Block, Place]:
    """A workspace that starts with `a`, and room for the pivots."""
    n = planner.order
    work = planner.row_major(n + extra_columns, n).transposed
    square = work(ALL, slice(n)).spread(a.shape[:-2])
    copy(planner, square, Block(Place(slot), a), status=StatusUse.CLEAR)
    return work, planner.reserve(planner.matrices * n * _PIVOT_BYTES)


@cached_plan
def plan_solve(
    device: Device, options: Options, out: Layout, a: Layout, b: Layout | None
) -> Schedule:
    """Run it on (out, a, b), laid out as for `plan_triangular_solve`. Without b, it inverts."""
    batch, n = a.shape[:-2], a.shape[-1]
    planner = Planner(
        device, options, "inv" if b is None else "solve", a.dtype, math.prod(batch), n
    )
    work, pivots = _load(planner, a, 2, folded_columns(batch, out))
    x = work(ALL, slice(n, None))
    if b is None:
        copy(planner, x, x, IDENTITY)
    else:
        copy(planner, unfolded(x, batch, b), Block(Place(3), b))
    _eliminate(planner, work, pivots, slice(0, work.columns))
    substitute(planner, work(ALL, slice(n)), x, lower=False)
    copy(planner, Block(Place(1), out), unfolded(x, batch, out), status=StatusUse.OBEY)
    return planner.finish()


@cached_plan
def plan_determinant(
    device: Device, options: Options, a: Layout, takes_logarithm: bool
) -> Schedule:
    """Enqueue it on dense (signs, logarithms) and a, or on (determinants, determinants, a)."""
    operation, n = "slogdet" if takes_logarithm else "det", a.shape[-1]
    planner = Planner(device, options, operation, a.dtype, math.prod(a.shape[:-2]), n)
    work, pivots = _load(planner, a, 3, 0)
    _eliminate(planner, work, pivots, slice(0, n))
    group_size = _small_group(planner)
    planner.launch(
        "determinant",
        {"group_size": group_size, "index_dtype": planner.index_dtype(work)},
        ceil_div(planner.matrices, group_size),
        (Place(1), Place(2), work.place, pivots),
        {
            "factors_batch_stride": work.stride(0),
            "pitch": work.stride(2),
            "matrices": planner.matrices,
            "takes_logarithm": takes_logarithm,
        },
    )
    return planner.finish()
