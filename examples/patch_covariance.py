"""The covariance of all 8x8 patches of a photograph, on the device and with NumPy.

It goes on to whiten the patches, and saves a picture of their principal components.

    pip install ".[examples]"
    python examples/patch_covariance.py --photograph flower.jpg --output components.png
"""

import argparse
import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from sklearn.datasets import load_sample_image

import portable_tensor as pt

PATCH = (8, 8)


def centred_patches(image: np.ndarray) -> pt.Tensor:
    patches = pt.extract_patches(pt.asarray(image), PATCH).reshape(-1, 64)
    patches -= patches.mean(axis=0)
    return patches


def covariance_of(patches: pt.Tensor) -> pt.Tensor:
    return pt.linalg.gemm(patches.T, patches, alpha=1 / (len(patches) - 1))


def on_device(image: np.ndarray) -> np.ndarray:
    return covariance_of(centred_patches(image)).numpy()


def with_numpy(image: np.ndarray) -> np.ndarray:
    patches = sliding_window_view(image, PATCH).reshape(-1, 64)
    patches -= patches.mean(axis=0)
    return patches.T @ patches / (len(patches) - 1)


def best_milliseconds(function: Callable[[np.ndarray], np.ndarray], image: np.ndarray) -> float:
    times = []
    for _ in range(6):  # the first run compiles the kernels
        start = time.perf_counter()
        function(image)
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def picture_of(components: pt.Tensor) -> Image.Image:
    """The rows of `components` as a grid of patches, each at its own full contrast."""
    shades = 127.5 + 127.5 * components / abs(components).max(axis=1, keepdims=True)
    grid = pt.full((8, 9, 8, 9), 255, pt.uint8)  # with a white line after each patch
    grid[:, :8, :, :8] = shades.reshape(8, 8, *PATCH).swapaxes(1, 2)
    pixels = grid.reshape(72, 72)[:-1, :-1].numpy()
    return Image.fromarray(pixels).resize((71 * 8, 71 * 8), Image.Resampling.NEAREST)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--photograph", choices=["china.jpg", "flower.jpg"], default="china.jpg")
    parser.add_argument("--output", default="components.png")
    arguments = parser.parse_args()
    image = load_sample_image(arguments.photograph).mean(axis=2, dtype=np.float32) / 255
    patches = centred_patches(image)
    print(f"{arguments.photograph}: {len(patches):,} patches of 8x8, in float32")

    ours = best_milliseconds(on_device, image)
    print(f"portable_tensor {ours:8.2f} ms on {pt.device().name}, transfers included")
    print(f"NumPy           {best_milliseconds(with_numpy, image):8.2f} ms")
    exact = with_numpy(image.astype(np.float64))
    error = np.abs(on_device(image) - exact).max() / np.abs(exact).max()
    print(f"largest difference from NumPy in float64: {error:.1e} of the largest entry")

    # The variances span four decades. The SVD of the patches keeps the digits of the small ones,
    # which the eigenvalues of a float32 covariance would lose.
    _, lengths, components = pt.linalg.svd(patches, full_matrices=False)
    whitened = patches @ (components.T * ((len(patches) - 1) ** 0.5 / lengths))
    colour = float(abs(covariance_of(whitened) - pt.eye(64, dtype=pt.float32)).max())
    print(f"the whitened patches' covariance is within {colour:.1e} of the identity")
    picture_of(components).save(arguments.output)
    print(f"saved the principal components, strongest first, in {arguments.output}")
    if not (error < 1e-5 and colour < 1e-2):
        sys.exit("the results are not accurate")


if __name__ == "__main__":
    main()
