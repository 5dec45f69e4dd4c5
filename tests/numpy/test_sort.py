"""Errors and behaviour of sort, argsort, take and take_along_axis. The sweep checks the values."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import portable_tensor as pt


def floats(*values):
    return pt.asarray(values, pt.float32)


def test_nan_is_last_and_ties_keep_their_order_in_both_directions():
    x = floats(0.0, np.nan, 2, -0.0, 2, -np.inf)
    assert pt.argsort(x).tolist() == [5, 0, 3, 2, 4, 1]
    assert pt.argsort(x, descending=True).tolist() == [2, 4, 0, 3, 5, 1]
    assert np.signbit(pt.sort(x).numpy()[1:3]).tolist() == [False, True]


def test_axis_none_flattens_in_c_order():
    values = np.array([[3, 1, 2], [0, 5, 4]], np.float32).T
    assert_array_equal(pt.argsort(values, None).numpy(), np.argsort(values, None))
    assert pt.take(values, [1, -1]).tolist() == [0, 4]
    assert pt.take_along_axis(values, [1, -1], None).tolist() == [0, 4]


def test_many_short_rows_take_one_launch():
    x = pt.asarray(np.ones((10_000, 9), np.float32))
    with pt.profile() as profile:
        pt.argsort(x)
    assert (profile.launches, profile.bytes_to_host) == (1, 0)


def test_known_bounds_spare_the_launches_of_higher_bytes():
    host = np.random.default_rng(0).integers(0, 2**40, 2**15)
    labels = pt.asarray(host) % 6
    labels.numpy()
    with pt.profile() as profile:
        order = pt.argsort(labels)
    assert profile.launches <= 4
    assert_array_equal(order.numpy(), np.argsort(host % 6, kind="stable"))


def test_a_replay_sorts_keys_that_are_wider_than_those_it_recorded():
    ordered = pt.jit(lambda x, shift: (pt.sort(x), pt.argsort(x % 5 + shift)))
    for turn, most in enumerate([6] * 4 + [2**20, 2**40, 6] * 2):
        host = np.random.default_rng(turn).integers(-(turn % 2), most, 2**15)
        shift = 248 + turn
        values, order = ordered(pt.asarray(host), shift)
        assert_array_equal(values.numpy(), np.sort(host))
        assert_array_equal(order.numpy(), np.argsort(host % 5 + shift, kind="stable"))


@pytest.mark.parametrize("rows", [2, 130])
def test_many_long_rows_are_partitioned_along_any_axis(rows):
    host = np.random.default_rng(0).integers(-300, 300, (2**14 + 1, rows)).astype(np.int16)
    parted, ranked = pt.partition(pt.asarray(host), 77, 0).numpy(), np.sort(host, 0)
    assert_array_equal(np.sort(parted[:77], 0), ranked[:77])
    assert_array_equal(parted[77], ranked[77])
    assert_array_equal(np.sort(parted[78:], 0), ranked[78:])


def test_a_long_partition_has_the_same_order_under_grad():
    rng = np.random.default_rng(0)
    x, weights = (pt.asarray(rng.permutation(2**16).astype(np.float32)) for _ in range(2))
    gradient = pt.grad(lambda x: (pt.partition(x, 99) * weights).sum())(x)
    order = pt.argpartition(x, 99)
    assert_array_equal(gradient[order].numpy(), weights.numpy())
    assert_array_equal(x[order].numpy(), pt.partition(x, 99).numpy())
    assert pt.grad(pt.median)(x).sum().item() == 1


def test_out_may_have_another_dtype_of_the_same_kind():
    out = pt.empty(3, pt.int32)
    assert pt.argsort(floats(3, 1, 2), out=out) is out
    assert out.tolist() == [1, 2, 0]
    assert pt.take(np.array([7, 8, 9]), [2, 2, 0], out=out).tolist() == [9, 9, 7]


def test_indices_may_be_one_integer_or_an_empty_list():
    assert pt.take(floats(3, 1, 2), -1).tolist() == 2
    assert pt.take(floats(3, 1, 2), []).shape == (0,)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (np.exceptions.AxisError, lambda x: pt.sort(x, 2)),
        (TypeError, lambda x: pt.sort(x.view([("a", "f4")]))),
        (ValueError, lambda x: pt.sort(x, out=x[:1])),
        (TypeError, lambda x: pt.sort(x, out=x.view(pt.int32))),
        (TypeError, lambda x: pt.argsort(x, out=np.empty((2, 3), int))),
        (TypeError, lambda x: pt.take(x, [0.0])),
        (np.exceptions.AxisError, lambda x: pt.take(x, [0], -3)),
        (ValueError, lambda x: pt.take(x, [0], 0, out=x)),
        (ValueError, lambda x: pt.take_along_axis(x, [0])),
        (IndexError, lambda x: pt.take_along_axis(x, [[0]] * 3)),
    ],
)
def test_bad_arguments_raise_before_any_launch(error, call):
    x = pt.empty((2, 3), pt.float32)
    with pt.profile() as profile, pytest.raises(error):
        call(x)
    assert profile.launches == 0


@pytest.mark.parametrize(("shape", "index"), [((2, 3), 3), ((2, 3), -4), ((0, 3), 3), ((2, 0), 0)])
def test_an_index_out_of_range_raises(shape, index):
    x = pt.empty(shape, pt.float32)
    with pytest.raises(IndexError, match=f"index {index} .* axis 1 with size {shape[1]}"):
        pt.take(x, [index], 1)
    with pytest.raises(IndexError):
        pt.take_along_axis(x, [[index]])


def test_distinct_long_rows_take_no_sort_for_each_column():
    host = np.zeros((6, 5001), np.float32)
    host[[0, 1, 3], [-1, 77, -1]] = 1, -1, 1
    with pt.profile() as profile:
        results = pt.unique(pt.asarray(host), True, True, axis=0)
        assert pt.lexsort(pt.asarray(host.T)).tolist() == np.lexsort(host.T).tolist()
    for result, expected in zip(results, np.unique(host, True, True, axis=0)):
        assert result.tolist() == expected.tolist()
    assert profile.launches < 1000
