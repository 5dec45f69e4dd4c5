"""Banded systems that need pivoting, solved whole and in parts, against dense matrices."""

import numpy as np

import portable_tensor as pt

from ....scipy.linalg._staircase import solve_in_parts
from ...reference.factorisations import of_solution
from ..comparing import require, require_small
from ..kit import INEXACT, Array, DType, Menu, Trial, dtypes


def _system(trial: Trial, dtype: DType, reach: tuple[int, int], n: int) -> tuple[Array, ...]:
    """Three matrices in LAPACK's storage, with NaN in its corners; the dense ones; and b."""
    lower, upper = reach
    bands, (i, j) = np.full((3, lower + upper + 1, n), np.nan, dtype), np.indices((n, n))
    is_inside = (i - j <= lower) & (j - i <= upper)
    dense = np.where(is_inside, trial.values((3, n, n), dtype), 0)
    # Exchanging neighbouring rows would leave the diagonal dominant, where the band allows that.
    dense += 2 * len(bands[0]) * (j == (np.minimum(i ^ 1, n - 1) if lower and upper else i))
    bands[:, (upper + i - j)[is_inside], j[is_inside]] = dense[:, is_inside]
    return bands, dense, trial.values((3, n, 2), dtype)


def _require_solution(dense: Array, x: pt.Tensor, b: Array) -> None:
    require_small(b.shape, residual=of_solution(dense, x.numpy(), b))


def _check_whole(trial: Trial, dtype: DType, reach: tuple[int, int]) -> None:
    for n in (sum(reach) + 1, 37):
        bands, dense, b = _system(trial, dtype, reach, n)
        operands = trial.operand(bands, "strided"), trial.operand(b, "offset")
        x = pt.scipy.linalg.solve_banded(reach, *operands, check_finite=False)
        _require_solution(dense, x, b)


def _check_parts(trial: Trial, dtype: DType, reach: tuple[int, int]) -> None:
    """Only a GPU would choose this way, and only for systems that are too long to simulate."""
    for n in (sum(reach) + 1, 131):
        bands, dense, b = _system(trial, dtype, reach, n)
        status = pt.ones((), dtypes.int32)
        x = solve_in_parts(pt.asarray(bands), reach[0], pt.asarray(b), status)
        _require_solution(dense, x, b)
        require(bool(status), "a zero pivot was reported")


def _check_singular(trial: Trial, n: int) -> None:
    bands = np.tile(np.array([[1], [3], [1]], np.float32), (2, 1, n))
    bands[1, :, n // 2] = 0
    solve = pt.scipy.linalg.solve_banded
    trial.expect_error(np.linalg.LinAlgError, lambda: solve((1, 1), bands, bands[0, 0]))


def cases(menu: Menu) -> None:
    menu.cross("whole", _check_whole, INEXACT, [(1, 1), (3, 2), (0, 2)])
    menu.cross("parts", _check_parts, INEXACT, [(1, 1), (2, 1), (1, 0)])
    if menu.full:
        # These pass the width that an item can hold: after the first step, and from the start.
        for reach in ((4, 4), (7, 6)):
            menu.add("parts-wide", _check_parts, dtypes.complex64, reach, is_large=True)
        for n in (5, 1100):
            menu.add("parts-singular", _check_singular, n)
