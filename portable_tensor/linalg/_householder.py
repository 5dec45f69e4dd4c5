"""Householder QR on lines: by panels, and for tall matrices by a tree over chunks of rows."""

from typing import NamedTuple

import numpy as np

from .._core import ceil_div
from .._numpy.base import Tensor, assign
from .._numpy.gemm.matmul import gemm
from ._job import Job
from ._operands import adjoint

_CPU_PANEL, _GPU_PANEL = 32, 16  # one group factors a panel, while the rest of a GPU idles
_BLOCK = 64  # reflectors that are applied together
# The matrix product repays its launches on at least this many lines, with this many elements.
_LEAST_PRODUCT_LINES = 128
_CPU_LEAST_PRODUCT_SIZE = 2**18
_GPU_LEAST_PRODUCT_SIZE = 2**20
_LEAST_CHUNK_ROWS = 256
_LEAST_CHUNK_ASPECT = 4


class Reflectors(NamedTuple):
    """Q as a product of reflectors. The pivot of the one in line k is k + `shift`."""

    job: Job
    vectors: Tensor
    taus: Tensor
    shift: int = 0

    def multiply(self, target: Tensor, is_identity: bool = False) -> None:
        """target = Q target."""
        steps = self.taus.shape[1] - self.shift
        for first in reversed(range(0, steps, _BLOCK)):
            # Unit vectors before a reflector's pivot are not changed by it.
            self.apply(target, first, min(first + _BLOCK, steps), first * is_identity, False)

    def apply(
        self, target: Tensor, first: int, last: int, first_line: int, is_adjoint: bool
    ) -> None:
        """Apply the reflectors `first` to `last` to the lines of `target` from `first_line`."""
        job = self.job
        matrices, count, pitch = target.shape
        lines = count - first_line
        least = _CPU_LEAST_PRODUCT_SIZE if job.is_cpu else _GPU_LEAST_PRODUCT_SIZE
        if lines >= _LEAST_PRODUCT_LINES and lines * (pitch - first) >= least:
            self._apply_by_products(target[:, first_line:, first:], first, last, is_adjoint)
        elif lines:
            team = job.line_team(pitch)
            groups = ceil_div(lines, team.crews)
            job.plan(
                "reflect",
                team,
                matrices * groups,
                effort=8 * _BLOCK * team.crews * pitch,
                first_line=first_line,
                target_count=count,
                vector_count=self.vectors.shape[1],
                tau_count=self.taus.shape[1],
                pitch=pitch,
                shift=self.shift,
                is_adjoint=is_adjoint,
                groups=groups,
            )((target, self.vectors, self.taus), (np.int32(first), np.int32(last)))

    def _apply_by_products(self, target: Tensor, first: int, last: int, is_adjoint: bool) -> None:
        job, (matrices, count, _), width = self.job, target.shape, last - first
        vectors = self.vectors[:, first:last, first:].copy()
        columns = adjoint(vectors)
        products = gemm(target, columns, out=job.empty(matrices, count, width))
        gram = gemm(vectors, columns, out=job.empty(matrices, width, width))
        job.run_units(
            "coefficients",
            job.unit_team(),
            matrices * count,
            (products, gram, self.taus[:, first:]),
            {"most_width": _BLOCK},
            effort=4 * width**2,
            width=width,
            count=count,
            tau_count=self.taus.shape[1],
            is_adjoint=is_adjoint,
        )
        gemm(products, vectors, alpha=-1, beta=1, out=target)


def factor_lines(job: Job, lines: Tensor, rows: int, chunks: int = 1) -> tuple[Reflectors, Tensor]:
    """Turn `lines` into reflectors. Also return R as lines, the chunks' triangles end to end."""
    all_chunks, count, pitch = lines.shape
    steps = min(rows, count)
    reflectors = Reflectors(job, lines, job.empty(all_chunks, steps))
    triangle = job.empty(all_chunks // chunks, count, chunks * steps)
    width = _CPU_PANEL if job.is_cpu else _GPU_PANEL
    panel = job.plan(
        "panel",
        job.line_team(pitch),
        all_chunks,
        effort=8 * min(width, steps) ** 2 * pitch,
        count=count,
        pitch=pitch,
        steps=steps,
        chunks=chunks,
    )
    for first in range(0, steps, width):
        last = min(first + width, steps)
        panel((lines, reflectors.taus, triangle), (np.int32(first), np.int32(last)))
        reflectors.apply(lines, first, last, last, True)
    if count > steps:
        assign(triangle[:, steps:], lines[:, steps:, :steps])
    return reflectors, triangle


class Level(NamedTuple):
    """The QR of each chunk of a matrix's `rows`."""

    reflectors: Reflectors
    rows: int
    chunks: int


def factor(
    job: Job, matrix: Tensor, exponents: Tensor, *, splits: bool, conjugates: bool = False
) -> tuple[list[Level], Tensor]:
    """Q as levels, and the scaled R as lines. Without `splits` there is one level of one chunk."""
    levels: list[Level] = []
    while True:
        _, rows, columns = matrix.shape
        least_rows = max(_LEAST_CHUNK_ROWS, _LEAST_CHUNK_ASPECT * columns)
        chunks = ceil_div(rows, 2 * least_rows) if splits else 1
        if levels:
            lines = job.load(matrix, chunks=chunks)
        else:
            lines = job.load(matrix, exponents, chunks=chunks, conjugates=conjugates)
        reflectors, triangle = factor_lines(job, lines, rows // chunks, chunks)
        levels.append(Level(reflectors, rows, chunks))
        if chunks == 1:
            return levels, triangle
        matrix = triangle.mT


def expand(job: Job, levels: list[Level], seed: Tensor | None, columns: int) -> Tensor:
    """Lines of Q times `seed`, which is extended to `columns` as the identity. Empties `levels`."""
    while True:
        reflectors, rows, chunks = levels.pop()
        all_chunks, _, pitch = reflectors.vectors.shape
        nothing = reflectors.vectors[:, :0].mT
        lines = job.load(nothing if seed is None else seed, shape=(columns, pitch))
        reflectors.multiply(lines, is_identity=seed is None)
        if not levels:
            return lines
        stacked = job.store(lines, job.empty(all_chunks // chunks, rows, columns))
        seed = stacked.reshape(-1, rows // levels[-1].chunks, columns)
