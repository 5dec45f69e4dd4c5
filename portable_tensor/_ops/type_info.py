"""Questions about dtypes."""

from typing import Any

import numpy as np

from .._core.dtypes import DType
from .._tensor import Tensor
from .checks import common_device


def result_type(*arrays_and_dtypes: Any) -> DType:
    """Return the dtype that an operation on these tensors, dtypes and scalars gives."""
    plain = [x.dtype if isinstance(x, Tensor) else x for x in arrays_and_dtypes]
    promoted = np.result_type(*plain)
    tensors = [x for x in arrays_and_dtypes if isinstance(x, Tensor)]
    return common_device(tensors)._implied(promoted) if tensors else promoted
