"""The examples and the benchmark, as users run them. Their times are not judged."""

import itertools
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

import portable_tensor as pt
from portable_tensor._tools.reference import nn as networks

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_photograph_example_agrees_with_numpy(python, tmp_path):
    output = python(str(EXAMPLES / "patch_covariance.py")).stdout
    assert output.count(" ms") == 2
    assert "largest difference" in output
    with Image.open(tmp_path / "components.png") as picture:
        assert picture.getextrema() == (0, 255)


def test_bench_checks_its_result_and_gives_ratios(command):
    (device,) = json.loads(command("bench", "--only", "small adds", "--json").stdout)["devices"]
    row, _fused = device["results"]
    assert row["correct"] is True
    peer = row["peers"]["pyopencl.array"]
    assert peer["ratio"] == peer["seconds"] / row["seconds"]


def test_the_classifier_agrees_with_an_independent_network(python):
    """Downloads the pretrained weights once. The reference is NumPy, in float64."""
    example = runpy.run_path(str(EXAMPLES / "classify.py"))
    try:
        weights = example["load_weights"](example["MODEL"])
    except OSError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")
    images = np.stack([example["prepare"](path) for path in load_sample_images().filenames])

    def layer(x, conv, norm, stride=1):
        weight = weights[f"{conv}.weight"]
        x = networks.conv(x, weight, 1, [stride] * 2, [weight.shape[-1] // 2] * 2, [1, 1])
        mean, variance, scale, shift = (
            weights[f"{norm}.{part}"][:, None, None]
            for part in ("running_mean", "running_var", "weight", "bias")
        )
        return (x - mean) / np.sqrt(variance + 1e-5) * scale + shift

    x = layer(images.astype(float), "conv1", "bn1", 2).clip(0)
    x = networks.windows(x, 0, [3, 3], [2, 2], [(1, 1)] * 2, [1, 1]).max(axis=2)
    for stage, number in itertools.product(range(1, 5), range(2)):
        block, stride = f"layer{stage}.{number}.", 2 if stage > 1 and number == 0 else 1
        inner = layer(x, block + "conv1", block + "bn1", stride).clip(0)
        x = layer(x, block + "downsample.0", block + "downsample.1", 2) if stride == 2 else x
        x = (x + layer(inner, block + "conv2", block + "bn2")).clip(0)
    expected = x.mean(axis=(2, 3)) @ weights["fc.weight"].T + weights["fc.bias"]

    logits = example["logits_of"](
        pt.asarray(images), {name: pt.asarray(x) for name, x in weights.items()}
    )
    np.testing.assert_allclose(logits.numpy(), expected, rtol=0, atol=1e-3)
    assert (
        f"china.jpg: class {expected[0].argmax()} " in python(str(EXAMPLES / "classify.py")).stdout
    )
