"""A built kernel, and launches of it with everything but the tensors and scalars fixed."""

import re
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyopencl as cl

from ..._core.tracing import current_trace
from .. import debug, profiler
from ..commands import Commands
from ..memory.region import Region
from ..profiler import Work

_SIGNATURE = re.compile(r"^KERNEL\(.*?\) (\w+)\(([^)]*)\)", re.MULTILINE)
_FORMATS = {"int": "i", "uint": "I", "long": "q", "ulong": "Q"}
_pack_offset = struct.Struct("q").pack


class Kernel:
    """Its parameters are: a buffer and a byte offset per tensor, the scalars, the constants."""

    def __init__(self, source: str, build: Callable[[str], cl.Kernel], commands: Commands) -> None:
        name, listed = _SIGNATURE.findall(source)[0]
        self.parameters = [tuple(words.split()[-2:]) for words in listed.split(",")]
        buffers = [words for words in listed.split(",") if words.strip().endswith("_buffer")]
        self.written = [
            place for place, words in enumerate(buffers) if "const" not in words.split()
        ]
        is_narrow = "typedef int index_t;" in source
        self.formats = _FORMATS | dict(zip(("index_t", "uindex_t"), "iI" if is_narrow else "qQ"))
        self.commands, device = commands, commands.found
        needed = sum(struct.calcsize(self.formats.get(kind, "q")) for kind, _ in self.parameters)
        if needed > device.handle.max_parameter_size:
            raise ValueError(
                f"too many operands or unmergeable axes: the kernel needs {needed} bytes of "
                f"arguments, and {device.name} takes {device.handle.max_parameter_size}"
            )
        handle: Any = build(name)
        self.handle = handle
        # pyopencl's own generated callers use these setters, which take slots and arguments in
        # turn. The public `set_arg` takes 12 us per number, and the callers need a cache folder.
        self.set_buffers = handle._set_arg_multi
        self.set_values = handle._set_arg_buf_multi
        self.zero_offsets = tuple(
            item for slot in range(1, len(self.parameters), 2) for item in (slot, _pack_offset(0))
        )
        # What the driver has from the last launch, and need not be told again.
        self.constants_set: tuple[Any, ...] | None = None
        self.has_zero_offsets = False


class Launch:
    """One planned launch. `constants` fills, by name, the kernel's trailing parameters."""

    __slots__ = ("_constants", "_global_size", "_kernel", "_local_size", "_share", "_start", "work")

    def __init__(
        self, kernel: Kernel, groups: int, group_size: int, constants: Mapping[str, int], work: Work
    ) -> None:
        self._kernel = kernel
        self._global_size, self._local_size = (groups * group_size,), (group_size,)
        self.work = work
        self._start = kernel.commands.launcher(kernel.handle, groups * group_size, group_size)
        self._share = kernel.commands.share_of_stretch(work)
        self._constants = tuple(
            item
            for slot, (kind, name) in enumerate(kernel.parameters)
            if name in constants
            for item in (slot, struct.pack(kernel.formats[kind], constants[name]))
        )

    def __call__(self, tensors: Sequence[Region], scalars: Sequence[Any] = ()) -> None:
        """Enqueue the kernel. `scalars` are NumPy scalars of the parameters' types."""
        kernel = self._kernel
        commands = kernel.commands
        if trace := current_trace():
            for place in kernel.written:
                trace.before_write(tensors[place]._buffer)
        # Gathered first: touching a fused result's buffer may launch this very kernel.
        buffers: tuple[Any, ...] = ()
        values: tuple[Any, ...] = ()
        slot = 0
        for tensor in tensors:
            buffers += (slot, tensor._buffer)
            if tensor._offset:
                values += (slot + 1, _pack_offset(tensor._offset))
            slot += 2
        has_zero_offsets, tensor_slots = not values, slot
        for scalar in scalars:
            values += (slot, scalar)
            slot += 1
        with commands.guard.lock:
            # Ctrl-C can come between any two lines, so each record is cleared before a change.
            if kernel.constants_set is not self._constants:
                kernel.constants_set = None
                kernel.set_values(self._constants)
                kernel.constants_set = self._constants
            if not kernel.has_zero_offsets:
                kernel.set_values(kernel.zero_offsets[:tensor_slots])
            kernel.has_zero_offsets = has_zero_offsets
            kernel.set_buffers(buffers)
            if values:
                kernel.set_values(values)
            commands.writes += 1
            if profiler.active:
                commands.enqueue(self._enqueue, self.work)
            elif self._start is None or self._start():  # a failure is pyopencl's to raise
                self._enqueue(commands.queue, None)
        commands.stretch_left -= self._share
        if commands.stretch_left <= 0:
            commands.end_stretch()
        if profiler.logs:
            for log in list(profiler.logs):
                log.variants.add(self.work.variant)
        if debug.SHOWS_LAUNCHES:
            debug.show(
                f"launch {self.work.operation}: {self.work.variant}, {self._global_size[0]} work "
                f"items in groups of {self._local_size[0]}, on {commands.found.name}"
            )

    def _enqueue(self, queue: cl.CommandQueue, after: list[cl.Event] | None) -> cl.Event:
        return cl.enqueue_nd_range_kernel(
            queue, self._kernel.handle, self._global_size, self._local_size, None, after
        )
