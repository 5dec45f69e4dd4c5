"""The short-time Fourier transform, its inverse, and spectrograms.

Segments of `nperseg` samples overlap by `noverlap`, lose their trend if `detrend` is a type or a
function, are multiplied by `window` (as for `get_window`, or its values), and are padded to `nfft`.
"""

import math
import warnings
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import fft
from .._core import ceil_div, dtypes, implied_dtype
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor, require_choice, warn_unless
from ._design import window_values
from ._lines import beside, numbers, padded, time_last
from ._smoothing import detrend as detrended

__all__ = ["istft", "spectrogram", "stft"]

_BOUNDARIES = {"zeros": "constant", "even": "reflect", "odd": "antireflect", "constant": "edge"}
_LEAST_COVER = 1e-10  # of a sample by the squares of the windows, for it to be recovered


class Segments(NamedTuple):
    window: Any  # on the host, unless it was given as a tensor
    step: int
    nfft: int

    @property
    def size(self) -> int:
        return len(self.window)

    def gain(self, scaling: str, fs: float) -> Any:
        """The window's gain for a tone ("spectrum"), or for the root of a density."""
        if scaling == "spectrum":
            return self.window.sum()
        return (fs * (abs(self.window) ** 2).sum()) ** 0.5

    def spectra(self, x: Tensor, gain: Any, detrend: Any, is_onesided: bool) -> Tensor:
        """The last axis of `x` becomes two: the segments, and their frequencies."""
        frames = pt.sliding_window_view(x, self.size, -1)[..., :: self.step, :]
        if detrend:
            frames = detrend(frames) if callable(detrend) else detrended(frames, type=detrend)
        frames = beside(x, self.window / gain) * frames
        return (fft.rfft if is_onesided else fft.fft)(frames, self.nfft)

    def frequencies(self, x: Tensor, fs: float, is_onesided: bool) -> Tensor:
        bins = fft.rfftfreq if is_onesided else fft.fftfreq
        return bins(self.nfft, 1 / fs, x.device, dtype=implied_dtype(dtypes.float64, x))

    def with_mirror_images(self, power: Tensor) -> Tensor:
        """One-sided powers, with those of the negative frequencies added."""
        bins = pt.arange(power.shape[-1], device=power.device)
        return pt.where((bins > 0) & (2 * bins < self.nfft), 2 * power, power)


def plan_segments(
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    length: int,
    overlap_divisor: int = 2,
) -> Segments:
    """Checks the arguments that describe the segments of `length` samples, and fills them in."""
    if nperseg is not None and int(nperseg) < 1:
        raise ValueError(f"nperseg must be positive, not {nperseg}")
    if isinstance(window, str | tuple):
        size = 256 if nperseg is None else int(nperseg)
        if size > length:
            message = f"nperseg = {size} is greater than the signal's length, so {length} is used"
            warnings.warn(message, stacklevel=3)
        window = window_values(window, min(size, length))
    elif (window := numbers("window", window)).ndim != 1 or not 0 < len(window) <= length:
        raise ValueError(f"window must be 1-d with 1 to {length} values, not {window.shape}")
    elif nperseg is not None and nperseg != len(window):
        raise ValueError(f"nperseg is {nperseg}, but window has {len(window)} values")
    size = len(window)
    overlap = size // overlap_divisor if noverlap is None else int(noverlap)
    if overlap >= size:
        raise ValueError(f"noverlap must be less than nperseg, which is {size}, not {overlap}")
    if nfft is not None and int(nfft) < size:
        raise ValueError(f"nfft must be at least nperseg, which is {size}, not {nfft}")
    return Segments(window, size - overlap, size if nfft is None else int(nfft))


def spectral_operand(x: Tensor, *others: Tensor) -> Tensor:
    """`x` in the precision of its spectra, which is single for the narrower integers too."""
    dtype = np.result_type(x.dtype, *(dtypes.real_of(y.dtype) for y in others), dtypes.float32)
    return pt.astype(x, implied_dtype(dtype, x, *others), copy=False)


def stft(
    x: Operand,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = False,
    return_onesided: bool = True,
    boundary: Literal["zeros", "even", "odd", "constant"] | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the frequencies, the segments' times, and the segments' spectra.

    Frequency takes the place of `axis`, and time is a new last axis. `boundary` extends both ends
    by half a segment, and `padded` fills the last segment up with zeros.
    """
    require_choice("boundary", boundary, (*_BOUNDARIES, None))
    require_choice("scaling", scaling, ("spectrum", "psd"))
    x = spectral_operand(time_last("stft", x, axis, window))
    if not x.size:
        return _nothing(x, axis)
    segments = plan_segments(window, nperseg, noverlap, nfft, x.shape[-1])
    x, is_onesided = _extended(x, segments, boundary, padded), _is_onesided(x, return_onesided)
    spectra = segments.spectra(x, segments.gain(scaling, fs), detrend, is_onesided)
    return _labelled(spectra, segments, fs, is_onesided, 0 if boundary else segments.size / 2, axis)


def spectrogram(
    x: Operand,
    fs: float = 1.0,
    window: Any = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: Literal["density", "spectrum"] = "density",
    axis: int = -1,
    mode: Literal["psd", "complex", "magnitude", "angle", "phase"] = "psd",
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the frequencies, the times, and each whole segment's power, laid out as by `stft`.

    The other modes give the spectra, or their sizes or angles. "phase" unwraps along frequency.
    """
    require_choice("mode", mode, ("psd", "complex", "magnitude", "angle", "phase"))
    require_choice("scaling", scaling, ("density", "spectrum"))
    x = spectral_operand(time_last("spectrogram", x, axis, window))
    if not x.size:
        return _nothing(x, axis)
    segments = plan_segments(window, nperseg, noverlap, nfft, x.shape[-1], overlap_divisor=8)
    is_onesided = _is_onesided(x, return_onesided)
    values = segments.spectra(x, segments.gain(scaling, fs), detrend, is_onesided)
    if mode == "psd":
        values = values.real**2 + values.imag**2
        values = segments.with_mirror_images(values) if is_onesided else values
    elif mode == "magnitude":
        values = abs(values)
    elif mode != "complex":
        if x.dtype.kind != "c":  # rounding must not choose between pi and -pi for the real terms
            values.imag[..., :: segments.nfft if segments.nfft % 2 else segments.nfft // 2] = 0
        values = pt.atan2(values.imag, values.real)
        if mode == "phase":
            turns = pt.rint((values[..., 1:] - values[..., :-1]) / math.tau)
            values[..., 1:] -= math.tau * turns.cumsum(axis=-1)
    return _labelled(values, segments, fs, is_onesided, segments.size / 2, axis)


def istft(
    Zxx: Operand,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: Literal["spectrum", "psd"] = "spectrum",
) -> tuple[Tensor, Tensor]:
    """Return the times and the samples of the signal whose `stft` is nearest to `Zxx`."""
    require_choice("scaling", scaling, ("spectrum", "psd"))
    spectra = time_last("istft", Zxx, -1, window)
    if spectra.ndim < 2:
        raise ValueError(f"istft needs axes of frequency and time, not shape {spectra.shape}")
    time_axis, freq_axis = normalize_axis_tuple((time_axis, freq_axis), spectra.ndim)
    spectra = spectral_operand(pt.moveaxis(spectra, (time_axis, freq_axis), (-2, -1)))
    usual = 2 * (spectra.shape[-1] - 1) if input_onesided else spectra.shape[-1]
    size = usual if nperseg is None else int(nperseg)
    if nfft is None:
        nfft = size if input_onesided and size == usual + 1 else usual
    segments = plan_segments(window, size, noverlap, nfft, size)
    frames = (fft.irfft if input_onesided else fft.ifft)(spectra, segments.nfft)[..., :size]
    weights = beside(frames, segments.window * segments.gain(scaling, fs))
    squares = pt.broadcast_to(beside(frames, segments.window**2), frames.shape[-2:])
    x, cover = (_overlapped(each, segments.step) for each in (frames * weights, squares))
    if boundary:
        x, cover = (each[..., size // 2 : len(cover) - size // 2] for each in (x, cover))
    is_covered = cover > _LEAST_COVER
    message = "the windows leave gaps (the NOLA condition fails), where no signal is recovered"
    warn_unless(is_covered, message, UserWarning)
    x = pt.moveaxis(x / pt.where(is_covered, cover, 1), -1, time_axis - (freq_axis < time_axis))
    return _times(x, len(cover), 0, 1, fs), x


def _overlapped(frames: Tensor, step: int) -> Tensor:
    """The sum of the frames, each `step` later than the last."""
    *batch, count, size = frames.shape
    parts = ceil_div(size, step)
    line = pt.zeros((*batch, (count + parts - 1) * step), frames.dtype, device=frames.device)
    if count < parts:
        for frame in range(count):
            line[..., frame * step : frame * step + size] += frames[..., frame, :]
    else:  # fewer additions: the same part of every frame at once
        sums = line.reshape(*batch, count + parts - 1, step)
        for part in range(parts):
            piece = frames[..., part * step : (part + 1) * step]
            sums[..., part : part + count, : piece.shape[-1]] += piece
    return line[..., : (count - 1) * step + size]


def _extended(x: Tensor, segments: Segments, boundary: str | None, fills_up: bool) -> Tensor:
    edge = segments.size // 2 if boundary else 0
    filling = -(x.shape[-1] + 2 * edge - segments.size) % segments.step % segments.size * fills_up
    if boundary in ("zeros", None):
        return padded(x, edge, edge + filling)
    return padded(padded(x, edge, edge, _BOUNDARIES[boundary]), 0, filling)


def _is_onesided(x: Tensor, is_wanted: bool) -> bool:
    if is_wanted and x.dtype.kind == "c":
        warnings.warn(
            "the signal is complex, so both sides of its spectrum are given", stacklevel=3
        )
    return is_wanted and x.dtype.kind != "c"


def _nothing(x: Tensor, axis: int) -> tuple[Tensor, Tensor, Tensor]:
    nothing = pt.moveaxis(pt.empty(x.shape, device=x.device), -1, axis)
    return nothing, nothing, nothing


def _times(x: Tensor, count: int, first: float, step: int, fs: float) -> Tensor:
    places = pt.arange(count, dtype=implied_dtype(dtypes.float64, x), device=x.device)
    return (places * step + first) / float(fs)


def _labelled(
    values: Tensor, segments: Segments, fs: float, is_onesided: bool, first: float, axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    times = _times(values, values.shape[-2], first, segments.step, fs)
    arranged = pt.moveaxis(values, -1, normalize_axis_index(axis, values.ndim - 1))
    return segments.frequencies(values, fs, is_onesided), times, arranged
