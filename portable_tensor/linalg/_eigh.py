"""Eigenvalues and eigenvectors of Hermitian matrices, by way of their tridiagonal form."""

import itertools
from typing import Literal, NamedTuple

import numpy as np

from .._core import ceil_div, dtypes
from .._numpy.base import Operand, Tensor, check_output, delivered, differentiable, is_tracked
from ._householder import Reflectors
from ._job import Job
from ._operands import as_square_matrices

# Below these sizes of the trailing matrix, a step takes one group less time than a launch does.
_CPU_LONE_SIZE = 640
_GPU_LONE_SIZE = 96
_LEAST_LINES_PER_GROUP = 8  # each group has three lines of scratch

_STAGES = ("tear", "sort", "deflate", "solve", "reweigh", "combine")
_REAL_FIELDS, _INT_FIELDS = 6, 5  # of a Block in merge.cl.mako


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
        _bisect(job, values, _tridiagonalise(job, lines)[1], exponents)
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
    taus, bands = _tridiagonalise(job, lines)
    vectors = job.arrange(values, *_divide_and_conquer(job, bands), exponents, sign)
    Reflectors(job, lines, taus, shift=1).multiply(vectors)
    return vectors


def _tridiagonalise(job: Job, lines: Tensor) -> tuple[Tensor, Tensor]:
    """Turn `lines` into reflectors. Return their taus, and the bands (matrices, 2, n)."""
    matrices, n, pitch = lines.shape
    team = job.line_team(pitch)
    shared_steps = max(n - (_CPU_LONE_SIZE if job.is_cpu else _GPU_LONE_SIZE), 0)
    wanted = ceil_div(job.device.compute_units * (1 if job.is_cpu else 4), matrices)
    most_groups = min(wanted, ceil_div(n, max(team.crews, _LEAST_LINES_PER_GROUP)))
    most_groups = most_groups if shared_steps else 1
    taus, bands = job.empty(matrices, n), job.empty(matrices, 2, n, dtype=job.real_dtype)
    products, scratch = job.empty(matrices, 2, pitch), job.empty(matrices, most_groups, 3, pitch)
    tensors = (lines, taus, bands, products, scratch)
    shared, lone = (
        job.plan(
            "tridiagonal",
            team,
            matrices * groups,
            effort=effort,
            n=n,
            pitch=pitch,
            groups=groups,
            most_groups=most_groups,
        )
        for groups, effort in (
            (most_groups, 32 * n**2 // most_groups),
            (1, 8 * (n - shared_steps) ** 3),
        )
    )
    steps = list(np.arange(shared_steps + 1, dtype=np.int32))
    for bounds in itertools.pairwise(steps):
        shared(tensors, bounds)
    lone(tensors, (steps[-1], np.int32(n)))
    return taus, bands


def _bisect(job: Job, values: Tensor, bands: Tensor, exponents: Tensor) -> None:
    """Fill `values` with the eigenvalues, ascending and at the input's scale."""
    matrices, _, n = bands.shape
    team = job.unit_team(job.real_dtype, is_wide=True)._replace(units_per_item=1)
    runs = ceil_div(n, team.lanes)
    tensors, bits = (values, bands, exponents), 8 * job.real_dtype.itemsize
    job.run_units("bisect", team, matrices * runs, tensors, effort=16 * bits * n, n=n, runs=runs)


def _divide_and_conquer(job: Job, bands: Tensor) -> tuple[Tensor, Tensor]:
    """The eigenvalues in no order, and their vectors as real lines without padding."""
    matrices, _, n = bands.shape
    real, team = job.real_dtype, job.unit_team(job.real_dtype, is_wide=True)
    vectors, merged = job.zeros(matrices, n, n, dtype=real), job.zeros(matrices, n, n, dtype=real)
    values = job.empty(matrices, n, dtype=real)
    reals = job.empty(matrices, _REAL_FIELDS, n, dtype=real)
    ints = job.empty(matrices, _INT_FIELDS, n, dtype=dtypes.int32)

    def run(stage: str, width: int) -> None:
        across = ceil_div(min(width, n), team.lanes)
        units = {"deflate": ceil_div(n, width), "combine": ceil_div(n, min(4, width)) * across}
        per_matrix = units.get(stage, n)
        job.run_units(
            "merge",
            team,
            matrices * per_matrix,
            (merged, vectors, values, bands, reals, ints),
            {"stages": _STAGES},
            # Each unit passes over its block once, and a root takes about ten such passes.
            effort=min(width, n) * (160 if stage == "solve" else 16),
            stage=_STAGES.index(stage),
            n=n,
            width=width,
            tiles_across=across,
            per_matrix=per_matrix,
        )

    run("tear", 1)
    for level in range((n - 1).bit_length()):
        for stage in _STAGES[1:]:
            run(stage, 2 << level)
        vectors, merged = merged, vectors
    return values, vectors
