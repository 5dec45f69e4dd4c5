"""Index arithmetic against NumPy's, without a device."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from portable_tensor._core import indexing, layout, loops


def describe(array):
    return layout.Layout(array.shape, array.strides, array.dtype)


def address(array):
    return array.__array_interface__["data"][0]


def elements(like, shape, strides, shift=0):
    start = np.lib.stride_tricks.as_strided(like, (2,), (shift,))[1:]
    return np.lib.stride_tricks.as_strided(start, shape, strides)


@st.composite
def views(draw, base=None):
    if base is None:
        shape = draw(arrays.array_shapes(min_dims=0, max_dims=4, max_side=6))
        base = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    turned = base.transpose(draw(st.permutations(range(base.ndim))))
    return turned[(*(draw(st.slices(extent)) for extent in turned.shape), ...)]


@given(views(), st.data())
def test_basic_indexing(view, data):
    key = data.draw(arrays.basic_indices(view.shape, allow_newaxis=True))
    np.testing.assert_array_equal(
        elements(view, *indexing.basic_view(describe(view), key)), view[key], strict=True
    )


@given(views(), st.data())
def test_reshape_copies_just_when_numpy_does(view, data):
    divisors = [n for n in range(1, view.size + 1) if view.size % n == 0] or [3]
    shape = layout.resolve_reshape(view.shape, (data.draw(st.sampled_from(divisors)), 1, -1))
    result = layout.reshaped(describe(view), shape)
    if result is None:
        with pytest.raises(ValueError, match="copy"):
            view.reshape(shape, copy=False)
    else:
        np.testing.assert_array_equal(elements(view, shape, result.strides), view.reshape(shape))


@given(st.data())
def test_overlap(data):
    base = np.arange(60).reshape(3, 4, 5)
    a, b = data.draw(views(base)), data.draw(views(base))
    offsets = [address(view) - address(base) for view in (a, b)]
    assert layout.overlap(describe(a), offsets[0], describe(b), offsets[1]) == np.shares_memory(
        a, b
    )


@given(st.sampled_from([32, 64]), st.data())
def test_division_by_multiplication(bits, data):
    most = 2 ** (bits - 1) - 1
    divisor = data.draw(st.integers(1, most))
    magic, shift = loops.division_constants(divisor, bits)
    assert magic < 2**bits
    for n in (
        data.draw(st.integers(0, most)),
        most,
        divisor - 1,
        divisor,
        most // divisor * divisor - 1,
    ):
        assert ((n * magic >> bits) + n) % 2**bits >> shift == n // divisor
