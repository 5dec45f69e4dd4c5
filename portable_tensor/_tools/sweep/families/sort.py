"""Sorts and partitions."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ..kit import Array, DType, Menu, Shape, Trial, dtypes

# Rows within one item's share, rows that share a group, and a row of several tiles with a tail.
_SHAPES = (((5, 1), 1), ((37, 3), 1), ((2, 45, 3), 1), ((4200,), 0), ((0, 4), 1), ((4, 0), 1))


def awkward(trial: Trial, shape: Shape, dtype: DType) -> Array:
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


def _order(values: Array, axis: int, descending: bool) -> NDArray[np.int64]:
    if descending:  # both of these reverse the order exactly, and NaN stays last
        values = -values if values.dtype.kind in "fc" else ~values
    return np.argsort(values, axis, kind="stable").astype(np.int64)


def _expect_sorted(
    trial: Trial, operation: str, values: Array, axis: int, layout: str, descending: bool
) -> None:
    x, expected = trial.operand(values, layout), _order(values, axis, descending)
    if operation == "sort":
        expected = np.take_along_axis(values, expected, axis)
    function = partial(getattr(pt, operation), x, axis, descending=descending)
    trial.expect_bits_written(lambda out: function(out=out), layout, expected)


def _check_sort(trial: Trial, operation: str, dtype: DType, layout: str) -> None:
    for shape, axis in _SHAPES:
        values = awkward(trial, shape, dtype)
        for descending in (False, True) if values.size < 1000 else (trial.rng.random() < 0.5,):
            _expect_sorted(trial, operation, values, axis, layout, descending)


def _check_lengths(trial: Trial, operation: str, dtype: DType) -> None:
    """Lengths around the tiles' edges, with few and many merges, and runs that never interleave."""
    for edge in (7, 16, 128, 448, 896, 1792, 2048, 3584, 4096, 16384, 65536, 69120):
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


def _check_overlap(trial: Trial) -> None:
    """Each function writes over its own operands."""
    values = trial.rng.permutation(300).astype(np.int64)
    x = pt.asarray(values)
    trial.expect(pt.take(x, x, out=x), values := values[values])
    trial.expect(pt.take_along_axis(x, x[::-1], out=x), values := values[values[::-1]])
    trial.expect(pt.argsort(x, out=x), values := _order(values, 0, False))
    trial.expect(pt.sort(x[:-1], out=x[1:]), np.sort(values[:-1]))


def _check_partition(trial: Trial, dtype: DType, shape: Shape) -> None:
    values, kth = awkward(trial, shape, dtype), [7, shape[1] // 2, -1]
    x, ordered = pt.asarray(values), partial(np.sort, kind="stable")  # The default errs on float16.
    for parted in (pt.partition(x, kth), pt.take_along_axis(x, pt.argpartition(x, kth))):
        pieces = np.split(parted.numpy(), [7, 8, kth[1], kth[1] + 1, -1], 1)
        np.testing.assert_array_equal(np.hstack([*map(ordered, pieces)]), ordered(values))


def _check_narrow(trial: Trial, operation: str, dtype: DType, length: int) -> None:
    """Integers that differ only in some bytes, or in their signs."""
    for mask, least in ((0, 0), (7, 0), (7, -3), (0x7F000700FF, 0)):
        values = ((trial.rng.integers(0, 2**40, length) & mask) + least).astype(dtype)
        _expect_sorted(trial, operation, values, 0, "offset", trial.rng.random() < 0.5)


def cases(menu: Menu) -> None:
    menu.add("partition", _check_partition, dtypes.float32, (3, 40))
    menu.add("partition", _check_partition, dtypes.float16, (1, 2**14 + 5))
    menu.add("narrow", _check_narrow, "argsort", dtypes.int16, 2**14 + 5)
    every, layouts = dtypes.NUMERIC, ("C", "F", "strided")
    menu.add("order", _check_sort, "argsort", dtypes.float32, "C")
    menu.add("order", _check_sort, "sort", dtypes.complex64, "C", index=dtypes.int64)
    menu.add("lengths", _check_lengths, "argsort", dtypes.float32, is_large=True)
    menu.add("long_rows", _check_long_rows, "argsort", dtypes.int8)
    menu.add("overlap", _check_overlap)
    if not menu.full:
        return
    menu.cross("partition", _check_partition, every[:-2], [(3, 350_001)], is_large=True)
    menu.cross("narrow", _check_narrow, ["sort", "argsort"], [dtypes.int64], [2**21], is_large=True)
    menu.cross("order", _check_sort, ["sort", "argsort"], every, layouts)
    for operation in ("sort", "argsort"):
        for dtype in every[:-2]:
            is_large = dtype.itemsize > 2
            menu.cross("long_rows", _check_long_rows, [operation], [dtype], is_large=is_large)
        for dtype in (dtypes.uint8, dtypes.float32, dtypes.int64, dtypes.complex128):
            menu.add("lengths", _check_lengths, operation, dtype, is_large=True)
