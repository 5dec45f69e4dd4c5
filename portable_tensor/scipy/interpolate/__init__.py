"""Interpolation along a line, on grids and between scattered points, as in `scipy.interpolate`.

Places and values are tensors, and calling an interpolator gives a tensor. Making one waits to check
its samples.
"""

from ._bsplines import BSpline, make_interp_spline
from ._cubic import Akima1DInterpolator, CubicHermiteSpline, CubicSpline, PchipInterpolator
from ._grids import RegularGridInterpolator, interpn
from ._interp1d import interp1d
from ._piecewise import PPoly
from ._radial import RBFInterpolator

__all__ = [
    "Akima1DInterpolator",
    "BSpline",
    "CubicHermiteSpline",
    "CubicSpline",
    "PPoly",
    "PchipInterpolator",
    "RBFInterpolator",
    "RegularGridInterpolator",
    "interp1d",
    "interpn",
    "make_interp_spline",
]
