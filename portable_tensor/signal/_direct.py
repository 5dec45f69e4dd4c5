"""Filters without feedback, by direct sums."""

from typing import Any

import numpy as np

from .._core.options import current_options
from .._numpy.arrays.creation import zeros
from .._numpy.base.tensor import Tensor
from .._numpy.correlate.sliding import sliding_sums
from .._plans.signal.polyphase import Rates, plan_polyphase, taps_order
from ._lines import as_lines, beside, padded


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
        sums = sliding_sums(operation, as_lines(lines), beside(x, taps[None, ::-1], x.dtype))
        return sums[:, :outputs].reshape(shape)
    whole = np.pad(taps, (0, -count % up))
    table = beside(x, whole.reshape(-1, up)[::-1].T.copy(taps_order(device)), x.dtype)
    lines, out = as_lines(x), Tensor.empty(device, shape, x.dtype, dense=True)
    launch = plan_polyphase(device, current_options(), operation, rates, lines.layout, table.layout)
    launch((out, lines, table))
    return out
