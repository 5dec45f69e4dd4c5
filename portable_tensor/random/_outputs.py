"""Checks what a draw is given, and works out the tensor that it fills."""

from typing import Any

from numpy.typing import DTypeLike

from .._core import dtypes
from .._core.dtypes import DType
from .._core.host_arrays import host_array
from .._core.layout import ShapeLike, as_shape, broadcast_shapes
from .._core.promotion import implied_dtype
from .._numpy.base.checks import require_output, require_writeable
from .._numpy.base.host_steps import on_every_call
from .._numpy.base.tensor import Tensor, as_result, new_tensor
from .._runtime.device import Device


def require_on(device: Device, *values: Any) -> None:
    for value in values:
        if isinstance(value, Tensor) and value.device is not device:
            raise ValueError(
                f"the generator is on {device}, but a tensor is on {value.device}: "
                "move it with `x.to_device(device)`, or pass `device=` to default_rng"
            )


def real_numbers(device: Device, value: Any) -> Any:
    """A parameter as a tensor, if it is one, and else as a NumPy array."""
    require_on(device, value)
    if type(value) is int and abs(value) >= 2**63:  # NumPy might make an object of it
        value = float(value)
    x = value if isinstance(value, Tensor) else host_array(value)
    if x.dtype.kind not in "biuf":
        raise TypeError(f"a distribution's parameters are real numbers, not {x.dtype}")
    return x


def refuse(is_wrong: Any, complaint: str, error: type[Exception] = ValueError) -> None:
    """Raise if `is_wrong` holds anywhere. A tensor is checked at each replay too."""

    def check(flag: Any) -> None:
        if flag:
            raise error(complaint)

    if isinstance(is_wrong, Tensor):
        on_every_call(check, is_wrong.any())
    else:
        check(is_wrong.any() if getattr(is_wrong, "ndim", 0) else is_wrong)


def as_drawn(values: Tensor, size: ShapeLike | None, out: Tensor | None) -> Tensor:
    return as_result(values) if size is None and out is None else values


def output_dtype(
    device: Device, dtype: DTypeLike | None, out: Tensor | None, default: DType
) -> DType:
    """`dtype`, else that of `out`, else what becomes of `default`."""
    if out is None:
        return implied_dtype(default) if dtype is None else dtypes.normalise(dtype)
    require_writeable(out)
    require_on(device, out)
    if dtype is not None and dtypes.normalise(dtype) != out.dtype:
        raise TypeError(f"dtype is {dtypes.normalise(dtype)}, but `out` has dtype {out.dtype}")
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
        x.layout.broadcast(shape)
    if out is None:
        return new_tensor(device, shape, dtype)
    require_output(out, shape, operation)
    return out
