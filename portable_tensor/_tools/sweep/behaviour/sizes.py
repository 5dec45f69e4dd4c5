"""Tensors past 2^31 and 2^32 elements.

The data is one row over and over, so the references are small. Its length is prime: an index that
wraps around lands on another value.
"""

import numpy as np

import portable_tensor as pt

from ..comparing import compare_bits
from ..kit import Array, Menu, Trial

_PERIODS = {"2^14": 127, "2^31": 46_349, "2^32": 65_537}
# The bytes for each element that a case holds at most: in one tensor, and in all.
_WIDEST, _IN_ALL = 2, 6


def _expect_rows(result: pt.Tensor, shape: tuple[int, int], expected: Array) -> None:
    """`expected` broadcasts to `shape`. It is compared in bands, which need little memory."""
    actual, expected = result.numpy().reshape(shape), np.broadcast_to(expected, shape)
    for first in range(0, shape[0], 16):
        band = slice(first, first + 16)
        if actual.dtype != expected.dtype or not np.array_equal(actual[band], expected[band]):
            compare_bits(actual[band], expected[band], f"elements from row {first} on")


def _transfers(trial: Trial, x: pt.Tensor, row: Array) -> None:
    uploaded = pt.asarray(np.broadcast_to(row, x.shape).copy())
    trial.expect(uploaded[::-1021, ::3], np.broadcast_to(row, x.shape)[::-1021, ::3])
    trial.expect((uploaded == x).all(), True)


def _elementwise(trial: Trial, x: pt.Tensor, row: Array) -> None:
    side = len(row)
    _expect_rows(x + x, (side, side), row + row)
    x -= pt.asarray(row[::-1])
    _expect_rows(x.astype(pt.int16), (side, side), (row - row[::-1]).astype(np.int16))


def _copies(trial: Trial, x: pt.Tensor, row: Array) -> None:
    side = len(row)
    _expect_rows(x.T.copy("C"), (side, side), row[:, None])
    _expect_rows(x.reshape(-1)[::-1].copy(), (side, side), row[::-1])


def _views(trial: Trial, x: pt.Tensor, row: Array) -> None:
    flat = x.reshape(-1)
    for cut in (np.s_[-9:], np.s_[:: flat.size - 2], np.s_[::-1_000_003]):
        trial.expect(flat[cut] + 1, row[np.array(range(flat.size)[cut]) % len(row)] + 1)
    x[:, 1::2] = 7
    _expect_rows(x, (len(row),) * 2, np.where(np.arange(len(row)) % 2, np.int8(7), row))


def _reductions(trial: Trial, x: pt.Tensor, row: Array) -> None:
    side, total = len(row), row.sum(dtype=np.int64)
    x[-1] = 0  # tells the last row from the first
    trial.expect(x.sum(), total * (side - 1))
    trial.expect(x.sum(axis=0), row.astype(np.int64) * (side - 1))
    trial.expect(x.sum(axis=1), np.r_[np.full(side - 1, total), 0])
    trial.expect(pt.broadcast_to(pt.ones(1, pt.int8), (x.size,)).sum(), np.int64(x.size))


def _argmax(trial: Trial, x: pt.Tensor, row: Array) -> None:
    x[-1, -5], x[-1, -2], x[-1, -7] = 120, 120, -3
    trial.expect(x.argmax(), np.int64(x.size - 5))
    trial.expect(x.argmin(), np.int64(x.size - 7))
    trial.expect(x.max(), np.int8(120))
    trial.expect(x.argmax(axis=1), np.r_[np.full(len(row) - 1, row.argmax()), len(row) - 5])


def _products(trial: Trial, x: pt.Tensor, row: Array) -> None:
    """The sums are whole numbers that float32 holds, so they are exact in any order."""
    side = len(row)
    matrix = x.astype(pt.float16)
    matrix[-1] = 0
    thin = (trial.rng.random((side, 24)) < 100 / side).astype(np.float16)
    expected = np.tile(row.astype(float) @ thin.astype(float), (side, 1)).astype(np.float16)
    expected[-1] = 0
    trial.expect(matrix @ pt.asarray(thin), expected)
    trial.expect(matrix @ pt.asarray(thin[:, 0]), expected[:, 0])
    del matrix
    tall = pt.ones((side, 16), pt.float16) @ pt.asarray(np.tile(row.astype(np.float16), (16, 1)))
    _expect_rows(tall.view(pt.int16), (side, side), (row * np.float16(16)).view(np.int16))


def _take(trial: Trial, x: pt.Tensor, row: Array) -> None:
    places = np.r_[trial.rng.integers(-x.size, x.size, 1000), x.size - 1, -x.size]
    trial.expect(pt.take(x.reshape(-1), pt.asarray(places)), row[places % len(row)])
    order = trial.rng.permutation(len(row))
    _expect_rows(pt.take(x, pt.asarray(order), axis=1), (len(row),) * 2, row[order])


def _scans(trial: Trial, x: pt.Tensor, row: Array) -> None:
    side, running = len(row), np.cumsum(row, dtype=np.int8)
    _expect_rows(pt.cumulative_sum(x, axis=1, dtype=pt.int8), (side, side), running)
    whole = pt.cumulative_sum(x.reshape(-1), dtype=pt.int8).reshape(side, side)
    whole -= pt.asarray(np.arange(side).astype(np.int8)[:, None] * running[-1])
    _expect_rows(whole, (side, side), running)
    del whole
    down = np.arange(1, side + 1).astype(np.int8)[:, None] * row[::509]
    trial.expect(pt.cumulative_sum(x, axis=0, dtype=pt.int8)[:, ::509], down)


def _selection(trial: Trial, x: pt.Tensor, row: Array) -> None:
    flat, places = x.reshape(-1), np.array([3, x.size // 2, x.size - 9, x.size - 1])
    marks = np.arange(100, 104, dtype=np.int8)
    flat[pt.asarray(places)] = pt.asarray(marks)
    trial.expect(pt.nonzero(flat >= 100)[0], places)
    trial.expect(x[x >= 100], marks)


_EXACT = _transfers, _elementwise, _copies, _views, _reductions, _argmax, _products, _take, _scans
_CHECKS = {check.__name__[1:]: check for check in (*_EXACT, _selection)}


def _check(trial: Trial, name: str, size: str) -> None:
    side = _PERIODS[size]
    row = trial.rng.integers(1, 60, side, np.int8)
    try:
        _CHECKS[name](trial, pt.broadcast_to(pt.asarray(row), (side, side)).copy("C"), row)
    finally:
        trial.device.free_cached()


def _reason_to_skip(device: pt.Device, count: int) -> str | None:
    if device.kind in ("cpu", "simulator"):
        return "too large for a CPU"
    memory = device.memory_stats()
    if count * _WIDEST > memory["max_buffer_bytes"] or count * _IN_ALL > memory["limit_bytes"]:
        return "the device has too little memory"
    return None


def cases(menu: Menu) -> None:
    """The small size checks the cases themselves, on any device."""
    menu.family, (small, *large) = "transfers", _PERIODS
    for name in _CHECKS if menu.full else ["views"]:
        menu.add("size", _check, name, small)
        for size in large if menu.full else ():
            skip = _reason_to_skip(menu.device, _PERIODS[size] ** 2)
            menu.add("size", _check, name, size, skip=skip)
