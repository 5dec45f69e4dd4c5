"""Public names."""

from ._ops.convolving import convolve, correlate

__all__ = ["convolve", "correlate"]
