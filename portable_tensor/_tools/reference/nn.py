"""Patches and network layers, by slicing. Each parameter has one entry per spatial axis."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from . import Array

Sides = Sequence[int]


def extract_patches(x: Array, patch: tuple[int, ...], order: str) -> Array:
    windows, rank = sliding_window_view(x, patch), x.ndim
    count = math.prod(windows.shape[:rank])
    if order == "C":
        return windows.reshape(count, *patch)
    moved = np.moveaxis(windows, range(rank), range(rank, 2 * rank))
    return moved.reshape((*patch, count), order="F")


def _tap_slices(
    padded: Sides, kernel: Sides, stride: Sides, dilation: Sides
) -> Iterator[tuple[Any, ...]]:
    """For each tap, the index of the padded pixels that it sees."""
    for tap in np.ndindex(*kernel):
        per_axis = zip(tap, padded, kernel, stride, dilation)
        yield ..., *(slice(t * gap, n - (k - 1 - t) * gap, step) for t, n, k, step, gap in per_axis)


def im2col(x: Array, kernel: Sides, stride: Sides, padding: Sides, dilation: Sides) -> Array:
    padded = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in padding)]) if any(padding) else x
    taps = [padded[index] for index in _tap_slices(padded.shape[2:], kernel, stride, dilation)]
    return np.stack(taps, axis=2).reshape(len(x), x.shape[1] * len(taps), *taps[0].shape[2:])


def col2im(
    columns: Array, pixels: Sides, kernel: Sides, stride: Sides, padding: Sides, dilation: Sides
) -> Array:
    taps = math.prod(kernel)
    padded_pixels = [extent + 2 * each for extent, each in zip(pixels, padding)]
    padded = np.zeros((len(columns), columns.shape[1] // taps, *padded_pixels), columns.dtype)
    for tap, index in enumerate(_tap_slices(padded_pixels, kernel, stride, dilation)):
        padded[index] += columns[:, tap::taps]
    inner: list[Any] = [slice(each, each + extent) for extent, each in zip(pixels, padding)]
    return padded[..., *inner]


def conv(x: Array, weight: Array, groups: int, *geometry: Sides) -> Array:
    """`geometry` is the stride, the padding and the dilation."""
    columns = im2col(x, weight.shape[2:], *geometry)
    positions = columns.shape[2:]
    by_group = columns.reshape(len(x), groups, columns.shape[1] // groups, math.prod(positions))
    product = weight.reshape(groups, len(weight) // groups, -1) @ by_group
    return product.reshape(len(x), len(weight), *positions)


def windows(
    x: Array, fill: Any, kernel: Sides, stride: Sides, pairs: Sequence[Any], dilation: Sides
) -> Array:
    """(N, C, *spatial) as (N, C, taps, *positions)."""
    padded = np.pad(x, [(0, 0), (0, 0), *pairs], constant_values=np.array(fill, x.dtype))
    columns = im2col(padded, kernel, stride, [0] * len(kernel), dilation)
    return columns.reshape(*x.shape[:2], math.prod(kernel), *columns.shape[2:])


def log_softmax(x: Array, axis: int) -> Array:
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def layer_norm(x: Array, axes: tuple[int, ...], eps: float) -> Array:
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + eps)


def top_k(line: Array, k: int, largest: bool) -> list[int]:
    """The indices."""
    keys = [(math.isnan(x), 0 if math.isnan(x) else x) for x in line.tolist()]
    return sorted(range(len(keys)), key=keys.__getitem__, reverse=largest)[:k]


def attention(q: Array, k: Array, v: Array, added: Any) -> Array:
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1]) + added
    return np.nan_to_num(np.exp(log_softmax(scores, -1))) @ v
