"""Writes or combines values at indices along one axis. No result depends on timing."""

import functools
from typing import NamedTuple

from ..._core import current_options, dtypes
from ..._plans.take.plan import Repeats, plan_claims, plan_repeats, plan_scatter
from ..._plans.take.sums import plan_sums
from ..arrays.creation import zeros
from ..arrays.joins import concat
from ..arrays.views import broadcast_to, moveaxis, reshape
from ..base import Tensor, differentiable, new_tensor, on_every_call, shares_memory
from ..base.apply import apply
from ..base.copies import aligned, astype, copy, dense
from ..scan.cumulative import edges_of, fold_in_order, scan
from ..scan.nonzero import flatnonzero
from ..sort.sort import argsort
from .addressing import combined_slots
from .gather import split_off, take_slices
from .keys import Selection

# The operations that the scan kernel knows.
SCANNED = ("add", "multiply", "maximum", "minimum")
# For slices smaller than this, one core that goes in order beats many that must first agree.
_LEAST_SHARED_SLICE = 16
# A table of claims may have this many entries, and a few more for each index.
_FREE_CLAIMS, _CLAIMS_PER_INDEX = 2**24, 4
# Clearing this many claims costs about as much as marking one.
_CLEARED_PER_INDEX = 16
# With fewer indices, the wait for the answer costs more than claims do.
_LEAST_SEARCHED_FOR_REPEATS = 2**20
# A table is filled in windows if there is an index for every few of its elements.
_WINDOW_BYTES, _MOST_WINDOWS, _LEAST_WRITTEN_SHARE = 2**24, 3, 4


def _windows(chosen: Selection, repeats: Repeats) -> int:
    """How many parts of the table to fill apart, although each takes a pass over the indices.

    In order, each part has a core of its own. Otherwise a part stays in a GPU's cache until its
    lines are whole, where a lone element would cost a read and a write of memory.
    """
    table, slots, axis = chosen
    if table.size != table.shape[axis] or slots.size * _LEAST_WRITTEN_SHARE < table.size:
        return 1
    windows = max(min(table.nbytes // _WINDOW_BYTES, _MOST_WINDOWS), 1)
    return min(windows, table.device.compute_units) if repeats == "in order" else windows


def _scatter(
    chosen: Selection, values: Tensor, repeats: Repeats, operation: str = "", windows: int = 1
) -> None:
    table, slots, axis = chosen
    device, options, claims = table.device, current_options(), []
    target, indexed = split_off(table.layout, axis, values.shape)
    if repeats == "claimed":
        claims.append(new_tensor(device, (indexed.extent,), dtypes.int32))
        marking, claiming = plan_claims(device, options, slots.layout, indexed.extent)
        if indexed.extent <= _CLEARED_PER_INDEX * slots.size:
            claims[0].fill(0)
        else:
            marking([*claims, slots])
        claiming([*claims, slots])
    spread = slots.layout.followed_by(table.ndim - axis - 1)
    plan = plan_scatter(
        device, options, target, values.layout, spread, indexed, repeats, operation, windows
    )
    plan([table, values, slots, *claims])


def _scatter_many(axis: int, table: Tensor, slots: Tensor, values: Tensor) -> None:
    """A bit for each place stays in the cache, as claims do not. So look for repeats first."""
    device, extent = table.device, table.shape[axis]
    bits = zeros(extent // 32 + 2, dtypes.int32, device=device)
    plan_repeats(device, current_options(), slots.layout, extent)([bits, slots])
    chosen = Selection(table, slots, axis)
    repeats: Repeats = "claimed" if bits[0] else "harmless"
    _scatter(chosen, values, repeats, windows=_windows(chosen, repeats))


def _goes_in_order(chosen: Selection) -> bool:
    is_cpu = chosen.table.device.settings.sort.form == "cpu"
    return is_cpu and chosen.table.size < _LEAST_SHARED_SLICE * chosen.table.shape[chosen.axis]


class _Runs(NamedTuple):
    """The turns of the flattened slots, in an order that brings equal slots together."""

    order: Tensor
    heads: Tensor  # whether each of them starts a run
    lasts: Tensor  # the place in `order` where each run ends
    distinct: Selection


def _runs(chosen: Selection) -> _Runs:
    table, slots, axis = chosen
    extent = table.shape[axis]
    slots = reshape(combined_slots(slots.shape, 0, [slots], ((extent, 1),)), -1)
    # The sort takes a pass for each byte.
    keys = astype(slots, next(x for x in dtypes.INTEGERS[4:] if extent <= 256**x.itemsize))
    order = argsort(keys)
    ranked = take_slices(keys, order)
    edges = edges_of(ranked)
    lasts = flatnonzero(edges[1:])
    return _Runs(order, edges[:-1], lasts, Selection(table, take_slices(ranked, lasts), axis))


def by_turn(chosen: Selection, values: Tensor) -> Tensor:
    """`values` with one axis for all of the slots'."""
    extents, axis = chosen.table.shape, chosen.axis
    return reshape(values, (*extents[:axis], chosen.slots.size, *extents[axis + 1 :]))


def _apart(chosen: Selection, values: Tensor) -> tuple[Selection, Tensor]:
    if shares_memory(chosen.slots, chosen.table):
        chosen = chosen._replace(slots=copy(chosen.slots))
    if shares_memory(values, chosen.table):
        values = copy(values)
    if values.shape != (shape := chosen.shape):
        values = values.with_layout(values.layout.broadcast(shape))
    return chosen, values


@differentiable("put", "values")
def put(chosen: Selection, values: Tensor, is_distinct: bool) -> None:
    """`values` have the table's dtype, and broadcast. The last of equal slots wins."""
    chosen, values = _apart(chosen, values)
    if not values.size:
        return
    table, slots, axis = chosen
    are_alike = not any(values.strides[axis : axis + slots.ndim])
    if is_distinct or are_alike:
        _scatter(chosen, values, "harmless")
    elif _goes_in_order(chosen):
        _scatter(chosen, values, "in order", windows=_windows(chosen, "in order"))
    elif slots.size < 2**31 and table.shape[axis] <= _FREE_CLAIMS + _CLAIMS_PER_INDEX * slots.size:
        if slots.size < _LEAST_SEARCHED_FOR_REPEATS or slots.size > table.shape[axis]:
            _scatter(chosen, values, "claimed")
        else:
            on_every_call(functools.partial(_scatter_many, axis), table, slots, values)
    else:
        runs = _runs(chosen)
        winners = take_slices(runs.order, runs.lasts)
        _scatter(runs.distinct, take_slices(by_turn(chosen, values), winners, axis), "harmless")


def is_sum(operation: str, dtype: dtypes.DType) -> bool:
    """Whether this update of a table of `dtype` is a sum. Adding bools is a logical or."""
    return operation in ("add", "subtract") and dtype.kind != "b"


@differentiable("{operation}_at", "values")
def combine(operation: str, chosen: Selection, values: Tensor) -> None:
    """Apply `operation` to each chosen element and its value, once for each time it is chosen.

    The table is aligned, and the values have its dtype or a wider one. The values of a slot may
    first be combined with each other. Only sums never wait for the device.
    """
    chosen, values = _apart(chosen, aligned(values))
    if not values.size:
        return
    if is_sum(operation, chosen.table.dtype):
        table, slots, axis = chosen
        layouts = table.layout, values.layout, slots.layout
        plan_sums(table.device, current_options(), operation, *layouts, axis)(
            (table, values, slots)
        )
        return
    if _goes_in_order(chosen) and values.dtype == chosen.table.dtype:
        _scatter(chosen, values, "in order", operation)
        return
    runs, axis = _runs(chosen), chosen.axis
    ranked = take_slices(by_turn(chosen, values), runs.order, axis)
    scan(f"{operation}.at", operation, ranked, ranked, axis, runs.heads)
    old = take_slices(*runs.distinct)
    apply(operation, (old, take_slices(ranked, runs.lasts, axis)), old)
    _scatter(runs.distinct, old, "harmless")


def update_in_order(operation: str, chosen: Selection, *values: Tensor) -> None:
    """Like `combine`, for any operation: the values of each slot are applied one after another."""
    if 0 in chosen.shape:
        return
    runs, axis = _runs(chosen), chosen.axis
    spread = (by_turn(chosen, broadcast_to(each, chosen.shape)) for each in values)
    ranked = [dense(moveaxis(take_slices(each, runs.order, axis), axis, 0)) for each in spread]
    states = dense(moveaxis(take_slices(*runs.distinct), axis, 0))
    edges = dense(concat([zeros(1, dtypes.int64, device=states.device), runs.lasts + 1]))
    starts, stops = edges[:-1], edges[1:]
    fold_in_order(operation, states, (starts, stops), int((stops - starts).max()), *ranked)
    _scatter(runs.distinct, moveaxis(states, 0, axis), "harmless")
