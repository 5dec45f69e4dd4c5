"""Sums of products over sliding windows, and the convolution of two sequences by those sums."""

import functools
import itertools
import math
from typing import Literal, TypeAlias, get_args

import numpy as np

from ..._core import current_options, dtypes, result_dtype
from ..._plans.common.operands import element_strides
from ..._plans.correlate.plan import most_taps, plan_correlate
from ..._plans.gemm.plan import Scaling
from ..base import Operand, Tensor, dense, differentiable, new_tensor, require_choice
from ..base.copies import as_operands, astype
from ..map.arithmetic import add, conj
from ..patches.windows import sliding_window_view
from ..reduce.call import Reduction, reduce

Mode: TypeAlias = Literal["full", "same", "valid"]


@differentiable("sliding_sums", "x taps")
def sliding_sums(operation: str, x: Tensor, taps: Tensor, starts: range | None = None) -> Tensor:
    """The sum of `taps` times each window of `x`. Both have one rank, and a dtype for sums.

    Windows lie wholly inside `x`. For vectors, `starts` may instead say where each one begins, and
    what then lies beyond the ends is left out of the sums.
    """
    x, taps, device, dtype = dense(x), dense(taps), x.device, x.dtype
    shape = tuple(extent - size + 1 for extent, size in zip(x.shape, taps.shape))
    if starts is None:
        strides = element_strides(x.layout)
        starts = range(1 + sum((extent - 1) * stride for extent, stride in zip(shape, strides)))
    else:
        shape = (len(starts),)
    # A reduction shares out a few long sums better. Windows beyond the ends are never so few.
    if len(starts) > 4 * math.prod(shape) or math.prod(shape) < taps.size:
        axes = tuple(range(x.ndim, 2 * x.ndim))
        call = Reduction("dot", axes, False, dtype, dtype, dtype, operation)
        return reduce(call, (sliding_window_view(x, taps.shape), taps), None)

    # The windows slide over `x` as one long line. Those that straddle an edge are dropped.
    *outer, rows, columns = (1, *taps.shape)
    line, pitch, most = x.reshape(-1), x.shape[-1], most_taps(device)
    wide, tall = min(columns, most), max(most // columns, 1)

    def sums_of_piece(corner: tuple[int, ...]) -> Tensor:
        *place, row, column = corner
        piece = taps[None][*place, row : row + tall, column : column + wide]
        height, width = piece.shape
        sums = new_tensor(device, (shape[0] * math.prod(x.shape[1:]),), dtype)
        rest = line[int(np.ravel_multi_index((*corner[1:-1], 0), x.shape)) :]
        length = min(len(rest), starts.stop + column + width - 1)
        sizes = len(starts), length, width, starts.start + column, height, pitch
        plan_correlate(device, current_options(), operation, dtype, *sizes)((sums, rest, piece))
        return sums.reshape(-1, *x.shape[1:])[*map(slice, shape)]

    corners = itertools.product(*map(range, outer), range(0, rows, tall), range(0, columns, wide))
    return functools.reduce(add, map(sums_of_piece, corners))


def convolve(a: Operand, v: Operand, mode: Mode = "full") -> Tensor:
    """Return the convolution of two 1-d sequences: the sums of `a[j] * v[k - j]`.

    Mode "full" gives every overlap, "same" the middle ones up to the longer input's length, and
    "valid" only the complete ones.
    """
    return _convolved("convolve", a, v, mode)


def correlate(a: Operand, v: Operand, mode: Mode = "valid") -> Tensor:
    """Return the sums of `a[k + j] * conj(v[j])`. The modes are those of `convolve`."""
    return _convolved("correlate", a, v, mode)


def _convolved(name: str, x1: Operand, x2: Operand, mode: Mode) -> Tensor:
    require_choice("mode", mode, get_args(Mode))
    both = as_operands((x1, x2))
    for x in both:
        dtypes.require_numeric(x.dtype, name)
        if x.ndim > 1 or not x.size:
            raise ValueError(f"{name} needs 1-d sequences that are not empty, not shape {x.shape}")
    a, v = (x.reshape(-1) for x in both)
    if name == "correlate":
        v = (conj(v) if v.dtype.kind == "c" else v)[::-1]
    # This is which way "same" rounds, when the shorter length is even.
    rounds_up = name == "correlate" and len(v) > len(a)
    short, long = sorted((v, a), key=len)
    dtype = result_dtype(a, v)
    working = Scaling(dtype).sum_dtype
    signal, taps = (dense(x, working) for x in (long, short[::-1]))
    reach = len(taps) - 1
    start, count = {
        "full": (-reach, len(signal) + reach),
        "same": ((reach + rounds_up) // 2 - reach, len(signal)),
        "valid": (0, len(signal) - reach),
    }[mode]
    sums = sliding_sums(name, signal, taps, range(start, start + count))
    return astype(sums, dtype, copy=False)
