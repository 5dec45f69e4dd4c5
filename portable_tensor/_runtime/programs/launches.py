"""A compiled kernel, launches of it, and their submission to the device's queue.

A plan makes a `Launch` once, with its grid and constants, and then calls it on any buffers,
offsets and scalars. A kernel's arguments are shared by all who use it, so a submission sets them
and enqueues the kernel as one atomic change: see `_core/atomic.py`.
"""

import functools
import itertools
import re
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import pyopencl as cl

from ..._core.atomic import Action, Token, atomically
from ..._core.errors import DeviceError
from .. import debug, folders, profiler, recording
from ..commands import Buffer, Commands
from ..instructions import Instruction, Place
from ..memory.region import Constant, Region
from ..profiler import Work
from .budget import Budget
from .emulation.translation import emulates_float64, warn_if_heavy

_SIGNATURE = re.compile(r"^KERNEL\(.*?\) (\w+)\(([^)]*)\)", re.MULTILINE)
_IS_OPTIONAL = re.compile(r"_(stride|shift)\d*$")  # A quick plan may leave these constants at 0.
_FORMATS = {"int": "i", "uint": "I", "long": "q", "ulong": "Q"}
_GROUP_REFUSALS = (cl.status_code.INVALID_WORK_GROUP_SIZE, cl.status_code.OUT_OF_RESOURCES)

pack_offset = struct.Struct("q").pack


class TooManyArguments(ValueError):
    """A kernel's arguments take more bytes than its device allows."""


class CompiledKernel:
    """Its parameters are a buffer and a byte offset per tensor, then scalars, then constants."""

    def __init__(
        self,
        source: str,
        build: Callable[[str], cl.Kernel],
        commands: Commands,
        origin: tuple[str, Any],
    ) -> None:
        self.source, self.origin = source, origin  # That is a template and its parameters.
        self.has_local_memory = "barrier(" in source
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
        self.is_emulated = emulates_float64(source, commands.settings)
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
        self.zeros = {name: 0 for _, name, _ in self.packers if _IS_OPTIONAL.search(name)}
        buffers = [words for words in listed.split(",") if words.strip().endswith("_buffer")]
        self.written = ["const" not in words.split() for words in buffers]
        self.enqueueing = functools.lru_cache(256)(functools.partial(commands.enqueueing, handle))


class Launch:
    """One planned launch. `constants` fills, by name, the kernel's trailing parameters.

    If `work` exceeds the device's budget, the groups are enqueued in several ranges. The kernel
    cannot tell: see cl_kernels/lib/prelude.cl.mako. `firsts` has the first group of each range.
    """

    def __init__(
        self,
        kernel: CompiledKernel,
        groups: int,
        group_size: int,
        constants: Mapping[str, int],
        work: Work,
    ) -> None:
        if kernel.is_emulated:
            work = work._replace(is_emulated=True)
            warn_if_heavy(work, kernel.commands.found.name)
        self.kernel, self.group_size, self.work = kernel, group_size, work
        self.firsts = range(0, groups, kernel.budget.groups_per_launch(work, groups) or 1)
        self.is_small = False  # A plan sets this if the launch may join a megakernel.
        self.share = kernel.commands.share_of_stretch(work)
        packed: list[Any] = []
        for slot, name, pack in kernel.packers:
            if name in constants:
                packed += slot, pack(constants[name])
        self.constants = tuple(packed)  # It has slots and their bytes in turn.
        if len(self.firsts) <= 1:
            self.enqueueing = [kernel.enqueueing(groups * group_size, group_size)]
        else:
            # Without the flush, a driver may send several ranges as one job, and time them as one.
            queue = kernel.commands.queue
            ranges = (self.range_action(first, queue, None) for first in self.firsts)
            self.enqueueing = [x for action in ranges for x in (action, (queue.flush,))]

    def range_action(self, first: int, queue: cl.CommandQueue, after: Any) -> Action:
        """The action that enqueues the range from group `first` on, behind the events `after`."""
        size, groups = self.group_size, self.firsts.stop
        own = min(self.firsts.step, groups - first)
        grid: Any = (own * size, 1, 1), (size, 1, 1), (first * size, first, groups - own)
        if own == groups:
            grid = (own * size,), (size,), None
        return cl.enqueue_nd_range_kernel, queue, self.kernel.handle, *grid, after

    def __call__(self, tensors: Sequence[Region], scalars: Sequence[Any] = ()) -> None:
        """Enqueue the kernel. `scalars` are NumPy scalars of the parameters' types."""
        buffers = buffers_of(tensors, self.kernel.written)
        bound = BoundLaunch(self, buffers, [x.offset for x in tensors], scalars)
        if is_watched():
            submit_bound([bound])
        else:
            submit([self], self.share, _setting_arguments(*bound) + self.enqueueing)
        for x in itertools.compress(tensors, self.kernel.written):
            x.mark_written()

    def applied_to(self, places: Sequence[Place], scalars: Sequence[Any] = ()) -> list[Instruction]:
        """The launch as part of a program."""
        return [Instruction(self, tuple(places), tuple(scalars))]


class BoundLaunch(NamedTuple):
    """A launch with all of its arguments."""

    launch: Launch
    buffers: Sequence[Buffer]
    offsets: Sequence[int]
    scalars: Sequence[Any]


def buffers_of(tensors: Sequence[Region], written: Sequence[bool]) -> list[Buffer]:
    """The operands' buffers, with any deferred work that must come first launched."""
    if recording.active and (own := recording.current.get()):
        for x in tensors:
            if type(x) is Constant:
                own.keep(x.buffer)
    return [x.buffer if writes else x.buffer_to_read for x, writes in zip(tensors, written)]


def _setting_arguments(
    launch: Launch, buffers: Sequence[Buffer], offsets: Sequence[int], scalars: Sequence[Any]
) -> list[Action]:
    handles: tuple[Any, ...] = ()
    values: tuple[Any, ...] = ()
    slot = 0
    for buffer, offset in zip(buffers, offsets):
        handles += (slot, buffer)
        values += (slot + 1, pack_offset(offset))
        slot += 2
    for scalar in scalars:
        values += (slot, scalar)
        slot += 1
    kernel = launch.kernel
    return [(kernel.set_buffers, handles), (kernel.set_values, values + launch.constants)]


def is_watched() -> bool:
    """Whether a profile, a recording or the debug output must hear of each launch."""
    is_recorded = recording.active and recording.is_listening()
    return bool(profiler.active or is_recorded or profiler.logs or debug.SHOWS_LAUNCHES)


def submit(
    launches: Sequence[Launch], share: float, actions: list[Action], token: Token | None = None
) -> bool:
    """Run the `actions` that enqueue `launches`. If `token` is spent, do nothing and give False.

    `share` is the sum of the launches' shares. If the driver refuses one, this raises DeviceError.
    """
    commands = launches[0].kernel.commands
    progress: list[None] = []
    mark = progress.append, None
    try:
        with commands.guard.lock:
            atomically([mark, *actions, mark], token)
    except Exception as error:
        if len(progress) != 1:  # A signal handler raised it, before the actions or after them.
            raise
        raise _refusal(launches, error) from error
    commands.stretch_left -= share
    if commands.stretch_left <= 0:
        commands.end_stretch()
    return bool(progress)


def submit_bound(
    bound: Sequence[BoundLaunch],
    first: Sequence[Action] = (),
    token: Token | None = None,
    last: Sequence[Action] = (),
) -> None:
    """Do `first`, the launches and `last` as one change, and then tell all who watch."""
    launches = [each.launch for each in bound]
    commands = launches[0].kernel.commands
    actions = [*first]
    events: list[cl.Event] = []
    works: list[Work] = []
    for each, launch in zip(bound, launches):
        actions += _setting_arguments(*each)
        if not profiler.active:
            actions += launch.enqueueing
            continue
        further = launch.work._replace(nbytes=0, flops=0, is_call=False)
        for start in launch.firsts:
            actions += commands.timed(functools.partial(launch.range_action, start), events)
            actions += [(commands.queue.flush,)] * (len(launch.firsts) > 1)
            works.append(further if start else launch.work)
    actions += last
    with commands.guard.lock:  # A recording must hear of launches in the queue's order.
        if not submit(launches, 0, actions, token):
            return
        for each in bound if recording.active else ():
            recording.note_launch(*each)
    commands.stretch_left -= sum(launch.share for launch in launches)
    for work, event in zip(works, events):
        commands.report(work, event)
    for launch in launches:
        for log in list(profiler.logs):
            log.variants.add(launch.work.variant)
        if debug.SHOWS_LAUNCHES:
            debug.show(
                f"launch {launch.work.operation}: {launch.work.variant}, "
                f"{launch.firsts.stop * launch.group_size} work items in groups of "
                f"{launch.group_size}, on {commands.found.name}"
            )


class LaunchRefused(DeviceError):
    """The driver refused a launch, so it and those after it in its submission were not made."""


def _refusal(launches: Sequence[Launch], error: Exception) -> LaunchRefused:
    """The kernels' limits are asked for only now: Mesa reports 32, yet runs groups of 256."""
    found = launches[0].kernel.commands.found
    # An enqueue without an event raises its status as a KeyError: see `Commands.enqueueing`.
    code = error.args[0] if isinstance(error, KeyError) else getattr(error, "code", None)
    for launch in launches if code in _GROUP_REFUSALS else ():
        about = launch.kernel.handle.get_work_group_info
        most = about(cl.kernel_work_group_info.WORK_GROUP_SIZE, found.handle)
        if most < launch.group_size:
            return LaunchRefused(
                f"{found.name} refused {launch.work.operation} in groups of {launch.group_size} "
                f"work items, and allows {most} for its kernel: put `limits.group_size = {most}` "
                f"under a line [[device]] in {folders.user_config_file()}, and start the program "
                "again"
            )
    names = ", ".join(dict.fromkeys(launch.work.operation for launch in launches))
    cause = f"OpenCL error {code}" if isinstance(error, KeyError) else error
    return LaunchRefused(f"{found.name} refused to launch {names}: {cause}")
