"""Operands and outputs as the kernels of products and factorisations take them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._core import dtypes
from ..._core.dtypes import Casting, DType
from ..._core.layout import Shape
from ..base.checks import common_device
from ..base.copies import aligned, as_tensor, astype, converted
from ..base.tensor import Tensor, new_tensor


def as_operands(name: str, values: Sequence[Any], *outs: Any) -> tuple[list[Tensor], DType]:
    """The operands on one device, and the dtype to compute in."""
    device = common_device((*values, *outs))
    operands = [as_tensor(value, device) for value in values]
    for x in operands:
        dtypes.require_numeric(x.dtype, name)
    each = [x.dtype if x.dtype.kind in "fc" else dtypes.float64 for x in operands]
    return operands, device.implied_dtype(np.result_type(dtypes.float32, *each))


def cast_operands(
    name: str, operands: Sequence[Tensor], dtype: DTypeLike | None, casting: Casting
) -> list[Tensor]:
    """`operands` in `dtype`, or in their common one, if `casting` allows that."""
    device, given = operands[0].device, [x.dtype for x in operands]
    dtype = (
        device.implied_dtype(np.result_type(*given)) if dtype is None else dtypes.normalise(dtype)
    )
    for each in given:
        dtypes.require_castable(each, dtype, name, casting)
    return [astype(x, dtype, copy=False) for x in operands]


def readable(x: Tensor, dtype: DType) -> Tensor:
    """`x` as the kernels take it."""
    return aligned(x) if x.dtype == dtype else converted(x, dtype, "K")


def target_for(out: Tensor | None, like: Tensor, shape: Shape, dtype: DType) -> Tensor:
    """`out` if the kernels can write it, else a new tensor for `delivered`."""
    if out is not None and out.dtype == dtype and out.layout.is_aligned:
        return out
    return new_tensor(like.device, shape, dtype)
