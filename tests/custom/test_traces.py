"""A traced function gives the values that it gives on the host, or an error."""

import contextlib
import functools
import itertools
import math
import numbers
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import portable_tensor as pt

FLOATS, BYTES, WIDE = np.float32([2.5, 0.1, -1, 0]), np.uint8([250, 3, 0]), np.int64([3, 2**40])


@pytest.mark.parametrize(
    ("function", "values", "otypes"),
    [
        (lambda v: (v > 0) + (v > 1) + (v > 2), FLOATS, [int]),
        (lambda v: (v > 0) + (v > 1) + (v > 2), FLOATS, None),
        (lambda v: sum([v > 0, -(v < 0), ((v > 0) & (v > 1)) * 4]), FLOATS, [int]),
        (lambda v: np.greater(v, 0) + (v > 1), FLOATS, [int]),
        (lambda v: isinstance(v, float) + 2 * isinstance(v > 0, bool), FLOATS, [int]),
        (lambda v: isinstance(v, numbers.Integral) + 2 * np.isscalar(v), BYTES, [int]),
        (lambda v: (v + 1e8) - 1e8 if v != 0.1 else 7, FLOATS, None),
        (lambda v: 1 / v if v else 0, FLOATS, None),
        (lambda v: v**0.5 if v >= 0 else v**2, FLOATS, None),
        (lambda v: v + v, BYTES, [int]),
        (lambda v: (v + v) // 2, BYTES, None),
        (lambda v: v * 4 - (v << 2) + 1, WIDE, None),
    ],
)
def test_vectorize_has_numpys_values(function, values, otypes):
    result = pt.vectorize(function, otypes)(pt.asarray(values))
    with np.errstate(over="ignore"):  # of the call that only finds the dtype
        assert_array_equal(result.numpy(), np.vectorize(function, otypes)(values), strict=True)


@pytest.mark.parametrize(
    ("error", "function", "values", "otypes"),
    [
        (OverflowError, lambda v: v + v, BYTES, None),
        (OverflowError, lambda v: v - 4, BYTES, "B"),
        (OverflowError, lambda v: v * 100, FLOATS, "b"),
        (OverflowError, lambda v: v * v % 7, WIDE, None),
        (OverflowError, lambda v: 1 << v, BYTES, [float]),
        (ZeroDivisionError, lambda v: 1 / v, FLOATS, None),
        (ZeroDivisionError, lambda v: 7 % v, BYTES, None),
        (ValueError, lambda v: v**0.5, FLOATS, None),
    ],
)
def test_vectorize_raises_where_a_number_would_be_wrong(error, function, values, otypes):
    with pytest.raises(error, match="vectorize"):
        pt.vectorize(function, otypes)(pt.asarray(values))


def test_vectorize_does_not_wait_where_nothing_can_fail():
    function = pt.vectorize(lambda v: (v * v + 3 * v) / 2 + 1 / np.exp(v), [float])
    x = pt.asarray(BYTES)
    with pt.profile() as profile:
        function(x)
    assert profile.bytes_to_host == 0


def root_or_zero(v):
    try:
        return math.sqrt(v)
    except Exception:
        return 0


def reciprocal_or_zero(v):
    try:
        return 1 / v
    except ZeroDivisionError:
        return 0


def suppressing(v):
    with contextlib.suppress(TypeError):
        return round(v)
    return 0


HIDDEN = functools.singledispatch(root_or_zero)  # which no inspection sees into
TOOLS = {
    "vectorize": lambda f, x: pt.vectorize(f)(x),
    "for_each": lambda f, x: pt.for_each(x.shape, lambda i, a: a.__setitem__(i, f(a[i])), x),
    "host": lambda f, x: pt.for_each(x.shape, lambda i, a: a.__setitem__(i, f(a[i])), x.numpy()),
    "generic_filter": lambda f, x: pt.ndimage.generic_filter(x, lambda w: f(w[0]), 1),
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(
    ("function", "words"),
    [
        (root_or_zero, r"line \d+ of .*test_traces.py, which catches"),
        (reciprocal_or_zero, "catches"),
        (suppressing, "catches"),
        (HIDDEN, "cannot convert"),
        (lambda v: len(str(v)), "cannot convert"),
        (lambda v: len(f"{v:.1f}"), "cannot convert"),
        (lambda v: v if type(v) is float else 0, "isinstance"),
        (lambda v: v if (v > 0) is True else 0, "`is`"),
    ],
)
def test_what_a_trace_cannot_follow_raises_whatever_the_function_catches(tool, function, words):
    with pytest.raises(TypeError, match=words):
        TOOLS[tool](function, pt.asarray(FLOATS))


@pytest.mark.parametrize("tool", ["vectorize", "generic_filter"])
def test_a_function_that_changes_from_call_to_call_is_refused(tool):
    ticks, seen = itertools.count(), []
    for function in (
        lambda v: v + np.random.rand(),
        lambda v: v + (random.random() < 2),
        lambda v: v + (next(ticks) > 99),
        lambda v: seen.append(1) or v + (len(seen) > 99),
    ):
        with pytest.raises(TypeError, match="changes from call to call"):
            TOOLS[tool](function, pt.asarray(FLOATS))
    memo, cached = {}, functools.cache(math.factorial)
    result = TOOLS[tool](lambda v: v * memo.setdefault(1, cached(2)), pt.asarray(FLOATS))
    assert_array_equal(result.numpy(), 2 * FLOATS)


@pytest.mark.parametrize("place", [pt.asarray, np.array])
def test_coordinates_act_as_pythons_integers(place):
    def function(index, out, a):
        i, j = index
        count = i > 0
        count += j > 0
        either = (a[i, j] > 0) + (a[j, i] > 0)
        out[i, j] = count + 10 * either + 100 * isinstance(i, int) - (i == j)

    a, expected = np.int64([[1, 0], [1, 0]]), np.zeros((2, 2), np.int64)
    for index in itertools.product(range(2), repeat=2):
        function(index, expected, a)
    pt.for_each((2, 2), function, out := place(a * 0), place(a))
    assert out.tolist() == expected.tolist()
