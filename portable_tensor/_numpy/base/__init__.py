"""The Tensor class, and what every family's functions are built from.

The names that nearly every namespace uses can be imported from here.
"""

# ruff: noqa: F401

from ..._tensor.taping import differentiable, is_tracked
from .apply import Operand
from .checks import check_output, common_device, require_choice, require_output, require_short_loops
from .copies import aligned, as_operand, as_operands, as_real, as_tensor, assign, delivered, dense
from .host_steps import on_every_call, require, warn_unless
from .tensor import Tensor, as_result, new_result, new_tensor
