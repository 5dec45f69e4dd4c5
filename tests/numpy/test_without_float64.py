"""Devices that emulate float64 give NumPy's answers, and keep float32 work in float32."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import scipy.signal

import portable_tensor as pt
from portable_tensor._plans.gemm import tile_choice
from portable_tensor._runtime.programs import templates

LAPTOP = (Path(__file__).parents[2] / ".ci" / "devices" / "laptop-256.toml").read_text()
TIMES = np.array([1700000001, 1700000002, 1700000064])


@pytest.fixture(autouse=True)
def laptop(reopened):
    with reopened(LAPTOP) as device:
        yield device


def test_narrow_recursive_filters_pass_a_constant():
    ones = pt.ones(400, pt.float32)
    b, a = scipy.signal.butter(4, 0.01)
    np.testing.assert_allclose(pt.signal.filtfilt(b, a, ones).numpy(), 1, 1e-7)
    sos = scipy.signal.butter(2, 0.5, fs=48000, output="sos")
    expected = scipy.signal.sosfilt(sos, np.ones(200_000, np.float32))
    result = pt.signal.sosfilt(sos, pt.ones(200_000, pt.float32)).numpy()
    np.testing.assert_allclose(result, expected, 0, 1e-7, strict=True)


def test_float64_data_arrives_whole(tmp_path):
    assert pt.loadtxt(io.StringIO("20240131 20240133")).tolist() == [20240131, 20240133]
    pt.asarray([1.0, 2, 3, 4]).tofile(tmp_path / "raw")
    assert pt.fromfile(tmp_path / "raw").tolist() == [1, 2, 3, 4]
    for values in (np.array([0.1, 5e-324]), np.array([0.1 + 1e300j])):
        np.save(tmp_path / "values.npy", values)
        for x in (pt.asarray(values), pt.load(tmp_path / "values.npy")):
            np.testing.assert_array_equal(x.numpy(), values, strict=True)


@pytest.mark.parametrize(
    "statement", ["t.std()", "xp.histogram(t, 4)[0]", "xp.round(t, -1)", "t > 1700000001.5"]
)
def test_large_integers_keep_their_digits(statement):
    result, expected = (eval(statement, {"xp": xp, "t": xp.asarray(TIMES)}) for xp in (pt, np))
    np.testing.assert_allclose(result.numpy(), expected, 1e-14, strict=True)


def test_a_long_float32_box_neither_drifts_nor_overflows():
    image = np.random.default_rng(0).uniform(1e38, 3e38, (2, 3000)).astype(np.float32)
    expected = scipy.ndimage.uniform_filter1d(image, 2001)
    np.testing.assert_allclose(pt.ndimage.uniform_filter1d(image, 2001).numpy(), expected, 2e-7)


def test_an_emulated_product_takes_no_tuning_for_native_float64(reopened):
    tuned = """
    [[device]]
    tensor_cores.form = "emulated"
    gemm.tiles_8 = [
        { rows = 64, columns = 64, depth = 8, item_rows = 8, item_columns = 8, speed = 9000 },
    ]
    """
    with reopened(LAPTOP + tuned), pytest.MonkeyPatch.context() as patch:
        offered, candidates = [], tile_choice.candidates
        patch.setattr(
            tile_choice, "candidates", lambda *given: offered.extend(candidates(*given)) or offered
        )
        assert (pt.ones((70, 70)) @ pt.ones((70, 70)) == 70).all()
    assert offered and not any(mode or tile.speed == 9000 for tile, mode in offered)


# Of a float32 matrix `x`, its row `v`, and the indices `k`.
SINGLE = """
x.sum(); x.mean(0); x.std(); pt.cumsum(v); pt.sort(x); pt.median(x, 1); x @ x; pt.exp(x * 0.1)
pt.histogram(v, 4, weights=v); pt.add.at(v, k, 1); pt.convolve(v, v); pt.arange(9, dtype="f4")
pt.fft.rfft(x); pt.fft.dct(x); pt.fft.fftfreq(8, dtype="f4"); pt.linalg.solve(x, v)
rng.random(9, "f4"); rng.standard_normal(9, "f4"); rng.integers(5, size=9); pt.nn.softmax(x)
pt.ndimage.gaussian_filter(x, 1); pt.ndimage.uniform_filter(x, 51); pt.ndimage.median_filter(x, 3)
pt.ndimage.correlate(x, np.ones((33, 33))); pt.ndimage.rotate(x, 9); pt.ndimage.zoom(k, 2, order=0)
pt.ndimage.map_coordinates(v, x[:1], order=1); pt.signal.sosfilt(np.ones(6, "f4"), v)
"""


def test_float32_work_has_no_double_in_its_kernels(laptop, monkeypatch):
    sources, render = [], templates.render

    def watched(*arguments, **keywords):
        sources.append(render(*arguments, **keywords))
        return sources[-1]

    def uses_doubles(statement):
        sources.clear()
        result = eval(statement, names)
        laptop.synchronize()
        del result
        assert sources, f"{statement} needed no new kernel, so nothing was checked"
        return any(re.search(r"\bdouble", source) for source in sources)

    monkeypatch.setattr(templates, "render", watched)
    x = pt.asarray(np.random.default_rng(0).random((40, 40), np.float32))
    names = {"pt": pt, "np": np, "x": x, "v": x[0], "k": pt.asarray([0, 1] * 999)}
    names["rng"] = pt.random.default_rng(0)
    statements = re.split(r"; |\n", SINGLE.strip())
    assert [statement for statement in statements if uses_doubles(statement)] == []
    assert uses_doubles("x * np.float64(0.1)")
