"""Changes of the sampling rate."""

import math
import operator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import fft
from .._core import ceil_div, dtypes, implied_dtype
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, require_choice
from .._plans.signal.polyphase import Rates
from ._design import chebyshev_low_pass, window_values, windowed_low_pass
from ._filters import as_taps, filtered, filtfilt, lfilter, sosfilt, sosfiltfilt
from ._lines import EXTENSIONS, beside, inexact, numbers, padded, time_last

__all__ = ["decimate", "resample", "resample_poly", "upfirdn"]

_LEVELS: dict[str, Any] = {
    "mean": pt.mean,
    "median": pt.median,
    "minimum": pt.min,
    "maximum": pt.max,
}


def upfirdn(
    h: ArrayLike,
    x: Operand,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: float = 0,
) -> Tensor:
    """Return every `down`th sample of the convolution of `h` with `x` at `up` times its rate.

    `mode` continues `x`: "constant" with `cval`, or "edge", "wrap", "reflect", "symmetric",
    "antireflect", "antisymmetric", "smooth" (each end's slope) or "line" (through both ends).
    """
    require_choice("mode", mode, EXTENSIONS)
    taps, up, down = as_taps("h", h), _factor("up", up), _factor("down", down)
    x = time_last("upfirdn", x, axis, taps)
    rates = Rates(up, down, 0, max(ceil_div((x.shape[-1] - 1) * up + len(taps), down), 0))
    return pt.moveaxis(_continued("upfirdn", x, taps, rates, mode, cval), -1, axis)


def resample_poly(
    x: Operand,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: float | None = None,
) -> Tensor:
    """Return `x` at `up / down` times its rate, through a low-pass filter without delay.

    `window` is the window that designs the filter, or an array of its taps. `padtype` is a mode of
    `upfirdn`, or continues each line with its "mean", "median", "minimum" or "maximum".
    """
    require_choice("padtype", padtype, (*EXTENSIONS, *_LEVELS))
    if cval is not None and padtype != "constant":
        raise ValueError(f"cval goes with padtype 'constant', not with {padtype!r}")
    up, down = _factor("up", up), _factor("down", down)
    up, down = (rate // math.gcd(up, down) for rate in (up, down))
    x = time_last("resample_poly", x, axis, window)
    if up == down:
        return pt.moveaxis(pt.copy(x), -1, axis)
    if isinstance(window, list | np.ndarray | Tensor):
        taps = as_taps("window", window)
    else:
        x, faster = inexact(x), max(up, down)
        taps = windowed_low_pass(20 * faster + 1, 1 / faster, window)
        taps = taps.astype(dtypes.real_of(x.dtype))
    rates = Rates(up, down, (len(taps) - 1) // 2, ceil_div(x.shape[-1] * up, down))
    if padtype in _LEVELS:
        level = _LEVELS[padtype](x := inexact(x), axis=-1, keepdims=True)
        y = _continued("resample_poly", x - level, taps * up, rates, "constant", 0) + level
    else:
        y = _continued("resample_poly", x, taps * up, rates, padtype, cval or 0)
    return pt.moveaxis(y, -1, axis)


def decimate(
    x: Operand,
    q: int,
    n: int | None = None,
    ftype: Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
) -> Tensor:
    """Return every `q`th sample of `x` after a low-pass filter of order `n`.

    `ftype` is "iir" for Chebyshev's filter, by default of order 8; "fir" for a Hamming window's, by
    default of order `20 * q`; or a `scipy.signal.dlti`.
    """
    q, x = _factor("q", operator.index(q)), inexact(time_last("decimate", x, axis))
    n = None if n is None else _factor("n", operator.index(n))
    real, a = dtypes.real_of(x.dtype), np.ones(1)
    if hasattr(ftype, "to_tf"):
        b, a = ftype.to_tf().num, ftype.to_tf().den
    else:
        require_choice("ftype", ftype, ("iir", "fir"))
        if ftype == "iir":
            sos = chebyshev_low_pass(n or 8, 0.05, 0.8 / q).astype(real)
            y = (sosfiltfilt if zero_phase else sosfilt)(sos, x)
            return pt.moveaxis(pt.copy(y[..., ::q]), -1, axis)
        b = windowed_low_pass((n or 20 * q) + 1, 1 / q, "hamming").astype(real)
    if len(a) > 1:
        y = pt.copy((filtfilt if zero_phase else lfilter)(b, a, x)[..., ::q])
    else:
        rates = Rates(1, q, (len(b) - 1) // 2 if zero_phase else 0, ceil_div(x.shape[-1], q))
        y = _continued("decimate", x, b / a.item(), rates, "constant", 0)
    return pt.moveaxis(y, -1, axis)


def resample(
    x: Operand,
    num: int,
    t: Any = None,
    axis: int = 0,
    window: Any = None,
    domain: Literal["time", "freq"] = "time",
) -> Any:
    """Return `num` samples of the periodic signal `x`, by cutting or padding its spectrum.

    `window` weights the spectrum: a window's name, values in the order of `fftfreq`, or a function
    of those frequencies. With `domain="freq"`, `x` is a spectrum. Given the samples' times `t`, the
    result is the new samples and their times.
    """
    require_choice("domain", domain, ("time", "freq"))
    x, num = inexact(time_last("resample", x, axis, t, window)), _factor("num", num)
    length, is_real = x.shape[-1], domain == "time" and x.dtype.kind != "c"
    weights = None if window is None else _spectral_weights(x, window)
    spectrum = x if domain == "freq" else fft.rfft(x) if is_real else fft.fft(x)
    if weights is not None:
        if is_real:  # a term stands for its mirror image too
            weights = (weights + np.roll(weights[::-1], 1))[: length // 2 + 1] / 2
        spectrum = spectrum * beside(x, weights)
    shared = min(num, length)
    middle, spectrum = shared // 2, spectrum[..., : shared // 2 + 1 if is_real else None]
    kept = spectrum * (num / length)
    if not is_real:
        scaled, kept = kept, pt.zeros((*x.shape[:-1], num), kept.dtype, device=x.device)
        kept[..., : middle + 1] = scaled[..., : middle + 1]
        kept[..., num - (shared - 1) // 2 :] = scaled[..., length - (shared - 1) // 2 :]
    # At the shorter signal's Nyquist frequency, two terms of the longer one are one.
    if shared % 2 == 0 and num < length:
        kept[..., middle] += kept[..., middle] if is_real else scaled[..., -middle]
    elif shared % 2 == 0 and num > length:
        kept[..., middle] *= 0.5
        if not is_real:
            kept[..., -middle] = kept[..., middle]
    y = pt.moveaxis(fft.irfft(kept, num) if is_real else fft.ifft(kept), -1, axis)
    if t is None:
        return y
    times = beside(x, numbers("t", t)[:2], implied_dtype(dtypes.float64, x, t))
    steps = pt.arange(num, dtype=times.dtype, device=x.device)
    return y, times[0] + steps * ((times[1] - times[0]) * (length / num))


def _spectral_weights(x: Tensor, window: Any) -> Any:
    length = x.shape[-1]
    if callable(window):
        window = window(np.fft.fftfreq(length))
    elif not isinstance(window, list | np.ndarray | Tensor):
        window = np.fft.fftshift(window_values(window, length))
    if (weights := numbers("window", window)).shape != (length,):
        raise ValueError(f"window must have shape {(length,)}, not {weights.shape}")
    return weights


def _factor(name: str, value: Any) -> int:
    if not np.isreal(value) or value < 1 or int(value) != value:
        raise ValueError(f"{name} must be a whole number from 1 on, not {value!r}")
    return int(value)


def _continued(name: str, x: Tensor, taps: Any, rates: Rates, mode: str, value: Any) -> Tensor:
    dtype = np.result_type(x.dtype, taps.dtype, dtypes.float32)
    x, (up, down, shift, outputs) = pt.astype(x, implied_dtype(dtype, x), copy=False), rates
    if x.size and (mode != "constant" or value != 0):
        before = ceil_div(len(taps), up) - 1
        after = max((shift + (outputs - 1) * down) // up + 1 - x.shape[-1], 0)
        x, rates = padded(x, before, after, mode, value), rates._replace(shift=shift + before * up)
    return filtered(name, x, taps, rates)
