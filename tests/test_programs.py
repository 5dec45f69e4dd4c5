"""The example and the benchmark, as users run them. Their times are not judged."""

import json
from pathlib import Path

from PIL import Image

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_photograph_example_agrees_with_numpy(python, tmp_path):
    output = python(str(EXAMPLES / "patch_covariance.py")).stdout
    assert output.count(" ms") == 2
    assert "largest difference" in output
    with Image.open(tmp_path / "components.png") as picture:
        assert picture.getextrema() == (0, 255)


def test_bench_checks_its_result_and_gives_ratios(command):
    (device,) = json.loads(command("bench", "--only", "small adds", "--json").stdout)["devices"]
    (row,) = device["results"]
    assert row["correct"] is True
    (peer,) = row["peers"].values()
    assert peer["ratio"] == peer["seconds"] / row["seconds"]
