"""The singular value decomposition.

A tall A is Q R. Jacobi rotations J make the columns of R^H J orthogonal, and their lengths are
the singular values, so U = Q J. V is the Q of those columns, which is orthonormal even where
they vanish. A wide matrix is treated as its adjoint.

For larger matrices J starts as the eigenvectors of R R^H. Squaring loses the small singular
values, but the rotations recover them, and mostly take two sweeps instead of ten.
"""

from typing import Literal, NamedTuple, overload

import numpy as np

from .._core import ceil_div, dtypes
from .._numpy.arrays.views import real
from .._numpy.base import Operand, Tensor, delivered, differentiable, is_tracked, on_every_call
from .._numpy.base.checks import check_output, require_short_loops
from .._numpy.gemm.matmul import gemm
from .._numpy.map.arithmetic import conj, copysign, multiply
from .._numpy.sort.sort import argsort, sort
from .._numpy.take.gather import take_along_axis
from ._eigh import eigenvectors, eigh, eigvalsh
from ._householder import Level, expand, factor, factor_lines
from ._job import Job
from ._operands import adjoint, as_matrices

_LEAST_ORDER_FOR_HEAD_START = 96
_MOST_LOST_VALUES = 32
_MOST_SWEEPS, _USUAL_SWEEPS = 60, 10
_LARGEST_BLOCK = 32


class SVDResult(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


@overload
def svd(
    x: Operand,
    /,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    hermitian: bool = False,
) -> SVDResult: ...
@overload
def svd(
    x: Operand,
    /,
    full_matrices: bool = True,
    *,
    compute_uv: Literal[False],
    hermitian: bool = False,
) -> Tensor: ...
def svd(
    x: Operand, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Tensor:
    """Return U, the descending singular values S, and Vh, such that `x = (U * S) @ Vh`.

    For `x` of shape (..., m, n), U and Vh are square. With `full_matrices=False`, which tall
    matrices want, they have min(m, n) vectors each. `compute_uv=False` is `svdvals`. A matrix
    with a NaN or an infinity gives NaN. With `hermitian`, only the lower triangle is read.
    """
    if not compute_uv:
        return sort(abs(eigvalsh(x)), descending=True) if hermitian else svdvals(x)
    if hermitian:
        values, vectors = eigh(x)
        order = argsort(abs(values), descending=True)
        values, u = take_along_axis(values, order), take_along_axis(vectors, order[..., None, :])
        return SVDResult(u, abs(values), conj(u * copysign(1.0, values)[..., None, :]).mT)
    return decompose(as_matrices(x, "svd"), full_matrices)


@differentiable("svd", "x")
def decompose(x: Tensor, full_matrices: bool) -> SVDResult:
    job = Job(x, "svd")
    *batch, rows, columns = x.shape
    n, is_wide = min(rows, columns), rows < columns
    left, right = (rows, columns) if full_matrices else (n, n)
    require_short_loops("svd", job.device, max(left, right))
    values = job.empty(*batch, n, dtype=job.real_dtype)
    if not x.size:
        u, vh = job.identities(batch, rows, left), job.identities(batch, right, columns)
        return SVDResult(u, values, vh)

    levels, lines, rotations, exponents = _start(job, x, left == right)
    _orthogonalise(job, lines, rotations, exponents)
    lengths = job.lengths(lines)
    lines = job.arrange(values, lengths, lines, exponents, -1)
    rotations = job.arrange(values, lengths, rotations, exponents, -1)
    short = _orthonormalised(job, lines, rotations)
    del lines
    long = expand(job, levels, rotations[:, :, :n].mT, max(left, right)) if levels else rotations
    del rotations

    matrices = len(exponents)
    u = job.store(short if is_wide else long, job.empty(matrices, rows, left), exponents)
    vh = job.empty(matrices, right, columns)
    job.store(long if is_wide else short, vh.mT, exponents, conjugates=True)
    return SVDResult(u.reshape(*batch, rows, left), values, vh.reshape(*batch, right, columns))


def svdvals(x: Operand, /, *, out: Tensor | None = None) -> Tensor:
    """Return the singular values of `x` in descending order."""
    if is_tracked(x):  # The gradient needs the vectors.
        return delivered(svd(x, False).S, out)
    x = as_matrices(x, "svdvals", out)
    job = Job(x, "svdvals")
    shape = (*x.shape[:-2], min(x.shape[-2:]))
    check_output("svdvals", out, shape, job.real_dtype)
    values = job.empty(*shape, dtype=job.real_dtype)
    if x.size:
        lines, exponents = _reduce(job, x, splits=True)[1:]
        lines = job.load(lines, conjugates=True)
        _orthogonalise(job, lines, None, exponents)
        job.arrange_values(values, job.lengths(lines), exponents)
    return delivered(values, out)


def _reduce(job: Job, x: Tensor, splits: bool) -> tuple[list[Level], Tensor, Tensor]:
    """Q, the lines of the scaled R, and the exponents of the scaling."""
    is_wide = x.shape[-2] < x.shape[-1]
    matrix = job.stacked(x.mT if is_wide else x)
    exponents = job.measure(matrix)
    levels, triangle = factor(job, matrix, exponents, splits=splits, conjugates=is_wide)
    return levels, triangle, exponents


def _start(job: Job, x: Tensor, splits: bool) -> tuple[list[Level], Tensor, Tensor, Tensor]:
    """Q, the lines of R^H J and of J, and the exponents of the scaling."""
    n, is_square = min(x.shape[-2:]), x.shape[-2] == x.shape[-1]
    starts_ahead = n >= _LEAST_ORDER_FOR_HEAD_START
    if is_square and starts_ahead:  # Q can be the identity
        matrix = job.stacked(x)
        exponents = job.measure(matrix)
        if turned := _head_start(job, job.load(matrix.mT, exponents, conjugates=True)):
            return [], *turned, exponents
    levels, lines, exponents = _reduce(job, x, splits)
    lines = job.load(lines, conjugates=True)  # the lines of R, read as a matrix, are its transpose
    if not is_square and starts_ahead and (turned := _head_start(job, lines)):
        return levels, *turned, exponents
    return levels, lines, job.load(lines[:, :0].mT, shape=(n, job.pitch(n))), exponents


def _head_start(job: Job, lines: Tensor) -> tuple[Tensor, Tensor] | None:
    """`lines` turned by their Gram matrix's eigenvectors, and those. None if it would not help."""
    matrices, n, _ = lines.shape
    squares = job.empty(matrices, n, dtype=job.real_dtype)
    rotations = eigenvectors(job, squares, _gram(job, lines), job.unit_exponents(matrices), -1)
    # The vectors of lost values are arbitrary, and undo the grading of R that speeds up the sweeps.
    if (squares[:, -_MOST_LOST_VALUES - 1] < squares[:, 0] * np.finfo(job.dtype).eps).any():
        return None
    turned = job.empty(*lines.shape)
    for half in (slice(n // 2), slice(n // 2, n)):  # a CPU's product packs a copy of each operand
        gemm(rotations[:, half, :n], lines, out=turned[:, half])
    return turned, rotations


def _gram(job: Job, lines: Tensor) -> Tensor:
    """The lines of M^H M, from those of M."""
    gram = job.zeros(*lines.shape)
    gemm(lines, adjoint(lines), out=gram[:, :, : lines.shape[1]])
    return gram


def _orthonormalised(job: Job, lines: Tensor, rotations: Tensor) -> Tensor:
    """The Q of orthogonal `lines`. Where it reverses one, that line of `rotations` is reversed."""
    matrices, n, _ = lines.shape
    reflectors, triangle = factor_lines(job, lines, n)
    diagonal = real(triangle.reshape(matrices, n * n, 1)[:, :: n + 1])
    multiply(rotations, copysign(1.0, diagonal), out=rotations)
    del triangle, diagonal
    return expand(job, [Level(reflectors, n, 1)], None, n)


def _orthogonalise(job: Job, lines: Tensor, vectors: Tensor | None, exponents: Tensor) -> None:
    """Rotate the lines of square matrices until they are orthogonal, and `vectors` with them."""
    matrices, n, pitch = lines.shape
    team = job.line_team(pitch)
    if n <= 2 * _LARGEST_BLOCK:
        block = ceil_div(n, 2)
    else:
        block = _LARGEST_BLOCK // 2 if job.is_cpu else min(team.crews, _LARGEST_BLOCK)
    pairs = ceil_div(n, 2 * block)
    launch = job.plan(
        "jacobi",
        team,
        matrices * pairs,
        # A sweep rotates 2 * block² pairs of lines, and of vectors.
        effort=2 * block**2 * 32 * pitch * (_USUAL_SWEEPS if pairs == 1 else 1),
        n=n,
        pitch=pitch,
        block=block,
        blocks=2 * pairs,
        sweeps=_MOST_SWEEPS if pairs == 1 else 1,
        has_vectors=vectors is not None,
    )
    tensors = (lines, lines if vectors is None else vectors, exponents)
    if pairs == 1:
        launch((*tensors, exponents), (np.int32(0),))
        return

    def sweep(*tensors: Tensor) -> None:
        for _ in range(_MOST_SWEEPS):
            unsettled = job.zeros(1, dtype=dtypes.int32)
            for meeting in np.arange(2 * pairs - 1, dtype=np.int32):
                launch((*tensors, unsettled), (meeting,))
            if not unsettled.item():
                return
        raise np.linalg.LinAlgError(f"{job.operation} did not converge in {_MOST_SWEEPS} sweeps")

    on_every_call(sweep, *tensors)
