"""Arithmetic that must give IEEE's bits, on the operands where that is hardest."""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

import portable_tensor as pt

from ..comparing import compare_bits
from ..kit import Array, DType, Menu, Trial, dtypes

_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "sqrt": lambda a, b: np.sqrt(a),
}
_FMA = pt.Kernel("fma", ["y", "a", "b", "c"], "y[i] = fma(a[i], b[i], c[i]);", outputs=["y"])


def _count(trial: Trial) -> int:
    return 300 if trial.device.kind == "simulator" else 200_000


def _runs_of_bits(rng: np.random.Generator, count: int, width: int) -> NDArray[np.uint64]:
    """Random bits, most of which begin or end in a run of zeros or of ones. They give ties."""
    full = np.uint64(2**width - 1)
    bits = rng.integers(0, full, count, np.uint64, endpoint=True)
    run = rng.integers(0, width + 1, count, np.uint64)
    kinds = [bits, bits >> run, bits >> run << run, full - (bits >> run), bits | full >> run]
    return np.choose(rng.integers(0, len(kinds), count), kinds)


def hard_floats(rng: np.random.Generator, count: int, dtype: DType) -> Array:
    """Zeros, subnormals, infinities, NaN, and numbers near them, near 1 and near one another."""
    about = np.finfo(dtype)
    top, reach = 2**about.nexp - 1, min(about.nmant + 12, about.maxexp - 1)
    ranges = [(0, 3), (top - 3, top), (0, top), (top // 2 - 1, top // 2 + 1)]
    ranges += [(top // 2 - reach, top // 2 + reach)] * 2
    fields = [rng.integers(*each, count, np.uint64, endpoint=True) for each in ranges]
    bits = np.choose(rng.integers(0, len(fields), count), fields) << about.nmant
    bits |= rng.integers(0, 2, count, np.uint64) << (about.bits - 1)
    bits |= _runs_of_bits(rng, count, about.nmant)
    return bits.astype(dtypes.unsigned_of_size(dtype.itemsize)).view(dtype)


def _expect_bits(trial: Trial, result: pt.Tensor, expected: Any, *operands: Array) -> None:
    """Any NaN will do for NaN. A device may lack subnormals of float32."""
    actual, expected = result.numpy(), np.asarray(expected)
    is_free = np.isnan(actual) & np.isnan(expected)
    if not trial.device.found.handle.single_fp_config & cl.device_fp_config.DENORM:
        for each in (expected, *operands):
            is_free |= each.dtype == dtypes.float32 and (each != 0) & (abs(each) <= 2.0**-126)
    compare_bits(np.where(is_free, expected, actual), expected)


def _check_operation(trial: Trial, name: str, dtype: DType) -> None:
    a, b = (hard_floats(trial.rng, _count(trial), dtype) for _ in range(2))
    if name in ("divide", "sqrt"):  # with results that are exact, or nearly so
        a[::3] = (b * (a if name == "divide" else b))[::3]
    function = _OPERATIONS[name]
    _expect_bits(trial, function(pt.asarray(a), pt.asarray(b)), function(a, b), a, b)


def _fused(a: float, b: float, c: float) -> float:
    if not np.isfinite([a, b]).all() or a == 0 or b == 0:
        return a * b + c
    if not np.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    return float(exact) if abs(exact) < 2**1024 - 2**970 else np.inf if exact > 0 else -np.inf


def _check_fma(trial: Trial) -> None:
    a, b, c = (hard_floats(trial.rng, min(_count(trial), 10_000), dtypes.float64) for _ in range(3))
    c[::3] = (-a * b)[::3]  # leaves only what the product's rounding would lose
    _FMA(result := pt.empty(a.shape, a.dtype), *map(pt.asarray, (a, b, c)))
    _expect_bits(trial, result, list(map(_fused, a.tolist(), b.tolist(), c.tolist())))


def _check_conversions(trial: Trial, other: DType) -> None:
    doubles = hard_floats(trial.rng, _count(trial), dtypes.float64)
    if other.kind == "f":
        others = hard_floats(trial.rng, len(doubles), other)
        # Halfway between two neighbours, or one float64 to either side of that.
        halfway = (others.astype(float) + np.nextafter(others, other.type(0))) / 2
        doubles[::2] = (halfway * trial.rng.choice([1, 1 - 2**-53, 1 + 2**-52], len(others)))[::2]
    else:
        others = _runs_of_bits(trial.rng, len(doubles), 8 * other.itemsize).astype(other)
        limits = np.iinfo(other)
        doubles = doubles[(doubles >= limits.min) & (doubles < limits.max)]
    _expect_bits(trial, pt.asarray(others).astype(float), others.astype(float), others)
    _expect_bits(trial, pt.asarray(doubles).astype(other), doubles.astype(other))


def _check_whole_quotients(trial: Trial) -> None:
    """41 times its reciprocal is less than 1 in float32, so a rough division gets these wrong."""
    whole = np.arange(1, 1001, dtype=np.float32)
    multiples = pt.asarray(41 * whole)
    _expect_bits(trial, pt.floor(multiples / 41), whole)
    _expect_bits(trial, pt.round(pt.asarray(whole), 3), whole)
    _expect_bits(trial, (multiples.astype(dtypes.complex64) / (41 + 0j)).real, whole)


def _check_means(trial: Trial) -> None:
    ones = pt.ones((3, 41), dtypes.float32)
    _expect_bits(trial, ones.mean(1), np.ones(3, np.float32))
    _expect_bits(trial, pt.ndimage.uniform_filter1d(ones, 41), np.ones((3, 41), np.float32))


def _check_equal_rows(trial: Trial) -> None:
    matrix = pt.asarray([[41, 1], [41, 1]], dtypes.float32)
    trial.expect_error(np.linalg.LinAlgError, lambda: pt.linalg.solve(matrix, matrix[0]))


def cases(menu: Menu) -> None:
    for name in _OPERATIONS:
        for dtype in (dtypes.float32, dtypes.float64):
            if menu.full or dtype == dtypes.float64 or name in ("divide", "sqrt"):
                menu.add("operation", _check_operation, name, dtype)
    menu.add("fma", _check_fma)
    for other in "fl" + "eiIL" * menu.full:
        menu.add("conversions", _check_conversions, np.dtype(other))
    menu.add("whole-quotients", _check_whole_quotients)
    menu.add("means", _check_means)
    menu.add("equal-rows", _check_equal_rows)
