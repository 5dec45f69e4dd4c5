"""Labels and their statistics, distance transforms and interpolation, of `pt.ndimage`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...reference import ndimage as reference
from ..comparing import compare, epsilon, require
from ..kit import REALS, Array, DType, Menu, Trial, dtypes

_MODES = ("constant", "grid-constant", "nearest", "wrap", "grid-wrap", "reflect", "mirror")
_LAYOUTS = ("offset", "strided", "F")
_SHAPES = {1: (150,), 2: (70, 37), 3: (4, 5, 33), 4: (3, 2, 4, 5)}


def _check_label(trial: Trial, rank: int, layout: str) -> None:
    cross = np.abs(np.indices((3,) * rank) - 1).sum(axis=0) <= 1
    sparse = trial.rng.random(cross.shape) < 0.2
    for structure, share in ((cross, 0.6), (cross | True, 0.3), (sparse | np.flip(sparse), 0.8)):
        image = trial.raw(_SHAPES[rank], dtypes.uint8) * (trial.rng.random(_SHAPES[rank]) < share)
        labels, count = pt.ndimage.label(trial.operand(image, layout), structure)
        expected = reference.components(image, structure)
        trial.expect(labels, expected)
        require(count == expected.max(), f"{count} labels, expected {expected.max()}")


def _check_propagation(trial: Trial, side: int) -> None:
    structure = trial.rng.random((side, side)) < 0.2
    structure |= np.flip(structure)
    structure[side // 2, side // 2] = True
    mask = trial.rng.random((20, 70)) < 0.5
    seeds = mask & (trial.rng.random(mask.shape) < 0.02)
    labels = reference.components(mask, structure)
    result = pt.ndimage.binary_propagation(seeds, structure, mask)
    trial.expect(result, np.isin(labels, labels[seeds]))


def _with_zeros(trial: Trial, rank: int) -> Iterator[Array]:
    """Many zeros, which often tie; and so few that whole lines have none."""
    for share in (0.2, 0.002):
        image = trial.rng.random(_SHAPES[rank]) > share
        image.flat[trial.rng.integers(image.size)] = False
        yield image


def _check_euclidean(trial: Trial, rank: int, is_sampled: bool, layout: str) -> None:
    sampling = [2, 0.5, 3, 1][:rank] if is_sampled else 1
    rounding = 2 * epsilon(dtypes.float64)
    transforms: Any = pt.ndimage.distance_transform_edt, pt.ndimage.distance_transform_bf
    for last_wins, image in enumerate(_with_zeros(trial, rank)):
        expected, nearest = reference.nearest_zeros(image, "euclidean", sampling, bool(last_wins))
        x = trial.operand(image, layout)
        distances, indices = transforms[last_wins](x, sampling=sampling, return_indices=True)
        trial.expect(distances, expected, rounding * expected)
        trial.expect(indices, nearest)


def _check_chamfer(trial: Trial, rank: int, metric: str) -> None:
    for image in _with_zeros(trial, rank):
        expected, _ = reference.nearest_zeros(image, metric)
        trial.expect(pt.ndimage.distance_transform_cdt(image, metric), expected, 0, dtypes.int32)


def _check_chamfer_indices(trial: Trial, rank: int, metric: str) -> None:
    for image in _with_zeros(trial, rank):
        expected, last = reference.nearest_zeros(image, metric, last_wins=True)
        steps, indices = pt.ndimage.distance_transform_bf(image, metric, return_indices=True)
        trial.expect(steps, expected, 0, dtypes.uint32)
        trial.expect(indices, last)
        steps, indices = pt.ndimage.distance_transform_cdt(image, metric, return_indices=True)
        trial.expect(steps, expected, 0, dtypes.int32)
        found = indices.numpy()
        require(not image[tuple(found)].any(), "an index is not that of a zero")
        gaps = np.moveaxis(found - np.indices(image.shape), 0, -1)
        compare(reference.lengths(gaps, metric), expected)


def _check_statistics(trial: Trial, dtype: DType, layout: str) -> None:
    image = trial.values((9, 40), dtype, 3)
    labels = np.repeat(trial.rng.integers(-1, 5, (9, 8), np.int32), 5, axis=1)
    index = [3, -1, 3, 0, 1]
    twins: Any = {"sum": np.sum, "mean": np.mean, "variance": np.var, "median": np.median}
    for name, twin in (twins | {"minimum": np.min, "maximum": np.max}).items():
        expected = np.array([twin(image[labels == each].astype(float)) for each in index])
        function = getattr(pt.ndimage, name)
        result = function(trial.operand(image, layout), trial.operand(labels, layout), index)
        compare(result.numpy(), expected, 8 * epsilon(result.dtype) * np.abs(expected))


def _expect_interpolated(trial: Trial, result: pt.Tensor, expected: Any, scale: float) -> None:
    """An integer may be either neighbour only at a tie."""
    if result.dtype.kind == "f":
        compare(result.numpy(), expected, 64 * max(epsilon(result.dtype), 1e-14) * scale)
    else:
        limits = np.iinfo(result.dtype)
        expected = expected.clip(limits.min, limits.max)
        compare(result.numpy().astype(float), expected, 0.5 + 1e-11 * scale)


def _check_affine(trial: Trial, order: int, dtype: DType, rank: int, layout: str) -> None:
    shape = (45,) if rank == 1 else (2, 3, 45)[-rank:]
    image, out_shape = trial.values(shape, dtype), (3, 5, 37)[-rank:]
    matrix, offset = trial.rng.normal(0, 0.1, (rank, rank)) + np.eye(rank), -0.27  # no ties
    matrix[-1, -1] = 3.1 if rank == 1 else 1.4
    points = np.einsum("ij,j...->i...", matrix, np.indices(out_shape)) + offset
    for mode in _MODES:
        x = trial.operand(image, layout)
        result = pt.ndimage.affine_transform(x, matrix, offset, out_shape, None, order, mode, 2)
        expected = reference.interpolated(image, points, order, mode, 2)
        _expect_interpolated(trial, result, expected, np.abs(image.astype(float)).max())


def _check_listed(trial: Trial, order: int, dtype: DType, layout: str) -> None:
    """The points go several periods beyond the image, and the output is a view."""
    image = trial.values((6, 90), dtypes.float32)
    points = (trial.rng.uniform(-2, 3, (2, 5, 20)) * [[[6]], [[90]]]).astype(dtype)
    for mode in ("wrap", "reflect"):
        there = trial.operand(points, layout)
        sample = partial(pt.ndimage.map_coordinates, image, there, order=order, mode=mode)
        expected = reference.interpolated(image, points.astype(float), order, mode, 0)
        trial.expect_written(sample, layout, expected, 1e-5, image.dtype)


def _check_rotation(trial: Trial, axes: tuple[int, int]) -> None:
    volume = trial.values((4, 5, 6), dtypes.float32)
    trial.expect(pt.ndimage.rotate(volume, -90, axes), np.rot90(volume, -1, axes), 1e-5)


def _check_prefilter(trial: Trial, order: int, dtype: DType, layout: str) -> None:
    image = trial.values((2, 130, 3), dtype)
    for axis, mode in enumerate(("reflect", "grid-wrap", "mirror")):
        result = pt.ndimage.spline_filter1d(trial.operand(image, layout), order, axis, mode=mode)
        expected = reference.coefficients(image.astype(float), order, axis, mode)
        _expect_interpolated(trial, result, expected, np.abs(image.astype(float)).max())


def cases(menu: Menu) -> None:
    ranks, metrics = (2, 3, 1, 4), ("taxicab", "chessboard")
    images = (dtypes.uint16, dtypes.float32, dtypes.uint8, dtypes.float64, dtypes.int32)
    menu.cross("label", _check_label, ranks, _LAYOUTS, sample=2)
    menu.cross("propagation", _check_propagation, (5, 3))
    menu.cross("euclidean", _check_euclidean, ranks, (False, True), _LAYOUTS, sample=3)
    menu.cross("chamfer", _check_chamfer, ranks[:2], metrics, sample=2)
    for order in range(6) if menu.full else (0, 1, 3):
        menu.cross("affine", _check_affine, [order], images, (2, 1, 3), _LAYOUTS[1:2])
    menu.cross("map_coordinates", _check_listed, (2, 1, 0), (*REALS, dtypes.int16), _LAYOUTS[:2])
    menu.cross("rotate", _check_rotation, ((0, 1), (0, 2), (1, 2)))
    menu.cross("spline_filter", _check_prefilter, (5, 4, 3, 2), images, _LAYOUTS[1:2])
    menu.cross("statistics", _check_statistics, images, _LAYOUTS)
    menu.cross("chamfer-indices", _check_chamfer_indices, ranks[:3], metrics, sample=0)
