"""Convolution and correlation of two sequences, by direct sums."""

from typing import Literal, TypeAlias, get_args

from ..._core import dtypes, result_dtype
from ..._plans.gemm.plan import Scaling
from ..base import Operand, Tensor, require_choice
from ..base.copies import as_operands, astype, dense
from ..map.arithmetic import conj
from .sliding import sliding_sums

Mode: TypeAlias = Literal["full", "same", "valid"]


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
