"""Deferred work: what it saves, and that nobody can tell but by the clock."""

import gc
import pickle
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import portable_tensor as pt
from portable_tensor._engine import executables
from portable_tensor._interop.pickles import _Unplaced
from portable_tensor._plans.megakernel import plan as megakernels

MIB = 2**20


@pytest.fixture
def device(reopened):
    with reopened() as fresh:
        yield fresh


def launches(function):
    with pt.profile() as profile:
        _held = pt.fuse(function)()
    return profile.launches


def active(device):
    """Without the flush that `memory_stats` makes."""
    return device.memory.stats()["active_bytes"]


def test_a_stencil_is_one_launch_with_no_temporary(device):
    host = np.random.default_rng(0).random((70, 90), np.float32)
    a, b = pt.asarray(host), pt.asarray(np.zeros_like(host))

    def step(a, b):
        b[1:-1, 1:-1] = 0.2 * (
            a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1]
        )

    before = device.memory_stats()["allocations"]
    with pt.profile() as profile:
        step(a, b)
    assert (profile.launches, device.memory_stats()["allocations"]) == (1, before)
    assert "add+multiply" in str(profile)
    step(host, expected := np.zeros_like(host))
    assert_array_equal(b.numpy(), expected)


FUSING = {
    "fills and ranges": lambda x: pt.ones((40, 40)) * pt.arange(40)[:, None] + pt.zeros(40) - x,
    "casts": lambda x: (x.astype(pt.int32) + 1).astype(pt.float32),
    "views of results": lambda x: (x * 2)[1:].T - (x + 1)[:-1].T,
    "roll": lambda x: pt.roll(x, 1, 0) + pt.roll(x, -1, 1),
    "pad": lambda x: pt.pad(x, 1) * 2 + 1,
    "two results": lambda x: (x + 1, x * 2),
    "a reduction and its tail": lambda x: (x * x).sum(0) / x[0],
    "a vector's product": lambda x: 2 * x @ x[0] + x[1],
    "a product's tail": lambda x: pt.maximum(x @ x + x[0], 0),
    "elements": lambda x: x.__setitem__((3, 3), x[3, 3] - x[2, :3] @ x[:3, 1] / x[0, 0]),
}


@pytest.mark.parametrize("name", FUSING)
def test_this_is_one_launch(name):
    x = pt.asarray(np.ones((40, 40), np.float32))
    assert launches(lambda: FUSING[name](x)) == 1


def test_a_result_that_nobody_holds_is_never_computed():
    x = pt.asarray(np.ones(9))
    assert launches(lambda: (x * 2).sum() is None) == 0


def test_a_write_does_not_pass_a_pending_read():
    x = pt.arange(4.0)
    y = x * 2
    x[1:] = x[:-1].copy()
    x += x[::-1]
    assert (y.tolist(), x.tolist()) == ([0, 2, 4, 6], [2, 1, 1, 2])
    y = x + 1
    writer = threading.Thread(target=x.__iadd__, args=(99,))
    writer.start()
    writer.join()
    assert (y.tolist(), x.tolist()) == ([3, 2, 2, 3], [101, 100, 100, 101])


def test_two_expressions_are_not_taken_for_one():
    p, q = pt.asarray([2.0]), pt.asarray([5.0])
    for _ in range(3):
        assert ((p * q - p).item(), (p * q - q).item(), (p * p - q).item()) == (8, 5, -1)


def test_a_branch_waits_also_inside_fuse():
    x = pt.asarray([3.0, 4.0])
    assert pt.fuse(lambda: "near" if (x * x).sum() < 26 else "far")() == "near"


def test_pending_work_pins_few_operands(device):
    total, most = pt.zeros(MIB, pt.float32), 0
    for _ in range(100):
        total = total + pt.asarray(np.ones(MIB, np.float32))
        most = max(most, active(device))
    assert most <= 6 * 4 * MIB
    assert total[5].item() == 100


def test_stored_temporaries_share_their_memory(device):
    u = pt.asarray(np.ones(MIB, np.float32))
    for _ in range(20):
        u = u[:-2] + u[1:-1] + u[2:]
    assert np.isclose(u[7].item(), 3.0**20)
    stats = device.memory_stats()
    assert stats["active_bytes"] + stats["cached_bytes"] <= 6 * 4.25 * MIB


def test_work_stays_pending_until_there_is_room(device):
    x, hog = pt.asarray(np.ones(MIB, np.uint8)), pt.empty(MIB, pt.uint8)
    device.set_memory_limit(2 * MIB + 1000)
    y, unwanted = x + 1, x * 9
    x[0] = 5
    with pytest.raises(MemoryError):
        y.numpy()
    del hog, unwanted
    assert (y.numpy()[:2].tolist(), x.numpy()[:2].tolist()) == ([2, 2], [5, 1])
    with pytest.raises(MemoryError):  # a result that can never fit is refused at the call
        x.astype(pt.float32)


def failed_results(device):
    device.set_memory_limit(22 * MIB)
    x = pt.asarray(np.ones(MIB, np.float32))
    results = [x * i for i in range(10)]
    with pytest.raises(MemoryError):
        results[-1].numpy()
    return x, results


def test_after_a_memory_error_all_other_work_goes_on(device, tmp_path):
    x, _results = failed_results(device)
    pt.save(tmp_path / "x.npy", x)
    assert np.load(tmp_path / "x.npy").sum() == MIB
    assert (pt.ones(1).item(), (x * 2).numpy()[-1], pt.cumsum(x)[3].item()) == (1, 2, 4)
    device.synchronize()
    for _ in range(300):
        x = x + 1
    assert x[0].item() == 301


@pytest.mark.parametrize("write", [lambda x: x.__iadd__(1), lambda x: pt.cumsum(x, out=x)])
def test_work_that_failed_keeps_the_values_that_it_was_given(device, write):
    x, results = failed_results(device)
    write(x)
    assert x[1].item() == 2
    assert [results.pop()[1].item() for _ in range(10)] == [*range(9, -1, -1)]
    assert device.memory_stats()["active_bytes"] < 9 * MIB


def test_only_work_that_needs_the_failed_work_fails_again(device):
    x, results = failed_results(device)
    late = [each + 1 for each in results]
    assert (x + 2)[0].item() == 3
    with pytest.raises(MemoryError):
        pt.sort(pt.stack(late[:2]))
    assert pt.ones(1).item() == 1
    del results
    device.set_memory_limit(None)
    assert [each[0].item() for each in late] == [*range(1, 11)]


def test_a_failure_of_any_kind_stays_one_failure(device, monkeypatch):
    def fail(*_):
        raise RecursionError

    x = pt.asarray([1.0, 2.0])
    y = x * 3
    with monkeypatch.context() as patch:
        patch.setattr(device.compiler, "_build", fail)
        with pytest.raises(RecursionError):
            y.numpy()
        device.synchronize()
    assert y.tolist() == [3, 6]


def test_a_read_survives_a_failure_of_the_code_that_interrupts_it(device, monkeypatch):
    build, results = device.compiler._build, []

    def interrupted(*arguments):
        monkeypatch.undo()
        results.extend(failed_results(device))
        return build(*arguments)

    y = pt.asarray([1.5, 2.5]) * 3
    monkeypatch.setattr(device.compiler, "_build", interrupted)
    assert y.tolist() == [4.5, 7.5]
    assert results


def test_the_caches_hold_a_bounded_number_of_calls(reopened, monkeypatch):
    monkeypatch.setattr(executables, "_MOST_WEIGHT", 256)

    def patterns():
        gc.collect()
        return sum(type(x) is executables.CallPattern for x in gc.get_objects())

    with reopened():
        x, total, before = pt.asarray(np.ones(700)), 0, patterns()
        for length in range(2, 700):
            total = total + x[:length].sum()
        assert total == sum(range(2, 700))
        assert patterns() - before <= 8
        for length in range(2, 700):
            assert x[:length].sum().item() == length
        assert patterns() - before <= 256 // 5 + 1
        assert max(cache.cache_info().currsize for cache in executables.MEMOIZED) < 300


def test_changing_shapes_push_out_only_the_kernels_that_are_not_used(reopened, monkeypatch):
    monkeypatch.setattr(executables, "_MOST_WEIGHT", 256)
    with reopened() as device:
        x = pt.asarray(np.ones(700))
        assert pt.sort(x).tolist()[0] == 1 and x[:100].sum().item() == 100
        kernels = {each.origin[0]: weakref.ref(each) for each in device.compiler.kernels}
        for length in range(100, 400):
            assert x[:length].sum().item() == length
        gc.collect()
        kept = {name.partition("/")[0] for name, each in kernels.items() if each()}
        assert "reduce" in kept and "sort" not in kept
        assert any(name.startswith("sort/") for name in kernels)


def test_rebinding_many_tensors_needs_room_for_few_more(device):
    parts = [pt.asarray(np.full(MIB, n, np.uint8)) for n in range(6)]
    device.set_memory_limit(8 * MIB + 1000)
    for n in range(6):
        parts[n] = parts[n] + 1
    assert [x[0].item() for x in parts] == [*range(1, 7)]


def test_neighbouring_stores_share_a_kernel():
    host = np.arange(5000.0)
    x, f = pt.asarray(host), pt.asarray(np.zeros((5000, 9)))

    def fill():
        for i in range(9):
            f[:, i] = x * i + 1

    assert launches(fill) == 1
    f[:, 0], f[:, 1], f[:, 2] = f[:, 1], f[::-1, 2] * 2, f[:, 0] + 1
    expected = host[:, None] * np.arange(9) + 1
    e = expected
    e[:, 0], e[:, 1], e[:, 2] = e[:, 1], e[::-1, 2] * 2, e[:, 0] + 1
    assert_array_equal(f.numpy(), expected)


def test_the_statements_of_a_long_loop_share_launches(device):
    def loop(a, b, turns):
        for turn in range(turns):
            b[1:-1] = 0.25 * (a[:-2] + a[2:]) + turn
            rest = b[1:-1].max() - b[turn % 40]
            a[1:-1] = b[1:-1] - rest

    hosts = [np.arange(50.0), np.zeros(50)]
    tensors = list(map(pt.asarray, hosts))
    with megakernels.at_once():
        loop(*tensors, 1000)
        with pt.profile() as profile:
            loop(*tensors, 1000)
    assert profile.launches < 1000  # One by one, they take 3,000.
    loop(*hosts, 1000), loop(*hosts, 1000)
    assert [x.tolist() for x in tensors] == [x.tolist() for x in hosts]


@pytest.mark.filterwarnings("error:pt.jit")
def test_a_replay_of_a_growing_tensor_needs_memory_for_few_copies(device):
    @pt.jit
    def grow(row):
        rows = row
        for _ in range(300):
            rows = pt.concat([rows, row])
        return rows

    row = pt.asarray(np.arange(2048.0)[None])
    device.set_memory_limit(32 * MIB)  # All 300 copies together take 700 MiB.
    for _ in range(3):
        assert_array_equal(grow(row).numpy(), np.tile(np.arange(2048.0), (301, 1)))


def test_an_operand_whose_upload_launches_the_pending_work_is_still_used(device):
    device.set_memory_limit(MIB + 2**14)
    late = _Unplaced.holding(np.ones(MIB, np.uint8), device)
    first = pt.asarray(np.ones(2**15, np.uint8)).max()  # only a pending call holds its operand
    assert (late.sum().item(), first.item()) == (MIB, 1)


def test_an_operation_that_is_refused_does_not_happen_later(device):
    x = pt.asarray(np.ones(MIB, np.uint8))
    device.set_memory_limit(MIB + 1000)
    with pt.options(fuse=False), pytest.raises(MemoryError):
        x += x[::-1]
    device.set_memory_limit(None)
    assert x.numpy()[0] == 1


def test_ctrl_c_in_a_compilation_loses_nothing(device, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    y = pt.asarray([1.0, 2.0]) * 3 + 1
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(device.compiler, "_build", interrupted)
        y.numpy()
    assert y.tolist() == [4, 7]


def test_a_call_keeps_its_options_and_a_pickle_has_its_values():
    x = pt.asarray(np.ones((3, 4)))
    with pt.options(debug_strides=True):
        odd = x + 1
    assert not odd.flags.c_contiguous
    assert pickle.loads(pickle.dumps(odd * 2)).tolist() == [[4] * 4] * 3


def test_the_queue_has_all_earlier_work():
    x = pt.asarray([1.0])
    x += 1
    _ = x.device.queue
    assert not x.device.deferred.will_write(x.storage)


def test_changing_expressions_cost_few_compilations(device):
    rng = np.random.default_rng(0)
    x = pt.asarray(np.ones(10, np.float32))
    functions = pt.add, pt.subtract, pt.multiply, pt.maximum
    for _ in range(300):
        y = x
        for choice in rng.integers(4, size=8):
            y = functions[choice](y, x)
        y.numpy()
    assert len(device.compiler.kernels) <= 8 + len(functions)
    for _ in range(20):  # a loop still earns its kernel
        with pt.profile() as profile:
            y = x * x + x - x
    assert profile.launches == 1


def test_slices_of_changing_length_need_no_further_kernel(device):
    a = pt.asarray(np.eye(60) + 1)

    def turn(j):
        a[j, j:] -= a[j, :j] @ a[:j, j:] * 0.01
        a[:j, 0] += 2 * a[:j, 1]
        a[j, 0] = a[1, :j] @ a[2, :j]

    for j in (1, 2, 30, 58, 59):
        turn(j)
    device.synchronize()
    kernels = len(device.compiler.kernels)
    for j in range(1, 60):
        turn(j)
    device.synchronize()
    assert len(device.compiler.kernels) == kernels


def test_a_loop_without_stores_settles_on_few_graphs(device):
    x, v = pt.asarray(np.ones(10)), pt.asarray(np.zeros(10))
    for _ in range(2000):
        v = v - 0.01 * x / (1 + x * x)
        x = x + 0.01 * v
    assert len(device.compiler.kernels) <= 6


def test_a_kernel_with_too_many_arguments_is_scheduled_again(device):
    parts = [pt.asarray(np.full((3,) * 6, n, np.float32)).T[..., ::2] for n in range(32)]
    with pt.options(index_dtype=pt.int64):
        assert (
            pt.fuse(sum)([x.T if n % 2 else x.T[::-1] for n, x in enumerate(parts)]) == 496
        ).all()


def test_the_positions_of_a_mask_are_found_once_and_never_stale():
    x, mask = pt.arange(6.0), pt.asarray([True, False] * 3)
    assert x[mask].tolist() == [0, 2, 4]
    with pt.profile() as profile:
        x[mask] = x[mask] + x[mask]
    assert profile.bytes_to_host == 0
    changes = [
        lambda: mask.__setitem__(1, True),
        lambda: pt.logical_not(mask, mask),
        lambda: mask.__setitem__([0], True),
        lambda: mask.view(pt.uint8).to_pyopencl().fill(0),
    ]
    for change in changes:
        x[mask]
        change()
        assert_array_equal(x[mask].numpy(), x.numpy()[mask.numpy()])


def test_a_comparison_that_is_repeated_is_the_same_mask():
    x, y = pt.asarray(np.arange(6.0) - 2), pt.arange(6)
    with pt.profile() as update:
        x[x > 0] = 1 / x[x > 0]
    with pt.profile() as first:
        picked = x[x > 0]
    with pt.profile() as second:
        beside = y[x > 0]
    assert (update.bytes_to_host, second.bytes_to_host) == (0, 0) and first.bytes_to_host
    assert (picked.tolist(), beside.tolist()) == ([1, 1 / 2, 1 / 3], [3, 4, 5])


def test_a_comparison_that_differs_is_another_mask():
    def program(xp):
        x, y = xp.asarray(np.arange(8.0) - 2), xp.arange(4)
        seen = [y[x[:4] > 0], y[x[4:] > 0], y[x[4:] > 3], y[x[4:] < 3], y[(x * 2)[4:] < 3]]
        x[4] = 9
        seen += [y[x[4:] < 3], y[x[4:] > 0]]
        x[[5]] = -1
        seen.append(y[x[4:] > 0])
        x[x > 3] = x[x < 0] * 2
        flags = xp.asarray([True, False, False, False])
        seen += [y[xp.logical_not(flags, flags)] for _ in range(3)]
        return [each.tolist() for each in (*seen, x)]

    assert program(pt) == program(np)


def test_ndarray_makes_a_tensor_whose_shape_can_be_set():
    x = pt.ndarray((2, 3), dtype=pt.int32)
    x[...] = pt.arange(3)
    doubled, turned = x * 2, x.T
    x.shape = doubled.shape = -1
    assert (x.tolist(), doubled.tolist()) == ([0, 1, 2] * 2, [0, 2, 4] * 2)
    with pytest.raises(AttributeError, match="reshape"):
        turned.shape = 6


def test_an_element_is_assigned_as_it_was_when_it_was_taken():
    source, target = pt.asarray([1.0, 2.0, 3.0], "float32"), pt.asarray(np.zeros((3, 2), "float32"))
    target[0, 0] = source[1]
    target[1] = source[2]
    old = source[0]
    source[0] = 9
    target[2, 1] = old
    assert target.tolist() == [[2, 0], [3, 3], [0, 1]]
