"""Discrete Fourier transforms of any length, as in the Array API standard and `numpy.fft`."""

# ruff: noqa: F403

from . import _frequencies, _transforms
from ._frequencies import *
from ._transforms import *

__all__: list[str] = []
__all__ += _frequencies.__all__
__all__ += _transforms.__all__
