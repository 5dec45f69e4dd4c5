"""Short ways for `x[i, j]` and `x[i, j] = y[k]`, which other libraries run in Python loops."""

from typing import Any

from .._core.dtypes import DType
from .._core.layout import Layout
from .._core.options import Options, current_options
from .._launch.operands import cached_plan
from .._runtime.commands import Buffer
from .._runtime.device import Device
from .._runtime.launches import Launch
from .._tensor import Tensor, allocate
from .copying import plan_copy


class _Place:
    """All that a launch needs of an element."""

    __slots__ = ("_buffer", "_offset")
    _buffer: Buffer
    _offset: int


def _place(x: Tensor, key: Any) -> _Place | None:
    """None unless `key` is a Python integer in range for each axis of an aligned tensor."""
    shape, strides, dtype, _ = x._layout
    positions = key if type(key) is tuple else (key,)
    if len(positions) != len(shape) or not shape or dtype.names:
        return None
    offset = x._offset
    for position, extent, stride in zip(positions, shape, strides):
        if type(position) is not int or not -extent <= position < extent:
            return None
        offset += position % extent * stride
    if offset % dtype.itemsize:
        return None
    place = _Place()
    place._buffer, place._offset = x._buffer, offset
    return place


@cached_plan
def _plan(device: Device, options: Options, dtype: DType) -> tuple[Launch, Layout]:
    """The copy of one element, and the layout of a new one."""
    anywhere = Layout((), (), dtype, dtype.itemsize)
    launch = plan_copy(device, options, "copy", anywhere, anywhere)
    assert launch
    return launch, Layout((), (), dtype)


def read(x: Tensor, key: Any) -> Tensor | None:
    """`x[key]`, or None if that needs the general way."""
    if (source := _place(x, key)) is None:
        return None
    launch, layout = _plan(x._device, current_options(), x._layout.dtype)
    element = allocate(x._device, layout, layout.dtype.itemsize)
    launch((element, source))
    element._access = "element"
    return element


def write(x: Tensor, key: Any, value: Any) -> bool:
    """Do `x[key] = value` and return True, or return False if that needs the general way."""
    if type(value) is not Tensor or value._access != "element" or x._access != "write":
        return False
    dtype = x._layout.dtype
    is_alike = value._device is x._device and value._layout.dtype is dtype
    if not is_alike or value._layout.shape or value._offset or (target := _place(x, key)) is None:
        return False
    # An element has a buffer of its own, which nothing can write to: it overlaps no output.
    _plan(x._device, current_options(), dtype)[0]((target, value))
    return True
