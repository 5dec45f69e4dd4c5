"""Norms of sparse arrays."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ... import linalg
from ..._core import dtypes, inexact_dtype
from ..._numpy import namespace as pt
from ..._numpy.base import Tensor
from ..._numpy.reduce.call import Axes
from .._arithmetic import Sparse
from .._base import KINDS, entries_of
from .._entries import Entries, Pattern
from .._formats import csr_array
from .._inputs import is_scipys
from .._matrices import spmatrix
from .._products import times_dense
from ._iteration import normalised

_LANCZOS_STEPS = [2**power for power in range(4, 13)]


def _spectral_norm(matrix: Entries) -> Tensor:
    """By Golub-Kahan steps, whose largest value converges even as they lose orthogonality."""
    old, data = matrix
    if not old.size or not 0 < (scale := abs(data).max()) < math.inf:
        return abs(data).sum()
    # Without the empty rows and columns, the vectors are no longer than the data.
    (rows, row), (columns, column) = map(pt.unique_inverse, (old.rows, old.columns))
    forward = Entries(
        Pattern((len(rows), len(columns)), row, column, is_canonical=True), data / scale
    )
    backward = forward.holding(forward.data.conj()).transposed().grouped()
    # Any start will do that no pattern is orthogonal to.
    start = np.random.default_rng(0).standard_normal(len(columns), np.float32)
    v = normalised(pt.asarray(start, data.dtype, device=data.device))[0]
    u, beta, last = pt.zeros(len(rows), data.dtype, device=data.device), 0 * scale, 0.0
    alphas, betas = pt.zeros((2, _LANCZOS_STEPS[-1]), scale.dtype, device=data.device)
    for done, steps in zip([0, *_LANCZOS_STEPS], _LANCZOS_STEPS):
        for step in range(done, steps):
            u, alpha = normalised(times_dense(forward, v) - beta * u)
            v, beta = normalised(times_dense(backward, u) - alpha * v)
            alphas[step], betas[step] = alpha, beta
        bidiagonal = pt.diag(alphas[:steps]) + pt.diag(betas[: steps - 1], 1)
        found = pt.sqrt(linalg.eigvalsh(bidiagonal @ bidiagonal.T)[-1])
        if found - last <= steps * np.finfo(data.dtype).eps * found:
            return found * scale
        last = float(found)
    raise np.linalg.LinAlgError(f"the 2-norm has not converged in {_LANCZOS_STEPS[-1]} steps")


def _vector_norms(sizes: Any, order: Any, axis: int) -> Tensor:
    if order in (math.inf, -math.inf):
        extremes = sizes.max(axis) if order > 0 else sizes.min(axis)
        return extremes.toarray() if isinstance(extremes, Sparse) else extremes
    if order == 0:
        return sizes.count_nonzero(axis)
    if isinstance(order, str):
        raise ValueError(f"vectors have no norm of order {order!r}")
    order = 2 if order is None else order
    return sizes.sum(axis) if order == 1 else sizes.power(order).sum(axis) ** (1 / order)


def norm(x: Any, ord: Any = None, axis: Axes = None) -> Tensor:
    """Return a norm of a sparse array, or the norms of its vectors along one `axis`.

    A matrix has the orders "fro" (the default), 1, -1, inf, -inf and 2, which takes iterations.
    Vectors have any order, and 2 by default.
    """
    if is_scipys(x):
        x = csr_array(x)
    elif isinstance(x, spmatrix):
        x = KINDS[x.format](x)
    if not isinstance(x, Sparse):
        raise TypeError(f"this is the norm of sparse arrays: use pt.linalg.norm for a {type(x)}")
    axes = normalize_axis_tuple(range(x.ndim) if axis is None else axis, x.ndim)
    if x.dtype.kind in "biu":  # the norm is that of `toarray()`, where two True are one
        x = x.copy()
        x.sum_duplicates()
    x = x.astype(np.result_type(inexact_dtype(x.dtype), dtypes.float32), copy=False)
    stored = entries_of(x, x.format == "csc")  # Two of the norms are those of the transpose too.
    if ord in (None, "fro", "f") and (axis is None or len(axes) == 2):
        return linalg.vector_norm(stored.merged().data)
    if len(axes) == 1:
        return _vector_norms(abs(x), ord, axes[0])
    if ord == 2:
        return _spectral_norm(stored.merged())
    if ord == -2:
        raise NotImplementedError("a sparse array has no norm of order -2: use `.toarray()`")
    if ord not in (1, -1, math.inf, -math.inf):
        raise ValueError(f"matrices have no norm of order {ord!r}")
    # Each line's entries, moved to one place, add up without a dense vector of sums.
    pattern, data = entries_of(abs(x), axes[abs(ord) != 1] == 0)
    lines = Pattern((1, pattern.shape[0]), pt.zeros_like(pattern.columns), pattern.rows)
    return Entries(lines, data).row_extremes("maximum" if ord > 0 else "minimum").to_dense()[0, 0]
