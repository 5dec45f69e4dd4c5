"""Turns users' host data into plain NumPy arrays, unless that would change what it means."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_SKIPPING_MISSING = {"sum", "prod", "cumsum", "cumprod", "mean", "var", "std"}
_SKIPPING_MISSING |= {"min", "max", "argmin", "argmax", "any", "all"}


def require_plain(value: Any) -> None:
    """Refuses the arrays whose elements alone are not their values: with masks, or with units."""
    kind = type(value)
    if kind is np.ndarray:
        return
    if not isinstance(value, np.ndarray):
        has_own_arithmetic = hasattr(kind, "units") and hasattr(kind, "__array_ufunc__")
    elif np.ma.isMaskedArray(value):
        has_own_arithmetic = False
        if has_masked_values(value):
            raise TypeError(
                "a tensor has no mask, so the masked values would count: choose what stands for "
                "them with `array.filled(value)`, or leave them out with `array.compressed()`"
            )
    else:
        has_own_arithmetic = kind.__array_ufunc__ is not np.ndarray.__array_ufunc__
    if has_own_arithmetic:
        raise TypeError(
            f"a {kind.__name__} has arithmetic of its own, which a tensor would drop: "
            "pass `np.asarray(array)` if its bare numbers are meant"
        )


def has_masked_values(array: Any) -> bool:
    mask = np.ma.getmask(array)
    return bool((np.ma.flatten_mask(mask) if mask.dtype.names else mask).any())


def host_array(value: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """`np.asarray`, for an operand."""
    require_plain(value)
    array = np.asanyarray(value, dtype)
    require_plain(array)  # a netCDF variable, for one, converts to a masked array
    if array.ndim > 1 and isinstance(value, list | tuple):
        _require_plain_parts(value, array.ndim - 1)
    return np.asarray(array)


def _require_plain_parts(parts: Sequence[Any], depth: int) -> None:
    for part in parts:
        if not isinstance(part, list | tuple):
            require_plain(part)
        elif depth > 1:
            _require_plain_parts(part, depth - 1)


def require_none_missing(value: Any, function: str) -> None:
    """NumPy hands some functions to a container's own method, which passes over missing values.

    The containers of pandas, xarray and Polars do that. Each also has a method to fill them in.
    """
    can_miss = hasattr(type(value), "fillna") or hasattr(type(value), "fill_null")
    if can_miss and function in _SKIPPING_MISSING:
        array = np.asarray(value)
        if array.dtype.kind in "fc" and np.isnan(array).any():
            raise TypeError(
                f"{function} of a {type(value).__name__} skips its missing values, but in a tensor "
                "they are NaN: leave them out with `.dropna()` or a function such as `pt.nanmean`, "
                "or pass `pt.asarray(values)` if NaN is meant"
            )


def _labels(value: Any) -> list[tuple[Any, Any]]:
    """The name and the index of each axis, for the containers of xarray and pandas."""
    if hasattr(type(value), "dims"):
        return [(name, getattr(value, "indexes", {}).get(name)) for name in value.dims]
    return [(None, index) for index in value.axes] if hasattr(type(value), "align") else []


def require_aligned(first: Any, second: Any) -> None:
    """NumPy's ufuncs let labelled containers pair their elements by label, and not by place."""
    for (name, index), (other_name, other) in zip(_labels(first)[::-1], _labels(second)[::-1]):
        if name != other_name or not (index is None or other is None or index.equals(other)):
            raise TypeError(
                f"a {type(first).__name__} and a {type(second).__name__} with different labels are "
                "paired by label, which a tensor cannot do: align them first, or pass "
                "`pt.asarray(values)` to pair them by position"
            )


def bytes_of(contiguous: NDArray[Any]) -> NDArray[np.uint8]:
    return contiguous.ravel("A").view(np.uint8)


def opaque(array: NDArray[Any]) -> NDArray[Any]:
    """NumPy copies records field by field, which would drop their padding bytes."""
    return array.view(f"V{array.itemsize}") if array.dtype.names else array
