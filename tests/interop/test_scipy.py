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
    "ttest_ind": lambda x: stats.ttest_ind(x[:8], x[8:], axis=1).pvalue,
    "pearsonr": lambda x: stats.pearsonr(x[:8], x[8:], axis=1).pvalue,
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
# Where SciPy loses the phase, gives a pole a sign, or drops a NaN.
SCIPYS_FAULTS = dict.fromkeys(("j0", "j1", "y0", "y1"), ("1e+30",))
SCIPYS_FAULTS |= {"beta": ("-1", "nan"), "betaln": ("nan",)}
# Its Bessel functions of any order disagree among themselves at zero and far out.
FAR_OUT = ("1e+30", "inf", "-inf", "nan")
SCIPYS_FAULTS |= dict.fromkeys(("jv", "iv", "kv", "kve"), FAR_OUT)
SCIPYS_FAULTS["binom"] = (*FAR_OUT, "0.001")  # a sum in its product rounds a small n
SCIPYS_FAULTS |= dict.fromkeys(("yv", "ive"), (*FAR_OUT, "0.0", "-0.0"))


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


# SciPy's float32 tails overflow on the way, so the sweep has the other families in that dtype.
@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, np.float64) for name in SPECIAL_OPS]
    + [(name, np.float32) for name, row in SPECIAL_OPS.items() if row.family == "special"],
)
def test_special_functions_have_scipys_values_and_special_cases(name, dtype):
    function, row = getattr(special, name), SPECIAL_OPS[name]
    points = [x for x in POINTS if str(x) not in SCIPYS_FAULTS.get(name, ())]
    columns = np.array(list(itertools.product(points, repeat=row.arity)), dtype).T
    with pt.options(implicit_download=False), pt.profile() as profile:
        result = function(*map(pt.asarray, columns))
    assert profile.bytes_to_host == 0
    assert result.dtype == function(*columns).dtype
    info = np.finfo(dtype)
    # SciPy's own tails are off by up to the square of the argument, in ulp.
    ulps = 1000 if row.family in ("incomplete", "bessel_orders") or name == "binom" else 200
    least = 4 * info.eps if name == "betaln" else info.tiny
    np.testing.assert_allclose(result.numpy(), function(*columns), ulps * info.eps, least)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tails_hold_at_large_parameters(dtype):
    a, scores = (x.ravel() for x in np.meshgrid([4.0**8, 4.0**12, 4.0**16], [-4, -1, 0, 0.5, 8]))
    for name, *columns in (
        ("gammaincc", a, a + scores * np.sqrt(a)),
        ("betaincc", a, 3 * a, 0.25 + scores / 4 / np.sqrt(a)),
        ("betaincc", a**0, a, (scores + 5) / a),
        ("stdtr", a, -scores),
    ):
        result = getattr(pt.special, name)(*(pt.asarray(x, dtype) for x in columns))
        tolerance = 1e-4 if dtype is np.float32 else 1e-9  # SciPy's own error grows with `a`
        np.testing.assert_allclose(result.numpy(), getattr(special, name)(*columns), tolerance)


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("softmax", {}),
        ("log_softmax", {"axis": (2, 0)}),
        ("logsumexp", {}),
        ("logsumexp", {"axis": 2, "keepdims": True}),
        ("logsumexp", {"axis": 2, "b": np.float32([1, -2, 0, 1])}),
        ("logsumexp", {"axis": 2, "b": np.float32([1, -2, 0, 1]), "return_sign": True}),
    ],
)
def test_sums_of_exponentials_are_scipys(name, keywords, host):
    values = host[:6, :4].reshape(2, 3, 4) * 30
    if "axis" in keywords and name == "logsumexp":
        values[0] = [[0, -40, -np.inf, -50], [-np.inf] * 4, [1, 2, np.inf, 3]]
    for each in (values, values[:0]):
        actual = getattr(pt.special, name)(pt.asarray(each), **keywords)
        if each.size or keywords.get("axis") == 2:
            with np.errstate(all="ignore"):
                expected = getattr(special, name)(each, **keywords)
            np.testing.assert_allclose(np.asarray(actual), expected, 1e-5, 1e-30, strict=True)
        else:  # SciPy raises
            assert actual.tolist() == (-np.inf if name == "logsumexp" else [])


def test_what_we_lack_goes_through_the_host_unless_that_is_forbidden(host, x):
    np.testing.assert_array_equal(fft.dct(x).numpy(), fft.dct(host))
    with pt.options(implicit_download=False), pytest.raises(TypeError, match="implicit_download"):
        fft.dct(x)


BACKEND_PROGRAM = """
import numpy as np, pytest, scipy.fft, portable_tensor as pt
host = np.random.default_rng(0).random((4, 4), np.float32)
x = pt.asarray(host)
for name in [name for name in scipy.fft.__all__ if name.rstrip("2n").endswith("fft")] + ["dct"]:
    function = getattr(scipy.fft, name)
    for call in (lambda x: function(x=x, workers=2), lambda x: function(x, norm="ortho")):
        with scipy.fft.set_backend(pt.fft), pt.options(implicit_download=False):
            result = call(x)
        np.testing.assert_allclose(result.numpy(), call(host), atol=1e-5, strict=True, err_msg=name)
with scipy.fft.set_backend(pt.fft):
    assert np.isclose(scipy.fft.fft(x, 4, -1, "forward", True)[0, 0].item(), host[0].mean())
    assert type(scipy.fft.fft(host)) is np.ndarray
    pytest.raises(TypeError, scipy.fft.fht, x, 0.1, 0).match("SCIPY_ARRAY_API")
"""


def test_the_fft_backend_keeps_tensors_without_the_array_api(python):
    python("-c", BACKEND_PROGRAM, SCIPY_ARRAY_API="")


def test_the_example_finds_every_tone(python):
    output = python(str(Path(__file__).parents[2] / "examples" / "scipy_spectrum.py")).stdout
    assert "found 256 of 256 tones" in output
