"""The statistics' errors and traffic. The sweep's family `statistics` checks their values."""

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._numpy.statistics import ranks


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


def test_a_long_median_sorts_little_unless_its_sample_misleads(monkeypatch):
    table = np.random.default_rng(0).normal(np.arange(64), 1, (2**15, 64)).astype(np.float32)
    misleading = table.ravel().copy()
    misleading[::65] = 1000
    sort, sizes = pt.sort, []
    monkeypatch.setattr(ranks.pt, "sort", lambda x: sizes.append(x.size) or sort(x))
    assert pt.median(pt.asarray(table)).item() == np.median(table)
    assert sum(sizes) < table.size / 20
    assert pt.median(pt.asarray(misleading)).item() == np.median(misleading)
    assert sizes[-1] == table.size


def test_a_place_is_exact_under_a_default_of_float32():
    host = np.arange(101, dtype=np.float32)
    fractions = np.arange(101) / 100  # in float32, many would land on the next element
    with pt.options(default_float=pt.float32):
        result = pt.nanquantile(pt.asarray(host), fractions, method="lower")
    assert result.tolist() == np.quantile(host, fractions, method="lower").tolist()
