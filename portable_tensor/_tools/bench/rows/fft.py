"""Benchmarks of Fourier transforms, against CuPy on its cards and else SciPy or NumPy."""

import functools
import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import array_peer, normal, our_runner
from ..timing import Contest, Runner


def _transform(name: str, shape: tuple[int, ...], device: pt.Device) -> Contest:
    a = normal(shape) if name == "rfft" else normal((*shape, 2)).view(np.complex64)[..., 0]
    on_host, scipy = getattr(np.fft, name), peers.installed("scipy.fft")
    if scipy and not peers.cupy_on(device):
        threads = device.compute_units if device.kind == "cpu" else os.cpu_count()
        rivals = {"SciPy": Runner(lambda: getattr(scipy, name)(a, workers=threads))}
    else:
        rivals = array_peer(device, on_host, a)
    points = a.size if name == "fft2" else shape[-1]
    checked: Any = slice(None) if points == a.size else slice(None, None, 61)

    def error(result: pt.Tensor) -> float:
        expected = on_host(a[checked].astype(np.result_type(a, np.float64)))
        relative = np.linalg.norm(result[checked].numpy() - expected) / np.linalg.norm(expected)
        return float(relative / (np.finfo(a.dtype).eps * math.sqrt(math.log2(points))))

    # The customary count: 5 n log2 n for a complex transform, and half of that for a real one.
    flops = (2.5 if name == "rfft" else 5) * a.size * math.log2(points)
    ours = our_runner(device, getattr(pt.fft, name), a)
    return Contest(ours, error, flops / 1e9, "GFLOP/s", rivals)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    work = functools.partial
    return {
        "fft 4096 rows of 4096": work(_transform, "fft", (4096, 4096)),
        "rfft 4096 rows of 4096": work(_transform, "rfft", (4096, 4096)),
        "fft 16384 rows of 1000": work(_transform, "fft", (16384, 1000)),
        "fft 4096 rows of 1009 (prime)": work(_transform, "fft", (4096, 1009)),
        "fft 2^22": work(_transform, "fft", (2**22,)),
        "fft2 2048x2048": work(_transform, "fft2", (2048, 2048)),
    }
