"""The option `default_float`. Each statement also runs in NumPy or SciPy, which give the values."""

import io
import types

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal

import portable_tensor as pt

THEIRS = types.SimpleNamespace(
    **vars(np) | {"polynomial": np.polynomial}, signal=scipy.signal, ndimage=scipy.ndimage
)
ARRAYS = {
    "i": np.array([3, 1, 4, 2]),
    "s": np.float32([0.3, 0.1, 0.4, 0.2]),
    "d": np.array([0.3, 0.1, 0.4, 0.2]),
    "t": np.array([1700000001, 1700000002, 1700000064]),
    "ones": np.ones(400, np.float32),
}

NARROWED = """
xp.ones(2); xp.full(2, 0.1); xp.arange(0, 1, 0.25); xp.asarray([0.1]); xp.asarray([1j]); xp.eye(2)
xp.linspace(0, 1, 3); xp.sin([0.1]); xp.sum([0.1]); xp.concat([s, [0.1]]); xp.hamming(4)
xp.loadtxt(io.StringIO("0.1 0.2")); xp.fft.fftfreq(4); i / 3; s * i; s * np.float64(0.1); i * 1j
i.mean(); s @ i; xp.cov(s); xp.bincount(i, s); xp.histogram(s, 2, density=True)[0]
xp.ndimage.distance_transform_edt(i > 1); xp.ndimage.spline_filter(s)
t.std(); xp.nanvar(t); xp.cov(t); xp.interp(t[1:2], t[::2], s[:2]); xp.ndimage.variance(t)
xp.gradient(t); xp.signal.filtfilt(*butter(4, 0.01), ones)
xp.signal.sosfilt(butter(2, 0.5, fs=48000, output="sos"), ones)
"""
KEPT = """
xp.full(2, 0.1, np.float64); xp.asarray(ARRAYS["d"]); xp.ones_like(d); xp.full_like(d, 0.1)
xp.astype(xp.asarray(ARRAYS["d"]), complex); xp.linspace(0, 0.1, 4, dtype=np.float64)
xp.logspace(0, 0.1, 4, dtype=np.float64); xp.geomspace(0.1, 0.7, 4, dtype=np.float64)
xp.asarray([d[0], 0.1]); xp.asarray([s[0], 0.1], np.float64); xp.sum([0.1], dtype=np.float64)
xp.add(0.1, 0.2, dtype=np.float64); xp.divide(i, 3, dtype=np.float64); xp.divide(i, 3, out=d)
i.mean(dtype=np.float64); d * 0.1; d * np.float64(0.1); d + [0.1]; d * 1j; d @ i; d.std()
xp.concat([d, [0.1]]); xp.append(d, 0.1); xp.r_[d, [0.1], 0:1:4j]; xp.dot(d, [0.1] * 4)
xp.where(i > 2, d, [0.1]); xp.polyval([0.1, 0.2], d); xp.interp(d, [0, 0.7], [0.1, 0.3])
xp.average(d, weights=[0.1] * 4); xp.quantile(d, [0.3]); xp.histogram(d, [0.1, 0.3, 1])[1]
xp.linalg.solve(xp.diag(d), [0.1] * 4); xp.signal.convolve(d, [0.1]); xp.ndimage.zoom(d, 1.5)
xp.ndimage.spline_filter(s, output=np.float64); xp.gradient(d, [0.1, 0.2, 0.4, 0.7])
t > 1700000001.5; xp.round(t, -1); xp.histogram(t, 4)[0]; xp.searchsorted(t, [1700000001.5])
xp.polyfit(t - 1699999999, d[:3], 1); xp.polynomial.polynomial.polyval(d, t)
xp.linalg.matrix_rank(xp.diag(xp.r_[t, i])); xp.gradient(d, i * 123456789)
xp.isclose(t, 1700000002, 0); xp.linspace(1700000001, 1700000007, 3, dtype=int)
xp.signal.convolve(t, i, method="fft"); xp.nanquantile(s, [1 / 3, 2 / 3], method="lower")
"""


def statements(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(";")]


def evaluated(statement, xp):
    names = {"xp": xp, "np": np, "io": io, "butter": scipy.signal.butter, "ARRAYS": ARRAYS}
    return eval(statement, names | {name: xp.array(x) for name, x in ARRAYS.items()})


@pytest.fixture
def narrow():
    with pt.options(default_float=pt.float32):
        yield


@pytest.mark.parametrize("statement", statements(NARROWED))
def test_a_float64_that_nobody_asked_for_becomes_float32(statement, narrow):
    result, expected = evaluated(statement, pt).numpy(), np.asarray(evaluated(statement, THEIRS))
    single = {"d": np.float32, "D": np.complex64}[expected.dtype.char]
    np.testing.assert_allclose(result, expected.astype(single), 1e-5, strict=True)


@pytest.mark.parametrize("statement", statements(KEPT))
def test_other_results_keep_their_dtype_and_digits(statement, narrow):
    result, expected = evaluated(statement, pt).numpy(), np.asarray(evaluated(statement, THEIRS))
    np.testing.assert_allclose(result, expected, 1e-13, strict=True)


def test_no_cache_carries_a_dtype_across_a_change_of_the_option():
    i, s = pt.arange(9).reshape(1, 1, 3, 3), pt.ones((1, 1, 3, 3), pt.float32)
    halve, jitted = pt.vectorize(lambda v: v / 2), pt.jit(lambda v: v / 2)
    calls = [
        lambda: i / 2,
        lambda: i[0, 0] @ s[0, 0],
        lambda: i[0, 0, 0] @ s[0, 0, 0],
        lambda: i.mean(),
        lambda: pt.fft.fft(i).real,
        lambda: pt.nn.conv(i, s),
        lambda: halve(i),
        lambda: jitted(i),
        lambda: pt.random.default_rng(0).random(2),
    ]
    for dtype in (pt.float64, pt.float32, pt.float64):
        with pt.options(default_float=dtype):
            assert [call().dtype for call in 3 * calls] == [dtype] * 3 * len(calls)


def test_a_for_each_traces_anew_when_the_option_changes():
    def third(index, out, x):
        out[index] = x[index] / 3 > 5592405.5

    x, out = pt.asarray([2**24 + 1]), pt.empty(1, bool)
    for dtype in (pt.float64, pt.float32, pt.float64):
        with pt.options(default_float=dtype):
            pt.for_each(1, third, out, x)
            assert out.item() == (dtype == pt.float64)


def test_counts_are_the_same_under_either_default():
    expected = pt.random.default_rng(1).poisson(1e9, 50).tolist()
    with pt.options(default_float=pt.float32):
        assert pt.random.default_rng(1).poisson(1e9, 50).tolist() == expected


@pytest.mark.parametrize("value", [pt.float16, pt.complex64, int, None, "single precision", 32])
def test_a_bad_value_is_refused(value):
    words = "default_float must be float32 or float64"
    with pytest.raises(ValueError, match=words), pt.options(default_float=value):
        pass


def test_the_variable_sets_the_default(python):
    program = "import portable_tensor as pt; print(pt.zeros(1).dtype)"
    assert python("-c", program, PORTABLE_TENSOR_DEFAULT_FLOAT="float32").stdout == "float32\n"
    refused = python("-c", program, status=1, PORTABLE_TENSOR_DEFAULT_FLOAT="fast")
    assert "PORTABLE_TENSOR_DEFAULT_FLOAT must be float32 or float64, not 'fast'" in refused.stderr
