"""Factorisations and solvers, on ill-conditioned matrices at sizes around the edges of blocks."""

from functools import partial
from typing import Any

import numpy as np

import portable_tensor as pt
from portable_tensor import linalg

from ...._numpy.base.checks import largest_factor
from ...reference.factorisations import adjoint, doubled, of_cholesky, of_inverse, of_solution
from ..comparing import compare, compare_bits, epsilon, require, require_small, widened
from ..kit import INEXACT, LAYOUTS, Array, DType, Menu, Shape, Trial, dtypes


def _around(*edges: int) -> list[Shape]:
    return [(edge + step,) for edge in edges for step in (-1, 0, 1)]


# Each is a list of (*batch, n).
_SIZES: dict[str, list[Shape]] = {
    "small": [(1,), (11,)],
    "batch": [(3, 23, 3), (2, 2, 9)],
    "two-blocks": [(67,)],
    "edges": [(2, *size) for size in _around(3, 6, 9, 16, 32, 48, 64, 128, 192)],
    "wide-edges": _around(256, 512),
    "many": [(10_000, 4)],
    "bands": [(1601,)],
}
_LARGE = ("edges", "wide-edges", "many", "bands")


def _matrices(trial: Trial, size: Shape, dtype: DType, *, is_definite: bool) -> Array:
    """With condition number 1e4 in single precision, and 1e12 in double."""
    shape, wide = (*size, size[-1]), np.result_type(dtype, np.float64)
    left = np.linalg.qr(trial.values(shape, wide)).Q
    right = left if is_definite else np.linalg.qr(trial.values(shape, wide)).Q
    spectrum = np.geomspace(1, 1e-12 if dtype == wide else 1e-4, size[-1])
    a = (left * spectrum) @ adjoint(right)
    return np.asarray((a + adjoint(a)) / 2 if is_definite else a, dtype)


def _only(a: Array, *, lower: bool) -> Array:
    """NaN in the triangle that must not be read."""
    below = np.tri(a.shape[-1], dtype=bool)
    return np.where(below if lower else below.T, a, np.nan)


def _result(trial: Trial, layout: str, shape: Shape, call: Any, *hosts: Array, **flags: Any) -> Any:
    tensors = [trial.operand(x, layout) for x in hosts]
    dtype = hosts[0].dtype
    return trial.written(lambda out: call(*tensors, out=out, **flags), shape, dtype, layout)


def _check_cholesky(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a = _matrices(trial, size, dtype, is_definite=True)
    for upper in (False, True):
        given = _only(a, lower=not upper)
        factor = _result(trial, layout, a.shape, pt.linalg.cholesky, given, upper=upper)
        factor = adjoint(factor) if upper else factor
        diagonal = np.diagonal(factor, axis1=-2, axis2=-1)
        require(not np.triu(factor, 1).any(), "the other triangle is not zero")
        require((diagonal.real > 0).all() and not diagonal.imag.any(), "a pivot is not positive")
        require_small(size, residual=of_cholesky(a, factor))


def _check_inv_spd(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a = _matrices(trial, size, dtype, is_definite=True)
    inverse = _result(trial, layout, a.shape, pt.linalg.inv_spd, _only(a, lower=True))
    require_small(size, residual=of_inverse(a, inverse))
    compare(inverse, adjoint(inverse))


def _check_solve_triangular(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    upper = np.linalg.qr(_matrices(trial, size, dtype, is_definite=False)).R
    upper = upper * np.asarray(0.6 + 0.8j if dtype.kind == "c" else 1, dtype)
    ways = (True, False, 19), (False, False, 1), (True, True, 2), (False, True, 3)
    for lower, trans, count in ways:
        a, b = upper.mT if lower else upper, trial.values((*size, count), dtype)
        solve = partial(pt.linalg.solve_triangular, lower=lower, trans=trans)
        x = _result(trial, layout, b.shape, solve, _only(a, lower=lower), b)
        require_small(size, residual=of_solution(a.mT if trans else a, x, b))


def _check_cho_solve(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a, b = _matrices(trial, size, dtype, is_definite=True), trial.values((*size, 3), dtype)
    factor = _only(np.linalg.cholesky(a), lower=True)
    x = _result(trial, layout, b.shape, pt.linalg.cho_solve, factor, b)
    require_small(size, residual=of_solution(a, x, b))


def _check_solve(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a, b = _matrices(trial, size, dtype, is_definite=False), trial.values((*size, 3), dtype)
    x = _result(trial, layout, b.shape, pt.linalg.solve, a, b)
    require_small(size, residual=of_solution(a, x, b))


def _check_inv(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a = _matrices(trial, size, dtype, is_definite=False)
    require_small(size, residual=of_inverse(a, _result(trial, layout, a.shape, pt.linalg.inv, a)))


def _check_determinants(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    """Unitary matrices with rows scaled so that the partial products leave the dtype's range."""
    n, wide = size[-1], np.result_type(dtype, np.float64)
    scales = 2.0 ** (40 * np.sign(np.arange(n) - (n - 1) / 2))
    scales[0] *= 3
    unitary = np.linalg.qr(trial.values((*size, n), wide)).Q.astype(dtype)
    a = (unitary * scales).astype(dtype)
    expected = np.linalg.slogdet(a.astype(wide) / scales)
    tolerance = (4 + 2 * n) * 4 * epsilon(dtype)
    value = 3 * expected.sign * np.exp(expected.logabsdet)
    compare(_result(trial, layout, size[:-1], pt.linalg.det, a), value, 3 * tolerance)
    sign, logarithm = pt.linalg.slogdet(trial.operand(a * 4, layout))
    trial.expect(sign, expected.sign, tolerance * (dtype.kind == "c"), dtype)
    trial.expect(logarithm, np.log(abs(value)) + n * np.log(4), tolerance, dtypes.real_of(dtype))


def _check_syrk(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a, old = trial.values((*size, 13), dtype), trial.values((*size, size[-1]), dtype)
    wide, bound = widened(a), 8 * epsilon(dtype) * (np.abs(a) @ np.abs(a).mT)
    gram = _result(trial, layout, old.shape, pt.linalg.syrk, a, conjugate=True)
    compare(gram, wide @ adjoint(wide), bound)
    compare(gram, adjoint(gram))
    update = partial(pt.linalg.syrk, trial.operand(a, layout), alpha=-0.5, beta=2)
    expected = 2 * widened(old) - 0.5 * wide @ wide.mT
    bound = bound + epsilon(dtype) * np.abs(expected)
    trial.expect_written(lambda out: update(out=out), layout, expected, bound, dtype, old)


_CHECKS = _check_cholesky, _check_inv_spd, _check_solve_triangular, _check_cho_solve, _check_solve
_FURTHER_CHECKS = _check_inv, _check_determinants, _check_syrk


def _at_sizes(check: Any, trial: Trial, dtype: DType, layout: str, sizes: str) -> None:
    for size in _SIZES[sizes]:
        check(trial, dtype, layout, size)


def _check_deep_syrk(trial: Trial, dtype: DType) -> None:
    """The product splits its depth."""
    a = trial.values((40, 20_000), dtype)
    wide = doubled(a)
    bound = a.shape[1] ** 0.5 * epsilon(dtype) * (np.abs(wide) @ np.abs(wide).T)
    trial.expect(pt.linalg.syrk(trial.operand(a, "F")), wide @ wide.T, bound, dtype)


def _check_tall_panels(trial: Trial, dtype: DType, n: int) -> None:
    """Panels of every height, at a fraction of the cost of a set spectrum. Pivots lie far away."""
    a = trial.rng.permutation(trial.values((n, n), dtype) + n**0.5 * 4 * np.eye(n, dtype=dtype))
    b = trial.values((n, 2), dtype)
    require_small((n,), residual=of_solution(a, pt.linalg.solve(a, b).numpy(), b))


def _check_broadcast(trial: Trial, dtype: DType, n: int) -> None:
    a = _matrices(trial, (2, 1, n), dtype, is_definite=False)
    for shape in [(3, 1, 2, n, 2), (n, 7), (n,)]:
        b = trial.values(shape, dtype)
        x = pt.linalg.solve(a, b).numpy()
        require(x.shape == np.linalg.solve(a, b).shape, f"shape {x.shape} for b of shape {shape}")
        x, b = (x[..., None], b[:, None]) if b.ndim == 1 else (x, b)
        require_small(shape, residual=of_solution(a, x, b))


# Each function, and how many operands it takes.
_SOLVERS: dict[Any, int] = dict.fromkeys([linalg.cholesky, linalg.inv_spd, linalg.inv], 1)
_SOLVERS |= dict.fromkeys([linalg.solve, linalg.solve_triangular, linalg.cho_solve], 2)


def _check_overlap(trial: Trial, dtype: DType, n: int) -> None:
    """Each function gives the same bits when `out` is an operand, or its transpose."""
    a = _matrices(trial, (n,), dtype, is_definite=True)
    for function, count in (_SOLVERS | {linalg.syrk: 1}).items():
        expected = function(*[a] * count).numpy()
        for transposes in (False, True):
            x = pt.asarray(a)
            compare_bits(function(*[x] * count, out=x.T if transposes else x).numpy(), expected)


def _check_empty(trial: Trial, dtype: DType) -> None:
    for shape in [(0, 0), (2, 0, 0), (0, 3, 3)]:
        a, b = np.ones(shape, dtype), np.ones((*shape[:-1], 2), dtype)
        for result in (linalg.cholesky(a), linalg.inv_spd(a), linalg.inv(a), linalg.syrk(b)):
            trial.expect(result, a)
        for result in (linalg.solve(a, b), linalg.solve_triangular(a, b), linalg.cho_solve(a, b)):
            trial.expect(result, b)
        trial.expect(linalg.det(a), np.linalg.det(a))
        trial.expect_all(linalg.slogdet(a), np.linalg.slogdet(a))
    no_columns = np.ones((3, 0), dtype)
    trial.expect(linalg.solve(np.eye(3, dtype=dtype), no_columns), no_columns)
    trial.expect(linalg.syrk(no_columns), np.zeros((3, 3), dtype))


def _check_failure(trial: Trial, dtype: DType, n: int) -> None:
    """The earliest zero pivot is named, and nothing is written."""
    a = np.tile(np.eye(n, dtype=dtype), (3, 1, 1))
    a[1, n - 2, n - 2] = a[2, 0, 0] = 0
    x = pt.asarray(a)
    for function, count in _SOLVERS.items():
        error = trial.expect_error(np.linalg.LinAlgError, partial(function, *[x] * count, out=x))
        require("[1]" in error and f"position {n - 2} " in error, error)
        compare_bits(x.numpy(), a)
    trial.expect(linalg.det(x), np.linalg.det(a))
    trial.expect(linalg.slogdet(x).logabsdet, np.linalg.slogdet(a).logabsdet)


def _check_lu(trial: Trial, dtype: DType, shape: Shape) -> None:
    a = trial.values(shape, dtype)
    lower, upper = (x.numpy() for x in pt.scipy.linalg.lu(trial.operand(a, "F"), permute_l=True))
    error = abs(widened(lower) @ upper - a).max() / (max(shape) * epsilon(dtype) * abs(a).max())
    require_small(shape, residual=float(error))


def _check_nan(trial: Trial, dtype: DType, n: int) -> None:
    a = np.eye(n, dtype=dtype)
    a[2, 1] = np.nan
    trial.expect_error(np.linalg.LinAlgError, lambda: pt.linalg.cholesky(a))
    trial.expect_error(np.linalg.LinAlgError, lambda: pt.linalg.inv_spd(a))
    require(np.isnan(pt.linalg.det(a).numpy()), "the determinant is not NaN")
    require(np.isnan(pt.linalg.solve(a, a[0]).numpy()[2]), "the solution is not NaN")


def cases(menu: Menu) -> None:
    """The sample keeps to few dtypes, since each costs a compilation of every kernel."""
    single, double_complex = dtypes.float32, dtypes.complex128
    for turn, check_one in enumerate(_CHECKS + _FURTHER_CHECKS):
        name, check = check_one.__name__.removeprefix("_check_"), partial(_at_sizes, check_one)
        chosen = [(single, LAYOUTS[turn % len(LAYOUTS)], "small"), (single, "strided", "batch")]
        if name in ("cholesky", "solve") or menu.full:
            chosen += [(single, "C", "two-blocks")]
        if name in ("inv_spd", "solve") or menu.full:
            chosen += [(dtypes.complex64, "F", "small"), (single, "C", "wide-edges")]
        if menu.full:
            chosen += [(single, "C", "many"), (single, "F", "bands")]
            chosen += [(double_complex, "strided", "batch")]
            for place, dtype in enumerate(INEXACT):
                chosen += [(dtype, layout, "edges") for layout in ("C", "F", "strided")]
                chosen += [(dtype, LAYOUTS[2 + place], "wide-edges")]
        for arguments in chosen:
            menu.add(name, check, *arguments, is_large=arguments[-1] in _LARGE)
        if menu.full:
            menu.add(name, check, single, "mixed", "edges", index=dtypes.int64, is_large=True)

    for dtype in INEXACT if menu.full else [single]:
        for n in (3, 9):  # One work item holds the first, and never the second.
            menu.add("broadcast", _check_broadcast, dtype, n)
            menu.add("overlap", _check_overlap, dtype, n)
            menu.add("nan", _check_nan, dtype, n)
            menu.add("failure", _check_failure, dtype, n)
        menu.add("empty", _check_empty, dtype)
        for shape in ((2, 41, 35), (2, 35, 41)):
            menu.add("lu", _check_lu, dtype, shape)
        if menu.full:
            menu.add("failure", _check_failure, dtype, 300, is_large=True)
            menu.add("syrk-deep", _check_deep_syrk, dtype, is_large=True)
            menu.add("lu", _check_lu, dtype, (1100, 600), is_large=True)
    tall = [(single, 1025), (single, 3100), *((dtype, 2049) for dtype in INEXACT)]
    for dtype, n in tall if menu.full else tall[:1]:
        is_refused = n > largest_factor(menu.device)
        skip = "the driver cuts long loops short, so this size is refused" if is_refused else None
        menu.add("solve-tall", _check_tall_panels, dtype, n, is_large=True, skip=skip)
