"""Convolution and correlation of two sequences, by direct sums."""

import functools
from typing import Literal, TypeAlias, get_args

from ..._core import dtypes
from ..._core.options import current_options
from ..._core.promotion import result_dtype
from ..._plans.correlate.plan import most_taps, plan_correlate
from ..._plans.gemm.plan import Scaling
from ..base.apply import Operand
from ..base.copies import aligned, as_operands, astype
from ..base.tensor import Tensor, new_tensor
from ..map.arithmetic import add, conj
from ..patches.windows import sliding_window_view
from ..reduce.call import Reduction, reduce

Mode: TypeAlias = Literal["full", "same", "valid"]


def convolve(a: Operand, v: Operand, mode: Mode = "full") -> Tensor:
    """Return the convolution of two 1-d sequences: the sums of `a[j] * v[k - j]`.

    Mode "full" gives every overlap, "same" the middle ones up to the longer input's length, and
    "valid" only the complete ones.
    """
    a, v = _sequences("convolve", a, v, mode)
    return _convolved("convolve", a, v, mode, leans_late=False)


def correlate(a: Operand, v: Operand, mode: Mode = "valid") -> Tensor:
    """Return the sums of `a[k + j] * conj(v[j])`. The modes are those of `convolve`."""
    a, v = _sequences("correlate", a, v, mode)
    v = conj(v) if v.dtype.kind == "c" else v
    return _convolved("correlate", a, v[::-1], mode, leans_late=len(v) > len(a))


def _sequences(name: str, a: Operand, v: Operand, mode: Mode) -> list[Tensor]:
    if mode not in get_args(Mode):
        raise ValueError(f"mode must be one of {get_args(Mode)}, not {mode!r}")
    both = as_operands((a, v))
    for x in both:
        dtypes.require_numeric(x.dtype, name)
        if x.ndim > 1 or not x.size:
            raise ValueError(f"{name} needs 1-d sequences that are not empty, not shape {x.shape}")
    return [x.reshape(-1) for x in both]


def _convolved(name: str, a: Tensor, v: Tensor, mode: Mode, leans_late: bool) -> Tensor:
    """`leans_late` says which way "same" rounds, when the shorter length is even."""
    device, (short, long) = a.device, sorted((v, a), key=len)
    dtype = result_dtype(a, v)
    working = Scaling(dtype).sum_dtype
    signal, taps = (aligned(astype(x, working, copy=False, order="C")) for x in (long, short[::-1]))
    reach = len(taps) - 1
    start, count = {
        "full": (-reach, len(signal) + reach),
        "same": ((reach + leans_late) // 2 - reach, len(signal)),
        "valid": (0, len(signal) - reach),
    }[mode]
    if count < len(taps):  # few long sums, which a reduction shares out better
        call = Reduction("dot", (1,), False, working, working, working, name)
        sums = reduce(call, (sliding_window_view(signal, len(taps)), taps), None)
    else:
        step = most_taps(device)
        parts = (
            _slid(name, signal, taps[first : first + step], start + first, count)
            for first in range(0, len(taps), step)
        )
        sums = functools.reduce(add, parts)
    return astype(sums, dtype, copy=False)


def _slid(name: str, signal: Tensor, taps: Tensor, start: int, count: int) -> Tensor:
    device, dtype = signal.device, signal.dtype
    sums = new_tensor(device, (count,), dtype)
    sizes = count, len(signal), len(taps), start
    plan_correlate(device, current_options(), name, dtype, *sizes)((sums, signal, taps))
    return sums
