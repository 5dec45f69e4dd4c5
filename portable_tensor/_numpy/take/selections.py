"""Reads, writes and updates through keys that have arrays of indices or masks in them."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._core.host_arrays import host_array
from ..._core.layout import Shape, memoize
from ..._core.options import Options, current_options
from ..._core.scalar_ops import OperandType
from ..._tensor.view import SCALAR_ACCESS
from ..arrays.views import reshape
from ..base.apply import Operand, apply, loop_types, operand_type, uploaded
from ..base.checks import common_device, require_writeable
from ..base.copies import astype, copy, copyto, through_aligned
from ..base.host_steps import on_every_call
from ..base.tensor import Tensor
from ..base.transfers import upload
from . import masks
from .gather import checked_indices, operands_of, take, take_slices
from .keys import Pick, Selection, parsed, require_mask_shape, selection_of
from .scatter import SCANNED, combine, is_sum, put, update_in_order


def _is_plain_index(x: Tensor, key: Any) -> bool:
    """Whether the key is of the commonest kind, which needs no parsing."""
    return isinstance(key, Tensor) and key.dtype.kind in "iu" and key.ndim > 0 and x.ndim > 0


def selected(x: Tensor, given: Any) -> Tensor:
    """`x[given]`, which is a copy."""
    if _is_plain_index(x, given):
        return take(x, given, 0)
    if masks.is_plain(x, given):
        return masks.masked(x, given)
    key = parsed(x, given)
    if key.picks:
        return take_slices(*selection_of(x, key))
    result = x[key.basic]
    return result if result.access in SCALAR_ACCESS else copy(result)


def _values_for(x: Tensor, value: Any, shape: Shape) -> Tensor:
    """`value` in the dtype of `x`, such that it broadcasts to `shape`."""
    device = common_device((x, value))
    if not isinstance(value, Tensor):
        value = upload(host_array(value, x.dtype), device)
    return astype(_fitted(value, shape), x.dtype, copy=False)


def _fitted(value: Tensor, shape: Shape) -> Tensor:
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = value[0, ...]
    value.layout.broadcast(shape)
    return value


def _is_masked_fill(x: Tensor, key: Any, value: Any) -> bool:
    is_mask = isinstance(key, Tensor) and key.dtype == dtypes.bool_ and key.size > 0
    return (
        is_mask and not x.dtype.names and (np.isscalar(value) or getattr(value, "shape", 0) == ())
    )


def assign_selected(x: Tensor, given: Any, value: Any) -> None:
    """`x[given] = value`."""
    require_writeable(x)
    if _is_masked_fill(x, given, value):  # needs no count, and so no wait
        require_mask_shape(given, x.shape)
        value = (
            _values_for(x, value, ())
            if isinstance(value, Tensor)
            else host_array(value, x.dtype)[()]
        )
        mask = given if given.ndim == x.ndim else given[(..., *[None] * (x.ndim - given.ndim))]
        apply("where", (mask, value, x), x)
    elif masks.is_plain(x, given):
        chosen = Selection(reshape(x, -1), masks.positions_of(given), 0)
        put(chosen, _values_for(x, value, chosen.shape), is_distinct=True)
    elif (key := parsed(x, given)).picks:
        chosen = selection_of(x, key)
        put(chosen, _values_for(x, value, chosen.shape), key.is_distinct)
    else:
        copyto(x._select(key.basic), value, casting="unsafe")


def put_along_axis(x: Tensor, /, indices: Operand, values: Operand, axis: int | None) -> None:
    """Write `values` into each line of `x` along `axis`, where its line of `indices` says.

    This is the reverse of `take_along_axis`. Of equal indices in a line, the last wins.
    """
    require_writeable(x)
    x, indices = operands_of("put_along_axis", x, indices)
    lines = reshape(x, -1) if axis is None else x
    place = normalize_axis_index(0 if axis is None else axis, lines.ndim)
    if indices.ndim != lines.ndim:
        raise ValueError(
            f"put_along_axis needs indices with one axis for each of shape {lines.shape}, "
            f"not shape {indices.shape}"
        )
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
    fitted = [_fitted(each, chosen.shape) for each in values]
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
            each if isinstance(each, Tensor) else upload(np.array(each, operand), x.device)
            for each in values
        ]

    if sums and _is_plain_index(x, indices) and x.layout.is_aligned:
        (slots,) = checked_indices(common_device((x, indices)), [(indices, 0, x.shape[0])])
        _update(operation, combined, Selection(x, slots, 0), *as_tensors())
        return
    key = parsed(x, indices)
    if not key.picks:
        view = x._select(key.basic)
        out = view if np.can_cast(result, x.dtype, "same_kind") else None
        copyto(view, apply(operation, (view, *values), out), "unsafe")
        return
    axes, bare = [pick.axes for pick in key.picks], key._replace(picks=[])

    def run(x: Tensor, *tensors: Tensor) -> None:
        key, values = bare._replace(picks=list(map(Pick, tensors, axes))), tensors[len(axes) :]
        through_aligned(
            x, lambda own: _update(operation, combined, selection_of(own, key), *values), keep=True
        )

    tensors = x, *(pick.indices for pick in key.picks), *as_tensors()
    if sums:
        run(*tensors)
    else:  # The number of distinct indices may decide the launches.
        on_every_call(run, *tensors)
