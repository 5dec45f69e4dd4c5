"""A unit that follows changing numbers and moving views does what plain code does."""

import math
import warnings

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._custom import recorded_call


def two_rows_at_other_speeds(x, other):
    for n in range(10, 40):
        slow = n // 100 + 2
        other[0] = other[3] * other[2] + x[n] * x[slow]


def integers_into_float16(x, other):
    half = x.astype(pt.float16)
    for n in range(20):
        half[0] = n
    x[...] = half


def a_huge_integer(x, other):
    huge = 10**5000
    for _ in range(9):
        huge += 1
        x += huge.bit_length()


def rows_that_are_equal_at_first(x, other):
    total = x * 0
    for n in range(30):
        still = n // 100 + 8
        late = n // 10 + 8
        total[0] += other[still] * other[still + 1] + x[late] * x[8]
    x[...] = total


def a_view_from_an_earlier_recording(x, other):
    for n in range(4):
        row = x[n // 100 + 5]
        other += 1
    print(end="")
    for n in range(20):
        x[n // 6 + 5] = row
        other += 1


@pt.jit
def read_and_add(row, turns):
    row[0].item()
    for n in range(0, 16 * turns, 16):
        row[n + 0 : n + 16] += 1


def a_moving_view_in_a_failed_recording(x, other):
    cube = pt.zeros((5, 5, 400), pt.float32)
    for n in range(5):
        read_and_add(cube[n, n], 12 * (n == 3))
    x[...] = cube[3, 3, : x.size].reshape(x.shape)


@pytest.mark.parametrize(
    "function",
    [
        two_rows_at_other_speeds,
        integers_into_float16,
        a_huge_integer,
        rows_that_are_equal_at_first,
        a_view_from_an_earlier_recording,
        a_moving_view_in_a_failed_recording,
    ],
)
def test_the_results_are_those_of_plain_code(function, monkeypatch):
    monkeypatch.setattr(recorded_call, "_MEGAKERNEL_THRESHOLD", math.inf)

    def results(function):
        tensors = [pt.arange(160, dtype=pt.float32).reshape(40, 4) for _ in range(2)]
        print(end="")  # Only units are to be replayed.
        function(*tensors)
        return [x.tolist() for x in tensors]

    with pt.options(fuse=False):
        expected = results(function)
    assert pt.jit(lambda: results(function))() == expected


def test_a_warning_names_the_users_line():
    @pt.jit
    def divide(x):
        t = np.float64(0)
        for _ in range(9):
            t += 1
            x += t / 0

    with warnings.catch_warnings(record=True, action="always") as given:
        divide(pt.ones(4, pt.float32))
    line = divide.__wrapped__.__code__.co_firstlineno + 5
    assert [(x.filename, x.lineno) for x in given] == [(__file__, line)] * 9


def test_a_replayed_check_warns_at_the_users_line(replays):
    convolve = pt.jit(lambda x: pt.signal.convolve(x, x, method="fft"))
    with warnings.catch_warnings(record=True, action="always") as given:
        for value in (1, 1, math.nan):
            convolve(pt.full(4, value, pt.float32))
    assert replays and (given[-1].filename, given[-1].category) == (__file__, RuntimeWarning)


def test_a_failed_check_comes_after_the_writes_before_it(replays):
    @pt.jit
    def count(calls, exponents):
        calls += 1
        return exponents**exponents

    count(calls := pt.zeros(4, pt.int32), pt.ones(4, pt.int32))
    with pytest.raises(ValueError, match="negative"):
        count(calls, -pt.ones(4, pt.int32))
    assert len(replays) == 1 and calls.tolist() == [2] * 4


def test_a_reworded_error_keeps_its_words():
    values = pt.ones(4)
    fit = pt.jit(lambda points: pt.scipy.interpolate.RBFInterpolator(points, values)(points))
    for _ in range(3):
        fit(pt.arange(4.0)[:, None])
    with pytest.raises(np.linalg.LinAlgError, match="Points repeat"):
        fit(pt.zeros(4)[:, None])
