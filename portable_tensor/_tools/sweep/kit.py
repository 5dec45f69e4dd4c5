"""What every family of cases is written with."""

from ..._core import DType, Shape, dtypes
from .case import INDEX_DTYPES, Menu
from .trial import LAYOUTS, Array, Trial

__all__ = ["INDEX_DTYPES", "LAYOUTS", "Array", "DType", "Menu", "Shape", "Trial", "dtypes"]

REALS = (dtypes.float32, dtypes.float64)
INEXACT = (*REALS, *dtypes.COMPLEXES)
