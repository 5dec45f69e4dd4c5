"""The Fourier transforms with SciPy's arguments, for `pt.scipy.fft` and for SciPy's backend."""

import operator
from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from .._core.layout import ShapeLike, as_extents
from .._numpy.base.apply import Operand
from .._numpy.base.copies import as_operand
from .._numpy.base.tensor import Tensor
from . import _transforms
from ._along_axes import Norm
from ._cosines import named

__all__ = [
    "fft",
    "fft2",
    "fftn",
    "hfft",
    "hfft2",
    "hfftn",
    "ifft",
    "ifft2",
    "ifftn",
    "ihfft",
    "ihfft2",
    "ihfftn",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftn",
]

# The Hermitian transforms of several axes are real ones in the opposite direction.
_HERMITIAN = {"hfft2": "irfft2", "hfftn": "irfftn", "ihfft2": "rfft2", "ihfftn": "rfftn"}
_OPPOSITE_NORM: dict[Norm, Norm] = {None: "forward", "backward": "forward", "forward": "backward"}


def _check_hints(workers: int | None, plan: None) -> None:
    """These choose how SciPy works, not what it gives."""
    if plan is not None:
        raise NotImplementedError("pt.fft makes its own plans, so `plan` must be None")
    if workers is not None and operator.index(workers) == 0:
        raise ValueError("workers must not be zero")


def _of_one_axis(name: str) -> Callable[..., Tensor]:
    original = getattr(_transforms, name)

    def transform(
        x: Operand,
        n: int | None = None,
        axis: int = -1,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> Tensor:
        _check_hints(workers, plan)
        return original(x, n, axis, norm)

    return named(transform, name, original.__doc__)


def _integers(name: str, given: Any) -> tuple[int, ...] | None:
    try:
        return None if given is None else as_extents(given)
    except TypeError:
        raise ValueError(
            f"{name} must be a scalar or iterable of integers, not {given!r}"
        ) from None


def _of_many_axes(name: str, summary: str = "") -> Callable[..., Tensor]:
    original = getattr(_transforms, _HERMITIAN.get(name, name))
    usual_axes = (-2, -1) if name.endswith("2") else None

    def transform(
        x: Operand,
        s: ShapeLike | None = None,
        axes: ShapeLike | None = usual_axes,
        norm: Norm = None,
        overwrite_x: bool = False,
        workers: int | None = None,
        *,
        plan: None = None,
    ) -> Tensor:
        _check_hints(workers, plan)
        x, s, axes = as_operand(x), _integers("s", s), _integers("axes", axes)
        axes = None if axes is None else normalize_axis_tuple(axes, x.ndim)
        if name not in _HERMITIAN:
            return original(x, s, axes, norm)
        norm = _OPPOSITE_NORM.get(norm, norm)
        if name.startswith("i"):
            return original(x, s, axes, norm).conj()
        return original(x.conj(), s, axes, norm)

    return named(transform, name, summary or original.__doc__)


fft, ifft, rfft, irfft = map(_of_one_axis, ("fft", "ifft", "rfft", "irfft"))
hfft, ihfft = map(_of_one_axis, ("hfft", "ihfft"))
fft2, ifft2, rfft2, irfft2 = map(_of_many_axes, ("fft2", "ifft2", "rfft2", "irfft2"))
fftn, ifftn, rfftn, irfftn = map(_of_many_axes, ("fftn", "ifftn", "rfftn", "irfftn"))
hfftn = _of_many_axes(
    "hfftn", "Return `hfft` along the last of `axes`, and `fft` along the others."
)
hfft2 = _of_many_axes("hfft2", "Return `hfftn`, by default of the last two axes.")
ihfftn = _of_many_axes("ihfftn", "Return the inverse of `hfftn`.")
ihfft2 = _of_many_axes("ihfft2", "Return the inverse of `hfft2`.")
