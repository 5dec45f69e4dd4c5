"""Windows, geometric ranges, powers, and element-wise functions that are no ufuncs."""

import math
import operator

import numpy as np
from numpy.typing import DTypeLike

from ..._core import dtypes
from ..._core.promotion import (
    default_float,
    defaults_for,
    implied_dtype,
    inexact_dtype,
    result_dtype,
)
from ..._runtime.selection import DeviceSpec
from ..arrays.creation import arange, asarray, empty
from ..arrays.ranges import linspace
from ..arrays.views import broadcast_arrays, broadcast_to, moveaxis
from ..base import require
from ..base.apply import Operand, apply
from ..base.checks import common_device
from ..base.copies import as_operand, astype, delivered
from ..base.tensor import Tensor
from ..map.arithmetic import sign
from ..map.logic import where
from ..map.maths import cos, exp, log10, sin, sqrt
from ..scan.cumulative import cumprod
from .operands import as_numbers

__all__ = [
    "bartlett",
    "blackman",
    "fix",
    "geomspace",
    "hamming",
    "hanning",
    "i0",
    "kaiser",
    "sinc",
    "vander",
]


def fix(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element rounded towards zero, as `trunc` does."""
    return apply("trunc", (x,), out)


def sinc(x: Operand, /) -> Tensor:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at 0."""
    angle = math.pi * as_numbers("sinc", x)[0]
    return delivered(where(angle == 0, 1, sin(angle) / angle), None)


def i0(x: Operand, /) -> Tensor:
    """Return the modified Bessel function of the first kind and of order 0."""
    x = as_operand(x)
    return astype(apply("i0", (x,), None), inexact_dtype(x.dtype), copy=False)


def _across(count: float, device: DeviceSpec) -> Tensor:
    """`count` points from -1 to 1. A single one is in the middle."""
    if (count := float(count)) % 1:
        raise ValueError(f"a window has a whole number of points, not {count}")
    return arange(1 - count, count, 2, default_float(), device=device) / max(count - 1, 1)


def bartlett(M: int, *, device: DeviceSpec = None) -> Tensor:
    """Return the triangular window of `M` points, which is zero at its ends."""
    return 1 - abs(_across(M, device))


def hanning(M: int, *, device: DeviceSpec = None) -> Tensor:
    """Return the Hann window of `M` points."""
    return 0.5 + 0.5 * cos(math.pi * _across(M, device))


def hamming(M: int, *, device: DeviceSpec = None) -> Tensor:
    """Return the Hamming window of `M` points."""
    return 0.54 + 0.46 * cos(math.pi * _across(M, device))


def blackman(M: int, *, device: DeviceSpec = None) -> Tensor:
    """Return the Blackman window of `M` points."""
    angle = math.pi * _across(M, device)
    return 0.42 + 0.5 * cos(angle) + 0.08 * cos(2 * angle)


def kaiser(M: int, beta: float, *, device: DeviceSpec = None) -> Tensor:
    """Return the Kaiser window of `M` points. A larger `beta` makes it narrower."""
    at, beta = _across(M, device), abs(float(beta))
    peak = asarray(beta, at.dtype, device=at.device)
    argument = beta * sqrt((1 - at) * (1 + at))
    # Scaled, since in float32 `i0` overflows from 92 on.
    return apply("i0e", (argument,), None) / apply("i0e", (peak,), None) * exp(argument - beta)


def geomspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Tensor:
    """Return `num` values from `start` to `stop` with equal ratios, along a new `axis`."""
    device, dtype = common_device((start, stop)), dtypes.optional(dtype)
    is_whole = dtype is not None and dtype.kind in "iu"
    with defaults_for(dtypes.float64 if is_whole else dtype):
        ends = as_numbers("geomspace", start, stop)
    is_on_device = isinstance(start, Tensor) or isinstance(stop, Tensor)
    for end in ends if is_on_device else (np.all(start), np.all(stop)):
        require(end, "a geometric sequence cannot start or stop at 0")
    working = np.result_type(*(x.dtype for x in ends), dtype, 1.0)
    working = working if is_whole else implied_dtype(working, *ends, dtype)
    first, last = broadcast_arrays(*(astype(x, working, copy=False) for x in ends))
    direction = sign(first)
    exponents = linspace(log10(first / direction), log10(last / direction), num, endpoint)
    place = arange(num, device=device)[:, *[None] * first.ndim]
    values = where(place == 0, first, direction * 10**exponents)
    if endpoint and num > 1:
        values = where(place == num - 1, last, values)
    return astype(moveaxis(values, 0, axis), dtype or working, copy=False)


def fill_with_powers(table: Tensor, x: Tensor) -> None:
    """`table[..., k] = x ** k`, by products, which unlike `pow` are exact for whole numbers."""
    table[..., :1] = 1
    higher = table[..., 1:]
    factors = broadcast_to(astype(x, table.dtype, copy=False)[..., None], higher.shape)
    cumprod(factors, -1, table.dtype, higher)


def vander(x: Operand, /, N: int | None = None, increasing: bool = False) -> Tensor:
    """Return a row of the powers 0 to `N - 1` for each element of a vector, the highest first."""
    (x,) = as_numbers("vander", x)
    if x.ndim != 1:
        raise ValueError(f"vander needs a vector, not shape {x.shape}")
    dtype = result_dtype(x, dtypes.int64)
    table = empty((len(x), len(x) if N is None else operator.index(N)), dtype, device=x.device)
    fill_with_powers(table if increasing else table[:, ::-1], x)
    return table
