"""`portable-tensor bench`: what it survives, and how it shows results. No time is judged."""

import json
import sys
import weakref
from xml.etree import ElementTree

import pytest

import portable_tensor as pt
from portable_tensor._runtime import processes
from portable_tensor._tools.bench import catalogue, results, runners
from portable_tensor._tools.bench.results import Machine, Peer, Result
from portable_tensor._tools.bench.rows import everyday, programs
from portable_tensor._tools.cli.main import main

WORKLOADS = """
import functools, os, sys
import portable_tensor as pt
from portable_tensor._tools.bench import measuring, runners
from portable_tensor._tools.bench.runners import Contest, Runner

def adding(expected, **peers):
    x = pt.asarray([1, 2])
    ours = Runner(lambda: x + x, x.device.synchronize)
    return Contest(ours, lambda y: 2 * (y.tolist() != expected), 1, "calls/s", peers)

runners._PAUSE_SECONDS = 0
measuring.best_seconds = functools.partial(runners.best_seconds, turn=0)
measuring.workloads_for = lambda device: {
    "raises": lambda: 1 / 0,
    "crashes": os.abort,
    "wrong": lambda: adding([2, 5]),
    "right": lambda: adding([2, 4], good=Runner(list), bad=Runner(lambda: [][0])),
}
measuring.main(*sys.argv[1:])
"""


def test_a_failing_benchmark_or_peer_loses_no_other(monkeypatch, capsys):
    pt.devices()  # probes before the patch
    names = ["raises", "crashes", "not asked for", "wrong", "right"]
    monkeypatch.setattr(catalogue, "workloads_for", lambda device: dict.fromkeys(names))
    monkeypatch.setattr(
        processes, "python_command", lambda _, *rest: [sys.executable, "-c", WORKLOADS, *rest]
    )
    assert main(["bench", "--json", "--only", "es", "--only", "g"]) == 1
    raises, crashes, wrong, right = json.loads(capsys.readouterr().out)["devices"][0]["results"]
    assert "ZeroDivisionError" in raises["error"]
    assert "the process ended with" in crashes["error"]
    assert (wrong["correct"], right["correct"]) == (False, True)
    assert right["peers"]["good"]["ratio"] == right["peers"]["good"]["seconds"] / right["seconds"]
    assert "IndexError" in right["failed_peers"]["bad"]


def test_a_timed_result_is_held_until_the_queue_is_drained():
    alive, counts = weakref.WeakValueDictionary(), set()
    runner = runners.Runner(lambda: alive.setdefault(0, set()), lambda: counts.add(len(alive)))
    runners.best_seconds([runner], share_cores=False, turn=0)
    assert counts == {1}


@pytest.mark.filterwarnings("error:pt.jit")
@pytest.mark.parametrize("replays", [False, True])
@pytest.mark.parametrize("name", programs.PROGRAMS)
def test_a_whole_program_is_right_on_each_call(name, replays):
    contest = programs.contest(programs.PROGRAMS[name], 50, replays)
    for runner in (contest.ours, contest.ours, *contest.peers.values()):
        result = runner.finished()
        parts = result if isinstance(result, tuple) else [result]
        assert all(part.dtype == pt.float32 for part in parts)
    assert contest.error(contest.ours.finished()) <= 1


def timed(name, correct=True, **ratios):
    peers = {peer: Peer(ratio, 0.002 * ratio) for peer, ratio in ratios.items()}
    return Result(name, 0.002, 1234.5, "GB/s", correct, peers)


def test_shapes_get_a_geometric_mean_for_each_peer_that_ran_them_all():
    rows = [timed("product shape a", A=0.5, B=1), timed("product shape b", A=8), timed("add", A=9)]
    *_, mean, last = results.with_mean(rows)
    assert (mean.name, last.name) == ("product shapes, geometric mean of 2", "add")
    assert {name: peer.ratio for name, peer in mean.peers.items()} == {"A": pytest.approx(2)}
    assert results.with_mean([*rows, Result("product shape c", error="x")])[-1].verdict == "FAILED"


@pytest.fixture
def stored(tmp_path):
    machines = {
        "one": [timed("add", NumPy=2, Other=4), timed("inv_spd", SciPy=0.5), timed("left out")],
        "<b>|*&\x07": [timed("add", correct=False, CuPy=9)],
    }
    paths = [tmp_path / "a.json", tmp_path / "b.json"]
    for path, (name, rows) in zip(paths, machines.items()):
        machine = Machine({"name": name, "platform": "P"}, rows)
        # Windows PowerShell redirects as UTF-16.
        path.write_text(json.dumps({"devices": [machine.as_json()]}), encoding="utf-16")
    return ["bench", "--from", *map(str, paths), "--only", "add", "--only", "inv"]


def test_markdown_has_the_losses_and_no_ratio_for_a_wrong_result(stored, capsys):
    assert main([*stored, "--markdown"]) == 1
    lines = capsys.readouterr().out.splitlines()
    assert lines[4:6] == [
        "| add | 2.00 ms | 1,234 GB/s | 2.00× NumPy, 4.00× Other |",
        "| inv_spd | 2.00 ms | 1,234 GB/s | 0.50× SciPy |",
    ]
    assert lines[7].startswith(r"## \<b\>\|\*\&")
    assert lines[-1] == "| add | 2.00 ms | 1,234 GB/s | WRONG |"


def test_the_chart_shows_the_fastest_peer_on_a_log_scale(stored, tmp_path):
    main([*stored, "--chart", str(tmp_path / "chart.svg")])
    chart = ElementTree.parse(tmp_path / "chart.svg")
    texts = {element.text for element in chart.iterfind("{*}text")}
    assert texts >= {"2.00× NumPy", "0.50× SciPy", "WRONG", "<b>|*&  (P)"}
    win, loss = (chart.find(f"{{*}}rect[@class='{style}']") for style in ("faster", "slower"))
    assert win.get("width") == loss.get("width")
    assert float(loss.get("x")) + float(loss.get("width")) == pytest.approx(float(win.get("x")))


@pytest.mark.parametrize("text", ["", "[]", '{"devices": [{"name": "a", "platform": "b"}]}'])
def test_another_kind_of_file_is_refused(tmp_path, capsys, text):
    (tmp_path / "x.json").write_text(text)
    assert main(["bench", "--from", str(tmp_path / "x.json")]) == 2
    assert "x.json is not the output of `bench --json`" in capsys.readouterr().err


def test_each_text_must_match_a_benchmark(stored, capsys):
    assert main([*stored, "--only", "nonesuch"]) == 2
    assert "no benchmark has 'nonesuch'" in capsys.readouterr().err


@pytest.mark.parametrize("name", everyday.PROGRAMS)
def test_an_everyday_program_agrees_with_numpy(name):
    contest = programs.contest(everyday.PROGRAMS[name], 64, False)
    assert contest.error(contest.ours.finished()) <= 1
