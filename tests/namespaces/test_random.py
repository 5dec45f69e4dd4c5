"""Errors and behaviour of pt.random. The sweep checks the values and their distributions."""

import copy
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import portable_tensor as pt


def numpy_values(seed, count):
    return np.random.Generator(np.random.Philox(seed)).random(count, np.float32)


@pytest.mark.parametrize("seed", [0, 2**100, [1, 2, 3], np.random.SeedSequence(5)])
def test_seeds_mean_what_they_do_in_numpy(seed):
    assert_array_equal(pt.random.default_rng(seed).random(9, "f4").numpy(), numpy_values(seed, 9))


def test_without_a_seed_generators_differ():
    first, second = (pt.random.default_rng().random(9, "f4").tolist() for _ in range(2))
    assert first != second


def test_other_distributions_leave_the_uniform_stream_alone():
    rng = pt.random.default_rng(1)
    rng.standard_normal(5, "f4")
    assert_array_equal(rng.random(9, "f4").numpy(), numpy_values(1, 9))


def test_shapes_and_dtypes_default_as_documented():
    rng = pt.random.default_rng(0)
    assert pt.random.default_rng(rng) is rng
    one = rng.random()
    assert (one.shape, one.dtype) == ((), "f8")
    assert rng.integers(5).dtype == pt.int64
    assert rng.choice(5).shape == ()
    assert rng.normal([[0], [1]], [1, 2, 3], dtype="f4").shape == (2, 3)
    out = pt.empty((2, 3), pt.float32)
    assert rng.random(out=out) is out


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))])
def test_a_copy_goes_on_from_the_same_place(clone):
    rng = pt.random.default_rng(3)
    rng.random(3, "f4"), rng.standard_normal(3, "f4")
    twin = clone(rng)
    assert twin.random(4, "f4").tolist() == rng.random(4, "f4").tolist()
    assert twin.standard_normal(4, "f4").tolist() == rng.standard_normal(4, "f4").tolist()


def test_threads_share_out_one_stream():
    rng = pt.random.default_rng(4)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: rng.random(7, "f4").numpy(), range(200)))
    assert_array_equal(np.sort(parts, None), np.sort(numpy_values(4, 1400)))


def test_a_small_sample_of_a_vast_population_needs_no_permutation():
    assert len(set(pt.random.default_rng(0).choice(10**15, 5, replace=False).tolist())) == 5


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda rng: rng.random(-1)),
        (TypeError, lambda rng: rng.random(3, pt.float16)),
        (TypeError, lambda rng: rng.random(out=np.empty(3))),
        (TypeError, lambda rng: rng.random(3, "f4", pt.empty(3, pt.int32))),
        (ValueError, lambda rng: rng.random(4, out=pt.empty(3, pt.float32))),
        (ValueError, lambda rng: rng.uniform(1, 0)),
        (OverflowError, lambda rng: rng.uniform(-3e38, 3e38, dtype="f4")),
        (OverflowError, lambda rng: rng.uniform(0, np.nan)),
        (ValueError, lambda rng: rng.normal(0, -1)),
        (TypeError, lambda rng: rng.normal(1j)),
        (ValueError, lambda rng: rng.normal([0, 1], size=3)),
        (ValueError, lambda rng: rng.exponential(-1)),
        (ValueError, lambda rng: rng.integers(0)),
        (ValueError, lambda rng: rng.integers(257, dtype="u1")),
        (ValueError, lambda rng: rng.integers(256, dtype="u1", endpoint=True)),
        (ValueError, lambda rng: rng.integers(-1, 5, dtype="u1")),
        (TypeError, lambda rng: rng.integers("2")),
        (TypeError, lambda rng: rng.integers(5, dtype="f4")),
        (ValueError, lambda rng: rng.permutation(-1)),
        (np.exceptions.AxisError, lambda rng: rng.permutation([1, 2], 1)),
        (TypeError, lambda rng: rng.shuffle((1, 2))),
        (ValueError, lambda rng: rng.choice(0)),
        (ValueError, lambda rng: rng.choice(3, 4, replace=False)),
        (ValueError, lambda rng: rng.choice(3, p=[0.5, 0.5])),
        (ValueError, lambda rng: rng.spawn(-1)),
        (ValueError, lambda rng: rng.gamma([1, 2], size=3)),
        (ValueError, lambda rng: rng.beta([1, 2], [1, 2, 3])),
        (TypeError, lambda rng: rng.poisson(1j)),
        (TypeError, lambda rng: rng.binomial([1.5], 0.5)),
        (TypeError, lambda rng: rng.standard_gamma(1, dtype="i4")),
        (ValueError, lambda rng: rng.dirichlet([1, -1])),
        (ValueError, lambda rng: rng.dirichlet([[1, 1]])),
        (ValueError, lambda rng: rng.multinomial(3, [0.6, 0.6, 0])),
        (ValueError, lambda rng: rng.multinomial(3, [])),
        (ValueError, lambda rng: rng.multivariate_hypergeometric([2, 3], 6)),
        (ValueError, lambda rng: rng.multivariate_hypergeometric([2**62] * 4, 6)),
        (ValueError, lambda rng: rng.multivariate_normal([0, 0], [[1]])),
        (TypeError, lambda rng: pt.random.Generator(np.random.PCG64(0))),
        (ValueError, lambda rng: pt.random.set_state(np.random.get_state())),
        (ValueError, lambda rng: pt.random.choice([[1, 2]])),
        (ValueError, lambda rng: pt.random.hypergeometric(1, 1, 0)),
    ],
)
def test_bad_arguments_raise_before_any_launch(error, call):
    with pt.profile() as profile, pytest.raises(error):
        call(pt.random.default_rng(0))
    assert profile.launches == 0


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("negative", lambda rng: rng.normal(0, [1, -1])),
        ("low >= high", lambda rng: rng.integers([0, 5], 5)),
        ("sum to 1", lambda rng: rng.choice(2, p=[0.5, 0.6])),
        ("negative", lambda rng: rng.choice(2, p=[1.5, -0.5])),
        ("NaN", lambda rng: rng.choice(2, p=[np.nan, 1])),
        ("nonzero", lambda rng: rng.choice(2, 2, False, [0, 1])),
        ("lam", lambda rng: rng.poisson(pt.asarray([1, np.nan]))),
        ("semidefinite", lambda rng: rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], 1, "raise")),
    ],
)
def test_bad_values_in_array_parameters_raise(message, call):
    with pytest.raises(ValueError, match=message):
        call(pt.random.default_rng(0))


@pytest.mark.parametrize(
    ("names", "arity"),
    [
        ("chisquare geometric logseries pareto poisson power rayleigh standard_gamma", 1),
        ("standard_t weibull zipf", 1),
        ("beta binomial f gamma gumbel laplace logistic lognormal negative_binomial", 2),
        ("noncentral_chisquare vonmises wald", 2),
        ("hypergeometric noncentral_f triangular", 3),
    ],
)
def test_parameters_are_refused_where_numpy_refuses_them(names, arity):
    def is_refused(method, parameters):
        try:
            return method(*parameters, size=0).size
        except (ValueError, OverflowError):
            return True

    ours, theirs = pt.random.default_rng(0), np.random.default_rng(0)
    points = [-1, 0, 0.5, 1, 2, 10**9, 1e19, np.inf, np.nan]
    for name, parameters in itertools.product(
        names.split(), itertools.product(points, repeat=arity)
    ):
        expected = is_refused(getattr(theirs, name), parameters)
        assert is_refused(getattr(ours, name), parameters) == expected, (name, parameters)


def test_we_have_numpys_methods():
    for name in ("Generator", "RandomState"):
        public = {each for each in dir(getattr(np.random, name)) if not each.startswith("_")}
        assert public <= set(dir(getattr(pt.random, name)))


def test_degenerate_parameters_give_their_limits():
    rng = pt.random.default_rng(0)
    np.testing.assert_equal(rng.gamma([0, np.inf, np.nan]).numpy(), [0, np.inf, np.nan])
    assert rng.binomial([0, 7, 2**63 - 1], [0.5, 0, 1]).tolist() == [0, 0, 2**63 - 1]
    assert rng.geometric([1, 1e-30]).tolist() == [1, 2**63 - 1]
    assert rng.dirichlet([0, 0]).tolist() == [0, 0]
    assert rng.multinomial(5, [0.5, 0.5], 0).shape == rng.dirichlet([1, 1], 0).shape == (0, 2)
    line = rng.multivariate_normal([0, 1], [[1, 1], [1, 1]], 9, "raise").numpy()
    np.testing.assert_allclose(line[:, 0] + 1, line[:, 1], atol=2e-3)
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        rng.multivariate_normal([0, 0], [[1, 0.5], [0, 1]])


def test_permuted_gives_each_line_its_own_order_and_shuffle_takes_lists():
    rng, values = pt.random.default_rng(0), np.tile(np.arange(20), (3, 1))
    x = pt.asarray(values)
    assert rng.permuted(x, axis=1, out=x) is x
    assert_array_equal(np.sort(x.numpy()), values)
    assert len(set(map(tuple, x.tolist()))) == 3
    items = list("abcdefghij")
    rng.shuffle(items)
    assert items != sorted(items) == list("abcdefghij")


def test_the_functions_draw_from_one_state_that_can_be_seeded_saved_and_replaced():
    pt.random.seed(7)
    state = pt.random.get_state()
    assert_array_equal(pt.random.rand(3, 3, dtype="f4").numpy().ravel(), numpy_values(7, 9))
    twin = pickle.loads(pickle.dumps(pt.random.get_random_state()))
    assert twin.randint(99, size=9).tolist() == pt.random.randint(99, size=9).tolist()
    pt.random.set_random_state(twin)
    pt.random.set_state(state)
    assert_array_equal(twin.random_sample(9, "f4").numpy(), numpy_values(7, 9))
    assert set(pt.random.random_integers(2, size=99).tolist()) == {1, 2}
    assert pt.random.uniform(3, 2).item() >= 2
    assert len(set(pt.random.bytes(99))) > 50


@pytest.mark.filterwarnings("error:pt.jit")
def test_a_replay_advances_follows_new_seeds_and_checks_its_parameters():
    rng = pt.random.default_rng()

    def draws(lam):
        weighted = rng.choice(2, 9, p=lam / lam.sum())
        return (
            pt.random.poisson(lam),
            rng.gamma([1, 2], lam),
            rng.multinomial(99, [0.5] * 2),
            weighted,
        )

    def history(function):
        results = []
        for seed in (1, 2):
            pt.random.set_random_state(pt.random.RandomState(seed))
            rng.bit_generator = pt.random.Philox(seed)
            results += [function(pt.asarray([30.0, 50 + turn])) for turn in range(2)]
            pt.random.seed(seed + 9)
            results.append(function(pt.asarray([3.0, 9.0])))
        return [[x.tolist() for x in each] for each in results]

    replayed = pt.jit(draws)
    assert history(replayed) == history(draws)
    with pytest.raises(ValueError, match="negative"):
        replayed(pt.asarray([-1.0, 3.0]))


def test_a_seed_inside_a_replay_starts_afresh_each_time():
    @pt.jit
    def draws():
        pt.random.seed(5)
        return pt.random.rand(9, dtype="f4")

    for _ in range(3):
        assert_array_equal(draws().numpy(), numpy_values(5, 9))
