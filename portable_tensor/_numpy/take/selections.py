"""Reads, writes and updates through keys that have arrays of indices or masks in them."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ..._core import dtypes
from ..._core.host_arrays import host_array
from ..._core.layout import Shape
from ..._tensor.view import SCALAR_ACCESS
from ..arrays.views import reshape
from ..base.apply import Operand, apply, loop_types, operand_type, uploaded
from ..base.checks import common_device, require_writeable
from ..base.copies import astype, copy, copyto, through_aligned
from ..base.host_steps import on_every_call
from ..base.tensor import Tensor
from ..base.transfers import upload
from . import masks
from .gather import operands_of, take, take_slices
from .keys import Key, Pick, Selection, parsed, require_mask_shape, selection_of
from .scatter import SCANNED, combine, goes_in_order, put, update_in_order

# `x` may be widened for a sum if it has at most this many elements for each index.
_WIDENED_PER_INDEX = 16


def selected(x: Tensor, given: Any) -> Tensor:
    """`x[given]`, which is a copy."""
    if isinstance(given, Tensor) and given.dtype.kind in "iu" and given.ndim and x.ndim:
        return take(x, given, 0)  # the commonest key needs no parsing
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


def _combine_at(operation: str, x: Tensor, key: Key, value: Tensor) -> None:
    chosen = selection_of(x, key)
    # Values are narrowed beforehand only where that cannot change the result.
    dtype = loop_types(operation, (x.dtype, value.dtype))[-1]
    if (x.dtype.kind in "iu") != (operation in ("maximum", "minimum")):
        dtype = x.dtype
    wide = dtype
    if operation in ("add", "subtract") and x.dtype.kind in "fc":
        # Taken one by one, a sum in less than double precision would stall.
        wide = np.result_type(dtype, dtypes.float64)
    in_order = goes_in_order(chosen)
    is_dense = x.size <= _WIDENED_PER_INDEX * math.prod(key.shape)
    values = astype(_fitted(value, chosen.shape), dtype, copy=False)
    if in_order and wide != x.dtype and is_dense and x.device.settings.limits.float64:
        widened = astype(x, wide)
        combine(operation, selection_of(widened, key), values, in_order=True)
        copyto(x, widened)
    else:
        combine(operation, chosen, values, in_order and wide == x.dtype)


def _update_in_order(operation: str, x: Tensor, key: Key, *values: Tensor) -> None:
    chosen = selection_of(x, key)
    update_in_order(operation, chosen, *(_fitted(each, chosen.shape) for each in values))


def update_at(operation: str, x: Tensor, indices: Any, *given: Operand) -> None:
    """A ufunc's `at`. A binary one is given its values."""
    require_writeable(x)
    values = uploaded(given, x)
    types = x.dtype, *(operand_type(each) for each in values)
    *loop, result = loop_types(operation, types)
    is_castable = np.can_cast(result, x.dtype, "same_kind")
    key = parsed(x, indices)
    if not key.picks:
        view = x._select(key.basic)
        copyto(view, apply(operation, (view, *values), view if is_castable else None), "unsafe")
        return
    values = [
        each if isinstance(each, Tensor) else upload(np.array(each, loop[-1]), x.device)
        for each in values
    ]
    # Otherwise each step is cast to the dtype of `x`, so that the order matters.
    wraps = {result.kind, x.dtype.kind} <= {"i", "u"} and operation not in ("maximum", "minimum")
    can_combine = operation in (*SCANNED, "subtract") and (is_castable or wraps)
    update = _combine_at if can_combine else _update_in_order
    axes, bare = [pick.axes for pick in key.picks], key._replace(picks=[])

    def run(x: Tensor, *tensors: Tensor) -> None:
        """The number of distinct indices may decide the launches."""
        key, values = bare._replace(picks=list(map(Pick, tensors, axes))), tensors[len(axes) :]
        through_aligned(x, lambda target: update(operation, target, key, *values), keep=True)

    on_every_call(run, x, *(pick.indices for pick in key.picks), *values)
