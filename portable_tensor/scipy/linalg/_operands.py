"""Operands as SciPy's linear algebra takes them, and its checks on their values."""

import functools
import operator
from typing import Any

from ..._core import Shape
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor, require
from ..._numpy.gemm.operands import inexact_operands
from ...linalg._operands import adjoint

_TRANSPOSITIONS = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}


class LinAlgWarning(RuntimeWarning):
    """A matrix is singular, or so nearly that the result may have no correct digit."""


def inexact(name: str, *values: Any, check_finite: bool = False) -> list[Tensor]:
    """`values` on one device, in the dtype to compute in. With `check_finite` the call waits."""
    if any(hasattr(x, "toarray") or getattr(x, "dtype", None) == "O" for x in values):
        raise ValueError(f"{name} takes dense arrays of numbers: use `.toarray()` for a sparse one")
    operands, dtype = inexact_operands(name, values)
    flags = [pt.all(pt.isfinite(x)) for x in operands if check_finite and x.dtype.kind in "fc"]
    if flags:
        message = f"{name}: array must not contain infs or NaNs"
        require(functools.reduce(operator.and_, flags), message)
    return [x.astype(dtype, copy=False) for x in operands]


def matrices(name: str, *values: Any, check_finite: bool, square: bool = False) -> list[Tensor]:
    """As `inexact`, where the first of `values` must hold matrices."""
    operands = inexact(name, *values, check_finite=check_finite)
    require_matrices(name, operands[0], square)
    return operands


def require_matrices(name: str, a: Tensor, square: bool) -> None:
    if a.ndim < 2 or (square and a.shape[-1] != a.shape[-2]):
        wanted = "square matrices" if square else "at least two-dimensional input"
        raise ValueError(f"{name} expected {wanted}, not shape {a.shape}")


def as_columns(name: str, a: Tensor, b: Tensor, rows: int) -> tuple[Tensor, Shape]:
    """The right-hand sides `b` as matrices of `rows` rows, and their batch with that of `a`."""
    columns = b[:, None] if b.ndim == 1 else b
    if columns.ndim < 2 or columns.shape[-2] != rows:
        raise ValueError(f"{name}: shapes of a {a.shape} and b {b.shape} are incompatible")
    return columns, pt.broadcast_shapes(a.shape[:-2], columns.shape[:-2])


def identity_like(a: Tensor) -> Tensor:
    """One identity matrix, which broadcasts against `a`."""
    return pt.eye(a.shape[-1], dtype=a.dtype, device=a.device)


def mirrored(a: Tensor, lower: bool, conjugates: bool = True) -> Tensor:
    """The Hermitian or the symmetric matrix that has one triangle of `a`."""
    steps = pt.arange(a.shape[-1], device=a.device)
    is_given = steps[:, None] > steps if lower else steps[:, None] < steps
    whole = pt.where(is_given, a, adjoint(a) if conjugates else a.mT)
    is_real = conjugates and a.dtype.kind == "c"
    return pt.where(steps[:, None] == steps, a.real, whole) if is_real else whole


def transposition(name: str, trans: int | str) -> str:
    if trans not in _TRANSPOSITIONS:
        raise ValueError(f"{name}: trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    return _TRANSPOSITIONS[trans]
