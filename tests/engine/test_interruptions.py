"""Python code that runs in the middle of an operation gets right values, and disturbs nothing."""

import contextlib
import gc
import itertools
import signal
import threading
import time
from unittest import mock

import numpy as np
import pytest
from interruptions import interrupted

import portable_tensor as pt
from portable_tensor._custom.recordings import Recordings
from portable_tensor._runtime import profiler
from portable_tensor._runtime.memory.pool import Memory
from portable_tensor._runtime.programs.compiler import Compiler
from portable_tensor._runtime.side_by_side import side_by_side

FUSION = pytest.mark.parametrize("fuse", [True, False], ids=["fused", "unfused"])


class Counting:
    """A loop whose tensors count its steps, and handlers that check them."""

    def __init__(self):
        self.x, self.one = pt.asarray(np.zeros(64)), pt.asarray(np.ones(64))
        self.w, self.own = pt.asarray(np.arange(64.0)), pt.asarray(np.zeros(64))
        self.started = self.finished = self.handled = self.added = 0
        self.faults = []

    def step(self):
        self.started += 1
        self.x += self.one * 2 - self.one
        self.finished += 1

    def step_by_parts(self):
        self.started += 1
        self.x[::-1] = self.x + pt.cumsum(self.one)[0]
        self.finished += 1

    def require(self, condition, *seen):
        if not condition:  # An error in a finaliser would only be printed.
            self.faults.append(seen)

    def read(self):
        seen = self.x.numpy()
        self.require(self.finished <= seen.min() == seen.max() <= self.started, seen, self.started)

    def compute(self):
        self.require((total := (self.w * 2).sum().item()) == 4032, total)

    def defer(self):
        self.own += self.one * 2 - self.one
        self.added += 1

    def handle(self):
        (self.read, self.defer, self.compute, self.defer, self.read)[self.handled % 5]()
        self.handled += 1

    def check(self):
        assert not self.faults
        assert self.handled > 10
        assert self.x.tolist() == [self.finished] * 64
        assert self.own.tolist() == [self.added] * 64


@FUSION
@pytest.mark.parametrize("step", [Counting.step, Counting.step_by_parts])
@pytest.mark.parametrize("period", [1, 37, 401])
def test_a_debugger_may_stop_at_any_bytecode(fuse, step, period):
    loop = Counting()
    with pt.options(fuse=fuse):
        for _ in range(5):
            step(loop), loop.handle()
        with interrupted(loop.handle, period):
            for count in range(1 + min(period, 40)):
                step(loop)
                if count % 3 == 0:
                    loop.read()
    loop.check()


def test_a_debugger_may_stop_while_kernels_are_planned_and_compiled(reopened):
    with reopened():
        loop = Counting()
        with interrupted(loop.handle, 1999):
            loop.step_by_parts(), loop.read()
    loop.check()


def test_a_debugger_may_stop_in_a_replay_and_in_a_profile():
    loop = Counting()
    step = pt.jit(lambda x, one: x.__iadd__(one * 2 - one))
    for count in range(24):
        watching = pt.profile() if count % 2 else contextlib.nullcontext()
        with watching, interrupted(loop.handle, 53) if count > 1 else contextlib.nullcontext():
            loop.started += 1
            step(loop.x, loop.one)
            loop.finished += 1
    loop.check()


def test_a_handler_inside_a_profile_starts_no_helper_that_would_wait_for_it(monkeypatch):
    x, threads = pt.asarray([1]), set()

    def job(_):
        time.sleep(0.02)
        threads.add(threading.get_ident())

    def handler(*_):
        side_by_side(job, range(4), 2, x.device.commands.guard)

    monkeypatch.setattr(profiler.Profile, "_add", handler)
    with pt.profile():
        x.numpy()
    assert threads == {threading.get_ident()}


def test_no_update_is_lost_when_both_sides_write_one_tensor():
    x, count = pt.asarray(np.zeros(8)), itertools.count()

    def add():
        x.__iadd__(1), next(count)

    with interrupted(lambda: (add(), x.numpy()), 29):
        for _ in range(20):
            add(), x.numpy()
    assert x.tolist() == [next(count)] * 8


@FUSION
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_a_signal_handler_may_use_tensors(fuse):
    loop = Counting()

    def handler(*_):
        loop.handle()
        if loop.handled < 200:
            signal.setitimer(signal.ITIMER_REAL, 1e-4)

    earlier = signal.signal(signal.SIGALRM, handler)
    try:
        with pt.options(fuse=fuse):
            handler()
            while loop.handled < 200:
                loop.step()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)
    loop.check()


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_a_repeating_timer_may_ask_for_the_kernel_that_is_being_compiled(reopened, monkeypatch):
    build = Compiler._build

    def slow_build(*arguments):
        time.sleep(0.2)  # Many ticks come meanwhile, whatever the caches hold.
        return build(*arguments)

    monkeypatch.setattr(Compiler, "_build", slow_build)
    with reopened():
        loop = Counting()
        earlier = signal.signal(signal.SIGALRM, lambda *_: loop.handle())
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
            while loop.handled < 20:
                loop.step()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, earlier)
    monkeypatch.undo()
    loop.check()


@FUSION
def test_a_finaliser_may_use_tensors(fuse):
    loop, thresholds = Counting(), gc.get_threshold()

    class Cycle:
        def __init__(self):
            self.itself = self

        def __del__(self):
            loop.handle()

    try:
        with pt.options(fuse=fuse):
            for count in range(200):
                gc.set_threshold(1 + count % 23, 1, 10**6)
                Cycle()
                loop.step()
    finally:
        gc.set_threshold(*thresholds)
        gc.collect()
    loop.check()


@FUSION
def test_ctrl_c_at_any_bytecode_neither_repeats_nor_halves_an_operation(fuse):
    def stop():
        raise KeyboardInterrupt

    x, y = pt.asarray([0, 0]), pt.asarray([0])
    with pt.options(fuse=fuse):
        for period in range(2, 1500, 7):
            before = x.tolist()[0]
            y += 1
            with contextlib.suppress(KeyboardInterrupt), interrupted(stop, period):
                x += x[::-1] * 0 + 1
                x.numpy()
            assert x.tolist() in ([before] * 2, [before + 1] * 2)
    assert y.item() == len(range(2, 1500, 7))
    assert gc.isenabled()


def test_ctrl_c_in_a_replay_leaves_variables_and_tensors_as_plain_code_could(monkeypatch):
    monkeypatch.setattr(Recordings, "replays_all", True)

    def stop():
        raise KeyboardInterrupt

    @pt.jit
    def count(x, turns, interruption):
        begun, ended, twice = 0, 0, x * 2
        try:
            with interruption:
                for _ in range(turns):
                    begun += 1
                    x += 1
                    twice = x * 2
                    ended += 1
        except KeyboardInterrupt:
            pass
        return begun, x.tolist()[0], twice.tolist()[0] // 2, ended

    for _ in range(10):
        bytecodes = itertools.count()
        assert count(pt.asarray([0, 0]), 3, interrupted(bytecodes.__next__, 1)) == (3,) * 4
    ends, total = set(), next(bytecodes)
    for period in range(total, max(total - 1500, 0), -11):  # The launches come near the end.
        counts = count(pt.asarray([0, 0]), 3, interrupted(stop, period))
        assert sorted(counts, reverse=True) == [*counts] and counts[0] - counts[-1] <= 1
        ends.add(counts[-1])
    assert len(ends) > 1 and "# replayed" in pt.explain(count)


def stall(work):
    """Record `work`, and let its launch fail for lack of memory."""
    result = work()
    with mock.patch.object(Memory, "allocate", side_effect=MemoryError), pytest.raises(MemoryError):
        pt.device().synchronize()
    return result


def test_a_busy_handler_does_not_starve_reads_beside_failed_work():
    x, own, turns = pt.asarray([1, 2]), pt.asarray([0]), itertools.count()

    def handle():
        assert next(turns) < 2000, "the read never ends"
        own.__iadd__(1).item()

    failed = stall(lambda: [x * n for n in range(40)])
    with interrupted(handle, 400):
        assert (x + 1).tolist() == [2, 3] and failed[7].tolist() == [7, 14]


def test_a_handler_may_record_work_on_a_failed_result_in_the_middle_of_a_launch():
    for period in range(50, 900, 5):
        x, other, made = pt.asarray([1, 2]), pt.asarray([5, 6]), []
        kept = stall(lambda x=x: x.__iadd__(10) * 2)
        unrelated = other + 1
        with interrupted(lambda x=x, made=made: made or made.append(x + 1), period):
            assert unrelated.tolist() == [6, 7]
        assert (made[0].tolist(), kept.tolist()) == ([12, 13], [22, 24])


def test_a_handler_may_move_large_arrays_and_draw_from_the_same_generator():
    large, rng, drawn = pt.asarray(np.ones(2**22, np.float32)), pt.random.default_rng(0), []
    with interrupted(lambda: drawn.append(large.numpy().sum()), 53):
        assert large.numpy().sum() == 2**22
    assert set(drawn) == {2**22}
    drawn.clear()
    rng.random(1).item()
    with interrupted(lambda: drawn.append(rng.random(1).item()), 151):
        for _ in range(20):
            drawn.append(rng.random(1).item())
    assert sorted(drawn) == sorted(
        np.random.Generator(np.random.Philox(0)).random(len(drawn) + 1)[1:]
    )


@FUSION
@pytest.mark.parametrize("period", [7, 23])
def test_a_check_in_the_middle_of_a_write_is_not_remembered(fuse, period):
    x, first = pt.arange(4.0), pt.arange(1)

    def use():
        with contextlib.suppress(IndexError):
            x[indices]

    for write in (lambda own: own.__setitem__(first, 4), lambda own: own.__iadd__(4)):
        indices = pt.zeros(3).astype(int)
        with pt.options(fuse=fuse), interrupted(use, period):
            write(indices)
        with pytest.raises(IndexError):
            x[indices]


@pytest.mark.parametrize("period", [5, 31, 101])
def test_a_masked_value_may_be_read_in_the_middle_of_its_update(period):
    x, held, seen = pt.arange(4.0), {}, set()
    # A line that once needed a count never defers its read again, so each case has its own.
    exec(compile("held[0] = x[x > 1]", f"<{period}>", "exec"), {"x": x, "held": held})
    value = held[0]
    assert type(value) is not pt.Tensor
    with interrupted(lambda: seen.add(tuple(value.tolist())), period):
        value += 1
    assert value.tolist() == [3, 4]
    assert seen <= {(2, 3), (3, 4)}
