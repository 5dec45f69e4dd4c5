"""Adds and removes elements."""

import math
import operator
from typing import Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..._core import ShapeLike, as_shape, dtypes
from ..._tensor.taping import require_untracked
from .. import families as pt
from ..arrays.patterns import cycled
from ..base import Operand, Tensor, as_operand, as_tensor, common_device, on_every_call
from ..take.checks import Indices, require_within
from ..take.gather import as_indices, take_slices
from .operands import along, as_numbers

__all__ = ["delete", "insert", "resize", "trim_zeros"]


def _with_axis(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    return (pt.reshape(x, -1), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))


def delete(x: Operand, /, obj: Any, axis: int | None = None) -> Tensor:
    """Return a copy without the slices along `axis` that an index, a slice or a mask picks.

    Without `axis`, `x` is flattened first. Unless `obj` is one integer or a slice without a step,
    the call waits to learn how much is left.
    """
    x, axis = _with_axis(as_operand(x, obj), axis)
    extent = x.shape[axis]
    if type(obj) is int and -extent <= obj < extent:
        obj = slice(obj, obj + 1 or None)
    if isinstance(obj, slice):
        start, stop, step = obj.indices(extent)
        if step == 1:
            halves = slice(start), slice(max(start, stop), None)
            return pt.concat([x[along(axis, half)] for half in halves], axis)
    elif (obj := as_indices(obj)).dtype.kind == "b" and obj.shape != (extent,):
        raise ValueError(f"a mask of shape {obj.shape} does not fit an axis of {extent}")
    is_kept = pt.ones(extent, dtypes.bool_, device=x.device)
    is_kept[obj] = False
    return take_slices(x, pt.flatnonzero(is_kept), axis)


def _gaps(obj: Any, x: Tensor, axis: int) -> Indices:
    """The checked indices of the slices to insert before. One past the last is allowed."""
    extent = x.shape[axis]
    if isinstance(obj, slice):
        return pt.arange(*obj.indices(extent), device=x.device)
    gaps = as_indices(obj)
    dtypes.require_numeric(gaps.dtype, "insert")
    if gaps.ndim > 1 or (gaps.dtype.kind == "b" and not gaps.ndim):
        raise ValueError(f"insert needs one index or a vector, not {gaps.dtype} in {gaps.shape}")
    if gaps.dtype.kind == "b":
        return pt.flatnonzero(as_tensor(gaps, x.device))
    if gaps.dtype.kind not in "iu":
        raise IndexError(f"insert needs indices of an integer dtype, not {gaps.dtype}")

    def check(indices: Indices) -> None:
        require_within(indices, range(-extent, extent + 1), f"axis {axis} of size {extent}")

    on_every_call(check, gaps) if isinstance(gaps, Tensor) else check(gaps)
    return gaps


def insert(x: Operand, /, obj: Any, values: Operand, axis: int | None = None) -> Tensor:
    """Return a copy with `values` before the slices along `axis` that `obj` picks.

    Without `axis`, `x` is flattened first. One index takes any number of slices. For a scalar
    index, it is the first axis of `values` that counts them. The result has the dtype of `x`.
    """
    device = common_device((x, obj, values))
    x, axis = _with_axis(as_tensor(x, device), axis)
    values, gaps = pt.asarray(values, x.dtype, device=device), _gaps(obj, x, axis)
    extent, count = x.shape[axis], gaps.size
    if count == 1:
        values = pt.expand_dims(values, range(max(x.ndim - values.ndim, 0)))
        values = values if gaps.ndim else pt.moveaxis(values, 0, axis)
        count = values.shape[axis]
    result = pt.empty(
        (*x.shape[:axis], extent + count, *x.shape[axis + 1 :]), x.dtype, device=device
    )
    if gaps.size == 1:
        at = int(gaps.item())
        at += extent * (at < 0)
        result[along(axis, slice(at, at + count))] = values
        result[along(axis, slice(at))] = x[along(axis, slice(at))]
        result[along(axis, slice(at + count, None))] = x[along(axis, slice(at, None))]
        return result
    gaps = pt.asarray(gaps, dtypes.int64, device=device)
    gaps = pt.where(gaps < 0, gaps + extent, gaps)
    order, old = pt.argsort(gaps), pt.arange(extent, device=device)
    result[along(axis, gaps + pt.argsort(order))] = values
    result[along(axis, old + pt.searchsorted(take_slices(gaps, order), old, "right"))] = x
    return result


def resize(x: Operand, /, new_shape: ShapeLike) -> Tensor:
    """Return the elements in C order, repeated or cut to fill `new_shape`; or zeros if empty."""
    x, shape = as_operand(x), as_shape(new_shape)
    size = math.prod(shape)
    if not x.size or not size:
        return pt.zeros(shape, x.dtype, device=x.device)
    return pt.reshape(cycled(x, size), shape, copy=size <= x.size or None)


def trim_zeros(x: Operand, /, trim: str = "fb", axis: Any = None) -> Tensor:
    """Return a view without the slices of zeros at the front ("f") and the back ("b").

    That is done along the given axes, or along all. The call waits to learn the shape.
    """
    (x,), sides = as_numbers("trim_zeros", x), trim.lower()
    if sides not in ("f", "b", "fb", "bf"):
        raise ValueError(f"trim must be 'f', 'b' or 'fb', not {trim!r}")
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    key = [slice(None)] * x.ndim
    for each in axes:
        is_used = (x != 0).any(tuple(other for other in range(x.ndim) if other != each))
        key[each] = slice(0)
        if x.size:
            ends = pt.stack([is_used.any(), is_used.argmax(), is_used[::-1].argmax()])
            has_any, front, back = map(operator.index, ends.numpy())
            if has_any:
                key[each] = slice(front * ("f" in sides), len(is_used) - back * ("b" in sides))
    if (kept := x[*key, ...]).size < x.size:  # A polynomial would silently lose coefficients.
        require_untracked("drops zeros, which would lose their gradient", x)
    return kept
