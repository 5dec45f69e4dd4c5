"""NumPy's arrays on every vendor's GPU and CPU, through OpenCL.

    import portable_tensor as pt

    x = pt.asarray([[1.0, 2.0], [3.0, 4.0]], dtype=pt.float32)
    print((x @ x.T).sum())

Importing starts no driver: the first tensor or `pt.devices()` does.
"""

# `*` takes a module's `__all__`. That, and `x as x`, tell type checkers that a name is public.
# ruff: noqa: F403, F405

import typing as _typing

from . import fft as fft
from . import linalg as linalg
from . import nn as nn
from . import random as random
from . import special as special
from ._core.errors import ConfigError as ConfigError
from ._core.errors import DeviceError as DeviceError
from ._core.errors import KernelBuildError as KernelBuildError
from ._core.layout import broadcast_shapes as broadcast_shapes
from ._core.options import options as options
from ._custom import *
from ._exports_indexing import *
from ._exports_numpy import *
from ._exports_signals import *
from ._numpy_names import *
from ._ops import elements as _elements  # noqa: F401 - for Tensor's subscripts
from ._ops.arithmetic import *
from ._ops.arranging import *
from ._ops.checks import shares_memory as shares_memory
from ._ops.contractions import *
from ._ops.copying import astype as astype
from ._ops.copying import copy as copy
from ._ops.copying import copyto as copyto
from ._ops.creation import *
from ._ops.differences import *
from ._ops.inspection import __array_namespace_info__ as __array_namespace_info__
from ._ops.joining import *
from ._ops.logic import *
from ._ops.maths import *
from ._ops.matrices import *
from ._ops.mirror import Mirror as Mirror
from ._ops.padding import pad as pad
from ._ops.patches import extract_patches as extract_patches
from ._ops.patches import sliding_window_view as sliding_window_view
from ._ops.products import matmul as matmul
from ._ops.reductions import *
from ._ops.sorting import argsort as argsort
from ._ops.sorting import sort as sort
from ._ops.splitting import *
from ._ops.taking import take as take
from ._ops.taking import take_along_axis as take_along_axis
from ._ops.type_info import *
from ._ops.views import *
from ._packed import *
from ._runtime import drivers as _drivers
from ._runtime.device import Device as Device
from ._runtime.profiler import Profile as Profile
from ._runtime.profiler import profile as profile
from ._runtime.selection import device as device
from ._runtime.selection import devices as devices
from ._runtime.selection import set_default_device as set_default_device
from ._tensor import Tensor as Tensor

# Now, so that it also holds if the program asks pyopencl for its platforms first.
_drivers.expose_unregistered_drivers()

__array_api_version__ = "2025.12"

# NumPy's other names
absolute = abs
amax = max
amin = min
arccos = acos
arccosh = acosh
arcsin = asin
arcsinh = asinh
arctan = atan
arctan2 = atan2
arctanh = atanh
around = round
bitwise_not = bitwise_invert
concatenate = concat
conjugate = conj
degrees = rad2deg
invert = bitwise_invert
left_shift = bitwise_left_shift
mod = remainder
ndarray = Tensor
power = pow
radians = deg2rad
right_shift = bitwise_right_shift
true_divide = divide

if not _typing.TYPE_CHECKING:  # they cannot read a computed list
    __all__ = [name for name in dir() if not name.startswith("_")]
