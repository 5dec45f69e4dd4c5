"""The tensor: a buffer, a dtype and a layout, with its views and transfers."""

from .tensor import Tensor, allocate, new_layout, new_tensor
from .transfers import upload

__all__ = ["Tensor", "allocate", "new_layout", "new_tensor", "upload"]
