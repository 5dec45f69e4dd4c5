"""Threads, and caches, forks, signals and exits as a fresh process sees them."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._runtime import probe
from portable_tensor._runtime.programs import compiler

SUM = """
import portable_tensor as pt
with pt.profile() as p:
    total = (pt.arange(3) * 2).sum().item()
print(total, p.compiles)
"""

MANY_FAMILIES = """
import portable_tensor as pt
with pt.profile() as p:
    x = pt.random.default_rng(1).random((40, 40), pt.float32)
    y = pt.fuse(lambda a, b: pt.sum((a - b) ** 2, axis=1))(x, x.T)
    z = pt.linalg.cholesky(x @ x.T + pt.eye(40, dtype=pt.float32))
    print(pt.sort(y)[-1].item(), z[-1, -1].item())
print(p.compiles)
"""


@pytest.mark.parametrize("costly_events", ["false", "true"])
def test_eight_threads_share_a_device_and_its_kernels(reopened, costly_events):
    device = reopened(f"[[device]]\nquirks.costly_events = {costly_events}")

    def totals(number):
        x = pt.asarray(np.arange(200, dtype=np.int32), device=device)
        # One kernel, with this thread's own size, offset and scalar.
        parts = [(x[4 * number : 100 + step] * number).sum() for step in range(100)]
        return [part.item() for part in parts]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(totals, range(8)))
    finally:
        sys.setswitchinterval(interval)
    assert results == [[sum(range(4 * n, 100 + k)) * n for k in range(100)] for n in range(8)]


def test_a_second_process_compiles_nothing(python, tmp_path):
    first, second = (
        python(
            "-c", MANY_FAMILIES, PORTABLE_TENSOR_CACHE=tmp_path, PYTHONHASHSEED=seed
        ).stdout.split()
        for seed in (1, 2)
    )
    assert int(first[-1]) > 5
    assert second == [*first[:-1], "0"]


def test_processes_fill_one_cold_cache_together_and_survive_its_damage(python, tmp_path):
    cache = tmp_path / "cache"

    def run(_=None):
        return python("-c", SUM, PORTABLE_TENSOR_CACHE=cache).stdout.split()

    with ThreadPoolExecutor(3) as pool:
        assert [total for total, _ in pool.map(run, range(3))] == ["6"] * 3
    assert run() == ["6", "0"]
    for entry in cache.glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-5])
    assert run() == ["6", "1"]


def test_a_full_disk_leaves_nothing_in_the_cache(reopened, monkeypatch, tmp_path):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[: len(content) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    device = reopened()
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Path, "write_bytes", write_half)
    assert (pt.arange(3, device=device) * 2).tolist() == [0, 2, 4]
    assert list((tmp_path / "cache" / "programs").iterdir()) == []


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_kernels_are_built_where_no_file_can_grow(python, tmp_path):
    needing_no_files = [d for d in pt.devices() if not d.found.matches("PoCL")]
    if not needing_no_files:
        pytest.skip("PoCL compiles through files")
    result = python(
        "-c",
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)){SUM}",
        CUDA_CACHE_DISABLE=1,  # NVIDIA's own cache survives a full disk, but not this limit
        XDG_CACHE_HOME=tmp_path,
        PORTABLE_TENSOR_CACHE=tmp_path,
        PORTABLE_TENSOR_DEVICE=needing_no_files[0].found.key,
    )
    assert result.stdout.split() == ["6", "1"]


def test_a_failed_probe_is_tried_again_later(monkeypatch, tmp_path):
    found, verdicts, now = pt.device().found, ["", "out of memory"], probe.time.time()
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path))
    monkeypatch.setattr(probe, "_run_probe", lambda _: verdicts.pop())
    for minutes, fails in ((0, True), (5, True), (15, False), (10**6, False)):
        monkeypatch.setattr(probe.time, "time", lambda minutes=minutes: now + 60 * minutes)
        assert bool(probe.fault_of(found)) == fails


def test_every_device_works_without_a_cache_folder(python, tmp_path):
    (tmp_path / "file").touch()  # unlike missing permissions, this also stops root
    program = """
import portable_tensor as pt
print([(pt.arange(3, device=device) * 2).sum().item() for device in pt.devices()])
"""
    blocked = dict.fromkeys(
        ("XDG_CACHE_HOME", "PORTABLE_TENSOR_CACHE"), tmp_path / "file" / "cache"
    )
    assert python("-c", program, **blocked).stdout.strip() == str([6] * len(pt.devices()))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_is_told_to_spawn(python):
    program = """
import os, signal, portable_tensor as pt
x = pt.asarray([0, 1, 2]) * 2
if os.fork() == 0:
    signal.alarm(60)
    for use in (lambda: x * 2, x.numpy, x.device.synchronize, pt.devices):
        try:
            use()
        except pt.DeviceError as error:
            print(error, flush=True)
    raise SystemExit(5)
print(os.waitstatus_to_exitcode(os.wait()[1]), x.tolist())
"""
    *refusals, parent = python("-c", program).stdout.splitlines()
    assert ["spawn" in line for line in refusals] == [True] * 4
    assert parent == "5 [0, 2, 4]"


@pytest.mark.skipif(os.name != "posix", reason="needs timers that send signals")
def test_work_goes_on_after_ctrl_c_at_any_line(python):
    program = """
import random, signal, numpy as np, portable_tensor as pt
signal.signal(signal.SIGALRM, signal.default_int_handler)
host = np.arange(64, dtype=np.int32)
x = pt.asarray(host)
parts = [slice(0, 64), slice(8, 40), slice(0, 16)]
def is_right(part):
    return (x[part] * 3).tolist() == (host[part] * 3).tolist()
print(all(map(is_right, parts)))
random.seed(0)
for turn in range(300):
    try:
        signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 1e-3), 0.5)
        while True:
            for part in parts:
                x[part] * 2
    except KeyboardInterrupt:
        signal.setitimer(signal.ITIMER_REAL, 0)
    print(is_right(parts[turn % 3]))
"""
    assert python("-c", program).stdout.split() == ["True"] * 301


def test_a_process_exits_cleanly_with_work_in_flight(python):
    program = """
import portable_tensor as pt
mirrors = [pt.Mirror(2**20, pt.float32, device=device) for device in pt.devices()]
for mirror in mirrors:
    for _ in range(20):
        mirror.tensor + mirror.tensor
    queued = pt.asarray([1, 2], device=mirror.tensor.device)
raise SystemExit(7)
"""
    assert python("-c", program, status=7).stderr == ""


def test_the_debug_variable_shows_launches_and_then_source(python):
    launches, source = (python("-c", SUM, PORTABLE_TENSOR_DEBUG=level).stderr for level in (1, 2))
    assert "launch arange+multiply+sum: reduce/reduced" in launches
    assert "kernel of arange multiply sum: it ends there because its result is live" in launches
    assert "KERNEL(" not in launches
    assert "KERNEL(" in source


def test_a_build_error_shows_the_offending_line(pt_device):
    source = "kernel void k(global int *p)\n{\n    *p = 1;\n    *p = no_such_name;\n}\n"
    with pytest.raises(pt.KernelBuildError, match=r"> +4 \| +\*p = no_such_name;"):
        compiler.compile_source(pt_device.queue.context, source, "")
