"""Iterative solvers, eigenvalues, linear operators and norms, as in `scipy.sparse.linalg`."""

from ._eigen import eigsh, svds
from ._exponential import expm_multiply
from ._gmres import gmres
from ._lanczos import ArpackError, ArpackNoConvergence
from ._lobpcg import lobpcg
from ._lsqr import lsqr
from ._norms import norm
from ._operators import LinearOperator, aslinearoperator
from ._recurrences import bicgstab, cg, minres

__all__ = [
    "ArpackError",
    "ArpackNoConvergence",
    "LinearOperator",
    "aslinearoperator",
    "bicgstab",
    "cg",
    "eigsh",
    "expm_multiply",
    "gmres",
    "lobpcg",
    "lsqr",
    "minres",
    "norm",
    "svds",
]
