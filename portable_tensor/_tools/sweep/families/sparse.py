"""Sparse arrays and their solvers, against dense NumPy arrays."""

from typing import Any

import numpy as np

import portable_tensor as pt

from ..comparing import compare_bits, require
from ..kit import INEXACT, Array, DType, Menu, Trial, dtypes

_FORMATS = ("csr", "csc", "coo")
_COLUMNS = 23


def _matrix(trial: Trial, lengths: Any, dtype: DType, format: str = "csr") -> tuple[Any, Array]:
    """With rows of these lengths, in which entries are unsorted, repeated and sometimes zero."""
    rows = np.repeat(np.arange(len(lengths)), lengths)
    columns, data = trial.rng.integers(0, _COLUMNS, len(rows)), trial.whole(rows.shape, dtype)
    dense = np.zeros((len(lengths), _COLUMNS), dtype)
    np.add.at(dense, (rows, columns), data)
    if format == "coo":
        order = trial.rng.permutation(len(rows))
        parts = trial.operand(data[order], "strided"), (rows[order], columns[order])
        return pt.sparse.coo_array(parts, dense.shape), dense
    compressed = trial.operand(data, "offset"), columns, np.cumsum([0, *lengths])
    return pt.sparse.csr_array(compressed, dense.shape).asformat(format), dense


def _check_products(trial: Trial, dtype: DType, width: int) -> None:
    """Rows that end at, span and fill tiles; and runs of empty ones."""
    uneven = [0, 31, 0, 2046, 9000, *[0] * 600, *trial.rng.integers(0, 70, 40), 1, 0]
    for lengths in ([3], uneven):
        matrix, dense = _matrix(trial, lengths, dtype)
        x = trial.whole((_COLUMNS, width), dtype)
        trial.expect(matrix @ trial.operand(x, "offset"), dense @ x)


def _check_huge_rows(trial: Trial, width: int) -> None:
    """Rows of more tiles than a group has items. The bits are the same each time."""
    matrix, dense = _matrix(trial, [5, 1_200_000, 0, 7, 600_000, *[0] * 600_000, 9], dtypes.float32)
    x = trial.whole((_COLUMNS, width), dtypes.float32)
    trial.expect(matrix @ x, dense @ x)
    rounding = pt.asarray(trial.values(x.shape, dtypes.float32))
    compare_bits((matrix @ rounding).numpy(), (matrix @ rounding).numpy())


def _check_operations(trial: Trial, dtype: DType, format: str) -> None:
    lengths = [0, 40, 3, 0, 0, 9, 1]
    (a, dense), (b, other) = (_matrix(trial, lengths[::step], dtype, format) for step in (1, -1))
    x, rows = trial.whole((2, len(lengths)), dtypes.float32), [5, -6, 5, 0]
    trial.expect(a.toarray(), dense)
    if dtype.kind in "bu":  # whose repeated entries would add up otherwise in a wider dtype
        a.sum_duplicates()
    trial.expect(x @ a, x @ dense)
    trial.expect(a.sum(axis=0), dense.sum(axis=0))
    trial.expect(a.diagonal(-1), dense.diagonal(-1))
    for result, expected in [
        (a + b, dense + other),
        (a * b, dense * other),
        (a * other[1], dense * other[1]),
        (a @ b.T, dense @ other.T),
        (a[rows, ::-2], dense[rows, ::-2]),
        (pt.sparse.kron(a, b[1:3]), np.kron(dense, other[1:3])),
    ]:
        trial.expect(result.toarray(), expected)


def _check_solver(trial: Trial, name: str, dtype: DType) -> None:
    noise = trial.values((30, 30), dtype) * (trial.rng.random((30, 30)) < 0.2)
    dense = noise + (noise.conj().T if name == "cg" else 0) + 15 * np.eye(30, dtype=dtype)
    b, solve = trial.values((30,), dtype), getattr(pt.sparse.linalg, name)
    x, info, *_ = solve(pt.sparse.csr_array(dense), trial.operand(b, "strided"))
    require(info == (name == "lsqr"), f"{name} reports {info}")
    misfit = np.linalg.norm(dense @ x.numpy() - b) / np.linalg.norm(b)
    require(misfit < 2e-5, f"{name} leaves a relative residual of {misfit}")


def cases(menu: Menu) -> None:
    every = (*INEXACT, dtypes.bool_, dtypes.int8, dtypes.uint16, dtypes.int64, dtypes.float16)
    menu.cross("vector", _check_products, every, (1,), sample=2)
    menu.cross("matrix", _check_products, every, (2, 5, 19), sample=2)
    menu.cross("operations", _check_operations, every, _FORMATS)
    menu.cross("solve", _check_solver, ("cg", "bicgstab", "gmres", "lsqr"), INEXACT, sample=0)
    for width in (1, 3) if menu.full else ():
        menu.add("matrix-huge-rows", _check_huge_rows, width, is_large=True)
