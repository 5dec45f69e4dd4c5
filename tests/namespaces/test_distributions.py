"""The distributions of pt.random against SciPy's. A sound one fails about once in a million."""

import numpy as np
import pytest
from scipy import special, stats

import portable_tensor as pt

COUNT = 20_000
ZIPF_END = 2.0**63


def nearly_normal(mean, variance):
    """For counts whose skew no sample could show."""
    return lambda k: special.ndtr((k + 0.5 - mean) / np.sqrt(variance))


def poisson(lam):
    return stats.poisson(lam).cdf if lam < 1e9 else nearly_normal(lam, lam)


def binomial(n, p):
    variance = n * p * (1 - p)
    return stats.binom(n, p).cdf if variance < 1e9 else nearly_normal(n * p, variance)


def hypergeometric(good, bad, taken):
    exact = stats.hypergeom(good + bad, good, taken)
    if good + bad > 10**8:
        return nearly_normal(exact.mean(), stats.hypergeom.var(good + bad + 0.0, good, taken))
    table = np.cumsum(np.append(0, exact.pmf(np.arange(min(good, taken) + 1))))
    return lambda k: table[k.astype(int) + 1]


def logseries(p):
    """Sums, and beyond them an integral."""
    rate, k = -np.log(p), np.arange(1, 1001)
    table = np.cumsum(np.append(0, p**k / k))
    return lambda k: np.where(
        k <= 1000,
        table[np.minimum(k, 1000).astype(int)] / -np.log1p(-p),
        1 + special.exp1(rate * (k + 0.5)) / np.log1p(-p),
    )


def zipf(a):
    first, last = special.zeta(a, [1, ZIPF_END])
    return lambda k: (first - special.zeta(a, k + 1)) / (first - last)


def vonmises(mu, kappa):
    shifted = stats.vonmises(kappa, mu) if kappa else stats.uniform(-np.pi, 2 * np.pi)
    return lambda x: shifted.cdf(x) - shifted.cdf(-np.pi)


def of(distribution):
    return lambda *parameters: distribution(*parameters).cdf


# The distribution function from the parameters, and ordinary and extreme parameters.
LAWS = {
    "gamma": (
        lambda a, scale: stats.gamma(a, scale=scale).cdf,
        [(1e-3, 1), (0.3, 2), (1, 1), (2.5, 1e-3), (1e4, 1), (1e12, 1)],
    ),
    "standard_gamma": (of(stats.gamma), [(0.9,)]),
    "chisquare": (of(stats.chi2), [(0.5,), (7,)]),
    "beta": (of(stats.beta), [(1e-5, 3e-5), (0.5, 0.5), (2, 0.1), (0.02, 3), (3, 5), (1e6, 3e6)]),
    "f": (of(stats.f), [(0.05, 0.1), (1, 3), (9, 20), (1e7, 1e6)]),
    "noncentral_chisquare": (of(stats.ncx2), [(0.1, 0.5), (3, 1e-9), (2, 50), (4, 3e3)]),
    "noncentral_f": (of(stats.ncf), [(0.5, 1, 3), (5, 9, 40)]),
    "standard_t": (of(stats.t), [(0.1,), (1,), (4.5,), (1e15,)]),
    "standard_cauchy": (of(stats.cauchy), [()]),
    "standard_exponential": (of(stats.expon), [()]),
    "gumbel": (of(stats.gumbel_r), [(2, 3)]),
    "laplace": (of(stats.laplace), [(-1, 0.1)]),
    "logistic": (of(stats.logistic), [(5, 2)]),
    "lognormal": (lambda mean, s: stats.lognorm(s, 0, np.exp(mean)).cdf, [(1, 1e-3), (-2, 9)]),
    "pareto": (of(stats.lomax), [(0.02,), (3,), (1e12,)]),
    "power": (of(stats.powerlaw), [(0.01,), (2,), (1e5,)]),
    "rayleigh": (lambda scale: stats.rayleigh(0, scale).cdf, [(3,)]),
    "weibull": (of(stats.weibull_min), [(0.05,), (1.5,), (1e4,)]),
    "triangular": (
        lambda a, b, c: stats.triang((b - a) / (c - a), a, c - a).cdf,
        [(-1, 0, 3), (2, 2, 3), (0, 1e-9, 1e-9)],
    ),
    "vonmises": (vonmises, [(0, 0), (1, 1e-9), (3, 0.7), (-2, 20), (0, 1e14)]),
    "wald": (
        lambda mean, scale: stats.invgauss(mean / scale, 0, scale).cdf,
        [(1, 1), (3, 0.2), (1e9, 1), (1, 1e6)],
    ),
    "poisson": (poisson, [(1e-3,), (1,), (15.9,), (16,), (87.3,), (1e8 + 0.5,), (1e18 + 1e10,)]),
    "binomial": (
        binomial,
        [
            *[(1, 0.3), (31, 0.5), (32, 0.5), (100, 0.83), (10**7, 0.3), (2**63 - 1, 0.4)],
            *[(10**18, 3e-18), (10**18, 1e-16), (10**12, 1 - 1e-12), (10**13, 1 - 1e-11)],
        ],
    ),
    "negative_binomial": (of(stats.nbinom), [(0.05, 0.01), (5, 0.5), (1e10, 1 - 1e-9), (3, 1e-15)]),
    "geometric": (of(stats.geom), [(1e-16,), (1e-5,), (0.3,), (0.999,)]),
    "hypergeometric": (
        hypergeometric,
        [(1, 1, 1), (5, 9, 12), (2, 9999, 30), (900, 3, 800), (70, 50, 60), (9 * 10**8,) * 3],
    ),
    "logseries": (logseries, [(1e-3,), (0.6,), (0.99,), (1 - 1e-12,)]),
    "zipf": (zipf, [(1 + 1e-6,), (1.05,), (2,), (9,)]),
}


def expect_uniform(low, high):
    """Each value lies at a random place between its two probabilities."""
    places = low + np.random.default_rng(0).random(low.size) * (high - low)
    assert stats.kstest(places, "uniform").pvalue > 1e-6
    edges = [0, 0.001, 0.01, *np.linspace(0.05, 0.95, 19), 0.99, 0.999, 1]
    counts = np.histogram(places.clip(0, 1), edges)[0]
    assert stats.chisquare(counts, np.diff(edges) * low.size).pvalue > 1e-6


def expect_distribution(values, cdf):
    if values.dtype.kind == "i":
        expect_uniform(cdf(values - 1.0), cdf(values + 0.0))
        if values.std() > 1e3:  # the last bits are random too
            assert stats.chisquare(np.bincount(values[values > 1e3] % 8, minlength=8))[1] > 1e-6
        return
    # A float stands for all that round to it, and the least and the greatest for all beyond.
    info, wide = np.finfo(values.dtype), values.astype(float)
    with np.errstate(all="ignore"):
        below, above = ((wide + np.nextafter(values, end)) / 2 for end in (-np.inf, np.inf))
        is_tiny = np.abs(wide) < info.tiny
        below = np.where(is_tiny, -info.tiny, np.where(wide == np.inf, info.max, below))
        above = np.where(is_tiny, info.tiny, np.where(wide == -np.inf, info.min, above))
        if values.dtype == float:  # the midpoints have rounded
            below = np.minimum(below, np.nextafter(wide, -np.inf))
        expect_uniform(cdf(below), cdf(above))


def expect_law(name, device):
    rng, (cdf_of, rows) = pt.random.default_rng(1, device), LAWS[name]
    for parameters in rows:
        print(parameters)  # which a failure then shows
        expect_distribution(
            getattr(rng, name)(*parameters, size=COUNT).numpy(), cdf_of(*parameters)
        )


@pytest.mark.parametrize("name", LAWS)
def test_values_follow_scipys_distribution(name):
    expect_law(name, pt.device())


# Those with the most rows are those with a loop. The full sweep has all in float32.
@pytest.mark.parametrize("name", [name for name, (_, rows) in LAWS.items() if len(rows) > 3])
def test_extreme_parameters_suit_a_default_of_float32(name):
    with pt.options(default_float=pt.float32):
        expect_law(name, pt.device())


def test_parameters_broadcast_from_the_host_and_the_device():
    rng, trials, chances = pt.random.default_rng(2), [[3], [500]], [0.75, 0.125, 0.5]
    values = rng.binomial(trials, pt.asarray(chances)[::-1], (COUNT // 4, 2, 3)).numpy()
    for row, column in np.ndindex(2, 3):
        expect_distribution(values[:, row, column], binomial(trials[row][0], chances[2 - column]))
    assert rng.gamma(trials, chances).shape == (2, 3)


@pytest.mark.parametrize("alpha", [[0.5, 0, 3, 40], [1e-300, 0, 2e-300, 1e-300], [1e6, 0, 1, 2e6]])
def test_dirichlet_shares_are_beta_values_that_sum_to_one(alpha):
    values = pt.random.default_rng(3).dirichlet(alpha, COUNT).numpy()
    np.testing.assert_allclose(values.sum(1), 1, 1e-6)
    assert not values[:, 1].any()
    for column in (0, 2, 3):
        if sum(alpha) < 1e-9:  # all goes to one of them
            chance = alpha[column] / sum(alpha)
            expect_distribution(values[:, column].astype(int), binomial(1, chance))
        else:
            others = sum(alpha) - alpha[column]
            expect_distribution(values[:, column], stats.beta(alpha[column], others).cdf)


def test_shared_out_counts_have_the_right_margins():
    rng, colors = pt.random.default_rng(4), np.array([30, 0, 5, 45, 20])
    for values, cdf_of in (
        (rng.multinomial(60, colors / 100, COUNT), lambda n: binomial(60, n / 100)),
        (
            rng.multivariate_hypergeometric(colors, 60, COUNT),
            lambda n: hypergeometric(n, 100 - n, 60),
        ),
    ):
        assert (values.numpy().sum(1) == 60).all()
        for columns in ([0], [1], [2], [4], [0, 3], [2, 4]):
            expect_distribution(values.numpy()[:, columns].sum(1), cdf_of(colors[columns].sum()))
    assert rng.multinomial([[2], [7]], [[0, 1], [1, 0]]).tolist() == [
        [[0, 2], [2, 0]],
        [[0, 7], [7, 0]],
    ]


@pytest.mark.parametrize("method", ["svd", "cholesky"])
def test_every_projection_of_a_normal_vector_is_normal(method):
    mean, cov = np.array([1, -2, 30]), np.array([[4, 1, -2], [1, 1, 0.5], [-2, 0.5, 9]])
    units = np.array([1, 1e-3, 1e3])
    rng = pt.random.default_rng(5)
    values = (
        rng.multivariate_normal(
            mean * units, cov * np.outer(units, units), COUNT, "raise", method=method
        ).numpy()
        / units
    )
    for way in np.array([[1, 0, 0], [1, -2, 0], [1, 1, 1], [0, 3, -1]]):
        expect_distribution(values @ way, stats.norm(mean @ way, np.sqrt(way @ cov @ way)).cdf)


def test_arrays_and_tensors_mix_under_a_default_of_float32():
    with pt.options(default_float=pt.float32):
        rng, low = pt.random.RandomState(6), np.array([0.25, 0.5])
        high = pt.asarray([1.0, 1.0])
        assert (rng.uniform(high, low) >= pt.asarray(low, "f4")).all()
        assert (rng.triangular(low, 0.5, high) <= 1).all() and (rng.beta(low, high) <= 1).all()
        assert rng.negative_binomial(low, high).tolist() == [0, 0]
        assert rng.multinomial(10**12, np.array([1 - 1e-10, 1e-10]))[1].item() in range(50, 150)
