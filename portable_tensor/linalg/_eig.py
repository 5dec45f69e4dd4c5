"""Eigenvalues of general matrices: the only functions that compute on the host."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core import current_options
from .._numpy.arrays.creation import asarray
from .._numpy.base import Operand, Tensor, check_output, delivered
from ._operands import as_square_matrices, working_dtype


class EigResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


def eig(x: Operand, /) -> EigResult:
    """Return the eigenvalues of square `x` in no order, and unit right eigenvectors as columns.

    Both are always complex. This computes on the host: `x` is downloaded for NumPy's LAPACK, and
    the results are uploaded. For Hermitian matrices `eigh` stays on the device.
    """
    x = as_square_matrices(x, "eig")
    dtype = np.result_type(working_dtype(x, "eig"), np.complex64)
    results = np.linalg.eig(_downloaded(x, "eig"))
    return EigResult(*(asarray(each, dtype, device=x.device) for each in results))


def eigvals(x: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return the complex eigenvalues of square `x`. Like `eig`, this computes on the host."""
    x = as_square_matrices(x, "eigvals", out)
    dtype = np.result_type(working_dtype(x, "eigvals"), np.complex64)
    check_output("eigvals", out, x.shape[:-1], dtype)
    values = np.linalg.eigvals(_downloaded(x, "eigvals"))
    return delivered(asarray(values, dtype, device=x.device), out)


def _downloaded(x: Tensor, operation: str) -> NDArray[Any]:
    if not current_options().implicit_download:
        raise TypeError(
            f"{operation} computes on the host, which implicit_download=False forbids: for "
            "Hermitian matrices, eigh and eigvalsh stay on the device"
        )
    return x.numpy().astype(working_dtype(x, operation), copy=False)
