"""The scaled residuals of LAPACK's test suite, for the worst matrix of a batch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LIMIT = 30


def _wide(x: NDArray[Any]) -> NDArray[Any]:
    return x.astype(np.result_type(x, np.float64))


def _norm(x: NDArray[Any]) -> Any:
    return np.abs(x).sum(axis=-2, dtype=np.float64).max(axis=-1)


def _worst(error: Any, scale: Any, dtype: np.dtype[Any]) -> float:
    """LAPACK's epsilon is half of NumPy's. NaN gives infinity."""
    ratios = error / (scale * float(np.finfo(dtype).eps) / 2)
    return float(np.max(np.where(np.isnan(ratios), np.inf, ratios)))


def of_cholesky(a: NDArray[Any], factor: NDArray[Any]) -> float:
    """|L L^H - a| / (n |a| eps)"""
    error = _wide(factor) @ _wide(factor).conj().swapaxes(-1, -2) - a
    return _worst(_norm(error), a.shape[-1] * _norm(a), factor.dtype)


def of_inverse(a: NDArray[Any], inverse: NDArray[Any]) -> float:
    """|a inverse - I| / (n |a| |inverse| eps)"""
    n = a.shape[-1]
    error = _wide(a) @ _wide(inverse) - np.eye(n)
    return _worst(_norm(error), n * _norm(a) * _norm(inverse), inverse.dtype)


def of_solution(a: NDArray[Any], x: NDArray[Any], b: NDArray[Any]) -> float:
    """|a x - b| / (|a| |x| eps), for each column of x"""
    error = np.abs(_wide(a) @ _wide(x) - b).sum(axis=-2)
    return _worst(error, _norm(a)[..., np.newaxis] * np.abs(_wide(x)).sum(axis=-2), x.dtype)
