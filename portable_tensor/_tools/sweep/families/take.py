"""Reads, writes and updates through indices and masks."""

import math
import operator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

import portable_tensor as pt

from ...._numpy.take import scatter
from ..comparing import compare, compare_bits, epsilon, widened
from ..kit import LAYOUTS, REALS, Array, DType, Menu, Shape, Trial, dtypes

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
    values, x = trial.pair((5, 6, 20), dtype, layout)
    for key in _keys(trial):
        compare_bits(x[_moved(key)].numpy(), values[key])
        for new in (trial.values(values[key].shape, dtype), trial.values((), dtype)):
            expected = values.copy()
            expected[key] = new
            assign = operator.methodcaller("__setitem__", _moved(key), new)
            trial.expect_bits_written(assign, layout, expected, values)


def _check_last_wins(trial: Trial, extent: int, index: DType = dtypes.int64) -> None:
    """Many groups write to a few elements. The axis's length decides how they agree."""
    indices = trial.rng.choice(trial.rng.integers(-extent, extent, 50, index), 5000)
    new, x = trial.values(indices.shape, dtypes.int8), pt.zeros(extent, pt.int8)
    x[pt.asarray(indices)] = new
    expected = np.zeros(extent, np.int8)
    for index, value in zip(indices, new):
        expected[index] = value
    trial.expect(x, expected)


def _check_many_indices(trial: Trial) -> None:
    """So many are first searched for repeats, and written in two windows."""
    count = 2**22 + 3
    indices, new = trial.rng.permutation(count), trial.values((count,), dtypes.int64)
    for _ in range(2):
        x, expected = pt.zeros(count, pt.int64), np.zeros(count, np.int64)
        x[pt.asarray(indices)], expected[indices] = new, new
        trial.expect(x, expected)
        indices[::1000] = indices[-1] - count


def _check_search_for_repeats(trial: Trial) -> None:
    """The search that many indices get, on few enough for a simulator."""
    indices, new = trial.rng.permutation(300), trial.values((300, 16), dtypes.int32)
    for _ in range(2):
        x, expected = pt.zeros(new.shape, pt.int32), np.zeros(new.shape, np.int32)
        with mock.patch.object(scatter, "_LEAST_SEARCHED_FOR_REPEATS", 0):
            x[pt.asarray(indices)], expected[indices] = new, new
        trial.expect(x, expected)
        indices[::7] = indices[-1] - 300


def _check_joins(trial: Trial) -> None:
    """Small parts share an operation, which must read none of them beyond its ends."""
    values = trial.values((11, 19), dtypes.float32)
    x = trial.operand(values, "strided")
    for join in (
        lambda xp, x: xp.concatenate([x[:1], x, x[::-2]]),
        lambda xp, x: xp.concatenate([x[:, :2], x[::-1], x[:, :0], x[:, ::-3]] * 3, axis=1),
        lambda xp, x: xp.stack(list(x), axis=1),
    ):
        compare_bits(join(pt, x).numpy(), join(np, values))


def _check_refusals(trial: Trial) -> None:
    """Nothing is written."""
    x, good = pt.zeros((4, 5), pt.float32), pt.asarray([0, 1, 2])
    for bad in (pt.asarray([0, 5, 1]), pt.asarray([0, -6, 1]), [0, 1, 2**40], pt.ones(4, pt.bool)):
        key = good, bad
        trial.expect_error(IndexError, partial(x.__getitem__, key))
        trial.expect_error(IndexError, partial(x.__setitem__, key, 1))
        trial.expect_error(IndexError, partial(pt.add.at, x, key, 1))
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
        target = expected.reshape(-1) if axis is None else expected
        np.put_along_axis(target, indices, new, axis or 0)
        put = partial(pt.put_along_axis, indices=pt.asarray(indices), values=new, axis=axis)
        trial.expect_bits_written(put, layout, expected, values)


def _update(name: str, key: Any, values: Any, out: pt.Tensor) -> None:
    getattr(pt, name).at(out, _moved(key), values)


def _check_at(trial: Trial, name: str, dtype: DType, layout: str) -> None:
    crowded = trial.rng.choice([0, 3, -1], 4500, p=[0.95, 0.04, 0.01])
    # A long table has cells only for the places that are chosen.
    vectors = ((9,), (crowded,)), ((300_000,), (crowded,))
    for shape, key in (*vectors, *(((5, 6, 20), key) for key in _keys(trial)[:3])):
        values = trial.values(shape, dtype)
        new = trial.values(values[key].shape, dtype)
        if name == "multiply":
            new = np.exp(new / 300).astype(dtype) if dtype.kind in "fc" else new | dtype.type(1)
        expected, size = widened(values).copy(), abs(widened(values))
        getattr(np, name).at(expected, key, widened(new))
        np.add.at(size, key, abs(widened(new)))
        scales: Any = {"multiply": 300.0 * abs(expected), "maximum": 0, "minimum": 0}
        update = partial(_update, name, key, new)
        error = epsilon(dtype) * scales.get(name, 4 * size)
        trial.expect_written(update, layout, expected, error, dtype, values)


def _check_at_stalling(trial: Trial) -> None:
    for extent in (1, 100_000):
        x = pt.full(extent, 2**24, pt.float32)
        pt.add.at(x, pt.zeros(5000, pt.int64), 1)
        trial.expect(x[:1], np.full(1, 2**24 + 5000, np.float32))


def _check_at_short(trial: Trial, name: str, dtype: DType, count: int) -> None:
    """Many values for few places, some untouched, with gaps between the rows. Sums are exact."""
    values = trial.rng.integers(0, 9, (3, 5)).astype(dtype)
    new = trial.rng.integers(-1, 2, count).astype(dtype)
    key = trial.rng.integers(-2, 0, count, np.int8), trial.rng.integers(0, 4, count)
    if dtype.kind == "f":
        values[0, :2], values[1:, 3] = (-0.0, np.nan), -0.0
        new[key[1] == 3] = np.where(key[0] == -1, 0.0, -0.0)[key[1] == 3]
    on_device = trial.operand(new, "strided")
    for table, indices in ((values, key), (values[:, 3], key[:1])):
        expected, moved = table.copy(), tuple(trial.operand(each, "strided") for each in indices)
        getattr(np, name).at(expected, indices, new)
        update = partial(_update, name, moved, on_device)
        trial.expect_bits_written(update, "strided", expected, table)


def _exact_sums(old: Array, indices: Array, terms: Array) -> Array:
    """Of finite real numbers, rounded once to float64."""
    sums = old.astype(np.float64)
    for slot in np.unique(indices % len(old)):
        own = terms[indices % len(old) == slot]
        sums[slot] = math.fsum([sums[slot], *own.tolist()])
    return sums


def _check_at_scales(trial: Trial, dtype: DType, extent: int) -> None:
    """Each place has terms of its own size, from subnormal to nearly the greatest."""
    info, places = np.finfo(dtype), trial.rng.choice(extent, 40, replace=False)
    exponents = np.linspace(info.minexp - info.nmant + 3, info.maxexp - 10, 40).astype(int)
    picks = trial.rng.integers(0, 40, 3000)
    spread = exponents[picks] - trial.rng.geometric(0.1, picks.size)
    terms = np.ldexp(trial.values(picks.shape, dtypes.float64), spread).astype(dtype)
    indices, old = places[picks] - extent * trial.rng.integers(0, 2, picks.size), np.zeros(extent)
    size = _exact_sums(old, indices, abs(terms))
    results = []
    for _ in range(2):
        pt.add.at(x := pt.zeros(extent, dtype), pt.asarray(indices), pt.asarray(terms))
        results.append(x.numpy())
    compare_bits(results[1], results[0])
    # A CPU adds float64 terms one by one, as NumPy does. Some GPUs flush subnormal sums.
    tolerance = 4 * epsilon(dtype) * size + float(info.tiny)
    compare(results[0], _exact_sums(old, indices, terms), tolerance)


def _check_at_special(trial: Trial, name: str, dtype: DType) -> None:
    """Every old value with every pair of terms. None of them may spoil another place."""
    big = np.finfo(dtype).max
    choices = np.array([0.0, -0.0, 1.5, -1.5, np.inf, -np.inf, np.nan], dtype)
    old, first, second = (x.ravel() for x in np.meshgrid(choices, choices, choices))
    # These two terms overflow together, but not when they are added to the old value.
    old = np.append(old, -big if name == "add" else big)
    first, second = np.append(first, big), np.append(second, big)
    indices, terms = np.tile(np.arange(old.size), 2), np.concatenate([first, second])
    getattr(pt, name).at(x := pt.asarray(old), pt.asarray(indices), pt.asarray(terms))
    getattr(np, name).at(old, indices, terms)
    trial.expect(x, old)
    compare_bits(x.numpy()[old == 0], old[old == 0], "zeros")


def _check_at_rows(trial: Trial, dtype: DType, extent: int, count: int) -> None:
    """Whole numbers, whose sums are exact. Integers use all their bits, and so carry and wrap."""
    shape, indices = (2, extent, 9), trial.rng.integers(-extent, extent, count, np.int32)
    old, new = trial.values(shape, dtype), trial.values((2, count, 9), dtype)
    old, new = (old, new) if dtype.kind in "iu" else (np.rint(4 * old), np.rint(4 * new))
    key: Any = slice(None), indices
    expected = old.copy()
    np.subtract.at(expected, key, new)
    update = partial(_update, "subtract", key, trial.operand(new, "F"))
    trial.expect_written(update, "pitched", expected, old=old)


def _check_at_small_terms(trial: Trial, dtype: DType) -> None:
    """Terms far below an ulp of the largest still count when there are millions of them."""
    count, term = 2**22, epsilon(dtypes.float32) * 2**-20 * 1.1
    terms = np.full(count, term, dtype)
    terms[-1] = 1
    pt.add.at(x := pt.zeros(3, dtype), pt.ones(count, pt.int8), pt.asarray(terms))
    expected = np.array([0, 1 + (count - 1) * float(terms[0]), 0])
    trial.expect(x, expected, 2 * epsilon(dtype), dtype)


def _check_positions(trial: Trial) -> None:
    shape, positions = (4, 1, 5, 6), trial.rng.integers(0, 120, (3, 9))
    wild = trial.rng.integers(-9, 9, (4, 30))
    x = pt.asarray(positions)
    for order in ("C", "F"):
        coordinates = pt.unravel_index(x, shape, order)
        trial.expect_all(coordinates, np.unravel_index(positions, shape, order))
        trial.expect(pt.ravel_multi_index(coordinates, shape, order=order), positions)
    modes: Any = ("wrap", "clip", "clip", "wrap")
    expected = np.ravel_multi_index(tuple(wild), shape, modes)
    trial.expect(pt.ravel_multi_index(pt.asarray(wild), shape, modes), expected)
    trial.expect_error(ValueError, lambda: pt.unravel_index(x + 120, shape))
    trial.expect_error(ValueError, lambda: pt.ravel_multi_index(pt.asarray(wild), shape))


_RECORD = np.dtype([("tag", "u1"), ("weight", "f4"), ("count", "i2")])
_STRUCTURES = {"packed": _RECORD, "padded": np.dtype(_RECORD.descr, align=True)}


def _indices(trial: Trial, shape: Shape, extent: int, dtype: DType) -> Array:
    return np.asarray(trial.rng.integers(-extent * (dtype.kind == "i"), extent, shape), dtype)


def _expect_taken(
    trial: Trial, name: str, values: Array, indices: Any, axis: Any, layout: str
) -> None:
    x, on_device = trial.operand(values, layout), trial.operand(indices, layout)
    # As plain bytes: NumPy need not copy a record's padding.
    expected = getattr(np, name)(values.view(f"V{values.itemsize}"), indices, axis)
    take, expected = getattr(pt, name), np.asarray(expected).view(values.dtype)
    trial.expect_bits_written(lambda out: take(x, on_device, axis, out=out), layout, expected)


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


def cases(menu: Menu) -> None:
    single, double, long = dtypes.float32, dtypes.float64, dtypes.int64
    every, strided, sums = dtypes.NUMERIC, ["strided"], ("add", "subtract")
    some = dtypes.int8, dtypes.uint64, dtypes.float16, single, double, dtypes.complex128
    signed, shorts = (dtypes.int8, dtypes.int16, dtypes.int32), (dtypes.int16, dtypes.uint16)
    menu.cross("keys", _check_keys, some, ("C", "F"), sample=(dtypes.complex64, "strided"))
    menu.cross("last_wins", _check_last_wins, [100], signed, sample=(100,))
    menu.add("last_wins", _check_last_wins, 100_000)
    menu.add("last_wins", _check_last_wins, 2**25, is_large=True)
    menu.add("many_indices", _check_many_indices, is_large=True)
    menu.add("repeats", _check_search_for_repeats)
    menu.add("joins", _check_joins)
    menu.add("refusals", _check_refusals)
    menu.add("overlap", _check_overlap)
    menu.cross("put_along_axis", _check_put_along_axis, some[:2], strided, sample=(single, "F"))
    menu.cross("at", _check_at, _UPDATES, some, strided, sample=("add", single, "C"))
    # The scan's state has padding after a one-byte value.
    padded = "subtract", dtypes.int8, "strided"
    menu.cross("at", _check_at, ("maximum", "minimum"), shorts, strided, sample=padded)
    counts = 700, 200_003
    menu.cross("at-short", _check_at_short, sums, some[:-1], counts, sample=("add", single, 66_001))
    menu.add("at-stalling", _check_at_stalling)
    menu.cross("at-scales", _check_at_scales, some[2:5], (50, 5000, 300_000), sample=(double, 50))
    menu.cross("at-special", _check_at_special, sums, some[2:5], sample=("subtract", single))
    summed = dtypes.uint8, dtypes.int32, long, single, double, dtypes.complex64
    menu.cross("at-rows", _check_at_rows, summed, (7, 3000, 30_000), [4000], sample=(long, 7, 500))
    for dtype in REALS if menu.full else ():
        menu.add("at-small-terms", _check_at_small_terms, dtype, is_large=True)
    menu.add("positions", _check_positions)
    menu.cross("take", _check_take, [*every, *_STRUCTURES], LAYOUTS, sample=(single, "strided"))
    menu.cross("take", _check_take, every[1:2], strided, dtypes.INTEGERS, sample=0)
    layouts = "F", "strided"
    menu.cross("take_along_axis", _check_take_along_axis, every, layouts, sample=(single, "F"))
    menu.cross("bounds", _check_bounds, dtypes.INTEGERS, sample=(long,))
