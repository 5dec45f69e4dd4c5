"""Plans a matrix times its own transpose: one triangle by the product, the other by a copy."""

import math
from collections.abc import Callable
from typing import Any

from ..._runtime.instructions import input_place
from ..._runtime.memory.region import Region
from ..common import Device, Layout, Options, cached_plan
from ..gemm.plan import Scaling, plan_gemm
from ..gemm.product import B, Structure
from .copy import CopyRule, Rules, copy
from .planner import Block, Planner


@cached_plan
def plan_gram(
    device: Device,
    options: Options,
    out: Layout,
    a: Layout,
    conjugates: bool,
    operation: str = "syrk",
) -> Callable[[Region, Region, Any], None]:
    """Call the plan with `out`, which is not empty, `a` and alpha, all of one dtype."""
    target = Block(input_place(1), out)
    layouts = out, a, Block(input_place(2), a).transposed.layout
    scaling = Scaling(out.dtype, has_alpha=True)
    upper = Structure("upper", B if conjugates else None)
    multiply = plan_gemm(device, options, operation, scaling, *layouts, upper, is_call=False)
    planner = Planner(device, options, operation, out.dtype, math.prod(out.shape[:-2]), target.rows)
    below, on_diagonal = (
        (CopyRule.CONJUGATE, CopyRule.REAL_PART) if conjugates else (CopyRule.COPY, CopyRule.KEEP)
    )
    copy(planner, target, target, Rules(below, on_diagonal, CopyRule.KEEP, mirrors=True))
    mirror = planner.finish()

    def run(out: Region, a: Region, alpha: Any) -> None:
        multiply((out, a, a), (alpha,))
        mirror.enqueue(out)

    return run
