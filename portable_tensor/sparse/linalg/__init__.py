"""Iterative solvers, eigenvalues, linear operators and norms, as in `scipy.sparse.linalg`."""

import typing as _typing

from ._eigen import eigsh as eigsh
from ._eigen import svds as svds
from ._exponential import expm_multiply as expm_multiply
from ._gmres import gmres as gmres
from ._lanczos import ArpackError as ArpackError
from ._lanczos import ArpackNoConvergence as ArpackNoConvergence
from ._lobpcg import lobpcg as lobpcg
from ._lsqr import lsqr as lsqr
from ._norms import norm as norm
from ._operators import LinearOperator as LinearOperator
from ._operators import aslinearoperator as aslinearoperator
from ._recurrences import bicgstab as bicgstab
from ._recurrences import cg as cg
from ._recurrences import minres as minres

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
