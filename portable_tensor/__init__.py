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
from ._numpy_names import *
from ._ops import elements as _elements  # noqa: F401 - for Tensor's subscripts
from ._ops.arithmetic import *
from ._ops.arranging import *
from ._ops.binning import bincount as bincount
from ._ops.binning import histogram as histogram
from ._ops.checks import shares_memory as shares_memory
from ._ops.contractions import *
from ._ops.convolving import convolve as convolve
from ._ops.convolving import correlate as correlate
from ._ops.copying import astype as astype
from ._ops.copying import copy as copy
from ._ops.copying import copyto as copyto
from ._ops.creation import *
from ._ops.differences import *
from ._ops.finding import argwhere as argwhere
from ._ops.finding import flatnonzero as flatnonzero
from ._ops.finding import nonzero as nonzero
from ._ops.inspection import __array_namespace_info__ as __array_namespace_info__
from ._ops.interpolation import interp as interp
from ._ops.joining import *
from ._ops.logic import *
from ._ops.maths import *
from ._ops.matrices import *
from ._ops.mirror import Mirror as Mirror
from ._ops.padding import pad as pad
from ._ops.patches import extract_patches as extract_patches
from ._ops.patches import sliding_window_view as sliding_window_view
from ._ops.positions import ravel_multi_index as ravel_multi_index
from ._ops.positions import unravel_index as unravel_index
from ._ops.products import matmul as matmul
from ._ops.reductions import *
from ._ops.scans import cumprod as cumprod
from ._ops.scans import cumsum as cumsum
from ._ops.scans import cumulative_prod as cumulative_prod
from ._ops.scans import cumulative_sum as cumulative_sum
from ._ops.searching import digitize as digitize
from ._ops.searching import isin as isin
from ._ops.searching import repeat as repeat
from ._ops.searching import searchsorted as searchsorted
from ._ops.sets import unique as unique
from ._ops.sets import unique_all as unique_all
from ._ops.sets import unique_counts as unique_counts
from ._ops.sets import unique_inverse as unique_inverse
from ._ops.sets import unique_values as unique_values
from ._ops.sorting import argpartition as argpartition
from ._ops.sorting import argsort as argsort
from ._ops.sorting import partition as partition
from ._ops.sorting import sort as sort
from ._ops.splitting import *
from ._ops.storing import *
from ._ops.subscripting import put_along_axis as put_along_axis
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
from ._statistics.closeness import *
from ._statistics.covariances import *
from ._statistics.nan_reductions import *
from ._statistics.quantiles import *
from ._tensor import Tensor as Tensor
from ._tensor.exchange import from_dlpack as from_dlpack
from ._tensor.pickling import _restore_tensor as _restore_tensor  # every pickle names it

# Now, so that it also holds if the program asks pyopencl for its platforms first.
_drivers.expose_unregistered_drivers()

__version__ = "0.1.0"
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
