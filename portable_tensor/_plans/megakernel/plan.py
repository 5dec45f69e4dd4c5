"""A pass over a program that makes one launch of each run of small ones.

A launch costs several microseconds however little it does. So the kernels of small launches become
functions of one megakernel, which walks a table of their arguments: see cl_kernels/megakernel/.
The program that results takes the same inputs, and gives the same bits.
"""

import collections
import contextlib
import functools
import itertools
import struct
from collections.abc import Container, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from ..._core.errors import KernelBuildError
from ..._core.layout import memoize
from ..._core.loops import round_up
from ..._core.pickers import picker
from ..._core.thread_variable import holding
from ..._runtime import debug, folders, recording
from ..._runtime.commands import Buffer
from ..._runtime.device import Device
from ..._runtime.instructions import Instruction, Kept, Parameter, Place, Supplied
from ..._runtime.profiler import Work
from ..._runtime.programs.launches import CompiledKernel, Launch
from ..._runtime.programs.program import Program
from ..._runtime.side_by_side import in_background

_MOST_MEMBERS, _BUFFERS = 16, 16
# With no more rows, a launch takes a few milliseconds at most, far below any watchdog's limit.
_LEAST_ROWS, _MOST_ROWS = 4, 1024
LEAST_LOOP_STEPS = 2**31  # A driver that allows a work item fewer would cut the walk short.
_WORD, _WIDEST_SCALAR = 8, 16
_STATE_BYTES = 32  # A reduction's work item keeps at most this much in local memory.
_NO_BUFFER = Place(Kept(None))
# A rarer kernel is left out, so that a loop and the function around it share a megakernel.
_LEAST_SHARE = 1 / 512
_at_once = ContextVar("megakernels at once", default=False)


def at_once() -> contextlib.AbstractContextManager[None]:
    """For checks: inside the block, a program takes its megakernels without waiting to recur."""
    return holding(_at_once, True)


class Member(NamedTuple):
    """A kernel as a megakernel needs to know it."""

    template: str
    parameters: tuple[tuple[str, Any], ...]
    tensors: int
    scalars: tuple[str, ...]  # These and `constants` are types in C.
    constants: tuple[str, ...]


def _member(instruction: Instruction) -> Member:
    launch, places, scalars = instruction
    kinds = [kind for kind, _ in launch.kernel.parameters[2 * len(places) :]]
    types = tuple(kinds[: len(scalars)]), tuple(kinds[len(scalars) :])
    template, parameters = launch.kernel.origin
    return Member(template, parameters, len(places), *types)


class _Values(Supplied):
    """The offsets and scalars of a run, in a buffer. The first word is 0, for fixed offsets."""

    def __init__(self, device: Device, rows: Sequence[Instruction], scalars: Sequence[Any]) -> None:
        self._device = device
        anchors = dict.fromkeys(
            x.anchor for row in rows for x in row.places if x.anchor is not None
        )
        self.word_of = {None: 0} | {anchor: word for word, anchor in enumerate(anchors, 1)}
        self._pick_offsets = picker([*anchors])
        position = round_up(len(self.word_of) * _WORD, _WIDEST_SCALAR)
        self._pack_offsets = struct.Struct(
            f"8x{len(anchors)}q{position - len(self.word_of) * 8}x"
        ).pack

        self._fixed = b""
        self.position_of: dict[Parameter | bytes, int] = {}
        given = [x for row in rows for x in row.scalars]
        for x in dict.fromkeys(x.tobytes() for x in given if type(x) is not Parameter):
            self.position_of[x] = position + len(self._fixed)
            self._fixed += x.ljust(_WIDEST_SCALAR, b"\0")
        position += len(self._fixed)
        # With the widest first, each scalar lies on a multiple of its size.
        numbers = dict.fromkeys(x.number for x in given if type(x) is Parameter)
        in_order = sorted(numbers, key=lambda number: -scalars[number].itemsize)
        for number in in_order:
            self.position_of[Parameter(number)] = position
            position += scalars[number].itemsize
        self._pick_scalars = picker(in_order)
        self._first: tuple[bytes, Buffer] | None = None

    def supply(self, offsets: Sequence[int], scalars: Sequence[Any]) -> Buffer:
        words = self._pack_offsets(*self._pick_offsets(offsets))
        content = b"".join((words, self._fixed, *self._pick_scalars(scalars)))
        # Many loops have the same values at every turn, and then need no upload.
        first = self._first = self._first or (content, self._device.memory.read_only(content))
        if content == first[0]:
            return first[1]
        buffer = self._device.memory.allocate(len(content))
        self._device.commands.write_bytes(buffer, 0, content)
        return buffer


def _is_small(instruction: Instruction) -> bool:
    return type(instruction.work) is Launch and instruction.work.is_small


def _runs(
    instructions: Sequence[Instruction], members: Container[CompiledKernel]
) -> Iterator[list[Instruction]]:
    """The instructions in runs that one launch could make. Any other has a run of its own."""
    run: list[Instruction] = []
    buffers: set[Any] = set()
    for each in instructions:
        joins = _is_small(each) and each.work.kernel in members
        own = {x.buffer for x in each.places}
        if run and (not joins or len(run) == _MOST_ROWS or len(buffers | own) > _BUFFERS):
            yield run
            run, buffers = [], set()
        if joins and len(own) <= _BUFFERS:
            run.append(each)
            buffers |= own
        else:
            yield [each]
    if run:
        yield run


class _Megakernel:
    """The one with these members, which all programs with the same small kernels share."""

    def __init__(self, device: Device, group_size: int, *members: tuple[Any, Member]) -> None:
        self._device, self.group_size = device, group_size
        self.kernels, self._members = zip(*members)
        self.saving = 0  # It would have saved so many launches by now.
        self.is_started = self.is_finished = False
        self.compiled: CompiledKernel | None = None  # This stays None if the driver refuses.

    def build(self) -> None:
        has_local_memory = any(x.has_local_memory for x in self.kernels)
        try:
            self.compiled = self._device.compiler.kernel(
                "megakernel/walk",
                members=self._members,
                buffers=_BUFFERS,
                group_size=self.group_size,
                local_bytes=_STATE_BYTES * self.group_size * has_local_memory,
            )
        except KernelBuildError as error:
            debug.log.warning("fell back on separate launches: %s", str(error))
        self.is_finished = True


_megakernel_of = memoize(_Megakernel)


class Recurring:
    """A program that may run many times. Some of its instructions may be programs themselves.

    Compiling a megakernel takes as long as tens of thousands of launches. So it starts only once
    `threshold` launches could have been saved, and runs go on without it until it is ready.
    """

    def __init__(self, device: Device, instructions: Sequence[Instruction], threshold: int) -> None:
        self._device, self._instructions, self._threshold = device, instructions, threshold
        self._merged: Program | None = None

    @functools.cached_property
    def plain(self) -> Program:
        """The program with a launch for each kernel."""
        every: list[Instruction] = []
        for each in self._instructions:
            every += each.work.applied_to(*each[1:]) if type(each.work) is Program else [each]
        return Program(every)

    @functools.cached_property
    def _wanted(self) -> tuple[_Megakernel | None, int]:
        """The megakernel, and about how many launches it saves in a run."""
        device, commands = self._device, self._device.commands
        parts = (
            x.work.instructions if type(x.work) is Program else [x] for x in self._instructions
        )
        runs = itertools.groupby(itertools.chain.from_iterable(parts), _is_small)
        rows = [
            x for small, run in runs if small and (own := [*run])[_LEAST_ROWS - 1 :] for x in own
        ]
        if not rows or device.settings.quirks.most_loop_steps < LEAST_LOOP_STEPS:
            return None, 0
        kernels, group_size = [x.work.kernel for x in rows], rows[0].work.group_size
        examples = dict(zip(kernels, rows))
        uses = {
            kernel: count
            for kernel, count in collections.Counter(kernels).most_common(_MOST_MEMBERS)
            if kernel.commands is commands and examples[kernel].work.group_size == group_size
            if count >= _LEAST_SHARE * len(rows)
        }
        members = [(x, _member(examples[x])) for x in sorted(uses, key=lambda x: x.source)]
        return _megakernel_of(device, group_size, *members) if members else None, sum(uses.values())

    def count_run(self) -> _Megakernel | None:
        """Note that the launches are made once more, and give their megakernel, if any."""
        megakernel, saving = self._wanted
        if megakernel and not megakernel.is_finished:
            megakernel.saving += saving
            if folders.WARMS or _at_once.get():
                megakernel.build()
            elif megakernel.saving >= self._threshold and not megakernel.is_started:
                megakernel.is_started = in_background(megakernel.build)
        return megakernel

    def program_for(self, scalars: Sequence[Any]) -> Program:
        """The program for the next run, whose scalars have the dtypes of these."""
        if recording.active and recording.is_listening():
            return self.plain
        if self._merged is None:
            megakernel = self.count_run()
            if megakernel and not megakernel.is_finished:
                return self.plain
            compiled = megakernel and megakernel.compiled
            self._merged = self._merge(megakernel, compiled, scalars) if compiled else self.plain
        return self._merged

    def _merge(self, megakernel: Any, compiled: CompiledKernel, scalars: Sequence[Any]) -> Program:
        kernels = {kernel: number for number, kernel in enumerate(megakernel.kernels)}
        runs = [*_runs(self.plain.with_shared_buffers, kernels)]
        rows = [each for run in runs if len(run) >= _LEAST_ROWS for each in run]
        if not rows:
            return self.plain
        values = _Values(self._device, rows, scalars)
        words: list[int] = []
        starts = []
        for run in runs:
            buffers = [*dict.fromkeys(x.buffer for each in run for x in each.places)]
            starts.append((len(words) * _WORD, buffers))
            for each in run if len(run) >= _LEAST_ROWS else ():
                words += _row(each, kernels[each.work.kernel], buffers, values)
        table = Kept(self._device.memory.read_only(struct.pack(f"{len(words)}q", *words)))
        instructions = []
        for run, (start, buffers) in zip(runs, starts):
            if len(run) < _LEAST_ROWS:
                instructions += run
                continue
            places = [Place(table, start), Place(values), *map(Place, buffers)]
            places += [_NO_BUFFER] * (_BUFFERS - len(buffers))
            launch = Launch(compiled, 1, megakernel.group_size, {"rows": len(run)}, _work(run))
            launch.share = sum(each.work.share for each in run)
            instructions.append(Instruction(launch, tuple(places)))
        return Program(instructions)


def _row(instruction: Instruction, member: int, buffers: list[Any], values: _Values) -> list[int]:
    launch, places, scalars = instruction
    words = [member, launch.firsts.stop]
    for buffer, offset, anchor in places:
        words += buffers.index(buffer), offset, values.word_of[anchor]
    words += [values.position_of[x if type(x) is Parameter else x.tobytes()] for x in scalars]
    return words + _constant_words(launch.constants)


@functools.lru_cache(maxsize=256)
def _constant_words(constants: tuple[Any, ...]) -> list[int]:
    return [int.from_bytes(x, "little", signed=True) for x in constants[1::2]]


def _work(run: Sequence[Instruction]) -> Work:
    works = [each.work.work for each in run]
    names = dict.fromkeys(name for work in works for name in work.operation.split("+"))
    nbytes, flops = sum(x.nbytes for x in works), sum(x.flops for x in works)
    return Work(f"{'+'.join(names)} ({len(run)} in one)", "megakernel", nbytes, flops)
