"""An SVD that resolves small singular values as NumPy's does, which computes in double precision.

In single precision, values below 1e-7 of the largest are noise. A straight line through the years
2010 to 2020 already has one there.
"""

import numpy as np

from .._core import dtypes
from .._core.options import changed_options
from .._numpy.arrays.creation import zeros
from .._numpy.arrays.joins import concat
from .._numpy.base.copies import astype
from .._numpy.base.tensor import Tensor
from .._numpy.gemm.matmul import matmul
from .._numpy.gemm.matrices import vecdot
from .._numpy.map.arithmetic import conj, maximum, rint
from .._numpy.reduce import reductions
from ._svd import SVDResult, decompose

# Down to this share of the largest value, single precision solves to about four digits.
_LEAST_PLAIN_SHARE = 2**-6
# What rounding can leave of a zero singular value, as a share of the largest.
_DOUBLE_NOISE = 16 * float(np.finfo(np.float64).eps)
_TWO_PASS_NOISE = 16 * float(np.finfo(np.float32).eps) ** 2
_EXPONENT_BITS = 0x7F800000


def resolved_svd(x: Tensor) -> tuple[SVDResult, Tensor]:
    """The thin SVD, perhaps in double precision, and the size up to which each value is noise.

    `x` has an inexact dtype. In single precision the call waits to learn if that is enough.
    """
    factors, share = decompose(x, full_matrices=False), _DOUBLE_NOISE
    if dtypes.is_double(x.dtype) or not _has_small_values(factors.S):
        return factors, share * factors.S[..., :1]
    if x.device.supports(dtypes.float64):
        del factors
        factors = decompose(astype(x, np.result_type(x.dtype, dtypes.float64)), full_matrices=False)
    elif x.shape[-2] >= x.shape[-1]:
        factors, share = _second_pass(x, factors.Vh), _TWO_PASS_NOISE
    else:
        u, values, vh = _second_pass(x.mT, factors.U.mT)
        factors, share = SVDResult(vh.mT, values, u.mT), _TWO_PASS_NOISE
    # Rounding each element of `x` once can turn a zero into at most |u| |x| |v| half epsilons.
    reach = vecdot(abs(factors.U), matmul(abs(x), abs(factors.Vh).mT), axis=-2)
    return factors, maximum(reach * 2.0**-24, share * factors.S[..., :1])


def _has_small_values(values: Tensor) -> bool:
    return bool(reductions.any(values[..., -1:] < _LEAST_PLAIN_SHARE * values[..., :1]))


def _second_pass(x: Tensor, vh: Tensor) -> SVDResult:
    """The SVD of a tall `x`, from its rough right vectors.

    The columns of x V are nearly orthogonal, and descend in length. If each is accurate to its own
    length, Jacobi's rotations find each singular value to its own size.
    """
    with changed_options(matmul_precision="highest"):
        if x.dtype.kind == "c":
            v, parts = conj(vh).mT, concat([x.real, x.imag], -1)
            turned = zeros(x.shape, x.dtype, device=x.device)
            turned.real = _cancelling_product(parts, concat([v.real, -v.imag], -2))
            turned.imag = _cancelling_product(parts, concat([v.imag, v.real], -2))
        else:
            turned = _cancelling_product(x, vh.mT)
        u, values, correction = decompose(turned, full_matrices=False, is_graded=True)
        return SVDResult(u, values, matmul(correction, vh))


def _cancelling_product(a: Tensor, b: Tensor) -> Tensor:
    """`a @ b` in float32, as if summed in twice that precision. No element of `b` exceeds 1.

    As in Ozaki's scheme, both are cut into slices of so few bits that their products are exact.
    """
    bits = max((24 - (a.shape[-1] - 1).bit_length()) // 2, 1)
    depth = -(-24 // bits)
    largest = maximum(reductions.max(abs(a), (-2, -1), keepdims=True), 2.0**-126)
    scale = (largest.view(dtypes.int32) & _EXPONENT_BITS).view(dtypes.float32)  # a power of two
    rest, slices_of_b, rests_of_b = a / scale, [], [b]
    for level in range(1, depth + 1):
        slices_of_b.append(_leading(rests_of_b[-1], level * bits))
        rests_of_b.append(rests_of_b[-1] - slices_of_b[-1])
    # Terms of one size are added together, and the sizes in turn, so that each sum cancels first.
    sums = [zeros((), a.dtype, device=a.device)] * (depth + 1)
    for level in range(depth):
        piece = _leading(rest, (level + 1) * bits - 1)
        rest = rest - piece
        for other in range(depth - level):
            sums[level + other] = sums[level + other] + matmul(piece, slices_of_b[other])
        sums[depth] = sums[depth] + matmul(piece, rests_of_b[depth - level])
    return (sum(sums[1:], sums[0]) + matmul(rest, b)) * scale


def _leading(x: Tensor, bits: int) -> Tensor:
    """`x` rounded to multiples of 2 ** -bits."""
    return rint(x * 2.0**bits) * 2.0**-bits
