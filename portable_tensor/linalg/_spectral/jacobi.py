"""Launches one-sided Jacobi sweeps."""

import numpy as np

from ..._core import ceil_div, dtypes
from ..._numpy.base import Tensor, on_every_call
from .job import Job

_MOST_SWEEPS, _USUAL_SWEEPS = 60, 10
_LARGEST_BLOCK = 32


def orthogonalise(job: Job, lines: Tensor, vectors: Tensor | None, exponents: Tensor) -> None:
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
