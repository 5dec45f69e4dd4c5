"""The tools that run users' own code on a device: replays, traces and templates."""

from .._engine.fuse import fuse
from .boundaries import boundary
from .coordinates import for_each
from .jit import explain, jit
from .kernel import Kernel
from .vectorize import vectorize

__all__ = ["Kernel", "boundary", "explain", "for_each", "fuse", "jit", "vectorize"]
