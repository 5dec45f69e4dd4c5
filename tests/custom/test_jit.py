"""A replay must do what the function would, and never be stale."""

import collections
import dataclasses
import sys
import time
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import portable_tensor as pt

pytestmark = pytest.mark.filterwarnings("error:pt.jit")
SCALE = 2.0
SCALING = pt.Kernel("scale", ["y", "x", "by"], "${y.flat()} = by * ${x.flat()};", outputs=["y"])


def normal(*shape, seed=0):
    return pt.asarray(np.random.default_rng(seed).normal(size=shape).astype(np.float32))


def relax(index, new, old):
    new[index] = old[index] * 2


def scatter(index, totals, places):
    totals[places[index]] += 1


def stepping(a, b):
    for _ in range(5):
        b[1:-1] = (a[:-2] + a[2:]) / 2
        a += a[::-1] * 0.5 - b
        a[0, 0] = a[1, :5] @ b[2, :5]
    return a, b[1:].T


def coordinates(a, b):
    SCALING(a, b, 0.5)
    pt.for_each(a.shape, relax, b, a)
    pt.for_each((7,), scatter, a[0], (abs(b[0, :7]) * 3).astype(pt.int32))
    return a + b


def updates(a, b):
    places = (abs(a[0]) * 3).astype(pt.int32)
    pt.add.at(b, places, a)
    a[places] = b
    return b[places], places**places


def constants(a, b):
    table = pt.asarray(np.arange(70, dtype=np.float32))
    table += a[0]
    return table, pt.asarray([1, 2]), b[[3, 1]] + np.ones(70, np.float32), pt.empty(0)


def spd(a):
    return a @ a.T + 70 * pt.eye(70, dtype=a.dtype)


FUNCTIONS = {
    "steps": stepping,
    "products": lambda a, b: [pt.maximum(a @ b + b[0], 0) @ a[0], (a * b).sum(), pt.sort(a)],
    "transforms": lambda a, b: [pt.fft.rfft2(a), pt.fft.fft(b[:, :67]), pt.cumsum(a, 0)],
    "factors": lambda a, b: [pt.linalg.cholesky(spd(a)), pt.linalg.solve(spd(a), b)],
    "spectra": lambda a, b: [*pt.linalg.eigh(spd(a)), *pt.linalg.svd(b), *pt.linalg.qr(a)],
    "networks": lambda a, b: [pt.nn.softmax(pt.nn.conv(a[None, None], b[None, None, :3, :3]))],
    "coordinates": lambda a, b: [coordinates(a, b)],
    "updates": updates,
    "constants": constants,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_replay_has_the_functions_results_and_writes(name, replays):
    jitted = pt.jit(FUNCTIONS[name])
    outcomes = []
    for seed in range(4):
        for function in (jitted, FUNCTIONS[name]):
            a, b = normal(70, 70, seed=seed), normal(70, 70, seed=seed + 9)
            outcomes.append([*function(a, b), a, b])
    for got, expected in zip(outcomes[::2], outcomes[1::2]):  # each call's results are its own
        for one, other in zip(got, expected, strict=True):
            assert_array_equal(one.numpy(), other.numpy(), strict=True)
    assert len(replays) == 3


def test_arguments_and_results_may_be_nested(replays):
    Pair = collections.namedtuple("Pair", "low high")
    jitted = pt.jit(lambda d, *, by: {"pair": Pair(d["x"][0], d["x"][1] * by), "n": 3})
    for n in range(3):
        x = pt.full(2, n)
        result = jitted({"x": [x, x + 1]}, by=2)
        assert result["pair"].low is x and result["n"] == 3
        assert result["pair"].high.tolist() == [2 * n + 2] * 2
    assert len(replays) == 2


def test_shapes_scalars_and_overlap_are_part_of_the_signature_but_offsets_are_not(replays):
    def shift(to, source, by):
        to[...] = source + by
        return to[1:]

    jitted = pt.jit(shift)
    host = np.arange(64.0)
    x = pt.asarray(host)
    calls = [(0, 8, 1), (16, 24, 1), (40, 48, 1), (0, 2, 1), (0, 8, 1.5), (0, 8, 0.0), (0, 8, -0.0)]
    for to, source, by in calls:
        got = jitted(x[to : to + 4], x[source : source + 4], by)
        assert_array_equal(got.numpy(), shift(host[to : to + 4], host[source : source + 4], by))
        assert_array_equal(x.numpy(), host)
    assert len(replays) == 2


@dataclasses.dataclass
class Layer:
    weights: list
    gain: float = 1.0

    @pt.jit
    def __call__(self, x):
        return self.scaled(x + self.weights[0])

    def scaled(self, x):
        return x * self.gain * SCALE


def test_what_a_function_captures_is_never_stale(monkeypatch, replays):
    bias, table, settings = pt.ones(2), np.zeros(2), types.SimpleNamespace(shift=0)
    layer = Layer([pt.zeros(2)])
    function, x = pt.jit(lambda x: layer(x) + bias + table + settings.shift), pt.ones(2)

    def value():
        first, second = function(x).tolist(), function(x).tolist()
        assert first == second
        return first[0]

    assert value() == 3
    bias += bias[::-1]
    assert value() == 4
    bias = pt.full(2, 10.0)
    assert value() == 12
    table[:] = 100
    settings.shift = 1000
    assert value() == 1112
    layer.weights[0] = pt.ones(2)
    layer.gain = 2.0
    assert value() == 1118
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    assert value() == 1122
    assert len(replays) == 8


def test_a_module_that_is_imported_inside_is_watched(monkeypatch, replays):
    step, place = 1, 0
    settings = types.ModuleType("settings_of_a_test")
    settings.shift = 0
    monkeypatch.setitem(sys.modules, settings.__name__, settings)

    @pt.jit
    def function(x):
        import settings_of_a_test

        x[0] += step
        x[place] += 10
        return x + settings_of_a_test.shift

    assert [function(pt.zeros(2)).tolist() for _ in range(2)] == [[11, 0]] * 2
    assert len(replays) == 1
    step = 2
    assert function(pt.zeros(2)).tolist() == [12, 0]
    place = 1
    assert function(pt.zeros(2)).tolist() == [2, 10]
    settings.shift = 100
    assert function(pt.zeros(2)).tolist() == [102, 110]


def test_a_function_that_cannot_be_replayed_stays_right_and_says_why():
    state, hidden = {"steps": 0, "total": pt.zeros(())}, pt.zeros(())
    reveal = {0: hidden}.get
    host_numbers = np.random.default_rng(0)

    def counting(x):
        state["steps"] += 1
        return x * state["steps"]

    def rebinding(x):
        state["total"] = state["total"] + x
        return state["total"]

    def threaded(x):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(hidden.__iadd__, x).result()
        return reveal(0) * 1

    for function in (counting, rebinding, threaded):
        jitted = pt.jit(function)
        with pytest.warns(RuntimeWarning, match=f"cannot replay {function.__name__}"):
            assert [jitted(pt.ones(())).item() for _ in range(4)] == [1, 2, 3, 4]
    for function in (lambda x: x * host_numbers.random(), lambda x: x * time.perf_counter()):
        jitted = pt.jit(function)
        with pytest.warns(RuntimeWarning, match="cannot replay"):
            assert len({jitted(pt.ones(())).item() for _ in range(4)}) == 4


def test_generators_advance_as_without_it(replays):
    def draw(generator, x):
        fixed = pt.random.default_rng(5).random(3, pt.float32)
        return generator.normal(size=3) + generator.random(3, pt.float32) + fixed + x

    jitted = pt.jit(draw)
    ours, plain, x = pt.random.default_rng(1), pt.random.default_rng(1), pt.zeros(3)
    for _ in range(4):
        assert_array_equal(jitted(ours, x).numpy(), draw(plain, x).numpy())
    assert (len(replays), ours.random().item()) == (3, plain.random().item())


def test_status_flags_still_raise():
    factor, pick = pt.jit(pt.linalg.cholesky), pt.jit(lambda x, places: x[places])
    for _ in range(2):
        assert factor(pt.eye(3)).tolist() == np.eye(3).tolist()
        assert pick(pt.arange(3), pt.asarray([2])).tolist() == [2]
        with pytest.raises(np.linalg.LinAlgError):
            factor(-pt.eye(3))
        with pytest.raises(IndexError, match="index 7"):
            pick(pt.arange(3), pt.asarray([7]))


def test_writes_before_an_error_have_taken_place():
    def turn_and_pick(x, places):
        x += x[::-1] * 2
        return (x * 3)[places]

    jitted = pt.jit(turn_and_pick)
    jitted(pt.asarray([1, 2]), pt.asarray([0]))
    with pytest.raises(IndexError):
        jitted(x := pt.asarray([1, 2]), pt.asarray([5]))
    assert x.tolist() == [5, 4]


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x if x.sum() > 0 else -x,
        lambda x: x[x > 0],
        lambda x: x.numpy(),
        lambda x: x[x.argmax()],
    ],
)
def test_a_function_that_reads_values_is_right_and_names_the_line_once(function):
    jitted, line = pt.jit(function), function.__code__.co_firstlineno
    with pytest.warns(RuntimeWarning, match=f"line {line} of .*test_jit.py .*values") as given:
        for values in ([1, 2, 3], [-5, 1, 0], [7, -9, 1]) * 3:
            assert jitted(pt.asarray(values)).tolist() == function(pt.asarray(values)).tolist()
    assert len(given) == 1


def test_threads_record_and_replay_side_by_side():
    weights = normal(20, 20)
    jitted = pt.jit(lambda x, n: pt.tanh(x @ weights) * n + x.sum())

    def work(seed):
        for turn in range(30):
            x, n = normal(20, 20, seed=seed + turn), turn % 5
            assert_array_equal(jitted(x, n).numpy(), jitted.__wrapped__(x, n).numpy())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_temporaries_share_memory_and_recordings_are_bounded(reopened, replays):
    def chain(x):
        for _ in range(30):
            x = pt.cumsum(x[1:]) / 1e6
        return x

    with reopened() as device:
        jitted = pt.jit(chain)
        x = pt.ones(2**18, pt.float32)
        jitted(x)
        before = device.memory_stats()
        jitted(x)
        after = device.memory_stats()
        assert after["allocations"] - before["allocations"] <= 6
        assert after["active_bytes"] == x.nbytes
    jitted = pt.jit(lambda x: x + 1)
    for n in range(1, 41):
        for _ in range(8):
            assert jitted(x[:n]).sum().item() == 2 * n
    assert len(jitted.__jit__.kept) == 32


def test_an_uploaded_constant_is_not_reused_for_another_result():
    upload = pt.jit(lambda: (pt.asarray(np.float32([1, 2])), pt.asarray(np.float32([7]))))
    assert [[each.tolist() for each in upload()] for _ in range(3)] == [[[1, 2], [7]]] * 3
