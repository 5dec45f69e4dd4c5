"""Public names."""

from ._tensor.exchange import from_dlpack

__all__ = ["from_dlpack"]
