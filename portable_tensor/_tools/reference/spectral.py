"""LAPACK's scaled residuals for orthogonal factorisations. Below `residuals.LIMIT` is a pass."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def doubled(x: NDArray[Any]) -> NDArray[Any]:
    return x.astype(np.result_type(x, np.float64))


def adjoint(x: NDArray[Any]) -> NDArray[Any]:
    return x.conj().mT


def _one_norm(x: NDArray[Any]) -> NDArray[Any]:
    return np.abs(x).sum(-2).max(-1, initial=0)


def _worst(errors: NDArray[Any], units: Any) -> float:
    """NaN stays NaN, which is below no limit."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.max(np.where(errors == 0, 0, errors / units), initial=0))


def _rounding(x: NDArray[Any]) -> float:
    return float(np.finfo(x.dtype).eps)


def product_residual(a: NDArray[Any], left: NDArray[Any], right: NDArray[Any], size: int) -> float:
    """|a - left right| / (size |a| eps), for the worst matrix."""
    errors = _one_norm(a - doubled(left) @ doubled(right))
    return _worst(errors, size * _rounding(a) * _one_norm(doubled(a)))


def orthogonality(q: NDArray[Any]) -> float:
    """|I - q^H q| / (columns eps). LAPACK allows rows, which says little of a tall matrix."""
    errors = _one_norm(np.eye(q.shape[-1]) - adjoint(doubled(q)) @ doubled(q))
    return _worst(errors, q.shape[-1] * _rounding(q))


def spectrum_error(values: NDArray[Any], expected: NDArray[Any]) -> float:
    """The largest error, in epsilons of the largest value."""
    errors = np.abs(values - expected).max(-1, initial=0)
    return _worst(errors, _rounding(values) * np.abs(expected).max(-1, initial=0))
