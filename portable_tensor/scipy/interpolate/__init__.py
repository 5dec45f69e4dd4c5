"""Interpolation along a line, on grids and between scattered points, as in `scipy.interpolate`.

Places and values are tensors, and calling an interpolator gives a tensor. Making one waits to check
its samples.
"""

# ruff: noqa: F403

import typing as _typing

from ._bsplines import BSpline as BSpline
from ._bsplines import make_interp_spline as make_interp_spline
from ._cubic import *
from ._grids import RegularGridInterpolator as RegularGridInterpolator
from ._grids import interpn as interpn
from ._interp1d import interp1d as interp1d
from ._piecewise import PPoly as PPoly
from ._radial import RBFInterpolator as RBFInterpolator

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
