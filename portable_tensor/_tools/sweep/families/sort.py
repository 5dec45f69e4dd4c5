"""sort, argsort, take and take_along_axis."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._core.layout import Shape
from ..case import Case, Menu
from ..comparing import compare_bits
from ..trial import LAYOUTS, Trial

_RECORD = np.dtype([("tag", "u1"), ("weight", "f4"), ("count", "i2")])
_STRUCTURES = {"packed": _RECORD, "padded": np.dtype(_RECORD.descr, align=True)}
# Rows within one item's share, rows that share a group, and a row of several tiles with a tail.
_SHAPES = (((5, 1), 1), ((37, 3), 1), ((2, 45, 3), 1), ((4200,), 0), ((0, 4), 1), ((4, 0), 1))


def awkward(trial: Trial, shape: Shape, dtype: DType) -> NDArray[Any]:
    """Many ties and, in floats, both zeros, denormals, infinities and NaN of either sign."""
    if dtype.kind == "c":
        values = np.empty(shape, dtype)
        values.real, values.imag = (awkward(trial, shape, values.real.dtype) for _ in range(2))
        return values
    common = trial.values((8,), dtype)
    if dtype.kind == "f":
        edges = np.array([0, np.finfo(dtype).smallest_subnormal, np.inf, np.nan], dtype)
        common = np.concatenate([common, edges, -edges])
    elif dtype.kind != "b":
        common[:3] = np.iinfo(dtype).min, np.iinfo(dtype).max, 0
    is_common = trial.rng.random(shape) < 0.5
    return np.where(is_common, trial.rng.choice(common, shape), trial.values(shape, dtype))


def _order(values: NDArray[Any], axis: int, descending: bool) -> NDArray[np.int64]:
    if descending:  # both of these reverse the order exactly, and NaN stays last
        values = -values if values.dtype.kind in "fc" else ~values
    return np.argsort(values, axis, kind="stable").astype(np.int64)


def _expect_sorted(
    trial: Trial, operation: str, values: NDArray[Any], axis: int, layout: str, descending: bool
) -> None:
    x, expected = trial.operand(values, layout), _order(values, axis, descending)
    if operation == "sort":
        expected = np.take_along_axis(values, expected, axis)
    actual = trial.written(
        lambda out: getattr(pt, operation)(x, axis, descending=descending, out=out),
        values.shape,
        expected.dtype,
        layout,
    )
    compare_bits(actual, expected)


def _check_sort(trial: Trial, operation: str, dtype: DType, layout: str) -> None:
    for shape, axis in _SHAPES:
        values = awkward(trial, shape, dtype)
        for descending in (False, True) if values.size < 1000 else (trial.rng.random() < 0.5,):
            _expect_sorted(trial, operation, values, axis, layout, descending)


def _check_lengths(trial: Trial, operation: str, dtype: DType) -> None:
    """Lengths around the tiles' edges, with few and many merges, and runs that never interleave."""
    for edge in (7, 448, 896, 1792, 2048, 3584, 4096, 16384, 65536, 69120):
        for length in (edge - 1, edge, edge + 1):
            values = awkward(trial, (4, length), dtype)
            values[1], values[2], values[3] = np.sort(values[0]), np.sort(values[0])[::-1], 1
            _expect_sorted(trial, operation, values, 1, "C", length % 2 == 0)
    for shape in ((1, 1_100_003), (50_001, 9)):
        _expect_sorted(trial, operation, awkward(trial, shape, dtype), 1, "C", False)


def _check_long_rows(trial: Trial, operation: str, dtype: DType) -> None:
    """Long enough for the radix sort in either form."""
    values = awkward(trial, (2, max(2 ** (12 + dtype.itemsize), 2**14) + 77), dtype)
    _expect_sorted(trial, operation, values, 1, "offset", trial.rng.random() < 0.5)


def _indices(trial: Trial, shape: Shape, extent: int, dtype: DType) -> NDArray[Any]:
    return np.asarray(trial.rng.integers(-extent * (dtype.kind == "i"), extent, shape), dtype)


def _expect_taken(
    trial: Trial, operation: str, values: NDArray[Any], indices: Any, axis: int | None, layout: str
) -> None:
    x, on_device = trial.operand(values, layout), trial.operand(indices, layout)
    # As plain bytes: NumPy need not copy a record's padding.
    expected = getattr(np, operation)(values.view(f"V{values.itemsize}"), indices, axis)
    expected = np.asarray(expected).view(values.dtype)
    actual = trial.written(
        lambda out: getattr(pt, operation)(x, on_device, axis, out=out),
        expected.shape,
        values.dtype,
        layout,
    )
    compare_bits(actual, expected)


def _check_take(trial: Trial, dtype: DType | str, layout: str, index: DType = dtypes.int64) -> None:
    values = trial.raw((5, 9, 11), _STRUCTURES[dtype] if isinstance(dtype, str) else dtype)
    for shape, axis in (((7,), 0), ((2, 3), 1), ((130,), -1), ((), 1), ((0,), 2), ((40,), None)):
        indices = _indices(trial, shape, 127 if axis is None else values.shape[axis], index)
        _expect_taken(trial, "take", values, indices, axis, layout)


def _check_take_along_axis(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.raw((5, 1, 11), dtype)
    for shape, axis in (((7, 3, 11), 0), ((1, 2, 30), 2), ((5, 4, 1), 1), ((5, 1, 0), 2)):
        indices = _indices(trial, shape, values.shape[axis], dtypes.int64)
        _expect_taken(trial, "take_along_axis", values, indices, axis, layout)


def _check_bounds(trial: Trial, index: DType) -> None:
    """One bad index among many raises, and nothing is written."""
    values, limits = trial.values((100,), dtypes.float32), np.iinfo(index)
    x, out = pt.asarray(values), pt.asarray(np.ones(1100, np.float32))
    indices = _indices(trial, (1100,), 100, index)
    for bad in (100, limits.max, *([-101, limits.min] if limits.min else [])):
        spoilt = indices.copy()
        spoilt[trial.rng.integers(1100)] = bad
        trial.expect_error(IndexError, lambda: pt.take(x, spoilt, out=out))  # noqa: B023
        trial.expect(out, np.ones(1100, np.float32))
    indices[:2] = 99, max(-100, limits.min)
    with pt.options(max_groups=1):
        trial.expect(pt.take(x, indices), values[indices])


def _check_overlap(trial: Trial) -> None:
    """Each function writes over its own operands."""
    values = trial.rng.permutation(300).astype(np.int64)
    x = pt.asarray(values)
    trial.expect(pt.take(x, x, out=x), values := values[values])
    trial.expect(pt.take_along_axis(x, x[::-1], out=x), values := values[values[::-1]])
    trial.expect(pt.argsort(x, out=x), values := _order(values, 0, False))
    trial.expect(pt.sort(x[:-1], out=x[1:]), np.sort(values[:-1]))


def cases(menu: Menu) -> Iterator[Case]:
    every, layouts = dtypes.NUMERIC, ("C", "F", "strided")
    yield Case("sorting", "order", _check_sort, ("argsort", dtypes.float32, "C"))
    yield Case("sorting", "order", _check_sort, ("sort", dtypes.complex64, "C"), dtypes.int64)
    yield Case("sorting", "lengths", _check_lengths, ("argsort", dtypes.float32), is_large=True)
    yield Case("sorting", "long_rows", _check_long_rows, ("argsort", dtypes.int8))
    yield Case("sorting", "take", _check_take, (dtypes.float32, "strided"))
    yield Case("sorting", "take_along_axis", _check_take_along_axis, (dtypes.float32, "F"))
    yield Case("sorting", "bounds", _check_bounds, (dtypes.int64,))
    yield Case("sorting", "overlap", _check_overlap)
    if not menu.full:
        return
    yield from menu.cross("sorting", "order", _check_sort, ["sort", "argsort"], every, layouts)
    yield from menu.cross("sorting", "take", _check_take, [*every, *_STRUCTURES], LAYOUTS)
    yield from menu.cross("sorting", "take", _check_take, every[1:2], layouts[2:], dtypes.INTEGERS)
    yield from menu.cross("sorting", "take_along_axis", _check_take_along_axis, every, layouts[1:])
    yield from menu.cross("sorting", "bounds", _check_bounds, dtypes.INTEGERS)
    for operation in ("sort", "argsort"):
        for case in menu.cross("sorting", "long_rows", _check_long_rows, [operation], every[:-2]):
            yield dataclasses.replace(case, is_large=case.arguments[1].itemsize > 2)
        for dtype in (dtypes.uint8, dtypes.float32, dtypes.int64, dtypes.complex128):
            yield Case("sorting", "lengths", _check_lengths, (operation, dtype), is_large=True)
