"""The element types."""

import warnings
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .host_arrays import host_array

DType: TypeAlias = np.dtype[Any]
Casting: TypeAlias = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

bool_: DType = np.dtype(np.bool_)
int8: DType = np.dtype(np.int8)
int16: DType = np.dtype(np.int16)
int32: DType = np.dtype(np.int32)
int64: DType = np.dtype(np.int64)
uint8: DType = np.dtype(np.uint8)
uint16: DType = np.dtype(np.uint16)
uint32: DType = np.dtype(np.uint32)
uint64: DType = np.dtype(np.uint64)
float16: DType = np.dtype(np.float16)
float32: DType = np.dtype(np.float32)
float64: DType = np.dtype(np.float64)
complex64: DType = np.dtype(np.complex64)
complex128: DType = np.dtype(np.complex128)

INTEGERS = (int8, int16, int32, int64, uint8, uint16, uint32, uint64)
FLOATS = (float16, float32, float64)
COMPLEXES = (complex64, complex128)
NUMERIC = (bool_, *INTEGERS, *FLOATS, *COMPLEXES)

_BY_KIND_AND_SIZE = {(dtype.kind, dtype.itemsize): dtype for dtype in NUMERIC}
_SINGLE_OF_DOUBLE = {float64: float32, complex128: complex64}


def normalise(dtype: DTypeLike) -> DType:
    """Return the one native-order dtype that stands for `dtype`, or raise TypeError."""
    given = np.dtype(dtype)
    if (numeric := _BY_KIND_AND_SIZE.get((given.kind, given.itemsize))) is not None:
        return numeric
    if given.names and given.itemsize and not given.hasobject:
        return given if given.isnative else given.newbyteorder("=")
    raise TypeError(
        f"tensors cannot hold dtype {given}: use bool, an integer type, float16, float32, "
        "float64, complex64, complex128, or a structured dtype without objects"
    )


def optional(dtype: DTypeLike | None) -> DType | None:
    """`normalise`, for an argument that may be left out."""
    return None if dtype is None else normalise(dtype)


def is_double(dtype: DType) -> bool:
    return dtype in _SINGLE_OF_DOUBLE


def narrowed(dtype: DType) -> DType:
    """The single-precision twin of a double-precision dtype; any other dtype as it is."""
    return _SINGLE_OF_DOUBLE.get(dtype, dtype)


def real_of(dtype: DType) -> DType:
    return _BY_KIND_AND_SIZE["f", dtype.itemsize // 2] if dtype.kind == "c" else dtype


def unsigned_of_size(itemsize: int) -> DType:
    return _BY_KIND_AND_SIZE["u", itemsize]


def position_dtype(count: int) -> DType:
    """The narrowest type that can number `count` elements."""
    return int32 if count < 2**31 else int64


def as_scalar(value: Any, dtype: DType, name: str) -> Any:
    """`value` as a kernel's argument. `dtype.type` alone would turn a sequence into an array."""
    if np.ndim(value):
        raise ValueError(f"{name} must be one number, not of shape {np.shape(value)}")
    return dtype.type(host_array(value)[()] if isinstance(value, np.ndarray) else value)


def require_numeric(dtype: DType, operation: str) -> None:
    if dtype.names:
        raise TypeError(f"{operation} needs numbers, not the structured dtype {dtype}")


def require_castable(
    result: DType, out: DType, operation: str, casting: Casting = "same_kind"
) -> None:
    if not np.can_cast(result, out, casting):
        raise TypeError(
            f"{operation} cannot cast from {result} to {out} with casting rule {casting!r}"
        )


def warn_of_lost_imaginary(source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "bc":
        message = "casting complex values to real discards the imaginary part"
        warnings.warn(message, np.exceptions.ComplexWarning, stacklevel=4)
