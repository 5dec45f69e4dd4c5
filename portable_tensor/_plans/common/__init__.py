"""What every family's plans share: operands, loop nests and working memory.

A plan imports from here the types of its signature, its cache, and the way to make its launch.
"""

# ruff: noqa: F401

from typing import Any

from ..._core.dtypes import DType
from ..._core.layout import Layout, Shape
from ..._core.options import Options
from ..._runtime.device import Device
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import Launch
from .effort import effort_of
from .nests import capped_groups, nest_constants, require_steps, stride_constants
from .operands import cached_plan, element_strides
from .scratch import Scratch, uploaded_constant


def launch_of(
    device: Device,
    work: Work,
    index_dtype: DType,
    groups: int,
    group_size: int,
    constants: dict[str, int],
    **parameters: Any,
) -> Launch:
    """The launch of the template that `work.variant` names, which takes `parameters` too."""
    parameters |= {"index_dtype": index_dtype, "group_size": group_size}
    kernel = device.compiler.kernel(work.variant, **parameters)
    return Launch(kernel, groups, group_size, constants, work)
