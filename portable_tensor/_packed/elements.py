"""Runs an expression over packed and dense operands together."""

from collections.abc import Sequence
from typing import Any

from .._core import dtypes
from .._core.expression import Expression
from .._core.options import current_options
from .._numpy.base.copies import aligned, as_operand
from .._numpy.base.expressions import split_arguments
from .._numpy.base.tensor import Tensor, new_tensor
from .._plans.packed.plan import Area, plan_elements


def run_elements(
    operation: str, expression: Expression, region: Area, out: Tensor, arguments: Sequence[Any]
) -> Tensor:
    """1-d tensors are packed data. The others have the region's shape. All are aligned."""
    if 0 not in region.shape:
        sources, tensors, scalars = split_arguments(arguments)
        launch = plan_elements(
            out.device, current_options(), operation, expression, region, out.layout, sources
        )
        launch((out, *tensors), scalars)
    return out


def packed_from(expression: Expression, m: Tensor, *others: Any) -> Tensor:
    """The packed data of `expression` of a square matrix and further arguments."""
    data = new_tensor(m.device, (len(m) * (len(m) + 1) // 2,), expression.result_dtypes[0])
    return run_elements("pack", expression, Area(m.shape), data, (m, *others))


def square_matrix(m: Any) -> Tensor:
    m = as_operand(m)
    dtypes.require_numeric(m.dtype, "packing")
    if m.ndim != 2 or m.shape[0] != m.shape[1]:
        raise ValueError(f"only a square matrix can be packed, not shape {m.shape}")
    return aligned(m)
