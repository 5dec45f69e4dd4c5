"""`mgrid` and `ogrid` give NumPy's coordinates."""

import numpy as np
import pytest
from numpy import s_

import portable_tensor as pt

KEYS = [
    s_[:5],
    s_[7:-3:-2],
    s_[3:3],
    s_[0.1:1:0.2],
    s_[-1:1:7j],
    s_[2:9:1j],
    s_[2:9:0j],
    s_[0:1:-4j],
    s_[0 : 1 : 3 + 4j],
    s_[0:1:3.9j],
    s_[:4,],
    s_[:3, 2:6],
    s_[5:0:-2, -3:4:3, :2],
    s_[:0, :3],
    s_[:3, 0.1:1:0.2],
    s_[0:4:5j, :3],
    s_[-2.25:0.75:33j, 1.25:-1.25:17j],
    s_[2:9:1j, 0:1:2j],
    s_[2**40 : 2**40 + 3, :2],
    s_[np.int32(1) : np.int32(4), : np.int32(2)],
    s_[np.float32(0.1) : np.float32(0.8) : np.float32(0.2), :2],
    s_[0 : 1 : np.complex64(4j)],
    (),
]
GRIDS = pytest.mark.parametrize("name", ["mgrid", "ogrid"])


def parts(grid):
    return grid if isinstance(grid, tuple) else (grid,)


@GRIDS
@pytest.mark.parametrize("key", KEYS, ids=str)
def test_grids_are_numpys(name, key):
    expected = getattr(np, name)[key]
    with pt.profile() as profile:
        got = getattr(pt, name)[key]
    assert profile.bytes_to_device == 0
    assert isinstance(got, tuple) == isinstance(expected, tuple)
    for ours, theirs in zip(parts(got), parts(expected), strict=True):
        np.testing.assert_array_equal(ours.numpy(), theirs, strict=True)


@GRIDS
@pytest.mark.parametrize("key", [s_[0:1:0.25], s_[0:1:7j], s_[:3, np.float64(0) : 1 : 7j]], ids=str)
def test_grids_follow_default_float(name, key):
    with pt.options(default_float=pt.float32):
        got = getattr(pt, name)[key]
    for ours, theirs in zip(parts(got), parts(getattr(np, name)[key]), strict=True):
        assert ours.dtype == pt.float32
        np.testing.assert_allclose(ours.numpy(), theirs, rtol=2e-7)


@GRIDS
def test_a_bound_can_be_a_tensor_and_the_result_can_be_written(name):
    rows, _ = getattr(pt, name)[: pt.asarray(3), :1]
    rows += 1
    assert rows.tolist() == [[1], [2], [3]]


@GRIDS
@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (3, TypeError, "takes slices"),
        (s_[:3, None], TypeError, "takes slices"),
        (s_[2:], ValueError, "needs a stop"),
        (s_[:3:0], ZeroDivisionError, "step"),
        (s_[:3:0, :2], ZeroDivisionError, "step"),
    ],
)
def test_bad_keys_are_refused(name, key, error, message):
    with pytest.raises(error, match=message):
        getattr(pt, name)[key]
