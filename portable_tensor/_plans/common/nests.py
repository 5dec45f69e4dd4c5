"""The kernel constants of a loop nest, as cl_kernels/lib/loops.cl.mako names them."""

from collections.abc import Sequence

from ..._core import DeviceError, DType, Options
from ..._core.loops import Axis, ceil_div, division_constants
from ..._runtime.device import Device


def nest_constants(
    nest: str, axes: Sequence[Axis], operands: Sequence[str], index_dtype: DType
) -> dict[str, int]:
    constants = {}
    for number, axis in enumerate(axes):
        magic, shift = division_constants(max(axis.extent, 1), 8 * index_dtype.itemsize)
        constants[f"{nest}_extent{number}"] = axis.extent
        constants[f"{nest}_magic{number}"] = magic
        constants[f"{nest}_shift{number}"] = shift
        for operand, stride in zip(operands, axis.strides, strict=True):
            constants[f"{operand}_{nest}_stride{number}"] = stride
    return constants


def stride_constants(role: str, axis: Axis, operands: Sequence[str]) -> dict[str, int]:
    return {f"{name}_{role}_stride": step for name, step in zip(operands, axis.strides)}


def in_blocks(axis: Axis, size: int) -> Axis:
    """`axis` counted in blocks of `size` elements."""
    blocks = ceil_div(axis.extent, size)
    return Axis(blocks, tuple(stride * size if blocks > 1 else 0 for stride in axis.strides))


# Drivers take grids up to 2^32 work items; kernels that stride over their work stay well below.
_MOST_GROUPS = 2**21


def capped_groups(wanted: int, device: Device, options: Options) -> int:
    """The grid of a kernel that strides over `wanted` groups' worth of work."""
    most_turns = device.settings.quirks.most_loop_steps // 64  # each turn has loops of its own
    return max(
        min(wanted, options.max_groups or wanted, _MOST_GROUPS), ceil_div(wanted, most_turns)
    )


def require_steps(device: Device, operation: str, steps: int) -> None:
    """Refuse a kernel whose work items may take more loop steps than the driver would run."""
    if steps > device.settings.quirks.most_loop_steps:
        raise DeviceError(
            f"{device.name} cuts long loops short, and {operation} may need {steps} steps: use "
            "another device"
        )
