"""Convolutions by direct sums."""

import functools
import itertools
import math
from typing import Any

import numpy as np

from .._core.options import current_options
from .._numpy.arrays.creation import zeros
from .._numpy.base.copies import dense
from .._numpy.base.tensor import Tensor
from .._numpy.map.arithmetic import add
from .._numpy.patches.windows import sliding_window_view
from .._numpy.reduce.call import Reduction, reduce
from .._plans.common.operands import element_strides
from .._plans.correlate.plan import most_taps, plan_correlate
from .._plans.signal.polyphase import Rates, plan_polyphase, taps_order
from ._lines import as_lines, beside, padded


def slid(operation: str, x: Tensor, taps: Tensor) -> Tensor:
    """The sum of `taps` times each window of `x`. Both have one rank and a dtype for sums."""
    x, taps, device, dtype = dense(x), dense(taps), x.device, x.dtype
    shape = tuple(extent - size + 1 for extent, size in zip(x.shape, taps.shape))
    strides = element_strides(x.layout)
    count = 1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides))
    if count > 4 * math.prod(shape) or math.prod(shape) < taps.size:  # few sums, and long ones
        axes = tuple(range(x.ndim, 2 * x.ndim))
        call = Reduction("dot", axes, False, dtype, dtype, dtype, operation)
        return reduce(call, (sliding_window_view(x, taps.shape), taps), None)

    # The windows slide over `x` as one long line. Those that straddle an edge are dropped.
    *outer, rows, columns = (1, *taps.shape)
    line, pitch, most = x.reshape(-1), x.shape[-1], most_taps(device)
    wide, tall = min(columns, most), max(most // columns, 1)

    def part(corner: tuple[int, ...]) -> Tensor:
        *place, row, column = corner
        piece = taps[None][*place, row : row + tall, column : column + wide]
        height, width = piece.shape
        sums = Tensor.empty(device, (shape[0] * (x.size // x.shape[0]),), dtype)
        sizes = count, count + width - 1, width, 0, height, pitch
        start = int(np.ravel_multi_index(corner[1:], x.shape))
        launch = plan_correlate(device, current_options(), operation, dtype, *sizes)
        launch((sums, line[start:], piece))
        return sums.reshape(-1, *x.shape[1:])[*map(slice, shape)]

    corners = itertools.product(*map(range, outer), range(0, rows, tall), range(0, columns, wide))
    return functools.reduce(add, map(part, corners))


def filtered(operation: str, x: Tensor, taps: Any, rates: Rates) -> Tensor:
    """The lines of `x`, with zeros beyond their ends, through a filter between two rates.

    `taps` may also be on the host.
    """
    device, (up, down, shift, outputs) = x.device, rates
    shape = (*x.shape[:-1], outputs)
    if not (x.size and outputs):
        return zeros(shape, x.dtype, device=device)
    count, length = len(taps), x.shape[-1]
    if up == down == 1 and count <= min(length, outputs):
        before, after = count - 1 - shift, outputs + shift - length
        lines = padded(x[..., max(-before, 0) :], max(before, 0), max(after, 0))
        sums = slid(operation, as_lines(lines), beside(x, taps[None, ::-1], x.dtype))
        return sums[:, :outputs].reshape(shape)
    whole = np.pad(taps, (0, -count % up))
    table = beside(x, whole.reshape(-1, up)[::-1].T.copy(taps_order(device)), x.dtype)
    lines, out = as_lines(x), Tensor.empty(device, shape, x.dtype, dense=True)
    launch = plan_polyphase(device, current_options(), operation, rates, lines.layout, table.layout)
    launch((out, lines, table))
    return out
