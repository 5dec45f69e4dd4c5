"""Linear algebra on the device. Every function takes batches and any strides."""

# ruff: noqa: F403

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
from ._lu import *
from ._norms import *
from ._products import *
from ._qr import qr as qr
from ._solving import *
from ._svd import svd as svd
from ._svd import svdvals as svdvals

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
