"""Works out the tensor that a draw fills."""

from typing import Any

from numpy.typing import DTypeLike

from .._core.dtypes import DType
from .._core.layout import ShapeLike, as_shape, broadcast_shapes
from .._numpy.base.checks import require_output, require_writeable
from .._numpy.base.tensor import Tensor, new_tensor
from .._runtime.device import Device


def require_on(device: Device, *values: Any) -> None:
    for value in values:
        if isinstance(value, Tensor) and value.device is not device:
            raise ValueError(
                f"the generator is on {device}, but a tensor is on {value.device}: "
                "move it with `x.to_device(device)`, or pass `device=` to default_rng"
            )


def output_dtype(
    device: Device, dtype: DTypeLike | None, out: Tensor | None, default: DType
) -> DType:
    """`dtype`, else that of `out`, else what `default` becomes on the device."""
    if out is None:
        return device._implied(default) if dtype is None else device._required(dtype)
    require_writeable(out)
    require_on(device, out)
    if dtype is not None and device._required(dtype) != out.dtype:
        raise TypeError(f"dtype is {device._required(dtype)}, but `out` has dtype {out.dtype}")
    return out.dtype


def output(
    operation: str,
    device: Device,
    size: ShapeLike | None,
    dtype: DType,
    out: Tensor | None,
    *parameters: Any,
) -> Tensor:
    """`out` or a new tensor, of a shape that the tensors among `parameters` broadcast to."""
    tensors = [x for x in parameters if isinstance(x, Tensor)]
    if size is not None:
        shape = as_shape(size)
    else:
        shape = broadcast_shapes(*(x.shape for x in tensors)) if out is None else out.shape
    for x in tensors:
        x._layout.broadcast(shape)
    if out is None:
        return new_tensor(device, shape, dtype)
    require_output(out, shape, operation)
    return out
