"""Folds with any element-wise operation, in one kernel that takes the values in their order."""

import numpy as np

from ..._core.expression import Builder
from ..._core.options import current_options
from ..._plans.scan.in_order import plan_in_order
from ..base.apply import apply, loop_types
from ..base.tensor import Tensor


def fold_in_order(
    name: str,
    states: Tensor,
    bounds: Tensor,
    longest: int,
    *values: Tensor,
    keeps_all: bool = False,
) -> None:
    """Update `states[r]` with each of `values[bounds[r] : bounds[r + 1]]` in turn.

    All are contiguous and aligned. No run is longer than `longest`, and a unary operation has no
    values. Each result is cast to the states' dtype. With `keeps_all`, it also replaces its value.
    """
    if not states.size:
        return
    types = [x.dtype for x in (states, *values)]
    *loop, result = loop_types(name, types)
    if name == "pow" and result.kind == "i":  # for its error at a negative exponent
        apply(name, (result.type(1), *values), None)
    build = Builder(types)
    step = build.apply(name, *map(build.cast, build.arguments, loop), dtype=result)
    expression = build.finish(build.cast(step, states.dtype))
    sizes = len(states), states.size // len(states), longest
    launch, firsts = plan_in_order(
        states.device, current_options(), name, expression, keeps_all, *sizes
    )
    for first in firsts:
        launch((states, bounds, *values), (np.int64(first),))
