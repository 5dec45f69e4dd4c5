"""im2col and its adjoint."""

import math

from .._core import dtypes
from .._core.layout import Shape, ShapeLike, as_shape
from .._core.options import current_options
from .._numpy.base.apply import Operand
from .._numpy.base.checks import check_output
from .._numpy.base.copies import apart_from, as_operand, assign
from .._numpy.base.tensor import Tensor, new_tensor
from .._plans.patches.plan import plan_patches
from .._plans.patches.window import PatchWindow


def im2col(
    x: Operand,
    kernel: ShapeLike,
    *,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Lay out the windows of `(N, C, *spatial)` as `(N, C * prod(kernel), *positions)`.

    Each parameter is an int, or one per spatial axis. Padding is zeros on both sides. The channel
    is the slowest part of axis 1. A spatial axis of length d has
    `(d + 2*padding - (dilation*(kernel - 1) + 1)) // stride + 1` positions.
    """
    x = as_operand(x, out)
    if x.ndim < 3:
        raise ValueError(f"im2col needs shape (N, C, *spatial), not {x.shape}")
    window = PatchWindow.parse(x.ndim - 2, kernel, stride, padding, dilation)
    images, channels = x.shape[:2]
    shape = (images, channels * math.prod(window.taps), *window.positions(x.shape[2:]))
    return _run("im2col", window, x, shape, out)


def col2im(
    cols: Operand,
    spatial_shape: ShapeLike,
    kernel: ShapeLike,
    *,
    stride: ShapeLike = 1,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    out: Tensor | None = None,
) -> Tensor:
    """Add the columns that `im2col` gives back into `(N, C, *spatial_shape)`: its adjoint.

    Where windows overlap, their values add up, in the same order at every run.
    """
    cols = as_operand(cols, out)
    pixels = as_shape(spatial_shape)
    if not pixels:
        raise ValueError("col2im needs at least one spatial axis")
    window = PatchWindow.parse(len(pixels), kernel, stride, padding, dilation)
    taps, positions = math.prod(window.taps), window.positions(pixels)
    if cols.shape[2:] != positions or cols.shape[1] % taps:
        raise ValueError(
            f"for spatial shape {pixels}, col2im needs columns of shape "
            f"(N, C * {taps}, {', '.join(map(str, positions))}), not {cols.shape}"
        )
    return _run("col2im", window, cols, (cols.shape[0], cols.shape[1] // taps, *pixels), out)


def _run(
    operation: str, window: PatchWindow, source: Tensor, shape: Shape, out: Tensor | None
) -> Tensor:
    dtypes.require_numeric(source.dtype, operation)
    if out is None:
        out = new_tensor(source.device, shape, source.dtype)
    else:
        check_output(operation, out, shape, source.dtype)
        if out.dtype != source.dtype or not out.layout.is_aligned:
            assign(out, _run(operation, window, source, shape, None))
            return out
    if out.size:
        source = apart_from(out, source)
        image, columns = (source, out) if operation == "im2col" else (out, source)
        launch = plan_patches(
            source.device, current_options(), operation, window, image.layout, columns.layout
        )
        launch((out, source))
    return out
