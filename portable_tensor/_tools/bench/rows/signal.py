"""Benchmarks of filters and spectra, against CuPy on its cards and else SciPy."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

import portable_tensor as pt

from .. import peers
from ..runners import array_peer, has_room, normal, our_runner
from ..timing import Contest

# Takes a library's module and the samples.
Job = Callable[[Any, Any], Any]


def _contest(namespace: str, job: Job, shape: tuple[int, int], device: pt.Device) -> Contest:
    a, scipy = normal(shape), importlib.import_module(f"scipy.{namespace}")
    peer = importlib.import_module(f"cupyx.scipy.{namespace}") if peers.cupy_on(device) else scipy
    rivals = array_peer(device, functools.partial(job, peer), a, names=("SciPy", "CuPy"))
    checked = slice(None, None, 61)

    def error(result: pt.Tensor) -> float:
        expected = job(scipy, a[checked].astype(np.float64))
        relative = np.linalg.norm(result[checked].numpy() - expected) / np.linalg.norm(expected)
        return float(relative / (16 * np.finfo(a.dtype).eps))

    ours = our_runner(device, functools.partial(job, getattr(pt, namespace)), a)
    return Contest(ours, error, a.size / 1e9, "Gsample/s", rivals)


@functools.cache
def _sections(for_cupy: bool) -> Any:
    sos = importlib.import_module("scipy.signal").butter(8, 0.2, output="sos").astype(np.float32)
    return importlib.import_module("cupy").asarray(sos) if for_cupy else sos


def _sosfilt(signal: Any, x: Any) -> Any:
    return signal.sosfilt(_sections(signal.__name__.startswith("cupyx")), x)


def _resample_poly(signal: Any, x: Any) -> Any:
    return signal.resample_poly(x, 160, 441, axis=-1)


def _stft(signal: Any, x: Any) -> Any:
    return signal.stft(x, nperseg=512)[2]


def _dct(threads: int, fft: Any, x: Any) -> Any:
    return fft.dct(x, workers=threads) if fft.__name__ == "scipy.fft" else fft.dct(x)


def workloads_for(device: pt.Device) -> dict[str, Callable[[pt.Device], Contest]]:
    if not peers.installed("scipy.signal"):  # it designs the filter, and checks the results
        return {}
    power, side = (20, 8192) if has_room(device) else (16, 2048)
    channels = functools.partial(_contest, "signal")
    threads = device.compute_units if device.kind == "cpu" else -1
    work, shape, size = functools.partial, (64, 2**power), f"64 rows of 2^{power}"
    return {
        f"sosfilt, order 8, {size}": work(channels, _sosfilt, shape),
        f"sosfilt, order 8, 2^{power + 6}": work(channels, _sosfilt, (1, 2 ** (power + 6))),
        f"resample_poly 160/441, {size}": work(channels, _resample_poly, shape),
        f"stft 512, {size}": work(channels, _stft, shape),
        f"dct {side} rows of {side}": work(_contest, "fft", work(_dct, threads), (side, side)),
    }
