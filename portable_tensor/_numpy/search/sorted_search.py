"""Searches in sorted vectors, and what follows from them directly."""

import contextlib
from typing import Any, Literal

import numpy as np

from ..._core import current_options, dtypes
from ..._core.scalar_ops import promote
from ..._engine.bounds import declare
from ..._plans.search.plan import plan_search
from ..._runtime.device import Device
from ..arrays.creation import arange, full, zeros
from ..arrays.views import broadcast_to, reshape, with_axis
from ..base import Tensor, check_output, common_device, differentiable, new_tensor, require_choice
from ..base.apply import Operand, apply
from ..base.copies import as_array, as_operand, as_tensor, delivered, dense
from ..reduce.unrolling import MOST_TERMS
from ..scan.cumulative import cumsum
from ..sort.sort import sort
from ..take.gather import as_indices, operands_of, take, take_slices
from ..take.scatter import Selection, combine

__all__ = ["digitize", "isin", "repeat", "searchsorted"]


def _beside(value: Any, other: Any, device: Device) -> Tensor:
    """A Python scalar takes the dtype of the other operand, if that holds it exactly."""
    if type(value) not in (int, float, complex) or not hasattr(other, "dtype"):
        return as_tensor(value, device)
    dtypes.require_numeric(other.dtype, "a search")
    with contextlib.suppress(OverflowError), np.errstate(over="ignore"):
        if (held := np.array(value, promote([other.dtype, type(value)]))).item() == value:
            return as_tensor(held, device)
    return as_tensor(np.array(value), device)


def _operands(name: str, x1: Operand, x2: Operand, *others: Any) -> tuple[Tensor, Tensor]:
    device = common_device((x1, x2, *others))
    first, second = _beside(x1, x2, device), _beside(x2, x1, device)
    for x in (first, second):
        dtypes.require_numeric(x.dtype, name)
    return first, second


@differentiable("searchsorted")
def searchsorted(
    a: Operand,
    v: Operand,
    side: Literal["left", "right"] = "left",
    sorter: Operand | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return the int64 places in the sorted vector `a` at which to insert each of `v`.

    `side` says whether that is before or after equal elements. The order is that of `sort`, with
    NaN last. With `sorter`, it is `a[sorter]` that is sorted.
    """
    require_choice("side", side, ("left", "right"))
    table, values = _operands("searchsorted", a, v, sorter, out)
    if table.ndim != 1:
        raise ValueError(f"searchsorted looks in a vector, not in shape {table.shape}")
    check_output("searchsorted", out, values.shape, dtypes.int64)
    if sorter is not None:
        table, sorter = operands_of("sorter", table, sorter)
        if sorter.shape != table.shape:
            raise ValueError(f"sorter must have shape {table.shape}, not {sorter.shape}")
        table = take(table, sorter)
    device, dtype = table.device, promote([table.dtype, values.dtype])
    if not table.size or not values.size:
        return delivered(zeros(values.shape, dtypes.int64, device=device), out)
    result = new_tensor(device, values.shape, dtypes.int64, dense=True)
    plan = plan_search(device, current_options(), dtype, table.size, values.size, side == "right")
    plan([result, dense(table, dtype), dense(values, dtype)])
    declare(result, 0, table.size)
    return delivered(result, out)


def digitize(x: Operand, bins: Operand, right: bool = False) -> Tensor:
    """Return the number of the bin that holds each element. The edges `bins` ascend or descend.

    A bin includes its lower edge, or with `right` its upper one. The call waits to learn the order.
    """
    x, bins = _operands("digitize", x, bins)
    if "c" in (x.dtype.kind, bins.dtype.kind):
        raise TypeError(f"digitize needs real numbers, not {x.dtype} and {bins.dtype}")
    if bins.ndim != 1:
        raise ValueError(f"bins must be a vector, not of shape {bins.shape}")
    side: Literal["left", "right"] = "left" if right else "right"
    later, earlier = bins[1:], bins[:-1]
    # As in NumPy, edges that begin with NaN descend.
    if not ((later < earlier) | (bins[:1] != bins[:1])).any():
        return searchsorted(bins, x, side)
    if (later > earlier).any():
        raise ValueError("bins must be monotonically increasing or decreasing")
    return bins.size - searchsorted(bins[::-1], x, side)


def isin(
    element: Operand,
    test_elements: Operand,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Tensor:
    """Return whether each element equals any of `test_elements`, or with `invert` none of them.

    NaN equals nothing. `assume_unique` and `kind` change nothing.
    """
    x, known = _operands("isin", element, test_elements)
    known, dtype = reshape(known, -1), promote([x.dtype, known.dtype])
    if dtype.kind == "f" and {x.dtype.kind, known.dtype.kind} == {"i", "u"}:  # no type holds both
        dtype, signed = x.dtype, known.astype(dtypes.int64)
        known = known[signed >= 0]
    if not known.size:
        return full(x.shape, bool(invert), dtypes.bool_, device=x.device)
    if known.size <= MOST_TERMS:  # So few are compared in one pass, without a sort or a search.
        is_in = (x[..., None] == dense(known, dtype)).any(-1)
        return as_array(dense(~is_in if invert else is_in))
    known = sort(dense(known, dtype))
    nearest = take_slices(known, searchsorted(known[:-1], x))
    return as_array(apply("not_equal" if invert else "equal", (x, nearest), None))


def owners_of(ends: Tensor, total: int) -> Tensor:
    """For each place in stretches that lie end to end, up to `total`, the number of its stretch."""
    if ends.device.settings.sort.form == "gpu":
        return searchsorted(ends, arange(total, dtype=ends.dtype, device=ends.device), "right")
    # A CPU counts the ends up to each place in a third of the time that it takes to search them.
    marks = zeros(total + 1, ends.dtype, device=ends.device)
    combine("add", Selection(marks, ends, 0), full((), 1, ends.dtype, device=ends.device))
    return cumsum(marks[:-1], dtype=ends.dtype)


def repeat(
    x: Operand, /, repeats: Operand, axis: int | None = None, *, out: Tensor | None = None
) -> Tensor:
    """Return each slice along `axis`, or each element of the flattened `x`, `repeats` times.

    `repeats` is one count, or a count for each. If it is a tensor, the call waits for their sum.
    """
    x, counts = as_operand(x, repeats, out), as_indices(repeats)
    x, axis = with_axis(x, axis)
    before, extent, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    if counts.dtype.kind not in "biu":
        raise TypeError(f"repeats must be whole numbers, not {counts.dtype}")
    if counts.shape not in ((), (1,), (extent,)):
        raise ValueError(f"repeats of shape {counts.shape} do not fit an axis of {extent}")
    least = int(counts.min()) if counts.size else 0
    if least < 0:
        raise ValueError(f"repeats must not be negative, not {least}")
    if counts.size > 1:
        ends = cumsum(as_tensor(counts, x.device), dtype=dtypes.int64)
        return take_slices(x, owners_of(ends, ends[-1:].item()), axis, out)
    shape = (*before, extent * least, *after)
    check_output("repeat", out, shape, x.dtype)
    spread = broadcast_to(
        x[(..., None, *[slice(None)] * len(after))], (*before, extent, least, *after)
    )
    return delivered(reshape(spread, shape, copy=True), out)
