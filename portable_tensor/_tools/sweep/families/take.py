"""Indexing with arrays and masks, updates at indices, searches, sets and bins."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ..._core import dtypes
from ..._core.dtypes import DType
from ..._core.layout import Shape
from ..case import Case, Menu
from ..comparing import compare, compare_bits, epsilon, require, widened
from ..trial import Trial
from .sorting import awkward

_UPDATES = ("add", "subtract", "multiply", "maximum", "minimum")


def _moved(key: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(pt.asarray(each) if isinstance(each, np.ndarray) else each for each in key)


def _keys(trial: Trial) -> list[tuple[Any, ...]]:
    """For shape (5, 6, 20). Most have an index twice."""
    rows, mask = trial.rng.integers(-5, 5, (40,)), trial.rng.random((5, 6, 20)) < 0.4
    return [
        (rows,),
        (..., rows.reshape(4, 10)),
        (rows[:, None], slice(None, None, -2), rows[:3]),
        (None, slice(1, 4), 2, rows),
        (mask,),
        (slice(None), mask[0]),
        (rows[:0], 1),
    ]


def _check_keys(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((5, 6, 20), dtype)
    x = trial.operand(values, layout)
    for key in _keys(trial):
        compare_bits(x[_moved(key)].numpy(), values[key])
        for new in (trial.values(values[key].shape, dtype), trial.values((), dtype)):
            expected = values.copy()
            expected[key] = new
            actual = trial.written(
                lambda out: out.__setitem__(_moved(key), new),  # noqa: B023
                values.shape,
                dtype,
                layout,
                values,
            )
            compare_bits(actual, expected)


def _check_last_wins(trial: Trial, extent: int, index: DType = dtypes.int64) -> None:
    """Many groups write to a few elements. The axis's length decides how they agree."""
    indices = trial.rng.choice(trial.rng.integers(-extent, extent, 50, index), 5000)
    new, x = trial.values(indices.shape, dtypes.int8), pt.zeros(extent, pt.int8)
    x[pt.asarray(indices)] = new
    expected = np.zeros(extent, np.int8)
    for index, value in zip(indices, new):
        expected[index] = value
    trial.expect(x, expected)


def _check_refusals(trial: Trial) -> None:
    """Nothing is written."""
    x, good = pt.zeros((4, 5), pt.float32), pt.asarray([0, 1, 2])
    for bad in (pt.asarray([0, 5, 1]), pt.asarray([0, -6, 1]), [0, 1, 2**40], pt.ones(4, pt.bool)):
        key = good, bad
        trial.expect_error(IndexError, lambda: x[key])  # noqa: B023
        trial.expect_error(IndexError, lambda: x.__setitem__(key, 1))  # noqa: B023
        trial.expect_error(IndexError, lambda: pt.add.at(x, key, 1))  # type: ignore[attr-defined]  # noqa: B023
    trial.expect_error(ValueError, lambda: x.__setitem__(good, pt.ones(2, pt.float32)))
    trial.expect_error(ValueError, lambda: pt.broadcast_to(x, (3, 4, 5)).__setitem__(good, 1))
    trial.expect(x, np.zeros((4, 5), np.float32))


def _check_overlap(trial: Trial) -> None:
    """The target is also the value, the indices or the mask."""
    values = trial.rng.permutation(3000)
    x = pt.asarray(values)
    x[x] = x[::-1]
    values[values.copy()] = values[::-1].copy()
    trial.expect(x, values)
    mask = pt.asarray(flags := values % 2 == 0)
    mask[mask[::-1]] = False
    trial.expect(mask, flags & ~flags[::-1])


def _check_put_along_axis(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((4, 7), dtype)
    for shape, axis in (((4, 9), 1), ((3, 1), 0), ((30,), None)):
        indices = trial.rng.integers(-4, 4, shape)
        new, expected = trial.values(shape, dtype), values.copy()
        np.put_along_axis(
            expected.reshape(-1) if axis is None else expected, indices, new, axis or 0
        )
        actual = trial.written(
            lambda out: pt.put_along_axis(out, pt.asarray(indices), new, axis),  # noqa: B023
            values.shape,
            dtype,
            layout,
            values,
        )
        compare_bits(actual, expected)


def _check_at(trial: Trial, name: str, dtype: DType, layout: str) -> None:
    crowded = trial.rng.choice([0, 3, -1], 4500, p=[0.95, 0.04, 0.01])
    for shape, key in (((9,), (crowded,)), *(((5, 6, 20), key) for key in _keys(trial)[:3])):
        values = trial.values(shape, dtype)
        new = trial.values(values[key].shape, dtype)
        if name == "multiply":
            new = np.exp(new / 300).astype(dtype) if dtype.kind in "fc" else new | dtype.type(1)
        expected, size = widened(values).copy(), abs(widened(values))
        getattr(np, name).at(expected, key, widened(new))
        np.add.at(size, key, abs(widened(new)))
        actual = trial.written(
            lambda out: getattr(pt, name).at(out, _moved(key), new),  # noqa: B023
            shape,
            dtype,
            layout,
            values,
        )
        scale: Any = {"multiply": 300.0 * abs(expected), "maximum": 0, "minimum": 0}.get(
            name, 4 * size
        )
        compare(actual, expected, epsilon(dtype) * scale)


def _check_at_stalling(trial: Trial) -> None:
    for extent in (1, 100_000):
        x = pt.full(extent, 2**24, pt.float32)
        pt.add.at(x, pt.zeros(5000, pt.int64), 1)  # type: ignore[attr-defined]
        trial.expect(x[:1], np.full(1, 2**24 + 5000, np.float32))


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


def _without_denormals(trial: Trial, shape: Shape, dtype: DType) -> NDArray[Any]:
    """A device's `==` may take those for zero."""
    values = awkward(trial, shape, dtype)
    if dtype.kind in "fc":
        parts = values.view(values.real.dtype)
        parts[abs(parts) < np.finfo(dtype).tiny] *= 0
    return values


def _expect_all(trial: Trial, results: Any, expected: Any) -> None:
    require(len(results) == len(expected), f"{len(results)} results, expected {len(expected)}")
    for result, each in zip(results, expected):
        trial.expect(result, each)


def _check_sets(trial: Trial, dtype: DType, layout: str) -> None:
    for shape in ((0,), (1,), (30, 20)):
        values = _without_denormals(trial, shape, dtype)
        x, everything = trial.operand(values, layout), np.unique_all(values)
        _expect_all(trial, pt.unique_all(x), everything)
        _expect_all(trial, pt.unique_counts(x), (everything.values, everything.counts))
        _expect_all(trial, pt.unique(x, False, True, True), np.unique(values, False, True, True))
        known = values.ravel()[::7]
        trial.expect(pt.isin(x, known), (values[..., None] == known).any(axis=-1))
    rows = trial.rng.integers(0, 2, (2, 40, 2)).astype(dtype)
    expected = np.unique(rows, True, True, True, 1)
    _expect_all(trial, pt.unique(trial.operand(rows, layout), True, True, True, 1), expected)


def _check_repeat(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((4, 50), dtype)
    x, counts = trial.operand(values, layout), trial.rng.integers(0, 4, 200)
    for repeats, axis in (
        (3, None),
        (2, 0),
        (0, 1),
        (counts, None),
        (counts[:50], 1),
        ([0] * 4, 0),
    ):
        (given,) = _moved((repeats,))
        compare_bits(pt.repeat(x, given, axis).numpy(), values.repeat(repeats, axis))
    trial.expect_error(ValueError, lambda: pt.repeat(x, pt.asarray([1, -1, 1, 1]), 0))


def _check_positions(trial: Trial) -> None:
    shape, positions = (4, 1, 5, 6), trial.rng.integers(0, 120, (3, 9))
    wild = trial.rng.integers(-9, 9, (4, 30))
    x = pt.asarray(positions)
    for order in ("C", "F"):
        coordinates = pt.unravel_index(x, shape, order)
        _expect_all(trial, coordinates, np.unravel_index(positions, shape, order))
        trial.expect(pt.ravel_multi_index(coordinates, shape, order=order), positions)
    modes: Any = ("wrap", "clip", "clip", "wrap")
    expected = np.ravel_multi_index(tuple(wild), shape, modes)
    trial.expect(pt.ravel_multi_index(pt.asarray(wild), shape, modes), expected)
    trial.expect_error(ValueError, lambda: pt.unravel_index(x + 120, shape))
    trial.expect_error(ValueError, lambda: pt.ravel_multi_index(pt.asarray(wild), shape))


def _check_partition(trial: Trial) -> None:
    values = trial.values((3, 40), dtypes.float32)
    x, ranked = pt.asarray(values), np.sort(values)
    for parted in (pt.partition(x, 7), pt.take_along_axis(x, pt.argpartition(x, [7, -1]))):
        trial.expect(parted[:, 7], ranked[:, 7])
        trial.expect(pt.sort(parted[:, :7]), ranked[:, :7])
    trial.expect_error(ValueError, lambda: pt.partition(x, 40))


def _check_bincount(trial: Trial, dtype: DType, count: int) -> None:
    """Few bins, which a group keeps in local memory, and many."""
    weights = trial.values((count,), dtypes.float32)
    for bins in (3, 20_000):
        values = trial.rng.integers(0, min(bins, np.iinfo(dtype).max), count, dtype)
        x, indices = trial.operand(values, "strided"), values.astype(np.int64)
        trial.expect(pt.bincount(x, minlength=9), np.bincount(indices, minlength=9))
        tolerance = 64 * epsilon(trial.implied(dtypes.float64)) * np.bincount(indices, abs(weights))
        trial.expect(pt.bincount(x, weights), np.bincount(indices, weights), tolerance)
    trial.expect(pt.bincount(x[:0], minlength=2), np.zeros(2, np.int64))
    trial.expect_error(ValueError, lambda: pt.bincount(pt.asarray([1, -1])))


def _check_histogram(trial: Trial, dtype: DType, layout: str) -> None:
    """Many elements lie on an edge."""
    values = (trial.rng.integers(0, 65, (30, 40)) / 4).astype(dtype)
    x, edges = trial.operand(values, layout), np.array([1, 2, 2, 7, 12], dtype)
    weights = trial.rng.integers(-9, 9, values.shape).astype(np.float32)
    for options in ({"bins": 8}, {"bins": 4, "range": (2, 9)}, {"bins": edges, "weights": weights}):
        _expect_all(trial, pt.histogram(x, **options), np.histogram(values, **options))
    density = np.histogram(values, 8, density=True)[0]
    trial.expect(pt.histogram(x, 8, density=True)[0], density, 1e-6 * density)
    for bins, right in ((edges, False), (edges, True), (edges[::-1], False), (edges[::-1], True)):
        trial.expect(pt.digitize(x, bins, right), np.digitize(values, bins, right))
    if dtype.kind == "f":
        x[0, 0] = values[0, 0] = np.nan
        _expect_all(trial, pt.histogram(x, edges), np.histogram(values, edges))
        trial.expect_error(ValueError, lambda: pt.histogram(x))


def _check_interp(trial: Trial, dtype: DType, layout: str) -> None:
    xp = np.cumsum(trial.rng.integers(1, 9, 20)).astype(np.float32)
    places = (trial.rng.integers(-40, 500, (9, 30)) / 4).astype(np.float32)
    places[0, :3] = np.nan, xp[0], xp[-1]
    x, fp = trial.operand(places, layout), trial.values(xp.shape, dtype)
    tolerance = 32 * epsilon(trial.implied(dtypes.float64)) * abs(widened(fp)).max()
    if dtype.kind == "f":
        fp[5:7] = np.inf
    options: dict[str, Any]
    for options in ({}, {"left": -7, "right": 9}, {"period": 256}):
        trial.expect(
            pt.interp(x, xp, fp, **options), np.interp(places, xp, fp, **options), tolerance
        )
    trial.expect(pt.interp(x[1:], xp[:1], fp[:1]), np.interp(places[1:], xp[:1], fp[:1]))


def cases(menu: Menu) -> Iterator[Case]:
    single, family = dtypes.float32, "selection"
    yield Case(family, "keys", _check_keys, (dtypes.complex64, "strided"))
    yield Case(family, "last_wins", _check_last_wins, (100,))
    yield Case(family, "last_wins", _check_last_wins, (100_000,))
    yield Case(family, "last_wins", _check_last_wins, (2**25,), is_large=True)
    yield Case(family, "refusals", _check_refusals)
    yield Case(family, "overlap", _check_overlap)
    yield Case(family, "put_along_axis", _check_put_along_axis, (single, "F"))
    yield Case(family, "at", _check_at, ("add", single, "C"))
    # The scan's state has padding after a one-byte value.
    yield Case(family, "at", _check_at, ("subtract", dtypes.int8, "strided"))
    yield Case(family, "at-stalling", _check_at_stalling)
    yield Case(family, "searchsorted", _check_searchsorted, (single, "C"))
    yield Case(family, "sets", _check_sets, (single, "C"))
    yield Case(family, "repeat", _check_repeat, (single, "C"))
    yield Case(family, "positions", _check_positions)
    yield Case(family, "partition", _check_partition)
    yield Case(family, "bincount", _check_bincount, (dtypes.int64, 3000))
    yield Case(family, "histogram", _check_histogram, (single, "C"))
    yield Case(family, "interp", _check_interp, (single, "C"))
    if not menu.full:
        return
    every, strided = dtypes.NUMERIC, ["strided"]
    some = dtypes.int8, dtypes.uint64, dtypes.float16, single, dtypes.float64, dtypes.complex128
    signed = dtypes.int8, dtypes.int16, dtypes.int32
    yield from menu.cross(family, "last_wins", _check_last_wins, [100], signed)
    yield from menu.cross(family, "keys", _check_keys, some, ("C", "F"))
    yield from menu.cross(family, "put_along_axis", _check_put_along_axis, some[:2], strided)
    yield from menu.cross(family, "at", _check_at, _UPDATES, some, strided)
    yield from menu.cross(family, "searchsorted", _check_searchsorted, every, strided)
    yield from menu.cross(family, "sets", _check_sets, (dtypes.bool_, *some), strided)
    yield from menu.cross(family, "repeat", _check_repeat, some[::5], strided)
    yield from menu.cross(family, "histogram", _check_histogram, some[:-1], strided)
    yield from menu.cross(family, "interp", _check_interp, some[2:], strided)
    for dtype in (dtypes.uint8, dtypes.int32):
        yield Case(family, "bincount", _check_bincount, (dtype, 300_007), is_large=True)
