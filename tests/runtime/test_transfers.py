"""Staging and shared memory, apart from the values that the sweep checks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._runtime.memory import staging

STAGED = "[[device]]\ntransfer = { staging_threads = 3, maps_buffers = false }"


@pytest.fixture
def host():
    return np.arange(3_500_001, dtype=np.int32)


def test_staged_transfers_from_several_threads_count_once_each(reopened, host):
    device = reopened(STAGED)

    def round_trip(shift):
        return (pt.asarray(host + shift, device=device) - shift)[1:].numpy()

    with ThreadPoolExecutor(4) as pool:
        assert all(np.array_equal(result, host[1:]) for result in pool.map(round_trip, range(4)))
    assert device.memory.staging._idle_areas
    with pt.profile() as profile:
        round_trip(0)
    assert (profile.bytes_to_device, profile.bytes_to_host) == (host.nbytes, host.nbytes - 4)
    calls = dict(line.split()[:2] for line in str(profile).splitlines())
    assert calls["upload"] == calls["download"] == "1"


def test_a_large_download_waits_for_earlier_work_and_counts_once(pt_device, host):
    x = pt.asarray(host)
    with pt.profile() as profile:
        x += 1
        result = x[3:].numpy()
    x += 1
    np.testing.assert_array_equal(result, host[3:] + 1)
    assert profile.bytes_to_host == result.nbytes


def test_a_failure_in_any_piece_reaches_the_caller(reopened, host, monkeypatch):
    device = reopened(STAGED)
    x, read = pt.asarray(host, device=device), device.commands.read
    for failing in range(0, host.nbytes, staging._PIECE_BYTES):

        def read_or_fail(buffer, offset, *rest, failing=failing, **keywords):
            if offset == failing:
                raise OSError("the bus")
            read(buffer, offset, *rest, **keywords)

        with monkeypatch.context() as patch, pytest.raises(OSError, match="the bus"):
            patch.setattr(device.commands, "read", read_or_fail)
            x.numpy()
    np.testing.assert_array_equal(x.numpy(), host)


def test_staging_works_in_an_exit_handler(python, config):
    program = """
import atexit, numpy as np, portable_tensor as pt
x = pt.asarray(np.ones(2**24, np.int8))
atexit.register(lambda: print(x.numpy().sum()))
"""
    assert python("-c", program, PORTABLE_TENSOR_CONFIG=config(STAGED)).stdout == "16777216\n"


def test_a_mirror_copies_only_where_the_device_has_its_own_memory(pt_device):
    mirror = pt.Mirror((300, 7), pt.int32)
    with pt.profile() as profile:
        mirror.host = 20
        mirror.sync_device()
        mirror.tensor += 1
        mirror.sync_host()
    assert (mirror.host == 21).all()
    copied = 0 if pt_device.queue.device.host_unified_memory else mirror.host.nbytes
    assert profile.bytes_to_device == profile.bytes_to_host == copied


def test_a_mirror_can_be_refilled_or_dropped_while_work_on_it_is_queued(pt_device):
    mirror, totals = pt.Mirror(2**23, pt.int32), []
    for value in range(1, 4):
        mirror.host[...] = value
        mirror.sync_device()
        totals.append(mirror.tensor + mirror.tensor)
    del mirror
    assert [np.unique(total.numpy()[::999]).tolist() for total in totals] == [[2], [4], [6]]


def test_a_mirror_follows_its_tensor_to_new_storage():
    mirror = pt.Mirror(3, pt.int32)
    mirror.tensor.copy_from(np.array([1, 2, 3]))
    mirror.sync_host()
    mirror.host *= 2
    mirror.sync_device()
    assert mirror.tensor.tolist() == [2, 4, 6]


def test_a_mirror_counts_towards_the_limit(reopened):
    with reopened() as device:
        device.set_memory_limit(1500)
        mirror = pt.Mirror(1024, pt.uint8)
        with pytest.raises(MemoryError, match="tensors hold 1,024"):
            pt.Mirror(1024, pt.uint8)
        del mirror
        assert device.memory_stats()["active_bytes"] == 0
