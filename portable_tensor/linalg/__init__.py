"""Linear algebra on the device. Every function takes batches and any strides."""

import typing as _typing

from numpy.linalg import LinAlgError as LinAlgError

from .._numpy.arrays.views import matrix_transpose as matrix_transpose
from .._numpy.gemm.contractions import tensordot as tensordot
from .._numpy.gemm.matmul import gemm as gemm
from .._numpy.gemm.matmul import matmul as matmul
from .._numpy.gemm.matmul import syrk as syrk
from .._numpy.gemm.matrices import cross as cross
from .._numpy.gemm.matrices import vecdot as vecdot
from ._eig import eig as eig
from ._eig import eigvals as eigvals
from ._eigh import eigh as eigh
from ._eigh import eigvalsh as eigvalsh
from ._least_squares import lstsq as lstsq
from ._least_squares import matrix_rank as matrix_rank
from ._least_squares import pinv as pinv
from ._lu import det as det
from ._lu import inv as inv
from ._lu import slogdet as slogdet
from ._lu import solve as solve
from ._norms import cond as cond
from ._norms import matrix_norm as matrix_norm
from ._norms import norm as norm
from ._norms import vector_norm as vector_norm
from ._products import diagonal as diagonal
from ._products import matrix_power as matrix_power
from ._products import multi_dot as multi_dot
from ._products import outer as outer
from ._products import tensorinv as tensorinv
from ._products import tensorsolve as tensorsolve
from ._products import trace as trace
from ._qr import qr as qr
from ._solving import cho_solve as cho_solve
from ._solving import cholesky as cholesky
from ._solving import inv_spd as inv_spd
from ._solving import solve_triangular as solve_triangular
from ._svd import svd as svd
from ._svd import svdvals as svdvals

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
