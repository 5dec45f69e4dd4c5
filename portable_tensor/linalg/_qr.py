"""The QR factorisation."""

from typing import Literal, NamedTuple, overload

from .._numpy.base import Operand, Tensor, delivered
from .._numpy.base.checks import check_output, require_choice, require_short_loops
from .._numpy.gemm.matrices import triu
from ._householder import expand, factor
from ._job import Job
from ._operands import as_matrices


class QRResult(NamedTuple):
    Q: Tensor
    R: Tensor


@overload
def qr(x: Operand, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(x: Operand, /, mode: Literal["raw"]) -> tuple[Tensor, Tensor]: ...
@overload
def qr(x: Operand, /, mode: Literal["r"], *, out: Tensor | None = None) -> Tensor: ...
def qr(
    x: Operand, /, mode: str = "reduced", *, out: Tensor | None = None
) -> tuple[Tensor, Tensor] | Tensor:
    """Return Q with orthonormal columns and upper triangular R, such that `x = Q @ R`.

    For `x` of shape (..., m, n), Q has min(m, n) columns, or m with `mode="complete"`.
    `mode="r"` returns only the reduced R, and takes `out`. R's diagonal is real, of either sign.
    `mode="raw"` returns LAPACK's form, transposed as in NumPy: R with the reflectors,
    and their scales.
    """
    require_choice("mode", mode, ("reduced", "complete", "r", "raw"))
    if out is not None and mode != "r":
        raise ValueError(f'qr gives two tensors in mode {mode!r}: only mode "r" takes `out`')
    x = as_matrices(x, "qr", out)
    job = Job(x, "qr")
    *batch, rows, columns = x.shape
    steps = min(rows, columns)
    inner = rows if mode == "complete" else steps
    require_short_loops("qr", job.device, inner)
    check_output("qr", out, (*batch, inner, columns), job.dtype)
    r = (job.zeros if inner > steps else job.empty)(*batch, inner, columns)
    if not x.size:
        if mode == "r":
            return delivered(r, out)
        if mode == "raw":
            return job.empty(*batch, columns, rows), job.empty(*batch, steps)
        return QRResult(job.identities(batch, rows, inner), r)

    matrix = job.stacked(x)
    # Scaling a column does not change Q, so each gets its own exponent.
    exponents = job.measure(matrix, by_line=True)
    levels, triangle = factor(job, matrix, exponents, splits=inner == steps and mode != "raw")
    job.store(triangle, r.reshape(-1, inner, columns)[:, :steps], exponents, rescales=True)
    del matrix, triangle
    if mode == "r":
        return delivered(r, out)
    if mode == "raw":
        reflectors = levels[0].reflectors
        packed = triu(reflectors.vectors[:, :, :rows], 1).reshape(*batch, columns, rows)
        packed[..., :steps] += r.mT
        return packed, reflectors.taus.reshape(*batch, steps)
    lines = expand(job, levels, None, inner)
    q = job.store(lines, job.empty(len(exponents), rows, inner))
    return QRResult(q.reshape(*batch, rows, inner), r)
