"""The frequencies of a spectrum's terms, and their order."""

import operator
from collections.abc import Sequence

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from .._core import default_float, dtypes
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, as_operand
from .._runtime import selection
from .._runtime.selection import DeviceSpec

__all__ = ["fftfreq", "fftshift", "ifftshift", "rfftfreq"]


def fftfreq(
    n: int, d: float = 1.0, device: DeviceSpec = None, *, dtype: DTypeLike | None = None
) -> Tensor:
    """Return the frequency of each term of `fft` of `n` points that are `d` apart."""
    n = _checked_count(n)
    return ifftshift(_frequencies(range(-(n // 2), (n + 1) // 2), n * d, dtype, device))


def rfftfreq(
    n: int, d: float = 1.0, device: DeviceSpec = None, *, dtype: DTypeLike | None = None
) -> Tensor:
    """Return the frequency of each term of `rfft` of `n` points that are `d` apart."""
    n = _checked_count(n)
    return _frequencies(range(n // 2 + 1), n * d, dtype, device)


def _checked_count(n: int) -> int:
    if not hasattr(n, "__index__") or operator.index(n) < 1:
        raise ValueError(f"n must be a positive integer, not {n!r}")
    return operator.index(n)


def _frequencies(
    cycles: range, duration: float, dtype: DTypeLike | None, where: DeviceSpec
) -> Tensor:
    device = selection.device(where)
    dtype = default_float() if dtype is None else dtypes.normalise(dtype)
    if dtype.kind != "f":
        raise ValueError(f"frequencies need a real floating dtype, not {dtype}")
    step = 1 / float(duration)
    counts = pt.arange(cycles.start, cycles.stop, dtype=dtypes.int64, device=device)
    return pt.astype(pt.astype(counts, device.widened(dtype)) * step, dtype, copy=False)


def fftshift(x: Operand, axes: int | Sequence[int] | None = None) -> Tensor:
    """Return a spectrum with its zero frequency moved to the middle of `axes`, by default all."""
    return _shifted(as_operand(x), axes, 1)


def ifftshift(x: Operand, axes: int | Sequence[int] | None = None) -> Tensor:
    """Return the inverse of `fftshift`, which differs from it for odd lengths."""
    return _shifted(as_operand(x), axes, -1)


def _shifted(x: Tensor, axes: int | Sequence[int] | None, direction: int) -> Tensor:
    given = range(x.ndim) if axes is None else axes
    axes = normalize_axis_tuple(given, x.ndim, allow_duplicate=True)
    shifts = tuple(direction * (x.shape[axis] // 2) for axis in axes)
    return pt.roll(x, shifts, axes) if axes else pt.copy(x)
