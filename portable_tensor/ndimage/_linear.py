"""Linear filters."""

import numbers
import operator
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermeval
from numpy.typing import ArrayLike, NDArray

from .._core.variants import variant
from .._numpy.base import Operand, Tensor
from .._plans.ndimage.windows import Window
from . import _windows as windows
from ._arguments import Output, OutputLike, as_image, on_host, output_for, per_axis
from ._folds import means, weighted_sums
from ._windows import Axes, Modes, Pass, Sizes, chosen_axes, in_passes

__all__ = ["convolve", "convolve1d", "correlate", "correlate1d", "gaussian_filter"]
__all__ += ["gaussian_filter1d", "uniform_filter", "uniform_filter1d"]


def _on_boxes(
    name: str,
    input: Operand,
    weights: ArrayLike | Tensor,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    image, taps = _operands(input, weights, cval)
    marks, chosen = np.ones(taps.shape, bool), chosen_axes(axes, image.ndim)
    window = windows.window_of(marks, origin, mode, chosen, image.ndim, "weights")
    return _correlated(name, image, window, taps, output, cval)


def _on_lines(
    name: str,
    input: Operand,
    weights: ArrayLike | Tensor,
    axis: int = -1,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Tensor:
    image, taps = _operands(input, weights, cval)
    return _correlated(name, image, _line(image, taps, axis, origin, mode), taps, output, cval)


correlate = variant(
    _on_boxes,
    "correlate",
    "Return the sum of each window times the conjugate of `weights`. Zero weights are skipped.",
)
convolve = variant(
    _on_boxes,
    "convolve",
    "Return the convolution of `input` with `weights`. Zero weights are skipped.",
)
correlate1d = variant(
    _on_lines,
    "correlate1d",
    "Return the sum of each window along `axis` times the conjugate of `weights`.",
)
convolve1d = variant(
    _on_lines, "convolve1d", "Return the convolution of each line along `axis` with `weights`."
)


def _operands(input: Operand, weights: Any, cval: complex) -> tuple[Tensor, NDArray[Any]]:
    image, taps = as_image(input, weights, takes_complex=True), on_host(weights)
    if taps.dtype.kind != "c":
        return image, taps.astype(np.float64)
    if image.dtype.kind != "c" and np.iscomplexobj(cval):
        raise ValueError("a real input cannot be extended by a complex cval")
    return image, taps.astype(np.complex128)


def _line(image: Tensor, taps: NDArray[Any], axis: int, origin: int, mode: str) -> Window:
    if taps.ndim != 1 or not taps.size:
        raise RuntimeError(f"no filter weights given: they must be 1-d, not of shape {taps.shape}")
    return windows.as_window(windows.line_of(len(taps), axis, origin, mode, image.ndim), image.ndim)


def _weighted(window: Window, taps: NDArray[Any]) -> Window:
    """Unless it is a line, the window loses the weights that SciPy takes for zero."""
    if not window.is_line:
        sizes = np.abs(taps)
        marks = ~(sizes <= np.finfo(np.float64).eps * min(1, sizes.max()))
        window, taps = window._replace(marks=marks.tobytes()), taps[marks]
    return window._replace(weights=taps.tobytes())


def _correlated(
    name: str, image: Tensor, window: Window, taps: NDArray[Any], output: OutputLike, cval: complex
) -> Tensor:
    if name.startswith("convolve"):
        window, taps = windows.reflected(window), np.flip(taps)
    else:
        taps = taps.conj()
    has_complex_taps = taps.dtype.kind == "c"
    target = output_for(output, image, is_complex=has_complex_taps or image.dtype.kind == "c")
    if not has_complex_taps:
        return weighted_sums(name, _weighted(window, taps), cval, image, target)
    by_real, by_imag = (
        weighted_sums(name, _weighted(window, part), cval, image, target._replace(given=None))
        for part in (taps.real, taps.imag)
    )
    by_real.real[...] -= by_imag.imag
    by_real.imag[...] += by_imag.real
    return target.deliver(by_real)


def line_pass(
    name: str, image: Tensor, weights: ArrayLike, axis: int, mode: str, cval: complex
) -> Pass:
    """A correlation with real `weights` along `axis`, which is checked now and run later."""
    taps = np.asarray(weights, np.float64)
    return partial(weighted_sums, name, _weighted(_line(image, taps, axis, 0, mode), taps), cval)


def image_and_output(input: Operand, output: OutputLike) -> tuple[Tensor, Output]:
    image = as_image(input, output, takes_complex=True)
    return image, output_for(output, image, is_complex=image.dtype.kind == "c")


def gaussian_filter(
    input: Operand,
    sigma: float | Sequence[float],
    order: Sizes = 0,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | Sequence[int | None] | None = None,
    axes: Axes = None,
) -> Tensor:
    """Return `input` convolved with a Gaussian, or with its derivative of `order` on each axis.

    The Gaussian ends at `radius`, or else at `truncate` times `sigma`.
    """
    image, target = image_and_output(input, output)
    name, chosen = "gaussian_filter", chosen_axes(axes, image.ndim)
    given = {"sigma": sigma, "order": order, "radius": radius, "mode": mode}
    columns = (per_axis(value, len(chosen), key) for key, value in given.items())
    passes = [
        line_pass(name, image, _gaussian(width, times, truncate, end), axis, each, cval)
        for axis, width, times, end, each in zip(chosen, *columns)
        if width > 1e-15
    ]
    return in_passes(passes, image, target)


def gaussian_filter1d(
    input: Operand,
    sigma: float,
    axis: int = -1,
    order: int = 0,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    truncate: float = 4.0,
    *,
    radius: int | None = None,
) -> Tensor:
    """Return what `gaussian_filter` gives along one axis."""
    image, target = image_and_output(input, output)
    weights = _gaussian(sigma, order, truncate, radius)
    return line_pass("gaussian_filter1d", image, weights, axis, mode, cval)(image, target)


def _gaussian(sigma: float, order: int, truncate: float, radius: Any) -> NDArray[Any]:
    radius = int(truncate * float(sigma) + 0.5) if radius is None else radius
    if not isinstance(radius, numbers.Integral) or int(radius) < 0:
        raise ValueError(f"Radius must be a nonnegative integer, not {radius}")
    if order < 0:
        raise ValueError(f"order must be non-negative, not {order}")
    return _bell(float(sigma), operator.index(order), int(radius))


@lru_cache(maxsize=16)
def _bell(sigma: float, order: int, radius: int) -> NDArray[Any]:
    """The weights to correlate with. A derivative is a Hermite polynomial times the Gaussian."""
    places = np.arange(-radius, radius + 1)
    bell = np.exp(-0.5 / (sigma * sigma) * places**2)
    bell /= bell.sum()
    return bell * hermeval(places / sigma, [0] * order + [sigma**-order]) if order else bell


def uniform_filter(
    input: Operand,
    size: Sizes = 3,
    output: OutputLike = None,
    mode: Modes = "reflect",
    cval: complex = 0.0,
    origin: Sizes = 0,
    *,
    axes: Axes = None,
) -> Tensor:
    """Return the mean of each box of `size`. The work does not grow with `size`."""
    image, target = image_and_output(input, output)
    lines = windows.lines_of(size, origin, mode, chosen_axes(axes, image.ndim), image.ndim)
    return in_passes([partial(means, "uniform_filter", x, cval) for x in lines], image, target)


def uniform_filter1d(
    input: Operand,
    size: int,
    axis: int = -1,
    output: OutputLike = None,
    mode: str = "reflect",
    cval: complex = 0.0,
    origin: int = 0,
) -> Tensor:
    """Return the mean of each `size` neighbours along `axis`."""
    image, target = image_and_output(input, output)
    line = windows.line_of(size, axis, origin, mode, image.ndim)
    return means("uniform_filter1d", line, cval, image, target)
