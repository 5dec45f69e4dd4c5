"""scikit-learn on tensors, against the same calls on NumPy arrays, with its own data sets."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn import datasets, linear_model, metrics, model_selection, preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import pairwise
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union

import portable_tensor as pt

WINES, GRAPES = datasets.load_wine(return_X_y=True)
WINES = preprocessing.scale(WINES).astype(np.float32)
PATIENTS, PROGRESS = (each.astype(np.float32) for each in datasets.load_diabetes(return_X_y=True))
WINE, DIABETES = (WINES, GRAPES), (PATIENTS, PROGRESS)
# Flags, counts and scores may come to the host. One column of either data set is larger.
FEW_BYTES = 400


def mixture(covariance):
    return GaussianMixture(
        3, covariance_type=covariance, init_params="random_from_data", reg_covar=0.1, random_state=1
    )


ESTIMATORS = [
    (PCA(4), WINE),
    (PCA(0.9, svd_solver="full", whiten=True), WINE),
    (PCA(4, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0), WINE),
    (linear_model.Ridge(0.1, solver="svd"), DIABETES),
    (linear_model.RidgeCV(), DIABETES),
    (LinearDiscriminantAnalysis(), WINE),
    (GaussianNB(), WINE),
    *((mixture(covariance), WINE) for covariance in ("full", "tied", "diag", "spherical")),
    (Nystroem(n_components=8, random_state=0), WINE),
    (preprocessing.StandardScaler(), DIABETES),
    (preprocessing.MinMaxScaler(), WINE),
    (preprocessing.MaxAbsScaler(), WINE),
    (preprocessing.Normalizer(), WINE),
    (preprocessing.Binarizer(), WINE),
    (preprocessing.PolynomialFeatures(), WINE),
    (preprocessing.KernelCenterer(), (WINES @ WINES.T, GRAPES)),
    (
        make_pipeline(make_union(PCA(2), Nystroem(n_components=4, random_state=0)), GaussianNB()),
        WINE,
    ),
    (model_selection.GridSearchCV(linear_model.Ridge(solver="svd"), {"alpha": [0.1, 9]}), DIABETES),
]
# scikit-learn takes the labels to the host, this many times.
WITH_LABELS_ON_THE_HOST = [
    (linear_model.RidgeClassifier(solver="svd"), 3),
    (linear_model.RidgeClassifierCV(), 3),
    (CalibratedClassifierCV(GaussianNB(), method="temperature", cv=2), 2),
]

IS_FIRST = (GRAPES == 0).astype(np.int64)
CHANCES = 1 / (1 + np.exp(-2 * WINES[:, 0]))
GUESSES = np.digitize(-WINES[:, 6], [-0.6, 0.7])
ESTIMATES = 152 + 900 * PATIENTS[:, 2]
METRICS = [
    *(
        (metric, (GRAPES, GUESSES))
        for metric in (
            metrics.accuracy_score,
            functools.partial(metrics.f1_score, average="macro"),
            functools.partial(metrics.jaccard_score, average=None),
            metrics.multilabel_confusion_matrix,
        )
    ),
    *(
        (metric, (IS_FIRST, CHANCES))
        for metric in (
            metrics.average_precision_score,
            metrics.brier_score_loss,
            metrics.precision_recall_curve,
            metrics.roc_curve,
        )
    ),
    *(
        (metric, (PROGRESS, ESTIMATES))
        for metric in (
            metrics.r2_score,
            metrics.root_mean_squared_error,
            metrics.median_absolute_error,
            metrics.mean_poisson_deviance,
            metrics.d2_pinball_score,
        )
    ),
    *(
        (metric, (WINES[:100], WINES[100:]))
        for metric in (
            pairwise.euclidean_distances,
            pairwise.polynomial_kernel,
            pairwise.cosine_similarity,
            pairwise.rbf_kernel,
            metrics.pairwise_distances_argmin,
        )
    ),
    (metrics.calinski_harabasz_score, WINE),
    (lambda y: preprocessing.LabelEncoder().fit_transform(y * 7), (GRAPES,)),
    (functools.partial(model_selection.train_test_split, random_state=0), WINE),
]


@pytest.fixture(scope="module", autouse=True)
def tried_tensor_cores():
    """Their first use downloads a trial product, which is not scikit-learn's doing."""
    pt.ones((100, 100)) @ pt.ones((100, 100))


def name_of(value):
    value = getattr(value, "func", value)
    return getattr(value, "__name__", type(value).__name__)


def agree(function, arrays, tolerance=2e-4):
    """Compares `function` on tensors and on arrays. Gives its result, and the bytes downloaded."""
    expected, tensors = function(*arrays), [pt.asarray(array) for array in arrays]
    dispatch = sklearn.config_context(array_api_dispatch=True)
    with dispatch, pt.options(implicit_download=False), pt.profile() as profile:
        results = function(*tensors)
    pairs = zip(results, expected, strict=True) if isinstance(expected, list | tuple) else None
    for result, wanted in pairs or [(results, expected)]:
        if isinstance(wanted, np.ndarray):
            assert result.device is pt.device()
            assert result.dtype == wanted.dtype
        scale = np.abs(wanted).max(where=np.isfinite(wanted), initial=0)
        np.testing.assert_allclose(pt.asnumpy(result), wanted, 0, tolerance * scale)
    return results, profile.bytes_to_host


def outputs_of(estimator, x, y):
    """What the fitted estimator computes for `x`, and then the arrays that it has learnt."""
    fitted = sklearn.clone(estimator).fit(x, y)
    methods = ("transform", "predict", "predict_proba", "score")
    results = [
        getattr(fitted, name)(*[x, y][: 1 + (name == "score")])
        for name in methods
        if hasattr(fitted, name)
    ]
    learnt = ("coef_", "components_", "means_", "covariances_", "scale_", "theta_")
    return results + [getattr(fitted, name) for name in learnt if hasattr(fitted, name)]


@pytest.mark.parametrize(("estimator", "data"), ESTIMATORS, ids=name_of)
def test_estimators_agree_and_stay_on_the_device(estimator, data):
    _, downloaded = agree(functools.partial(outputs_of, estimator), data)
    assert downloaded < FEW_BYTES * (2 if hasattr(estimator, "cv") else 1)


@pytest.mark.parametrize(("estimator", "times"), WITH_LABELS_ON_THE_HOST, ids=name_of)
def test_some_classifiers_download_only_the_labels(estimator, times):
    _, downloaded = agree(functools.partial(outputs_of, estimator), WINE, 1e-3)
    assert downloaded < times * GRAPES.nbytes + FEW_BYTES < WINES.nbytes


@pytest.mark.parametrize(
    ("model", "data"),
    [(linear_model.LogisticRegression, WINE), (linear_model.PoissonRegressor, WINE)],
    ids=name_of,
)
def test_lbfgs_downloads_only_gradients(model, data):
    def fit(x, y):
        fitted = model(tol=1e-6).fit(x, y)
        return fitted.coef_, fitted.intercept_, fitted.predict(x)

    # Rounding changes the step at which the search ends.
    (coefficients, intercepts, _), downloaded = agree(fit, data, 2e-3)
    most_evaluations = 60
    assert downloaded < most_evaluations * 4 * (coefficients.size + np.size(intercepts) + 4)


@pytest.mark.parametrize(("metric", "arrays"), METRICS, ids=name_of)
def test_metrics_agree_and_stay_on_the_device(metric, arrays):
    assert agree(metric, arrays, 1e-5)[1] < FEW_BYTES


def test_the_example_reads_digits(python):
    output = python(str(Path(__file__).parents[2] / "examples" / "sklearn_digits.py")).stdout
    ours, numpys = map(float, re.findall(r"accuracy ([\d.]+)", output))
    assert ours == pytest.approx(numpys, abs=0.005)
    assert ours > 0.9


def test_the_benchmarks_check_their_results(monkeypatch):
    from portable_tensor._tools.bench.rows import estimators

    monkeypatch.setattr(estimators, "_ROWS", 1400)
    monkeypatch.setattr(estimators, "_FEATURES", 20)
    for prepare in estimators.workloads_for(pt.device()).values():
        contest = prepare()
        result = contest.ours.call()
        assert contest.error(result) <= 1 < contest.error(result * 1.01)
