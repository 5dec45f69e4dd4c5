"""Running sums and products, and `nonzero`."""

from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ..comparing import compare, epsilon, require, widened
from ..kit import Array, DType, Menu, Shape, Trial, dtypes

# Short lines, lines that share a group, several chunks, lines side by side, and nothing.
_SHAPES = (((70, 3), 1), ((2, 5, 77), -1), ((4501,), 0), ((3, 70, 5), 1), ((0, 4), 1), ((4, 0), 1))
# Many chunks, and more lines than a CPU's item takes.
_LONG_SHAPES = (((4_000_003,), 0), ((3, 70_001), 1), ((70_001, 3), 0), ((150, 2, 600), 0))


def _factors(trial: Trial, shape: Shape, dtype: DType) -> Array:
    """Values whose products stay in range, and among integers never become 0."""
    values = trial.values(shape, dtype)
    if dtype.kind in "iu":
        return values | 1
    return values if dtype.kind == "b" else np.exp(values / 300).astype(dtype)


def _check_scan(trial: Trial, name: str, dtype: DType, layout: str, shapes: Any = _SHAPES) -> None:
    is_sum, function = name == "cumulative_sum", getattr(pt, name)
    for shape, axis in shapes:
        values = trial.values(shape, dtype, centre=0.3) if is_sum else _factors(trial, shape, dtype)
        options: dict[str, Any] = {"axis": axis, "include_initial": trial.rng.random() < 0.5}
        expected = getattr(np, name)(widened(values), **options)
        tolerance = epsilon(dtype) * np.abs(expected)
        if is_sum:  # far below what a plain running sum loses
            sizes = np.cumulative_sum(abs(widened(values)), **options)
            tolerance = tolerance + epsilon(dtype) / 8 * sizes
        else:
            tolerance = tolerance * (2 + 4 * shape[axis] ** 0.5 * (dtype != dtypes.float16))
        scan = partial(function, trial.operand(values, layout), **options)
        result = dtype if dtype.kind in "fc" else expected.dtype
        trial.expect_written(lambda out: scan(out=out), layout, expected, tolerance, result)  # noqa: B023


_check_long = partial(_check_scan, layout="C", shapes=_LONG_SHAPES)


def _check_stalling(trial: Trial) -> None:
    """A float32 that takes one 1 after another stops at 2^24."""
    for shape in ((5000,), (5000, 3)):
        values = np.ones(shape, np.float32)
        values[0] = 2**24
        expected = np.cumsum(values, 0, np.float64).astype(np.float32)
        trial.expect(pt.cumsum(pt.asarray(values), 0), expected)


def _check_in_order(trial: Trial, dtype: DType) -> None:
    """The folds of an operation whose order matters. Small whole numbers round nowhere."""
    values = trial.rng.integers(-3, 4, (3, 300, 2)).astype(dtype)
    x = trial.operand(values, "strided")
    trial.expect(pt.subtract.accumulate(x, 1), np.subtract.accumulate(values, 1))
    trial.expect(pt.subtract.reduce(x, 1), np.subtract.reduce(values, 1))
    target = pt.asarray(values)
    key: Any = slice(None), trial.rng.integers(0, 9, 300)
    pt.negative.at(target, key)
    np.negative.at(values, key)
    trial.expect(target, values)


def _check_special_values(trial: Trial) -> None:
    values = np.ones(9000, np.float32)
    values[:2], values[4000], values[8000] = -0.0, np.inf, -np.inf
    compare(pt.cumsum(pt.asarray(values)).numpy(), np.cumsum(values), signed_zeros=True)
    # The product of a later chunk overflows, though no running product does.
    trial.expect(pt.cumprod(pt.arange(9000, dtype=pt.float32)), np.zeros(9000, np.float32))
    swings = np.exp2(np.tile(np.array([-100, 100, 100, -100], np.float32), 2000))
    trial.expect(pt.cumprod(pt.asarray(swings)), np.cumprod(swings))


def _check_arguments(trial: Trial) -> None:
    values = trial.values((6, 50), dtypes.int64)
    x = pt.asarray(values)
    trial.expect(pt.cumsum(x.T), np.cumsum(values.T))
    trial.expect(pt.cumsum(x[0, 0]), values[0, :1])
    trial.expect(pt.cumsum(x, 1, pt.int8), np.cumsum(values, 1, np.int8))
    trial.expect(pt.cumsum(pt.broadcast_to(x[0, 0], (50,))), values[0, 0] * np.arange(1, 51))
    trial.expect(pt.cumsum(x, 1, out=x), values := np.cumsum(values, 1))
    trial.expect(pt.cumsum(x[:, ::-1], 1, out=x), np.cumsum(values[:, ::-1], 1))
    trial.expect_error(ValueError, lambda: pt.cumulative_sum(x))
    trial.expect_error(np.exceptions.AxisError, lambda: pt.cumulative_sum(x, axis=2))
    trial.expect_error(ValueError, lambda: pt.cumsum(x, 0, out=pt.broadcast_to(x[0], x.shape)))


def _expect_found(trial: Trial, values: Array, layout: str) -> None:
    x = trial.operand(values, layout)
    trial.expect(pt.flatnonzero(x), np.flatnonzero(values))
    trial.expect(pt.argwhere(x), np.argwhere(values))
    if values.ndim:
        found = pt.nonzero(x)
        require(len(found) == values.ndim, f"{len(found)} tensors for {values.ndim} axes")
        trial.expect(pt.stack(found), np.stack(np.nonzero(values)))


def _check_nonzero(trial: Trial, dtype: DType, layout: str) -> None:
    for shape, share in (((), 1), ((3,), 0), ((0, 3), 1), ((4, 5, 6), 0.5), ((4500,), 0.9)):
        values = trial.values(shape, dtype).copy()
        if dtype.kind in "fc":
            values.flat[:2] = np.nan, -0.0
        values[trial.rng.random(shape) >= share] = 0
        _expect_found(trial, values, layout)


def _check_long_nonzero(trial: Trial) -> None:
    for share in (1e-5, 0.5, 1):
        _expect_found(trial, trial.rng.random(1_000_003) < share, "offset")


def cases(menu: Menu) -> None:
    total, product, single = "cumulative_sum", "cumulative_prod", dtypes.float32
    names, every = (total, product), dtypes.NUMERIC
    menu.cross("running", _check_scan, names, every, ("F", "strided"), sample=(total, single, "C"))
    menu.add("running", _check_scan, product, dtypes.int8, "strided", index=dtypes.int64)
    long = [(total, dtypes.int32), (total, dtypes.complex128), (product, dtypes.uint8)]
    for arguments in [(total, single), *long * menu.full]:
        menu.add("long", _check_long, *arguments, is_large=True)
    menu.add("stalling", _check_stalling)
    menu.add("special_values", _check_special_values)
    menu.add("arguments", _check_arguments)
    menu.cross("nonzero", _check_nonzero, every, ("C", "strided"), sample=(single, "F"))
    menu.add("nonzero-long", _check_long_nonzero, is_large=True)
    others = (dtypes.uint8, dtypes.int64, dtypes.float16, dtypes.float64, dtypes.complex64)
    menu.cross("in-order", _check_in_order, others, sample=(single,))
