"""The tensor: a buffer, a dtype and a layout, with its views and transfers."""

from .operators import as_result
from .tensor import Tensor, allocate, new_layout, new_tensor
from .transfers import upload

__all__ = ["Tensor", "allocate", "as_result", "new_layout", "new_tensor", "upload"]
