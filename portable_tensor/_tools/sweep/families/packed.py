"""Packed matrices."""

import math
from typing import Any

import numpy as np

import portable_tensor as pt

from ..comparing import epsilon, sum_tolerance, widened
from ..kit import INEXACT, LAYOUTS, DType, Menu, Trial, dtypes


def _check_packed(trial: Trial, dtype: DType, layout: str, n: int) -> None:
    lower = np.tril(trial.values((n, n), dtype))
    (v, vector), (m, matrix) = trial.pair((n,), dtype, layout), trial.pair((n, 5), dtype, layout)
    whole, kept = lower + np.tril(lower, -1).T, np.tril_indices(n)
    triangular = pt.PackedTriangular.from_dense(trial.operand(whole, layout))
    symmetric = pt.PackedSymmetric(trial.operand(lower[kept], layout))
    trial.expect(triangular.data, lower[kept])
    packed: Any
    for packed, dense in ((triangular, lower), (triangular.T, lower.T), (symmetric, whole)):
        trial.expect(packed.to_dense(), dense)
        trial.expect((packed * 2 - packed).to_dense(), dense)
        tolerance = sum_tolerance(dtype, n, np.abs(dense).trace())
        trial.expect(packed.trace(), widened(dense).trace(), tolerance, dtype)
        trial.expect_product(packed @ vector, dense, v)
        trial.expect_product(vector @ packed, v, dense)
    trial.expect_product(matrix.T @ symmetric, m.T, whole)

    symmetric.add_outer(vector, -0.5).add_gram(matrix, 2, 3)
    wide_v, wide_m = widened(v), widened(m)
    expected = 3 * (whole - 0.5 * np.outer(wide_v, wide_v)) + 2 * wide_m @ wide_m.T
    size = 3 * (np.abs(whole) + np.abs(np.outer(v, v))) + 2 * np.abs(m) @ np.abs(m).T
    trial.expect(symmetric.to_dense(), expected, sum_tolerance(dtype, 7, size), dtype)
    own = symmetric.data.numpy()
    symmetric.add_outer(symmetric.data[:n])  # the vector lies in the data that it updates
    term = np.outer(widened(own[:n]), widened(own[:n]))[kept]
    tolerance = sum_tolerance(dtype, 1, np.abs(own) + np.abs(term))
    trial.expect(symmetric.data, own + term, tolerance, dtype)


def _check_packed_solvers(trial: Trial, dtype: DType, n: int) -> None:
    """The matrices are well conditioned, so the results themselves can be compared."""
    noise = trial.values((n, n), dtype) / dtype.type(4 * math.sqrt(n or 1))
    whole = noise + noise.T + 2 * np.eye(n, dtype=dtype)
    wide, b = whole.astype(np.result_type(dtype, float)), trial.values((n,), dtype)
    tolerance = 30 * epsilon(dtype)
    symmetric = pt.PackedSymmetric.from_dense(whole)
    triangular = pt.PackedTriangular.from_dense(whole)
    trial.expect(symmetric.inv().to_dense(), np.linalg.inv(wide), tolerance, dtype)
    if dtype.kind == "f":
        trial.expect(symmetric.cholesky().to_dense(), np.linalg.cholesky(wide), tolerance, dtype)
    for packed, dense in ((triangular, np.tril(wide)), (triangular.T, np.triu(wide))):
        trial.expect(packed.inv().to_dense(), np.linalg.inv(dense), tolerance, dtype)
        trial.expect(packed.solve(b), np.linalg.solve(dense, b), tolerance, dtype)


def cases(menu: Menu) -> None:
    menu.cross("packed", _check_packed, INEXACT, LAYOUTS[:-1], [0, 1, 16, 33, 300], sample=0)
    # In float32, as the sample has those kernels already.
    for n in (0, 37):
        menu.add("packed", _check_packed, dtypes.float32, "strided", n)
    sample = dtypes.float32, 33
    menu.cross("packed-solvers", _check_packed_solvers, INEXACT, [0, 1, 33, 130], sample=sample)
