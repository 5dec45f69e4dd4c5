"""Cuts signals into overlapping, windowed segments, and transforms those."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from .. import fft
from .._core import dtypes
from .._core.promotion import implied_dtype
from .._numpy.base.copies import astype
from .._numpy.base.tensor import Tensor
from .._numpy.patches.windows import sliding_window_view
from ._lines import beside, numbers
from ._smoothing import detrend as detrended
from ._window_shapes import window_values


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
        frames = sliding_window_view(x, self.size, -1)[..., :: self.step, :]
        if detrend:
            frames = detrend(frames) if callable(detrend) else detrended(frames, type=detrend)
        frames = beside(x, self.window / gain) * frames
        return (fft.rfft if is_onesided else fft.fft)(frames, self.nfft)

    def frequencies(self, x: Tensor, fs: float, is_onesided: bool) -> Tensor:
        values = (np.fft.rfftfreq if is_onesided else np.fft.fftfreq)(self.nfft, 1 / fs)
        return beside(x, values, implied_dtype(dtypes.float64, x))

    def with_mirror_images(self, power: Tensor) -> Tensor:
        """One-sided powers, with those of the negative frequencies added."""
        counts = np.ones(power.shape[-1])
        counts[1 : (self.nfft + 1) // 2] = 2
        return power * beside(power, counts)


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
    return astype(x, implied_dtype(dtype, x, *others), copy=False)
