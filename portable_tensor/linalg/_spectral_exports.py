"""The public names of the orthogonal factorisations, and of what is built on them."""

from ._eigh import EighResult, eigh, eigvalsh
from ._least_squares import LstsqResult, lstsq, matrix_rank, pinv
from ._norms import matrix_norm, norm, vector_norm
from ._qr import QRResult, qr
from ._svd import SVDResult, svd, svdvals

__all__ = [
    "EighResult",
    "LstsqResult",
    "QRResult",
    "SVDResult",
    "eigh",
    "eigvalsh",
    "lstsq",
    "matrix_norm",
    "matrix_rank",
    "norm",
    "pinv",
    "qr",
    "svd",
    "svdvals",
    "vector_norm",
]
