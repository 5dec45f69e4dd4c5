"""Reads, writes and updates through keys that have arrays of indices or masks in them."""

import operator
from typing import Any

import numpy as np

from ..._core import DType, Options, Shape, current_options, host_array, memoize
from ..._core.indexing import has_ellipsis
from ..._core.scalar_ops import OperandType
from ..._engine.bounds import names_each_once
from ..._tensor.view import SCALAR_ACCESS
from ..arrays.views import reshape
from ..base import Tensor, common_device, on_every_call, require_writeable
from ..base.apply import Operand, apply, loop_types, operand_type, uploaded
from ..base.copies import astype, copy, copyto, fitted_to, through_aligned
from .checks import checked_indices, is_ready
from .gather import lines_of, take_slices
from .keys import Chosen, Selection, chosen_by, constant, parsed, picked, selection_of
from .masks import assign_by_where, deferred_read
from .scatter import SCANNED, combine, is_sum, put, update_in_order


def _are_plain_indices(x: Tensor, key: Any) -> bool:
    """Whether the key is of the commonest kind, which needs no parsing."""
    if type(key) is not Tensor or key.device is not x.device:
        return False
    shape, _, dtype, _ = key.layout
    return dtype.kind in "iu" and shape != () and x.layout.shape != ()


def _checked(x: Tensor, indices: Tensor) -> Tensor:
    if is_ready(indices, extent := x.layout.shape[0]):
        return indices
    return checked_indices(x.device, [(indices, 0, extent)])[0]


def selected(x: Tensor, given: Any) -> Tensor:
    """`x[given]`, which is a copy."""
    if _are_plain_indices(x, given):
        return take_slices(x, _checked(x, given))
    key = parsed(x, given)
    if key.arrays:
        deferred = deferred_read(key)
        return picked(chosen_by(key)) if deferred is None else deferred
    # Each array had no axes, and so counts as an integer.
    has_axes = key.view.ndim or has_ellipsis(given)
    result = key.view if has_axes else x[tuple(map(operator.index, np.index_exp[given]))]
    return result if result.access in SCALAR_ACCESS else copy(result)


def _values_for(x: Tensor, value: Any, shape: Shape) -> Tensor:
    """`value` in the dtype of `x`, such that it broadcasts to `shape`."""
    if not isinstance(value, Tensor):
        value = constant(host_array(value, x.dtype), x.device)
    elif value.device is not x.device:
        common_device((x, value))  # This raises.
    if value.layout.shape == shape and value.layout.dtype == x.layout.dtype:
        return value
    return astype(fitted_to(value, shape), x.dtype, copy=False)


def assign_selected(x: Tensor, given: Any, value: Any) -> None:
    """`x[given] = value`."""
    require_writeable(x)
    if _are_plain_indices(x, given):
        chosen = Selection(x, _checked(x, given), 0)
        is_distinct = given.size <= 1 or names_each_once(chosen.slots)
        put(chosen, _values_for(x, value, chosen.shape), is_distinct)
        return
    view, arrays, _ = key = parsed(x, given)
    if not arrays:
        copyto(view, value, casting="unsafe")
    elif not assign_by_where(key, value):
        picks = chosen_by(key)
        chosen = selection_of(picks)
        put(chosen, _values_for(x, value, chosen.shape), picks.are_distinct())


def put_along_axis(x: Tensor, /, indices: Operand, values: Operand, axis: int | None) -> None:
    """Write `values` into each line of `x` along `axis`, where its line of `indices` says.

    This is the reverse of `take_along_axis`. Of equal indices in a line, the last wins.
    """
    require_writeable(x)
    lines, indices, place = lines_of("put_along_axis", x, indices, axis)
    key = [
        indices if each == place else np.arange(n).reshape(n, *[1] * (lines.ndim - each - 1))
        for each, n in enumerate(lines.shape)
    ]
    assign_selected(lines, tuple(key), values)
    if lines.storage is not x.storage:
        copyto(x, reshape(lines, x.shape))


@memoize
def _update_types(
    operation: str, options: Options, target: DType, *given: OperandType
) -> tuple[DType, DType, DType | None]:
    """The dtypes of an update's last operand and its result, and that in which values combine.

    The third is None if each step must be cast to the target's dtype, so that the order matters.
    """
    *loop, result = loop_types(operation, (target, *given))
    is_extreme = operation in ("maximum", "minimum")
    wraps = {result.kind, target.kind} <= {"i", "u"} and not is_extreme
    is_castable = np.can_cast(result, target, "same_kind")
    if operation not in (*SCANNED, "subtract") or not (is_castable or wraps):
        return loop[-1], result, None
    # Values are narrowed beforehand only where that cannot change the result.
    return loop[-1], result, target if (target.kind in "iu") != is_extreme else result


def _update(operation: str, dtype: DType | None, chosen: Selection, *values: Tensor) -> None:
    fitted = [fitted_to(each, chosen.shape) for each in values]
    if dtype is None:
        update_in_order(operation, chosen, *fitted)
    else:
        combine(operation, chosen, astype(fitted[0], dtype, copy=False))


def update_at(operation: str, x: Tensor, indices: Any, *given: Operand) -> None:
    """A ufunc's `at`. A binary one is given its values."""
    require_writeable(x)
    values = uploaded(given, x)
    types = map(operand_type, values)
    operand, result, combined = _update_types(operation, current_options(), x.dtype, *types)
    sums = combined is not None and is_sum(operation, x.dtype)

    def as_tensors() -> list[Tensor]:
        return [
            each if isinstance(each, Tensor) else constant(np.array(each, operand), x.device)
            for each in values
        ]

    if sums and _are_plain_indices(x, indices) and x.layout.is_aligned:
        _update(operation, combined, Selection(x, _checked(x, indices), 0), *as_tensors())
        return
    view, arrays, _ = key = parsed(x, indices)
    if not arrays:
        out = view if np.can_cast(result, x.dtype, "same_kind") else None
        copyto(view, apply(operation, (view, *values), out), "unsafe")
        return
    _, checked, form, shape = chosen_by(key)
    count = len(checked)

    def run(view: Tensor, *tensors: Tensor) -> None:
        def update(own: Tensor) -> None:
            chosen = selection_of(Chosen(own, list(tensors[:count]), form, shape))
            _update(operation, combined, chosen, *tensors[count:])

        through_aligned(view, update, keep=True)

    tensors = view, *checked, *as_tensors()
    if sums:
        run(*tensors)
    else:  # The number of distinct indices may decide the launches.
        on_every_call(run, *tensors)
