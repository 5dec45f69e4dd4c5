"""The standard's forms of functions that NumPy's main namespace has with other defaults."""

from numpy.typing import DTypeLike

from .._numpy.base.apply import Operand
from .._numpy.base.copies import as_operands
from .._numpy.base.tensor import Tensor
from .._numpy.gemm import matrices


def diagonal(x: Operand, /, *, offset: int = 0) -> Tensor:
    """Return a view of each matrix's diagonal."""
    return matrices.diagonal(x, offset, -2, -1)


def trace(
    x: Operand, /, *, offset: int = 0, dtype: DTypeLike | None = None, out: Tensor | None = None
) -> Tensor:
    """Return the sum of each matrix's diagonal."""
    return matrices.trace(x, offset, -2, -1, dtype, out)


def outer(x1: Operand, x2: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return the matrix of `x1[i] * x2[j]`, for two vectors."""
    a, b = as_operands((x1, x2), out)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"linalg.outer needs two vectors, not shapes {a.shape} and {b.shape}")
    return matrices.outer(a, b, out)
