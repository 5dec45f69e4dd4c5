"""Checks the operands of the spectral functions, and delivers their results."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.linalg import LinAlgError

from ..._core import dtypes, promotion
from ..._core.dtypes import DType
from ..._numpy.arrays.creation import eye
from ..._numpy.base.checks import require_short_loops
from ..._numpy.base.copies import aligned, as_operand, astype, copyto
from ..._numpy.base.tensor import Tensor
from ..._plans.reduce.recipes import accumulator_for
from .job import Job


def inexact_dtype(x: Tensor, operation: str) -> DType:
    """The dtype to compute in: float32 for float16, and the default float for integers."""
    dtypes.require_numeric(x.dtype, operation)
    return accumulator_for(promotion.inexact_dtype(x.dtype))


def as_matrices(x: Any, operation: str, out: Tensor | None = None) -> Tensor:
    """`x` as a tensor of at least two axes, on the device of `out`."""
    x = as_operand(x, out)
    if x.ndim < 2:
        raise LinAlgError(f"{operation} needs a matrix or a stack of them, not shape {x.shape}")
    return x


def as_square_matrices(x: Any, operation: str, out: Tensor | None = None) -> Tensor:
    x = as_matrices(x, operation, out)
    if x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"{operation} needs square matrices, not shape {x.shape}")
    return x


def job_for(x: Tensor, operation: str) -> Job:
    return Job(x.device, operation, inexact_dtype(x, operation))


def stacked(job: Job, x: Tensor) -> Tensor:
    """`x` as (matrices, rows, columns), in a form that the job's kernels can read."""
    require_short_loops(job.operation, job.device, min(x.shape[-2:]))
    x = aligned(astype(x, job.dtype, copy=False))
    return x.reshape(math.prod(x.shape[:-2]), *x.shape[-2:])


def identities(job: Job, batch: Sequence[int], rows: int, columns: int) -> Tensor:
    """The factors of empty matrices."""
    result = job.empty(*batch, rows, columns)
    if result.size:
        copyto(result, eye(rows, columns, dtype=job.dtype, device=job.device))
    return result
