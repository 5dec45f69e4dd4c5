"""Other systems and vendors, on stand-ins for what their drivers and libraries do."""

import ctypes
import dataclasses
import os
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import numpy as np
import pyopencl as cl
import pytest

import portable_tensor as pt
from portable_tensor._core.files import replacing
from portable_tensor._plans.fft.forms import has_butterflies, spread_lines
from portable_tensor._runtime import folders, probe, profiler
from portable_tensor._runtime.commands import Commands
from portable_tensor._runtime.devices import config, drivers
from portable_tensor._runtime.devices.discovery import Found
from portable_tensor._runtime.devices.settings import Limits

ROCM, INTEL = "AMD Accelerated Parallel Processing", "Intel(R) OpenCL Graphics"


def stand_in(vendor, platform, kind, units=1):
    """A device that is not here, and its shipped settings."""
    handle = SimpleNamespace(max_compute_units=units)
    found = Found("device", platform, "OpenCL 3.0", vendor, "1", kind, 32, 0, handle)
    shipped = dataclasses.replace(config.load(), user=config.ConfigFile({}, []))
    return found, shipped.settings(found, Limits(True, 256, 2**16))


@pytest.mark.parametrize(
    ("vendor", "platform", "kind", "rows"),
    [
        ("Advanced Micro Devices, Inc.", ROCM, "gpu", 128),
        ("Advanced Micro Devices, Inc.", ROCM, "integrated", 128),
        ("AMD", "rusticl", "gpu", 128),
        ("AMD", "rusticl", "integrated", 128),
        ("AuthenticAMD", "Portable Computing Language", "cpu", 64),
    ],
)
def test_amds_gpus_get_their_tiles_from_either_driver(vendor, platform, kind, rows):
    assert stand_in(vendor, platform, kind)[1].gemm.tiles_4[0].rows == rows


@pytest.mark.parametrize(
    ("vendor", "dtype", "length", "radices"),
    [
        ("NVIDIA Corporation", "D", 899, (31, 29)),
        ("NVIDIA Corporation", "D", 256, (16, 16)),
        ("AMD", "F", 899, (31, 29)),
        ("AMD", "D", 899, None),
        ("Intel(R) Corporation", "F", 899, None),
        ("Intel(R) Corporation", "F", 256, (8, 8, 4)),
        ("unknown", "F", 143, (13, 11)),
    ],
)
def test_butterflies_fit_the_vendors_registers(vendor, dtype, length, radices):
    device = SimpleNamespace(settings=stand_in(vendor, "OpenCL", "gpu")[1])
    assert has_butterflies(device, np.dtype(dtype), length) == bool(radices)
    if radices:
        assert spread_lines(device, np.dtype(dtype), length, False, False).radices == radices


@pytest.mark.parametrize(
    ("platform", "kind", "reported", "units"),
    [
        (INTEL, "integrated", 96, 12),
        (INTEL, "gpu", 512, 64),
        (INTEL, "integrated", 6, 1),
        ("OpenCLOn12", "integrated", 1, 8),
        ("Intel(R) OpenCL", "cpu", 16, 16),
    ],
)
def test_a_drivers_count_of_compute_units_is_corrected(platform, kind, reported, units):
    found, settings = stand_in("Intel(R) Corporation", platform, kind, reported)
    assert Commands(found, settings).compute_units == units


@pytest.mark.parametrize(("vendor", "shown"), [("Apple", "1.000"), ("AMD", "0.024")])
def test_apple_silicons_ticks_become_time(vendor, shown):
    found, settings = stand_in(vendor, "Apple", "integrated")
    commands = Commands(found, settings)
    event = SimpleNamespace(wait=lambda: None, profile=SimpleNamespace(start=48, end=24_048))
    with pt.profile() as profile:
        commands.report(profiler.Work("add", "map"), event)
    assert str(profile).splitlines()[1].split()[:3] == ["add", "1", shown]


def test_a_mirror_reaches_a_driver_that_keeps_a_copy(reopened, monkeypatch):
    device = reopened("[[device]]\ntransfer.maps_buffers = false")
    monkeypatch.setattr(cl.mem_flags, "USE_HOST_PTR", cl.mem_flags.COPY_HOST_PTR)
    shared = device.memory.allocate_shared(100)
    assert (shared.size, shared.host.ctypes.data % 4096) == (128, 0)
    shared.host[:] = np.arange(128)
    shared.hand_to_device()
    seen = np.zeros(128, np.uint8)
    cl.enqueue_copy(device.queue, seen, shared)
    np.testing.assert_array_equal(seen, np.arange(128))


@pytest.mark.parametrize("most", [2, 4])
def test_a_kernels_own_limit_on_groups_names_the_setting(reopened, monkeypatch, most):
    """The driver's refusal is real: the stand-in asks it for groups that do not fit the kernel."""
    enqueue = cl.enqueue_nd_range_kernel
    settings = "map = { form = 'gpu', group_size = 4 }\nquirks.costly_events = false"
    with reopened(f"[[device]]\n{settings}"), pt.options(fuse=False):
        x = pt.asarray(np.arange(4, dtype=np.int32))
        with monkeypatch.context() as patch:
            patch.setattr(cl.Kernel, "get_work_group_info", lambda *_: most)
            patch.setattr(cl, "enqueue_nd_range_kernel", lambda *a: enqueue(*a[:3], (2,)))
            with pytest.raises(pt.DeviceError, match="refused") as raised:
                x + x
        assert ("`limits.group_size = 2`" in str(raised.value)) == (most == 2)
        assert x.tolist() == [0, 1, 2, 3]


def test_a_forbidden_folder_is_tried_once_on_windows(monkeypatch, tmp_path):
    attempts = []

    def refuse(path, *_):
        if os.path.isdir(path):
            raise FileExistsError
        attempts.append(path)
        raise PermissionError

    (tmp_path / "programs").mkdir()
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(os, "mkdir", refuse)
        patch.setattr(tempfile, "_os", SimpleNamespace(**vars(os) | {"name": "nt"}))
        patch.setattr(tempfile, "TMP_MAX", 50)
        assert not folders.can_write(tmp_path)
        folders.write_cached("programs", "key", b"binary")
    assert len(attempts) == 2


def test_only_the_draft_of_an_existing_file_is_private(monkeypatch, tmp_path):
    """Windows would keep other users out of a new file, or of a warmed cache, for good."""
    modes, mkdir = [], os.mkdir
    (tmp_path / "programs").mkdir()
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path))
    monkeypatch.setattr(os, "mkdir", lambda path, mode: mkdir(path, mode) or modes.append(mode))
    folders.write_cached("programs", "key", b"binary")
    for _ in range(2):
        with replacing(tmp_path / "saved") as draft:
            draft.touch()
    assert modes == [0o777, 0o777, 0o700]


def test_intels_wheel_is_named_to_the_loader_on_windows(monkeypatch, tmp_path):
    library = tmp_path / "Library" / "bin" / "intelocl64.dll"
    library.parent.mkdir(parents=True)
    library.touch()
    monkeypatch.setenv("OCL_ICD_FILENAMES", r"C:\other.dll")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(sys, "prefix", str(tmp_path))
        patch.setattr(os, "pathsep", ";")
        drivers.expose_unregistered_drivers()
        drivers.expose_unregistered_drivers()  # as a child process does
    named = os.environ["OCL_ICD_FILENAMES"].removesuffix(";libnvidia-opencl.so.1")
    assert named == rf"C:\other.dll;{library}"


@pytest.mark.skipif(os.name != "posix", reason="stands in for Windows")
def test_ctrl_c_does_not_reach_the_probe_on_windows(monkeypatch):
    found, started = pt.device().found, []
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    monkeypatch.setattr(
        subprocess, "run", lambda _, **how: started.append(how) or SimpleNamespace(returncode=0)
    )
    assert probe._run_probe(found) == ""
    assert started[0]["creationflags"] & 0x200


def test_a_program_frozen_without_the_hook_is_not_started_again(monkeypatch):
    found = pt.device().found
    monkeypatch.setattr(probe.sys, "frozen", True, raising=False)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("it was started"))
    assert probe.fault_of(found, fresh=True) is None


@pytest.mark.parametrize(("encoding", "shown"), [("cp1251", "2x ?"), ("utf-8", "2× 中")])
def test_the_commands_print_to_a_pipe_in_any_code_page(python, encoding, shown):
    program = """
from portable_tensor._tools.cli import devices, main
devices.run = lambda _: print("2\\u00d7 \\u4e2d")
main.main(["devices"])
"""
    assert python("-c", program, PYTHONIOENCODING=encoding).stdout.strip() == shown


def test_the_sweep_allows_for_a_long_double_that_is_a_double(python):
    program = """
import numpy as np
np.longdouble, np.clongdouble = np.float64, np.complex128
import portable_tensor as pt
from portable_tensor._tools.sweep import catalogue, comparing
ids = ["special/erfc/float64/C/index32", "scan/running/cumulative_sum/float64/F/index32"]
for case in catalogue.cases_for(pt.device(), patterns=ids):
    print(catalogue.run_case(case, pt.device()).status)
for dtype, error in ((np.float64, 1e-10), (np.float32, 1e-5)):
    try:
        comparing.compare(np.ones(1, dtype), [1 + error], 8 * np.finfo(dtype).eps)
    except comparing.Mismatch:
        print("caught")
"""
    assert python("-c", program).stdout.split() == ["passed"] * 2 + ["caught"] * 2


def test_a_dlpack_export_says_that_it_is_a_copy():
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    ours = pt.asarray([1, 2]).__dlpack__(max_version=(1, 0))
    numpys = np.array([1, 2]).__dlpack__(max_version=(1, 0), copy=True)
    headers = [ctypes.string_at(pointer(x, b"dltensor_versioned"), 32) for x in (ours, numpys)]
    assert headers[0][24:] == headers[1][24:] != bytes(8)


@pytest.mark.parametrize("name", ["abs", "gcd", "lcm"])
def test_the_least_integer_does_not_meet_the_drivers_abs(reopened, name):
    """ROCm's is undefined there. This stand-in for it gives zero."""
    operands = [np.array([-(2**31), -6], np.int32), np.array([3, 4], np.int32)][
        : 1 + (name != "abs")
    ]
    with reopened("[[device]]\nquirks.build_options = '-Dabs(x)=((x)-(x))'"):
        result = getattr(pt, name)(*map(pt.asarray, operands))
    np.testing.assert_array_equal(result.numpy(), getattr(np, name)(*operands))
