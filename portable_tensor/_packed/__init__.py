"""Symmetric and triangular matrices that store one triangle."""

from .symmetric import PackedSymmetric
from .triangular import PackedTriangular

__all__ = ["PackedSymmetric", "PackedTriangular"]
