"""Random keys against NumPy, and the behaviour of indexing that values do not show."""

import math

import numpy as np
import pytest

import portable_tensor as pt


def random_entry(rng, extents, length):
    """An entry for the first of `extents`, sometimes an invalid one; and the axes that it uses."""
    extent, kind = (extents or (2,))[0], rng.integers(12)
    beyond = extent + (rng.random() < 0.04 or extent == 0)
    if kind == 0:
        return [None, ..., True, np.array(False)][rng.integers(4)], 0
    if kind == 1:
        return [None, ...][rng.integers(2)], 0
    if kind <= 4:
        start, stop = (rng.choice([None, None, -2, 1, 3]) for _ in range(2))
        return slice(start, stop, rng.choice([1, -1, 2])), 1
    if kind == 5:
        return int(rng.integers(-beyond, beyond)), 1
    if kind <= 7:
        shape = extents[: rng.integers(1, 3)] if beyond == extent else (beyond,)
        return np.asarray(rng.random(shape) < 0.6), len(shape)
    shape = [(), (length,), (length,), (2, 1), (1, length)][rng.integers(5)]
    return np.asarray(rng.integers(-beyond, beyond, shape)), 1


def random_key(rng, shape):
    entries, axis, length = [], 0, rng.choice([0, 1, 3, 3, 7, 7])
    for _ in range(rng.integers(1, len(shape) + 2)):
        entry, used = random_entry(rng, shape[axis:], length)
        entries.append(entry)
        axis += used
        if axis >= len(shape) and rng.random() < 0.9:
            break
    return tuple(entries)


def in_any_form(rng, entry):
    if not isinstance(entry, np.ndarray):
        return entry
    forms = [pt.asarray, pt.asarray, np.asarray, np.ndarray.tolist]
    return forms[rng.integers(4 if entry.size and entry.ndim else 3)](entry)


@pytest.mark.parametrize("seed", range(4))
def test_random_keys_read_and_write_as_in_numpy(seed):
    rng, accepted = np.random.default_rng(seed), 0
    for _ in range(150):
        shape = tuple(rng.choice([0, 1, 3, 4, 5], rng.integers(5), p=[0.04, 0.16, 0.3, 0.3, 0.2]))
        whole = np.asarray(rng.integers(1000, size=shape))
        on_device = pt.asarray(whole)
        cut = (*(slice(None, None, rng.choice([1, 1, -1, 2])) for _ in shape), ...)
        order = rng.permutation(len(shape)).tolist()
        host, x = whole[cut].transpose(order), on_device[cut].transpose(order)
        key = random_key(rng, host.shape)
        ours = tuple(in_any_form(rng, entry) for entry in key)
        try:
            expected = host[key]
        except IndexError:
            with pytest.raises(IndexError):
                x[ours]
            with pytest.raises(IndexError):
                x[ours] = 0
        else:
            accepted += 1
            result = x[ours]
            np.testing.assert_array_equal(result.numpy(), expected, repr(key), strict=True)
            assert pt.shares_memory(result, x) == np.shares_memory(expected, host), key
            new = np.asarray(rng.integers(1000, size=expected.shape[rng.integers(2) :]))
            if rng.random() < 0.5:
                host[key], x[ours] = new, new
            else:
                np.add.at(host, key, new.copy() + 0 * expected)
                pt.add.at(x, ours, new)
        np.testing.assert_array_equal(on_device.numpy(), whole, repr(key))
    assert 75 < accepted < 150


def test_records_move_whole():
    host = np.array([(n, n / 2) for n in range(5)], [("tag", "u1"), ("weight", "f4")])
    x = pt.asarray(host)
    for each in (host, x):
        each[[0, 0, 3]] = each[[1, 2, 4]]
        each[each["tag"] == 1] = (9, 9.5)
    pt.add.at(x["weight"], [1, 1], 2)
    host["weight"][1] += 4
    assert x.tolist() == host.tolist()


def test_augmented_assignment_counts_a_repeated_index_once():
    x = pt.zeros(3, pt.int64)
    x[[0, 0, 2]] += 1
    x[pt.asarray(1)] += 5
    assert x.tolist() == [1, 5, 1]


def test_host_indices_and_masked_fills_download_nothing():
    x = pt.arange(6)
    with pt.profile() as profile:
        x[[0, 1]] = x[np.array([5, 4])]
        x[x > 4] = -1
    assert profile.bytes_to_host == 0
    assert x.tolist() == [-1, 4, 2, 3, 4, -1]


def test_scalars_and_mixed_integers_are_compared_exactly():
    small = pt.asarray([1, 2, 127], pt.int8)
    assert [int(pt.searchsorted(small, value)) for value in (300, -300, 1.5)] == [3, 0, 1]
    large = pt.asarray([2**62 + 1, 2**64 - 1], pt.uint64)
    assert pt.isin(large, pt.asarray([2**62, 2**62 + 1, -1])).tolist() == [True, False]
    assert pt.isin(pt.asarray([2**62, 2**62 + 1, -1]), large).tolist() == [False, True, False]
    assert not pt.isin(2, small, invert=True)


@pytest.mark.parametrize("count", [1, 12, 13])
def test_few_and_many_test_elements_give_the_same(count):
    values, known = (np.arange(9000.0).reshape(90, 100) % 31).T, np.arange(count) * 2.0
    values[0, 0] = known[-1] = np.nan
    found = pt.isin(pt.asarray(values), pt.asarray(known), invert=True)
    assert found.flags.c_contiguous
    assert (found.numpy() == np.isin(values, known, invert=True)).all()


def test_interpolating_at_no_places_needs_no_samples():
    result = pt.interp(pt.zeros((0, 3)), [], pt.zeros(0, pt.complex64))
    assert (result.shape, result.dtype.kind) == ((0, 3), "c")


@pytest.mark.parametrize(
    ("error", "message", "action"),
    [
        (IndexError, "index 7 .* axis 1 with size 3", lambda x: x[:, pt.asarray([0, 7])]),
        (IndexError, "not float32", lambda x: x[x]),
        (IndexError, r"mask of shape \(3,\)", lambda x: x[x[0] > 0]),
        (IndexError, "broadcast", lambda x: x[[0, 1], [0, 1, 2]]),
        (ValueError, "at least one dimension", lambda x: pt.nonzero(x[0, 0])),
        (ValueError, "side", lambda x: pt.searchsorted(x[0], 1, "middle")),
        (ValueError, "vector", lambda x: pt.searchsorted(x, 1)),
        (ValueError, "do not fit", lambda x: pt.repeat(x, [1, 2], 1)),
        (ValueError, "monotonically", lambda x: pt.digitize(x, [1, 3, 2])),
        (ValueError, "monotonically", lambda x: pt.histogram(x, [2, 1])),
        (ValueError, "weights must have shape", lambda x: pt.bincount([1, 2], x[0])),
        (ValueError, "one length", lambda x: pt.interp(x, [0, 1], [0])),
        (ValueError, "above 0", lambda x: pt.interp(x, [], [])),
    ],
)
def test_bad_input_is_refused(error, message, action):
    with pytest.raises(error, match=message):
        action(pt.zeros((2, 3), pt.float32))


@pytest.mark.parametrize("form", ["cpu", "gpu"])
def test_a_sum_at_indices_takes_few_launches_and_little_memory(reopened, form):
    """The target is long, and the indices are a strided view with repeats."""
    numbers = np.random.default_rng(0)
    indices, terms = numbers.integers(-50, 50, 2000) * 9973, numbers.integers(-9, 9, 1000)
    expected = np.ones(2**22, np.float32)
    with reopened(f'[[device]]\nsort.form = "{form}"') as device:
        x, at, values = (pt.asarray(each) for each in (expected, indices, terms.astype("f")))
        device.set_memory_limit(device.memory_stats()["active_bytes"] + 2**17)
        with pt.profile() as profile:
            pt.add.at(x, at[::2], values)
        np.add.at(expected, indices[::2], terms)
        np.testing.assert_array_equal(x.numpy(), expected)
    assert profile.launches <= 9  # two for the check, and three to find the places
    assert profile.bytes_to_host <= 8  # the check's flag


def test_a_gpus_sums_do_not_depend_on_the_order_of_the_values(reopened):
    numbers = np.random.default_rng(0)
    indices = numbers.integers(0, 30, 5000)
    terms = numbers.normal(size=5000) * 10.0 ** numbers.integers(-20, 20, 5000)
    with reopened('[[device]]\nsort.form = "gpu"'):
        first, second = (
            pt.bincount(indices[order], terms[order]).numpy()
            for order in (slice(None), numbers.permutation(5000))
        )
    np.testing.assert_array_equal(first, second)
    exact = [math.fsum(terms[indices == n]) for n in range(30)]
    np.testing.assert_allclose(first, exact, rtol=0, atol=1e-15 * abs(terms).max())
