"""Short ways for `x[i, j]` and `x[i, j] = y[k]`, which other libraries run in Python loops.

An element is a read-only copy, and so costs a launch. But when a small tensor is read again, and
nothing can have changed it, it is copied whole, and its elements are then views of that snapshot.
"""

import weakref
from typing import Any, NamedTuple

from ..._core.dtypes import DType
from ..._core.layout import Layout
from ..._core.options import Options, current_options
from ..._plans.common.operands import cached_plan
from ..._runtime.commands import Commands
from ..._runtime.device import Device
from ..._runtime.memory.region import Region
from ..._runtime.programs.launches import Launch
from ..base.copies import copy, plan_copy
from ..base.tensor import Tensor, allocate, wrap

# Copying this much takes about as long as the launch itself.
_MOST_SNAPSHOT_BYTES = 2**14


class _Reading(NamedTuple):
    """The small tensor that was read last."""

    source: weakref.ref[Tensor]
    layout: Layout
    buffer_id: int
    commands: Commands
    writes: int  # the source is known to be unchanged while `commands.writes` is this
    snapshot: Tensor | None


# Only ever replaced whole. A thread that loses a race leaves a count that has been passed.
_last: _Reading | None = None


def _forget(_: object) -> None:
    global _last
    _last = None


def _offset_of(x: Tensor, key: Any) -> int | None:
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
    return None if offset % dtype.itemsize else offset


@cached_plan
def _plan(device: Device, options: Options, dtype: DType) -> tuple[Launch, Layout]:
    """The copy of one element, and the layout of a new one."""
    anywhere = Layout((), (), dtype, dtype.itemsize)
    launch = plan_copy(device, options, "copy", anywhere, anywhere)
    assert launch
    return launch, Layout((), (), dtype)


def _snapshot_of(x: Tensor) -> Tensor | None:
    """A copy of `x`, if that was read last and is unchanged."""
    global _last
    last = _last
    if last is None or last.source() is not x:
        return None
    has_same_storage = last.layout is x._layout and last.buffer_id == id(x._buffer)
    commands = last.commands
    if not has_same_storage or commands.writes != last.writes or commands.has_other_writers:
        return None
    if last.snapshot is None:
        _last = last = last._replace(writes=last.writes + 1, snapshot=copy(x))
    return last.snapshot


def read(x: Tensor, key: Any) -> Tensor | None:
    """`x[key]`, or None if that needs the general way."""
    global _last
    if (offset := _offset_of(x, key)) is None:
        return None
    device = x._device
    launch, layout = _plan(device, current_options(), x._layout.dtype)
    if (snapshot := _snapshot_of(x)) is not None:
        place = _offset_of(snapshot, key)
        assert place is not None
        element = wrap(device, snapshot._buffer, place, layout)
    else:
        element = allocate(device, layout, layout.dtype.itemsize)
        launch((element, Region(x._buffer, offset)))
        if x.nbytes <= _MOST_SNAPSHOT_BYTES:
            source, commands = weakref.ref(x, _forget), device._commands
            _last = _Reading(source, x._layout, id(x._buffer), commands, commands.writes, None)
    element._access = "element"
    return element


def write(x: Tensor, key: Any, value: Any) -> bool:
    """Do `x[key] = value` and return True, or return False if that needs the general way."""
    global _last
    if type(value) is not Tensor or value._access != "element" or x._access != "write":
        return False
    device, dtype = x._device, x._layout.dtype
    is_alike = value._device is device and value._layout.dtype is dtype and not value._layout.shape
    if not is_alike or value._offset % dtype.itemsize or (offset := _offset_of(x, key)) is None:
        return False
    last, commands = _last, device._commands
    is_current = last is not None and last.commands is commands and last.writes == commands.writes
    # Nothing can write to an element's buffer, so it overlaps no output.
    _plan(device, current_options(), dtype)[0]((Region(x._buffer, offset), value))
    if last and is_current and last.buffer_id != id(x._buffer):
        _last = _Reading(*last[:4], last.writes + 1, last.snapshot)
    return True
