"""Compares a device's result with the reference, and names the worst element."""

import math
from typing import Any

import numpy as np

from ..reference import Array
from ..reference.factorisations import LIMIT

# On Windows and Apple silicon a long double is only a double. A float64 reference then has 11 bits
# less than the tolerances count on, and its own error can be that many bits larger.
REFERENCE_SLACK = 1 if np.finfo(np.longdouble).nmant > 52 else 2**11


class Mismatch(AssertionError):
    """The device's result is wrong."""


def require(holds: object, complaint: str) -> None:
    if not holds:
        raise Mismatch(complaint)


def require_small(shape: tuple[int, ...], **ratios: float) -> None:
    """Each of LAPACK's scaled residuals is below its limit."""
    for name, ratio in ratios.items():
        require(ratio < LIMIT, f"shape {shape}: the scaled {name} is {ratio:.3g}, over {LIMIT}")


def widened(values: Any) -> Array:
    """Floats in a precision beyond their own, for a reference. Others as they are."""
    values = np.asarray(values)
    if values.dtype.kind not in "fc":
        return values
    is_double = np.finfo(values.dtype).bits >= 64
    return values.astype(np.result_type(values.dtype, np.longdouble if is_double else np.float64))


def epsilon(dtype: np.dtype[Any]) -> float:
    return float(np.finfo(dtype).eps) if dtype.kind in "fc" else 0.0


def sum_tolerance(dtype: np.dtype[Any], terms: int, magnitude: Any) -> Any:
    return (3 + math.sqrt(terms)) * epsilon(dtype) * magnitude


def bytes_of(array: Array) -> Array:
    """Each element's bytes, along a new last axis."""
    return array[..., np.newaxis].view(np.uint8)


def compare_bits(actual: Array, expected: Array, what: str = "elements") -> None:
    require(actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}")
    require(actual.dtype == expected.dtype, f"dtype {actual.dtype}, expected {expected.dtype}")
    wrong = (bytes_of(actual) != bytes_of(expected)).any(axis=-1)
    _complain(wrong, wrong, actual, expected, what, 0)


def compare(
    actual: Array, expected: Any, tolerance: Any = 0.0, *, signed_zeros: bool = False
) -> None:
    """`expected` may be more precise than `actual`. `tolerance` is absolute, per element."""
    expected = np.asarray(expected)
    require(actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}")
    rounded = expected.astype(actual.dtype)
    if actual.dtype.kind not in "fc":
        compare_bits(actual, rounded)
        return
    same = (actual == rounded) | (np.isnan(actual) & np.isnan(rounded))
    error = np.where(same, 0, np.abs(widened(actual) - expected))
    # Devices may flush what is below the least normal number to zero.
    flushed = 0 if actual.dtype == np.float16 else np.finfo(actual.dtype).tiny
    slack = REFERENCE_SLACK if np.finfo(actual.dtype).bits == 64 else 1
    allowed = slack * np.nan_to_num(tolerance, posinf=0) + flushed * (np.abs(rounded) < flushed)
    wrong = ~(error <= allowed)
    if signed_zeros and actual.dtype.kind == "f":
        wrong |= (expected == 0) & (np.signbit(actual) != np.signbit(expected))
    badness = np.where(wrong, np.nan_to_num(error / allowed, nan=np.inf), -1)
    _complain(wrong, badness, actual, expected, "elements", allowed)


def _complain(wrong: Any, badness: Any, actual: Any, expected: Any, what: str, limit: Any) -> None:
    if wrong.any():
        worst = tuple(map(int, np.unravel_index(np.argmax(badness), wrong.shape)))
        raise Mismatch(
            f"{np.count_nonzero(wrong)} of {wrong.size} {what} are wrong; the worst is at {worst}: "
            f"got {actual[worst]!s}, expected {expected[worst]!s}, tolerance "
            f"{float(np.broadcast_to(limit, wrong.shape)[worst]):.3g}"
        )
