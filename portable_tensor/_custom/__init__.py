"""Kernels from users' code: fused functions, functions over coordinates, and templates."""

from .boundaries import boundary
from .coordinates import for_each
from .fusing import fuse
from .kernel import Kernel

__all__ = ["Kernel", "boundary", "for_each", "fuse"]
