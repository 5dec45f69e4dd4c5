"""Windows, geometric ranges, powers, and element-wise functions that are no ufuncs."""

import math
import operator

import numpy as np
from numpy.typing import DTypeLike

from ..._core import default_float, defaults_for, dtypes, implied_dtype, inexact_dtype, result_dtype
from ..._runtime.selection import DeviceSpec
from .. import families as pt
from ..base import Tensor, as_operand, common_device, delivered, is_tracked, require
from ..base.apply import Operand, apply
from .operands import as_numbers

__all__ = ["bartlett", "blackman", "fix", "geomspace", "hamming", "hanning", "i0", "kaiser", "sinc"]
__all__ += ["vander"]


def fix(x: Operand, /, out: Tensor | None = None) -> Tensor:
    """Return each element rounded towards zero, as `trunc` does."""
    return apply("trunc", (x,), out)


def sinc(x: Operand, /) -> Tensor:
    """Return `sin(pi * x) / (pi * x)`, which is 1 at 0."""
    angle = math.pi * as_numbers("sinc", x)[0]
    peak = 1 - angle * angle / 6 if is_tracked(angle) else 1  # It has the right curvature.
    return delivered(pt.where(angle == 0, peak, pt.sin(angle) / angle), None)


def i0(x: Operand, /) -> Tensor:
    """Return the modified Bessel function of the first kind and of order 0."""
    x = as_operand(x)
    return pt.astype(apply("i0", (x,), None), inexact_dtype(x.dtype), copy=False)


def _across(count: float, device: DeviceSpec) -> Tensor:
    """`count` points from -1 to 1. A single one is in the middle."""
    if (count := float(count)) % 1:
        raise ValueError(f"a window has a whole number of points, not {count}")
    return pt.arange(1 - count, count, 2, default_float(), device=device) / max(count - 1, 1)


def bartlett(M: int, *, device: DeviceSpec = None) -> Tensor:
    """Return the triangular window of `M` points, which is zero at its ends."""
    return 1 - abs(_across(M, device))


def hanning(M: int, *, device: DeviceSpec = None) -> Tensor:
    """Return the Hann window of `M` points."""
    return 0.5 + 0.5 * pt.cos(math.pi * _across(M, device))


def hamming(M: int, *, device: DeviceSpec = None) -> Tensor:
    """Return the Hamming window of `M` points."""
    return 0.54 + 0.46 * pt.cos(math.pi * _across(M, device))


def blackman(M: int, *, device: DeviceSpec = None) -> Tensor:
    """Return the Blackman window of `M` points."""
    angle = math.pi * _across(M, device)
    return 0.42 + 0.5 * pt.cos(angle) + 0.08 * pt.cos(2 * angle)


def kaiser(M: int, beta: float, *, device: DeviceSpec = None) -> Tensor:
    """Return the Kaiser window of `M` points. A larger `beta` makes it narrower."""
    at, beta = _across(M, device), abs(float(beta))
    peak = pt.asarray(beta, at.dtype, device=at.device)
    argument = beta * pt.sqrt((1 - at) * (1 + at))
    # Scaled, since in float32 `i0` overflows from 92 on.
    return apply("i0e", (argument,), None) / apply("i0e", (peak,), None) * pt.exp(argument - beta)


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
    first, last = pt.broadcast_arrays(*(pt.astype(x, working, copy=False) for x in ends))
    direction = pt.sign(first)
    exponents = pt.linspace(pt.log10(first / direction), pt.log10(last / direction), num, endpoint)
    place = pt.arange(num, device=device)[:, *[None] * first.ndim]
    values = pt.where(place == 0, first, direction * 10**exponents)
    if endpoint and num > 1:
        values = pt.where(place == num - 1, last, values)
    return pt.astype(pt.moveaxis(values, 0, axis), dtype or working, copy=False)


def fill_with_powers(table: Tensor, x: Tensor) -> None:
    """`table[..., k] = x ** k`, by products, which unlike `pow` are exact for whole numbers."""
    table[..., :1] = 1
    higher = table[..., 1:]
    factors = pt.broadcast_to(pt.astype(x, table.dtype, copy=False)[..., None], higher.shape)
    pt.cumprod(factors, -1, table.dtype, higher)


def vander(x: Operand, /, N: int | None = None, increasing: bool = False) -> Tensor:
    """Return a row of the powers 0 to `N - 1` for each element of a vector, the highest first."""
    (x,) = as_numbers("vander", x)
    if x.ndim != 1:
        raise ValueError(f"vander needs a vector, not shape {x.shape}")
    dtype = result_dtype(x, dtypes.int64)
    table = pt.empty((len(x), len(x) if N is None else operator.index(N)), dtype, device=x.device)
    fill_with_powers(table if increasing else table[:, ::-1], x)
    return table
