"""Tensors from text and raw bytes, and as text. NumPy parses and formats on the host."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core import dtypes
from .._core.files import replacing
from .._core.host_arrays import host_array
from .._core.promotion import implied_dtype
from .._numpy.base.tensor import Tensor
from .._numpy.base.transfers import upload
from .._runtime import selection
from .._runtime.selection import DeviceSpec
from .files import fits_a_tensor

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "format_float_positional",
    "format_float_scientific",
    "frombuffer",
    "fromfile",
    "fromiter",
    "fromstring",
    "genfromtxt",
    "loadtxt",
    "savetxt",
]


def _named_after(theirs: Callable[..., Any], ours: Callable[..., Any], summary: str) -> Any:
    ours.__name__ = ours.__qualname__ = theirs.__name__
    ours.__doc__ = (
        f"Return {summary.format(f'`numpy.{theirs.__name__}`')}, from the same arguments."
    )
    return ours


def _uploading(read: Callable[..., Any]) -> Callable[..., Any]:
    def function(*arguments: Any, device: DeviceSpec = None, **keywords: Any) -> Any:
        target = selection.device(device)
        asked = arguments[1] if len(arguments) > 1 else keywords.get("dtype")

        def uploaded(values: Any) -> Any:
            if not fits_a_tensor(values):
                return values
            if asked is None or asked is float:  # nobody chose float64, so it may narrow
                values = np.asarray(values, implied_dtype(dtypes.normalise(values.dtype)))
            return upload(host_array(values), target)

        found = read(*arguments, **keywords)
        return list(map(uploaded, found)) if isinstance(found, list) else uploaded(found)

    return _named_after(read, function, "a copy on `device` of the numbers that {} reads")


def _on_host(x: Any) -> Any:
    return x.numpy() if isinstance(x, Tensor) else x


def _downloading(write: Callable[..., str]) -> Callable[..., str]:
    def function(x: Any, /, *arguments: Any, **keywords: Any) -> str:
        return write(_on_host(x), *arguments, **keywords)

    return _named_after(write, function, "the text that {} gives for the downloaded `x`")


frombuffer = _uploading(np.frombuffer)
fromfile = _uploading(np.fromfile)
fromiter = _uploading(np.fromiter)
fromstring = _uploading(np.fromstring)
genfromtxt = _uploading(np.genfromtxt)
loadtxt = _uploading(np.loadtxt)

array2string = _downloading(np.array2string)
array_repr = _downloading(np.array_repr)
array_str = _downloading(np.array_str)
format_float_positional = _downloading(np.format_float_positional)
format_float_scientific = _downloading(np.format_float_scientific)


def savetxt(fname: Any, X: Any, *arguments: Any, **keywords: Any) -> None:
    """Write a vector or a matrix as `numpy.savetxt` does. A failure leaves the old file whole."""
    values = host_array(_on_host(X))
    if not isinstance(fname, str | os.PathLike):
        np.savetxt(fname, values, *arguments, **keywords)
        return
    with replacing(fname) as draft:
        np.savetxt(draft, values, *arguments, **keywords)
