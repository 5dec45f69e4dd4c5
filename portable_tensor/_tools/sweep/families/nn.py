"""Convolution, pooling, normalisation, attention, padding and contractions."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import portable_tensor as pt

from ...._core import dtypes
from ...._core.dtypes import DType
from ...reference import nn as reference
from ...reference import special
from ..case import Case, Menu
from ..comparing import compare, compare_bits, epsilon, widened
from ..trial import LAYOUTS, Trial
from .packed import sum_tolerance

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
    expected = convolved(
        *(widened(x) if is_small or x.dtype.kind in "iu" else x * np.float64(1) for x in values)
    )
    size = convolved(*(np.abs(x).astype(float) for x in values))
    tolerance = sum_tolerance(dtype, math.prod(weight_shape[1:]), size)
    x, weight, bias = (trial.operand(each, layout) for each in values)
    actual = trial.written(
        lambda out: pt.nn.conv(x, weight, bias, **keywords, out=out), expected.shape, dtype, layout
    )
    compare(actual, expected, tolerance)
    trial.expect(pt.nn.conv(x[:0], weight, **keywords), expected[:0], dtype=dtype)
    if is_small:
        shared = pt.zeros(max(x.size, expected.size), dtype)
        inside = shared[: x.size].reshape(shape)
        out = shared[: expected.size].reshape(expected.shape)
        inside[...] = x
        compare(pt.nn.conv(inside, weight, bias, **keywords, out=out).numpy(), expected, tolerance)


def _check_pools(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((2, 3, 11, 37), dtype) - dtype.type(2)
    x, geometry = trial.operand(values, layout), ((3, 2), (2, 1), [(1, 1), (1, 1)], (1, 1))
    greatest = reference.windows(values, -np.inf, *geometry).max(axis=2)
    compare_bits(
        trial.written(
            lambda out: pt.nn.max_pool(x, (3, 2), (2, 1), 1, out=out), greatest.shape, dtype, layout
        ),
        greatest,
    )
    trial.expect(pt.nn.max_pool(x[:0], (3, 2), (2, 1), 1), greatest[:0])
    tolerance = sum_tolerance(dtype, 6, np.abs(values).max())
    trial.expect(
        pt.nn.avg_pool(x, (3, 2), (2, 1), 1),
        reference.windows(widened(values), 0, *geometry).mean(axis=2),
        tolerance,
        dtype,
    )
    inside = np.nanmean(reference.windows(widened(values), np.nan, *geometry), axis=2)
    trial.expect(
        pt.nn.avg_pool(x, (3, 2), (2, 1), 1, count_include_pad=False), inside, tolerance, dtype
    )
    halves = reference.windows(values, 0, (2, 2), (2, 2), [(0, 0)] * 2, (1, 1)).max(axis=2)
    trial.expect(pt.nn.max_pool(x, 2, out=x[..., :5, :18]), halves)


def _check_image_patches(trial: Trial, dtype: DType, layout: str) -> None:
    for shape, window, stride, dilation, padding, pairs in (
        ((2, 7, 8, 3), (2, 3), (1, 2), (1, 1), "same", [(0, 1), (0, 1)]),
        ((2, 7, 8, 3), (3, 2), (2, 1), (2, 3), "valid", [(0, 0), (0, 0)]),
        (
            (1, 3, 4, 5, 2),
            (2, 2, 3),
            (1, 1, 2),
            (1, 1, 1),
            [(1, 0), (0, 2), (1, 1)],
            [(1, 0), (0, 2), (1, 1)],
        ),
        ((0, 5, 5, 2), (3, 3), (1, 1), (1, 1), "same", [(1, 1), (1, 1)]),
    ):
        values = trial.values(shape, dtype)
        taps = reference.windows(np.moveaxis(values, -1, 1), 1, window, stride, pairs, dilation)
        expected = np.moveaxis(taps, (1, 2), (-1, -2)).reshape(
            len(values), math.prod(taps.shape[3:]), *window, shape[-1]
        )
        x = trial.operand(values, layout if values.size else "C")
        trial.expect(
            pt.nn.image_patches(
                x, window, stride=stride, dilation=dilation, padding=padding, fill=1
            ),
            expected,
        )


def _check_softmax(trial: Trial, dtype: DType, layout: str, columns: int) -> None:
    values = trial.values((3, 2, columns), dtype) * dtype.type(3) + dtype.type(100)
    values[0, 0, 1], values[1, 0, 2] = -np.inf, np.nan
    logarithms = reference.log_softmax(widened(values), -1)
    working, x = epsilon(np.result_type(dtype, np.float32)), trial.operand(values, layout)
    error = (12 + 2 * np.abs(logarithms)) * working
    actual = trial.written(lambda out: pt.nn.log_softmax(x, out=out), x.shape, dtype, layout)
    compare(actual, logarithms, error + epsilon(dtype) * np.abs(logarithms))
    trial.expect(pt.nn.softmax(x[:0]), values[:0])
    least = np.finfo(dtype).smallest_subnormal
    trial.expect(
        pt.nn.softmax(x, out=x),
        np.exp(logarithms),
        (error + epsilon(dtype)) * np.exp(logarithms) + least,
        dtype,
    )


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
    trial.expect(
        pt.nn.gelu(x), expected, (23 * working + epsilon(dtype)) * abs(expected) + least, dtype
    )
    cubic = np.sqrt(2 / np.pi) * (wide + 0.044715 * wide**3)
    expected = wide * np.exp(cubic) / (2 * np.cosh(cubic))
    tolerance = (8 * working * (1 + abs(cubic)) + epsilon(dtype)) * abs(expected) + least
    trial.expect(
        pt.nn.gelu(x, approximate="tanh", out=x),
        expected,
        tolerance + np.finfo("f").tiny * 20,
        dtype,
    )


def _check_top_k(trial: Trial, dtype: DType, layout: str, length: int) -> None:
    values = trial.rng.integers(0, 120, (length, 3)).astype(dtype)  # with many ties
    values[-1, 0] = 127
    if dtype.kind == "f":
        values[[3, 8], 1], values[2:, 2] = np.nan, np.nan
    x = trial.operand(values, layout)
    for k, largest in ((5, True), (5, False), (0, True)):
        places = np.array([reference.top_k(line, k, largest) for line in values.T], np.int64).T
        best, found = pt.nn.top_k(x, k, 0, largest=largest)
        trial.expect(found, places)
        trial.expect(best, np.take_along_axis(values, places, 0))


def _check_attention(trial: Trial, dtype: DType, layout: str, length: int) -> None:
    shapes = (2, 4, length, 8), (2, 2, length + 3, 8), (1, 2, length + 3, 5)
    values = [trial.values(shape, dtype) for shape in shapes]
    q, k, v = (trial.operand(each, layout) for each in values)
    wide = [each.astype(float).repeat(4 // each.shape[1], 1) for each in values]
    seen = trial.rng.random((2, 1, length, length + 3)) < 0.7
    seen[0, 0, 2] = False
    hidden, later = (np.where(x, 0, -np.inf) for x in (seen, np.tri(length, length + 3)))
    bias = trial.values((length + 3,), dtype)
    cases = (None, True, later), (seen, False, hidden), (bias, True, bias + later)
    for mask, is_causal, added in cases:
        actual = pt.nn.scaled_dot_product_attention(
            q, k, v, mask, is_causal=is_causal, enable_gqa=True
        )
        tolerance = 4 * epsilon(dtype) + 60 * epsilon(np.result_type(dtype, np.float32))
        trial.expect(
            actual, reference.attention(wide[0], wide[1], wide[2], added), tolerance, dtype
        )
    # Scores beyond float16's range, all equal: the result is the mean of the values.
    large = pt.full((2, length + 3, 8), 200, dtype)
    means = values[2].astype(float).mean(2, keepdims=True).repeat(length + 3, 2)
    trial.expect(pt.nn.scaled_dot_product_attention(large, large, v), means, tolerance, dtype)
    no_keys = pt.nn.scaled_dot_product_attention(q[:, :2], k[..., :0, :], v[..., :0, :])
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
        values = [trial.values(shape, dtype) for shape in shapes]
        size = np.einsum(subscripts, *(np.abs(x).astype(float) for x in values))
        operands = [trial.operand(x, layout if x.size else "C") for x in values]
        expected = np.einsum(subscripts, *map(widened, values))
        trial.expect(
            pt.einsum(subscripts, *operands), expected, sum_tolerance(dtype, 100, size), dtype
        )
    a, b = trial.values((4, 9, 5), dtype), trial.values((5, 4, 20), dtype)
    x, y, axes = trial.operand(a, layout), trial.operand(b, layout), ((0, 2), (1, 0))
    size = np.tensordot(np.abs(a).astype(float), np.abs(b).astype(float), axes)
    expected = np.tensordot(widened(a), widened(b), axes)
    trial.expect(pt.tensordot(x, y, axes), expected, sum_tolerance(dtype, 20, size), dtype)
    square = pt.asarray(a[:, :4, 0])
    trial.expect(pt.einsum("ij->ji", square, out=square), a[:, :4, 0].T)


def cases(menu: Menu) -> Iterator[Case]:
    single, layouts = dtypes.float32, LAYOUTS[:-1]
    numbers = [*dtypes.FLOATS, dtypes.complex64, dtypes.int32] if menu.full else [single]
    floats = dtypes.FLOATS if menu.full else [single]
    small = [name for name in _CONVOLUTIONS if name != "bands"]
    if menu.full:
        yield from menu.cross("nn", "conv", _check_conv, numbers, layouts, small)
    for name in ("2d", "3d", "depthwise", "bands"):
        yield Case("nn", "conv", _check_conv, (single, "C", name), is_large=name == "bands")
    yield from menu.cross("nn", "pools", _check_pools, floats, layouts)
    yield from menu.cross("nn", "image_patches", _check_image_patches, numbers, layouts)
    if menu.full:
        yield from menu.cross("nn", "softmax", _check_softmax, floats, layouts, [3, 37, 1028, 9001])
    for layout, columns in (("C", 1028), ("offset", 9001), ("F", 37)):
        yield Case("nn", "softmax", _check_softmax, (single, layout, columns))
    if menu.full:
        for name, check, kinds, sizes in (
            ("layer_norm", _check_layer_norm, floats, [3, 37, 1028, 9001]),
            ("top_k", _check_top_k, [*floats, dtypes.int8], [9, 22001]),
            ("attention", _check_attention, floats, [21]),
        ):
            yield from menu.cross("nn", name, check, kinds, layouts, sizes)
        yield Case("nn", "attention", _check_attention, (single, "C", 1100), is_large=True)
    yield Case("nn", "layer_norm", _check_layer_norm, (single, "C", 1028))
    yield Case("nn", "top_k", _check_top_k, (single, "F", 22001), is_large=True)
    yield Case("nn", "attention", _check_attention, (single, "C", 21))
    yield from menu.cross("nn", "gelu", _check_gelu, floats, layouts)
    yield from menu.cross("nn", "pad", _check_pad, numbers, layouts)
    yield from menu.cross("nn", "einsum-tensordot", _check_contractions, numbers, layouts)
