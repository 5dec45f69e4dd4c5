"""Turns users' host data into plain NumPy arrays, unless that would change what it means."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


def require_plain(value: Any) -> None:
    """Refuses the subclasses of `ndarray` whose elements alone are not their values."""
    if type(value) is np.ndarray or not isinstance(value, np.ndarray):
        return
    if np.ma.isMaskedArray(value):
        if np.ma.flatten_mask(value.mask).any() if value.dtype.names else np.ma.is_masked(value):
            raise TypeError(
                "a tensor has no mask, so the masked values would count: choose what stands for "
                "them with `array.filled(value)`, or leave them out with `array.compressed()`"
            )
    elif type(value).__array_ufunc__ is not np.ndarray.__array_ufunc__:
        raise TypeError(
            f"a {type(value).__name__} has arithmetic of its own, which a tensor would drop: "
            "pass `np.asarray(array)` if its bare numbers are meant"
        )


def host_array(value: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`np.asarray`, for an operand."""
    require_plain(value)
    array = np.asarray(value, dtype)
    if array.ndim > 1 and isinstance(value, list | tuple):
        for row in value:
            require_plain(row)
    return array


def bytes_of(contiguous: NDArray[Any]) -> NDArray[np.uint8]:
    return contiguous.ravel("A").view(np.uint8)


def opaque(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy copies records field by field, which would drop their padding bytes."""
    return array.view(f"V{array.itemsize}") if array.dtype.names else array
