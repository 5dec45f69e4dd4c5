"""Convolution, pooling, normalisation, attention, padding and contractions."""

import math
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...reference import nn as reference
from ...reference import special
from ...reference.factorisations import doubled
from ..comparing import compare, epsilon, sum_tolerance, widened
from ..kit import LAYOUTS, DType, Menu, Trial, dtypes

# The image's shape and the weight's; the groups; the stride, the padding and the dilation.
_CONVOLUTIONS: dict[str, Any] = {
    "1d": ((2, 3, 50), (5, 3, 4), 1, (2,), (3,), (2,)),
    "2d": ((2, 6, 9, 19), (10, 3, 3, 3), 2, (1, 1), (1, 1), (1, 1)),
    "3d": ((1, 2, 4, 6, 7), (9, 2, 2, 3, 2), 1, (1, 2, 1), (1, 0, 2), (1, 1, 2)),
    "pointwise": ((2, 20, 5, 6), (7, 20, 1, 1), 1, (2, 1), (0, 0), (1, 1)),
    "depthwise": ((2, 3, 8, 21), (6, 1, 3, 3), 3, (1, 1), (1, 1), (1, 2)),
    "bands": ((3, 40, 57, 55), (70, 40, 3, 3), 1, (1, 1), (1, 1), (1, 1)),
}
_CONTRACTIONS: tuple[Any, ...] = (
    ("bij,bkj->bki", (3, 9, 17), (3, 11, 17)),
    ("ij,jk,kl", (9, 17), (17, 11), (11, 10)),
    ("...ii,...j->j...", (2, 1, 5, 5), (3, 4)),
    ("ij,j->i", (4, 0), (0,)),
)


def _check_conv(trial: Trial, dtype: DType, layout: str, name: str) -> None:
    shape, weight_shape, groups, *geometry = _CONVOLUTIONS[name]
    values = [trial.values(each, dtype) for each in (shape, weight_shape, weight_shape[:1])]
    keywords = dict(zip(("stride", "padding", "dilation"), geometry), groups=groups)

    def convolved(x: Any, weight: Any, bias: Any) -> Any:
        return reference.conv(x, weight, groups, *geometry) + bias.reshape(-1, *[1] * (x.ndim - 2))

    is_small = name != "bands"  # else extended precision would take minutes
    wide = widened if is_small else doubled
    expected = convolved(*(x if x.dtype.kind in "iu" else wide(x) for x in values))
    size = convolved(*(np.abs(x).astype(float) for x in values))
    tolerance = sum_tolerance(dtype, math.prod(weight_shape[1:]), size)
    x, weight, bias = (trial.operand(each, layout) for each in values)
    conv: Any = partial(pt.nn.conv, weight=weight, bias=bias, **keywords)
    trial.expect_written(lambda out: conv(x, out=out), layout, expected, tolerance, dtype)
    trial.expect(pt.nn.conv(x[:0], weight, **keywords), expected[:0], dtype=dtype)
    if is_small:
        shared = pt.zeros(max(x.size, expected.size), dtype)
        inside = shared[: x.size].reshape(shape)
        out = shared[: expected.size].reshape(expected.shape)
        inside[...] = x
        compare(conv(inside, out=out).numpy(), expected, tolerance)


def _check_pools(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((2, 3, 11, 37), dtype) - dtype.type(2)
    x, geometry = trial.operand(values, layout), ((3, 2), (2, 1), [(1, 1), (1, 1)], (1, 1))
    greatest, pool = reference.windows(values, -np.inf, *geometry).max(axis=2), ((3, 2), (2, 1), 1)
    trial.expect_bits_written(lambda out: pt.nn.max_pool(x, *pool, out=out), layout, greatest)
    trial.expect(pt.nn.max_pool(x[:0], *pool), greatest[:0])
    tolerance = sum_tolerance(dtype, 6, np.abs(values).max())
    for fill, counts in ((0, True), (np.nan, False)):
        means = np.nanmean(reference.windows(widened(values), fill, *geometry), axis=2)
        trial.expect(pt.nn.avg_pool(x, *pool, count_include_pad=counts), means, tolerance, dtype)
    halves = reference.windows(values, 0, (2, 2), (2, 2), [(0, 0)] * 2, (1, 1)).max(axis=2)
    trial.expect(pt.nn.max_pool(x, 2, out=x[..., :5, :18]), halves)


def _check_image_patches(trial: Trial, dtype: DType, layout: str) -> None:
    uneven = [(1, 0), (0, 2), (1, 1)]
    for shape, window, stride, dilation, padding, pairs in (
        ((2, 7, 8, 3), (2, 3), (1, 2), (1, 1), "same", [(0, 1), (0, 1)]),
        ((2, 7, 8, 3), (3, 2), (2, 1), (2, 3), "valid", [(0, 0), (0, 0)]),
        ((1, 3, 4, 5, 2), (2, 2, 3), (1, 1, 2), (1, 1, 1), uneven, uneven),
        ((0, 5, 5, 2), (3, 3), (1, 1), (1, 1), "same", [(1, 1), (1, 1)]),
    ):
        values, x = trial.pair(shape, dtype, layout if shape[0] else "C")
        taps = reference.windows(np.moveaxis(values, -1, 1), 1, window, stride, pairs, dilation)
        extents = len(values), math.prod(taps.shape[3:]), *window, shape[-1]
        actual = pt.nn.image_patches(
            x, window, stride=stride, dilation=dilation, padding=padding, fill=1
        )
        trial.expect(actual, np.moveaxis(taps, (1, 2), (-1, -2)).reshape(extents))


def _check_softmax(trial: Trial, dtype: DType, layout: str, columns: int) -> None:
    values = trial.values((3, 2, columns), dtype) * dtype.type(3) + dtype.type(100)
    values[0, 0, 1], values[1, 0, 2] = -np.inf, np.nan
    logarithms = reference.log_softmax(widened(values), -1)
    working, x = epsilon(np.result_type(dtype, np.float32)), trial.operand(values, layout)
    error = (12 + 2 * np.abs(logarithms)) * working
    actual = trial.written(lambda out: pt.nn.log_softmax(x, out=out), x.shape, dtype, layout)
    compare(actual, logarithms, error + epsilon(dtype) * np.abs(logarithms))
    trial.expect(pt.nn.softmax(x[:0]), values[:0])
    tolerance = (error + epsilon(dtype)) * np.exp(logarithms) + np.finfo(dtype).smallest_subnormal
    trial.expect(pt.nn.softmax(x, out=x), np.exp(logarithms), tolerance, dtype)


def _check_layer_norm(trial: Trial, dtype: DType, layout: str, columns: int) -> None:
    values = trial.values((3, 2, columns), dtype, centre=30)
    values[1, 0, 1], values[2, 1] = np.nan, 4
    x, working = trial.operand(values, layout), epsilon(np.result_type(dtype, np.float32))
    for axes, names in (((2,), ("weight", "bias")), ((1, 2), ("bias",))):
        shape = values.shape[axes[0] :]
        affine = {name: trial.values(shape, dtype) for name in names}
        plain, weight = reference.layer_norm(widened(values), axes, 0.01), affine.get("weight", 1)
        expected = plain * weight + affine["bias"]
        # The mean's rounding counts most.
        spread = np.sqrt(widened(values).var(axes, keepdims=True) + 0.01)
        error = 4 * working * np.abs(weight) * (30 / spread + 2 * np.abs(plain))
        tensors = {name: trial.operand(each, layout) for name, each in affine.items()}
        actual = pt.nn.layer_norm(x, shape, **tensors, eps=0.01)
        trial.expect(actual, expected, error + epsilon(dtype) * np.abs(expected), dtype)
    trial.expect(pt.nn.layer_norm(x[:0], columns), values[:0])


def _check_gelu(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((7, 45), dtype) * dtype.type(3)
    wide, x = values.astype(np.longdouble), trial.operand(values, layout)
    working, least = epsilon(np.result_type(dtype, np.float32)), np.finfo(dtype).smallest_subnormal
    expected = wide * special.ndtr(wide)
    tolerance = (23 * working + epsilon(dtype)) * abs(expected) + least
    trial.expect(pt.nn.gelu(x), expected, tolerance, dtype)
    cubic = np.sqrt(2 / np.pi) * (wide + 0.044715 * wide**3)
    expected = wide * np.exp(cubic) / (2 * np.cosh(cubic))
    tolerance = (8 * working * (1 + abs(cubic)) + epsilon(dtype)) * abs(expected) + least
    result = pt.nn.gelu(x, approximate="tanh", out=x)
    trial.expect(result, expected, tolerance + np.finfo("f").tiny * 20, dtype)


def _check_top_k(trial: Trial, dtype: DType, layout: str, length: int) -> None:
    values = trial.rng.integers(0, 120, (length, 3)).astype(dtype)  # with many ties
    values[-1, 0] = 127
    if dtype.kind == "f":
        values[[3, 8], 1], values[2:, 2] = np.nan, np.nan
    x = trial.operand(values, layout)
    for k, largest in ((5, True), (5, False), (0, True)):
        places = np.array([reference.top_k(line, k, largest) for line in values.T], np.int64).T
        best = np.take_along_axis(values, places, 0)
        trial.expect_all(pt.nn.top_k(x, k, 0, largest=largest), (best, places))


def _check_attention(trial: Trial, dtype: DType, layout: str, length: int) -> None:
    shapes = (2, 4, length, 8), (2, 2, length + 3, 8), (1, 2, length + 3, 5)
    values, (q, k, v) = zip(*(trial.pair(shape, dtype, layout) for shape in shapes))
    wide = [each.astype(float).repeat(4 // each.shape[1], 1) for each in values]
    seen = trial.rng.random((2, 1, length, length + 3)) < 0.7
    seen[0, 0, 2] = False
    hidden, later = (np.where(x, 0, -np.inf) for x in (seen, np.tri(length, length + 3)))
    bias = trial.values((length + 3,), dtype)
    attention = pt.nn.scaled_dot_product_attention
    tolerance = 4 * epsilon(dtype) + 60 * epsilon(np.result_type(dtype, np.float32))
    masks = (None, True, later), (seen, False, hidden), (bias, True, bias + later)
    for mask, is_causal, added in masks:
        actual = attention(q, k, v, mask, is_causal=is_causal, enable_gqa=True)
        trial.expect(
            actual, reference.attention(wide[0], wide[1], wide[2], added), tolerance, dtype
        )
    # Scores beyond float16's range, all equal: the result is the mean of the values.
    large = pt.full((2, length + 3, 8), 200, dtype)
    means = values[2].astype(float).mean(2, keepdims=True).repeat(length + 3, 2)
    trial.expect(attention(large, large, v), means, tolerance, dtype)
    no_keys = attention(q[:, :2], k[..., :0, :], v[..., :0, :])
    trial.expect(no_keys, np.zeros((2, 2, length, 5), dtype))


def _check_pad(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((3, 1, 5), dtype)
    x, widths = trial.operand(values, layout), ((2, 9), (1, 2), (13, 0))
    modes: Any = ("edge", "reflect", "symmetric", "wrap")
    for mode in modes:
        trial.expect(pt.pad(x, widths, mode), np.pad(values, widths, mode))
    trial.expect(pt.pad(x[:0], 1), np.pad(values[:0], 1))
    expected = np.pad(values, widths, constant_values=(0, 1))
    shared = pt.pad(x, ((0, 11), (0, 3), (0, 13)))
    trial.expect(pt.pad(shared[:3, :1, :5], widths, constant_values=(0, 1), out=shared), expected)
    windows = np.lib.stride_tricks.sliding_window_view(values, (2, 3), (0, 2))
    trial.expect(pt.sliding_window_view(x, (2, 3), (0, 2)), windows)


def _check_contractions(trial: Trial, dtype: DType, layout: str) -> None:
    for subscripts, *shapes in _CONTRACTIONS:
        values, operands = zip(*(trial.pair(x, dtype, layout if all(x) else "C") for x in shapes))
        size = np.einsum(subscripts, *(np.abs(x).astype(float) for x in values))
        expected, error = np.einsum(subscripts, *map(widened, values)), (dtype, 100, size)
        trial.expect(pt.einsum(subscripts, *operands), expected, sum_tolerance(*error), dtype)
    (a, x), (b, y) = trial.pair((4, 9, 5), dtype, layout), trial.pair((5, 4, 20), dtype, layout)
    axes = (0, 2), (1, 0)
    size = np.tensordot(np.abs(a).astype(float), np.abs(b).astype(float), axes)
    expected = np.tensordot(widened(a), widened(b), axes)
    trial.expect(pt.tensordot(x, y, axes), expected, sum_tolerance(dtype, 20, size), dtype)
    square = pt.asarray(a[:, :4, 0])
    trial.expect(pt.einsum("ij->ji", square, out=square), a[:, :4, 0].T)


def cases(menu: Menu) -> None:
    single, layouts = dtypes.float32, LAYOUTS[:-1]
    numbers = [*dtypes.FLOATS, dtypes.complex64, dtypes.int32] if menu.full else [single]
    floats = dtypes.FLOATS if menu.full else [single]
    small = [name for name in _CONVOLUTIONS if name != "bands"]
    menu.cross("conv", _check_conv, numbers, layouts, small, sample=0)
    for name in ("2d", "3d", "depthwise", "bands"):
        menu.add("conv", _check_conv, single, "C", name, is_large=name == "bands")
    menu.cross("pools", _check_pools, floats, layouts)
    menu.cross("image_patches", _check_image_patches, numbers, layouts)
    widths = [3, 37, 1028, 9001]
    menu.cross("softmax", _check_softmax, floats, layouts, widths, sample=0)
    for layout, columns in (("C", 1028), ("offset", 9001), ("F", 37)):
        menu.add("softmax", _check_softmax, single, layout, columns)
    menu.cross("layer_norm", _check_layer_norm, floats, layouts, widths, sample=(single, "C", 1028))
    menu.cross("top_k", _check_top_k, [*floats, dtypes.int8], layouts, [9, 22001], sample=0)
    menu.add("top_k", _check_top_k, single, "F", 22001, is_large=True)
    menu.cross("attention", _check_attention, floats, layouts, [21], sample=(single, "C", 21))
    menu.add("attention", _check_attention, dtypes.float16, "C", 34)
    for dtype in (dtypes.float16, single) * menu.full:
        menu.add("attention", _check_attention, dtype, "C", 1100, is_large=True)
    menu.cross("gelu", _check_gelu, floats, layouts)
    menu.cross("pad", _check_pad, numbers, layouts)
    menu.cross("einsum-tensordot", _check_contractions, numbers, layouts)
