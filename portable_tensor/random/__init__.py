"""Random numbers, drawn on the device from counter-based streams."""

from ._generator import Generator, default_rng

__all__ = ["Generator", "default_rng"]
