"""Labels, their statistics, distance transforms and interpolation, compared with SciPy's."""

from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
from PIL import Image

import portable_tensor as pt
from portable_tensor import ndimage

RNG = np.random.default_rng(0)
IMAGE = RNG.random((37, 70), np.float32)
MASK = IMAGE > 0.4
LABELS = scipy.ndimage.label(IMAGE > 0.55)[0]
WORDS = RNG.integers(0, 2**16, (37, 70), np.uint16)
INDEX = [3, 1, 0, 3, 9]
MODES = ["constant", "grid-constant", "nearest", "wrap", "grid-wrap", "reflect", "mirror"]
NO_FLOAT64 = "format = 1\n[[device]]\nlimits = { float64 = false }"


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert_same(list(ours.items()), list(theirs.items()))
    elif theirs is None or isinstance(theirs, slice):
        assert ours == theirs
    elif isinstance(theirs, tuple | list) or np.asarray(theirs).dtype == object:
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        if isinstance(ours, pt.Tensor):
            assert ours.dtype == theirs.dtype
            ours = ours.numpy()
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(ours, theirs, rtol=2e-6, atol=2e-6)


def check(name, image, *arguments, device=None, **keywords):
    expected = getattr(scipy.ndimage, name)(image, *arguments, **keywords)
    with pt.options(implicit_download=False):
        result = getattr(ndimage, name)(pt.asarray(image, device=device), *arguments, **keywords)
    assert_same(result, expected)


STATISTICS = "sum_labels mean standard_deviation median extrema center_of_mass"
CALLS = [
    ("label", MASK),
    ("label", MASK, np.eye(3), np.uint16),
    ("label", MASK[:0]),
    ("label", np.array(True)),
    ("binary_fill_holes", MASK),
    ("find_objects", LABELS),
    ("find_objects", LABELS * 2, 5),
    ("value_indices", LABELS % 3),
    *[(name, IMAGE, LABELS, INDEX) for name in STATISTICS.split()],
    ("sum", IMAGE, LABELS, [-1, 10_000]),
    ("variance", IMAGE, LABELS),
    ("extrema", IMAGE, LABELS, 2),
    ("histogram", IMAGE, 0.2, 0.9, 4, LABELS, [*INDEX, 10_000]),
    ("labeled_comprehension", IMAGE, LABELS, [2, -1], lambda x: x.max(), np.float32, 7),
    ("distance_transform_edt", MASK, None, True, True),
    ("distance_transform_edt", MASK | True, None, True, True),
    ("distance_transform_cdt", MASK[:6, :7], "chessboard", True, True),
    ("distance_transform_bf", MASK, "taxicab"),
    ("rotate", IMAGE, 30),
    ("rotate", IMAGE * np.complex64(1 + 2j), -100),
    ("zoom", IMAGE, (0.7, 1.5)),
    ("zoom", IMAGE[:0], 2),
    ("affine_transform", IMAGE, [[1, 0.2, -3], [0.1, 0.9, 2.5], [0, 0, 1]]),
    ("geometric_transform", IMAGE, lambda at: (at[0] / 2, at[1] - at[0] / 4)),
    ("spline_filter", IMAGE, 3, np.float32),
]


@pytest.mark.parametrize("call", CALLS, ids=[call[0] for call in CALLS])
def test_results_are_scipys(call):
    check(*call)


@pytest.mark.parametrize("mode", MODES)
def test_samples_halfway_between_two_are_scipys_in_each_mode(mode):
    check("map_coordinates", np.int32([10, 20, 40, 80]), [np.r_[-12:12:0.5]], order=0, mode=mode)


def test_a_sample_halfway_between_two_is_the_later():
    result = ndimage.map_coordinates(np.int32([10, 20, 40, 80]), [[0.5, 1.5, 2.5]], order=0)
    assert result.tolist() == [20, 40, 80]


def test_zoom_keeps_its_last_row_where_rounding_puts_that_outside():
    assert 29 / 7 * 7 > 29
    assert_same(ndimage.zoom(np.ones((30, 30), np.float32), 8 / 30), np.ones((8, 8), np.float32))


def test_integers_and_far_coordinates_are_exact_without_float64(reopened):
    device = reopened(NO_FLOAT64)
    check("rotate", WORDS, 17, device=device)
    line = np.arange(100_001, dtype=np.int32)
    check("zoom", line, 1.5, order=0, mode="nearest", grid_mode=True, device=device)
    points = np.array([[99_999.123456, np.nan, -1e-30, 1e30, 100_000]])
    check("map_coordinates", np.float32(line % 2), points, order=1, cval=5, device=device)


def spiral(side):
    """A wall that winds around a corridor from the edge to the middle."""
    rows, columns = np.indices((side, side))
    ring = np.minimum.reduce([rows, columns, side - 1 - rows, side - 1 - columns])
    return (ring % 2 == 0) ^ ((rows == columns + 1) & (columns < side // 2 - 1))


@pytest.mark.parametrize("name", ["label", "binary_fill_holes"])
def test_a_long_spiral_takes_few_launches(name):
    with pt.profile() as profile:
        check(name, spiral(201))
    assert profile.launches < 30


def test_an_output_may_overlap_the_input():
    labels, image = pt.asarray(MASK.astype(np.int32)), pt.asarray(IMAGE)
    assert ndimage.label(labels, output=labels) == labels.max().item()
    assert_same(labels, scipy.ndimage.label(MASK)[0])
    ndimage.shift(image, 2.5, image, prefilter=False)
    assert_same(image, scipy.ndimage.shift(IMAGE, 2.5, prefilter=False))


def test_a_replay_sees_new_values():
    def steps(module, x):
        return module.distance_transform_edt(module.binary_fill_holes(module.rotate(x, 30) > 0.5))

    replayed = pt.jit(lambda x: steps(ndimage, x))
    for image in (IMAGE, 1 - IMAGE, IMAGE[::-1].copy()):
        assert_same(replayed(pt.asarray(image)), steps(scipy.ndimage, image))


def test_too_narrow_an_output_is_left_as_it_was():
    output = pt.zeros(600, pt.uint8)
    with pytest.raises(RuntimeError, match="uint8 for 300 labels"):
        ndimage.label(np.arange(600) % 2 == 0, output=output)
    assert not output.numpy().any()


BAD_CALLS = [
    (RuntimeError, "equal rank", "label", [1, 1, 1]),
    (ValueError, "equal to 3", "label", np.ones((3, 5))),
    (ValueError, "not symmetric", "label", np.tri(3)),
    (TypeError, "integer array", "find_objects"),
    (ValueError, "broadcast", "mean", np.ones((2, 2), int), [1]),
    (ValueError, "without defined labels", "histogram", 0, 1, 4, None, 1),
    (RuntimeError, "3 values for 2 axes", "distance_transform_edt", (1, 2, 3)),
    (ValueError, "finite", "distance_transform_edt", np.nan),
    (RuntimeError, "at least one", "distance_transform_edt", None, False),
    (ValueError, "invalid metric", "distance_transform_cdt", "euclidean"),
    (RuntimeError, "spline order", "shift", 1, None, 6),
    (RuntimeError, "boundary mode", "shift", 1, None, 3, "edge"),
    (ValueError, "finite", "shift", np.inf),
    (ValueError, "negative", "zoom", -1),
    (ValueError, "one axis", "rotate", 30, (0, -2)),
    (RuntimeError, "coordinate array", "map_coordinates", [[1.0]]),
    (RuntimeError, "rows or columns", "affine_transform", np.eye(4)),
    (ValueError, "homogeneous", "affine_transform", np.ones((3, 3))),
]


@pytest.mark.parametrize("row", BAD_CALLS, ids=[row[2] for row in BAD_CALLS])
def test_bad_input_is_named_before_any_launch(row):
    error, words, name, *arguments = row
    image = pt.asarray(IMAGE)
    with pt.profile() as profile, pytest.raises(error, match=words):
        getattr(ndimage, name)(image, *arguments)
    assert profile.launches == 0


def test_the_example_finds_the_coins_that_scipy_does(python, tmp_path):
    output = python(str(Path(__file__).parents[2] / "examples" / "measure_coins.py")).stdout
    assert "found 24 coins" in output
    with Image.open(tmp_path / "coins.png") as figure:
        assert figure.size == (1100, 400)
