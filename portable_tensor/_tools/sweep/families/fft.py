"""Fourier, cosine and sine transforms, and their frequencies."""

import math
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...reference.signal import cosine_matrix
from ..comparing import compare, epsilon, widened
from ..kit import INEXACT, REALS, DType, Menu, Shape, Trial, dtypes

_NORMS = ("backward", "ortho", "forward")
_TAKE_REALS = ("rfft", "ihfft", "rfftn", "rfft2")

# The input's shape and the arguments. No count of lines fills whole packs or groups.
_LINES: dict[str, tuple[Shape, dict[str, Any]]] = {
    "pairs": ((11, 64), {"n": 64}),
    "mixed": ((3, 7, 105), {"n": 105}),
    "columns": ((48, 37), {"n": 48, "axis": 0}),
    "cut": ((5, 70), {"n": 26}),
    "padded": ((19, 10), {"n": 64}),
    "prime": ((5, 101), {"n": 101}),
    "long": ((2, 18432), {"n": 18432}),
}
_FURTHER_LINES: dict[str, tuple[Shape, dict[str, Any]]] = {
    "one": ((300, 3), {"n": 1}),
    "two": ((300, 2), {"n": 2}),
    "sixteen": ((70, 16), {"n": 16}),
    "large_radices": ((9, 2 * 17 * 31), {}),
    "fitting": ((9, 4096), {"n": 4096}),
    "fitting_pairs": ((3, 8192), {"n": 8192}),
    "long_columns": ((5000, 3), {"n": 5000, "axis": 0}),
    "long_padded": ((3001,), {"n": 3**9}),
    "long_prime": ((10007,), {"n": 10007}),
}
_GRIDS: dict[str, tuple[Shape, dict[str, Any]]] = {
    "whole": ((4, 12, 8), {}),
    "resized": ((6, 3, 12), {"s": (8, 8), "axes": (2, 0)}),
}


def _tolerance(expected: Any, dtype: DType) -> Any:
    """An error is the sum of a few roundings in each stage, of terms of the typical size."""
    typical = np.sqrt(np.mean(np.abs(expected) ** 2))
    return (4 + math.log2(expected.size)) * epsilon(dtype) * (typical + np.abs(expected) / 4)


def _check(name: str, trial: Trial, precision: DType, problem: str, layout: str) -> None:
    shape, arguments = (_LINES | _FURTHER_LINES | _GRIDS)[problem]
    arguments = {**arguments, "norm": _NORMS[trial.rng.integers(3)]}
    complex_ = np.result_type(precision, dtypes.complex64)
    values, x = trial.pair(shape, precision if name in _TAKE_REALS else complex_, layout)
    expected = getattr(np.fft, name)(widened(values), **arguments)
    dtype = complex_ if expected.dtype.kind == "c" else precision
    call, tolerance = partial(getattr(pt.fft, name), x, **arguments), _tolerance(expected, dtype)
    trial.expect_written(lambda out: call(out=out), layout, expected, tolerance, dtype)
    trial.expect(x, values)


def _check_three_passes(trial: Trial, precision: DType) -> None:
    """An impulse's spectrum is known, which saves a long reference transform."""
    length, place = 2**25, 12_345_677
    x = pt.zeros(length, precision)
    x[place] = 1
    terms = np.arange(0, length, 4099)
    expected = np.exp(-2j * np.pi * (terms * place % length / length))
    compare(pt.fft.fft(x)[::4099].numpy(), expected, 16 * epsilon(precision))


def _check_operands(trial: Trial, dtype: DType) -> None:
    """Other dtypes, empty inputs, and an output that overlaps the input."""
    values = (trial.rng.random((11, 64)) * 2).astype(dtype)
    result = np.fft.fft(values).dtype
    expected, x = np.fft.fft(values.astype(np.clongdouble)), pt.asarray(values)
    trial.expect(pt.fft.fft(x), expected, _tolerance(expected, result), result)
    x = x.astype(result)
    trial.expect(pt.fft.fft(x[::-1], out=x)[::-1], expected, _tolerance(expected, result), result)
    trial.expect(pt.fft.fft(x[:0]), np.zeros((0, 64), result))
    trial.expect(pt.fft.ifft(x[:, :0], n=5), np.zeros((11, 5), result))
    trial.expect_error(ValueError, lambda: pt.fft.fft(x[:, :0]))
    trial.expect_error(TypeError, lambda: pt.fft.rfft(x))


def _check_cosines(name: str, trial: Trial, dtype: DType, kind: int, layout: str) -> None:
    function, inverse = getattr(pt.fft, name), getattr(pt.fft, "i" + name)
    for n in (32, 15):
        values, x = trial.pair((11, n), dtype, layout)
        expected = widened(values) @ cosine_matrix(kind, n, is_sine=name == "dst").T
        result = function(x, kind)
        trial.expect(result, expected, _tolerance(expected, dtype), dtype)
        trial.expect(inverse(result, kind), values, 2 * _tolerance(values, dtype))


def _check_frequencies(name: str, trial: Trial, dtype: DType) -> None:
    for count in (1, 8, 101):
        expected = getattr(np.fft, name)(count, 0.3)
        result = getattr(pt.fft, name)(count, d=0.3, dtype=dtype)
        trial.expect(result, expected, 2 * epsilon(dtype) * np.abs(expected), dtype)


def _check_shift(name: str, trial: Trial, dtype: DType, layout: str) -> None:
    values, x = trial.pair((5, 8, 3), dtype, layout)
    for axes in (None, 0, (-1, 1)):
        trial.expect(getattr(pt.fft, name)(x, axes=axes), getattr(np.fft, name)(values, axes))


def cases(menu: Menu) -> None:
    for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
        check, lengths = partial(_check, name), ("prime", "long", *_FURTHER_LINES)
        menu.cross(name, check, REALS, tuple(_LINES)[:5], ("C", "F", "offset", "strided"))
        menu.cross(f"{name}-lengths", check, REALS, lengths, ("C",), sample=0)
    for name in ("fftn", "ifftn", "rfftn", "irfftn", "fft2", "ifft2", "rfft2", "irfft2"):
        menu.cross(name, partial(_check, name), REALS, tuple(_GRIDS), ("C", "pitched"))
    # Each variant of the kernels
    for name, problem in ("rfft", "pairs"), ("irfft", "pairs"), ("ifft", "prime"), ("fft", "long"):
        menu.add(name, partial(_check, name), dtypes.float32, problem, "C")
    if menu.full:
        menu.add("fft-three-passes", _check_three_passes, dtypes.float32, is_large=True)
    others = (dtypes.float32, dtypes.bool_, dtypes.int16, dtypes.float16, dtypes.complex128)
    menu.cross("fft-operands", _check_operands, others)
    for name in ("dct", "dst"):
        check = partial(_check_cosines, name)
        menu.cross(name, check, INEXACT[:3], (1, 2, 3, 4), ("C", "F", "strided"))
    for name in ("fftfreq", "rfftfreq"):
        menu.cross(name, partial(_check_frequencies, name), REALS)
    for name in ("fftshift", "ifftshift"):
        menu.cross(name, partial(_check_shift, name), others, ("C", "strided"))
