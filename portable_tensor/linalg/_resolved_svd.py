"""An SVD that resolves small singular values as NumPy's does, which computes in double precision.

In single precision, values below 1e-7 of the largest are noise. A straight line through the years
2010 to 2020 already has one there.
"""

import numpy as np

from .._core import dtypes
from .._numpy.base.copies import astype
from .._numpy.base.tensor import Tensor
from .._numpy.gemm.matmul import matmul
from .._numpy.gemm.matrices import vecdot
from .._numpy.map.arithmetic import maximum
from .._numpy.reduce import reductions
from ._svd import SVDResult, decompose

# Down to this share of the largest value, single precision solves to about four digits.
_LEAST_PLAIN_SHARE = 2**-6
# What rounding can leave of a zero singular value, as a share of the largest.
_DOUBLE_NOISE = 16 * float(np.finfo(np.float64).eps)


def resolved_svd(x: Tensor) -> tuple[SVDResult, Tensor]:
    """The thin SVD, perhaps in double precision, and the size up to which each value is noise.

    `x` has an inexact dtype. In single precision the call waits to learn if that is enough.
    """
    factors = decompose(x, full_matrices=False)
    if dtypes.is_double(x.dtype) or not _has_small_values(factors.S):
        return factors, _DOUBLE_NOISE * factors.S[..., :1]
    del factors
    factors = decompose(astype(x, np.result_type(x.dtype, dtypes.float64)), full_matrices=False)
    # Rounding each element of `x` once can turn a zero into at most |u| |x| |v| half epsilons.
    reach = vecdot(abs(factors.U), matmul(abs(x), abs(factors.Vh).mT), axis=-2)
    return factors, maximum(reach * 2.0**-24, _DOUBLE_NOISE * factors.S[..., :1])


def _has_small_values(values: Tensor) -> bool:
    return bool(reductions.any(values[..., -1:] < _LEAST_PLAIN_SHARE * values[..., :1]))
