"""Makes `pt.fft` a backend of `scipy.fft`, so that SciPy's functions keep tensors on the device."""

import os
from collections.abc import Callable
from typing import Any

from .._numpy.base.tensor import Tensor
from . import _cosines, _transforms

__ua_domain__ = "numpy.scipy.fft"

# The Hermitian transforms of several axes are real ones in the opposite direction.
_HERMITIAN = {"hfft2": "irfft2", "hfftn": "irfftn", "ihfft2": "rfft2", "ihfftn": "rfftn"}
_OPPOSITE_NORM = {None: "forward", "backward": "forward", "forward": "backward"}
_HINTS = ("overwrite_x", "workers")  # these choose how SciPy works, not what it gives


def __ua_function__(
    method: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """Transforms tensors, and leaves all other arrays to SciPy."""
    name, named = method.__name__, dict(keywords)
    x, *rest = arguments or [named.pop(key) for key in ("x", "a", "A") if key in named] or [None]
    if not isinstance(x, Tensor):
        return NotImplemented
    if name in _cosines.__all__:
        return getattr(_cosines, name)(x, *rest, **named)
    if name not in _transforms.__all__ and name not in _HERMITIAN:
        if os.environ.get("SCIPY_ARRAY_API"):  # SciPy then composes it of the transforms above
            return NotImplemented
        raise TypeError(
            f"scipy.fft.{name} would copy the tensor to the host: set SCIPY_ARRAY_API=1 before "
            "SciPy is imported, or pass `x.numpy()`"
        )
    if named.pop("plan", None) is not None:
        raise NotImplementedError("pt.fft makes its own plans, so `plan` must be None")
    sizes = rest[:2]  # the lengths and the axes
    norm = rest[2] if len(rest) > 2 else named.pop("norm", None)
    named = {key: value for key, value in named.items() if key not in _HINTS}
    if name not in _HERMITIAN:
        return getattr(_transforms, name)(x, *sizes, norm=norm, **named)
    transform, norm = getattr(_transforms, _HERMITIAN[name]), _OPPOSITE_NORM.get(norm, norm)
    if name.startswith("i"):
        return transform(x, *sizes, norm=norm, **named).conj()
    return transform(x.conj(), *sizes, norm=norm, **named)
