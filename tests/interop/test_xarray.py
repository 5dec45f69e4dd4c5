"""xarray on tensors, against the same calls on NumPy arrays."""

import numpy as np
import pytest
import xarray as xr

import portable_tensor as pt

ON_DEVICE = """
np.exp(a) * a.T - a[1:]
a.std("t")
a.quantile(0.3, "t")
a.rolling(t=3, center=True, min_periods=1).mean()
a.rolling(t=2, x=2).construct(t="u", x="v")
a.coarsen(t=2).max()
a.groupby("group") - a.groupby("group").mean()
a.differentiate("t")
a.integrate("t")
a.idxmax("t")
a.sel(x=[40, 20]).where(a > 0.5).fillna(0)
a.weighted(a.fillna(0)).mean("t")
xr.concat([a, a.shift(t=1)], "t")
xr.apply_ufunc(np.sort, a, input_core_dims=[["x"]], output_core_dims=[["x"]])
xr.apply_ufunc(xp.vectorize(lambda v: v if v > 0.5 else -v, "f"), a)
"""
# xarray itself converts these to NumPy.
THROUGH_THE_HOST = """
a.groupby("group").first()
a.dropna("t")
a.interp(t=[1.5])
a.interpolate_na("t")
xr.apply_ufunc(np.sum, a, input_core_dims=[["x"]], vectorize=True)
"""


@pytest.fixture
def host():
    values = np.random.default_rng(0).random((6, 4), np.float32)
    values[1, 2] = np.nan
    return values


def evaluated(call, xp, values):
    times = np.arange(6, dtype=np.float32) ** 2
    coordinates = {"t": times, "x": [10, 20, 30, 40], "group": ("t", [0, 1, 0, 1, 2, 2])}
    a = xr.DataArray(values, coordinates, ("t", "x"))
    return eval(call, {"np": np, "xp": xp, "xr": xr, "a": a})


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("call", ON_DEVICE.strip().splitlines())
def test_data_stays_on_the_device(call, host, x):
    with pt.options(implicit_download=False), pt.profile() as profile:
        result = evaluated(call, pt, x)
    assert isinstance(result.data, pt.Tensor)
    assert profile.bytes_to_host <= 8  # status flags
    xr.testing.assert_allclose(result.as_numpy(), evaluated(call, np, host), atol=1e-6)


@pytest.mark.parametrize("call", THROUGH_THE_HOST.strip().splitlines())
def test_what_leaves_the_device_is_right_and_can_be_forbidden(call, host, x):
    xr.testing.assert_allclose(evaluated(call, pt, x).as_numpy(), evaluated(call, np, host))
    with pt.options(implicit_download=False), pytest.raises(TypeError, match="to the host"):
        evaluated(call, pt, x)


def test_polyfit_is_right_wherever_xarray_computes_it(host, x):
    call = 'a.fillna(0).polyfit("t", 1).polyfit_coefficients'
    result = evaluated(call, pt, x).as_numpy()
    xr.testing.assert_allclose(result, evaluated(call, np, host))
