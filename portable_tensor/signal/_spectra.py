"""Estimates of power spectra, and the analytic signal. The segments are those of `stft`."""

from typing import Any, Literal, TypeAlias

import numpy as np

from .. import fft
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, require_choice
from ._lines import padded, time_last
from ._short_time import plan_segments, spectral_operand

__all__ = ["coherence", "csd", "hilbert", "periodogram", "welch"]

Scaling: TypeAlias = Literal["density", "spectrum"]
Average: TypeAlias = Literal["mean", "median"]


def csd(
    x: Operand,
    y: Operand,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Average = "mean",
) -> tuple[Tensor, Tensor]:
    """Return the frequencies, and the average over segments of `conj(X) * Y`.

    The shorter signal is padded with zeros, and the other axes broadcast. If `y` is `x`, the result
    is real.
    """
    require_choice("scaling", scaling, ("density", "spectrum"))
    require_choice("average", average, ("mean", "median"))
    given = [time_last("csd", each, axis, x, y, window) for each in ((x,) if y is x else (x, y))]
    batch = pt.broadcast_shapes(*(each.shape[:-1] for each in given))
    lengths = [each.shape[-1] for each in given]
    if 0 in (*batch, *lengths):
        nothing = pt.moveaxis(pt.empty((*batch, min(lengths)), device=given[0].device), -1, axis)
        return nothing, nothing
    segments = plan_segments(window, nperseg, noverlap, nfft, max(lengths))
    is_onesided = return_onesided and all(each.dtype.kind != "c" for each in given)
    first, *other = (
        segments.spectra(
            padded(spectral_operand(each, *given), 0, max(lengths) - length),
            segments.gain(scaling, fs),
            detrend,
            is_onesided,
        )
        for each, length in zip(given, lengths)
    )
    products = pt.conj(first) * other[0] if other else first.real**2 + first.imag**2
    power = products.mean(axis=-2) if average == "mean" else _unbiased_median(products)
    power = segments.with_mirror_images(power) if is_onesided else power
    return segments.frequencies(power, fs, is_onesided), pt.moveaxis(power, -1, axis)


def _unbiased_median(products: Tensor) -> Tensor:
    if products.dtype.kind == "c":
        return _unbiased_median(products.real) + 1j * _unbiased_median(products.imag)
    # The expected median of an odd count of exponential values of mean 1
    count = (products.shape[-2] - 1) | 1
    return pt.median(products, axis=-2) / float(np.sum(1 / np.arange(count // 2 + 1, count + 1)))


def welch(
    x: Operand,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
    average: Average = "mean",
) -> tuple[Tensor, Tensor]:
    """Return the frequencies, and the segments' average power: for each hertz, or for each tone."""
    segments = window, nperseg, noverlap, nfft, detrend
    return csd(x, x, fs, *segments, return_onesided, scaling, axis, average)


def periodogram(
    x: Operand,
    fs: float = 1.0,
    window: Any = "boxcar",
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: Scaling = "density",
    axis: int = -1,
) -> tuple[Tensor, Tensor]:
    """Return `welch` with the whole signal, or its first `nfft` samples, as the one segment."""
    if nfft is not None and nfft < 1:
        raise ValueError(f"nfft must be positive, not {nfft}")
    x = time_last("periodogram", x, axis, window)[..., :nfft]
    if window is None or (isinstance(window, str) and window == "boxcar"):  # It is as long as x.
        window = pt.ones(x.shape[-1], x.device.widened(np.dtype(np.float32)), device=x.device)
    bins, power = welch(x, fs, window, x.shape[-1], 0, nfft, detrend, return_onesided, scaling)
    return bins if x.size else pt.moveaxis(bins, -1, axis), pt.moveaxis(power, -1, axis)


def coherence(
    x: Operand,
    y: Operand,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    axis: int = -1,
) -> tuple[Tensor, Tensor]:
    """Return the frequencies, and the share of each one's power in `y` that `x` explains."""
    (_, of_x), (_, of_y), (frequencies, shared) = (
        csd(*pair, fs, window, nperseg, noverlap, nfft, detrend, axis=axis)
        for pair in ((x, x), (y, y), (x, y))
    )
    return frequencies, abs(shared) ** 2 / of_x / of_y


def hilbert(x: Operand, N: int | None = None, axis: int = -1) -> Tensor:
    """Return the analytic signal of `N` points: `x`, plus i times its Hilbert transform."""
    x = time_last("hilbert", x, axis)
    if x.dtype.kind == "c":
        raise ValueError(f"hilbert needs a real signal, not {x.dtype}")
    if (count := x.shape[-1] if N is None else N) < 1:
        raise ValueError(f"hilbert needs at least one point, not {count}")
    spectrum = fft.rfft(x, count)
    spectrum[..., 1 : (count + 1) // 2] *= 2
    return pt.moveaxis(fft.ifft(spectrum, count), -1, axis)
