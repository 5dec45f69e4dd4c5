"""Interpolators, metrics and composed special functions, against SciPy's."""

import numpy as np
import pytest
import scipy

import portable_tensor as pt

RNG = np.random.default_rng(0)
X, Y, AT = np.cumsum(RNG.uniform(0.5, 1, 9)), RNG.normal(size=(9, 2)), RNG.uniform(-1, 9, (5, 6))
Y[-1] = Y[0]
POINTS, DEGREES = RNG.random((9, 2)), np.arange(6)

# Each takes the library and a function that makes its arrays.
CALLS = {
    "CubicSpline": lambda s, a: s.interpolate.CubicSpline(a(X), a(Y))(a(AT), 1),
    "periodic": lambda s, a: s.interpolate.CubicSpline(a(X), a(Y), 0, "periodic").integrate(-9, 20),
    "Pchip": lambda s, a: s.interpolate.PchipInterpolator(a(X), a(Y.T), 1).antiderivative()(a(AT)),
    "Akima": lambda s, a: s.interpolate.Akima1DInterpolator(a(X), a(Y))(a(AT)),
    "natural": lambda s, a: s.interpolate.make_interp_spline(a(X), a(Y), bc_type="natural")(a(AT)),
    "cyclic": lambda s, a: s.interpolate.make_interp_spline(a(X), a(Y), bc_type="periodic")(a(AT)),
    "interp1d": lambda s, a: s.interpolate.interp1d(a(X), a(Y.T), fill_value="extrapolate")(a(AT)),
    "nearest": lambda s, a: s.interpolate.interpn([a(X)], a(Y), a(AT[0]), "nearest", False),
    "RBF": lambda s, a: s.interpolate.RBFInterpolator(a(POINTS), a(Y), 6)(a(POINTS[::-1] / 2)),
    "correlation": lambda s, a: s.spatial.distance.pdist(a(AT), "correlation"),
    "spherical_kn": lambda s, a: s.special.spherical_kn(a(DEGREES), a(AT), derivative=True),
    "eval_legendre": lambda s, a: s.special.eval_legendre(a(DEGREES - 2), a(AT)),
}


@pytest.mark.parametrize("name", CALLS)
def test_results_are_scipys_and_stay_on_the_device(name):
    with pt.options(implicit_download=False):
        result = CALLS[name](pt.scipy, pt.asarray)
    np.testing.assert_allclose(result.numpy(), CALLS[name](scipy, np.asarray), 1e-10, 1e-12)


def test_a_call_of_a_spline_does_not_wait():
    splines = [
        pt.scipy.interpolate.CubicSpline(X, Y),
        pt.scipy.interpolate.make_interp_spline(X, Y),
    ]
    with pt.profile() as profile:
        results = [spline(pt.asarray(AT)) for spline in splines]
    assert profile.bytes_to_host == 0
    np.testing.assert_allclose(results[0].numpy(), results[1].numpy(), atol=1e-11)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("increasing", lambda s: s.interpolate.CubicSpline(X[::-1], Y)),
        ("out of bounds", lambda s: s.interpolate.interpn([X], Y, [99.0])),
        ("inconsistent", lambda s: s.interpolate.BSpline.construct_fast(X, Y[:2], 2)(1.0)),
        ("finite", lambda s: s.spatial.KDTree([[np.nan]])),
        ("periodic box", lambda s: s.spatial.KDTree(POINTS, boxsize=0.5)),
        ("columns", lambda s: s.spatial.distance.cdist(POINTS, AT)),
        ("whole numbers", lambda s: s.special.eval_legendre(0.5, AT)),
    ],
)
def test_bad_input_is_named(words, call):
    with pytest.raises(ValueError, match=words):
        call(pt.scipy)


def test_polygamma_of_float32_survives_factors_that_float32_cannot_hold():
    n, x = np.array([0, 3, 20, 40]), np.float32([2, 0.5, 200, 60])
    result = pt.special.polygamma(pt.asarray(n), pt.asarray(x))
    assert result.dtype == np.float32
    np.testing.assert_allclose(result.numpy(), scipy.special.polygamma(n, x), rtol=1e-5)


@pytest.mark.parametrize("x", [X[0] + 0.1, X[4] + 0.1, X[-1] - 0.1])
def test_a_new_knot_keeps_a_spline_periodic(x):
    ours, theirs = (
        s.interpolate.make_interp_spline(X, Y, bc_type="periodic").insert_knot(x, 2)
        for s in (pt.scipy, scipy)
    )
    size = len(theirs.t) - 4
    np.testing.assert_allclose(ours.t.numpy(), theirs.t, atol=1e-12)
    np.testing.assert_allclose(ours.c[:size].numpy(), theirs.c[:size], atol=1e-12)


def test_bernstein_polynomials_are_converted():
    theirs = scipy.interpolate.BPoly(np.arange(64.0).reshape(4, 8, 2) ** 2 % 7, X)
    ours = pt.scipy.interpolate.PPoly.from_bernstein_basis(theirs)
    np.testing.assert_allclose(ours(AT).numpy(), theirs(AT), 1e-10)


@pytest.mark.parametrize("boxsize", [None, [1, 0]])
def test_sparse_distances_are_scipys(boxsize):
    def distances(s, output_type):
        a, b = (s.spatial.KDTree(x, boxsize=boxsize) for x in (POINTS, POINTS[:5] / 2))
        return a.sparse_distance_matrix(b, 0.6, 1, output_type)

    ours, theirs = (distances(s, "dok_matrix").toarray() for s in (pt.scipy, scipy))
    np.testing.assert_allclose(ours.numpy(), theirs)
    records = distances(pt.scipy, "ndarray").tolist()
    assert {(i, j): v for i, j, v in records} == pytest.approx(distances(scipy, "dict"))
