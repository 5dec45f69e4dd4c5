"""The Tensor class, and what every family's functions are built from.

The names that nearly every namespace uses can be imported from here.
"""

# ruff: noqa: F401

from ..._tensor.taping import differentiable, is_tracked, require_untracked
from .apply import Operand
from .checks import (
    check_output,
    common_device,
    is_dense,
    output_or_new,
    require_choice,
    require_output,
    require_short_loops,
    require_writeable,
    shares_memory,
)
from .copies import (
    aligned,
    apart_from,
    as_array,
    as_operand,
    as_operands,
    as_real,
    as_tensor,
    assign,
    astype,
    copy,
    copyto,
    delivered,
    dense,
    through_aligned,
)
from .expressions import defer, recorded, run_map
from .host_steps import on_every_call, require, warn_unless
from .tensor import Tensor, as_result, new_result, new_tensor
