"""qr, eigh, svd and what is built on them, judged by LAPACK's scaled residuals."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

import portable_tensor as pt

from ....linalg import _householder as householder
from ...reference import factorisations as residuals
from ...reference.factorisations import LIMIT, adjoint, doubled, orthogonality, product_residual
from ..comparing import compare, epsilon, require, require_small
from ..kit import INEXACT, LAYOUTS, Array, DType, Menu, Shape, Trial, dtypes

# Sizes around the edges of crews, vectors, panels, Jacobi blocks and chunks.
_EDGES = (15, 16, 17, 31, 32, 33, 63, 64, 65, 96, 97, 127, 128, 129)
_SQUARE: dict[str, list[Shape]] = {
    "tiny": [(1, 1), (2, 2), (2, 1, 3, 3)],
    "small": [(7, 7)],
    "panels": [(34, 34)],
    "empty": [(0, 0), (2, 0, 0), (0, 3, 3)],
    "edges": [(n, n) for n in _EDGES],
    "blocks": [(65, 65), (129, 129)],
    "batch": [(1000, 5, 5), (3, 70, 70)],
    "large": [(257, 257), (650, 650)],
}
_OBLONG: dict[str, list[Shape]] = {
    "tiny": [(1, 1), (4, 1), (1, 4), (2, 1, 3, 2)],
    "small": [(7, 5), (5, 7)],
    "panels": [(35, 33)],
    "chunks": [(515, 2)],
    "empty": [(0, 0), (3, 0), (2, 0, 3), (0, 3, 2)],
    "edges": [*((n, n) for n in _EDGES), (65, 33), (33, 65), (512, 9), (513, 9), (9, 1025)],
    "blocks": [(65, 65), (17, 129), (97, 97), (98, 101)],
    "batch": [(1000, 5, 4), (3, 70, 70), (2, 1100, 6)],
    "tall": [(20_011, 33)],
    "large": [(300, 257)],
}
# Large enough for qr to update with the matrix product.
_FOR_PRODUCTS: dict[str, list[Shape]] = {"wide": [(36, 30_000)], "gemm": [(1100, 1030)]}
_LARGE = (*_FOR_PRODUCTS, "edges", "blocks", "batch", "tall", "large")
_CONTENTS = ("normal", "conditioned", "repeated", "deficient", "ones", "zeros", "huge", "minute")


def _with_spectrum(trial: Trial, shape: Shape, dtype: DType, values: Any, hermitian: bool) -> Any:
    shapes = [(*shape[:-2], side, len(values)) for side in shape[-2:]]
    u, v = (np.linalg.qr(doubled(trial.values(each, dtype))).Q for each in shapes)
    signs = (-1) ** np.arange(len(values)) if hermitian else 1
    return (u * values * signs) @ adjoint(u if hermitian else v)


def _matrix(trial: Trial, shape: Shape, dtype: DType, content: str, hermitian: bool = False) -> Any:
    n, is_double = min(shape[-2:]), dtypes.is_double(dtype)
    spectra = {
        "conditioned": np.geomspace(1, 1e-12 if is_double else 1e-4, n),
        "repeated": 1.0 + np.arange(n) // max(n // 2, 1),
        "deficient": np.where(np.arange(n) < n // 2, np.linspace(1, 2, n), 0),
    }
    if content in spectra:
        a = _with_spectrum(trial, shape, dtype, spectra[content], hermitian)
    elif content in ("ones", "zeros"):
        a = np.full(shape, float(content == "ones"))
    elif content == "wilkinson":  # pairs of eigenvalues that agree to many digits
        a = np.diag(np.abs(np.arange(n) % 21 - 10.0)) + np.eye(n, k=1) + np.eye(n, k=-1)
        a = np.broadcast_to(a, shape)
    else:
        extreme = 1e250 if is_double else 1e25
        a = trial.values(shape, dtype) * {"huge": extreme, "minute": 1 / extreme}.get(content, 1)
    return np.asarray((a + adjoint(a)) / 2 if hermitian else a, dtype)


def _spectrum(a: Array, is_hermitian: bool) -> Array:
    """LAPACK's, but exact for a matrix of ones, where LAPACK is off by up to 45 epsilons."""
    if a.size and (a == 1).all():
        values = np.zeros((*a.shape[:-2], min(a.shape[-2:])))
        values[..., -1 if is_hermitian else 0] = math.sqrt(a.shape[-2] * a.shape[-1])
        return values
    return np.linalg.eigvalsh(doubled(a)) if is_hermitian else np.linalg.svdvals(doubled(a))


def _downloaded(tensor: pt.Tensor, shape: Shape, dtype: DType) -> Array:
    found, expected = (tensor.shape, tensor.dtype), (shape, dtype)
    require(found == expected, f"shape and dtype {found}, expected {expected}")
    return tensor.numpy()


def _at_shapes(check: Any, trial: Trial, dtype: DType, layout: str, content: str, of: str) -> None:
    is_square = check is _check_eigh
    for turn, shape in enumerate((_SQUARE if is_square else _OBLONG | _FOR_PRODUCTS)[of]):
        # Every other Hermitian matrix is given by its upper triangle. Tall ones skip the full Q.
        variant = turn % 2 == 1 if is_square else of not in ("chunks", "tall")
        check(trial, _matrix(trial, shape, dtype, content, is_square), layout, variant)


def _check_qr(trial: Trial, a: Array, layout: str, with_full: bool) -> None:
    *batch, rows, columns = a.shape
    x = trial.operand(a, layout)
    results = [(pt.linalg.qr(x), min(rows, columns))]
    if rows > columns and with_full:
        results.append((pt.linalg.qr(x, mode="complete"), rows))
    for result, inner in results:
        q = _downloaded(result.Q, (*batch, rows, inner), a.dtype)
        r = _downloaded(result.R, (*batch, inner, columns), a.dtype)
        require(not np.tril(r, -1).any(), f"shape {a.shape}: R is not triangular")
        residual = product_residual(a, q, r, min(rows, columns))
        require_small(a.shape, residual=residual, orthogonality=orthogonality(q))
    r = results[0][0].R.numpy()
    trial.expect_written(lambda out: pt.linalg.qr(x, "r", out=out), layout, r)


def _check_eigh(trial: Trial, a: Array, layout: str, is_upper: bool) -> None:
    n, real = a.shape[-1], dtypes.real_of(a.dtype)
    is_read = np.tri(n, dtype=bool).T if is_upper else np.tri(n, dtype=bool)
    x = trial.operand(np.where(is_read, a, np.nan), layout)
    half: Any = "U" if is_upper else "L"
    result = pt.linalg.eigh(x, half)
    w = _downloaded(result.eigenvalues, a.shape[:-1], real)
    v = _downloaded(result.eigenvectors, a.shape, a.dtype)
    require((np.diff(w) >= 0).all(), f"shape {a.shape}: the eigenvalues do not ascend")
    alone = trial.written(lambda out: pt.linalg.eigvalsh(x, half, out=out), w.shape, real, layout)
    expected = _spectrum(a, is_hermitian=True)
    require_small(
        a.shape,
        residual=product_residual(a, doubled(v) * w[..., None, :], adjoint(v), n),
        orthogonality=orthogonality(v),
        error=residuals.spectrum_error(w, expected),
        eigvalsh_error=residuals.spectrum_error(alone, expected),
    )


def _check_svd(trial: Trial, a: Array, layout: str, with_full: bool) -> None:
    *batch, rows, columns = a.shape
    n, real, x = min(rows, columns), dtypes.real_of(a.dtype), trial.operand(a, layout)
    expected = _spectrum(a, is_hermitian=False)
    for is_full in (False, True)[: 1 + (with_full and rows != columns)]:
        result = pt.linalg.svd(x, full_matrices=is_full)
        u = _downloaded(result.U, (*batch, rows, rows if is_full else n), a.dtype)
        s = _downloaded(result.S, (*batch, n), real)
        vh = _downloaded(result.Vh, (*batch, columns if is_full else n, columns), a.dtype)
        require((np.diff(s) <= 0).all() and (s >= 0).all(), f"shape {a.shape}: S does not descend")
        scaled = doubled(u[..., :n]) * s[..., None, :]
        require_small(
            a.shape,
            residual=product_residual(a, scaled, vh[..., :n, :], columns),  # as LAPACK's xBDT01
            orthogonality_of_u=orthogonality(u),
            orthogonality_of_v=orthogonality(adjoint(vh)),
            error=residuals.spectrum_error(s, expected),
        )
    alone = trial.written(lambda out: pt.linalg.svdvals(x, out=out), expected.shape, real, layout)
    require_small(a.shape, svdvals_error=residuals.spectrum_error(alone, expected))


def _check_not_finite(trial: Trial, dtype: DType) -> None:
    """The other matrices of the batch are as they would be alone."""
    a = _matrix(trial, (3, 5, 5), dtype, "normal", True)
    a[0, 3, 1], a[2, 2, 2] = np.nan, np.inf
    x = pt.asarray(a)
    linalg = pt.linalg
    functions: Any = linalg.eigh, linalg.svd, lambda x: (linalg.eigvalsh(x), linalg.svdvals(x))
    for function in functions:
        for result, alone in zip(function(x), function(x[1])):
            expected = np.full(result.shape, np.nan, result.dtype)
            expected[1] = alone.numpy()
            trial.expect(result, expected)
    has_nan = np.isnan(pt.linalg.qr(x).R.numpy()).any((1, 2))
    compare(has_nan, [True, False, True])


def _check_overlap(trial: Trial, dtype: DType) -> None:
    a = _matrix(trial, (6, 6), dtype, "repeated", True)
    calls: list[tuple[Callable[..., pt.Tensor], Callable[[pt.Tensor], pt.Tensor]]] = [
        (pt.linalg.pinv, lambda x: x.T),
        (lambda x, out=None: pt.linalg.qr(x, "r", out=out), lambda x: x),
        (pt.linalg.eigvalsh, lambda x: pt.real(x)[:, 0]),
        (pt.linalg.svdvals, lambda x: pt.real(x)[2]),
        (lambda x, out=None: pt.linalg.norm(x, axis=0, out=out), lambda x: pt.real(x)[:, 1]),
    ]
    for function, part in calls:
        x = pt.asarray(a)
        expected = function(x).numpy()
        trial.expect(function(x, out=part(x)), expected, 8 * epsilon(dtype))


def _check_least_squares(trial: Trial, a: Array, layout: str, _: bool) -> None:
    """The singular values that count lie between 1 and 3."""
    *batch, rows, columns = a.shape
    x, b = trial.operand(a, layout), trial.values((*batch, rows, 2), a.dtype)
    tolerance = LIMIT * epsilon(a.dtype)
    inverse = np.linalg.pinv(doubled(a), rcond=1e-3)
    rank = (np.linalg.svdvals(doubled(a)) > 1e-3).sum(-1)
    trial.expect_written(lambda y: pt.linalg.pinv(x, out=y), layout, inverse, tolerance, a.dtype)
    trial.expect(pt.linalg.matrix_rank(x), rank, dtype=dtypes.int64)
    result = pt.linalg.lstsq(x, trial.operand(b, layout))
    size = np.linalg.norm(b, axis=-2)
    trial.expect(result.solution, inverse @ b, tolerance * size[..., None, :], a.dtype)
    trial.expect(result.rank, rank, dtype=dtypes.int32)
    if rows > columns and np.all(rank == columns):
        squares = (np.abs(a @ inverse @ b - b) ** 2).sum(-2)
        trial.expect(result.residuals, squares, tolerance * size**2, dtypes.real_of(a.dtype))
    else:
        require(result.residuals.shape == (0,), f"shape {a.shape}: the residuals are not empty")


def _check_norm(trial: Trial, dtype: DType, layout: str, content: str, kind: str) -> None:
    a = _matrix(trial, (2, 6, 5), dtype, content)
    x, real = trial.operand(a, layout), dtypes.real_of(dtype)
    scale = float(np.abs(a).max()) or 1.0  # NumPy's own sums of powers would overflow
    shrunk = doubled(a) / scale
    orders: dict[str, list[Any]] = {
        "vector": [2, 1, math.inf],
        "powers": [3, -1.5, 0, -math.inf],
        "matrix": ["fro", "nuc", 2, -2, 1, -1, math.inf, -math.inf],
    }
    for order in orders[kind]:
        axis = (2, 1) if kind == "matrix" else 2
        expected = np.linalg.norm(shrunk, order, axis) * (scale if order else 1)
        tolerance = LIMIT * epsilon(dtype) * (np.maximum(expected, scale) if order else 0)
        trial.expect(pt.linalg.norm(x, order, axis), expected, tolerance, real)
        if kind == "matrix":
            found = pt.linalg.matrix_norm(x.mT, ord=order, keepdims=True)[:, 0, 0]
        else:
            found = pt.linalg.vector_norm(x, axis=-1, ord=order, keepdims=True)[..., 0]
        trial.expect(found, expected, tolerance, real)
    trial.expect(pt.linalg.norm(x[:, :0], axis=1), np.zeros((2, 5), real))


def _check_qr_in_blocks(trial: Trial, dtype: DType) -> None:
    """The way of large matrices, at a size that a simulator can take."""
    with mock.patch.multiple(
        householder, _LEAST_PRODUCT_LINES=1, _CPU_LEAST_PRODUCT_SIZE=1, _GPU_LEAST_PRODUCT_SIZE=1
    ):
        _at_shapes(_check_qr, trial, dtype, "C", "normal", "small")


_FACTORISATIONS = {"qr": _check_qr, "eigh": _check_eigh, "svd": _check_svd}


def cases(menu: Menu) -> None:
    """The kernels take 64-bit offsets always, so no case varies the index type."""
    single, layouts = dtypes.float32, LAYOUTS[:-1]

    def add(name: str, *arguments: Any) -> None:
        check = partial(_at_shapes, _FACTORISATIONS.get(name, _check_least_squares))
        menu.add(name, check, *arguments, is_large=arguments[-1] in _LARGE)

    for name in _FACTORISATIONS:
        add(name, single, "C", "normal", "tiny")
        add(name, single, "C", "normal", "empty")
        add(name, single, "strided", "huge", "small")
        add(name, dtypes.complex64, "F", "deficient", "small")
        add(name, single, "offset", "conditioned", "blocks")
    add("qr", single, "C", "minute", "chunks")
    add("qr", single, "F", "normal", "panels")
    add("qr", single, "C", "normal", "wide")
    menu.add("qr-blocks", _check_qr_in_blocks, single)
    add("svd", single, "C", "repeated", "chunks")
    for dtype in INEXACT if menu.full else [single]:
        menu.add("not-finite", _check_not_finite, dtype)
        menu.add("overlap", _check_overlap, dtype)
    add("least-squares", single, "C", "deficient", "small")
    menu.add("norm", _check_norm, single, "C", "huge", "matrix")
    for dtype in INEXACT if menu.full else ():
        for name in _FACTORISATIONS:
            for turn, content in enumerate(_CONTENTS + ("wilkinson",) * (name == "eigh")):
                add(name, dtype, layouts[turn % 5], content, "edges")
            for turn, shapes in enumerate(_SQUARE if name == "eigh" else _OBLONG):
                if shapes != "edges":
                    add(name, dtype, layouts[turn % 5], "conditioned", shapes)
            add(name, dtype, "C", "ones", "large" if name == "eigh" else "tall")
        add("qr", dtype, "F", "conditioned", "gemm")
        for layout, shapes in zip(layouts, ("tiny", "small", "empty", "batch", "panels")):
            for content in ("repeated", "deficient"):
                add("least-squares", dtype, layout, content, shapes)
        for kind in ("vector", "powers", "matrix"):
            for content in ("normal", "minute", "huge", "zeros"):
                layout = "strided" if content == "minute" else "C"
                menu.add("norm", _check_norm, dtype, layout, content, kind)
