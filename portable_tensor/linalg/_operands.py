"""Checks that operands are matrices, and chooses the dtype to compute in."""

from typing import Any

from numpy.linalg import LinAlgError

from .._core import DType, dtypes, promotion
from .._numpy import namespace as pt
from .._numpy.base import Tensor, as_operand
from .._plans.reduce.recipes import accumulator_for


def working_dtype(x: Tensor, operation: str) -> DType:
    """The dtype to compute in: float32 for float16, and the default float for integers."""
    dtypes.require_numeric(x.dtype, operation)
    return accumulator_for(promotion.inexact_dtype(x.dtype))


def as_matrices(x: Any, operation: str, out: Tensor | None = None) -> Tensor:
    """`x` as a tensor of at least two axes, on the device of `out`."""
    x = as_operand(x, out)
    if x.ndim < 2:
        raise LinAlgError(f"{operation} needs a matrix or a stack of them, not shape {x.shape}")
    return x


def as_square_matrices(x: Any, operation: str, out: Tensor | None = None) -> Tensor:
    x = as_matrices(x, operation, out)
    if x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"{operation} needs square matrices, not shape {x.shape}")
    return x


def adjoint(x: Tensor) -> Tensor:
    return (pt.conj(x) if x.dtype.kind == "c" else x).mT
