"""Classifies photographs with a pretrained ResNet-18.

    pip install ".[examples]"
    python examples/classify.py [--model NAME_OR_FOLDER] [--device SPEC] [PHOTOGRAPH ...]

The weights are timm's `resnet18.a1_in1k` (Apache 2.0), from huggingface.co or from a folder with
its `model.safetensors`. Classes are ImageNet's, by number. Without photographs it takes the two
that scikit-learn ships.
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_images

import portable_tensor as pt

MODEL = "timm/resnet18.a1_in1k"
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def load_weights(model: str) -> dict[str, np.ndarray]:
    name = "model.safetensors"
    return load_file(Path(model, name) if Path(model).is_dir() else hf_hub_download(model, name))


def prepare(path: str) -> np.ndarray:
    """The centre of a photograph as (3, 224, 224), scaled as in training."""
    with Image.open(path) as photograph:
        upright = ImageOps.exif_transpose(photograph).convert("RGB")
    centre = ImageOps.fit(upright, (236, 236), Image.Resampling.BICUBIC).crop((6, 6, 230, 230))
    return ((np.asarray(centre, np.float32) / 255 - MEAN) / DEVIATION).transpose(2, 0, 1)


@pt.fuse
def relu_of_sum(x: pt.Tensor, y: pt.Tensor) -> pt.Tensor:
    return pt.maximum(x + y, 0)


def logits_of(images: pt.Tensor, weights: dict[str, pt.Tensor]) -> pt.Tensor:
    def layer(x: pt.Tensor, conv: str, norm: str, stride: int = 1) -> pt.Tensor:
        """A convolution with its batch normalisation folded in."""
        scale = weights[f"{norm}.weight"] / pt.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        bias = weights[f"{norm}.bias"] - scale * weights[f"{norm}.running_mean"]
        weight = weights[f"{conv}.weight"] * scale[:, None, None, None]
        return pt.nn.conv(x, weight, bias, stride=stride, padding=weight.shape[-1] // 2)

    x = pt.nn.max_pool(pt.maximum(layer(images, "conv1", "bn1", 2), 0), 3, 2, 1)
    for block in (f"layer{stage}.{number}" for stage in range(1, 5) for number in range(2)):
        shrinks = f"{block}.downsample.0.weight" in weights
        inner = pt.maximum(layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks), 0)
        shortcut = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
        x = relu_of_sum(layer(inner, f"{block}.conv2", f"{block}.bn2"), shortcut)
    return x.mean(axis=(2, 3)) @ weights["fc.weight"].T + weights["fc.bias"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("photographs", nargs="*")
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--device")
    arguments = parser.parse_args()
    paths = arguments.photographs or load_sample_images().filenames
    with pt.device(arguments.device) as device:
        weights = {name: pt.asarray(x) for name, x in load_weights(arguments.model).items()}
        chances = pt.nn.softmax(logits_of(pt.asarray(np.stack([*map(prepare, paths)])), weights))
        likeliest = pt.argsort(chances, descending=True)[:, :3]
        print(f"on {device.name}:")
        for path, classes, row in zip(paths, likeliest.tolist(), chances.tolist()):
            guesses = ", ".join(f"class {number} ({row[number]:.0%})" for number in classes)
            print(f"{Path(path).name}: {guesses}")


if __name__ == "__main__":
    main()
