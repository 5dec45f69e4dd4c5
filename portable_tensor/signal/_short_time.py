"""The short-time Fourier transform, its inverse, and spectrograms.

Segments of `nperseg` samples overlap by `noverlap`, lose their trend if `detrend` is a type or a
function, are multiplied by `window` (as for `get_window`, or its values), and are padded to `nfft`.
"""

import math
import warnings
from typing import Any, Literal

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import fft
from .._core import dtypes
from .._core.loops import ceil_div
from .._core.promotion import implied_dtype
from .._numpy.arrays.creation import arange, empty, zeros
from .._numpy.arrays.views import broadcast_to, moveaxis
from .._numpy.base import require_choice
from .._numpy.base.apply import Operand
from .._numpy.base.host_steps import on_every_call
from .._numpy.base.tensor import Tensor
from .._numpy.map.arithmetic import rint
from .._numpy.map.logic import where
from .._numpy.map.maths import atan2
from ._lines import beside, padded, time_last
from ._segments import Segments, plan_segments, spectral_operand

__all__ = ["istft", "spectrogram", "stft"]

_BOUNDARIES = {"zeros": "constant", "even": "reflect", "odd": "antireflect", "constant": "edge"}
_LEAST_COVER = 1e-10  # of a sample by the squares of the windows, for it to be recovered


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
        values = atan2(values.imag, values.real)
        if mode == "phase":
            turns = rint((values[..., 1:] - values[..., :-1]) / math.tau)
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
    spectra = spectral_operand(moveaxis(spectra, (time_axis, freq_axis), (-2, -1)))
    usual = 2 * (spectra.shape[-1] - 1) if input_onesided else spectra.shape[-1]
    size = usual if nperseg is None else int(nperseg)
    if nfft is None:
        nfft = size if input_onesided and size == usual + 1 else usual
    segments = plan_segments(window, size, noverlap, nfft, size)
    frames = (fft.irfft if input_onesided else fft.ifft)(spectra, segments.nfft)[..., :size]
    weights = beside(frames, segments.window * segments.gain(scaling, fs))
    squares = broadcast_to(beside(frames, segments.window**2), frames.shape[-2:])
    x, cover = (_overlapped(each, segments.step) for each in (frames * weights, squares))
    if boundary:
        x, cover = (each[..., size // 2 : len(cover) - size // 2] for each in (x, cover))
    is_covered = cover > _LEAST_COVER
    on_every_call(_warn_of_gaps, is_covered.all())
    x = moveaxis(x / where(is_covered, cover, 1), -1, time_axis - (freq_axis < time_axis))
    return _times(x, len(cover), 0, 1, fs), x


def _warn_of_gaps(is_covered: Tensor) -> None:
    if not is_covered:
        message = "the windows leave gaps (the NOLA condition fails), where no signal is recovered"
        warnings.warn(message, stacklevel=4)


def _overlapped(frames: Tensor, step: int) -> Tensor:
    """The sum of the frames, each `step` later than the last."""
    *batch, count, size = frames.shape
    parts = ceil_div(size, step)
    line = zeros((*batch, (count + parts - 1) * step), frames.dtype, device=frames.device)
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
    nothing = moveaxis(empty(x.shape, device=x.device), -1, axis)
    return nothing, nothing, nothing


def _times(x: Tensor, count: int, first: float, step: int, fs: float) -> Tensor:
    places = arange(count, dtype=implied_dtype(dtypes.float64, x), device=x.device)
    return (places * step + first) / float(fs)


def _labelled(
    values: Tensor, segments: Segments, fs: float, is_onesided: bool, first: float, axis: int
) -> tuple[Tensor, Tensor, Tensor]:
    times = _times(values, values.shape[-2], first, segments.step, fs)
    arranged = moveaxis(values, -1, normalize_axis_index(axis, values.ndim - 1))
    return segments.frequencies(values, fs, is_onesided), times, arranged
