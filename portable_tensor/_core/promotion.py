"""The dtypes of results. They are NumPy's, unless the option `default_float` narrows them.

The option applies only to a float64 that nobody asked for. Code that needs float64 to find a right
answer names `dtypes.float64` itself. A cache of anything that these functions decide must have the
options in its key.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import dtypes
from .dtypes import DType
from .host_arrays import host_array
from .options import changed_options, current_options


def default_float() -> DType:
    """The dtype of real numbers where neither the caller nor an operand gives one."""
    return current_options().default_float


def implied_dtype(dtype: DType, *operands: Any) -> DType:
    """What becomes of a `dtype` that NumPy's rules chose for a result of `operands`.

    It stays if one of them has double precision. Operands are dtypes, arrays, tensors or scalars.
    Scalars do not count, because `np.sqrt(2)` is a float64 that nobody asked for.
    """
    if default_float() == dtypes.float64:
        return dtype
    given = (getattr(x, "dtype", x) for x in operands if not isinstance(x, np.generic | type))
    if any(isinstance(x, np.dtype) and dtypes.is_double(x) for x in given):
        return dtype
    return dtypes.narrowed(dtype)


def implied_array(value: Any, *operands: Any) -> NDArray[Any]:
    """Host data as an array. Numbers and lists have no dtype, so theirs is an implied one."""
    array = host_array(value)
    if not isinstance(value, list | tuple | float | complex | np.generic):
        return array
    return np.asarray(array, implied_dtype(array.dtype, *operands))


def result_dtype(*operands: Any) -> DType:
    """The common dtype of dtypes, arrays, tensors and scalars.

    Python's numbers, and their types, count only by their kind.
    """
    types = (x(0) if isinstance(x, type) else getattr(x, "dtype", x) for x in operands)
    return implied_dtype(dtypes.normalise(np.result_type(*types)), *operands)


def defaults_for(*operands: Any) -> AbstractContextManager[None]:
    """A block in which nothing is narrowed if one of `operands` has double precision."""
    if default_float() == dtypes.float64:
        return nullcontext()
    return changed_options(default_float=implied_dtype(dtypes.float64, *operands))


def inexact_dtype(dtype: DType) -> DType:
    """A float or complex dtype as it is; for bools and integers, the default float."""
    return dtype if dtype.kind in "fc" else default_float()
