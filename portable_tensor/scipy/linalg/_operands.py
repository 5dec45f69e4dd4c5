"""Operands as SciPy's linear algebra takes them, and its checks on their values."""

import functools
import operator
import warnings
from typing import Any

from ..._core.layout import Shape, broadcast_shapes
from ..._numpy import namespace as pt
from ..._numpy.base.host_steps import on_every_call
from ..._numpy.base.tensor import Tensor
from ..._numpy.gemm.operands import inexact_operands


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
        require(functools.reduce(operator.and_, flags), ValueError, message)
    return [x.astype(dtype, copy=False) for x in operands]


def require(holds: Tensor, error: type[Exception], message: str) -> None:
    """Wait for the flag `holds`, and raise if it is false."""

    def check(flag: Tensor) -> None:
        if not flag:
            raise error(message)

    on_every_call(check, holds)


def warn_if(is_needed: Tensor, message: str) -> None:
    """Wait for the flag, and warn the caller of the public function if it is true."""

    def check(flag: Tensor) -> None:
        if flag:
            warnings.warn(message, LinAlgWarning, stacklevel=6)

    on_every_call(check, is_needed)


def require_matrices(name: str, a: Tensor) -> None:
    if a.ndim < 2:
        raise ValueError(f"{name} expected at least two-dimensional input, not shape {a.shape}")


def require_square(name: str, a: Tensor) -> None:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"{name} expected square matrices, not shape {a.shape}")


def as_columns(name: str, a: Tensor, b: Tensor, rows: int) -> tuple[Tensor, Shape]:
    """The right-hand sides `b` as matrices of `rows` rows, and their batch with that of `a`."""
    columns = b[:, None] if b.ndim == 1 else b
    if columns.ndim < 2 or columns.shape[-2] != rows:
        raise ValueError(f"{name}: shapes of a {a.shape} and b {b.shape} are incompatible")
    return columns, broadcast_shapes(a.shape[:-2], columns.shape[:-2])


def adjoint(a: Tensor) -> Tensor:
    return (pt.conj(a) if a.dtype.kind == "c" else a).mT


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
