"""Stable sorts along one axis, and selections, which need no whole sort."""

from typing import Any, cast

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core import ShapeLike, as_extents, current_options, dtypes, variant
from ..._engine.bounds import declare, interval_of
from ..._plans.sort.plan import Sorting, plan_sort, suits_radix
from ..._tensor.taping import is_tracked
from ..arrays.views import moveaxis, reshape
from ..base import Operand, Tensor, as_operand, as_tensor, assign, dense, differentiable, new_tensor
from ..base.checks import common_device, is_dense, output_or_new, shares_memory

__all__ = ["argpartition", "argsort", "partition", "sort"]


_SORTS = ("quicksort", "mergesort", "heapsort", "stable")


def _check_method(kind: str | None, order: Any, kinds: tuple[str, ...]) -> None:
    """NumPy goes by the first letter of `kind`."""
    if kind is not None and str(kind)[:1].lower() not in [each[0] for each in kinds]:
        raise ValueError(f"kind must be one of {kinds}, not {kind!r}")
    if order is not None:
        raise ValueError(f"only numbers can be sorted, so there is no field for order={order!r}")


def _sorting(x: Tensor, length: int, **fields: Any) -> Sorting:
    """The job for the lines of `x`. Known bounds of integers spare the passes of higher bytes."""
    sorting = Sorting(x.dtype, x.size // length, length, x.dtype.itemsize, **fields)
    # Bounds cost `pt.jit` a comparison at each replay, so they are only asked for if they can help.
    if x.dtype.kind in "iu" and suits_radix(x.device, sorting._replace(passes=1)):
        low, high, _ = interval_of(x)
        if (low < 0) == (high < 0):
            return sorting._replace(passes=max(((low ^ high).bit_length() + 7) // 8, 1))
    return sorting


def can_select(x: Tensor, length: int, ranks: int) -> bool:
    """Whether `at_ranks` takes less time than a sort, for the lines of this length in `x`."""
    sorting = Sorting(x.dtype, x.size // length, length, x.itemsize, "select", ranks=ranks)
    return suits_radix(x.device, sorting)


def at_ranks(lines: Tensor, ranks: Any) -> Tensor:
    """Each line's elements at the valid int64 `ranks`, which have one row or a row for each."""
    device, ranks = lines.device, dense(as_tensor(ranks, lines.device))
    fields = {"method": "select", "ranks": ranks.shape[1], "shares_ranks": len(ranks) == 1}
    sorting = _sorting(lines, lines.shape[-1], **fields)
    result = new_tensor(device, (sorting.rows, sorting.ranks), lines.dtype, dense=True)
    plan_sort(device, current_options(), sorting)([result, dense(lines), ranks])
    return result


@differentiable("{name}")
def _arranged(
    name: str, x: Operand, axis: int | None, descending: bool, out: Tensor | None, kth: list[int]
) -> Tensor:
    """A sort, or with `kth` a stable split around the elements at those places."""
    device, gives_positions = common_device((x, out)), name.startswith("arg")
    x = as_tensor(x, device) if gives_positions else as_operand(x, out)
    dtypes.require_numeric(x.dtype, name)
    if axis is None or (gives_positions and not x.ndim):
        x, axis = reshape(x, -1), axis or 0
    axis = normalize_axis_index(axis, x.ndim)
    dtype = dtypes.int64 if gives_positions else x.dtype
    is_new, out = out is None, output_or_new(name, out, device, x.shape, dtype)
    if x.size == 0:
        return out

    # The kernels read and write contiguous rows.
    lines, sorted_lines = moveaxis(x, axis, -1), moveaxis(out, axis, -1)
    source, result = dense(lines), sorted_lines
    if not is_dense(result) or out.dtype != dtype or shares_memory(source, out):
        result = new_tensor(device, lines.shape, dtype, dense=True)
    length, tensors = x.shape[axis], [result, source]
    if kth:
        tensors.append(at_ranks(source, np.array([kth], np.int64)))
        sorting = Sorting(x.dtype, x.size // length, length, 1, "partition", ranks=len(kth))
    else:
        sorting = _sorting(x, length, descending=descending)
    plan_sort(device, current_options(), sorting._replace(positions=gives_positions))(tensors)
    if result is not sorted_lines:
        assign(sorted_lines, result)
    if is_new and gives_positions:
        declare(out, 0, length - 1, is_distinct=sorting.rows == 1)
    return out


def _sorted(
    name: str,
    x: Operand,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
    out: Tensor | None = None,
) -> Tensor:
    _check_method(kind, order, _SORTS)
    return _arranged(name, x, axis, bool(descending), out, [])


def _partitioned(
    name: str,
    x: Operand,
    /,
    kth: ShapeLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: None = None,
) -> Tensor:
    _check_method(kind, order, ("introselect",))
    x = as_operand(x)
    length = x.size if axis is None else x.shape[normalize_axis_index(axis, x.ndim)]
    for place in as_extents(kth):
        if x.size and not -length <= place < length:
            raise ValueError(f"kth {place} is out of bounds for an axis of {length}")
    places = sorted({place % length for place in as_extents(kth)}) if x.size else []
    if not places or not can_select(x, length, len(places)):
        places = []
    elif name == "partition" and is_tracked(x):
        # The rule of `sort` would give another order. NumPy passes this on to our own function,
        # whose package imports this one.
        indices = _arranged("argsort", x, axis, False, None, places)
        return cast(Tensor, np.take_along_axis(cast(Any, x), cast(Any, indices), axis))
    return _arranged(name.replace("partition", "sort"), x, axis, False, None, places)


sort = variant(
    _sorted,
    "sort",
    """Return the values of `x` in order along `axis`, or flattened if `axis` is None.

    NaN comes last in either direction, -0.0 equals 0.0, and complex numbers compare by real part,
    then imaginary part. Equal elements keep their order, whatever `kind` and `stable` say.
    """,
)
argsort = variant(
    _sorted,
    "argsort",
    """Return the int64 indices along `axis` that put `x` in the order of `sort`.

    The indices of equal elements ascend, also with `descending`, whatever `kind` and `stable` say.
    """,
)
partition = variant(
    _partitioned,
    "partition",
    """Return `x` with the elements at `kth` in their sorted places, and none greater before them.

    The order between those places is the same from run to run, but is otherwise unspecified.
    """,
)
argpartition = variant(
    _partitioned,
    "argpartition",
    "Return the int64 indices along `axis` that put `x` in the order of `partition`.",
)
