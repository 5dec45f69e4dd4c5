"""A built kernel, and launches of it with everything but the tensors and scalars fixed."""

import functools
import operator
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyopencl as cl

from ..._core.errors import DeviceError
from .. import debug, folders, profiler, recording
from ..commands import Buffer, Commands
from ..memory.region import Constant, Region
from ..profiler import Work
from .budget import Budget

_SIGNATURE = re.compile(r"^KERNEL\(.*?\) (\w+)\(([^)]*)\)", re.MULTILINE)
_IS_CONSTANT = re.compile(r"_(stride|shift)\d*$")  # of those that a quick plan may leave at 0
_FORMATS = {"int": "i", "uint": "I", "long": "q", "ulong": "Q"}
_pack_offset = struct.Struct("q").pack
_GROUP_REFUSALS = (cl.status_code.INVALID_WORK_GROUP_SIZE, cl.status_code.OUT_OF_RESOURCES)


class TooManyArguments(ValueError):
    """A kernel's arguments take more bytes than its device allows."""


class Kernel:
    """Its parameters are: a buffer and a byte offset per tensor, the scalars, the constants."""

    def __init__(self, source: str, build: Callable[[str], cl.Kernel], commands: Commands) -> None:
        name, listed = _SIGNATURE.findall(source)[0]
        self.parameters = [tuple(words.split()[-2:]) for words in listed.split(",")]
        is_narrow = "typedef int index_t;" in source
        formats = _FORMATS | dict(zip(("index_t", "uindex_t"), "iI" if is_narrow else "qQ"))
        self.commands, device = commands, commands.found
        needed = sum(struct.calcsize(formats.get(kind, "q")) for kind, _ in self.parameters)
        if needed > device.handle.max_parameter_size:
            raise TooManyArguments(
                f"too many operands or unmergeable axes: the kernel needs {needed} bytes of "
                f"arguments, and {device.name} takes {device.handle.max_parameter_size}"
            )
        self.budget = Budget(commands.settings, commands.compute_units, source)
        handle: Any = build(name)
        self.handle = handle
        # pyopencl's own generated callers use these setters, which take slots and arguments in
        # turn. The public `set_arg` takes 12 us per number, and the callers need a cache folder.
        self.set_buffers = handle._set_arg_multi
        self.set_values = handle._set_arg_buf_multi
        self.packers = [
            (slot, name, struct.Struct(formats[kind]).pack)
            for slot, (kind, name) in enumerate(self.parameters)
            if kind in formats
        ]
        self.zeros = {name: 0 for _, name, _ in self.packers if _IS_CONSTANT.search(name)}
        buffers = [words for words in listed.split(",") if words.strip().endswith("_buffer")]
        self.tensors, self.written = len(buffers), ["const" not in x.split() for x in buffers]
        # Slots and arguments in turn. A launch fills the arguments in, under the device's lock.
        self.buffers, self.offsets = (_blanks(range(at, 2 * self.tensors, 2)) for at in (0, 1))
        self.launcher = functools.lru_cache(256)(functools.partial(commands.launcher, handle))
        # What the driver has from the last launch, and need not be told again.
        self.constants_set: tuple[Any, ...] | None = None
        self.offsets_set: Sequence[int] | None = None


def _blanks(slots: range) -> list[Any]:
    return [item for slot in slots for item in (slot, None)]


class Launch:
    """One planned launch. `constants` fills, by name, the kernel's trailing parameters.

    If `work` exceeds the device's budget, the groups are enqueued in several ranges. The kernel
    cannot tell: see cl_kernels/lib/prelude.cl.mako. `firsts` has the first group of each range.
    """

    __slots__ = (
        "_constants",
        "_group_size",
        "_items",
        "_kernel",
        "_share",
        "_start",
        "firsts",
        "work",
    )

    def __init__(
        self, kernel: Kernel, groups: int, group_size: int, constants: Mapping[str, int], work: Work
    ) -> None:
        self._kernel, self._items, self._group_size = kernel, groups * group_size, group_size
        self.work = work
        self.firsts = range(0, groups, kernel.budget.groups_per_launch(work, groups) or 1)
        self._start = None if len(self.firsts) > 1 else kernel.launcher(self._items, group_size)
        self._share = kernel.commands.share_of_stretch(work)
        packed: list[Any] = []
        for slot, name, pack in kernel.packers:
            if name in constants:
                packed += slot, pack(constants[name])
        self._constants = tuple(packed)

    def __call__(self, tensors: Sequence[Region], scalars: Sequence[Any] = ()) -> None:
        """Enqueue the kernel. `scalars` are NumPy scalars of the parameters' types."""
        if recording.active and (own := recording.current.get()):
            for x in tensors:
                if type(x) is Constant:
                    own.keep(x.buffer)
        self.run([x.buffer for x in tensors], [x.offset for x in tensors], scalars)

    def run(
        self, buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]
    ) -> None:
        kernel = self._kernel
        commands = kernel.commands
        values: tuple[Any, ...] = ()
        slot = 2 * kernel.tensors
        for scalar in scalars:
            values += (slot, scalar)
            slot += 1
        with commands.guard.lock:
            if recording.active:
                recording.note_launch(self, kernel.written, buffers, offsets, scalars)
            # Ctrl-C can come between any two lines, so each record is cleared before a change.
            if kernel.constants_set is not self._constants:
                kernel.constants_set = None
                values += self._constants
            if kernel.offsets_set != offsets:
                kernel.offsets_set = None
                kernel.offsets[1::2] = map(_pack_offset, offsets)
                values += tuple(kernel.offsets)
            if values:
                kernel.set_values(values)
            kernel.constants_set, kernel.offsets_set = self._constants, offsets
            filled = kernel.buffers.copy()  # the kernel must not keep the buffers alive
            filled[1::2] = buffers
            kernel.set_buffers(tuple(filled))
            if profiler.active:
                commands.enqueue(self._enqueue, self.work)
            elif self._start is None:
                self._enqueue(commands.queue, None)
            else:
                commands.launches += 1
                if self._start():  # a failure is pyopencl's to raise
                    commands.launches -= 1
                    self._enqueue(commands.queue, None)
        commands.stretch_left -= self._share
        if commands.stretch_left <= 0:
            commands.end_stretch()
        if profiler.logs:
            for log in list(profiler.logs):
                log.variants.add(self.work.variant)
        if debug.SHOWS_LAUNCHES:
            debug.show(
                f"launch {self.work.operation}: {self.work.variant}, {self._items} work "
                f"items in groups of {self._group_size}, on {commands.found.name}"
            )

    def values(self, offsets: Sequence[int], scalars: Sequence[Any]) -> dict[int, bytes]:
        """Every argument but the buffers, by its slot."""
        values = {2 * place + 1: _pack_offset(offset) for place, offset in enumerate(offsets)}
        values |= {slot: x.tobytes() for slot, x in enumerate(scalars, 2 * len(offsets))}
        return values | dict(zip(self._constants[::2], self._constants[1::2]))

    def _enqueue(self, queue: cl.CommandQueue, after: list[cl.Event] | None) -> cl.Event:
        kernel = self._kernel
        if len(self.firsts) > 1:
            return self._enqueue_ranges(queue, after)
        # Counted just before the call: Python raises Ctrl-C only after it, so the count is true.
        kernel.commands.launches += 1
        try:
            return cl.enqueue_nd_range_kernel(
                queue, kernel.handle, (self._items,), (self._group_size,), None, after
            )
        except cl.Error as error:
            kernel.commands.launches -= 1
            self._blame_group_size(error)
            raise

    def _enqueue_ranges(self, queue: cl.CommandQueue, after: list[cl.Event] | None) -> cl.Event:
        commands, size, groups = self._kernel.commands, self._group_size, self.firsts.stop
        enqueue = functools.partial(cl.enqueue_nd_range_kernel, queue, self._kernel.handle)
        calls: list[Callable[[], Any]] = []
        for first in self.firsts:
            own = min(self.firsts.step, groups - first)
            grid = (own * size, 1, 1), (size, 1, 1), (first * size, first, groups - own)
            # Without the flush, a driver may send several ranges as one job, and time them as one.
            calls += functools.partial(enqueue, *grid, after), queue.flush
        # No Python code runs between these calls, so Ctrl-C cannot leave the work half done.
        results = map(operator.call, calls)
        commands.launches += 1
        try:
            *earlier, last = [*results][::2]
        except cl.Error as error:
            commands.launches -= 1
            self._blame_group_size(error)
            raise
        part = Work(self.work.operation, self.work.variant, is_call=False)
        for event in earlier if profiler.active else ():
            profiler.record(part, commands.found.name, event, commands.quirks.event_clock_mhz)
        return last

    def _blame_group_size(self, error: cl.Error) -> None:
        """Asked only after a refusal: Mesa reports 32 for kernels that it runs in groups of 256."""
        found, about = self._kernel.commands.found, self._kernel.handle.get_work_group_info
        most = about(cl.kernel_work_group_info.WORK_GROUP_SIZE, found.handle)
        if error.code in _GROUP_REFUSALS and most < self._group_size:
            raise DeviceError(
                f"{found.name} refused {self.work.operation} in groups of {self._group_size} work "
                f"items, and allows {most} for its kernel: put `limits.group_size = {most}` under "
                f"a line [[device]] in {folders.user_config_file()}, and start the program again"
            ) from error
