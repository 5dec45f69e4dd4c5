"""The transforms. `n` and `s` cut the input or pad it with zeros; -1 in `s` keeps an axis's length.

`norm` says which direction is divided by the length: "backward" (or None), "forward", or "ortho"
for both by its root. Single and half precision give single; all else gives double.
"""

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._core import as_extents, defined_names, variant
from .._numpy.base import Operand, Tensor
from ._along_axes import Norm, checked_length, transformed


def _one_axis(
    name: str,
    x: Operand,
    /,
    n: int | None = None,
    axis: int = -1,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    lengths = None if n is None else (checked_length(name, operator.index(n)),)
    return transformed(name, x, lengths, (operator.index(axis),), norm, out)


def _many_axes(
    name: str,
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    lengths, axes = (None if given is None else as_extents(given) for given in (s, axes))
    return transformed(name, x, lengths, axes, norm, out)


def _two_axes(
    name: str,
    x: Operand,
    /,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: Norm = "backward",
    out: Tensor | None = None,
) -> Tensor:
    return _many_axes(name, x, s, axes, norm, out)


fft = variant(_one_axis, "fft", "Return the discrete Fourier transform of `n` points along `axis`.")
ifft = variant(_one_axis, "ifft", "Return the inverse of `fft`.")
rfft = variant(
    _one_axis,
    "rfft",
    "Return the `n // 2 + 1` terms of a real signal's `fft` that are not redundant.",
)
irfft = variant(
    _one_axis,
    "irfft",
    "Return the inverse of `rfft`: `n` real points, by default `2 * (x.shape[axis] - 1)`.",
)
hfft = variant(
    _one_axis,
    "hfft",
    "Return the real spectrum of `n` points of the Hermitian signal whose first half is `x`.",
)
ihfft = variant(
    _one_axis, "ihfft", "Return the inverse of `hfft`: the first half of a Hermitian signal."
)
fftn = variant(
    _many_axes, "fftn", "Return `fft` along each of `axes`: by default the last `len(s)`, or all."
)
ifftn = variant(_many_axes, "ifftn", "Return the inverse of `fftn`.")
rfftn = variant(
    _many_axes, "rfftn", "Return `rfft` along the last of `axes`, and `fft` along the others."
)
irfftn = variant(
    _many_axes, "irfftn", "Return the inverse of `rfftn`. `s` has the lengths of the real result."
)
fft2 = variant(_two_axes, "fft2", "Return `fftn`, by default of the last two axes.")
ifft2 = variant(_two_axes, "ifft2", "Return the inverse of `fft2`.")
rfft2 = variant(_two_axes, "rfft2", "Return `rfftn`, by default of the last two axes.")
irfft2 = variant(_two_axes, "irfft2", "Return the inverse of `rfft2`.")


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
