"""Finding and choosing devices."""

import contextvars
import json
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pyopencl as cl
import pytest

import portable_tensor as pt
from portable_tensor._core.options import current_options
from portable_tensor._runtime import probe
from portable_tensor._runtime.devices import config, discovery

GPU, CPU = cl.device_type.GPU, cl.device_type.CPU


def platform(name, *devices):
    handles = [
        SimpleNamespace(
            name=device,
            type=kind,
            host_unified_memory=is_unified,
            vendor="vendor",
            driver_version="1",
            native_vector_width_float=1,
        )
        for device, kind, is_unified in devices
    ]
    return SimpleNamespace(name=name, version="OpenCL 3.0", get_devices=lambda: handles)


def test_devices_are_listed_once_classed_and_ordered():
    cards = platform("cards", ("card", GPU, False), ("card", GPU, False))
    found, unusable = discovery.survey(
        [
            platform("simulator", ("simulated", GPU | CPU | cl.device_type.ACCELERATOR, False)),
            platform("PoCL", ("second runtime", CPU, True)),
            platform("Intel(R) OpenCL", ("first runtime", CPU, True), ("laptop", GPU, True)),
            platform("boards", ("board", cl.device_type.ACCELERATOR, False)),
            cards,
            cards,
            platform("Clover"),
        ]
    )
    assert [(each.name, each.kind) for each in sorted(found, key=config.load().rank)] == [
        ("card", "gpu"),
        ("card", "gpu"),
        ("laptop", "integrated"),
        ("board", "accelerator"),
        ("first runtime", "cpu"),
        ("second runtime", "cpu"),
        ("simulated", "simulator"),
    ]
    assert [(row.name, row.reason) for row in unusable] == [
        ("Clover", "the platform has no devices")
    ]


def test_a_device_is_chosen_by_index_kind_or_name():
    first = pt.devices()[0]
    for spec in (0, "0", first.kind, first.name.upper(), first.platform[:6], first):
        assert pt.device(spec) is first


def test_a_pickled_device_outlives_a_driver_update():
    assert pickle.loads(pickle.dumps(pt.devices())) == pt.devices()
    first = pt.devices()[0]
    stored = f"cportable_tensor\ndevice\n(V{first.platform}|old|{first.name}|old|0\ntR."
    assert pickle.loads(stored.encode()) is first
    assert b"_runtime" not in pickle.dumps(first)


@pytest.mark.parametrize("spec", ["nonesuch", 99])
def test_no_match_lists_what_there_is(spec):
    with pytest.raises(pt.DeviceError) as error:
        pt.device(spec)
    assert all(device.name in str(error.value) for device in pt.devices())


def test_the_current_device_is_per_thread(reopened):
    default, other = pt.device(), reopened()
    with other, ThreadPoolExecutor(1) as pool:
        assert pt.zeros(1).device is other
        assert pool.submit(pt.device).result() is default
    assert pt.device() is default
    pt.set_default_device(other)
    try:
        assert pt.device() is other
    finally:
        pt.set_default_device(None)


def test_a_thread_that_inherits_the_context_keeps_no_block(reopened):
    """Free-threaded Python starts every thread in this way."""
    outside = pt.device(), current_options()
    with reopened(), pt.options(max_groups=1), ThreadPoolExecutor(1) as pool:
        inherited = contextvars.copy_context().run
        assert pool.submit(inherited, lambda: (pt.device(), current_options())).result() == outside


def test_a_named_library_that_gives_no_platform_is_reported(python):
    program = (
        "import portable_tensor as pt\n"
        "for row in pt.show_config('dicts')['unusable']: print(row['name'], row['reason'])"
    )
    lines = python("-c", program, OCL_ICD_FILENAMES="libnonesuch.so").stdout.splitlines()
    reported = [line.split()[0] for line in lines if "gave no platform" in line]
    assert "libnonesuch.so" in reported
    assert not any("intelocl" in name for name in reported)  # which the package names, and works


def test_the_environment_sets_the_default(python):
    last = len(pt.devices()) - 1
    program = "import portable_tensor as pt; print(pt.devices().index(pt.device()))"
    assert int(python("-c", program, PORTABLE_TENSOR_DEVICE=last).stdout) == last


def test_tensors_on_two_devices_raise_until_moved(reopened):
    x, y = pt.ones(3), pt.ones(3, device=reopened())
    for mix in (
        lambda: x + y,
        lambda: x @ y,
        lambda: pt.copyto(x, y),
        lambda: x.sum(out=y[0, ...]),
    ):
        with pytest.raises(ValueError, match="to_device"):
            mix()
    assert (x + y.to_device(x.device)).tolist() == [2, 2, 2]


@pytest.mark.skipif(not shutil.which("ld"), reason="needs a linker to take away")
def test_a_runtime_that_aborts_is_unusable(command, python, tmp_path):
    """Without `ld`, the PoCL of the wheel kills the process at its first launch."""
    if not any(device.found.driver_version.startswith("3.0") for device in pt.devices()):
        pytest.skip("needs the PoCL wheel")
    without_linker = {"PATH": tmp_path, "PORTABLE_TENSOR_CACHE": tmp_path / "cache"}
    program = (
        "import portable_tensor as pt\n"
        "try: pt.ones(3, device='PoCL 3.0')\n"
        "except pt.DeviceError as error: print(error)"
    )
    assert "install binutils" in python("-c", program, **without_linker).stdout


@pytest.mark.parametrize(
    "said", ["unknown target CPU 'generic'", "LLVM ERROR: Do not know how to scalarize"]
)
def test_a_failed_build_gives_reason_and_remedy_and_is_cached(monkeypatch, tmp_path, said):
    found, runs = pt.device().found, []
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path))
    monkeypatch.setattr(probe, "_run_probe", lambda _: runs.append(1) or said)
    for fresh, count in ((False, 1), (False, 1), (True, 2)):
        fault = probe.fault_of(found, fresh=fresh)
        assert said in fault.reason
        assert "[cpu]" in fault.remedy
        assert len(runs) == count


@pytest.mark.parametrize(("subcommand", "status"), [("devices", 1), ("check", 1), ("bench", 2)])
def test_without_devices_the_commands_name_each_vendors_driver(command, config, subcommand, status):
    names = json.dumps([device.platform for device in pt.devices()])
    result = command(
        subcommand, status=status, PORTABLE_TENSOR_CONFIG=config(f"selection.exclude = {names}")
    )
    for words in (
        "usable OpenCL device",
        "NVIDIA GPU",
        "AMD GPU",
        "Intel GPU",
        "CPU: install",
        "excludes",
    ):
        assert words in result.stdout + result.stderr


def test_devices_lists_each_and_says_when_there_is_no_gpu(command):
    result = command("devices", "--json")
    assert [row["name"] for row in json.loads(result.stdout)["devices"]] == [
        device.name for device in pt.devices()
    ]
    has_gpu = any(device.kind in ("gpu", "integrated") for device in pt.devices())
    assert ("CPUs only" in result.stderr) != has_gpu


def test_importing_starts_no_driver(python):
    program = (
        "import pyopencl; del pyopencl.get_platforms; import portable_tensor; print('imported')"
    )
    assert "imported" in python("-c", program).stdout
