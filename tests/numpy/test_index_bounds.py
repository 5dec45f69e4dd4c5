"""Indices wait for a check only if their bounds are unknown, and a bad one always raises."""

import contextlib
import itertools
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import portable_tensor as pt
from portable_tensor._engine.bounds import interval_of


@contextlib.contextmanager
def costing(waits=0, launches=None):
    pt.device().synchronize()
    with pt.profile() as profile:
        yield
        pt.device().synchronize()
    assert bool(profile.bytes_to_host) == bool(waits)
    assert launches in (None, profile.launches)


def unknown(values):
    """Integers that were floats, so that the host knows nothing of them."""
    return pt.asarray(np.array(values, np.float32)).astype(pt.int64)


def test_a_gather_is_one_launch_with_the_work_around_it():
    host, rows = np.arange(20, dtype=np.float32).reshape(4, 5), np.array([3, -1, 0])
    x, i = pt.asarray(host), pt.asarray(rows)
    for function in (
        lambda x, i: x[i] * 2 + 1,
        lambda x, i: x[i, (i + 7) % 5] * 2 + 1,
        lambda x, i: x[1:, i] * 2 + 1,
        lambda x, i: x.take(-2, axis=1) * 2 + 1,
    ):
        with costing(launches=1):
            result = pt.fuse(function)(x, i)
        assert_array_equal(result.numpy(), function(host, rows))


@pytest.mark.parametrize(
    "make",
    [
        lambda i: i % 300,
        lambda i: pt.clip(i, -300, 299),
        lambda i: (i & 63) * 4 + pt.arange(3),
        lambda i: i.astype(pt.uint8),
        lambda i: pt.argsort(i),
        lambda i: pt.argmax(i[:, None] * i, axis=0),
        lambda i: pt.searchsorted(i, i),
        lambda i: pt.random.default_rng(0).integers(0, 300, 3),
        lambda i: pt.random.default_rng(0).permutation(300),
        lambda i: pt.asarray([5, -300])[i % 2],
    ],
)
def test_indices_of_known_bounds_take_no_wait(make):
    x, indices = pt.arange(300.0), make(unknown([-4000, 7, 9000]))
    with costing():
        result = x[indices]
        x[indices] = 1
        pt.add.at(x, indices, 1)
    assert_array_equal(result.numpy(), np.arange(300.0)[indices.numpy()])


def test_a_check_serves_all_slices_until_a_write():
    x, order = pt.arange(8.0), unknown(range(8))
    with costing(waits=1):
        x[order[:2]]
    with costing():
        x[order[2:4]], x[order[4:] - 1], pt.bincount(order, minlength=8)
    order[5] = 8
    x[order[:2]]
    with costing():
        x[order[:2]]
    for _ in range(2):
        with pytest.raises(IndexError, match="index 8 is out of bounds for axis 0 with size 8"):
            x[order[4:]]


def test_bincount_waits_once_for_unchanged_numbers():
    numbers = unknown([3, 0, 3])
    pt.bincount(numbers)
    with costing():
        counts = pt.bincount(numbers)
    numbers[1:] = 1
    assert (counts.tolist(), pt.bincount(numbers[1:]).tolist()) == ([1, 0, 0, 2], [0, 2])
    numbers[0] = -2
    with pytest.raises(ValueError, match="negative number -2"):
        pt.bincount(numbers)


@pytest.mark.parametrize("bad", [2**31 - 1, 2**32, -(2**32), -(2**63)])
def test_a_huge_index_raises(bad):
    indices = pt.asarray(np.array([0, bad] * 9).view(np.float64)).view(pt.int64)
    with pytest.raises(IndexError, match=f"index {bad} is"):
        pt.zeros(4)[indices]


def test_shared_memory_is_checked_every_time():
    x, indices = pt.arange(4.0), pt.zeros(3, pt.int32)
    shared = indices.to_pyopencl()
    x[indices]
    shared.fill(4).finish()
    with pytest.raises(IndexError):
        x[indices]


def wander(x, i):
    for _ in range(10):
        x = x[i] + x[i % 4]
    return x, i + 1


@pytest.mark.filterwarnings("error:pt.jit")
def test_a_replay_relies_on_bounds_only_while_its_inputs_keep_within_them():
    function, x = pt.jit(wander), pt.arange(4.0)
    function(x, pt.asarray([0, 2, 1, 0]))
    with costing(waits=0):
        x[function(x, pt.asarray([1, 2, 2, 1]))[1]]
    for make, values in itertools.product((pt.asarray, unknown), ([0, 3, -4, 1], [3, 3, 3, 3])):
        y, after = function(x, make(values))
        assert_array_equal(y.numpy(), wander(np.arange(4.0), np.array(values))[0])
        with pytest.raises(IndexError, match="index 4"):
            x[after]
        with pytest.raises(IndexError, match="index 4"):
            function(x, make([0, 4, 0, 0]))


@pytest.mark.filterwarnings("error:pt.jit")
def test_a_replay_checks_the_same_indices_once():
    function, x = pt.jit(wander), pt.arange(4.0)
    function(x, unknown([0, 2, 1, 0]))
    with pt.profile() as once:
        x[unknown([1, 2, 2, 1])]
    with pt.profile() as replay:
        function(x, unknown([1, 2, 2, 1]))
    assert replay.bytes_to_host == once.bytes_to_host > 0


@pytest.mark.filterwarnings("error:pt.jit")
def test_arithmetic_is_replayed_whatever_its_bounds():
    function, x = pt.jit(lambda i: i + 1), pt.arange(4.0)
    function(pt.asarray([0, 2]))
    with pytest.raises(IndexError, match="index 4"):
        x[function(pt.asarray([0, 3]))]
    assert pt.explain(function).startswith("1 calls")


@pytest.mark.parametrize("is_recorded_first", [False, True])
def test_a_caller_needs_the_bounds_that_its_callee_relies_on(is_recorded_first):
    inner, x = pt.jit(wander), pt.arange(4.0)
    outer = pt.jit(lambda x, i: inner(x, i + 1))
    if is_recorded_first:
        inner(x, pt.asarray([0, 1, 2, 3]))
    for _ in range(3):
        outer(x, pt.arange(-1, 3))
    with pytest.raises(IndexError, match="index 4"):
        outer(x, pt.arange(4))


@pytest.mark.filterwarnings("error:pt.jit")
def test_a_replay_states_no_bounds_for_more_than_it_has_written():
    @pt.jit
    def clear(square):
        square.reshape(4)[...] = 1

    clear(unknown([0] * 4).reshape(2, 2))
    clear((indices := unknown([0] * 4 + [9]))[:4].reshape(2, 2))
    assert pt.explain(clear).startswith("1 calls")
    with pytest.raises(IndexError, match="index 9"):
        pt.arange(4.0)[indices]


def test_a_recorded_check_neither_sizes_a_count_nor_outlasts_a_write():
    def count(x, i):
        return x[i], pt.bincount(i)

    def walk(x, i):
        for _ in range(4):
            x[i] += 1
            i += 1

    assert pt.jit(count)(pt.arange(9.0), unknown([0, 2]))[1].tolist() == [1, 0, 1]
    function = pt.jit(walk)
    for make in (unknown, pt.asarray, unknown):
        function(pt.zeros(5), make([0, 1]))
        with pytest.raises(IndexError, match="index 5"):
            function(pt.zeros(5), make([0, 2]))


def test_bounds_pass_from_one_replayed_loop_to_the_next():
    def trace_back(scores, extent):
        print(end="")  # The call is then replayed in parts.
        back = pt.zeros((200, 4), int)
        for t in range(200):
            back[t] = (scores * t + scores * scores).argmax(0)
        return pt.arange(extent)[back]

    function, scores = pt.jit(trace_back), pt.eye(4)
    function(scores, 4)
    with costing(waits=0):
        found = function(scores, 4)
    assert "replayed" in pt.explain(function) and found.tolist() == [[0, 1, 2, 3]] * 200
    with pytest.raises(IndexError, match="index 3"):
        function(scores, 3)


def test_intervals_hold_at_the_edges_of_a_dtype():
    ends = (-128, -100, -3, -1, 0, 1, 2, 7, 100, 127)
    spans = [np.arange(a, b + 1).astype(np.int8) for a, b in itertools.combinations(ends, 2)]
    tensors = list(map(pt.asarray, spans))
    names = "add sub mul floordiv mod and_ or_ xor lshift rshift".split()  # noqa: SIM905
    functions = [getattr(operator, name) for name in names] + [lambda a, b: abs(a) + -b]
    pairs = list(itertools.product(zip(spans, tensors), repeat=2))[::7]
    for function, ((a, x), (b, y)) in itertools.product(functions, pairs):
        with np.errstate(all="ignore"):
            values = function(a[:, None], b)
        low, high, _ = interval_of(function(x[:, None], y))
        assert low <= values.min() and values.max() <= high, (function, a, b)


def update(z, c, m):
    z[m] = z[m] * z[m] + c[m]
    z[m, ...] -= 2 * abs(c[m, :])
    z[m, 0] *= -1
    z[m] = z[m] + c[0]


def test_a_masked_update_takes_no_count():
    host = np.arange(12, dtype=np.float32).reshape(4, 3), np.ones((4, 3), np.float32)
    z, c = map(pt.asarray, host)
    for limit in (4, 100, -1):
        with costing():
            update(z, c, z[:, 1] < limit)
        update(*host, host[0][:, 1] < limit)
        assert_array_equal(z.numpy(), host[0])


def test_a_masked_value_keeps_the_elements_that_it_was_taken_with():
    x, m, kept = pt.arange(4.0), pt.asarray([True, False, True, False]), {}
    with costing():
        kept["sum"] = x[m] + 1
        x[...], m[...] = 0, True
    assert kept["sum"].tolist() == [1, 3]
    assert type(kept["sum"]) is pt.Tensor


def test_a_masked_update_raises_what_numpy_raises():
    x, powers = pt.asarray([2, 3, 4]), pt.asarray([2, -1, 0])
    m = powers >= 0
    x[m] = x[m] ** powers[m]
    m = powers <= 0
    with pytest.raises(ValueError, match="negative integer powers"):
        x[m] = x[m] ** powers[m]
    m = powers != 0
    with pytest.raises(ValueError, match=r"\(2,\) \(3,\)"):
        x[m] = x[m] + powers
    m, other = powers != 0, powers < 5
    with pytest.raises(ValueError, match="broadcast"):
        x[m] = x[other] + 1
    m = powers != 0
    with pytest.raises(TypeError):
        x[m] += 0.5
    assert x.tolist() == [4, 3, 1]


def test_several_masks_keep_their_positions():
    x = pt.arange(6.0)
    masks = [x > 1, x < 3]
    pt.flatnonzero(masks[0]).fill(0), pt.nonzero(masks[1])
    with costing():
        results = x[masks[0]], x[masks[1]], pt.flatnonzero(masks[0])
    assert [each.tolist() for each in results] == [[2, 3, 4, 5], [0, 1, 2], [2, 3, 4, 5]]


def test_joins_share_launches():
    host = np.arange(150, dtype=np.float32).reshape(50, 3)
    x = pt.asarray(host)
    for function, launches in (
        (lambda xp, x: xp.stack([x[:, 1], x[:, 0] * 2], axis=1) + 1, 1),
        (lambda xp, x: xp.concatenate([x[:1], x, x[::-2]]) + 1, 1),
        (lambda xp, x: xp.stack([x[n] for n in range(48)]), 6),
    ):
        with costing(launches=launches * (1 + (launches > 1 and is_narrow()))):
            result = pt.fuse(function)(pt, x)
        assert_array_equal(result.numpy(), function(np, host))


def is_narrow():
    """Whether the device's kernels take so few arguments that only four parts share one."""
    return pt.device().max_argument_bytes < 1280
