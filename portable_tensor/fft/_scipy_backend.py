"""Makes `pt.fft` a backend of `scipy.fft`, so that SciPy's functions keep tensors on the device."""

import os
from collections.abc import Callable
from typing import Any

from .._numpy.base.tensor import Tensor
from . import _cosines, _scipy_forms

__ua_domain__ = "numpy.scipy.fft"


def __ua_function__(
    method: Callable[..., Any], arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> Any:
    """Transforms tensors, and leaves all other arrays to SciPy."""
    name, given = method.__name__, [*arguments[:1], *map(keywords.get, ("x", "a", "A"))]
    if not any(isinstance(x, Tensor) for x in given):
        return NotImplemented
    for module in (_cosines, _scipy_forms):
        if name in module.__all__:
            return getattr(module, name)(*arguments, **keywords)
    if os.environ.get("SCIPY_ARRAY_API"):  # SciPy then composes it of the transforms above
        return NotImplemented
    raise TypeError(
        f"scipy.fft.{name} would copy the tensor to the host: set SCIPY_ARRAY_API=1 before "
        "SciPy is imported, or pass `x.numpy()`"
    )
