"""Turns the arguments of a routine into tensors on one device."""

from typing import Any

from ..._core import dtypes
from ..arrays.joins import stack
from ..base import Tensor, as_operands


def _stacked(value: Any) -> Any:
    """NumPy would download each tensor of a list."""
    return stack(value) if isinstance(value, list | tuple) and Tensor in map(type, value) else value


def as_tensors(*values: Any) -> list[Tensor]:
    return as_operands(list(map(_stacked, values)))


def as_numbers(operation: str, *values: Any) -> list[Tensor]:
    """As `as_tensors`, without structured dtypes."""
    tensors = as_tensors(*values)
    for x in tensors:
        dtypes.require_numeric(x.dtype, operation)
    return tensors


def along(axis: int, key: Any) -> tuple[Any, ...]:
    """The subscript that applies `key` to `axis`, which is not negative."""
    return (*[slice(None)] * axis, key)
