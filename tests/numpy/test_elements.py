"""Elements are read from a snapshot where that saves launches. It must never be stale."""

import numpy as np
import pytest

import portable_tensor as pt


@pytest.fixture
def device(reopened):
    """One that has shared no memory with another library, which turns snapshots off."""
    with reopened() as fresh:
        yield fresh


def read_twice(x):
    return x[0], x[1]


def test_a_loop_of_element_copies_takes_one_launch_for_each(device):
    matrix, values = pt.zeros((50, 50), pt.int32), pt.arange(100, dtype=pt.int32)[::-2]
    with pt.profile() as profile:
        for i in range(50):
            matrix[i, i] = values[i]
    assert profile.launches == 52
    np.testing.assert_array_equal(matrix.numpy(), np.diag(np.arange(100)[::-2]))


def upload_over(x):
    device = x.device
    device._commands.write(x._buffer, 0, np.full(4, 7, np.int64).view(np.uint8))


CHANGES = {
    "in place": lambda x: x.fill(7),
    "through a view": lambda x: x[1:].__setitem__(1, x[3]),
    "an upload": upload_over,
    "new storage": lambda x: x.copy_from(np.full(9, 7)),
    "pyopencl": lambda x: x.to_pyopencl().set(np.full(4, 7)),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_shows_in_later_elements_only(name, device):
    x = pt.asarray([0, 1, 2, 7])
    read_twice(x)
    earlier = x[2]
    CHANGES[name](x)
    assert (int(x[2]), int(earlier)) == (7, 2)


def test_memory_that_others_can_write_has_no_snapshot(reopened):
    with reopened():
        mirror = pt.Mirror(4, pt.int32)
        mirror.sync_device()
        read_twice(mirror.tensor)
        mirror.host[2] = 7
        mirror.sync_device()
        assert int(mirror.tensor[2]) == 7
    with reopened() as device:
        import pyopencl.array

        theirs = pyopencl.array.to_device(device.queue, np.zeros(4, np.int32))
        x = pt.asarray(theirs)
        read_twice(x)
        theirs.set(np.full(4, 7, np.int32))
        assert int(x[2]) == 7


def test_a_snapshot_goes_with_its_tensor(device):
    read_twice(pt.arange(100))
    assert device.memory_stats()["active_bytes"] == 0
