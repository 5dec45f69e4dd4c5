"""Warmed caches, the log and `pt.show_config`."""

import dataclasses
import json
import logging
import shutil

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._runtime import folders, probe

# The first argument is a count of elements. A second plays another host, that may not probe and
# has compiled so many fused kernels in vain that it starts with the plain ones.
SCRIPT = """
import platform, sys, numpy as np, portable_tensor as pt
from portable_tensor._engine import hit_counts
from portable_tensor._runtime import probe
if sys.argv[2:]:
    platform.node, probe._run_probe, hit_counts.THRESHOLDS = lambda: "other", None, (3,)
x = pt.asarray(np.ones(int(sys.argv[1]), np.int32))
with pt.profile() as p:
    values = [(x * 2 + x).numpy()[0] for _ in range(3 if sys.argv[2:] else 1)]
print(values[-1], p.launches, p.compiles)
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("runtime", ["Intel(R) OpenCL", "PoCL", "gpu"])
def test_nothing_is_compiled_from_a_warmed_cache_at_another_path(
    command, python, tmp_path, runtime
):
    matching = [d for d in pt.devices() if d.kind == runtime or d.found.matches(runtime)]
    if not matching:
        pytest.skip(f"needs {runtime}")
    key, built, baked = matching[0].found.key, tmp_path / "built", tmp_path / "baked"
    (tmp_path / "script.py").write_text(SCRIPT)
    warming = {"PORTABLE_TENSOR_CACHE": built, "POCL_CACHE_DIR": tmp_path / "pocl-built"}
    report = command("warm", "--json", "--device", key, "script.py", "100", **warming).stdout
    assert json.loads(report)["kernels"] == 3

    shutil.rmtree(warming["POCL_CACHE_DIR"], ignore_errors=True)
    before = contents(built.rename(baked))
    printed = python(
        *("script.py", "90", "elsewhere"),
        PORTABLE_TENSOR_DEVICE=key,
        PORTABLE_TENSOR_CACHE=baked,
        POCL_CACHE_DIR=tmp_path / "pocl",
    ).stdout
    assert printed.split() == ["3", "5", "0"]  # two plain turns, and a fused one
    assert contents(baked) == before
    # PoCL's second compilation would leave a library that came from none of the binaries.
    libraries = [path.read_bytes() for path in (tmp_path / "pocl").rglob("*.so")]
    assert bool(libraries) == (runtime == "PoCL")
    assert all(any(each in binary for binary in before.values()) for each in libraries)


@pytest.mark.parametrize(
    ("script", "cache", "status", "words"),
    [
        ("absent.py", "cache", 2, "there is no script absent.py"),
        ("fails.py", "fails.py/cache", 2, "cannot be written"),
        ("fails.py", "cache", 1, "exit status 7"),
    ],
)
def test_warming_fails_aloud(command, tmp_path, script, cache, status, words):
    (tmp_path / "fails.py").write_text("import sys; sys.exit(sys.argv[1:] == ['--json'] and 7)")
    result = command("warm", script, "--json", status=status, PORTABLE_TENSOR_CACHE=cache)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("change", "compiles"),
    [({"ordinal": 1}, 0), ({"driver_version": "older"}, 1), ({"release": "0.0.1"}, 1)],
)
def test_a_cache_serves_only_its_driver_and_release(monkeypatch, tmp_path, change, compiles):
    def compilations(found):
        with pt.Device(found), pt.profile() as profile:
            assert (-pt.asarray(np.ones(1, np.int32))).tolist() == [-1]
        return profile.compiles

    found, change = pt.device().found, dict(change)
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path))
    assert compilations(found) == 1
    monkeypatch.setattr(folders, "__version__", change.pop("release", folders.__version__))
    assert compilations(dataclasses.replace(found, **change)) == compiles


def test_a_failed_probe_holds_only_on_its_machine(monkeypatch, tmp_path):
    found, verdicts = pt.device().found, ["", "out of memory"]
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path))
    monkeypatch.setattr(probe, "_run_probe", lambda _: verdicts.pop())
    assert probe.fault_of(found)
    monkeypatch.setattr(probe.platform, "node", lambda: "other")
    assert not probe.fault_of(found)


def test_the_log_has_choices_refusals_compilations_fallbacks_and_trims(
    reopened, monkeypatch, tmp_path, caplog
):
    device = reopened()
    caplog.set_level(logging.INFO, "portable_tensor")
    (tmp_path / "file").touch()
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path / "file"))
    monkeypatch.setattr(probe, "_run_probe", lambda _: "no linker")
    pt.device(f" {device.kind}  ")
    probe.fault_of(device.found)
    (-pt.asarray(np.ones(1024, np.int32), device=device)).numpy()
    device.free_cached()
    for level, words in (
        ("INFO", f"chose <Device {device.name!r}"),
        ("WARNING", f"refused {device.name} ({device.platform}): no linker"),
        ("INFO", "compiled map_"),
        ("WARNING", "could not write to the cache"),
        ("INFO", "by 8192 bytes"),
    ):
        assert any(x.levelname == level and words in x.getMessage() for x in caplog.records), words


def test_the_log_is_silent_by_default(python, tmp_path):
    (tmp_path / "file").touch()
    program = "from portable_tensor._runtime import folders; folders.write_cached('a', 'b', b'c')"
    assert python("-c", program, PORTABLE_TENSOR_CACHE=tmp_path / "file").stderr == ""


def test_show_config_has_versions_drivers_and_the_settings_in_force(capsys):
    with pt.options(matmul_precision="tf32"):
        pt.show_config()
    printed = capsys.readouterr().out
    for words in (pt.__version__, np.__version__, "matmul_precision: tf32"):
        assert words in printed
    assert all(device.found.driver_version in printed for device in pt.devices())
    tiles = [row["map"]["tile"] for row in pt.show_config("dicts")["devices"]]
    assert tiles == [device.settings.map.tile for device in pt.devices()]


def test_show_config_reports_a_broken_file(python, config):
    program = "import portable_tensor as pt; pt.show_config()"
    printed = python(
        "-c", program, PORTABLE_TENSOR_CONFIG=config("[[device]]\nmap.tile = 3")
    ).stdout
    assert "`map.tile` must be" in printed
    assert "PORTABLE_TENSOR_CONFIG" in printed
