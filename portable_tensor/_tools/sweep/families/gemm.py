"""Matrix products, at sizes around the edges of tiles and vectors."""

import math
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt

from ...._core.options import changed_options
from ...._plans.gemm.tile_choice import tile_itemsize
from ...._runtime.devices.settings import TENSOR_CORE_DTYPES
from ...reference.factorisations import doubled
from ...reference.nn import im2col
from ..comparing import compare, epsilon, sum_tolerance, widened
from ..kit import LAYOUTS, Array, DType, Menu, Shape, Trial, dtypes

_SHAPES: dict[str, tuple[Shape, Shape]] = {
    "odd": ((37, 29), (29, 35)),
    "aligned": ((36, 44), (44, 40)),
    "batch": ((2, 1, 9, 17), (3, 17, 11)),
    "stack": ((3, 7, 17), (17, 12)),
    "skinny": ((12, 4100), (4100, 12)),
    "tiny": ((40, 3, 4), (40, 4, 2)),
    "small-stack": ((3, 11, 2, 5), (11, 5, 31)),
    "matrix-vector": ((45, 132), (132,)),
    "vector-matrix": ((133,), (133, 44)),
    "dot": ((301,), (301,)),
    "empty": ((5, 0), (0, 9)),
    "blocks": ((301, 530), (530, 277)),
    "repacked": ((1025, 1027), (1027, 1029)),
}
_LARGE = ("blocks", "repacked")
_TF32_ERROR = 1.25 * 2.0**-10  # each factor is within 5/8 of its tenth bit of fraction


def _reference(a: Array, b: Array) -> tuple[Array, Any]:
    """The product, and the tolerance of a sum of its length."""
    dtype = np.result_type(a, b)
    if dtype.kind not in "fc":
        return np.asarray(a @ b), 0
    # Beyond small sizes, extended precision would take minutes; float64 then errs as much as we do.
    wide = [widened(x) if a.size * b.size < 1e8 else doubled(x) for x in (a, b)]
    expected = np.asarray(wide[0] @ wide[1])
    working = epsilon(np.result_type(dtype, np.float32))
    size = np.abs(a).astype(float) @ np.abs(b).astype(float)
    summing = (2 + math.sqrt(a.shape[-1])) * working * size
    return expected, summing + epsilon(dtype) * np.abs(expected)


def _operands(trial: Trial, shapes: tuple[Shape, Shape], dtype: DType) -> list[Array]:
    if dtype.kind == "b":  # sparse, or every result would be true
        return [trial.rng.random(shape) < (shapes[0][-1] + 1) ** -0.5 for shape in shapes]
    return [trial.values(shape, dtype) for shape in shapes]


def _check_matmul(trial: Trial, dtype: DType, layout: str, shapes: str) -> None:
    a, b = _operands(trial, _SHAPES[shapes], dtype)
    x, y = trial.operand(a, layout), trial.operand(b, layout)
    trial.expect_written(lambda out: pt.matmul(x, y, out=out), layout, *_reference(a, b), dtype)


def _check_gemm(trial: Trial, dtype: DType, layout: str, shapes: str) -> None:
    a, b = _operands(trial, _SHAPES[shapes], dtype)
    product, tolerance = _reference(a, b)
    old = trial.values(product.shape, dtype)
    alpha, beta = {"c": (0.5 - 2j, 1.5j), "f": (-0.75, 2.5)}.get(dtype.kind, (3, 2))
    x, y = trial.operand(a, layout), trial.operand(b, layout)
    gemm = partial(pt.linalg.gemm, x, y, alpha=alpha, beta=beta)
    tolerance = 3 * abs(alpha) * tolerance + 3 * epsilon(dtype) * np.abs(beta * widened(old))
    expected = alpha * product + beta * widened(old)
    trial.expect_written(lambda out: gemm(out=out), layout, expected, tolerance, dtype, old)


def _check_packed(trial: Trial, dtype: DType, layout: str, shapes: str) -> None:
    """The CPU's kernels for large operands, on small ones."""
    with changed_options(always_packs=True):
        _check_matmul(trial, dtype, layout, shapes)


def _check_overlap(trial: Trial, dtype: DType) -> None:
    a, b = _operands(trial, ((36, 36), (36, 36)), dtype)
    x = pt.asarray(a)
    x @= pt.asarray(b)
    trial.expect(x, *_reference(a, b), dtype)


def _check_gram(trial: Trial, dtype: DType, layout: str) -> None:
    """Large enough for the product to compute one triangle. Another view must not pass for a.T."""
    a, x = trial.pair((261, 128 * trial.device.compute_units + 7), dtype, layout)
    trial.expect(x @ x.T, *_reference(a, a.T), dtype)
    trial.expect(x[1:] @ x[:-1].T, *_reference(a[1:], a[:-1].T), dtype)


def _check_mixed_dtypes(trial: Trial, dtype: DType, shapes: str) -> None:
    left, right = _SHAPES[shapes]
    a, b = trial.values(left, dtypes.int8), trial.values(right, dtype)
    promoted = np.result_type(a, b)
    trial.expect(pt.matmul(a, b), *_reference(a.astype(promoted), b.astype(promoted)), promoted)


def _around_tile(trial: Trial, size: Any, depth: int, extra: int, dtype: DType) -> list[Array]:
    shapes = (size.rows + extra, depth + extra), (depth + extra, size.columns + extra)
    return _operands(trial, shapes, dtype)


def _check_tile(trial: Trial, dtype: DType, layout: str, tile: int) -> None:
    """More than one tile each way, with aligned operands and without."""
    size = trial.device.settings.gemm.tiles(tile_itemsize(trial.device, dtype))[tile]
    with changed_options(forced_tile=size):
        for extra in (4, 1):
            a, b = _around_tile(trial, size, 2 * size.depth, extra, dtype)
            x, y = trial.operand(a, layout), trial.operand(b, layout)
            trial.expect(x @ y, *_reference(a, b), dtype)


def _on_cores(trial: Trial, mode: str, tile: int) -> AbstractContextManager[None]:
    return changed_options(
        forced_tile=trial.device.settings.tensor_cores.tiles(mode)[tile],
        matmul_precision=mode if mode.startswith("tf32") else "highest",
    )


def _core_reference(a: Array, b: Array, mode: str) -> tuple[Array, Any]:
    expected, tolerance = _reference(a, b)
    return expected, tolerance + (mode == "tf32") * _TF32_ERROR * (np.abs(a) @ np.abs(b))


def _check_cores(trial: Trial, dtype: DType, mode: str, layout: str, tile: int) -> None:
    """Inner and edge tiles, and more slices than stages, with aligned operands and without."""
    size = trial.device.settings.tensor_cores.tiles(mode)[tile]
    for extra in (8, 1):
        a, b = _around_tile(trial, size, max((size.stages + 1) * size.depth, 64), extra, dtype)
        x, y = trial.operand(a, layout), trial.operand(b, layout)
        with _on_cores(trial, mode, tile):
            trial.expect(x @ y, *_core_reference(a, b, mode), dtype)


def _check_cores_scaled(trial: Trial, dtype: DType, mode: str, shapes: str) -> None:
    with _on_cores(trial, mode, -1):
        _check_gemm(trial, dtype, "C", shapes)


def _check_cores_infinite(trial: Trial, dtype: DType, mode: str) -> None:
    """Infinity and NaN reach their own rows and columns, and no others."""
    a, b = (trial.rng.integers(1, 4, shape).astype(dtype) for shape in ((24, 72), (72, 24)))
    a[3, 5], b[70, 9], a[20, 0] = np.inf, -np.inf, np.nan
    with _on_cores(trial, mode, -1):
        trial.expect(pt.matmul(a, b), np.einsum("ik,kj->ij", a, b), 0, dtype)


def _check_cores_windows(trial: Trial, dtype: DType, mode: str) -> None:
    image, filters = _operands(trial, ((2, 8, 7, 6), (20, 8, 3, 3)), dtype)
    columns = im2col(image, (3, 3), (1, 1), (1, 1), (1, 1)).reshape(2, 72, -1)
    with _on_cores(trial, mode, -1):
        actual = pt.nn.conv(pt.asarray(image), pt.asarray(filters), padding=1)
    expected = _core_reference(filters.reshape(20, -1), columns, mode)
    trial.expect(actual.reshape(2, 20, -1), *expected, dtype)


def _core_cases(menu: Menu) -> None:
    settings = menu.device.settings
    if settings.gemm.form != "gpu" or settings.tensor_cores.form == "none":
        return
    for mode, dtype in TENSOR_CORE_DTYPES.items():
        tiles = range(len(settings.tensor_cores.tiles(mode)))
        if not tiles:
            continue
        for tile in tiles:
            menu.cross("cores", _check_cores, [dtype], [mode], ["C", "F", "mixed"], [tile])
        if menu.full or mode == "tf32x3":
            menu.add("cores-infinite", _check_cores_infinite, dtype, mode)
            menu.add("cores-windows", _check_cores_windows, dtype, mode)
        for shapes in ("batch", "skinny", *_LARGE) if menu.full and mode != "tf32" else ():
            is_large = shapes != "batch"
            menu.add("cores-gemm", _check_cores_scaled, dtype, mode, shapes, is_large=is_large)


def _check_triangles(trial: Trial, dtype: DType, layout: str) -> None:
    values, x = trial.pair((2, 35, 41), dtype, layout)
    trial.expect_bits_written(lambda out: pt.tril(x, -2, out=out), layout, np.tril(values, -2))
    trial.expect(pt.triu(x, 3, out=x), np.triu(values, 3))
    trial.expect(pt.triu(x[:, :0]), values[:, :0])
    trial.expect(pt.tril(x[0, ::-1], 99, out=x[0]), np.triu(values, 3)[0, ::-1])


def _check_diagonals(trial: Trial, dtype: DType, layout: str) -> None:
    values, x = trial.pair((5, 9, 7), dtype, layout)
    for offset in (0, 2, -3, 40):
        trial.expect(pt.diagonal(x, offset, 2, 0), np.diagonal(values, offset, 2, 0))
        size = np.linalg.trace(np.abs(values).astype(float), offset=offset)
        tolerance = sum_tolerance(dtype, 9, size)
        expected = np.linalg.trace(widened(values), offset=offset)
        trial.expect(pt.linalg.trace(x, offset=offset), expected, tolerance, np.trace(values).dtype)


def _check_vector_products(trial: Trial, dtype: DType, layout: str) -> None:
    (a, x), (b, y) = trial.pair((5, 70), dtype, layout), trial.pair((70,), dtype, layout)
    products = np.outer(widened(a[0]), widened(b))
    trial.expect(pt.outer(x[0], y), products, 2 * epsilon(dtype) * np.abs(products), dtype)
    trial.expect(pt.vecdot(x[:, :0], y[:0]), np.zeros(5, dtype))
    tolerance = sum_tolerance(dtype, 70, np.abs(a).astype(float) @ np.abs(b).astype(float))
    compare(pt.vecdot(x, y, out=x[:, 3]).numpy(), np.vecdot(widened(a), widened(b)), tolerance)


def cases(menu: Menu) -> None:
    every, single = dtypes.NUMERIC, dtypes.float32
    menu.cross("tril-triu", _check_triangles, every, LAYOUTS)
    menu.cross("diagonal-trace", _check_diagonals, every, LAYOUTS[:-1])
    menu.cross("outer-vecdot", _check_vector_products, every, LAYOUTS[:-1])
    shapes = [name for name in _SHAPES if name not in _LARGE]
    for name in _SHAPES:
        menu.add("matmul", _check_matmul, single, "C", name, is_large=name in _LARGE)
    menu.cross("matmul", _check_matmul, every, LAYOUTS, ["odd", "aligned"], sample=3)
    menu.add("matmul", _check_matmul, dtypes.complex64, "mixed", "odd")
    if menu.full:
        menu.cross("matmul", _check_matmul, every, ["C", "strided"], shapes[2:])
        for dtype in (dtypes.float16, dtypes.float64, dtypes.complex64):
            menu.add("matmul", _check_matmul, dtype, "strided", "repacked", is_large=True)
        for dtype in every:
            menu.add("matmul", _check_matmul, dtype, "mixed", "blocks", is_large=True)
    scaled = ["odd", "skinny", "matrix-vector", "small-stack"]
    menu.cross("gemm", _check_gemm, every[1:], ["C", "F", "strided"], scaled, sample=3)
    for dtype, layout in [(single, "F"), *[(single, "strided"), (dtypes.float64, "C")] * menu.full]:
        menu.add("matmul-gram", _check_gram, dtype, layout, is_large=True)
    menu.cross("matmul-overlap", _check_overlap, every)
    menu.cross("matmul-mixed", _check_mixed_dtypes, every, ["aligned", "dot", "small-stack"])

    _core_cases(menu)
    settings = menu.device.settings.gemm
    if settings.form == "cpu":
        for name in ("odd", "skinny"):
            menu.add("matmul-packed", _check_packed, single, "mixed", name)
        choices = every, ["C", "F", "strided"], ["odd", "batch"]
        menu.cross("matmul-packed", _check_packed, *choices, sample=2)
    for dtype in (single, dtypes.complex64, dtypes.float64, dtypes.complex128):
        is_sampled = dtype != dtypes.complex64
        if settings.form == "gpu" and (menu.full or is_sampled):
            for tile in range(len(settings.tiles(tile_itemsize(menu.device, dtype)))):
                menu.cross("tile", _check_tile, [dtype], ["C", "F", "mixed"], [tile])
