"""Devices, streams, memory and `cupyx`."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.fft
import scipy.stats

import portable_tensor as pt
import portable_tensor.cupy as cp
from portable_tensor.cupy import cupyx


def test_a_device_is_ours_with_cupys_attributes():
    x = cp.ones(2)
    assert cp.ndarray is pt.Tensor and cp.is_available()
    assert isinstance(x.device, cp.cuda.Device) and x.device == cp.cuda.Device(x.device.id)
    properties = cp.cuda.runtime.getDeviceProperties(x.device.id)
    assert properties["name"].decode() == x.device.name
    assert x.device.attributes["MaxSharedMemoryPerBlock"] == properties["sharedMemPerBlock"]
    for absent in (-1, cp.cuda.runtime.getDeviceCount()):
        with pytest.raises(cp.cuda.runtime.CUDARuntimeError, match="invalid device"):
            cp.cuda.Device(absent)


def test_use_lasts_for_its_thread_or_its_block(reopened):
    first, other = pt.device(), reopened()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(other.use).result()
        assert pool.submit(pt.device).result() is other
    with cp.cuda.Device():
        other.use()
        assert cp.ones(1).device is other
    assert pt.device() is first


def test_no_figure_of_cuda_is_invented():
    assert "major" not in cp.cuda.runtime.getDeviceProperties(0)
    assert not hasattr(cp.cuda.Device(), "compute_capability")
    assert "data" not in cp.ones(1).__cuda_array_interface__ and not hasattr(cp.ones(1).data, "ptr")
    with pytest.raises(cp.cuda.runtime.CUDARuntimeError):
        cp.cuda.runtime.runtimeGetVersion()
    with pytest.raises(NotImplementedError, match="raw pointers"):
        cp.cuda.alloc(8)
    with pytest.raises(NotImplementedError, match="allocator"):
        cp.cuda.set_allocator(print)


def test_streams_nest():
    with cp.cuda.Stream(non_blocking=True) as outer:
        with cp.cuda.Stream() as inner:
            assert cp.cuda.get_current_stream() is inner
        assert cp.cuda.get_current_stream() is outer
    assert cp.cuda.get_current_stream() is cp.cuda.Stream.null


def test_an_event_comes_after_recorded_work():
    x = cp.ones(4)
    start = cp.cuda.Stream.null.record()
    with pt.profile() as profile:
        x += 1
        time.sleep(0.01)
        end = cp.cuda.Stream().record()
        assert profile.launches == 1
    assert end.done and cp.cuda.get_elapsed_time(start, end) >= 10
    for untimed in (cp.cuda.Event(), cp.cuda.Stream().record(cp.cuda.Event(disable_timing=True))):
        with pytest.raises(cp.cuda.runtime.CUDARuntimeError, match="recorded"):
            cp.cuda.get_elapsed_time(start, untimed)


def test_the_pool_is_the_devices(reopened):
    pool = cp.get_default_memory_pool()
    with reopened() as device:
        x = cp.asarray(np.zeros(2**16, np.uint8))
        assert pool.used_bytes() == x.nbytes
        del x
        assert (pool.used_bytes(), pool.free_bytes(), pool.total_bytes()) == (0, 2**16, 2**16)
        pool.free_all_blocks()
        pool.set_limit(size=2**20)
        assert (pool.total_bytes(), pool.get_limit(), device.mem_info[0]) == (0, 2**20, 2**20)
        with pytest.raises(cp.cuda.memory.OutOfMemoryError):
            cp.empty(2**20)
        pool.set_limit(0)
        assert pool.get_limit() == 0


def test_cupys_own_allocators_are_accepted():
    pool = cp.cuda.MemoryPool(cp.cuda.malloc_managed)
    for allocator in (None, pool.malloc, cp.cuda.alloc):
        cp.cuda.set_allocator(allocator)
        assert cp.ones(2).sum() == 2


def test_pinned_arrays():
    host = cupyx.zeros_like_pinned(np.ones((2, 3), np.float32, order="F"))
    assert host.flags.fnc and host.dtype == np.float32 and not host.any()
    assert cp.ones((2, 3), np.float32).get(out=host).all()
    assert cupyx.empty_pinned((0, 2)).shape == (0, 2)


def test_memoize_and_fuse(reopened):
    fresh = cp.memoize(for_each_device=True)(lambda n, _=0: object())
    first = fresh(1, _=2)
    assert fresh(1, _=2) is first and fresh(2) is not first
    with reopened():
        assert fresh(1, _=2) is not first
    cp.clear_memo()
    assert fresh(1, _=2) is not first
    for fuse in (cp.fuse, cp.fuse(), cp.fuse(kernel_name="twice")):
        assert fuse(lambda x: 2 * x)(cp.ones(1)) == 2


def test_scatters_wrap_around():
    x = cp.zeros(3)
    cupyx.scatter_add(x, cp.asarray([0, 3, 4]), 1)
    cupyx.scatter_max(x, [2], 7)
    assert x.tolist() == [2, 1, 7]


def test_fft_plans_and_scipys_backend():
    x = cp.arange(4.0)
    plan = cupyx.scipy.fft.get_fft_plan(x)
    for _ in range(2):
        with plan:
            assert cupyx.scipy.fft.fft(x, overwrite_x=True, plan=plan)[0] == 6
    cp.fft.config.get_plan_cache().clear()
    with scipy.fft.set_backend(cupyx.scipy.fft):
        assert isinstance(scipy.fft.fft(x), cp.ndarray)


def test_benchmark_runs_the_work_that_it_times():
    x = cp.asarray(np.ones(4))
    with pt.profile() as profile:
        times = cupyx.profiler.benchmark(cp.exp, (x,), n_repeat=3, n_warmup=0)
    assert profile.launches == 3
    assert times.gpu_times.shape == (1, 3) and (times.gpu_times >= times.cpu_times).all()
    assert "GPU-0" in str(times)


def test_the_functions_that_only_cupyx_has():
    p, q = np.arange(6.0).reshape(2, 3), np.array([1.0, 2, 4])
    for arguments in ((p, None, 2), (p, q, None, 1)):
        given = [cp.asarray(x) if np.ndim(x) else x for x in arguments]
        expected = scipy.stats.entropy(*arguments)
        cp.testing.assert_allclose(cupyx.scipy.stats.entropy(*given), expected)
    sparse, b = cupyx.scipy.sparse, cp.asarray(q)
    cp.testing.assert_allclose(sparse.linalg.spsolve(sparse.diags(b), b), 1)
    with pytest.raises(NotImplementedError, match="8192"):
        sparse.linalg.spsolve(sparse.eye(8193), b)
    assert cupyx.rsqrt(b)[2] == 0.5
    assert cp.get_array_module(q, sparse.eye(2)) is cp and cp.get_array_module(q) is np
    assert cupyx.scipy.get_array_module(b) is cupyx.scipy
    assert cupyx.scipy.get_array_module(q) is scipy
