"""The sweep itself: what it covers, what it catches, and what it survives."""

import dataclasses
import json
import shlex
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._core.scalar_ops import SCALAR_OPS
from portable_tensor._runtime import processes
from portable_tensor._runtime.programs.compiler import templates
from portable_tensor._tools.cli.main import main
from portable_tensor._tools.sweep import supervisor
from portable_tensor._tools.sweep.catalogue import _CHOSEN, audited, cases_for, run_case, thinned
from portable_tensor._tools.sweep.comparing import Mismatch
from portable_tensor._tools.sweep.families import reduce as reductions

QUICK = "edge-cases/negative_steps"


def in_form(form):
    if form == "cpu" and pt.device().kind == "gpu":
        pytest.skip("a GPU has too little memory for the private arrays of the product's CPU form")
    families = ("map", "reduce", "patches", "gemm")
    return "[[device]]\n" + "".join(f'{family}.form = "{form}"\n' for family in families)


def test_the_sample_has_every_operation():
    sampled = {case.operation for case in cases_for(pt.device())}
    assert sampled >= {*SCALAR_OPS, *reductions.NAMES, "matmul", "gemm", "im2col", "col2im"}
    # What only the full sweep has is a further way to call an operation of the sample.
    further = {case.operation for case in cases_for(pt.device(), full=True)} - sampled
    ways = {"integer_bounds", "parameters", "distinct_choice"}  # of the random generator's methods
    assert {name.partition("-")[0] for name in further - ways} <= sampled


@pytest.mark.parametrize(
    ("form", "own_variants"),
    [
        ("cpu", {"gemm/pack", "gemm/packed", "gemm/packed+split", "gemm/packed+in place"}),
        ("gpu", {"map/rows", "gemm/tiled 32x32", "gemm/tiled 64x64", "gemm/tiled 32x32+split"}),
    ],
)
def test_the_sample_reaches_every_variant(reopened, form, own_variants):
    device = reopened(in_form(form))
    operations = ("subtract", "sum", "matmul", "matmul-packed", "tile")
    cases = [
        case
        for case in cases_for(device)
        if case.operation in operations and pt.float32 in case.arguments[:1] and not case.is_large
    ]
    outcomes = [run_case(case, device) for case in cases]
    assert [outcome for outcome in outcomes if outcome.status != "passed"] == []
    common = {"map/flat", "map/general", "map/tiled", "matvec/kept", "matvec/reduced"}
    common |= {
        f"reduce/{along}{split}" for along in ("kept", "reduced") for split in ("", "+split")
    }
    assert {name for outcome in outcomes for name in outcome.variants} >= common | own_variants


@pytest.mark.parametrize(
    ("case_id", "right", "wrong"),
    [
        # Slightly wrong
        ("arithmetic/add/float32/C/index32", "return a + b;", "return (a + b) * 1.0000002f;"),
        ("maths/exp/float32/C/index32", "return exp(a);", "return exp(a) * 1.000001f;"),
        ("reduce/sum/float32/C/last/index32", "return a + b;", "return a + b * 1.00001f;"),
        ("gemm/matmul/float32/C/odd/index32", "a * b + c;", "a * b * 1.00002f + c;"),
        # Part of the output unwritten
        ("arithmetic/add/float32/C/index32", "if (lane < valid)", "if (lane < valid - 1)"),
        ("gemm/matmul/float32/C/odd/index32", "row < height;", "row < height - 1;"),
        # ... of a recycled buffer, which held the right answer
        ("edge-cases/long_shifts", "if (lane < valid)", "if (lane < valid - 1)"),
        # A write past the output's end
        ("arithmetic/add/float32/offset/index32", "if (lane < valid)", "if (lane <= valid)"),
    ],
)
def test_a_broken_kernel_is_caught(reopened, monkeypatch, case_id, right, wrong):
    device = reopened(in_form("cpu"))
    (case,) = cases_for(device, patterns=[case_id])
    outcome = run_case(case, device)
    assert outcome.status == "passed", outcome.message

    render = templates.render
    monkeypatch.setattr(templates, "render", lambda *a, **k: render(*a, **k).replace(right, wrong))
    broken = reopened(in_form("cpu"))
    broken.commands, broken.memory = device.commands, device.memory  # the same, used pool
    broken.compiler._commands = device.commands
    outcome = run_case(case, broken)
    assert outcome.status == "failed"
    assert "the worst is at" in outcome.message


@pytest.mark.parametrize(
    ("fault", "message"),
    [("os.abort()", "the process ended with"), ("time.sleep(600)", "time limit of 2 s")],
)
def test_a_dying_driver_is_one_failed_row(monkeypatch, capsys, tmp_path, fault, message):
    pt.devices()  # probes before the patch
    program = (
        "import os, sys, time; from portable_tensor._tools.sweep import worker; "
        f"worker.run_case = lambda *_: {fault}; worker.main(*sys.argv[1:])"
    )
    monkeypatch.setattr(
        processes, "python_command", lambda _, *rest: [sys.executable, "-c", program, *rest]
    )
    junit = tmp_path / "report.xml"
    assert main(["check", "--device", "0", "--timeout", "2", "--json", "--junit", str(junit)]) == 1
    (row,) = json.loads(capsys.readouterr().out)["devices"]
    assert (row["passed"], row["failed"]) == (0, 1)
    assert message in row["failures"][0]["message"]
    assert message in ElementTree.parse(junit).find(".//failure").get("message")

    monkeypatch.undo()
    assert main([*shlex.split(row["failures"][0]["command"])[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["devices"][0]["passed"] == 1


@pytest.mark.parametrize(
    ("limit", "words"), [({"group_size": 64}, "groups of 256"), ({"local_memory": 512}, "and 256")]
)
def test_a_kernel_beyond_the_imposed_limits_fails_its_case(reopened, limit, words):
    device = reopened(in_form("gpu") + "map.group_size = 256\nlimits.group_size = 256")
    x = pt.asarray(np.zeros((512, 512), pt.float32), device=device)
    settings = device.settings
    lowered = dataclasses.replace(settings, limits=dataclasses.replace(settings.limits, **limit))
    device.settings = lowered  # for the audit, but not for the planner
    with pytest.raises(Mismatch, match=f"map/tiled takes .*{words}"), audited(device):
        device.settings = settings
        x.T.copy("C").numpy()


def test_a_simulators_complaint_fails_the_case():
    class Simulator:
        kind = "simulator"

    passed = supervisor.Outcome("a/b", "passed")
    assert supervisor._judged(passed, Simulator, ["Invalid read of size 4"]).status == "failed"
    assert supervisor._judged(passed, Simulator, []).status == "passed"


def test_check_reports_every_device(command, tmp_path):
    report = json.loads(command("check", "--case", QUICK, "--json", "--junit", "report.xml").stdout)
    rows = [
        [row[key] for key in ("name", "platform", "passed", "failed", "skipped")]
        for row in report["devices"]
    ]
    assert rows == [[device.name, device.platform, 1, 0, 0] for device in pt.devices()]
    assert len(ElementTree.parse(tmp_path / "report.xml").findall(".//testcase")) == len(rows)


def test_check_prints_families_by_devices(command):
    both = "--case", QUICK, "--case", "edge-cases/truth_value"
    table = command("check", "--device", "0", *both, "--without", "*/truth*").stdout
    assert pt.devices()[0].name in table
    assert ["edge-cases", "1", "passed"] in [line.split() for line in table.splitlines()]


def test_checking_nothing_is_no_success(command):
    assert (
        "nothing was checked"
        in command("check", "--device", "0", "--case", "nonesuch", status=1).stderr
    )


def test_the_quick_check_touches_every_family():
    sample = cases_for(pt.device())
    quick = thinned(sample)
    assert {case.family for case in quick} == {case.family for case in sample}
    assert 154 <= len(quick) < len(sample) / 4
    assert {*_CHOSEN.split()} <= {f"{case.family}/{case.operation}" for case in quick}
