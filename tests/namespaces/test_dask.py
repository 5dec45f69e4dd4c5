"""Tensors as Dask's chunks: in this process, and on a cluster of worker processes on loopback."""

import os
import signal
import time
import tomllib
import warnings
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from distributed import Client, wait

import portable_tensor as pt
from portable_tensor.dask import assign_devices

ROOT = Path(__file__).parents[2]
LIMIT = 8 * 2**20


@pytest.fixture
def host():
    return np.random.default_rng(0).normal(size=(40, 12)).astype(np.float32)


CALLS = """
np.exp(x) * x - row
row + x
x.T @ x
da.einsum("ij,ik->jk", x, x)
x.mean(0)
x.std()
x.max(0)
da.nanmean(x, 1)
x.cumsum(0)
x.rechunk((7, 5))[3:30:2, ::-1]
da.tril(x)
"""


@pytest.mark.parametrize("call", CALLS.strip().splitlines())
def test_chunks_stay_on_the_device(call, host):
    chunked = da.from_array(host, chunks=(10, 6))
    expected = eval(call, {"np": np, "da": da, "x": chunked, "row": host[0]})
    operands = {"x": chunked.map_blocks(pt.asarray), "row": pt.asarray(host[0])}
    with pt.options(implicit_download=False):
        lazy = eval(call, {"np": np, "da": da, **operands})
        result = lazy.compute(scheduler="synchronous")
    assert type(lazy._meta) is type(result) is pt.Tensor
    np.testing.assert_allclose(result.numpy(), expected.compute(scheduler="synchronous"), atol=1e-4)


def test_the_entry_point_gives_dask_a_tensors_size_and_imports_nothing_early(python):
    entry_points = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
    program = f"""
import pkgutil, sys
from dask.sizeof import sizeof
pkgutil.resolve_name({entry_points["dask.sizeof"]["portable_tensor"]!r})(sizeof)
print("portable_tensor" in sys.modules)
import portable_tensor as pt
x = pt.empty(1000, pt.int16)
print(sizeof(x), sizeof(pt.broadcast_to(x, (9, 1000))))
"""
    assert python("-c", program).stdout.split() == ["False", "2000", "2000"]


@pytest.fixture(scope="module")
def devices():
    """Two if there are two, so that chunks must change device."""
    return list(pt.devices()[:2])


@pytest.fixture(scope="module")
def client(devices):
    keywords = {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=2, **keywords) as client:
        assign_devices(client, [pt.devices().index(each) for each in devices], memory_limit="8MiB")
        yield client


@pytest.fixture(scope="module")
def large():
    """Three times a worker's limit, so that even both together cannot hold it."""
    shape = (3 * LIMIT // (4 * 64), 64)
    return da.random.default_rng(0).random(shape, np.float32, chunks=(1024, 64))


def spread(client, large):
    """`large` as tensors that the workers hold."""
    wait(persisted := client.persist(large.map_blocks(pt.asarray)), timeout=200)
    return persisted


def assert_agrees_with_numpy(client, x, large):
    futures = client.compute([x.T @ x, da.cov(x, rowvar=False)])
    product, covariance = (future.result(timeout=200) for future in futures)
    assert product.device is covariance.device is pt.device()
    wide = large.compute(scheduler="synchronous").astype(np.float64)
    np.testing.assert_allclose(product.numpy(), wide.T @ wide, rtol=1e-5)
    np.testing.assert_allclose(covariance.numpy(), np.cov(wide, rowvar=False), atol=1e-10)


def test_each_worker_has_its_own_device_and_receives_tensors_there(client, devices):
    own = client.run(lambda: pt.device())
    assert set(own.values()) == set(devices)
    first, second = own
    made = client.submit(pt.arange, 3, workers=[first])
    for tensor in (made, pt.asarray([0, 1, 2], device=own[first])):
        seen = client.submit(lambda x: (x.device, x.tolist()), tensor, workers=[second])
        assert seen.result() == (own[second], [0, 1, 2])


def test_more_data_than_the_pools_may_hold(client, large):
    x = spread(client, large)
    spilled = client.run(lambda dask_worker: dask_worker.data.spilled_total.memory)
    assert sum(spilled.values()) >= large.nbytes - 2 * LIMIT
    assert_agrees_with_numpy(client, x, large)
    for stats in client.run(lambda: pt.device().memory_stats()).values():
        assert stats["active_bytes"] + stats["cached_bytes"] <= stats["limit_bytes"] == LIMIT


def test_a_worker_receives_more_than_its_pool_may_hold(client, large):
    x, receiver = spread(client, large), next(iter(client.nthreads()))
    totals = client.map(pt.sum, client.futures_of(x), workers=[receiver])
    wait(totals, timeout=200)
    total = sum(each.item() for each in client.gather(totals))
    assert total == pytest.approx(large.sum(dtype=float).compute(scheduler="synchronous"), 1e-6)


@pytest.mark.parametrize("way", ["scattered", "in the task", "from a worker"])
def test_a_chunk_that_can_never_fit_fails_its_task_and_spares_the_worker(client, way):
    workers = sender, receiver = list(client.nthreads())
    chunk = pt.ones(2 * LIMIT, pt.uint8)
    if way == "scattered":
        chunk = client.scatter(chunk, workers=[receiver], hash=False)
    elif way == "from a worker":
        client.run(lambda: pt.device().set_memory_limit(None), workers=[sender])
        wait(chunk := client.submit(pt.ones, 2 * LIMIT, pt.uint8, workers=[sender]), timeout=60)
    with warnings.catch_warnings(action="ignore"), pytest.raises(MemoryError, match="no room"):
        client.submit(pt.sum, chunk, workers=[receiver]).result(timeout=60)
    del chunk
    client.run(lambda: pt.device().set_memory_limit(LIMIT))
    assert list(client.nthreads()) == workers
    assert client.submit(pt.arange, 3, workers=[receiver]).result(timeout=60).tolist() == [0, 1, 2]


def test_a_killed_workers_chunks_are_made_again_on_its_device(client, devices, large):
    x = spread(client, large)
    held = client.has_what()
    victim = max(held, key=lambda address: len(held[address]))
    os.kill(client.run(os.getpid)[victim], signal.SIGKILL)
    assert_agrees_with_numpy(client, x, large)

    deadline = time.monotonic() + 200
    while victim in client.nthreads() and time.monotonic() < deadline:
        time.sleep(0.1)
    client.wait_for_workers(2, timeout=200)
    settled = client.run(lambda: (pt.device(), pt.device().memory_stats()["limit_bytes"]))
    assert victim not in settled
    assert set(settled.values()) == {(device, LIMIT) for device in devices}


def test_bad_arguments_are_refused_before_any_worker_hears_of_them(client):
    with pytest.raises(ValueError, match="empty"):
        assign_devices(client, [])
    with pytest.raises(ValueError, match="positive"):
        assign_devices(client, memory_limit=-1)


def test_the_example_agrees_with_numpy(python):
    example = str(ROOT / "examples" / "dask_covariance.py")
    result = python(example, "--rows", "100000", "--memory-limit", "20MiB")
    assert result.stdout.count("computes on") == 2
    assert "24 MiB agrees" in result.stdout


def test_workers_in_one_process_are_refused(python):
    program = """
from distributed import Client
from portable_tensor.dask import assign_devices
loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
with Client(n_workers=2, processes=False, **loopback) as client:
    assign_devices(client)
"""
    assert "processes=True" in python("-c", program, status=1).stderr
