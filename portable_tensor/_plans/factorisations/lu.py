"""Plans LU with partial pivoting, and the solutions, inverses and determinants that rest on it.

The workspace holds [a | b] by columns, so the search for a pivot reads contiguous memory, and
the elimination does the forward substitution on the way. L is dropped as soon as it is used,
unless the factors themselves are wanted.
"""

import math

from ..._core import ceil_div, dtypes
from ..._runtime.instructions import input_place
from ..common import Device, Layout, Options, cached_plan
from .copy import IDENTITY, MOVE_EFFORT, StatusUse, copy
from .planner import STATUS, Block, Factorisation, Place, Planner
from .tiny import is_tiny, plan_tiny
from .triangular import ALL, folded_columns, multiply, substitute, unfolded

# The widths of the nested bands of columns around a panel, which is one launch.
_CPU_BANDS, _CPU_PANEL_COLUMNS = (256, 64), 16
# A wider band than this share would take too much memory when its product packs it.
_CPU_BANDS_PER_MATRIX = 4
_GPU_BANDS, _LEAST_ORDER_FOR_GPU_BANDS = (256,), 3072
_GPU_PANEL_BYTES = 128
_HELD_ROWS, _LEAST_HELD_ROW_BYTES = (1, 4, 8), 64  # in the registers of one work item
_GROUP_SIZE = 256
_SMALL_GROUP = 32
_MOST_SMALL_ORDER = 64  # one panel on a CPU, and a small group on a GPU
_PIVOT_BYTES = 4


def _small_group(planner: Planner) -> int:
    return min(planner.device.settings.factor.group_size, _SMALL_GROUP)


def _bands(planner: Planner) -> tuple[int, ...]:
    if planner.is_cpu:
        return tuple(band for band in _CPU_BANDS if band * _CPU_BANDS_PER_MATRIX <= planner.order)
    return _GPU_BANDS if planner.order >= _LEAST_ORDER_FOR_GPU_BANDS else ()


def _panel_kernel(planner: Planner, rows: int) -> tuple[str, dict[str, int]]:
    """The template for a panel of `rows` rows, and its parameters. `width` is its most columns."""
    itemsize, is_small = planner.dtype.itemsize, planner.order <= _MOST_SMALL_ORDER
    if planner.is_cpu:
        width = _MOST_SMALL_ORDER if is_small else _CPU_PANEL_COLUMNS
        return "lu_panel_runs", {"width": width, "lanes": 64 // itemsize}
    width = min(_GPU_PANEL_BYTES // itemsize, _small_group(planner))
    if is_small:
        group_size = _small_group(planner)
        return "lu_panel_tree", {"width": width, "group_size": group_size, "item_rows": 1}
    group_size = min(planner.device.settings.factor.group_size, _GROUP_SIZE)
    for held in _HELD_ROWS:
        row_bytes = planner.held_bytes // held
        if rows <= held * group_size and row_bytes >= _LEAST_HELD_ROW_BYTES:
            width = min(width, row_bytes // itemsize)
            return "lu_panel_held", {"width": width, "group_size": group_size, "item_rows": held}
    return "lu_panel_tree", {"width": width, "group_size": group_size, "item_rows": 4}


def _factor_panel(planner: Planner, work: Block, pivots: Place, start: int, end: int) -> int:
    """Factor as many of the columns [start, end) as one launch takes. Return where it stops."""
    template, sizes = _panel_kernel(planner, planner.order - start)
    stop = min(start + sizes["width"], end)
    panel = work(slice(start, None), slice(start, stop))
    parameters = {**sizes, "index_dtype": planner.index_dtype(panel)}
    constants = {
        "panel_batch_stride": panel.stride(0),
        "pitch": panel.stride(2),
        "rows": panel.rows,
        "columns": panel.columns,
        "first_position": start,
    }
    places, effort = (panel.place, pivots, STATUS), 8 * panel.rows * panel.columns**2
    planner.launch(template, parameters, planner.matrices, places, constants, effort)
    return stop


def _swap_rows(planner: Planner, work: Block, pivots: Place, panel: slice, columns: slice) -> None:
    """In those of `columns` that lie outside the panel."""
    count = columns.stop - columns.start - (panel.stop - panel.start)
    if not count:
        return
    group_size, lines = _small_group(planner), planner.matrices * count
    members = 1 if planner.is_cpu or planner.order <= _MOST_SMALL_ORDER else group_size
    planner.launch(
        "swap_rows",
        {"group_size": group_size, "members": members, "index_dtype": planner.index_dtype(work)},
        ceil_div(lines * members, group_size),
        (work.place, pivots),
        {
            "x_batch_stride": work.stride(0),
            "pitch": work.stride(2),
            "start": panel.start,
            "stop": panel.stop,
            "first_column": columns.start,
            "columns": count,
            "lines": lines,
        },
        effort=2 * count * (panel.stop - panel.start) * MOVE_EFFORT,
    )


def _eliminate(
    planner: Planner,
    work: Block,
    pivots: Place,
    columns: slice,
    level: int = 0,
    keeps_l: bool = False,
) -> None:
    """Factor `columns` of `work`, from the diagonal down. They may reach beyond its square."""
    bands, stop, end = _bands(planner), columns.start, min(columns.stop, planner.order)
    while (start := stop) < end:
        if level < len(bands):
            stop = min(start + bands[level], end)
            _eliminate(planner, work, pivots, slice(start, stop), level + 1, keeps_l=True)
        else:
            stop = _factor_panel(planner, work, pivots, start, end)
        own, below, right = slice(start, stop), slice(stop, None), slice(stop, columns.stop)
        _swap_rows(planner, work, pivots, own, columns if keeps_l else slice(start, columns.stop))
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
    copy(planner, square, Block(input_place(slot), a), status=StatusUse.CLEAR)
    return work, planner.reserve(planner.matrices * n * _PIVOT_BYTES)


@cached_plan
def plan_solve(
    device: Device, options: Options, out: Layout, a: Layout, b: Layout | None
) -> Factorisation:
    """Run it on (out, a, b), laid out as for `plan_triangular_solve`. Without b, it inverts."""
    batch, n = a.shape[:-2], a.shape[-1]
    planner = Planner(
        device, options, "inv" if b is None else "solve", a.dtype, math.prod(batch), n
    )
    if is_tiny(device, a.dtype, n):
        return plan_tiny(planner, planner.operation, out, a, b)
    work, pivots = _load(planner, a, 2, folded_columns(batch, out))
    x = work(ALL, slice(n, None))
    if b is None:
        copy(planner, x, x, IDENTITY)
    else:
        copy(planner, unfolded(x, batch, b), Block(input_place(3), b))
    _eliminate(planner, work, pivots, slice(0, work.columns))
    substitute(planner, work(ALL, slice(n)), x, lower=False)
    copy(planner, Block(input_place(1), out), unfolded(x, batch, out), status=StatusUse.OBEY)
    return planner.finish()


@cached_plan
def plan_factors(device: Device, options: Options, out: Layout, a: Layout) -> Factorisation:
    """Run it on (out, pivots, a). `out` gets L and U, as from LAPACK's getrf, even after a failure.

    `a` need not be square. The dense int32 `pivots` has room for one for each row.
    """
    batch, (rows, columns) = a.shape[:-2], a.shape[-2:]
    planner = Planner(device, options, "lu", a.dtype, math.prod(batch), rows)
    work = planner.row_major(columns, rows).transposed
    copy(planner, work.spread(batch), Block(input_place(3), a), status=StatusUse.CLEAR)
    _eliminate(planner, work, input_place(2), slice(0, columns), keeps_l=True)
    copy(planner, Block(input_place(1), out), work.spread(batch))
    return planner.finish()


@cached_plan
def plan_swaps(
    device: Device, options: Options, matrices: int, rows: int, swaps: int
) -> Factorisation:
    """Enqueue it on dense int32 (x, pivots), both of shape (matrices, rows), to swap within `x`."""
    planner = Planner(device, options, "lu", dtypes.int32, matrices, rows)
    # The kernel swaps in the columns beside a panel. With a pitch of 0, that column is `x`.
    strides = (rows * _PIVOT_BYTES, _PIVOT_BYTES, 0)
    x = Block(input_place(1), Layout((matrices, rows, swaps + 1), strides, dtypes.int32))
    _swap_rows(planner, x, input_place(2), slice(0, swaps), slice(0, swaps + 1))
    return planner.finish()


@cached_plan
def plan_determinant(
    device: Device, options: Options, a: Layout, takes_logarithm: bool
) -> Factorisation:
    """Enqueue it on dense (signs, logarithms) and a, or on (determinants, determinants, a)."""
    operation, n = "slogdet" if takes_logarithm else "det", a.shape[-1]
    planner = Planner(device, options, operation, a.dtype, math.prod(a.shape[:-2]), n)
    if is_tiny(device, a.dtype, n):
        return plan_tiny(planner, operation, a, a, a)  # The results' layouts are not used.
    work, pivots = _load(planner, a, 3, 0)
    _eliminate(planner, work, pivots, slice(0, n))
    group_size = _small_group(planner)
    planner.launch(
        "determinant",
        {"group_size": group_size, "index_dtype": planner.index_dtype(work)},
        ceil_div(planner.matrices, group_size),
        (input_place(1), input_place(2), work.place, pivots),
        {
            "factors_batch_stride": work.stride(0),
            "pitch": work.stride(2),
            "matrices": planner.matrices,
            "takes_logarithm": takes_logarithm,
        },
        effort=n * MOVE_EFFORT,
    )
    return planner.finish()
