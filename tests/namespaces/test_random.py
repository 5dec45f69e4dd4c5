"""Errors and behaviour of pt.random. The sweep checks the values and their distributions."""

import copy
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
    assert (one.shape, one.dtype) == ((), "f8" if rng.device.supports("f8") else "f4")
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
        (TypeError, lambda rng: rng.integers(2.5)),
        (TypeError, lambda rng: rng.integers(5, dtype="f4")),
        (ValueError, lambda rng: rng.permutation(-1)),
        (np.exceptions.AxisError, lambda rng: rng.permutation([1, 2], 1)),
        (TypeError, lambda rng: rng.shuffle([1, 2])),
        (ValueError, lambda rng: rng.choice(0)),
        (ValueError, lambda rng: rng.choice(3, 4, replace=False)),
        (ValueError, lambda rng: rng.choice(3, p=[0.5, 0.5])),
        (ValueError, lambda rng: rng.spawn(-1)),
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
    ],
)
def test_bad_values_in_array_parameters_raise(message, call):
    with pytest.raises(ValueError, match=message):
        call(pt.random.default_rng(0))
