"""Patches, by slicing."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray


def extract_patches(x: NDArray[Any], patch: tuple[int, ...], order: str) -> NDArray[Any]:
    windows, rank = sliding_window_view(x, patch), x.ndim
    count = math.prod(windows.shape[:rank])
    if order == "C":
        return windows.reshape(count, *patch)
    moved = np.moveaxis(windows, range(rank), range(rank, 2 * rank))
    return moved.reshape((*patch, count), order="F")


def _tap_slices(
    padded: Sequence[int], kernel: Sequence[int], stride: Sequence[int], dilation: Sequence[int]
) -> Iterator[tuple[Any, ...]]:
    """For each tap, the index of the padded pixels that it sees."""
    for tap in np.ndindex(*kernel):
        per_axis = zip(tap, padded, kernel, stride, dilation)
        yield ..., *(slice(t * gap, n - (k - 1 - t) * gap, step) for t, n, k, step, gap in per_axis)


def im2col(
    x: NDArray[Any],
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
) -> NDArray[Any]:
    padded = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in padding)]) if any(padding) else x
    taps = [padded[index] for index in _tap_slices(padded.shape[2:], kernel, stride, dilation)]
    return np.stack(taps, axis=2).reshape(len(x), x.shape[1] * len(taps), *taps[0].shape[2:])


def col2im(
    columns: NDArray[Any],
    pixels: Sequence[int],
    kernel: Sequence[int],
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
) -> NDArray[Any]:
    taps = math.prod(kernel)
    padded_pixels = [extent + 2 * each for extent, each in zip(pixels, padding)]
    padded = np.zeros((len(columns), columns.shape[1] // taps, *padded_pixels), columns.dtype)
    for tap, index in enumerate(_tap_slices(padded_pixels, kernel, stride, dilation)):
        padded[index] += columns[:, tap::taps]
    inner: list[Any] = [slice(each, each + extent) for extent, each in zip(pixels, padding)]
    return padded[..., *inner]
