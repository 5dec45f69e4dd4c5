"""Factorisations and solvers, on ill-conditioned matrices at sizes around the edges of blocks."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import portable_tensor as pt

from ...._core import dtypes
from ...._core.dtypes import DType
from ...._core.layout import Shape
from ...._numpy.base.checks import largest_factor
from ...reference import factorisations as residuals
from ..case import Case, Menu
from ..comparing import Mismatch, compare, compare_bits, epsilon, require, widened
from ..trial import LAYOUTS, Trial

_FAMILY = "factorisations"
_DTYPES = (dtypes.float32, dtypes.float64, dtypes.complex64, dtypes.complex128)


def _around(*edges: int) -> list[Shape]:
    return [(edge + step,) for edge in edges for step in (-1, 0, 1)]


# Each is a list of (*batch, n).
_SIZES: dict[str, list[Shape]] = {
    "small": [(1,), (11,)],
    "batch": [(2, 2, 3)],
    "two-blocks": [(67,)],
    "edges": [(2, *size) for size in _around(4, 8, 16, 32, 48, 64, 128, 192)],
    "wide-edges": _around(256, 512),
    "many": [(10_000, 4)],
    "bands": [(1601,)],
}
_LARGE = ("edges", "wide-edges", "many", "bands")


def _adjoint(a: NDArray[Any]) -> NDArray[Any]:
    return a.conj().swapaxes(-1, -2)


def _matrices(trial: Trial, size: Shape, dtype: DType, *, is_definite: bool) -> NDArray[Any]:
    """With condition number 1e4 in single precision, and 1e12 in double."""
    shape, wide = (*size, size[-1]), np.result_type(dtype, np.float64)
    left = np.linalg.qr(trial.values(shape, wide)).Q
    right = left if is_definite else np.linalg.qr(trial.values(shape, wide)).Q
    spectrum = np.geomspace(1, 1e-12 if dtype == wide else 1e-4, size[-1])
    a = (left * spectrum) @ _adjoint(right)
    return np.asarray((a + _adjoint(a)) / 2 if is_definite else a, dtype)


def _only(a: NDArray[Any], *, lower: bool) -> NDArray[Any]:
    """NaN in the triangle that must not be read."""
    below = np.tri(a.shape[-1], dtype=bool)
    return np.where(below if lower else below.T, a, np.nan)


def _require_small(residual: float, size: Shape) -> None:
    require(residual < residuals.LIMIT, f"the scaled residual is {residual:.3g} at size {size}")


def _result(
    trial: Trial,
    function: Callable[..., Any],
    operands: list[NDArray[Any]],
    shape: Shape,
    layout: str,
    **options: Any,
) -> NDArray[Any]:
    tensors = [trial.operand(x, layout) for x in operands]
    return trial.written(
        lambda out: function(*tensors, out=out, **options), shape, operands[0].dtype, layout
    )


def _check_cholesky(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a = _matrices(trial, size, dtype, is_definite=True)
    for upper in (False, True):
        given = _only(a, lower=not upper)
        factor = _result(trial, pt.linalg.cholesky, [given], a.shape, layout, upper=upper)
        factor = _adjoint(factor) if upper else factor
        diagonal = np.diagonal(factor, axis1=-2, axis2=-1)
        require(not np.triu(factor, 1).any(), "the other triangle is not zero")
        require((diagonal.real > 0).all() and not diagonal.imag.any(), "a pivot is not positive")
        _require_small(residuals.of_cholesky(a, factor), size)


def _check_inv_spd(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a = _matrices(trial, size, dtype, is_definite=True)
    inverse = _result(trial, pt.linalg.inv_spd, [_only(a, lower=True)], a.shape, layout)
    _require_small(residuals.of_inverse(a, inverse), size)
    compare(inverse, _adjoint(inverse))


def _check_solve_triangular(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    upper = np.linalg.qr(_matrices(trial, size, dtype, is_definite=False)).R
    upper = upper * np.asarray(0.6 + 0.8j if dtype.kind == "c" else 1, dtype)
    for lower, trans, count in [
        (True, False, 19),
        (False, False, 1),
        (True, True, 2),
        (False, True, 3),
    ]:
        a, b = upper.swapaxes(-1, -2) if lower else upper, trial.values((*size, count), dtype)
        operands = [_only(a, lower=lower), b]
        solver = pt.linalg.solve_triangular
        x = _result(trial, solver, operands, b.shape, layout, lower=lower, trans=trans)
        _require_small(residuals.of_solution(a.swapaxes(-1, -2) if trans else a, x, b), size)


def _check_cho_solve(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a, b = _matrices(trial, size, dtype, is_definite=True), trial.values((*size, 3), dtype)
    factor = _only(np.linalg.cholesky(a), lower=True)
    x = _result(trial, pt.linalg.cho_solve, [factor, b], b.shape, layout)
    _require_small(residuals.of_solution(a, x, b), size)


def _check_solve(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a, b = _matrices(trial, size, dtype, is_definite=False), trial.values((*size, 3), dtype)
    x = _result(trial, pt.linalg.solve, [a, b], b.shape, layout)
    _require_small(residuals.of_solution(a, x, b), size)


def _check_inv(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a = _matrices(trial, size, dtype, is_definite=False)
    inverse = _result(trial, pt.linalg.inv, [a], a.shape, layout)
    _require_small(residuals.of_inverse(a, inverse), size)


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
    compare(_result(trial, pt.linalg.det, [a], size[:-1], layout), value, 3 * tolerance)
    sign, logarithm = pt.linalg.slogdet(trial.operand(a * 4, layout))
    trial.expect(sign, expected.sign, tolerance * (dtype.kind == "c"), dtype)
    trial.expect(logarithm, np.log(abs(value)) + n * np.log(4), tolerance, dtypes.real_of(dtype))


def _check_syrk(trial: Trial, dtype: DType, layout: str, size: Shape) -> None:
    a, old = trial.values((*size, 13), dtype), trial.values((*size, size[-1]), dtype)
    bound = 8 * epsilon(dtype) * (np.abs(a) @ np.abs(a).swapaxes(-1, -2))
    wide = widened(a)
    gram = _result(trial, pt.linalg.syrk, [a], old.shape, layout, conjugate=True)
    compare(gram, wide @ _adjoint(wide), bound)
    compare(gram, _adjoint(gram))
    x = trial.operand(a, layout)
    updated = trial.written(
        lambda out: pt.linalg.syrk(x, alpha=-0.5, beta=2, out=out), old.shape, dtype, layout, old
    )
    expected = 2 * widened(old) - 0.5 * wide @ wide.swapaxes(-1, -2)
    compare(updated, expected, bound + epsilon(dtype) * np.abs(expected))


_CHECKS = {
    "cholesky": _check_cholesky,
    "inv_spd": _check_inv_spd,
    "solve_triangular": _check_solve_triangular,
    "cho_solve": _check_cho_solve,
    "solve": _check_solve,
    "inv": _check_inv,
    "determinants": _check_determinants,
    "syrk": _check_syrk,
}


def _at_sizes(check: Callable[..., None]) -> Callable[..., None]:
    def check_each(trial: Trial, dtype: DType, layout: str, sizes: str) -> None:
        for size in _SIZES[sizes]:
            check(trial, dtype, layout, size)

    return check_each


def _check_deep_syrk(trial: Trial, dtype: DType) -> None:
    """The product splits its depth."""
    a = trial.values((40, 20_000), dtype)
    wide = a.astype(np.result_type(dtype, np.float64))
    bound = a.shape[1] ** 0.5 * epsilon(dtype) * (np.abs(wide) @ np.abs(wide).T)
    trial.expect(pt.linalg.syrk(trial.operand(a, "F")), wide @ wide.T, bound, dtype)


def _check_tall_panels(trial: Trial, dtype: DType, n: int) -> None:
    """Panels of every height, at a fraction of the cost of a set spectrum. Pivots lie far away."""
    a = trial.rng.permutation(trial.values((n, n), dtype) + n**0.5 * 4 * np.eye(n, dtype=dtype))
    b = trial.values((n, 2), dtype)
    _require_small(residuals.of_solution(a, pt.linalg.solve(a, b).numpy(), b), (n,))


class _TallCase(Case):
    def reason_to_skip(self, device: pt.Device) -> str | None:
        if self.arguments[-1] > largest_factor(device):
            return "the driver cuts long loops short, so this size is refused"
        return super().reason_to_skip(device)


def _tall_case(dtype: DType, n: int) -> Case:
    return _TallCase(_FAMILY, "solve-tall", _check_tall_panels, (dtype, n), is_large=True)


def _check_broadcast(trial: Trial, dtype: DType) -> None:
    a = _matrices(trial, (2, 1, 5), dtype, is_definite=False)
    for shape in [(3, 1, 2, 5, 2), (5, 2), (5,)]:
        b = trial.values(shape, dtype)
        x = pt.linalg.solve(a, b).numpy()
        require(x.shape == np.linalg.solve(a, b).shape, f"shape {x.shape} for b of shape {shape}")
        x, b = (x[..., None], b[:, None]) if b.ndim == 1 else (x, b)
        _require_small(residuals.of_solution(a, x, b), shape)


def _check_overlap(trial: Trial, dtype: DType) -> None:
    """Each function gives the same bits when `out` is an operand, or its transpose."""
    a, linalg = _matrices(trial, (7,), dtype, is_definite=True), pt.linalg
    unary: list[Any] = [linalg.cholesky, linalg.inv_spd, linalg.inv, linalg.syrk]
    binary: list[Any] = [linalg.solve, linalg.solve_triangular, linalg.cho_solve]
    for function in unary + binary:
        count = 1 + (function in binary)
        expected = function(*[a] * count).numpy()
        for transposes in (False, True):
            x = pt.asarray(a)
            compare_bits(function(*[x] * count, out=x.T if transposes else x).numpy(), expected)


def _check_empty(trial: Trial, dtype: DType) -> None:
    linalg = pt.linalg
    for shape in [(0, 0), (2, 0, 0), (0, 3, 3)]:
        a, b = np.ones(shape, dtype), np.ones((*shape[:-1], 2), dtype)
        for result in (linalg.cholesky(a), linalg.inv_spd(a), linalg.inv(a), linalg.syrk(b)):
            trial.expect(result, a)
        for result in (linalg.solve(a, b), linalg.solve_triangular(a, b), linalg.cho_solve(a, b)):
            trial.expect(result, b)
        trial.expect(linalg.det(a), np.linalg.det(a))
        for result, expected in zip(linalg.slogdet(a), np.linalg.slogdet(a)):
            trial.expect(result, expected)
    trial.expect(
        linalg.solve(np.eye(3, dtype=dtype), np.ones((3, 0), dtype)), np.ones((3, 0), dtype)
    )
    trial.expect(linalg.syrk(np.ones((3, 0), dtype)), np.zeros((3, 3), dtype))


def _check_failure(trial: Trial, dtype: DType, n: int) -> None:
    """The earliest zero pivot is named, and nothing is written."""
    a, linalg = np.tile(np.eye(n, dtype=dtype), (3, 1, 1)), pt.linalg
    a[1, n - 2, n - 2] = a[2, 0, 0] = 0
    x = pt.asarray(a)
    unary: list[Any] = [linalg.cholesky, linalg.inv_spd, linalg.inv]
    binary: list[Any] = [linalg.solve, linalg.solve_triangular, linalg.cho_solve]
    for function in unary + binary:
        try:
            function(*[x] * (1 + (function in binary)), out=x)
        except np.linalg.LinAlgError as error:
            require("[1]" in str(error) and f"position {n - 2} " in str(error), str(error))
        else:
            raise Mismatch(f"{function.__name__} raised no LinAlgError")
        compare_bits(x.numpy(), a)
    trial.expect(linalg.det(x), np.linalg.det(a))
    trial.expect(linalg.slogdet(x).logabsdet, np.linalg.slogdet(a).logabsdet)


def _check_lu(trial: Trial, dtype: DType, shape: Shape) -> None:
    a = trial.values(shape, dtype)
    lower, upper = (x.numpy() for x in pt.scipy.linalg.lu(trial.operand(a, "F"), permute_l=True))
    error = abs(widened(lower) @ upper - a).max() / (max(shape) * epsilon(dtype) * abs(a).max())
    _require_small(float(error), shape)


def _check_nan(trial: Trial, dtype: DType) -> None:
    a = np.eye(5, dtype=dtype)
    a[3, 1] = np.nan
    trial.expect_error(np.linalg.LinAlgError, lambda: pt.linalg.cholesky(a))
    trial.expect_error(np.linalg.LinAlgError, lambda: pt.linalg.inv_spd(a))
    require(np.isnan(pt.linalg.det(a).numpy()), "the determinant is not NaN")
    require(np.isnan(pt.linalg.solve(a, a[0]).numpy()[3]), "the solution is not NaN")


def cases(menu: Menu) -> Iterator[Case]:
    """The sample keeps to few dtypes, since each costs a compilation of every kernel."""
    single, double_complex = dtypes.float32, dtypes.complex128
    for turn, (name, check_one) in enumerate(_CHECKS.items()):
        check = _at_sizes(check_one)
        chosen = [(single, LAYOUTS[turn % len(LAYOUTS)], "small"), (single, "strided", "batch")]
        if name in ("cholesky", "solve") or menu.full:
            chosen += [(single, "C", "two-blocks")]
        if name in ("inv_spd", "solve") or menu.full:
            chosen += [(dtypes.complex64, "F", "small"), (single, "C", "wide-edges")]
        if menu.full:
            chosen += [
                (single, "C", "many"),
                (single, "F", "bands"),
                (double_complex, "strided", "batch"),
            ]
            for place, dtype in enumerate(_DTYPES):
                chosen += [(dtype, layout, "edges") for layout in ("C", "F", "strided")]
                chosen += [(dtype, LAYOUTS[2 + place], "wide-edges")]
        for arguments in chosen:
            yield Case(_FAMILY, name, check, arguments, is_large=arguments[-1] in _LARGE)
        if menu.full:
            yield Case(_FAMILY, name, check, (single, "mixed", "edges"), dtypes.int64, True)

    for dtype in _DTYPES if menu.full else [single]:
        yield Case(_FAMILY, "broadcast", _check_broadcast, (dtype,))
        yield Case(_FAMILY, "overlap", _check_overlap, (dtype,))
        yield Case(_FAMILY, "empty", _check_empty, (dtype,))
        for shape in ((2, 41, 35), (2, 35, 41)):
            yield Case(_FAMILY, "lu", _check_lu, (dtype, shape))
        yield Case(_FAMILY, "nan", _check_nan, (dtype,))
        yield Case(_FAMILY, "failure", _check_failure, (dtype, 5))
        if menu.full:
            yield Case(_FAMILY, "failure", _check_failure, (dtype, 300), is_large=True)
            yield Case(_FAMILY, "syrk-deep", _check_deep_syrk, (dtype,), is_large=True)
            yield Case(_FAMILY, "lu", _check_lu, (dtype, (1100, 600)), is_large=True)
            yield _tall_case(dtype, 2049)
    yield _tall_case(single, 1025)
    if menu.full:
        yield _tall_case(single, 3100)
