"""The pool, its limits, and what stays bounded in a long run."""

import gc
import itertools

import pyopencl as cl
import pytest

import portable_tensor as pt

MIB = 2**20


def held(device):
    stats = device.memory.stats()
    return stats["active_bytes"] + stats["cached_bytes"]


def test_the_limit_covers_tensors_and_cache_and_work_goes_on(reopened):
    with reopened() as device:
        device.set_memory_limit(8 * MIB)
        kept = pt.full(4 * MIB, 7, pt.uint8)
        device.synchronize()
        pt.empty(3 * MIB, pt.uint8)
        assert held(device) == 7 * MIB
        other = pt.empty(2 * MIB, pt.uint8)
        assert held(device) == 6 * MIB
        with pytest.raises(MemoryError, match=r"4,194,304 more.* 6,291,456 .*limit of 8,388,608"):
            (kept + kept).numpy()
        del other
        assert ((kept + kept).numpy() == 14).all()
        assert held(device) == device.memory_stats()["limit_bytes"] == 8 * MIB
        device.set_memory_limit(MIB)
        assert held(device) == 4 * MIB
        assert (kept.numpy() == 7).all()
        device.set_memory_limit(None)
        assert pt.empty(16 * MIB, pt.uint8).size == 16 * MIB


def test_rounding_and_garbage_never_cause_a_refusal(reopened):
    with reopened() as device:
        device.set_memory_limit(1_000_001)
        cycle = [pt.empty(1_000_001, pt.uint8)]
        cycle.append(cycle)
        assert held(device) == 1_000_001
        del cycle
        assert (pt.ones(1_000_001, pt.uint8).numpy() == 1).all()


def test_a_full_device_empties_the_pool_and_is_asked_once_more(reopened, monkeypatch):
    device = reopened()
    kept, from_driver, requests = (
        pt.asarray(range(5), device=device),
        device.memory._from_driver,
        [],
    )

    def small_device(size):
        requests.append(size)
        if held(device) + size > 5 * MIB:
            raise MemoryError
        return from_driver(size)

    monkeypatch.setattr(device.memory, "_from_driver", small_device)
    for size in (3 * MIB, 4 * MIB):
        pt.empty(size, pt.uint8, device=device)
    with pytest.raises(MemoryError, match="no room for 6,291,456 more bytes: tensors hold 40 "):
        pt.empty(6 * MIB, pt.uint8, device=device)
    assert requests == [3 * MIB, 4 * MIB, 4 * MIB, 6 * MIB, 6 * MIB]
    assert (kept + 1).tolist() == [1, 2, 3, 4, 5]


def test_a_request_past_the_largest_buffer_names_both_sizes(pt_device):
    before = pt_device.memory_stats()
    largest = before["max_buffer_bytes"]
    for size in (largest + 1, 2**70):
        with pytest.raises(MemoryError, match=f"{size:,} bytes.* {largest:,} bytes"):
            pt.zeros(size, pt.uint8, device=pt_device)
    assert held(pt_device) == before["active_bytes"] + before["cached_bytes"]


def test_the_cache_is_bounded_without_a_limit(reopened):
    device = reopened()
    device.memory._most_cached = 8 * MIB
    for size in range(MIB, 4 * MIB, MIB // 16):
        pt.empty(size, pt.uint8, device=device)
        assert held(device) <= 12 * MIB


def test_changing_shapes_leave_memory_and_plans_bounded(reopened, monkeypatch):
    # Each size adds one graph of one call, so the caches start again at every 500th.
    monkeypatch.setattr("portable_tensor._engine.executables._MOST_WEIGHT", 5 * 499)
    device = reopened()
    x = pt.ones(2**14, pt.float32, device=device)

    def objects_after(sizes):
        for size in sizes:
            (x[:size] + x[:size])[:1].numpy()
        gc.collect()
        return len(gc.get_objects())

    full = objects_after(range(100, 8500))  # more than the cache of calls holds
    kernels = len(device.compiler.kernels)
    assert objects_after(range(8500, 11_000)) < full + 4000  # a kept plan has about 40
    assert len(device.compiler.kernels) == kernels
    assert held(device) < 2 * MIB  # a buffer of each rounded size


def test_the_host_waits_when_it_is_far_ahead_of_the_queue(reopened):
    device = reopened()
    x, launched = pt.zeros(1, pt.int32, device=device) + 0, itertools.count()
    with pt.options(fuse=False):
        x += 0  # Its kernel is compiled before the queue is held up.
    gate, wait, first_wait = cl.UserEvent(device.queue.context), device.commands.wait, []

    def open_gate():
        if not first_wait:
            first_wait.append(next(launched))
            gate.set_status(cl.command_execution_status.COMPLETE)

    device.commands.wait = lambda block: (open_gate(), wait(block))
    cl.enqueue_barrier(device.queue, [gate])
    with pt.options(fuse=False):
        for _ in range(6000):
            x += 1
            next(launched)
    open_gate()
    assert 4000 < first_wait[0] < 5200
    assert x.item() == 6000


@pytest.mark.parametrize(
    ("text", "nbytes"), [("1000", 1000), ("1.5GiB", 3 * 2**29), ("2 mb", 2 * 10**6)]
)
def test_the_variable_sets_the_first_limit(reopened, monkeypatch, text, nbytes):
    monkeypatch.setenv("PORTABLE_TENSOR_MEMORY_LIMIT", text)
    assert reopened().memory_stats()["limit_bytes"] == nbytes


def test_bad_limits_are_refused(reopened, monkeypatch):
    for limit, error in ((-1, ValueError), (0.5, TypeError), ("1GB", TypeError), (True, TypeError)):
        with pytest.raises(error, match=str(limit)):
            reopened().set_memory_limit(limit)
    monkeypatch.setenv("PORTABLE_TENSOR_MEMORY_LIMIT", "plenty")
    with pytest.raises(pt.ConfigError, match=r"PORTABLE_TENSOR_MEMORY_LIMIT.*'plenty'"):
        reopened()
