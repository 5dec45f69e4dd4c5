"""scikit-learn's estimators on tensors, against the same estimator on NumPy's or CuPy's arrays."""

import importlib.util
import os
import warnings
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import Array, Contest, Workloads, contest, normal

_ROWS, _FEATURES, _CLUSTERS = 200_000, 128, 4
_TOLERANCE = 1e-3  # of the largest value, against a fit in float64


def _samples() -> Array:
    """Overlapping clusters whose features have different spreads."""
    spreads = np.geomspace(2, 0.5, _FEATURES, dtype=np.float32)
    centres = normal((_CLUSTERS, _FEATURES), seed=1) / 2
    return normal((_ROWS, _FEATURES)) * spreads + centres[np.arange(_ROWS) % _CLUSTERS]


def _contest(estimator: Any, attribute: str) -> Contest:
    import sklearn
    from sklearn.exceptions import ConvergenceWarning

    # scikit-learn insists on this, although these estimators hand SciPy no tensors.
    os.environ["SCIPY_ARRAY_API"] = "1"

    def fit(x: Any) -> Any:
        dispatch = sklearn.config_context(array_api_dispatch=not isinstance(x, np.ndarray))
        with dispatch, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return getattr(estimator.fit(x), attribute)

    def error(result: pt.Tensor) -> float:
        expected = fit(samples.astype(np.float64))
        return np.abs(result.numpy() - expected).max() / (_TOLERANCE * np.abs(expected).max())

    samples = _samples()
    return contest(fit, [samples], error, 1, "fits/s")


def _pca(solver: str) -> Contest:
    pca = peers.installed("sklearn.decomposition").PCA(16, svd_solver=solver)
    return _contest(pca, "explained_variance_")


def _mixture(covariance: str) -> Contest:
    mixture = peers.installed("sklearn.mixture").GaussianMixture(
        _CLUSTERS,
        covariance_type=covariance,
        init_params="random_from_data",
        random_state=0,
        reg_covar=0.1,  # the first variances are of one sample: the default is below their rounding
        max_iter=3,
        tol=0,  # so that every library takes the same number of steps
    )
    return _contest(mixture, "means_")


def workloads_for(device: pt.Device) -> Workloads:
    """There are none without scikit-learn."""
    if importlib.util.find_spec("sklearn") is None:
        return {}
    size = f"{_ROWS}x{_FEATURES}"
    return {
        f"scikit-learn PCA {size}": partial(_pca, "auto"),
        f"scikit-learn PCA by SVD {size}": partial(_pca, "full"),
        f"scikit-learn GaussianMixture {size}": partial(_mixture, "full"),
        f"scikit-learn diagonal GaussianMixture {size}": partial(_mixture, "diag"),
    }
