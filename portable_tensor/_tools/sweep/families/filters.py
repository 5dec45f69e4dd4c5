"""The filters and the morphology of `pt.ndimage`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...reference import ndimage as reference
from ..comparing import compare, epsilon, require, widened
from ..kit import Array, DType, Menu, Shape, Trial, dtypes

_MODES = ("reflect", "constant", "nearest", "mirror", "wrap")
# An image's shape and a window's: several tiles, a window larger than the image, a volume,
# channels, and one pixel
_USUAL = (
    ((21, 75), (3, 4)),
    ((2, 3), (4, 7)),
    ((4, 5, 19), (3, 1, 3)),
    ((5, 9, 3), (2, 3, 1)),
    ((1,), (5,)),
)
_MORE = (((3, 4, 2, 5), (2, 3, 3, 2)), ((5000,), (7,)), ((300, 2), (5, 2)), ((130, 530), (3, 3)))
# A few taps, so far apart that the window is taken in pieces
_SCATTERED = ((6, 40), (301, 90))


def _settings(trial: Trial, shapes: tuple[tuple[Shape, Shape], ...]) -> Iterator[tuple[Any, ...]]:
    """Each image's shape, a footprint, and the mode, the constant and the origin."""
    turn = trial.rng.integers(len(_MODES))
    for number, (shape, sides) in enumerate((*shapes, _SCATTERED)):
        footprint = trial.rng.random(sides) < min(0.8, 12 / np.prod(sides))
        footprint.flat[[0, 1, -1]] = True
        origin = [int(trial.rng.integers(side)) - side // 2 for side in sides]
        yield shape, footprint, (_MODES[(turn + number) % len(_MODES)], 1, origin)


def _spoiled(trial: Trial, shape: Shape, dtype: DType) -> Array:
    """Larger float images get a NaN and both infinities."""
    image = trial.values(shape, dtype)
    if dtype.kind == "f" and image.size > 100:
        image.flat[trial.rng.choice(image.size, 3, replace=False)] = np.nan, np.inf, -np.inf
    return image


def _check_correlate(shapes: Any, trial: Trial, dtype: DType, layout: str) -> None:
    """Integers get weights in 64ths, so that the reference is exact. Their sums stay in range."""
    for shape, footprint, extension in _settings(trial, shapes):
        image = _spoiled(trial, shape, dtype)
        if dtype.kind in "iu":
            image >>= max(2, 8 * dtype.itemsize - 36)
            weights = trial.rng.integers(1, 9, footprint.shape) * footprint / 64
        else:
            weights = trial.rng.normal(size=footprint.shape) * footprint
        write = partial(pt.ndimage.correlate, trial.operand(image, layout), weights)
        write = partial(write, **dict(zip(("mode", "cval", "origin"), extension)))
        expected = reference.correlate(widened(image), weights, *extension)
        size = reference.correlate(np.abs(widened(image)), np.abs(weights), *extension)
        trial.expect_written(write, layout, expected, 4 * epsilon(dtype) * size, dtype)


def _check_gaussian(trial: Trial, dtype: DType) -> None:
    """An integer may be either side of a tie."""
    image = trial.values((9, 50), dtype)
    result = pt.ndimage.gaussian_filter(trial.operand(image, "C"), 1.5, axes=1).numpy()
    expected = np.stack([reference.gaussian(row, 1.5) for row in widened(image)])
    if dtype.kind == "f":
        compare(result, expected, 16 * epsilon(dtype))
    else:
        least, most = (np.trunc(expected + slack * np.abs(expected)) for slack in (-1e-12, 1e-12))
        require(((least <= result) & (result <= most)).all(), "an integer is not the truncated sum")


def _check_flat(trial: Trial, axis: int, reach: int) -> None:
    """SciPy adds the centre, and then pairs from the outside in. That decides the truncation."""
    levels, half = np.arange(0, 256, 9, dtype=np.uint8), trial.rng.random(reach + 1)
    weights = np.r_[half, half[-2::-1]] / (2 * half.sum() - half[-1])
    expected = sum(np.outer(2 * weights[:reach], levels), levels * weights[reach])
    x = pt.asarray(np.stack([levels] * 5, axis))
    expected = np.stack([expected.astype(np.uint8)] * 5, axis)
    trial.expect(pt.ndimage.correlate1d(x, weights, axis), expected)


def _lines(trial: Trial) -> Iterator[tuple[Any, ...]]:
    """As `_settings`, with an axis and a size. The long ones take running folds."""
    shapes, turn = ((40, 5), (130, 19), (17, 70), (150,), (7,)), trial.rng.integers(len(_MODES))
    lines = zip(shapes, (0, 0, 1, 0, 0), (4, 53, 50, 49, 171))
    for number, (shape, axis, size) in enumerate(lines):
        is_along = np.arange(len(shape)) == axis
        origin = int(trial.rng.integers(size)) - size // 2
        extension = _MODES[(turn + number) % len(_MODES)], 1
        window = np.ones(np.where(is_along, size, 1)), *extension, is_along * origin
        yield shape, (size, axis, None, *extension, origin), window


def _check_uniform(trial: Trial, dtype: DType, layout: str) -> None:
    for shape, arguments, window in _lines(trial):
        image = _spoiled(trial, shape, dtype)
        if dtype.itemsize == 8 and dtype.kind in "iu":
            image >>= 30
        result = pt.ndimage.uniform_filter1d(trial.operand(image, layout), *arguments)
        taps = reference.windows(widened(image), *window)
        tolerance = (4 + np.log2(arguments[0])) * epsilon(dtype) * np.abs(taps).mean(axis=-1)
        trial.expect(result, taps.sum(axis=-1) / arguments[0], tolerance, dtype)


def _check_ones(trial: Trial) -> None:
    """A rounded weight of 1 / size would truncate them to zeros."""
    ones = np.ones(60, np.uint8)
    for size in (3, 6, 7, 49):
        trial.expect(pt.ndimage.uniform_filter1d(pt.asarray(ones), size), ones)


def _check_extreme_lines(trial: Trial, dtype: DType, layout: str) -> None:
    for shape, arguments, window in _lines(trial):
        image = _spoiled(trial, shape, dtype)
        operand, taps = trial.operand(image, layout), reference.windows(image, *window)
        trial.expect(pt.ndimage.minimum_filter1d(operand, *arguments), taps.min(axis=-1))
        trial.expect(pt.ndimage.maximum_filter1d(operand, *arguments), taps.max(axis=-1))


def _check_ranks(shapes: Any, trial: Trial, dtype: DType, layout: str) -> None:
    for shape, footprint, extension in _settings(trial, shapes):
        image = _spoiled(trial, shape, dtype)
        operand = trial.operand(image, layout)
        taps = reference.windows(image, footprint, *extension)
        arguments: tuple[Any, ...] = (None, footprint, None, *extension)
        trial.expect(pt.ndimage.minimum_filter(operand, *arguments), taps.min(axis=-1))
        trial.expect(pt.ndimage.maximum_filter(operand, *arguments), taps.max(axis=-1))
        middle = np.sort(taps)[..., taps.shape[-1] // 2]
        trial.expect(pt.ndimage.median_filter(operand, *arguments), middle)


def _check_every_rank(trial: Trial, taps: int) -> None:
    image, footprint = trial.values((7, 40), dtypes.int32), np.ones((1, taps))
    ordered = np.sort(reference.windows(image, footprint))
    for rank in range(taps):
        trial.expect(pt.ndimage.rank_filter(image, rank, (1, taps)), ordered[..., rank])


def _check_heights(trial: Trial, dtype: DType) -> None:
    for shape, footprint, extension in _settings(trial, _USUAL[:2]):
        image = trial.rng.integers(20, 100, shape).astype(dtype)
        heights = trial.rng.integers(0, 2, footprint.shape)
        result = pt.ndimage.grey_erosion(image, None, footprint, heights, None, *extension)
        taps = reference.windows(image, footprint, *extension)
        trial.expect(result, (taps - heights[footprint]).min(axis=-1), dtype=dtype)


def _check_binary(trial: Trial, layout: str) -> None:
    for shape, footprint, (_, _, origin) in _settings(trial, _USUAL):
        image, mask = trial.rng.random((2, *shape)) < 0.9
        operands = trial.operand(image, layout), footprint, 2, trial.operand(mask, layout)
        result = pt.ndimage.binary_erosion(*operands, border_value=1, origin=origin)
        for _ in range(2):
            taps = reference.windows(image, footprint, "constant", 1, origin)
            image = np.where(mask, taps.all(axis=-1), image)
        trial.expect(result, image)


def cases(menu: Menu) -> None:
    numbers: tuple[DType, ...] = (dtypes.float32, dtypes.uint8)
    if menu.full:
        numbers += (dtypes.int16, dtypes.int32, dtypes.uint64, dtypes.float16, dtypes.float64)
    ordered = (*numbers, dtypes.bool_) if menu.full else numbers
    layouts, shapes = ("offset", "strided"), _USUAL + _MORE * menu.full
    correlate, ranks = partial(_check_correlate, shapes), partial(_check_ranks, shapes)
    menu.cross("correlate", correlate, numbers, layouts, sample=2)
    menu.cross("gaussian", _check_gaussian, numbers)
    menu.cross("uniform", _check_uniform, numbers, layouts)
    menu.cross("extreme-lines", _check_extreme_lines, ordered, layouts)
    menu.cross("ranks", ranks, ordered, layouts)
    menu.cross("heights", _check_heights, numbers)
    menu.cross("binary", _check_binary, layouts)
    menu.cross("flat", _check_flat, (0, 1), (12, 80, 140), sample=(1, 12))
    menu.add("uniform-ones", _check_ones)
    for taps in (5, 9, 25, 27, 49) if menu.full else ():
        menu.add("ranks-every", _check_every_rank, taps)
