"""NumPy's arrays on every vendor's GPU and CPU, through OpenCL.

    import portable_tensor as pt

    x = pt.asarray([[1.0, 2.0], [3.0, 4.0]], dtype=pt.float32)
    print((x @ x.T).sum())

Importing starts no driver: the first tensor or `pt.devices()` does.
"""

# `*` takes a module's `__all__`. That, and `x as x`, tell type checkers that a name is public.
# ruff: noqa: F403

import sys as _sys
import types as _types
import typing as _typing

import numpy as _numpy_module

from . import fft as fft
from . import lib as lib
from . import linalg as linalg
from . import nn as nn
from . import polynomial as polynomial
from . import random as random
from . import special as special
from . import testing as testing
from ._core import missing_names as _missing_names
from ._core.errors import ConfigError as ConfigError
from ._core.errors import DeviceError as DeviceError
from ._core.errors import KernelBuildError as KernelBuildError
from ._core.options import options as options
from ._core.release import __version__ as __version__
from ._custom import *
from ._grad import *
from ._interop import protocols as _protocols
from ._interop.files import *
from ._interop.pickles import _restore_tensor as _restore_tensor  # Pickles name these.
from ._interop.protocols import from_dlpack as from_dlpack
from ._numpy import methods as _methods  # noqa: F401 - adds them to Tensor
from ._numpy.arrays.type_info import __array_namespace_info__ as __array_namespace_info__
from ._numpy.base.tensor import Tensor as Tensor
from ._numpy.methods.flat import flatiter as flatiter
from ._numpy.namespace import *
from ._packed import *
from ._packed.base import _restore_packed as _restore_packed
from ._runtime.device import Device as Device
from ._runtime.devices import drivers as _drivers
from ._runtime.profiler import Profile as Profile
from ._runtime.profiler import profile as profile
from ._runtime.report import show_config as show_config
from ._runtime.selection import device as device
from ._runtime.selection import devices as devices
from ._runtime.selection import set_default_device as set_default_device
from .polynomial._poly1d import *
from .random._generator import _restore_generator as _restore_generator

if _typing.TYPE_CHECKING:  # At run time, these are imported on first use.
    from . import ndimage as ndimage
    from . import scipy as scipy
    from . import signal as signal
    from . import sparse as sparse

# Now, so that it also holds if the program asks pyopencl for its platforms first.
_drivers.expose_unregistered_drivers()
_missing_names.explain_missing_names()

__array_api_version__ = "2025.12"


def get_array_module(*arrays: _typing.Any) -> _types.ModuleType:
    """Return `portable_tensor` if any argument is a tensor or our sparse array, else `numpy`."""
    pt = _sys.modules[__name__]
    ours = [x for x in arrays if isinstance(x, Tensor) or pt.sparse.issparse(x)]
    return pt if ours else _numpy_module


def __dir__() -> list[str]:
    return sorted({*globals(), "ndimage", "signal", "sparse"})


@_protocols.adds_to_tensor
class _Standard:
    def __array_namespace__(self, /, *, api_version: str | None = None) -> _typing.Any:
        """Return `pt`, which implements the Python Array API standard."""
        versions = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)
        if api_version is not None and api_version not in versions:
            raise ValueError(
                f"the Array API version must be one of {versions}, not {api_version!r}"
            )
        return get_array_module(self)


if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in __dir__() if not name.startswith("_")]
