"""Patch extraction, im2col and col2im."""

import math
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...reference import nn as reference
from ..comparing import epsilon, widened
from ..kit import LAYOUTS, DType, Menu, Trial, dtypes

# The image's shape; then the kernel, stride, padding and dilation.
_WINDOWS: dict[str, Any] = {
    "1d": ((1, 2, 1100), (4,), (1,), (5,), (2,)),
    "2d": ((2, 3, 9, 21), (3, 3), (1, 1), (1, 1), (1, 1)),
    "2d-sparse": ((2, 2, 11, 29), (2, 3), (3, 2), (0, 4), (2, 3)),
    "3d": ((1, 2, 4, 5, 6), (2, 3, 2), (1, 2, 1), (1, 0, 2), (1, 1, 2)),
}
_GEOMETRY = "stride", "padding", "dilation"


def _check_extract(trial: Trial, dtype: DType, layout: str, order: str) -> None:
    values = trial.raw((4, 19, 23), dtype)
    extract = partial(pt.extract_patches, trial.operand(values, layout), (2, 3, 4), order=order)
    expected = reference.extract_patches(values, (2, 3, 4), order)
    trial.expect_bits_written(lambda out: extract(out=out), layout, expected)


def _check_im2col(trial: Trial, dtype: DType, layout: str, name: str) -> None:
    shape, *window = _WINDOWS[name]
    values, x = trial.pair(shape, dtype, layout)
    im2col: Any = partial(pt.nn.im2col, kernel=window[0], **dict(zip(_GEOMETRY, window[1:])))
    expected = reference.im2col(values, *window)
    trial.expect_bits_written(lambda out: im2col(x, out=out), layout, expected)
    trial.expect(im2col(x[:0]), expected[:0])


def _check_col2im(trial: Trial, dtype: DType, layout: str, name: str) -> None:
    shape, *window = _WINDOWS[name]
    values, x = trial.pair(reference.im2col(np.zeros(shape), *window).shape, dtype, layout)
    keywords = dict(zip(_GEOMETRY, window[1:]), spatial_shape=shape[2:], kernel=window[0])
    col2im: Any = partial(pt.nn.col2im, **keywords)
    expected = reference.col2im(widened(values), shape[2:], *window)
    size = reference.col2im(np.abs(values).astype(float), shape[2:], *window)
    tolerance = math.sqrt(math.prod(window[0])) * epsilon(dtype) * size
    trial.expect_written(lambda out: col2im(x, out=out), layout, expected, tolerance, dtype)
    trial.expect(col2im(x[:0]), expected[:0], dtype=dtype)


def _check_overlap(trial: Trial, dtype: DType) -> None:
    """Each function writes over its own operand."""
    values, window = trial.values((1, 2, 40), dtype), ((3,), (1,), (1,), (1,))
    shared = pt.zeros((1, 6, 40), dtype)
    shared[:, 2:4] = values
    columns = reference.im2col(values, *window)
    trial.expect(pt.nn.im2col(shared[:, 2:4], 3, padding=1, out=shared), columns)
    sums = reference.col2im(widened(columns), (40,), *window)
    result = pt.nn.col2im(shared, (40,), 3, padding=1, out=shared[:, 2:4])
    trial.expect(result, sums, 2 * epsilon(dtype) * np.abs(sums), dtype)
    line = shared.reshape(-1)
    patches = reference.extract_patches(line.numpy()[:50], (3,), "C")
    trial.expect(pt.extract_patches(line[:50], (3,), out=line[:144].reshape(48, 3)), patches)


def cases(menu: Menu) -> None:
    every, windows = dtypes.NUMERIC, list(_WINDOWS)
    menu.cross("extract_patches", _check_extract, every, LAYOUTS, ["C", "F"], sample=2)
    menu.cross("im2col", _check_im2col, every, LAYOUTS, windows, sample=4)
    menu.cross("col2im", _check_col2im, every, LAYOUTS, windows, sample=4)
    menu.cross("overlap", _check_overlap, every)
