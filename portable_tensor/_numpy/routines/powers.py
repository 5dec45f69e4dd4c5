"""Tables of successive powers."""

import operator

from ..._core import dtypes
from ..._core.promotion import result_dtype
from ..arrays.creation import empty
from ..arrays.views import broadcast_to
from ..base.apply import Operand
from ..base.copies import astype
from ..base.tensor import Tensor
from ..scan.cumulative import cumprod
from .operands import as_numbers

__all__ = ["vander"]


def fill_with_powers(table: Tensor, x: Tensor) -> None:
    """`table[..., k] = x ** k`, by products, which unlike `pow` are exact for whole numbers."""
    table[..., :1] = 1
    higher = table[..., 1:]
    factors = broadcast_to(astype(x, table.dtype, copy=False)[..., None], higher.shape)
    cumprod(factors, -1, table.dtype, higher)


def vander(x: Operand, /, N: int | None = None, increasing: bool = False) -> Tensor:
    """Return a row of the powers 0 to `N - 1` for each element of a vector, the highest first."""
    (x,) = as_numbers("vander", x)
    if x.ndim != 1:
        raise ValueError(f"vander needs a vector, not shape {x.shape}")
    dtype = result_dtype(x, dtypes.int64)
    table = empty((len(x), len(x) if N is None else operator.index(N)), dtype, device=x.device)
    fill_with_powers(table if increasing else table[:, ::-1], x)
    return table
