"""Checks on operands and outputs that every operation makes before it launches."""

from collections.abc import Collection, Iterable
from typing import Any

from ..._core import Casting, DeviceError, DType, dtypes
from ..._core.layout import Shape, overlap
from ..._runtime import selection
from ..._runtime.device import Device
from .tensor import Tensor


def common_device(values: Iterable[Any]) -> Device:
    """The device of the tensors among `values`, or the current one if there are none."""
    found = None
    for value in values:
        if isinstance(value, Tensor):
            if found is None:
                found = value.device
            elif value.device is not found:
                raise ValueError(
                    f"tensors are on two devices, {found} and {value.device}: "
                    "move one with `x.to_device(device)`"
                )
    return found or selection.device()


def require_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be one of {tuple(choices)}, not {value!r}")


def require_writeable(out: Any) -> None:
    if not isinstance(out, Tensor):
        raise TypeError(
            f"the output must be a Tensor, not {type(out).__name__}: to fill a NumPy array, "
            "use `result.numpy(out=array)`"
        )
    if out.access == "scalar":
        out.access = "write"
    if out.access == "element":
        raise ValueError(
            "the output is a read-only copy of one element: index with `x[i, ...]` for a view"
        )
    if out.access == "read":
        raise ValueError("the output is read-only, as broadcast views are: write to a copy")


def require_output(out: Any, shape: Shape, operation: str) -> None:
    require_writeable(out)
    if out.shape != shape:
        raise ValueError(f"{operation} gives shape {shape}, but `out` has shape {out.shape}")


def check_output(
    operation: str, out: Tensor | None, shape: Shape, dtype: DType, casting: Casting = "same_kind"
) -> None:
    """Any `out` must be able to take a result of `shape` and `dtype`."""
    if out is not None:
        require_output(out, shape, operation)
        dtypes.require_castable(dtype, out.dtype, operation, casting)
        if not dtype.names:  # which NumPy's unsafe rule would spread over the fields
            dtypes.require_numeric(out.dtype, operation)


def output_or_new(
    operation: str, out: Any, device: Device, shape: Shape, dtype: DType, axes: Shape | None = None
) -> Tensor:
    """The checked `out`, or else a new tensor."""
    check_output(operation, out, shape, dtype)
    return Tensor.empty(device, shape, dtype, axes) if out is None else out


def largest_factor(device: Device) -> int:
    """A factorisation gives whole panels to one group, which a driver's loop limit would spoil."""
    return device.settings.quirks.most_loop_steps // 32


def require_short_loops(operation: str, device: Device, side: int) -> None:
    most = largest_factor(device)
    if side > most:
        raise DeviceError(
            f"{device.name} cuts long loops short, so {operation} takes at most {most} "
            f"rows in a square factor there, not {side}: use another device"
        )


def is_dense(x: Tensor) -> bool:
    """Whether a kernel can take the elements as one aligned run, in C order."""
    return x.layout.is_contiguous() and x.layout.is_aligned


def shares_memory(x1: Tensor, x2: Tensor, /, max_work: int = -1) -> bool:
    """Return whether two tensors have a byte in common. True also if that is too hard to tell.

    `max_work` changes nothing.
    """
    return x1.storage is x2.storage and overlap(x1.layout, x1.offset, x2.layout, x2.offset)


def is_same_view(x: Tensor, out: Tensor) -> bool:
    """Whether each element of `x` has just the bytes of its own element of `out`."""
    own, other = x.layout, out.layout
    return (
        x.storage is out.storage
        and x.offset == out.offset
        and own[:2] == other[:2]
        and own.dtype.itemsize == other.dtype.itemsize
    )
