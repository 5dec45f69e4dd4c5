"""Special functions, with the names and special cases of `scipy.special`.

Most are element-wise, so the engine fuses them with the work around them. float32 stays float32,
and other real dtypes give float64. Only `exp1`, `expi`, `lambertw`, `wofz`, `xlogy` and `xlog1py`
take complex numbers.
"""

# ruff: noqa: F403

from . import _composed, _exponentials, _polynomials, _ufuncs
from ._composed import *
from ._exponentials import *
from ._polynomials import *
from ._ufuncs import *

__all__: list[str] = []
__all__ += _composed.__all__
__all__ += _exponentials.__all__
__all__ += _polynomials.__all__
__all__ += _ufuncs.__all__
