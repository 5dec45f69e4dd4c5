"""Caches, debugging output and forks, as a fresh process sees them."""

import os

import pytest

import portable_tensor as pt
from portable_tensor._runtime import programs

SUM = """
import portable_tensor as pt
with pt.profile() as p:
    total = (pt.arange(3) * 2).sum().item()
print(total, p.compiles)
"""


def test_a_second_process_compiles_nothing_unless_the_cache_is_damaged(python, tmp_path):
    cache = tmp_path / "cache"
    assert python("-c", SUM, PORTABLE_TENSOR_CACHE=cache).stdout.split() == ["6", "3"]
    assert python("-c", SUM, PORTABLE_TENSOR_CACHE=cache).stdout.split() == ["6", "0"]
    for entry in cache.glob("*/*"):
        entry.write_bytes(entry.read_bytes()[:-5])
    assert python("-c", SUM, PORTABLE_TENSOR_CACHE=cache).stdout.split() == ["6", "3"]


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
import os, portable_tensor as pt
x = pt.arange(3) * 2
if os.fork() == 0:
    for use in (lambda: x * 2, x.numpy, x.device.synchronize, pt.devices):
        try:
            use()
        except pt.DeviceError as error:
            print(error, flush=True)
    os._exit(0)
os.wait()
print(x.tolist())
"""
    *refusals, parent = python("-c", program).stdout.splitlines()
    assert ["spawn" in line for line in refusals] == [True] * 4
    assert parent == "[0, 2, 4]"


def test_the_debug_variable_shows_launches_and_then_source(python):
    launches, source = (python("-c", SUM, PORTABLE_TENSOR_DEBUG=level).stderr for level in (1, 2))
    assert "launch multiply: map/flat" in launches
    assert "KERNEL(" not in launches
    assert "KERNEL(" in source


def test_a_build_error_shows_the_offending_line(pt_device):
    source = "kernel void k(global int *p)\n{\n    *p = 1;\n    *p = no_such_name;\n}\n"
    with pytest.raises(pt.KernelBuildError, match=r"> +4 \| +\*p = no_such_name;"):
        programs.compile_source(pt_device.queue.context, source, "")
