"""Functions over coordinates, and users' templates."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

import portable_tensor as pt

from ...._core import dtypes
from ...._core.dtypes import DType
from ..case import INDEX_DTYPES, Case, Menu
from ..comparing import compare, compare_bits, require
from ..trial import LAYOUTS, Trial

_SHAPE = (35, 67)
_NUMPY_MODES: dict[Any, Any] = {
    "clamp": "edge",
    "wrap": "wrap",
    "reflect": "reflect",
    "constant": "constant",
}


def _stencil(index: Any, x: Any) -> None:
    i, j = index
    x[i, j] = x[i - 1, j] + x[i + 1, j] - x[i, j + 70] + x[i, j]


def _check_stencil(trial: Trial, dtype: DType, layout: str, mode: Any) -> None:
    values = trial.values(_SHAPE, dtype)
    extra = {"constant_values": 1} if mode == "constant" else {}
    padded = np.pad(values, ((1, 1), (0, 70)), _NUMPY_MODES[mode], **extra)
    expected = padded[:-2, :67] + padded[2:, :67] - padded[1:-1, 70:] + values
    actual = trial.written(
        lambda x: pt.for_each(_SHAPE, _stencil, pt.boundary(x, mode, 1)),
        _SHAPE,
        dtype,
        layout,
        values,
    )
    compare(actual, expected)
    pt.for_each(_SHAPE, _stencil, pt.boundary(values, mode, 1))
    compare(values, expected)


def _shuffle(index: Any, out: Any, x: Any, places: Any) -> None:
    out[places[index]] = x[places[index] // 2]
    out[places[index]] += x[index]  # sees its own write


def _check_gather_scatter(trial: Trial, dtype: DType, layout: str) -> None:
    values, places = trial.values((77,), dtype), trial.rng.permutation(77)
    expected = np.empty_like(values)
    expected[places] = values[places // 2] + values
    x, there = trial.operand(values, layout), trial.operand(places, layout)
    compare(
        trial.written(lambda out: pt.for_each(77, _shuffle, out, x, there), (77,), dtype, layout),
        expected,
    )
    pt.for_each(0, _shuffle, x, x, there)
    trial.expect(x, values)
    for stray in (-1, 77, 2**32):
        there[5] = stray
        # `written` checks that the elements around the output stay.
        trial.written(
            lambda out: trial.expect_error(
                IndexError, lambda: pt.for_each(77, _shuffle, out, x, there)
            ),
            (77,),
            dtype,
            layout,
        )


_AXPY = pt.Kernel(
    "axpy",
    ["y", "x", "factor"],
    """
    % if subtracts:
    ${y.flat()} -= factor * ${x.at(*y.coordinates()[::-1])};
    % endif
    """,
    outputs=["y"],
)


def _check_kernel(trial: Trial, dtype: DType, layout: str) -> None:
    values = trial.values((35, 35), dtype)
    actual = trial.written(
        lambda y: _AXPY(y, y[::-1], dtype.type(3), subtracts=True),
        values.shape,
        dtype,
        layout,
        values,
    )
    compare(actual, values - 3 * values[::-1].T)


def _ramp(index: Any, m: Any) -> None:
    m[index] = index[0] * m.shape[1] + index[1]


def _identity(index: Any, m: Any) -> None:
    m[index] = index[0] == index[1]


def _relu(index: Any, m: Any, threshold: float) -> None:
    m[index] = np.maximum(m[index], threshold)


def tensor_for_each(trial: Trial, dtype: DType, order: str) -> None:
    """CUTLASS's TensorForEach."""
    shape = (517, 117)
    mirror = pt.Mirror(shape, dtype, order=order)
    host_only = pt.Mirror(shape, dtype, device_backed=False, order=order)
    tensor, count = mirror.tensor, 517 * 117
    assert tensor is not None
    tensor.fill(2.5)
    trial.expect(tensor, np.full(shape, 2.5, dtype))
    for function, expected in (
        (_ramp, np.arange(count).reshape(shape)),
        (_identity, np.eye(*shape)),
    ):
        for matrix in (tensor, host_only.host):
            pt.for_each(shape, function, matrix)
            compare(np.asarray(matrix), expected)

    rng = pt.random.default_rng(2080)
    for draw, parameters, mean, deviation in (
        (rng.uniform, (-16, 16), 0, 32 / 12**0.5),
        (rng.normal, (-1, 4), -1, 4),
    ):
        draw(*parameters, out=tensor)
        mirror.sync_host()
        drawn, error = mirror.host.astype(float), 5 * deviation / count**0.5
        require(
            abs(drawn.mean() - mean) < error and abs(drawn.std() - deviation) < error,
            f"mean {drawn.mean()}, deviation {drawn.std()}",
        )
        host_only.host = mirror.host
        for matrix in (tensor, host_only.host):
            pt.for_each(shape, _relu, matrix, 0.1)
        mirror.sync_host()
        compare_bits(mirror.host, host_only.host)
        compare(mirror.host, np.maximum(drawn, dtype.type(0.1)))


def cases(menu: Menu) -> Iterator[Case]:
    floats = dtypes.FLOATS
    numbers = (*floats, dtypes.int8, dtypes.int64)
    every = (*numbers, dtypes.complex64)
    yield from menu.cross(
        "custom", "stencil", _check_stencil, every, LAYOUTS[:-1], list(_NUMPY_MODES), sample=4
    )
    yield from menu.cross(
        "custom", "gather-scatter", _check_gather_scatter, every, ["offset", "strided"]
    )
    yield from menu.cross("custom", "kernel", _check_kernel, numbers[1:], LAYOUTS[:-1])
    for dtype, order, index_dtype in itertools.product(floats[1:], "CF", INDEX_DTYPES):
        yield Case(
            "scenarios", "for-each", tensor_for_each, (dtype, order), index_dtype, is_large=True
        )
