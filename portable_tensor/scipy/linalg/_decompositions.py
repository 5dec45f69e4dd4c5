"""QR, singular values, and Hermitian eigenvalues."""

from collections.abc import Sequence
from typing import Any

from ... import linalg
from ..._core import dtypes
from ..._numpy import namespace as pt
from ..._numpy.base import Operand, Tensor, require_choice
from ...linalg._operands import adjoint
from ._operands import inexact, matrices, mirrored, require_matrices

__all__ = ["eigh", "eigvalsh", "qr", "svd", "svdvals"]

_STANDARD_DRIVERS, _GENERAL_DRIVERS = ("ev", "evd", "evr", "evx"), ("gv", "gvd", "gvx")


def qr(
    a: Operand,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Any, ...]:
    """Return unitary Q and upper triangular R with `a = Q @ R`.

    `mode="economic"` keeps min(m, n) columns of Q, "r" leaves Q out, and "raw" gives LAPACK's
    reflectors with their scales in its place. With `pivoting`, the last result is the order P of
    the columns for which `a[:, P] = Q @ R` and R's diagonal descends in size.
    """
    require_choice("mode", mode, ("full", "qr", "r", "economic", "raw"))
    (a,) = matrices("qr", a, check_finite=check_finite)
    order = [_pivot_order(a)] if pivoting else []
    if pivoting:
        a = pt.take_along_axis(a, order[0][..., None, :], -1)
    if mode == "raw":
        packed, scales = linalg.qr(a, "raw")
        return (packed.mT, scales), pt.triu(packed.mT[..., : scales.shape[-1], :]), *order
    if mode == "r":
        r, triangle = pt.zeros_like(a), linalg.qr(a, "r")
        r[..., : triangle.shape[-2], :] = triangle
        return r, *order
    return *linalg.qr(a, "reduced" if mode == "economic" else "complete"), *order


def _pivot_order(a: Tensor) -> Tensor:
    """Each step takes the column that is longest apart from those before it, by Gram-Schmidt."""
    rest = linalg.qr(a, "r")  # its columns have the same lengths and angles, and it is not tall
    columns = pt.arange(a.shape[-1], device=a.device)
    turns = pt.full((*a.shape[:-2], 1, len(columns)), len(columns), device=a.device)
    for turn in range(rest.shape[-2] if a.size else 0):
        lengths = linalg.vector_norm(rest, axis=-2, keepdims=True)
        is_best = columns == pt.argmax(pt.where(turns < turn, -1, lengths), -1, keepdims=True)
        turns = pt.where(is_best, turn, turns)
        unit = pt.sum(pt.where(is_best & (lengths > 0), rest / lengths, 0), -1, keepdims=True)
        rest = rest - unit * (adjoint(unit) @ rest)
    return pt.argsort(turns[..., 0, :]).astype(dtypes.int32)


def svd(
    a: Operand,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """Return U, the descending singular values, and Vh, as `pt.linalg.svd` does."""
    if lapack_driver not in ("gesdd", "gesvd"):
        error = ValueError if isinstance(lapack_driver, str) else TypeError
        raise error(f"svd: lapack_driver must be 'gesdd' or 'gesvd', not {lapack_driver!r}")
    (a,) = matrices("svd", a, check_finite=check_finite)
    return tuple(linalg.svd(a, full_matrices)) if compute_uv else linalg.svdvals(a)


def svdvals(a: Operand, overwrite_a: bool = False, check_finite: bool = True) -> Tensor:
    """Return the descending singular values."""
    return svd(a, compute_uv=False, check_finite=check_finite)


def _check_choices(
    n: int, is_general: bool, driver: str | None, by_index: Any, by_value: Any
) -> None:
    drivers = _GENERAL_DRIVERS if is_general else _STANDARD_DRIVERS
    require_choice("the driver of this problem", driver, (None, *drivers))
    if by_index is not None and by_value is not None:
        raise ValueError("eigh: either an index or a value subset can be requested")
    if (by_index is not None or by_value is not None) and driver in ("ev", "evd", "gv", "gvd"):
        raise ValueError(f"eigh: {driver!r} cannot compute subsets of eigenvalues")
    if by_index is not None and not 0 <= by_index[0] <= by_index[1] < n:
        raise ValueError(f"eigh: subset_by_index must ascend within [0, {n - 1}], not {by_index}")
    if by_value is not None and not by_value[0] < by_value[1]:
        raise ValueError(f"eigh: subset_by_value must ascend, and {by_value} does not")


def _between(values: Tensor, low: float, high: float) -> Tensor:
    """The places of the ascending `values` in (low, high]. This waits for their number."""
    firsts = pt.sum(values <= low, -1, keepdims=True)
    counts = pt.sum(values <= high, -1, keepdims=True) - firsts
    count = int(pt.max(counts, initial=0))
    if counts.size > 1 and pt.any(counts != count):
        raise ValueError("eigh: the matrices have different numbers of eigenvalues in the subset")
    return firsts + pt.arange(count, device=values.device)


def eigh(
    a: Operand,
    b: Operand | None = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
) -> Any:
    """Return the ascending eigenvalues of Hermitian `a`, and the eigenvectors as columns.

    Only the `lower` triangles are read, or else the upper. With a positive definite `b`, the
    problem is `a v = w b v`, or by `type` 2 and 3, `a b v = w v` and `b a v = w v`.
    `subset_by_index` keeps the eigenvalues from one index to another, both included, and
    `subset_by_value` those in (low, high]. A subset takes as long to find as all of them.
    """
    a, *others = inexact("eigh", *([a] if b is None else [a, b]), check_finite=check_finite)
    for matrix in (a, *others):
        require_matrices("eigh", matrix, square=True)
    _check_choices(a.shape[-1], bool(others), driver, subset_by_index, subset_by_value)
    if others:
        if others[0].shape[-1] != a.shape[-1]:
            raise ValueError(f"eigh: wrong b dimensions {others[0].shape}, should be {a.shape}")
        if type not in (1, 2, 3):
            raise ValueError(f"eigh: type must be 1, 2 or 3, not {type!r}")
        pt.broadcast_shapes(a.shape, others[0].shape)
        a, root = mirrored(a, lower), linalg.cholesky(others[0] if lower else adjoint(others[0]))
        if type == 1:
            half = linalg.solve_triangular(root, a, lower=True)
            a = linalg.solve_triangular(root, adjoint(half), lower=True)
        else:
            a = adjoint(root) @ a @ root
    triangle: Any = "L" if lower else "U"
    found = [linalg.eigvalsh(a, triangle)] if eigvals_only else list(linalg.eigh(a, triangle))
    if subset_by_index is not None:
        found = [x[..., int(subset_by_index[0]) : int(subset_by_index[1]) + 1] for x in found]
    if subset_by_value is not None:
        places = _between(found[0], *subset_by_value)
        found = [
            pt.take_along_axis(x, at, -1) for x, at in zip(found, (places, places[..., None, :]))
        ]
    if eigvals_only:
        return found[0]
    values, vectors = found
    if others:
        vectors = root @ vectors if type == 3 else linalg.solve_triangular(adjoint(root), vectors)
    return values, vectors


def eigvalsh(a: Operand, b: Operand | None = None, **options: Any) -> Tensor:
    """Return only the eigenvalues of `eigh`, which has the same arguments."""
    return eigh(a, b, eigvals_only=True, **options)
