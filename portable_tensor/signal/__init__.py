"""Filters and spectra of signals, as in `scipy.signal`. Design the filters with SciPy."""

# ruff: noqa: F403

import typing as _typing

from .._core import missing_names as _missing_names
from . import windows as windows
from ._convolution import *
from ._filters import *
from ._resampling import *
from ._short_time import *
from ._smoothing import *
from ._spectra import *
from .windows import get_window as get_window

_missing_names.explain_missing_names()
if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
