"""The transforms. `n` and `s` cut the input or pad it with zeros; -1 in `s` keeps an axis's length.

`norm` says which direction is divided by the length: "backward" (or None), "forward", or "ortho"
for both by its root. Single and half precision give single; all else gives double.
"""

from collections.abc import Sequence

from .._numpy.base.apply import Operand
from .._numpy.base.tensor import Tensor
from ._along_axes import Kind, Norm, along_axes, along_axis

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]


def fft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the discrete Fourier transform of `n` points along `axis`."""
    return along_axis(Kind("fft"), x, n, axis, norm, out)


def ifft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the inverse of `fft`."""
    return along_axis(Kind("ifft", is_inverse=True), x, n, axis, norm, out)


def rfft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the `n // 2 + 1` terms of a real signal's `fft` that are not redundant."""
    return along_axis(Kind("rfft", real_side="input"), x, n, axis, norm, out)


def irfft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the inverse of `rfft`: `n` real points, by default `2 * (x.shape[axis] - 1)`."""
    return along_axis(Kind("irfft", is_inverse=True, real_side="output"), x, n, axis, norm, out)


def hfft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the real spectrum of `n` points of the Hermitian signal whose first half is `x`."""
    return along_axis(Kind("hfft", real_side="output"), x, n, axis, norm, out)


def ihfft(
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the inverse of `hfft`: the first half of a Hermitian signal."""
    return along_axis(Kind("ihfft", is_inverse=True, real_side="input"), x, n, axis, norm, out)


def fftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return `fft` along each of `axes`: by default the last `len(s)`, or all."""
    return along_axes(Kind("fftn"), x, s, axes, norm, out)


def ifftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the inverse of `fftn`."""
    return along_axes(Kind("ifftn", is_inverse=True), x, s, axes, norm, out)


def rfftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return `rfft` along the last of `axes`, and `fft` along the others."""
    return along_axes(Kind("rfftn", real_side="input"), x, s, axes, norm, out)


def irfftn(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the inverse of `rfftn`. `s` has the lengths of the real result."""
    return along_axes(Kind("irfftn", is_inverse=True, real_side="output"), x, s, axes, norm, out)


def fft2(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return `fftn`, by default of the last two axes."""
    return along_axes(Kind("fft2"), x, s, axes, norm, out)


def ifft2(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the inverse of `fft2`."""
    return along_axes(Kind("ifft2", is_inverse=True), x, s, axes, norm, out)


def rfft2(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return `rfftn`, by default of the last two axes."""
    return along_axes(Kind("rfft2", real_side="input"), x, s, axes, norm, out)


def irfft2(
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    """Return the inverse of `rfft2`."""
    return along_axes(Kind("irfft2", is_inverse=True, real_side="output"), x, s, axes, norm, out)
