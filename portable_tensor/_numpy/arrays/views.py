"""Functions that show a tensor's elements in another arrangement, without a copy where they can."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ..._core import Layout, ShapeLike, as_extents, as_shape, broadcast_shapes, dtypes, order_like
from ..._core.layout import Shape, as_order, memoize, reshaped, resolve_reshape, shared_axis_order
from ..base.copies import as_array, as_operand, as_operands, assign, filled
from ..base.tensor import Tensor, new_tensor

__all__ = ["atleast_1d", "atleast_2d", "broadcast_arrays", "broadcast_to", "expand_dims", "flip"]
__all__ += ["fliplr", "flipud", "imag", "matrix_transpose", "moveaxis", "ndim", "permute_dims"]
__all__ += ["ravel", "real", "reshape", "rot90", "shape", "size", "squeeze", "swapaxes"]
__all__ += ["transpose"]


def reshape(x: Any, /, shape: ShapeLike, order: str = "C", *, copy: bool | None = None) -> Tensor:
    """Return the elements, read in `order`, in another shape. One length may be -1.

    The result is a view if the strides allow it. `copy=True` always copies; with `copy=False`,
    needing a copy raises ValueError.
    """
    x = as_operand(x)
    shape = resolve_reshape(x.shape, shape)
    if order != "C" and as_order(x._order() if order in ("A", "a") else order, "CFA") == "F":
        return reshape(x.T, shape[::-1], copy=copy).T
    if shape and copy is None:
        x = as_array(x)
    layout = None if copy else reshaped(x.layout, shape)
    if layout is not None:
        return x.with_layout(layout)
    if copy is False:
        raise ValueError(
            f"strides {x.strides} cannot show shape {x.shape} as {shape} without a copy"
        )
    result = new_tensor(x.device, x.shape, x.dtype, dense=True)
    assign(result, x)
    return reshape(result, shape)


def with_axis(x: Tensor, axis: int | None) -> tuple[Tensor, int]:
    """`x` and its checked axis. As in NumPy, `x` is flattened if it is 0-d or `axis` is None."""
    if axis is None or not x.ndim:
        x, axis = reshape(x, -1), axis or 0
    return x, normalize_axis_index(axis, x.ndim)


def ravel(x: Any, /, order: str = "C") -> Tensor:
    """Return the elements along one contiguous axis: a view where possible."""
    x, order = as_operand(x), as_order(order, "CFAK")
    if order != "C":
        like = x.layout
        axes = shared_axis_order([like], x.ndim) if order == "K" else order_like(like, order)
        x = permute_dims(x, axes)
    x = as_array(x)
    return reshape(x, x.size, copy=not x.layout.is_contiguous())


def permute_dims(x: Any, /, axes: Sequence[int]) -> Tensor:
    """Return a view whose axis `i` is axis `axes[i]` of `x`."""
    x, axes = as_operand(x), as_extents(axes)
    if len(axes) != x.ndim:
        raise ValueError(f"axes {axes} do not match a tensor of {x.ndim} dimensions")
    return x.with_layout(_moved(x.layout, axes, tuple(range(len(axes)))))


def transpose(x: Any, /, axes: Sequence[int] | None = None) -> Tensor:
    """Return a view with the axes in the order `axes`, or reversed."""
    x = as_operand(x)
    if axes is None:
        return x.with_layout(Layout(x.shape[::-1], x.strides[::-1], x.dtype))
    return permute_dims(x, axes)


def swapaxes(x: Any, /, axis1: int, axis2: int) -> Tensor:
    """Return a view with two axes swapped."""
    x = as_operand(x)
    order = list(range(x.ndim))
    first, second = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    order[first], order[second] = second, first
    return permute_dims(x, order)


def matrix_transpose(x: Any, /) -> Tensor:
    """Return a view with the last two axes swapped."""
    x = as_operand(x)
    if x.ndim < 2:
        raise ValueError(f"a matrix transpose needs two dimensions, not shape {x.shape}")
    return swapaxes(x, -1, -2)


def moveaxis(x: Any, /, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """Return a view with the `source` axes at `destination`, and the others in their order."""
    x = as_operand(x)
    return x.with_layout(_moved(x.layout, as_extents(source), as_extents(destination)))


@memoize
def _moved(x: Layout, sources: Shape, places: Shape) -> Layout:
    rank = len(x.shape)
    sources, places = normalize_axis_tuple(sources, rank), normalize_axis_tuple(places, rank)
    if len(sources) != len(places):
        raise ValueError(f"cannot move {len(sources)} axes to {len(places)} places")
    moved = dict(zip(places, sources))
    others = (axis for axis in range(rank) if axis not in sources)
    return x.permuted([moved[place] if place in moved else next(others) for place in range(rank)])


def expand_dims(x: Any, /, axis: int | Sequence[int] = 0) -> Tensor:
    """Return a view with axes of length 1 at the given places of the result."""
    x, places = as_array(as_operand(x)), as_extents(axis)
    layout = x.layout.followed_by(len(places))
    added = as_extents(range(len(layout.shape)))[x.ndim :]  # This also refuses too many axes.
    return x.with_layout(_moved(layout, added, places))


def squeeze(x: Any, /, axis: int | Sequence[int] | None = None) -> Tensor:
    """Return a view without the given axes of length 1, or without all of them."""
    x = as_operand(x)
    if not x.ndim and isinstance(axis, int) and axis in (0, -1):  # as NumPy allows
        axis = None
    units = [place for place, extent in enumerate(x.shape) if extent == 1]
    dropped = units if axis is None else normalize_axis_tuple(axis, x.ndim)
    if not set(dropped) <= set(units):
        raise ValueError(f"cannot squeeze axis {axis} of shape {x.shape}: its length is not 1")
    return x.with_layout(
        x.layout.permuted([place for place in range(x.ndim) if place not in dropped])
    )


def flip(x: Any, /, axis: int | Sequence[int] | None = None) -> Tensor:
    """Return a view with the given axes, or all, running backwards."""
    x = as_operand(x)
    flipped = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim)
    return x[tuple(slice(None, None, -1 if place in flipped else 1) for place in range(x.ndim))]


def flipud(x: Any, /) -> Tensor:
    """Return a view with the first axis running backwards."""
    return flip(x, 0)


def fliplr(x: Any, /) -> Tensor:
    """Return a view with the second axis running backwards."""
    return flip(x, 1)


def rot90(x: Any, /, k: int = 1, axes: Sequence[int] = (0, 1)) -> Tensor:
    """Return a view after `k` quarter turns, from the first of `axes` towards the second."""
    x = as_operand(x)
    if len(axes) != 2:
        raise ValueError(f"rot90 turns in the plane of two axes, not of {tuple(axes)}")
    first, second = normalize_axis_tuple(axes, x.ndim)
    turns = operator.index(k) % 4
    flipped = flip(x, ((), (second,), (first, second), (first,))[turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped


def broadcast_to(x: Any, /, shape: ShapeLike, subok: bool = False) -> Tensor:
    """Return a read-only view that repeats `x` to fill `shape`."""
    x = as_operand(x)
    return x.with_layout(x.layout.broadcast(as_shape(shape)), access="read")


def broadcast_arrays(*arrays: Any, subok: bool = False) -> tuple[Tensor, ...]:
    """Return the tensors in their common shape. Those that had another become read-only views."""
    tensors = as_operands(arrays)
    shape = broadcast_shapes(*(x.shape for x in tensors))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in tensors)


def real(x: Any, /) -> Tensor:
    """Return a view of the real parts, or `x` itself if it is real."""
    x = as_operand(x)
    if x.dtype.kind != "c":
        return x
    return x.with_layout(x.layout._replace(dtype=dtypes.real_of(x.dtype)))


def imag(x: Any, /) -> Tensor:
    """Return a view of the imaginary parts, or read-only zeros for real numbers."""
    x = as_operand(x)
    if x.dtype.kind != "c":
        zeros = filled(np.zeros((), x.dtype), x.device, x.shape, x.dtype, order_like(x.layout, "A"))
        zeros.access = "read"
        return zeros
    return x.with_layout(x.layout._replace(dtype=dtypes.real_of(x.dtype)), x.itemsize // 2)


def _with_rank(arrays: Sequence[Any], rank: int) -> Any:
    tensors = as_operands(arrays)
    views = tuple(x if x.ndim >= rank else expand_dims(x, range(rank - x.ndim)) for x in tensors)
    return views[0] if len(views) == 1 else views


def atleast_1d(*arrays: Any) -> Any:
    """Return a view with at least one axis; for several arguments, a tuple of such views."""
    return _with_rank(arrays, 1)


def atleast_2d(*arrays: Any) -> Any:
    """Return a view with at least two axes, new ones first; for several arguments, a tuple."""
    return _with_rank(arrays, 2)


def shape(x: Any, /) -> Shape:
    """Return the length of each axis of a tensor, an array, nested lists or a scalar."""
    return x.shape if isinstance(x, Tensor) else np.shape(x)


def ndim(x: Any, /) -> int:
    """Return the number of axes."""
    return len(shape(x))


def size(x: Any, /, axis: int | Sequence[int] | None = None) -> int:
    """Return the number of elements, in all or along `axis`."""
    extents = shape(x)
    axes = range(len(extents)) if axis is None else normalize_axis_tuple(axis, len(extents))
    return math.prod(extents[each] for each in axes)
