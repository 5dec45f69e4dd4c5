"""Special functions, with the names and special cases of `scipy.special`.

Most are element-wise, so the engine fuses them with the work around them. float32 stays float32,
and other real dtypes give float64. Only `exp1`, `expi`, `lambertw`, `wofz`, `xlogy` and `xlog1py`
take complex numbers.
"""

# ruff: noqa: F403

import typing as _typing

from ._composed import *
from ._exponentials import *
from ._ufuncs import *

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
