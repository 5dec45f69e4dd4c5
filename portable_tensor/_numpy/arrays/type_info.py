"""Questions about dtypes, and the Array API standard's inspection namespace."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..._core import DType, dtypes, implied_dtype
from ..._core.layout import MAX_RANK
from ..._runtime import selection
from ..._runtime.device import Device
from ..._runtime.selection import DeviceSpec
from ..base import Tensor

__all__ = ["can_cast", "finfo", "iinfo", "isdtype", "result_type"]

_LETTERS_OF_KIND = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


class FloatLimits(NamedTuple):
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType
    # NumPy's further attributes
    tiny: float
    smallest_subnormal: float
    epsneg: float
    resolution: float
    precision: int
    nmant: int
    nexp: int
    minexp: int
    maxexp: int


class IntegerLimits(NamedTuple):
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(value: Any) -> DType:
    return value.dtype if isinstance(value, Tensor | np.ndarray) else np.dtype(value)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """Return the dtype that an operation on these tensors, dtypes and scalars gives."""
    plain = [x.dtype if isinstance(x, Tensor) else x for x in arrays_and_dtypes]
    promoted = np.result_type(*plain)
    if not any(isinstance(x, Tensor) for x in arrays_and_dtypes):
        return promoted
    return implied_dtype(
        promoted, *(np.dtype(x) if isinstance(x, type | str) else x for x in plain)
    )


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    """Return whether NumPy's rule `casting` lets a dtype, or a tensor's, become `to`."""
    return np.can_cast(from_.dtype if isinstance(from_, Tensor) else from_, to, casting)


@functools.cache
def _float_limits(dtype: DType) -> FloatLimits:
    limits = np.finfo(dtype)
    values = (getattr(limits, name) for name in FloatLimits._fields)
    return FloatLimits._make(v.item() if isinstance(v, np.generic) else v for v in values)


def finfo(type: Any, /) -> FloatLimits:
    """Return the limits of a float or complex dtype, or of a tensor's, as Python numbers."""
    return _float_limits(_dtype_of(type))


def iinfo(type: Any, /) -> IntegerLimits:
    """Return the limits of an integer dtype, or of a tensor's, as Python numbers."""
    limits = np.iinfo(_dtype_of(type))
    return IntegerLimits(limits.bits, limits.max, limits.min, limits.dtype)


def isdtype(dtype: Any, kind: Any) -> bool:
    """Return whether `dtype` is of `kind`: a dtype, a name such as "integral", or a tuple."""
    if isinstance(kind, tuple):
        return any([isdtype(dtype, each) for each in kind])  # noqa: C419 - check every name
    if not isinstance(kind, str):
        return np.dtype(dtype) == np.dtype(kind)
    if kind not in _LETTERS_OF_KIND:
        raise ValueError(f"the kind must be one of {list(_LETTERS_OF_KIND)}, not {kind!r}")
    return np.dtype(dtype).kind in _LETTERS_OF_KIND[kind]


class __array_namespace_info__:
    """What this library and its devices offer, in the Array API standard's terms."""

    def capabilities(self) -> dict[str, Any]:
        """Return which of the standard's optional parts there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """Return the current device."""
        return selection.device()

    def devices(self) -> tuple[Device, ...]:
        """Return every usable device, best first."""
        return selection.devices()

    def default_dtypes(self, *, device: DeviceSpec = None) -> dict[str, DType]:
        """Return the dtypes that Python's numbers and indices get on `device`."""
        selection.device(device)  # all are alike, but a wrong name is an error
        return {
            "real floating": implied_dtype(dtypes.float64),
            "complex floating": implied_dtype(dtypes.complex128),
            "integral": dtypes.int64,
            "indexing": dtypes.int64,
        }

    def dtypes(
        self, *, device: DeviceSpec = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """Return the standard's dtypes of `kind` on any device. float16 is not one of them."""
        selection.device(device)
        return {
            dtype.name: dtype
            for dtype in dtypes.NUMERIC
            if dtype != dtypes.float16 and (kind is None or isdtype(dtype, kind))
        }
