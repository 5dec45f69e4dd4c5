"""The statistics' errors and traffic. The sweep's family `statistics` checks their values."""

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._numpy.statistics import quantiles


@pytest.fixture
def host():
    return np.random.default_rng(0).normal(size=(50, 2000)).astype(np.float32)


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (ValueError, r"range \[0, 1\]", lambda x: pt.quantile(x, [0.5, 1.5])),
        (ValueError, r"range \[0, 100\]", lambda x: pt.nanpercentile(x, np.nan)),
        (ValueError, "method", lambda x: pt.quantile(x, 0.5, method="best")),
        (TypeError, "real numbers", lambda x: pt.quantile(x * 1j, 0.5)),
        (np.exceptions.AxisError, "axis 2", lambda x: pt.median(x, 2)),
        (ValueError, "`out` has shape", lambda x: pt.nanmean(x, 0, out=x[:, 0])),
        (ValueError, "not both", lambda x: pt.nanvar(x, ddof=1, correction=1)),
        (TypeError, "needs an axis", lambda x: pt.average(x, weights=x[0])),
        (ValueError, "do not fit", lambda x: pt.average(x, 0, x[0])),
        (ValueError, "vector or a matrix", lambda x: pt.cov(x[None])),
        (ValueError, "integer", lambda x: pt.cov(x, ddof=0.5)),
        (TypeError, "whole numbers", lambda x: pt.cov(x, fweights=abs(x[0]))),
        (ValueError, "negative", lambda x: pt.cov(x, aweights=x[0])),
        (RuntimeError, "2000 observations", lambda x: pt.cov(x, aweights=[1, 2])),
    ],
)
def test_bad_input_is_named(error, message, call, x):
    with pytest.raises(error, match=message):
        call(x)


@pytest.mark.parametrize("name", ["nansum", "nanmean", "nanstd", "nanmax", "nanargmin"])
def test_skipping_nan_needs_no_temporary_of_the_inputs_size(name, host, reopened):
    with reopened() as device:
        x = pt.asarray(host)
        device.set_memory_limit(host.nbytes + host.size // 2)  # not even for a mask
        result = getattr(pt, name)(x, 1)
    np.testing.assert_allclose(result.numpy(), getattr(np, name)(host, 1), atol=1e-4)


def test_quantiles_read_back_only_flags(host, x):
    with pt.profile() as profile:
        result = pt.nanquantile(x, 0.3, 1)
    assert profile.bytes_to_host <= 8
    np.testing.assert_allclose(result.numpy(), np.quantile(host, 0.3, 1), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i8", "u4"])
def test_quantiles_of_long_lines_are_selected_without_a_wait(dtype, monkeypatch):
    monkeypatch.delattr(quantiles.pt, "sort")
    length = 2 ** (10 + max(np.dtype(dtype).itemsize, 4)) + 2
    host = np.random.default_rng(0).normal(0, 30, (4, length))
    host = (abs(host) if dtype == "u4" else host).astype(dtype)
    if host.dtype.kind == "f":
        host[1, ::3], host[2], host[3, :9] = -np.nan, -0.0, np.inf
    x, fractions = pt.asarray(host), [0, 0.3, 0.301, 1]
    with pt.profile() as profile:
        results = [
            pt.quantile(x, fractions, 1, method="lower"),
            pt.nanquantile(x, fractions, 1, method="higher"),
            pt.median(x, 1),
        ]
    assert profile.bytes_to_host == 0
    wide = host.astype(np.float64)
    expected = [
        np.quantile(wide, fractions, 1, method="lower"),
        np.nanquantile(wide, fractions, 1, method="higher"),
        np.median(wide, 1),
    ]
    for result, wanted in zip(results, expected):
        np.testing.assert_array_equal(result.numpy(), wanted.astype(result.dtype))
    assert host.dtype.kind != "f" or np.signbit(results[0].numpy()[:, 2]).all()


@pytest.mark.parametrize("rows", [3, 5000])
def test_a_slice_of_only_nan_has_no_position_and_leaves_out_alone(rows):
    host = np.tile(np.float32([np.nan, -np.inf]), (rows, 1))
    out = pt.nanargmax(pt.asarray(host), 1)
    host[1] = np.nan
    with pytest.raises(ValueError, match="all NaN"):
        pt.nanargmax(pt.asarray(host), 1, out)
    assert out.tolist() == [1] * rows


def test_a_place_is_exact_under_a_default_of_float32():
    host = np.arange(101, dtype=np.float32)
    fractions = np.arange(101) / 100  # in float32, many would land on the next element
    with pt.options(default_float=pt.float32):
        result = pt.nanquantile(pt.asarray(host), fractions, method="lower")
    assert result.tolist() == np.quantile(host, fractions, method="lower").tolist()
