"""Fourier transforms of any length, as in `numpy.fft`, and SciPy's cosine and sine transforms."""

# ruff: noqa: F403

import typing as _typing

from ._cosines import *
from ._frequencies import *
from ._scipy_forms import __ua_domain__ as __ua_domain__
from ._scipy_forms import __ua_function__ as __ua_function__
from ._transforms import *

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
