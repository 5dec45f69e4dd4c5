"""Shares buffers with `pyopencl.array`, and orders its queues with a device's.

`lend` takes a buffer and gives a pyopencl array, and `borrow` takes such an array. Each side's
later work waits for the other's earlier work, and a shared buffer is not reused until both are done
with it.
"""

import contextlib
import sys
import weakref
from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from .._core import DeviceError, Layout
from . import selection
from .commands import Buffer, Commands
from .device import Device


def is_pyopencl_array(value: object) -> bool:
    """Imports nothing: no such array exists before its module does."""
    module = sys.modules.get("pyopencl.array")
    return module is not None and isinstance(value, module.Array)


def _order(later: cl.CommandQueue, earlier: cl.CommandQueue, events: Sequence[Any] = ()) -> None:
    """What `later` is given from now on waits for `events`, and for all that `earlier` has."""
    waits = list(events)
    if earlier != later:
        waits.append(cl.enqueue_marker(earlier))
        earlier.flush()
    for event in events:
        if (queue := event.command_queue) is not None:
            queue.flush()
    if waits:
        cl.enqueue_barrier(later, wait_for=waits)


class _Loans:
    """Hangs on a pooled buffer, and so ends just before the buffer returns to its pool.

    A pool hands a buffer out again at once, trusting its own queue's order. So that queue is
    first made to wait for each queue that borrowed the buffer.
    """

    def __init__(self) -> None:
        self.known: set[tuple[int, int]] = set()
        self.events: list[cl.Event] = []  # pyopencl adds each write to an array, on any queue.

    @staticmethod
    def record(
        commands: Commands, buffer: Buffer, owner: cl.CommandQueue, borrower: cl.CommandQueue
    ) -> list[cl.Event]:
        loans = buffer.__dict__.setdefault("_portable_tensor_loans", _Loans())
        if (pair := (owner.int_ptr, borrower.int_ptr)) not in loans.known:
            loans.known.add(pair)
            weakref.finalize(loans, _settle, commands, owner, borrower, loans.events).atexit = False
        return loans.events


def _settle(
    commands: Commands, owner: cl.CommandQueue, borrower: cl.CommandQueue, events: list[cl.Event]
) -> None:
    with contextlib.suppress(DeviceError), commands.guard.lock:  # A forked child has no queues.
        _order(owner, borrower, events)


def device_of(array: Any, likely: Device) -> Device:
    for device in (likely, *selection.opened.values()):
        if vars(device.commands).get("context") == array.context:  # This opens no context.
            return device
    raise ValueError(
        "the pyopencl array belongs to another OpenCL context, so its memory cannot be shared: "
        "create it on `pt.device().queue` or a queue of `pt.device().queue.context`, or copy it "
        "through the host with `pt.asarray(array.get())`"
    )


def borrow(device: Device, array: Any) -> None:
    """Put the device's work behind what has been queued for `array`."""
    commands = device.commands
    with commands.guard.lock:
        theirs = commands.queue if array.queue is None else array.queue
        _order(commands.queue, theirs, array.events)
        if theirs != commands.queue:
            _Loans.record(commands, array.base_data, theirs, commands.queue)


def lend(device: Device, buffer: Buffer, offset: int, layout: Layout, queue: Any) -> Any:
    """A pyopencl array over `buffer`, whose queue waits for the device's work so far."""
    import pyopencl.array

    commands, own = device.commands, device.queue
    queue = own if queue is None else queue
    if not isinstance(queue, cl.CommandQueue):
        raise TypeError(f"`queue` must be a pyopencl.CommandQueue, not {type(queue).__name__}")
    with commands.guard.lock:
        if queue.context != commands.context:
            raise ValueError(
                f"the queue belongs to another OpenCL context than {device.name}'s: create it in "
                "`x.device.queue.context`, or copy through the host with `x.numpy()`"
            )
        if buffer is None:
            return pyopencl.array.Array(queue, layout.shape, layout.dtype)
        _order(queue, own)
        events = _Loans.record(commands, buffer, own, queue)
        array = pyopencl.array.Array(
            queue,
            layout.shape,
            layout.dtype,
            data=buffer,
            offset=offset,
            strides=layout.strides,
            events=events,
        )
        array.add_event(cl.enqueue_marker(own))  # `array.with_queue(another)` needs this.
        own.flush()
        return array
