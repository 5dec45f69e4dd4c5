"""Running sums and products, and `nonzero`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ...._core import dtypes
from ...._core.dtypes import DType
from ...._core.layout import Shape
from ..case import Case, Menu
from ..comparing import compare, epsilon, require, widened
from ..trial import Trial

# Short lines, lines that share a group, several chunks, lines side by side, and nothing.
_SHAPES = (((70, 3), 1), ((2, 5, 77), -1), ((4501,), 0), ((3, 70, 5), 1), ((0, 4), 1), ((4, 0), 1))
# Many chunks, and more lines than a CPU's item takes.
_LONG_SHAPES = (((4_000_003,), 0), ((3, 70_001), 1), ((70_001, 3), 0), ((150, 2, 600), 0))


def _factors(trial: Trial, shape: Shape, dtype: DType) -> NDArray[Any]:
    """Values whose products stay in range, and among integers never become 0."""
    values = trial.values(shape, dtype)
    if dtype.kind in "iu":
        return values | 1
    return values if dtype.kind == "b" else np.exp(values / 300).astype(dtype)


def _expect_scanned(
    trial: Trial, name: str, shape: Shape, axis: int, dtype: DType, layout: str
) -> None:
    is_sum = name == "cumulative_sum"
    values = trial.values(shape, dtype, centre=0.3) if is_sum else _factors(trial, shape, dtype)
    x = trial.operand(values, layout)
    options: dict[str, Any] = {"axis": axis, "include_initial": trial.rng.random() < 0.5}
    expected = getattr(np, name)(widened(values), **options)
    actual = trial.written(
        lambda out: getattr(pt, name)(x, out=out, **options),
        expected.shape,
        dtype if dtype.kind in "fc" else expected.dtype,
        layout,
    )
    rounding = epsilon(dtype) * np.abs(expected)
    if is_sum:  # far below what a plain running sum loses
        tolerance = rounding + epsilon(dtype) / 8 * np.cumulative_sum(
            abs(widened(values)), **options
        )
    else:
        tolerance = rounding * (2 + 4 * shape[axis] ** 0.5 * (dtype != dtypes.float16))
    compare(actual, expected, tolerance)


def _check_scan(trial: Trial, name: str, dtype: DType, layout: str) -> None:
    for shape, axis in _SHAPES:
        _expect_scanned(trial, name, shape, axis, dtype, layout)


def _check_long(trial: Trial, name: str, dtype: DType) -> None:
    for shape, axis in _LONG_SHAPES:
        _expect_scanned(trial, name, shape, axis, dtype, "C")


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


def _expect_found(trial: Trial, values: NDArray[Any], layout: str) -> None:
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


def cases(menu: Menu) -> Iterator[Case]:
    total, product, single = "cumulative_sum", "cumulative_prod", dtypes.float32
    yield Case("scan", "running", _check_scan, (total, single, "C"))
    yield Case("scan", "running", _check_scan, (product, dtypes.int8, "strided"), dtypes.int64)
    yield Case("scan", "long", _check_long, (total, single), is_large=True)
    yield Case("scan", "stalling", _check_stalling)
    yield Case("scan", "special_values", _check_special_values)
    yield Case("scan", "arguments", _check_arguments)
    yield Case("scan", "nonzero", _check_nonzero, (single, "F"))
    yield Case("scan", "nonzero-long", _check_long_nonzero, is_large=True)
    yield Case("scan", "in-order", _check_in_order, (single,))
    if not menu.full:
        return
    others = (dtypes.uint8, dtypes.int64, dtypes.float16, dtypes.float64, dtypes.complex64)
    yield from menu.cross("scan", "in-order", _check_in_order, others)
    names, every = (total, product), dtypes.NUMERIC
    yield from menu.cross("scan", "running", _check_scan, names, every, ("F", "strided"))
    yield from menu.cross("scan", "nonzero", _check_nonzero, every, ("C", "strided"))
    for arguments in ((total, dtypes.int32), (total, dtypes.complex128), (product, dtypes.uint8)):
        yield Case("scan", "long", _check_long, arguments, is_large=True)
