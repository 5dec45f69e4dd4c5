"""The factors of LU with partial pivoting."""

import math
from typing import Any

from ... import linalg
from ..._core import Shape, current_options, dtypes
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, aligned, as_tensor, new_tensor, require, warn_unless
from ..._numpy.base.checks import common_device, require_short_loops
from ..._numpy.take.gather import gather
from ..._plans.factorisations.lu import plan_factors, plan_swaps
from ._operands import LinAlgWarning, as_columns, inexact, matrices, require_matrices, transposition
from ._solvers import solve_triangular

__all__ = ["lu", "lu_factor", "lu_solve"]


def _factors(name: str, a: Operand, check_finite: bool) -> tuple[Tensor, Tensor]:
    (a,) = matrices(name, a, check_finite=check_finite)
    require_short_loops(name, a.device, a.shape[-2])
    factors = new_tensor(a.device, a.shape, a.dtype, dense=True)
    pivots = new_tensor(a.device, a.shape[:-1], dtypes.int32, dense=True)
    if a.size:
        a = aligned(a)
        plan_factors(a.device, current_options(), factors.layout, a.layout).enqueue(
            factors, pivots, a
        )
    return factors, pivots[..., : min(a.shape[-2:])]


def _row_order(pivots: Tensor, rows: int) -> Tensor:
    """For each row of L, the row of the matrix that it came from. `pivots` must be valid."""
    shape, device, swaps = (*pivots.shape[:-1], rows), pivots.device, pivots.shape[-1]
    order, padded = (new_tensor(device, shape, dtypes.int32, dense=True) for _ in range(2))
    order[...] = pt.arange(rows, dtype=dtypes.int32, device=device)
    if pivots.size:
        padded[..., :swaps] = pivots
        count = math.prod(shape[:-1])
        plan_swaps(device, current_options(), count, rows, swaps).enqueue(order, padded)
    return order


def _rows_of(x: Tensor, rows: Tensor, batch: Shape) -> Tensor:
    shape = (*batch, *x.shape[-2:])
    indices = pt.broadcast_to(rows[..., None], shape)
    return gather("lu", pt.broadcast_to(x, shape), indices, len(batch), shape, None)


def lu_factor(
    a: Operand, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Tensor, Tensor]:
    """Return L and U in one matrix, and the pivots, for `lu_solve`.

    L's diagonal of ones is left out. Step i swapped row i with row `pivots[i]`. A zero on U's
    diagonal gives a `LinAlgWarning`, so the call waits for the device.
    """
    factors, pivots = _factors("lu_factor", a, check_finite)
    message = "lu_factor: a diagonal number is exactly zero. Singular matrix."
    warn_unless(linalg.diagonal(factors) != 0, message, LinAlgWarning)
    return factors, pivots


def lu_solve(
    lu_and_piv: tuple[Operand, Operand],
    b: Operand,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Tensor:
    """Return `x` with `a @ x = b`, given `lu_factor(a)`.

    `trans` of 1 solves with the transpose of `a`, and 2 with its conjugate. A singular matrix
    raises `LinAlgError`.
    """
    way, device = transposition("lu_solve", trans), common_device((*lu_and_piv, b))
    factors, pivots = (as_tensor(x, device) for x in lu_and_piv)
    (b,) = inexact("lu_solve", as_tensor(b, device), check_finite=check_finite)
    require_matrices("lu_solve", factors, square=True)
    n = factors.shape[-1]
    x, batch = as_columns("lu_solve", factors, b, n)
    if pivots.shape != factors.shape[:-1] or (pivots.size and pivots.dtype.kind not in "iu"):
        raise ValueError(f"lu_solve: the pivots must be integers of shape {factors.shape[:-1]}")
    is_valid = (pivots >= pt.arange(n, device=device)) & (pivots < n)
    require(is_valid, f"lu_solve: pivot i must be from i to {n - 1}")
    order = _row_order(pivots, n)
    x = _rows_of(x, order, batch) if way == "N" else x
    for lower in (way == "N", way != "N"):
        x = solve_triangular(factors, x, way, lower, unit_diagonal=lower, check_finite=False)
    x = x if way == "N" else _rows_of(x, pt.argsort(order), batch)
    return x[..., 0] if b.ndim == 1 else x


def lu(
    a: Operand,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> Any:
    """Return P, L and U with `a = P @ L @ U`, for `a` of any shape (..., m, n).

    L has ones on its diagonal, and min(m, n) columns. With `permute_l`, the result is `P @ L` and
    U. With `p_indices`, P is instead the indices for which `a = L[P] @ U`.
    """
    factors, pivots = _factors("lu", a, check_finite)
    rows, steps = factors.shape[-2], pivots.shape[-1]
    dtype, device = factors.dtype, factors.device
    lower = pt.tril(factors[..., :steps], -1) + pt.eye(rows, steps, dtype=dtype, device=device)
    upper = pt.triu(factors[..., :steps, :])
    order = _row_order(pivots, rows if steps else 0)
    if permute_l:
        return _rows_of(lower, pt.argsort(order), lower.shape[:-2]) if steps else lower, upper
    if p_indices:
        return pt.argsort(order).astype(dtypes.int32), lower, upper
    is_one = pt.arange(order.shape[-1], device=device)[:, None] == order[..., None, :]
    return is_one.astype(dtypes.real_of(dtype)), lower, upper
