"""Linear algebra on the device. Every function takes batches and any strides."""

from .._ops.products import gemm, matmul
from .._ops.views import matrix_transpose
from .._ops.matrices import vecdot
from ._matrices import diagonal, outer, trace

__all__ = ["diagonal", "outer", "trace", "vecdot", "gemm", "matmul", "matrix_transpose"]
from ._solver_exports import *  # noqa
from ._spectral_exports import *  # noqa
