"""Plans a matrix times its own transpose: one triangle by the product, the other by a copy."""

import math
from collections.abc import Callable
from typing import Any

from .._core.layout import Layout
from .._core.options import Options
from .._runtime.device import Device
from .._tensor import Tensor
from .factor_copy import Rule, Rules, copy
from .factor_schedule import Block, Place, Planner
from .gemm import Scaling, plan_gemm
from .operands import cached_plan
from .product import B, Structure


@cached_plan
def plan_gram(
    device: Device,
    options: Options,
    out: Layout,
    a: Layout,
    conjugates: bool,
    operation: str = "syrk",
) -> Callable[[Tensor, Tensor, Any], None]:
    """Call the plan with `out`, which is not empty, `a` and alpha, all of one dtype."""
    target = Block(Place(1), out)
    multiply = plan_gemm(
        device,
        options,
        operation,
        Scaling(out.dtype, has_alpha=True),
        out,
        a,
        Block(Place(2), a).transposed.layout,
        Structure("upper", B if conjugates else None),
        is_call=False,
    )
    planner = Planner(device, options, operation, out.dtype, math.prod(out.shape[:-2]), target.rows)
    below, on_diagonal = (Rule.CONJUGATE, Rule.REAL_PART) if conjugates else (Rule.COPY, Rule.KEEP)
    copy(planner, target, target, Rules(below, on_diagonal, Rule.KEEP, mirrors=True))
    mirror = planner.finish()

    def run(out: Tensor, a: Tensor, alpha: Any) -> None:
        multiply((out, a, a), (alpha,))
        mirror.enqueue(out)

    return run
