"""`pt.jit` replays the steady parts of a function that it cannot replay whole."""

import functools
import gc
import importlib.util
import linecache
import math
import threading
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

import portable_tensor as pt
from portable_tensor._custom import recorded_call
from portable_tensor._custom.recordings import Recordings
from portable_tensor._custom.units import unit
from portable_tensor._numpy.scan.known_masks import version_of
from portable_tensor._plans.megakernel import plan as megakernels

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(autouse=True)
def without_megakernels(monkeypatch):
    """Each loop would compile one. One test asks for them."""
    monkeypatch.setattr(recorded_call, "_MEGAKERNEL_THRESHOLD", math.inf)


@pytest.fixture
def recordings(monkeypatch):
    """An entry for each recording of a unit."""
    entries, keep = [], Recordings.keep
    monkeypatch.setattr(unit.Unit, "keep", lambda *given: entries.append(1) or keep(*given))
    return entries


def ones(*shape):
    return pt.ones(shape, pt.float32)


def note_on(text, function):
    """What `explain` says of the line that has this text."""
    (line,) = (x for x in pt.explain(function).splitlines() if text in x.partition("#")[0])
    return line.partition("# ")[2]


def driven(u, steps):
    energy, t = pt.zeros(steps, pt.float32), 0.0
    for n in range(steps):
        u[1:-1] += 0.25 * (u[:-2] - 2 * u[1:-1] + u[2:])
        u[0] = math.sin(t)
        t += 0.01
        energy[n] = u[5]
    return energy, t, n


def test_a_loop_is_replayed_in_the_first_call_with_its_numbers_as_arguments(
    recordings, replays, monkeypatch
):
    monkeypatch.setattr(recorded_call, "_MEGAKERNEL_THRESHOLD", 256)
    monkeypatch.setattr(megakernels, "in_background", lambda job: job() or True)
    expected, jitted = driven(ones(16), 1000), pt.jit(driven)
    with pt.profile() as profile:
        energy, *numbers = jitted(ones(16), 1000)
    assert (energy.tolist(), *numbers) == (expected[0].tolist(), *expected[1:])
    assert len(recordings) < 8 and 60 <= len(replays) < 80
    assert profile.launches < 600
    replays.clear()  # The next call is one replay, with those of the loop inside it.
    assert jitted(ones(16), 1000)[0].tolist() == expected[0].tolist() and len(replays) == 1


def test_replays_go_on_while_their_megakernel_is_compiled(monkeypatch):
    @pt.jit
    def walk(x):
        for n in range(1, 9):
            x[n] = x[n - 1] * 3 - 1
        return x

    def launches():
        with pt.profile() as profile:
            assert walk(pt.ones(9, pt.int16))[8] == 3281
        return profile.launches

    may_start, has_ended, build = (
        threading.Event(),
        threading.Event(),
        megakernels._Megakernel.build,
    )
    slow = lambda self: (may_start.wait(60), build(self), has_ended.set())  # noqa: E731
    monkeypatch.setattr(megakernels._Megakernel, "build", slow)
    monkeypatch.setattr(recorded_call, "_MEGAKERNEL_THRESHOLD", 1)
    before = [launches() for _ in range(3)]
    may_start.set()
    assert has_ended.wait(120) and launches() <= before[-1] - 7


def test_a_long_loop_needs_no_more_memory_than_a_short_one():
    @pt.jit
    def count(x, steps):
        print(end="")
        for n in range(steps):
            x[1:] += n
        return len(gc.get_objects()), pt.device().memory_stats()["active_bytes"]

    (objects, nbytes), (more_objects, more_bytes) = count(ones(4), 200), count(ones(4), 20_000)
    assert more_objects < objects + 1000 and more_bytes <= nbytes


class Solver:
    def __init__(self):
        self.u, self.__sweeps, self.errors = ones(16), 0, []

    def sweep(self, rate):
        self.__sweeps += 1
        self.u[1:] *= rate
        return self.u.sum()

    @pt.jit
    def solve(self):
        error, rate = 16, 0.9
        while error > 1.5:
            error = self.sweep(rate).item()
            self.errors.append(error)
            rate -= 0.001
        return self.__sweeps


def test_control_flow_reads_and_effects_stay_in_python_and_explain_says_so():
    jitted, plain = Solver(), Solver()
    assert jitted.solve() == Solver.solve.__wrapped__(plain) > 20
    assert jitted.errors == plain.errors
    jitted.u[1:] = 1e3
    jitted.solve()
    assert note_on("self.u[1:] *= rate", jitted.solve).startswith("replayed")
    assert note_on("self.u[1:] *= rate", jitted.solve).endswith("rate changes")
    assert "Python" in note_on("self.__sweeps += 1", jitted.solve)
    assert "Python" in note_on(".item()", jitted.solve)
    with pytest.raises(TypeError, match=r"a function that pt\.jit has decorated"):
        pt.explain(driven)


def test_a_number_that_changes_from_call_to_call_is_not_recorded_anew(recordings, replays):
    def descend(weights, rate):
        step = weights * rate
        weights[1:] -= step[1:]
        return step

    for wrap in (lambda f: f, functools.partial, lambda f: lambda *given: f(*given)):
        jitted, ours, plain = pt.jit(wrap(descend)), ones(4), ones(4)
        recordings.clear(), replays.clear()
        for n in range(1, 60):
            assert jitted(ours, 0.1 / n).tolist() == descend(plain, 0.1 / n).tolist()
        assert len(replays) > 30 and len(recordings) < 12


def test_what_a_number_has_chosen_is_not_trusted_for_another():
    def powers(x, table):
        print(end="")
        for n in range(80):
            x[0] = x[1] ** (n % 4 / 2)
            x[2:] += x[0]
        for n in range(80):
            x[:2] += table[pt.zeros(2, pt.int32) + n]

    results = []
    for function in (powers, pt.jit(powers)):
        with pytest.raises(IndexError, match="index 70"):
            function(x := ones(4) * 3, ones(70))
        results.append(x.tolist())
    assert results[0] == results[1]


def pick(x, places):
    print(end="")
    for n in range(40):
        y = x * 2
        x[:1] = y[places[n : n + 1]]
        x[1:] += 1


def test_a_replayed_check_names_the_users_line(replays):
    places = pt.asarray([0] * 39 + [9])
    with pytest.raises(IndexError) as raised:
        pt.jit(pick)(x := ones(4), places)
    lines = [x.line for x in traceback.extract_tb(raised.tb) if x.name == "pick"]
    assert lines[-1] == "x[:1] = y[places[n : n + 1]]"
    assert len(replays) > 20 and x.tolist() == [2**39, 40, 40, 40]


def test_a_handler_finds_the_variables_that_plain_code_leaves():
    def function(x, places):
        try:
            for n in range(40):
                y, last = x * n, n
                x[:1] = x[places[n : n + 1]]
                last = None
        except IndexError:
            return y.tolist(), last

    assert pt.jit(function)(ones(2), pt.asarray([0] * 39 + [9])) == ([39, 39], 39)


def test_changing_numbers_reach_the_kernels_inside_try(replays):
    def function(x):
        t = 0.0
        try:
            for n in range(100):
                x[n] = t
                t += 0.5
        except KeyboardInterrupt:
            pass
        return x.tolist()

    assert pt.jit(function)(ones(100)) == [n / 2 for n in range(100)]
    assert unit.Turns in map(type, replays)


def test_a_unit_that_never_settles_is_given_up(recordings):
    @pt.jit
    def triangle(x, y):
        print(end="")
        for n in range(1, 200):
            x[:n] += 1
            y[1:] += 1

    triangle(x := ones(200), y := ones(4))
    assert (x.tolist(), y.tolist()) == ([*range(200, 0, -1)], [1, 200, 200, 200])
    assert len(recordings) < 10
    assert "keeps changing" in note_on("x[:n]", triangle)
    assert note_on("y[1:]", triangle).startswith("replayed")


def test_what_is_quicker_as_plain_code_is_not_replayed(replays, monkeypatch):
    monkeypatch.setattr(Recordings, "replays_all", False)
    layers = [ones(4) for _ in range(50)]
    jitted = pt.jit(lambda x: x + layers[7])
    assert all(jitted(ones(4)).tolist() == [2] * 4 for _ in range(30))
    assert not replays and "too little work" in pt.explain(jitted)


def test_a_file_that_has_changed_is_no_source(tmp_path):
    text = "def add(x):\n    print(end='')\n    for _ in range(9):\n        x[1:] += {}\n"
    (path := tmp_path / "changed.py").write_text(text.format(1))
    spec = importlib.util.spec_from_file_location("changed", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text(text.format(2))
    linecache.checkcache()
    with pytest.warns(RuntimeWarning, match="cannot replay add.*print"):
        pt.jit(module.add)(x := ones(2))
    assert x.tolist() == [1, 10]


def test_code_that_looks_at_its_variables_or_its_caller_sees_no_difference():
    def names(x):
        y = x + 1
        return sorted(locals())

    def warn():
        warnings.warn("careful", stacklevel=2)

    def function(x):
        warn()
        return names(x)

    with pytest.warns(UserWarning) as given:
        assert pt.jit(function)(ones(2)) == ["x", "y"]
    assert [x.lineno for x in given] == [function.__code__.co_firstlineno + 1]


def test_lambdas_on_one_line_are_not_mistaken_for_each_other():
    def add(x, by=lambda extra=lambda: 1: extra() + 2, other=lambda: 7):
        print(end="")
        x += by() * other()

    pt.jit(add)(x := ones(1))
    assert x.tolist() == [22]


def test_a_deep_expression_and_a_deep_recursion_work():
    terms = " + ".join(["n"] * 130)
    text = f"def add(x):\n    print(end='')\n    for n in range(9):\n        x[1:] += {terms}\n"
    linecache.cache["deep"] = len(text), None, text.splitlines(keepends=True), "deep"
    exec(compile(text, "deep", "exec"), space := {})

    def count(n):
        return 1 + count(n - 1) if n else 0

    with warnings.catch_warnings(action="ignore"):
        pt.jit(space["add"])(x := ones(2))
    assert x.tolist() == [1, 1 + 130 * 36]
    assert pt.jit(count)(600) == 600


def test_threads_share_the_units():
    jitted, expected = pt.jit(driven), driven(ones(16), 140)[0].tolist()
    with ThreadPoolExecutor(3) as pool:
        results = pool.map(lambda steps: jitted(ones(16), steps)[0].tolist(), range(131, 140))
        assert all(each == expected[: len(each)] for each in results)


def escaping(c, steps):
    gc.isenabled()  # This is not steady, so only units are replayed.
    z = pt.zeros_like(c)
    for n in range(steps):
        inside = abs(z) < 2
        z[inside] = z[inside] ** 2 + c[inside]
        c[inside] *= 0.99 + n % 2 / 50
    return z, c


def halved(x):
    x[x > 1] = x[x > 1] / 2 + 0.125
    return x + 1


def test_masked_updates_are_replayed():
    jitted = pt.jit(escaping)
    got, expected = (f(pt.linspace(-3, 1, 50), 40) for f in (jitted, escaping))
    assert [x.tolist() for x in got] == [x.tolist() for x in expected]
    assert note_on("z[inside] =", jitted).startswith("replayed")
    jitted = pt.jit(halved)
    for first in range(4):
        got, expected = (f(pt.arange(9.0) - first) for f in (jitted, halved))
        assert got.tolist() == expected.tolist()
    assert pt.explain(jitted).startswith("3 calls")


def damped(x, steps):
    gc.isenabled()  # This is not steady, so only units are replayed.
    for n in range(steps):
        x += 0.25 * n
        x[x > 3] = x[x > 3] / 2
    return x


def test_a_comparison_with_a_constant_is_one_mask_beside_changing_numbers():
    jitted = pt.jit(damped)
    assert jitted(pt.arange(9.0), 20).tolist() == damped(pt.arange(9.0), 20).tolist()
    assert note_on("x[x > 3] =", jitted).endswith("n changes")


def thresholds(x, steps):
    gc.isenabled()  # This is not steady, so only units are replayed.
    for n in range(steps):
        x[x > n] = x[x > min(n, 12)] + 0.0
    return x


def moved(x, target, source):
    x[target] = x[source] * 2
    return x + 1


def test_masks_that_are_equal_only_while_recorded_are_not_taken_as_one():
    with pytest.raises(ValueError, match="broadcast"):
        pt.jit(thresholds)(pt.arange(50.0), 20)
    jitted, base = pt.jit(moved), pt.arange(9.0)
    for last in (1, 1, 1, 8):
        (
            version_of(first := base < 2),
            version_of(second := base < 2),
        )  # Both are known by their origins.
        second = second if last == 1 else base > 6
        assert jitted(base.copy(), first, second)[1] == 2 * last + 1


def bouncing(f, walls, steps, turn_to_move=-1):
    for n in range(steps):
        if n == turn_to_move:
            walls[0] = True
        kept = f[walls, ::-1] * 2
        f += pt.roll(f, 1, 0) * 0.25
        f[walls] = kept + kept.sum()
    return f


def test_a_mask_that_stays_the_same_is_steady():
    jitted, own = pt.jit(bouncing), [pt.arange(9) % 4 == 1 for _ in range(2)]

    def compare(*given):
        pairs = zip((jitted, bouncing), own)
        got, expected = (f(pt.arange(18.0).reshape(9, 2), x, *given) for f, x in pairs)
        assert got.tolist() == expected.tolist()

    for _ in range(9):
        compare(12)
    assert not pt.explain(jitted).startswith("0 calls")
    for mask in own:
        mask[2] = True
    compare(12)
    own[:] = [pt.arange(9) % 4 == 2 for _ in range(2)]
    compare(12)
    assert "Python" not in note_on("kept = f", jitted)
    compare(12, 8), compare(12, 8)
