"""The public names of the orthogonal factorisations, and of what is built on them."""

from ._eigh import EighResult, eigh, eigvalsh
from ._qr import QRResult, qr
from ._svd import SVDResult, svd, svdvals

__all__ = ["EighResult", "QRResult", "SVDResult", "eigh", "eigvalsh", "qr", "svd", "svdvals"]
