"""Operands and outputs as the kernels of products and factorisations take them."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import DTypeLike

from ..._core import Casting, DType, Shape, dtypes, inexact_dtype, result_dtype
from ..base import Tensor, new_tensor
from ..base.copies import aligned, as_operands, astype, converted


def inexact_operands(name: str, values: Sequence[Any], *outs: Any) -> tuple[list[Tensor], DType]:
    """The operands on one device, and the dtype to compute in."""
    operands = as_operands(values, *outs)
    for x in operands:
        dtypes.require_numeric(x.dtype, name)
    return operands, result_dtype(dtypes.float32, *(inexact_dtype(x.dtype) for x in operands))


def cast_operands(
    name: str, operands: Sequence[Tensor], dtype: DTypeLike | None, casting: Casting
) -> list[Tensor]:
    """`operands` in `dtype`, or in their common one, if `casting` allows that."""
    dtype = result_dtype(*operands) if dtype is None else dtypes.normalise(dtype)
    for x in operands:
        dtypes.require_castable(x.dtype, dtype, name, casting)
    return [astype(x, dtype, copy=False) for x in operands]


def readable(x: Tensor, dtype: DType) -> Tensor:
    """`x` as the kernels take it."""
    return aligned(x) if x.dtype == dtype else converted(x, dtype, "K")


def target_for(out: Tensor | None, like: Tensor, shape: Shape, dtype: DType) -> Tensor:
    """`out` if the kernels can write it, else a new tensor for `delivered`."""
    if out is not None and out.dtype == dtype and out.layout.is_aligned:
        return out
    return new_tensor(like.device, shape, dtype)
