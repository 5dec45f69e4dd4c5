"""Recursive filters, changes of rate, convolutions and short-time transforms."""

import math
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import portable_tensor as pt

from ...reference import signal as reference
from ..comparing import epsilon, require, widened
from ..kit import Array, DType, Menu, Shape, Trial, dtypes

_INEXACT = (dtypes.float32, dtypes.complex64, dtypes.float64, dtypes.complex128)
_LAYOUTS = ("offset", "pitched", "F", "strided")

# Lines, samples, sections, and the poles' radius. No count fills whole packs, groups or chunks.
_CASCADES = {
    "ringing": (2, 701, 2, 0.999),
    "damped": (1, 1100, 2, 0.5),
    "many-lines": (67, 37, 2, 0.9),
    "many-sections": (3, 1300, 11, 0.7),
}
# The lengths of b and a
_RATIONALS = {
    "short": (3, 5),
    "long-b": (40, 3),
    "long-a": (2, 41),
    "no-poles": (5, 1),
    "most-held": (33, 33),
}
# Samples, taps, up and down
_RATES = {
    "down": (700, 37, 1, 3),
    "both": (333, 101, 5, 7),
    "up": (90, 7, 41, 1),
    "same": (150, 9, 1, 1),
    "long-taps": (5, 60, 1, 1),
}
_CONVOLUTIONS: dict[str, tuple[Shape, Shape]] = {
    "image": ((37, 41), (3, 4)),
    "volume": ((9, 8, 11), (2, 3, 2)),
    "line": ((7,), (300,)),
    "alike": ((6, 5), (5, 7)),
}


def _expect_as_serial(trial: Trial, results: Any, precise: Any, serial: Any) -> None:
    """The error is within a few times that of a plain loop in the same precision."""
    for result, expected, rounded in zip(results, precise, serial, strict=True):
        error = max(abs(rounded - expected).max(), epsilon(rounded.dtype) * abs(expected).max())
        trial.expect(result, expected, 6 * error, rounded.dtype)


def _resonators(trial: Trial, count: int, radius: float, dtype: DType) -> Array:
    cosines = np.cos(trial.rng.uniform(0.1, 3, count))
    a = np.stack([np.ones(count), -2 * radius * cosines, np.full(count, radius**2)], axis=1)
    return np.hstack([trial.values((count, 3), dtype), a.astype(dtype)])


def _check_sosfilt(trial: Trial, dtype: DType, problem: str, layout: str) -> None:
    lines, length, count, radius = _CASCADES[problem]
    sos = _resonators(trial, count, radius, dtype)
    x, state = trial.values((lines, length), dtype), trial.values((count, lines, 2), dtype)
    results = pt.signal.sosfilt(sos, trial.operand(x, layout), zi=trial.operand(state, layout))
    precise = reference.sosfilt(*map(widened, (sos, x, state)))
    _expect_as_serial(trial, results, precise, reference.sosfilt(sos, x, state))


def _check_lfilter(trial: Trial, dtype: DType, problem: str, layout: str) -> None:
    b, a = (trial.values((length,), dtype) for length in _RATIONALS[problem])
    a *= 0.9 / abs(a).sum()  # which keeps the poles inside the unit circle
    a[0], size = 1, max(len(a), len(b))
    x, state = trial.values((2, 555), dtype), trial.values((2, size - 1), dtype)
    results = pt.signal.lfilter(b, a, trial.operand(x, layout), zi=trial.operand(state, layout))
    operands = (*(np.pad(each, (0, size - len(each))) for each in (b, a)), x, state)
    precise = reference.lfilter(*map(widened, operands))
    _expect_as_serial(trial, results, precise, reference.lfilter(*operands))


def _check_first_order_section(trial: Trial) -> None:
    sos, ones = np.array([[0.25, 0.25, 0, 1, -0.5, 0]], "f"), np.ones(600, "f")
    state = np.array([[0.75, 0]], "f")
    trial.expect_all(pt.signal.sosfilt(sos, ones, zi=state), (ones, state))


def _check_earlier_samples(trial: Trial) -> None:
    """Neither a NaN nor an overflow reaches back."""
    x, rest = trial.values((2, 1100), dtypes.float32), np.zeros((2, 2, 2), np.float32)
    x[0, 900], x[1, :850] = np.nan, 0
    for radius in (0.999, 1.01, 3):
        sos = _resonators(trial, 2, radius, dtypes.float32)
        y = pt.signal.sosfilt(sos, x)
        require(np.isnan(y[0, 900:].numpy()).all(), "a NaN was forgotten")
        trial.expect(y[1, :850], x[1, :850])
        early = x[:, : 900 if radius < 2 else 50]
        precise, serial = (reference.sosfilt(sos, each, rest) for each in (widened(early), early))
        _expect_as_serial(trial, [y[:, : early.shape[1]]], precise[:1], serial[:1])


def _check_long_line(trial: Trial, radius: float) -> None:
    """Longer than some drivers' loops. An impulse decays or grows by a known factor."""
    x = np.zeros(300_000, np.float32)
    x[-40] = 1
    y = pt.signal.lfilter(np.array([1], "f"), np.array([1, -radius], "f"), x)
    trial.expect(y, np.append(x[:-40], radius ** np.arange(40)), dtype=x.dtype)


def _rounding(x: Array, taps: Array, sizes: Array) -> Array:
    return (2 + math.sqrt(min(x.size, taps.size))) * epsilon(x.dtype) * sizes


def _check_upfirdn(trial: Trial, dtype: DType, problem: str, layout: str) -> None:
    length, count, up, down = _RATES[problem]
    x, taps = trial.values((3, length), dtype), trial.values((count,), dtype)
    expected = reference.upfirdn(widened(taps), widened(x), up, down)
    tolerance = _rounding(x, taps, reference.upfirdn(abs(taps), abs(x), up, down))
    for given in (taps, trial.operand(taps, layout)):
        result = pt.signal.upfirdn(given, trial.operand(x, layout), up, down)
        trial.expect(result, expected, tolerance, dtype)


def _check_convolve(trial: Trial, dtype: DType, problem: str, layout: str) -> None:
    x, taps = (trial.values(shape, dtype) for shape in _CONVOLUTIONS[problem])
    expected = reference.convolve(widened(x), widened(taps))
    tolerance = np.zeros(expected.shape)
    if dtype.kind in "fc":
        tolerance = _rounding(x, taps, reference.convolve(abs(widened(x)), abs(widened(taps))))
    middle = tuple(slice((m - 1) // 2, (m - 1) // 2 + n) for n, m in zip(x.shape, taps.shape))
    operands = trial.operand(x, layout), trial.operand(taps, layout)
    trial.expect(pt.signal.convolve(*operands, "full", "direct"), expected, tolerance, dtype)
    result = pt.signal.convolve(*operands, "same", "direct")
    trial.expect(result, expected[middle], tolerance[middle], dtype)


def _check_stft(trial: Trial, dtype: DType, layout: str) -> None:
    x, window = trial.values((2, 192), dtype), np.hanning(65)[:-1]
    frames = sliding_window_view(np.pad(widened(x), ((0, 0), (32, 32))), 64, 1)[:, ::32]
    expected = np.fft.rfft(frames * window / window.sum()).swapaxes(1, 2)
    spectra = pt.signal.stft(trial.operand(x, layout), nperseg=64)[2]
    trial.expect(spectra, expected, 4 * epsilon(dtype), np.result_type(dtype, dtypes.complex64))
    trial.expect(pt.signal.istft(spectra)[1], x, 32 * epsilon(dtype))


def cases(menu: Menu) -> None:
    # Each kernel, whatever else the sample takes
    menu.add("sosfilt", _check_sosfilt, dtypes.float32, "ringing", "C")
    menu.add("lfilter", _check_lfilter, dtypes.float32, "long-a", "C")
    menu.add("lfilter", _check_lfilter, dtypes.complex64, "most-held", "C")
    menu.add("upfirdn", _check_upfirdn, dtypes.float32, "both", "C")
    menu.add("convolve", _check_convolve, dtypes.float32, "image", "C")
    menu.add("sosfilt-first-order", _check_first_order_section)
    menu.add("sosfilt-earlier-samples", _check_earlier_samples)
    menu.cross("sosfilt", _check_sosfilt, _INEXACT, [*_CASCADES], _LAYOUTS)
    menu.cross("lfilter", _check_lfilter, _INEXACT, [*_RATIONALS], _LAYOUTS)
    menu.cross("upfirdn", _check_upfirdn, _INEXACT, [*_RATES], _LAYOUTS)
    menu.cross("stft", _check_stft, _INEXACT[::2], _LAYOUTS)
    summed = (*_INEXACT, dtypes.bool_, dtypes.int16, dtypes.int64, dtypes.float16)
    layouts = ("offset", "strided")
    menu.cross("convolve", _check_convolve, summed, [*_CONVOLUTIONS], layouts, sample=0)
    for radius in (0.5, 2.0) if menu.full else ():
        menu.add("lfilter-long", _check_long_line, radius, is_large=True)
