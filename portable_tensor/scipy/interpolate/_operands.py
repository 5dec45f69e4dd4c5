"""The dtypes and the axes that all interpolators share."""

from typing import Any, Literal, TypeAlias

import numpy as np

from ..._core import dtypes
from ..._core.layout import Shape
from ..._core.promotion import implied_dtype
from ..._numpy import namespace as pt
from ..._numpy.base.apply import Operand
from ..._numpy.base.copies import as_array, as_operands
from ..._numpy.base.tensor import Tensor

Extrapolation: TypeAlias = bool | Literal["periodic"]


def as_tensors(*values: Any) -> list[Tensor]:
    return as_operands(values)


def samples(x: Operand, y: Operand) -> tuple[Tensor, Tensor]:
    """Real places and real or complex values, in double precision as in SciPy."""
    x, y = as_tensors(x, y)
    real = implied_dtype(dtypes.float64, x, y)
    if x.dtype.kind == "c":
        raise ValueError(f"places must be real numbers, not {x.dtype}")
    wide = np.result_type(real, dtypes.complex64) if y.dtype.kind == "c" else real
    return x.astype(real, copy=False), y.astype(wide, copy=False)


def places(x: Operand, like: Tensor) -> Tensor:
    """Where to evaluate, in the dtype of the places `like`."""
    if isinstance(x, np.ndarray) and x.dtype == object:
        x = x.tolist()  # which serves if the objects are numbers
    x = as_tensors(x, like)[0]
    if x.dtype.kind == "c":
        raise TypeError(f"places must be real numbers, not {x.dtype}")
    return x.astype(like.dtype, copy=False)


def beside(x: Tensor, rank: int) -> Tensor:
    """`x` with further axes at its end, to broadcast against values of that rank."""
    return x[(..., *[None] * (rank - x.ndim))]


def at_axis(values: Tensor, rank: int, axis: int) -> Tensor:
    """Moves the first `rank` axes, which are those of the places, to `axis`."""
    return as_array(pt.moveaxis(values, tuple(range(rank)), tuple(range(axis, axis + rank))))


def extrapolation(given: Any, default: Extrapolation = True) -> Extrapolation:
    return default if given is None else "periodic" if given == "periodic" else bool(given)


def require_fit(shape: Shape, needed: Shape) -> None:
    """Attributes can be assigned and `construct_fast` checks nothing, but kernels trust sizes."""
    if shape[: len(needed)] != needed:
        raise ValueError(
            f"values of shape {shape} are inconsistent with their places, which need {needed}"
        )
