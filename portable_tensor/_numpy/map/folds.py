"""The methods `reduce`, `accumulate` and `reduceat` of a binary ufunc, which is `self`.

Operations that the reduction and scan kernels know go through those. The others are composed of
element-wise steps by halves if the order does not matter, and else take the slices in order.
"""

import math
import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from ..._core import DType, dtypes
from ..._core.special_ops import OPERATIONS
from ..._plans.reduce.recipes import accumulator_for
from ..arrays.creation import arange, asarray, full
from ..arrays.joins import concat
from ..arrays.views import broadcast_to, expand_dims, moveaxis, reshape
from ..base import Tensor, is_tracked
from ..base.apply import Operand, apply, loop_types
from ..base.copies import as_mask, as_operand, astype, copy, copyto, dense
from ..reduce.call import Axes, Reduction, finished, prepare
from ..reduce.partial import KINDS, first_value
from ..reduce.reductions import folded, total_dtype
from ..scan.cumulative import cumsum, fold_in_order, scan
from ..search.sorted_search import repeat
from ..take.checks import require_within
from ..take.gather import operands_of, take_slices
from ..take.scatter import SCANNED
from ..take.selections import update_at

_REDUCTIONS = {operation: kind for kind, (operation, _) in KINDS.items()}
# One work item folds a stretch of up to so many. Longer sums of floats would lose accuracy.
_LONGEST_FOLD, _LONGEST_FLOAT_SUM = 4096, 128


def _identity(name: str) -> Any:
    return getattr(getattr(OPERATIONS[name], "twin", None), "identity", None)


def _is_reorderable(name: str) -> bool:
    return name in _REDUCTIONS or _identity(name) is not None


def _dtype(name: str, x: Tensor, dtype: DTypeLike | None, out: Tensor | None) -> DType:
    """That of the results, each of which is the next step's operand."""
    if name in ("add", "multiply"):
        return total_dtype(x, dtype, out, name)
    given = x.dtype if dtype is None else dtypes.normalise(dtype)
    first, _, result = loop_types(name, (given, given))
    if result != first and not name.startswith("logical"):
        raise TypeError(f"{name} of {first} gives {result}, so it cannot be applied in turn")
    return result


def _in_order(name: str, slices: Tensor, keeps_all: bool = False) -> Tensor:
    """The reduction of the first axis, which is not empty. With `keeps_all`, its accumulation."""
    rows, steps = dense(slices), len(slices) - 1  # `keeps_all` may overwrite `slices`
    state, ends = dense(copy(rows[:1])), arange(2, device=rows.device) * steps
    if steps:
        fold_in_order(name, state, (ends[:1], ends[1:]), steps, rows[1:], keeps_all=keeps_all)
    return rows if keeps_all else state[0, ...]


def _by_steps(name: str, slices: Tensor) -> Tensor:
    """The reduction of the first axis, which is not empty."""
    if not _is_reorderable(name):
        return _in_order(name, slices)
    while half := len(slices) // 2:
        pairs = apply(name, (slices[:half], slices[half : 2 * half]), None)
        slices = concat([pairs, slices[-1:]]) if len(slices) % 2 else pairs
    return copy(slices[0, ...])


def reduce(
    self: Any,
    x: Operand,
    /,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Operand = True,
) -> Tensor:
    """Combine the elements along `axis` that `where` picks, starting from any `initial`."""
    name, x = self.__name__, as_operand(x, out, where, initial)
    x, axes = prepare(name, x, axis if x.ndim or axis else None, out)
    dtype, count = _dtype(name, x, dtype, out), math.prod(x.shape[each] for each in axes)
    if kind := _REDUCTIONS.get(name):
        kind = kind if dtype.kind in "fc" else kind.removeprefix("nan")
        call = Reduction(kind, axes, keepdims, dtype, accumulator_for(dtype), dtype)
        return folded(call, x, out, initial, where)
    kept = tuple(extent for each, extent in enumerate(x.shape) if each not in axes)
    if not _is_reorderable(name) and len(axes) > 1:
        raise ValueError(f"the order of {name} matters, so it reduces one axis at a time")
    identity = _identity(name)
    if initial is None and identity is None and (where is not True or not count):
        raise ValueError(f"{name} has no identity, so `where` or an empty axis needs `initial`")
    neutral = None if identity is None else astype(asarray(identity, device=x.device), dtype)
    start = neutral if initial is None else first_value(initial, x, dtype)
    x = astype(x, dtype, copy=False)
    if where is not True and neutral is None:
        result = full(kept, start, dtype, device=x.device)
        picked = moveaxis(as_mask(where, x), axes, range(len(axes)))
        owners = broadcast_to(reshape(arange(result.size, device=x.device), kept), picked.shape)
        values = moveaxis(x, axes, range(len(axes)))[picked]
        flat = reshape(result, -1)
        update_at(name, flat, owners[picked], values)
        result = reshape(flat, kept)
    else:
        x = x if where is True else apply("where", (as_mask(where, x), x, neutral), None)
        slices = reshape(moveaxis(x, axes, range(len(axes))), (count, *kept))
        if initial is not None or not count:
            slices = concat([broadcast_to(start, (1, *kept)), slices])
        result = _by_steps(name, slices)
    return finished(name, expand_dims(result, axes) if keepdims and axes else result, out)


def accumulate(
    self: Any,
    x: Operand,
    /,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Return the running results along `axis`."""
    name = self.__name__
    x, (axis,) = prepare(name, x, operator.index(axis), out)
    result = astype(x, _dtype(name, x, dtype, out))
    slices = moveaxis(result, axis, 0)
    if name in SCANNED:
        scan(f"{name}.accumulate", name, result, result, axis)
    elif _is_reorderable(name):
        for gap in (1 << level for level in range(max(len(slices) - 1, 0).bit_length())):
            apply(name, (slices[:-gap], slices[gap:]), slices[gap:])
    elif result.size:
        copyto(slices, _in_order(name, slices, keeps_all=True))
    return finished(name, result, out)


def reduceat(
    self: Any,
    x: Operand,
    indices: Operand,
    /,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Reduce each stretch from one of `indices` to the next, which has at least its first."""
    x, given = operands_of("reduceat", x, indices, out)
    name, axis, device = self.__name__, normalize_axis_index(axis, x.ndim), x.device
    if given.ndim != 1:
        raise ValueError(f"reduceat needs a vector of indices, not shape {given.shape}")
    require_within(given, range(x.shape[axis]), f"an axis of {x.shape[axis]}")
    x = astype(x, _dtype(name, x, dtype, out), copy=False)
    starts = asarray(given, dtypes.int64, device=device, copy=True)
    result = take_slices(x, starts, axis)
    # Each stretch's further elements update its first.
    ends = dense(concat([starts, full(1, x.shape[axis], device=device)]))[1:]
    counts = apply("maximum", (ends - starts - 1, 0), None)
    most = _LONGEST_FLOAT_SUM if name == "add" and x.dtype.kind in "fc" else _LONGEST_FOLD
    may_fold = _is_reorderable(name) and x.dtype != dtypes.float16 and not is_tracked(x)
    if result.size and may_fold and (longest := int(counts.max())) <= most:
        states, rows = (dense(moveaxis(each, axis, 0)) for each in (result, x))
        fold_in_order(name, states, (dense(starts + 1), ends), longest, rows)
        copyto(moveaxis(result, axis, 0), states)
    elif result.size:
        owners = repeat(arange(starts.size, device=device), counts)
        firsts = starts + 1 - (cumsum(counts) - counts)
        places = take_slices(firsts, owners) + arange(owners.size, device=device)
        update_at(name, result, (*[slice(None)] * axis, owners), take_slices(x, places, axis))
    return finished(name, result, out)
