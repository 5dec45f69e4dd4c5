"""Searches in sorted values, sets, bins and interpolation."""

from typing import Any

import numpy as np

import portable_tensor as pt

from ..comparing import compare_bits, epsilon, widened
from ..kit import Array, DType, Menu, Shape, Trial, dtypes
from .sort import awkward


def _check_searchsorted(trial: Trial, dtype: DType, layout: str) -> None:
    values = awkward(trial, (3, 700), dtype)
    x = trial.operand(values, layout)
    for length in (0, 1, 2, 257):
        table = trial.rng.choice(values.ravel(), length)
        order = np.argsort(table, kind="stable")
        ranked, expected = trial.operand(table[order], layout), table[order].searchsorted
        trial.expect(pt.searchsorted(ranked, x), expected(values))
        trial.expect(pt.searchsorted(table, x, "right", order), expected(values, "right"))
        trial.expect(pt.searchsorted(ranked, 1), expected(dtype.type(1)))


def _without_denormals(trial: Trial, shape: Shape, dtype: DType) -> Array:
    """A device's `==` may take those for zero."""
    values = awkward(trial, shape, dtype)
    if dtype.kind in "fc":
        parts = values.view(values.real.dtype)
        parts[abs(parts) < np.finfo(dtype).tiny] *= 0
    return values


def _check_sets(trial: Trial, dtype: DType, layout: str) -> None:
    for shape in ((0,), (1,), (30, 20)):
        values = _without_denormals(trial, shape, dtype)
        x, everything = trial.operand(values, layout), np.unique_all(values)
        trial.expect_all(pt.unique_all(x), everything)
        trial.expect_all(pt.unique_counts(x), (everything.values, everything.counts))
        trial.expect_all(pt.unique(x, False, True, True), np.unique(values, False, True, True))
        known = values.ravel()[::7]
        trial.expect(pt.isin(x, known), (values[..., None] == known).any(axis=-1))
    rows = trial.rng.integers(0, 2, (2, 40, 2)).astype(dtype)
    expected = np.unique(rows, True, True, True, 1)
    trial.expect_all(pt.unique(trial.operand(rows, layout), True, True, True, 1), expected)


def _check_repeat(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((4, 50), dtype)
    x, counts = trial.operand(values, layout), trial.rng.integers(0, 4, 200)
    repetitions = (3, None), (2, 0), (0, 1), (counts, None), (counts[:50], 1), ([0] * 4, 0)
    for repeats, axis in repetitions:
        given = pt.asarray(repeats) if isinstance(repeats, np.ndarray) else repeats
        compare_bits(pt.repeat(x, given, axis).numpy(), values.repeat(repeats, axis))
    trial.expect_error(ValueError, lambda: pt.repeat(x, pt.asarray([1, -1, 1, 1]), 0))


def _check_bincount(trial: Trial, dtype: DType, count: int) -> None:
    """Few bins, which a group keeps in local memory, and many."""
    weights = trial.values((count,), dtypes.float32)
    for bins in (3, 20_000):
        values = trial.rng.integers(0, min(bins, np.iinfo(dtype).max), count, dtype)
        x, indices = trial.operand(values, "strided"), values.astype(np.int64)
        trial.expect(pt.bincount(x, minlength=9), np.bincount(indices, minlength=9))
        tolerance = 64 * epsilon(dtypes.float64) * np.bincount(indices, abs(weights))
        trial.expect(pt.bincount(x, weights), np.bincount(indices, weights), tolerance)
    trial.expect(pt.bincount(x[:0], minlength=2), np.zeros(2, np.int64))
    trial.expect_error(ValueError, lambda: pt.bincount(pt.asarray([1, -1])))


def _check_histogram(trial: Trial, dtype: DType, layout: str) -> None:
    """Many elements lie on an edge."""
    values = (trial.rng.integers(0, 65, (30, 40)) / 4).astype(dtype)
    x, edges = trial.operand(values, layout), np.array([1, 2, 2, 7, 12], dtype)
    weights = trial.rng.integers(-9, 9, values.shape).astype(np.float32)
    for options in ({"bins": 8}, {"bins": 4, "range": (2, 9)}, {"bins": edges, "weights": weights}):
        trial.expect_all(pt.histogram(x, **options), np.histogram(values, **options))
    density = np.histogram(values, 8, density=True)[0]
    trial.expect(pt.histogram(x, 8, density=True)[0], density, 1e-6 * density)
    for bins, right in ((edges, False), (edges, True), (edges[::-1], False), (edges[::-1], True)):
        trial.expect(pt.digitize(x, bins, right), np.digitize(values, bins, right))
    if dtype.kind == "f":
        ends = np.histogram_bin_edges(values / 7, 23, (0.1, 2.2))
        around = [ends, np.nextafter(ends, 9), np.nextafter(ends, -9), [np.inf, np.nan]]
        near = np.concatenate(around, dtype=dtype)
        counts, found = pt.histogram(near, 23, (0.1, 2.2))
        trial.expect(counts, np.histogram(near, found.numpy())[0])
        x[0, 0] = values[0, 0] = np.nan
        trial.expect_all(pt.histogram(x, edges), np.histogram(values, edges))
        trial.expect_error(ValueError, lambda: pt.histogram(x))


def _check_interp(trial: Trial, dtype: DType, layout: str) -> None:
    xp = np.cumsum(trial.rng.integers(1, 9, 20)).astype(np.float32)
    places = (trial.rng.integers(-40, 500, (9, 30)) / 4).astype(np.float32)
    places[0, :3] = np.nan, xp[0], xp[-1]
    x, fp = trial.operand(places, layout), trial.values(xp.shape, dtype)
    tolerance = 32 * epsilon(dtypes.float64) * abs(widened(fp)).max()
    if dtype.kind == "f":
        fp[5:7] = np.inf
    options: dict[str, Any]
    for options in ({}, {"left": -7, "right": 9}, {"period": 256}):
        expected = np.interp(places, xp, fp, **options)
        trial.expect(pt.interp(x, xp, fp, **options), expected, tolerance)
    trial.expect(pt.interp(x[1:], xp[:1], fp[:1]), np.interp(places[1:], xp[:1], fp[:1]))


def cases(menu: Menu) -> None:
    single, strided = dtypes.float32, ["strided"]
    some = dtypes.int8, dtypes.uint64, dtypes.float16, single, dtypes.float64, dtypes.complex128
    menu.cross("searchsorted", _check_searchsorted, dtypes.NUMERIC, strided, sample=(single, "C"))
    menu.cross("sets", _check_sets, (dtypes.bool_, *some), strided, sample=(single, "C"))
    menu.cross("repeat", _check_repeat, some[::5], strided, sample=(single, "C"))
    menu.add("bincount", _check_bincount, dtypes.int64, 3000)
    menu.cross("histogram", _check_histogram, some[:-1], strided, sample=(single, "C"))
    menu.cross("interp", _check_interp, some[2:], strided, sample=(single, "C"))
    for dtype in (dtypes.uint8, dtypes.int32) if menu.full else ():
        menu.add("bincount", _check_bincount, dtype, 300_007, is_large=True)
