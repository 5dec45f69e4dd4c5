"""Functions over coordinates, and users' templates."""

import importlib.util
import itertools
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ..comparing import compare, compare_bits, require
from ..kit import INDEX_DTYPES, LAYOUTS, REALS, DType, Menu, Trial, dtypes

_SHAPE = (35, 67)
_MODES: dict[Any, Any] = {"clamp": "edge"} | {x: x for x in ("wrap", "reflect", "constant")}


def _stencil(index: Any, x: Any) -> None:
    i, j = index
    x[i, j] = x[i - 1, j] + x[i + 1, j] - x[i, j + 70] + x[i, j]


def _check_stencil(trial: Trial, dtype: DType, layout: str, mode: Any) -> None:
    values = trial.values(_SHAPE, dtype)
    extra = {"constant_values": 1} if mode == "constant" else {}
    padded = np.pad(values, ((1, 1), (0, 70)), _MODES[mode], **extra)
    expected = padded[:-2, :67] + padded[2:, :67] - padded[1:-1, 70:] + values

    def write(x: Any) -> None:
        pt.for_each(_SHAPE, _stencil, pt.boundary(x, mode, 1))

    trial.expect_written(write, layout, expected, old=values)
    write(values)
    compare(values, expected)


def _shuffle(index: Any, out: Any, x: Any, places: Any) -> None:
    out[places[index]] = x[places[index] // 2]
    out[places[index]] += x[index]  # sees its own write


def _check_gather_scatter(trial: Trial, dtype: DType, layout: str) -> None:
    values, places = trial.values((77,), dtype), trial.rng.permutation(77)
    expected = np.empty_like(values)
    expected[places] = values[places // 2] + values
    x, there = trial.operand(values, layout), trial.operand(places, layout)
    shuffle = partial(pt.for_each, 77, _shuffle)
    trial.expect_written(lambda out: shuffle(out, x, there), layout, expected)
    pt.for_each(0, _shuffle, x, x, there)
    trial.expect(x, values)
    refused = partial(trial.expect_error, IndexError)
    for stray in (-1, 77, 2**32):
        there[5] = stray
        # `written` checks that the elements around the output stay.
        trial.written(lambda out: refused(partial(shuffle, out, x, there)), (77,), dtype, layout)


_BODY = """
    % if subtracts:
    ${y.flat()} -= factor * ${x.at(*y.coordinates()[::-1])};
    % endif
    """
_AXPY = pt.Kernel("axpy", ["y", "x", "factor"], _BODY, outputs=["y"])


def _check_kernel(trial: Trial, dtype: DType, layout: str) -> None:
    values, axpy = trial.values((35, 35), dtype), partial(_AXPY, subtracts=True)
    expected = values - 3 * values[::-1].T
    trial.expect_written(lambda y: axpy(y, y[::-1], dtype.type(3)), layout, expected, old=values)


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
    for function, expected in (_ramp, np.arange(count).reshape(shape)), (_identity, np.eye(*shape)):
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
        is_near = abs(drawn.mean() - mean) < error and abs(drawn.std() - deviation) < error
        require(is_near, f"mean {drawn.mean()}, deviation {drawn.std()}")
        host_only.host = mirror.host
        for matrix in (tensor, host_only.host):
            pt.for_each(shape, _relu, matrix, 0.1)
        mirror.sync_host()
        compare_bits(mirror.host, host_only.host)
        compare(mirror.host, np.maximum(drawn, dtype.type(0.1)))


def _check_cuda(trial: Trial, dtype: DType, layout: str) -> None:
    from portable_tensor.cupy._cuda_c import ElementwiseKernel, ReductionKernel

    values = trial.values(_SHAPE, dtype)
    x, negate = trial.operand(values, layout), ElementwiseKernel("T x", "T y", "y = -x")
    trial.expect_written(partial(negate, x), layout, -values)
    largest = ReductionKernel("T x", "T y", "x", "max(a, b)", "y = a", 0)
    trial.expect(largest(x, axis=0), values.max(0, initial=0))


def cases(menu: Menu) -> None:
    numbers = (*dtypes.FLOATS, dtypes.int8, dtypes.int64)
    every = (*numbers, dtypes.complex64)
    menu.cross("stencil", _check_stencil, every, LAYOUTS[:-1], list(_MODES), sample=4)
    menu.cross("gather-scatter", _check_gather_scatter, every, ["offset", "strided"])
    menu.cross("kernel", _check_kernel, numbers[1:], LAYOUTS[:-1])
    missing = None if importlib.util.find_spec("clang") else "needs the extra `cupy`"
    for dtype, layout in zip(numbers, itertools.cycle(("offset", "strided"))):
        menu.add("cuda", _check_cuda, dtype, layout, skip=missing)
    menu.family = "scenarios"
    for dtype, order, index in itertools.product(REALS, "CF", INDEX_DTYPES):
        menu.add("for-each", tensor_for_each, dtype, order, index=index, is_large=True)
