"""Transforms, filters and spectra, against CuPy on its cards and else SciPy or NumPy."""

import functools
import math
import os
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers, runners
from ..runners import Contest, Job, Runner, Workloads, array_peer, has_room, normal, our_runner


def _transform(name: str, shape: tuple[int, ...]) -> Contest:
    a = normal(shape) if name == "rfft" else normal((*shape, 2)).view(np.complex64)[..., 0]
    on_host, scipy = getattr(np.fft, name), peers.installed("scipy.fft")
    if scipy and not peers.cupy():
        threads = pt.device().compute_units if pt.device().kind == "cpu" else os.cpu_count()
        rivals = {"SciPy": Runner(lambda: getattr(scipy, name)(a, workers=threads))}
    else:
        rivals = array_peer(on_host, a)
    points = a.size if name == "fft2" else shape[-1]
    checked: Any = slice(None) if points == a.size else slice(None, None, 61)

    def error(result: pt.Tensor) -> float:
        expected = on_host(a[checked].astype(np.result_type(a, np.float64)))
        relative = np.linalg.norm(result[checked].numpy() - expected) / np.linalg.norm(expected)
        return float(relative / (np.finfo(a.dtype).eps * math.sqrt(math.log2(points))))

    # The customary count: 5 n log2 n for a complex transform, and half of that for a real one.
    flops = (2.5 if name == "rfft" else 5) * a.size * math.log2(points)
    ours = our_runner(getattr(pt.fft, name), a)
    return Contest(ours, error, flops / 1e9, "GFLOP/s", rivals)


def _contest(namespace: str, job: Job, shape: tuple[int, int]) -> Contest:
    """`job` takes a library's module and the samples."""
    a, scipy = normal(shape), peers.installed(f"scipy.{namespace}")
    checked = slice(None, None, 61)

    def error(result: pt.Tensor) -> float:
        expected = job(scipy, a[checked].astype(np.float64))
        relative = np.linalg.norm(result[checked].numpy() - expected) / np.linalg.norm(expected)
        return float(relative / (16 * np.finfo(a.dtype).eps))

    ours = our_runner(partial(job, getattr(pt, namespace)), a)
    return Contest(ours, error, a.size / 1e9, "Gsample/s", runners.scipy_peer(namespace, job, a))


@functools.cache
def _sections(for_cupy: bool) -> Any:
    sos = peers.installed("scipy.signal").butter(8, 0.2, output="sos").astype(np.float32)
    return peers.cupy().asarray(sos) if for_cupy else sos


def _sosfilt(signal: Any, x: Any) -> Any:
    return signal.sosfilt(_sections(signal.__name__.startswith("cupyx")), x)


def workloads_for(device: pt.Device) -> Workloads:
    found: Workloads = {
        "fft 4096 rows of 4096": partial(_transform, "fft", (4096, 4096)),
        "rfft 4096 rows of 4096": partial(_transform, "rfft", (4096, 4096)),
        "fft 16384 rows of 1000": partial(_transform, "fft", (16384, 1000)),
        "fft 4096 rows of 1009 (prime)": partial(_transform, "fft", (4096, 1009)),
        "fft 2^22": partial(_transform, "fft", (2**22,)),
        "fft2 2048x2048": partial(_transform, "fft2", (2048, 2048)),
    }
    if not peers.installed("scipy.signal"):  # it designs the filter, and checks the results
        return found
    power, side = (20, 8192) if has_room(device) else (16, 2048)
    threads, size = device.compute_units if device.kind == "cpu" else -1, f"64 rows of 2^{power}"

    def row(job: Job, shape: tuple[int, int] = (64, 2**power)) -> Job:
        return partial(_contest, "signal", job, shape)

    def dct(fft: Any, x: Any) -> Any:
        return fft.dct(x, workers=threads) if fft.__name__ == "scipy.fft" else fft.dct(x)

    return found | {
        f"sosfilt, order 8, {size}": row(_sosfilt),
        f"sosfilt, order 8, 2^{power + 6}": row(_sosfilt, (1, 2 ** (power + 6))),
        f"resample_poly 160/441, {size}": row(lambda m, x: m.resample_poly(x, 160, 441, axis=-1)),
        f"stft 512, {size}": row(lambda m, x: m.stft(x, nperseg=512)[2]),
        f"dct {side} rows of {side}": partial(_contest, "fft", dct, (side, side)),
    }
