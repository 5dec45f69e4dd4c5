"""All the windows of a tensor."""

import math
from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_tuple

from ..._core.layout import Layout, ShapeLike, as_shape, axis_order
from ..arrays.views import reshape
from ..base import Operand, Tensor, output_or_new, shares_memory
from ..base.copies import as_operand, assign, copy


def extract_patches(
    x: Operand, patch_shape: ShapeLike, *, order: str = "C", out: Tensor | None = None
) -> Tensor:
    """Return a copy of every window of `patch_shape` in `x`, at stride 1.

    With P windows, order "C" gives shape `(P, *patch_shape)`, and their origins count with the
    last axis fastest. Order "F" gives `(*patch_shape, P)`, column-major, with the first fastest.
    """
    x = as_operand(x, out)
    patch, rank = as_shape(patch_shape), x.ndim
    if len(patch) != rank or any(not 1 <= size <= extent for size, extent in zip(patch, x.shape)):
        raise ValueError(
            f"patch shape {patch} needs one length for each axis of shape {x.shape}, "
            "from 1 to that axis's length"
        )
    origins = tuple(extent - size + 1 for extent, size in zip(x.shape, patch))
    count = math.prod(origins)
    shape, windows = (
        ((count, *patch), origins + patch) if order == "C" else ((*patch, count), patch + origins)
    )
    axes = axis_order(order, rank + 1)
    out = output_or_new("extract_patches", out, x.device, shape, x.dtype, axes)
    x = copy(x) if shares_memory(x, out) else x
    # Splitting the axis of patches into their origins never needs a copy.
    target = reshape(out, windows, order, copy=False)
    assign(target, x.with_layout(Layout(windows, x.strides * 2, x.dtype)), "extract_patches")
    return out


def sliding_window_view(
    x: Operand,
    window_shape: ShapeLike,
    axis: int | Sequence[int] | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Tensor:
    """Return a read-only view of every window along `axis`, with the window's axes last.

    It can be `writeable` only if the windows do not overlap: their writes would have no order.
    """
    x, window = as_operand(x), as_shape(window_shape)
    if axis is None:
        axes = tuple(range(x.ndim))
    else:
        axes = normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    if len(window) != len(axes):
        raise ValueError(f"window shape {window} needs one length for each of the axes {axes}")
    origins = list(x.shape)
    for each, size in zip(axes, window):
        if size > origins[each]:
            raise ValueError(f"window shape {window} does not fit in shape {x.shape}")
        origins[each] -= size - 1
    strides = x.strides + tuple(x.strides[each] for each in axes)
    windows = x.with_layout(Layout(as_shape((*origins, *window)), strides, x.dtype), access="read")
    windows.setflags(write=writeable)
    return windows
