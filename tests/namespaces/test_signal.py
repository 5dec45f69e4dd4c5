"""`pt.signal` against SciPy. The sweep checks the kernels on each device."""

import shutil
import subprocess
from pathlib import Path

import kaldi_native_fbank as kaldi
import numpy as np
import pytest
import soundfile
from scipy import signal

import portable_tensor as pt

EXAMPLE = Path(__file__).parents[2] / "examples" / "speech_features.py"
SOS = signal.butter(4, 0.2, output="sos").astype(np.float32)
B, A = np.float32(signal.butter(4, 0.2))
TAPS = np.float32([1, -2, 4, 3, 0.5, 2])

# Each takes a library's module and the samples.
CALLS = {
    "convolve": lambda s, x: s.convolve(x[:2, :4], x, "valid"),
    "correlate": lambda s, x: s.correlate(x, x[:2, :4], "same"),
    "convolve2d": lambda s, x: s.convolve2d(x, x[:2, :4], "same", "symm"),
    "correlate2d": lambda s, x: s.correlate2d(x, x[:2, :4], "same", fillvalue=2),
    "fftconvolve": lambda s, x: s.fftconvolve(x[:, :59], x[:1, :6], "same", axes=1),
    "oaconvolve": lambda s, x: s.oaconvolve(x.ravel(), TAPS),
    "lfilter": lambda s, x: s.lfilter(2 * B, 2 * A, x.T, axis=0, zi=x[:1, :4].T),
    "sosfilt": lambda s, x: s.sosfilt(SOS, x.T, axis=0, zi=x[:, :4].T.reshape(2, 2, 3)),
    "filtfilt": lambda s, x: s.filtfilt(B, A, x),
    "filtfilt-gust": lambda s, x: s.filtfilt(*np.float32(signal.butter(1, 0.2)), x, method="gust"),
    "sosfiltfilt": lambda s, x: s.sosfiltfilt(SOS, x, padtype="even"),
    "upfirdn": lambda s, x: s.upfirdn(TAPS, x[:, :2], 1, 2, mode="antireflect"),
    "resample": lambda s, x: s.resample(x[:, :64], 32, axis=1, window="hann"),
    "resample_poly": lambda s, x: s.resample_poly(x, 160, 441, axis=1),
    "decimate-iir": lambda s, x: s.decimate(x, 3, n=3),
    "decimate-fir": lambda s, x: s.decimate(x, 3, ftype="fir", zero_phase=False),
    "stft": lambda s, x: s.stft(x, 8.0, nperseg=64, noverlap=40),
    "istft": lambda s, x: s.istft(s.stft(x, nperseg=64, noverlap=40)[2], noverlap=40)[1],
    "spectrogram": lambda s, x: s.spectrogram(x, nperseg=64),
    "spectrogram-phase": lambda s, x: s.spectrogram(x, nperseg=64, detrend=False, mode="phase"),
    "periodogram": lambda s, x: s.periodogram(x, nfft=64, scaling="spectrum"),
    "welch": lambda s, x: s.welch(x, 8.0, nperseg=64),
    "csd": lambda s, x: s.csd(x, x[::-1, :900], nperseg=64),
    "hilbert": lambda s, x: s.hilbert(x, 64),
    "detrend": lambda s, x: s.detrend(x, bp=[100]),
    "medfilt": lambda s, x: s.medfilt(x, (1, 5)),
    "savgol_filter": lambda s, x: s.savgol_filter(x, 7, 3, deriv=1, delta=0.5),
}


@pytest.fixture
def host():
    return np.random.default_rng(0).standard_normal((3, 2000), np.float32)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("name", CALLS)
def test_results_are_scipys_and_stay_on_the_device(host, x, name):
    with pt.profile() as profile:
        results = as_tuple(CALLS[name](pt.signal, x))
    assert profile.bytes_to_host <= 1
    for result, expected in zip(results, as_tuple(CALLS[name](signal, host)), strict=True):
        assert result.shape == expected.shape
        np.testing.assert_allclose(result.numpy(), expected, atol=1e-5 * abs(expected).max())
    assert results[-1].dtype in (pt.float32, pt.complex64)
    np.testing.assert_array_equal(x.numpy(), host)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["sosfilt", "resample_poly", "stft"])
def test_a_replay_sees_new_samples(x, name):
    replayed = pt.jit(lambda x: as_tuple(CALLS[name](pt.signal, x))[-1])
    for samples in (x, x * 2, x * 3, x * 4):
        expected = as_tuple(CALLS[name](pt.signal, samples))[-1]
        np.testing.assert_array_equal(replayed(samples).numpy(), expected.numpy())


@pytest.mark.parametrize("name", sorted({*pt.signal.windows.__all__} - {"get_window"}))
def test_windows(name):
    parameters = {
        "gaussian": [2.0],
        "general_cosine": [[0.5, 0.3, 0.2]],
        "general_gaussian": [1.5, 2.0],
        "general_hamming": [0.7],
        "kaiser": [5.0],
    }.get(name, [])
    for length, sym in [(0, True), (1, False), (8, True), (8, False), (9, True), (9, False)]:
        expected = getattr(signal.windows, name)(length, *parameters, sym=sym)
        result = getattr(pt.signal.windows, name)(length, *parameters, sym=sym)
        np.testing.assert_allclose(result.numpy(), expected, atol=1e-14, strict=True)


def test_a_stream_in_pieces_equals_the_whole(x):
    state, pieces = pt.zeros((2, 3, 2), pt.float32), []
    for piece in pt.split(x, [1, 1, 1500], axis=1):
        y, state = pt.signal.sosfilt(SOS, piece, zi=state)
        pieces.append(y.numpy())
    np.testing.assert_allclose(np.hstack(pieces), pt.signal.sosfilt(SOS, x).numpy(), atol=2e-6)


@pytest.mark.parametrize(
    ("name", "design", "dtype"),
    [
        ("sosfilt", [signal.butter(4, 0.001, output="sos")], np.float32),
        ("sosfilt", [signal.butter(4, 0.998, "highpass", output="sos")], np.float32),
        ("lfilter", signal.butter(4, 0.02), np.float32),
        ("lfilter", signal.butter(8, 0.02), np.float64),
    ],
)
def test_poles_near_the_unit_circle_round_as_scipys_do(name, design, dtype):
    # So short that each chunk ends while the filter still rings
    noise, slow = np.random.default_rng(0).standard_normal(4000), np.sin(np.arange(4000) / 999)
    operands = [each.astype(dtype) for each in (*design, np.array([noise, noise + 1000, slow]))]
    precise = getattr(signal, name)(*(each.astype(np.longdouble) for each in operands))
    with pt.profile() as profile:
        ours = getattr(pt.signal, name)(*operands).numpy()
    assert profile.launches > 4  # so the line was cut into chunks
    errors = [np.linalg.norm(y - precise, axis=1) for y in (ours, getattr(signal, name)(*operands))]
    np.testing.assert_array_less(errors[0], 3 * errors[1])


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [(int, -99, 99), (int, -(2**63), 2**63), ("u8", 2**63, 2**64), ("i2", -9999, 9), ("?", 0, 2)],
)
def test_long_integers_are_transformed_exactly(dtype, low, high):
    a, b = np.random.default_rng(0).integers(low, high, (2, 12_000), dtype)
    with pt.profile() as profile:
        result = pt.signal.convolve(a, b).numpy()
    np.testing.assert_array_equal(result, np.convolve(a, b), strict=True)
    assert "fft" in str(profile)


@pytest.mark.filterwarnings("error")
def test_a_nan_spoils_only_its_own_sums_by_default():
    a = np.ones(20_000, np.float32)
    a[5000] = np.nan
    np.testing.assert_array_equal(pt.signal.convolve(a, a[:999]).numpy(), np.convolve(a, a[:999]))


def test_a_transform_that_spreads_a_nan_warns(x):
    x[0, 5] = np.nan
    with pytest.warns(RuntimeWarning, match="direct"):
        pt.signal.convolve(x.ravel(), TAPS, method="fft")
    assert np.isnan(pt.signal.convolve(x.ravel(), TAPS).numpy()).sum() == len(TAPS)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda s, x: s.convolve(x, TAPS), ValueError, r"\(3, 2000\) and \(6,\)"),
        (lambda s, x: s.convolve(x, x.T, "valid"), ValueError, "at least as large"),
        (lambda s, x: s.convolve(x, x, method="fast"), ValueError, "'fast'"),
        (lambda s, x: s.convolve2d(x, x, fillvalue=1j), ValueError, "1j"),
        (lambda s, x: s.fftconvolve(x, x[:2], axes=1), ValueError, "broadcast"),
        (lambda s, x: s.lfilter(B, [0, 1], x), ValueError, r"a\[0\]"),
        (lambda s, x: s.lfilter(B, A, x, zi=x[:, :3]), ValueError, r"\(3, 4\), not \(3, 3\)"),
        (lambda s, x: s.lfilter(B, A, x, zi=x[:, :1]), ValueError, r"not \(3, 1\)"),
        (lambda s, x: s.lfilter(B, A, x, axis=2), np.exceptions.AxisError, "axis 2"),
        (lambda s, x: s.sosfilt(2 * SOS, x), ValueError, "all ones"),
        (lambda s, x: s.sosfilt(SOS, x, zi=x[:, :2]), ValueError, r"\(2, 3, 2\)"),
        (lambda s, x: s.sosfilt("low", x), TypeError, "numbers"),
        (lambda s, x: s.filtfilt(B, A, x[:, :15]), ValueError, "padlen"),
        (lambda s, x: s.filtfilt([1], [1, -1], x), ValueError, "steady state"),
        (lambda s, x: s.upfirdn(TAPS, x, up=0), ValueError, "up must"),
        (lambda s, x: s.resample_poly(x, 1, 2, padtype="line", cval=1), ValueError, "cval"),
        (lambda s, x: s.stft(x, nperseg=8, noverlap=8), ValueError, "noverlap"),
        (lambda s, x: s.welch(x, window="round"), ValueError, "'round'"),
        (lambda s, x: s.welch(x, window=("kaiser",)), ValueError, "beta"),
        (lambda s, x: s.medfilt(x, 2), ValueError, "odd"),
        (lambda s, x: s.savgol_filter(x, 5, 5), ValueError, "polyorder"),
    ],
)
def test_bad_arguments(x, call, error, words):
    with pytest.raises(error, match=words):
        call(pt.signal, x)


def kaldis(extractor, options, samples):
    options.frame_opts.dither = 0
    online = extractor(options)
    online.accept_waveform(16_000, samples.tolist())
    online.input_finished()
    return np.array([online.get_frame(n) for n in range(online.num_frames_ready)])


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_the_example_gives_kaldis_features(python, tmp_path):
    sentence = "She sells sea shells. The quick brown fox jumps over the lazy dog."
    subprocess.run(["espeak-ng", "-w", tmp_path / "speech.wav", sentence], check=True)
    python(str(EXAMPLE), "--context", "2", "speech.wav")
    ours = np.load(tmp_path / "speech.npz")

    recorded, rate = soundfile.read(tmp_path / "speech.wav", dtype="int16")
    samples = signal.resample_poly(recorded.astype(float), 16_000, rate)
    fbank = kaldis(kaldi.OnlineFbank, kaldi.FbankOptions(), samples)
    mfcc = kaldis(kaldi.OnlineMfcc, kaldi.MfccOptions(), samples)
    assert len(fbank) > 300
    np.testing.assert_allclose(ours["fbank"], fbank, atol=1e-3)
    np.testing.assert_allclose(ours["mfcc"], mfcc, atol=5e-3)
    neighbours = np.clip(np.arange(len(mfcc))[:, None] + np.arange(-2, 3), 0, len(mfcc) - 1)
    spliced = ((mfcc - mfcc.mean(0)) / mfcc.std(0))[neighbours].reshape(len(mfcc), -1)
    np.testing.assert_allclose(ours["spliced"], spliced, atol=1e-3)
