"""The scaled residuals of LAPACK's test suite, for the worst matrix of a batch.

Those of the solvers are in LAPACK's epsilon, which is half of NumPy's.
"""

from typing import Any

import numpy as np

from . import Array

LIMIT = 30


def doubled(x: Array) -> Array:
    return x.astype(np.result_type(x, np.float64))


def adjoint(x: Array) -> Array:
    return x.conj().mT


def _norm(x: Array) -> Any:
    return np.abs(x).sum(axis=-2, dtype=np.float64).max(axis=-1, initial=0)


def _worst(errors: Any, scale: Any, result: Array) -> float:
    """In epsilons of the result's dtype. NaN gives infinity."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(errors == 0, 0, errors / (scale * float(np.finfo(result.dtype).eps)))
    return float(np.max(np.where(np.isnan(ratios), np.inf, ratios), initial=0))


def of_cholesky(a: Array, factor: Array) -> float:
    """|L L^H - a| / (n |a| eps)"""
    error = doubled(factor) @ adjoint(doubled(factor)) - a
    return _worst(_norm(error), a.shape[-1] * _norm(a) / 2, factor)


def of_inverse(a: Array, inverse: Array) -> float:
    """|a inverse - I| / (n |a| |inverse| eps)"""
    n = a.shape[-1]
    error = doubled(a) @ doubled(inverse) - np.eye(n)
    return _worst(_norm(error), n * _norm(a) * _norm(inverse) / 2, inverse)


def of_solution(a: Array, x: Array, b: Array) -> float:
    """|a x - b| / (|a| |x| eps), for each column of x"""
    error = np.abs(doubled(a) @ doubled(x) - b).sum(axis=-2)
    return _worst(error, _norm(a)[..., np.newaxis] * np.abs(doubled(x)).sum(axis=-2) / 2, x)


def product_residual(a: Array, left: Array, right: Array, size: int) -> float:
    """|a - left right| / (size |a| eps)"""
    return _worst(_norm(a - doubled(left) @ doubled(right)), size * _norm(doubled(a)), a)


def orthogonality(q: Array) -> float:
    """|I - q^H q| / (columns eps). LAPACK allows rows, which says little of a tall matrix."""
    return _worst(_norm(np.eye(q.shape[-1]) - adjoint(doubled(q)) @ doubled(q)), q.shape[-1], q)


def spectrum_error(values: Array, expected: Array) -> float:
    """The largest error, in epsilons of the largest value."""
    errors = np.abs(values - expected).max(-1, initial=0)
    return _worst(errors, np.abs(expected).max(-1, initial=0), values)
