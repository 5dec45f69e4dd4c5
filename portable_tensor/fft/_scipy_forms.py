"""The Fourier transforms with SciPy's arguments, for `pt.scipy.fft` and as a backend of SciPy's."""

import operator
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.lib.array_utils import normalize_axis_tuple

from .._core import ShapeLike, as_extents, defined_names, named
from .._numpy.base import Operand, Tensor, as_operand
from . import _cosines, _transforms
from ._along_axes import Norm

# The Hermitian transforms of several axes are real ones in the opposite direction.
_HERMITIAN = {"hfft2": "irfft2", "hfftn": "irfftn", "ihfft2": "rfft2", "ihfftn": "rfftn"}
_OPPOSITE_NORM: dict[Norm, Norm] = {None: "forward", "backward": "forward", "forward": "backward"}
__ua_domain__ = "numpy.scipy.fft"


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
        message = f"{name} must be a scalar or iterable of integers, not {given!r}"
        raise ValueError(message) from None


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


def __ua_function__(
    method: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """Transforms tensors, and leaves all other arrays to SciPy."""
    name, given = method.__name__, [*arguments[:1], *map(keywords.get, ("x", "a", "A"))]
    if not any(isinstance(x, Tensor) for x in given):
        return NotImplemented
    if transform := globals().get(name) or getattr(_cosines, name, None):
        return transform(*arguments, **keywords)
    if os.environ.get("SCIPY_ARRAY_API"):  # SciPy then composes it of the transforms above
        return NotImplemented
    raise TypeError(
        f"scipy.fft.{name} would copy the tensor to the host: set SCIPY_ARRAY_API=1 before "
        "SciPy is imported, or pass `x.numpy()`"
    )


if not TYPE_CHECKING:
    __all__ = defined_names(globals())
