"""DLPack and pyopencl arrays."""

import gc

import numpy as np
import pyopencl as cl
import pyopencl.array
import pytest

import portable_tensor as pt


@pytest.fixture
def host():
    return np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


VIEWS = [np.s_[...], np.s_[::-1, ::2], np.s_[1, 2, ...], np.s_[:0]]


@pytest.mark.parametrize("view", VIEWS)
def test_dlpack_with_numpy_copies_both_ways(view, host, x):
    exported, imported = np.from_dlpack(x[view]), pt.from_dlpack(host[view])
    expected = host[view].copy()
    x.fill(-1)
    host.fill(-1)
    np.testing.assert_array_equal(exported, expected, strict=True)
    np.testing.assert_array_equal(imported.numpy(), expected, strict=True)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "float32", "complex64"])
def test_dlpack_with_pytorch_goes_both_ways(dtype, torch, host):
    host = host.astype(dtype)
    for view in VIEWS:
        theirs = torch.from_dlpack(pt.asarray(host)[view])
        np.testing.assert_array_equal(theirs.numpy(), host[view], strict=True)
    theirs = torch.from_numpy(host).T[::2]
    np.testing.assert_array_equal(pt.from_dlpack(theirs).numpy(), host.T[::2], strict=True)


def test_a_tensor_from_a_tensor_shares_unless_asked(x):
    assert pt.shares_memory(pt.from_dlpack(x, copy=False), x)
    assert not pt.shares_memory(pt.from_dlpack(x, copy=True), x)


def test_a_producer_from_before_version_1_is_read(host):
    class Old:
        def __dlpack__(self, stream=None):
            return host.__dlpack__()

        def __dlpack_device__(self):
            return 1, 0

    assert pt.from_dlpack(Old()).tolist() == host.tolist()


def test_dlpack_refuses_what_it_cannot_do(host, x):
    for refused in (
        lambda: np.from_dlpack(x, copy=False),
        lambda: pt.from_dlpack(host, copy=False),
        lambda: x.__dlpack__(dl_device=(2, 0)),
        lambda: pt.zeros(2, [("a", "f4")]).__dlpack__(),
    ):
        with pytest.raises(BufferError):
            refused()
    with pt.options(implicit_download=False):
        with pytest.raises(BufferError, match="implicit_download"):
            np.from_dlpack(x)
        assert np.from_dlpack(x, device="cpu").tolist() == host.tolist()


def test_pyopencl_and_tensors_see_each_others_writes(host):
    theirs = pyopencl.array.to_device(pt.device().queue, host)
    with pt.profile() as profile:
        ours = pt.asarray(theirs[1:])
        ours *= 2
        again = ours[1].to_pyopencl()
        again += 1
    assert profile.bytes_to_host == profile.bytes_to_device == 0
    host[1:] *= 2
    host[2] += 1
    assert theirs.get().tolist() == host.tolist()
    assert ours.tolist() == host[1:].tolist()


def test_shared_memory_outlives_its_first_owner(host):
    theirs = pt.asarray(host).to_pyopencl()
    gc.collect()
    pt.zeros(host.shape, host.dtype)  # would get the same buffer from the pool
    assert theirs.get().tolist() == host.tolist()


def test_an_overlap_through_pyopencl_is_seen(host, x):
    x[:, :4] += pt.asarray(x.to_pyopencl())[:, :4].T
    assert x[:, :4].tolist() == (host[:, :4] + host[:, :4].T).tolist()


def test_another_context_is_refused(host, x):
    context = cl.Context([x.device.queue.device])
    foreign = cl.CommandQueue(context)
    with pytest.raises(ValueError, match="another OpenCL context"):
        pt.asarray(pyopencl.array.to_device(foreign, host))
    with pytest.raises(ValueError, match="another OpenCL context"):
        x.to_pyopencl(foreign)
