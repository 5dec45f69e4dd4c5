"""Plans Cholesky's factorisation, and the positive definite inverse.

The workspace holds U, with a = U^H U, by rows: both operands of each update then lie as the
product reads them fastest. Eliminating in [a | I] leaves Y = inverse(U^H) beside U at no further
launch, and the inverse is Y^H Y.
"""

import math

from ..._core.loops import ceil_div, round_up
from ..._runtime.instructions import input_place
from ..common import Device, Layout, Options, cached_plan
from .copy import IDENTITY, CopyRule, Rules, StatusUse, copy
from .planner import STATUS, Block, Factorisation, Planner
from .tiny import is_tiny, plan_tiny
from .triangular import ALL, gpu_group_size, most_rows, multiply, substitute_block

_CPU_PANEL_ROWS = 128
# With this many rows left, several panels share one deeper update of the trailing matrix.
_LEAST_ROWS_FOR_DEEP_UPDATES = 1536
_DEEP_UPDATE = 256
_GRAM_DEPTH = 512
_MOST_UNPACKED_ORDER = 8


def _panel_rows(planner: Planner) -> int:
    if not planner.is_cpu:
        return most_rows(planner)
    # Even panels, since a short last one would cost as many launches as the others.
    panels = max(round(planner.order / _CPU_PANEL_ROWS), 1)
    return round_up(ceil_div(planner.order, panels), 16)


def _factor_panel(planner: Planner, factor: Block, source: Block, position: int) -> None:
    """The blocks are one block row, from the diagonal on."""
    rows = source.rows
    if planner.is_cpu:
        block, rest = factor(ALL, slice(rows)), factor(ALL, slice(rows, None))
        adjoint = block.transposed
        substitute_block(planner, adjoint, block, position, is_conjugated=True, factors=True)
        if rest.columns:
            substitute_block(planner, adjoint, rest, position, is_conjugated=True)
        return
    width = most_rows(planner)
    group_size = gpu_group_size(planner)
    across = max(ceil_div(source.columns - rows, group_size - width), 1)
    planner.launch(
        "cholesky_panel",
        {"group_size": group_size, "width": width, "index_dtype": planner.index_dtype(source)},
        planner.matrices * across,
        (factor.place, source.place, STATUS),
        {
            "factor_batch_stride": factor.stride(0),
            "source_batch_stride": source.stride(0),
            "pitch": source.stride(1),
            "rows": rows,
            "columns": source.columns,
            "writes_diagonal_block": factor.place != source.place,
            "first_position": position,
            "groups_across": across,
        },
        effort=2 * across * group_size * width**2,
    )


def _eliminate(planner: Planner, factor: Block, work: Block) -> None:
    """Columns of `work` beyond its square must start as a lower triangle."""
    n = planner.order
    height = _panel_rows(planner)
    band_start = band_stop = 0
    for start in range(0, n, height):
        if start == band_stop:
            is_deep = n - start >= _LEAST_ROWS_FOR_DEEP_UPDATES
            panels = round(_DEEP_UPDATE / height) if is_deep else 1
            band_start, band_stop = start, min(start + panels * height, n)
        stop = min(start + height, n)
        panel = slice(start, stop), slice(start, n + stop)
        _factor_panel(planner, factor(*panel), work(*panel), start)
        if stop < band_stop:
            done, rows = slice(start, stop), slice(stop, band_stop)
        else:
            done, rows = slice(band_start, stop), slice(stop, n)
        columns = slice(stop, n + stop)
        multiply(
            planner,
            work(rows, columns),
            factor(done, rows).transposed,
            factor(done, columns),
            b_diagonal=n - stop + done.start,
            conjugates_a=True,
            triangle="upper",
        )


def _gram_depth(planner: Planner) -> int:
    """Band by band, Y^H Y skips most zeros of Y, and a CPU's product packs little at a time."""
    n = planner.order
    if not planner.is_cpu or n <= _MOST_UNPACKED_ORDER:
        return _GRAM_DEPTH
    return min(ceil_div(n, 6 if n < 256 else 4), _GRAM_DEPTH)


def _load(planner: Planner, square: Block, a: Layout, upper: bool) -> None:
    source, rule = Block(input_place(2), a), CopyRule.COPY
    if not upper:
        source, rule = source.transposed, CopyRule.CONJUGATE
    rules = Rules(CopyRule.KEEP, CopyRule.REAL_PART, rule)
    copy(planner, square.spread(a.shape[:-2]), source, rules, StatusUse.CLEAR)


@cached_plan
def plan_cholesky(
    device: Device, options: Options, out: Layout, a: Layout, upper: bool
) -> Factorisation:
    """Run it on (out, a)."""
    batch, n = a.shape[:-2], a.shape[-1]
    planner = Planner(device, options, "cholesky", a.dtype, math.prod(batch), n)
    if is_tiny(device, a.dtype, n):
        return plan_tiny(planner, "cholesky" + " upper" * upper, out, a)
    work = planner.row_major(n, n)
    # On a GPU, many groups read each diagonal block while one writes its factor.
    factor = work if planner.is_cpu else planner.row_major(n, n)
    _load(planner, work, a, upper)
    _eliminate(planner, factor, work)
    target, rule = Block(input_place(1), out), CopyRule.COPY
    if not upper:
        target, rule = target.transposed, CopyRule.CONJUGATE
    rules = Rules(CopyRule.ZERO, CopyRule.REAL_PART, rule)
    copy(planner, target, factor.spread(batch), rules, StatusUse.OBEY)
    return planner.finish()


@cached_plan
def plan_inv_spd(device: Device, options: Options, out: Layout, a: Layout) -> Factorisation:
    """Run it on (out, a)."""
    batch, n = a.shape[:-2], a.shape[-1]
    planner = Planner(device, options, "inv_spd", a.dtype, math.prod(batch), n)
    if is_tiny(device, a.dtype, n):
        return plan_tiny(planner, "inv_spd", out, a)
    work = planner.row_major(n, 2 * n)
    square, y = work(ALL, slice(n)), work(ALL, slice(n, None))
    _load(planner, square, a, upper=False)
    copy(planner, y, y, IDENTITY)
    _eliminate(planner, work, work)

    depth = _gram_depth(planner)
    for start in reversed(range(0, n, depth)):
        stop = min(start + depth, n)
        band = y(slice(start, stop), slice(stop))
        multiply(
            planner,
            square(slice(stop), slice(stop)),
            band.transposed,
            band,
            alpha=1,
            b_diagonal=start,
            accumulates=stop < n,
            conjugates_a=True,
            triangle="upper",
        )
    rules = Rules(CopyRule.CONJUGATE, CopyRule.REAL_PART, CopyRule.COPY, mirrors=True)
    copy(planner, Block(input_place(1), out), square.spread(batch), rules, StatusUse.OBEY)
    return planner.finish()
