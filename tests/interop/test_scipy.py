"""SciPy's own functions on tensors, against the same calls on NumPy arrays."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from scipy import fft, integrate, signal, special, stats

import portable_tensor as pt
from portable_tensor._core.special_ops import SPECIAL_OPS

ON_DEVICE = {
    "zscore": lambda x: stats.zscore(x, axis=1),
    "skew": lambda x: stats.skew(x, axis=1),
    "skewtest": lambda x: stats.skewtest(x, axis=1).pvalue,
    "rfft": fft.rfft,
    "fftn": fft.fftn,
    "irfft2": lambda x: fft.irfft2(fft.rfft2(x, norm="ortho")),
    "logsumexp": lambda x: special.logsumexp(x, axis=1),
    "fftconvolve": lambda x: signal.fftconvolve(x, x[:3, :5], "same"),
    "hilbert": signal.hilbert,
    "trapezoid": integrate.trapezoid,
}
POINTS = [0.0, -0.0, 1e-30, 1e-3, 0.3, 0.5, 0.9, 1, 2, 7.5, 25, -0.7, -1, -2, -4.5, -12]
POINTS += [1e30, np.inf, -np.inf, np.nan]


@pytest.fixture
def host():
    return np.random.default_rng(0).gamma(2, size=(16, 64)).astype(np.float32)


@pytest.mark.parametrize("name", ON_DEVICE)
def test_data_stays_on_the_device(name, host, x):
    expected = ON_DEVICE[name](host)
    with pt.options(implicit_download=False), pt.profile() as profile:
        result = ON_DEVICE[name](x)
    assert profile.bytes_to_host < 64  # flags, such as whether there is a NaN
    assert (result.device, result.dtype) == (x.device, expected.dtype)
    np.testing.assert_allclose(result.numpy(), expected, 1e-4, 1e-6 * np.abs(expected).max())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", SPECIAL_OPS)
def test_special_functions_have_scipys_values_and_special_cases(name, dtype):
    if not pt.device().supports(dtype):
        pytest.skip("the device has no float64")
    function = getattr(special, name)
    columns = np.array(list(itertools.product(POINTS, repeat=SPECIAL_OPS[name].arity)), dtype).T
    with pt.options(implicit_download=False), pt.profile() as profile:
        result = function(*map(pt.asarray, columns))
    assert profile.bytes_to_host == 0
    assert result.dtype == dtype
    info = np.finfo(dtype)
    # SciPy's own tails are off by up to the square of the argument, in ulp.
    np.testing.assert_allclose(result.numpy(), function(*columns), 200 * info.eps, info.tiny)


def test_what_we_lack_goes_through_the_host_unless_that_is_forbidden(host, x):
    np.testing.assert_array_equal(fft.dct(x).numpy(), fft.dct(host))
    with pt.options(implicit_download=False), pytest.raises(TypeError, match="implicit_download"):
        fft.dct(x)


def test_the_example_finds_every_tone(python):
    output = python(str(Path(__file__).parents[2] / "examples" / "scipy_spectrum.py")).stdout
    assert "found 256 of 256 tones" in output
