"""Convolution and correlation of sequences."""

import math
from functools import partial

import numpy as np

import portable_tensor as pt

from ..comparing import epsilon, require, widened
from ..kit import DType, Menu, Trial, dtypes


def _check_sequences(name: str, trial: Trial, dtype: DType, layout: str) -> None:
    function, twin = getattr(pt, name), getattr(np, name)
    for lengths in ((2500, 6), (4, 7), (150, 151), (1, 1)):
        a, v = (trial.values((length,), dtype) for length in lengths)
        for mode in ("full", "same", "valid"):
            result = function(trial.operand(a, layout), trial.operand(v, layout), mode)
            expected = twin(widened(a), widened(v), mode)
            tolerance = 0.0
            if dtype.kind in "fc":
                size = twin(np.abs(widened(a)), np.abs(widened(v)), mode)
                tolerance = (2 + math.sqrt(min(lengths))) * epsilon(dtype) * size
            trial.expect(result, expected, tolerance, dtype)


def _check_many_taps(trial: Trial) -> None:
    """More than some drivers' loops take."""
    a, v = (trial.rng.integers(-3, 4, length).astype(np.float32) for length in (20_000, 17_000))
    trial.expect(pt.convolve(a, v, "same"), np.convolve(a, v, "same"))


def _check_infinite_taps(trial: Trial) -> None:
    a, v = np.arange(1, 99, dtype=np.float32), np.array([np.inf, 1, 2], np.float32)
    result = pt.convolve(a, v)
    require(np.isfinite(result.numpy()[-2:]).all(), "an infinite tap reached past the signal")
    trial.expect(result, np.convolve(a, v))


def cases(menu: Menu) -> None:
    others = (dtypes.float32, dtypes.bool_, dtypes.int16, dtypes.float16, dtypes.complex128)
    summed = (*others, dtypes.float64, dtypes.complex64, dtypes.int64)
    for name in ("convolve", "correlate"):
        check = partial(_check_sequences, name)
        menu.cross(name, check, summed, ("offset", "strided"), quick="too")
    menu.add("convolve-infinite", _check_infinite_taps)
    if menu.full:
        menu.add("convolve-many-taps", _check_many_taps, is_large=True)
