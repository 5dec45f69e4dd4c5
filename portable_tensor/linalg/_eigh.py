"""Eigenvalues and eigenvectors of Hermitian matrices."""

from typing import Literal, NamedTuple

from .._numpy.base import Operand, Tensor, check_output, delivered, differentiable, is_tracked
from ._operands import as_square_matrices
from ._spectral.householder import Reflectors
from ._spectral.job import Job
from ._spectral.tridiagonal import bisect, divide_and_conquer, tridiagonalise


class EighResult(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


@differentiable("eigh", "x")
def eigh(x: Operand, /, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """Return the ascending eigenvalues of Hermitian `x`, and orthonormal eigenvectors as columns.

    Only the lower triangle is read, or the upper with `UPLO="U"`. A matrix with a NaN or an
    infinity there gives NaN.
    """
    x = _as_square(x, UPLO, "eigh")
    job = Job(x, "eigh")
    values = job.empty(*x.shape[:-1], dtype=job.real_dtype)
    if not x.size:
        return EighResult(values, job.empty(*x.shape))
    lines, exponents = _load(job, x, UPLO)
    lines = eigenvectors(job, values, lines, exponents, 1)
    vectors = job.store(lines, job.empty(*lines.shape[:2], x.shape[-1]), exponents)
    return EighResult(values, vectors.reshape(x.shape))


def eigvalsh(x: Operand, /, UPLO: Literal["L", "U"] = "L", *, out: Tensor | None = None) -> Tensor:
    """Return the ascending eigenvalues of Hermitian `x`. It is read as by `eigh`."""
    if is_tracked(x):  # The gradient needs the vectors.
        return delivered(eigh(x, UPLO).eigenvalues, out)
    x = _as_square(x, UPLO, "eigvalsh", out)
    job = Job(x, "eigvalsh")
    check_output("eigvalsh", out, x.shape[:-1], job.real_dtype)
    values = job.empty(*x.shape[:-1], dtype=job.real_dtype)
    if x.size:
        lines, exponents = _load(job, x, UPLO)
        bisect(job, values, tridiagonalise(job, lines)[1], exponents)
    return delivered(values, out)


def _as_square(x: Operand, triangle: str, operation: str, out: Tensor | None = None) -> Tensor:
    if triangle not in ("L", "U", "l", "u"):
        raise ValueError(f'UPLO must be "L" or "U", not {triangle!r}')
    return as_square_matrices(x, operation, out)


def _load(job: Job, x: Tensor, triangle: str) -> tuple[Tensor, Tensor]:
    """The scaled lines, and the exponents of the scaling."""
    is_upper = triangle in "Uu"
    matrix = job.stacked(x.mT if is_upper else x)
    exponents = job.measure(matrix, is_hermitian=True)
    return job.load(matrix, exponents, conjugates=is_upper, is_hermitian=True), exponents


def eigenvectors(job: Job, values: Tensor, lines: Tensor, exponents: Tensor, sign: int) -> Tensor:
    """Of Hermitian `lines`, which are used up. `values` ascend, or descend if `sign` is -1."""
    taus, bands = tridiagonalise(job, lines)
    vectors = job.arrange(values, *divide_and_conquer(job, bands), exponents, sign)
    Reflectors(job, lines, taus, shift=1).multiply(vectors)
    return vectors
