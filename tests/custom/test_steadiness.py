"""What `pt.jit` must not take for steady, and what it must."""

import configparser
import dataclasses
import dis
import functools
import gc
import itertools
import queue
import signal
import sys
import types
import warnings
from typing import Any

import numpy as np
import pytest
from numpy.random import default_rng
from numpy.typing import NDArray

import portable_tensor as pt
from portable_tensor._custom import bytecode
from portable_tensor._custom.snapshot import Snapshot

pytestmark = pytest.mark.filterwarnings("error:pt.jit")


def says(reason):
    return pytest.warns(RuntimeWarning, match=f"pt.jit cannot replay .*{reason}")


def test_unknown_code_runs_at_each_call(tmp_path):
    batches, path, x = queue.Queue(), str(tmp_path / "x.npy"), pt.zeros(())
    take, load = pt.jit(lambda: pt.asarray(batches.get())), pt.jit(lambda: pt.load(path))
    draw = pt.jit(lambda: x + default_rng().random())
    with says("queue.Queue"), says("load"), says("default_rng"):
        for n in range(4):
            batches.put(n)
            np.save(path, n)
            assert take().item() == load().item() == n
        assert len({draw().item() for _ in range(4)}) == 4


def test_scipy_and_pandas_are_not_taken_for_constants():
    stats, sparse = pytest.importorskip("scipy.stats"), pytest.importorskip("scipy.sparse")
    series = pytest.importorskip("pandas").Series([0.0])
    matrix, x = sparse.csr_array([[1.0]]), pt.zeros(())
    draw = pt.jit(lambda: x + stats.norm.rvs())
    both = pt.jit(lambda: x + matrix.sum()), pt.jit(lambda: x + series.iloc[0])
    with says("scipy.stats"), says("csr_array"), says("Series"):
        assert len({draw().item() for _ in range(4)}) == 4
        for n in range(4):
            matrix.data[0] = series.iloc[0] = n
            assert [each().item() for each in both] == [n, n]


def test_unknown_objects_are_read_at_each_call():
    parser, x = configparser.ConfigParser(), pt.ones(())
    total = functools.cache(lambda: pt.zeros(()))

    @pt.jit
    def add(x):
        total()[...] += x * parser.getint("run", "gain")

    with says("not known to be steady"):
        for gain in ("1", "10", "100"):
            parser["run"] = {"gain": gain}
            add(x)
    assert total().item() == 111


def test_effects_take_place_and_one_warning_says_why():
    losses, steps = [], 0

    @pt.jit
    def step(w):
        nonlocal steps
        losses.append(w.sum())
        steps += 1

    with says("changes a variable") as given:
        for _ in range(50):
            step(pt.ones(2))
    assert (len(losses), steps, len(given)) == (50, 50, 1)


def test_an_exception_may_choose_another_path_at_each_call():
    @pt.jit
    def factor(a):
        try:
            return pt.linalg.cholesky(a)
        except np.linalg.LinAlgError:
            return pt.linalg.cholesky(a + 10 * pt.eye(1))

    with says("line .* catches exceptions"):
        assert [factor(pt.full((1, 1), n)).item() for n in (-1.0, 4.0, 4.0, -1.0)] == [3, 2, 2, 3]


def test_a_failed_check_leaves_the_state_that_a_run_would():
    state = types.SimpleNamespace(phase="idle")

    @pt.jit
    def pick(x, places):
        state.phase = "busy"
        picked = x[places]
        state.phase = "idle"
        return picked

    pick(pt.ones(2), pt.asarray([1]))
    with pytest.raises(IndexError):
        pick(pt.ones(2), pt.asarray([5]))
    assert state.phase == "busy"


def test_the_base_of_a_view_is_its_own():
    total = pt.jit(lambda view: view.base.sum())
    with says("base"):
        assert [total(pt.ones(n)[:16]).item() for n in (1024, 32)] == [1024, 32]


def test_results_are_shared_as_in_a_run(replays):
    def function(x, given):
        y, own = x + 1, []
        return y, y, y[1:], own, own, given

    jitted, earlier = pt.jit(function), None
    for _ in range(3):
        y, again, part, own, same, given = jitted(pt.ones(3), mine := [1])
        assert y is again and part.base is y and y.base is None
        assert own is same and own is not earlier and given is mine
        earlier = own
    assert len(replays) == 2


def test_a_warning_is_given_at_each_call_and_the_filters_stay():
    real = pt.jit(lambda z: z.astype(pt.float32))
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("ignore")
        real(pt.ones(2, pt.complex64))
        warnings.simplefilter("always")
        filters = list(warnings.filters)
        for _ in range(5):
            real(pt.ones(2, pt.complex64))
        assert warnings.filters == filters
    assert [each.category for each in given].count(np.exceptions.ComplexWarning) == 5


def test_a_warning_that_is_shown_once_is_not_shown_again_and_can_become_an_error():
    real, z = pt.jit(lambda z: z.astype(pt.float32)), pt.ones(2, pt.complex64)
    with warnings.catch_warnings(record=True) as given:
        warnings.simplefilter("default")
        for _ in range(5):
            real(z)
        warnings.simplefilter("error")
        with pytest.raises(np.exceptions.ComplexWarning):
            real(z)
    assert len(given) == 1


def test_a_recording_keeps_no_memory_of_its_call():
    double, before = pt.jit(lambda x: x * 2), pt.device().memory_stats()["active_bytes"]
    gc.disable()
    try:
        double(pt.ones(2**16, pt.float32))
        assert pt.device().memory_stats()["active_bytes"] <= before
    finally:
        gc.enable()


def test_numpys_error_modes_count():
    scale = pt.jit(lambda x, n: x * (1 / np.float64(n)))
    with np.errstate(divide="ignore"):
        assert scale(pt.ones(()), 0).item() == np.inf
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        scale(pt.ones(()), 0)


def test_an_unknown_instruction_or_container_is_not_steady(monkeypatch):
    def negative(x):
        return -x

    assert not Snapshot((negative,)).reason
    assert "mappingproxy" in Snapshot((negative, types.MappingProxyType({}))).reason
    real = dis.get_instructions
    renamed = lambda code: [x._replace(opname=x.opname.replace("NEG", "NEW")) for x in real(code)]  # noqa: E731
    monkeypatch.setattr(dis, "get_instructions", renamed)
    monkeypatch.setattr("portable_tensor._custom.snapshot.uses_of", bytecode.uses_of.__wrapped__)
    assert "instruction UNARY_NEWATIVE" in Snapshot((negative,)).reason


def test_all_public_functions_are_steady_but_those_that_reach_outside():
    unsteady = set()
    for module in (pt, pt.fft, pt.linalg, pt.ndimage, pt.nn, pt.random, pt.signal, pt.special):
        public = {name: getattr(module, name) for name in dir(module) if name[0] != "_"}
        unsteady |= {name for name, x in public.items() if callable(x) and Snapshot((x,)).reason}
    outside = "load save savez loadtxt fromfile seterr set_printoptions set_default_device profile"
    assert unsteady >= set(outside.split())
    assert unsteady.isdisjoint(
        {"beta", "cholesky", "conv", "fft", "fuse", "gaussian_filter", "sum"}
    )
    assert len(unsteady) < 40, sorted(unsteady)


class ShapeError(ValueError):
    pass


class Dense:
    def __init__(self, size):
        self.weights = pt.asarray(default_rng(0).random((size, size), np.float32))
        self.history, self.random = [], default_rng(1)

    def __call__(self, x):
        return x @ self.weights

    def save(self, path):
        pt.save(path, self.weights)


@dataclasses.dataclass(frozen=True, slots=True)
class Network:
    layers: list

    def forward(self, x):
        def relu(x: pt.Tensor, floor: float | None = 0) -> NDArray[Any]:
            return pt.maximum(x, floor)

        for number, layer in enumerate(self.layers):
            if x.ndim != 2:
                raise ShapeError(f"layer {number} needs a matrix")
            x = relu(layer(x))
        return x


def test_a_model_is_replayed_whatever_its_other_methods_and_attributes_are(replays):
    network, x = Network([Dense(4), Dense(4)]), pt.ones((4, 4), pt.float32)
    forward = pt.jit(network.forward)
    for turn in range(3):
        network.layers[0].history.append(turn)
        network.layers[1].weights = network.layers[1].weights * 2
        assert forward(x).tolist() == network.forward(x).tolist()
    assert len(replays) == 2


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers that send signals")
def test_a_signal_handlers_calls_are_neither_lost_nor_replayed():
    @pt.jit
    def advance(x, work):
        x += 1
        return sum(n for n in range(work))

    x, handled = pt.zeros(()), []
    handler = lambda *_: handled.append(advance(x, 0))  # noqa: E731
    before = signal.signal(signal.SIGVTALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.03)
        for _ in range(3):
            advance(x, 3_000_000)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert (len(handled), x.item()) == (1, 4)


def test_an_interruption_may_call_the_same_function_anywhere():
    def tracer(frame, event, _):
        if next(lines) == chosen:
            handled.append(advance(x))
        return tracer

    warnings.filterwarnings("ignore", "pt.jit")
    earlier = sys.gettrace()
    for chosen in range(0, 2500, 19):
        advance, x = pt.jit(lambda x: x.__iadd__(1)), pt.zeros(2)
        lines, handled = itertools.count(), []
        sys.settrace(tracer)
        try:
            advance(x), advance(x)
        finally:
            sys.settrace(earlier)
        assert advance(x).tolist() == [3 + len(handled)] * 2, chosen


def test_a_finalisers_work_is_not_replayed():
    class Finalised:
        def __del__(self):
            x[...] += 100

    @pt.jit
    def advance(x):
        x += len([[] for _ in range(50_000)]) // 50_000

    x = pt.zeros(())
    gc.collect()
    cycle = Finalised()
    cycle.itself = cycle
    del cycle
    for _ in range(3):
        advance(x)
    gc.collect()
    assert x.item() == 103
