"""Filters of a Fourier transform."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .._core import DType, dtypes, implied_dtype
from .._numpy import namespace as pt
from .._numpy.base import Operand, Tensor
from ..special import j1
from ._arguments import Output, OutputLike, as_image, output_for, per_axis

__all__ = ["fourier_ellipsoid", "fourier_gaussian", "fourier_shift", "fourier_uniform"]


class _Frequencies(NamedTuple):
    """One axis's, shaped to broadcast. Each step adds `rate` cycles over the filter's length."""

    steps: Tensor
    rate: float
    dtype: DType

    def cycles(self) -> Tensor:
        return pt.astype(self.steps, self.dtype) * self.rate

    def phases(self) -> Tensor:
        """Whole cycles wrap away in 64-bit integers, so a long shift loses no precision."""
        fraction = round(math.remainder(self.rate, 1) * 2**64)
        return pt.astype(self.steps * min(fraction, 2**63 - 1), self.dtype) * (math.tau / 2**64)


def fourier_gaussian(
    input: Operand,
    sigma: float | Sequence[float],
    n: int = -1,
    axis: int = -1,
    output: OutputLike = None,
) -> Tensor:
    """Return the transform `input` times that of a Gaussian.

    If `n` is not negative, `input` is a real transform of that length along `axis`.
    """
    image, target, axes = _checked(input, sigma, n, axis, output, dtypes.float64)
    return _times(image, (pt.exp(-2 * math.pi**2 * each.cycles() ** 2) for each in axes), target)


def fourier_uniform(
    input: Operand,
    size: float | Sequence[float],
    n: int = -1,
    axis: int = -1,
    output: OutputLike = None,
) -> Tensor:
    """Return the transform `input` times that of a box. See `fourier_gaussian`."""
    image, target, axes = _checked(input, size, n, axis, output, dtypes.float64)
    return _times(image, (pt.sinc(each.cycles()) for each in axes), target)


def fourier_shift(
    input: Operand,
    shift: float | Sequence[float],
    n: int = -1,
    axis: int = -1,
    output: OutputLike = None,
) -> Tensor:
    """Return the transform `input` times that of a shift. See `fourier_gaussian`."""
    image, target, axes = _checked(input, shift, n, axis, output, dtypes.complex128)
    return _times(image, (pt.exp(-1j * each.phases()) for each in axes), target)


def fourier_ellipsoid(
    input: Operand,
    size: float | Sequence[float],
    n: int = -1,
    axis: int = -1,
    output: OutputLike = None,
) -> Tensor:
    """Return the transform `input` times that of an ellipsoid. See `fourier_gaussian`."""
    image, target, axes = _checked(input, size, n, axis, output, dtypes.float64)
    if image.ndim > 3:
        raise NotImplementedError(f"an ellipsoid has 1 to 3 axes, not {image.ndim}")
    if image.ndim == 1:
        return _times(image, [pt.sinc(axes[0].cycles())], target)
    square = functools.reduce(pt.add, ((math.pi * each.cycles()) ** 2 for each in axes))
    radius = pt.sqrt(square)
    if image.ndim == 2:
        return target.deliver(image * pt.where(radius > 0, 2 * j1(radius) / radius, 1))
    # Near zero the difference would cancel, so its series takes over.
    series: Any = 0
    for k in reversed(range(10)):
        series = 6 * (k + 1) / math.factorial(2 * k + 3) - square * series
    ball = 3 * (pt.sin(radius) - radius * pt.cos(radius)) / (square * radius)
    return target.deliver(image * pt.where(radius < 1, series, ball))


def _checked(
    input: Operand, lengths: Any, n: int, axis: int, output: OutputLike, widest: DType
) -> tuple[Tensor, Output, list[_Frequencies]]:
    image = as_image(input, output, takes_complex=True)
    is_kept = image.dtype.kind == "c" or (image.dtype, widest.kind) == (dtypes.float32, "f")
    default = image.dtype if is_kept else implied_dtype(widest, image)
    target = output_for(output, image, default=default)
    needs_complex = "c" in (image.dtype.kind, widest.kind)
    if target.dtype.kind not in ("c" if needs_complex else "fc"):
        raise RuntimeError(f"output type not supported: the result does not fit in {target.dtype}")
    axis, axes = normalize_axis_index(axis, image.ndim), []
    real = np.promote_types(dtypes.float32, dtypes.real_of(target.dtype))
    for each, length in enumerate(per_axis(lengths, image.ndim, "the filter's parameter")):
        extent = image.shape[each]
        steps, period = pt.arange(extent, dtype=dtypes.int64, device=image.device), n
        if each != axis or n < 0:
            steps, period = pt.where(2 * steps < extent, steps, steps - extent), extent
        steps = steps.reshape(extent, *[1] * (image.ndim - 1 - each))
        axes.append(_Frequencies(steps, float(length) / max(period, 1), real))
    return image, target, axes


def _times(image: Tensor, factors: Iterable[Tensor], target: Output) -> Tensor:
    return target.deliver(functools.reduce(pt.multiply, factors, image))
