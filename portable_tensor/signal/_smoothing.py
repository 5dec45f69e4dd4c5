"""Trends, and filters that smooth."""

import itertools
import operator
import warnings
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .._core import dtypes
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, require_choice
from .._plans.signal.polyphase import Rates
from ..ndimage import median_filter
from ._design import polynomial_fit
from ._filters import filtered
from ._lines import as_signals, beside, inexact, on_host, padded, time_last

__all__ = ["detrend", "medfilt", "medfilt2d", "savgol_filter"]

_EDGES = {"mirror": "reflect", "nearest": "edge", "constant": "constant", "wrap": "wrap"}


def detrend(
    data: Operand,
    axis: int = -1,
    type: Literal["linear", "constant"] = "linear",
    bp: ArrayLike = 0,
    overwrite_data: bool = False,
) -> Tensor:
    """Return `data` less its mean or its best straight line along `axis`.

    A new line starts at each index in `bp`. `data` is never overwritten.
    """
    require_choice("type", type, ("linear", "constant", "l", "c"))
    x = inexact(time_last("detrend", data, axis))
    if not x.size:
        return pt.moveaxis(pt.copy(x), -1, axis)
    if type.startswith("c"):
        return pt.moveaxis(x - x.mean(axis=-1, keepdims=True), -1, axis)
    length, breaks = x.shape[-1], on_host("bp", bp).ravel().tolist()
    if not all(0 <= place <= length for place in breaks):
        raise ValueError(f"bp must lie from 0 to the length {length}, not at {breaks}")
    edges = sorted({0, *breaks, length})
    pieces = [_less_its_line(x[..., start:end]) for start, end in itertools.pairwise(edges)]
    return pt.moveaxis(pt.concat(pieces, -1) if len(pieces) > 1 else pieces[0], -1, axis)


def _less_its_line(x: Tensor) -> Tensor:
    n, centred = x.shape[-1], x - x.mean(axis=-1, keepdims=True)
    if n == 1:
        return centred
    places = pt.arange(1 - n, n, 2, device=x.device)
    ramp = pt.astype(places, dtypes.real_of(x.dtype)) * (3 / (n**3 - n)) ** 0.5  # of norm 1
    return centred - ramp * (centred * ramp).sum(axis=-1, keepdims=True)


def medfilt(volume: Operand, kernel_size: ArrayLike | None = None) -> Tensor:
    """Return the median of the window about each element, with zeros beyond the edges.

    `kernel_size` is one odd length, by default 3, or one for each axis.
    """
    (x,) = as_signals("medfilt", volume)
    x = x if x.ndim else x[None]
    if x.dtype.kind not in "iuf":
        raise ValueError(f"medfilt needs real numbers, not {x.dtype}")
    sizes = on_host("kernel_size", 3 if kernel_size is None else kernel_size)
    if sizes.shape not in ((), (x.ndim,)) or (sizes % 2 != 1).any() or (sizes < 1).any():
        raise ValueError(f"kernel_size must be odd, for all or each of {x.ndim} axes, not {sizes}")
    if (sizes > x.shape).any():
        warnings.warn(
            f"kernel_size {sizes} exceeds shape {x.shape}, so zeros fill it", stacklevel=2
        )
    return median_filter(x, sizes.astype(int).tolist(), mode="constant")


def medfilt2d(input: Operand, kernel_size: ArrayLike = 3) -> Tensor:
    """Return `medfilt` of a matrix."""
    if np.ndim(input) != 2:
        raise ValueError(f"medfilt2d needs a 2-d input, not shape {np.shape(input)}")
    return medfilt(input, kernel_size)


def savgol_filter(
    x: Operand,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: float = 1.0,
    axis: int = -1,
    mode: str = "interp",
    cval: float = 0.0,
) -> Tensor:
    """Return the best polynomial through the window about each sample, or its `deriv`th derivative.

    The samples are `delta` apart. Mode "interp" takes the ends from the first and last whole
    window; "mirror", "nearest", "wrap" and "constant" (with `cval`) continue the signal.
    """
    require_choice("mode", mode, (*_EDGES, "interp"))
    size, degree, deriv = map(operator.index, (window_length, polyorder, deriv))
    if not 0 <= degree < size or deriv < 0:
        raise ValueError(
            f"polyorder must be from 0 to below window_length, and deriv from 0 on, not {degree}, "
            f"{size} and {deriv}"
        )
    x = inexact(time_last("savgol_filter", x, axis))
    length, half = x.shape[-1], size // 2
    if mode == "interp" and size > length:
        raise ValueError(f"in mode 'interp', window_length must be at most {length}, not {size}")
    if not x.size:
        return pt.moveaxis(pt.copy(x), -1, axis)
    places = np.array([(size - 1) / 2, *range(half), *range(size - half, size)])
    fitting, values = polynomial_fit(size, degree, deriv, places)
    values /= delta**deriv
    taps = (fitting @ values[:, 0])[::-1]
    if mode != "interp":
        x = padded(x, size - 1 - half, half, _EDGES[mode], cval)
    rates = Rates(1, 1, half if mode == "interp" else size - 1, length)
    y = filtered("savgol_filter", x, taps, rates)
    if mode == "interp" and half:
        fit, at_ends = beside(x, fitting), beside(x, values[:, 1:])
        y[..., :half] = x[..., :size] @ fit @ at_ends[:, :half]
        y[..., -half:] = x[..., -size:] @ fit @ at_ends[:, half:]
    return pt.moveaxis(y, -1, axis)
