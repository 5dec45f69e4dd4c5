"""The windows of images: pooling, patches, and im2col with its adjoint."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import current_options, dtypes
from .._core.dtypes import as_scalar
from .._core.layout import Layout, Shape, ShapeLike, as_shape, dense_layout, order_like
from .._numpy import namespace as pt
from .._numpy.arrays.remapping import Move, remap
from .._numpy.base import Operand, check_output, differentiable, output_or_new
from .._numpy.base.copies import apart_from, as_operand, delivered
from .._numpy.base.tensor import Tensor, promise
from .._numpy.gemm.operands import target_for
from .._plans.patches.plan import PatchWindow, plan_patches
from .._plans.reduce.recipes import extremes

__all__ = ["avg_pool", "col2im", "im2col", "image_patches", "max_pool"]

Pairs = Sequence[Sequence[int]]


class WindowView(NamedTuple):
    """Shows `(N, C, *spatial)` as `(N, C, *positions, *taps)`, padded by a copy if need be."""

    windows: Layout
    padded: Layout | None = None
    moves: tuple[Move, ...] = ()

    def __call__(self, x: Tensor, value: Any = 0) -> Tensor:
        if self.padded:
            padded = promise(x.device, self.padded, self.padded.byte_range()[1])
            remap("pad", "constant", x, self.moves, padded, [value] * 2 * len(self.moves))
            x = padded
        return x.with_layout(self.windows)


def plan_windows(x: Layout, window: PatchWindow, pairs: Pairs | None = None) -> WindowView:
    """`pairs` replaces the window's padding."""
    pairs = [(each, each) for each in window.padding] if pairs is None else pairs
    pixels = tuple(extent + sum(pair) for extent, pair in zip(x.shape[2:], pairs))
    positions = window._replace(padding=(0,) * len(pixels)).positions(pixels)
    is_padded = pixels != x.shape[2:]
    source = dense_layout((*x.shape[:2], *pixels), x.dtype, order_like(x, "K")) if is_padded else x
    strides = [
        stride * gap if extent > 1 else 0
        for stride, gap, extent in zip(
            source.strides[2:] * 2, window.steps + window.dilation, positions + window.taps
        )
    ]
    windows = Layout(
        (*x.shape[:2], *positions, *window.taps), (*source.strides[:2], *strides), x.dtype
    )
    if not is_padded:
        return WindowView(windows)
    moves = [Move(2 + n, pair[0], pixels[n]) for n, pair in enumerate(pairs) if any(pair)]
    return WindowView(windows, source, tuple(moves))


def as_images(name: str, x: Operand, *others: Any) -> Tensor:
    x = as_operand(x, *others)
    dtypes.require_numeric(x.dtype, name)
    if x.ndim < 3:
        raise ValueError(
            f"{name} needs axes for the batch, the channels and space, not shape {x.shape}"
        )
    return x


def _pooling_window(
    x: Tensor, kernel: ShapeLike, stride: ShapeLike | None, padding: ShapeLike, dilation: ShapeLike
) -> PatchWindow:
    stride = kernel if stride is None else stride
    window = PatchWindow.parse(x.ndim - 2, kernel, stride, padding, dilation)
    if any(2 * each > span for each, span in zip(window.padding, window.spans)):
        raise ValueError(f"padding {window.padding} is more than half of the window {window.spans}")
    return window


def max_pool(
    x: Operand,
    kernel: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    dilation: ShapeLike = 1,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Return the greatest value in each window of `(N, C, *spatial)`. Padding never wins.

    Each parameter is an int, or one per spatial axis. `stride` defaults to `kernel`.
    """
    x = as_images("max_pool", x, out)
    window = _pooling_window(x, kernel, stride, padding, dilation)
    windows = plan_windows(x.layout, window)(x, extremes(x.dtype)[0])
    return pt.max(windows, tuple(range(x.ndim, windows.ndim)), out=out)


def avg_pool(
    x: Operand,
    kernel: ShapeLike,
    stride: ShapeLike | None = None,
    padding: ShapeLike = 0,
    *,
    count_include_pad: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """Return the mean of each window of `(N, C, *spatial)`. Parameters are as for `max_pool`.

    Padding counts as zeros, or with `count_include_pad=False` not at all.
    """
    x = as_images("avg_pool", x, out)
    window = _pooling_window(x, kernel, stride, padding, 1)
    windows = plan_windows(x.layout, window)(x)
    taps = tuple(range(x.ndim, windows.ndim))
    means = pt.mean(windows, taps, out=out)
    if not count_include_pad and any(window.padding):
        inside = pt.ones((1, 1, *x.shape[2:]), dtypes.real_of(means.dtype), device=x.device)
        pt.divide(means, pt.mean(plan_windows(inside.layout, window)(inside), taps), out=means)
    return means


def _padding_pairs(padding: Any, window: PatchWindow, pixels: Sequence[int]) -> Pairs:
    if isinstance(padding, str) and padding in ("same", "valid"):
        totals = [
            max((math.ceil(extent / step) - 1) * step + span - extent, 0) * (padding == "same")
            for extent, step, span in zip(pixels, window.steps, window.spans)
        ]
        return [(total // 2, total - total // 2) for total in totals]
    pairs = np.asarray(padding)
    if pairs.dtype.kind not in "iu" or pairs.shape != (len(pixels), 2) or (pairs < 0).any():
        raise ValueError(
            f"padding must be 'same', 'valid', or a pair of sizes for each of "
            f"{len(pixels)} axes, not {padding!r}"
        )
    return pairs.tolist()


def image_patches(
    x: Operand,
    window: ShapeLike,
    *,
    stride: ShapeLike = 1,
    dilation: ShapeLike = 1,
    padding: Any = "same",
    fill: Any = 0,
    out: Tensor | None = None,
) -> Tensor:
    """Copy the windows of `(N, *spatial, C)` to `(N, P, *window, C)`, for images or volumes.

    `padding` is "valid" for none, a (before, after) pair per axis, or "same" for one window per
    stride, with an odd extra after. It reads as `fill`. The P windows count in C order.
    """
    x = as_images("image_patches", x, out)
    fill = as_scalar(fill, x.dtype, "fill")
    axes = x.ndim - 2
    geometry = PatchWindow.parse(axes, window, stride, 0, dilation)
    pairs = _padding_pairs(padding, geometry, x.shape[1:-1])
    planes = pt.moveaxis(x, -1, 1)
    windows = pt.moveaxis(plan_windows(planes.layout, geometry, pairs)(planes, fill), 1, -1)
    shape = (len(x), math.prod(windows.shape[1 : 1 + axes]), *windows.shape[1 + axes :])
    out = output_or_new("image_patches", out, x.device, shape, x.dtype)
    pt.copyto(pt.reshape(out, windows.shape, copy=False), windows)
    return out


@differentiable("im2col", "x")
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


@differentiable("im2col", "cols")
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
    check_output(operation, out, shape, source.dtype)
    result = target_for(out, source, shape, source.dtype)
    if result.size:
        source = apart_from(result, source)
        image, columns = (source, result) if operation == "im2col" else (result, source)
        layouts = image.layout, columns.layout
        launch = plan_patches(source.device, current_options(), operation, window, *layouts)
        launch((result, source))
    return delivered(result, out)
