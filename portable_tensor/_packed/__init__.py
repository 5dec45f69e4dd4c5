"""Symmetric and triangular matrices that store one triangle.

Pickles of release 0.1.0 name the two classes by their files, and fill in `_data`, `_n` and
`_is_upper`, so those keep their names.
"""

from .symmetric import PackedSymmetric
from .triangular import PackedTriangular

__all__ = ["PackedSymmetric", "PackedTriangular"]
