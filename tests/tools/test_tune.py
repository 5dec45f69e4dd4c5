"""`portable-tensor tune`. The clock is a stand-in, so no real time is judged."""

import json
import os
import sys
import tomllib

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._runtime import processes, selection
from portable_tensor._runtime.devices import config as configuration
from portable_tensor._runtime.devices.settings import Tile
from portable_tensor._tools.cli.main import main
from portable_tensor._tools.sweep.catalogue import cases_for, matching
from portable_tensor._tools.tune import candidates, saving, studies, verdict
from portable_tensor._tools.tune.workloads import Sizes

SMALL = Sizes(side=256, order=128)

# Real kernels on small arrays, with made-up times and with faults for some group sizes.
WORKER = f"""
import os, sys, time
from portable_tensor._runtime.programs import templates
from portable_tensor._tools.tune import worker
from portable_tensor._tools.tune.workloads import Sizes

fates, render, variant = eval(os.environ["FATES"]), templates.render, worker._variant

def fate_of(device):
    return fates.get(device.settings.patches.group_size, 1.0)

def faulty_variant(*arguments):
    device = variant(*arguments)
    if fate_of(device) == "crash":
        os.abort()
    if fate_of(device) == "hang":
        time.sleep(600)
    return device

def faulty_render(template, quirks, **parameters):
    source, fate = render(template, quirks, **parameters), fates.get(parameters.get("group_size"))
    if template.startswith("patches") and fate == "no build":
        return source + "nonsense"
    is_other_shape = parameters.get("axes") != 2  # which only the sweep has
    if template.startswith("patches") and (fate == "idle" or fate == 0.25 and is_other_shape):
        head, kernel, body = source.rpartition("KERNEL(")
        return head + kernel + body.replace("{{", "{{ return;", 1)
    return source

templates.render, worker._variant = faulty_render, faulty_variant
worker.sizes_for = lambda device: {SMALL}
worker.Arena._seconds = lambda self, device, call, repeats: fate_of(device)
worker.main(*sys.argv[1:])
"""

USERS_FILE = """\
# Mine.
[[device]]
patches.form = "gpu"   # to see
"""


@pytest.fixture
def tune(config, reopened, monkeypatch, capsys):
    """Tunes the patches. `fates` gives each group size's time or fault."""

    def run(fates, *options, text=USERS_FILE, status=0):
        device = reopened(text)
        path = config(text)
        monkeypatch.setattr(selection, "devices", lambda: (device,))
        monkeypatch.setattr(selection, "device", lambda spec=None: device)
        monkeypatch.setattr(
            processes, "python_command", lambda _, *rest: [sys.executable, "-c", WORKER, *rest]
        )
        monkeypatch.setenv("PORTABLE_TENSOR_CONFIG", str(path))
        monkeypatch.setenv("FATES", repr(fates))
        with monkeypatch.context() as patch:
            patch.setattr(configuration, "load", configuration.load.__wrapped__)
            assert main(["tune", "--family", "patches", "--json", *options]) == status
        (study,) = json.loads(capsys.readouterr().out)["devices"][0]["studies"]
        return study, path.read_text()

    return run


def test_the_fastest_right_candidate_is_saved_and_faulty_ones_are_survived(tune, reopened):
    study, text = tune({128: "crash", 512: "idle", 1024: "no build", 64: 0.5})
    faults = {fault["changes"]["group_size"]: fault["message"] for fault in study["faults"]}
    assert "the process ended with" in faults[128]
    assert "wrong result" in faults[512]
    assert "could not build" in faults[1024]
    assert (study["status"], study["gain"], study["changes"]) == ("finished", 2, {"group_size": 64})
    assert text.startswith(f"format = 1\n{USERS_FILE}")
    assert reopened(text).settings.patches.group_size == 64


def test_a_winner_that_fails_the_sweep_yields_to_the_one_before_it(tune):
    study, text = tune({128: 0.5, 64: 0.25}, "--dry-run")
    assert study["changes"] == {"group_size": 128}
    assert study["faults"][0]["message"].startswith("patches/")
    assert text == USERS_FILE


def test_a_hang_ends_soon_after_the_budget(tune, monkeypatch):
    monkeypatch.setattr("portable_tensor._tools.tune.search._GRACE_SECONDS", 1)
    study, text = tune({256: "hang"}, "--budget", "1")
    assert (study["status"], text) == ("unfinished", USERS_FILE)


def test_present_settings_that_fail_are_an_error(tune):
    study, _ = tune({256: "idle", 128: 0.5}, status=1)
    assert (study["status"], study["tried"]) == ("failed", 0)


def test_the_users_own_values_are_not_searched(tune):
    own = USERS_FILE + "patches.group_size = 128\n"
    study, text = tune({64: 0.5}, text=own)
    assert (study["tried"], text) == (0, own)


def test_noise_is_rarely_a_win_and_a_clear_gain_always():
    noise = np.random.default_rng(0).lognormal(0, 0.1, (1000, verdict.ROUNDS, 3))
    assert sum(map(verdict.is_won, noise.tolist())) < 20
    assert all(map(verdict.is_won, (1.3 * noise).tolist()))
    assert not verdict.is_won([[1.02]] * verdict.ROUNDS)
    assert not verdict.is_won([[2, 0.9]] * verdict.ROUNDS)


def test_a_new_tile_leads_its_list_at_its_measured_speed(reopened):
    device = reopened(
        "[[device]]\ngemm.tiles_4 = [{rows=64, columns=64, depth=8, item_rows=4, item_columns=4}]"
    )
    gemm = device.settings.gemm
    changes = candidates.tile_lists("tiles_4", gemm, device)
    lists = [candidates.with_measured_speed(change, gemm, 1.1)["tiles_4"] for change in changes]
    assert (Tile(128, 64, 8, 8, 4, speed=110), *gemm.tiles_4) in lists
    assert (Tile(64, 64, 16, 4, 4, speed=110),) in lists  # the same shape, so the old one goes


def test_every_study_checks_its_work_and_has_cases_in_the_sweep(reopened):
    device = reopened()
    for study in studies.studies_for(device):
        for workload in study.workloads(SMALL):
            with device:
                result = workload.call(*map(pt.asarray, workload.arrays))
            first, *rest = (
                np.asarray(x) for x in (result if isinstance(result, tuple) else [result])
            )
            assert workload.is_right(first, *rest), study.name
            first.flat[first.size // 2] += 1e4
            assert not workload.is_right(first, *rest), study.name

    as_gpu = reopened('[[device]]\ngemm.form = "gpu"\ntensor_cores.form = "ptx"')
    assert {study.family for study in studies.studies_for(as_gpu)} == set(studies.FAMILIES)
    for each in (device, as_gpu):
        cases = cases_for(each, full=True)
        for study in studies.studies_for(each):
            assert all(matching(cases, [pattern]) for pattern in study.cases), study.name


@pytest.mark.parametrize(
    "stored",
    [
        b"",
        b"# only a comment",
        b"\xef\xbb\xbfformat = 1\r\n[[device]]\r\nmap.lanes = 4 # caf\xc3\xa9\r\n",
        b'[[device]]\n[device.map]\nlanes = 4\n\n# the order\n[selection]\nprefer = ["x"]\n# end\n',
        b'device = [{ kind = "gpu", map = { lanes = 4 } }]  # inline\n',
    ],
)
def test_saving_keeps_what_the_user_wrote(config, reopened, stored):
    path, found, tiles = config(stored), pt.device().found, (Tile(32, 64, 8, 4, 4),)
    saving.save(path, found, "map", {"tile": 64})
    saving.save(path, found, "gemm", {"tiles_4": tiles})
    saving.save(path, found, "map", {"tile": 16})
    saved = path.read_bytes()

    remaining = iter(saved)
    assert all(byte in remaining for byte in stored)  # in order, with insertions only
    assert saved.count(b"\r\n") == (saved.count(b"\n") if b"\r" in stored else 0)
    assert saved.count(b"tuned") == 1
    assert tomllib.loads(saved.decode("utf-8-sig"))["format"] == 1
    settings = reopened(saved).settings
    assert (settings.map.tile, settings.gemm.tiles_4) == (16, tiles)


def test_an_interrupted_save_leaves_the_file_whole(config, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    path = config(USERS_FILE)
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        saving.save(path, pt.device().found, "map", {"tile": 16})
    assert (path.read_text(), list(path.parent.iterdir())) == (USERS_FILE, [path])


def test_a_linked_file_stays_linked_and_private(config, tmp_path):
    path, link = config(""), tmp_path / "link.toml"
    path.chmod(0o600)
    link.symlink_to(path)
    saving.save(link, pt.device().found, "map", {"tile": 16})
    assert link.is_symlink()
    assert (path.stat().st_mode & 0o777, "tile = 16" in path.read_text()) == (0o600, True)


def test_tuned_values_yield_to_the_users_to_limits_and_on_other_devices(reopened):
    name = pt.device().name
    settings = reopened(f"""
        [[device]]
        map.tile = 16
        limits.group_size = 64
        [[device]]
        name = {name!r}
        tuned = true
        map = {{ tile = 64, lanes = 4, group_size = 128 }}
        [[device]]
        name = {name[:-1]!r}
        tuned = true
        map.lanes = 8
    """).settings.map
    assert (settings.tile, settings.lanes, settings.group_size) == (16, 4, 64)


def test_a_file_that_cannot_be_written_is_refused_before_the_search(command, config):
    result = command("tune", status=2, PORTABLE_TENSOR_CONFIG=config("") / "devices.toml")
    assert "cannot be written" in result.stderr
