"""The filters and the morphology of `pt.ndimage`, against SciPy's."""

import inspect
import itertools
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage

import portable_tensor as pt

ROOT = Path(__file__).parents[2]
rng = np.random.default_rng(0)
FLOATS = rng.normal(size=(23, 41)).astype(np.float32)
VOLUME = rng.normal(size=(5, 6, 19)).astype(np.float32)
COMPLEX = (FLOATS + 1j * FLOATS[::-1]).astype(np.complex64)
BYTES = rng.integers(0, 256, (23, 41)).astype(np.uint8)
BITS, MASK = rng.random((2, 23, 41)) < 0.8
WEIGHTS = rng.normal(size=(3, 4))
FOOTPRINT = np.array([[1, 1, 0, 1], [0, 1, 1, 0], [1, 0, 1, 1]], bool)
HEIGHTS = np.arange(12).reshape(3, 4) + 3
CONSTANT = {"mode": "constant", "cval": 2.5}


def differences(line, out):
    out[:] = line[2:] - 2 * line[:-2]


CALLS = [
    ("correlate", FLOATS, {"weights": WEIGHTS, "origin": (1, -2), "mode": "wrap"}),
    ("correlate", COMPLEX, {"weights": WEIGHTS * (1 + 2j), "mode": "constant", "cval": 1j}),
    ("correlate", BYTES, {"weights": WEIGHTS, **CONSTANT}),
    ("correlate", FLOATS, {"weights": np.zeros((2, 2))}),
    ("convolve", VOLUME, {"weights": WEIGHTS, "axes": (2, 0), "origin": (1, 0)}),
    ("correlate1d", FLOATS[:2], {"weights": np.arange(9), "axis": 0, "mode": "mirror"}),
    ("convolve1d", FLOATS, {"weights": [1, 2j, 3, 4], "origin": -1}),
    ("gaussian_filter", VOLUME, {"sigma": (1, 0, 2), "order": (1, 0, 2), "radius": (2, 1, None)}),
    ("gaussian_filter", BYTES, {"sigma": 2, "mode": ("wrap", "nearest")}),
    ("gaussian_filter", FLOATS, {"sigma": 0}),
    ("gaussian_filter", FLOATS[:0], {"sigma": 1}),
    ("gaussian_filter1d", FLOATS, {"sigma": 1.5, "order": 3, "truncate": 3}),
    ("uniform_filter", BYTES, {"size": (6, 7), "origin": (-3, 2)}),
    ("uniform_filter", FLOATS * np.float32(7e37), {"size": 9}),
    ("uniform_filter1d", COMPLEX, {"size": 60, "axis": 0, "mode": "constant", "cval": 1 + 2j}),
    ("uniform_filter", BYTES, {"size": (10**6, 500), "mode": ("mirror", "nearest"), "origin": 99}),
    ("sobel", BYTES, {"axis": 0}),
    ("prewitt", VOLUME, {"axis": 1, **CONSTANT}),
    ("laplace", VOLUME, {"axes": (0, 2), "mode": ("wrap", "mirror")}),
    ("gaussian_laplace", VOLUME, {"sigma": (1, 2), "axes": (2, 0)}),
    ("gaussian_gradient_magnitude", FLOATS, {"sigma": 1, "truncate": 3}),
    ("minimum_filter", FLOATS, {"size": (4, 99), "origin": (1, -20)}),
    ("maximum_filter", BYTES, {"footprint": FOOTPRINT, **CONSTANT}),
    ("minimum_filter1d", BYTES, {"size": 3, "mode": "constant", "cval": np.inf}),
    ("maximum_filter1d", BYTES, {"size": 3, "output": np.float32}),
    ("median_filter", FLOATS, {"size": 3}),
    ("median_filter", VOLUME, {"size": (3, 3, 1), "mode": "nearest"}),
    ("median_filter", FLOATS, {"size": 8}),
    ("rank_filter", FLOATS, {"rank": -1, "footprint": FOOTPRINT}),
    ("percentile_filter", FLOATS, {"percentile": -30, "size": 9, **CONSTANT}),
    ("grey_erosion", BYTES, {"structure": HEIGHTS, "footprint": FOOTPRINT}),
    ("grey_dilation", BYTES, {"structure": HEIGHTS, "origin": (1, -1)}),
    ("grey_opening", FLOATS, {"size": (2, 4)}),
    ("grey_closing", FLOATS, {"footprint": FOOTPRINT, "origin": -1}),
    ("morphological_gradient", BYTES, {"size": 3}),
    ("morphological_laplace", FLOATS, {"size": 3}),
    ("white_tophat", BITS, {"size": 3}),
    ("white_tophat", BITS, {"structure": np.ones((3, 3))}),
    ("black_tophat", BYTES, {"footprint": FOOTPRINT}),
    ("binary_erosion", BYTES, {"structure": np.ones((5, 4)), "border_value": 1}),
    ("binary_erosion", BITS, {"iterations": 0, "mask": MASK}),
    ("binary_erosion", BITS, {"structure": np.zeros((3, 3))}),
    ("binary_dilation", ~BITS, {"structure": FOOTPRINT, "iterations": -1, "mask": MASK}),
    ("binary_dilation", ~BITS, {"iterations": 10**9, "axes": 1}),
    ("binary_opening", BITS, {"structure": FOOTPRINT, "origin": (0, 1)}),
    ("binary_closing", ~BITS, {"iterations": 2, "mask": MASK}),
    ("binary_hit_or_miss", BITS, {"structure1": [[1, 0], [1, 1]]}),
    ("fourier_gaussian", COMPLEX, {"sigma": (1, 2), "n": 80}),
    ("fourier_uniform", FLOATS, {"size": 3}),
    ("fourier_shift", COMPLEX, {"shift": (1.5, -300)}),
    ("fourier_ellipsoid", FLOATS, {"size": (3, 5)}),
    ("fourier_ellipsoid", VOLUME, {"size": 2, "n": 9, "axis": 0}),
    ("generic_filter", FLOATS, {"function": np.std, "footprint": FOOTPRINT, **CONSTANT}),
    ("generic_filter", FLOATS, {"function": max, "size": 2, "origin": -1}),
    ("generic_filter", FLOATS, {"function": lambda w: w @ [1, 2, 3] - w[1], "size": (3, 1)}),
    ("generic_filter", BYTES, {"function": lambda w: np.sum(w > w[4]), "size": 3}),
    ("generic_filter1d", FLOATS, {"function": differences, "filter_size": 3, "axis": 0}),
    ("vectorized_filter", FLOATS, {"function": np.max, "size": 3, "batch_memory": 5000}),
    ("vectorized_filter", VOLUME, {"function": np.sum, "size": 2, "axes": 1, "mode": "valid"}),
]


def assert_same(result, expected):
    assert result.dtype == expected.dtype
    if expected.dtype.kind in "fc":
        tolerance = 2e-6 * np.abs(expected).max(initial=0)
        np.testing.assert_allclose(result.numpy(), expected, rtol=0, atol=tolerance)
    else:
        np.testing.assert_array_equal(result.numpy(), expected)


@pytest.mark.parametrize(("name", "image", "keywords"), CALLS, ids=[call[0] for call in CALLS])
def test_a_call_gives_what_scipy_does(name, image, keywords):
    ours, theirs = getattr(pt.ndimage, name), getattr(scipy.ndimage, name)
    assert_same(ours(pt.asarray(image), **keywords), theirs(image, **keywords))
    signatures = (inspect.signature(function).parameters.values() for function in (ours, theirs))
    assert all(
        (a.name, a.kind, a.default) == (b.name, b.kind, b.default)
        for a, b in zip(*signatures, strict=True)
    )


REFUSED = [
    ("correlate", {"weights": np.ones(3)}),
    ("correlate", {"weights": WEIGHTS, "origin": 2}),
    ("correlate", {"weights": WEIGHTS, "mode": ("wrap", "wrap")}),
    ("correlate", {"weights": WEIGHTS * 1j, "cval": 1j}),
    ("correlate1d", {"weights": []}),
    ("correlate1d", {"weights": [1], "axis": 2}),
    ("gaussian_filter", {"sigma": (1, 2, 3)}),
    ("gaussian_filter", {"sigma": 1, "order": (0, -1)}),
    ("gaussian_filter", {"sigma": 1, "mode": ("wrap", "edge")}),
    ("gaussian_filter", {"sigma": 1, "axes": (0, -2)}),
    ("gaussian_filter", {"sigma": 1, "radius": 1.5}),
    ("laplace", {"mode": ("wrap", "edge")}),
    ("uniform_filter1d", {"size": 0}),
    ("minimum_filter", {}),
    ("maximum_filter", {"footprint": np.zeros((3, 3))}),
    ("rank_filter", {"rank": 9, "size": 3}),
    ("percentile_filter", {"percentile": 101, "size": 3}),
    ("grey_opening", {}),
    ("binary_closing", {"iterations": 1.5}),
    ("binary_erosion", {"mask": MASK[1:]}),
    ("fourier_shift", {"shift": 1, "output": np.float32}),
    ("vectorized_filter", {"function": np.max, "size": (3, 3, 3)}),
]


@pytest.mark.parametrize(("name", "keywords"), REFUSED, ids=[call[0] for call in REFUSED])
def test_bad_input_gets_the_error_of_scipy_before_any_launch(name, keywords):
    with pytest.raises((RuntimeError, TypeError, ValueError)) as theirs:
        getattr(scipy.ndimage, name)(FLOATS, **keywords)
    image = pt.asarray(FLOATS)
    with pt.profile() as profile, pytest.raises(theirs.type):
        getattr(pt.ndimage, name)(image, **keywords)
    assert profile.launches == 0


@pytest.mark.parametrize("place", [np.s_[:-1], np.s_[1:], np.s_[:0:-1]])
@pytest.mark.parametrize("name", ["gaussian_filter", "median_filter", "white_tophat"])
def test_the_output_may_overlap_the_input(name, place):
    both = pt.asarray(FLOATS)
    output = both[place]
    assert getattr(pt.ndimage, name)(both[:-1], 3, output=output) is output
    assert_same(output, getattr(scipy.ndimage, name)(FLOATS[:-1], 3))


def test_flat_regions_of_integers_truncate_as_in_scipy():
    steps = np.arange(256, dtype=np.uint8).repeat(40)
    for sigma in (0.7, 1, 2, 3):
        expected = scipy.ndimage.gaussian_filter(steps, sigma)
        assert_same(pt.ndimage.gaussian_filter(steps, sigma), expected)


@pytest.mark.parametrize("form", ["cpu", "gpu"])
def test_long_windows_truncate_flat_regions_as_in_scipy(reopened, form):
    """The longest do not fit in local memory."""
    image = np.kron(rng.integers(0, 256, (2, 8)), np.ones((300, 3))).astype(np.uint8)
    weights = rng.random(280) / 140
    calls = [
        lambda nd: nd.gaussian_filter1d(image, 20, 0),
        lambda nd: nd.gaussian_filter1d(image, 34, 0, mode="constant", cval=7.5),
        lambda nd: nd.gaussian_filter1d(image, 34, 0, order=1, output=np.int16, mode="mirror"),
        lambda nd: nd.correlate1d(image, weights / weights.sum(), 0, mode="wrap", origin=9),
        lambda nd: nd.correlate(image, np.full((270, 2), 1 / 540), mode="nearest"),
    ]
    with reopened(f'[[device]]\nndimage.form = "{form}"'):
        for call in calls:
            assert_same(call(pt.ndimage), call(scipy.ndimage))


def test_integers_get_the_values_of_scipy_without_float64(reopened):
    image = rng.integers(0, 2**16, (60, 70)).astype(np.uint16)
    with reopened("format = 1\n[[device]]\nlimits = { float64 = false }\n"):
        assert_same(pt.ndimage.gaussian_filter(image, 2), scipy.ndimage.gaussian_filter(image, 2))
        flat = np.full((9, 9), 65535, np.uint16)
        assert_same(pt.ndimage.gaussian_filter(flat, 2), scipy.ndimage.gaussian_filter(flat, 2))


def test_a_slider_over_sigma_compiles_once():
    image = pt.asarray(FLOATS)
    pt.ndimage.gaussian_filter(image, 1)
    with pt.profile() as profile:
        for sigma in (0.3, 1.1, 2, 7.5, 40, 120):
            pt.ndimage.gaussian_filter(image, sigma)
    assert (profile.launches, profile.compiles) == (12, 0)


def test_filters_replay_on_new_values():
    def pipeline(ndimage, image):
        smooth = ndimage.uniform_filter(ndimage.median_filter(image, 3), (3, 60))
        return ndimage.binary_dilation(
            ndimage.gaussian_filter(smooth, 1) > 0, iterations=40, axes=0, mask=MASK
        )

    replayed = pt.jit(lambda image: pipeline(pt.ndimage, image))
    for image in (FLOATS, -FLOATS, FLOATS[::-1].copy()):
        assert_same(replayed(pt.asarray(image)), pipeline(scipy.ndimage, image))


def test_generic_filter_takes_our_functions_and_refuses_a_branch():
    result = pt.ndimage.generic_filter(FLOATS, pt.max, 2)
    assert_same(result, scipy.ndimage.maximum_filter(FLOATS, 2))
    result = pt.ndimage.generic_filter(FLOATS, lambda w: pt.abs(w).max(), 2)
    assert_same(result, scipy.ndimage.maximum_filter(np.abs(FLOATS), 2))
    with pytest.raises(TypeError, match="cannot branch"):
        pt.ndimage.generic_filter(FLOATS, lambda w: w[0] if w[1] > 0 else 0, 2)


def test_structures_are_those_of_scipy():
    for rank, connectivity in ((0, 1), (1, 0), (3, 2)):
        expected = scipy.ndimage.generate_binary_structure(rank, connectivity)
        assert np.array_equal(pt.ndimage.generate_binary_structure(rank, connectivity), expected)
    results = (module.iterate_structure(FOOTPRINT, 3, 1) for module in (pt.ndimage, scipy.ndimage))
    np.testing.assert_equal(*results)


def test_the_example_filters_a_volume_beyond_the_limit(python):
    example = str(ROOT / "examples" / "filter_volume.py")
    result = python(example, "--side", "144", "--chunk", "24", "--memory-limit", "3MiB")
    assert "3.8 times its limit" in result.stdout


@pytest.mark.parametrize("mode", ["reflect", "mirror", "nearest", "wrap", "constant"])
def test_a_long_rank_filter_sorts_once(mode):
    host = np.random.default_rng(0).integers(-999, 999, (400, 2)).astype(np.float32)
    keywords = {"rank": 77, "size": (300, 1), "mode": mode, "cval": -5, "origin": (-9, 0)}
    with pt.profile() as profile:
        result = pt.ndimage.rank_filter(host, **keywords).numpy()
    np.testing.assert_array_equal(result, scipy.ndimage.rank_filter(host, **keywords), strict=True)
    assert "sort" in str(profile)


@pytest.mark.parametrize("structure", [None, np.ones((3, 3))])
@pytest.mark.parametrize("name", ["binary_dilation", "binary_erosion"])
def test_many_iterations_take_no_launch_for_each(name, structure):
    for seeds, border in itertools.product([[], [5, 250]], [0, 1]):
        host = np.full((300, 280), name == "binary_erosion")
        host[seeds, seeds] ^= True
        with pt.profile() as profile:
            result = getattr(pt.ndimage, name)(host, structure, 99, border_value=border).numpy()
        expected = getattr(scipy.ndimage, name)(host, structure, 99, border_value=border)
        np.testing.assert_array_equal(result, expected, strict=True)
        assert profile.launches < 50


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_kernels_fold_any_index_of_any_length(dtype):
    """Twice the longest length does not fit the index's own type."""
    longest = np.iinfo(dtype).max - 2**24
    rows = [(at, n, mode) for n in (1, 2, 3, 7) for at in range(-30, 30) for mode in range(5)]
    far = (-longest, -2, -1, longest, longest + 1, longest + 2**23)
    rows += [(at, longest, mode) for at in far for mode in range(5)]

    def expected(at, n, mode):
        if 0 <= at < n:
            return at
        reflected, mirrored = at % (2 * n), at % max(2 * n - 2, 1)
        ends = min(reflected, 2 * n - 1 - reflected), min(mirrored, 2 * n - 2 - mirrored)
        return (-1, 0 if at < 0 else n - 1, at % n, *ends)[mode]

    body = "out[i] = ${lib.helper('boundaries', 'extended', out.type)}(at[i], n[i], mode[i]);"
    fold = pt.Kernel("fold", ["out", "at", "n", "mode"], body, outputs=["out"])
    with pt.options(index_dtype=dtype):
        fold(out := pt.empty(len(rows), dtype), *np.array(rows, dtype).T.copy())
    assert out.tolist() == [expected(*row) for row in rows]
