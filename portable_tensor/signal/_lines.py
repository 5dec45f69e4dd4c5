"""Operands as lines of samples along the last axis, and the ways to continue such lines."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import NDArray

from .._core import DType, defaults_for, dtypes, host_array, inexact_dtype, result_dtype
from .._numpy import namespace as pt
from .._numpy.base import Tensor, as_tensor, common_device, dense

_PADDINGS = ("constant", "edge", "reflect", "symmetric", "wrap")
EXTENSIONS = (*_PADDINGS, "antireflect", "antisymmetric", "line", "smooth")


def as_signals(operation: str, *values: Any) -> list[Tensor]:
    device = common_device(values)
    with defaults_for(*values):
        tensors = [pt.asarray(x, device=device) for x in values]
    for x in tensors:
        dtypes.require_numeric(x.dtype, operation)
    return tensors


def time_last(operation: str, x: Any, axis: int, *others: Any) -> Tensor:
    """`x` with `axis` moved to the end, on the device of any tensors among the `others`."""
    x = pt.asarray(x, device=common_device((x, *others)))
    dtypes.require_numeric(x.dtype, operation)
    if not x.ndim:
        raise ValueError(f"{operation} needs a signal with at least one axis, not a single number")
    return pt.moveaxis(x, normalize_axis_index(axis, x.ndim), -1)


def numbers(name: str, values: Any) -> Any:
    """A tensor as it is, and anything else as an array on the host."""
    if not isinstance(values, Tensor):
        values = host_array(values)
    if values.dtype.kind not in "biufc":
        raise TypeError(f"{name} must hold numbers, not {values.dtype}")
    return values


def on_host(name: str, values: Any) -> NDArray[Any]:
    """Parameters that decide a plan. They are read back if they are a tensor."""
    return numbers(name, values.numpy() if isinstance(values, Tensor) else values)


def beside(x: Tensor, values: Any, dtype: DType | None = None) -> Tensor:
    """Parameters on the device of `x`, by default in its precision."""
    if dtype is None:
        real = dtypes.real_of(x.dtype)
        dtype = np.result_type(real, dtypes.complex64) if values.dtype.kind == "c" else real
    if isinstance(values, Tensor):
        return pt.astype(values, dtype, copy=False)
    return as_tensor(np.asarray(values, dtype), x.device)


def working_dtype(x: Tensor, *others: DType) -> DType:
    """What `x` and the other dtypes promote to, in single precision at least."""
    return result_dtype(inexact_dtype(result_dtype(x, *others)), dtypes.float32)


def inexact(x: Tensor, *others: DType) -> Tensor:
    return pt.astype(x, working_dtype(x, *others), copy=False)


def as_lines(x: Tensor) -> Tensor:
    """`x` as a matrix whose rows are contiguous, as the kernels want it."""
    shape = math.prod(x.shape[:-1]), x.shape[-1]
    if x.strides[-1] == x.itemsize and x.layout.is_aligned:
        return x.reshape(shape)
    return dense(x).reshape(shape)


def padded(x: Tensor, before: int, after: int, mode: Any = "constant", value: Any = 0) -> Tensor:
    """`x` continued along its last axis, in one of the `EXTENSIONS`."""
    if not (before or after):
        return x
    if mode in _PADDINGS:
        widths = [(0, 0)] * (x.ndim - 1) + [(before, after)]
        return pt.pad(x, widths, mode, **({"constant_values": value} if mode == "constant" else {}))
    length = x.shape[-1]
    if length == 1 and mode != "antisymmetric":
        return padded(x, before, after, "edge")
    first, last = x[..., :1], x[..., -1:]
    if mode in ("line", "smooth"):
        slopes = [(last - first) / (length - 1)] * 2
        early, late = (x[..., 1:2] - first, last - x[..., -2:-1]) if mode == "smooth" else slopes
        steps = pt.arange(-before, after + 1, dtype=dtypes.real_of(x.dtype), device=x.device)
        return pt.concat([first + early * steps[:before], x, last + late * steps[before + 1 :]], -1)
    if mode == "antisymmetric":
        left, right = -x[..., :before][..., ::-1], -x[..., ::-1][..., :after]
    else:
        left = 2 * first - x[..., 1 : before + 1][..., ::-1]
        right = 2 * last - x[..., -2::-1][..., :after]
    # After a whole image, the new end is a centre of the same symmetry.
    longer = pt.concat([left, x, right], -1)
    return padded(longer, before - left.shape[-1], after - right.shape[-1], mode)
