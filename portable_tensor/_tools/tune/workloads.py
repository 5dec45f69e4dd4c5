"""The work that candidates are timed on, each piece with a check of its whole result."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

import portable_tensor as pt

from ..bench.runners import Array, has_room, normal
from ..reference import factorisations as residuals
from ..reference import nn as networks


class Sizes(NamedTuple):
    side: int  # of a square array that is larger than the caches
    order: int  # of a product that fills the device


class Workload(NamedTuple):
    call: Callable[..., Any]  # takes `arrays` as tensors, and gives one or several
    arrays: tuple[Array, ...]
    is_right: Callable[..., Any]  # takes those as arrays


def sizes_for(device: pt.Device) -> Sizes:
    if device.kind == "gpu":
        return Sizes(6144, 4096) if has_room(device) else Sizes(4096, 2048)
    return Sizes(3072, 1024)


def _signs(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """-1, 0 and 1, whose sums are exact in any order and precision."""
    return np.random.default_rng(shape).integers(-1, 2, shape, np.int8).astype(dtype)


def _exact(call: Callable[..., Any], *arrays: Array, twin: Any = None) -> Workload:
    return Workload(call, arrays, functools.partial(np.array_equal, (twin or call)(*arrays)))


def _close(call: Callable[..., Any], x: Array, expected: Array) -> Workload:
    allowed = 1e-5 * np.abs(expected).max()
    return Workload(call, (x,), lambda result: np.abs(result - expected).max() <= allowed)


def transfers(sizes: Sizes) -> list[Workload]:
    x = normal((sizes.side, sizes.side))
    is_same = functools.partial(np.array_equal, x)
    return [Workload(lambda: pt.asarray(x), (), is_same), Workload(pt.Tensor.numpy, (x,), is_same)]


def maps(sizes: Sizes) -> list[Workload]:
    x = normal((sizes.side, sizes.side))
    return [
        _exact(lambda x: x + x, x),
        _exact(lambda x: x[:, 1:] * x[0, 1:], x),
        _exact(lambda x: x.T.copy("C"), x),
    ]


def reductions(sizes: Sizes) -> list[Workload]:
    x = _signs(sizes.side, sizes.side)
    rows = x[: sizes.side // 2]
    return [
        _exact(lambda x: x.sum(), x),
        _exact(lambda x: x.sum(axis=0), x),
        _exact(lambda x: x.sum(axis=1), x),
        _exact(lambda x: x.reshape(-1, 64).max(axis=1), x),
        _close(pt.nn.softmax, rows, np.exp(networks.log_softmax(rows, -1))),
    ]


def windows(sizes: Sizes) -> list[Workload]:
    x, pairs = _signs(max(sizes.side**2 // 2**21, 1), 64, 56, 56), [(3, 3), *[(1, 1)] * 3]
    columns = networks.im2col(x, *pairs)
    covering = networks.im2col(np.ones((1, 1, 56, 56), x.dtype), *pairs).sum(axis=1)
    sums = functools.partial(pt.nn.col2im, spatial_shape=(56, 56), kernel=3, padding=1)
    unfolded = _exact(lambda x: pt.nn.im2col(x, 3, padding=1), x, twin=lambda _: columns)
    return [unfolded, _exact(sums, columns, twin=lambda _: x * covering)]


def _product(rows: int, columns: int, depth: int, dtype: DTypeLike, precision: str) -> Workload:
    def multiply(a: pt.Tensor, b: pt.Tensor) -> pt.Tensor:
        with pt.options(matmul_precision=precision):
            return a @ b

    a, b = _signs(rows, depth, dtype=dtype), _signs(depth, columns, dtype=dtype)[::-1].copy()
    # Freivalds' check: exact, and far quicker than a product on the host.
    weights = np.random.default_rng(0).integers(1, 2**16, columns).astype(float)
    expected = a @ (b @ weights)
    return Workload(multiply, (a, b), lambda result: np.array_equal(result @ weights, expected))


def products(dtype: DTypeLike, sizes: Sizes, precision: str = "highest") -> list[Workload]:
    """The largest comes first: it sets a tile's `speed`."""
    n = sizes.order // (2 if np.dtype(dtype).itemsize == 16 else 1)
    shapes = (n, n, n), (n // 2 + 1, n // 2 + 3, n // 2 - 1), (n, n // 4, n // 8)
    return [_product(*shape, dtype, precision) for shape in shapes]


def factorisations(sizes: Sizes) -> list[Workload]:
    n = sizes.order // 4
    a, b = normal((n, n)), normal((n, 4), seed=1)
    definite = a @ a.T / np.float32(n) + np.eye(n, dtype=a.dtype)
    cholesky, limit = functools.partial(residuals.of_cholesky, definite), residuals.LIMIT
    return [
        Workload(pt.linalg.cholesky, (definite,), lambda factor: cholesky(factor) < limit),
        Workload(pt.linalg.solve, (a, b), lambda x: residuals.of_solution(a, x, b) < limit),
    ]


def decompositions(sizes: Sizes) -> list[Workload]:
    n = sizes.order // 8
    tall = normal((32 * n, 32))
    symmetric = normal((n, n)) + normal((n, n)).T

    def factors(a: Array, q: Array, rest: Array) -> bool:
        errors = residuals.product_residual(a, q, rest, a.shape[1]), residuals.orthogonality(q)
        return all(error < residuals.LIMIT for error in errors)

    return [
        Workload(pt.linalg.eigh, (symmetric,), lambda w, v: factors(symmetric, v, (v * w).T)),
        Workload(pt.linalg.qr, (tall,), lambda q, r: factors(tall, q, r)),
    ]


def sorts(sizes: Sizes) -> list[Workload]:
    x = normal((sizes.side // 8 * sizes.side,))
    places = np.random.default_rng(0).integers(0, len(x), len(x))
    return [
        _exact(pt.sort, x, twin=np.sort),
        _exact(pt.argsort, x.reshape(-1, 64), twin=lambda x: np.argsort(x, kind="stable")),
        _exact(pt.take, x, places, twin=np.take),
    ]


def draws(sizes: Sizes) -> list[Workload]:
    count = sizes.side**2
    expected = np.random.Generator(np.random.Philox(0)).random(count, np.float32)

    def draw(method: str) -> Callable[[], pt.Tensor]:
        return lambda: getattr(pt.random.default_rng(0), method)(count, np.float32)

    def is_normal(values: Array) -> bool:
        mean, square = values.mean(dtype=float), np.square(values).mean(dtype=float)
        return abs(mean) < 6 / sizes.side and abs(square - 1) < 9 / sizes.side

    return [
        Workload(draw("random"), (), functools.partial(np.array_equal, expected)),
        Workload(draw("standard_normal"), (), is_normal),
    ]


def scans(sizes: Sizes) -> list[Workload]:
    x = _signs(sizes.side, sizes.side)
    return [
        _exact(pt.cumulative_sum, x.reshape(-1), twin=np.cumsum),
        _exact(lambda x: pt.cumulative_sum(x, axis=1), x, twin=lambda x: x.cumsum(1)),
        _exact(lambda x: pt.nonzero(x)[0], x.reshape(-1), twin=np.flatnonzero),
    ]


def transforms(sizes: Sizes) -> list[Workload]:
    x = normal((sizes.side**2 // 2**14, 2 * 4096)).view(np.complex64)
    return [_close(pt.fft.fft, rows, np.fft.fft(rows)) for rows in (x, x.reshape(-1, 256))]
