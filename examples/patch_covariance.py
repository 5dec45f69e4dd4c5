"""The covariance of all 8x8 patches of a photograph, on the device and with NumPy.

pip install ".[examples]"
python examples/patch_covariance.py [china.jpg | flower.jpg]
"""

import sys
import time
from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_sample_image

import portable_tensor as pt

PATCH = (8, 8)


def on_device(image: np.ndarray) -> np.ndarray:
    patches = pt.extract_patches(pt.asarray(image), PATCH).reshape(-1, 64)
    patches -= patches.mean(axis=0)
    return pt.linalg.gemm(patches.T, patches, alpha=1 / (len(patches) - 1)).numpy()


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


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "china.jpg"
    image = load_sample_image(name).mean(axis=2, dtype=np.float32) / 255
    count = (image.shape[0] - 7) * (image.shape[1] - 7)
    print(f"{name}: {count:,} patches of 8x8, in float32")
    ours = best_milliseconds(on_device, image)
    print(f"portable_tensor {ours:8.2f} ms on {pt.device().name}, transfers included")
    print(f"NumPy           {best_milliseconds(with_numpy, image):8.2f} ms")

    exact = with_numpy(image.astype(np.float64))
    error = np.abs(on_device(image) - exact).max() / np.abs(exact).max()
    print(f"largest difference from NumPy in float64: {error:.1e} of the largest entry")
    if not error < 1e-5:
        sys.exit("the results disagree")


if __name__ == "__main__":
    main()
