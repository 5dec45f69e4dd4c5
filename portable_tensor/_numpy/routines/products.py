"""Further forms of the matrix product."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..base.apply import Operand
from ..base.checks import check_output
from ..base.copies import as_operands, delivered
from ..base.tensor import Tensor
from ..gemm.matmul import matmul
from ..map.arithmetic import conj

__all__ = ["einsum_path", "matvec", "vecmat"]


def _checked(name: str, matrix: Operand, vector: Operand, out: Tensor | None) -> list[Tensor]:
    a, v = as_operands((matrix, vector), out)
    if a.ndim < 2 or not v.ndim:
        raise ValueError(f"{name} needs matrices and vectors, not shapes {a.shape} and {v.shape}")
    return [a, v]


def _delivered(name: str, result: Tensor, out: Tensor | None) -> Tensor:
    check_output(name, out, result.shape, result.dtype)
    return delivered(result, out)


def matvec(
    x1: Operand, x2: Operand, /, out: Tensor | None = None, *, dtype: DTypeLike | None = None
) -> Tensor:
    """Return each matrix of `x1` times its vector of `x2`. The leading axes broadcast."""
    a, v = _checked("matvec", x1, x2, out)
    return _delivered("matvec", matmul(a, v[..., None], dtype=dtype)[..., 0], out)


def vecmat(
    x1: Operand, x2: Operand, /, out: Tensor | None = None, *, dtype: DTypeLike | None = None
) -> Tensor:
    """Return each conjugated vector of `x1` times its matrix of `x2`."""
    a, v = _checked("vecmat", x2, x1, out)
    row = (conj(v) if v.dtype.kind == "c" else v)[..., None, :]
    return _delivered("vecmat", matmul(row, a, dtype=dtype)[..., 0, :], out)


def einsum_path(*operands: Any, optimize: Any = "greedy") -> tuple[list[Any], str]:
    """Return NumPy's cheapest order of contractions for these shapes, and a report on it."""
    shaped = [np.broadcast_to(0, x.shape) if isinstance(x, Tensor) else x for x in operands]
    return np.einsum_path(*shaped, optimize=optimize)
