"""Reductions over each arrangement of axes."""

import math
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ..comparing import compare, epsilon, require, widened
from ..kit import LAYOUTS, Array, DType, Menu, Shape, Trial, dtypes

NAMES = ("sum", "prod", "mean", "var", "std", "min", "max", "argmin", "argmax", "any", "all")

# Shapes and axes. The long ones are split between groups; those in sixteens allow vectors.
_ARRANGEMENTS: dict[str, tuple[Shape, Any]] = {
    "all": ((5, 19, 37), None),
    "first": ((45, 3, 48), 0),
    "middle": ((3, 41, 35), 1),
    "last": ((3, 7, 176), 2),
    "apart": ((5, 7, 37), (0, 2)),
    "short": ((301, 3), 1),
    "long": ((140_001,), None),
    "long-rows": ((2, 70_000), 1),
    "long-columns": ((4099, 36), 0),
}
_LONG = [name for name in _ARRANGEMENTS if name.startswith("long")]
_SHORT = [name for name in _ARRANGEMENTS if name not in _LONG]


def _values(trial: Trial, name: str, shape: Shape, dtype: DType, count: int) -> Array:
    # Off centre, so that every term shows in a sum; small, so that float16 holds the sum.
    values = trial.values(shape, dtype, centre=2)
    if name in ("any", "all"):  # about half of the results are true
        rare = trial.rng.random(shape) < 0.7 / count
        return (rare if name == "any" else ~rare).astype(dtype)
    if name == "prod" and dtype.kind in "iu":  # odd, so that the product does not wrap to 0
        return values | dtype.type(1)
    if name == "prod" and dtype.kind in "fc":
        return np.exp((widened(values) - 2) / math.sqrt(count)).astype(dtype)
    if name in ("mean", "var", "std") and dtype.kind in "iu":
        return values >> dtype.type(8 * dtype.itemsize // 2)
    if name.endswith(("min", "max")) and dtype.kind in "fc":
        values = np.round(values * 4).astype(dtype)  # ties
        values.flat[trial.rng.integers(values.size, size=2 * (values.size > count))] = np.nan
    return values / dtype.type(16) if dtype == dtypes.float16 else values


def _reference(name: str, values: Array, axis: Any, count: int) -> tuple[Any, Any, DType]:
    """The expected values, their tolerance, and the result's dtype."""
    function = getattr(np, name)
    dtype = function(values[..., :1]).dtype
    if dtype.kind not in "fc" or name in ("min", "max"):
        return np.asarray(function(values, axis)), 0, dtype
    wide = widened(values if values.dtype.kind in "fc" else values.astype(dtype))
    expected = np.asarray(function(wide, axis))
    working = epsilon(np.result_type(dtype, np.float32))
    if name == "prod":
        error = 2 * count * working * np.abs(expected)
    else:
        size = function(np.abs(wide), axis) if name in ("sum", "mean") else expected
        error = (4 + math.log2(count)) * working * size
    return expected, error + epsilon(dtype) * np.abs(expected), dtype


def _check(name: str, trial: Trial, dtype: DType, layout: str, arrangement: str) -> None:
    shape, axis = _ARRANGEMENTS[arrangement]
    if name.startswith("arg") and isinstance(axis, tuple):
        axis = axis[0]
    count = int(np.prod(shape if axis is None else np.take(shape, axis)))
    values = _values(trial, name, shape, dtype, count)
    expected = _reference(name, values, axis, count)
    function, x = getattr(pt, name), trial.operand(values, layout)
    trial.expect_written(lambda out: function(x, axis, out=out), layout, *expected)
    kept = function(x, axis, keepdims=True)
    require(kept.ndim == x.ndim, f"keepdims gave shape {kept.shape}")
    trial.expect(kept.reshape(expected[0].shape), *expected)


def _check_empty_and_overlap(name: str, trial: Trial, dtype: DType) -> None:
    function, twin = getattr(pt, name), getattr(np, name)
    nothing = np.zeros((0, 3), dtype)
    trial.expect(function(nothing, 1), twin(nothing, 1))
    if name.endswith(("min", "max")):
        trial.expect_error(ValueError, lambda: function(nothing, 0))
    else:
        trial.expect(function(nothing, 0), twin(nothing, 0))
    values = _values(trial, name, (40, 40), dtype, 40)
    expected, tolerance, result_dtype = _reference(name, values, 1, 40)
    x = pt.asarray(values)
    out = x.reshape(-1).view(result_dtype)[-40:]
    compare(function(x, 1, out=out).numpy(), expected, tolerance)


def cases(menu: Menu) -> None:
    every = dtypes.NUMERIC
    for name in NAMES:
        check = partial(_check, name)
        if menu.full:  # the arrangements and the layouts select kernels apart from each other
            menu.cross(name, check, every, ["C"], list(_ARRANGEMENTS))
            menu.cross(name, check, every, LAYOUTS[1:-1], ["all", "middle"])
        else:
            menu.cross(name, check, every, LAYOUTS[:-1], _SHORT)
        if menu.full or name in ("sum", "max"):
            menu.cross(f"{name}-empty-overlap", partial(_check_empty_and_overlap, name), every)
    # Each kernel variant, with one field of state and with two.
    for name, arrangements in (("sum", ["first", "last", "short", *_LONG]), ("argmax", _LONG[::2])):
        for arrangement in arrangements:
            menu.add(name, partial(_check, name), dtypes.float32, "C", arrangement)
