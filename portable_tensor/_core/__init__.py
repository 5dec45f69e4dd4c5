"""Dtypes, layouts and expressions: everything that needs no OpenCL.

The names that nearly every namespace uses can be imported from here.
"""

# ruff: noqa: F401

from .dtypes import Casting, DType
from .errors import DeviceError
from .expression import Builder, Expression, identity
from .host_arrays import host_array
from .layout import (
    Layout,
    Shape,
    ShapeLike,
    as_extents,
    as_shape,
    broadcast_shapes,
    dense_layout,
    order_like,
)
from .layout import memoize as memoize
from .loops import Axis, ceil_div, count_of, index_dtype_for
from .missing_names import defined_names
from .options import Options, current_options
from .promotion import default_float, defaults_for, implied_dtype, inexact_dtype, result_dtype
from .variants import named, variant
